"""How messages are gathered, retried and addressed."""

import asyncio
import json
import logging
import time
from email.utils import formatdate

import pytest

from sweepwatch.config.model import Webhook
from sweepwatch.notify import outbox
from sweepwatch.notify import post as posting
from sweepwatch.notify.webhooks import failing
from sweepwatch.store import tables
from sweepwatch.store.sealing.seal import make_daily_seal
from sweepwatch.times import DAY, HOUR, MINUTE
from tests.lab.otlp import Laptop
from tests.lab.programs import free_port
from tests.lab.webhook import SECRET

LAB = Laptop(host="lab-07")
SKIPPED, CLEARED = ["lab-07 sweep_skipped critical"], ["lab-07 sweep_skipped cleared"]


def listed(*hooks):
    return ", ".join(f"{{url: '{hook.url}'}}" for hook in hooks)


def failures(office):
    with office.database.transaction() as connection:
        return [(it.position, it.error) for it in failing(connection)]


def replicas(office):
    """Two that both see that the webhook is due."""
    office.now += 30
    with office.database.transaction() as connection:
        (outlook,) = outbox.outlooks(connection, office.now).values()
    return [outbox.Delivery(office.database, outlook.subscription, lambda: office.now) for _ in range(2)]


def post(address):
    failure = asyncio.run(posting.post(Webhook(address), [], "", "hello"))
    return failure and str(failure)


def test_a_fault_across_the_fleet_is_one_small_message_and_so_is_its_mending(office):
    fleet = [Laptop(f"u{n}", f"lab-{n}") for n in range(600)]
    office.receive(*(it.skip(office.now) for it in fleet), Laptop("x", "rare").sweep(office.now, period_days=30))
    assert "rare period_mismatch warning" in office.news()
    office.receive(*(it.sweep(office.now) for it in fleet))
    office.wait()
    office.wait()
    first, second = office.hook.messages
    assert (len(first["opened"]) + first["omitted"], len(second["closed"]) + second["omitted"]) == (601, 600)
    assert "(600 machines in `default`)" in first["text"]
    assert "/app/?rule=sweep_skipped&reason=settings_unknowable&group=default" in first["text"]
    assert all(len(body) <= 24_000 for _, _, body in office.hook.requests)


def test_a_fault_that_keeps_spreading_is_told_hourly_and_delays_no_other(office):
    for n in range(20):
        office.receive(Laptop(f"u{n}", f"lab-{n}").skip(office.now))
        office.wait(2 * MINUTE)
    assert len(office.news()) == len(office.hook.messages) == 5
    office.receive(Laptop("x", "rare").sweep(office.now, period_days=30))
    assert office.news() == ["rare period_mismatch warning"]
    assert (len(office.news(30 * MINUTE)), len(office.hook.messages)) == (15, 7)
    office.wait(2 * HOUR)
    office.receive(Laptop("y", "late").skip(office.now))
    assert office.news() == ["late sweep_skipped critical"]


def test_a_machine_that_flaps_is_told_hourly_and_delays_no_other_with_its_fault(office):
    flapping = Laptop("u2", "flapping")
    for _ in range(8):
        for period in (7, 14):
            office.receive(flapping.sweep(office.now, period_days=period))
            office.wait(70)
    assert office.news().count("flapping period_mismatch critical") == 5
    office.receive(flapping.sweep(office.now, period_days=7), LAB.sweep(office.now, period_days=7))
    assert office.news(70) == ["lab-07 period_mismatch critical"]
    assert office.news(HOUR) == ["flapping period_mismatch critical"]


def test_one_message_about_many_machines_delays_no_later_one(office):
    office.receive(*(Laptop(f"u{n}", f"mac-{n}").skip(office.now) for n in range(2, 12)))
    assert len(office.news()) == 10
    office.receive(LAB.skip(office.now))
    assert office.news() == SKIPPED


def test_the_pacing_that_an_earlier_release_stored_holds_nothing_up(office):
    office.receive(LAB.skip(office.now))
    with office.database.transaction() as connection:
        connection.execute(tables.webhooks.update(), {"recent": '{"critical sweep_skipped other default": [2, 1]}'})
    assert office.news() == SKIPPED


