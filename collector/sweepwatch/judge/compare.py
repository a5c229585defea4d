"""Checking the stored verdicts, which reports are made from, against a rebuild."""

import tempfile
from collections import Counter
from contextlib import closing
from hashlib import sha256

from sqlalchemy import delete, select, update

from sweepwatch.judge.commands import catch_up, rejudge
from sweepwatch.judge.release import adopt_rules
from sweepwatch.progress import with_progress
from sweepwatch.store import Database, tables
from sweepwatch.store.counting import count_rows
from sweepwatch.store.judging.results import HISTORY, PRESENT
from sweepwatch.store.maintenance.copy import copy_rows
from sweepwatch.store.maintenance.upgrade import open_database


def misjudged(database: Database, now: float) -> list[str]:
    """List the installations whose verdicts or history differ from what the evidence gives. The store is only read."""
    with (
        tempfile.TemporaryDirectory(prefix="sweepwatch-") as folder,
        closing(open_database(f"{folder}/scratch.db")) as scratch,
    ):
        copy_rows(database, scratch)  # in a copy of the file, a forged trigger or index could steer the rebuild
        adopt_rules(scratch, now, is_copy=True)
        catch_up(scratch, lambda: now)  # as a report would
        stored = _fingerprints(scratch)
        with scratch.transaction() as connection:
            for table in (*PRESENT, *HISTORY):
                connection.execute(delete(table))
            connection.execute(update(tables.families), {"checkpoint": None})
        rejudge(scratch, now)
        catch_up(scratch, lambda: now)
        rebuilt = _fingerprints(scratch)
    return sorted(id for id in stored | rebuilt if stored[id] != rebuilt[id])


def _fingerprints(scratch: Database) -> Counter[str]:
    """Give each installation the sum of its rows' digests, which does not depend on the order of the rows."""
    fingerprints = Counter[str]()
    with scratch.reading() as connection:
        queries = []
        for table in (*PRESENT, *HISTORY):
            installation = table.c.id if table in PRESENT else table.c.installation
            # A report finds a family through its row in `families`, so it matters whether that is there.
            query = select(installation.label("whose"), table, tables.families.c.id.label("listed"))
            queries.append(query.outerjoin(tables.families, tables.families.c.id == table.c.family))
        rows = (row for query in queries for row in connection.execute(query))
        for row in with_progress("Comparing", rows, count_rows(connection, *PRESENT, *HISTORY)):
            fingerprints[str(row[0])] += int.from_bytes(sha256(repr(tuple(row)).encode()).digest())
    return fingerprints
