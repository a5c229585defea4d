"""The live fleet in figures, for the metrics and the API's summary."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from sqlalchemy import ColumnElement, Double, case, cast, func, select

from sweepwatch.evidence import TEXT_KINDS
from sweepwatch.store.queries.filters import live, live_in_order
from sweepwatch.store.queries.listing import BATCH_SIZE, Order, sort_columns
from sweepwatch.store.queries.scope import Scope
from sweepwatch.times import DAY
from sweepwatch.verdicts import Status
from sweepwatch.verdicts.counts import Cohort, FindingCount, Named, TextTotal

SWEEP_FIGURES = ("files_past_cutoff", "sweep_errors")


def owns_finding(scope: Scope) -> ColumnElement[bool]:
    """Return the condition that joins installations to their open findings."""
    installation, finding = scope.installations.c, scope.open_findings.c
    return (finding.family == installation.family) & (finding.installation == installation.id)


def cohorts(scope: Scope, now: float) -> list[Cohort]:
    installation = scope.installations.c
    names = ("ephemeral", "group_name", "status", "reason", "period_days", "management", "lost")
    alike = [installation[name] for name in names]
    recently_active = (installation.last_active_at > now - DAY) & installation.reports_sweeps
    recently_swept = installation.last_sweep_at > now - DAY
    counts = func.count(), func.count(case((recently_active, 1))), func.count(case((recently_swept, 1)))
    # Any sender can claim the largest integer, and a sum of integers would then overflow.
    sums = (func.coalesce(func.sum(cast(installation[name], Double)), 0) for name in SWEEP_FIGURES)
    query = select(*alike, *counts, *sums).where(live(scope)).group_by(*alike)
    return [Cohort._make(row) for row in scope.connection.execute(query)]


def finding_counts(scope: Scope) -> list[FindingCount]:
    """Count the open findings, but none that waits for a sweep. An alert counts a whole group, so it can't wait."""
    finding = scope.open_findings.c
    alike = scope.installations.c.group_name, finding.rule, finding.reason, finding.severity, finding.waived
    query = select(*alike, func.count()).where(owns_finding(scope), live(scope)).group_by(*alike)
    rows = scope.connection.execute(query.where(~finding.awaits_sweep))
    return [FindingCount(*row) for row in rows]


def text_totals(scope: Scope) -> tuple[list[TextTotal], dict[str, int]]:
    """Sum the text that each machine's latest scan found. Also return how many in each group have such a scan."""
    installation, exposure = scope.installations.c, scope.exposure.c
    # As a join, this would make SQLite walk every installation, scanned or not.
    group = select(installation.group_name).where(
        installation.family == exposure.family, installation.id == exposure.id
    )
    query = select(group.where(live(scope)).scalar_subquery().label("live_group"), func.count().label("scanned"))
    for kind in TEXT_KINDS:
        for aggregate, part in ((func.sum, "files"), (func.sum, "bytes"), (func.min, "oldest_at")):
            query = query.add_columns(aggregate(exposure[f"{kind}_{part}"]).label(f"{kind}_{part}"))

    totals, scanned = [], {}
    for row in scope.connection.execute(query.group_by("live_group")).mappings():
        if row["live_group"] is None:  # the retired
            continue
        scanned[row["live_group"]] = row["scanned"]
        for kind in TEXT_KINDS:
            files, size, oldest_at = row[f"{kind}_files"], row[f"{kind}_bytes"], row[f"{kind}_oldest_at"]
            if files is not None:
                totals.append(TextTotal(row["live_group"], kind, files, size, oldest_at))
    return totals, scanned


def worst_first(scope: Scope, max_series: int) -> Iterator[Named]:
    """Yield enough installations to fill that many series. Runners that are fine are left out.

    Rows are fetched as they are asked for, since the caller stops when its series are used up.
    """
    installation, finding = scope.installations.c, scope.open_findings.c
    names = ("id", "host", "group_name", "status", "last_sweep_at", "last_scan_at", "period_days")
    query = (
        select(*(installation[name] for name in names), finding.rule, finding.reason, finding.severity, finding.waived)
        .outerjoin(scope.open_findings, owns_finding(scope))
        .where(live_in_order(scope), ~installation.ephemeral | (installation.status == Status.FAILING))
        .order_by(*sort_columns(scope, Order.WORST))
        .limit(max_series)
    )
    machine_of, finding_of = itemgetter(slice(len(names))), itemgetter(slice(len(names), None))
    with scope.connection.execute(query.execution_options(yield_per=BATCH_SIZE)) as result:
        for machine, rows in groupby(result, machine_of):
            yield Named._make((*machine, [finding_of(row) for row in rows if row.rule]))
