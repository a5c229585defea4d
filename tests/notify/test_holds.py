"""A held machine's findings go to the webhooks for holds, and no other webhook hears of it."""

import pytest

from sweepwatch.notify.webhooks import failing
from sweepwatch.store.configuration.save import save_config
from sweepwatch.times import DAY, HOUR
from tests.lab import loading, story
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN

RIN = Laptop(host="rin-mac", **{"user.email": "rin@example.com"})
HELD = f"{FOURTEEN}\nholds: [{{name: case-9, match: {{user.email: rin@example.com}}, min_period_days: 1825}}]"
RELEASED = HELD.replace("1825}", "1825, released: settled}")
SKIPPED = ["rin-mac sweep_skipped critical"]


@pytest.fixture
def legal(office, hooks):
    """The webhook for holds. The office's own is the general one, and `office.reload` keeps both."""
    hook = hooks()
    office.reload = lambda text: office.load(text, f"{{url: '{office.hook.url}'}}, {{url: '{hook.url}', holds: true}}")
    office.reload(FOURTEEN)
    office.now += 1
    return hook


def test_each_webhook_hears_of_its_own_machines_alone(office, legal):
    office.reload(HELD)
    office.receive(RIN.skip(office.now), Laptop("u2", "other").skip(office.now))
    assert (office.news(), office.news(hook=legal)) == (["other sweep_skipped critical"], SKIPPED)


@pytest.mark.parametrize("first", ["hold", "profile"])
def test_the_general_webhook_hears_nothing_from_the_placing_of_a_hold_to_its_end(office, legal, first):
    office.receive(RIN.sweep(office.now))
    office.wait(DAY)
    if first == "hold":
        office.reload(HELD)
        assert office.news(70, legal) == ["rin-mac period_mismatch critical"]
    office.receive(RIN.sweep(office.now, period_days=1825))
    office.wait(20 * HOUR)
    office.reload(HELD)
    assert office.news(hook=legal) == (["rin-mac period_mismatch cleared"] if first == "hold" else [])

    office.reload(RELEASED)
    for _ in range(8):
        office.wait(DAY)
        office.receive(RIN.sweep(office.now, period_days=1825))
    assert office.news(hook=legal) == ["rin-mac period_mismatch warning"]
    office.receive(RIN.sweep(office.now))
    assert office.news(hook=legal) == ["rin-mac period_mismatch cleared"]
    office.wait(2 * DAY)
    assert (office.hook.requests, office.rows()) == ([], 0)


def test_a_long_period_for_which_no_hold_comes_is_told_after_a_day_and_a_short_one_at_once(office, legal):
    office.receive(RIN.sweep(office.now, period_days=1825), Laptop("u2", "other").sweep(office.now, period_days=30))
    assert office.news() == ["other period_mismatch warning"]
    office.wait(23 * HOUR)
    office.receive(RIN.sweep(office.now, period_days=1825))
    assert (office.news(), office.news(HOUR)) == ([], ["rin-mac period_mismatch warning"])


def test_a_long_period_that_a_scan_sees_before_any_sweep_waits_too(office, legal):
    office.receive(RIN.sweep(office.now))
    office.wait(4 * DAY)
    office.receive(RIN.scan(office.now, period_days=1825))
    assert (office.news(HOUR), office.news(DAY)) == ([], ["rin-mac period_mismatch warning"])


def test_a_fleet_without_holds_hears_of_a_long_period_at_once(office):
    office.receive(RIN.sweep(office.now, period_days=1825))
    assert office.news() == ["rin-mac period_mismatch warning"]


def test_a_finding_that_was_told_before_the_hold_is_never_closed_in_public(office, legal):
    office.receive(RIN.sweep(office.now, period_days=1825, error_count=1))
    assert len(office.news(2 * DAY)) == 1
    office.reload(HELD)
    assert office.news(hook=legal) == ["rin-mac sweep_errors warning"]
    office.receive(RIN.sweep(office.now, period_days=1825))
    assert (office.news(), office.news(hook=legal)) == ([], ["rin-mac sweep_errors cleared"])


@pytest.mark.parametrize("queued", ["opening", "end"])
def test_a_message_that_was_queued_is_withdrawn(office, legal, queued):
    office.receive(RIN.skip(office.now))
    if queued == "end":
        assert office.news() == SKIPPED
        office.receive(RIN.sweep(office.now))
    office.hook.status = 503
    office.wait()
    office.reload(HELD)
    office.hook.status = 200
    assert office.news(HOUR) == []


def test_nor_does_it_leave_while_the_judge_has_yet_to_see_the_hold(office, legal):
    office.receive(RIN.skip(office.now))
    save_config(office.database, story.config(HELD), office.now)
    office.now += 30
    office.send()
    assert office.hook.requests == []
    assert (office.news(), len(office.news(hook=legal))) == ([], 1)


