"""The total for a progress bar."""

from sqlalchemy import Connection, Table, func, select


def count_rows(connection: Connection, *counted: Table) -> int:
    return sum(connection.scalar(select(func.count()).select_from(table)) or 0 for table in counted)
