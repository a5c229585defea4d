"""Rows of the inventory that list one machine, as an MDM does after a laptop is enrolled again.

Rows with one serial or hardware id are one machine. Those with the latest check-in speak for it, and the others are
marked as older. Check-ins are compared by their day, so that two MDMs which both see a laptop don't take turns.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sweepwatch.listings import InventoryLine, InventoryRow
from sweepwatch.times import day_of

MAX_DUPLICATES = 20  # a number on more rows than this is a maker's or an image's, not one machine's


def mark_duplicates(lines: Sequence[InventoryLine]) -> list[InventoryLine]:
    """Return the lines, with `duplicate` set in each row that shares its machine with another."""
    by_number = defaultdict(list)
    for line in lines:
        for number in {line.row.serial, line.row.machine_id} - {""}:
            by_number[number].append(line)
    repeated = {number: alike for number, alike in by_number.items() if 1 < len(alike) <= MAX_DUPLICATES}

    marked = []
    for line in lines:
        alike = [*repeated.get(line.row.serial, ()), *repeated.get(line.row.machine_id, ())]
        others = [other for other in alike if other is not line and _same_machine(line.row, other.row)]
        if others:
            is_older = any(_check_in_day(other) > _check_in_day(line) for other in others)
            line = line._replace(row=line.row._replace(duplicate="older" if is_older else "latest"))
        marked.append(line)
    return marked


def with_duplicates(id: str, rows: Mapping[str, InventoryRow]) -> list[str]:
    """Return this row's id, and those of the other rows that list its machine."""
    row = rows[id]
    if not row.duplicate:
        return [id]
    others = [other_id for other_id, other in rows.items() if other.duplicate and _same_machine(row, other)]
    return list(dict.fromkeys([id, *others]))


def _same_machine(one: InventoryRow, other: InventoryRow) -> bool:
    if one.serial and other.serial:
        return one.serial == other.serial
    return bool(one.machine_id) and one.machine_id == other.machine_id


def _check_in_day(line: InventoryLine) -> int:
    return day_of(line.checked_in_at or 0)
