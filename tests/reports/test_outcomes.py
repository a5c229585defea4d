"""A report claims no more than its evidence."""

import pytest

from sweepwatch.times import DAY, iso
from tests.lab.loading import store
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN, time

a, b = Laptop("u1", "a"), Laptop("u2", "b")
WAIVER = "\nwaivers: [{match: {host.name: a}, owner: it, reason: disk, expires: 2027-02-01}]"


def test_days_with_no_server_and_no_evidence_verify_nothing(fleet):
    fleet.loads(0, FOURTEEN)
    fleet.ran(0, 4)
    for laptop in (a, b):
        fleet.sweeps(laptop, range(4))
    assert fleet.outcomes(4, 9) == {"a": "unverified", "b": "unverified"}
    opening = fleet.opening(4, 9)
    for words in ("0 of 2 machines verified", "0% of machine-days", "not running", "6 days in all"):
        assert words in opening
    assert fleet.outcomes(0, 3) == {"a": "verified", "b": "verified"}


def test_one_day_in_thirty_is_lost_contact_or_shows_as_thin_evidence(fleet):
    fleet.loads(0, FOURTEEN)
    fleet.sweeps(a, [0])
    fleet.sweeps(b, [29])
    assert fleet.outcomes(0, 29) == {"a": "lost_contact", "b": "verified"}
    assert "3% of machine-days have a sweep or a scan (2 of 60). 1 machine first appeared" in fleet.opening(0, 29)


@pytest.mark.parametrize("later", [None, "policy: {period_days: 14, effective_from: 2026-01-25}"])
def test_without_a_required_period_nothing_is_verified(fleet, later):
    fleet.sweeps(a, range(5), period_days=3650)
    if later:
        fleet.loads(20, later)
    it = fleet.machines(0, 4)["a"]
    assert (it["outcome"], it["unverified_days"], it["days"]["passing"]) == ("unverified", {"no_policy": 5}, 0)
    assert "no period was required of default" in fleet.opening(0, 4)
    assert [fleet.run(0, 4, *flags).exit_code for flags in ((), ("--strict",))] == [0, 1]


def test_a_silence_is_a_holiday_only_if_it_ends_with_good_evidence(fleet):
    for day in (0, 12):
        rows = "".join(f"{host},{iso(time(day))}\n" for host in "ab")
        fleet.loads(day, FOURTEEN + "\ninventory: m", m=f"host,Last Check-in\n{rows}")
    fleet.sweeps(a, [0, 20])
    fleet.sweeps(b, [0])
    fleet.sends(b.prompt(time(20.5)))
    assert fleet.outcomes(0, 19) == {"a": "lost_contact", "b": "lost_contact"}
    assert fleet.machines(0, 20)["a"]["unverified_days"] == {"not_reporting": 8}
    assert fleet.outcomes(0, 20) == {"a": "verified", "b": "partly_verified"}


def test_a_wait_for_a_sweep_over_midnight_is_no_failing_day(fleet):
    fleet.loads(0, FOURTEEN)
    fleet.sweeps(a, [0])
    fleet.sends(*(a.prompt(time(day)) for day in (1.5, 2.5, 3.998)), a.sweep(time(4.002)))
    it = fleet.machines(0, 4)["a"]
    assert (it["outcome"], it["days"]["failing"], it["findings"]) == ("verified", 0, [])
    assert fleet.outcomes(0, 3) == {"a": "verified"}  # the range ends during the wait


def test_a_finding_left_open_over_a_holiday_is_not_verified(fleet):
    fleet.loads(0, FOURTEEN)
    fleet.sweeps(a, [0], error_count=1)
    fleet.sweeps(a, [20])
    assert [fleet.outcomes(10, last)["a"] for last in (19, 20)] == ["lost_contact", "partly_verified"]


@pytest.mark.parametrize(
    ("text", "requests", "outcome", "status"),
    [
        ("", [a.sweep(time(12))], "verified", 0),
        (WAIVER, [a.sweep(time(12), error_count=1)], "waived", 0),
        ("", [a.scan(time(day), used_at=time(0), marker_at=time(0)) for day in range(15)], "idle", 0),
        ("", [a.sweep(time(0))], "lost_contact", 1),
        ("", [a.prompt(time(12))], "unverified", 1),
        ("", [a.prompt(time(11)), a.sweep(time(13))], "partly_verified", 1),
        ("", [], None, 1),
    ],
)
def test_strict(fleet, text, requests, outcome, status):
    fleet.loads(0, FOURTEEN + text)
    fleet.sends(*requests)
    assert fleet.outcomes(10, 14).get("a") == outcome
    assert [fleet.run(10, 14, *flags).exit_code for flags in ((), ("--strict",))] == [0, status]


def scan(laptop, day, **ages):
    values = {}
    for kind, age in ages.items():
        values |= {f"exposure.{kind}.{name}": it for name, it in (("files", 2), ("bytes", 50))}
        values[f"exposure.{kind}.oldest_at"] = time(day - age)
    return laptop.scan(time(day), used_at=time(day), marker_at=time(day), **values)


