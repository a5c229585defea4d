"""Status 1 means findings, so no failure may end with it, or leave something that looks like a result."""

import os
import shutil
import signal
import subprocess
from importlib import import_module

import click
import pytest
from click.testing import CliRunner

from sweepwatch.cli import COMMANDS, main
from sweepwatch.evidence import Sweep
from sweepwatch.store import Database
from sweepwatch.store.maintenance.upgrade import open_database
from tests.lab import loading
from tests.lab.otlp import Laptop
from tests.lab.programs import eventually
from tests.lab.server import SWEEPWATCH


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def run(*args):
    return CliRunner().invoke(main, [*map(str, args)])


@pytest.mark.parametrize("name", COMMANDS)
def test_no_crash_exits_with_1_or_quotes_its_data(name, monkeypatch):
    secret = "the-merger-closes-on-friday"
    for error in (ValueError(secret), MemoryError(), EOFError(), KeyboardInterrupt(), click.FileError("x")):
        monkeypatch.setattr(main.get_command(None, name), "parse_args", raising(error))
        done = run(name)
        assert (done.exit_code, bool(done.stderr), secret in done.stderr) == (2, True, False)


@pytest.mark.parametrize(
    "args", [["--version"], ["enroll", "--endpoint=https://example.com", "--period-days=7"], ["status"], ["nonsense"]]
)
def test_a_reader_that_has_left_is_no_finding(args, store):
    loading.store(store, [Laptop().sweep()])
    reading, writing = os.pipe()
    os.close(reading)
    environment = os.environ | {"SWEEPWATCH_DB": store.location}
    status = subprocess.call([*SWEEPWATCH, *args], stdout=writing, stderr=writing, env=environment)
    os.close(writing)
    assert status in (0, 2)


def test_a_full_disk_under_stdout_is_named():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*SWEEPWATCH, "--version"], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr) == (2, "sweepwatch: [Errno 28] No space left on device\n")


def test_ctrl_c(tmp_path):
    command = [*SWEEPWATCH, "import", "--db", tmp_path / "store.db", "-"]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell's background jobs inherit an ignored SIGINT.
    with subprocess.Popen(command, **pipes, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)) as process:
        process.stdin.write(b"bad\n" * 5000)
        process.stdin.flush()
        eventually(process.stderr.readline)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith(b"sweepwatch: interrupted\n")
    assert process.returncode == 2


def test_a_copy_that_fails_leaves_nothing_that_looks_like_a_backup(store, tmp_path, monkeypatch):
    monkeypatch.setattr(import_module("sweepwatch.cli.copy_db"), "snapshot", raising(KeyboardInterrupt()))
    assert run("copy-db", store.location, tmp_path / "backups/monday.db").exit_code == 2
    assert list((tmp_path / "backups").iterdir()) == []


def test_a_restore_is_one_private_file_and_ignores_the_log_of_a_deleted_store(store, tmp_path):
    target, lost = tmp_path / "new/store.db", open_database(str(tmp_path / "lost.db"))
    loading.store(lost, [Laptop("lost").sweep(error_count=1)])
    loading.store(store, [Laptop().sweep()])
    target.parent.mkdir()
    shutil.copy(f"{lost.location}-wal", f"{target}-wal")
    assert run("copy-db", store.location, target).exit_code == 0
    assert (list(target.parent.iterdir()), target.stat().st_mode & 0o777) == ([target], 0o600)
    assert loading.facts(Database(str(target)), Sweep) == loading.facts(store, Sweep)


def test_assets_are_written_whole_or_not_at_all(tmp_path, monkeypatch):
    copytree = shutil.copytree

    def until_the_disk_is_full(source, *args, **options):
        copytree(source, *args, **options)
        raise shutil.Error([(source, args[0], "No space left on device")])

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copytree", until_the_disk_is_full)
        failed = run("assets", tmp_path)
    assert (failed.exit_code, "No space left" in failed.stderr, list(tmp_path.iterdir())) == (2, True, [])
    assert run("assets", tmp_path).exit_code == 0
