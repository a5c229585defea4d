"""The whole chain: Claude Code, sweepwatch, Prometheus, Alertmanager and a webhook."""

import time

import pytest

from sweepwatch.simulation import Fleet
from sweepwatch.simulation.deliver import deliver
from sweepwatch.times import DAY, MINUTE
from tests.lab.monitoring import Monitoring
from tests.lab.otlp import Laptop, together
from tests.lab.programs import eventually
from tests.lab.realclient import Machine
from tests.lab.server import fetch

pytestmark = pytest.mark.slow


@pytest.fixture
def monitoring(tmp_path):
    with Monitoring(tmp_path) as programs:
        yield programs


def sent(alertmanager, receiver):
    return [(message["status"], message["groupLabels"]["cause"]) for message in alertmanager.sent_to(receiver)]


def pages(alertmanager):
    return sent(alertmanager, "pager")


def alerts_sent(alertmanager, receiver):
    """The labels of each alert that has reached the receiver."""
    return [alert["labels"] for message in alertmanager.sent_to(receiver) for alert in message["alerts"]]


def test_one_machines_broken_settings_open_a_ticket_and_fixing_them_resolves_it(serve, monitoring, tmp_path):
    machine, server = Machine(tmp_path / "laptop"), serve("policy: {period_days: 14}")
    alertmanager = monitoring.alertmanager()
    monitoring.prometheus({"any-name": [server.read_url]}, alertmanager, {"sweepwatch_url": server.read_url})

    machine.put("home/.claude/settings.json", '{"cleanupPeriodDays": 14,}')
    machine.session(server)
    [alert] = eventually(lambda: alertmanager.sent_to("tickets"))[0]["alerts"]
    expected = {"alertname": "SweepwatchSweepSkipped", "reason": "settings_unknowable", "severity": "critical"}
    assert alert["labels"].items() >= expected.items()
    assert alert["annotations"]["description"].startswith("1 machine(s) in group default")
    assert b"trailing comma" in fetch(alert["annotations"]["runbook_url"]).body
    assert server.installations()[0]["id"].encode() in fetch(alert["annotations"]["machines_url"]).body

    machine.put("home/.claude/settings.json", '{"cleanupPeriodDays": 14}')
    machine.session(server)
    eventually(lambda: len(sent(alertmanager, "tickets")) > 1)
    assert sent(alertmanager, "tickets") == [("firing", "skipped"), ("resolved", "skipped")]
    eventually(lambda: alertmanager.sent_to("heartbeat"))
    assert not pages(alertmanager)


def test_the_demo_fleet_pages_only_for_lost_text_and_an_outage_pages_once_more(serve, monitoring):
    fleet = Fleet(400, 14, 1, time.time())
    server, alertmanager = serve(fleet.configuration()), monitoring.alertmanager()
    list(deliver(fleet, server.http_url))
    prometheus = monitoring.prometheus({"sweepwatch": [server.settle().read_url]}, alertmanager, every_finding=True)
    failing = [machine for machine in fleet.machines if machine.truth.status == "failing"]
    rules_broken = {rule for machine in failing for rule, _, _ in machine.truth.findings}
    losses = {"early_deletion", "lost_transcripts"}

    def rules_sent(receiver):
        return {labels.get("rule") for labels in alerts_sent(alertmanager, receiver)}

    eventually(lambda: rules_sent("tickets") >= rules_broken - losses and len(pages(alertmanager)) >= 2)
    assert rules_sent("pager") == losses
    assert sorted(pages(alertmanager)) == [("firing", "lost_transcripts"), ("firing", "period")]
    started = prometheus.query('ALERTS_FOR_STATE{rule!=""}')

    server.stop()
    eventually(lambda: ("firing", "server") in pages(alertmanager))
    server.start()
    eventually(lambda: ("resolved", "server") in pages(alertmanager))

    assert pages(alertmanager)[2:] == [("firing", "server"), ("resolved", "server")]
    assert sorted(map(str, prometheus.query('ALERTS_FOR_STATE{rule!=""}'))) == sorted(map(str, started))


