"""The pages. Each takes the server's state, and most also take a context and a request's parameters."""

import math
from typing import NamedTuple
from urllib.parse import urlencode

from jinja2 import PackageLoader
from markdown_it import MarkdownIt
from markupsafe import Markup

from sweepwatch import assets
from sweepwatch.auth.reader import ORDINARY_READER, Reader
from sweepwatch.enroll.settings import variables
from sweepwatch.errors import NotFound
from sweepwatch.formats import config_text, html, serialize
from sweepwatch.formats.work_list import FIX_BY_REASON
from sweepwatch.notify.webhooks import failing
from sweepwatch.reports.days import record_of
from sweepwatch.reports.span import Span
from sweepwatch.rules import RULES
from sweepwatch.rules.advice import AFTER_A_RECENT_SWEEP, SWEEP_NOW
from sweepwatch.store.configuration.inventory import read_details
from sweepwatch.store.configuration.inventory_import import inventory_shrunk
from sweepwatch.store.configuration.unsent import unsent_attributes
from sweepwatch.store.database import revisions
from sweepwatch.store.queries import listing, overview
from sweepwatch.store.queries import machine as machine_queries
from sweepwatch.store.queries.filters import Filters
from sweepwatch.times import DAY, FOREVER, day_of
from sweepwatch.verdicts import LOST_CONTACT, Reason
from sweepwatch.web import figures, machine, selection
from sweepwatch.web.site import Query, ViewContext

PAGE_SIZE = 50
MAX_PAGE = 1_000_000
CHART_DAYS = 30
HISTORY_DAYS = 90
# A shared server or a stock name also has a few people. A gateway's name has a good part of the fleet.
GATEWAY_MIN_PEOPLE, GATEWAY_MIN_SHARE = 5, 0.1


class Serving(NamedTuple):
    """What a page needs that the store does not hold."""

    root: str  # the way from this page to the fleet's, which is relative so that it holds under a proxy's prefix
    otlp_url: str
    has_ingest_tokens: bool
    can_write: bool
    superseded: bool
    reloaded: bool
    reader: Reader = ORDINARY_READER


def runbook_name(rule: str, severity: str | None = None) -> str:
    """Return the name of the alert that a finding raises."""
    if rule == "sweep_skipped" and severity == "warning":
        return "SweepwatchSweepSometimesSkipped"
    return "Sweepwatch" + rule.title().replace("_", "")


_templates = html.templates.overlay(loader=PackageLoader("sweepwatch.web"))
_templates.globals = _templates.globals | {
    "FIX_BY_REASON": FIX_BY_REASON,
    "FOREVER": FOREVER,
    "LOST_CONTACT": LOST_CONTACT,
    "RULES": RULES,
    "last_day": config_text.last_day,
    "naming": serialize.naming,
    "percent": figures.percent,
    "runbook_name": runbook_name,
}


def fleet(server: Serving, context: ViewContext, query: Query) -> bytes:
    """Show the summary above the list. A narrower list, or a later page of it, is shown alone."""
    filters = selection.filters(query)
    if not any(filters) and not overview.anyone_reported(context.scope):
        return connect(server, context, query)
    tallies = overview.tallies(context.scope)
    group_names = dict.fromkeys([*context.groups, *(tally.group for tally in tallies)])
    if filters.group and filters.group not in group_names:
        raise NotFound(f"there is no group named {filters.group!r}; there are {', '.join(group_names)}")

    whole = figures.Breakdown((tally for tally in tallies if filters.group in ("", tally.group)), context.groups)
    is_narrowed = any(filters._replace(group=""))
    total = listing.count(context.scope, filters) if is_narrowed else whole.size
    page, pages = _paging(query, total)
    the_list = {
        "filters": _given(filters),
        "link": lambda **changes: "./?" + urlencode(_given(filters, **changes)),
        "verdicts": listing.page(context.scope, filters, PAGE_SIZE, (page - 1) * PAGE_SIZE),
        "whole": whole,
        "total": total,
        "page": page,
        "pages": pages,
    }
    if is_narrowed or page > 1:
        return _render_with_notices("found.html", server, context, **the_list)
    return _render_with_notices("fleet.html", server, context, **the_list, **_summary(context, filters.group, tallies))


def _given(filters: Filters, **changes: object) -> dict[str, object]:
    """Return the filters that are not blank, as a link's parameters."""
    return {name: value for name, value in (filters._asdict() | changes).items() if value}


