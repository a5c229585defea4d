"""Storing what an export says of each row besides who and what it is: its other cells, and its check-in."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from sweepwatch.listings import InventoryLine
from sweepwatch.store.database import Database, batched, insert_rows
from sweepwatch.store.encoding import to_json
from sweepwatch.store.judging.queue import enqueue, note_change
from sweepwatch.store.tables import check_ins, installations, inventory_details, matches
from sweepwatch.text import folded
from sweepwatch.times import FOREVER, day_of
from sweepwatch.verdicts import Reason

BATCH_SIZE = 2_000


class _Details(NamedTuple):
    checked_in_at: float | None = None
    cells: str = ""  # in JSON


def save_details(database: Database, lines: Mapping[str, InventoryLine], now: float) -> None:
    """Store the details that have changed. All may have, so they go in batches, between which ingest can write."""
    with database.transaction() as connection:
        stored = connection.execute(select(*inventory_details.c["id", "checked_in_at", "details"]))
        before = {id: _Details(at, cells) for id, at, cells in stored}
    after = {id: _Details(line.checked_in_at, to_json(line.details)) for id, line in lines.items()}
    changed = [id for id in before.keys() | after.keys() if before.get(id) != after.get(id)]
    for batch in batched(changed, BATCH_SIZE):
        rows, new_check_ins = [], {}
        for id in batch:
            if id not in after:
                continue
            at, cells = after[id]
            search = folded("\n".join(lines[id].details.values()))
            rows.append({"id": id, "checked_in_at": at, "details": cells, "search": search})
            if at is None or day_of(at) > day_of(now) + 1:
                continue  # it has no check-in, or one from a wrong clock
            is_first_of_its_day = day_of(at) > day_of(before.get(id, _Details()).checked_in_at or 0)
            if is_first_of_its_day:  # one a day is enough for a row's history
                new_check_ins[id] = {"id": id, "since": now, "at": min(at, now)}
        with database.writing() as (connection, _):
            connection.execute(delete(inventory_details).where(inventory_details.c.id.in_(batch)))
            insert_rows(connection, inventory_details, rows)
            if new_check_ins:
                insert_rows(connection, check_ins, list(new_check_ins.values()))
                note_change(connection)
                enqueue(connection, dict.fromkeys(_silent_families(connection, new_check_ins), FOREVER), now)


def _silent_families(connection: Connection, row_ids: Collection[str]) -> set[str]:
    """Return the families of those rows' machines that are `not_heard`. A check-in can make one `not_reporting`."""
    query = select(matches.c.family).where(
        matches.c.row.in_(row_ids),
        matches.c.until == FOREVER,
        matches.c.family == installations.c.family,
        installations.c.reason == str(Reason.NOT_HEARD),
    )
    return set(connection.scalars(query))
