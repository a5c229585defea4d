"""No bad state is green, in a real Prometheus. test_json.py shows that only a headline can be."""

import re
import time

import pytest

from sweepwatch.times import DAY, MINUTE
from tests.dashboards.boards import BOARDS, HEADLINE, PANELS, Grafana, filled
from tests.lab.monitoring import Monitoring
from tests.lab.otlp import Laptop, together
from tests.lab.programs import eventually
from tests.lab.server import sweepwatch
from tests.scanner.builders import APP, MANAGED, Disk, days

pytestmark = pytest.mark.slow

POLICY = "policy: {period_days: 14}\n"
GREY = "#8e8e8e"
WELL = {"All is well": "green"}
DOWN = {"sweepwatch is down, so nothing is known of the machines": "red"}


@pytest.fixture
def monitoring(tmp_path):
    with Monitoring(tmp_path) as programs:
        yield programs


def sweeps(numbers, days_ago=0):
    return together(*(Laptop(f"u{n}", f"mac-{n}").sweep(time.time() - days_ago * DAY - 60) for n in numbers))


def comes_to_say(grafana, expected):
    def says():
        assert grafana.headline("fleet") == expected
        return True

    eventually(says)


def colours(grafana):
    """Of the three dashboards' headlines, with a passing machine chosen."""
    return {board: [*grafana.headline(board, installation="mac-0").values()] for board in BOARDS}


def test_an_empty_prometheus_is_grey_and_gives_no_figure(monitoring):
    grafana = Grafana(monitoring.prometheus({}))
    assert colours(grafana) == {board: [GREY] for board in BOARDS}
    queries = [filled(target["expr"]) for _, it in PANELS if it["title"] != HEADLINE for target in it["targets"]]
    assert [query for query in queries if grafana.prometheus.query(query)] == []


def test_the_headline_gives_the_worst_that_is_true_of_the_machines(serve, monitoring):
    server = serve(POLICY + "holds: [{name: case-9, match: {host.name: held}, min_period_days: 1825}]")
    grafana = Grafana(monitoring.prometheus({"any-name": [server.settle().read_url]}))
    comes_to_say(grafana, {"No machine is verified": GREY})

    server.send(sweeps(range(5)))
    comes_to_say(grafana, WELL)
    assert colours(grafana) == {board: ["green"] for board in BOARDS}
    assert grafana.rows("fleet", "Failing machines", "note") == [("No open finding",)]

    server.send(Laptop("new", "new").prompt())
    server.send(sweeps(range(5, 99), days_ago=10))
    comes_to_say(grafana, {"Machines have lost contact": "orange"})
    eventually(lambda: grafana.figures("fleet", "Verified")["of"] == 100)
    assert grafana.figures("fleet", "Verified")["verified"] == 5
    assert b"<strong>5%</strong> verified" in server.get("/").body

    server.send(sweeps(range(5, 99)))
    comes_to_say(grafana, {"None is failing, but some machines are unverified": "yellow"})

    server.send(*(Laptop("waits", "waits").prompt(time.time() - MINUTE - days * DAY) for days in (2, 1, 0)))
    comes_to_say(grafana, {"Machines have findings that the sweep of their present session may close": "yellow"})

    server.send(Laptop("new", "new").skip())
    comes_to_say(grafana, {"Machines are failing": "red"})

    server.send(Laptop("held", "held").sweep(transcripts_deleted=3))
    comes_to_say(grafana, {"A held machine has a finding": "red"})


def test_a_fleet_that_is_mostly_waived_is_not_green(serve, monitoring):
    server = serve(POLICY + "waivers: [{match: {host.name: 'lab-*'}, owner: it, reason: x, expires: 2099-01-01}]")
    server.send(sweeps([0]), Laptop("a", "lab-1").skip(), Laptop("b", "lab-2").skip())
    grafana = Grafana(monitoring.prometheus({"sweepwatch": [server.settle().read_url]}))
    comes_to_say(grafana, {"None is failing, but many machines are idle or waived": GREY})


def test_one_replica_of_two_is_a_warning_and_none_is_an_outage_that_no_textfile_hides(serve, monitoring, tmp_path):
    first = serve(POLICY)
    second = serve(POLICY, db=first.db)
    first.send(sweeps(range(3)))
    node = monitoring.node_exporter(scanned(tmp_path, "mac-0", days(14)))
    grafana = Grafana(monitoring.prometheus({"any-name": [first.settle().read_url, second.read_url], "node": [node]}))
    eventually(lambda: grafana.rows("health", "Replicas", "state") == [("working",)] * 2)
    comes_to_say(grafana, WELL)

    second.stop()
    one_down = {"A replica of sweepwatch is down or stalled": "orange"}
    comes_to_say(grafana, one_down)
    assert grafana.headline("health") == one_down
    assert grafana.rows("health", "Replicas", "state") == [("down",), ("working",)]
    first.send(Laptop("u1", "mac-1").skip())
    comes_to_say(grafana, {"Machines are failing": "red", **one_down})

    first.stop()
    comes_to_say(grafana, DOWN)
    assert colours(grafana) == {board: ["red"] for board in BOARDS}
    assert grafana.figures("fleet", "Verified") == {}
    assert grafana.rows("fleet", "Failing machines") == []


