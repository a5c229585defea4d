"""What the fleet's page asks. Where a function takes a group, a blank one is the whole fleet."""

from collections import Counter
from typing import NamedTuple

from sqlalchemy import BigInteger, ColumnElement, case, cast, exists, func, select, true, tuple_

from sweepwatch.evidence import TEXT_KINDS
from sweepwatch.rules import Severity
from sweepwatch.store.queries.filters import live
from sweepwatch.store.queries.scope import Scope
from sweepwatch.store.queries.totals import owns_finding
from sweepwatch.times import DAY, FOREVER
from sweepwatch.verdicts import Status


class StatusCount(NamedTuple):
    """How many live installations are alike in these ways."""

    ephemeral: bool
    group: str
    status: str
    reason: str | None
    period_days: int | None
    management: str
    hold_days: int | None  # the longest minimum of the holds that they are under
    size: int


class CauseCount(NamedTuple):
    rule: str
    size: int
    critical: int


class OldestText(NamedTuple):
    scanned: int  # installations with a scan that tells
    kinds: list[tuple[float, str]]  # the time of the oldest text of each kind, oldest first
    holder: str | None  # the id of the installation that has the very oldest


class SharedHost(NamedTuple):
    host: str
    people: int


class HoldCount(NamedTuple):
    held: int
    released: int  # and not yet back on the usual period
    failing: int


def _in_group(column: ColumnElement[str], group: str) -> ColumnElement[bool]:
    return column == group if group else true()


def anyone_reported(scope: Scope) -> bool:
    return bool(scope.connection.scalar(select(exists().where(scope.installations.c.user_id.is_not(None)))))


def tallies(scope: Scope) -> list[StatusCount]:
    installation, hold = scope.installations.c, scope.holds.c
    longest_minimum = select(func.max(hold.min_period_days)).where(
        hold.family == installation.family,
        hold.installation == installation.id,
        hold.until == FOREVER,
        hold.phase == "held",
    )
    hold_days = case((installation.hidden, longest_minimum.scalar_subquery())).label("hold_days")
    names = "ephemeral", "group_name", "status", "reason", "period_days", "management"
    alike = [installation[name] for name in names]
    query = select(*alike, hold_days, func.count()).where(live(scope)).group_by(*alike, "hold_days")
    return [StatusCount._make(row) for row in scope.connection.execute(query)]


def statuses_by_day(scope: Scope, days: range, group: str) -> list[Counter[str]]:
    """Count the live installations of each status as each day ended.

    Runners are left out. They are pruned within days, so their share of the past would keep changing.
    """
    installation, interval = scope.installations.c, scope.statuses.c
    start = days[0] * DAY
    since = case((interval.since > start, interval.since), else_=start)
    first_day = (cast(since, BigInteger) // DAY).label("first_day")
    end_day = (cast(interval.until, BigInteger) // DAY).label("end_day")
    retired_but_listed = select(installation.family, installation.id).where(live(scope), installation.retired)
    was_live = ~interval.retired | tuple_(interval.family, interval.installation).in_(retired_but_listed)
    query = (
        select(first_day, end_day, interval.status, func.count().label("size"))
        .where(interval.until > start, was_live, ~interval.ephemeral, _in_group(interval.group_name, group))
        .group_by(first_day, end_day, interval.status)
    )
    counts = {day: Counter[str]() for day in days}
    for row in scope.connection.execute(query):
        for day in range(row.first_day, min(row.end_day, days.stop)):
            counts[day][row.status] += row.size
    return list(counts.values())


def leading_causes(scope: Scope, group: str) -> list[CauseCount]:
    """Count the failing installations by their leading cause, the commonest first."""
    installation, finding = scope.installations.c, scope.open_findings.c
    is_critical = (finding.severity == Severity.CRITICAL) & ~finding.waived
    critical_id = case((is_critical, installation.id))
    query = (
        select(finding.rule, func.count(installation.id.distinct()), func.count(critical_id.distinct()))
        .where(owns_finding(scope), finding.rule == installation.cause, installation.status == Status.FAILING)
        .where(live(scope), _in_group(installation.group_name, group))
        .group_by(finding.rule)
    )
    causes = [CauseCount(*row) for row in scope.connection.execute(query)]
    return sorted(causes, key=lambda cause: (-cause.size, -cause.critical, cause.rule))


def oldest_text(scope: Scope, group: str) -> OldestText:
    installation, exposure = scope.installations.c, scope.exposure.c
    is_chosen = exists().where(  # a join is ten times slower
        installation.family == exposure.family,
        installation.id == exposure.id,
        live(scope),
        _in_group(installation.group_name, group),
    )
    oldest = (func.min(exposure[f"{kind}_oldest_at"]) for kind in TEXT_KINDS)
    scanned, *times = scope.connection.execute(select(func.count(), *oldest).where(is_chosen)).one()
    kinds = sorted((at, kind) for at, kind in zip(times, TEXT_KINDS, strict=True) if at is not None)
    if not kinds:
        return OldestText(scanned, kinds, None)
    at, kind = kinds[0]
    holder = scope.connection.scalar(select(exposure.id).where(is_chosen, exposure[f"{kind}_oldest_at"] == at).limit(1))
    return OldestText(scanned, kinds, holder)


def most_shared_host(scope: Scope) -> SharedHost | None:
    """Return the host name that arrives under the most user ids. Runners are left out."""
    installation = scope.installations.c
    people = func.count(installation.user_id.distinct())
    is_lasting = installation.ephemeral.is_not(True)  # in this form, SQLite scans the table: see `live`
    query = select(installation.host, people).where(live(scope), is_lasting, installation.host != "")
    row = scope.connection.execute(query.group_by(installation.host).order_by(people.desc()).limit(1)).first()
    return SharedHost(*row) if row else None


def hold_counts(scope: Scope, group: str) -> dict[str, HoldCount]:
    """Count the live installations that each hold has, by the hold's name."""
    installation, hold = scope.installations.c, scope.holds.c
    counted = hold.phase == "held", hold.phase == "released", installation.status == Status.FAILING
    query = (
        select(hold.name, *(func.count(case((condition, 1))) for condition in counted))
        .where(hold.until == FOREVER, hold.family == installation.family, hold.installation == installation.id)
        .where(live(scope), _in_group(installation.group_name, group))
        .group_by(hold.name)
    )
    return {name: HoldCount(*counts) for name, *counts in scope.connection.execute(query)}