@pytest.mark.parametrize(
    ("header", "wait"), [("600", 600), ("date", 600), ("999999", HOUR), ("0", 5), ("soon", 5), ("-3", 5)]
)
def test_retry_after_is_heeded_for_up_to_an_hour(office, header, wait):
    office.hook.status = 429
    office.hook.headers["Retry-After"] = formatdate(time.time() + 601, usegmt=True) if header == "date" else header
    office.receive(LAB.skip(office.now))
    office.wait()
    office.hook.status = 200
    slack = wait / 10
    assert (office.news(wait - slack), office.news(2 * slack)) == ([], SKIPPED)


def test_the_start_of_a_refusal_is_shown_and_logged_once_though_its_text_changes(office, caplog):
    office.hook.status = 400
    office.receive(LAB.skip(office.now))
    for request in (1, 2):
        office.hook.answer = f"no_text\n\x1b[31m(request {request}) {'x' * 99_000}".encode()
        office.wait()
    ((_, error),) = failures(office)
    assert error.startswith("HTTP 400: no_text \\x1b[31m(request 2) xxx")
    assert (len(error) < 250, caplog.text.count("webhook 1 failed: HTTP 400: no_text")) == (True, 1)


def test_a_refusal_that_quotes_the_address_does_not_give_it_away(hooks):
    hook, path = hooks(404), f"/T0123/{SECRET}?sig=abcd%2Befgh&token=wxyz12=="
    hook.answer = f"Cannot POST {hook.origin}{path} (abcd+efgh): invalid token".encode()
    error = post(hook.origin + path)
    assert (error.startswith("HTTP 404: Cannot POST"), error.endswith("invalid token")) == (True, True)
    assert [part for part in (SECRET, "T0123", "abcd", "efgh", "wxyz", "127.0.0.1") if part in error] == []


def test_a_webhook_that_was_down_for_a_day_hears_what_holds_now(office, caplog):
    flapping, fixed = Laptop("u2", "flapping"), Laptop("u3", "fixed")
    office.receive(fixed.skip(office.now))
    office.news()
    office.hook.status = 503
    office.receive(LAB.skip(office.now), fixed.sweep(office.now))
    for hour in range(24):
        office.receive(flapping.sweep(office.now, period_days=14 if hour % 2 else 30))
        office.wait(HOUR)
        assert office.rows() <= 3
    assert (failures(office), office.metric("webhook_up", webhook="1")) == ([(1, "HTTP 503")], 0)
    assert [it.message for it in caplog.records if it.levelno > logging.INFO] == ["webhook 1 failed: HTTP 503"]
    office.hook.status = 204
    assert office.news(MINUTE) == ["fixed sweep_skipped cleared", *SKIPPED]
    office.wait()
    assert (failures(office), office.metric("webhook_up", webhook="1")) == ([], 1)
    assert [office.metric("notifications_total", webhook="1", result=it) for it in ("delivered", "failed")] == [2, 24]


def test_retries_slow_down_to_one_a_minute(office):
    office.hook.status = 429
    office.receive(LAB.skip(office.now))
    tried = []
    for second in range(5, 210, 5):
        office.wait(5)
        tried += [second] * (len(office.hook.requests) - len(tried))
    assert tried == [5, 10, 15, 25, 45, 85, 145, 205]


def test_a_failing_webhook_with_nothing_left_to_hear_can_still_recover(office):
    office.hook.status = 500
    office.receive(LAB.skip(office.now))
    office.wait()
    office.receive(LAB.sweep(office.now))
    office.hook.status = 200
    assert (office.news(), office.news(DAY), failures(office)) == ([], [], [])
    assert [it["text"] for it in office.hook.messages] == ["sweepwatch can reach this webhook again."]


def test_only_one_replica_sends_and_another_takes_over_if_it_dies(office):
    office.receive(LAB.skip(office.now))
    frozen, slower = replicas(office)
    assert (len(frozen.take()), slower.take()) == (1, None)
    assert (office.news(50), office.news(20)) == ([], SKIPPED)
    frozen.failed("HTTP 500")
    assert failures(office) == []


