"""Reads the evidence of a held machine."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection

from sweepwatch.evidence import Activity, Fact, Scan, Sweep
from sweepwatch.identity.passing import QUIET
from sweepwatch.identity.senders import MAX_NAMES
from sweepwatch.reports.holds.gaps import CLOCK_SLACK
from sweepwatch.reports.holds.losses import LOSS_IS_REPEATED_FOR, Vanished, find_vanished
from sweepwatch.reports.holds.shrinking import Shrunk, UnreportedSweep, find_shrunk, find_unreported
from sweepwatch.reports.holds.stays import Stay
from sweepwatch.store.evidence.senders import newer_in_family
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
    for sender, (joined_at, left_at) in stay.senders.items():
        # One that left during the stay proved to be another machine, and says nothing of this one from then on.
        ours_until = left_at if left_at < stay.until else FOREVER
        own = history.facts_of(connection, sender, since, min(until, ours_until))
        # One that was long quiet when it joined is a name that has passed. It has had a stay of its own.
        if any(fact.at > joined_at - QUIET for fact in own):
            facts += own
    return sorted(facts, key=attrgetter("at"))


def _before(connection: Connection, stay: Stay, scans: Sequence[Scan], since: float) -> list[Fact | history.Damaged]:
    """A scan vouches for all the time since the one before it, which can be older, as after a holiday."""
    compared_with = min((scan.previous_at for scan in scans if scan.previous_at), default=FOREVER) - CLOCK_SLACK
    return _read(connection, stay, compared_with, since) if compared_with < since else []


def _under_its_next_name(connection: Connection, stay: Stay, last: Scan, until: float) -> list[Fact | history.Damaged]:
    """A workspace can get a new name at each start. Return its facts up to the scan that goes on from `last`."""
    for sender in newer_in_family(connection, next(iter(stay.senders)), last.at, limit=MAX_NAMES):
        facts = sorted(history.facts_of(connection, sender, last.at, until), key=attrgetter("at"))
        first = next((fact for fact in facts if isinstance(fact, Scan)), None)
        if first and (abs((first.previous_at or 0) - last.at) <= CLOCK_SLACK or first.same_loss(last)):
            return [fact for fact in facts if fact.at <= first.at]
    return []


def read_held_facts(connection: Connection, stay: Stay, until: float) -> HeldFacts:
    since = stay.held_since - LOOK_BACK
    facts = _read(connection, stay, since, until)
    sweeps = [fact for fact in facts if isinstance(fact, Sweep)]
    scans = [fact for fact in facts if isinstance(fact, Scan)]
    later = _under_its_next_name(connection, stay, scans[-1], until) if scans else []
    wider = _before(connection, stay, scans, since) + facts + later
    wider_sweeps = [fact for fact in wider if isinstance(fact, Sweep)]
    wider_scans = [fact for fact in wider if isinstance(fact, Scan)]
    unreported, vanished = find_unreported(scans, sweeps), find_vanished(scans, wider_sweeps)
    return HeldFacts(
        sweeps,
        scans,
        used_at=[fact.at for fact in facts if isinstance(fact, Activity)],
        damaged_at=[fact.at for fact in facts if isinstance(fact, history.Damaged)],
        unreported=unreported,
        vanished=vanished,
        shrunk=find_shrunk(wider_scans, wider_sweeps, unreported, vanished),
    )