def _summary(context: ViewContext, group_name: str, tallies: list[overview.StatusCount]) -> dict[str, object]:
    """Gather what the cards above the list show, for one group or for all if its name is blank."""
    scope, groups, days = context.scope, context.groups, _last_days(CHART_DAYS, context.now)
    shown_groups = [group for group in groups.values() if group_name in ("", group.name)]
    by_group = {
        group.name: figures.Breakdown((tally for tally in tallies if tally.group == group.name), groups)
        for group in shown_groups
    }
    expecting_members = [group for group in shown_groups if group.match and not group.ephemeral]
    unsent = unsent_attributes(scope, shown_groups, () if group_name else context.holds)
    explained = {match.name for match in unsent if match.kind == "group"}
    expecting_members = [group for group in expecting_members if group.name not in explained]
    oldest = overview.oldest_text(scope, group_name)
    hold_rows = figures.hold_rows(context.holds, overview.hold_counts(scope, group_name))
    return {
        "shown_groups": shown_groups,
        "by_group": by_group,
        "empty_groups": [group for group in expecting_members if not by_group[group.name].size],
        "unsent": unsent,
        "left_out_holds": [hold for hold in context.holds if hold.left_out],
        "gateway": _gateway(context, tallies),
        "chart": figures.Chart(days, overview.statuses_by_day(scope, days, group_name)),
        "causes": overview.leading_causes(scope, group_name),
        "oldest": oldest,
        "holder": context.find(oldest.holder).verdict.installation if oldest.holder else None,
        "period_changed_at": figures.period_changed_at(context.policies, context.now, group_name),
        "hold_rows": [row for row in hold_rows if row.counts or not group_name],
    }


def _gateway(context: ViewContext, tallies: list[overview.StatusCount]) -> overview.SharedHost | None:
    """Return a host name that so many people send that it is likely to be a gateway's."""
    shared = overview.most_shared_host(context.scope)
    reporting = sum(tally.size for tally in tallies if not tally.ephemeral and tally.reason != Reason.NEVER_SEEN)
    if shared and shared.people >= max(GATEWAY_MIN_PEOPLE, GATEWAY_MIN_SHARE * reporting):
        return shared
    return None


def connect(server: Serving, context: ViewContext, _: Query) -> bytes:
    """Show how to enroll. A period is named only if it suits every group, as a shorter one deletes for good."""
    bounds = {days for group in context.groups.values() for days in (group.policy.min_days, group.policy.max_days)}
    has_reports = overview.anyone_reported(context.scope)
    return _render_with_notices(
        "connect.html",
        server,
        context,
        variables=variables(server.otlp_url),
        sweep_now=SWEEP_NOW,
        after_a_recent_sweep=AFTER_A_RECENT_SWEEP,
        period=bounds.pop() if len(bounds) == 1 and not context.holds else None,
        has_reports=has_reports,
        listed=0 if has_reports else listing.count(context.scope, Filters()),
        holds=context.holds,
    )


def installation(server: Serving, context: ViewContext, query: Query) -> bytes:
    scope, found, days = context.scope, context.find(query["id"]), _last_days(HISTORY_DAYS, context.now)
    verdict, span = found.verdict, Span(days[0] * DAY, context.now)
    record = record_of(scope.history(found.family, verdict.installation.id, *span), span)
    page, pages = _paging(query, machine_queries.count_readings(scope, found))
    return _render_with_notices(
        "installation.html",
        server,
        context,
        verdict=verdict,
        causes=machine.causes(verdict),
        hold_phases=machine_queries.hold_phases(scope, found),
        rows=list(read_details(scope.connection, verdict.installation.rows).values()),
        days=days,
        strip=[day and day.status for day in record.shown_days] if record else None,
        episodes=[episode for episode in record.episodes if episode.closed] if record else [],
        lines=machine.evidence_lines(machine_queries.evidence(scope, found, PAGE_SIZE, (page - 1) * PAGE_SIZE)),
        link=lambda page: f"?page={page}",
        page=page,
        pages=pages,
    )


def runbook(server: Serving, name: str) -> bytes | None:
    """Show an alert's runbook, or a rule's. Runbooks link to each other by their file names."""
    alert = runbook_name(name) if name in RULES else name.removesuffix(".md")
    path = assets.runbooks().get(alert)
    if path is None:
        return None
    text = MarkdownIt("js-default").render(path.read_text("utf-8"))
    return _render("runbook.html", server, name=path.stem, text=Markup(text))


def problem(server: Serving, message: str) -> bytes:
    return _render("problem.html", server, message=message)


def _render(template: str, server: Serving, **values: object) -> bytes:
    return _templates.get_template(template).render(server=server, **values).encode()


def _render_with_notices(template: str, server: Serving, context: ViewContext, **values: object) -> bytes:
    """Render a page of the store's, with what the notices at the top of each need."""
    connection = context.scope.connection
    state = revisions(connection)
    return _render(
        template,
        server,
        now=context.now,
        judged_at=context.judged_at,
        groups=context.groups,
        state=state,
        shrunk=inventory_shrunk(state, context.now),
        webhooks=failing(connection),
        **values,
    )


def _paging(query: Query, total: int) -> tuple[int, int]:
    """Return the page to show and the number of pages. One past the end is the last, since lists change."""
    pages = max(1, math.ceil(total / PAGE_SIZE))
    return min(selection.whole_number("page", query.get("page") or "1", MAX_PAGE), pages), pages


def _last_days(count: int, now: float) -> range:
    return range(day_of(now) - count + 1, day_of(now) + 1)
