"""One installation's history as it is written: what holds now, since when, and what has ended."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from sweepwatch.timeline.holds import HoldPhase, MachineHolds
from sweepwatch.verdicts.values import ClosedBy, Finding, Interval, State

T = TypeVar("T")


class Progress(NamedTuple):
    """All that an installation carries from one moment to the next, besides facts."""

    states: Sequence[Interval[State]] = ()  # one, or none if it has left the reports
    phases: Sequence[Interval[Finding]] = ()  # each open finding, as it was when its wording or severity last changed
    rows: Sequence[Interval[str]] = ()  # of the inventory, that it stands for
    findings: Sequence[Finding] = ()
    quiet_finding: Finding | None = None
    past_groups: Sequence[tuple[float, str]] = ()
    holds: Sequence[HoldPhase] = ()
    too_long_since: float | None = None


class Track(Generic[T]):
    """The times in which values held. A value goes on for as long as one with the same `key` is noted."""

    def __init__(self, ongoing: Sequence[Interval[T]], key: Callable[[T], object] = lambda value: value) -> None:
        self.ongoing = ongoing
        self._ended: list[Interval[T]] = []
        self._key = key

    @property
    def all(self) -> list[Interval[T]]:
        return [*self._ended, *self.ongoing]

    def note(self, values: Sequence[T], now: float, ending: Callable[[T], T] = lambda value: value) -> None:
        """Note that from now on, these values hold and no others. `ending` gives the last form of one that ends."""
        if not values and not self.ongoing:
            return
        before = [self._key(interval.value) for interval in self.ongoing]
        after = [self._key(value) for value in values]
        if before == after:
            return
        for interval, key in zip(self.ongoing, before, strict=True):
            if key not in after:
                self._ended.append(Interval(ending(interval.value), interval.since, now))
        self.ongoing = [
            self.ongoing[before.index(key)] if key in before else Interval(value, now)
            for value, key in zip(values, after, strict=True)
        ]


def _phase_key(finding: Finding) -> object:
    """Leave out the evidence, so that a fault that is only reported again starts no new phase."""
    what = finding.rule, finding.reason, finding.since, finding.group
    return *what, finding.severity, finding.message, finding.waiver, finding.awaits_sweep, finding.explained_by


class Recorder:
    def __init__(self, progress: Progress) -> None:
        self.states = Track(progress.states)
        self.phases = Track(progress.phases, _phase_key)
        self.rows = Track(progress.rows)
        self.findings = progress.findings
        self.quiet_finding = progress.quiet_finding  # the leading finding when it was last heard from
        self.past_groups = list(progress.past_groups)
        self.holds = MachineHolds(progress.holds, progress.too_long_since)
        self.state: State | None = None  # the latest, even if it has left the reports

    @property
    def progress(self) -> Progress:
        return Progress(
            self.states.ongoing,
            self.phases.ongoing,
            self.rows.ongoing,
            self.findings,
            self.quiet_finding,
            self.past_groups,
            self.holds.phases,
            self.holds.too_long_since,
        )

    def note(
        self,
        now: float,
        states: Sequence[State],
        findings: Sequence[Finding],
        rows: Sequence[str],
        closed: Sequence[Finding] = (),
    ) -> None:
        """Note what holds from now on. `states` is one state, or none while the installation is not in reports.

        `closed` are the findings that the rules have just closed. Any other that ends does so with its installation.
        """
        in_reports = findings if states else ()
        closed_by = {finding.key: finding.closed_by for finding in (*closed, *in_reports)}
        self.states.note(states, now)
        self.phases.note(in_reports, now, lambda last: last._replace(closed_by=closed_by.get(last.key, ClosedBy.OTHER)))
        self.rows.note(rows, now)
        self.findings = findings
