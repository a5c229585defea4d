"""What the evidence says of the settings: the period in use, and whether it is managed.

The client's own report beats a later scan for 3 days, because it sees settings that a scan cannot.
"""

from typing import NamedTuple

from sweepwatch.evidence import ManagedSettings, Scan, Sweep
from sweepwatch.timeline.holds import MachineHolds
from sweepwatch.timeline.snapshot import RECENT, Snapshot

NOT_MANAGED = ("no_source", "no_period", "policy_invalid", "user_writable")

ShownPeriod = Sweep | Scan | ManagedSettings


class Management(NamedTuple):
    state: str  # one of MANAGED_STATES
    evidence: ManagedSettings | Scan | Sweep | None


def client_wins(snapshot: Snapshot, report: Sweep | ManagedSettings, scan: Scan | None) -> bool:
    """Return whether the client's report counts over the scan's reading."""
    return scan is None or report.at >= scan.at or snapshot.now < report.at + RECENT


def period_reading(snapshot: Snapshot) -> Sweep | Scan | None:
    """Return the evidence for the period in use. A skipped sweep's period is only a guess, so it never counts."""
    sweep, scan = snapshot.complete, snapshot.complete_scan
    if sweep is None or not client_wins(snapshot, sweep, scan) or _shows_a_hold_applied(snapshot, sweep, scan):
        return scan
    return sweep


def shown_periods(snapshot: Snapshot) -> list[ShownPeriod]:
    """Return the evidence for the period in use, and then a later start: a new profile shows there before any sweep."""
    reading, start = period_reading(snapshot), snapshot.managed
    shown: list[ShownPeriod] = [reading] if reading else []
    if start and (reading is None or start.at > reading.at):
        shown.append(start)
    return shown


def _shows_a_hold_applied(snapshot: Snapshot, sweep: Sweep, scan: Scan | None) -> bool:
    """Return whether the scan shows that a hold's long period has arrived since that sweep.

    If the scan before the sweep showed it too, nothing has arrived: the client obeys something that scans can't see.
    """
    if not snapshot.holds.names or scan is None or scan.at <= sweep.at:
        return False
    too_short, before = snapshot.policy.too_short, snapshot.scan_before_sweep
    is_news = before is None or too_short(before.period_days)
    return is_news and too_short(sweep.period_days) and not too_short(scan.period_days)


def management(snapshot: Snapshot) -> Management:
    """Return whether managed settings set the period. A later sweep can show that they did not after all."""
    stated, sweep = _stated_management(snapshot), snapshot.complete
    if sweep is None or stated.state in NOT_MANAGED:
        return stated
    if stated.evidence and sweep.at < stated.evidence.at:
        return stated
    if sweep.used_default:
        return Management("no_period", sweep)
    if stated.evidence and stated.evidence.period_days != sweep.period_days:
        return Management("unproven", sweep)
    return stated


def _stated_management(snapshot: Snapshot) -> Management:
    """Return what the latest start of the client, or the latest scan, says."""
    start, scan = snapshot.managed, snapshot.scan
    if start is None:
        return Management(scan.managed, scan) if scan else Management("unproven", None)
    if scan is None:
        return Management(start.state, start)
    if start.state == "unproven":  # the client names a source but not its content, so the scan may tell
        scan_can_tell = ("managed",) if start.remote else ("managed", "no_period")
        scan_wins = scan.managed in scan_can_tell
    else:
        scan_wins = not client_wins(snapshot, start, scan) and scan.managed != "unproven"
    return Management(scan.managed, scan) if scan_wins else Management(start.state, start)


def holds_by_period(snapshot: Snapshot) -> MachineHolds:
    """Return its holds as its period leaves them: a long one may have come before a hold, and the usual one ends it."""
    usual, periods = snapshot.group.policy, [shown.period_days for shown in shown_periods(snapshot)]
    holds = snapshot.holds.after_showing(periods, usual, snapshot.now)
    reading = period_reading(snapshot) if holds.hidden else None
    is_over = reading is not None and holds.is_over(reading.period_days or 0, reading.at, usual)
    return holds.ended(snapshot.now) if is_over else holds
