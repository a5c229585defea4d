"""A hold's proof claims only what was seen, and misses no loss that was."""

import pytest
from sqlalchemy import update

from sweepwatch.judge.commands import catch_up, rejudge
from sweepwatch.store import tables
from sweepwatch.times import iso, iso_day
from tests.lab.otlp import Laptop
from tests.lab.story import time
from tests.reports.test_holds import HOLD, LONG, NO_HOLD, PROOF, RELEASED, WHOLE_FLEET, proof, rin, scan


@pytest.fixture
def held(fleet):
    """Rin is held from day 0, and sweeps each noon under the long period."""
    fleet.loads(0, HOLD)
    fleet.ran(-1, 60)
    fleet.sweeps(rin, range(6), **LONG)
    return fleet


def measured(day, kind, files, size, oldest, **values):
    """A scan in the afternoon, which shows that noon's sweep."""
    text = {"files": files, "bytes": size} | ({} if oldest is None else {"oldest_at": time(oldest)})
    exposure = {f"exposure.{kind}.{name}": figure for name, figure in text.items()}
    return scan(day + 0.6, day - 0.4, **{"marker_at": time(day + 0.5), **exposure, **values})


@pytest.mark.parametrize(
    ("after", "values", "answer"),
    [
        ((0, 0, None), {}, "lost"),
        ((1, 400, -300), {}, "lost"),
        ((1, 9_000, 1.7), {}, "lost"),
        ((1, 9_000, -300), {}, "no_loss_seen"),
        ((0, 0, None), {"timed_out": True}, "no_loss_seen"),
    ],
    ids=["deleted", "cut", "deleted and grown again", "grown", "not all was seen"],
)
def test_a_prompt_history_that_goes_between_two_scans_is_a_loss(held, after, values, answer):
    held.sends(measured(1, "history", 1, 5_000, -300), measured(2, "history", *after, **values))
    result = held.run(0, 5, *PROOF)
    fails = answer == "lost" or "timed_out" in values  # a scan that is cut short is a finding of its own
    assert (proof(held, 0, 5)["answer"], result.exit_code) == (answer, fails)
    assert ("prompts went from the prompt history" in result.stderr) == (answer == "lost")
    assert held.run(0, 5, *WHOLE_FLEET).exit_code == fails
    assert [row["text_kind"] for row in held.csv("holds", 0, 5, *PROOF) if row["kind"] == "shrunk"] == ["history"] * (
        answer == "lost"
    )


def test_a_history_that_is_dated_by_its_last_use_has_lost_nothing(held):
    held.sends(*(measured(day, "history", 1, 5_000 + day, day + 0.55) for day in (1, 4)))
    assert proof(held, 0, 5)["answer"] == "no_loss_seen"


@pytest.mark.parametrize("changed_on", [2, 12])
def test_a_change_of_the_minimum_between_two_scans_hides_no_loss(fleet, changed_on):
    fleet.loads(0, HOLD)
    fleet.loads(changed_on, HOLD.replace("1825", "1000"))
    fleet.sends(measured(1, "history", 1, 5_000, -300), measured(changed_on, "history", 0, 0, None))
    made = fleet.json(None, 15, *PROOF)
    assert (made["summary"]["holds"]["answer"], sum(len(stay["shrunk"]) for stay in made["holds"])) == ("lost", 1)


def history_of(size):
    return {"exposure.history.files": 1, "exposure.history.bytes": size, "exposure.history.oldest_at": time(-9), **LONG}


def test_a_name_that_has_passed_tells_its_loss_once_and_its_disk_is_compared_with_no_others(fleet):
    fleet.loads(0, HOLD)
    for day in range(30):
        pod = Laptop("u1", f"pod-{day}", team="legal")
        sweep = pod.sweep(time(day + 0.5), transcripts_deleted=int(day == 3), **LONG)
        fleet.sends(sweep, pod.scan(time(day + 0.6), **history_of(5_000 - day)))
    lost = [stay for stay in fleet.json(None, 30, *PROOF)["holds"] if stay["answer"] == "lost"]
    assert [(stay["host"], stay["shrunk"]) for stay in lost] == [("pod-3", [])]


@pytest.mark.parametrize("cut_on", [1, 2, 9])
def test_a_loss_between_two_names_is_still_told_once_when_they_have_passed(fleet, cut_on):
    fleet.loads(0, HOLD)
    for day in range(30):
        pod = Laptop("u1", f"pod-{day}", team="legal")
        values = history_of(5_000 if day < cut_on else 40) | {"vanished": 0, "previous_at": time(day - 0.4)}
        fleet.sends(pod.sweep(time(day + 0.5), **LONG), pod.scan(time(day + 0.6), **values))
    lost = [stay["host"] for stay in fleet.json(None, 30, *PROOF)["holds"] if stay["shrunk"]]
    assert lost == [f"pod-{cut_on - 1}"]


