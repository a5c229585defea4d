"""The server's background work. A job takes one turn, and returns how many seconds to wait before its next."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from sweepwatch.errors import describe_failure
from sweepwatch.judge.extra_judges import NICENESS, ExtraJudges
from sweepwatch.judge.prune import claim_pruning, prune
from sweepwatch.judge.work import Judge
from sweepwatch.receiver.intake import Intake
from sweepwatch.server.health import Health
from sweepwatch.server.reloader import Reloader
from sweepwatch.store import Database, StoreError
from sweepwatch.store.configuration.inventory_import import inventory_shrunk
from sweepwatch.store.database import Revisions, revisions
from sweepwatch.store.evidence.senders import newest_evidence_at
from sweepwatch.store.evidence.uptime import BEAT_SECONDS, Heartbeat
from sweepwatch.store.judging.queue import Backlog, backlog
from sweepwatch.store.sealing.seal import make_daily_seal
from sweepwatch.times import DAY, HOUR, MINUTE
from sweepwatch.worker import Worker, WorkerLost

log = logging.getLogger("sweepwatch")

Job = Callable[[], Awaitable[float]]

IDLE_SECONDS = 0.75  # even an empty round costs, and deadlines and other processes' writes can wait this long
LULL_SECONDS, MAX_PAUSE_SECONDS = 0.25, 2
SMALL_REBUILD = 200  # families, which are not worth starting another process for


async def repeat(job: Job, health: Health) -> None:
    """Run a job until the task is cancelled. No failure ends it."""
    while True:
        try:
            pause = await job()
        except StoreError as error:
            health.store_failed(error)
            pause = 1
        except WorkerLost:  # the worker has logged it
            pause = 1
        except Exception as error:
            log.error("background work failed, and will be tried again. %s", describe_failure(error))
            pause = 5
        await asyncio.sleep(pause)


class StoreJobs:
    def __init__(self, database: Database, intake: Intake, reloader: Reloader, health: Health) -> None:
        self._database, self._intake, self._reloader, self._health = database, intake, reloader, health
        self._judge = Worker(partial(Judge.open, database.location), NICENESS)
        self._extra_judges: ExtraJudges | None = None
        self._heartbeat = Heartbeat(database)
        self.jobs = (self.judge, self.beat, self.watch, self.prune, self.seal)

    def close(self) -> None:
        self._judge.close()
        self._staff_rebuild(outdated=0)

    async def judge(self) -> float:
        started = time.time()
        claimed, more_may_wait = await self._judge.call(Judge.judge_some, started)
        self._health.evaluated.set(started)
        self._health.evaluation_seconds.set(time.time() - started)
        if not claimed:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._intake.writer.wrote.wait(), IDLE_SECONDS)
        if not more_may_wait:
            await self._wait_for_a_lull()
        return 0

    def _staff_rebuild(self, outdated: int) -> None:
        """Have extra judges while a large rebuild lasts. A rush of events gets none, since ingest needs the cores."""
        if outdated > SMALL_REBUILD and not self._extra_judges:
            self._extra_judges = ExtraJudges(self._database, time.time)
        elif not outdated and self._extra_judges:
            self._extra_judges.close()
            self._extra_judges = None

    async def _wait_for_a_lull(self) -> None:
        """Wait until writes pause, so that a session's first requests are judged together."""
        wrote, give_up_at = self._intake.writer.wrote, time.monotonic() + MAX_PAUSE_SECONDS
        while True:
            wrote.clear()
            await asyncio.sleep(LULL_SECONDS)
            if not wrote.is_set() or time.monotonic() > give_up_at:
                return

    async def beat(self) -> float:
        """Record that this server is up. That also shows whether the store can write."""
        try:
            await asyncio.to_thread(self._heartbeat.beat, time.time())
        except StoreError as error:
            self._health.wrote(error)
            return 1
        self._health.wrote(None)
        return BEAT_SECONDS

    async def watch(self) -> float:
        """Notice what other replicas and commands have stored, and set the gauges that come from the store."""

        def read_store() -> tuple[Revisions, Backlog, float]:
            with self._database.transaction() as connection:
                state = revisions(connection)
                return state, backlog(connection, state, time.time()), newest_evidence_at(connection)

        started, health = time.monotonic(), self._health
        policies = await self._intake.follow_store()
        state, waiting, health.newest_evidence_at = await asyncio.to_thread(read_store)
        self._intake.writer.notice_removals(state.senders_removed)
        self._staff_rebuild(waiting.outdated)
        health.backlog.set(sum(waiting))
        health.inventory_rows.set(state.inventory_rows)
        health.inventory_shrunk.set(inventory_shrunk(state, time.time()))
        health.pruned_at.set(state.fully_pruned_at)
        loaded = self._reloader.loaded
        health.superseded.set(loaded is not None and bool(loaded.superseded(policies, state)))
        took = time.monotonic() - started
        return max(2, 50 * took)  # a long backlog takes long to count

    async def seal(self) -> float:
        if seal := await asyncio.to_thread(make_daily_seal, self._database, time.time()):
            log.info("today's seal is %s", seal)
        return MINUTE

    async def prune(self) -> float:
        await asyncio.sleep(MINUTE)  # the start has enough to do
        if await asyncio.to_thread(claim_pruning, self._database, time.time(), DAY):
            pruner = Worker(partial(Database, self._database.location, create=False), niceness=10, patience=12 * HOUR)
            try:
                log.info("pruned %d old facts", await pruner.call(prune, self._reloader.config.storage, time.time()))
            finally:
                pruner.close()
        return HOUR
