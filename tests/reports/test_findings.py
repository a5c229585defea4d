"""Findings with their wording, waivers and groups, and the proof for a hold."""

import pytest

from sweepwatch.times import DAY, iso
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN, time

a = Laptop("u1", "a")
web, legal = Laptop("u1", "a", team="web"), Laptop("u1", "a", team="legal")
HOLD = FOURTEEN + "\ngroups: [{name: hold, match: {team: legal}, policy: {period_days: {min: 1825}}}]"
CASE = FOURTEEN + "\nholds: [{name: case-9, match: {team: legal}, min_period_days: 1825}]"
WAIVED = FOURTEEN + "\nwaivers: [{match: {host.name: a}, owner: it, reason: disk, %s}]"


def at(day):
    return None if day is None else iso(time(day))


def findings(fleet, *args):
    return {it["rule"]: it for it in fleet.machines(*args)["a"]["findings"]}


def coverage(finding):
    return [(it["from"], it["until"], bool(it["waiver"])) for it in finding["coverage"]]


def test_a_finding_totals_all_that_was_deleted_up_to_the_end(fleet):
    fleet.loads(0, FOURTEEN)
    fleet.sweeps(a, range(13), period_days=3, transcripts_deleted=4)
    fleet.sweeps(a, range(13, 27), period_days=3, transcripts_deleted=3)
    assert "27 sweeps deleted 94 transcripts" in findings(fleet, 0, 29)["early_deletion"]["message"]
    assert "27 sweeps deleted 94 transcripts" in fleet.text(0, 29)
    assert "2 sweeps deleted 8 transcripts" in findings(fleet, 0, 1)["early_deletion"]["message"]


def test_a_finding_tells_each_period_and_each_policy_that_it_had(fleet):
    fleet.loads(0, "policy: {period_days: 30}")
    fleet.loads(6, FOURTEEN)
    fleet.sweeps(a, range(3), period_days=31)
    fleet.sweeps(a, range(3, 9), period_days=3650)
    it = findings(fleet, 0, 9)["period_mismatch"]
    phases = (31, 30), (3650, 30), (3650, 14)
    said = [f"of {used:,} days is too long; the policy is {due} days" for used, due in phases]
    assert all(words in phase["message"] for words, phase in zip(said, it["phases"], strict=True))
    assert (said[-1] in it["message"], it["phases"][-1]["evidence"]["period_days"]) == (True, 3650)
    text = fleet.text(0, 9)
    assert all(words in text for words in said)


def test_a_waiver_that_is_withdrawn_and_put_back_has_a_break(fleet):
    waived = WAIVED % "starts: 2026-01-07, expires: 2027-02-01"
    for day, text in ((0, waived), (4, FOURTEEN), (6, waived)):
        fleet.loads(day, text)
    fleet.sweeps(a, range(10), error_count=1)
    stretches = [(0.5, 2, False), (2, 4, True), (4, 6, False), (6, None, True)]
    assert coverage(findings(fleet, 0, 9)["sweep_errors"]) == [(at(x), at(y), waived) for x, y, waived in stretches]
    rows = [(it["from"], it["withdrawn_at"], it["installations"]) for it in fleet.json(0, 9)["waivers"]]
    assert rows == [(at(2), at(4), 1), (at(6), None, 1)]
    (row,) = fleet.csv("findings", 0, 9)
    assert row["waivers"] == f"it: disk, withdrawn {at(4)}; it: disk, until the end of 2027-02-01"
    assert row["uncovered"] == f"{at(0.5)} to {at(2)}; {at(4)} to {at(6)}"
    text = fleet.text(0, 9)
    assert "Not covered 2026-01-09 00:00 to 2026-01-11 00:00" in text
    assert "from 2026-01-07 00:00, withdrawn 2026-01-09" in text
    assert ("until the end of 2027-02-01" in text, "2027-02-02" in text) == (True, False)


def test_a_finding_that_outlives_its_waiver_on_an_idle_machine_is_not_waived(fleet):
    fleet.loads(0, WAIVED % "expires: 2026-01-19")
    fleet.sweeps(a, [0], error_count=1)
    assert [fleet.outcomes(0, last)["a"] for last in (14, 15)] == ["waived", "failed"]
    it = findings(fleet, 0, 20)["sweep_errors"]
    assert (it["waived"], coverage(it)) == (False, [(at(0.5), at(15), True), (at(15), None, False)])


@pytest.mark.parametrize(
    ("fault", "rules"),
    [
        ({"period_days": 3, "transcripts_deleted": 5}, {"early_deletion", "period_mismatch"}),
        ({"error_count": 1}, {"sweep_errors"}),
    ],
)
@pytest.mark.parametrize("first", [0, 4])
def test_a_fault_in_another_group_does_not_fail_this_one(fleet, fault, rules, first):
    fleet.loads(0, HOLD)
    fleet.sweeps(web, [1], **fault)
    fleet.sweeps(web, [2])
    fleet.sweeps(legal, range(3, 12), period_days=3650)
    it = fleet.machines(first, 11, "--group", "hold")["a"]
    assert (it["findings"], it["days"]["failing"], it["periods"]) == ([], 0, [3650])
    assert fleet.run(first, 11, "--group", "hold").exit_code == 0
    assert findings(fleet, 0, 11, "--group", "default").keys() == rules
    assert {row["group"] for row in fleet.csv("findings", 0, 11)} == {"default"}


