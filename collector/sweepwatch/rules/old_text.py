"""A scan found conversation text older than the policy allows."""

from collections.abc import Iterator, Sequence

from sweepwatch.evidence import Fact, Scan
from sweepwatch.rules.advice import scan_command
from sweepwatch.rules.rule import Fault, FindingTotals, FixBy, Rule, Severity, saw_everything
from sweepwatch.text import in_days
from sweepwatch.timeline import Snapshot
from sweepwatch.times import DAY

SEEN_BEST_BY_DEEP_SCANS = ("transcripts", "desktop", "copies")
PURGE = "In a repository that you are done with, `claude purge` deletes all that Claude Code keeps of it, prompts too."
ADVICE = {
    "transcripts": "The period counts from a conversation's last use, so one that is resumed never expires. Start a "
    f"new one, and delete the old. {PURGE}",
    "desktop": "The sweep exempts Claude Desktop's conversations, unless managed settings set cleanupPeriodDays. "
    "Delete the old ones in Desktop, and Cowork's old tasks too.",
    "history": f"No sweep shortens history.jsonl, which holds every prompt. Delete it, or its old lines. {PURGE}",
    "copies": "No sweep reaches a copy of a transcript. {scan} names those past the period; delete them.",
    "raw_bodies": "Nothing sweeps the folder of OTEL_LOG_RAW_API_BODIES. Switch that off, or expire it yourself.",
    "memory": "Memory is never swept. Review it with /memory in Claude Code, and delete what is old.",
    "other": "It may be in an index, a backup of .claude.json or a temp file. {scan} shows in which area.",
}
MESSAGES: dict[str | None, str] = {
    kind: f"A scan found text of the kind {kind} that is {{ages[{kind}]}} old, and the policy allows {{limit}}. "
    + advice
    for kind, advice in ADVICE.items()
}


def _ages(scan: Scan) -> dict[str, float]:
    """Return the age of each kind's oldest text as of the scan, since it may have gone by now."""
    oldest = {kind: exposure["oldest_at"] for kind, exposure in (scan.exposure or {}).items()}
    return {kind: scan.at - at for kind, at in oldest.items() if at is not None}


def remember(_snapshot: Snapshot, kept: Sequence[Fact], fact: Fact) -> Sequence[Fact]:
    """Keep the latest deep scan."""
    return [fact] if isinstance(fact, Scan) and fact.is_deep and fact.exposure else kept


def check(snapshot: Snapshot) -> Iterator[Fault]:
    policy = snapshot.policy
    if snapshot.scan is None or policy.max_text_age_days is None:
        return
    deep_scans = [scan for scan in snapshot.kept[RULE.name] if isinstance(scan, Scan)]
    for kind in ADVICE if policy.text_kinds is None else policy.text_kinds:
        scans = [snapshot.scan, *deep_scans] if kind in SEEN_BEST_BY_DEEP_SCANS else [snapshot.scan]
        for scan in scans:
            if _ages(scan).get(kind, 0) > policy.max_text_age_days * DAY:
                yield Fault(kind, Severity.WARNING, scan, FixBy.OWNER)
                break


def words(snapshot: Snapshot, scan: Scan, _totals: FindingTotals) -> dict[str, object]:
    ages = {kind: in_days(int(age // DAY)) for kind, age in _ages(scan).items()}
    limit = in_days(snapshot.policy.max_text_age_days or 0)
    return {"ages": ages, "limit": limit, "scan": scan_command(snapshot, "--deep --list")}


def is_fixed(snapshot: Snapshot, _scan: Scan) -> bool:
    return snapshot.scan is not None and snapshot.scan.exposure is not None and saw_everything(snapshot.scan)


RULE = Rule(
    name="old_text",
    title="Text is older than the policy allows",
    messages=MESSAGES,
    check=check,
    words=words,
    remember=remember,
    is_fixed=is_fixed,
    rank=75,
)
