"""A scan found files that the last sweep should have deleted, or that have waited too long for one."""

from collections.abc import Iterator, Sequence

from sweepwatch.evidence import Fact, Scan, Sweep
from sweepwatch.rules.advice import scan_command, sweep_now, who_may_delete, why_not_sweep
from sweepwatch.rules.rule import Fault, FindingTotals, Rule, Severity, would_find_it_again
from sweepwatch.text import in_days
from sweepwatch.timeline import Snapshot, marker
from sweepwatch.times import DAY, HOUR

MESSAGES: dict[str | None, str] = {
    "survived_sweep": (
        "A scan found {evidence.expired} expired file(s), and the last sweep should have deleted some of them. Their "
        "folder is read-only, or they were restored since. {fix}"
    ),
    "overdue": (
        "A scan found {evidence.expired} expired file(s), some over {grace} past the period. No sweep has "
        "run for them: Claude Code is unused here, or runs only briefly or with --bare. {sweep}"
    ),
}


def remember(snapshot: Snapshot, kept: Sequence[Fact], fact: Fact) -> Sequence[Fact]:
    """Keep the last complete sweep before the latest scan, and the last scan of each of the last two periods."""
    if not isinstance(fact, Scan):
        return kept
    scans = [scan for scan in kept if isinstance(scan, Scan)]
    if fact.period_days:
        of_other_periods = [scan for scan in scans if scan.period_days != fact.period_days]
        scans = [*of_other_periods[-1:], fact]
    return [snapshot.complete, *scans] if snapshot.complete else scans


def _survived(snapshot: Snapshot, scan: Scan, due_at: float) -> bool:
    """Return whether the last sweep before the scan should have deleted the oldest expired file, by its own period."""
    swept_at, period = marker(scan), scan.marker_period_days
    for sweep in snapshot.kept[RULE.name]:
        if isinstance(sweep, Sweep) and sweep.at > swept_at - HOUR:  # the event is that sweep, and knows its period
            swept_at, period = sweep.at, sweep.period_days
    if period is None or scan.period_days is None:
        return False
    due_under_that_period = due_at + max(0, period - scan.period_days) * DAY
    return due_under_that_period < swept_at - HOUR  # the marker shows a sweep's end, but its start set the cutoff


def _waiting_since(snapshot: Snapshot, scan: Scan, due_at: float) -> float:
    """When a period that the policy allowed is shortened, files have only waited since the change."""
    for earlier in snapshot.kept[RULE.name]:
        if not isinstance(earlier, Scan):
            continue
        shortened_by = ((earlier.period_days or 0) - (scan.period_days or 0)) * DAY
        if shortened_by > 0:
            was_allowed = snapshot.membership.policy_at(earlier.at).accepts(earlier.period_days, earlier.used_default)
            return max(due_at, min(due_at + shortened_by, earlier.at)) if was_allowed else due_at
    return due_at


def check(snapshot: Snapshot) -> Iterator[Fault]:
    scan = snapshot.scan
    if scan is None or not scan.expired or scan.due_at is None:
        return
    if _survived(snapshot, scan, scan.due_at):
        yield Fault("survived_sweep", Severity.WARNING, scan, who_may_delete(snapshot))
        return
    is_overdue = scan.at - _waiting_since(snapshot, scan, scan.due_at) > snapshot.policy.grace_days * DAY
    has_swept_since = snapshot.complete is not None and snapshot.complete.at > scan.at
    if is_overdue and not has_swept_since:
        yield Fault("overdue", Severity.WARNING, scan, who_may_delete(snapshot), awaits_sweep=True)


def words(snapshot: Snapshot, _scan: Scan, _totals: FindingTotals) -> dict[str, str]:
    fix = f"{scan_command(snapshot, '--list')} names them. Make their folder writable, and the next sweep deletes them."
    grace = in_days(snapshot.policy.grace_days)
    return {"grace": grace, "fix": why_not_sweep(snapshot) or fix, "sweep": sweep_now(snapshot)}


def is_fixed(snapshot: Snapshot, scan: Scan) -> bool:
    return would_find_it_again(snapshot.scan, scan) or would_find_it_again(snapshot.complete, scan)


RULE = Rule(
    name="expired_files",
    title="Expired files are on the disk",
    messages=MESSAGES,
    check=check,
    words=words,
    remember=remember,
    is_fixed=is_fixed,
    rank=50,
)
