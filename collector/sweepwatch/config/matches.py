"""Warnings about matches that nothing can satisfy. A misspelt hold would otherwise fail without a word."""

import fnmatch
import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import cache

from sweepwatch.config.model import SENT, Config
from sweepwatch.evidence import hardware_id
from sweepwatch.policy import InventoryRow, Match, matches

WILDCARD = re.compile(r"[*?\[]")


def _close(word: str, known: Collection[str]) -> str:
    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), spellings, 1, cutoff=0.85)
    return f"; did you mean {spellings[close[0]]!r}?" if close else ""


def _cell(row: InventoryRow, name: str) -> str:
    return row.owner if name == "owner" else row.columns.get(name, "")


def warnings(config: Config, headings: Collection[str]) -> Iterator[str]:
    sent = {*SENT, *config.keep_attributes}
    rows = [line.row for line in config.inventory_lines or ()]

    @cache
    def values(name: str) -> set[str]:
        return {_cell(row, name).lower() for row in rows} - {""}

    def faults(match: Match) -> Iterator[str]:
        for name, globs in match.items():
            if not globs:
                yield f"the list for {name!r} is empty"
            elif name in ("host.id", "host.serial"):
                placeholders = (glob for glob in globs if not WILDCARD.search(glob) and not hardware_id(glob))
                yield from (f"{glob!r} is a placeholder, which no machine is known by" for glob in placeholders)
            elif name in sent:
                continue
            elif listed := values(name):
                for glob in dict.fromkeys(map(str.lower, globs)):
                    if not (fnmatch.filter(listed, glob) if WILDCARD.search(glob) else glob in listed):
                        yield f"no row of the inventory has {glob!r} for {name!r}"
            # Any other name may be an attribute that machines send, unless it looks like a heading or a slip.
            elif (
                (close := _close(name, [*headings, *SENT])) or name == "owner" or not re.fullmatch(r"[a-z\d._-]+", name)
            ):
                yield f"no column of the inventory gives {name!r}, and keep_attributes does not list it{close}"

    labelled = [(f"group {group.name!r}", group.match) for group in config.groups]
    labelled += [(f"waivers[{n}]", waiver.match) for n, waiver in enumerate(config.waivers)]
    for label, match in labelled:
        fault = None
        for fault in faults(match):
            yield f"{label}: {fault}"
        columns = {name: globs for name, globs in match.items() if name not in sent and values(name)}
        cells = ({name: [_cell(row, name)] for name in columns} for row in rows)
        if not fault and len(columns) > 1 and not any(matches(columns, its) for its in cells):
            yield f"{label}: no row of the inventory fits {' and '.join(map(repr, columns))} at once"