def test_a_name_that_proves_to_be_a_held_machines_is_not_said_to_have_merged(office, legal):
    renamed = Laptop(host="renamed")
    office.receive(Laptop(host="rin-mac").sweep(office.now - 9), renamed.skip(office.now))
    assert office.news() == ["renamed sweep_skipped critical"]
    for host in ("rin-mac", "renamed"):
        office.now += 1
        request = Laptop(host=host, **{"host.id": "4C4C4544-0042-3510-8051-B4C04F564433"}).skip(office.now)
        loading.store(office.database, [request], office.config, office.now)
    office.reload(HELD.replace("user.email: rin@example.com", "host.name: rin-mac"))
    assert office.news() == []


def test_a_machine_that_shows_again_is_told_with_what_is_still_wrong(office, legal):
    office.reload(HELD)
    office.receive(RIN.sweep(office.now, period_days=1825, error_count=1))
    assert office.news(3 * DAY, legal) == ["rin-mac sweep_errors warning"]
    office.reload(RELEASED)
    office.wait()
    office.receive(RIN.sweep(office.now, error_count=1))
    assert (office.news(), office.news(hook=legal)) == (["rin-mac sweep_errors warning"], [])


def test_a_webhook_that_comes_with_the_hold_hears_its_first_finding(office, hooks):
    office.receive(RIN.sweep(office.now))
    office.load(HELD)  # the judge is quicker than the storing of the webhooks
    office.wait()
    office.load(HELD, f"{{url: '{(legal := hooks()).url}', holds: true}}")
    assert office.news(70, legal) == ["rin-mac period_mismatch critical"]


def test_an_address_that_loses_holds_loses_its_queue(office, legal):
    office.reload(HELD)
    legal.status = 503
    office.receive(RIN.skip(office.now))
    office.wait()
    office.load(HELD, f"{{url: '{legal.url}'}}")
    legal.status = 200
    assert (office.news(HOUR, legal), office.rows()) == ([], 0)


def test_a_refusal_that_quotes_a_held_machine_reaches_neither_the_log_nor_the_fleet_page(office, legal, caplog):
    office.reload(HELD)
    legal.status, legal.answer = 400, b"can't post: rin-mac, rin@example.com"
    office.receive(RIN.skip(office.now))
    office.wait()
    with office.database.transaction() as connection:
        assert [row.error for row in failing(connection)] == ["HTTP 400"]
    assert "webhook 2 failed: HTTP 400\n" in caplog.text


def hold_events(hook):
    return [(it["event"], it["hold"], it.get("name")) for message in hook.messages for it in message.get("holds", ())]


def test_each_placing_and_release_is_told_once_to_the_webhook_for_holds_alone(office, legal):
    office.receive(RIN.sweep(office.now, period_days=1825))
    for text in (HELD, HELD, RELEASED, RELEASED, FOURTEEN):
        office.reload(text)
        office.wait()
    placed, released = (message["text"] for message in legal.messages)
    assert hold_events(legal) == [
        ("placed", "case-9", None),
        ("held", "case-9", "rin-mac"),
        ("released", "case-9", None),
        ("no_longer_held", "case-9", "rin-mac"),
    ]
    assert placed.startswith("Hold placed: `case-9`\n  Its machines must keep their conversations for 1,825 days.")
    assert released.startswith("Hold released: `case-9`\n  `settled`")
    assert (office.hook.requests, office.rows()) == ([], 0)


def test_a_hold_that_a_file_leaves_out_is_told_and_so_is_a_release_by_an_exception(office, legal):
    office.receive(RIN.sweep(office.now, period_days=1825))
    for text in (HELD, FOURTEEN, FOURTEEN, HELD.replace("min_period", "except: {host.name: rin-mac}, min_period")):
        office.reload(text)
        office.wait()
    assert hold_events(legal)[2:] == [
        ("left_out", "case-9", None),
        ("placed", "case-9", None),
        ("no_longer_held", "case-9", "rin-mac"),
    ]
    assert "It stays in force" in legal.messages[1]["text"]


def test_a_release_is_told_though_the_webhook_was_down_for_the_whole_hold(office, legal):
    legal.status = 503
    for text in (HELD, RELEASED):
        office.reload(text)
        office.wait()
    legal.status = 200
    office.wait(HOUR)
    assert hold_events(legal) == [("released", "case-9", None)]


def test_a_hold_that_is_placed_on_a_laptop_that_is_off_is_told_as_critical(office, legal):
    office.receive(RIN.sweep(office.now))
    office.wait(10 * DAY)
    office.reload(HELD)
    assert office.news(hook=legal) == ["rin-mac period_mismatch critical"]