def test_a_server_in_trouble_is_never_green_though_every_machine_passes(serve, monitoring, tmp_path):
    """A real server's scrape is passed on with one figure changed."""
    server = serve(POLICY)
    server.send(sweeps(range(3)))
    healthy = "".join(re.findall(r"(?m)^sweepwatch_.*\n", server.settle().get("/metrics").body.decode()))

    def export(name="nothing", value=0):
        (tmp_path / "next").write_text(re.sub(rf"(?m)^(sweepwatch_{name}(\{{.*\}})?) .*", rf"\1 {value}", healthy))
        (tmp_path / "next").replace(tmp_path / "server.prom")

    export()
    grafana = Grafana(monitoring.prometheus({"sweepwatch": [monitoring.node_exporter(tmp_path)]}))
    comes_to_say(grafana, WELL)
    for name, value, words in (
        ("store_up", 0, "sweepwatch can't write to its store, so the figures are out of date"),
        ("last_evaluation_timestamp_seconds", 1, "sweepwatch has stalled, so the figures are out of date"),
    ):
        export(name, value)
        comes_to_say(grafana, {words: "red"})
        assert colours(grafana) == {board: ["red"] for board in BOARDS}
    for name, value, words in (
        ("last_event_timestamp_seconds", 1, "Nothing has arrived for 5 days"),
        ("last_prune_success_timestamp_seconds", 1, "sweepwatch can't prune its old evidence"),
        ("judge_backlog", 5000, "Over 1,000 machines wait to be judged"),
        ("config_superseded", 1, "Replicas have different configurations"),
        ("config_last_reload_successful", 0, "sweepwatch refused its new configuration"),
        ("inventory_shrunk", 1, "The inventory came back short"),
        # A counter's rise lasts, so each of these must be worse than the one before.
        ("store_errors_total", 50, "Reads or writes of the store fail"),
        ("records_unattributed_total", 50, "Records arrive without a user.id"),
        ("records_rejected_total", 50, "sweepwatch rejects records"),
        ("requests_refused_total", 50, "sweepwatch refuses requests for their token"),
    ):
        export(name, value)
        comes_to_say(grafana, {words: "orange"})
        assert grafana.headline("health") == {words: "orange"}


def scanned(folder, host, settings, survivors=0):
    """Scan a made-up machine, and return the folder of its textfile. `settings` are its managed ones."""
    disk = Disk(folder / host)
    disk.put(MANAGED, settings, age_days=400)
    disk.file(f"{APP}/fresh.jsonl", 0.2)
    disk.file(".last-cleanup", 0.1)
    for number in range(survivors):
        disk.file(f"{APP}/old-{number}.jsonl", 50)
    env = {"HOME": str(disk.home), "OTEL_RESOURCE_ATTRIBUTES": f"host.name={host}"}
    done = sweepwatch("scan", *disk.flags, "--format", "prometheus", "--output", disk.out / "sweepwatch.prom", env=env)
    assert done.returncode in (0, 1), done.stderr
    return disk.out


def test_textfiles_add_up_and_one_that_is_old_or_out_of_reach_is_not_green(monitoring, tmp_path):
    folders = [scanned(tmp_path, "a", days(14)), scanned(tmp_path, "b", days(14), survivors=4)]
    nodes, textfile = [*map(monitoring.node_exporter, folders)], folders[1] / "sweepwatch.prom"
    grafana = Grafana(monitoring.prometheus({"node": nodes, "scraped-twice": nodes[1:]}))
    eventually(lambda: len(grafana.prometheus.query("sweepwatch_scan_timestamp_seconds")) == 3)
    assert grafana.headline("fleet") == {"Scanned machines are failing": "red"}
    assert grafana.figures("fleet", "Verified").items() >= {"verified": 50, "of": 2}.items()
    assert grafana.figures("fleet", "Period from managed settings")["managed"] == 100
    assert grafana.figures("fleet", "Files past cutoff") == {"machines": 1, "files": 4}
    assert grafana.figures("fleet", "Sweep errors") == {}
    assert grafana.rows("fleet", "Failing machines", "machine", "rule") == [("b", "expired_files")]

    passing = (scanned(tmp_path, "c", days(14)) / "sweepwatch.prom").read_text()
    textfile.write_text(passing)
    comes_to_say(grafana, WELL)
    textfile.unlink()
    comes_to_say(grafana, {"None is failing, but some scanned machines are out of reach, and not counted": GREY})
    textfile.write_text(re.sub(r"(?m)^(sweepwatch_\w*scan_timestamp\S+) .*", rf"\1 {time.time() - 4 * DAY}", passing))
    comes_to_say(grafana, {"Machines have no scan from the past 3 days": "orange"})
    assert grafana.headline("installation", installation="c") == {"Its last scan is over 3 days old": "orange"}
