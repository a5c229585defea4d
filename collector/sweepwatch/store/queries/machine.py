"""What one installation's page asks."""

from typing import NamedTuple

from sqlalchemy import FromClause, func, select

from sweepwatch.evidence import Fact
from sweepwatch.store.encoding import decode_fact
from sweepwatch.store.queries.listing import Found
from sweepwatch.store.queries.scope import Scope

READINGS = ("sweep", "scan")
MAX_OTHER_FACTS = 5_000  # on one page. A script can start Claude Code every minute, and each start leaves a fact


class ShownPhase(NamedTuple):
    name: str
    phase: str  # "held", or "released" until the usual period is seen
    since: float
    until: float
    why: str
    min_period_days: int


def hold_phases(scope: Scope, machine: Found) -> list[ShownPhase]:
    """Return each phase of each hold that it was ever under, newest first."""
    hold = scope.holds.c
    query = select(*(hold[name] for name in ShownPhase._fields)).order_by(hold.since.desc(), hold.name)
    query = query.where(hold.family == machine.family, hold.installation == machine.verdict.installation.id)
    return [ShownPhase(*row) for row in scope.connection.execute(query)]


def count_readings(scope: Scope, machine: Found) -> int:
    """Count its sweeps and scans."""
    facts = _facts(scope, machine).c
    return scope.connection.scalar(select(func.count()).where(facts.kind.in_(READINGS))) or 0


def evidence(scope: Scope, machine: Found, size: int, offset: int) -> list[Fact]:
    """Return one page of its sweeps and scans, with the other facts of their time, newest first.

    Each of the other facts is on the page of the first sweep or scan that followed it.
    """
    facts = _facts(scope, machine).c
    newest_first = select(facts.kind, facts.body, facts.at).order_by(
        facts.at.desc(), facts.kind.desc(), facts.sender, facts.key
    )
    readings = scope.connection.execute(newest_first.where(facts.kind.in_(READINGS)).limit(size + 1).offset(offset))
    rows = list(readings)

    others = newest_first.where(facts.kind.not_in(READINGS)).limit(MAX_OTHER_FACTS)
    if offset and rows:
        others = others.where(facts.at <= rows[0].at)
    if len(rows) > size:
        first_of_next_page = rows.pop()
        others = others.where(facts.at > first_of_next_page.at)
    rows += scope.connection.execute(others)
    rows.sort(key=lambda row: (row.at, row.kind), reverse=True)
    found = [decode_fact(row.kind, row.body) for row in rows]
    return scope.without_hidden_losses(machine.family, machine.verdict.installation.id, found)


def _facts(scope: Scope, machine: Found) -> FromClause:
    installation = machine.verdict.installation
    return scope.facts(machine.family, installation.id, installation.senders)
