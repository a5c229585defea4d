"""The proof of a hold."""

import pytest
from click.testing import CliRunner

from sweepwatch.cli import main
from sweepwatch.times import DAY, iso
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN, SECOND, time

rin, tam = Laptop("u1", "rin", team="legal"), Laptop("u2", "tam", team="web")
LONG = {"period_days": 1825}
NO_HOLD = FOURTEEN + "\nkeep_attributes: [team]"
HOLD = FOURTEEN + "\nholds: [{name: case-9, match: {team: legal}, min_period_days: 1825}]"
RELEASED = HOLD.replace("}]", ", released: settled}]")
PROOF, WHOLE_FLEET = ("--hold", "case-9"), ("--with-holds",)


def at(day):
    return iso(time(day))


def scan(day, previous, **values):
    """One under the long period, which compares the disk with that of an earlier day."""
    compared = {} if previous is None else {"vanished": 0, "previous_at": time(previous)}
    return rin.scan(time(day), **{**LONG, "used_at": time(day), "marker_at": time(day), **compared, **values})


def watched(fleet, first, last):
    fleet.sends(*(scan(day + 0.6, day - 0.4, marker_at=time(day + 0.5)) for day in range(first, last + 1)))


def proof(fleet, first, last):
    (only,) = fleet.json(first, last, *PROOF)["holds"]
    return only


def test_with_sweeps_and_scans_throughout_it_still_claims_only_what_it_saw(fleet):
    fleet.ran(-1, 60)
    fleet.loads(0, HOLD)
    fleet.sweeps(rin, range(10), **LONG, artifacts_deleted=1)
    watched(fleet, 0, 9)
    assert proof(fleet, 0, 9)["answer"] == "no_loss_seen"
    assert fleet.run(0, 9, *PROOF).stderr.startswith("No loss was seen on 1 held machine.\n")


def test_the_first_screen_totals_what_was_deleted_and_what_vanished(fleet):
    fleet.loads(0, HOLD)
    fleet.sweeps(rin, [0, 1], **LONG)
    fleet.sweeps(rin, [2], **LONG, transcripts_deleted=9, session_files_deleted=2, history_entries_pruned=1)
    fleet.sends(*(scan(day, 2.7, vanished=4, vanished_at=time(3)) for day in (3, 3.5, 4)))
    said = "sweeps deleted 9 transcripts, 2 session files and 1 history entry; scans saw 4 transcripts vanish"
    for flags in (PROOF, WHOLE_FLEET):
        assert said in fleet.opening(0, 4, *flags)
        assert said in fleet.run(0, 4, *flags).stderr
        assert "No findings" not in fleet.opening(0, 4, *flags)
    totals = fleet.json(0, 4, *PROOF)["summary"]["holds"]
    assert (totals["answer"], totals["transcripts_deleted"], totals["vanished"]) == ("lost", 9, 4)
    rows = [row for row in fleet.csv("holds", 0, 4, *PROOF) if row["kind"] == "vanished"]
    assert [(row["from"], row["until"], row["vanished"]) for row in rows] == [(at(2.7), at(3), "4")]


def test_a_loss_that_scans_repeat_counts_once_and_only_in_its_own_range(fleet):
    fleet.loads(0, HOLD)
    fleet.sweeps(rin, range(8), **LONG)
    told = [(1.6, 4, 1.6), (2.6, 4, 1.6), (4.6, 6, 4.6), (5.6, 6, 4.6)]
    fleet.sends(*(scan(day, 0.6, vanished=count, vanished_at=time(missed)) for day, count, missed in told))
    assert [proof(fleet, *days)["vanished"] for days in ((0, 7), (0, 3), (2, 7), (5, 7))] == [6, 4, 2, 0]


def test_a_loss_that_the_hook_and_the_scheduled_scan_both_tell_of_counts_once(fleet):
    fleet.loads(0, HOLD)
    fleet.sweeps(rin, range(5), **LONG)
    for day in (2, 3, 4):
        fleet.sends(
            scan(day, 1, vanished=4, vanished_at=time(2)), scan(day + 0.5, 1.5, vanished=4, vanished_at=time(2.5))
        )
    assert proof(fleet, 0, 4)["vanished"] == 4


