import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select

from sweepwatch.errors import Problem
from sweepwatch.evidence import Activity, Attributes, Source, Sweep
from sweepwatch.store import Database, tables
from sweepwatch.store.configuration.inventory import read_listings
from sweepwatch.store.configuration.policies import read_versions
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.evidence.facts import add
from sweepwatch.store.evidence.uptime import Heartbeat, outages
from sweepwatch.store.maintenance import copy
from sweepwatch.store.maintenance.copy import copy_rows
from sweepwatch.store.maintenance.upgrade import open_database, snapshot
from tests.lab.fleet import Fleet
from tests.lab.loading import decode, facts, senders, store
from tests.lab.otlp import Laptop
from tests.lab.programs import DATA, free_port
from tests.lab.story import config, time

laptop = Laptop("u1", "lab-07")


def test_the_migrations_give_the_schema_that_the_code_uses(database):
    with database.transaction() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_database_from_a_newer_release_is_refused(database):
    with database.transaction() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Problem, match="newer release"):
        open_database(database.location)


def test_a_retry_is_stored_once_and_two_sweeps_in_one_instant_twice(database):
    first, second = (laptop.sweep(time(0), **{"session.id": session}) for session in "ab")
    assert len(store(database, [first, first]).new) == 2  # the sweep, and the day's activity
    assert store(database, [first]).new == []
    store(database, [second])
    assert len(facts(database, Sweep)) == 2


def test_a_day_of_activity_is_one_row(database):
    for hour in (12, 9, 17):
        store(database, [laptop.prompt(time(hour / 24))])
    assert [(day.at, day.last_hour) for day in facts(database, Activity)] == [(time(9 / 24), time(17 / 24))]


def test_writers_that_race_store_each_fact_once(database):
    requests = [Laptop(f"u{n % 5}").sweep(time(n)) for n in range(20)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda request: store(database, [request]), sorted(requests * 3, key=id)))
    assert ([it.sweeps for it in senders(database)], len(facts(database, Sweep))) == ([4] * 5, 20)


def test_odd_text_and_huge_numbers_come_back_as_they_went_in(database):
    odd = "'; DROP TABLE facts; -- \N{PILE OF POO} \\ %s \""
    store(database, [Laptop(odd, **{"user.email": odd}).sweep(time(0), period_days=2**53)])
    assert (senders(database)[0].source.user_id, facts(database, Attributes)[0].values) == (odd, {"user.email": odd})
    assert facts(database, Sweep)[0].period_days == 2**53


def test_a_fact_is_stored_with_named_fields(database):
    store(database, [laptop.scan(time(0), expired=3)])
    with database.transaction() as connection:
        body = json.loads(connection.scalar(select(tables.facts.c.body)))
    assert body == {"at": time(0), "result": "complete", "period_days": 14, "used_default": False, "expired": 3}


def test_loading_one_configuration_again_stores_no_new_version(database):
    text = (
        "policy: {period_days: %d}\ninventory: m\nwaivers: [{match: {a: b}, owner: o, reason: r, expires: 2027-01-01}]"
    )
    for day, period in enumerate((14, 14, 7, 7)):
        loaded = config(text % period, m=f"host,a\nlab-07,{period}")
        save_config(database, loaded, time(day))
    with database.transaction() as connection:
        versions, (listings,) = read_versions(connection), read_listings(connection).values()
    assert [version.loaded_at for version in versions["policy"]] == [time(0), time(2)]
    assert (versions["policy"][-1].items, len(versions["waivers"]), len(listings)) == (tuple(loaded.groups), 1, 2)


def test_a_file_without_a_policy_leaves_the_last_one_in_force(database):
    fleet = Fleet(database).send(laptop.sweep(time(2), period_days=90))
    assert fleet.load(1, "") == ["the configuration has no policy, so the last stored one stays in force"]
    assert fleet.on(2) == ["lab-07: failing period_mismatch"]


def test_an_outage_is_a_time_when_no_replica_ran(database):
    first, second = Heartbeat(database), Heartbeat(database)
    for heart, beats in ((first, (100, 105, 110, 200, 205)), (second, (108, 113))):
        for at in beats:
            heart.beat(at)
    assert outages(database, 90, 207, now=207) == [(90, 100), (113, 200)]
    assert outages(database, 150, 300, now=400) == [(150, 200), (205, 300)]


