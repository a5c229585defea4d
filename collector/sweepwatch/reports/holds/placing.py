"""How long a hold took to reach a machine, and which findings that accounts for.

The hold and the profile with the long period never arrive at the same instant. With `grace_days: 7`:

    profile on day 0, hold on day 2   too_long for 2 days    excused
    profile on day 0, hold on day 9   too_long for 9 days    a failure
    hold on day 0, profile on day 2   too_short for 2 days   excused, unless something was lost in them
    hold on day 0, profile on day 9   too_short for 9 days   a failure
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection

from sweepwatch.evidence import Scan, Sweep
from sweepwatch.reports.findings import Phase, by_finding
from sweepwatch.reports.holds.facts import read_held_facts
from sweepwatch.reports.holds.losses import deleted_text
from sweepwatch.reports.holds.stays import Stay
from sweepwatch.store.queries import history
from sweepwatch.times import DAY


class Placing(NamedTuple):
    applied_at: float | None  # when the long period first showed, if it has
    seconds: float  # that this took, or has taken so far
    was_late: bool
    had_loss: bool  # in that time, and within the days of grace

    @property
    def failed(self) -> bool:
        return self.was_late or self.had_loss


def find_placing(connection: Connection, stay: Stay, end: float) -> Placing:
    """Nothing after `end` counts, so that a past report stays as it was."""
    horizon, grace = min(stay.until, end), stay.grace_days * DAY
    facts = read_held_facts(connection, stay, min(stay.since + grace, horizon))
    readings: list[Sweep | Scan] = [*facts.sweeps, *facts.scans]
    earlier = [reading for reading in readings if reading.at < stay.since and reading.result == "complete"]
    starting_period = max(earlier, key=attrgetter("at")).period_days if earlier else None
    if (starting_period or 0) >= stay.min_period_days:
        return Placing(stay.since, 0, was_late=False, had_loss=False)

    applied_at = history.first_shown(connection, list(stay.senders), stay.min_period_days, stay.since, horizon)
    waited_until = horizon if applied_at is None else applied_at
    was_deleted = any(deleted_text(sweep) for sweep in facts.sweeps if stay.since <= sweep.at < waited_until)
    has_vanished = any(stay.since <= loss.until <= waited_until for loss in facts.vanished)
    has_shrunk = any(stay.since <= loss.since and loss.until <= waited_until for loss in facts.shrunk)
    seconds = waited_until - stay.since
    return Placing(applied_at, seconds, was_late=seconds > grace, had_loss=was_deleted or has_vanished or has_shrunk)


def excused_phases(connection: Connection, phases: Sequence[Phase], stay: Stay, end: float) -> list[Phase]:
    """Return those of a machine's phases that the placing of this hold accounts for. It needs all that it ever had."""
    grace = stay.grace_days * DAY
    excused = []
    for chain in by_finding(_period_mismatches(phases, "too_long")):
        if chain[-1].until == stay.since and stay.since - chain[0].since <= grace:
            excused += chain

    too_short = [
        phase
        for phase in _period_mismatches(phases, "too_short")
        if stay.since <= phase.since <= end and min(phase.until, end) <= stay.since + grace
    ]
    if too_short and not (placing := find_placing(connection, stay, end)).failed:
        applied_at = stay.until if placing.applied_at is None else placing.applied_at
        excused += [phase for phase in too_short if phase.since < applied_at]
    return excused


def _period_mismatches(phases: Sequence[Phase], reason: str) -> list[Phase]:
    return [phase for phase in phases if (phase.value.rule, phase.value.reason) == ("period_mismatch", reason)]
