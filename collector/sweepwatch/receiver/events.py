"""Turns the records that are evidence into facts: a sweep, a start's managed settings, and a scan."""

import json
import re
from collections.abc import Callable
from typing import Any

from sweepwatch.evidence import REFUSALS, ManagedSettings, Scan, Sweep, digest
from sweepwatch.receiver.refusal import BadRecord
from sweepwatch.receiver.scans import scan
from sweepwatch.receiver.values import MAX_COUNT, Values, count, outcome

SWEEP_EVENT = "claude_code.retention_sweep"
MANAGED_SETTINGS_EVENT = "claude_code.managed_settings_resolved"
SCAN_EVENT = "sweepwatch.scan"

SWEEP_COUNTS = (
    "transcripts_deleted",
    "session_files_deleted",
    "artifacts_deleted",
    "files_retained_fresh",
    "files_past_cutoff",
    "error_count",
    "transcripts_exempted_desktop",
    "history_entries_pruned",
)
SOURCES_UNSEEN_BY_SCANS = ("remote", "parent")
# The user can write HKCU, and in these lists no administrator's source is above it.
USER_WRITABLE_SOURCES = (["hkcu"], ["parent", "hkcu"])


def sweep(values: Values, at: float, ahead: float) -> Sweep:
    counts: dict[str, Any] = {name: count(values, name) for name in SWEEP_COUNTS}
    ended = outcome(values, results=("complete", "skipped"))
    if ended.lacks_period:
        raise BadRecord("a complete sweep has no period_days")
    return Sweep(at, *ended, **counts, ahead=ahead)


def managed_settings(values: Values, at: float, ahead: float) -> ManagedSettings | None:
    """Return what a start showed about the managed period, or None if it showed nothing. No other setting is read."""
    trigger = values.get("managed_settings.trigger")
    if trigger == "refused":
        return _refused_start(values.get("error.type"), at, ahead)
    sources = values.get("managed_settings.sources")
    if isinstance(sources, str):  # a pipeline flattened the array
        sources = re.findall(r"\w+", sources)
    if not isinstance(sources, list):
        return None

    settings = _settings(values) if sources else None
    period = None if settings is None else _valid_period(settings.get("cleanupPeriodDays"))
    if not sources:
        state = "no_source"
    elif sources in USER_WRITABLE_SOURCES:
        state = "user_writable"
    elif settings is None:
        state = "unproven"
    elif period is None:
        state = "no_period"
    else:
        state = "managed"
    helper_applied = str(values.get("managed_settings.helper.applied", "none")).lower() not in ("none", "false")
    unseen_by_scans = helper_applied or any(source in SOURCES_UNSEEN_BY_SCANS for source in sources)
    return ManagedSettings(at, state, period, unseen_by_scans, ahead, mid_session=trigger == "change")


def _refused_start(error_type: object, at: float, ahead: float) -> ManagedSettings:
    """Only settings that can't be parsed say anything about the period. A cause that is new to us becomes "other"."""
    if error_type == "policy_invalid":
        return ManagedSettings(at, "policy_invalid", ahead=ahead)
    known = str(error_type) if error_type in REFUSALS else "other"
    return ManagedSettings(at, "unproven", remote=True, ahead=ahead, error_type=known)


def _settings(values: Values) -> dict[str, Any] | None:
    """Return the managed settings, or None if the client was not asked to log them, or cut them at 8 KB."""
    try:
        settings = json.loads(values["managed_settings.settings"])
    except (KeyError, TypeError, ValueError, RecursionError):
        return None
    return settings if isinstance(settings, dict) else None


def _valid_period(days: object) -> int | None:
    """Return the period if Claude Code would accept it, which it does for a whole number of at least 1."""
    if isinstance(days, bool) or not isinstance(days, int | float):
        return None
    if days >= 1 and days % 1 == 0:
        return min(int(days), MAX_COUNT)
    return None


# Each reader takes the record's attributes, its time, and how far in the future it was stamped.
EVENTS: dict[str, Callable[[Values, float, float], Sweep | ManagedSettings | Scan | None]] = {
    SWEEP_EVENT: sweep,
    MANAGED_SETTINGS_EVENT: managed_settings,
    SCAN_EVENT: scan,
}


def event_key(name: str, stamp: float, values: Values) -> int:
    """Return the key that an event is stored under, by which a retry is known.

    It rests only on what the sender wrote, so it is the same in any encoding and at any time of arrival. It must also
    be the same in every release, so it leaves out the fields that were added after `ahead`.
    """
    timeless = EVENTS[name](values, 0, 0)
    assert timeless is not None, "only an event that gives a fact is stored"
    said = timeless[: timeless._fields.index("ahead") + 1]
    return digest(f"{name} {stamp} {values.get('session.id')} {values.get('event.sequence')} {said}")
