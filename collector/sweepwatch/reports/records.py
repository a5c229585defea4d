"""Reads the record of every installation that a report is about."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from sweepwatch.policy import PolicyHistory
from sweepwatch.reports.episodes import Phase
from sweepwatch.reports.evidence import add_evidence, doubt_days_without_policy, doubt_pruned_days
from sweepwatch.reports.holds.placing import excused_phases
from sweepwatch.reports.holds.stays import Stay, find_stays, join_stays
from sweepwatch.reports.record import Record
from sweepwatch.reports.span import Span
from sweepwatch.reports.trace import Extent, trace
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


def read_records(connection: Connection, span: Span, subject: Subject, policies: PolicyHistory) -> list[Record]:
    day_ends = span.day_ends()
    records: dict[str, Record] = {}
    for families in history.all_families(connection):
        ever_held = history.ever_held(connection, families)
        holds_by_id = _read_holds(connection, ever_held, span, subject, policies)
        chosen = ever_held if subject.hold else families
        prunings = history.prunings(connection, chosen, span.start)
        traced = {}
        for id, past in history.histories(connection, chosen, *span).items():
            stays, excused = holds_by_id.get(id, _Holds())
            times = [(stay.since, stay.until) for stay in stays] if subject.hold else None
            record = trace(past, day_ends, Extent(subject.groups, times), excused)
            if record is None:
                continue
            record.stays = stays
            if pruning := prunings.get(id):
                if subject.hold:  # the days before the hold are no part of its report
                    pruning = pruning._replace(first_seen=stays[0].since)
                doubt_pruned_days(record, pruning, day_ends)
            traced[id] = record
        add_evidence(connection, list(traced.values()), span, policies)
        records |= traced
    _join_rows(records, history.successors(connection, *span))
    doubt_days_without_policy(list(records.values()), policies, day_ends)
    return list(records.values())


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
        found[id] = _Holds(in_report, excused)
    return found


def _join_rows(records: dict[str, Record], successors: Mapping[tuple[str, float], str]) -> None:
    """Until a listed machine first reports, its inventory row has a record of its own. Give that to the machine."""
    for id, row in list(records.items()):
        successor = successors.get((id, row.intervals[-1].until)) if row.intervals else None
        machine = records.get(successor) if successor else None
        if machine is None or (machine.intervals and _overlap(row, machine)):
            continue
        del records[id]
        machine.days = [own or listed for own, listed in zip(machine.days, row.days, strict=True)]
        machine.intervals = sorted([*row.intervals, *machine.intervals], key=lambda interval: interval.since)
        machine.stays = join_stays([*row.stays, *machine.stays])
        machine.unknown_days = min(row.unknown_days, machine.unknown_days)


def _overlap(row: Record, machine: Record) -> bool:
    """Whether the machine was already reporting, under a name that the row did not match, on one of the row's days."""
    reported_earlier = machine.intervals[0].since < row.intervals[-1].until
    return reported_earlier and any(listed and own for listed, own in zip(row.days, machine.days, strict=True))
