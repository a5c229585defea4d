"""Queries on the past: the stored statuses, findings and holds, and the evidence behind them.

They see held machines too. A caller that serves an ordinary reader must leave out `hidden_installations`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, bindparam, exists, func, select

from sweepwatch.errors import Problem
from sweepwatch.evidence import Activity, Fact, Scan
from sweepwatch.store import tables
from sweepwatch.store.database import batched
from sweepwatch.store.encoding import decode, decode_fact
from sweepwatch.timeline import Description
from sweepwatch.timeline.holds import HoldPhase, Phase
from sweepwatch.times import DAY, day_of
from sweepwatch.verdicts import Finding, Interval, Managed, Reason, State

statuses, findings, holds, facts = tables.statuses.c, tables.findings.c, tables.holds.c, tables.facts.c
BATCH = 250  # families that are read at once
_UNREADABLE = (ValueError, TypeError, LookupError, msgspec.MsgspecError)
_HAS_SENDERS = exists().where(tables.senders.c.family == tables.families.c.id)
_SCAN_AT = (
    select(facts.body)
    .where(facts.sender.in_(bindparam("senders", expanding=True)), facts.day >= bindparam("day"))
    .where(facts.at == bindparam("at"), facts.kind == "scan")
    .order_by(facts.sender, facts.key)
)


class History(NamedTuple):
    """One installation's intervals that touch a range, oldest first. Their ends may lie outside it."""

    states: list[Interval[State]]
    phases: list[Interval[Finding]]


class SweepOrScan(NamedTuple):
    """A sweep or a scan."""

    at: float
    is_scan: bool
    period_days: int | None  # None unless it was complete


class Damaged(NamedTuple):
    """A stored fact that can't be read."""

    at: float


class PrunedHistory(NamedTuple):
    """The time from which a family's evidence and history have been deleted."""

    first_seen: float
    before: float


def count_families(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(tables.families)) or 0


def reporting_families(connection: Connection) -> Iterator[Sequence[str]]:
    """Yield the ids of the families that have senders, a few at a time."""
    return _families(connection, _HAS_SENDERS)


def listed_families(connection: Connection) -> Iterator[Sequence[str]]:
    """Yield the ids of the families that are rows of the inventory, a few at a time."""
    return _families(connection, ~_HAS_SENDERS)


def _families(connection: Connection, condition: ColumnElement[bool]) -> Iterator[Sequence[str]]:
    id = tables.families.c.id
    query = select(id).where(condition).order_by(id).limit(BATCH)
    ids = connection.scalars(query).all()
    while ids:
        yield ids
        ids = connection.scalars(query.where(id > ids[-1])).all()


def histories(connection: Connection, families: Sequence[str], start: float, end: float) -> dict[str, History]:
    """Return the history of each installation of these families, by its id."""
    found: dict[str, History] = defaultdict(lambda: History([], []))
    query = select(tables.statuses).where(statuses.family.in_(families), statuses.until > start, statuses.since <= end)
    for row in connection.execute(query.order_by(statuses.family, statuses.until)).all():
        found[row.installation].states.append(Interval(_state(row), row.since, row.until))
    query = select(tables.findings).where(findings.family.in_(families), findings.until > start, findings.since <= end)
    for row in connection.execute(query.order_by(findings.since, findings.rule, findings.reason)).all():
        found[row.installation].phases.append(Interval(_judged(row), row.since, row.until))
    return found


def _state(row: Row[Any]) -> State:
    return State(
        _judged(row),
        row.group_name,
        row.status,
        row.reason,
        row.ephemeral,
        row.retired,
        holds=tuple(row.holds.split("\n")) if row.holds else (),
        hidden=row.hidden,
        management=row.management or Managed.UNPROVEN,
    )


def _judged(row: Row[Any]) -> Any:
    try:
        return decode(row.body)
    except _UNREADABLE:
        raise Problem("a stored verdict is damaged; sweepwatch rejudge rebuilds it from the evidence") from None


def _fact(kind: str, body: str, at: float) -> Fact | Damaged:
    try:
        fact: Fact = decode_fact(kind, body)
        msgspec.convert(tuple(fact), type(fact))  # checks the type of each field
    except _UNREADABLE:
        return Damaged(at)
    return fact


def facts_of(connection: Connection, sender: int, since: float, until: float) -> list[Fact | Damaged]:
    """Return a sender's facts from `since` up to, but not including, `until`. They come in no order."""
    query = select(facts.kind, facts.body, facts.at).where(facts.sender == sender, facts.day >= day_of(since))
    return [_fact(*row) for row in connection.execute(query.where(facts.at >= since, facts.at < until))]


def count_unjudged(connection: Connection) -> int:
    """Count the installations on which judging has failed."""
    has_failed = tables.installations.c.reason == Reason.INTERNAL_ERROR
    return connection.scalar(select(func.count()).where(has_failed)) or 0


def first_held(connection: Connection, hold: str) -> float | None:
    """Return when the first machine that has reported came under that hold."""
    has_reported = exists().where(tables.senders.c.family == holds.family)
    return cast(float | None, connection.scalar(select(func.min(holds.since)).where(holds.name == hold, has_reported)))


