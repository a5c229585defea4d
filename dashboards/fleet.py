"""Is retention being applied, what is wrong where it is not, and on which machines."""

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from dashboards import links, panels
from dashboards.links import cell, label, machines
from dashboards.panels import (
    BAD,
    DAYS,
    GOOD,
    NEUTRAL,
    PLAIN,
    SEVERITY_COLOURS,
    STATUS_COLOURS,
    UNKNOWN,
    WARN,
    Figure,
    State,
    bars,
    chart,
    table,
    tile,
    worst,
)
from dashboards.queries import (
    GROUP,
    REPLICAS,
    coded,
    first_of,
    gauge,
    labelled,
    named,
    of_scans,
    of_server,
    with_machine,
)
from dashboards.server import BLIND, TROUBLES

MAX_LISTED = 500
ENOUGH = 90  # percent; some machines are always idle
RULE = "rule=~`${rule:regex}`"
SERIOUS = 'severity!="info"'
OF_FINDINGS = "group, rule, reason, severity"
ANY_WARNS, ANY_IS_BAD, COUNTS = ({0.0: PLAIN, 1: colour} for colour in (WARN, BAD, NEUTRAL))

# Without a server, only a textfile's age and absence tell that a machine has gone quiet.
LAST_SCANS = f"max without (job) (last_over_time(sweepwatch_scan_timestamp_seconds[14d])) unless on () {REPLICAS}"
OLD_SCANS = f"sum(time() - ({LAST_SCANS}) > bool 3 * 86400)"
ABSENT_SCANS = f"({LAST_SCANS}) unless ignoring (job) sweepwatch_scan_timestamp_seconds"
LOST_CONTACT = f"sum({of_server('lost_contact_installations', 'group, reason', GROUP)})"


def installations(*matchers: str) -> str:
    return gauge("installations", "group, status", GROUP, *matchers)


def lasting(*matchers: str) -> str:
    """Return the installations that are not runners, by group and status."""
    return f"({installations(*matchers)} - {gauge('ephemeral_installations', 'group, status', GROUP, *matchers)})"


def with_status(status: str) -> str:
    return lasting(f'status="{status}"')


def with_management(*matchers: str) -> str:
    return gauge("installations_by_management", "group, state", GROUP, *matchers)


def findings(*matchers: str) -> str:
    return gauge("findings", OF_FINDINGS, GROUP, SERIOUS, *matchers)


def percent(part: str, whole: str, by: str = "") -> str:
    """Round down, as the fleet's page does, so that 100 means every machine."""
    return f"floor(100 * sum by ({by}) ({part}) / (sum by ({by}) ({whole}) > 0))"


def verified(by: str = "") -> str:
    return percent(with_status("passing"), lasting(), by)


def ranked(series: str, by: str) -> str:
    """Return the sums that are not 0, largest first. If all are, a row says so, which an empty panel would not."""
    return f"sort_desc(sum by ({by}) ({series}) > 0 or {labelled(f'sum({series}) == 0', by, 'none')})"


def build() -> Dashboard:
    board = panels.board("fleet", "Fleet", __doc__, "7d")
    board.with_variable(panels.choice("group", "installations")).with_variable(panels.choice("rule", "findings"))
    for section in (_headline, _shares, _signals, _machines, _beyond_the_first_screen):
        section(board)
    return board


def _headline(board: Dashboard) -> None:
    failing = installations('status="failing"')
    faults = (
        State(
            "A held machine has a finding",
            BAD,
            f"sweepwatch_hold_findings{{{SERIOUS}}} > 0",
            links.runbook("SweepwatchHoldFinding"),
        ),
        State("Machines are failing", BAD, f"{findings()} > 0 and on () {REPLICAS}", machines("status=failing")),
        State("Scanned machines are failing", BAD, f"{findings()} > 0"),  # there is no page to lead to
        State("Machines have lost contact", WARN, f"{LOST_CONTACT} > 0", machines("reason=lost_contact")),
        State("Machines have no scan from the past 3 days", WARN, f"{OLD_SCANS} > 0"),
    )
    otherwise = (
        State(
            "Machines have findings that the sweep of their present session may close",
            STATUS_COLOURS["unverified"],
            f"{failing} > 0",
            machines("status=failing"),
        ),
        State(
            "None is failing, but some machines are unverified",
            STATUS_COLOURS["unverified"],
            f"{with_status('unverified')} > 0",
            machines("status=unverified"),
        ),
        State("None is failing, but some scanned machines are out of reach, and not counted", UNKNOWN, ABSENT_SCANS),
        State("All is well", GOOD, f"{verified()} >= {ENOUGH}", links.FLEET_PAGE),
        State(
            "None is failing, but many machines are idle or waived",
            UNKNOWN,
            f"{with_status('passing')} > 0",
            links.FLEET_PAGE,
        ),
        State("No machine is verified", UNKNOWN, f"{installations()} or sweepwatch_build_info", links.FLEET_PAGE),
        State("Nothing is known: this Prometheus has no metrics from sweepwatch", UNKNOWN, "vector(1)"),
    )
    query = first_of(worst(*BLIND), f"({worst(*faults)} or {worst(*TROUBLES)})", worst(*otherwise))
    about = "The worst that is true of the machines and, beside it, of sweepwatch. Click it for what to do."
    board.with_panel(panels.headline(about, query, (*BLIND, *faults, *TROUBLES, *otherwise)))


