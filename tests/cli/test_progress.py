"""Long commands show how far they are, on a terminal and nowhere else."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop

# Every backlog counts as long, and gets no extra judge.
IMPATIENT = """
from sweepwatch.cli import main
from sweepwatch.judge import commands, extra_judges
commands.MOMENT_SECONDS, extra_judges.cores = -1, lambda: 1
main()
"""
HIDE_CURSOR, SHOW_CURSOR = "\x1b[?25l", "\x1b[?25h"


def at_a_terminal(*args):
    """Return what was piped from standard output, and what the terminal got."""
    ours, theirs = pty.openpty()
    command, shown = [sys.executable, "-c", IMPATIENT, *args], b""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(theirs)
        with suppress(OSError):  # which is how Linux ends a terminal
            while more := os.read(ours, 4096):
                shown += more
        os.close(ours)
        return process.stdout.read().decode(), shown.decode()


@pytest.fixture
def db(store):
    Fleet(store).send(*(Laptop(f"u{n}").sweep() for n in range(3)))
    return store.location


@pytest.mark.parametrize(
    ("args", "label", "answer"),
    [
        ("rejudge --db {db}", "Judging", "Every verdict is rebuilt."),
        ("verify --db {db}", "Checking the evidence", "The database agrees"),
        ("copy-db {db} {db}.copy", "Copying", "Copied the store"),
    ],
)
def test_a_terminal_gets_the_share_done_and_the_time_left(db, args, label, answer):
    output, shown = at_a_terminal(*args.format(db=db).split())
    assert output.startswith(answer)
    assert re.search(rf"{label} .*\d+%.*:.*:.* left", shown)
    assert shown.rindex(SHOW_CURSOR) > shown.rindex(HIDE_CURSOR)


def test_a_complaint_stays_on_the_screen_above_the_bar(db, tmp_path):
    (tmp_path / "[bold].json").write_text("not json\n")
    output, shown = at_a_terminal("import", "--db", db, tmp_path / "[bold].json")
    assert "1 bad line" in output
    assert re.search(r"\[bold\]\.json, line 1: not OTLP JSON.*\n.*Importing", shown)


def test_a_log_gets_nothing_even_where_colours_are_forced(db):
    command = [sys.executable, "-c", IMPATIENT, "rejudge", "--db", db]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"FORCE_COLOR": "1"}, check=True)
    assert done.stderr == ""