def ever_held(connection: Connection, families: Sequence[str]) -> list[str]:
    """Return those of the families that were at some time under a hold."""
    return sorted(set(connection.scalars(select(holds.family).where(holds.family.in_(families)))))


def hold_phases(connection: Connection, families: Sequence[str]) -> dict[str, list[HoldPhase]]:
    """Return every phase of every hold, oldest first, by installation."""
    found = defaultdict(list)
    query = select(tables.holds).where(holds.family.in_(families)).order_by(holds.since, holds.until, holds.name)
    for row in connection.execute(query):
        phase = HoldPhase(
            row.name, Phase(row.phase), row.since, row.why, row.min_period_days, row.hidden_from, row.until
        )
        found[row.installation].append(phase)
    return found


def hidden_installations(connection: Connection, start: float, end: float) -> list[Description]:
    """Return each description that the installations had in the range which were hidden at some time in it."""
    was_hidden = holds.hidden_from <= end, holds.until > start
    same_installation = statuses.family == holds.family, statuses.installation == holds.installation
    query = select(statuses.body).where(*was_hidden, *same_installation, statuses.since <= end, statuses.until > start)
    return [_judged(row) for row in connection.execute(query.distinct())]


def prunings(connection: Connection, families: Sequence[str], start: float) -> dict[str, PrunedHistory]:
    """Return, by installation, what has been pruned of these families, if it reaches past `start`."""
    family, senders = tables.families.c, tables.senders.c
    first_seen = select(func.min(senders.first_at)).where(senders.family == family.id).scalar_subquery()
    query = select(family.id, first_seen, family.base).where(family.id.in_(families), family.base.is_not(None))
    by_family = {id: PrunedHistory(first, decode(base).at) for id, first, base in connection.execute(query)}
    pruned = [id for id, pruning in by_family.items() if pruning.before > start]
    if not pruned:
        return {}
    members = select(statuses.family, statuses.installation).where(statuses.family.in_(pruned)).distinct()
    return {installation: by_family[id] for id, installation in connection.execute(members)}


def successors(
    connection: Connection, families: Sequence[str], start: float, end: float
) -> dict[tuple[str, float], str]:
    """Return the installations of these families that took over from an inventory row, by the row's id and the time."""
    matches = tables.matches.c
    query = select(matches.row, matches.since, matches.installation).where(matches.family.in_(families))
    rows = connection.execute(query.where(matches.since.between(start, end)))
    return {(row, since): installation for row, since, installation in rows}


def had_inventory(connection: Connection, end: float) -> bool:
    return bool(connection.scalar(select(exists().where(tables.inventory.c.since <= end))))


def readings(connection: Connection, senders: Sequence[int], start: float, end: float) -> dict[int, list[SweepOrScan]]:
    """Return the sweeps and scans in the range, by sender."""
    found = defaultdict(list)
    in_range = facts.day >= day_of(start), facts.at.between(start, end), facts.kind.in_(("sweep", "scan"))
    query = select(facts.sender, facts.at, facts.kind, facts.period_days).where(*in_range)
    for batch in batched(senders):
        for sender, at, kind, period_days in connection.execute(query.where(facts.sender.in_(batch))).all():
            found[sender].append(SweepOrScan(at, kind == "scan", period_days))
    return found


def first_shown(
    connection: Connection, senders: Sequence[int], min_days: int, start: float, end: float
) -> float | None:
    """Return when a complete sweep or scan in the range first showed a period of at least `min_days`."""
    in_range = facts.day >= day_of(start), facts.at.between(start, end)
    query = select(func.min(facts.at)).where(facts.sender.in_(senders), *in_range, facts.period_days >= min_days)
    return cast(float | None, connection.scalar(query))


def scan_at(connection: Connection, senders: Sequence[int], at: float) -> Scan | None:
    """Return the scan of that moment, if there is one that can be read."""
    body = connection.scalar(_SCAN_AT, {"senders": list(senders), "day": day_of(at), "at": at})
    scan = _fact("scan", body, at) if body else None
    return scan if isinstance(scan, Scan) else None


def last_seen(connection: Connection, senders: Sequence[int], end: float) -> dict[int, float]:
    """Return when each sender was last heard from, up to `end`.

    Facts are indexed by day, so this reads only those from a sender's last day on. An event that was stamped in the
    future is dated at its arrival but filed under the later day of its stamp, so it must not decide which day that is.
    """
    sender, earlier = tables.senders.c.number, tables.facts.alias().c
    is_filed_truly = earlier.at >= earlier.day * DAY
    days = select(earlier.day).where(earlier.sender == sender, earlier.day <= day_of(end), earlier.at <= end)
    last_day = days.where(is_filed_truly, earlier.kind != "attributes").order_by(earlier.day.desc()).limit(1)
    query = select(facts.sender, facts.kind, facts.body, facts.at).where(
        facts.sender == sender,
        facts.day >= func.coalesce(last_day.scalar_subquery(), 0),
        facts.at <= end,
        facts.kind != "attributes",
    )
    found: dict[int, float] = {}
    for batch in batched(senders):
        for number, kind, body, at in connection.execute(query.where(sender.in_(batch))):
            if kind == "activity" and isinstance(use := _fact(kind, body, at), Activity):
                at = max(at, min(use.last_hour, end))
            found[number] = max(at, found.get(number, 0))
    return found
