"""The stored verdicts over a range of days: what a report says, before it has a format."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import Connection

from sweepwatch.errors import Problem
from sweepwatch.policy import PolicyHistory
from sweepwatch.reports.holds.gaps import within
from sweepwatch.reports.holds.hidden import Hidden
from sweepwatch.reports.holds.proof import LOST, HoldTotals, Proof, prove, total
from sweepwatch.reports.record import Record
from sweepwatch.reports.records import Subject, read_records
from sweepwatch.reports.shelf import Shelf
from sweepwatch.reports.span import Span
from sweepwatch.reports.tally import Tally
from sweepwatch.reports.waivers import WaiverHistory
from sweepwatch.store import Database
from sweepwatch.store.configuration.inventory_import import inventory_shrunk
from sweepwatch.store.configuration.policies import read_policies
from sweepwatch.store.database import revisions
from sweepwatch.store.evidence.uptime import outages
from sweepwatch.store.queries import history
from sweepwatch.store.sealing.seal import Removal, present_seal, removals
from sweepwatch.timeline import Description
from sweepwatch.times import FOREVER, TimeRange, merge

ORDINARY = Subject()


@dataclass
class Audit:
    span: Span
    made_at: float
    subject: Subject
    policies: PolicyHistory
    waivers: WaiverHistory
    tally: Tally
    has_inventory: bool
    inventory_shrunk_at: float | None  # if it was short during the range, and its rows are not back
    outages: list[TimeRange]
    pruned_before: float
    seal: str
    erasures: Sequence[Removal]
    unjudged: int  # machines of the whole store on which judging has failed
    hold_began: float | None  # in the report on one hold
    what_if: Sequence[str] = ()  # the parts of the configuration that are only being tried
    records: Iterable[Record] = ()  # worst first
    runners: Counter[tuple[str, str]] = field(default_factory=Counter)  # without findings, by group and outcome
    proofs: list[Proof] = field(default_factory=list)  # those with a loss first
    left_out: list[Description] = field(default_factory=list)  # held machines, of which only the number may be shown

    @cached_property
    def hold_totals(self) -> HoldTotals:
        return total(self.proofs)

    @property
    def is_proof(self) -> bool:
        """Whether the report is about one hold, so that it opens with whether anything was lost."""
        return self.subject.hold is not None


def hold_began(connection: Connection, hold: str) -> float:
    """Return when a hold was placed. A store's first holds cover the past too, so a machine may have joined earlier."""
    placed_at = [change.at for change in read_policies(connection).hold_changes if change.hold.name == hold]
    if not placed_at:  # the holds are not listed: a slip of the keyboard must not put their names in a log
        raise Problem(f"the store has never had a hold named {hold!r}")
    return min(*placed_at, history.first_held(connection, hold) or FOREVER)


def audit(
    database: Database, span: Span, now: float, subject: Subject = ORDINARY, hidden: Hidden | None = None
) -> Audit:
    """The store must have been judged up to the end of the range.

    For a what-if on a copy, `hidden` has the machines that the real store hides.
    """
    downtime = outages(database, *span, now)
    with database.reading() as connection:
        policies = read_policies(connection)
        _check_groups(subject, policies)
        waivers = WaiverHistory(policies.waivers, span.end)
        report = Audit(
            span,
            now,
            subject,
            policies,
            waivers,
            Tally(len(span.day_ends()), waivers),
            has_inventory=history.had_inventory(connection, span.end),
            inventory_shrunk_at=_inventory_shrunk_at(connection, span),
            outages=downtime,
            pruned_before=revisions(connection).pruned_before,
            seal=present_seal(connection),
            erasures=[removal for removal in removals(connection) if removal.kind == "forgotten"],
            unjudged=history.count_unjudged(connection),
            hold_began=None if subject.hold is None else hold_began(connection, subject.hold),
        )
        hidden = hidden or Hidden()
        hidden.add_from(connection, span)
        _add_records(connection, report, hidden)
    if report.is_proof:
        held = merge((proof.since, proof.until) for proof in report.proofs)
        report.outages = [outage for since, until in held for outage in within(downtime, since, until)]
    return report


def _inventory_shrunk_at(connection: Connection, span: Span) -> float | None:
    state = revisions(connection)
    was_short = state.inventory_shrunk_at <= span.end and inventory_shrunk(state, span.start)
    return state.inventory_shrunk_at if was_short else None


def _check_groups(subject: Subject, policies: PolicyHistory) -> None:
    versions = (*policies.groups.versions, *policies.groups.in_force)
    groups = {group.name for version in versions for group in version.items}
    if unknown := set(subject.groups) - groups:
        raise Problem(f"there is no group named {unknown.pop()!r}; there are {', '.join(sorted(groups))}")


def _add_records(connection: Connection, report: Audit, hidden: Hidden) -> None:
    report.records = shelf = Shelf()
    for record in read_records(connection, report.span, report.subject, report.policies):
        if not report.subject.sees_holds and (record.installation in hidden or record.last.hidden):
            report.left_out.append(record.installation)
            continue
        if record.has_lost_contact and not record.last.holds:  # no waiver covers a held machine
            record.contact_waiver = report.waivers.of_lost_contact(record.installation.labels(), report.span.end)
        if record.last.ephemeral and not record.episodes and not record.stays:
            report.runners[record.last.group, record.outcome] += 1
            continue
        report.tally.add(record)
        shelf.add(record)
        report.proofs += [prove(connection, record, stay, report.span, report.outages) for stay in record.stays]
    report.proofs.sort(key=_losses_first)


def _losses_first(proof: Proof) -> tuple[bool, str, str]:
    return proof.answer != LOST, proof.record.installation.host or "~", proof.record.installation.id
