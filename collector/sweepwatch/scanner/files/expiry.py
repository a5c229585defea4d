"""When files are due for deletion, and so which totals they add to.

The files of one folder and one rule share a `Schedule`. A few moments then part them into runs that fare alike, and
each run is counted at once. Under a period of 14 days, a folder's plans part like this:

    older than 14 days    expired
    7 to 14 days          fresh, and due soon
    newer                 fresh

Each of the previewed periods adds one more such moment.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import itemgetter
from typing import NamedTuple

from sweepwatch.evidence import PREVIEW_DAYS
from sweepwatch.scanner.files.counts import SOON_DAYS, Counts
from sweepwatch.scanner.files.matching import RuleMatch
from sweepwatch.scanner.files.table import MCP_LOGS, RAW_BODIES, SCRATCHPADS, Area, PathRule, When
from sweepwatch.times import DAY

NEVER = math.inf
File = tuple[float, int, str]  # mtime, size and name. A named tuple takes ten times as long to make
MTIME, SIZE = itemgetter(0), itemgetter(1)
BY_OWN_AGE = (When.OLD, When.SIDECAR, When.TRANSCRIPT, When.PROPOSAL, When.IF_MANAGED)
BY_OWN_AGE_IF_ORPHANED = (*BY_OWN_AGE, When.ORPHANED, When.UNUSED, When.RELEASE)


class Terms(NamedTuple):
    """The sweep that is foreseen. Periods are in seconds, and infinite where there is none."""

    now: float
    period: float
    desktop_period: float  # as long as `period` or longer
    runs: bool = True
    deep: bool = False
    is_managed: bool = False


class Owner(NamedTuple):
    """The transcript or the folder that takes other files along when it goes."""

    mtime: float = NEVER
    due: float = NEVER
    is_transcript: bool = False
    is_exempt: bool = False


NO_OWNER = Owner()


class FolderScope(NamedTuple):
    """What the files of a folder inherit from the folders above."""

    path: str  # as it is shown, with its last slash
    owner: Owner = NO_OWNER
    linked: bool = False  # under a project that is a symbolic link
    depth: int = 0


class Schedule(NamedTuple):
    """A file is due `lifetime` after its mtime, or at `taken_at` if that is sooner."""

    lifetime: float
    taken_at: float
    by_own_age: bool = False  # a managed period would go by its mtime
    by_any_sweep: bool = False


class Expiry:
    def __init__(self, terms: Terms, counts: Counts) -> None:
        self._terms = terms
        self._counts = counts
        self.cutoff = terms.now - terms.period
        self.horizon = terms.now + SOON_DAYS * DAY
        self._preview_cutoffs = [terms.now - days * DAY for days in reversed(PREVIEW_DAYS)]

    def period(self, rule: PathRule) -> float:
        return min(self._terms.period, rule.max_days * DAY) if rule.max_days else self._terms.period

    def count(
        self, match: RuleMatch, scope: FolderScope, files: list[File], *, spared: bool = False, as_text: bool = True
    ) -> None:
        """Add files to the totals. `spared` ones go only with their owner, and `as_text` adds them to the exposure."""
        counts, now, area, rule = self._counts, self._terms.now, match.area, match.rule
        schedule = Schedule(NEVER, scope.owner.due) if spared else self._schedule(rule, scope.owner)
        text_kind = _text_kind(area, scope) if as_text else None

        # A file is due, due soon and so on if its mtime is before these.
        due_before = NEVER if schedule.taken_at < now else now - schedule.lifetime
        soon_before = NEVER if schedule.taken_at < self.horizon else self.horizon - schedule.lifetime
        old_before = NEVER if rule.when is When.NEVER and area is not RAW_BODIES else self.cutoff
        due_under_any_period_before = now - rule.max_days * DAY if rule.max_days else -NEVER
        moments = [*self._preview_cutoffs, due_before, soon_before, old_before, due_under_any_period_before]

        for run in _runs(files, moments):
            oldest, size = run[0][0], sum(map(SIZE, run))
            if oldest < due_before:
                category = self._count_due(area, scope, schedule, run)
            else:
                category = self._count_not_due(area, scope, run, is_old=oldest < old_before)
                if oldest < soon_before and self._terms.runs and not scope.linked:
                    counts.soon.add(len(run), size, oldest)
                    self._list("soon", scope, run)
            counts.areas[area.name][category].add(len(run), size, oldest)
            if text_kind:
                counts.text[text_kind].add(len(run), size, oldest)
            if scope.linked:
                continue

            deciding_mtime = min(oldest, scope.owner.mtime) if schedule.by_own_age else scope.owner.mtime
            if schedule.by_any_sweep or deciding_mtime < due_under_any_period_before:
                sparing_periods = 0
            else:
                sparing_periods = bisect_right(self._preview_cutoffs, deciding_mtime)
            counts.spared_by[sparing_periods].add(len(run), size, oldest)
            if rule.when is When.TRANSCRIPT and not spared:
                counts.transcripts_spared_by[sparing_periods] += len(run)

    def _schedule(self, rule: PathRule, owner: Owner) -> Schedule:
        terms, when = self._terms, rule.when
        if when is When.ALWAYS:  # any sweep takes it, but it is not late before its period is over
            return Schedule(terms.period, terms.now - 1, by_any_sweep=True)
        by_own_age = when in (BY_OWN_AGE if owner.is_transcript else BY_OWN_AGE_IF_ORPHANED)
        if owner.is_exempt and when is When.TRANSCRIPT:
            lifetime = terms.desktop_period
        elif owner.is_exempt and when is When.UNUSED and owner.mtime < self.cutoff:
            lifetime = terms.period
        elif when is When.IF_MANAGED and not terms.is_managed:
            lifetime = NEVER
        else:
            lifetime = self.period(rule) if by_own_age else NEVER
        return Schedule(lifetime, owner.due, by_own_age)

    def _count_due(self, area: Area, scope: FolderScope, schedule: Schedule, run: list[File]) -> str:
        """Note what keeps these files or when they fell due, and return their category."""
        counts = self._counts
        if scope.linked:
            self._flag("symlinked_project", scope, run)
            return "unswept"
        if not self._terms.runs:
            counts.blocked += len(run)
            return "kept"
        if area.certain:
            counts.due_at = min(counts.due_at, run[0][0] + schedule.lifetime, schedule.taken_at)
        elif scope.owner.is_transcript and scope.owner.due < self._terms.now:
            counts.due_at = min(counts.due_at, schedule.taken_at)
        self._list("expired_temp" if area is SCRATCHPADS or area is MCP_LOGS else "expired", scope, run)
        return "expired"

    def _count_not_due(self, area: Area, scope: FolderScope, run: list[File], is_old: bool) -> str:
        """Flag old logged requests, and return the category of these files."""
        if not is_old:
            return "fresh"
        if area is RAW_BODIES:
            self._flag("raw_bodies", scope, run)
            return "unswept"
        return "kept"

    def _flag(self, cause: str, scope: FolderScope, run: list[File]) -> None:
        for _, _, name in run:
            self._counts.flag(cause, scope.path + name)

    def _list(self, heading: str, scope: FolderScope, run: list[File]) -> None:
        if self._counts.paths is not None:
            self._counts.paths[heading] += (scope.path + name for _, _, name in run)


def _text_kind(area: Area, scope: FolderScope) -> str | None:
    if area.text != "transcripts":
        return area.text
    if scope.linked:
        return "copies"
    return "desktop" if scope.owner.is_exempt else "transcripts"


def _runs(files: list[File], moments: list[float]) -> Iterator[list[File]]:
    """Yield the files oldest first, in runs within which none of the moments falls."""
    moments = sorted([*moments, NEVER])
    files = sorted(files, key=MTIME)
    start = 0
    while start < len(files):
        next_moment = moments[bisect_right(moments, files[start][0])]
        end = bisect_left(files, next_moment, start, key=MTIME)
        yield files[start:end]
        start = end
