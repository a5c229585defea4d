"""What a managed period would delete across the fleet, by each machine's latest scan."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from sweepwatch.evidence import Scan
from sweepwatch.progress import with_progress
from sweepwatch.store.queries import history, listing
from sweepwatch.store.queries.filters import Filters
from sweepwatch.store.queries.scope import Scope
from sweepwatch.timeline import RECENT
from sweepwatch.verdicts import Verdict


class Deletion(NamedTuple):
    transcripts: int = 0
    files: int = 0
    bytes: int = 0

    def plus(self, other: "Deletion") -> "Deletion":
        return Deletion(self.transcripts + other.transcripts, self.files + other.files, self.bytes + other.bytes)


NOTHING = Deletion()


@dataclass
class Preview:
    """What some machines would lose, as a lower and an upper bound. Only those with a recent scan add to the bounds."""

    machines: int = 0
    without_scan: int = 0  # or with one from a scanner that does not preview
    incomplete: int = 0
    affected: int = 0  # those that surely lose a transcript
    least: Deletion = NOTHING
    most: Deletion | None = NOTHING  # None if the scans set no upper bound

    def add(self, scan: Scan | None, period_days: int) -> None:
        self.machines += 1
        if scan is None or not scan.preview:
            self.without_scan += 1
            return
        # A scan gives figures for some periods, shortest first. A longer period deletes no more than a shorter one,
        # so the periods on either side of this one bound it.
        longer = [Deletion(*figures) for days, *figures in scan.preview if days >= period_days]
        shorter = [Deletion(*figures) for days, *figures in scan.preview if days <= period_days]
        least = longer[0] if longer else NOTHING
        most = shorter[-1] if shorter else None
        if scan.unreadable or scan.timed_out:
            self.incomplete += 1
            most = None
        if least.transcripts:
            self.affected += 1
        self.least = self.least.plus(least)
        self.most = None if self.most is None or most is None else self.most.plus(most)


def preview(connection: Connection, period_days: int, now: float) -> tuple[dict[str, Preview], Preview]:
    """Return the preview for each group, and for the whole fleet. Held machines are in neither."""
    groups, fleet = defaultdict[str, Preview](Preview), Preview()
    scope = Scope(connection, sees_holds=False)
    for verdict in with_progress("Reading scans", listing.walk(scope, Filters()), listing.count(scope, Filters())):
        scan = _recent_scan(connection, verdict, now)
        groups[verdict.group].add(scan, period_days)
        fleet.add(scan, period_days)
    return dict(sorted(groups.items())), fleet


def _recent_scan(connection: Connection, verdict: Verdict, now: float) -> Scan | None:
    if verdict.last_scan_at is None or verdict.last_scan_at < now - RECENT:
        return None
    return history.scan_at(connection, verdict.installation.senders, verdict.last_scan_at)
