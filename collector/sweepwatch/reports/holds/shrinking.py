"""Losses that nobody reports, but that show when two scans are laid side by side.

A scan measures the text on the disk, and reads the marker that each sweep leaves. Under a hold, text only grows:

    Monday's scan                Tuesday's scan                                   So
    a prompt history of 2 MB     none, or a smaller one                           prompts were deleted
    90 transcript files          a marker with no event, and 20 files             that sweep deleted 70 at least
    the oldest is 60 days old    a marker with no event, of a sweep under 14      that sweep deleted the oldest,
                                 days, and the oldest is 13 days old              however many are new
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from sweepwatch.evidence import MARKER_WITHIN, Exposure, Scan, Sweep
from sweepwatch.reports.holds.losses import Vanished
from sweepwatch.rules.lost_history import history_shrank, measures_history
from sweepwatch.times import DAY


class UnreportedSweep(NamedTuple):
    """A sweep that a scan's marker shows, and whose event never came. What it deleted was not told."""

    at: float
    period_days: int | None


class Shrunk(NamedTuple):
    """Text that one scan measured at `since`, and the next did not at `until`. New text can hide any of the amount."""

    since: float
    until: float
    kind: str  # "history" or "transcripts"
    files: int
    bytes: int


def find_unreported(scans: Sequence[Scan], sweeps: Sequence[Sweep]) -> list[UnreportedSweep]:
    """Both come oldest first, and so does the result."""
    event_times = [sweep.at for sweep in sweeps if sweep.result == "complete"]
    unreported: list[UnreportedSweep] = []
    for scan in scans:
        at = scan.marker_at
        if at is None or at > scan.at + MARKER_WITHIN:  # a marker in the future was not left by a sweep
            continue
        nearest = bisect_left(event_times, at - MARKER_WITHIN)
        has_event = nearest < len(event_times) and event_times[nearest] <= at + MARKER_WITHIN
        is_new = not unreported or at > unreported[-1].at + MARKER_WITHIN
        if is_new and not has_event:
            unreported.append(UnreportedSweep(at, scan.marker_period_days))
    return unreported


def find_shrunk(
    scans: Sequence[Scan], sweeps: Sequence[Sweep], unreported: Sequence[UnreportedSweep], vanished: Sequence[Vanished]
) -> list[Shrunk]:
    """Leave out a time for which a sweep or a scan has told of such a loss, so that none counts twice."""
    pruned_at = [sweep.at for sweep in sweeps if sweep.history_entries_pruned]
    deleted_at = [sweep.at for sweep in sweeps if sweep.transcripts_deleted or sweep.session_files_deleted]
    measuring = list(filter(measures_history, scans))  # a scan that could not see everything proves no absence
    found = []
    for before, after in pairwise(measuring):
        if history_shrank(before, after) and not any(before.at <= at <= after.at for at in pruned_at):
            found.append(_shrunk("history", before, after))
    for before, after in pairwise(scan for scan in measuring if "transcripts" in (scan.exposure or ())):
        since, until = before.at, after.at
        if not _transcripts_shrank(before, after, [sweep for sweep in unreported if since <= sweep.at <= until]):
            continue
        was_deleted = any(since <= at <= until for at in deleted_at)
        has_vanished = any(loss.since < until and since < loss.until for loss in vanished)
        if not was_deleted and not has_vanished:
            found.append(_shrunk("transcripts", before, after))
    return sorted(found)


def _transcripts_shrank(before: Scan, after: Scan, unreported: Sequence[UnreportedSweep]) -> bool:
    if after.vanished is not None and not unreported:
        return False  # that scan compared them by name, which is surer
    then, now = _text(before, "transcripts"), _text(after, "transcripts")
    # A change of settings can make Claude Desktop's transcripts exempt, and they are then of another kind.
    made_exempt = max(_text(after, "desktop")["files"] - _text(before, "desktop")["files"], 0)
    if then["files"] - now["files"] > made_exempt:
        return True
    if then["oldest_at"] is None or now["oldest_at"] is None:
        return False
    cutoffs = [sweep.at - sweep.period_days * DAY for sweep in unreported if sweep.period_days]
    return any(then["oldest_at"] < cutoff <= now["oldest_at"] for cutoff in cutoffs)


def _text(scan: Scan, kind: str) -> Exposure:
    return (scan.exposure or {}).get(kind, Exposure(files=0, bytes=0, oldest_at=None))


def _shrunk(kind: str, before: Scan, after: Scan) -> Shrunk:
    then, now = _text(before, kind), _text(after, kind)
    return Shrunk(before.at, after.at, kind, max(then["files"] - now["files"], 0), max(then["bytes"] - now["bytes"], 0))
