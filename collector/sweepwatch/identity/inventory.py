"""Which rows of the inventory are a machine's."""

from collections.abc import Mapping, Sequence

from sweepwatch.evidence import Source
from sweepwatch.identity.duplicates import with_duplicates
from sweepwatch.listings import InventoryRow, Listing

Inventory = Mapping[str, Sequence[Listing]]  # each row's history, by its id
Rows = Mapping[str, InventoryRow]  # by id


def listed(listings: Sequence[Listing], when: float) -> InventoryRow | None:
    """Return a row as it was listed at that time, if it was."""
    return next((listing.row for listing in reversed(listings) if listing.since <= when), None)


def listed_rows(inventory: Inventory, when: float) -> Rows:
    return {id: row for id, listings in inventory.items() if (row := listed(listings, when))}


def removed_rows(inventory: Inventory, since: float, when: float) -> Rows:
    """Return the rows that were taken out between the two times and not put back, as they were last listed."""
    removed = {}
    for id, listings in inventory.items():
        past = [listing for listing in listings if listing.since <= when]
        was_removed = len(past) > 1 and past[-1].row is None and past[-1].since > since
        if was_removed and (last_listed := past[-2].row):
            removed[id] = last_listed
    return removed


def matching_rows(sources: Sequence[Source], rows: Rows) -> list[str]:
    """Return the rows of the machine that has these sources, with any further rows that list that machine."""
    return [duplicate for id in _best_matches(sources, rows) for duplicate in with_duplicates(id, rows)]


def _best_matches(sources: Sequence[Source], rows: Rows) -> list[str]:
    """Match by serial, then by hardware id, then by name."""
    serials = {source.serial for source in sources if source.serial}
    if by_serial := [id for id, row in rows.items() if row.serial in serials]:
        return by_serial
    if serials:  # a row with another serial is another machine
        rows = {id: row for id, row in rows.items() if not row.serial}

    machine_ids = {source.machine_id for source in sources if source.machine_id}
    if by_machine_id := [id for id, row in rows.items() if row.machine_id in machine_ids]:
        return by_machine_id
    # Only on a Mac is `host.id` the id that an MDM lists, so only there does another one rule a row out.
    if any(source.os == "darwin" for source in sources):
        rows = {id: row for id, row in rows.items() if not row.machine_id}

    for source in sources:
        by_name = sorted(id for id, row in rows.items() if source.host and row.host == source.host)
        if by_name and _one_machine(by_name, rows):  # a name that several machines have proves nothing
            return by_name[:1]
    return []


def _one_machine(ids: Sequence[str], rows: Rows) -> bool:
    duplicates = with_duplicates(ids[0], rows)
    return all(id in duplicates or rows[id] == rows[ids[0]] for id in ids)


def row_when_last_used(listings: Sequence[Listing], now: float, last_used: float) -> tuple[InventoryRow, bool]:
    """Return a listed row as it applies to an installation, and whether the laptop has gone to another owner.

    An installation that has not been used since the laptop changed hands keeps the row of its own owner.
    """
    applies: InventoryRow | None = None
    owner = ""
    for since, row in listings:
        if row is None or since > now:
            continue
        changed_hands = bool(owner) and row.owner.lower() not in ("", owner)
        if applies and changed_hands and last_used < since:
            return applies, True
        applies, owner = row, row.owner.lower() or owner
    assert applies, "the row was matched, so it is listed"
    return applies, False
