"""How a hold reaches the families beside a held one: another directory on its machine, or another user of its id.

Families are judged apart, so a family's replay is given the stored history of its held neighbours. When that history
changes, the families beside it are judged again. A phase that itself came from a neighbour is never passed on, so two
families can't keep each other held.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, or_, select

from sweepwatch.identity import Sender
from sweepwatch.store import tables
from sweepwatch.store.database import batched
from sweepwatch.store.encoding import decode
from sweepwatch.store.evidence.senders import ALL_SENDERS, select_senders, senders_by
from sweepwatch.timeline.following import HeldNeighbour, Tie
from sweepwatch.timeline.holds import Phase
from sweepwatch.times import merge

holds, statuses, senders = tables.holds.c, tables.statuses.c, tables.senders.c
_TIES = ("user_id", "serial", "machine_id")  # what the senders of neighbouring families have in common
_IS_PASSED_ON = (holds.phase == str(Phase.HELD)) & holds.why.not_in([str(tie) for tie in Tie])


class HeldTime(NamedTuple):
    """A `HeldNeighbour` as it is stored."""

    hold: str
    description: str
    since: float
    until: float

    def decoded(self) -> HeldNeighbour:
        return HeldNeighbour(self.hold, decode(self.description), self.since, self.until)


def held_times(connection: Connection, families: Collection[str]) -> dict[str, set[HeldTime]]:
    """Return, for those of these families that have any, the times in which others could follow them into a hold."""
    meanwhile = (statuses.since < holds.until) & (holds.since < statuses.until)
    query = select(holds.family, holds.name, statuses.body, holds.since, holds.until, statuses.since, statuses.until)
    query = query.where(statuses.family == holds.family, statuses.installation == holds.installation, meanwhile)
    found: dict[str, set[HeldTime]] = defaultdict(set)
    for batch in batched(list(families)):
        rows = sorted(map(tuple, connection.execute(query.where(holds.family.in_(batch), _IS_PASSED_ON))))
        for (family, name, body), alike in groupby(rows, itemgetter(0, 1, 2)):
            times = merge((max(row[3], row[5]), min(row[4], row[6])) for row in alike)
            found[family].update(HeldTime(name, body, since, until) for since, until in times)
    return dict(found)


def held_neighbours(connection: Connection, families: Mapping[str, Sequence[Sender]]) -> dict[str, list[HeldNeighbour]]:
    """Return what each of these families' replays needs to know of the held families beside it."""
    ever_held = ALL_SENDERS.where(senders.family.in_(select(holds.family).where(_IS_PASSED_ON)))
    beside = _beside(families, _tied_to(connection, families, ever_held))
    stored = held_times(connection, set[str]().union(*beside.values()))
    times = {family: [time.decoded() for time in sorted(of_family)] for family, of_family in stored.items()}
    return {id: [time for other in sorted(others) for time in times.get(other, ())] for id, others in beside.items()}


def families_beside(connection: Connection, families: Collection[str]) -> dict[str, set[str]]:
    """Return, for each of these families, the others that have an id, a serial or a hardware id of its own."""
    members = senders_by(connection, "family", families)
    return _beside(members, _tied_to(connection, members, ALL_SENDERS))


def _ties(sender: Sender) -> list[tuple[str, str]]:
    return [(name, value) for name in _TIES if (value := getattr(sender.source, name))]


def _tied_to(connection: Connection, families: Mapping[str, Sequence[Sender]], among: Select[Any]) -> list[Sender]:
    """Return the senders of that query which have something in common with one of these families."""
    found = []
    for batch in batched([sender for members in families.values() for sender in members], 2_000):
        wanted = {name: {getattr(sender.source, name) for sender in batch} - {""} for name in _TIES}
        found += select_senders(connection, among.where(or_(*(senders[name].in_(wanted[name]) for name in _TIES))))
    return found


def _beside(families: Mapping[str, Sequence[Sender]], others: Iterable[Sender]) -> dict[str, set[str]]:
    by_tie = defaultdict(set)
    for sender in others:
        for tie in _ties(sender):
            by_tie[tie].add(sender.family)
    return {
        id: {family for sender in members for tie in _ties(sender) for family in by_tie[tie]} - {id}
        for id, members in families.items()
    }
