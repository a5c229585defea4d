"""A leaver's name must be nowhere afterwards, and everybody else as they were."""

import asyncio
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from sweepwatch.cli import main
from sweepwatch.config import Storage
from sweepwatch.errors import Problem
from sweepwatch.evidence import Attributes, digest
from sweepwatch.identity import id_of
from sweepwatch.judge.forget import forget
from sweepwatch.judge.forget_plan import plan
from sweepwatch.judge.prune import prune
from sweepwatch.receiver.writer import Writer
from sweepwatch.store import Database, tables
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.maintenance import scrub
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.store.sealing.seal import present_seal, removals
from sweepwatch.times import DAY
from tests.lab import loading
from tests.lab.loading import decode, facts, senders, store, verdicts
from tests.lab.otlp import Laptop
from tests.lab.programs import eventually
from tests.lab.story import config

NOW = time.time()
CONFIG = """
policy: {period_days: 14}
inventory: m
groups: [{name: legal, match: {team: legal}, policy: {period_days: {min: 1825}, preserve: true}}]
"""
HEADINGS = "host,serial,owner,team,Last Check-in\n"
RIN, SAM = "quokka-mbp,s1,quokka@example.com,web,2025-01-01\n", "sams-mbp,s2,sam@example.com,web,2025-01-01\n"
LEAVER = Laptop("id-quokka", "quokka-mbp", **{"user.email": "quokka@example.com", "host.serial": "s1"})
STAYER = Laptop("id-sam", "sams-mbp", **{"host.serial": "s2"})
OWNER = ("--match", "owner=Quokka@example.com")


def ago(days):
    return NOW - days * DAY


def load(database, days, *rows):
    save_config(database, config(CONFIG, m=HEADINGS + "".join(rows)), ago(days))


def command(name, database, *args):
    result = CliRunner().invoke(main, [name, "--db", database.location, *args], catch_exceptions=False)
    return result.exit_code, result.output


def hosts(database):
    return sorted(it.installation.host for it in verdicts(database, time.time(), live=False).values())


def everything(database):
    with database.reading() as connection:
        return repr([connection.execute(select(table)).all() for table in tables.metadata.sorted_tables])


@pytest.fixture
def traces(request):
    """The database's files that hold the leaver's name, and its digests that are in any row."""

    def find(database):
        if database.is_sqlite:
            files = Path(database.name).parent.glob(Path(database.name).name + "*")
        else:
            with database.transaction() as connection:
                connection.exec_driver_sql("CHECKPOINT")
                oid = connection.exec_driver_sql("SELECT oid FROM pg_database WHERE datname = current_database()")
                files = (request.getfixturevalue("postgres").folder / f"data/base/{oid.scalar()}").iterdir()
        rows, digests = everything(database), (id_of("", "quokka-mbp"), id_of("id-quokka"), str(digest("quokka-mbp")))
        # Another process reads them, because closing a file here would drop SQLite's locks on it.
        found = subprocess.run(["grep", "-il", "quokka", *files], capture_output=True, text=True, check=False)
        return found.stdout.split() + [it for it in ("quokka", *digests) if it in rows]

    return find


def erase(database, traces, *args):
    """With all that must hold after any erasure."""
    verdicts(database, time.time())
    with database.transaction() as connection:
        sealed = present_seal(connection)
        connection.exec_driver_sql("ANALYZE")
    assert any("/" in it for it in traces(database))
    status, output = command("forget", database, *args, "--yes")
    assert status == 0, output
    assert traces(database) == []
    status, output = command("verify", database, "--seal", sealed)
    assert (status, output.count("Forgotten at")) == (0, 1), output


def test_a_leaver_is_listed_and_then_erased(database, traces):
    load(database, 30, RIN, SAM)
    store(database, [it.sweep(ago(day), error_count=1) for it in (LEAVER, STAYER) for day in (20, 10)])
    load(database, 5, SAM)
    (leaver,) = (id for id, it in verdicts(database, NOW).items() if it.installation.host == "quokka-mbp")
    status, output = command("forget", database, "--installation", leaver)
    assert (status, hosts(database)) == (0, ["quokka-mbp", "sams-mbp"])
    assert f"{leaver} quokka-mbp, quokka@example.com, group default: 2 sweeps" in output
    assert "would remove 1 installation and 1 old version of inventory rows" in output

    stayer = verdicts(database, NOW)[id_of("id-sam")]
    erase(database, traces, "--installation", leaver)
    assert verdicts(database, time.time(), live=False) == {id_of("id-sam"): stayer}
    with database.reading() as connection:
        assert [(it.kind, it.senders, it.facts) for it in removals(connection)] == [("forgotten", 1, 2)]


