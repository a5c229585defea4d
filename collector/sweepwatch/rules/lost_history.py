"""On a machine that must preserve its conversations, prompts left history.jsonl between two scans."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sweepwatch.evidence import LOSS_DAYS, Fact, Scan
from sweepwatch.rules.rule import Fault, FindingTotals, Rule, Severity, saw_everything
from sweepwatch.timeline import Snapshot
from sweepwatch.times import DAY, iso_day

MESSAGE = (
    "Prompts were removed from history.jsonl between the scans of {first} and {day}, and this machine must preserve "
    "them. Its user, a cleaning tool or `claude purge` did that. Restore the file from a backup made before {first}, "
    f"and tell the legal team. This finding closes {LOSS_DAYS} days after the loss was noticed."
)


def measures_history(scan: Scan) -> bool:
    """Older scanners measure no text, and a partial scan may have missed the file."""
    return scan.exposure is not None and saw_everything(scan)


def history_shrank(earlier: Scan, later: Scan) -> bool:
    """Claude Code only appends to the history, so it grows and its oldest prompt stays. Both scans must measure it."""
    before, after = (earlier.exposure or {}).get("history"), (later.exposure or {}).get("history")
    if before is None or not before["bytes"]:
        return False
    if after is None or after["bytes"] < before["bytes"]:
        return True
    if before["oldest_at"] is None or after["oldest_at"] is None:
        return False
    # A file whose first line can't be read is dated by its last change, which moves on with each prompt.
    is_a_prompts_time = before["oldest_at"] < (earlier.used_at or earlier.at) - DAY
    return is_a_prompts_time and after["oldest_at"] > before["oldest_at"] + DAY


def _last_loss(scans: Sequence[Fact]) -> list[Scan]:
    """Return the latest two scans between which the history shrank, if there are any."""
    pairs = pairwise(scan for scan in scans if isinstance(scan, Scan))
    losses = [[earlier, later] for earlier, later in pairs if history_shrank(earlier, later)]
    return losses[-1] if losses else []


def remember(_snapshot: Snapshot, kept: Sequence[Scan], fact: Fact) -> Sequence[Fact]:
    """Keep the two scans around the latest loss, and the latest scan."""
    if not isinstance(fact, Scan) or not measures_history(fact):
        return kept
    return [*(scan for scan in _last_loss([*kept, fact]) if scan is not fact), fact]


def check(snapshot: Snapshot) -> Iterator[Fault]:
    if snapshot.policy.preserve and (loss := _last_loss(snapshot.kept[RULE.name])):
        scan = loss[-1]
        closes_at = scan.at + LOSS_DAYS * DAY
        if snapshot.now < closes_at and snapshot.membership.policy_at(scan.at).preserve:
            yield Fault(None, Severity.CRITICAL, scan, changes_at=closes_at)


def words(snapshot: Snapshot, _scan: Scan, _totals: FindingTotals) -> dict[str, str]:
    return {"first": iso_day(_last_loss(snapshot.kept[RULE.name])[0].at)}


RULE = Rule(
    name="lost_history",
    title="Prompts that must be kept were removed",
    messages={None: MESSAGE},
    check=check,
    severities=(Severity.CRITICAL,),
    words=words,
    remember=remember,
    happened=True,
    rank=25,
)
