"""Connections and transactions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import URL, Connection, Table, make_url, select, update
from sqlalchemy.exc import ArgumentError, DataError, IntegrityError, SQLAlchemyError

from sweepwatch.errors import Problem
from sweepwatch.store import postgres, sqlite, tables

T = TypeVar("T")

# Claude Code retries for about 8 s, so a write that can't happen must fail well before that.
WAIT_SECONDS = 3

_ADVANCE = update(tables.state).values(revision=tables.state.c.revision + 1)
_STATE = select(tables.state)


class StoreError(Problem):
    """The database can't be reached, read or written."""


class BadData(StoreError):
    """The database refuses a value, and would take the rest."""


class Revisions(NamedTuple):
    """The one row of the table `state`, whose columns tables.py explains."""

    revision: int
    config_revision: int
    policy_revision: int
    rebuild_revision: int
    policy_changed_at: float
    rules: str
    senders_added: int
    senders_removed: int
    pruned_at: float
    fully_pruned_at: float
    pruned_before: float
    inventory_digest: str
    inventory_rows: int
    inventory_rows_before: int
    inventory_shrunk_at: float
    inventory_sizes: str


def batched(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def revisions(connection: Connection, share: bool = False) -> Revisions:
    """Read the store's state. With `share`, nobody can take the write lock until this transaction ends."""
    query = _STATE.with_for_update(read=True) if share else _STATE
    return Revisions(**connection.execute(query).one()._mapping)


def take_write_lock(connection: Connection) -> Revisions:
    """Take the one lock for writing evidence and configuration, until the transaction ends. Return the state."""
    connection.execute(_ADVANCE)
    return revisions(connection)


def insert_rows(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        connection.execute(table.insert(), rows)


def _url(location: str) -> URL:
    if "://" not in location:
        url = URL.create("sqlite", database=str(Path(location).expanduser()))
    else:
        try:
            url = make_url(re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", location))
        except (ArgumentError, ValueError):
            raise Problem("--db is not a valid URL; write postgresql://user:password@host:5432/name") from None
    if url.drivername not in ("sqlite", "postgresql+psycopg"):
        raise Problem(f"--db takes a file's path or a postgresql:// URL, not {url.drivername}://")
    if url.drivername == "sqlite" and url.database in (None, "", ".", ":memory:"):
        raise Problem("--db must name a file: evidence is kept across restarts")
    return url


def _kind_of(error: SQLAlchemyError) -> type[StoreError]:
    cause = getattr(error, "orig", None)
    sqlstate = getattr(cause, "sqlstate", None) or ""
    past_a_limit = sqlstate.startswith("54")
    if past_a_limit or isinstance(error, DataError | IntegrityError):
        return BadData
    return StoreError


class Database:
    """A store at `location`, which is a SQLite file's path or a URL. Nothing connects until it is used.

    Unless it may be created, a file that this user can't write to is opened for reading. `read_only` does that for any.
    """

    def __init__(self, location: str, *, create: bool = True, read_only: bool = False) -> None:
        url = _url(location)
        self.location = location
        self.is_sqlite = url.drivername == "sqlite"
        if not self.is_sqlite:
            self.name = f"postgresql://{url.host or ''}/{url.database or ''}"
            self.engine = postgres.engine(url, WAIT_SECONDS)
            return
        self.name = str(url.database)
        self.file = Path(self.name)
        sqlite.ensure_exists(self.file, create)
        if read_only or not (create or sqlite.can_write(self.file)):
            self.engine = sqlite.reading_engine(self.file, WAIT_SECONDS)
        else:
            self.engine = sqlite.writing_engine(self.file, create, WAIT_SECONDS)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Run a transaction that commits at its end. Any failure of the database becomes a StoreError."""
        try:
            with self._sqlite_transaction() if self.is_sqlite else self._postgres_transaction() as connection:
                yield connection
        except SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise _kind_of(error)(f"database {self.name}: {cause}") from None

    @contextmanager
    def _sqlite_transaction(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            driver: Any = connection.connection.driver_connection
            changes_before = driver.total_changes
            yield connection
            wrote = driver.total_changes != changes_before
        if wrote:
            sqlite.checkpoint_if_due(self.file)

    @contextmanager
    def _postgres_transaction(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            postgres.configure_transaction(connection, WAIT_SECONDS)
            yield connection

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Run a transaction in which every query sees the same moment, however long it takes."""
        with self.transaction() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[tuple[Connection, Revisions]]:
        """Run a transaction that holds the write lock."""
        with self.transaction() as connection:
            yield connection, take_write_lock(connection)

    def close(self) -> None:
        self.engine.dispose()

    def revisions(self) -> Revisions:
        with self.transaction() as connection:
            return revisions(connection)
