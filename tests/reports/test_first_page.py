"""The first page answers "is managed retention applied?", and does not flatter."""

import pytest

from sweepwatch.times import DAY, iso
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN, MANAGED, time

a, b, c = Laptop("u1", "a"), Laptop("u2", "b"), Laptop("u3", "c")


def works(fleet, laptop, days, **settings):
    """Each day it starts with these managed settings, and sweeps."""
    fleet.sends(*(laptop.start(time(day + 0.49), **settings) for day in days))
    fleet.sweeps(laptop, days)


def unmanaged(fleet, laptop, days):
    works(fleet, laptop, days, sources=(), settings=None)


def test_a_machine_with_no_managed_settings_keeps_the_period_but_the_answer_is_no(fleet):
    fleet.loads(0, FOURTEEN)
    unmanaged(fleet, a, range(3))
    opening = fleet.opening(0, 2)
    for words in ("Is managed retention applied? No", "1 of 1 machine verified", "0 of 1 shown to have a managed"):
        assert words in opening
    assert fleet.run(0, 2).stderr.startswith("1 of 1 machine verified. 0 of 1 managed; 1 not managed.")


def test_an_export_that_came_back_short_is_told_beside_the_answer_until_its_rows_are_back(fleet):
    listed, whole = MANAGED + "\ninventory: m", "host\na\nb\nc\n"
    fleet.loads(0, listed, m=whole)
    works(fleet, a, range(6))
    fleet.loads(2.5, listed, m="host\na\n")
    assert "lost many rows at once on 2026-01-07" in fleet.opening(3, 5)
    assert "lost many rows" not in fleet.opening(0, 1)
    fleet.loads(4, listed, m=whole)
    assert "lost many rows" not in fleet.opening(3, 5)


def test_the_managed_share_is_by_each_machines_last_evidence_in_the_range(fleet):
    fleet.loads(0, FOURTEEN + "\ninventory: m", m="host\nunseen\n")
    works(fleet, a, range(3))
    unmanaged(fleet, a, range(3, 9))
    works(fleet, b, range(2))
    shares = [tuple(fleet.json(*days)["summary"]["managed"].items()) for days in ((0, 2), (0, 8), (4, 8))]
    assert shares == [
        (("managed", 2), ("not_managed", 0), ("unproven", 1)),
        (("managed", 1), ("not_managed", 1), ("unproven", 1)),
        (("managed", 0), ("not_managed", 1), ("unproven", 2)),
    ]


def test_only_a_fleet_that_is_all_verified_and_managed_gets_a_yes(fleet):
    fleet.loads(0, MANAGED)
    works(fleet, a, range(9))
    fleet.sweeps(b, [3])
    fleet.sweeps(c, [6], error_count=1)
    answers = {
        2: "Yes, on every machine that reported.",
        4: "Not proven for every machine.",
        8: "Not on every machine.",
    }
    for last, answer in answers.items():
        assert f"applied? {answer}" in fleet.opening(0, last)
    assert "applied? Unknown" in fleet.opening(-9, -5)


def test_the_summary_is_the_first_page_alone(fleet):
    fleet.loads(0, FOURTEEN)
    fleet.sweeps(Laptop("u1", "rins-mac"), range(3), error_count=1)
    assert fleet.text(0, 2).partition(". Times")[2].startswith(fleet.opening(0, 2).partition(". Times")[2])
    assert "The sweep meets errors: 1 machine" in fleet.opening(0, 2)
    assert "rins-mac" not in fleet.read("out.html", 0, 2, "--summary") + fleet.read("out.json", 0, 2, "--summary")
    assert fleet.json(0, 2, "--summary")["summary"] == fleet.json(0, 2)["summary"]
    assert [fleet.run(0, 2, "--summary", output=name).exit_code for name in ("x.html", "x.csv")] == [1, 2]


def test_a_section_that_the_fleet_does_not_use_is_left_out(fleet):
    fleet.loads(0, FOURTEEN)
    fleet.ran(0, 9)
    fleet.sweeps(a, range(3))
    text = fleet.text(0, 2)
    unused = ("Waivers", "under a hold", "Findings by rule", "Text that is left", "not running", "runners", "Failed")
    assert [heading for heading in unused if heading in text] == []


@pytest.mark.parametrize(
    ("sweep", "later", "closed_by"),
    [
        ({"period_days": 30}, "policy: {period_days: {max: 30}}", "policy"),
        ({"period_days": 30, "used_default": True}, "policy: {period_days: {max: 30}, allow_default: true}", "policy"),
        (
            {"period_days": 30},
            FOURTEEN + "\ngroups: [{name: lax, match: {host.name: a}, policy: {period_days: 30}}]",
            "policy",
        ),
    ],
    ids=["loosened", "allow_default", "laxer group"],
)
def test_a_change_of_policy_in_the_range_mends_nothing(fleet, sweep, later, closed_by):
    fleet.loads(0, FOURTEEN)
    fleet.loads(5, later)
    fleet.sweeps(a, range(10), **sweep)
    made = fleet.json(0, 9)
    (finding,) = made["installations"][0]["findings"]
    assert (finding["closed"], finding["closed_by"], finding["seconds_to_mend"]) == (iso(time(5)), closed_by, None)
    found = made["summary"]["findings"]
    assert (found["mended"], found["closed_by_policy"], found["longest_seconds_to_mend"]) == (0, 1, None)
    assert "0 fixed, 1 closed by a change of policy or group" in fleet.opening(0, 9)
    assert [row["closed_by"] for row in fleet.csv("findings", 0, 9)] == [closed_by]


