"""The stored verdicts over a range of days: what a report says, before it has a format."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import Connection

from sweepwatch.errors import Problem
from sweepwatch.policy import PolicyHistory
from sweepwatch.reports.holds.hidden import Hidden
from sweepwatch.reports.holds.proof import Proof, prove
from sweepwatch.reports.record import OUTCOMES, Record
from sweepwatch.reports.records import Subject, read_records
from sweepwatch.reports.span import Span
from sweepwatch.store import Database
from sweepwatch.store.configuration.policies import read_policies
from sweepwatch.store.database import revisions
from sweepwatch.store.evidence.uptime import outages
from sweepwatch.store.queries import history
from sweepwatch.store.sealing.seal import Removal, present_seal, removals
from sweepwatch.timeline import Description

ORDINARY = Subject()


@dataclass
class Audit:
    span: Span
    made_at: float
    subject: Subject
    policies: PolicyHistory
    has_inventory: bool
    outages: list[tuple[float, float]]
    pruned_before: float
    seal: str
    erasures: Sequence[Removal]
    what_if: Sequence[str] = ()  # the parts of the configuration that are only being tried
    records: list[Record] = field(default_factory=list)  # worst first
    runners: Counter[tuple[str, str]] = field(default_factory=Counter)  # without findings, by group and outcome
    proofs: list[Proof] = field(default_factory=list)
    left_out: list[Description] = field(default_factory=list)  # held machines, of which only the number may be shown

    @cached_property
    def outcomes(self) -> dict[str, int]:
        counts = Counter(record.outcome for record in self.records)
        return {outcome: counts[outcome] for outcome in OUTCOMES}

    @cached_property
    def days(self) -> list[Counter[str]]:
        """The installations on each day, by status."""
        indexes = range(len(self.span.day_ends()))
        return [Counter([day.status for record in self.records if (day := record.days[index])]) for index in indexes]

    @property
    def is_proof(self) -> bool:
        """Whether the report is about holds alone, so that it opens with whether anything was lost."""
        return self.subject.hold is not None


def audit(
    database: Database, span: Span, now: float, subject: Subject = ORDINARY, hidden: Hidden | None = None
) -> Audit:
    """The store must have been judged up to the end of the range.

    For a what-if on a copy, `hidden` has the machines that the real store hides.
    """
    downtime = outages(database, *span, now)
    with database.reading() as connection:
        policies = read_policies(connection)
        _check_names(subject, policies)
        report = Audit(
            span,
            now,
            subject,
            policies,
            has_inventory=history.had_inventory(connection, span.end),
            outages=downtime,
            pruned_before=revisions(connection).pruned_before,
            seal=present_seal(connection),
            erasures=[removal for removal in removals(connection) if removal.kind == "forgotten"],
        )
        records = read_records(connection, span, subject, policies)
        if not subject.sees_holds:
            hidden = hidden or Hidden()
            hidden.add_from(connection, span)
            report.left_out = [record.installation for record in records if record.installation in hidden]
            records = [record for record in records if record.installation not in hidden]
        _add_records(connection, report, records)
    return report


def _check_names(subject: Subject, policies: PolicyHistory) -> None:
    versions = (*policies.groups.versions, *policies.groups.in_force)
    groups = {group.name for version in versions for group in version.items}
    if unknown := set(subject.groups) - groups:
        raise Problem(f"there is no group named {unknown.pop()!r}; there are {', '.join(sorted(groups))}")
    # Unlike the groups, the holds are not listed: a slip of the keyboard must not put their names in a log.
    if subject.hold is not None and all(hold.name != subject.hold for hold in policies.holds.every_item()):
        raise Problem(f"the store has never had a hold named {subject.hold!r}")


def _add_records(connection: Connection, report: Audit, records: Iterable[Record]) -> None:
    for record in records:
        if record.last.ephemeral and not record.episodes and not record.stays:
            report.runners[record.last.group, record.outcome] += 1
        else:
            report.records.append(record)
    report.records.sort(key=_worst_first)
    for record in report.records:
        report.proofs += [prove(connection, record, stay, report.span, report.outages) for stay in record.stays]


def _worst_first(record: Record) -> tuple[int, str, str]:
    return list(OUTCOMES).index(record.outcome), record.installation.host or "~", record.installation.id
