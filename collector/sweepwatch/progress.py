"""The progress bar of every long job. It is drawn on standard error, and only if that is a terminal."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def progress_bar(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Show the share done and the time left, until the block ends. Yield a function that takes how much is done so far.

    A `total` of None is for one step that can't tell how far it is. What is printed to standard error meanwhile goes
    above the bar. Show one bar at a time.
    """
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich import console, progress  # here, so that a server and its workers don't pay for it

    columns = (
        progress.TextColumn(label, markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn() if total is None else progress.TimeRemainingColumn(),
        progress.TextColumn("" if total is None else "left"),
    )
    stderr = console.Console(stderr=True, soft_wrap=True)
    with progress.Progress(*columns, console=stderr, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)


def with_progress(label: str, items: Iterable[T], total: int) -> Iterator[T]:
    """Yield the items, of which there are about `total`, under a progress bar."""
    with progress_bar(label, total) as show:
        for done, item in enumerate(items):
            show(done)
            yield item
