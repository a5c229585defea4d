"""The keys of a settings file that bear on retention: their values, their lines, and near misses."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice

from sweepwatch.scanner.json_keys import Key, find_keys
from sweepwatch.scanner.note import Note
from sweepwatch.scanner.settings.documents import Document

PERIOD, DESKTOP = "cleanupPeriodDays", "desktopSessionCleanupPeriodDays"
MERGE, WSL_INHERITS = "managedSourcesBehavior", "wslInheritsWindowsSettings"
MIN_DAYS = {PERIOD: 1, DESKTOP: 0}
MAX_DAYS = 2**53 - 1
MEANT = {PERIOD.lower(): PERIOD, DESKTOP.lower(): DESKTOP}
ALIKE = re.compile(rb'"(?=[^"]{0,50}+"\s*+:)([^"]*?(?:clean|period)[^"]*)"', re.IGNORECASE)  # short keys only
MAX_HINTS = 5
MAX_COMPARISONS = 1000  # past these, a file only loses its hints


def days(document: Document, key: str) -> int | None:
    """Return the key's value, if it is set and valid."""
    value = document.values.get(key)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    is_valid = MIN_DAYS[key] <= value <= MAX_DAYS and value % 1 == 0
    return int(value) if is_valid else None


def invalid(document: Document, key: str) -> Note | None:
    """Return what is wrong with the key's value, if it is set and not valid."""
    if key not in document.values or days(document, key) is not None:
        return None
    quoted = ", without quotes" if isinstance(document.values[key], str) else ""
    return Note(document.file, f"{key} must be a whole number of at least {MIN_DAYS[key]}{quoted}", line(document, key))


def policy_keys(document: Document) -> list[str]:
    """Return the keys that make it a policy, valid or not."""
    return [key for key, value in document.values.items() if value is not None and key not in (MERGE, WSL_INHERITS)]


def line(document: Document, key: str) -> int | None:
    """Return the line of a top-level key. Of a key that is given twice, the last counts."""
    pattern = re.compile(rb'"%s"\s*+:' % re.escape(key.encode()))
    return max((found.line for found in _keys(document, pattern) if found.depth == 1), default=None)


def near_misses(document: Document) -> list[Note]:
    """Note the keys that were surely meant to set a period, and that Claude Code passes over in silence."""
    return list(islice(_near_misses(document), MAX_HINTS))


def _near_misses(document: Document) -> Iterator[Note]:
    for key in islice(_keys(document, ALIKE), MAX_COMPARISONS):
        name = key.match[1].decode(errors="replace")
        if name in MIN_DAYS and key.depth == 1:
            continue
        letters = re.sub("[^a-z]", "", name.lower())
        for close in get_close_matches(letters, MEANT, n=1, cutoff=0.75):
            fix = f"Write {MEANT[close]} at the top level" if key.depth > 1 else f"Write {MEANT[close]}"
            yield Note(document.file, f'"{name}" has no effect here. {fix}', key.line)


def _keys(document: Document, pattern: re.Pattern[bytes]) -> Iterator[Key]:
    return find_keys(pattern, [document.text.encode(errors="replace")])
