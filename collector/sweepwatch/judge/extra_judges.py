"""Judges on the other cores, which help the main judge through a long backlog.

The main judge works from the front of the backlog as always, so new evidence still goes first. Each extra judge works
from the back, on its own share of the ids. They meet only at the end, so hardly any work is done twice, even on SQLite.
Nothing depends on an extra judge: whatever one leaves, or was killed in the middle of, is still due for the main one.
"""

import logging
import os
import threading
from collections.abc import Callable
from functools import partial

from sweepwatch.errors import describe_failure
from sweepwatch.judge.work import Judge
from sweepwatch.store import Database, StoreError
from sweepwatch.store.judging.queue import shares
from sweepwatch.worker import Worker, WorkerLost

log = logging.getLogger("sweepwatch")

NICENESS = 5  # of every judge's process, so that ingest and the views go first
MAX_JUDGES = 8  # each takes memory and a connection
MAX_JUDGES_ON_SQLITE = 4  # more could keep its one lock so busy that ingest would not get it in time
IDLE_SECONDS = 0.2


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ExtraJudges:
    """They judge from now until `close`."""

    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        judges = min(cores(), MAX_JUDGES_ON_SQLITE if database.is_sqlite else MAX_JUDGES)
        self._clock, self._closed = clock, threading.Event()
        self._workers = [
            Worker(partial(Judge.open, database.location, share), NICENESS) for share in shares(judges - 1)
        ]
        for worker in self._workers:
            threading.Thread(target=self._keep_judging, args=(worker,), daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        for worker in self._workers:
            worker.close()

    def _keep_judging(self, worker: Worker[Judge]) -> None:
        while not self._closed.is_set():
            try:
                claimed = worker.call_blocking(Judge.judge_some, self._clock()).claimed
            except StoreError:  # if it lasts, the main judge meets it too, and reports it
                claimed = 0
            except WorkerLost:  # it may have died for lack of memory, so no other takes its place
                return
            except Exception as error:
                log.error("an extra judge has stopped, and the others do its work. %s", describe_failure(error))
                return
            if not claimed:
                self._closed.wait(IDLE_SECONDS)
