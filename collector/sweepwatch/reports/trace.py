"""Turns one installation's stored history into its record for a range of days."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, TypeVar

from sweepwatch.reports.episodes import Phase, chain_phases, make_episode, only_waited
from sweepwatch.reports.record import OTHER_GROUP, Record, in_doubt
from sweepwatch.rules import RULES
from sweepwatch.store.queries.history import History
from sweepwatch.times import start_of_day
from sweepwatch.verdicts import Finding, Interval, Reason, State, Status

T = TypeVar("T")


class Extent(NamedTuple):
    """The part of an installation's history that a report is about. By default, that is all of it."""

    groups: Collection[str] = ()  # only its time in these
    times: Sequence[tuple[float, float]] | None = None  # only these times, in which it was under one hold

    def states(self, intervals: Iterable[Interval[State]]) -> list[Interval[State]]:
        in_groups = [interval for interval in intervals if not self.groups or interval.value.group in self.groups]
        return [part for interval in in_groups for part in self._cut(interval)]

    def phases(self, phases: Iterable[Phase]) -> list[Phase]:
        """A deletion belongs to the hold under which it happened, for as long as its finding is open."""
        covered = []
        for phase in phases:
            finding = phase.value
            if self.groups and finding.group not in self.groups:
                continue
            if self.times is None or not RULES[finding.rule].happened:
                covered += self._cut(phase)
            elif any(since <= finding.evidence.at < until for since, until in self.times):
                covered.append(phase)
        return covered

    def _cut(self, interval: Interval[T]) -> list[Interval[T]]:
        if self.times is None:
            return [interval]
        parts = (
            Interval(interval.value, max(interval.since, since), min(interval.until, until))
            for since, until in self.times
        )
        return [part for part in parts if part.since < part.until]


EVERYTHING = Extent()


class _Findings(NamedTuple):
    """An installation's phases, by what the report makes of them. The rest only waited for a sweep."""

    listed: Sequence[Phase]
    lasting: Sequence[Phase]  # the listed ones, and those outside the report's extent
    excused: Sequence[Phase]  # those that the placing of a hold accounts for


def trace(
    past: History, day_ends: Sequence[float], extent: Extent = EVERYTHING, excused: Sequence[Phase] = ()
) -> Record | None:
    """Return the installation's record, or None if it has no part in the range."""
    start, end = start_of_day(day_ends[0]), day_ends[-1]
    chains = _lasting((phase for phase in past.phases if phase not in excused), start, end)
    excused_chains = _lasting((phase for phase in past.phases if phase in excused), start, end)
    episodes = []
    for chain in chains:
        covered = [phase for phase in extent.phases(chain) if phase.since <= end and phase.until > start]
        if covered:
            episodes.append(make_episode(chain, covered, start, end))
    findings = _Findings(
        listed=[phase for episode in episodes for phase in episode.phases],
        lasting=[phase for chain in chains for phase in chain],
        excused=[phase for chain in excused_chains for phase in chain],
    )

    # A retired laptop may still hold data, so it stays. A retired runner is gone.
    states = [interval for interval in past.states if not (interval.value.ephemeral and interval.value.retired)]
    intervals = [interval for interval in extent.states(states) if interval.since <= end and interval.until > start]
    days: list[State | None] = [None] * len(day_ends)
    for interval in intervals:
        first, last = bisect_left(day_ends, interval.since), bisect_left(day_ends, interval.until)
        days[first:last] = [interval.value] * (last - first)
        if interval.value.status in (Status.FAILING, Status.WAIVED):
            days[first:last] = [_state_at(at, interval, findings, states, end) for at in day_ends[first:last]]

    if not any(days):  # it was in the report at no day's end
        if episodes and states:  # leaving a group must not hide a finding
            interval = (intervals or states)[-1]
            state = interval.value._replace(group=episodes[0].phases[0].value.group)
        elif intervals and extent.times:
            interval = intervals[-1]
            state = _state_at(interval.since, interval, findings, states, end)
        else:
            return None
        days[min(bisect_left(day_ends, interval.since), len(days) - 1)] = state

    starts_with_first_state = intervals and intervals[0].since == past.states[0].since
    unknown_days = bisect_left(day_ends, intervals[0].since) if starts_with_first_state else 0
    return Record(days, intervals, episodes, unknown_days)


def _lasting(phases: Iterable[Phase], start: float, end: float) -> list[list[Phase]]:
    """Return the phases of each finding that was more than a short wait for a sweep."""
    return [chain for chain in chain_phases(phases) if not only_waited(chain, start, end)]


def _state_at(
    at: float, interval: Interval[State], findings: _Findings, states: Sequence[Interval[State]], end: float
) -> State:
    """Return the interval's state, corrected so that only a finding which the report lists can fail a day."""
    state = interval.value
    if state.status not in (Status.FAILING, Status.WAIVED):
        return state
    if listed := _open_at(at, findings.listed):
        status = Status.WAIVED if all(finding.waiver for finding in listed) else state.status
        return state if status == state.status else state._replace(status=status)
    if _open_at(at, findings.lasting):
        return in_doubt(state, OTHER_GROUP)
    if _open_at(at, findings.excused):
        return in_doubt(state, Reason.POLICY_CHANGED)
    after_the_sweep = next((later.value for later in states if later.since == interval.until <= end), state)
    return state._replace(status=after_the_sweep.status, reason=after_the_sweep.reason)


def _open_at(at: float, phases: Iterable[Phase]) -> list[Finding]:
    return [phase.value for phase in phases if phase.since <= at < phase.until]
