"""One machine that stops reporting is one message, and never a page."""

import pytest

from sweepwatch.times import DAY, iso_day
from tests.lab import loading
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN

LAB = Laptop(host="lab-07")
LOST = ["lab-07 lost_contact warning"]


def waiver(rule):
    return (
        f"{FOURTEEN}\nwaivers: [{{match: {{host.name: lab-07}}, {rule} owner: it, reason: leave, expires: 2026-03-01}}]"
    )


@pytest.fixture
def lab(office):
    office.receive(LAB.sweep(office.now))
    return office


def test_a_holiday_is_nothing_and_three_weeks_are_one_message(lab):
    assert lab.news(21 * DAY - 1) == []
    lab.wait(1)
    assert (lab.news(), lab.news(30 * DAY)) == (LOST, [])
    (verdict,) = loading.verdicts(lab.database, lab.now).values()
    assert (verdict.status, verdict.reason, verdict.lost) == ("idle", "not_heard", True)
    assert "Warning: Contact is lost (1 machine in `default`)" in lab.hook.messages[0]["text"]
    lab.receive(LAB.sweep(lab.now))
    assert (lab.news(), lab.rows()) == (["lab-07 lost_contact cleared"], 0)


def test_a_pager_never_hears_of_it(lab):
    lab.load(notify=f"{{url: '{lab.hook.url}', severity: critical}}")
    lab.wait(30 * DAY)
    assert (lab.news(), lab.rows()) == ([], 0)


def test_a_machine_that_the_mdm_still_sees_is_told_after_a_week_and_only_once(lab, tmp_path):
    def export(rows):
        (tmp_path / "mdm.csv").write_text(f"Computer Name,Serial Number,Last Check-in\nother,S2,\n{rows}")
        lab.load(f"{FOURTEEN}\ninventory: {tmp_path / 'mdm.csv'}")

    lab.wait(6 * DAY)
    export(f"lab-07,C02AAA111,{iso_day(lab.now)}")
    lab.wait(DAY)
    assert (lab.news(), lab.news(20 * DAY)) == (LOST, [])
    (item,) = lab.hook.items("opened")
    assert (item["reason"], item["serial"]) == ("not_reporting", "c02aaa111")
    export("")
    assert lab.news() == ["lab-07 lost_contact quiet"]


@pytest.mark.parametrize(
    ("rule", "is_quieted"), [("", True), ("rule: lost_contact,", True), ("rule: old_text,", False)]
)
def test_a_waiver_quiets_it_until_it_expires(lab, rule, is_quieted):
    lab.wait(21 * DAY)
    assert lab.news() == LOST
    lab.load(waiver(rule))
    assert lab.news() == ["lab-07 lost_contact waived"] * is_quieted
    lab.wait(40 * DAY)
    assert lab.news() == LOST * is_quieted


def test_neither_a_runner_nor_a_name_that_has_changed_is_lost(office):
    office.load(FOURTEEN + "\ngroups: [{name: ci, match: {host.name: runner}, ephemeral: true}]")
    office.receive(Laptop("u2", "runner").sweep(office.now), Laptop(host="old-name").sweep(office.now))
    for _ in range(5):
        office.wait(6 * DAY)
        office.receive(LAB.sweep(office.now))
    assert (office.news(), office.rows()) == ([], 0)