def test_going_from_the_default_to_a_year_mends_nothing_and_going_to_the_policys_period_does(fleet):
    fleet.loads(0, FOURTEEN)
    for laptop, period in ((a, 365), (b, 14)):
        fleet.sweeps(laptop, range(3), period_days=30, used_default=True)
        fleet.sweeps(laptop, range(3, 6), period_days=period)
    closed_by = {host: [it["closed_by"] for it in made["findings"]] for host, made in fleet.machines(0, 5).items()}
    assert closed_by == {"a": ["other", None], "b": ["fix"]}
    found = fleet.json(0, 5)["summary"]["findings"]
    assert (found["mended"], found["longest_seconds_to_mend"]) == (1, 3 * DAY)


def test_the_headline_counts_a_recent_deletion_with_the_old_ones(fleet):
    fleet.loads(0, FOURTEEN)
    for laptop, day in ((a, 0), (b, 1), (c, 11)):
        fleet.sweeps(laptop, [day], period_days=3, transcripts_deleted=2)
        fleet.sweeps(laptop, [other for other in range(12) if other != day])
    listed = [row for row in fleet.csv("findings", 0, 11) if row["rule"] == "early_deletion"]
    assert len(listed) == fleet.json(0, 11)["summary"]["findings"]["losses"] == 3
    assert "deleted too early or lost in 3 of them" in fleet.opening(0, 11)


WAIVER = "\nwaivers: [{match: {host.name: a}, owner: it, reason: leave, %s}]"


@pytest.mark.parametrize(
    ("terms", "outcome"),
    [
        ("rule: sweep_errors, expires: 2099-01-01", "lost_contact"),
        ("expires: 2099-01-01", "waived"),
    ],
)
def test_only_a_waiver_that_covers_lost_contact_excuses_it(fleet, terms, outcome):
    fleet.loads(0, FOURTEEN + WAIVER % terms)
    fleet.sweeps(a, [0], error_count=1)
    assert (fleet.outcomes(0, 30)["a"], fleet.run(0, 30, "--strict").exit_code) == (outcome, outcome != "waived")


def test_a_waiver_of_lost_contact_is_named_for_as_long_as_it_lasts(fleet):
    fleet.loads(0, FOURTEEN + WAIVER % "rule: lost_contact, expires: 2026-01-25")
    fleet.sweeps(a, [0])
    assert [fleet.outcomes(0, last)["a"] for last in (20, 21)] == ["waived", "lost_contact"]
    assert "its lost contact is covered by it's waiver" in fleet.text(0, 20)
    assert fleet.json(0, 20)["waivers"][0]["installations"] == 1


def test_a_waived_finding_does_not_excuse_days_in_doubt_from_strict(fleet):
    fleet.loads(0, FOURTEEN + WAIVER % "rule: sweep_errors, expires: 2099-01-01")
    fleet.sends(a.prompt(time(0.5)))
    fleet.sweeps(a, [2], error_count=1)
    assert [fleet.run(first, 2, "--strict").exit_code for first in (0, 2)] == [1, 0]


def test_a_machine_that_failed_for_an_hour_has_a_failing_day_in_every_format(fleet):
    fleet.loads(0, FOURTEEN)
    fleet.sweeps(a, range(3))
    fleet.sweeps(a, [1.96], error_count=1)
    made = fleet.json(0, 2)
    (machine,) = made["installations"]
    assert (machine["outcome"], machine["status"], machine["days"]["failing"]) == ("failed", "passing", 1)
    assert [day["failing"] for day in made["days"]] == [0, 0, 1]
    assert "failing for 1 day from 2026-01-07" in fleet.text(0, 2)


def test_an_extended_waiver_was_not_withdrawn(fleet):
    fleet.loads(0, FOURTEEN + WAIVER % "expires: 2026-01-12")
    fleet.loads(4, FOURTEEN + WAIVER % "expires: 2026-03-01")
    fleet.sweeps(a, range(10), error_count=1)
    rows = [(it["withdrawn_at"], it["replaced_at"], it["installations"]) for it in fleet.json(0, 9)["waivers"]]
    assert rows == [(None, iso(time(4)), 1), (None, None, 1)]
    for text in (fleet.text(0, 9), fleet.csv("findings", 0, 9)[0]["waivers"]):
        assert ("extended 2026-01-09" in text, "withdrawn" in text) == (True, False)
