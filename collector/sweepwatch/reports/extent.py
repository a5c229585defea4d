"""The part of an installation's history that a report is about."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, TypeVar

from sweepwatch.reports.findings import Phase
from sweepwatch.rules import RULES
from sweepwatch.times import TimeRange
from sweepwatch.verdicts import Interval, State

T = TypeVar("T")


class Extent(NamedTuple):
    """By default, that is all of it."""

    groups: Collection[str] = ()  # only its time in these
    times: Sequence[TimeRange] | None = None  # only these times, in which it was under one hold
    excused: Sequence[Phase] = ()  # less these phases, which the placing of a hold accounts for

    def states(self, intervals: Iterable[Interval[State]]) -> list[Interval[State]]:
        parts = []
        for interval in intervals:
            is_gone = interval.value.ephemeral and interval.value.retired  # a retired laptop may still hold data
            if not is_gone and self._has_group(interval.value.group):
                parts += self._cut(interval)
        return parts

    def phases(self, phases: Iterable[Phase]) -> list[Phase]:
        """A deletion belongs to the hold under which it happened, for as long as its finding is open."""
        parts = []
        for phase in phases:
            finding = phase.value
            if finding.awaits_sweep or phase in self.excused or not self._has_group(finding.group):
                continue
            if self.times is None or not RULES[finding.rule].happened:
                parts += self._cut(phase)
            elif any(since <= finding.evidence.at < until for since, until in self.times):
                parts.append(phase)
        return parts

    def _has_group(self, name: str) -> bool:
        return not self.groups or name in self.groups

    def _cut(self, interval: Interval[T]) -> list[Interval[T]]:
        if self.times is None:
            return [interval]
        parts = (
            Interval(interval.value, max(interval.since, since), min(interval.until, until))
            for since, until in self.times
        )
        return [part for part in parts if part.since < part.until]


EVERYTHING = Extent()
