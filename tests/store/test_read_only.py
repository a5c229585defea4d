"""An auditor gets a backup on a read-only volume, or a role that can only read."""

import json
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from hashlib import sha256

import psycopg
import pytest

from sweepwatch.judge.commands import catch_up
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.store.sealing.seal import present_seal
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.programs import DATA, need
from tests.lab.server import SWEEPWATCH, sweepwatch

pytestmark = pytest.mark.slow


def fill(database):
    """One machine is judged, and another has yet to be. Return the seal."""
    fleet = Fleet(database).send(Laptop("u1", "judged").sweep(time.time() - 60))
    catch_up(database)
    fleet.send(Laptop("u2", "waiting").skip(time.time() - 60))
    with database.reading() as connection:
        return present_seal(connection)


def as_an_auditor(volume):
    """Run commands as an ordinary user, for whom the volume is mounted read-only."""
    sandbox = [need("bwrap", "apt-get install bubblewrap"), "--unshare-user", "--uid", "1000", "--dev-bind", "/", "/"]

    def run(*args):
        command = [*sandbox, "--ro-bind", volume, volume, *SWEEPWATCH, *args]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return run


def assert_can_audit(run, db, seal, copy):
    verified = run("verify", "--db", db, "--seal", seal)
    assert (verified.returncode, "equal a rebuild" in verified.stdout) == (0, True), verified.stderr
    report = json.loads(run("report", "--db", db, "--format=json").stdout)
    assert [(row["host"], row["outcome"]) for row in report["installations"]] == [
        ("waiting", "failed"),
        ("judged", "verified"),
    ]
    assert "waiting" in run("status", "--db", db).stdout
    assert run("copy-db", db, copy).returncode == 0


def test_a_backup_on_a_read_only_volume(store, tmp_path):
    seal, backup = fill(store), tmp_path / "volume/backup.db"
    assert sweepwatch("copy-db", store.location, backup).returncode == 0
    run = as_an_auditor(backup.parent)
    assert_can_audit(run, backup, seal, tmp_path / "copy.db")
    refused = run("rejudge", "--db", backup)
    assert (refused.returncode, "readonly" in refused.stderr) == (2, True)


@pytest.mark.parametrize("endings", [("", "-wal"), ("", "-wal", "-shm")], ids=["with its log", "a volume's snapshot"])
def test_files_that_were_copied_from_a_running_store_give_its_last_commits(store, tmp_path, endings):
    seal, volume = fill(store), tmp_path / "volume"
    volume.mkdir()
    subprocess.run(["cp", *(store.location + ending for ending in endings), volume], check=True)
    verified = as_an_auditor(volume)("verify", "--db", volume / store.file.name, "--seal", seal, "--evidence-only")
    assert verified.returncode == 0, verified.stderr + verified.stdout


def test_an_older_backup_is_read_through_a_copy_whose_seal_is_always_the_same(tmp_path):
    dump, volume = (DATA / "stores/pruned/0002.sql").read_text(), tmp_path / "volume"
    volume.mkdir()
    with closing(sqlite3.connect(backup := volume / "old.db")) as connection:
        connection.executescript(dump)
        connection.execute("PRAGMA journal_mode = WAL")
    run = as_an_auditor(volume)
    assert run("verify", "--db", backup, "--seal", dump.splitlines()[1].split()[-1]).returncode == 0
    report = json.loads(run("report", "--db", backup, "--from=2026-01-09", "--to=2026-01-09", "--format=json").stdout)
    assert len(report["installations"]) == 1
    writable = shutil.copy(backup, tmp_path)
    assert sweepwatch("verify", "--db", writable, "--seal", report["seal"]).returncode == 0
    assert run("rejudge", "--db", backup).returncode == 2  # and not a rebuild of the copy alone


def test_a_role_that_can_only_read_on_postgresql(postgres, tmp_path):
    with closing(open_database(url := postgres.new_database())) as database:
        seal = fill(database)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE ROLE auditor LOGIN IN ROLE pg_read_all_data")
    assert_can_audit(sweepwatch, url.replace("tester@", "auditor@"), seal, tmp_path / "copy.db")


@pytest.mark.parametrize(
    "command", [["verify"], ["report", "--format=json"], ["status"], ["preview", "--period-days=7"]]
)
def test_a_command_that_reads_leaves_an_older_backup_byte_for_byte(tmp_path, command):
    with closing(sqlite3.connect(backup := tmp_path / "old.db")) as connection:
        connection.executescript((DATA / "stores/0003.sql").read_text())
        connection.execute("PRAGMA journal_mode = WAL")
    before = sha256(backup.read_bytes()).hexdigest()
    done = sweepwatch(*command, "--db", backup)
    assert (done.returncode < 2, bool(done.stdout)) == (True, True), done.stderr
    assert sha256(backup.read_bytes()).hexdigest() == before
    assert "upgrading" not in done.stderr
    assert list(tmp_path.iterdir()) == [backup]