def test_a_change_while_a_message_is_under_way_is_in_the_next(office):
    office.receive(LAB.sweep(office.now, period_days=30))
    for period in (14, 30):
        delivery, _ = replicas(office)
        causes = delivery.take()
        office.receive(LAB.sweep(office.now, period_days=period))
        delivery.delivered()
        assert [it.state for it in causes] == ["warning" if period == 14 else "cleared"]
    assert office.news() == ["lab-07 period_mismatch warning"]


def test_a_queue_follows_its_address_through_reloads(office, hooks):
    down, added = hooks(500), hooks()
    office.load(notify=listed(office.hook, down))
    office.receive(LAB.skip(office.now))
    assert office.news() == SKIPPED
    office.load(notify=listed(down, added, office.hook))
    office.wait()
    assert [office.metric("webhook_up", webhook=n) for n in "123"] == [0, 1, 1]
    down.status = 200
    assert [office.news(MINUTE, it) for it in (down, added, office.hook)] == [SKIPPED, [], []]
    office.load(notify=listed(down))
    office.receive(LAB.sweep(office.now))
    assert [office.news(MINUTE, it) for it in (down, added, office.hook)] == [CLEARED, [], []]
    assert (office.rows(), office.metric("webhook_up", webhook="2")) == (0, None)


def test_a_fixed_address_gets_what_the_wrong_one_missed(office, hooks):
    office.hook.status, right = 404, hooks()
    office.receive(LAB.skip(office.now))
    office.wait()
    office.load(notify=listed(right))
    assert (office.news(hook=right), failures(office)) == (SKIPPED, [])


def test_each_days_seal_goes_once_to_the_webhooks_that_ask(office, hooks):
    keeper, texts = hooks(500), []
    office.load(notify=f"{listed(office.hook)}, {{url: '{keeper.url}', seals: true}}")
    for day in ("2026-01-05", "2026-01-06"):
        texts.append(f"The store's seal on {day} is `{make_daily_seal(office.database, office.now)}`.")
        office.wait()
        keeper.status = 200
        office.wait()
        office.wait(DAY)
    assert ([it["text"] for it in keeper.messages], office.hook.requests) == (texts, [])


def test_a_redirect_is_a_failure_and_is_not_followed(hooks):
    moved, elsewhere = hooks(307), hooks()
    moved.headers["Location"], moved.answer = elsewhere.url, f"Moved to {elsewhere.url}".encode()
    assert (post(moved.url), elsewhere.requests) == ("HTTP 307", [])


def test_an_address_goes_as_written_with_its_password(hooks):
    hook, path = hooks(202), "/run?sp=%2Ftriggers%2Fmanual&sig=a%2Bb%3D"
    assert post(hook.origin.replace("//", "//rin:p%40ss@") + path) is None
    ((sent_to, headers, _),) = hook.requests
    assert (sent_to, headers["Authorization"]) == (path, "Basic cmluOnBAc3M=")
    assert headers["Content-Type"] == "application/json"


def test_the_environments_proxy_is_used_unless_the_host_is_exempt(hooks, monkeypatch):
    hook, proxy = hooks(), hooks()
    monkeypatch.setenv("http_proxy", proxy.origin)
    assert (post(hook.url), len(hook.requests), proxy.requests) == (None, 1, [])
    monkeypatch.setenv("no_proxy", "other.example")
    assert (post(hook.url), len(hook.requests), proxy.requests[0][0]) == (None, 1, hook.url)


def test_a_service_that_refuses_other_fields_gets_the_text_alone(hooks, monkeypatch):
    monkeypatch.setattr(posting, "TEXT_ONLY_HOSTS", ("127.0.0.1",))
    post((hook := hooks()).url)
    assert json.loads(hook.requests[0][2]) == {"text": "hello"}


@pytest.mark.parametrize("kind", ["closed", "silent", "plain"])
def test_a_failure_is_named_without_the_address(kind, hooks, monkeypatch):
    hook = hooks()
    if kind == "silent":
        hook.awake.clear()
        monkeypatch.setattr(posting, "TIMEOUT_SECONDS", 0.1)
    address, error = {
        "closed": (f"http://127.0.0.1:{free_port()}/{SECRET}", "can't connect"),
        "silent": (hook.url, "no answer in 10 s"),
        "plain": (hook.url.replace("http:", "https:"), "TLS failed, or its certificate is not trusted"),
    }[kind]
    assert post(address) == error
