"""Machines that share one directory, as on a network home."""

import pytest

from sweepwatch.evidence import Sweep
from sweepwatch.judge.commands import rejudge
from sweepwatch.store.queries import listing, machine
from sweepwatch.store.queries.scope import Scope
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN, time


def node(number, user_id="u1"):
    return Laptop(user_id, f"node-{number}", **{"host.id": f"{number:032x}", "os.type": "linux"})


def scan(scanning, day, marker):
    return scanning.scan(time(day), marker_at=time(marker), used_at=time(marker))


def test_one_nodes_scans_unite_every_node_that_sweeps_and_each_row_stays_matched(store):
    fleet = Fleet(store, inventory="host\nnode-1\nnode-2\nnode-3").send(scan(node(1), 0, -1))
    for day, sweeping in ((1, node(2)), (2, node(3))):
        fleet.send(sweeping.sweep(time(day))).on(day)
        fleet.send(scan(node(1), day + 1.5, day) if day == 2 else scan(node(1), day + 0.5, day)).on(day + 0.6)
    (home,) = fleet.verdicts(4).values()
    assert (home.installation.names, home.status) == (("node-1", "node-2", "node-3"), "passing")

    step_by_step = fleet.stored(4)
    rejudge(store, time(4))
    assert fleet.stored(4) == step_by_step


@pytest.mark.parametrize("first", [1, 2])
def test_a_hold_on_one_node_sees_what_another_deletes(store, first):
    holds = f"{FOURTEEN}\nholds: [{{name: case-9, match: {{host.id: '{2:032x}'}}, min_period_days: 1825}}]"
    fleet = Fleet(store, holds).send(node(first).prompt(time(0)), node(3 - first).prompt(time(0.1)))
    fleet.send(node(1).sweep(time(1)), scan(node(2), 1.5, 1), node(1).sweep(time(2), transcripts_deleted=7))
    (home,) = fleet.verdicts(2).values()
    assert (home.holds, home.findings[0].rule) == (("case-9",), "early_deletion")


def test_clones_that_sweep_at_the_same_moment_stay_apart(store):
    fleet = Fleet(store).send(*(node(number).sweep(time(day)) for number in (1, 2) for day in (0, 1)))
    assert len(fleet.send(scan(node(1), 1.5, 1), scan(node(2), 1.5, 1)).on(2)) == 2


def test_another_users_sweep_at_the_markers_time_proves_nothing(store):
    fleet = Fleet(store).send(scan(node(1), 0, -1), node(2, "u2").sweep(time(1)), scan(node(1), 1.5, 1))
    assert len(fleet.on(2)) == 2


@pytest.mark.parametrize(("excepted", "holds"), [("node-2", ("case-9",)), ("[node-1, node-2]", ())])
def test_an_exception_for_one_node_does_not_release_the_directory_that_it_shares(store, excepted, holds):
    terms = f"match: {{host.name: 'node-*'}}, except: {{host.name: {excepted}}}, min_period_days: 1825"
    fleet = Fleet(store, f"{FOURTEEN}\nholds: [{{name: case-9, {terms}}}]")
    fleet.send(scan(node(1), 0, -1), node(2).sweep(time(1)), scan(node(1), 1.5, 1))
    assert [home.holds for home in fleet.verdicts(2).values()] == [holds]


def test_nodes_stay_united_when_evidence_without_a_name_comes_to_stand_alone(store):
    fleet = Fleet(store).send(Laptop().prompt(time(0)), scan(node(1), 0.1, -1), node(2).sweep(time(1)))
    fleet.send(scan(node(1), 1.5, 1), Laptop().prompt(time(2)))
    assert ("node-1", "node-2") in [it.installation.names for it in fleet.verdicts(3).values()]


def test_evidence_from_a_past_hold_stays_hidden_when_its_node_becomes_part_of_another(store):
    holds = f"{FOURTEEN}\nholds: [{{name: case-9, match: {{host.name: node-2}}, min_period_days: 1825}}]"
    fleet = Fleet(store, holds).send(scan(node(1), 0, -1), node(2).sweep(time(1), period_days=1825))
    fleet.load(2, holds.replace("1825", "1825, released: settled"))
    fleet.send(node(2).sweep(time(3)), node(2).sweep(time(4)), scan(node(1), 4.5, 4), node(2).sweep(time(4.8)))
    (id,) = fleet.verdicts(5)
    with store.reading() as connection:
        scope = Scope(connection, sees_holds=False)
        shown = machine.evidence(scope, listing.find(scope, id), size=10, offset=0)
    assert {fact.period_days for fact in shown if isinstance(fact, Sweep)} == {14}


def test_proof_that_a_held_name_shares_an_excepted_machines_directory_releases_nothing(store):
    terms = f"match: {{user.id: u1}}, except: {{host.id: '{1:032x}'}}, min_period_days: 1825"
    fleet = Fleet(store, f"{FOURTEEN}\nholds: [{{name: case-9, {terms}}}]")
    fleet.send(scan(node(1), 0, -1), Laptop(host="cafe").sweep(time(1)), scan(node(1), 1.5, 1))
    assert [home.holds for home in fleet.verdicts(2).values()] == [("case-9",)]
