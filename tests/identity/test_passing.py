"""A home that lasts, under a new host name at each start."""

import random

import pytest

from sweepwatch.config import Storage
from sweepwatch.evidence import Sweep
from sweepwatch.identity import id_of
from sweepwatch.identity.senders import MAX_NAMES
from sweepwatch.judge import loading as judges_loading
from sweepwatch.judge.prune import prune
from sweepwatch.store.judging.queue import make_all_due
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.times import iso_day
from tests.lab.fleet import Fleet
from tests.lab.loading import facts, senders
from tests.lab.otlp import Laptop
from tests.lab.story import time

WITH_AND_WITHOUT_ID = pytest.mark.parametrize("machine_id", [None, "from-the-image"])


def pod(number, machine_id=None):
    return Laptop("u1", f"pod-{number}", **{"os.type": "linux", "host.id": machine_id})


def sweeps(days, machine_id=None):
    return [pod(day, machine_id).sweep(time(day + 0.4)) for day in days]


def prompts(days, machine_id=None):
    return [pod(day, machine_id).prompt(time(day + 0.4)) for day in days]


@pytest.fixture
def fleet(store):
    return Fleet(store)


def test_names_that_follow_one_another_stay_in_one_family_and_none_is_lost(fleet):
    fleet.send(*sweeps(range(60)))
    assert fleet.on(59.5) == [f"pod-{day}: passing" for day in range(53, 60)]
    assert len({sender.family for sender in senders(fleet.database)}) == 1
    assert fleet.on(70) == ["pod-59: idle not_heard"]


def test_thirty_rebuilds_in_a_day_are_no_image(fleet):
    fleet.send(*(pod(n).sweep(time(n / 30)) for n in range(30)))
    assert fleet.on(9) == ["pod-29: idle not_heard"]


def test_a_weekend_makes_no_room_for_more_of_an_images_clones(fleet):
    fleet.send(*(pod(n).sweep(time(day)) for n in range(MAX_NAMES) for day in range(5)))
    fleet.send(*(pod("new").prompt(time(day)) for day in (7, 8, 9)))
    assert "pod-new: failing sweep_silent" in fleet.on(9)
    assert len({sender.family for sender in senders(fleet.database)}) == 2


def test_machines_with_ids_of_their_own_are_an_images_though_they_follow_one_another(fleet):
    fleet.send(*(pod(day, f"id-{day}").sweep(time(day)) for day in range(20)))
    assert len({sender.family for sender in senders(fleet.database)}) == 20 - MAX_NAMES + 1


@WITH_AND_WITHOUT_ID
def test_the_work_stays_small_and_every_old_id_still_opens(fleet, machine_id):
    verdicts = fleet.send(*sweeps(range(60), machine_id)).verdicts(60, live=False)
    assert len(verdicts) == (1 if machine_id else MAX_NAMES + 1)
    assert sum(len(it.installation.names) for it in verdicts.values()) == MAX_NAMES + 1
    assert sum(it.sweeps for it in verdicts.values()) == 60
    assert fleet.opens(senders(fleet.database)[20].id) == id_of("u1")


@WITH_AND_WITHOUT_ID
def test_the_last_sweep_counts_though_its_name_has_passed(fleet, machine_id):
    fleet.send(*sweeps(range(20), machine_id), *prompts(range(20, 45), machine_id))
    messages = [finding.message for it in fleet.verdicts(45).values() for finding in it.findings]
    assert messages
    assert all("25 days" in message and iso_day(time(19)) in message for message in messages)


def test_a_name_that_passes_changes_no_past_report(fleet):
    before = fleet.send(*sweeps(range(10)), *prompts(range(10, 16))).report(0, 15)
    assert fleet.send(*sweeps(range(16, 45))).report(0, 15, now=45) == before


def test_a_hold_on_a_name_that_has_passed_stays_on_the_newest(store):
    fleet = Fleet(
        store, "policy: {period_days: 14}\nholds: [{name: h, match: {host.name: pod-3}, min_period_days: 99}]"
    )
    verdicts = fleet.send(*sweeps(range(30))).verdicts(30, live=False).values()
    assert [it.holds for it in verdicts] == [("h",)] * (MAX_NAMES + 1)


@WITH_AND_WITHOUT_ID
def test_pruning_removes_the_evidence_of_names_that_have_passed_and_changes_no_verdict(fleet, machine_id):
    def findings():
        return {id: (it.status, it.findings) for id, it in fleet.verdicts(60).items()}

    fleet.send(*sweeps(range(20), machine_id), *prompts(range(20, 60), machine_id))
    before = findings()
    prune(fleet.database, Storage(keep_days=10), time(60))
    assert [sweep.at for sweep in facts(fleet.database, Sweep)] == [time(0.4), time(19.4)]
    with fleet.database.writing() as (connection, state):
        make_all_due(connection, state, time(60), rebuild=True)
    assert findings() == before


def test_a_new_name_is_judged_from_the_checkpoint(fleet, monkeypatch):
    fleet.send(*sweeps(range(30))).verdicts(30)
    read, read_since = judges_loading.read_facts, []
    monkeypatch.setattr(judges_loading, "read_facts", lambda *it: read_since.append(it[2]) or read(*it))
    fleet.send(*sweeps([30])).verdicts(31)
    assert read_since == [time(29)]


@WITH_AND_WITHOUT_ID
def test_day_by_day_gives_what_one_judging_does_even_if_an_old_name_comes_back(fleet, tmp_path, machine_id):
    chance, history = random.Random(machine_id), []
    for day in range(32):
        laptop, at = pod(3 if day == 28 else day, machine_id), time(day + 0.4)
        history.append(chance.choice([laptop.sweep(at), laptop.skip(at), laptop.prompt(at), laptop.prompt(at)]))
    for day, request in enumerate(history):
        fleet.send(request).verdicts(day + 0.5)
    at_once = Fleet(open_database(str(tmp_path / "at-once.db")))
    assert at_once.send(*history).stored(32) == fleet.stored(32)
    at_once.database.close()