@pytest.mark.parametrize(("previous", "answer"), [(1.6, "lost"), (None, "no_loss_seen"), (0.3, "no_loss_seen")])
def test_a_workspaces_history_is_compared_across_its_names_if_their_scans_share_a_home(fleet, previous, answer):
    fleet.loads(0, HOLD)
    for day, size, previous_day in ((1, 5_000, None), (2, 40, previous)):
        values = history_of(size)
        values |= {"vanished": 0, "previous_at": time(previous_day)} if previous_day else {}
        pod = Laptop("u1", f"pod-{day}", team="legal")
        fleet.sends(pod.sweep(time(day + 0.5), **LONG), pod.scan(time(day + 0.6), **values))
    assert fleet.json(None, 5, *PROOF)["summary"]["holds"]["answer"] == answer


def test_what_a_sweep_deleted_long_before_the_hold_did_not_vanish_under_it(fleet):
    fleet.loads(0, NO_HOLD)
    fleet.loads(10, HOLD)
    fleet.sends(scan(1, 0, period_days=14), rin.sweep(time(1.2), transcripts_deleted=3))
    fleet.sends(scan(11, 1, vanished=3, vanished_at=time(11), marker_at=time(1.2)))
    assert proof(fleet, 0, 12)["answer"] == "no_loss_seen"


def test_a_history_that_may_have_gone_before_the_hold_is_not_called_its_loss(fleet):
    fleet.loads(0, NO_HOLD)
    fleet.loads(2, HOLD)
    fleet.sends(measured(1, "history", 1, 5_000, -300), measured(2, "history", 0, 0, None))
    made = proof(fleet, 0, 2)
    assert (made["answer"], made["unwatched"]) == ("no_loss_seen", [{"from": iso(time(2)), "until": iso(time(2.6))}])


def test_a_history_that_went_during_a_holiday_around_the_holds_start_was_not_watched(fleet):
    fleet.loads(0, NO_HOLD)
    fleet.loads(12, HOLD)
    fleet.sends(measured(1, "history", 1, 5_000, -300), measured(12, "history", 0, 0, None, previous_at=time(1.6)))
    assert proof(fleet, 0, 12)["unwatched"] == [{"from": iso(time(12)), "until": iso(time(12.6))}]


@pytest.mark.parametrize(
    ("after", "answer"),
    [((20, 900, 1), "lost"), ((95, 9_000, -10), "lost"), ((95, 9_000, -60), "no_loss_seen")],
    ids=["fewer files", "the oldest went", "all are there"],
)
def test_a_marker_shows_a_sweep_whose_event_never_came(held, after, answer):
    unreported = {"marker_at": time(2.55), "marker_period_days": 14}
    held.sends(measured(1, "transcripts", 90, 5_000, -60), measured(2, "transcripts", *after, **unreported))
    made = proof(held, 0, 5)
    assert (made["answer"], made["unreported_sweeps"]) == (answer, [{"at": iso(time(2.55)), "period_days": 14}])
    assert "Scans show 1 sweep under a period of 14 days. No event tells" in held.text(0, 5, *PROOF)
    assert "1 sweep ran unreported" in held.opening(0, 5, *PROOF)


def test_a_loss_that_a_sweep_or_a_scan_told_of_is_not_counted_again(held):
    held.sweeps(rin, [1.9], transcripts_deleted=30)
    compared_nothing = {"vanished": None, "previous_at": None}
    held.sends(
        *(measured(day, "transcripts", files, 5_000, -5, **compared_nothing) for day, files in ((1, 90), (2, 60)))
    )
    assert proof(held, 0, 5)["shrunk"] == []
    held.sends(measured(3, "transcripts", 50, 5_000, -5, **compared_nothing))
    assert [loss["files"] for loss in proof(held, 0, 5)["shrunk"]] == [10]


def test_one_proof_gives_one_number_for_the_transcripts_that_vanished(held):
    held.sweeps(rin, [1.2], transcripts_deleted=5)
    held.sends(scan(2.6, 1.6, vanished=8, vanished_at=time(2.6), marker_at=time(2.5)))
    made = held.json(0, 5, *PROOF)
    (finding,) = [it for it in made["installations"][0]["findings"] if it["rule"] == "lost_transcripts"]
    assert (made["summary"]["holds"]["vanished"], finding["message"].split()[0]) == (3, "3")
    assert "8 vanished" not in held.text(0, 5, *PROOF)


