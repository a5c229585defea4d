"""Counts the files that a name and a time say too little about: transcripts, their copies and the prompt history."""

import os
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

from sweepwatch.scanner.files import transcripts
from sweepwatch.scanner.files.counts import Counts
from sweepwatch.scanner.files.expiry import NEVER, Expiry, File, FolderScope, Owner, Terms
from sweepwatch.scanner.files.matching import RuleMatch
from sweepwatch.scanner.files.table import COPIES, DESKTOP_POINTERS, DESKTOP_TEXT, When
from sweepwatch.scanner.system.folders import ABSENT, Folder
from sweepwatch.times import DAY, HOUR

T = TypeVar("T")
UNSWEPT_IF_ORPHANED = (When.NEVER, When.STRAY, When.WITH_TRANSCRIPT)
Remembered = Mapping[str, Sequence[Any]]  # the fields of each Transcript, by its name


class Reading(IntEnum):
    """How closely a transcript has been read. The state holds these numbers."""

    NONE = 0
    GLANCE = 1  # for whether it is Desktop's, or backdated
    DEEP = 2


class Transcript(NamedTuple):
    """What is known of one, and is kept in the state for as long as its mtime and size stay."""

    mtime: float
    size: int
    read: int = Reading.NONE
    is_desktop: bool = False
    first_at: float | None = None
    last_at: float | None = None

    def as_if(self, reading: Reading) -> "Transcript":
        """Forget what a closer reading found, so that a scan's result does not depend on the scan before it."""
        if self.read <= reading:
            return self
        if reading is Reading.NONE:
            return Transcript(self.mtime, self.size)
        is_later_than_file = self.last_at is not None and self.last_at > self.mtime + HOUR
        return self._replace(read=reading, first_at=None, last_at=self.last_at if is_later_than_file else None)


