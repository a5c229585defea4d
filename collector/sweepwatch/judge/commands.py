"""Judging for a command, which may run with or without a server."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import delete, exists, select, update

from sweepwatch.judge.extra_judges import ExtraJudges
from sweepwatch.judge.release import adopt_rules
from sweepwatch.judge.work import Judge
from sweepwatch.progress import progress_bar
from sweepwatch.store import Database, StoreError, tables
from sweepwatch.store.database import revisions
from sweepwatch.store.judging.queue import add_families, backlog, make_all_due, up_to_date_at
from sweepwatch.store.judging.results import HISTORY, PRESENT
from sweepwatch.store.maintenance.upgrade import snapshot

MOMENT_SECONDS = 0.5


def catch_up(database: Database, clock: Callable[[], float] = time.time) -> None:
    """Judge until every verdict reflects the store as it is now. A server may be doing part of the work.

    Work that takes more than a moment gets every core, and a progress bar.
    """
    target = clock()
    adopt_rules(database, target)
    judge, moment_ends = Judge(database), time.monotonic() + MOMENT_SECONDS
    while not _is_up_to_date(database, target, clock()):
        if time.monotonic() > moment_ends:
            _finish_on_every_core(database, judge, target, clock)
            return
        _judge_or_wait(judge, clock())


def _finish_on_every_core(database: Database, judge: Judge, target: float, clock: Callable[[], float]) -> None:
    total = _waiting(database, clock())
    with progress_bar("Judging", total) as show:

        def finish() -> None:
            while not _is_up_to_date(database, target, clock()):
                _judge_or_wait(judge, clock())
                show(max(0, total - _waiting(database, clock())))

        try:
            with closing(ExtraJudges(database, clock)):
                finish()
        except StoreError:  # it may only have lost a contest for a lock to another judge
            finish()


def _is_up_to_date(database: Database, target: float, now: float) -> bool:
    with database.transaction() as connection:
        reached = up_to_date_at(connection, revisions(connection), now)
    return reached is not None and reached >= target


def _judge_or_wait(judge: Judge, now: float) -> None:
    if not judge.judge_some(now).claimed:  # others have claimed all that is left
        time.sleep(0.1)


def _waiting(database: Database, now: float) -> int:
    with database.transaction() as connection:
        return sum(backlog(connection, revisions(connection), now))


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
def judged(database: Database) -> Iterator[Database]:
    """Give the store with its verdicts up to date. It is a scratch copy if the store can't be written."""
    if _caught_up(database):
        yield database
        return
    with scratch_copy(database) as scratch:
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
        file = Path(folder, "scratch.db")
        snapshot(database, file)
        with closing(Database(str(file))) as scratch:
            adopt_rules(scratch, time.time(), is_copy=True)
            yield scratch