def test_transcripts_that_are_found_again_or_that_a_sweep_reported_did_not_vanish(fleet):
    fleet.loads(0, HOLD)
    fleet.sweeps(rin, [0], **LONG)
    fleet.sweeps(rin, [1], transcripts_deleted=3)
    loss = {"vanished_at": time(2)}
    fleet.sends(scan(2, 1, vanished=7, **loss), scan(3, 1, vanished=3, found_again=4, **loss))
    assert [proof(fleet, 0, last)["vanished"] for last in (2, 3)] == [4, 0]


def test_deletions_are_given_under_the_period_in_which_they_happened(fleet):
    fleet.loads(0, HOLD)
    fleet.sweeps(rin, [0, 1], period_days=30, transcripts_deleted=60)
    fleet.sweeps(rin, [2], period_days=14, transcripts_deleted=20)
    by_period = proof(fleet, 0, 2)["deleted_by_period"]
    assert [(row["period_days"], row["transcripts_deleted"]) for row in by_period] == [(30, 120), (14, 20)]
    said = "120 transcripts under a period of 30 days; 20 transcripts under a period of 14 days"
    assert said in fleet.opening(0, 2, *PROOF)


def test_it_says_where_no_scan_watched(fleet):
    fleet.loads(0, HOLD)
    fleet.sweeps(rin, range(20), **LONG)
    fleet.sends(scan(3, None), scan(4, 3), scan(8, None), scan(12, 8))
    made = proof(fleet, 0, 19)
    unwatched = [(row["from"][:10], row["until"]) for row in made["unwatched"]]
    ends = [(0.5, 3 - SECOND), (4, 8 - SECOND), (12, 20 - SECOND)]
    assert (made["answer"], unwatched) == ("no_loss_seen", [(at(since)[:10], at(until)) for since, until in ends])
    assert "No scan watched for 4 days, so a deletion by hand would not show" in fleet.text(0, 19, *PROOF)


def test_an_outage_is_a_gap_of_its_own_length_and_neighbouring_gaps_merge(fleet):
    fleet.loads(0, HOLD)
    fleet.ran(10, 15)
    fleet.ran(15 + 40 * SECOND, 30)
    fleet.sweeps(rin, range(20), **LONG)
    gaps = [(gap["from"], gap["until"], gap["outage_seconds"]) for gap in proof(fleet, 0, 19)["gaps"]]
    assert gaps == [(at(0.5), at(10), 9.5 * DAY), (at(15), at(15 + 40 * SECOND), 40)]
    assert "not running for 40 seconds" in fleet.text(0, 19, *PROOF)


def place(fleet, hold_on, profile_on, last=20, **before_the_profile):
    """Rin works daily, with the long period from one day on. The hold is placed at a midnight."""
    fleet.loads(0, NO_HOLD)
    fleet.loads(hold_on, HOLD)
    fleet.sweeps(rin, range(min(hold_on, profile_on)))
    fleet.sweeps(rin, range(hold_on, profile_on), **before_the_profile)
    fleet.sweeps(rin, range(profile_on, last + 1), **LONG)


@pytest.mark.parametrize(
    ("hold_on", "profile_on", "counts", "fails"),
    [
        (5, 5, {}, False),
        (5, 11, {}, False),
        (5, 12, {}, True),
        (5, 7, {"transcripts_deleted": 1}, True),
        (5, 7, {"session_files_deleted": 1}, True),
        (12, 5, {}, False),
        (13, 5, {}, True),
    ],
)
def test_the_profile_and_the_hold_may_come_in_either_order(fleet, hold_on, profile_on, counts, fails):
    place(fleet, hold_on, profile_on, **counts)
    machine = fleet.machines(0, 20, *WHOLE_FLEET)["rin"]
    assert (machine["outcome"] == "failed", bool(machine["findings"])) == (fails, fails)
    assert fleet.run(0, 20, *PROOF).exit_code == (fails and hold_on <= profile_on)
    assert proof(fleet, 0, 20)["applied"]["seconds"] == max(profile_on + 0.5 - hold_on, 0) * DAY