def _shares(board: Dashboard) -> None:
    statuses = (
        Figure(status, f"sum({with_status(status)}) > 0", {0: colour}, machines(f"status={status}&ephemeral=false"))
        for status, colour in reversed(STATUS_COLOURS.items())
        if status != "passing"
    )
    board.with_panel(
        tile(
            "Verified",
            "Machines that a sweep or a scan has shown to keep the policy, out of all but runners. Unverified ones "
            "lack the evidence. Idle ones are unused or quiet, and nothing sweeps them.",
            Figure("verified", verified(), {0: BAD, 50: WARN, ENOUGH: PLAIN}, links.FLEET_PAGE, "percent"),
            Figure("of", f"sum({lasting()})", {0: PLAIN}, links.FLEET_PAGE),
            *statuses,
            width=12,
        )
    )

    def management(state: str, colour: str) -> Figure:
        count = "sum(" + with_management(f'state="{state}"') + ") > 0"
        link = machines(f"management={state}&ephemeral=false")
        return Figure(state.replace("_", " "), count, {0: colour}, link)

    managed = percent(with_management('state="managed"'), with_management())
    board.with_panel(
        tile(
            "Period from managed settings",
            "By each machine's last evidence, whatever the policy requires. Runners are left out.",
            Figure(
                "managed", managed, {0: WARN, ENOUGH: PLAIN}, machines("management=managed&ephemeral=false"), "percent"
            ),
            management("not_managed", WARN),
            management("unproven", STATUS_COLOURS["unverified"]),
            width=7,
        )
    )
    lost = f"sum({of_server('lost_installations', 'group, reason', GROUP)}) > 0"
    board.with_panel(
        tile(
            "Lost contact",
            "Quiet machines have sent nothing for idle_after_days: they are off, or have lost their profile. One gets "
            "a ticket once the MDM has seen it since, or after lost_after_days. With scans alone, quiet ones have no "
            "scan from the past 3 days.",
            Figure("quiet", f"{LOST_CONTACT} or {OLD_SCANS}", ANY_WARNS, machines("reason=lost_contact")),
            Figure("with a ticket", lost, ANY_WARNS, links.runbook("SweepwatchLostContact")),
            width=5,
        )
    )


def _signals(board: Dashboard) -> None:
    def having(rule: str, steps: panels.Steps) -> Figure:
        return Figure("machines", "sum(" + findings(f'rule="{rule}"') + ")", steps, machines(f"rule={rule}"))

    def amount(name: str, metric: str) -> Figure:
        return Figure(name, f"sum({gauge(metric, 'group', GROUP)})", ANY_WARNS, links.runbook(metric))

    skipped = ranked(findings('rule="sweep_skipped"'), "reason")
    left_by_event = of_server("findings", OF_FINDINGS, GROUP, SERIOUS, 'rule="files_past_cutoff"')
    left_on_disk = of_scans("findings", OF_FINDINGS, GROUP, SERIOUS, 'reason="survived_sweep"')
    erring = of_server("findings", OF_FINDINGS, GROUP, SERIOUS, 'rule="sweep_errors"')
    whose = "The amount is from each machine's latest complete sweep, and includes waived and quiet machines."
    for panel in (
        panels.tally(
            "Sweep skipped, by skip_reason",
            "Machines whose latest sweep was skipped, or on which Claude Code refuses to start.",
            Figure("reason", skipped, ANY_IS_BAD, machines("rule=sweep_skipped")),
            width=6,
            height=4,
        ),
        tile(
            "Default period",
            "used_default: no setting gives the period. It counts unless the policy has allow_default.",
            having("default_period", ANY_WARNS),
            width=4,
            height=4,
        ),
        tile(
            "Files past cutoff",
            f"files_past_cutoff: expired files that a sweep left behind. {whose}",
            having("files_past_cutoff", ANY_WARNS)._replace(query=f"sum({left_by_event} or {left_on_disk})"),
            amount("files", "files_past_cutoff"),
            width=5,
            height=4,
        ),
        tile(
            "Sweep errors",
            f"error_count. {whose} Scans alone can't tell.",
            having("sweep_errors", ANY_WARNS)._replace(query=f"sum({erring})"),
            amount("errors", "sweep_errors"),
            width=5,
            height=4,
        ),
        tile(
            "In use, not sweeping",
            "Claude Code was used on silent_after_days days, and no sweep has followed.",
            having("sweep_silent", ANY_IS_BAD),
            width=4,
            height=4,
        ),
    ):
        board.with_panel(panel)


