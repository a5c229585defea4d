"""What the columns of an inventory's export mean."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from sweepwatch.config.table import SEPARATORS, squeezed
from sweepwatch.errors import Problem

# The usual headings of each field, the best first. Some are left out on purpose: the "Device ID" of Intune and Kandji
# is their own, and Snipe-IT's "Last Checkin Date" is when the laptop was handed back.
HEADINGS = {
    "host": "host, Host Name, FQDN, Computer Name, Device Name, Machine Name, Computer, Asset Name, Name, systemName",
    "serial": "Serial Number, Serial, Hardware Serial, Device Serial Number, host.serial",
    "machine_id": "host.id, Machine ID, UDID, Hardware UUID, UUID",
    "owner": "Owner, Primary User Email Address, Primary User UPN, Device User Email, User Email, Email Address, "
    "Email, device_mapping, Username, Device User, Full Name, Checked Out To, Checked Out",
    "last_seen": "Last Check-in, Last Contact, Last Seen, seen_time, lastSyncDateTime, date_last_beat",
}
IDENTIFYING_FIELDS = ("host", "serial", "machine_id")
SECRET = re.compile(
    r"(?i)pass(w|code|phrase)|pwd|secret(?!ar)|token|credential|recovery|bypass|(keys?|pin|prk|laps)(?![a-z])"
)
MAX_CELL_LENGTH = 256

_FIELD_BY_HEADING = {squeezed(name): field for field, names in HEADINGS.items() for name in names.split(", ")}
_EVERYDAY_WORDS = {"host", "computer", "name"}  # each is also a title, a kind of asset or a machine's name
_DATA = re.compile(r"@|\d{3}")  # an address, a date or most serials, none of which a heading has


def usual_headings(named: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the headings to look for, by field. One that the configuration has `named` replaces the usual ones."""
    return {field: [named[field]] if field in named else names.split(", ") for field, names in HEADINGS.items()}


def is_header(cells: Sequence[str], may_be_a_title: bool) -> bool:
    """Tell whether a row is the header of some export, whichever separator that uses."""
    written = ",".join(cells)
    if _DATA.search(written):
        return False
    words = [squeezed(word) for word in re.split(f"[{SEPARATORS}]", written) if word]
    known = {word: _FIELD_BY_HEADING[word] for word in words if word in _FIELD_BY_HEADING}
    identifying = {word for word, field in known.items() if field in IDENTIFYING_FIELDS}
    if not identifying:
        return False
    if len(set(known.values())) > 1:
        return True
    if may_be_a_title and words[0] not in identifying:
        return False  # such as "Sorted by, Computer Name"
    return not identifying <= _EVERYDAY_WORDS


def positions(headings: Sequence[str], names: Collection[str]) -> list[int]:
    """Return the positions of the columns with those names, in the order of the names."""
    known = list(map(squeezed, headings))
    return [position for name in map(squeezed, names) for position, heading in enumerate(known) if heading == name]


def only_position(path: Path, headings: Sequence[str], name: str) -> int:
    found = positions(headings, [name])
    if len(found) != 1:
        raise Problem(f"{path}: {len(found)} columns are named {name!r}; there must be one")
    return found[0]


def shown_headings(headings: Sequence[str]) -> dict[int, str]:
    """Return the name under which each column is shown, by its position. One that may hold a secret is left out."""
    times_seen = Counter[str]()
    shown = {}
    for position, heading in enumerate(headings):
        name = heading[:MAX_CELL_LENGTH]
        times_seen[name] += 1
        if not name or SECRET.search(heading):
            continue
        shown[position] = name if times_seen[name] == 1 else f"{name} ({times_seen[name]})"
    return shown
