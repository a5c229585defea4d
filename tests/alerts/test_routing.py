"""The example Alertmanager configuration, given alerts as the rules label them."""

import json
import subprocess

import pytest

from tests.lab.monitoring import ROUTES, Monitoring, alerts
from tests.lab.programs import eventually, need
from tests.lab.server import fetch

pytestmark = pytest.mark.slow

LABELS = {name: rule["labels"] for name, rule in alerts().items()}


def alert(name, **labels):
    return {"alertname": f"Sweepwatch{name}", **LABELS[f"Sweepwatch{name}"], **labels}


def post(alertmanager, *label_sets):
    body = json.dumps([{"labels": labels} for labels in label_sets]).encode()
    assert fetch(f"{alertmanager.url}/api/v2/alerts", body, {"Content-Type": "application/json"}).status == 200


def unmuted(alertmanager):
    shown = fetch(f"{alertmanager.url}/api/v2/alerts?inhibited=false").json()
    return {(it["labels"]["alertname"].removeprefix("Sweepwatch"), it["labels"].get("group")) for it in shown}


@pytest.fixture
def alertmanager(tmp_path):
    with Monitoring(tmp_path) as monitoring:
        yield monitoring.alertmanager()


@pytest.mark.parametrize(
    ("labels", "receiver"),
    [
        (alert("Down"), "pager"),
        (alert("StoreDown"), "pager"),
        (alert("EvaluationStalled"), "pager"),
        (alert("WidespreadFault", cause="period"), "pager"),
        (alert("EarlyDeletion", rule="early_deletion", severity="critical"), "pager"),
        (alert("Finding", rule="lost_transcripts", cause="lost_transcripts", severity="critical"), "pager"),
        (alert("HoldFinding", rule="lost_history", severity="critical"), "pager"),
        (alert("Finding", rule="at_risk", cause="at_risk", severity="critical"), "pager"),
        (alert("Finding", rule="at_risk", cause="at_risk", severity="warning"), "tickets"),
        (alert("HoldFinding", rule="early_deletion", severity="critical"), "pager"),
        (alert("HoldFinding", rule="period_mismatch", severity="critical"), "tickets"),
        (alert("SweepSkipped", rule="sweep_skipped", severity="critical"), "tickets"),
        (alert("SweepSilent", rule="sweep_silent", severity="critical"), "tickets"),
        (alert("ReplicaUnhealthy"), "tickets"),
        (alert("DefaultPeriod", severity="critical"), "tickets"),
        (alert("DefaultPeriod", severity="warning"), "tickets"),
        (alert("NoTelemetry"), "tickets"),
        (alert("LostContact"), "tickets"),
        (alert("Watchdog"), "heartbeat"),
    ],
)
def test_only_lost_text_a_widespread_fault_and_a_blind_server_reach_the_pager(labels, receiver):
    amtool = need("amtool", "apt-get install prometheus-alertmanager")
    command = [amtool, "config", "routes", "test", f"--config.file={ROUTES}", *map("=".join, labels.items())]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.split() == [receiver]


def test_a_push_that_trips_two_rules_in_three_groups_is_one_notification(alertmanager):
    rules_tripped, groups = ("DefaultPeriod", "NotManaged"), ("default", "research", "sales")
    post(alertmanager, *(alert(name, group=group, severity="warning") for name in rules_tripped for group in groups))
    [notification] = eventually(lambda: alertmanager.notifications)
    assert (notification["receiver"], len(notification["alerts"])) == ("tickets", 6)


@pytest.mark.parametrize(
    ("cause", "effects"),
    [
        ("Down", ("StoreDown", "EvaluationStalled", "ReplicaUnhealthy", "NoTelemetry")),
        ("StoreDown", ("StoreErrors", "EvaluationStalled", "NoSweeps")),
        ("NoTelemetry", ("LostContact",)),
    ],
)
def test_an_outage_mutes_its_effects_and_no_finding(alertmanager, cause, effects):
    post(alertmanager, *map(alert, (cause, *effects)), alert("SweepSilent", group="lab", severity="critical"))
    eventually(lambda: unmuted(alertmanager) == {(cause, None), ("SweepSilent", "lab")})


@pytest.mark.parametrize(
    ("cause", "effect"), [("SweepSkipped", "SweepSometimesSkipped"), ("EarlyDeletion", "DeletionSpike")]
)
def test_a_finding_mutes_its_lesser_form_only_in_its_own_group(alertmanager, cause, effect):
    effects = (alert(effect, group=group, severity="warning") for group in ("lab", "sales"))
    post(alertmanager, alert(cause, group="lab", severity="critical"), *effects)
    eventually(lambda: unmuted(alertmanager) == {(cause, "lab"), (effect, "sales")})
