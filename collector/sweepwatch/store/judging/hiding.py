"""Hiding a machine from the moment that a hold reaches it, which is before the judge does.

This is only a first guess, from the stored verdicts. Each machine that it hides is queued, and the judge decides.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from sqlalchemy import Connection, select, tuple_, update

from sweepwatch.policy import Hold
from sweepwatch.store import tables
from sweepwatch.store.database import batched
from sweepwatch.store.encoding import decode
from sweepwatch.store.judging.neighbours import HeldTime, families_beside, held_times
from sweepwatch.store.judging.queue import enqueue
from sweepwatch.timeline import Description
from sweepwatch.timeline.following import follows
from sweepwatch.times import FOREVER

installations, verdicts = tables.installations.c, tables.verdicts.c
Machines = Sequence[tuple[str, Description]]  # each with its family


def shown_machines(
    connection: Connection, families: Collection[str] | None = None
) -> Iterator[tuple[str, Description]]:
    """Yield the machines of these families, or of all, that every reader sees."""
    query = select(verdicts.family, verdicts.body).execution_options(yield_per=500)
    query = query.where(installations.family == verdicts.family, installations.id == verdicts.id, ~installations.hidden)
    queries = [query] if families is None else [query.where(verdicts.family.in_(some)) for some in batched([*families])]
    for one in queries:
        for family, body in connection.execute(one):
            yield family, decode(body).installation


def is_covered(machine: Description, holds: Iterable[Hold]) -> bool:
    labels = machine.labels_for_holds()
    return any(hold.covers(one) for hold in holds for one in labels)


def followers(connection: Connection, held: Machines) -> Machines:
    """Return the machines that still show, and that a hold would follow to from these."""
    beside = families_beside(connection, {family for family, _ in held})
    shown: dict[str, list[Description]] = {}
    for family, machine in shown_machines(connection, set(beside).union(*beside.values())):
        shown.setdefault(family, []).append(machine)
    return [
        (other, machine)
        for family, theirs in held
        for other in (family, *beside.get(family, ()))
        for machine in shown.get(other, ())
        if follows(machine, theirs)
    ]


def hide(connection: Connection, machines: Machines, now: float) -> None:
    keys = list({(family, machine.id) for family, machine in machines})
    for batch in batched(keys):
        # The condition on the family alone lets SQLite use the key.
        of_families = installations.family.in_([family for family, _ in batch])
        chosen = tuple_(installations.family, installations.id).in_(batch)
        connection.execute(update(tables.installations).where(of_families, chosen), {"hidden": True})
    enqueue(connection, {family: FOREVER for family, _ in keys}, now)


def pass_holds_on(
    connection: Connection, families: Collection[str], before: Mapping[str, set[HeldTime]], queued_at: float
) -> None:
    """Queue the neighbours of the families whose `held_times` have changed, and hide those who will follow them."""
    after = held_times(connection, families)
    changed_since: dict[str, float] = {}
    newly_held = []
    for family in {*before, *after}:
        old, new = before.get(family, set()), after.get(family, set())
        if old != new:
            changed_since[family] = min(time.since for time in old ^ new)
            newly_held += [(family, time.decoded().installation) for time in new - old if time.until == FOREVER]
    for family, others in families_beside(connection, changed_since).items():
        enqueue(connection, dict.fromkeys(others, changed_since[family]), queued_at)
    found = followers(connection, newly_held)
    hide(connection, [(family, machine) for family, machine in found if family not in changed_since], queued_at)
