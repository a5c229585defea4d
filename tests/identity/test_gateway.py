"""Behind the vendor's gateway, a directory's events have its own id until the sign-in, and then the person's."""

import pytest

from sweepwatch.identity import id_of
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.story import time

MINUTE = 1 / 1440
DAYS = (0.4, 1.4, 2.4, 3.4)
own = Laptop("own", "mac")
person = Laptop("rin", "mac", **{"identity.source": "gateway-oidc"})


def use(laptop, day, session=None):
    return laptop.event("claude_code.user_prompt", time(day), **{"session.id": session})


def sweep(laptop, day, session=None):
    return laptop.sweep(time(day), **{"session.id": session})


@pytest.fixture(params=[1, -1], ids=["in order", "reversed"])
def after(request, store):
    """Send the requests one by one, and return the live installations at the end."""
    fleet = Fleet(store)

    def send(*requests):
        for one in requests[:: request.param]:
            fleet.send(one).verdicts(4)
        return fleet.on(4)

    send.fleet = fleet
    return send


def test_a_session_that_goes_on_under_the_persons_id_is_one_directory(after):
    mornings = [it for day in DAYS for it in (use(own, day, f"s{day}"), sweep(person, day + 0.2, f"s{day}"))]
    assert after(*mornings) == ["mac: passing"]
    assert after.fleet.opens(id_of("own")) == id_of("rin")


def test_without_session_ids_the_mornings_show_it(after):
    assert after(*(it for day in DAYS for it in (use(own, day), sweep(person, day + MINUTE)))) == ["mac: passing"]


def test_one_such_morning_may_be_chance(after):
    others = [it for day in DAYS[1:] for it in (use(own, day + 0.3), sweep(person, day))]
    assert after(use(own, 0.4), sweep(person, 0.4 + MINUTE), *others) == ["mac: failing sweep_silent", "mac: passing"]


def test_a_second_directory_with_sessions_of_its_own_is_judged_apart(after):
    mornings = [it for day in DAYS for it in (use(own, day, f"a{day}"), sweep(person, day + MINUTE, f"b{day}"))]
    assert after(*mornings) == ["mac: failing sweep_silent", "mac: passing"]


def test_a_second_directory_that_skips_its_sweeps_is_judged_apart(after):
    mornings = [it for day in DAYS for it in (use(own, day), sweep(person, day + MINUTE))]
    assert after(*mornings, own.skip(time(3.5))) == ["mac: failing sweep_skipped", "mac: passing"]


def test_with_no_gateway_two_ids_are_two_directories(after):
    mornings = [it for day in DAYS for it in (use(own, day), sweep(Laptop("other", "mac"), day + MINUTE))]
    assert after(*mornings) == ["mac: failing sweep_silent", "mac: passing"]


def test_a_sign_in_on_another_machine_joins_nothing(after):
    mornings = [it for day in DAYS for it in (use(Laptop("own", "desk"), day), sweep(person, day + MINUTE))]
    assert after(*mornings) == ["desk: failing sweep_silent", "mac: passing"]


def test_on_a_shared_host_the_time_alone_does_not_say_whose_start_it_was(after):
    colleague = Laptop("tam", "mac", **{"identity.source": "gateway-oidc"})
    together = [sweep(who, day + MINUTE) for day in DAYS for who in (person, colleague)]
    after.fleet.send(*together)
    assert len(after(*(use(own, day) for day in DAYS))) == 3


def test_the_directorys_scans_follow_its_events(after):
    scan = own.scan(time(0.9), marker_at=time(0.5))
    assert after(use(own, 0.4), sweep(person, 0.5), scan, sweep(person, 1.5)) == ["mac: passing"]


def test_a_laptop_that_moves_to_the_gateway_leaves_no_old_row_behind(store):
    fleet = Fleet(store).send(Laptop("own").sweep(time(0)), own.sweep(time(1)))
    before = fleet.report(0, 1)
    fleet.send(use(own, 2, "s")).send(sweep(person, 2 + MINUTE, "s"))
    assert fleet.on(3) == ["mac: passing"]
    assert fleet.report(0, 1, now=3) == before
