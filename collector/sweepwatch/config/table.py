"""The header and rows of a CSV export, without its title, blank rows and repeated headers."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from sweepwatch.config.files import read_lines
from sweepwatch.errors import Problem

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # rows
SAMPLE_LINES = 1_000
SAMPLE_LENGTH = 100_000
MAX_MIB = 200
MAX_ROWS = 1_000_000
MAX_ROW_LENGTH = 1_000_000

HeaderTest = Callable[[Sequence[str], bool], bool]  # it is given a row's cells, and whether the row may be a title


class Row(NamedTuple):
    line: int
    cells: list[str]


class _Header(NamedTuple):
    line: int
    separator: str
    headings: list[str]


def squeezed(heading: str) -> str:
    """Drop letter case and punctuation, so that `Serial Number` and `serial_number` are one heading."""
    return re.sub(r"[\W_]+", "", heading.lower())


def read_table(path: Path, expected: Collection[str], is_header: HeaderTest) -> tuple[list[str], Iterator[Row]]:
    """Return the headings, and the rows below them.

    The header must have one of the `expected` headings. `is_header` tells whether another row is a header too,
    as when two exports were joined in one file.
    """
    lines = read_lines(path, MAX_MIB)
    first_lines = list(islice(lines, SAMPLE_LINES))
    header = _find_header(path, "".join(first_lines)[:SAMPLE_LENGTH], expected)
    rows = _parse(path, chain(first_lines, lines), header.separator)
    return header.headings, _body(path, rows, header, is_header)


def _find_header(path: Path, sample: str, expected: Collection[str]) -> _Header:
    """Take the widest early row that has an expected heading, since a title can have one too.

    That also settles the separator, which csv.Sniffer gets wrong under a title or with one column.
    """
    names = set(map(squeezed, expected))

    def is_expected(cell: str) -> bool:
        split_wrongly = any(separator in cell for separator in SEPARATORS)
        return squeezed(cell) in names and not split_wrongly

    candidates = []
    for separator in SEPARATORS:
        rows = _parse(path, io.StringIO(sample, newline=""), separator, strict=False)
        for line, cells in islice(rows, HEADER_WITHIN):
            if any(map(is_expected, cells)):
                candidates.append(_Header(line, separator, cells))
    if not candidates:
        raise Problem(
            f"{path}: none of the first {HEADER_WITHIN} rows has a column named {' or '.join(islice(expected, 6))}. "
            "Add a header, or name the column in inventory: {file: ..., host_column: ...}"
        )
    return max(candidates, key=lambda header: (sum(map(bool, header.headings)), -header.line))


def _body(path: Path, rows: Iterable[Row], header: _Header, is_header: HeaderTest) -> Iterator[Row]:
    width = len(header.headings)
    count = 0
    for row in rows:
        if row.cells == header.headings:
            continue
        is_above_header = row.line < header.line
        if is_header(row.cells, is_above_header):
            if _outline(row.cells) == _outline(header.headings):
                continue  # a second page of the export, which may start with a byte order mark
            first, second = sorted((header.line, row.line))
            raise Problem(
                f"{path}, line {second}: a second header, which differs from that on line {first}. "
                "Keep each export in a file of its own, and list them, as in inventory: [jamf.csv, intune.csv]"
            )
        if is_above_header:
            continue  # a title
        if any(row.cells[width:]):
            advice = f"put quotes around a cell with {header.separator!r}"
            raise Problem(f"{path}, line {row.line}: more cells than headings; {advice}")
        count += 1
        if count > MAX_ROWS:
            raise Problem(f"{path}: more than the limit of {MAX_ROWS:,} rows")
        yield row


def _outline(headings: Sequence[str]) -> dict[int, str]:
    """Return the headings that are not blank, by their position."""
    return {position: squeezed(heading) for position, heading in enumerate(headings) if heading}


def _parse(path: Path, lines: Iterable[str], separator: str, strict: bool = True) -> Iterator[Row]:
    """Yield each row that is not blank, with the number of the line on which it starts."""
    line, length = 1, 0

    def bounded_lines() -> Iterator[str]:  # a row with quoted line breaks can be far longer than any line
        nonlocal length
        for text in lines:
            length += len(text)
            if length > MAX_ROW_LENGTH:
                raise Problem(f"{path}, line {line}: a row is over the limit of {MAX_ROW_LENGTH:,} characters")
            yield text

    reader = csv.reader(bounded_lines(), delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for written in reader:
            cells = list(map(str.strip, written))
            if any(cells):
                yield Row(line, cells)
            line, length = reader.line_num + 1, 0
    except csv.Error as error:
        advice = "look for a quote that is not closed, or a second export with another separator"
        raise Problem(f"{path}, line {line}: {error}; {advice}") from None
