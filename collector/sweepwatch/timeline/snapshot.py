"""What is known of one installation at one moment: the latest of each kind of evidence.

A snapshot only moves forward, at a fixed cost for each fact. Rules read it, and never read a clock. A rule that
depends on the time compares `now` with a deadline, and also names that deadline, so that the replay stops there:

    Moment       What happens                                 The next stop
    Mon 9:00     `advance` takes in a skipped sweep.          Thu 8:00, and not the next fact on Friday
                 The rule gives a warning, and names Thu 8:00
    Thu 8:00     `advance` takes in nothing.                  Friday
                 The rule gives a critical finding

So a verdict changes at the exact time of its deadline, and is not worked out at any time when it can't change.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

from sweepwatch.evidence import KINDS, Activity, Attributes, Fact, ManagedSettings, Scan, Sweep
from sweepwatch.identity import Installation
from sweepwatch.policy import Group
from sweepwatch.timeline.attributes import SentAttributes
from sweepwatch.timeline.holds import MachineHolds
from sweepwatch.timeline.membership import Membership
from sweepwatch.times import DAY

RECENT = 3 * DAY
LONG_AGO = -math.inf
_KIND_ORDER = {kind: position for position, kind in enumerate(KINDS)}  # at one time: attributes first, scans last


class _Step(NamedTuple):
    """A fact, at a time when it is taken in."""

    at: float
    kind_order: int
    sender: int
    fact: Fact


class Snapshot:
    """`facts` are by sender. With `local`, a scan is judging its own machine, so no event is expected."""

    def __init__(
        self, installation: Installation, facts: Mapping[int, Sequence[Fact]], membership: Membership, local: bool
    ) -> None:
        self.installation, self.membership, self.local = installation, membership, local
        self.relatives: Sequence[Snapshot] = ()
        self.now = LONG_AGO
        self.policy = self.group.policy  # the group's, as any hold changes it

        self.sweep: Sweep | None = None  # of any result
        self.complete: Sweep | None = None
        self.managed: ManagedSettings | None = None
        self.activity: Activity | None = None
        self.scan: Scan | None = None
        self.complete_scan: Scan | None = None  # the latest that foresaw a complete sweep, and its period
        self.scan_before_sweep: Scan | None = None  # what `complete_scan` was when `complete` came
        self.marker = LONG_AGO  # when a sweep last finished, by the marker file that scans read
        self.first_seen = installation.senders[0].first_at
        self.last_active = LONG_AGO
        self.kept: dict[str, Sequence[Fact]] = defaultdict(tuple)  # what each rule remembers, by its name

        self._scan_with_marker: Scan | None = None
        self._scan_with_newest_transcript: Scan | None = None
        self._attributes = SentAttributes()
        self._last_heard: dict[int, _Step] = {}  # by sender
        self._coming = _steps_latest_first((sender.number for sender in installation.senders), facts)

    @property
    def group(self) -> Group:
        return self.membership.group

    @property
    def holds(self) -> MachineHolds:
        return self.membership.holds

    @property
    def next_fact_at(self) -> float:
        return self._coming[-1].at if self._coming else math.inf

    def advance(self, now: float) -> list[Fact]:
        """Go to a time that is not past the next fact. Return the new facts for the rules."""
        self.now = now
        new: list[Fact] = []
        while self.next_fact_at <= now:
            step = self._coming.pop()
            if isinstance(step.fact, Attributes):
                self._attributes.add(step.fact)
                continue
            if step.sender not in self.installation.passed:
                self._last_heard[step.sender] = step
            self._take_in(step.fact, step.at)
            if step.at == step.fact.at:  # and not the last hour of a day of activity
                new.append(step.fact)
        return new

    def _take_in(self, fact: Sweep | ManagedSettings | Activity | Scan, at: float) -> None:
        match fact:
            case Activity():
                self.activity, self.last_active = fact, at
                self._attributes.note_use(at, fact)
            case ManagedSettings():
                self.managed = fact
            case Sweep():
                self.sweep, self.last_active = fact, at
                if fact.result == "complete":
                    self.complete, self.scan_before_sweep = fact, self.complete_scan
            case Scan():
                self.scan = fact
                if fact.result == "complete" and fact.period_days is not None:
                    self.complete_scan = fact
                if marker(fact) > self.marker:
                    self.marker, self._scan_with_marker = marker(fact), fact
                if _newest_transcript(fact) > _newest_transcript(self._scan_with_newest_transcript):
                    self._scan_with_newest_transcript = fact

    def describe(self) -> bool:
        """Bring its names, attributes and rows of the inventory up to date. Return whether they may have changed."""
        last_heard = {sender: step.at for sender, step in self._last_heard.items()}
        revision = self.membership.revision
        self.membership.describe(self.installation, self._attributes, last_heard, self.last_used, self.now)
        return self.membership.revision != revision

    def join_group(self) -> None:
        """Bring its group up to date. The caller has described the relatives too."""
        self.membership.join_group([relative.membership for relative in self.relatives], self.now)

    def set_holds(self, holds: MachineHolds) -> None:
        """Take these as its holds from now on, and work out the policy that they and its group give."""
        self.membership.holds = holds
        self.policy = holds.applied_to(self.group.policy, self.now)

    def deadlines(self) -> list[float]:
        """Return when its description, its policy or the evidence that counts can change with no new fact."""
        reports = [report.at for report in (self.complete, self.managed) if report]
        outranked = [at + RECENT for at in reports if self.scan and self.scan.at > at]
        return [self.membership.described_until, *self.holds.grace_ends(self.group.policy), *outranked]

    def facts(self) -> list[Fact]:
        """Return the facts that it still rests on. Played again, they give the same snapshot."""
        latest = [self.sweep, self.complete, self.managed, self.activity, self.scan, self.complete_scan]
        latest += [self.scan_before_sweep, self._scan_with_marker, self._scan_with_newest_transcript]
        facts: list[Fact] = [fact for fact in latest if fact]
        facts += [fact for remembered in self.kept.values() for fact in remembered]
        facts += [step.fact for step in self._last_heard.values()]
        return [*facts, *self._attributes.facts()]

    @property
    def last_swept(self) -> float:
        """The time of the last sweep event of any result, or of the marker."""
        return max(self.sweep.at, self.marker) if self.sweep else self.marker

    @property
    def last_completed(self) -> float:
        return max(self.complete.at, self.marker) if self.complete else self.marker

    @property
    def last_seen(self) -> float:
        return max(self.last_active, self.scan.at if self.scan else LONG_AGO, self.first_seen)

    @property
    def last_used(self) -> float:
        """When Claude Code was last used. A scan is not use, but the marker and the transcripts that it found are."""
        used = max(self.last_active, self.marker, _newest_transcript(self._scan_with_newest_transcript))
        return self.first_seen if used == LONG_AGO else used

    @property
    def version(self) -> str | None:
        """The release last in use."""
        if self.activity and self.activity.version:
            return self.activity.version
        return self.scan.client_version if self.scan else None


def marker(scan: Scan | None) -> float:
    """Return when the scan shows that a sweep last finished. A marker dated after its scan proves nothing."""
    if scan is None or scan.marker_at is None or scan.marker_at > scan.at:
        return LONG_AGO
    return scan.marker_at


def _newest_transcript(scan: Scan | None) -> float:
    if scan is None or scan.used_at is None:
        return LONG_AGO
    return min(scan.used_at, scan.at)


def _steps_latest_first(senders: Iterable[int], facts: Mapping[int, Sequence[Fact]]) -> list[_Step]:
    """A day of activity gives two steps: at its first moment, and at its last hour."""
    steps = []
    for sender in senders:
        for fact in facts.get(sender, ()):
            steps.append(_Step(fact.at, _KIND_ORDER[type(fact)], sender, fact))
            if isinstance(fact, Activity) and fact.last_hour > fact.at:
                steps.append(_Step(fact.last_hour, _KIND_ORDER[Activity], sender, fact))
    position = attrgetter("at", "kind_order")
    has_ties = len(set(map(position, steps))) < len(steps)
    if has_ties:  # they must fall the same way whichever arrived first
        steps.sort(key=lambda step: (getattr(step.fact, "ahead", 0), repr(step.fact)), reverse=True)
    return sorted(steps, key=position, reverse=True)
