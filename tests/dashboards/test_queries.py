"""The dashboards' figures and tables, from a real Prometheus."""

import json
import re
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from sweepwatch.simulation import EVERY_FAULT, Fleet, Truth
from sweepwatch.simulation.deliver import deliver
from sweepwatch.times import DAY
from tests.dashboards.boards import BOARDS, PANELS, Grafana, filled
from tests.lab.monitoring import Monitoring
from tests.lab.otlp import Laptop, together
from tests.lab.server import Server

pytestmark = pytest.mark.slow

ODD_NAME = 'R&D "east" (a|b).*\\'
FLEET = Fleet(EVERY_FAULT + 20, 14, 3, time.time())
CONFIG = FLEET.configuration().replace("name: research", f"name: '{ODD_NAME}'")
MACHINES = [
    it._replace(group=it.group.replace("research", ODD_NAME))
    for it in FLEET.machines
    if it.truth.reason != "never_seen"
]
# Only an inventory tells these from machines that are switched off.
MACHINES = [it._replace(truth=Truth("idle")) if it.truth.reason == "not_reporting" else it for it in MACHINES]
FINDINGS = [(it.host, *finding) for it in MACHINES if it.truth.status == "failing" for finding in it.truth.findings]
TEXTFILE = 'sweepwatch_installations{group="default",source="scan",status="idle"} 1\n'


def host_of(scenario):
    return next(it.host for it in MACHINES if it.scenario == scenario)


@pytest.fixture(scope="module", params=["one server", "two replicas, a textfile and Prometheus 3"])
def served(request, tmp_path_factory):
    folder, several = tmp_path_factory.mktemp("monitoring"), request.param != "one server"
    with ExitStack() as stack, Monitoring(folder, major=3 if several else 2) as monitoring:
        servers = [Server(folder / f"server-{n}", CONFIG, db=folder / "store.db") for n in range(1 + several)]
        for server in servers:
            stack.callback(server.start().stop)
        list(deliver(FLEET, servers[0].http_url))
        jobs = {"sweepwatch": [server.settle().read_url for server in servers]}
        if several:
            (folder / "sweepwatch.prom").write_text(TEXTFILE)
            jobs["node"] = [monitoring.node_exporter(folder)]
        prometheus = monitoring.prometheus(jobs)
        scraped = 'count_over_time(sweepwatch_installations{group="default", status="idle"}[1m]) > 2'
        yield servers[0], Grafana(prometheus.when(f"count({scraped}) == {sum(map(len, jobs.values()))}"))


@pytest.fixture
def watch(tmp_path):
    with Monitoring(tmp_path) as monitoring:
        yield lambda server: Grafana(monitoring.prometheus({"sweepwatch": [server.settle().read_url]}).when("up"))


def test_every_panel_has_data_with_the_labels_that_it_names(served):
    prometheus = served[1].prometheus
    for _, it in PANELS:
        for target in it["targets"]:
            query, now = filled(target["expr"], installation=host_of("symlinked_project")), prometheus.at
            if target["instant"]:
                result = prometheus.api("query", query=query, time=now)["result"]
            else:
                result = prometheus.api("query_range", query=query, start=now - 60, end=now, step=1)["result"]
            if not result:
                assert query.endswith(" > 0"), (it["title"], target["legendFormat"])
                assert prometheus.query(query.removesuffix(" > 0")), (it["title"], target["legendFormat"])
                continue
            labels = {label for series in result for label in series["metric"]}
            assert set(re.findall(r"\{\{(\w+)", target["legendFormat"])) <= labels, it["title"]
            if it["type"] == "table":
                assert labels - {"note"} == it["transformations"][0]["options"]["indexByName"].keys() - {"note"}


def test_every_metric_that_is_named_exists(served):
    named = {name for _, it in PANELS for name in re.findall(r"\bsweepwatch_\w+", json.dumps(it["targets"]))}
    only_when_configured = {"sweepwatch_scan_timestamp_seconds", "sweepwatch_webhook_up"}
    assert named - set(served[1].prometheus.api("label/__name__/values")) == only_when_configured


def test_the_server_has_every_page_that_is_linked(served):
    paths = set(re.findall(r'"\$\{sweepwatch_url:raw\}([^"$]*)"', json.dumps(BOARDS)))
    assert "/?rule=sweep_silent" in paths
    assert {path: served[0].get(path).status for path in paths} == dict.fromkeys(paths, 200)


@pytest.mark.parametrize("chosen", [{}, {"group": "engineering"}, {"group": ODD_NAME}])
def test_the_counts_are_the_fleets_truth_without_its_runners(served, chosen):
    truth = Counter(it.truth.status for it in MACHINES if "ci" != it.group == chosen.get("group", it.group))
    assert served[1].figures("fleet", "Verified", **chosen) == {
        "verified": 100 * truth["passing"] // truth.total(),
        "of": truth.total(),
        **{status: truth[status] for status in ("failing", "waived", "unverified", "idle") if truth[status]},
    }


