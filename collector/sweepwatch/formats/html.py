"""What the templates of the pages and of the report share. Every value is escaped, unless it is marked safe."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from sweepwatch import __version__
from sweepwatch.formats import config_text, evidence_text, serialize
from sweepwatch.text import counted, inert
from sweepwatch.times import DAY, HOUR, MINUTE, iso, iso_day
from sweepwatch.verdicts import State, Status
from sweepwatch.verdicts.explanations import EXPLANATIONS, explanation


class Streak(NamedTuple):
    """Days in a row with one status. `first` is the position of the first of them."""

    status: str
    first: int
    length: int


def runs(days: Iterable[State | None]) -> list[Streak]:
    """Join neighbouring days of one status. A day without a status belongs to no streak."""
    streaks, first = [], 0
    for status, same_days in groupby(day.status if day else None for day in days):
        length = len(list(same_days))
        if status:
            streaks.append(Streak(status, first, length))
        first += length
    return streaks


def duration(seconds: float) -> str:
    """Give a length of time in the largest unit of which it has at least two."""
    for size, unit in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")):
        if seconds >= 2 * size:
            return counted(round(seconds / size), unit)
    return counted(max(int(seconds), 0), "second")


def _shown(value: object) -> object:
    """Spell out direction marks and control characters. Escaping leaves them, and they can disguise a name."""
    return inert(value) if type(value) is str else value


# This has no loader. The pages and the report each take an overlay with a loader of their own.
templates = Environment(
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals.update(STATUSES=list(Status), EXPLANATIONS=EXPLANATIONS, DAY=DAY, version=__version__)
templates.filters.update(
    counted=counted,
    day=iso_day,
    duration=duration,
    evidence=evidence_text.describe,
    explanation=explanation,
    iso=iso,
    match=config_text.match,
    minute=lambda at: iso(at)[:16].replace("T", " "),
    name=serialize.label,
    number="{:,}".format,
    runs=runs,
    terms=config_text.terms,
)
