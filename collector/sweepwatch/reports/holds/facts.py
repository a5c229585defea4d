"""Reads the evidence of a held machine."""

from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection

from sweepwatch.evidence import Activity, Scan, Sweep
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


def read_held_facts(connection: Connection, stay: Stay, until: float) -> HeldFacts:
    facts = []
    for sender, left_at in stay.senders.items():
        # One that left during the stay proved to be another machine, and says nothing of this one from then on.
        ours_until = left_at if left_at < stay.until else FOREVER
        facts += history.facts_of(connection, sender, stay.held_since - LOOK_BACK, min(until, ours_until))
    facts.sort(key=attrgetter("at"))
    sweeps = [fact for fact in facts if isinstance(fact, Sweep)]
    scans = [fact for fact in facts if isinstance(fact, Scan)]
    unreported, vanished = find_unreported(scans, sweeps), find_vanished(scans, sweeps)
    return HeldFacts(
        sweeps,
        scans,
        used_at=[fact.at for fact in facts if isinstance(fact, Activity)],
        damaged_at=[fact.at for fact in facts if isinstance(fact, history.Damaged)],
        unreported=unreported,
        vanished=vanished,
        shrunk=find_shrunk(scans, sweeps, unreported, vanished),
    )