def test_the_oldest_text_is_by_each_last_scan_in_the_range(fleet):
    fleet.loads(0, FOURTEEN)
    fleet.sends(scan(a, 1, history=900), scan(a, 3, history=280, transcripts=5), scan(a, 9, history=1))
    fleet.sends(scan(b, 2, transcripts=40), Laptop("u3", "old-scanner").scan(time(2)))
    made = fleet.json(0, 4)
    assert [(it["kind"], it["installations"], it["files"], it["oldest_age_seconds"]) for it in made["exposure"]] == [
        ("transcripts", 2, 4, 40 * DAY),
        ("history", 1, 2, 280 * DAY),
    ]
    assert {it["host"]: it["exposure"] for it in made["installations"]}["old-scanner"] is None
    opening = fleet.opening(0, 4)
    assert "280 days old, in the prompt history, by scans of 2 machines" in opening
    assert "The period counts from a conversation's last use" in opening
    assert "oldest text" not in fleet.opening(5, 8)
    assert "Only a scan shows files that the sweep misses, and 3 machines had none" in fleet.opening(5, 8)


HOLD = "\ngroups: [{name: hold, match: {team: legal}, policy: {period_days: {min: 1825}}}]"


def past(fleet, *days):
    made = fleet.json(*days)
    return {name: value for name, value in made.items() if name not in ("made_at", "seal")}


def busy_month(fleet):
    fleet.loads(0, FOURTEEN + HOLD + WAIVER)
    fleet.ran(0, 25)
    fleet.sweeps(a, range(30), error_count=1)
    fleet.sweeps(b, [1, 2])
    fleet.sweeps(Laptop("u6", "f"), range(30))
    fleet.sweeps(Laptop("u3", "c", team="legal"), range(0, 30, 3), period_days=3650)
    fleet.sweeps(Laptop("u4", "d"), range(5, 30), period_days=3, transcripts_deleted=2)
    fleet.sends(*(scan(Laptop("u5", "e"), day, history=day) for day in range(30)))


def test_nothing_dated_later_changes_a_past_report(fleet):
    busy_month(fleet)
    before = past(fleet, 10, 29)
    fleet.loads(31, "policy: {period_days: 3}\ninventory: m", m="host\na\nnew\n")
    fleet.ran(31, 50)
    for laptop in (a, b, Laptop("u3", "renamed", team="web"), Laptop("u9", "new")):
        fleet.sweeps(laptop, range(30, 40), period_days=90)
    fleet.sends(scan(Laptop("u5", "e"), 30, history=500))
    assert past(fleet, 10, 29) == before


def test_pruning_changes_no_report_on_the_days_that_are_kept(fleet):
    busy_month(fleet)
    before = past(fleet, 17, 29)
    assert fleet.prunes(keep_days=12) > 50
    assert past(fleet, 17, 29) == before
    assert "from before 2026-01-22 has been pruned" in fleet.opening(16, 29)


@pytest.mark.parametrize("waiver", ["", WAIVER])
def test_a_pruned_day_is_never_verified(fleet, waiver):
    fleet.loads(0, FOURTEEN + waiver)
    fleet.sweeps(a, [2], period_days=3, transcripts_deleted=40)
    fleet.sweeps(a, [0, 1, *range(3, 40)])
    fleet.sweeps(a, [35.1], error_count=int(bool(waiver)))
    assert fleet.prunes(keep_days=12)
    whole, pruned = fleet.machines(0, 39)["a"], fleet.machines(0, 26)["a"]
    assert (whole["outcome"], whole["unverified_days"]) == ("waived" if waiver else "partly_verified", {"pruned": 27})
    assert (pruned["outcome"], pruned["days"]["passing"]) == ("unverified", 0)
    assert "No findings" not in fleet.opening(0, 26)
    assert [fleet.run(first, 39, "--strict").exit_code for first in (0, 26, 27)] == [1, 1, 0]


def test_a_range_from_which_a_whole_machine_was_pruned_does_not_meet_strict(fleet):
    fleet.loads(-600, FOURTEEN)
    fleet.sweeps(a, [-600], error_count=1)
    for host in "bcd":
        fleet.sweeps(Laptop(host, host), range(5))
    assert fleet.prunes(keep_days=12)
    assert fleet.outcomes(-600, 4) == dict.fromkeys("bcd", "verified")
    assert [fleet.run(first, 4, "--strict").exit_code for first in (-600, 0)] == [1, 0]


@pytest.mark.parametrize("days_ahead", [3, 3000])
def test_an_event_stamped_in_the_future_does_not_freeze_when_a_machine_was_last_seen(fleet, days_ahead):
    fleet.loads(0, FOURTEEN)
    store(fleet.database, [a.sweep(time(0.5 + days_ahead))], fleet.config, now=time(0.5))
    assert fleet.machines(0, 5)["a"]["last_seen_at"] == iso(time(0.5))
    fleet.sweeps(a, [1, 2])
    assert fleet.machines(0, 5)["a"]["last_seen_at"] == iso(time(2.5))
