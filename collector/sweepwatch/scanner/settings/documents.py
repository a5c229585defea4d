"""One settings file, read as Claude Code reads it."""

import codecs
import errno
import json
import os
import sys
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from sweepwatch.scanner.note import Note
from sweepwatch.scanner.system.folders import ABSENT, open_file
from sweepwatch.scanner.system.rights import READ, is_me, shuts_out

MAX_BYTES = 2 * 1024 * 1024  # the client's own limit
VARIABLES = (  # those of `env` that the scan has a use for
    *("OTEL_LOG_RAW_API_BODIES", "CLAUDE_CODE_TMPDIR", "OTEL_RESOURCE_ATTRIBUTES"),
    *(f"OTEL_EXPORTER_OTLP_{signal}{name}" for signal in ("", "LOGS_") for name in ("ENDPOINT", "HEADERS")),
)


class ReadFailure(Enum):
    BROKEN = auto()  # it is not a JSON object, or not a file that can be read
    DENIED = auto()  # Claude Code's user has no right to read it
    EMPTY = auto()  # the user's file has no bytes, as if a write was cut short
    UNSEEN = auto()  # the scan can't read it, though Claude Code may


class Document(NamedTuple):
    source: str  # managed, remote, local, project or user
    file: str
    values: Mapping[str, Any] = {}  # of a list or an object, only whether it holds anything
    text: str = ""
    mtime: float = 0
    ctime: float = 0
    failure: ReadFailure | None = None
    problem: Note | None = None
    unread: bool = False
    env: Mapping[str, str] = {}
    user_writable: bool = False  # it ranks as managed, but proves nothing

    def failing(self, failure: ReadFailure, text: str, line: int | None = None) -> "Document":
        return self._replace(failure=failure, problem=Note(self.file, text, line))


def unread(source: str, path: Path | str, error: OSError, owner: int | None) -> Document:
    """Return the document for a file that could not be read. `owner` is the user who runs Claude Code.

    A disk's or a network's error may be the scan's alone.
    """
    if isinstance(error, PermissionError) and sys.platform == "win32":  # which says the same of a file that is in use
        failure = ReadFailure.BROKEN if os.path.isdir(path) else ReadFailure.UNSEEN
    elif isinstance(error, PermissionError):
        failure = ReadFailure.DENIED if is_me(owner) else ReadFailure.UNSEEN
    else:
        failure = ReadFailure.BROKEN if error.errno in (errno.EINVAL, errno.ELOOP) else ReadFailure.UNSEEN
    return Document(source, str(path), unread=True).failing(failure, f"can't be read: {error.strerror}")


def read(source: str, path: Path, owner: int | None, home: Path | None = None) -> Document | None:
    """Return the file's document, or None if there is no such file."""
    try:
        with open_file(path, home) as file:
            stat, data = os.fstat(file.fileno()), file.read(MAX_BYTES + 1)
    except ABSENT:
        return None
    except OSError as error:
        return unread(source, path, error, owner)
    document = Document(source, str(path), mtime=stat.st_mtime, ctime=stat.st_ctime)
    if shuts_out(path, stat, owner, READ):
        return document.failing(ReadFailure.DENIED, "its mode does not let the user read it")
    if len(data) > MAX_BYTES:
        return document.failing(ReadFailure.BROKEN, "is larger than the 2 MiB that Claude Code reads")
    if not data and source == "user":
        return document.failing(ReadFailure.EMPTY, "is empty. Write {} in it, or delete it", 1)
    encoding = "utf-16" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig"
    return parse(document, data.decode(encoding, errors="replace"))


def parse(document: Document, text: str) -> Document:
    def refuse(word: str) -> NoReturn:
        raise json.JSONDecodeError(f"{word} is not a number", text, text.find(word))

    try:  # every number is a float, as in JavaScript
        values = json.loads(text, parse_int=float, parse_constant=refuse) if text.strip() else {}
    except json.JSONDecodeError as error:
        return document.failing(ReadFailure.BROKEN, *_mistake(text, error))
    except (RecursionError, MemoryError):
        return document._replace(unread=True).failing(ReadFailure.UNSEEN, "is too intricate for the scan to read")
    if not isinstance(values, dict):
        return document.failing(ReadFailure.BROKEN, "is not a JSON object", 1)
    return filled(document._replace(text=text), values)


def filled(document: Document, values: Mapping[str, Any]) -> Document:
    """Give a document its values. Nested ones can take 40 times the file's size, so they are dropped."""
    env = values["env"] if isinstance(values.get("env"), dict) else {}
    return document._replace(
        values={key: bool(value) if isinstance(value, list | dict) else value for key, value in values.items()},
        env={name: env[name] for name in VARIABLES if isinstance(env.get(name), str)},
    )


def _mistake(text: str, error: json.JSONDecodeError) -> tuple[str, int]:
    """Return what is wrong with a JSON text, and on which line."""
    before, after = text[: error.pos].rstrip(), text[error.pos :]
    stopped_at_the_bracket = before.endswith(",") and after.startswith(("}", "]"))  # as before Python 3.13
    if stopped_at_the_bracket or "trailing comma" in error.msg:
        return "is not strict JSON: a trailing comma", before.count(
            "\n"
        ) + 1 if stopped_at_the_bracket else error.lineno
    what = "a comment" if after.startswith(("//", "/*", "#")) else error.msg.removesuffix(" at")
    return f"is not strict JSON: {what[0].lower()}{what[1:]}", error.lineno