def test_a_copy_holds_all_that_the_original_does(database, tmp_path):
    fleet = Fleet(database, inventory="host\nlab-07\nlab-08").send(laptop.skip(time(0)), laptop.scan(time(1)))
    fleet.verdicts(2)
    snapshot(database, tmp_path / "new.db")
    copy_rows(database, open_database(str(tmp_path / "existing.db")))
    for name in ("new.db", "existing.db"):
        with database.transaction() as ours, open_database(str(tmp_path / name)).transaction() as theirs:
            for table in tables.metadata.sorted_tables:
                assert set(theirs.execute(select(table))) == set(ours.execute(select(table)))


def test_a_copy_keeps_awkward_text_and_exact_times(store, database):
    texts = ["", "\\N", "a\tb", "a\r\nb", "\\.", "c:\\new", "%s ?", "'\"", "José 😀"]
    rows = [{"run": text, "started": 0.1 + 0.2, "ended": 1767571200.1234567} for text in texts]
    with store.transaction() as connection:
        connection.execute(tables.uptime.insert(), rows)
    copy_rows(store, database)
    with database.transaction() as connection:
        assert set(connection.execute(select(tables.uptime))) == {tuple(row.values()) for row in rows}


@pytest.mark.slow
def test_a_copy_that_postgresql_refuses_says_why_and_leaves_nothing(store, postgres):
    Fleet(store).send(laptop.sweep(time(0)))
    with store.transaction() as connection:
        connection.execute(tables.uptime.insert(), {"run": "a\0b", "started": 0, "ended": 0})
    with closing(open_database(postgres.new_database())) as target:
        with pytest.raises(Problem, match="cannot contain NUL"):
            copy_rows(store, target)
        assert facts(target, Sweep) == []


def test_a_copy_of_the_file_is_of_one_moment_and_ends_though_each_step_meets_a_commit(store, tmp_path, monkeypatch):
    fleet, steps = Fleet(store).send(laptop.sweep(time(0))), []

    def commit_meanwhile(done):
        assert done > max(steps, default=0), "the copy has started over"
        steps.append(done)
        fleet.send(laptop.sweep(time(len(steps))))

    monkeypatch.setattr(copy, "PAGES_A_STEP", 10)
    monkeypatch.setattr(copy, "progress_bar", lambda label, total: nullcontext(commit_meanwhile))
    snapshot(store, tmp_path / "copy.db")
    assert len(facts(store, Sweep)) > 3
    assert len(facts(open_database(str(tmp_path / "copy.db")), Sweep)) == 1


def test_a_copy_of_a_file_with_small_pages_has_large_ones(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as old:
        old.executescript("PRAGMA page_size = 4096;" + (DATA / "stores/0002.sql").read_text())
    snapshot(Database(str(tmp_path / "old.db"), create=False), tmp_path / "new.db")
    with closing(sqlite3.connect(tmp_path / "new.db")) as new:
        assert new.execute("SELECT * FROM pragma_page_size, alembic_version").fetchall() == [(8192, "0002")]


def test_a_sweep_that_format_0001_filed_without_its_hardware_id_is_not_doubled_by_an_import(database):
    """That format did not keep the id, so no migration can move the sweep to where it would be filed today."""
    with_id = Laptop("u1", "lab-07", **{"host.id": "m1"})
    entries = decode(with_id.sweep(time(0))).entries
    add(database, [entry._replace(source=Source("u1", "lab-07")) for entry in entries], max_senders=9)
    store(database, [with_id.sweep(time(1))])
    store(database, [with_id.sweep(time(0))])
    assert [sweep.at for sweep in facts(database, Sweep)] == [time(0), time(1)]


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("missing.db", "no such database"),
        ("notes.txt", "not a database"),
        ("other.db", "not one of sweepwatch's"),
        ("mysql://host/db", "postgresql://"),
        (":memory:", "must name a file"),
        ("postgresql://user:hunter2@127.0.0.1:{port}/db", "connection"),
    ],
)
def test_a_location_that_is_no_store_gets_a_clear_message(location, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(__file__, "notes.txt")
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE theirs (a)")
    with pytest.raises(Problem, match=message) as refusal:
        open_database(location.format(port=free_port()), create=False)
    assert "hunter2" not in str(refusal.value)
