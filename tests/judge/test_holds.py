"""A hold survives errors and erasures, and the judge and its commands never tell whose it is."""

import time

import pytest
from click.testing import CliRunner
from sqlalchemy import select, update

from sweepwatch.cli import main
from sweepwatch.identity import id_of
from sweepwatch.judge.commands import catch_up, rejudge
from sweepwatch.rules import RULES
from sweepwatch.store import tables
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.sealing.seal import present_seal, removals
from sweepwatch.times import DAY
from tests.lab import loading
from tests.lab.otlp import Laptop
from tests.lab.story import config

NOW = time.time()
PLAIN = "policy: {period_days: 14}\ninventory: m\n"
HOLD = PLAIN + "holds: [{name: case-wombat, match: {owner: quokka@example.com}, min_period_days: 1825}]"
RELEASED = HOLD.replace("1825", "1825, released: settled")
PRESERVE = (
    PLAIN + "groups: [{name: kept, match: {owner: 'quokka@*'}, policy: {period_days: {min: 1825}, preserve: true}}]"
)
EVERYONE = "host,owner\nquokka-mbp,quokka@example.com\nsams-mbp,sam@example.com\n"
WITHOUT_QUOKKA = "host,owner\nsams-mbp,sam@example.com\n"
QUOKKA, SAM = Laptop("id-quokka", "quokka-mbp"), Laptop("id-sam", "sams-mbp")
HELD_ID = id_of("id-quokka")


def load(database, days_ago, text, inventory=EVERYONE):
    save_config(database, config(text, m=inventory), NOW - days_ago * DAY)


def fleet_under(database, text):
    load(database, 30, text)
    loading.store(database, [QUOKKA.sweep(NOW - 20 * DAY, period_days=1825), SAM.sweep(NOW - 20 * DAY)])
    catch_up(database)
    return database


def run(name, database, *args):
    """Every command's output is searched for the hold."""
    result = CliRunner().invoke(main, [name, "--db", database.location, *args], catch_exceptions=False)
    assert [secret for secret in ("quokka", "wombat", "1825", "1,825") if secret in result.output.lower()] == []
    return result.exit_code, result.output


def damage_the_sweep(database):
    with database.transaction() as connection:
        connection.execute(update(tables.facts).where(tables.facts.c.sender == 1), {"body": '{"at": "quokka'})
    rejudge(database, time.time())


def stored_holds(database):
    with database.transaction() as connection:
        return connection.execute(select(tables.holds)).all()


@pytest.mark.parametrize("inventory", [EVERYONE, WITHOUT_QUOKKA], ids=["listed", "dropped"])
def test_a_held_machine_cannot_be_forgotten(store, inventory):
    load(fleet_under(store, HOLD), 10, HOLD, inventory)
    for args in (["--installation", HELD_ID], ["--match", "owner=quokka@example.com"], ["--match", "host.name=*"]):
        assert [run("forget", store, *args, *yes)[0] for yes in ([], ["--yes", "--with-holds"])] == [2, 2]
    assert len(loading.senders(store)) == 2
    assert run("forget", store, "--installation", id_of("id-sam"), "--yes")[0] == 0


def test_a_held_row_that_never_reported_cannot_be_forgotten(store):
    load(store, 30, HOLD)
    load(store, 10, HOLD, WITHOUT_QUOKKA)
    status, output = run("forget", store, "--match", "owner=quokka@example.com", "--yes")
    assert (status, "must be kept" in output) == (2, True)


def test_a_released_machine_is_forgotten_only_when_that_is_asked_for_and_is_not_named(store):
    load(fleet_under(store, HOLD), 10, RELEASED, WITHOUT_QUOKKA)
    status, output = run("forget", store, "--installation", HELD_ID, "--yes")
    assert (status, "--with-holds" in output, len(loading.senders(store))) == (2, True, 2)
    assert "would remove 1 installation" in run("forget", store, "--installation", HELD_ID, "--with-holds")[1]
    assert run("forget", store, "--installation", HELD_ID, "--with-holds", "--yes")[0] == 0
    assert (stored_holds(store), run("verify", store)[0]) == ([], 0)
    with store.reading() as connection:
        assert [(erasure.groups, erasure.holds) for erasure in removals(connection)] == [
            (("default",), ("case-wombat",))
        ]


@pytest.mark.parametrize("text", [HOLD, PRESERVE], ids=["hold", "preserve"])
def test_a_kept_machine_that_cannot_be_judged_cannot_be_forgotten(store, text):
    damage_the_sweep(fleet_under(store, text))
    assert run("forget", store, "--installation", HELD_ID, "--yes")[0] == 2
    assert len(loading.senders(store)) == 2


def test_where_nothing_is_kept_a_machine_that_cannot_be_judged_can_be_forgotten(store):
    damage_the_sweep(fleet_under(store, PLAIN))
    CliRunner().invoke(main, ["forget", "--db", store.location, "--installation", HELD_ID, "--yes"])
    assert len(loading.senders(store)) == 1


@pytest.mark.parametrize("match", ["owner: quokka@example.com", "user.id: id-quokka"])
def test_after_unreadable_evidence_a_held_machine_and_its_row_stay_hidden(database, caplog, match):
    before = stored_holds(fleet_under(database, HOLD.replace("owner: quokka@example.com", match)))
    damage_the_sweep(database)
    verdicts = loading.verdicts(database, time.time())
    assert (verdicts[HELD_ID].reason, verdicts[HELD_ID].holds) == ("internal_error", ("case-wombat",))
    assert [verdict.installation.host for verdict in verdicts.values() if not verdict.hidden] == ["sams-mbp"]
    assert [row for row in stored_holds(database) if row.family == HELD_ID] == [
        row for row in before if row.family == HELD_ID
    ]
    assert "could not be judged" in caplog.text
    assert HELD_ID not in caplog.text
    assert "quokka" not in caplog.text


def test_a_machine_that_was_never_judged_is_hidden_while_any_hold_might_cover_it(store):
    load(store, 30, HOLD)
    loading.store(store, [QUOKKA.sweep(NOW - DAY)])
    damage_the_sweep(store)
    assert loading.verdicts(store, time.time())[HELD_ID].hidden


def test_after_a_rule_raises_a_held_machine_stays_held_and_out_of_the_log(store, monkeypatch, caplog):
    def raising(snapshot):
        raise ValueError(snapshot.installation.senders[0].source.host)

    monkeypatch.setitem(RULES, "sweep_errors", RULES["sweep_errors"]._replace(check=raising))
    verdict = loading.verdicts(fleet_under(store, HOLD), time.time())[HELD_ID]
    assert (verdict.reason, verdict.holds, verdict.hidden) == ("internal_error", ("case-wombat",), True)
    assert ("ValueError" in caplog.text, HELD_ID in caplog.text, "quokka" in caplog.text) == (True, False, False)


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM holds",
        "UPDATE holds SET since = since + 1",
        "UPDATE statuses SET hidden = NOT hidden",
        "UPDATE versions SET body = replace(body, '1825', '14') WHERE kind = 'holds'",
        "DELETE FROM versions WHERE kind = 'holds'",
    ],
)
def test_verify_finds_an_edited_hold(store, sql):
    with fleet_under(store, HOLD).reading() as connection:
        seal = present_seal(connection)
    assert run("verify", store, "--seal", seal)[0] == 0
    with store.transaction() as connection:
        assert connection.exec_driver_sql(sql).rowcount
    assert run("verify", store, "--seal", seal)[0] == 1
