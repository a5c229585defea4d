"""Reading a file that a person named."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path

from sweepwatch.config.model import MIB
from sweepwatch.errors import Problem

MAX_LINE_MIB = 4


def read_lines(path: Path, max_mib: int) -> Iterator[str]:
    """Yield the lines of a UTF-8 file. Raise Problem if it can't be read, is not text or is too large."""
    room = max_mib * MIB
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            size = path.stat().st_size  # a pipe has none, so the lines are counted too
            while line := file.readline(MAX_LINE_MIB * MIB + 1):
                room -= len(line)
                if "\0" in line:
                    raise UnicodeError
                if room < 0 or size > max_mib * MIB:
                    raise Problem(f"{path}: larger than the limit of {max_mib} MiB")
                if len(line) > MAX_LINE_MIB * MIB:
                    raise Problem(f"{path}: has a line of over the limit of {MAX_LINE_MIB} MiB")
                yield unicodedata.normalize("NFC", line)  # macOS tools can write an accent apart from its letter
    except OSError as error:
        raise Problem(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise Problem(f"{path}: not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as CSV UTF-8)") from None
