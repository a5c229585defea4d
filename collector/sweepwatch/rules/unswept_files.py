"""A scan found old conversations that no sweep reaches."""

from collections.abc import Iterator, Sequence

from sweepwatch.evidence import Fact, Scan
from sweepwatch.rules.advice import scan_command, who_may_delete, why_not_sweep
from sweepwatch.rules.rule import Fault, FindingTotals, Rule, Severity, would_find_it_again
from sweepwatch.timeline import Snapshot

SEEN_BEST_BY_DEEP_SCANS = ("stray_copy", "clock_reset")
# Each reason is also the name of its count in a scan.
MESSAGES: dict[str | None, str] = {
    "symlinked_project": (
        "{evidence.symlinked_project} old conversation file(s) lie under a project folder that is a symbolic link, "
        "which the sweep never enters and reports as clean. {advice[symlinked_project]}"
    ),
    "stray_copy": (
        "{evidence.stray_copy} old conversation file(s) have a name or place that the sweep ignores, such as "
        "*.jsonl.bak or a hook's copy. {advice[stray_copy]}"
    ),
    "clock_reset": (
        "{evidence.clock_reset} conversation(s) are older than the period, but a restore, import or sync reset their "
        "file times. {advice[clock_reset]}"
    ),
    "raw_bodies": (
        "{evidence.raw_bodies} logged request(s) and response(s) are older than the period, in the folder that "
        "OTEL_LOG_RAW_API_BODIES names, which no sweep visits. {advice[raw_bodies]}"
    ),
}
ADVICE = {
    "symlinked_project": "Replace the link with the real folder.",
    "stray_copy": "{scan} names them; delete them.",
    "clock_reset": "{scan} names them; delete them, and make the sync keep file times.",
    "raw_bodies": "{scan} names them; delete them, and switch that setting off or expire the folder yourself.",
}


def remember(_snapshot: Snapshot, kept: Sequence[Fact], fact: Fact) -> Sequence[Fact]:
    """Keep the latest deep scan."""
    return [fact] if isinstance(fact, Scan) and fact.is_deep else kept


def check(snapshot: Snapshot) -> Iterator[Fault]:
    if snapshot.scan is None:
        return
    for reason in ADVICE:
        scans = [snapshot.scan, *snapshot.kept[RULE.name]] if reason in SEEN_BEST_BY_DEEP_SCANS else [snapshot.scan]
        for scan in scans:
            if getattr(scan, reason):
                yield Fault(reason, Severity.WARNING, scan, who_may_delete(snapshot))
                break


def words(snapshot: Snapshot, _scan: Scan, _totals: FindingTotals) -> dict[str, object]:
    caution, scan = why_not_sweep(snapshot), scan_command(snapshot, "--deep --list")
    return {"advice": {reason: caution or advice.format(scan=scan) for reason, advice in ADVICE.items()}}


def is_fixed(snapshot: Snapshot, scan: Scan) -> bool:
    return would_find_it_again(snapshot.scan, scan)


RULE = Rule(
    name="unswept_files",
    title="Old text lies where no sweep reaches",
    messages=MESSAGES,
    check=check,
    words=words,
    remember=remember,
    is_fixed=is_fixed,
    rank=70,
    explains=("old_text/copies", "old_text/raw_bodies"),
)
