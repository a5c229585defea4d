"""Reads the record of every installation that a report is about, a few at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from sweepwatch.policy import PolicyHistory
from sweepwatch.progress import progress_bar
from sweepwatch.reports.days import record_of
from sweepwatch.reports.evidence import add_evidence, doubt_days_without_policy, doubt_pruned_days
from sweepwatch.reports.extent import Extent
from sweepwatch.reports.findings import Phase
from sweepwatch.reports.holds.placing import excused_phases
from sweepwatch.reports.holds.stays import Stay, find_stays, join_stays
from sweepwatch.reports.record import Record
from sweepwatch.reports.span import Span
from sweepwatch.store.queries import history
from sweepwatch.times import FOREVER


class Subject(NamedTuple):
    """Which machines a report is about. By default, that is all that an ordinary reader may see."""

    groups: Collection[str] = ()
    hold: str | None = None
    with_holds: bool = False

    @property
    def sees_holds(self) -> bool:
        return self.with_holds or self.hold is not None

    def covers(self, stay: Stay) -> bool:
        """Whether the report gives this stay's proof. One hold's report tells of no other."""
        return stay.name == self.hold if self.hold else self.with_holds


class _Holds(NamedTuple):
    """What holds mean for one installation."""

    stays: Sequence[Stay] = ()  # those that touch the range, and that the report is about
    excused: Sequence[Phase] = ()


def read_records(connection: Connection, span: Span, subject: Subject, policies: PolicyHistory) -> Iterator[Record]:
    """Until a listed machine first reports, its inventory row has a record of its own. That is given to the machine."""
    joined_rows: set[str] = set()
    done = 0
    with progress_bar("Reading", history.count_families(connection)) as show:
        for families in history.reporting_families(connection):
            machines = _read(connection, families, span, subject, policies)
            successors = history.successors(connection, families, *span)
            rows = _read(connection, sorted({id for id, _ in successors} - joined_rows), span, subject, policies)
            joined_rows.update(_join_rows(rows, machines, successors))
            yield from machines.values()
            show(done := done + len(families))
        for families in history.listed_families(connection):
            yield from _read(connection, sorted(set(families) - joined_rows), span, subject, policies).values()
            show(done := done + len(families))


def _read(
    connection: Connection, families: Sequence[str], span: Span, subject: Subject, policies: PolicyHistory
) -> dict[str, Record]:
    """Return the records of these families' installations, by id."""
    day_ends = span.day_ends()
    ever_held = history.ever_held(connection, families)
    holds_by_id = _read_holds(connection, ever_held, span, subject, policies)
    chosen = ever_held if subject.hold else families
    prunings = history.prunings(connection, chosen, span.start)
    records = {}
    for id, past in history.histories(connection, chosen, *span).items():
        stays, excused = holds_by_id.get(id, _Holds())
        times = [(stay.since, stay.until) for stay in stays] if subject.hold else None
        record = record_of(past, span, Extent(subject.groups, times, excused))
        if record is None:
            continue
        record.stays = stays
        if pruning := prunings.get(id):
            if subject.hold:  # the days before the hold are no part of its report
                pruning = pruning._replace(first_seen=stays[0].since)
            doubt_pruned_days(record, pruning, day_ends)
        records[id] = record
    doubt_days_without_policy(list(records.values()), policies, day_ends)
    add_evidence(connection, list(records.values()), span, policies)
    return records


def _read_holds(
    connection: Connection, families: Sequence[str], span: Span, subject: Subject, policies: PolicyHistory
) -> dict[str, _Holds]:
    """A stay may have begun long before the range, and one that began after it may excuse a finding in it."""
    if not families:
        return {}
    hold_phases = history.hold_phases(connection, families)
    found = {}
    for id, past in history.histories(connection, families, 0, FOREVER).items():
        stays = find_stays(past.states, hold_phases[id], policies)
        excused = [phase for stay in stays for phase in excused_phases(connection, past.phases, stay, span.end)]
        in_report = [stay for stay in stays if subject.covers(stay) and span.touches(stay.since, stay.until)]
        found[id] = _Holds(in_report, tuple(excused))
    return found


def _join_rows(
    rows: Mapping[str, Record], machines: Mapping[str, Record], successors: Mapping[tuple[str, float], str]
) -> list[str]:
    """Add each row's time to the machine that took over from it. Return the ids of those rows."""
    joined = []
    for id, row in rows.items():
        successor = successors.get((id, row.intervals[-1].until)) if row.intervals else None
        machine = machines.get(successor) if successor else None
        if machine is None or (machine.intervals and _overlap(row, machine)):
            continue
        joined.append(id)
        machine.days = [own or listed for own, listed in zip(machine.days, row.days, strict=True)]
        machine.intervals = sorted([*row.intervals, *machine.intervals], key=lambda interval: interval.since)
        machine.stays = join_stays([*row.stays, *machine.stays])
        machine.unknown_days = min(row.unknown_days, machine.unknown_days)
    return joined


def _overlap(row: Record, machine: Record) -> bool:
    """Whether the machine was already reporting, under a name that the row did not match, on one of the row's days."""
    reported_earlier = machine.intervals[0].since < row.intervals[-1].until
    return reported_earlier and any(listed and own for listed, own in zip(row.days, machine.days, strict=True))