def test_leaving_a_hold_hides_nothing(fleet):
    fleet.loads(0, HOLD)
    fleet.sweeps(legal, [1], transcripts_deleted=5)
    fleet.sweeps(web, range(2, 9))
    for first in (0, 4):
        assert findings(fleet, first, 8, "--group", "hold")["early_deletion"]["group"] == "hold"
    assert findings(fleet, 0, 8, "--group", "default") == {}


def test_a_hold_shows_its_sweeps_what_they_deleted_and_the_gaps(fleet):
    fleet.loads(0, CASE + "\ninventory: m", m="host,team\nunseen,legal\n")
    fleet.ran(0, 13)
    fleet.ran(14, 30)
    fleet.sweeps(web, [0], transcripts_deleted=7)
    fleet.sweeps(legal, [1, 2, 9, 11, 12, 15], period_days=3650, artifacts_deleted=2)
    fleet.sweeps(legal, [16], transcripts_deleted=5)
    fleet.sweeps(Laptop("u2", "other"), range(17))
    fleet.sends(legal.prompt(time(10.5)))
    held, unseen = fleet.json(0, 16, "--with-holds")["holds"]
    assert (held["from"], [it["period_days"] for it in held["sweeps"]]) == (at(1.5), [3650] * 6 + [14])
    assert (held["transcripts_deleted"], held["artifacts_deleted"], held["history_entries_pruned"]) == (5, 12, None)
    gaps = [(2.5, 11.5, 1, False, 0), (13, 14, 0, True, 86_400)]
    assert [tuple(it.values()) for it in held["gaps"]] == [(at(x), at(y), *more) for x, y, *more in gaps]
    assert (unseen["host"], unseen["sweeps"], unseen["transcripts_deleted"]) == ("unseen", [], None)
    assert [row["kind"] for row in fleet.csv("holds", 0, 16, "--with-holds")].count("gap") == 3
    text = fleet.text(0, 16, "--with-holds")
    for words in (
        "7 sweeps deleted 5 transcripts",
        "may be missing for 9 days",
        "used on 1 day",
        "No sweep was reported",
    ):
        assert words in text


def test_a_finding_whose_reason_alternates_is_one_finding_with_each_reason(fleet):
    fleet.loads(0, FOURTEEN)
    reasons = ["settings_unknowable", "settings_invalid_key_set"]
    fleet.sends(*(a.skip(time(day + 0.5), reasons[day % 2]) for day in range(6)), a.sweep(time(6.5)))
    for first in (0, 3):
        (finding,) = fleet.machines(first, 8)["a"]["findings"]
        assert (finding["opened"], finding["closed"], finding["seconds_to_mend"]) == (at(0.5), at(6.5), 6 * DAY)
        assert finding["reasons"] == reasons
    assert [phase["reason"] for phase in findings(fleet, 0, 8)["sweep_skipped"]["phases"]][:3] == [*reasons, reasons[0]]
    assert [(row["reasons"], row["fix_by"]) for row in fleet.csv("findings", 0, 8)] == [(" ".join(reasons), "owner")]
    assert "settings_unknowable, then settings_invalid_key_set" in fleet.text(0, 8)


def test_two_reasons_that_are_open_side_by_side_each_have_their_own_time(fleet):
    fleet.loads(0, FOURTEEN)
    for day, stray, linked in ((0, 1, 0), (1, 1, 1), (2, 0, 1), (4, 0, 0)):
        found = {"stray_copy": stray, "symlinked_project": linked}
        fleet.sends(a.sweep(time(day + 0.4)), a.scan(time(day + 0.5), marker_at=time(day + 0.4), **found))
    times = [
        (finding["reason"], finding["opened"], finding["closed"]) for finding in fleet.machines(0, 5)["a"]["findings"]
    ]
    assert times == [("stray_copy", at(0.5), at(2.5)), ("symlinked_project", at(1.5), at(4.5))]


def test_the_first_page_tells_what_is_still_open_from_what_was_fixed(fleet):
    fleet.loads(0, FOURTEEN + "\ninventory: m", m="host\nunseen\n")
    for host, days_broken in (("quick", 2), ("usual", 3), ("slow", 9), ("open", 99)):
        fleet.sends(
            *(Laptop(host, host).sweep(time(day + 0.5), error_count=int(day < days_broken)) for day in range(12))
        )
    fleet.sweeps(a, [0], period_days=3, transcripts_deleted=1)
    fleet.sweeps(a, range(4, 12))
    fleet.sends(Laptop("new", "new").prompt(time(11.5)))
    summary = fleet.json(0, 11)["summary"]
    assert summary["findings"] == {
        "total": 6,
        "open": 1,
        "mended": 4,
        "closed_by_policy": 0,
        "closed_otherwise": 0,
        "closed_losses": 1,
        "losses": 1,
        "median_seconds_to_mend": 3.5 * DAY,
        "longest_seconds_to_mend": 9 * DAY,
    }
    opening = fleet.opening(0, 11)
    assert "5 failed: had a finding that no waiver covered (1 with a finding still open)" in opening
    assert "2 unverified: gave too little evidence to pass (1 never seen)" in opening
    assert "6 findings: 1 still open on 1 machine, 4 fixed (median 4 days, longest 9 days), 1 closed with no" in opening
    assert fleet.json(0, 5)["summary"]["findings"]["longest_seconds_to_mend"] == 4 * DAY
