"""Lays one installation's stored statuses and findings out over a range of days."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from sweepwatch.reports.extent import EVERYTHING, Extent
from sweepwatch.reports.findings import Episode, Phase, by_finding, make_episode
from sweepwatch.reports.record import OTHER_GROUP, Record, in_doubt
from sweepwatch.reports.span import Span
from sweepwatch.rules import Severity
from sweepwatch.store.queries.history import History
from sweepwatch.verdicts import Finding, Interval, Reason, State, Status


def record_of(past: History, span: Span, extent: Extent = EVERYTHING) -> Record | None:
    """Return the installation's record, or None if it has no part in the range."""
    day_ends = span.day_ends()
    episodes = _episodes(past.phases, span, extent)
    intervals = [part for part in extent.states(past.states) if span.touches(part.since, part.until)]

    days: list[State | None] = [None] * len(day_ends)
    for state, since, until in intervals:
        first, last = bisect_left(day_ends, since), bisect_left(day_ends, until)
        if extent == EVERYTHING:
            days[first:last] = [state] * (last - first)
        else:
            days[first:last] = [_within(extent, state, at, episodes) for at in day_ends[first:last]]
    if not any(days):
        brief = _brief_stay(past, intervals, episodes, extent)
        if brief is None:
            return None
        days[min(bisect_left(day_ends, brief.since), len(days) - 1)] = brief.value

    starts_with_first_state = intervals and intervals[0].since == past.states[0].since
    unknown_days = bisect_left(day_ends, intervals[0].since) if starts_with_first_state else 0
    return Record(days, intervals, episodes, unknown_days, _brief_findings(episodes, day_ends))


def _episodes(phases: Iterable[Phase], span: Span, extent: Extent) -> list[Episode]:
    episodes = []
    for own in by_finding(phases):
        if listed := [part for part in extent.phases(own) if span.touches(part.since, part.until)]:
            episodes.append(make_episode(listed, own[-1], *span))
    return episodes


def _within(extent: Extent, state: State, at: float, episodes: Sequence[Episode]) -> State:
    """Only a finding that the report lists can fail a day. One outside its extent puts the day in doubt."""
    if state.status not in (Status.FAILING, Status.WAIVED):
        return state
    if listed := _open_at(at, (phase for episode in episodes for phase in episode.phases)):
        return state._replace(status=Status.WAIVED) if all(finding.waiver for finding in listed) else state
    return in_doubt(state, Reason.POLICY_CHANGED if _open_at(at, extent.excused) else OTHER_GROUP)


def _open_at(at: float, phases: Iterable[Phase]) -> list[Finding]:
    return [phase.value for phase in phases if phase.since <= at < phase.until]


def _brief_stay(
    past: History, intervals: Sequence[Interval[State]], episodes: Sequence[Episode], extent: Extent
) -> Interval[State] | None:
    """Return what stands for an installation that was in the report at no day's end, if it must be listed even so."""
    if episodes and (states := intervals or EVERYTHING.states(past.states)):  # leaving a group hides no finding
        return states[-1]._replace(value=states[-1].value._replace(group=episodes[0].phases[0].value.group))
    if intervals and extent.times:  # a hold of an hour has its proof too
        last = intervals[-1]
        return last._replace(value=_within(extent, last.value, last.since, episodes))
    return None


def _brief_findings(episodes: Iterable[Episode], day_ends: Sequence[float]) -> dict[int, Status]:
    """Return the days within which a finding came and went, each with the status that this gives it."""
    statuses: dict[int, Status] = {}
    for episode in episodes:
        if episode.severity == Severity.INFO:
            continue
        for waiver, since, until in episode.coverage:
            day = bisect_left(day_ends, since)
            if until <= day_ends[day] and statuses.get(day) != Status.FAILING:
                statuses[day] = Status.WAIVED if waiver else Status.FAILING
    return statuses
