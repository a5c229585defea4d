"""The judge's work: what it costs, and that nothing stalls it."""

import time as clock
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from sweepwatch.config import Storage
from sweepwatch.identity import id_of
from sweepwatch.judge import loading, release, work
from sweepwatch.judge.prune import prune
from sweepwatch.rules import RULES
from sweepwatch.store import tables
from sweepwatch.store.judging.queue import backlog, claim, enqueue, up_to_date_at
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.timeline import Snapshot
from sweepwatch.times import FOREVER
from tests.lab.fleet import Fleet
from tests.lab.loading import judge
from tests.lab.otlp import Laptop
from tests.lab.programs import eventually
from tests.lab.server import sweepwatch
from tests.lab.story import FOURTEEN, time

HOLD = FOURTEEN + "\ngroups: [{name: hold, match: {team: legal}, policy: {period_days: {min: 1825}}}]"


def steps(monkeypatch, action):
    """How many moments were played, as a measure of cost that no clock disturbs."""
    counted, advance = [], Snapshot.advance
    with monkeypatch.context() as patch:
        patch.setattr(Snapshot, "advance", lambda self, now: counted.append(now) or advance(self, now))
        action()
    return len(counted)


LIVES = {
    "scanned and unused": lambda at: Laptop().scan(at, expired=3, due_at=time(-30), marker_at=time(-40)),
    "silent": lambda at: Laptop().prompt(at),
    "deleting early": lambda at: Laptop(team="legal").sweep(at, transcripts_deleted=1),
    "a new address each time": lambda at: Laptop(**{"user.email": f"{at}@example.com"}).sweep(at),
}


@pytest.mark.parametrize("life", LIVES)
def test_a_new_event_costs_the_same_however_long_the_history(life, tmp_path, monkeypatch):
    def cost(days):
        fleet = Fleet(open_database(str(tmp_path / f"{days}.db")), HOLD)
        fleet.send(*(LIVES[life](time(n / 3)) for n in range(days * 3))).verdicts(days)
        return steps(monkeypatch, lambda: fleet.send(LIVES[life](time(days))).verdicts(days))

    assert cost(400) == cost(40) < 100


def test_a_new_runner_costs_the_same_however_many_share_its_host(store, monkeypatch):
    fleet = Fleet(store).send(*(Laptop(f"id-{n}", "runner").sweep(time(0)) for n in range(300)))
    fleet.verdicts(1)
    assert steps(monkeypatch, lambda: fleet.send(Laptop("new", "runner").sweep(time(1))).verdicts(1)) < 3


@pytest.mark.parametrize("part", ["check", "remember"])
def test_a_rule_that_raises_costs_only_that_machine_its_verdict(store, monkeypatch, caplog, part):
    def raising(snapshot, *kept):
        assert snapshot.installation.senders[0].source.host != "odd"
        return ()

    monkeypatch.setitem(RULES, "sweep_errors", RULES["sweep_errors"]._replace(**{part: raising}))
    fleet = Fleet(store).send(*(Laptop("u1", host).sweep(time(day)) for host in ("odd", "even") for day in (0, 2)))
    assert fleet.on(2) == ["even: passing", "odd: unverified internal_error"]
    assert "AssertionError" in caplog.text
    monkeypatch.undo()
    assert fleet.send(Laptop("u1", "odd").sweep(time(3))).on(3) == ["even: passing", "odd: passing"]


def test_a_fact_that_cannot_be_read_costs_only_that_machine_its_verdict(database):
    fleet = Fleet(database).send(*(Laptop(host, host).sweep(time(0)) for host in "abc"))
    with database.transaction() as connection:
        connection.execute(update(tables.facts).where(tables.facts.c.sender == 2), {"body": "{"})
    assert fleet.on(0) == ["a: passing", "b: unverified internal_error", "c: passing"]


def test_a_machine_that_keeps_sending_does_not_keep_the_others_waiting(store, monkeypatch):
    monkeypatch.setattr(work, "MAX_CLAIMS", 1)
    fleet = Fleet(store)
    fleet.verdicts(0)
    fleet.send(Laptop("busy", "busy").sweep(time(0))).send(Laptop("other", "other").skip(time(0)))
    for day in (1, 2):
        assert work.Judge(store).judge_some(time(day)).claimed == 1
        fleet.send(Laptop("busy", "busy").sweep(time(day)))
    with store.transaction() as connection:
        assert set(connection.scalars(select(tables.installations.c.host))) == {"busy", "other"}


def test_a_judge_claims_little_more_than_it_has_time_for_and_more_again_when_it_can(store, monkeypatch):
    Fleet(store).send(*(Laptop(f"u{n}").sweep(time(0)) for n in range(100)))
    release.adopt_rules(store, time(1))
    one = work.Judge(store)
    with monkeypatch.context() as slow:
        slow.setattr(work, "ROUND_SECONDS", 0)
        slow.setattr(work, "MIN_ROUND_CPU_SECONDS", 0)
        assert [one.judge_some(time(1)) for _ in range(3)] == [(100, True), (2, True), (2, True)]
    monkeypatch.setattr(work, "ROUND_SECONDS", 60)
    assert [one.judge_some(time(1)).claimed for _ in range(3)] == [2, 4, 8]