@pytest.mark.parametrize("group", ["", "engineering"])
def test_the_shares_are_the_pages(served, group):
    server, grafana = served
    chosen = {"group": group} if group else {}
    page = " ".join(re.sub("<.*?>", " ", server.get(f"/?group={group}").body.decode()).split())
    assert f" {grafana.figures('fleet', 'Verified', **chosen)['verified']:.0f}% verified" in page
    states = Counter(it["management"] for it in server.installations(ephemeral="false", **chosen))
    assert grafana.figures("fleet", "Period from managed settings", **chosen) == {
        "managed": 100 * states["managed"] // states.total(),
        **{state.replace("_", " "): count for state, count in states.items() if state != "managed"},
    }


def test_the_signals_and_the_failing_machines_are_the_planted_ones(served):
    grafana, rules = served[1], Counter(rule for _, rule, _, _ in FINDINGS)
    assert grafana.headline("fleet") == {"Machines are failing": "red"}
    assert grafana.figures("fleet", "Findings, by rule") == rules
    skips = Counter(reason for _, rule, reason, _ in FINDINGS if rule == "sweep_skipped")
    assert grafana.figures("fleet", "Sweep skipped, by skip_reason") == skips
    for title, rule in (
        ("Default period", "default_period"),
        ("Files past cutoff", "files_past_cutoff"),
        ("Sweep errors", "sweep_errors"),
        ("In use, not sweeping", "sweep_silent"),
    ):
        assert grafana.figures("fleet", title)["machines"] == rules[rule] > 0
    listed = grafana.rows("fleet", "Failing machines", "machine", "rule", "reason", "severity")
    assert listed == sorted(FINDINGS, key=str)


def test_one_machine_is_found_by_its_host_name_or_its_id(served):
    (server, grafana), host = served, host_of("one_day_period")
    for text in (host.upper(), server.installations(host=host)[0]["id"]):
        assert grafana.headline("installation", installation=text) == {"Failing: it has an open finding": "red"}
        assert grafana.rows("installation", "Machine", "machine", installation=text) == [(host,)]
        assert grafana.figures("installation", "Latest evidence", installation=text)["period, in days"] == 1
        rules = grafana.rows("installation", "Open findings", "rule", installation=text)
        assert rules == [("early_deletion",), ("period_mismatch",)]


def test_4000_files_left_behind_read_as_4000_and_a_name_may_have_spaces(serve, watch):
    server = serve("policy: {period_days: 14}")
    laptop = Laptop("rin", "rin's macbook pro")
    server.send(
        laptop.sweep(time.time() - 60, files_past_cutoff=7), laptop.sweep(files_past_cutoff=4000, error_count=3)
    )
    server.send(Laptop("nameless").sweep(error_count=2))
    grafana = watch(server)
    assert grafana.figures("fleet", "Files past cutoff") == {"machines": 1, "files": 4000}
    assert grafana.figures("fleet", "Sweep errors") == {"machines": 2, "errors": 5}
    assert grafana.figures("fleet", "Sweep skipped, by skip_reason") == {"none": 0}
    names = {(it["host"] or it["id"],) for it in server.installations()}
    assert set(grafana.rows("fleet", "Failing machines", "machine")) == names


def test_a_full_table_says_how_many_it_leaves_out_and_choosing_a_rule_finds_them(serve, watch):
    server = serve("policy: {period_days: 14}")
    server.send(together(*(Laptop(f"u{n}", f"skips-{n}").skip() for n in range(510))))
    server.send(together(*(Laptop(f"v{n}", f"leaves-{n}").sweep(files_past_cutoff=9) for n in range(3))))
    grafana = watch(server)
    rows = Counter(grafana.rows("fleet", "Failing machines", "rule", "note"))
    assert rows == {("sweep_skipped", None): 500, (None, "13 more are not listed"): 1}
    chosen = grafana.rows("fleet", "Failing machines", "machine", rule="files_past_cutoff")
    assert chosen == [("leaves-0",), ("leaves-1",), ("leaves-2",)]


def test_a_machine_that_the_cap_leaves_out_is_counted_and_never_shown_as_another(serve, watch):
    server = serve("policy: {period_days: 14}\nlimits: {installation_series: 3}")
    server.send(Laptop("a", "a").skip(), Laptop("b", "b").skip())
    grafana = watch(server)
    assert grafana.rows("fleet", "Failing machines", "machine", "note") == [
        ("a", None),
        (None, "1 more are not listed"),
    ]
    for text in ("b", server.installations(host="b")[0]["id"], ""):
        assert list(grafana.headline("installation", installation=text).values()) == ["#8e8e8e"]
        assert grafana.rows("installation", "Machine", installation=text) == []


def test_the_oldest_text_is_the_oldest_of_any_scan(serve, watch):
    def scan(name, **ages):
        values = {
            f"exposure.{kind}.{field}": value
            for kind, days in ages.items()
            for field, value in {"files": 1, "bytes": 1, "oldest_at": int(time.time() - days * DAY - 60)}.items()
        }
        return Laptop(name, name).scan(**values)

    server = serve()
    server.send(scan("a", transcripts=12, history=280), scan("b", transcripts=40), scan("old-scanner"))
    assert watch(server).figures("fleet", "Oldest text on scanned machines") == {"history": 280, "transcripts": 40}
