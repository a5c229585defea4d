"""The machines that should report, as an MDM or an asset register exports them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from sweepwatch.config.dates import ORDERS, readings
from sweepwatch.config.headings import (
    IDENTIFYING_FIELDS,
    MAX_CELL_LENGTH,
    is_header,
    only_position,
    positions,
    shown_headings,
    usual_headings,
)
from sweepwatch.config.model import InventoryExport, InventorySummary
from sweepwatch.config.table import Row, read_table, squeezed
from sweepwatch.errors import Problem
from sweepwatch.evidence import hardware_id, host_label
from sweepwatch.listings import InventoryLine, InventoryRow

THINGS = r"(row|record|result|item|device|computer|host|asset)s?\b"
# A machine that is taken for a footer is never missed, so these know only the words that footers use.
COUNT = re.compile(rf"(?i)(sub|grand )?totals?($|:| \d| {THINGS})|\W*[\d,.]+ {THINGS}|end of |page \d|#|[*=`-]{{3}}")
REMARK = re.compile(
    r"(?i)(report )?(generated|exported|printed|created)(:| (on|at|by|from)\b| \d)|# "
    rf"|(source|notes?|filters?|report|date|(\w+ ){{0,2}}({THINGS}|count))\s*:( |$)"
)
SINCE_1970 = re.compile(r"(?P<seconds>[0-9]{10}(\.[0-9]+)?|-?0(\.0+)?)|(?P<milliseconds>[0-9]{13})")
APOSTROPHES = str.maketrans("", "", "'`\u2018\u2019\u02bc\u00b4")
LATIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})  # Unicode keeps these whole
NEVER = ("", "never", "na", "none", "null")
MAX_DETAILS = 64
MAX_LINES_NAMED = 10

Remarks = defaultdict[str, list[int]]  # what the admin should know, and the lines of which it is true


class InventoryFile(NamedTuple):
    lines: list[InventoryLine]
    summary: InventorySummary
    notes: list[str]


class _Layout(NamedTuple):
    """The positions of an export's columns."""

    headings: list[str]
    fields: Mapping[str, Sequence[int]]  # for each field, the columns to try in turn
    matched: Mapping[str, int]  # by the name that a group, waiver or hold matches
    shown: Mapping[int, str]


class _Machine(NamedTuple):
    """A row whose check-in is still text, since only the whole column tells how its dates are written."""

    line: int
    row: InventoryRow
    check_in: str
    details: dict[str, str]


def host_name(name: str, wildcards: str = "") -> str:
    """Return the first label of a host name, or the one that a Mac makes of a name such as "Rin's MacBook Pro (2)"."""
    name = name.rpartition("\\")[2]  # Windows tools write DOMAIN\host
    if len(name.split()) < 2:
        name = host_label(name.rstrip("."))
        if re.fullmatch(rf"[\w.{wildcards}-]*", name):
            return name
    decomposed = unicodedata.normalize("NFKD", name.translate(APOSTROPHES))
    # Accents go. Other scripts stay: without them, the rest of the name could be another machine's.
    letters = re.sub("[\u0300-\u036f]", "", decomposed).casefold().translate(LATIN)
    hyphenated = re.sub(rf"(?:[^\w{wildcards}]|_)+", "-", letters)
    return hyphenated.lstrip("-")[:63].rstrip("-")


def read_inventory(export: InventoryExport, matched: Collection[str]) -> InventoryFile:
    """Read one export. `matched` are the names that the configuration matches on, some of which may be its columns."""
    wanted = usual_headings(export.columns)
    required = ["host"] if "host" in export.columns else IDENTIFYING_FIELDS
    headings, rows = read_table(export.path, [name for field in required for name in wanted[field]], is_header)
    layout = _layout(export, headings, matched)

    remarks: Remarks = defaultdict(list)
    machines = _read_machines(rows, layout, remarks)
    if not any(machine.row.serial or machine.row.machine_id or machine.row.host for machine in machines):
        raise Problem(f"{export.path}: no host names, serials or hardware ids under the header")
    _remark_on_identities(machines, remarks)
    lines = _with_check_ins(machines, export.date_order, remarks)

    sources = {field: [headings[position] for position in found] for field, found in layout.fields.items()}
    summary = InventorySummary(export.path, len(lines), headings, sources, list(layout.matched))
    return InventoryFile(lines, summary, [_note(export.path, remark, numbers) for remark, numbers in remarks.items()])


def _layout(export: InventoryExport, headings: list[str], matched: Collection[str]) -> _Layout:
    fields = {field: positions(headings, names) for field, names in usual_headings(export.columns).items()}
    for field, name in export.columns.items():
        fields[field] = [only_position(export.path, headings, name)]
    present = sorted(name for name in matched if positions(headings, [name]))
    matched_columns = {name: only_position(export.path, headings, name) for name in present}
    return _Layout(headings, fields, matched_columns, shown_headings(headings))


