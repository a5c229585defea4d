"""An object that lives in a child process, so that its work can't hold the interpreter lock against ingest.

`ProcessPoolExecutor` would not do. It waits for ever on a process that is killed in the middle of a reply, its
processes outlive a parent that is killed, and before Python 3.14 it can't kill one that is frozen.
"""

import asyncio
import contextlib
import gc
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, TypeVar

from sweepwatch.errors import keep_frames

log = logging.getLogger("sweepwatch")

FROZEN_SECONDS = 90  # the usual patience

S = TypeVar("S")
R = TypeVar("R")
P = ParamSpec("P")


class WorkerLost(Exception):
    """The process died, perhaps for lack of memory, or was killed because it froze. The next call starts another."""


class _Child(NamedTuple):
    process: BaseProcess
    pipe: Connection


class _Call(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class _Reply(NamedTuple):
    result: Any = None
    error: Exception | None = None


class Worker(Generic[S]):
    """Starts on first use. Calls run one at a time, in order, and their functions and arguments must pickle.

    A process that takes over `patience` seconds for one call counts as frozen, and is killed. The limit then doubles
    until a call ends in time, so that work which is only slow still gets done.
    """

    def __init__(self, make: Callable[[], S], niceness: int = 0, patience: float = FROZEN_SECONDS) -> None:
        self._make, self._niceness = make, niceness
        self._patience = self._limit = patience
        self._thread = ThreadPoolExecutor(1)  # it waits on the pipe, so that the event loop need not
        self._child: _Child | None = None
        self._closed = False
        self._starting = threading.Lock()  # so that no process starts after `close`
        self.waiting = 0  # callers, with the one whose call is running

    async def call(self, function: Callable[Concatenate[S, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Call the function in the process, with the object as its first argument."""
        self.waiting += 1
        try:
            result: R = await asyncio.wrap_future(self._thread.submit(self._exchange, _Call(function, args, kwargs)))
            return result
        finally:
            self.waiting -= 1

    def call_blocking(self, function: Callable[Concatenate[S, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Do the same for a thread that has this worker to itself."""
        result: R = self._exchange(_Call(function, args, kwargs))
        return result

    def close(self) -> None:
        """Kill the process, whatever it is doing."""
        with self._starting:
            self._closed = True
        self._thread.shutdown(wait=False, cancel_futures=True)
        if child := self._child:
            child.process.kill()
            child.process.join()

    def _exchange(self, call: _Call) -> Any:
        with self._starting:
            if self._closed:
                raise WorkerLost("the worker is closed")
            self._child = self._child or self._start()
            process, pipe = self._child
        started = time.monotonic()
        try:
            with _killing_after(self._limit, process):
                pipe.send(call)
                reply: _Reply = pipe.recv()
        except (EOFError, OSError):
            self._child = None
            process.join()
            waited = time.monotonic() - started
            why = f"a worker process ended with status {process.exitcode}"
            if waited >= self._limit:
                why = f"a worker process was killed after {waited:.0f} s without an answer"
                self._limit *= 2
            if not self._closed:
                log.error("%s", why)  # here, since the caller may have given up
            raise WorkerLost(why) from None
        self._limit = self._patience
        if reply.error:
            raise reply.error
        return reply.result

    def _start(self) -> _Child:
        context = multiprocessing.get_context("spawn")  # gRPC's threads do not survive a fork
        our_end, childs_end = context.Pipe()
        process = context.Process(target=_serve, args=(childs_end, self._make, self._niceness))
        process.start()
        childs_end.close()
        return _Child(process, our_end)


@contextlib.contextmanager
def _killing_after(seconds: float, process: BaseProcess) -> Iterator[None]:
    timer = threading.Timer(seconds, process.kill)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _serve(pipe: Connection, make: Callable[[], Any], niceness: int) -> None:
    """Answer calls in the child, until the parent's end of the pipe closes."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):  # the parent decides when its workers end
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(niceness)
    gc.set_threshold(10_000)  # most of what a job makes lives until its end, so frequent collections find nothing
    state = make()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_answer(state, pipe.recv()))


def _answer(state: Any, call: _Call) -> _Reply:
    try:
        return _Reply(result=call.function(state, *call.args, **call.kwargs))
    except Exception as error:
        keep_frames(error)
        return _Reply(error=error)
