"""Rewriting the database's files, in which a deleted row stays until something overwrites it."""

import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError

from sweepwatch.errors import Problem
from sweepwatch.progress import progress_bar
from sweepwatch.store import sqlite, tables
from sweepwatch.store.database import WAIT_SECONDS, Database, StoreError

MAX_WAIT_SECONDS = 120
SPARE_BYTES = 4 * sqlite.MAX_WAL_BYTES  # for what the server writes meanwhile
EMPTY_WAL_BYTES = 32 * 1024  # a few small commits
LONG_READER = "a long transaction, such as a report's, is still open"

# PostgreSQL keeps every row that an older transaction could still see, on this server or on a standby.
_OLDER_THAN_XID = text("""
    SELECT 'the replication slot ' || slot_name || ' still needs them' FROM pg_replication_slots
    WHERE greatest(age(xmin), age(catalog_xmin)) > age(CAST(:xid AS xid))
    UNION ALL
    SELECT 'the prepared transaction ' || gid || ' is still open' FROM pg_prepared_xacts
    WHERE age(transaction) > age(CAST(:xid AS xid))
    UNION ALL
    SELECT CASE WHEN datname IS NULL THEN 'a standby still needs them' ELSE :long_reader END FROM pg_stat_activity
    WHERE pid != pg_backend_pid() AND (
        age(backend_xid) > age(CAST(:xid AS xid))
        OR (coalesce(datname = current_database(), true) AND age(backend_xmin) > age(CAST(:xid AS xid)))
    )
""")
_OWNS_ALL = text("""
    SELECT bool_and(pg_has_role(owner, 'USAGE')) FROM (
        SELECT relowner AS owner FROM pg_class WHERE relname = ANY(:names) AND pg_table_is_visible(oid)
        UNION SELECT datdba FROM pg_database WHERE datname = current_database()
    ) AS owners
""")


def check_can_scrub(database: Database) -> None:
    """Refuse if the files can't be rewritten. Ask this before any row is removed."""
    with database.transaction() as connection:
        if database.is_sqlite:
            _check_room(connection, database.file)
        elif not connection.scalar(_OWNS_ALL, {"names": list(tables.metadata.tables)}):
            raise Problem(
                "nothing was removed: only the owner of the database and of its tables can rewrite their files. "
                "Run this as that role"
            )


def _check_room(connection: Connection, file: Path) -> None:
    """VACUUM builds a new copy, and then writes all of that to the WAL. So it needs room for two."""
    pages_in_use = connection.scalar(text("PRAGMA page_count")) - connection.scalar(text("PRAGMA freelist_count"))
    needed = 2 * pages_in_use * connection.scalar(text("PRAGMA page_size")) + SPARE_BYTES
    free = shutil.disk_usage(file).free
    if free < needed:
        raise Problem(
            f"nothing was removed: rewriting {file} needs {needed / 1e6:,.0f} MB free beside it, "
            f"and there are {free / 1e6:,.0f} MB"
        )


def scrub(database: Database) -> None:
    """Rewrite the files. Writers wait meanwhile: on SQLite for the whole file, and on PostgreSQL for each table."""
    try:
        with progress_bar("Rewriting the database's files", total=None):  # neither kind tells its client how far it is
            if database.is_sqlite:
                _scrub_sqlite(database.file)
            else:
                _scrub_postgres(database)
    except (sqlite3.Error, StoreError) as error:
        raise _unfinished(str(error)) from None
    except DBAPIError as error:
        raise _unfinished(str(error.orig).partition("\n")[0]) from None


def _unfinished(cause: str) -> Problem:
    return Problem(f"the rows are gone, but the files may still hold them ({cause}). Run the same command again")


def _keep_trying(attempt: Callable[[], str | None]) -> None:
    """Repeat an attempt, which returns what stood in its way, or None once it has worked."""
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    while obstacle := attempt():
        if time.monotonic() > deadline:
            raise _unfinished(obstacle)
        time.sleep(0.1)


def _scrub_sqlite(file: Path) -> None:
    with closing(sqlite3.connect(file, timeout=MAX_WAIT_SECONDS, isolation_level=None)) as connection:
        # The new copy goes beside the store, where the room was checked. In a container the temp folder is memory.
        folder = str(file.resolve().parent).replace("'", "''")
        connection.execute(f"PRAGMA temp_store_directory = '{folder}'")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA wal_autocheckpoint = 0")
        connection.execute("PRAGMA journal_size_limit = 0")
        try:
            connection.execute("DROP TABLE IF EXISTS sqlite_stat4")  # where ANALYZE keeps samples of indexed values
            connection.execute("VACUUM")
        finally:
            connection.execute("PRAGMA temp_store_directory = ''")
            _keep_trying(partial(_empty_wal, connection, file))  # after a failure too, or the volume would stay full


def _empty_wal(connection: sqlite3.Connection, file: Path) -> str | None:
    """The first commit after a whole checkpoint starts the WAL anew, and cuts the old contents off."""
    sqlite.checkpoint(file, WAIT_SECONDS)
    connection.execute("UPDATE state SET revision = revision + 1")
    return LONG_READER if sqlite.wal_bytes(file) > EMPTY_WAL_BYTES else None


def _scrub_postgres(database: Database) -> None:
    _renew_statistics(database)
    with database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        xid = connection.scalar(text("SELECT CAST(CAST(pg_current_xact_id() AS xid) AS text)"))
        _keep_trying(lambda: connection.scalar(_OLDER_THAN_XID, {"xid": xid, "long_reader": LONG_READER}))
        for name in (*tables.metadata.tables, "pg_statistic"):
            _keep_trying(partial(_rewrite_table, connection, name))


def _renew_statistics(database: Database) -> None:
    """Replace the samples of each column that the table pg_statistic holds."""
    for table in tables.metadata.tables.values():
        with database.transaction() as connection:
            if connection.execute(table.select().limit(1)).first():
                connection.exec_driver_sql(f"ANALYZE {table.name}")
            else:  # ANALYZE leaves the samples of an empty table, but setting a column's type drops them
                retyped = (
                    f'ALTER "{column.name}" TYPE {column.type.compile(connection.dialect)}' for column in table.c
                )
                connection.exec_driver_sql(f"ALTER TABLE {table.name} {', '.join(retyped)}")


def _rewrite_table(connection: Connection, name: str) -> str | None:
    """Rewrite the table unless it is in use. To wait for its lock would make every writer wait too."""
    file_number = text("SELECT pg_relation_filenode(CAST(:name AS regclass))").bindparams(name=name)
    before = connection.scalar(file_number)
    connection.exec_driver_sql(f"VACUUM (FULL, SKIP_LOCKED) {name}")
    return f"the table {name} stayed in use" if connection.scalar(file_number) == before else None
