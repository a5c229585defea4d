"""What a rule is made of."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from sweepwatch.evidence import Fact, Scan, Sweep
from sweepwatch.timeline import Snapshot
from sweepwatch.times import iso_day


class Severity(StrEnum):
    """Worst first. The last is for a machine that has gone quiet."""

    CRITICAL = "critical"
    WARNING = "warning"
    INFO = "info"


class FixBy(StrEnum):
    """Who can fix a fault. Its advice speaks to that person."""

    OWNER = "owner"  # the machine's user, without an admin's rights
    ADMIN = "admin"


class Fault(NamedTuple):
    reason: str | None
    severity: Severity
    evidence: Fact
    fix_by: FixBy = FixBy.ADMIN
    outdated: bool = False  # the evidence met the policy of its day, so this is a doubt and no finding
    awaits_sweep: bool = False  # the next sweep may show that nothing is wrong
    next_sweep_deletes: bool = False  # conversations that must be kept, so this is to be fixed first
    changes_at: float = math.inf  # when time alone ends the fault, or changes its severity


class FindingTotals(NamedTuple):
    """The sum of all the evidence that a finding has had since it opened."""

    first_at: float
    facts: int = 0
    transcripts_deleted: int = 0
    deleted_by_period: tuple[tuple[int, int], ...] = ()  # each period in days, and the transcripts deleted under it


class Rule(NamedTuple):
    """A message can name `evidence`, `day` (the evidence's date), and whatever `words` returns.

    A snapshot holds only the latest of each kind of fact. A rule that needs more has `remember`, which is shown
    each new fact with those kept so far, and returns the few to keep. They are in `snapshot.kept[name]`.

    A fault can stop showing without being put right, as when a scan no longer gets that far. So when a finding closes,
    `is_fixed` is given its last evidence, and says whether newer evidence proves a fix. A loss has none.
    """

    name: str
    title: str  # in plain words, for a list of causes
    messages: Mapping[str | None, str]  # by reason: what is wrong, the likely cause, and the fix
    check: Callable[[Snapshot], Iterable[Fault]]
    severities: tuple[Severity, ...] = (Severity.WARNING,)
    words: Callable[[Snapshot, Any, FindingTotals], Mapping[str, object]] | None = None  # given the fault's evidence
    remember: Callable[[Snapshot, Sequence[Any], Fact], Sequence[Fact]] | None = None
    is_fixed: Callable[[Snapshot, Any], bool] | None = None
    happened: bool = False  # it tells of an event, so its finding stays with the group in which that took place
    rank: int = 100  # of equally severe findings, the lowest comes first
    explains: tuple[str, ...] = ()  # the findings that fixing this one also fixes, each as "rule" or "rule/reason"

    def explain(self, fault: Fault, snapshot: Snapshot, totals: FindingTotals) -> str:
        words = self.words(snapshot, fault.evidence, totals) if self.words else {}
        return self.messages[fault.reason].format(evidence=fault.evidence, day=iso_day(fault.evidence.at), **words)


def would_find_it_again(later: Sweep | Scan | None, earlier: Sweep | Scan) -> bool:
    """Return whether a later look covered all that an earlier one did. Under a longer period, fewer files are old."""
    if later is None or later.at <= earlier.at or later.result != "complete":
        return False
    if isinstance(later, Scan) and not saw_everything(later):
        return False
    return earlier.period_days is None or (later.period_days or 0) <= earlier.period_days


def saw_everything(scan: Scan) -> bool:
    return not scan.timed_out and not scan.unreadable
