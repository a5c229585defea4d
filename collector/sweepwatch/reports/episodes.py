"""Joins the stored phases of findings into episodes: one for each finding, from its opening to its close.

The store starts a new phase whenever a finding's wording, severity, waiver or reason changes. For example:

    days 0 to 3   sweep_skipped, settings_unknowable
    days 3 to 9   sweep_skipped, user_source_disabled
    days 5 to 6   unswept_files, stray_copy
    days 5 to 8   unswept_files, symlinked_project

The first two are one episode of 9 days with two reasons, since nothing was mended on day 3. The last two were open
side by side, so they are two episodes.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from sweepwatch.policy import Waiver
from sweepwatch.rules import Severity
from sweepwatch.times import FOREVER, MINUTE
from sweepwatch.verdicts import ClosedBy, Finding, Interval

Phase = Interval[Finding]

# A session reports activity first and its sweep up to 10 minutes later. That wait is no fault.
SWEEP_DELAY = 11 * MINUTE


class Episode(NamedTuple):
    """One finding. Its phases are cut to what the report covers, and one that is open at the end has no end."""

    rule: str
    reason: str | None  # the latest
    severity: str  # the worst that it reached
    opened: float
    closed: float | None
    closed_by: ClosedBy | None
    message: str  # the latest, which has the totals
    phases: Sequence[Phase]

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(phase.value.reason for phase in self.phases if phase.value.reason))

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
    def latest(self) -> Finding:
        return self.phases[-1].value

    @property
    def seconds_to_fix(self) -> float | None:
        if self.closed is None or self.closed_by != ClosedBy.FIX:
            return None
        return self.closed - self.opened


def chain_phases(phases: Iterable[Phase]) -> list[list[Phase]]:
    """Return the phases of each finding. They must come oldest first."""
    chains_by_rule: dict[str, list[list[Phase]]] = defaultdict(list)
    for since, starting in groupby(phases, lambda phase: phase.since):
        with_new_reason = []
        for phase in starting:
            ended = _ending_at(chains_by_rule[phase.value.rule], since)
            same_reason = [chain for chain in ended if chain[-1].value.reason == phase.value.reason]
            if same_reason:
                same_reason[0].append(phase)
            else:
                with_new_reason.append(phase)
        for phase in with_new_reason:
            if ended := _ending_at(chains_by_rule[phase.value.rule], since):
                ended[0].append(phase)
            else:
                chains_by_rule[phase.value.rule].append([phase])
    return sorted((chain for chains in chains_by_rule.values() for chain in chains), key=lambda chain: chain[0].since)


def _ending_at(chains: Sequence[list[Phase]], at: float) -> list[list[Phase]]:
    return [chain for chain in chains if chain[-1].until == at]


def _opened(chain: Sequence[Phase], start: float) -> float:
    """Phases that ended before the range are not loaded, so a finding that is older has to tell its own age."""
    first = chain[0]
    return first.value.since if first.since <= start else first.since


def only_waited(chain: Sequence[Phase], start: float, end: float) -> bool:
    """Whether the finding was only the short wait for a session's sweep."""
    closed = chain[-1].until
    is_brief = closed <= end and closed - _opened(chain, start) < SWEEP_DELAY
    return is_brief and all(phase.value.awaits_sweep for phase in chain)


def make_episode(chain: Sequence[Phase], covered: Sequence[Phase], start: float, end: float) -> Episode:
    """`covered` is the part of the chain that the report is about."""
    phases = [
        Interval(finding, max(since, start), until if until <= end else FOREVER) for finding, since, until in covered
    ]
    latest = phases[-1].value
    worst = min((phase.value.severity for phase in phases), key=list(Severity).index)
    closed = chain[-1].until if chain[-1].until <= end else None
    return Episode(
        latest.rule,
        latest.reason,
        worst,
        _opened(chain, start),
        closed,
        (chain[-1].value.closed_by or ClosedBy.OTHER) if closed else None,
        latest.message,
        phases,
    )
