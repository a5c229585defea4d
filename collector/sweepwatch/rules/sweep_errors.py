"""The latest complete sweep met errors."""

from collections.abc import Iterator

from sweepwatch.evidence import Sweep
from sweepwatch.rules.advice import find_the_folder, why_not_sweep
from sweepwatch.rules.rule import Fault, FindingTotals, Rule, Severity, would_find_it_again
from sweepwatch.timeline import Snapshot

MESSAGE = (
    "The sweep met {evidence.error_count} error(s), so expired files may remain. It can't list or change a folder, "
    "often one left by sudo. {fix}"
)


def check(snapshot: Snapshot) -> Iterator[Fault]:
    if snapshot.complete and snapshot.complete.error_count:
        yield Fault(None, Severity.WARNING, snapshot.complete)


def words(snapshot: Snapshot, _sweep: Sweep, _totals: FindingTotals) -> dict[str, str]:
    return {"fix": why_not_sweep(snapshot) or f"{find_the_folder(snapshot)} Give it back to its user."}


def is_fixed(snapshot: Snapshot, sweep: Sweep) -> bool:
    later = snapshot.complete
    return later is not None and later.error_count == 0 and would_find_it_again(later, sweep)


RULE = Rule(
    name="sweep_errors",
    title="The sweep meets errors",
    messages={None: MESSAGE},
    check=check,
    words=words,
    is_fixed=is_fixed,
    rank=30,
    explains=("expired_files/survived_sweep", "scan_incomplete/unreadable"),
)
