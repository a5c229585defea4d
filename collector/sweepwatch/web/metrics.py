"""The fleet's part of /metrics."""

from sweepwatch.formats import gauges as fleet_gauges
from sweepwatch.store.queries import totals as queries
from sweepwatch.store.queries.scope import count_hold_findings, count_unjudged
from sweepwatch.web.site import Query, ViewContext


def gauges(context: ViewContext, query: Query) -> bytes:
    scope, groups, max_series = context.scope, list(context.groups), int(query["max_series"])
    cohorts = queries.cohorts(scope, context.now)
    every_gauge = [
        *fleet_gauges.totals(groups, cohorts, queries.finding_counts(scope)),
        *fleet_gauges.left_by_sweeps(groups, cohorts),
        *fleet_gauges.text_left(groups, cohorts, *queries.text_totals(scope)),
        *fleet_gauges.by_installation(queries.worst_first(scope, max_series), cohorts, max_series),
        fleet_gauges.hold_findings(count_hold_findings(scope.connection)),
        fleet_gauges.unjudged(count_unjudged(scope.connection)),
    ]
    return fleet_gauges.exposition(every_gauge, "server").encode()