def _read_machines(rows: Iterable[Row], layout: _Layout, remarks: Remarks) -> list[_Machine]:
    shorten = lru_cache(20_000)(lambda cell: cell[:MAX_CELL_LENGTH])  # most values repeat, and are then held once
    owner_headings = [squeezed(layout.headings[position]) for position in layout.fields["owner"]]
    lists_every_address = owner_headings[:1] == ["devicemapping"]  # as Fleet does
    machines = []
    for line, cells in rows:
        filled = {position: shorten(cell) for position, cell in enumerate(cells) if cell}
        values = {field: _first_filled(filled, found) for field, found in layout.fields.items()}
        row = InventoryRow(
            name=values["host"],
            host=host_name(values["host"]),
            serial=hardware_id(values["serial"]),
            machine_id=hardware_id(values["machine_id"]),
            owner=values["owner"].partition(",")[0] if lists_every_address else values["owner"],
            columns={name: cells[position] for name, position in layout.matched.items() if position in filled},
        )
        if _is_footer(row, list(filled.values()), len(layout.headings)):
            remarks["a footer is left out"].append(line)
            continue
        details = [(layout.shown[position], cell) for position, cell in filled.items() if position in layout.shown]
        machines.append(_Machine(line, row, values["last_seen"], dict(details[:MAX_DETAILS])))
    return machines


def _first_filled(filled: Mapping[int, str], candidates: Sequence[int]) -> str:
    for position in candidates:
        if position in filled:
            return filled[position]
    return ""


def _is_footer(row: InventoryRow, cells: Sequence[str], width: int) -> bool:
    """Tell whether the filled cells are a line such as "Total, 412" or "Exported on Friday, at noon"."""
    first, *others = cells
    has_serial = _has_words(row.serial)
    has_name_elsewhere = row.name != first and _has_words(row.name)
    if row.machine_id or has_serial or has_name_elsewhere:
        return False
    if width == 1 and first.isalpha():
        return False  # in a plain list of names, "Total" may be one
    if COUNT.match(first) and not any(map(_has_words, others)):  # the count may stand under any heading
        return True
    return bool(REMARK.match(first))


def _has_words(cell: str) -> bool:
    return bool(cell.strip("0123456789,."))


def _remark_on_identities(machines: Iterable[_Machine], remarks: Remarks) -> None:
    """Point out the rows that repeat an earlier one, or can match nothing. All of them are kept."""
    seen = set()
    for line, row, _, _ in machines:
        hardware = row.serial or row.machine_id
        identity = hardware or row.host
        if not identity:
            remarks["a row without a name, serial or hardware id can match no machine"].append(line)
        elif identity in seen and hardware:
            remarks["a row has the serial or hardware id of an earlier one, so the two are one machine"].append(line)
        elif identity in seen:
            remarks["a row can't be told from an earlier one, and counts as another machine"].append(line)
        seen.add(identity)


def _with_check_ins(machines: Sequence[_Machine], date_order: str | None, remarks: Remarks) -> list[InventoryLine]:
    readings_by_text = {text: _check_in_readings(text) for text in {machine.check_in for machine in machines}}
    order = date_order or _order_of_column(readings_by_text.values())
    lines = []
    for machine in machines:
        by_order = readings_by_text[machine.check_in]
        times = set(by_order.values())
        at = None
        if len(times) == 1:
            at = times.pop()
        elif times and order:
            at = by_order[order]
        elif times:
            remark = "a check-in that could be day first or month first is left out until inventory.date_order is set"
            remarks[remark].append(machine.line)
        elif squeezed(machine.check_in) not in NEVER:
            remarks["a check-in that is not a date is left out"].append(machine.line)
        if at is not None and at <= 0:
            at = None  # Intune writes "never" as the year 1
        lines.append(InventoryLine(machine.row, at, machine.details))
    return lines


def _check_in_readings(text: str) -> Mapping[str, float]:
    """Read a date, or a count of seconds or milliseconds since 1970."""
    if count := SINCE_1970.fullmatch(text):
        return dict.fromkeys(ORDERS, float(text) / (1000 if count["milliseconds"] else 1))
    return readings(text)


def _order_of_column(dates: Iterable[Mapping[str, float]]) -> str | None:
    """Return the one order in which every date can be read. A single date such as 25/12 settles it."""
    possible = set(ORDERS)
    for by_order in dates:
        if by_order:
            possible &= by_order.keys()
    return possible.pop() if len(possible) == 1 else None


def _note(path: Path, remark: str, numbers: Sequence[int]) -> str:
    named = [str(number) for number in numbers[:MAX_LINES_NAMED]]
    if len(numbers) > MAX_LINES_NAMED:
        named.append("...")
    return f"{path}: {remark}, on {len(numbers):,} line(s): {', '.join(named)}"
