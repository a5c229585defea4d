"""Judging for a command, which may run with or without a server."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy import delete, exists, select, update

from sweepwatch.config import Config
from sweepwatch.judge.release import adopt_rules
from sweepwatch.judge.work import judge_some
from sweepwatch.store import Database, StoreError, tables
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.database import revisions
from sweepwatch.store.judging.queue import add_families, make_all_due, up_to_date_at
from sweepwatch.store.judging.results import HISTORY, PRESENT
from sweepwatch.store.maintenance.copy import copy
from sweepwatch.store.maintenance.upgrade import open_database


def catch_up(database: Database, clock: Callable[[], float] = time.time) -> None:
    """Judge until every verdict reflects the store as it is now. A server may be doing part of the work."""
    target = clock()
    adopt_rules(database, target)
    while True:
        with database.transaction() as connection:
            reached = up_to_date_at(connection, revisions(connection), clock())
        if reached is not None and reached >= target:
            return
        if not judge_some(database, clock()):
            time.sleep(0.1)


def rejudge(database: Database, now: float) -> None:
    """Make every verdict due to be rebuilt from the evidence, even if the table of families was damaged."""
    families = tables.families.c
    with database.writing() as (connection, state):
        with_evidence = select(tables.senders.c.family).union(select(tables.inventory.c.id)).subquery()
        missing = select(with_evidence).where(~exists().where(families.id == with_evidence.c.family))
        add_families(connection, connection.scalars(missing).all(), state)
        connection.execute(update(tables.families).where(families.revision > state.config_revision), {"revision": 0})
        make_all_due(connection, state, now, rebuild=True)
    with database.transaction() as connection:
        for table in (*PRESENT, *HISTORY):
            connection.execute(delete(table).where(~exists().where(families.id == table.c.family)))


@contextmanager
def judged(
    database: Database, config: Config | None = None, apply: Callable[[Database, Config, float], object] = save_config
) -> Iterator[Database]:
    """Give the store with its verdicts up to date.

    It is a scratch copy if the store can't be written, or if there is a `config` to try, which `apply` puts in force.
    """
    if config is None and _caught_up(database):
        yield database
        return
    with scratch_copy(database) as scratch:
        if config:
            apply(scratch, config, time.time())
        catch_up(scratch)
        yield scratch


def _caught_up(database: Database) -> bool:
    """Try to bring the verdicts up to date in the store itself, and tell whether that worked."""
    try:
        catch_up(database)
    except StoreError:
        return False
    return True


@contextmanager
def scratch_copy(database: Database) -> Iterator[Database]:
    """Copy the store into the temp folder, where this release's rules judge it."""
    with tempfile.TemporaryDirectory(prefix="sweepwatch-") as folder:
        scratch = open_database(f"{folder}/scratch.db")
        try:
            copy(database, scratch, lambda rows: None)
            adopt_rules(scratch, time.time(), is_copy=True)
            yield scratch
        finally:
            scratch.close()