def test_it_covers_the_whole_hold_unless_it_says_otherwise(held):
    held.sweeps(rin, [1.1], transcripts_deleted=40)
    held.sweeps(rin, range(6, 55), **LONG)
    held.loads(55, RELEASED)
    whole = held.json(None, 58, *PROOF)
    assert (whole["from"], whole["summary"]["holds"]["answer"]) == (iso_day(time(0)), "lost")
    assert whole["warnings"] == []
    assert "not the whole hold. It began on 2026-01-05, and a loss before 2026-02-04" in held.opening(30, 58, *PROOF)
    assert "not the whole hold. It went on after 2026-01-05" in held.opening(None, 0, *PROOF)


def test_a_hold_that_covers_no_machine_proves_nothing_and_exits_with_2(fleet):
    fleet.loads(0, HOLD)
    fleet.sweeps(Laptop("u2", "tam"), range(3))
    assert (fleet.run(None, 2, *PROOF).exit_code, fleet.json(None, 2, *PROOF)["summary"]["holds"]["answer"]) == (
        2,
        None,
    )
    assert "No machine was under the hold" in fleet.opening(None, 2, *PROOF)


def test_it_lists_each_machine_and_directory_that_was_watched(held):
    held.sends(Laptop("second-dir", "rin", team="legal").scan(time(2), **LONG))
    watched = held.json(0, 5, *PROOF, "--summary")["summary"]["holds"]["watched"]
    assert sorted((it["name"], it["user_id"]) for it in watched) == [("rin", "second-dir"), ("rin", "u1")]
    opening = held.opening(0, 5, *PROOF)
    for said in ("second-dir", "6 sweeps, 0 scans", "Only the machines and directories that are listed were watched"):
        assert said in opening


def test_a_hold_of_the_first_configuration_began_when_that_was_loaded(fleet):
    fleet.loads(3, HOLD + "\ninventory: m", m="host,team\nrin,legal\nspare,legal\n")
    fleet.sweeps(Laptop("u1", "rin"), [4], **LONG)
    made = fleet.json(None, 5, *PROOF)
    assert {it["host"]: (it["began"]["at"], it["applied"]["late"]) for it in made["holds"]} == {
        "rin": (iso(time(3)), False),
        "spare": (iso(time(3)), False),
    }
    assert (made["from"], "1970" in fleet.text(None, 5, *PROOF)) == (iso_day(time(3)), False)
    assert "1 sent no sweep or scan" in fleet.opening(None, 5, *PROOF)


def test_it_warns_only_of_outages_during_the_hold(fleet):
    fleet.loads(0, NO_HOLD)
    fleet.loads(5, HOLD)
    fleet.ran(3, 7)
    fleet.ran(8, 20)
    fleet.sweeps(rin, range(10), **LONG)
    assert [(it["from"], it["until"]) for it in fleet.json(0, 9, *PROOF)["outages"]] == [(iso(time(7)), iso(time(8)))]
    assert "not running" not in fleet.opening(0, 6, *PROOF)


def damage(fleet, table, body, *conditions):
    catch_up(fleet.database)
    with fleet.database.transaction() as connection:
        assert connection.execute(update(table).where(*conditions), {"body": body}).rowcount


@pytest.mark.parametrize("body", ["{", "[]", '{"at": 1, "colour": "red"}', '{"at": "noon", "result": "complete"}'])
@pytest.mark.parametrize("kind", ["sweep", "scan", "activity"])
def test_a_damaged_fact_is_a_hole_in_the_proof(held, kind, body):
    held.sends(measured(2, "history", 1, 5_000, -300))
    damage(held, tables.facts, body, tables.facts.c.kind == kind, tables.facts.c.at.between(time(2), time(3)))
    result = held.run(0, 2, *PROOF)
    assert (result.exit_code, "1 stored record can't be read" in result.stderr) == (0, True)


def test_a_report_says_when_a_machine_could_not_be_judged_and_keeps_it_hidden(held):
    damage(held, tables.facts, "{", tables.facts.c.kind == "sweep")
    rejudge(held.database, time(9))
    assert "could not judge 1 machine" in held.opening(0, 5, *PROOF)
    assert held.json(0, 5)["installations"] == []


def test_a_damaged_verdict_gets_a_message_that_says_how_to_fix_it(held):
    damage(held, tables.statuses, "{")
    result = held.run(0, 5, *PROOF)
    assert (result.exit_code, "sweepwatch rejudge" in result.stderr, "Traceback" in result.stderr) == (2, True, False)
