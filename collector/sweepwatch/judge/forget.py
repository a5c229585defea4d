"""Erasing installations, and what old versions of the inventory say of them. Others in their families stay."""

import secrets
from collections.abc import Collection

from sqlalchemy import Connection, delete, select, update

from sweepwatch.errors import Problem
from sweepwatch.judge.forget_plan import Plan, senders_of
from sweepwatch.judge.removal import remove_family, remove_senders
from sweepwatch.store import Database, tables
from sweepwatch.store.database import Revisions, take_write_lock
from sweepwatch.store.encoding import decode, encode
from sweepwatch.store.judging.neighbours import families_beside, held_times
from sweepwatch.store.judging.queue import add_families, enqueue, lock_families, note_change
from sweepwatch.store.sealing.seal import Link, new_salt
from sweepwatch.verdicts.replay import Checkpoint

inventory = tables.inventory.c


def forget(database: Database, plan: Plan, now: float) -> None:
    """Carry out a plan that was not refused. The verdicts of those who stay may name the forgotten until rejudged."""
    with database.transaction() as connection:
        lock_families(connection, list(plan.families))
        state = take_write_lock(connection)
        if state.config_revision != plan.config_revision or senders_of(connection, plan.families) != plan.families:
            raise Problem("nothing was removed: the configuration or these machines changed meanwhile. Run it again")
        for others in families_beside(connection, held_times(connection, plan.families)).values():
            enqueue(connection, dict.fromkeys(others, 0), now)  # a hold may have followed to them from the forgotten
        with Link(connection, "forgotten", now, _scope(connection, plan)) as link:
            _erase_installations(link, plan, now)
            for row, numbers in plan.versions.items():
                _erase_versions(link, row, numbers, state, now)
        note_change(connection)  # so that a judge that is at work on any of this starts over


def _scope(connection: Connection, plan: Plan) -> dict[str, list[str]]:
    """Name the groups and holds that the erased were ever in, so that only their reports warn of the erasure."""
    ids = [*plan.installations, *plan.versions]
    scope = {}
    for name, column in {"groups": tables.statuses.c.group_name, "holds": tables.holds.c.name}.items():
        rows = column.table.c
        query = select(column).where(rows.family.in_(plan.families), rows.installation.in_(ids))
        scope[name] = sorted(connection.scalars(query.distinct()))
    return scope


def _erase_installations(link: Link, plan: Plan, now: float) -> None:
    for table in tables.metadata.tables.values():
        # Their matches stay for now, since those tell which inventory rows must be judged again.
        if "installation" in table.c and table is not tables.matches:
            link.connection.execute(delete(table).where(table.c.installation.in_(plan.installations)))
    erased = {number for verdict in plan.installations.values() for number in verdict.installation.senders}
    for family, senders in plan.families.items():
        if senders - erased:
            _leave_family(link, family, senders & erased, plan.installations, now)
        elif family not in plan.versions:
            remove_family(link, family, now)


def _leave_family(link: Link, family: str, senders: set[int], ids: Collection[str], now: float) -> None:
    """Take these senders and installations out of a family that stays, and have it judged from its start."""
    remove_senders(link, senders)
    this_family = tables.families.c.id == family
    changes: dict[str, object] = {"checkpoint": None}
    if base := link.connection.scalar(select(tables.families.c.base).where(this_family)):
        changes |= {"base": encode(_base_without(decode(base), senders, ids)), "salt": new_salt()}
    link.update(tables.families, this_family, changes)
    enqueue(link.connection, {family: 0}, now)


def _base_without(base: Checkpoint, senders: set[int], ids: Collection[str]) -> Checkpoint:
    staying = {}
    for id, progress in base.progress.items():
        only_erased_senders = any(senders >= set(interval.value.installation.senders) for interval in progress.states)
        if id not in ids and not only_erased_senders:
            # A description may name the forgotten, and the next replay makes it anew.
            staying[id] = progress._replace(states=(), rows=())
    shared = [sharing for sharing in base.shared if senders.isdisjoint(sharing)]
    return base._replace(progress=staying, shared=shared)


def _erase_versions(link: Link, id: str, numbers: Collection[int], state: Revisions, now: float) -> None:
    """Erase these versions of an inventory row. Each leaves a time in which the row counts as not listed.

    The row's id is a digest of the name that it first had. If that name goes, the rest of the row gets a random id.
    """
    connection = link.connection
    query = select(tables.inventory).where(inventory.id == id).order_by(inventory.number)
    versions = connection.execute(query).mappings().all()
    kept = [version for version in versions if version["body"] and version["number"] not in numbers]
    first_name_stays = any(version["host_key"] == versions[0]["host_key"] for version in kept)
    new_id = id if first_name_stays else secrets.token_hex(8)
    changed = [version for version in versions if new_id != id or version["number"] in numbers]
    link.delete(tables.inventory, inventory.id == id, inventory.number.in_([version["number"] for version in changed]))
    if new_id != id:
        connection.execute(delete(tables.matches).where(tables.matches.c.row == id))
        remove_family(link, id, now)
    if not kept:
        for table in (tables.inventory_details, tables.check_ins):
            connection.execute(delete(table).where(table.c.id == id))
        return

    not_listed = dict.fromkeys(("body", *tables.LOOKUPS))
    rewritten = [{**version} if version in kept else {**version, **not_listed} for version in changed]
    link.insert(tables.inventory, [version | {"id": new_id} for version in rewritten])
    for table in (tables.inventory_details, tables.check_ins):
        connection.execute(update(table).where(table.c.id == id).values(id=new_id))
    add_families(connection, [new_id], state)
    enqueue(connection, {new_id: 0}, now)
