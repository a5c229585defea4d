"""The source of an earlier release, from git."""

import re
import subprocess

from tests.lab.programs import ROOT, missing

LAST_RELEASE = "31dd0ad"


def unpack(commit, folder):
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        missing(f"needs commit {commit}: git fetch --unshallow")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    # Python 3.15 takes SQLite's timeout only by name. Nothing else of the release is changed.
    for file in folder.glob("collector/sweepwatch/store/**/*.py"):
        file.write_text(re.sub(r"(sqlite3\.connect\(\w+, )(\w+[,)])", r"\1timeout=\2", file.read_text()))
    return folder
