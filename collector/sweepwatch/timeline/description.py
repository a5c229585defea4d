"""What an installation is called, and all that a group, a waiver or a hold can match."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from sweepwatch.listings import InventoryRow
from sweepwatch.matching import Labels


class Description(NamedTuple):
    id: str
    user_id: str | None = None  # None for a machine that is only in the inventory
    host: str | None = None  # the one of its names that is shown
    names: tuple[str, ...] = ()
    machine_id: str | None = None
    serial: str | None = None
    attributes: Mapping[str, str] = {}
    senders: tuple[int, ...] = ()
    rows: Mapping[str, InventoryRow] = {}  # of the inventory, by id, with older duplicates last
    former_rows: Mapping[str, InventoryRow] = {}  # if it has none: those that it had until they left the inventory
    other_machine_ids: tuple[str, ...] = ()  # of further machines that share its directory
    other_serials: tuple[str, ...] = ()

    @classmethod
    def of_row(cls, id: str, row: InventoryRow) -> Self:
        return cls.of_rows(id, {id: row})

    @classmethod
    def of_rows(cls, id: str, rows: Mapping[str, InventoryRow]) -> Self:
        """Describe a machine that is known only from these rows of the inventory."""
        rows = latest_first(rows)
        row = next(iter(rows.values()))
        names = (row.host,) if row.host else ()
        return cls(id, None, row.host or None, names, row.machine_id or None, row.serial or None, rows=rows)

    @property
    def address(self) -> str:
        """The account that is signed in, in lower case, or "" if none is known."""
        return self.attributes.get("user.email", "").lower()

    @property
    def owner(self) -> str | None:
        """The owner by the inventory, or else the account that is signed in."""
        return next((row.owner for row in _speaking(self.rows) if row.owner), self.attributes.get("user.email"))

    @property
    def columns(self) -> dict[str, str]:
        return {name: value for row in _speaking(self.rows) for name, value in row.columns.items()}

    def labels(self) -> Labels:
        return self._labels_with(_speaking(self.rows))

    def last_labels(self) -> Labels:
        """Return its labels by its last rows, even if they have gone, as when an MDM drops a leaver's laptop."""
        return self._labels_with(_speaking(self.rows or self.former_rows))

    def labels_for_holds(self) -> list[Labels]:
        """Return each set of labels that it can be held by. The first is what it is now."""
        older = [row for row in (self.rows or self.former_rows).values() if row.duplicate == "older"]
        without_former_rows = [self.labels()] if self.former_rows else []
        return [self.last_labels(), *without_former_rows, *(self._labels_with([row]) for row in older)]

    def _labels_with(self, rows: Sequence[InventoryRow]) -> Labels:
        """The inventory is the admin's word, so its columns beat the client's attributes."""
        labels: dict[str, Sequence[str]] = {name: [value] for name, value in self.attributes.items()}
        for name in dict.fromkeys(name for row in rows for name in row.columns):
            labels[name] = [row.columns.get(name, "") for row in rows]
        known = {
            "user.id": [self.user_id or ""],
            "host.name": [*self.names, *(row.host for row in rows)],
            "host.id": [self.machine_id or "", *self.other_machine_ids, *(row.machine_id for row in rows)],
            "host.serial": [self.serial or "", *self.other_serials, *(row.serial for row in rows)],
            "owner": [row.owner for row in rows],
            "user.email": [row.owner for row in rows if "@" in row.owner],
        }
        for name, values in known.items():
            labels[name] = [*labels.get(name, ()), *values]
        return labels


def latest_first(rows: Mapping[str, InventoryRow]) -> dict[str, InventoryRow]:
    return {id: rows[id] for id in sorted(rows, key=lambda id: (rows[id].duplicate == "older", id))}


def _speaking(rows: Mapping[str, InventoryRow]) -> list[InventoryRow]:
    """Return the rows that speak for the machine: all but older duplicates, unless there are no others."""
    return [row for row in rows.values() if row.duplicate != "older"] or list(rows.values())