def _machines(board: Dashboard) -> None:
    named_findings = named("finding", "rule, reason, severity", GROUP, RULE, SERIOUS, 'waived="false"')
    listed = f"topk({MAX_LISTED}, {coded(named_findings, 'severity', list(SEVERITY_COLOURS))})"
    total = f"sum({findings(RULE)})"
    missing = f'count_values("note", {total} - (count({listed}) or vector(0)) > 0)'
    rows = f"group without (host) ({with_machine(listed)})"
    more = f'label_replace({missing}, "note", "$1 more are not listed", "note", "(.+)")'
    none = labelled(f"{total} == 0", "note", "No open finding")
    board.with_panel(
        table(
            "Failing machines",
            f"A row for each finding, up to {MAX_LISTED}, critical first. Choose a rule or a group above to see "
            "others. A machine leads to its page, a rule to its runbook, and an installation to its history.",
            f"{first_of(rows, none)} or {more}",
            {
                "note": machines("status=failing"),
                "machine": links.page(cell("installation")),
                "severity": None,
                "rule": links.runbook(cell("rule")),
                "reason": None,
                "group": None,
                "installation": links.history(cell("installation")),
            },
            width=18,
            height=7,
        )
    )
    about = "Open findings that no waiver covers. A machine can have several."
    by_rule = Figure("rule", ranked(findings(), "rule"), COUNTS, machines(f"rule={label('rule')}"))
    board.with_panel(bars("Findings, by rule", about, by_rule, width=6))


def _beyond_the_first_screen(board: Dashboard) -> None:
    doubts = " or ".join(gauge(f"{status}_installations", "group, reason", GROUP) for status in ("unverified", "idle"))
    periods = gauge("installations_by_period", "group, period_days", GROUP)
    oldest = gauge("oldest_text_timestamp_seconds", "group, kind", GROUP, combine="min")
    board.with_row(Row("Over time, and by group"))
    for panel in (
        chart(
            "Machines that are not passing",
            "A step is usually a settings push. A gap is a time when sweepwatch could not be scraped.",
            {"{{status}}": "sum by (status) (" + lasting('status!="passing"') + ")"},
            colours=STATUS_COLOURS,
            stacked=True,
        ).decimals(0),
        bars(
            "Verified, by group",
            "Groups of runners are left out.",
            Figure(
                "group",
                f"sort({verified('group')})",
                {0: BAD, 50: WARN, ENOUGH: NEUTRAL},
                machines(f"group={label('group')}"),
                "percent",
            ),
        ).max(100),
        bars(
            "Unverified or idle, by reason",
            "What evidence is missing. Only 'confirmed' is shown by a scan to be unused.",
            Figure("reason", ranked(doubts, "reason"), COUNTS, machines(f"reason={label('reason')}")),
        ),
    ):
        board.with_panel(panel)

    board.with_row(Row("What is kept, and what is deleted"))
    for panel in (
        bars(
            "Machines by period, in days",
            "The period of each one's latest complete sweep or scan. Beyond the 20 commonest, it is 'other'.",
            Figure("period_days", f"sort_desc(sum by (period_days) ({periods}))", {0: NEUTRAL}, links.FLEET_PAGE),
        ),
        chart(
            "Transcripts deleted in 24 hours",
            "Counted when the sweep's event arrives. Weekends are low. Scans alone can't tell.",
            {"deleted": f"sum(increase(sweepwatch_transcripts_deleted_total{{{GROUP}}}[1d]))"},
        ).decimals(0),
        bars(
            "Oldest text on scanned machines",
            "Machines without a scan may hold older text. The period counts from a file's last change, and covers only "
            "some kinds, so this can exceed it on a machine that passes.",
            Figure(
                "kind",
                f"sort_desc(floor((time() - min by (kind) ({oldest})) / 86400))",
                {0: NEUTRAL},
                links.FLEET_PAGE,
                DAYS,
            ),
        ),
    ):
        board.with_panel(panel)
