"""What the inventory lists, and since when."""

from collections.abc import Mapping
from typing import NamedTuple


class InventoryRow(NamedTuple):
    """One machine as the inventory lists it. The host, serial and machine id are in the form that evidence has."""

    name: str  # as it is written
    host: str = ""
    serial: str = ""
    machine_id: str = ""
    owner: str = ""
    columns: Mapping[str, str] = {}  # those that groups and waivers match, under the name that matches them
    duplicate: str = ""  # if other rows list the same machine: "latest" or "older", by its check-in


class InventoryLine(NamedTuple):
    """A row, with what may change in each export and so has no history."""

    row: InventoryRow
    checked_in_at: float | None = None
    details: Mapping[str, str] = {}  # every cell that is not empty, by its heading


class Listing(NamedTuple):
    """A row of the inventory from `since` on, or None once it is removed."""

    since: float
    row: InventoryRow | None


class CheckIn(NamedTuple):
    """From `since` on it was known that the MDM saw a machine at `at`."""

    since: float
    at: float
