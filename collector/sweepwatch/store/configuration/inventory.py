"""Reading the inventory: each row's history, and when the MDM saw its machine."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec
from sqlalchemy import Connection, select

from sweepwatch.evidence import Source
from sweepwatch.listings import CheckIn, InventoryRow, Listing
from sweepwatch.store.database import batched
from sweepwatch.store.evidence.senders import lookup_keys
from sweepwatch.store.tables import LOOKUPS, check_ins, inventory, inventory_details

_LISTINGS = select(inventory.c.id, inventory.c.since, inventory.c.body).order_by(inventory.c.id, inventory.c.number)


def has_inventory(connection: Connection) -> bool:
    """Tell whether the store has an inventory, or ever had one."""
    return connection.scalar(select(inventory.c.id).limit(1)) is not None


def read_listings(connection: Connection, ids: Iterable[str] | None = None) -> dict[str, list[Listing]]:
    """Return the history of each of these rows, or of every row, oldest first."""
    if ids is None:
        queries = [_LISTINGS]
    else:
        queries = [_LISTINGS.where(inventory.c.id.in_(batch)) for batch in batched(list(ids))]
    found = defaultdict(list)
    for query in queries:
        for id, since, body in connection.execute(query):
            row = InventoryRow(**msgspec.json.decode(body)) if body else None
            found[id].append(Listing(since, row))
    return dict(found)


def rows_near(connection: Connection, sources: Iterable[Source]) -> dict[Source, set[str]]:
    """Return, for each source, the rows that ever had its name, its serial or its hardware id."""
    keys_by_source = {source: lookup_keys(source) for source in sources}
    ids_by_key: dict[tuple[str, int | None], set[str]] = defaultdict(set)
    for column in LOOKUPS:
        wanted = {keys[column] for keys in keys_by_source.values() if keys[column]}
        for batch in batched(list(wanted)):
            query = select(inventory.c[column], inventory.c.id).where(inventory.c[column].in_(batch))
            for key, id in connection.execute(query):
                ids_by_key[column, key].add(id)
    return {
        source: {id for column_and_key in keys.items() for id in ids_by_key.get(column_and_key, ())}
        for source, keys in keys_by_source.items()
    }


def read_with_duplicates(connection: Connection, ids: Iterable[str]) -> dict[str, dict[str, list[Listing]]]:
    """Read, for each of these rows, its own history and those of the rows that may have listed the same machine."""
    listings = read_listings(connection, ids)
    hardware = {
        id: {Source("", machine_id=row.machine_id, serial=row.serial) for _, row in history if row and row.duplicate}
        for id, history in listings.items()
    }
    near = rows_near(connection, {source for sources in hardware.values() for source in sources})
    listings |= read_listings(connection, {id for ids_near in near.values() for id in ids_near} - listings.keys())
    found = {}
    for id, sources in hardware.items():
        others = sorted({other for source in sources for other in near[source]})
        found[id] = {row_id: listings[row_id] for row_id in (id, *others)}
    return found


def read_check_ins(connection: Connection, ids: Iterable[str], since: float) -> dict[str, list[CheckIn]]:
    """Return each of these rows' check-ins that were loaded from `since` on, oldest first."""
    found = defaultdict(list)
    query = select(check_ins.c.id, check_ins.c.since, check_ins.c.at).where(check_ins.c.since >= since)
    for batch in batched(list(ids)):
        for id, loaded_at, at in connection.execute(query.where(check_ins.c.id.in_(batch)).order_by(check_ins.c.since)):
            found[id].append(CheckIn(loaded_at, at))
    return found


def read_details(connection: Connection, ids: Iterable[str]) -> dict[str, tuple[float | None, dict[str, str]]]:
    """Return each row's last check-in and its cells, as the latest export has them."""
    rows = connection.execute(select(inventory_details).where(inventory_details.c.id.in_(list(ids))))
    return {row.id: (row.checked_in_at, msgspec.json.decode(row.details)) for row in rows}