def test_a_bad_profile_on_a_fifth_of_a_group_pages_once(serve, monitoring):
    server, alertmanager = serve("policy: {period_days: 14, require_managed: true}"), monitoring.alertmanager()
    laptops = [Laptop(f"u{number}", f"mac-{number}") for number in range(100)]
    server.send(*(laptop.sweep(time.time() - 60) for laptop in laptops))
    monitoring.prometheus({"sweepwatch": [server.settle().read_url]}, alertmanager, {"sweepwatch_url": server.read_url})

    def lose_the_period(some):
        server.send(*(laptop.start(settings=None, sources=()) for laptop in some))
        server.send(*(laptop.sweep(period_days=30, used_default=True) for laptop in some))

    lose_the_period(laptops[:5])
    eventually(lambda: len({labels["rule"] for labels in alerts_sent(alertmanager, "tickets")}) == 2)
    assert pages(alertmanager) == []

    lose_the_period(laptops[5:15])
    [alert] = eventually(lambda: alertmanager.sent_to("pager"))[0]["alerts"]
    assert (alert["labels"]["alertname"], alert["labels"]["group"]) == ("SweepwatchWidespreadFault", "default")
    assert b"rarely break" in fetch(alert["annotations"]["runbook_url"]).body

    lose_the_period(laptops[15:20])
    active_alerts = f"{alertmanager.url}/api/v2/alerts"
    eventually(lambda: b"20 machine(s) in group default have the same" in fetch(active_alerts).body)
    time.sleep(5)  # over two of Alertmanager's intervals, in which a second page would come
    assert pages(alertmanager) == [("firing", "period")]


def test_placing_a_hold_opens_a_ticket_and_a_loss_under_it_pages_and_neither_names_the_machine(serve, monitoring):
    hold = "holds: [{name: case-9, match: {host.name: rin-mac}, min_period_days: 1825}]"
    server, alertmanager = serve(f"policy: {{period_days: 14}}\n{hold}"), monitoring.alertmanager()
    laptop = Laptop(host="rin-mac")
    server.send(laptop.sweep(time.time() - 60))
    monitoring.prometheus({"sweepwatch": [server.settle().read_url]}, alertmanager)
    eventually(lambda: sent(alertmanager, "tickets") == [("firing", "hold")])
    assert pages(alertmanager) == []

    server.send(laptop.sweep(transcripts_deleted=3))
    [labels] = eventually(lambda: alerts_sent(alertmanager, "pager"))
    assert (labels["alertname"], labels["rule"]) == ("SweepwatchHoldFinding", "early_deletion")
    assert [secret for secret in ("rin-mac", "case-9") if secret in str(alertmanager.notifications)] == []


def test_one_lost_machine_of_60_is_a_ticket_and_a_two_week_holiday_is_nothing(serve, monitoring):
    server = serve("policy: {period_days: 14}\ngroups: [{name: legal, match: {team: legal}}]")
    alertmanager, now = monitoring.alertmanager(), time.time()
    server.send(together(*(Laptop(f"u{number}", f"mac-{number}").sweep() for number in range(57))))
    server.send(Laptop("away", "away").sweep(now - 16 * DAY))
    server.send(Laptop("counsel", "counsel", team="legal").sweep(now - 16 * DAY))  # the whole of a small group
    jobs, links = {"sweepwatch": [server.settle().read_url]}, {"sweepwatch_url": server.read_url}
    prometheus = monitoring.prometheus(jobs, alertmanager, links, every_finding=True)
    a_while_later = prometheus.when("count_over_time(sweepwatch_lost_contact_installations[1m]) > 5 and on () ALERTS")
    assert a_while_later.query("sum(sweepwatch_lost_contact_installations)") == [({}, 2)]
    assert a_while_later.query('ALERTS{cause="silence"}') == []

    server.send(Laptop("lost", "lost").sweep(now - 22 * DAY))
    [alert] = eventually(lambda: alertmanager.sent_to("tickets"))[0]["alerts"]
    assert (alert["labels"]["alertname"], alert["labels"]["group"]) == ("SweepwatchLostContact", "default")
    assert alert["annotations"]["description"].startswith("1 machine(s)")
    assert server.installations(host="lost")[0]["id"].encode() in fetch(alert["annotations"]["machines_url"]).body
    assert b"lost_after_days" in fetch(alert["annotations"]["runbook_url"]).body
    assert pages(alertmanager) == []


def test_a_machine_is_in_no_alert_while_its_session_may_still_sweep(serve, monitoring):
    server, now = serve("policy: {period_days: 14}"), time.time()
    for name, minutes in (("waiting", 20), ("silent", 26)):
        laptop, started = Laptop(name, name), now - minutes * MINUTE
        server.send(*(laptop.prompt(started - days * DAY) for days in (2, 1, 0)))
    assert len(server.settle().installations(rule="sweep_silent")) == 2
    alertmanager = monitoring.alertmanager()
    monitoring.prometheus({"sweepwatch": [server.read_url]}, alertmanager)
    [alert] = eventually(lambda: alertmanager.sent_to("tickets"))[0]["alerts"]
    assert alert["labels"]["alertname"] == "SweepwatchSweepSilent"
    assert alert["annotations"]["description"].startswith("1 machine(s)")
