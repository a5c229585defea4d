"""Reads the evidence of a held machine."""

from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection

from sweepwatch.evidence import Activity, Fact, Scan, Sweep
from sweepwatch.reports.holds.gaps import CLOCK_SLACK
from sweepwatch.reports.holds.losses import LOSS_IS_REPEATED_FOR, Vanished, find_vanished
from sweepwatch.reports.holds.shrinking import Shrunk, UnreportedSweep, find_shrunk, find_unreported
from sweepwatch.reports.holds.stays import Stay
from sweepwatch.store.queries import history
from sweepwatch.times import FOREVER

# Far enough back for the sweep that gives the starting state, and for the first scan that told of a repeated loss.
LOOK_BACK = LOSS_IS_REPEATED_FOR


class HeldFacts(NamedTuple):
    """What was reported from LOOK_BACK before its hold began, and what that shows. Each list is oldest first."""

    sweeps: list[Sweep]
    scans: list[Scan]
    used_at: list[float]
    damaged_at: list[float]
    unreported: list[UnreportedSweep]
    vanished: list[Vanished]
    shrunk: list[Shrunk]


def _read(connection: Connection, stay: Stay, since: float, until: float) -> list[Fact | history.Damaged]:
    facts: list[Fact | history.Damaged] = []
    for sender, left_at in stay.senders.items():
        # One that left during the stay proved to be another machine, and says nothing of this one from then on.
        ours_until = left_at if left_at < stay.until else FOREVER
        facts += history.facts_of(connection, sender, since, min(until, ours_until))
    return sorted(facts, key=attrgetter("at"))


def read_held_facts(connection: Connection, stay: Stay, until: float) -> HeldFacts:
    since = stay.held_since - LOOK_BACK
    facts = _read(connection, stay, since, until)
    sweeps = [fact for fact in facts if isinstance(fact, Sweep)]
    scans = [fact for fact in facts if isinstance(fact, Scan)]
    unreported, vanished = find_unreported(scans, sweeps), find_vanished(scans, sweeps)

    # A scan vouches for all the time since the one before it, which can be older, as after a holiday.
    compared_with = min((scan.previous_at for scan in scans if scan.previous_at), default=FOREVER) - CLOCK_SLACK
    older = _read(connection, stay, compared_with, since) if compared_with < since else []
    older_scans = [fact for fact in older if isinstance(fact, Scan)]
    older_sweeps = [fact for fact in older if isinstance(fact, Sweep)]
    return HeldFacts(
        sweeps,
        scans,
        used_at=[fact.at for fact in facts if isinstance(fact, Activity)],
        damaged_at=[fact.at for fact in facts if isinstance(fact, history.Damaged)],
        unreported=unreported,
        vanished=vanished,
        shrunk=find_shrunk([*older_scans, *scans], [*older_sweeps, *sweeps], unreported, vanished),
    )
