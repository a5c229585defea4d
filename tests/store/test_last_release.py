"""A store that the last release wrote, judged, pruned and erased from."""

import json
import os
import subprocess
import sys

import pytest

from tests.lab.releases import LAST_RELEASE, unpack
from tests.lab.server import sweepwatch

WRITE = """
import sys
from sweepwatch.config import Storage
from sweepwatch.judge.prune import prune
from sweepwatch.store import Database
from tests.lab import loading, quarter, story
database = Database(quarter.build(sys.argv[1]))
loading.judge(database, story.time(84))
assert prune(database, Storage(keep_days=60), story.time(84))
"""


@pytest.mark.slow
def test_it_opens_with_its_seal_valid_and_the_same_outcomes(location, tmp_path):
    unpack(LAST_RELEASE, tmp_path)

    def released(*args):
        environment = os.environ | {"PYTHONPATH": f"{tmp_path}/collector:{tmp_path}"}
        ran = subprocess.run([sys.executable, "-P", *args], env=environment, capture_output=True, check=False)
        assert ran.returncode in (0, 1), ran.stderr
        return ran.stdout

    assert released("-c", WRITE + "print('written')", location) == b"written\n"
    released("-m", "sweepwatch", "forget", "--db", location, "--match", "host.name=left", "--yes")
    report = ("report", "--db", location, "--from=2026-02-09", "--to=2026-03-29", "--format=json")
    before = json.loads(released("-m", "sweepwatch", *report))

    after = json.loads(sweepwatch(*report).stdout)
    outcomes = [{row["id"]: row["outcome"] for row in made["installations"]} for made in (before, after)]
    assert outcomes[0] == outcomes[1] != {}
    verify = "verify", "--db", location, "--seal", before["seal"]
    assert sweepwatch(*verify).returncode == 0  # of the old format, which commands that read leave as it is
    assert sweepwatch("rejudge", "--db", location).returncode == 0
    verified = sweepwatch(*verify)
    assert (verified.returncode, "equal a rebuild" in verified.stdout) == (0, True), verified.stdout