def test_a_hold_that_is_not_yet_applied_is_neither_failed_nor_verified(fleet):
    place(fleet, hold_on=5, profile_on=15)
    early, late = (fleet.machines(0, last, *PROOF)["rin"] for last in (8, 13))
    assert (early["outcome"], early["unverified_days"], late["outcome"]) == (
        "unverified",
        {"policy_changed": 4},
        "failed",
    )
    assert "The long period has yet to show on 1 machine" in fleet.opening(0, 8, *PROOF)
    assert "Not applied After 4 days" in fleet.text(0, 8, *PROOF)


def test_a_period_that_falls_back_after_the_hold_was_applied_fails(fleet):
    place(fleet, hold_on=5, profile_on=6, last=6)
    fleet.sweeps(rin, [7])
    fleet.sweeps(rin, [8], **LONG)
    (finding,) = fleet.machines(0, 8, *PROOF)["rin"]["findings"]
    assert (finding["reason"], finding["opened"]) == ("too_short", at(7.5))


def test_a_long_period_that_a_hold_ends_is_no_failure_in_a_range_before_the_hold(fleet):
    place(fleet, hold_on=8, profile_on=5)
    assert [fleet.run(0, 6, *flags).exit_code for flags in ((), WHOLE_FLEET)] == [0, 0]


def test_a_sweep_just_before_the_hold_gives_its_starting_state(fleet):
    fleet.ran(-1, 60)
    fleet.loads(0, NO_HOLD)
    fleet.sweeps(rin, [3], **LONG)
    fleet.loads(3.6, HOLD)
    made = proof(fleet, 0, 3)
    assert (made["sweep_before"]["period_days"], made["applied"]["seconds"], made["gaps"]) == (1825, 0, [])
    assert fleet.run(0, 3, *PROOF).exit_code == 0


def test_it_says_when_and_why_the_hold_began_and_ended(fleet):
    place(fleet, hold_on=5, profile_on=5, last=9)
    fleet.loads(10, RELEASED)
    made = proof(fleet, 7, 12)
    assert (made["began"]["at"], made["ended"]["at"]) == (at(5), at(10))
    whys = "hold was placed", "released: settled"
    assert (whys[0] in made["began"]["why"], whys[1] in made["ended"]["why"]) == (True, True)
    assert [row["kind"] for row in fleet.csv("holds", 7, 12, *PROOF) if row["why"]] == ["began", "ended"]
    assert proof(fleet, 7, 9)["ended"] is None


@pytest.mark.parametrize(
    "policy", ["{period_days: 30}", "{period_days: {min: 30}}", "{period_days: 30, preserve: true}"]
)
def test_a_group_is_never_a_hold_and_excuses_nothing(fleet, policy):
    fleet.loads(0, NO_HOLD)
    fleet.sweeps(rin, range(6), period_days=30, transcripts_deleted=2)
    fleet.loads(3, FOURTEEN + f"\ngroups: [{{name: legal, match: {{team: legal}}, policy: {policy}}}]")
    made = fleet.json(0, 5)
    assert (made["holds"], made["summary"]["holds"]) == ([], None)
    assert [finding["reason"] for finding in made["installations"][0]["findings"]] == ["too_long"]


def test_a_listed_machine_is_held_from_before_it_first_reports(fleet):
    fleet.loads(0, HOLD + "\ninventory: m", m="host,team\nrin,legal\n")
    fleet.sweeps(Laptop("u1", "rin"), [0, 1], **LONG)
    made = fleet.json(0, 1, *PROOF)
    assert [(hold["from"], len(hold["sweeps"])) for hold in made["holds"]] == [(at(0), 2)]
    assert len(made["installations"]) == 1


