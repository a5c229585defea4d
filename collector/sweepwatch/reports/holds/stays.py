"""When each machine was under which hold, and why that began and ended."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sweepwatch.policy import PolicyHistory, policy_of
from sweepwatch.timeline.holds import HoldPhase, Phase
from sweepwatch.times import FOREVER, TimeRange
from sweepwatch.verdicts import Interval, State

LEFT_REPORTS = "It became part of another installation, or left the fleet."
MINIMUM_CHANGED = "The hold's minimum was changed."


class Stay(NamedTuple):
    """An unbroken time that one installation spent under one hold, with one minimum."""

    name: str  # of the hold
    since: float
    until: float  # FOREVER if it goes on
    held_since: float  # earlier than `since`, if only the hold's minimum changed then
    min_period_days: int
    grace_days: int
    senders: Mapping[int, TimeRange]  # each with when it was this installation's, or from 0 if before the stay
    why_began: str
    why_ended: str | None = None


def find_stays(states: Sequence[Interval[State]], phases: Sequence[HoldPhase], policies: PolicyHistory) -> list[Stay]:
    """Return an installation's stays, oldest first. It needs the installation's whole history."""
    return join_stays(list(_under_holds(states, phases, policies)))


def join_stays(stays: Sequence[Stay]) -> list[Stay]:
    """Sort them, and make one of those that follow each other with no change of hold or minimum."""
    joined: list[Stay] = []
    for stay in sorted(stays, key=lambda stay: (stay.name, stay.since)):
        if not joined or not _follows(stay, joined[-1]):
            joined.append(stay)
        elif stay.min_period_days != joined[-1].min_period_days:
            joined.append(stay._replace(held_since=joined[-1].held_since))
        else:
            earlier = joined.pop()
            senders = _first_to_last([*earlier.senders.items(), *stay.senders.items()])
            joined.append(earlier._replace(until=stay.until, why_ended=stay.why_ended, senders=senders))
    return sorted(joined, key=lambda stay: stay.since)


def _first_to_last(times: Iterable[tuple[int, TimeRange]]) -> dict[int, TimeRange]:
    """Make one range of each sender's, which come oldest first."""
    whole: dict[int, TimeRange] = {}
    for sender, (since, until) in times:
        whole[sender] = (whole[sender][0] if sender in whole else since, until)
    return whole


def _follows(stay: Stay, earlier: Stay) -> bool:
    return stay.name == earlier.name and stay.since == earlier.until


def _under_holds(
    states: Sequence[Interval[State]], phases: Sequence[HoldPhase], policies: PolicyHistory
) -> Iterator[Stay]:
    by_start = {(phase.name, phase.since): phase for phase in phases}
    held_until = {(phase.name, phase.until) for phase in phases if phase.phase == Phase.HELD}
    for phase in phases:
        meanwhile = [interval for interval in states if interval.since < phase.until and phase.since < interval.until]
        if phase.phase != Phase.HELD or not meanwhile:
            continue
        yield Stay(
            name=phase.name,
            since=phase.since,
            until=phase.until,
            held_since=phase.since,
            min_period_days=phase.min_period_days,
            grace_days=policy_of(policies.groups.at(phase.since), meanwhile[0].value.group).grace_days,
            senders=_first_to_last(
                (sender, (since if since > phase.since else 0, until))
                for state, since, until in meanwhile
                for sender in state.installation.senders
            ),
            why_began=MINIMUM_CHANGED if (phase.name, phase.since) in held_until else phase.why,
            why_ended=_why_ended(phase, by_start.get((phase.name, phase.until))),
        )


def _why_ended(held: HoldPhase, following: HoldPhase | None) -> str | None:
    if following is None:
        return None if held.until == FOREVER else LEFT_REPORTS
    return MINIMUM_CHANGED if following.phase == Phase.HELD else following.why
