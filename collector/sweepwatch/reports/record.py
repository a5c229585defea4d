"""One installation over a range of days: its status on each, its findings, and its outcome."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from sweepwatch.evidence import Scan
from sweepwatch.reports.findings import Episode
from sweepwatch.reports.holds.stays import Stay
from sweepwatch.reports.waivers import WaiverRow
from sweepwatch.timeline import Description
from sweepwatch.verdicts import LOST_CONTACT, Interval, Managed, Reason, State, Status

# Worst first. Over the whole range, an installation has the first that fits.
OUTCOMES = {
    "failed": "had a finding that no waiver covered",
    "lost_contact": "had gone quiet by the end",
    "waived": "had only exceptions that a waiver allowed",
    "unverified": "gave too little evidence to pass",
    "partly_verified": "passed on some days; others are in doubt",
    "idle": "was not used, so expired data may remain",
    "verified": "passed on every day of use",
}

# Only a report has these reasons for an unverified day.
NO_POLICY = cast(Reason, "no_policy")
OTHER_GROUP = cast(Reason, "other_group")
PRUNED = cast(Reason, "pruned")


def in_doubt(state: State, reason: Reason) -> State:
    return state._replace(status=Status.UNVERIFIED, reason=reason)


@dataclass
class Record:
    """The properties are cached, so `days` must be final before one is read."""

    days: list[State | None]  # as each ended. None where it was not yet seen, or was outside the report's extent
    intervals: Sequence[Interval[State]]  # its time in the report
    episodes: Sequence[Episode]
    unknown_days: int  # before anything was known of it
    brief_findings: Mapping[int, Status]  # by the day within which one came and went
    stays: Sequence[Stay] = ()  # its times under a hold
    pruned_before: float = 0  # its own evidence is whole from then on
    sweeps: int = 0  # complete ones
    scans: int = 0
    periods: Sequence[int] = ()  # that those showed
    evidence_days: int = 0  # on which a sweep or a scan is dated
    proven_at: float = 0  # the last sweep or scan that was complete
    scan: Scan | None = None  # the last
    last_seen: float | None = None
    management: Managed = Managed.UNPROVEN  # by its last evidence in the range
    contact_waiver: WaiverRow | None = None  # that excuses its lost contact
    backdated: bool = False  # it showed a period that only a backdated policy accepts

    @cached_property
    def last(self) -> State:
        return next(day for day in reversed(self.days) if day)

    @property
    def installation(self) -> Description:
        return self.last.installation

    @property
    def senders(self) -> list[int]:
        return list({sender for interval in self.intervals for sender in interval.value.installation.senders})

    @cached_property
    def shown_days(self) -> list[State | None]:
        """Its days as every format gives them. One that ended well still shows a finding that came and went in it."""
        days = list(self.days)
        for index, status in self.brief_findings.items():
            day = days[index]
            if day is None or day.status != Status.FAILING:
                days[index] = (day or self.last)._replace(status=status, reason=None)
        return days

    @cached_property
    def counts(self) -> Counter[str]:
        """Its days, by status."""
        return Counter([day.status for day in self.shown_days if day])

    @cached_property
    def doubts(self) -> Counter[str]:
        """Its unverified days, by reason."""
        if not self.counts[Status.UNVERIFIED]:
            return Counter()
        return Counter(str(day.reason) for day in self.shown_days if day and day.status == Status.UNVERIFIED)

    @property
    def has_open_finding(self) -> bool:
        return any(episode.closed is None for episode in self.episodes)

    @property
    def has_lost_contact(self) -> bool:
        last_day = self.days[-1]
        return last_day is not None and last_day.reason in LOST_CONTACT and not last_day.ephemeral

    @property
    def has_doubtful_day(self) -> bool:
        """A silence is no such day, since it may have been a holiday."""
        return bool(self.doubts.keys() - {Reason.NOT_REPORTING})

    @cached_property
    def outcome(self) -> str:
        if self.counts[Status.FAILING] or any(episode.fails for episode in self.episodes):
            return "failed"
        if self.has_lost_contact:
            return "waived" if self.contact_waiver else "lost_contact"
        if self.episodes and all(episode.waived for episode in self.episodes):
            return "waived"

        # A machine passes for some days after its last use. Without evidence in the range, those prove nothing.
        has_proof = self.counts[Status.PASSING] and self.proven_at
        if not has_proof:
            return "idle" if self.last.status == Status.IDLE and not self.has_doubtful_day else "unverified"

        # A silence that ended with good evidence was a holiday.
        silences = [interval for interval in self.intervals if interval.value.reason in LOST_CONTACT]
        has_unexplained_silence = any(silence.since > self.proven_at for silence in silences)
        if self.has_doubtful_day or has_unexplained_silence or self.episodes:
            return "partly_verified"
        return "verified"

    @property
    def meets_strict(self) -> bool:
        if PRUNED in self.doubts:
            return False
        if self.outcome == "idle":  # a name that its machine no longer uses has no disk to doubt
            return self.last.reason in (Reason.CONFIRMED, Reason.RENAMED) and not self.episodes
        return self.outcome in ("verified", "waived") and not self.has_doubtful_day