@pytest.mark.parametrize("pruned", [False, True])
def test_a_clone_in_the_same_family_stays(database, traces, pruned):
    clones = [
        Laptop("image", host, **{"host.serial": serial}) for host, serial in (("quokka-mbp", "s1"), ("sams-mbp", "s2"))
    ]
    load(database, 70, RIN, SAM)
    store(database, [it.sweep(ago(day), period_days=30) for day in range(60, 0, -3) for it in clones])
    load(database, 2, SAM)
    (stayer,) = (it for it in verdicts(database, NOW).values() if it.installation.host == "sams-mbp")
    assert not pruned or prune(database, Storage(keep_days=20), NOW)
    erase(database, traces, "--match", "host.name=Quokka-MBP.local")
    (after,) = verdicts(database, time.time(), live=False).values()
    assert (after.installation, after.findings) == (stayer.installation, stayer.findings)


@pytest.mark.parametrize("pruned", [False, True])
def test_a_laptop_that_went_to_another_owner_keeps_its_row(database, traces, pruned):
    successor = Laptop("id-new", "sams-mbp", **{"host.serial": "s1"})
    load(database, 70, RIN)
    store(database, [LEAVER.sweep(ago(60)), *(successor.sweep(ago(day)) for day in range(40, 0, -1))])
    store(database, [Laptop("id-witness", "witness").sweep(ago(1))])  # pruning goes by the date of most machines
    load(database, 10, SAM.replace("s2", "s1"))  # late, so that the successor was listed as the leaver at first
    verdicts(database, NOW)
    assert not pruned or prune(database, Storage(keep_days=20), NOW)
    erase(database, traces, *OWNER)
    assert hosts(database) == ["sams-mbp", "witness"]
    after = verdicts(database, time.time())[id_of("id-new")]
    assert (after.installation.user_id, after.installation.owner, after.status) == (
        "id-new",
        "sam@example.com",
        "passing",
    )
    load(database, 0, "sams-mbp,s1,kim@example.com,web,2025-02-01\n")
    assert "kim@example.com" in [it.installation.owner for it in verdicts(database, time.time()).values()]


def test_a_row_that_is_still_listed_stays_until_the_export_drops_it(database, traces):
    load(database, 30, RIN, SAM)
    store(database, [LEAVER.sweep(ago(20))])
    status, output = command("forget", database, *OWNER, "--yes")
    assert (status, senders(database)) == (0, [])
    assert "still lists quokka-mbp" in output
    load(database, 0, SAM)
    assert command("forget", database, *OWNER, "--yes")[0] == 0
    assert (traces(database), hosts(database)) == ([], ["sams-mbp"])


def test_scans_under_another_id_go_too(database, traces):
    store(database, [Laptop("id-quokka", "quokka-mbp").scan(ago(1), marker_at=ago(2))])
    verdicts(database, NOW)
    store(database, [Laptop("gateway", "quokka-mbp").sweep(ago(2))])
    erase(database, traces, "--installation", id_of("gateway"))
    assert hosts(database) == []


def test_a_machine_under_preserve_stops_it_all(database):
    load(database, 30, RIN, SAM.replace("web", "legal"))
    store(database, [LEAVER.sweep(ago(200)), STAYER.sweep(ago(200))])
    for args in (["--match", "host.name=*"], ["--installation", id_of("id-sam")]):
        status, output = command("forget", database, *args, "--yes")
        assert (status, len(senders(database))) == (2, 2)
        assert f"`preserve` applies to {id_of('id-sam')} sams-mbp" in output


def test_a_group_that_preserves_and_is_loaded_meanwhile_stops_it(database):
    load(database, 30, RIN)
    store(database, [LEAVER.sweep(ago(1))])
    verdicts(database, NOW)
    with database.reading() as connection:
        planned = plan(connection, id_of("id-quokka"), {})
    load(database, 0, RIN.replace("web", "legal"))
    with pytest.raises(Problem, match="changed meanwhile"):
        forget(database, planned, NOW)
    assert len(senders(database)) == 1


