"""A finding as a report lists it: its stored phases, cut to what the report is about.

The judge says when a finding opened, which phases are its own, and why it closed: see verdicts/findings.py.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from sweepwatch.evidence import Scan
from sweepwatch.formats import evidence_text
from sweepwatch.policy import Waiver
from sweepwatch.rules import Severity
from sweepwatch.times import FOREVER
from sweepwatch.verdicts import ClosedBy, Finding, Interval

Phase = Interval[Finding]


class Episode(NamedTuple):
    """One finding. A phase that lasts to the end of the range has no end."""

    phases: Sequence[Phase]
    closed: float | None
    closed_by: ClosedBy | None

    @property
    def latest(self) -> Finding:
        """Every format gives its wording, evidence and group, since only the latest has the totals."""
        return self.phases[-1].value

    @property
    def rule(self) -> str:
        return self.latest.rule

    @property
    def reason(self) -> str | None:
        return self.latest.reason

    @property
    def message(self) -> str:
        return self.latest.message

    @property
    def opened(self) -> float:
        return self.latest.since

    @property
    def severity(self) -> Severity:
        """The worst that it reached."""
        return min((phase.value.severity for phase in self.phases), key=list(Severity).index)

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(phase.value.reason for phase in self.phases if phase.value.reason))

    @property
    def evidence_in_words(self) -> str:
        """A scan's own count of vanished transcripts includes those that sweeps reported, so it is left out."""
        fact = self.latest.evidence
        return evidence_text.describe(fact._replace(vanished=None) if isinstance(fact, Scan) else fact)

    @property
    def coverage(self) -> list[Interval[Waiver | None]]:
        """When which waiver covered it, and when none did."""
        runs = (list(run) for _, run in groupby(self.phases, lambda phase: phase.value.waiver))
        return [Interval(run[0].value.waiver, run[0].since, run[-1].until) for run in runs]

    @property
    def waivers(self) -> list[Waiver]:
        return list({repr(cover.value): cover.value for cover in self.coverage if cover.value}.values())

    @property
    def waived(self) -> bool:
        return all(phase.value.waiver for phase in self.phases)

    @property
    def fails(self) -> bool:
        """A finding that was open only while its machine was quiet does not fail it, unless it outlived a waiver."""
        outlived_waiver = any(cover.value is None for cover in self.coverage[1:])
        unwaived = [phase.value for phase in self.phases if not phase.value.waiver]
        return outlived_waiver or any(finding.severity != Severity.INFO for finding in unwaived)

    @property
    def seconds_to_fix(self) -> float | None:
        if self.closed is None or self.closed_by != ClosedBy.FIX:
            return None
        return self.closed - self.opened


def by_finding(phases: Iterable[Phase]) -> list[list[Phase]]:
    """Return the phases of each finding. They must come oldest first."""
    found = defaultdict(list)
    for phase in phases:
        found[phase.value.key].append(phase)
    return list(found.values())


def make_episode(listed: Sequence[Phase], last: Phase, start: float, end: float) -> Episode:
    """`listed` are the phases that the report is about. The finding's `last` one may be none of them."""
    phases = [Interval(value, max(since, start), until if until <= end else FOREVER) for value, since, until in listed]
    if last.until > end:
        return Episode(phases, None, None)
    return Episode(phases, last.until, last.value.closed_by or ClosedBy.OTHER)
