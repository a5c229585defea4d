"""On a machine that must preserve them, transcripts vanished between two scans, and no sweep explains it."""

from collections.abc import Iterable, Iterator, Sequence

from sweepwatch.evidence import LOSS_DAYS, Fact, Scan, Sweep
from sweepwatch.rules.rule import Fault, FindingTotals, Rule, Severity
from sweepwatch.timeline import Snapshot
from sweepwatch.times import DAY, iso_day

MAX_SWEEPS = 20
MESSAGE = (
    "{lost} transcript(s) that were not due vanished between the scans of {first} and {last}, and "
    "this machine must preserve them. Its user, `claude purge`, a cleaning tool or a sync deleted them. Restore them "
    "from a backup made before {first}, and tell the legal team. "
    f"This finding closes {LOSS_DAYS} days after the loss was noticed."
)


def noticed_at(scan: Scan) -> float:
    """Return when the last of the transcripts was missed."""
    return min(scan.vanished_at or scan.at, scan.at)


def remember(snapshot: Snapshot, kept: Sequence[Fact], fact: Fact) -> Sequence[Fact]:
    """Keep the last few sweeps that deleted transcripts under a hold, and then the latest scan that tells of a loss."""
    sweeps = [earlier for earlier in kept if isinstance(earlier, Sweep)]
    scans = [earlier for earlier in kept if isinstance(earlier, Scan)]
    if isinstance(fact, Sweep) and fact.transcripts_deleted and snapshot.membership.policy_at(fact.at).preserve:
        return [*sweeps[1 - MAX_SWEEPS :], fact, *scans]
    if isinstance(fact, Scan) and fact.vanished and snapshot.membership.policy_at(noticed_at(fact)).preserve:
        return [*sweeps, fact]
    # The hook and the scheduled job each remember their own losses, and neither may cancel the other's.
    if isinstance(fact, Scan) and fact.found_again and not fact.vanished and any(map(fact.same_loss, scans)):
        return sweeps
    return kept


def unexplained(scan: Scan, facts: Iterable[Fact]) -> int:
    """Count the vanished transcripts, less what sweeps deleted under a shorter period, which the scan can't see."""
    deleted = 0
    for sweep in facts:
        if isinstance(sweep, Sweep):
            is_between_scans = (scan.previous_at or 0) <= sweep.at <= noticed_at(scan)
            is_shorter = (sweep.period_days or 0) < (scan.period_days or 0)
            if is_between_scans and is_shorter:
                deleted += sweep.transcripts_deleted or 0
    return max((scan.vanished or 0) - deleted, 0)


def check(snapshot: Snapshot) -> Iterator[Fault]:
    kept = snapshot.kept[RULE.name]
    scan = kept[-1] if kept else None
    if not snapshot.policy.preserve or not isinstance(scan, Scan):
        return
    closes_at = noticed_at(scan) + LOSS_DAYS * DAY
    if unexplained(scan, kept) and snapshot.now < closes_at:
        yield Fault(None, Severity.CRITICAL, scan, changes_at=closes_at)


def words(snapshot: Snapshot, scan: Scan, _totals: FindingTotals) -> dict[str, object]:
    lost = unexplained(scan, snapshot.kept[RULE.name])
    return {"lost": lost, "first": iso_day(scan.previous_at or scan.at), "last": iso_day(noticed_at(scan))}


RULE = Rule(
    name="lost_transcripts",
    title="Conversations that must be kept have vanished",
    messages={None: MESSAGE},
    check=check,
    severities=(Severity.CRITICAL,),
    words=words,
    remember=remember,
    happened=True,
    rank=25,
)
