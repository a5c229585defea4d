"""One machine's status, findings, period, sweeps and scans over time."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards import links, panels
from dashboards.links import cell
from dashboards.panels import (
    DAYS,
    PLAIN,
    SEVERITY_COLOURS,
    STATUS_COLOURS,
    UNKNOWN,
    WARN,
    Figure,
    State,
    chart,
    codes,
    table,
    tile,
    timeline,
    worst,
)
from dashboards.queries import REPLICAS, coded, first_of, labelled, named, with_machine
from dashboards.server import BLIND

CHOSEN = "`(?i)${installation:regex}`"
SEARCH = links.Link("Find it in sweepwatch", links.PAGES + "/?q=${installation:percentencode}")
MEANINGS = {
    "failing": "it has an open finding",
    "waived": "its findings are under a waiver",
    "unverified": "there is too little evidence to say",
    "idle": "it is unused or quiet, so old text may remain",
    "passing": "a sweep or a scan has shown that it keeps the policy",
}


def chosen(name: str, labels: str = "", *matchers: str) -> str:
    """Return a gauge's series for the installation with the chosen id, or for all that have the chosen host name."""
    by_id = named(name, labels, f"installation=~{CHOSEN}", *matchers)
    by_host = named(name, labels, f"host=~{CHOSEN}", 'host!=""', *matchers)
    return f"({by_id} or {by_host})"


def age(of: str) -> str:
    return f"time() - min({chosen(f'last_{of}_timestamp_seconds')})"


INFO = chosen("info", "status")
FINDINGS = chosen("finding", "rule, reason, severity, waived")
PERIOD = f"max({chosen('period_seconds')}) / 86400"


def build() -> Dashboard:
    board = panels.board("installation", "Installation", __doc__, "14d")
    # Not a list: when a list lacks the chosen machine, Grafana picks the first that it has.
    board.with_variable(panels.text_box("installation", "Host name or id", ""))
    for section in (_headline, _now, _history):
        section(board)
    return board


def _headline(board: Dashboard) -> None:
    statuses = (
        State(
            f"{status.capitalize()}: {meaning}",
            STATUS_COLOURS[status],
            chosen("info", "status", f'status="{status}"'),
            SEARCH,
        )
        for status, meaning in MEANINGS.items()
    )
    old_textfile = f"{age('scan')} > 3 * 86400 unless on () {REPLICAS}"
    *not_passing, passing = statuses
    states = (
        *BLIND,
        *not_passing,
        State("Its last scan is over 3 days old", WARN, old_textfile),
        passing,
        State(
            "Type a host name or id above. If you have, Prometheus lacks that machine",
            UNKNOWN,
            "vector(1)",
            SEARCH,
        ),
    )
    about = "limits.installation_series caps the machines that Prometheus is told of. sweepwatch's pages have them all."
    board.with_panel(panels.headline(about, worst(*states), states))


def _now(board: Dashboard) -> None:
    page = links.page(cell("installation"))
    board.with_panel(
        table(
            "Machine",
            "A host with several installations has a row for each. The other panels then show the worst of them.",
            f"group without (host) ({with_machine(INFO)})",
            {"machine": page, "group": None, "status": None, "installation": links.history(cell("installation"))},
            width=14,
            height=4,
        )
    )
    board.with_panel(
        tile(
            "Latest evidence",
            "The period is from its latest complete sweep or scan. A sweep is an event of any result, or the marker.",
            Figure("period, in days", PERIOD, {0: PLAIN}, SEARCH),
            Figure("since a sweep", age("sweep"), {0: PLAIN}, SEARCH, "s"),
            Figure("since a scan", age("scan"), {0: PLAIN}, SEARCH, "s"),
            width=10,
            height=4,
        )
    )
    board.with_panel(
        table(
            "Open findings",
            "A rule leads to its runbook. The machine's page gives the cause and the fix.",
            first_of(
                f"group by (severity, rule, reason, waived) ({FINDINGS})", labelled(f"group({INFO})", "note", "None")
            ),
            {"severity": None, "rule": links.runbook(cell("rule")), "reason": None, "waived": None, "note": None},
            width=24,
            height=5,
        )
    )


def _history(board: Dashboard) -> None:
    status = f"max({coded(INFO, 'status', list(STATUS_COLOURS))})"
    colours = {"waived": STATUS_COLOURS["waived"], **SEVERITY_COLOURS}
    severities = coded(f'label_replace({FINDINGS}, "severity", "waived", "waived", "true")', "severity", list(colours))
    findings = f"max by (rule, reason) ({severities})"
    for panel in (
        timeline("Status", "A gap is a time without data.", status, "status", codes(STATUS_COLOURS), 4),
        timeline("Findings", "When each finding was open.", findings, "{{rule}} {{reason}}", codes(colours), 5),
        chart("Period", "The retention period in use.", {"period": PERIOD}, unit=DAYS, width=12).decimals(0),
        chart(
            "Time since",
            "Each line drops when its evidence arrives, and climbs on days off.",
            {"a sweep": age("sweep"), "a scan": age("scan")},
            unit="s",
            colours={"a sweep": PLAIN, "a scan": "purple"},
            width=12,
        ),
    ):
        board.with_panel(panel)
