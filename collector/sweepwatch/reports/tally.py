"""The running totals over a report's records, which are read one by one and not kept."""

from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import median

from sweepwatch.evidence import TEXT_KINDS, Exposure
from sweepwatch.reports.findings import Episode
from sweepwatch.reports.record import Record
from sweepwatch.reports.waivers import WaiverHistory
from sweepwatch.rules import RULES
from sweepwatch.timeline import Description
from sweepwatch.times import FOREVER
from sweepwatch.verdicts import ClosedBy, Reason


@dataclass
class MachineCounts:
    outcomes: Counter[str] = field(default_factory=Counter)
    managed: Counter[str] = field(default_factory=Counter)
    with_open_finding: int = 0

    @property
    def total(self) -> int:
        return self.outcomes.total()

    def add(self, record: Record) -> None:
        self.outcomes[record.outcome] += 1
        self.managed[record.management] += 1
        self.with_open_finding += record.has_open_finding


@dataclass
class FindingCounts:
    """What had become of some findings by the end of the range."""

    total: int = 0
    machines: int = 0
    open: int = 0
    open_on: int = 0  # machines
    waived: int = 0  # all along
    losses: int = 0  # open or closed, they tell of a deletion, which nothing undoes
    closed_losses: int = 0
    closed_by: Counter[str | None] = field(default_factory=Counter)  # of the rest
    seconds_to_fix: "array[float]" = field(default_factory=lambda: array("d"))

    @property
    def fixed(self) -> int:
        return self.closed_by[ClosedBy.FIX]

    @property
    def median_seconds(self) -> float | None:
        return median(self.seconds_to_fix) if self.seconds_to_fix else None

    @property
    def longest_seconds(self) -> float | None:
        return max(self.seconds_to_fix, default=None)

    def add(self, of_one_machine: list[Episode]) -> None:
        self.machines += 1
        self.open_on += any(episode.closed is None for episode in of_one_machine)
        for episode in of_one_machine:
            is_loss = RULES[episode.rule].happened
            self.total += 1
            self.waived += episode.waived
            self.losses += is_loss
            if episode.closed is None:
                self.open += 1
            elif is_loss:
                self.closed_losses += 1
            else:
                self.closed_by[episode.closed_by] += 1
            if episode.seconds_to_fix is not None:
                self.seconds_to_fix.append(episode.seconds_to_fix)


@dataclass
class TextLeft:
    """The conversation text of one kind, by each machine's last scan in the range."""

    installations: int = 0  # whose scan looked for it
    files: int = 0
    bytes: int = 0
    oldest_age: float | None = None  # at that scan
    oldest_on: Description | None = None

    def add(self, text: Exposure, scanned_at: float, machine: Description) -> None:
        self.installations += 1
        self.files += text["files"]
        self.bytes += text["bytes"]
        if text["oldest_at"] is None:
            return
        age = max(scanned_at - text["oldest_at"], 0)
        if self.oldest_age is None or age > self.oldest_age:
            self.oldest_age, self.oldest_on = age, machine


class Tally:
    def __init__(self, days: int, waivers: WaiverHistory) -> None:
        self.fleet = MachineCounts()
        self.groups = defaultdict[str, MachineCounts](MachineCounts)  # by the group that each was last in
        self.findings = FindingCounts()
        self.rules = defaultdict[str, FindingCounts](FindingCounts)
        self.days = [Counter[str]() for _ in range(days)]  # the machines on each, by status
        self._text = defaultdict[str, TextLeft](TextLeft)
        self.waiver_users = Counter[int]()  # by the number of the waiver's row
        self.groups_seen: set[str] = set()
        self.never_seen = 0  # of the unverified
        self.first_seen = 0  # during the range
        self.machine_days = 0
        self.machine_days_with_evidence = 0
        self.failed_still_open = 0
        self.scanned = 0  # whose text a scan measured
        self.backdated = 0
        self.first_heard = FOREVER
        self.pruned_before = 0.0
        self.meets_strict = True
        self._waivers = waivers

    def add(self, record: Record) -> None:
        self.fleet.add(record)
        self.groups[record.last.group].add(record)
        self.never_seen += record.outcome == "unverified" and record.last.reason == Reason.NEVER_SEEN
        self.failed_still_open += record.outcome == "failed" and record.has_open_finding
        self.backdated += record.backdated
        self.meets_strict &= record.meets_strict
        self._add_time(record)
        self._add_findings(record)
        self._add_text(record)

    def text_by_kind(self) -> list[tuple[str, TextLeft]]:
        return [(kind, self._text[kind]) for kind in TEXT_KINDS if kind in self._text]

    def _add_time(self, record: Record) -> None:
        for counts, day in zip(self.days, record.shown_days, strict=True):
            if day:
                counts[day.status] += 1
        self.first_seen += record.unknown_days > 0 and record.last_seen is not None
        self.machine_days += max(record.counts.total() + record.unknown_days, record.evidence_days)
        self.machine_days_with_evidence += record.evidence_days
        self.pruned_before = max(self.pruned_before, record.pruned_before)
        for state, since, _ in record.intervals:
            self.groups_seen.add(state.group)
            if state.installation.senders:
                self.first_heard = min(self.first_heard, since)

    def _add_findings(self, record: Record) -> None:
        if record.episodes:
            self.findings.add(list(record.episodes))
        for rule in {episode.rule for episode in record.episodes}:
            self.rules[rule].add([episode for episode in record.episodes if episode.rule == rule])
        rows = [self._waivers.covering(cover) for episode in record.episodes for cover in episode.coverage]
        self.waiver_users.update({row.number for row in (*rows, record.contact_waiver) if row})

    def _add_text(self, record: Record) -> None:
        if record.scan is None or not record.scan.exposure:
            return
        self.scanned += 1
        for kind, text in record.scan.exposure.items():
            self._text[kind].add(text, record.scan.at, record.installation)
