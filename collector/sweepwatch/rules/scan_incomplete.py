"""A scan could not see everything, or the scans have stopped."""

from collections.abc import Iterator

from sweepwatch.evidence import Scan
from sweepwatch.rules.advice import command, scan_command
from sweepwatch.rules.rule import Fault, FindingTotals, Rule, Severity, saw_everything
from sweepwatch.timeline import RECENT, Snapshot

MESSAGES: dict[str | None, str] = {
    "unreadable": (
        "The scan could not read {evidence.unreadable} file(s) or folder(s), so expired files may hide there. "
        "{scan} names them; give them back to their user."
    ),
    "timed_out": (
        "The scan reached its time limit before it had seen everything. Raise --time-limit, or look for a slow "
        "network home."
    ),
    "stale": (
        "The machine is in use, but its last scan was on {day}. The scanner's timer has stopped or can't reach this "
        "server. To see why, run {check} there, as an administrator."
    ),
}
CHECK = "sudo /opt/sweepwatch-scan/check.sh"
CHECK_POWERSHELL = r'powershell -ExecutionPolicy Bypass -File "C:\Program Files\sweepwatch\check.ps1"'


def check(snapshot: Snapshot) -> Iterator[Fault]:
    scan = snapshot.scan
    if scan is None:
        return
    if scan.unreadable:
        yield Fault("unreadable", Severity.WARNING, scan)
    if scan.timed_out:
        yield Fault("timed_out", Severity.WARNING, scan)
    is_scheduled = scan.session is None and not snapshot.group.ephemeral  # a hook scans only when a session starts
    was_used_long_after = snapshot.last_active >= scan.at + RECENT  # a laptop that is off runs no scanner
    if is_scheduled and was_used_long_after:
        yield Fault("stale", Severity.WARNING, scan)


def words(snapshot: Snapshot, _scan: Scan, _totals: FindingTotals) -> dict[str, str]:
    return {"scan": scan_command(snapshot, "--list"), "check": command(snapshot, CHECK, CHECK_POWERSHELL)}


def is_fixed(snapshot: Snapshot, _scan: Scan) -> bool:
    return snapshot.scan is not None and saw_everything(snapshot.scan)


RULE = Rule(
    name="scan_incomplete",
    title="The scan is incomplete or has stopped",
    messages=MESSAGES,
    check=check,
    words=words,
    is_fixed=is_fixed,
    rank=80,
)