class Contents:
    """`known` are the transcripts of the scan before, and `seen` are this one's."""

    def __init__(self, terms: Terms, counts: Counts, known: Remembered) -> None:
        self._terms = terms
        self._counts = counts
        self._known = known
        self.expiry = Expiry(terms, counts)
        self.seen: dict[str, Transcript] = {}

    def count(self, match: RuleMatch, scope: FolderScope, folder: Folder, files: list[File]) -> None:
        """Count any ordinary files but a project's transcripts."""
        area, when = match.area, match.rule.when
        is_never_swept = when in UNSWEPT_IF_ORPHANED and scope.owner.mtime == NEVER
        if is_never_swept and area.copies:
            files = self._count_copies(match, scope, folder, files)
        if area is COPIES:
            return
        if area is DESKTOP_POINTERS or area is DESKTOP_TEXT:
            self._note_sessions(match, scope, folder, files)
        # A subagent that has its transcript is not opened, since that began before it.
        is_dated_by_messages = area.text in ("transcripts", "desktop") and not scope.owner.is_transcript

        if when is When.PROPOSAL:
            for file in files:
                is_proposal = self.ask(scope, folder, file[2], transcripts.is_proposal)
                self.expiry.count(match, scope, [file], spared=not is_proposal)
        elif area.text == "history":  # it is written daily and never swept, so its own time says nothing
            for mtime, size, name in files:
                began = self.ask(scope, folder, name, transcripts.first_prompt_at, size) or mtime
                self.expiry.count(match, scope, [(began, size, name)], as_text=size > 0)
        elif self._terms.deep and area.text and is_dated_by_messages:
            for mtime, size, name in files:
                began = self.ask(scope, folder, name, transcripts.first_message_at, size) or mtime
                self._counts.text["copies" if scope.linked else area.text].add(1, size, began)
            self.expiry.count(match, scope, files, as_text=False)
        else:
            self.expiry.count(match, scope, files)

    def _note_sessions(self, match: RuleMatch, scope: FolderScope, folder: Folder, files: list[File]) -> None:
        """Note the sessions that Desktop's pointers name, and those whose transcript is in Desktop's own folder."""
        for _, _, name in files:
            if match.area is DESKTOP_TEXT:
                self._counts.sessions.add(name.removesuffix(".jsonl"))
            elif session := self.ask(scope, folder, name, transcripts.session_pointed_at):
                self._counts.pointers.append(session)

    def _count_copies(self, match: RuleMatch, scope: FolderScope, folder: Folder, files: list[File]) -> list[File]:
        """Count the files that are copies of transcripts, and return the rest."""
        rest = []
        for mtime, size, name in files:
            if not size or not self._is_copy(match, scope, folder, name):
                rest.append((mtime, size, name))
                continue
            written = self.ask(scope, folder, name, transcripts.last_message_at, size) or mtime
            is_old = written < self.expiry.cutoff
            self._counts.areas[match.area.name]["unswept" if is_old else "fresh"].add(1, size, mtime)
            self._counts.text["copies"].add(1, size, written)
            if is_old:
                self._counts.flag("stray_copy", scope.path + name)
        return rest

    def _is_copy(self, match: RuleMatch, scope: FolderScope, folder: Folder, name: str) -> bool:
        is_worth_opening = self._terms.deep or ".jsonl" in name
        if not is_worth_opening or name.startswith(".credentials"):
            return False
        named_as_one = match.rule.when is When.STRAY or (".jsonl." in name and "transcript" in scope.path + name)
        return bool(self.ask(scope, folder, name, transcripts.is_transcript, named_as_one))

    def count_transcripts(
        self,
        match: RuleMatch,
        scope: FolderScope,
        folder: Folder,
        files: list[File],
        folder_stays: Callable[[str], bool],
    ) -> dict[str, Owner]:
        """Count a project's transcripts, and return when each is due, by its session.

        `folder_stays` tells whether a session's folder holds something that only its transcript takes along.
        """
        terms, counts = self._terms, self._counts
        has_exemption = terms.desktop_period > terms.period
        near_due_before = self.expiry.horizon - terms.period if has_exemption else self.expiry.cutoff
        owners: dict[str, Owner] = {}
        ordinary: list[File] = []
        exempt: list[File] = []
        for file in files:
            mtime, size, name = file
            session = name.removesuffix(".jsonl")
            is_near_due = mtime < near_due_before
            transcript = self._read(scope, folder, file, is_near_due)
            if not has_exemption:
                is_exempt = False
            elif size:
                is_exempt = transcript.is_desktop
            else:  # the client can't tell whose an empty one is, and spares it unless it must go for its folder's sake
                is_exempt = is_near_due and not folder_stays(session)
            period = terms.desktop_period if is_exempt else terms.period
            (exempt if is_exempt else ordinary).append(file)
            owners[session] = Owner(mtime, mtime + period, is_transcript=True, is_exempt=is_exempt)
            if size:
                self._count_text(scope, transcript, is_exempt)
                self._flag_wrong_time(scope, name, transcript, period)
        self.expiry.count(match, scope._replace(owner=Owner()), ordinary, as_text=False)
        self.expiry.count(match, scope._replace(owner=Owner(is_exempt=True)), exempt, as_text=False)

        mtime, _, name = max(files)
        counts.newest_transcript = max(counts.newest_transcript, (mtime, scope.path + name))
        counts.sessions.update(owners)
        if terms.runs and not scope.linked:
            due = [owner.due for owner in owners.values()]
            counts.expired_by_project[scope.path] += sum(at < terms.now for at in due)
            counts.soon_by_project[scope.path] += sum(terms.now <= at < self.expiry.horizon for at in due)
        return owners

    def _count_text(self, scope: FolderScope, transcript: Transcript, is_exempt: bool) -> None:
        if scope.linked:
            kind, written = "copies", transcript.last_at
        else:
            kind, written = "desktop" if is_exempt else "transcripts", transcript.first_at
        self._counts.text[kind].add(1, transcript.size, written or transcript.mtime)

    def _flag_wrong_time(self, scope: FolderScope, name: str, transcript: Transcript, period: float) -> None:
        """Flag a transcript whose last message and whose file lie on different sides of the cutoff."""
        mtime, last_at, now = transcript.mtime, transcript.last_at, self._terms.now
        if last_at is None:
            return
        if last_at < now - period:
            was_touched_later = last_at < mtime - DAY  # some hours after the last message is usual, and no reset
            if self._terms.deep and was_touched_later and mtime >= self.expiry.cutoff:
                self._counts.flag("clock_reset", scope.path + name)
        elif mtime < now - period and not scope.linked:
            is_credible = mtime + HOUR <= last_at < now + DAY
            if is_credible:
                self._counts.flag("backdated", scope.path + name)

    def _read(self, scope: FolderScope, folder: Folder, file: File, is_near_due: bool) -> Transcript:
        """Read as much of a transcript as this scan needs and the one before has not, and add it to `seen`."""
        mtime, size, name = file
        transcript = Transcript(mtime, size)
        if not size:
            return transcript
        wanted = Reading.GLANCE if is_near_due else Reading.NONE
        if self._terms.deep:
            wanted = Reading.DEEP
        known = self._known.get(name)
        if known and (known[0], known[1]) == (mtime, size):
            transcript = Transcript(*known)
        if transcript.read < wanted:
            ends = self.ask(scope, folder, name, transcripts.ends, size, mtime, self._terms.deep)
            # The client also spares one that it can't read, since that might be Desktop's.
            transcript = Transcript(mtime, size, wanted, *ends) if ends else Transcript(mtime, size, is_desktop=True)
        self.seen[name] = transcript
        return transcript.as_if(wanted)

    def ask(
        self, scope: FolderScope, folder: Folder, name: str, question: Callable[..., T | None], *more: object
    ) -> T | None:
        """Open a file, and return `question(fd, *more)`. One that can't be read is counted as such, and gives None."""
        try:
            fd = folder.open(name)
            try:
                return question(fd, *more)
            finally:
                os.close(fd)
        except ABSENT:
            return None
        except OSError as error:
            self._counts.could_not_read(scope.path + name, error.strerror)
            return None
