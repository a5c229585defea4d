"""The simulation says what each machine has earned; the product must agree, without either asking the other."""

import time
from collections import Counter
from contextlib import closing

import pytest

from sweepwatch.config import load
from sweepwatch.simulation import EVERY_FAULT, Fleet, Truth
from sweepwatch.simulation.deliver import deliver, logs
from sweepwatch.simulation.scenarios import PARTNERS, PLANTED, SCENARIOS
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.store.queries.history import histories, listed_families, reporting_families
from sweepwatch.times import DAY, HOUR
from tests.lab import loading
from tools.demo import HOLD

MONDAY = 1_772_409_600  # 2026-03-02


def differences(found, fleet, **ignored):
    """`found` holds each installation's group and truth, by its host or else its user id."""
    machines = {it.host or it.user_id: it for it in fleet.machines}
    assert found.keys() == machines.keys()
    expected = {name: (it.group, it.truth._replace(**ignored)) for name, it in machines.items()}
    return [
        (it.scenario, found[name], expected[name]) for name, it in machines.items() if found[name] != expected[name]
    ]


def judged(fleet, folder, now, more_configuration=""):
    """Each installation's verdict and history, by way of the receiver's reader, the store and the judge."""
    (folder / "machines.csv").write_text(fleet.inventory())
    (folder / "sweepwatch.yaml").write_text(fleet.configuration(folder / "machines.csv") + more_configuration)
    config = load(folder / "sweepwatch.yaml")
    with closing(open_database(str(folder / "store.db"))) as database:
        save_config(database, config, fleet.now)
        loading.store(database, ({"resourceLogs": list(logs(fleet, it))} for it in fleet.machines), config, now)
        verdicts = loading.verdicts(database, now)
        with database.transaction() as connection:
            batches = [*reporting_families(connection), *listed_families(connection)]
            past = histories(connection, [it for some in batches for it in some], 0, now)
    return {it.installation.host or it.installation.user_id: (it, past[id]) for id, it in verdicts.items()}


def truth(verdict, history):
    still_open = {(it.rule, it.reason, it.since) for it in verdict.findings}
    ever = {(it.value.rule, it.value.reason, it.value.since) for it in history.phases}
    findings, fixed = {it[:3] for it in verdict.findings}, {it[:2] for it in ever - still_open}
    return verdict.group, Truth(verdict.status, verdict.reason, findings, fixed)


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    fleet = Fleet(EVERY_FAULT, 37, 1, MONDAY)
    found = judged(fleet, tmp_path_factory.mktemp("month"), MONDAY)
    return [(it, *found[it.host or it.user_id]) for it in fleet.machines]


def test_the_smallest_full_fleet_has_every_planted_scenario():
    found = {machine.scenario for machine in Fleet(EVERY_FAULT, 30, 1, MONDAY).machines}
    assert found >= {name for name, it in SCENARIOS.items() if it in (*PLANTED.values(), *PARTNERS.values())}


@pytest.mark.parametrize("hours", range(0, 7 * 24, 29))
def test_the_truth_holds_at_any_hour_of_the_week_and_for_hours_after(hours, tmp_path):
    fleet = Fleet(EVERY_FAULT, (14, 30)[hours % 2], hours, MONDAY + hours * HOUR)
    found = judged(fleet, tmp_path, fleet.now + (hours % 3) * 3 * HOUR)
    assert not differences({name: truth(*it) for name, it in found.items()}, fleet)


@pytest.mark.slow
def test_the_demos_hold_covers_a_directors_two_machines_and_changes_no_verdict(tmp_path):
    fleet = Fleet(EVERY_FAULT, 14, 1, MONDAY)
    found = judged(fleet, tmp_path, MONDAY, HOLD)
    held = [machine.scenario for machine in fleet.machines if found[machine.host or machine.user_id][0].holds]
    assert held == ["director", "director_partner"]
    assert not differences({name: truth(*verdict_and_past) for name, verdict_and_past in found.items()}, fleet)


def test_a_mac_shows_both_its_names_its_serial_and_its_owner(month):
    [(machine, verdict, _)] = [it for it in month if it[0].scenario == "two_names"]
    shown = verdict.installation
    assert [name.startswith("sim-dhcp-") for name in shown.names] == [False, True]
    assert (shown.serial, shown.owner) == (machine.serial.lower(), machine.owner)
    assert [row.name for row in shown.rows.values()] == [machine.name]


def test_scans_show_prompts_far_older_than_the_period(month):
    exposures = [verdict.exposure for machine, verdict, _ in month if machine.scenario == "healthy_scanned"]
    assert exposures
    for it in exposures:
        assert it["history"]["oldest_at"] < MONDAY - 40 * DAY < it["transcripts"]["oldest_at"]


def test_the_share_that_passes_grows_over_the_month(month):
    def passing(at):
        states = Counter(it.value.status for *_, past in month for it in past.states if it.since <= at < it.until)
        return states["passing"] / states.total()

    # In so small a fleet, the planted faults of the last days hide the rollout. So leave them out.
    month = [it for it in month if it[0].scenario not in PLANTED]
    assert passing(MONDAY - 30 * DAY) + 0.1 < passing(MONDAY)


@pytest.mark.parametrize("size", [1, 2, 3, 20, 400])
def test_a_fleet_of_any_size_is_mostly_fine(size):
    statuses = [machine.truth.status for machine in Fleet(size, 30, 1, MONDAY).machines]
    assert len(statuses) == size
    assert statuses.count("failing") <= size / 3


def test_a_seed_decides_the_fleet():
    def sent(seed, now):
        fleet = Fleet(30, 14, seed, now)
        return fleet.inventory(), [list(logs(fleet, machine)) for machine in fleet.machines]

    assert sent(1, MONDAY) == sent(1, MONDAY + 600) != sent(2, MONDAY)


@pytest.mark.slow
def test_of_1500_machines_over_30_days_every_fault_is_found_and_no_healthy_one_is_flagged(serve, tmp_path):
    fleet = Fleet(1_500, 30, 7, time.time())
    (tmp_path / "machines.csv").write_text(fleet.inventory())
    server = serve(fleet.configuration(tmp_path / "machines.csv"))
    assert sum(deliver(fleet, server.http_url)) == 1_500

    shown = server.settle().installations()
    found = {
        it["host"] or it["user_id"]: (
            it["group"],
            Truth(it["status"], it["reason"], {(f["rule"], f["reason"], f["severity"]) for f in it["findings"]}),
        )
        for it in shown
    }
    assert len(shown) == 1_500
    assert not differences(found, fleet, fixed=frozenset())
