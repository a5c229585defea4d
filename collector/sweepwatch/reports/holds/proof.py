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
from sweepwatch.reports.holds.shrinking import Shrunk, UnreportedSweep
from sweepwatch.reports.holds.stays import Stay
from sweepwatch.reports.record import Record
from sweepwatch.reports.span import Span
from sweepwatch.times import DAY, TimeRange, merge

# The answers to "was anything lost?". No scan can know that nothing was.
LOST, NONE_SEEN = "lost", "no_loss_seen"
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
    shrunk: Sequence[Shrunk]
    unreported: Sequence[UnreportedSweep]
    damaged_at: Sequence[float]  # the times of facts that can't be read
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
        return LOST if self.vanished or self.shrunk or any(map(deleted_text, self.sweeps)) else NONE_SEEN

    @property
    def runs(self) -> list[list[Sweep]]:
        """Sweeps in a row that are alike."""
        alike = groupby(self.sweeps, lambda sweep: (sweep.skip_reason, sweep.period_days, deleted_text(sweep)))
        return [list(run) for _, run in alike]


def prove(connection: Connection, record: Record, stay: Stay, span: Span, outages: Sequence[TimeRange]) -> Proof:
    since, until = max(stay.since, span.start), min(stay.until, span.end)
    horizon = min(stay.until + LOOK_AHEAD, span.end)
    facts = read_held_facts(connection, stay, horizon)
    return Proof(
        record,
        stay,
        _placing_in_range(connection, record, stay, span),
        since,
        until,
        sweep_before=next((sweep for sweep in reversed(facts.sweeps) if sweep.at < since), None),
        sweeps=[sweep for sweep in facts.sweeps if since <= sweep.at < until],
        scanned_at=[scan.at for scan in facts.scans if since <= scan.at < until],
        vanished=[loss for loss in facts.vanished if since <= loss.until < until],
        shrunk=[loss for loss in facts.shrunk if stay.held_since <= loss.since and since <= loss.until < until],
        unreported=[sweep for sweep in facts.unreported if since <= sweep.at < until],
        damaged_at=[at for at in facts.damaged_at if since <= at < until],
        gaps=_gaps(facts, since, until, outages),
        unwatched=within(_unwatched(stay, facts, since, horizon), since, until),
    )


def _gaps(facts: HeldFacts, since: float, until: float, outages: Sequence[TimeRange]) -> list[Gap]:
    swept_at = [sweep.at for sweep in facts.sweeps if sweep.at < until]
    return find_gaps(since, until, swept_at, [at for at in facts.used_at if at < until], outages)


def _unwatched(stay: Stay, facts: HeldFacts, since: float, horizon: float) -> list[TimeRange]:
    """Two scans on either side of the stay's start or end vouch for nothing if text went between them."""
    across_the_start = [(loss.since, loss.until) for loss in facts.shrunk if loss.since < stay.held_since]
    losses: list[Vanished | Shrunk] = [*facts.vanished, *facts.shrunk]
    across_the_end = [(loss.since, loss.until) for loss in losses if loss.until >= stay.until]
    return merge([*find_unwatched(since, horizon, facts.scans), *across_the_start, *across_the_end])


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

    answer: str | None  # None if no machine was held
    installations: int
    installations_with_loss: int
    deleted: dict[str, int]
    deleted_by_period: dict[int | None, dict[str, int]]
    counts_not_given: list[str]  # by any sweep
    vanished: int
    shrunk: list[Shrunk]
    unreported_sweeps: int
    damaged_facts: int
    never_reported: int  # installations with no sweep and no scan
    gaps: int
    gap_seconds: float
    unwatched_installations: int
    unwatched_seconds: float
    uncounted_sweeps: int
    not_applied: int  # installations that have yet to show the long period


def total(proofs: Sequence[Proof]) -> HoldTotals:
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

    with_loss = _installations(proof for proof in proofs if proof.answer == LOST)
    heard = _installations(proof for proof in proofs if proof.sweeps or proof.scanned_at)
    return HoldTotals(
        answer=(LOST if with_loss else NONE_SEEN) if proofs else None,
        installations=len(by_installation),
        installations_with_loss=with_loss,
        deleted=deleted_at_least(sweeps),
        deleted_by_period=deleted_by_period(sweeps),
        counts_not_given=[name for name in DELETED_TEXT if all(getattr(sweep, name) is None for sweep in sweeps)],
        vanished=transcripts_in(vanished),
        shrunk=_once_each(proofs, lambda proof: proof.shrunk),
        unreported_sweeps=len(_once_each(proofs, lambda proof: proof.unreported)),
        damaged_facts=len(_once_each(proofs, lambda proof: proof.damaged_at)),
        never_reported=len(by_installation) - heard,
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