def test_a_machine_under_two_holds_counts_once_and_each_report_tells_only_of_its_own(fleet):
    holds = "{name: case-9, match: {team: legal}, min_period_days: 365}"
    fleet.loads(0, f"{FOURTEEN}\nholds: [{holds}, {{name: case-10, match: {{host.name: rin}}, min_period_days: 365}}]")
    fleet.sweeps(rin, [0], period_days=365, transcripts_deleted=3)
    made = fleet.json(0, 1, "--with-holds")
    assert (len(made["holds"]), made["summary"]["holds"]["transcripts_deleted"]) == (2, 3)
    for output in ("out.html", "out.json", "out.csv"):
        assert "case-10" not in fleet.read(output, 0, 1, "--hold", "case-9")


def test_a_deletion_before_the_hold_is_not_the_holds(fleet):
    fleet.loads(0, NO_HOLD)
    fleet.sweeps(rin, [0], period_days=3, transcripts_deleted=5)
    fleet.loads(2, HOLD)
    fleet.sweeps(rin, range(2, 12), **LONG)
    assert fleet.machines(0, 11, *PROOF)["rin"]["findings"] == []
    assert proof(fleet, 0, 11)["transcripts_deleted"] == 0


def test_pruning_the_rest_of_the_fleet_leaves_a_holds_proof_whole(fleet):
    fleet.loads(0, HOLD)
    fleet.sweeps(rin, range(30), **LONG)
    fleet.sweeps(tam, range(30))
    assert fleet.prunes(keep_days=12)
    made = fleet.run(0, 29, *PROOF, "--strict")
    assert (made.exit_code, "pruned" in made.stderr, len(proof(fleet, 0, 29)["sweeps"])) == (0, False, 30)


def forget(fleet, host, *flags):
    result = CliRunner().invoke(main, ["forget", "--db", fleet.db, "--match", f"host.name={host}", "--yes", *flags])
    assert result.exit_code == 0, result.output


def test_an_erasure_is_a_warning_only_where_the_reports_own_machines_may_be_missing(fleet):
    fleet.loads(0, HOLD)
    fleet.sweeps(rin, range(3), **LONG)
    fleet.sweeps(tam, range(3))
    forget(fleet, "tam")
    assert ["erased" in fleet.opening(0, 2, *flags) for flags in (PROOF, ())] == [False, True]
    fleet.loads(5, RELEASED)
    fleet.sweeps(rin, [6])
    forget(fleet, "rin", "--with-holds")
    assert "erased on request 1 time" in fleet.opening(0, 2, *PROOF)


@pytest.mark.parametrize(
    ("after", "vouches"),
    [({}, True), ({"vanished": 4, "vanished_at": time(10.6)}, False), (None, False)],
    ids=["clean", "loss", "no scan"],
)
def test_only_the_scan_after_a_release_vouches_for_the_holds_last_hours(fleet, after, vouches):
    fleet.ran(-1, 60)
    fleet.loads(0, HOLD)
    fleet.sweeps(rin, range(10), **LONG)
    watched(fleet, 0, 9)
    fleet.loads(10, RELEASED)
    if after is not None:
        fleet.sends(scan(10.6, 9.6, **after))
    made = proof(fleet, 0, 20)
    assert (made["answer"], not made["unwatched"]) == ("no_loss_seen", vouches)


def linux(host, machine_id):
    return Laptop("u1", host, team="legal", **{"host.id": f"{machine_id:032x}", "os.type": "linux"})


def test_a_deletion_counts_once_when_two_held_nodes_prove_to_share_a_directory(fleet):
    fleet.loads(0, HOLD)
    fleet.sends(linux("node-1", 1).sweep(time(0.5), **LONG), linux("node-2", 2).sweep(time(2), transcripts_deleted=7))
    fleet.sends(linux("node-1", 1).scan(time(2.5), marker_at=time(2), **LONG))
    assert fleet.json(0, 5, *PROOF)["summary"]["holds"]["transcripts_deleted"] == 7


def test_a_clones_sweeps_fill_no_gap_of_the_machine_that_it_has_parted_from(fleet):
    fleet.ran(-1, 60)
    fleet.loads(0, HOLD)
    fleet.sweeps(linux("build-1", 1), [0, 2], **LONG)
    fleet.sweeps(linux("build-2", 1), range(1, 20), **LONG)
    assert sorted(len(made["gaps"]) for made in fleet.json(0, 19, *PROOF)["holds"]) == [0, 1]
