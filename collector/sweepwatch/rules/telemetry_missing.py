"""Scans show that sweeps run, but their events do not arrive."""

from collections.abc import Iterator, Sequence

from sweepwatch.evidence import Fact, Scan, Sweep, reports_sweeps
from sweepwatch.rules.advice import DEPLOY_IT
from sweepwatch.rules.rule import Fault, Rule, Severity
from sweepwatch.timeline import Snapshot, marker
from sweepwatch.times import HOUR, day_of

ENOUGH_DAYS = 3
MESSAGE = (
    "Scans show that sweeps run, but their events do not arrive. Telemetry is off, goes elsewhere, or is refused "
    f"here. {DEPLOY_IT}, or set expect_telemetry: false in sweepwatch's policy."
)


def remember(snapshot: Snapshot, kept: Sequence[Scan], fact: Fact) -> Sequence[Fact]:
    """Keep a scan for each of the last days on which the marker shows a sweep, after the day of the last event."""
    if isinstance(fact, Sweep):
        return ()
    if not isinstance(fact, Scan) or marker(fact) <= 0:
        return kept
    days = {day_of(marker(scan)): scan for scan in (fact, *kept)}
    last_event = day_of(snapshot.sweep.at) if snapshot.sweep else -1
    return [days[day] for day in sorted(days)[-ENOUGH_DAYS:] if day > last_event]


def check(snapshot: Snapshot) -> Iterator[Fault]:
    if snapshot.scan is None or len(snapshot.kept[RULE.name]) < ENOUGH_DAYS:
        return
    is_expected = snapshot.policy.expect_telemetry and not snapshot.local and not snapshot.group.ephemeral
    is_too_old = reports_sweeps(snapshot.version) is False
    # A relative may be this laptop under another name, and have the events.
    a_relative_has_them = any(other.sweep and other.sweep.at > snapshot.marker - HOUR for other in snapshot.relatives)
    if is_expected and not is_too_old and not a_relative_has_them:
        yield Fault(None, Severity.WARNING, snapshot.scan)


def is_fixed(snapshot: Snapshot, scan: Scan) -> bool:
    return snapshot.sweep is not None and snapshot.sweep.at >= scan.at


RULE = Rule(
    name="telemetry_missing",
    title="Sweep events do not arrive",
    messages={None: MESSAGE},
    check=check,
    remember=remember,
    is_fixed=is_fixed,
    rank=60,
)
