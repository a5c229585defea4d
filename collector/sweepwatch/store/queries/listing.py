"""Lists of the present verdicts, and the verdict that an id leads to."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, func, select, tuple_

from sweepwatch.store import tables
from sweepwatch.store.encoding import decode
from sweepwatch.store.queries.filters import Filters, conditions, live_in_order
from sweepwatch.store.queries.scope import Scope
from sweepwatch.verdicts import Verdict

BATCH_SIZE = 1_000
Position = Sequence[Any]  # an installation's values for the columns of an order


class Order(StrEnum):
    ID = "id"
    WORST = "worst"


class Found(NamedTuple):
    family: str
    verdict: Verdict


class VerdictBatch(NamedTuple):
    verdicts: list[Verdict]
    next_after: Position | None  # None for the last batch


def sort_columns(scope: Scope, order: Order) -> list[ColumnElement[Any]]:
    installation = scope.installations.c
    return [installation.rank, installation.host, installation.id] if order == Order.WORST else [installation.id]


def count(scope: Scope, filters: Filters) -> int:
    query = select(func.count()).select_from(scope.installations).where(*conditions(scope, filters))
    return scope.connection.scalar(query) or 0


def page(scope: Scope, filters: Filters, size: int, offset: int) -> list[Verdict]:
    """Return one numbered page of the list, worst first."""
    rows = scope.connection.execute(_keys(scope, filters, Order.WORST).limit(size).offset(offset))
    return _verdicts(scope, [(row[0], row[-1]) for row in rows])


def batch(scope: Scope, filters: Filters, order: Order, size: int, after: Position | None) -> VerdictBatch:
    """Return the installations that follow a position, or the first ones."""
    query = _keys(scope, filters, order).limit(size + 1)
    if after:
        query = query.where(tuple_(*sort_columns(scope, order)) > tuple_(*after))
        if order == Order.WORST and not filters.q:  # or each batch of a long list would scan the whole fleet
            query = query.where(live_in_order(scope))
    rows = scope.connection.execute(query).all()
    verdicts = _verdicts(scope, [(row[0], row[-1]) for row in rows[:size]])
    return VerdictBatch(verdicts, tuple(rows[size - 1][1:]) if len(rows) > size else None)


def walk(scope: Scope, filters: Filters) -> Iterator[Verdict]:
    """Yield the whole list, worst first, with only a batch of it in memory."""
    after = None
    while True:
        verdicts, after = batch(scope, filters, Order.WORST, BATCH_SIZE, after)
        yield from verdicts
        if after is None:
            return


def position(scope: Scope, order: Order, installation_id: str) -> Position | None:
    """Return where an installation now stands in an order."""
    query = select(*sort_columns(scope, order)).where(scope.installations.c.id == installation_id)
    row = scope.connection.execute(query).first()
    return tuple(row) if row else None


def _keys(scope: Scope, filters: Filters, order: Order) -> Select[Any]:
    """Select the family and then the order's columns, of which the last is the id."""
    columns = sort_columns(scope, order)
    return select(scope.installations.c.family, *columns).where(*conditions(scope, filters)).order_by(*columns)


def _verdicts(scope: Scope, keys: Sequence[tuple[str, str]]) -> list[Verdict]:
    """Read the verdict of each family and id. Sorting them along with their keys would move every body."""
    families = {family for family, _ in keys}
    rows = scope.connection.execute(select(scope.verdicts).where(scope.verdicts.c.family.in_(families)))
    bodies = {(row.family, row.id): row.body for row in rows}
    return [decode(bodies[key]) for key in keys]


def find(scope: Scope, id: str) -> Found | None:
    """Find an installation by any id that was ever shown for it: its own, a sender's, or an inventory row's."""
    if found := _by_own_id(scope, id) or _by_sender(scope, id):
        return found
    match = tables.matches.c
    latest_match = select(match.installation).where(match.row == id).order_by(match.until.desc(), match.since.desc())
    if matched_id := scope.connection.scalar(latest_match.limit(1)):
        return _by_own_id(scope, matched_id) or _by_sender(scope, matched_id)
    return None


def _by_own_id(scope: Scope, id: str) -> Found | None:
    installation, verdict = scope.installations.c, scope.verdicts.c
    query = select(verdict.family, verdict.body).where(verdict.family == installation.family, verdict.id == id)
    row = scope.connection.execute(query.where(installation.id == id)).first()
    return Found(row.family, decode(row.body)) if row else None


def _by_sender(scope: Scope, id: str) -> Found | None:
    """Find the installation that has the sender of that id, or else the first sender of the family of that id."""
    senders, verdicts = tables.senders.c, scope.verdicts.c
    query = select(senders.family, senders.number).where((senders.id == id) | (senders.family == id))
    sender = scope.connection.execute(query.order_by(senders.id != id, senders.number).limit(1)).first()
    if sender is None:
        return None
    for body in scope.connection.scalars(select(verdicts.body).where(verdicts.family == sender.family)).all():
        verdict = decode(body)
        if sender.number in verdict.installation.senders:
            return Found(sender.family, verdict)
    return None
