"""Which stored row each line of a new export continues. An export has no key that every MDM fills and never changes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import count

from sweepwatch.identity import id_of
from sweepwatch.listings import InventoryLine, InventoryRow, Listing

# What a line must share with a stored row to continue it, best first. An empty value matches nothing. A laptop that was
# enrolled twice has two rows with one serial, so its name is tried before its serial alone.
_LIKENESSES: Sequence[Callable[[InventoryRow], Hashable]] = (
    lambda row: (row.name, row.host, row.serial, row.machine_id, row.owner, *sorted(row.columns.items())),
    lambda row: row.serial and (row.serial, row.host),
    lambda row: row.serial,
    lambda row: row.machine_id,
    lambda row: row.host,
)


def identify(
    lines: Sequence[InventoryLine], stored: Mapping[str, Sequence[Listing]], checked_in_at: Mapping[str, float]
) -> dict[str, InventoryLine]:
    """Give each line the id of the stored row that it continues, or a new id.

    Of stored rows that fit equally, one that is still listed is taken first. After that, the line with the latest
    check-in takes the row with the latest in `checked_in_at`, wherever it stands in the export.
    """

    def preference(id: str) -> tuple[bool, float, str]:
        is_listed = stored[id][-1].row is not None
        return is_listed, checked_in_at.get(id, 0), id

    untaken = {id: row for id in sorted(stored, key=preference) if (row := _last_listed(stored[id]))}
    unplaced = sorted(lines, key=lambda line: line.checked_in_at or 0, reverse=True)
    found: dict[str, InventoryLine] = {}
    for likeness in _LIKENESSES:
        ids_by_likeness = defaultdict(list)  # each list ends with the row that is taken first
        for id, row in untaken.items():
            ids_by_likeness[likeness(row)].append(id)
        still_unplaced = []
        for line in unplaced:
            shared = likeness(line.row)
            candidates = ids_by_likeness.get(shared) if shared else None
            if candidates and not _have_different_serials(line.row, untaken[candidates[-1]]):
                id = candidates.pop()
                del untaken[id]
                found[id] = line
            else:
                still_unplaced.append(line)
        unplaced = still_unplaced

    numbers = count(len(stored))
    for line in unplaced:
        id = id_of("", line.row.host)
        while id in stored or id in found:
            id = id_of("", line.row.host, str(next(numbers)))
        found[id] = line
    return found


def _last_listed(listings: Sequence[Listing]) -> InventoryRow | None:
    return next((listing.row for listing in reversed(listings) if listing.row), None)


def _have_different_serials(one: InventoryRow, other: InventoryRow) -> bool:
    return bool(one.serial and other.serial and one.serial != other.serial)
