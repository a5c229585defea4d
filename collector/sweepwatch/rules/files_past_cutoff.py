"""The latest complete sweep left expired files."""

from collections.abc import Iterator

from sweepwatch.evidence import Sweep
from sweepwatch.rules.advice import find_the_folder, who_may_delete, why_not_sweep
from sweepwatch.rules.rule import Fault, FindingTotals, Rule, Severity, would_find_it_again
from sweepwatch.timeline import Snapshot

MESSAGE = "The sweep left {evidence.files_past_cutoff} expired file(s) behind. {cause} {fix}"


def check(snapshot: Snapshot) -> Iterator[Fault]:
    if snapshot.complete and snapshot.complete.files_past_cutoff:
        yield Fault(None, Severity.WARNING, snapshot.complete, who_may_delete(snapshot))


def words(snapshot: Snapshot, sweep: Sweep, _totals: FindingTotals) -> dict[str, str]:
    if sweep.error_count:
        cause = "It met an error too, most often from a read-only folder."
        fix = f"{find_the_folder(snapshot)} Make it writable for its user."
    else:
        cause = "It met no error, so these are most likely stale folders, which it counts but leaves."
        fix = "Remove those that are no longer used from ~/.claude/skills/synced and ~/.claude/plugins/synced."
    return {"cause": cause, "fix": why_not_sweep(snapshot) or fix}


def is_fixed(snapshot: Snapshot, sweep: Sweep) -> bool:
    later = snapshot.complete
    return later is not None and later.files_past_cutoff == 0 and would_find_it_again(later, sweep)


RULE = Rule(
    name="files_past_cutoff",
    title="The sweep left expired files",
    messages={None: MESSAGE},
    check=check,
    words=words,
    is_fixed=is_fixed,
    rank=30,
    explains=("sweep_errors", "expired_files"),
)