@pytest.mark.parametrize(
    "args",
    [
        "",
        "--match owner",
        "--match owner=",
        "--match =x",
        "--match a=b --match a=c",
        "--match owner=x",
        "--installation x",
        "--installation x --match a=b",
        "--match prompt=x",
    ],
)
def test_a_slip_removes_nothing(args, tmp_path):
    with closing(open_database(str(tmp_path / "store.db"))) as database:
        store(database, [LEAVER.sweep(ago(1))])
        assert (command("forget", database, *args.split(), "--yes")[0], len(senders(database))) == (2, 1)


def test_a_long_reader_is_reported_and_a_second_run_finishes(database, traces, monkeypatch):
    store(database, [LEAVER.sweep(ago(1)), STAYER.sweep(ago(1))])
    args = "--installation", id_of("id-quokka"), "--yes"
    with monkeypatch.context() as patch, database.reading() as connection:
        patch.setattr(scrub, "MAX_WAIT_SECONDS", 1)
        connection.execute(select(tables.state)).all()
        status, output = command("forget", database, *args)
    assert (status, "the files may still hold them" in output) == (2, True)
    assert "files are rewritten" in command("forget", database, *args)[1]
    assert traces(database) == []


def test_while_a_server_runs(serve, database, traces):
    server = serve("policy: {period_days: 14}", db=database.location)
    server.send(LEAVER.sweep(NOW - 9, error_count=1), STAYER.sweep(), LEAVER.prompt(NOW - 8), LEAVER.prompt(NOW - 7))
    erase(database, traces, "--match", "user.email=quokka@example.com")
    assert [it["host"] for it in server.installations()] == ["sams-mbp"]
    server.stop()  # which writes what it had put off
    assert traces(database) == []


def test_a_forgotten_machine_that_is_still_in_use_is_stored_anew(serve):
    server = serve("policy: {period_days: 14}")
    server.send(LEAVER.prompt(NOW))
    with closing(Database(server.db)) as database:
        assert command("forget", database, "--installation", id_of("id-quokka"), "--yes")[0] == 0
        eventually(lambda: server.send(LEAVER.prompt(NOW)) or facts(database, Attributes))


def test_what_the_receiver_put_off_does_not_bring_a_machine_back(database):
    async def play():
        writer = Writer(database, lambda sweeps: None, lambda error: None)
        await writer.write(decode(LEAVER.prompt(NOW // 3600 * 3600 - 60)).entries, 10)
        writer.wrote.clear()
        await writer.write(decode(LEAVER.prompt(NOW // 3600 * 3600 - 30)).entries, 10)
        assert not writer.wrote.is_set()
        assert command("forget", database, "--installation", id_of("id-quokka"), "--yes")[0] == 0
        await asyncio.gather(writer.flush(), writer.write(decode(STAYER.sweep()).entries, 10))

    asyncio.run(play())
    assert hosts(database) == ["sams-mbp"]


@pytest.mark.parametrize(("team", "status", "left"), [("web", 0, []), ("legal", 2, ["quokka-mbp"])])
def test_a_leaver_who_sent_no_address_is_known_by_their_last_row(database, team, status, left):
    load(database, 9, RIN.replace("web", team), SAM)
    store(database, [Laptop("id-quokka", "quokka-mbp").sweep(ago(5)), STAYER.sweep(ago(5))])
    load(database, 1, SAM)
    assert command("forget", database, "--match", "user.email=quokka@example.com", "--yes")[0] == status
    assert hosts(database) == [*left, "sams-mbp"]


def test_the_dry_run_shows_the_owner_of_a_row_that_has_gone_and_the_address_that_was_sent(store):
    load(store, 30, RIN, SAM)
    loading.store(store, [Laptop("id-quokka", "quokka-mbp", **{"user.email": "q@home.example"}).sweep(ago(20))])
    load(store, 5, SAM)
    lines = command("forget", store, *OWNER)[1].splitlines()
    assert f"{id_of('id-quokka')} quokka-mbp, quokka@example.com, q@home.example, group default: 1 sweep" in lines
    assert "The inventory once listed quokka-mbp, quokka@example.com" in lines
