"""The period in effect and whether a sweep would run, decided from the settings as Claude Code decides them."""

from collections.abc import Iterator, Mapping, Sequence
from os.path import realpath
from pathlib import Path
from typing import NamedTuple

from sweepwatch.evidence import Release
from sweepwatch.scanner.files.table import DESKTOP_SINCE
from sweepwatch.scanner.note import Note
from sweepwatch.scanner.places.targets import Target
from sweepwatch.scanner.settings import documents, keys
from sweepwatch.scanner.settings.documents import Document, ReadFailure
from sweepwatch.scanner.settings.keys import DESKTOP, PERIOD
from sweepwatch.scanner.settings.sources import ManagedSource, managed_sources

DEFAULT_DAYS = 30
HELPERS = ("policyHelper", "policyHelpers")


class Period(NamedTuple):
    """The defaults are what is known when the settings could not be read."""

    days: int | None = None
    source: str | None = None  # managed, remote, local, project, user or default
    file: str | None = None
    line: int | None = None
    desktop_days: int | None = None  # 0 is no limit; None when Desktop's transcripts are not exempt
    managed: str = "unproven"
    result: str = "complete"
    skip_reason: str | None = None
    blockers: Sequence[Note] = ()  # what stops the sweep
    notes: Sequence[Note] = ()
    unread: Sequence[Note] = ()
    deciding: Sequence[Document] = ()  # a change to any of these could have changed the period
    env: Mapping[str, str] = {}  # of documents.VARIABLES, those that the settings set

    @property
    def used_default(self) -> bool | None:
        return None if self.source is None else self.source == "default"

    @property
    def is_managed(self) -> bool:
        return self.source in ("managed", "remote")


def resolve(
    target: Target, owner: int | None, managed_dir: Path | None, project_dir: Path | None, release: Release | None
) -> Period:
    """Read all the settings, and decide. `owner` is the user who runs Claude Code, and `release` is the client's."""
    read: list[Document | None] = []
    if project_dir:
        folder = project_dir / ".claude"
        read.append(documents.read("local", folder / "settings.local.json", owner))
        if realpath(folder) != realpath(target.claude_dir):  # in the home, the project's file is the user's
            read.append(documents.read("project", folder / "settings.json", owner))
    read.append(documents.read("user", target.claude_dir / "settings.json", owner, target.home))
    own = [document for document in read if document]
    knows_desktop = release is None or release >= DESKTOP_SINCE
    period = decide(managed_sources(target, owner, managed_dir), own, knows_desktop)

    stray = documents.read("local", target.claude_dir / "settings.local.json", owner, target.home)
    if stray and PERIOD in stray.values and stray.file not in (document.file for document in own):
        text = f"{PERIOD} counts here only for sessions started in the home folder. Move it to settings.json"
        return period._replace(notes=[*period.notes, Note(stray.file, text, keys.line(stray, PERIOD))])
    return period


def decide(sources: Sequence[ManagedSource], own: Sequence[Document], knows_desktop: bool = True) -> Period:
    """Decide from the managed `sources`, and from `own`, the project's and the user's files. Both are highest first."""
    all_managed = [document for source in sources for document in source]
    in_force = _in_force(sources)
    known = (PERIOD, DESKTOP) if knows_desktop else (PERIOD,)
    # A managed file loses only its invalid keys; any other file with one is ignored whole.
    valid = [document for document in own if not _invalid_keys([document], known)]
    pinned = _first(in_force, PERIOD)  # the managed document that sets the period
    heeded = all_managed if pinned else [*all_managed, *own]
    period = Period(
        managed=_management(sources, in_force, pinned),
        notes=_notes(all_managed, in_force, own, pinned),
        unread=_unread(heeded),
        deciding=[document._replace(values={}, text="", env={}) for document in heeded],  # only their times are needed
        env=_env(sources, valid),
    )

    if broken := _problems(all_managed, ReadFailure.BROKEN):
        return period._replace(result="refused", managed="policy_invalid", blockers=broken)
    if _problems(all_managed, ReadFailure.UNSEEN):
        return period
    if pinned:  # a managed period sweeps, whatever is broken below it, and exempts nothing
        return _set_by(pinned, period)

    winner = _first(valid, PERIOD)
    period = _skipped_if_unsure(period, heeded, own, known, has_a_period=winner is not None)
    if _problems(own, ReadFailure.UNSEEN):
        return period
    if knows_desktop:
        period = period._replace(desktop_days=_desktop_days(in_force, valid))
    return _set_by(winner, period) if winner else period._replace(days=DEFAULT_DAYS, source="default")


def _set_by(document: Document, period: Period) -> Period:
    days, line = keys.days(document, PERIOD), keys.line(document, PERIOD)
    return period._replace(days=days, source=document.source, file=document.file, line=line)


def _skipped_if_unsure(
    period: Period, heeded: Sequence[Document], own: Sequence[Document], known: Sequence[str], has_a_period: bool
) -> Period:
    """Without a managed period, the client skips its sweep if a file that it can't use might set a longer one."""
    unknowable = _problems(heeded, ReadFailure.BROKEN, ReadFailure.DENIED)
    if not has_a_period:
        unknowable += _problems(own, ReadFailure.EMPTY)
    if unknowable:
        return period._replace(result="skipped", skip_reason="settings_unknowable", blockers=unknowable)
    if invalid := _invalid_keys(own, known):
        return period._replace(result="skipped", skip_reason="settings_invalid_key_set", blockers=invalid)
    return period


