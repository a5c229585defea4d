"""Warnings about matches that nothing can satisfy. A misspelt hold would otherwise fail without a word."""

import fnmatch
import re
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from functools import cache

from sweepwatch.config.model import SENT, Config
from sweepwatch.evidence import hardware_id
from sweepwatch.listings import InventoryRow
from sweepwatch.matching import Match, matches

WILDCARD = re.compile(r"[*?\[]")
ATTRIBUTE_NAME = re.compile(r"[a-z\d._-]+")


def group_and_waiver_warnings(config: Config) -> Iterator[str]:
    checker = _Checker(config)
    for group in config.groups:
        yield from (f"group {group.name!r}: {fault}" for fault in checker.faults(group.match))
    for position, waiver in enumerate(config.waivers):
        yield from (f"waivers[{position}]: {fault}" for fault in checker.faults(waiver.match))


def hold_warnings(config: Config) -> Iterator[str]:
    """These quote the holds' names and matches, so they must stay out of the server's log."""
    checker = _Checker(config)
    for hold in config.running_holds:
        for where, match in (("", hold.match), (", under except", hold.exceptions)):
            yield from (f"hold {hold.name!r}{where}: {fault}" for fault in checker.faults(match, by_person=True))


class _Checker:
    """Compares matches with what the inventory lists, and with what machines are known to send."""

    def __init__(self, config: Config) -> None:
        self._sent = {*SENT, *config.keep_attributes}
        self._rows = [line.row for line in config.inventory_lines or ()]
        self._headings = [heading for summary in config.inventory_summaries for heading in summary.headings]
        self._values = cache(self._column_values)

    def faults(self, match: Match, by_person: bool = False) -> list[str]:
        """With `by_person`, as in a hold, an `owner` that is an address also fits whoever is signed in."""
        owners = match.get("owner", ())
        if by_person and owners and all("@" in owner for owner in owners) and not self._values("owner"):
            match = {name: globs for name, globs in match.items() if name != "owner"}
        found = [fault for name, globs in match.items() for fault in self._faults_of_name(name, globs)]
        return found or self._faults_of_combination(match)

    def _faults_of_name(self, name: str, globs: Sequence[str]) -> list[str]:
        if not globs:
            return [f"the list for {name!r} is empty"]
        if name in ("host.id", "host.serial"):
            placeholders = [glob for glob in globs if not WILDCARD.search(glob) and not hardware_id(glob)]
            return [f"{glob!r} is a placeholder, which no machine is known by" for glob in placeholders]
        if name in self._sent:
            return []
        if values := self._values(name):
            unmatched = [glob for glob in dict.fromkeys(map(str.lower, globs)) if not _fits_any(glob, values)]
            return [f"no row of the inventory has {glob!r} for {name!r}" for glob in unmatched]
        suggestion = _suggestion(name, [*self._headings, *SENT])
        may_be_an_attribute = name != "owner" and ATTRIBUTE_NAME.fullmatch(name) and not suggestion
        if may_be_an_attribute:
            return []
        return [f"no column of the inventory gives {name!r}, and keep_attributes does not list it{suggestion}"]

    def _faults_of_combination(self, match: Match) -> list[str]:
        columns = {name: globs for name, globs in match.items() if name not in self._sent and self._values(name)}
        if len(columns) < 2:
            return []
        for row in self._rows:
            if matches(columns, {name: [_cell(row, name)] for name in columns}):
                return []
        return [f"no row of the inventory fits {' and '.join(map(repr, columns))} at once"]

    def _column_values(self, name: str) -> set[str]:
        return {_cell(row, name).lower() for row in self._rows} - {""}


def _cell(row: InventoryRow, name: str) -> str:
    return row.owner if name == "owner" else row.columns.get(name, "")


def _fits_any(glob: str, values: set[str]) -> bool:
    if WILDCARD.search(glob):
        return bool(fnmatch.filter(values, glob))
    return glob in values


def _suggestion(word: str, known: Collection[str]) -> str:
    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), spellings, 1, cutoff=0.85)
    return f"; did you mean {spellings[close[0]]!r}?" if close else ""
