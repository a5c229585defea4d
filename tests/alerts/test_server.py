"""Alerts on the fleet as a whole, from a real server's metrics. alerts/tests covers how long each waits."""

import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from sweepwatch.times import DAY
from tests.dashboards.boards import Grafana
from tests.lab.monitoring import Monitoring
from tests.lab.otlp import Laptop
from tests.lab.programs import eventually
from tests.lab.server import Server, fetch, sweepwatch
from tests.lab.webhook import Hook

pytestmark = pytest.mark.slow

NOW = datetime.now(UTC).isoformat(timespec="seconds")


@pytest.fixture
def watch(tmp_path):
    def start(*servers):
        urls = [server.settle().read_url for server in servers]
        return monitoring.prometheus({"sweepwatch": urls}, external_labels={"sweepwatch_url": urls[0]})

    with Monitoring(tmp_path) as monitoring:
        yield start


def raised(prometheus, name):
    return [it for it in prometheus.api("alerts")["alerts"] if it["labels"]["alertname"] == f"Sweepwatch{name}"]


def inventory(folder, count):
    (folder / "machines.csv").write_text("host,Last Check-in\n" + "".join(f"mac-{n},{NOW}\n" for n in range(count)))
    return f"policy: {{period_days: 14}}\ninventory: {folder}/machines.csv"


def test_a_profile_withdrawn_from_two_machines_is_a_warning_that_lists_the_machines(serve, watch, tmp_path):
    server, long_ago = serve(inventory(tmp_path, 30)), time.time() - 9 * DAY
    server.send(*(Laptop(f"u{n}", f"mac-{n}").sweep(long_ago if n < 2 else None) for n in range(20)))
    prometheus = watch(server)
    [alert] = eventually(lambda: raised(prometheus, "LostContact"))
    assert (alert["labels"]["severity"], alert["labels"]["reason"]) == ("warning", "not_reporting")
    listed = fetch(alert["annotations"]["machines_url"]).body.decode()
    assert sorted(it["host"] for it in server.installations() if it["id"] in listed) == ["mac-0", "mac-1"]
    assert fetch(alert["annotations"]["runbook_url"]).status == 200
    assert Grafana(prometheus).figures("fleet", "Lost contact") == {"quiet": 2, "with a ticket": 2}


def test_a_cut_off_export_on_one_replica_is_noticed_until_it_is_fixed(serve, watch, tmp_path):
    first = serve(inventory(tmp_path, 30))
    prometheus = watch(first, serve(inventory(tmp_path, 30), db=first.db))
    eventually(lambda: len(prometheus.query("sweepwatch_inventory_rows == 30")) == 2)
    first.reload(inventory(tmp_path, 4))
    [shrunk] = eventually(lambda: raised(prometheus, "InventoryShrunk"))
    [behind] = eventually(lambda: raised(prometheus, "ConfigSuperseded"))
    assert (float(shrunk["value"]), float(behind["value"])) == (4, 1)

    first.reload(inventory(tmp_path, 30))
    eventually(lambda: raised(prometheus, "InventoryShrunk") + raised(prometheus, "ConfigSuperseded") == [])


def test_a_rule_without_an_alert_of_its_own_leads_to_its_runbook_and_its_machine(serve, watch):
    server = serve("policy: {period_days: 14}")
    server.send(Laptop(host="mac-1").scan(backdated=2))
    prometheus = watch(server)
    [alert] = eventually(lambda: raised(prometheus, "Finding"))
    assert (alert["labels"]["rule"], alert["labels"]["cause"]) == ("at_risk", "at_risk")
    assert b"SweepwatchAtRisk" in fetch(alert["annotations"]["runbook_url"]).body
    assert server.installations()[0]["id"].encode() in fetch(alert["annotations"]["machines_url"]).body


def test_a_webhook_that_fails_is_named_by_its_position(serve, watch):
    with closing(Hook()) as working, closing(Hook(404)) as revoked:
        server = serve(f"notify: [{{url: '{working.url}'}}, {{url: '{revoked.url}'}}]")
        server.send(Laptop(host="mac-1").skip())
        prometheus = watch(server)
        [alert] = eventually(lambda: raised(prometheus, "WebhookFailing"))
        assert Grafana(prometheus).headline("health") == {"A webhook fails": "orange"}
    assert alert["labels"]["webhook"] == "2"


def test_a_machine_that_cannot_be_judged_raises_an_alert_while_a_hold_hides_it(watch, tmp_path, request):
    server = Server(tmp_path, "holds: [{name: case-9, match: {host.name: another-mac}, min_period_days: 1825}]")
    request.addfinalizer(server.start().stop)  # `serve` allows no traceback in the log
    server.send(Laptop(host="mac-1").sweep(time.time() - 60))
    with closing(sqlite3.connect(server.settle().db, timeout=60)) as store, store:
        store.execute("UPDATE facts SET body = '{'")
    sweepwatch("rejudge", "--db", server.db)
    prometheus = watch(server)
    [alert] = eventually(lambda: raised(prometheus, "InternalError"))
    assert (float(alert["value"]), server.metric("installations")) == (1, 0)
    assert Grafana(prometheus).headline("fleet") == {"sweepwatch can't judge some machines": "orange"}


def test_a_held_machine_that_is_lost_raises_the_holds_alert(serve, watch):
    server = serve("holds: [{name: case-9, match: {host.name: rin-mac}, min_period_days: 1825}]")
    server.send(Laptop(host="rin-mac").sweep(time.time() - 22 * DAY, period_days=1825))
    prometheus = watch(server)
    [alert] = eventually(lambda: raised(prometheus, "HoldFinding"))
    assert (alert["labels"]["rule"], alert["labels"]["severity"]) == ("lost_contact", "warning")
    assert server.metric("lost_installations") == 0
    assert server.installations()[0]["id"].encode() in fetch(alert["annotations"]["machines_url"]).body
