"""Who sees what. This is the one place that keeps held machines from readers who may not know of them.

A query takes a `Scope`, and reads its tables from there. For a reader of holds they are the store's own. Every other
reader gets tables of the same columns, from which these rows are missing:

| The machine                      | What is missing                                                          |
|----------------------------------|--------------------------------------------------------------------------|
| Is held, or has been released    | All of it, its past too, until the usual period is seen on it            |
| Shows again after a hold         | The statuses, findings and evidence from `hidden_from` to the hold's end |

A test fails if another query names one of these tables itself.
"""

from collections.abc import Sequence

from sqlalchemy import (
    Column,
    CompoundSelect,
    Connection,
    FromClause,
    Table,
    exists,
    false,
    func,
    select,
    union,
)

from sweepwatch.evidence import Fact, Scan
from sweepwatch.store import tables
from sweepwatch.store.queries.history import History, histories
from sweepwatch.times import FOREVER
from sweepwatch.verdicts import LOST_CONTACT_RULE, Interval, Reason, State

_installations, _statuses, _findings, _holds = (
    table.c for table in (tables.installations, tables.statuses, tables.findings, tables.holds)
)


def _of_shown_machines(table: Table, installation_id: Column[str]) -> FromClause:
    is_hidden = exists().where(
        _installations.family == table.c.family, _installations.id == installation_id, _installations.hidden
    )
    return select(table).where(~is_hidden).subquery()


def _hidden_ids() -> CompoundSelect[str]:
    """Select each id under which a hidden machine has a past: its own, its rows', and those of its former parts."""
    hidden = select(_installations.family, _installations.id).where(_installations.hidden).subquery().c
    matches, senders = tables.matches.c, tables.senders.c
    rows = select(matches.row).where(matches.family == hidden.family, matches.installation == hidden.id)
    parts = select(senders.id).where(senders.family == hidden.family)
    shown = tables.installations.alias().c
    return union(
        select(hidden.id),
        rows.where(~exists().where(shown.id == matches.row, ~shown.hidden)),
        parts.where(~exists().where(shown.id == senders.id, ~shown.hidden)),
    )


def _shown_statuses() -> FromClause:
    began_while_hidden = exists().where(
        _holds.family == _statuses.family,
        _holds.installation == _statuses.installation,
        (_statuses.since >= _holds.hidden_from) & (_statuses.since < _holds.until),
    )
    is_shown = ~_statuses.hidden, _statuses.installation.not_in(_hidden_ids()), ~began_while_hidden
    return select(tables.statuses).where(*is_shown).subquery()


_SHOWN: dict[Table, FromClause] = {
    tables.installations: select(tables.installations).where(~_installations.hidden).subquery(),
    tables.verdicts: _of_shown_machines(tables.verdicts, tables.verdicts.c.id),
    tables.exposure: _of_shown_machines(tables.exposure, tables.exposure.c.id),
    tables.findings: _of_shown_machines(tables.findings, _findings.installation),
    tables.statuses: _shown_statuses(),
    tables.holds: select(tables.holds).where(false()).subquery(),
}


class Scope:
    """The store as one reader may see it."""

    def __init__(self, connection: Connection, *, sees_holds: bool) -> None:
        def shown(table: Table) -> FromClause:
            return table if sees_holds else _SHOWN[table]

        self.connection = connection
        self.sees_holds = sees_holds
        self.installations = shown(tables.installations)
        self.verdicts = shown(tables.verdicts)
        self.exposure = shown(tables.exposure)
        self.statuses = shown(tables.statuses)
        self.holds = shown(tables.holds)
        findings = shown(tables.findings)
        self.open_findings = select(findings).where(findings.c.until == FOREVER).subquery()

    def facts(self, family: str, installation_id: str, senders: Sequence[int]) -> FromClause:
        """Return the table of one installation's evidence. A sender may have been held as an installation itself."""
        facts, sender = tables.facts.c, tables.senders.c
        former_ids = self.connection.scalars(select(sender.id).where(sender.number.in_(senders)))
        query = select(tables.facts).where(facts.sender.in_(senders))
        for start, end in self._hidden_times(family, [installation_id, *former_ids]):
            query = query.where((facts.at < start) | (facts.at >= end))
        return query.subquery()

    def without_hidden_losses(self, family: str, installation_id: str, facts: Sequence[Fact]) -> list[Fact]:
        """Return the facts, less the losses under a hold that scans go on repeating after it."""
        hidden_times = self._hidden_times(family, [installation_id])
        shown = []
        for fact in facts:
            if isinstance(fact, Scan) and fact.previous_at is not None and (fact.vanished or fact.found_again):
                missed_at = fact.vanished_at or fact.at
                if any(fact.previous_at < end and start <= missed_at for start, end in hidden_times):
                    fact = fact._replace(vanished=None, found_again=None, previous_at=None, vanished_at=None)
            shown.append(fact)
        return shown

    def history(self, family: str, installation_id: str, start: float, end: float) -> History:
        """Return one installation's statuses and findings between two times."""
        history = histories(self.connection, [family], start, end)[installation_id]
        states, phases = history.states, history.phases
        for hidden_from, hidden_until in self._hidden_times(family, [installation_id]):
            states = [part for interval in states for part in _outside(interval, hidden_from, hidden_until)]
            phases = [phase for phase in phases if phase.until <= hidden_from or phase.since >= hidden_until]
        return history._replace(states=states, phases=phases)

    def _hidden_times(self, family: str, ids: Sequence[str]) -> list[tuple[float, float]]:
        if self.sees_holds:
            return []
        query = select(_holds.hidden_from, _holds.until)
        rows = self.connection.execute(query.where(_holds.family == family, _holds.installation.in_(ids)))
        return [(0 if until == FOREVER else hidden_from, until) for hidden_from, until in rows]


def _outside(interval: Interval[State], start: float, end: float) -> list[Interval[State]]:
    """Return the parts of an interval that lie before `start` and after `end`."""
    before = interval._replace(until=min(interval.until, start))
    after = interval._replace(since=max(interval.since, end))
    return [part for part in (before, after) if part.since < part.until]


def count_hold_findings(connection: Connection) -> dict[tuple[str, str], int]:
    """Count the hidden machines' unwaived findings, by rule and severity. Any reader may know that much.

    A lost machine counts as a finding. One that waits for a sweep does not.
    """
    is_hidden = exists().where(
        _installations.family == _findings.family, _installations.id == _findings.installation, _installations.hidden
    )
    is_due = (_findings.until == FOREVER) & ~_findings.waived & ~_findings.awaits_sweep
    query = select(_findings.rule, _findings.severity, func.count()).group_by(_findings.rule, _findings.severity)
    counts = {(rule, severity): count for rule, severity, count in connection.execute(query.where(is_due, is_hidden))}
    if lost := connection.scalar(select(func.count()).where(_installations.hidden, _installations.lost)):
        counts[LOST_CONTACT_RULE, "warning"] = lost
    return counts


def count_unjudged(connection: Connection) -> int:
    """Count the installations that could not be judged. That includes the hidden, as most are while a hold exists."""
    return connection.execute(select(func.count()).where(_installations.reason == Reason.INTERNAL_ERROR)).scalar_one()
