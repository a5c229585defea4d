"""Copying a whole store: a backup, a restore, or the move between SQLite and PostgreSQL.

A copy is one snapshot, so a server may be writing to the source.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import MetaData, delete, select, text

from sweepwatch.errors import Problem
from sweepwatch.progress import progress_bar
from sweepwatch.store import postgres, sqlite, tables
from sweepwatch.store.counting import count_rows
from sweepwatch.store.database import Database, StoreError

PAGES_A_STEP = 4_096
ROWS_A_STEP = 5_000


def can_copy_pages(source: Database) -> bool:
    """A file with the small pages of early releases grows faster, so its rows are moved to larger ones."""
    with source.transaction() as connection:
        return source.is_sqlite and connection.scalar(text("PRAGMA page_size")) == sqlite.PAGE_BYTES


def copy_pages(source: Database, file: Path) -> None:
    """Have SQLite copy its file to a new one."""
    sqlite.ensure_exists(file, create=True)
    with source.reading() as reading, closing(sqlite3.connect(file)) as target:
        pages = reading.scalar(text("PRAGMA page_count"))  # this fixes the snapshot, or each commit would restart it
        driver: Any = reading.connection.driver_connection
        try:
            with progress_bar("Copying", pages) as show:
                driver.backup(target, pages=PAGES_A_STEP, progress=lambda _, left, total: show(total - left))
        except sqlite3.Error as error:
            raise StoreError(f"database {source.name} could not be copied: {error}") from None


def copy_rows(source: Database, target: Database) -> None:
    """Copy every row, in one transaction, into an empty store of the same format, which may be an older one."""
    with source.reading() as reading, target.transaction() as writing:
        if not target.is_sqlite:  # the target is idle while the source is read
            writing.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        schema = MetaData()
        schema.reflect(writing, only=lambda name, _: name in tables.metadata.tables)  # not other programs' tables
        if count_rows(writing, tables.senders, tables.versions, tables.inventory):
            raise Problem(f"database {target.name} is not empty; copy into a new one")
        load, copied = sqlite.load_rows if target.is_sqlite else postgres.load_rows, 0
        with progress_bar("Copying", count_rows(reading, *schema.sorted_tables)) as show:
            for table in schema.sorted_tables:
                writing.execute(delete(table))
                for rows in reading.execute(select(table).execution_options(yield_per=ROWS_A_STEP)).partitions():
                    load(writing, table, rows)
                    copied += len(rows)
                    show(copied)
