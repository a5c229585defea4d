"""The proof for one machine's stay under a hold, and the totals over all that a report has."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from sweepwatch.evidence import Sweep
from sweepwatch.reports.holds.facts import HeldFacts, read_held_facts
from sweepwatch.reports.holds.gaps import Gap, find_gaps, find_unwatched, length, within
from sweepwatch.reports.holds.losses import DELETED_TEXT, Vanished, deleted_at_least, deleted_text, transcripts_in
from sweepwatch.reports.holds.placing import Placing, find_placing
from sweepwatch.reports.holds.stays import Stay
from sweepwatch.reports.record import Record
from sweepwatch.reports.span import Span
from sweepwatch.times import DAY, TimeRange, merge

# The answers to "was anything lost?", worst first.
LOST, NONE_SEEN, NOTHING_LOST = ANSWERS = "lost", "no_loss_seen", "nothing_lost"
LOOK_AHEAD = 7 * DAY  # for the first scan after a stay has ended
T = TypeVar("T")


class Proof(NamedTuple):
    """All but `stay` is cut to the report's range."""

    record: Record
    stay: Stay
    placing: Placing | None  # None if it was over before the range, or has been pruned
    since: float
    until: float
    sweep_before: Sweep | None  # it gives the starting state
    sweeps: Sequence[Sweep]
    scanned_at: Sequence[float]
    vanished: Sequence[Vanished]
    gaps: Sequence[Gap]
    unwatched: Sequence[TimeRange]

    @property
    def has_ended(self) -> bool:
        return self.stay.until == self.until

    @property
    def awaits_period(self) -> bool:
        return not self.has_ended and self.placing is not None and self.placing.applied_at is None

    @property
    def is_pruned(self) -> bool:
        return self.since < self.record.pruned_before

    @property
    def uncounted_sweeps(self) -> list[Sweep]:
        return [sweep for sweep in self.sweeps if sweep.result == "complete" and sweep.transcripts_deleted is None]

    @property
    def answer(self) -> str:
        if self.vanished or any(map(deleted_text, self.sweeps)):
            return LOST
        has_holes = self.gaps or self.unwatched or self.uncounted_sweeps or self.is_pruned
        return NONE_SEEN if has_holes else NOTHING_LOST

    @property
    def runs(self) -> list[list[Sweep]]:
        """Sweeps in a row that are alike."""
        alike = groupby(self.sweeps, lambda sweep: (sweep.skip_reason, sweep.period_days, deleted_text(sweep)))
        return [list(run) for _, run in alike]


def prove(connection: Connection, record: Record, stay: Stay, span: Span, outages: Sequence[TimeRange]) -> Proof:
    since, until = max(stay.since, span.start), min(stay.until, span.end)
    facts = read_held_facts(connection, stay, since, until)
    return Proof(
        record,
        stay,
        _placing_in_range(connection, record, stay, span),
        since,
        until,
        sweep_before=next((sweep for sweep in reversed(facts.sweeps) if sweep.at < since), None),
        sweeps=[sweep for sweep in facts.sweeps if sweep.at >= since],
        scanned_at=[scan.at for scan in facts.scans if scan.at >= since],
        vanished=facts.vanished,
        gaps=find_gaps(since, until, [sweep.at for sweep in facts.sweeps], facts.used_at, outages),
        unwatched=_unwatched(connection, stay, facts, since, span),
    )


def _unwatched(connection: Connection, stay: Stay, facts: HeldFacts, since: float, span: Span) -> list[TimeRange]:
    """Only the first scan after a stay can vouch for its last hours, and only if it missed nothing."""
    if stay.until >= span.end:
        return find_unwatched(since, span.end, facts.scans)
    horizon = min(stay.until + LOOK_AHEAD, span.end)
    later = read_held_facts(connection, stay, stay.until, horizon)
    unwatched = find_unwatched(since, horizon, [*facts.scans, *later.scans])
    losses_across_the_end = [(loss.since, loss.until) for loss in later.vanished if loss.since < stay.until]
    return within(merge([*unwatched, *losses_across_the_end]), since, stay.until)


def _placing_in_range(connection: Connection, record: Record, stay: Stay, span: Span) -> Placing | None:
    if stay.since < record.pruned_before:
        return None
    placing = find_placing(connection, stay, span.end)
    was_over = placing.applied_at is not None and placing.applied_at < span.start
    return None if was_over else placing


def deleted_by_period(sweeps: Iterable[Sweep]) -> dict[int | None, dict[str, int]]:
    """Total the sweeps that deleted text under each period, in the order in which the periods first appear."""
    by_period = defaultdict(list)
    for sweep in filter(deleted_text, sweeps):
        by_period[sweep.period_days].append(sweep)
    return {period_days: deleted_at_least(deleting) for period_days, deleting in by_period.items()}


class HoldTotals(NamedTuple):
    """A machine can be under several holds at once. What happened to it then counts once."""

    answer: str
    installations: int
    installations_with_loss: int
    deleted: dict[str, int]
    deleted_by_period: dict[int | None, dict[str, int]]
    unreported: list[str]  # the counts that no sweep gave
    vanished: int
    gaps: int
    gap_seconds: float
    unwatched_installations: int
    unwatched_seconds: float
    uncounted_sweeps: int
    not_applied: int  # installations that have yet to show the long period


def total(proofs: Sequence[Proof], may_be_incomplete: bool) -> HoldTotals:
    """`may_be_incomplete` says that pruning or an erasure may have taken a held machine out of the report."""
    by_installation = defaultdict(list)
    for proof in proofs:
        by_installation[proof.record.installation.id].append(proof)
    sweeps = _once_each(proofs, lambda proof: proof.sweeps)
    vanished = _once_each(proofs, lambda proof: proof.vanished)
    gaps: list[TimeRange] = []
    unwatched: list[TimeRange] = []
    for own in by_installation.values():
        gaps += merge((gap.since, gap.until) for proof in own for gap in proof.gaps)
        unwatched += merge(interval for proof in own for interval in proof.unwatched)

    answers = {proof.answer for proof in proofs}
    if may_be_incomplete or not proofs:
        answers.add(NONE_SEEN)
    return HoldTotals(
        answer=min(answers, key=ANSWERS.index),
        installations=len(by_installation),
        installations_with_loss=_installations(proof for proof in proofs if proof.answer == LOST),
        deleted=deleted_at_least(sweeps),
        deleted_by_period=deleted_by_period(sweeps),
        unreported=[name for name in DELETED_TEXT if all(getattr(sweep, name) is None for sweep in sweeps)],
        vanished=transcripts_in(vanished),
        gaps=len(gaps),
        gap_seconds=length(gaps),
        unwatched_installations=_installations(proof for proof in proofs if proof.unwatched),
        unwatched_seconds=length(unwatched),
        uncounted_sweeps=len({sweep for proof in proofs for sweep in proof.uncounted_sweeps}),
        not_applied=_installations(proof for proof in proofs if proof.awaits_period),
    )


def _once_each(proofs: Sequence[Proof], events_of: Callable[[Proof], Sequence[T]]) -> list[T]:
    """Proofs with a sender in common tell of the same events: under two holds, or before and after machines united."""
    senders_by_event: dict[T, set[int]] = defaultdict(set)
    events = []
    for proof in proofs:
        for event in events_of(proof):
            if senders_by_event[event].isdisjoint(proof.stay.senders):
                events.append(event)
            senders_by_event[event].update(proof.stay.senders)
    return events


def _installations(proofs: Iterable[Proof]) -> int:
    return len({proof.record.installation.id for proof in proofs})
