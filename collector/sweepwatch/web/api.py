"""The JSON API and the work list. Each view takes its context and a request's parameters."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

import msgspec

from sweepwatch.errors import Problem
from sweepwatch.formats import serialize, work_list
from sweepwatch.store.configuration.inventory import read_details
from sweepwatch.store.queries import listing, totals
from sweepwatch.store.queries.filters import Filters
from sweepwatch.store.queries.listing import Order, Position
from sweepwatch.verdicts import Status, Verdict
from sweepwatch.web import selection
from sweepwatch.web.site import Query, ViewContext

PARAMETERS = (*Filters._fields, "limit", "order", "after")
DEFAULT_LIMIT, MAX_LIMIT = 100, 1_000


class WorkListPart(NamedTuple):
    text: str
    next_after: Position | None  # None for the last part


def installations(context: ViewContext, query: Query) -> bytes:
    selection.refuse_unknown(query, PARAMETERS)
    filters, order = selection.filters(query), _order(query)
    limit = selection.whole_number("limit", query.get("limit") or str(DEFAULT_LIMIT), MAX_LIMIT)
    verdicts, next_after = listing.batch(
        context.scope, filters, order, limit, _start(context, order, query.get("after"))
    )
    next_page = None
    if next_after:
        next_page = "/api/v1/installations?" + urlencode({**query, "after": verdicts[-1].installation.id})
    total = listing.count(context.scope, filters)
    return msgspec.json.encode({"installations": _serialized(context, verdicts), "total": total, "next": next_page})


def installation(context: ViewContext, query: Query) -> bytes:
    [serialized] = _serialized(context, [context.find(query["id"]).verdict])
    return msgspec.json.encode(serialized)


def summary(context: ViewContext, _: Query) -> bytes:
    """Count as the fleet's page does, with the runners apart."""
    cohorts = totals.cohorts(context.scope, context.now)
    statuses, runners = dict.fromkeys(map(str, Status), 0), 0
    groups = {name: dict(statuses) for name in (*context.groups, *(cohort.group for cohort in cohorts))}
    for cohort in cohorts:
        if cohort.ephemeral:
            runners += cohort.size
        else:
            statuses[cohort.status] += cohort.size
            groups[cohort.group][cohort.status] += cohort.size
    counts = {"statuses": statuses, "runners": runners, "groups": groups}
    return msgspec.json.encode({"evaluated_at": serialize.time(context.judged_at), **counts})


def work_list_part(site_url: str, after: Position | None, context: ViewContext, query: Query) -> WorkListPart:
    """Write the part of the work list that follows a position, or the first part with the header.

    The list is made in parts so that it needs little memory, and so that a scrape can be served between two of them.
    """
    selection.refuse_unknown(query, Filters._fields)
    verdicts, next_after = listing.batch(
        context.scope, selection.filters(query), Order.WORST, listing.BATCH_SIZE, after
    )
    lines = work_list.lines(verdicts, site_url)
    return WorkListPart(lines if after else work_list.HEADER + lines, next_after)


def _order(query: Query) -> Order:
    try:
        return Order(query.get("order") or Order.ID)
    except ValueError:
        raise Problem(f"order must be one of {', '.join(Order)}") from None


def _start(context: ViewContext, order: Order, after_id: str | None) -> Position | None:
    """Return the position of the last page's last installation."""
    if not after_id:
        return None
    if order == Order.ID:  # it need not exist any more
        return [after_id.replace("\0", "")]
    return listing.position(context.scope, order, context.find(after_id).verdict.installation.id)


def _serialized(context: ViewContext, verdicts: Sequence[Verdict]) -> list[serialize.Json]:
    """Give each verdict with its holds, and with what the latest export of the inventory says of its machine."""
    details = read_details(context.scope.connection, {row for verdict in verdicts for row in verdict.installation.rows})
    serialized = []
    for verdict in verdicts:
        rows = verdict.installation.rows
        checked_in_at, cells = next((details[row] for row in rows if row in details), (None, {}))
        from_the_server = {
            "inventory": cells if rows else None,
            "last_check_in_at": serialize.time(checked_in_at),
            "holds": verdict.holds,
        }
        serialized.append(serialize.verdict(verdict) | from_the_server)
    return serialized