def _desktop_days(in_force: Sequence[Document], valid: Sequence[Document]) -> int | None:
    """Return the limit on Desktop's exemption, which a project can't set. 0 is none."""
    users = [document for document in valid if document.source == "user"]
    limit = _first([*in_force, *users], DESKTOP)
    return keys.days(limit, DESKTOP) if limit else 0


def _env(sources: Sequence[ManagedSource], valid: Sequence[Document]) -> dict[str, str]:
    """Return the variables that the settings set. Even a hidden source's count."""
    env: dict[str, str] = {}
    for document in reversed(valid):
        env.update(document.env)
    for source in reversed(sources):
        for document in source:
            env.update(document.env)
    return env


def _invalid_keys(read: Sequence[Document], known: Sequence[str]) -> list[Note]:
    return [note for document in read for key in known if (note := keys.invalid(document, key))]


def _unread(read: Sequence[Document]) -> list[Note]:
    return [document.problem for document in read if document.unread and document.problem]


def _first(highest_first: Sequence[Document], key: str) -> Document | None:
    """Return the document whose valid value for the key wins."""
    return next((document for document in highest_first if keys.days(document, key) is not None), None)


def _problems(read: Sequence[Document], *failures: ReadFailure) -> list[Note]:
    return [document.problem for document in read if document.failure in failures and document.problem]


def _has_policy(source: ManagedSource) -> bool:
    """Return whether any key is left once the client has dropped invalid periods."""
    return any(
        key not in keys.MIN_DAYS or keys.days(document, key) is not None
        for document in source
        for key in keys.policy_keys(document)
    )


def _in_force(sources: Sequence[ManagedSource]) -> list[Document]:
    """Return the managed documents that count, highest first: the first policy's, or all if that says to merge."""
    found: list[Document] = []
    merge = None
    for source in sources:
        for document in reversed(source):
            merge = merge or document.values.get(keys.MERGE)
        if _has_policy(source):
            found += reversed(source)
            if merge != "merge":
                break
    return found


def _has_helper(document: Document) -> bool:
    is_administrators = document.source == "managed" and not document.user_writable
    return is_administrators and any(document.values.get(key) for key in HELPERS)


def _management(sources: Sequence[ManagedSource], in_force: Sequence[Document], pinned: Document | None) -> str:
    """Return what the disk proves about who sets the period, as one of MANAGED_STATES."""
    all_managed = [document for source in sources for document in source if not document.user_writable]
    if _problems(all_managed, ReadFailure.UNSEEN) or any(map(_has_helper, in_force)):
        return "unproven"
    if in_force and in_force[0].source == "remote":
        # The client may ignore its cache, so the answer must be the same without it.
        on_device = _in_force(sources[1:])
        backing = _first(on_device, PERIOD)
        agrees = pinned and backing and keys.days(pinned, PERIOD) == keys.days(backing, PERIOD)
        return "managed" if agrees and not any(map(_has_helper, on_device)) else "unproven"
    if pinned:
        return "user_writable" if pinned.user_writable else "managed"
    return "no_period" if any(document.values or document.failure for document in all_managed) else "no_source"


def _notes(
    all_managed: Sequence[Document], in_force: Sequence[Document], own: Sequence[Document], pinned: Document | None
) -> list[Note]:
    notes = []
    for document in (*all_managed, *own):
        notes += keys.near_misses(document)
    for document in all_managed:
        notes += _notes_on_managed(document, in_force)
    if pinned and pinned.source == "remote":
        text = "this is a cache of server-managed settings, which Claude Code may ignore or replace"
        notes.append(_note(pinned, PERIOD, text))
    if pinned and pinned.user_writable:
        notes.append(_note(pinned, PERIOD, "its user can change this value. Set it under HKEY_LOCAL_MACHINE"))
    for document in own:
        notes += _notes_on_own(document, is_managed=pinned is not None)
    return notes


def _notes_on_managed(document: Document, in_force: Sequence[Document]) -> Iterator[Note]:
    for note in _invalid_keys([document], list(keys.MIN_DAYS)):
        yield note._replace(text=f"{note.text}. Claude Code drops this value")
    if document not in in_force and keys.days(document, PERIOD):
        yield _note(document, PERIOD, f"{PERIOD} is hidden by {in_force[0].file}, which supplies the whole policy")
    elif document in in_force and _has_helper(document):
        yield _note(document, HELPERS[0], "a policy helper can replace these settings, and the scan never runs it")


def _notes_on_own(document: Document, is_managed: bool) -> Iterator[Note]:
    if DESKTOP in document.values and document.source != "user":
        yield _note(document, DESKTOP, f"{DESKTOP} counts only in user or managed settings")
    if is_managed and PERIOD in document.values:
        yield _note(document, PERIOD, f"{PERIOD} has no effect here, since managed settings set it")
    if is_managed and document.problem:
        yield document.problem._replace(text=f"{document.problem.text}. The managed period still applies")


def _note(document: Document, key: str, text: str) -> Note:
    return Note(document.file, text, keys.line(document, key))
