"""Whether sweepwatch itself is receiving, storing and judging."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from dashboards import links, panels
from dashboards.panels import BAD, GOOD, PLAIN, UNKNOWN, WARN, Figure, State, chart, table, tile, worst
from dashboards.queries import labelled, of_server, rate
from dashboards.server import BLIND, JUDGING, TARGETS, TROUBLES

OURS = "and on (job, instance) sweepwatch_build_info"
DOWN = f"({TARGETS} unless on (job, instance) sweepwatch_build_info)"


def build() -> Dashboard:
    board = panels.board("health", "Health", __doc__, "24h")
    for section in (_headline, _now, _over_time):
        section(board)
    return board


def _headline(board: Dashboard) -> None:
    down, *blind = BLIND
    states = (
        down._replace(words="sweepwatch is down: read its log, and Prometheus's Targets page", link=None),
        *blind,
        *TROUBLES,
        State(
            "Nothing has arrived yet",
            UNKNOWN,
            "max(sweepwatch_last_event_timestamp_seconds) == 0",
            links.Link("How to connect a machine", f"{links.PAGES}/connect"),
        ),
        State("sweepwatch is receiving, storing and judging", GOOD, "sweepwatch_build_info", links.FLEET),
        State("This Prometheus scrapes no sweepwatch server", UNKNOWN, "vector(1)", links.FLEET),
    )
    board.with_panel(panels.headline("The worst that is true. Click it for its runbook.", worst(*states), states))


def _now(board: Dashboard) -> None:
    conditions = (
        ("down", DOWN),
        ("can't write", "sweepwatch_store_up == 0"),
        ("stalled", f"sweepwatch_build_info unless on (job, instance) {JUDGING}"),
        ("working", "sweepwatch_build_info"),
    )
    replicas = " or on (instance) ".join(
        labelled(f"group by (instance) ({when})", "state", words) for words, when in conditions
    )
    releases = "group by (instance, version) (sweepwatch_build_info)"
    board.with_panel(
        table(
            "Replicas",
            "Prometheus's targets. Unless its job is named sweepwatch, one that is down is listed for only a day.",
            f"({replicas}) * on (instance) group_left (version) ({releases} or group by (instance) ({DOWN}))",
            {"instance": links.runbook("SweepwatchReplicaUnhealthy"), "state": None, "version": None},
            width=12,
            height=5,
        )
    )
    board.with_panel(
        tile(
            "Time since",
            "The last event is from any machine, scans included, and a weekend can be quiet. The judge's round is on "
            "the replica that is furthest behind, and includes the time since the scrape.",
            Figure(
                "the last event",
                "time() - max(sweepwatch_last_event_timestamp_seconds > 0)",
                {0: PLAIN, 5 * 86400: WARN},
                links.runbook("SweepwatchNoTelemetry"),
                "s",
            ),
            Figure(
                "the judge's last round",
                "time() - min(sweepwatch_last_evaluation_timestamp_seconds > 0)",
                {0: PLAIN, 300: BAD},
                links.runbook("SweepwatchEvaluationStalled"),
                "s",
            ),
            width=12,
            height=5,
        )
    )


def _over_time(board: Dashboard) -> None:
    active, swept = (of_server(f"recently_{what}_installations", "group") for what in ("active", "swept"))
    failures = {
        "refused: {{reason}}": f"{rate('requests_refused', 'reason')} > 0",
        "rejected: {{reason}}": f"{rate('records_rejected', 'reason')} > 0",
        "no user.id": f"{rate('records_unattributed')} > 0",
        "store errors": rate("store_errors"),  # also at 0, so that a quiet day is not an empty panel
    }
    main_only = "Of the receiving process, on the replica where it is highest. Its workers are not counted."
    for panel in (
        chart("Requests accepted", "Of logs, metrics and traces.", {"accepted": rate("requests")}, unit="reqps"),
        chart(
            "Turned away, or failed",
            "Whole requests are refused, and single records rejected. Senders retry only busy and store_error.",
            failures,
            unit="cps",
            colours={"store errors": BAD},
            shade=WARN,
        ),
        chart(
            "Machines in the past 24 hours",
            "Most that are used also sweep. A wide gap means that sweep events are lost on the way.",
            {"used": f"sum({active})", "swept": f"sum({swept})"},
            colours={"used": "purple", "swept": PLAIN},
        ).decimals(0),
        chart(
            "Waiting to be judged",
            "A new policy or release makes all due.",
            {"waiting": "max(sweepwatch_judge_backlog)"},
        ).decimals(0),
        chart("Memory", main_only, {"highest": f"max(process_resident_memory_bytes {OURS})"}, unit="bytes"),
        chart(
            "CPU",
            main_only,
            {"highest": f"max(rate(process_cpu_seconds_total[$__rate_interval]) {OURS})"},
            unit="percentunit",
        ),
    ):
        board.with_panel(panel)
