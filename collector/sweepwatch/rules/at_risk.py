"""A conversation within the period has a file time outside it, so the next sweep deletes it."""

from collections.abc import Iterator

from sweepwatch.evidence import Scan
from sweepwatch.rules.advice import scan_command
from sweepwatch.rules.rule import Fault, FindingTotals, FixBy, Rule, Severity, saw_everything
from sweepwatch.timeline import Snapshot

MESSAGE = (
    "{evidence.backdated} conversation(s) were used within the period, but a restore or sync gave their files an older "
    "time, so the next sweep deletes them. Do not start Claude Code yet. {scan} names them: "
    "first give each, and the files in the folder of its name, today's time, as `touch` does. If a sweep has run since "
    "{day}, restore them from a backup, and then do the same."
)


def check(snapshot: Snapshot) -> Iterator[Fault]:
    if snapshot.scan and snapshot.scan.backdated:
        severity = Severity.CRITICAL if snapshot.policy.preserve else Severity.WARNING
        yield Fault("backdated", severity, snapshot.scan, FixBy.OWNER, next_sweep_deletes=True)


def words(snapshot: Snapshot, _scan: Scan, _totals: FindingTotals) -> dict[str, str]:
    return {"scan": scan_command(snapshot, "--deep --list")}


def is_fixed(snapshot: Snapshot, scan: Scan) -> bool:
    """If a sweep came between the two scans, the conversations may simply be gone."""
    later = snapshot.scan
    return later is not None and later.backdated == 0 and saw_everything(later) and snapshot.last_completed <= scan.at


RULE = Rule(
    name="at_risk",
    title="The next sweep deletes recent conversations",
    messages={"backdated": MESSAGE},
    check=check,
    severities=(Severity.CRITICAL, Severity.WARNING),
    words=words,
    is_fixed=is_fixed,
    rank=5,
    explains=("expired_files",),
)
