"""The present value of each attribute that a machine sends.

The evidence is spans: a set of values, with when it was first and last sent on one day. Two terminals can send
different values side by side, so spans can overlap:

    team=web     9:00 ------------------------------ 17:00
    team=legal              11:00 ---- 12:00

The value is then web, legal from 11:00, and web again after 12:00. After its last span, a value stays.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from sweepwatch.evidence import Activity, Attributes, Fact

MAX_OVERLAPS = 8  # values of one attribute that are sent side by side
INSTANT = 0.001


class Values(NamedTuple):
    by_name: dict[str, str]
    missed_since: dict[str, float]  # by name: the first use of Claude Code that came without the attribute
    until: float  # when an overlap ends, and a value changes without new evidence


class SentAttributes:
    def __init__(self) -> None:
        self.changes = 0  # counts what may have altered the values, so that a caller can tell whether to ask again
        self._spans: dict[str, list[Attributes]] = {}  # by name; each span lies inside the one before it
        self._missed: dict[str, tuple[float, Activity]] = {}

    def add(self, span: Attributes) -> None:
        for name, value in span.values.items():
            spans = self._spans.get(name, [])
            was_missed = self._missed.pop(name, None)
            repeats_the_value = spans and all(earlier.values[name] == value for earlier in spans)
            if was_missed or not repeats_the_value:
                self.changes += 1
            outer = [earlier for earlier in spans if earlier.last > span.last]
            self._spans[name] = [*outer, span][-MAX_OVERLAPS:]

    def note_use(self, at: float, activity: Activity) -> None:
        """Note the attributes that this use came without. Desktop never sends those of the CLI, so it misses none."""
        for name, spans in self._spans.items():
            is_missed = at > spans[0].last and activity.service == spans[0].service
            if is_missed and name not in self._missed:
                self._missed[name] = at, activity
                self.changes += 1

    def at(self, now: float) -> Values:
        by_name, until = {}, math.inf
        for name, spans in sorted(self._spans.items()):
            innermost = next((span for span in reversed(spans) if now < span.last + INSTANT), spans[0])
            by_name[name] = innermost.values[name]
            if innermost is not spans[0]:
                until = min(until, innermost.last + INSTANT)
        return Values(by_name, {name: at for name, (at, _) in self._missed.items()}, until)

    def facts(self) -> Iterator[Fact]:
        """Yield the facts that the present values rest on."""
        for spans in self._spans.values():
            yield from spans
        for _, activity in self._missed.values():
            yield activity
