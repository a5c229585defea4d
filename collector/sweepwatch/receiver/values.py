"""Typed values from a record's attributes. Claude Code sends strings, but a pipeline may have typed them.

Each function returns None for an attribute that is absent, and raises BadRecord for one that makes no sense.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from sweepwatch.evidence import SKIP_REASONS
from sweepwatch.receiver.refusal import BadRecord

Values = Mapping[str, Any]
MAX_COUNT = 2**53  # the client is JavaScript, whose whole numbers end here


def number(values: Values, name: str) -> float | None:
    value = values.get(name)
    if value is None:
        return None
    try:
        converted = float(value)
    except (ValueError, TypeError, OverflowError):
        converted = math.nan
    if isinstance(value, bool) or not math.isfinite(converted):
        raise BadRecord(f"{name} is not a number")
    return converted


def count(values: Values, name: str, least: int = 0) -> int | None:
    found = number(values, name)
    if found is None:
        return None
    if found < least or not found.is_integer():
        raise BadRecord(f"{name} is not a whole number of at least {least}")
    return min(int(found), MAX_COUNT)


def flag(values: Values, name: str) -> bool | None:
    value = values.get(name)
    if value is None:
        return None
    text = str(value).lower()
    if text not in ("true", "false"):
        raise BadRecord(f"{name} is neither true nor false")
    return text == "true"


class SweepEnding(NamedTuple):
    """How a sweep ended, or how a scan foresees that one would. Both facts have these fields after their time."""

    result: str
    skip_reason: str | None
    period_days: int | None
    used_default: bool | None

    @property
    def lacks_period(self) -> bool:
        return self.result == "complete" and self.period_days is None


def outcome(values: Values, results: tuple[str, ...]) -> SweepEnding:
    """Read an outcome, whose result must be one of `results`. A skip reason that is new to us becomes "other"."""
    result = values.get("result")
    if result not in results:
        raise BadRecord(f"result is not one of {', '.join(results)}")
    period = count(values, "period_days", least=1 if result == "complete" else 0)
    skip_reason = None
    if result == "skipped":
        skip_reason = values["skip_reason"] if values.get("skip_reason") in SKIP_REASONS else "other"
    return SweepEnding(result, skip_reason, period, flag(values, "used_default"))
