"""The earlier name of `days.record_of`, until its callers have moved."""

from collections.abc import Sequence

from sweepwatch.reports.days import record_of
from sweepwatch.reports.record import Record
from sweepwatch.reports.span import Span
from sweepwatch.store.queries.history import History
from sweepwatch.times import start_of_day


def trace(past: History, day_ends: Sequence[float]) -> Record | None:
    return record_of(past, Span(start_of_day(day_ends[0]), day_ends[-1]))
