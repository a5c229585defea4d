"""Outside programs and files that tests need. Without one a test skips; in CI it fails."""

import os
import secrets
import shutil
import socket
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests/data"
_PORT_TURNS = count(secrets.randbelow(22_000))


def only_in_slow_tests(program):
    """`make test` must run on Python alone, and sets this variable."""
    if os.environ.get("PYTHON_ALONE"):
        pytest.fail(f"a test that needs {program} must be marked slow")


def missing(advice):
    (pytest.fail if os.environ.get("SWEEPWATCH_REQUIRE_PROGRAMS") else pytest.skip)(advice)


def need(program, how):
    """The path of a program. `how` says how to get it, such as "apt-get install prometheus"."""
    only_in_slow_tests(program)
    return shutil.which(program) or missing(f"needs {program}: {how}")


def third_party(name):
    """A folder of other people's files, kept beside the checkout because they are not ours to ship."""
    folder = ROOT.parent / "shared" / name
    if not folder.is_dir():
        pytest.skip(f"needs ../shared/{name}: see docs/architecture.md")
    return folder


def free_port():
    """One below those that the system hands out, so that no connection takes it while its program restarts.

    They are taken in turn, so that a process never gets one twice before it has bound it.
    """
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", 10_000 + next(_PORT_TURNS) % 22_000))
            return probe.getsockname()[1]


def eventually(check, seconds=60):
    """Return the first true result of `check`. Until then, it may fail an assertion or a connection."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {seconds} s"
            return result
        except (AssertionError, OSError):
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)
