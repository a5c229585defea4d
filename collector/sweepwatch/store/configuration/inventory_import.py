"""Storing a new export of the inventory. The write lock is held only for what has changed."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select, update

from sweepwatch.config.model import InventorySummary
from sweepwatch.listings import InventoryLine, InventoryRow, Listing
from sweepwatch.store import tables
from sweepwatch.store.configuration.inventory import read_listings, read_with_duplicates
from sweepwatch.store.configuration.row_ids import identify
from sweepwatch.store.database import Database, Revisions, batched, revisions
from sweepwatch.store.encoding import to_json
from sweepwatch.store.evidence.senders import lookup_keys
from sweepwatch.store.judging.queue import MAX_URGENT, add_families, enqueue, make_all_due, note_change
from sweepwatch.store.sealing.seal import Link
from sweepwatch.text import counted
from sweepwatch.times import DAY, FOREVER

SHRUNK_FOR = 7 * DAY
TOTAL = "the inventory"  # beside the paths of its exports


class _Size(NamedTuple):
    rows: int
    when_whole: int  # more than `rows` while it is short


class Comparison(NamedTuple):
    """An export beside the stored inventory. It holds only as long as the configuration's revision stays the same."""

    lines: Mapping[str, InventoryLine]  # by the id of their rows
    stored: Mapping[str, Sequence[Listing]]
    changed: Mapping[str, InventoryRow | None]  # None for a row that has left
    sizes: Mapping[str, int]  # by each export's path

    def listed_before(self, id: str) -> InventoryRow | None:
        return self.stored[id][-1].row if id in self.stored else None


def compare_inventory(
    database: Database, lines: Sequence[InventoryLine], exports: Sequence[InventorySummary]
) -> Comparison:
    """Work out what an export changes. This is slow, so the caller should not hold the write lock."""
    details = tables.inventory_details.c
    with database.reading() as connection:
        stored = read_listings(connection)
        checked_in_at = {id: at or 0 for id, at in connection.execute(select(details.id, details.checked_in_at))}
    lines_by_id = identify(lines, stored, checked_in_at)
    rows: dict[str, InventoryRow | None] = dict.fromkeys(stored) | {id: line.row for id, line in lines_by_id.items()}
    changed = {id: row for id, row in rows.items() if id not in stored or stored[id][-1].row != row}
    return Comparison(lines_by_id, stored, changed, {str(export.path.absolute()): export.rows for export in exports})


def describe_changes(comparison: Comparison) -> str:
    """Say how many rows came, went and changed, for the log."""
    came = sum(comparison.listed_before(id) is None for id in comparison.changed)
    went = sum(row is None for row in comparison.changed.values())
    altered = len(comparison.changed) - came - went
    size = counted(len(comparison.lines), "row")
    return f"the inventory has {size}: {came:,} came, {went:,} went and {altered:,} changed"


def save_inventory(connection: Connection, comparison: Comparison, began: bool, now: float) -> list[str]:
    """Store the rows that changed, and return warnings. The caller holds the write lock.

    Unless the store `began` before, the rows cover the past too.
    """
    versions = [
        {
            "id": id,
            "number": len(comparison.stored.get(id, ())),
            "since": now if began else 0,
            "body": to_json(row._asdict()) if row else None,
            **lookup_keys(row),
        }
        for id, row in comparison.changed.items()
    ]
    with Link(connection) as link:
        link.insert(tables.inventory, versions)
    _make_due(connection, comparison, began, now)
    return _note_sizes(connection, {**comparison.sizes, TOTAL: len(comparison.lines)}, now)


def _make_due(connection: Connection, comparison: Comparison, began: bool, now: float) -> None:
    """Have the changed rows and their duplicates judged, and the machines that they fit or fitted."""
    changed, state = comparison.changed, revisions(connection)
    add_families(connection, changed.keys() - comparison.stored.keys(), state)
    if len(changed) > MAX_URGENT or not began:
        make_all_due(connection, state, now, rebuild=not began)
        return
    note_change(connection)
    histories: dict[str, list[Listing]] = {}
    for of_one_machine in read_with_duplicates(connection, changed).values():
        histories |= of_one_machine
    then_and_now = [listing.row for history in histories.values() for listing in history[-2:]]
    enqueue(connection, dict.fromkeys([*histories, *families_near(connection, then_and_now)], FOREVER), now)


def families_near(connection: Connection, rows: Collection[InventoryRow | None]) -> set[str]:
    """Return the families in which a sender has the name, serial or hardware id of one of the rows."""
    keys_of_rows = [lookup_keys(row) for row in rows]
    found = set[str]()
    for column in tables.LOOKUPS:
        wanted = {keys[column] for keys in keys_of_rows if keys[column]}
        for batch in batched(list(wanted)):
            found.update(connection.scalars(select(tables.senders.c.family).where(tables.senders.c[column].in_(batch))))
    return found


def inventory_shrunk(state: Revisions, now: float) -> bool:
    """Tell whether the inventory or one of its exports has lately come back short, and its rows are not back."""
    return now < state.inventory_shrunk_at + SHRUNK_FOR


def _is_short(rows: int, before: int) -> bool:
    """Tell whether more rows have gone than a fleet loses in a night. A small one can lose a larger share."""
    lost = before - rows
    return lost > before / 2 or lost > max(before / 5, 10)


def _note_sizes(connection: Connection, rows_by_name: Mapping[str, int], now: float) -> list[str]:
    """Store the size of each export and of the TOTAL, and return a warning for each that is short."""
    state = revisions(connection)
    was_short = inventory_shrunk(state, now)
    stored = {name: _Size(*size) for name, size in json.loads(state.inventory_sizes).items()}
    stored[TOTAL] = _Size(state.inventory_rows, state.inventory_rows_before)

    sizes = {}
    for name, rows in rows_by_name.items():
        last = stored.get(name, _Size(0, 0))
        before = last.when_whole if was_short else last.rows  # a second short export must not hide the first
        sizes[name] = _Size(rows, before if _is_short(rows, before) else rows)
    total = sizes.pop(TOTAL)
    short = {name: size for name, size in sizes.items() if size.rows < size.when_whole}
    if not short and total.rows < total.when_whole:
        short = {TOTAL: total}

    since = state.inventory_shrunk_at if was_short else now
    columns = {"inventory_rows": total.rows, "inventory_rows_before": total.when_whole}
    connection.execute(
        update(tables.state),
        {**columns, "inventory_sizes": to_json(sizes), "inventory_shrunk_at": since if short else 0},
    )
    question = "Was the export cut off?" if total.rows else "The configuration names none."
    return [
        f"{name} has {counted(rows, 'row')}, down from {whole:,}. {question}" for name, (rows, whole) in short.items()
    ]
