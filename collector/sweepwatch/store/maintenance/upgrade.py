"""Opening a store: which format it is in, and migrating it to the newest."""

import logging
import tempfile
import time
import weakref
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import func, inspect, select, text

from sweepwatch.errors import Problem
from sweepwatch.store.database import Database
from sweepwatch.store.evidence.uptime import BEAT_SECONDS
from sweepwatch.store.maintenance.copy import can_copy_pages, copy_pages, copy_rows
from sweepwatch.store.sealing.seal import seal_migrated_cutoff, seal_migrated_rows
from sweepwatch.store.tables import uptime

MIGRATION_LOCK = 0x5377656570
FORMATS_WITH_UNSEALED_CUTOFF = ("0002", "0003")

log = logging.getLogger("sweepwatch")


def open_database(location: str, *, create: bool = True) -> Database:
    """Open a store to write to it. One in an older format is migrated."""
    database = Database(location, create=create)
    found = stored_format(database, may_be_empty=create)
    if found == formats()[0]:
        return database
    if found:
        refuse_if_served(database)
        log.warning("upgrading %s from format %s, after which older releases can't open it", database.name, found)
    migrate(database)
    return database


def open_to_read(location: str) -> Database:
    """Open a store for a command that only reads. One in an older format, such as an auditor's backup, stays so."""
    with closing(Database(location, create=False, read_only=True)) as original:
        found = stored_format(original, may_be_empty=False)
        if found is None:
            raise Problem(f"database {original.name} is empty. Start the server on it first")
        return Database(location, create=False) if found == formats()[0] else _upgraded_copy(original, found)


def _upgraded_copy(original: Database, stored_as: str) -> Database:
    """Stand in for an older store. It refuses writes, which would be lost."""
    log.warning("%s stays in format %s, and is read through a temporary copy", original.name, stored_as)
    folder = tempfile.TemporaryDirectory(prefix="sweepwatch-")
    location = f"{folder.name}/upgraded.db"
    snapshot(original, Path(location))
    with closing(Database(location)) as draft:
        migrate(draft)
    stand_in = Database(location, create=False, read_only=True)
    stand_in.name = original.name
    weakref.finalize(stand_in, folder.cleanup)
    return stand_in


def snapshot(source: Database, file: Path) -> None:
    """Copy the store to a new SQLite file, in the format that it has."""
    if can_copy_pages(source):
        copy_pages(source, file)
        return
    with closing(Database(str(file))) as target:
        migrate(target, stored_format(source, may_be_empty=False) or "head")
        copy_rows(source, target)
        with target.transaction() as connection:  # closing does this too, but says nothing if the disk is full
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _alembic() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parents[1] / "migrations").replace("%", "%%"))
    return config


def formats() -> list[str]:
    """List the formats that this release knows, newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_alembic()).walk_revisions()]


def stored_format(database: Database, may_be_empty: bool) -> str | None:
    """Return the store's format, or None if it is yet to be made. A format that this release lacks is refused."""
    with database.transaction() as connection:
        if not database.is_sqlite and (encoding := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
            raise Problem(f"database {database.name} is in {encoding}; create it with ENCODING 'UTF8'")
        found = MigrationContext.configure(connection).get_current_revision()
        if found is None and not may_be_empty and "alembic_version" not in inspect(connection).get_table_names():
            raise Problem(f"database {database.name} is not one of sweepwatch's")
    if found is not None and found not in formats():
        raise Problem(
            f"database {database.name} was written by a newer release of sweepwatch (its schema is {found}, and "
            f"this release knows {formats()[0]}). Upgrade sweepwatch, or restore a backup from before the upgrade"
        )
    return found


def refuse_if_served(database: Database) -> None:
    """Refuse while a heartbeat shows a server. An older release would refuse every event once its store is migrated."""

    def last_beat() -> float:
        with database.transaction() as connection:
            return connection.scalar(select(func.max(uptime.c.ended))) or 0

    last = last_beat()
    until = min(last, time.time()) + 1.5 * BEAT_SECONDS
    while time.time() < until:
        time.sleep(0.2)
        if last_beat() != last:
            raise Problem(
                f"a server of another release is running on {database.name}, and this release would change the store "
                "under it. Stop that server and all its replicas first, or use that release's command"
            )


def migrate(database: Database, to: str = "head") -> None:
    """Bring the store to that format, in one transaction."""
    with database.transaction() as connection:  # replicas that start together take turns
        if database.is_sqlite:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")
        found = MigrationContext.configure(connection).get_current_revision()
        config = _alembic()
        config.attributes["connection"] = connection
        command.upgrade(config, to)
        if to == "head":
            seal_migrated_rows(connection)
            if found in FORMATS_WITH_UNSEALED_CUTOFF:
                seal_migrated_cutoff(connection)
