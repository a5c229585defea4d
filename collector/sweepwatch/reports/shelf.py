"""Keeps a report's records in a temporary file, so that its memory does not grow with the fleet."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterator

from sweepwatch.formats.serialize import known_as
from sweepwatch.reports.record import OUTCOMES, Record

RANKS = {outcome: rank for rank, outcome in enumerate(OUTCOMES)}


class Shelf:
    """It gives the records back worst first, with open findings before closed ones, and then by name."""

    def __init__(self) -> None:
        self._file = sqlite3.connect("", check_same_thread=False)  # SQLite makes it private, and deletes it
        weakref.finalize(self, self._file.close)
        self._file.execute("CREATE TABLE records (rank, is_closed, name, id, body)")
        self._file.execute("CREATE INDEX in_order ON records (rank, is_closed, name, id)")

    def add(self, record: Record) -> None:
        name = (known_as(record.installation) or "~").lower()
        row = RANKS[record.outcome], not record.has_open_finding, name, record.installation.id, pickle.dumps(record)
        self._file.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?)", row)

    def __iter__(self) -> Iterator[Record]:
        for (body,) in self._file.execute("SELECT body FROM records ORDER BY rank, is_closed, name, id"):
            yield pickle.loads(body)
