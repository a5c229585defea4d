"""A store that the code of format 0001 wrote, through its own server, opened by this one."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing

import pytest

from sweepwatch.evidence import Sweep
from sweepwatch.identity import id_of
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.times import DAY
from tests.lab.loading import facts, store
from tests.lab.otlp import Laptop
from tests.lab.programs import ROOT, eventually, missing
from tests.lab.server import SWEEPWATCH, Server, sweepwatch

pytestmark = pytest.mark.slow

COMMIT = "687d542"
CONFIG = """
policy: {period_days: 14}
groups: [{name: hold, match: {team: legal}, policy: {period_days: {min: 1825}}}]
waivers: [{match: {host.name: waived}, owner: it, reason: disk, expires: 2099-01-01}]
inventory: %s
"""
NOW = time.time() - 60
WITH_ID = Laptop("has-id", "has-id", **{"host.id": "m1", "os.type": "darwin"})
# Killed after its last statement, just before the commit.
KILLED = """
import os, sys
from sweepwatch.store.maintenance import upgrade
upgrade.seal_migrated_rows = lambda connection: os.kill(os.getpid(), 9)
upgrade.open_database(sys.argv[1])
"""


def requests():
    for at in (NOW - days * DAY for days in (9, 6, 3, 0)):
        yield from (Laptop("plain", "plain", **{"user.email": "a@example.com"}).sweep(at), WITH_ID.sweep(at))
        yield from (Laptop("no-name").skip(at), Laptop("waived", "waived").sweep(at, error_count=1))
        yield from (Laptop("image", "clone-1").sweep(at), Laptop("image", "clone-2").sweep(at, period_days=90))
        yield from (
            Laptop("held", "held", team="legal").sweep(at, period_days=1825),
            Laptop("silent", "silent").prompt(at),
        )
        yield from (Laptop("person", "gateway").sweep(at), Laptop("local", "gateway").scan(at + 1, marker_at=at))
    yield from (Laptop("named-later").sweep(NOW - DAY), Laptop("named-later", "named-later").sweep(NOW))


@pytest.fixture(scope="module")
def old():
    if subprocess.run(["git", "cat-file", "-e", COMMIT], cwd=ROOT, check=False).returncode:
        missing(f"needs commit {COMMIT}: git fetch --unshallow")
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, stdout=subprocess.PIPE, check=True)
    with tempfile.TemporaryDirectory(prefix="sweepwatch-released-") as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        yield ["env", f"PYTHONPATH={folder}/collector", sys.executable, "-P", "-m", "sweepwatch"]


@pytest.fixture
def server(tmp_path, location, old):
    """The released one, running."""
    (tmp_path / "machines.csv").write_text("host\nplain\nin-a-drawer\n")
    running = Server(tmp_path / "server", CONFIG % (tmp_path / "machines.csv"), db=location, command=old).start()
    running.installations()  # that release never exits if it is stopped while its worker process is starting
    yield running
    running.stop()


def report(command, location):
    return subprocess.run(
        [*command, "report", "--db", location, "--format=json"], capture_output=True, check=False
    ).stdout


def within(old, new):
    """`new`, cut down to the fields that `old` has. The wording of messages is free."""
    if isinstance(old, dict):
        return {name: it if name == "message" else within(it, new[name]) for name, it in old.items()}
    return [within(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def test_it_opens_after_a_killed_migration_with_the_same_sweeps_ids_and_report(server, old):
    server.send(*requests())
    eventually(lambda: sum(it["sweeps"] for it in server.installations()) == 34)
    shown = server.installations()
    server.stop()
    assert subprocess.run([sys.executable, "-c", KILLED, server.db], check=False).returncode == -9
    reported = json.loads(report(old, server.db))  # it is still whole, in the old format

    server.command = SWEEPWATCH
    assert within(shown, server.start().settle().installations()) == shown
    now = json.loads(report(SWEEPWATCH, server.db))
    for finding in (finding for it in reported["installations"] for finding in it["findings"]):
        del finding["evidence"]  # that release gave a finding's first, and this one gives its latest
    for part in ("days", "policies", "waivers", "installations"):
        assert within(reported[part], now[part]) == reported[part]
    # Ids that were shown before a second name appeared, and before a listed machine reported.
    for id, host in ((id_of("image"), "clone-1"), (id_of("", "plain"), "plain"), (id_of("local"), "gateway")):
        assert server.get(f"/api/v1/installations/{id}").json()["host"] == host
    with closing(open_database(server.db)) as database:
        store(database, requests())
        assert len(facts(database, Sweep)) == 34


def test_a_scan_whose_times_are_in_milliseconds_gives_its_page_and_the_report(server):
    server.send(Laptop(host="odd").scan(NOW, marker_at=NOW * 1000, due_at=NOW * 1000, used_at=1e300, expired=1))
    server.stop()
    server.command = SWEEPWATCH
    (odd,) = server.start().settle().installations(host="odd")
    assert (odd["status"], server.get(f"/installations/{odd['id']}").status) == ("passing", 200)
    assert len(json.loads(report(SWEEPWATCH, server.db))["installations"]) == 3


def test_a_running_server_keeps_its_store_and_a_backup_of_it_opens_in_either_release(server, old, tmp_path):
    server.send(Laptop("plain", "plain").sweep(NOW))
    assert "plain" in sweepwatch("status", "--db", server.db).stdout
    refused = sweepwatch("rejudge", "--db", server.db)
    assert (refused.returncode, "a server of another release is running" in refused.stderr) == (2, True)
    backup = tmp_path / "backup.db"
    assert sweepwatch("copy-db", server.db, backup).returncode == 0
    server.send(Laptop("later", "later").sweep(NOW))
    before = json.loads(report(old, backup))["installations"]
    assert {it["host"] for it in before} == {"plain", "in-a-drawer"}
    read_now = sweepwatch("report", "--db", backup, "--format=json")
    assert within(before, json.loads(read_now.stdout)["installations"]) == before
    assert json.loads(report(old, backup))["installations"] == before
