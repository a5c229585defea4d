"""Connecting to a SQLite file, and moving its write-ahead log (WAL) into it safely.

SQLite before 3.51.3 can corrupt a file if one connection checkpoints the WAL at the instant when another commits and
starts the WAL anew: see "The WAL-Reset Bug" in sqlite.org/wal.html. Python uses the system's SQLite, which is often
older. So automatic checkpoints are off, and `checkpoint` holds SQLite's write lock, under which nobody can commit.
"""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine, event

from sweepwatch.errors import Problem

# A fact of over a quarter of a page takes a whole page more. A scan has about 1,000 bytes, so 4,096 would be too few.
PAGE_BYTES = 8_192
MAX_WAL_BYTES = 4 * 2**20  # about where SQLite would checkpoint by itself


def wal_of(file: Path) -> Path:
    return Path(f"{file.resolve()}-wal")


def wal_bytes(file: Path) -> int:
    try:
        return wal_of(file).stat().st_size
    except FileNotFoundError:
        return 0


def can_write(file: Path) -> bool:
    """Tell whether this user may write to the file, and may make the WAL beside it."""
    return os.access(file, os.W_OK) and os.access(file.resolve().parent, os.W_OK)


def ensure_exists(file: Path, create: bool) -> None:
    try:
        if file.exists():
            return
        if not create:
            raise Problem(f"{file}: no such database")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch(0o600)
    except OSError as error:
        raise Problem(f"{file}: {error.strerror}") from None


def writing_engine(file: Path, create: bool, wait_seconds: float) -> Engine:
    url = URL.create("sqlite", database=str(file))
    engine = create_engine(url, connect_args={"timeout": wait_seconds}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        if create:
            connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")  # it counts only in a new file
            connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")  # or a backup would carry pruned evidence in its free pages
        connection.execute("PRAGMA wal_autocheckpoint = 0")
        connection.execute(f"PRAGMA journal_size_limit = {MAX_WAL_BYTES}")

    return engine


def reading_engine(file: Path, wait_seconds: float) -> Engine:
    """Open a file on a read-only volume. SQLite can't make its `-shm` file there, which it needs to read a WAL."""

    def connect() -> sqlite3.Connection:
        location = f"{file.resolve().as_uri()}?mode=ro"
        if Path(f"{file.resolve()}-shm").exists():  # a server is running, or the volume is a snapshot of one
            return sqlite3.connect(location, timeout=wait_seconds, check_same_thread=False, uri=True)
        if not wal_bytes(file):
            return sqlite3.connect(f"{location}&immutable=1", check_same_thread=False, uri=True)
        # It was copied with its WAL, which has the last commits. Without locks, SQLite indexes that in memory.
        connection = sqlite3.connect(f"{location}&vfs=unix-none", check_same_thread=False, uri=True)
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        return connection

    return create_engine(URL.create("sqlite", database=str(file)), creator=connect, hide_parameters=True)


def load_rows(connection: Connection, table: Table, rows: Sequence[Sequence[Any]]) -> None:
    """Insert many whole rows, whose values are in the order of the table's columns."""
    connection.exec_driver_sql(str(table.insert().compile(connection)), [tuple(row) for row in rows])


def checkpoint(file: Path, wait_seconds: float) -> None:
    """Copy into the file as much of the WAL as no reader needs. The next commit can then start the WAL anew."""
    with (
        closing(sqlite3.connect(file, timeout=wait_seconds)) as lock,
        closing(sqlite3.connect(file, timeout=wait_seconds)) as copier,
    ):
        lock.execute("BEGIN IMMEDIATE")
        copier.execute("PRAGMA synchronous = FULL")
        copier.execute("PRAGMA wal_checkpoint(PASSIVE)")


def checkpoint_if_due(file: Path) -> None:
    """Call this after a commit. If the lock is busy or the disk is full, a later commit tries again."""
    if wal_bytes(file) > MAX_WAL_BYTES:
        with suppress(sqlite3.OperationalError):
            checkpoint(file, wait_seconds=0.1)
