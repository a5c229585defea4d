"""An object that lives in a child process, so that its work can't hold the interpreter lock against ingest."""

import asyncio
import contextlib
import gc
import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

S = TypeVar("S")
R = TypeVar("R")
P = ParamSpec("P")


class WorkerLost(Exception):
    """The process died, perhaps for lack of memory. The next call starts another."""


def _serve(pipe: Connection, make: Callable[[], Any], niceness: int) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):  # the parent decides; its end closes the pipe
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(niceness)
    gc.set_threshold(10_000)  # most of what a job makes lives until its end, so frequent collections find nothing
    state = make()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            function, args, kwargs = pipe.recv()
            reply: tuple[Any, Exception | None]
            try:
                reply = function(state, *args, **kwargs), None
            except Exception as error:
                reply = None, error
            pipe.send(reply)
            del args, reply


class Worker(Generic[S]):
    """Starts on first use. Calls run one at a time, in order; functions and arguments must pickle."""

    def __init__(self, make: Callable[[], S], niceness: int = 0) -> None:
        self.make, self.niceness = make, niceness
        self.waiting = 0
        self._thread = ThreadPoolExecutor(1)
        self._child: tuple[BaseProcess, Connection] | None = None

    async def call(self, function: Callable[Concatenate[S, P], R], *args: P.args, **kwargs: P.kwargs) -> R:
        self.waiting += 1
        try:
            result: R = await asyncio.wrap_future(self._thread.submit(self._call, (function, args, kwargs)))
            return result
        finally:
            self.waiting -= 1

    def _call(self, message: object) -> Any:
        if self._child is None:
            context = multiprocessing.get_context("spawn")  # gRPC's threads do not survive a fork
            ours, theirs = context.Pipe()
            started = context.Process(target=_serve, args=(theirs, self.make, self.niceness))
            started.start()
            theirs.close()
            self._child = started, ours
        process, pipe = self._child
        try:
            pipe.send(message)
            result, error = pipe.recv()
        except (EOFError, OSError):
            self._child = None
            process.join()
            raise WorkerLost(f"a worker process ended with status {process.exitcode}") from None
        if error:
            raise error
        return result

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        if child := self._child:
            child[0].kill()
            child[0].join()