def test_new_evidence_goes_before_a_large_change_that_was_queued_earlier(database):
    fleet = Fleet(database).send(*(Laptop(f"u{n}").sweep(time(0)) for n in range(30)))
    fleet.verdicts(1)
    with database.transaction() as connection:
        enqueue(connection, {id_of(f"u{n}"): FOREVER for n in range(30)}, time(1), urgent=False)
    fleet.send(Laptop("new").skip(time(1)))
    with database.transaction() as connection:
        assert [claimed.id for claimed in claim(connection, database.revisions(), time(1), 1)] == [id_of("new")]


def test_nothing_waits_for_a_ticket_whose_family_is_gone_and_pruning_deletes_it(database):
    Fleet(database).send(Laptop().sweep(time(0))).verdicts(1)
    with database.transaction() as connection:
        enqueue(connection, {"pruned meanwhile": FOREVER}, time(0.5))
        assert up_to_date_at(connection, database.revisions(), time(1)) == time(1)
        assert sum(backlog(connection, database.revisions(), time(1))) == 0
    prune(database, Storage(), time(1))
    with database.transaction() as connection:
        assert connection.execute(select(tables.queue)).all() == []


@pytest.mark.parametrize("jump", [8, 500])
def test_verdicts_recover_when_a_wrong_clock_is_put_right(database, jump):
    fleet = Fleet(database).send(Laptop(host="a").skip(time(0)))
    before = fleet.stored(1)
    assert "failing" not in str(fleet.on(1 + jump))
    assert fleet.stored(1) == before


def test_a_policy_that_a_wrong_clock_dated_is_stored_again(store):
    fleet = Fleet(store).send(Laptop(host="a").sweep(time(0)))
    for day in (500, 1):
        fleet.load(day, "policy: {period_days: 7}")
    assert fleet.on(1) == ["a: unverified policy_changed"]


def test_a_release_with_other_rules_rebuilds_by_itself(store, monkeypatch):
    fleet = Fleet(store).send(Laptop(host="a").sweep(time(0), error_count=1))
    assert fleet.on(1) == ["a: failing sweep_errors"]
    monkeypatch.setattr(release, "RULES_VERSION", release.RULES_VERSION + 1)
    monkeypatch.setitem(RULES, "sweep_errors", RULES["sweep_errors"]._replace(check=lambda snapshot: ()))
    assert fleet.on(1) == ["a: passing"]


def test_rejudge_fixes_verdicts_that_were_tampered_with(database):
    fleet = Fleet(database).send(Laptop(host="a").skip(clock.time() - 1))
    judge(database, clock.time())
    with fleet.database.transaction() as connection:
        connection.execute(update(tables.installations), {"status": "passing"})
    assert sweepwatch("rejudge", "--db", database.location).returncode == 0
    with database.transaction() as connection:
        assert connection.scalar(select(tables.installations.c.status)) == "failing"


def test_replicas_claim_different_families_and_ingest_waits_for_neither(postgres):
    database = open_database(postgres.new_database())
    fleet = Fleet(database).send(*(Laptop(f"u{n}").sweep(time(0)) for n in range(40)))
    with database.transaction() as one, database.transaction() as other:
        first, second = ({it.id for it in claim(it, database.revisions(), time(1), 10)} for it in (one, other))
        assert len(first | second) == len(first) + len(second) >= 20
        fleet.send(*(Laptop(f"u{n}").skip(time(1)) for n in range(40)))
    assert fleet.on(1) == ["None: failing sweep_skipped"] * 40


def test_judges_that_race_write_each_family_once(database):
    Fleet(database).send(*(Laptop(f"u{n}").sweep(time(0)) for n in range(500)))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: judge(database, time(1)), range(3)))
    with database.transaction() as connection:
        assert connection.execute(select(func.count(), func.max(tables.families.c.turn))).one() == (500, 1)


def test_a_change_of_configuration_during_a_round_is_not_missed(database, monkeypatch):
    fleet, read_facts = Fleet(database).send(Laptop(host="a").skip(time(0))), loading.read_facts

    def reload_meanwhile(*args):
        monkeypatch.undo()
        fleet.load(1, FOURTEEN + "\nwaivers: [{match: {host.name: a}, owner: o, reason: r, expires: 2027-01-01}]")
        return read_facts(*args)

    monkeypatch.setattr(loading, "read_facts", reload_meanwhile)
    assert fleet.on(1) == ["a: waived sweep_skipped"]


def test_a_replica_with_the_old_file_keeps_the_new_holds_attribute_and_undoes_nothing(serve, location):
    old, new = serve(FOURTEEN, db=location), serve(FOURTEEN, db=location)
    assert new.reload(HOLD)
    old.send(Laptop(team="legal").sweep(transcripts_deleted=5))
    assert old.reload()
    assert "another replica has stored a different policy" in old.log
    assert [old.gist(it) for it in old.settle().installations()] == ["failing early_deletion period_mismatch/too_short"]
    eventually(lambda: [it.metric("config_superseded") for it in (old, new)] == [1, 0])
    old.stop()
    assert "puts back the policy" in old.start().log
