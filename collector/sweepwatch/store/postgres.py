"""Connecting to PostgreSQL, directly or through a pooler such as PgBouncer.

A pooler in transaction mode gives each transaction another session, which other programs use too. So nothing here
outlasts a transaction: no statement is prepared, and every setting is local.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import URL, Connection, Engine, Table, create_engine
from sqlalchemy.exc import DBAPIError

from sweepwatch.errors import Problem


def engine(url: URL, wait_seconds: int) -> Engine:
    defaults = {
        "connect_timeout": wait_seconds,
        "tcp_user_timeout": 10_000,
        "keepalives_idle": 10,
        "client_encoding": "utf8",
    }
    not_in_url = {name: value for name, value in defaults.items() if name not in url.query}
    try:
        return create_engine(
            url, connect_args={**not_in_url, "prepare_threshold": None}, pool_pre_ping=True, hide_parameters=True
        )
    except ImportError:
        raise Problem('PostgreSQL needs the extra: pip install ".[postgres]" in a clone') from None


def configure_transaction(connection: Connection, wait_seconds: int) -> None:
    settings = (
        f"lock_timeout = '{wait_seconds}s'",
        "idle_in_transaction_session_timeout = '15s'",  # so that a frozen replica lets go of its locks
        "jit = off",
    )
    connection.exec_driver_sql("; ".join(f"SET LOCAL {setting}" for setting in settings))


def load_rows(connection: Connection, table: Table, rows: Sequence[Sequence[Any]]) -> None:
    """Insert many whole rows, whose values are in the order of the table's columns."""
    quote = connection.dialect.identifier_preparer.quote
    statement = f"COPY {quote(table.name)} ({', '.join(map(quote, table.columns.keys()))}) FROM STDIN"
    driver: Any = connection.connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)
    except driver.Error as error:  # SQLAlchemy has no COPY, so it would not know of this
        raise DBAPIError(statement, None, error) from None
