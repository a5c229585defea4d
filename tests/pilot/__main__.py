import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import pytest

from tests.lab.monitoring import Monitoring
from tests.lab.programs import need
from tests.lab.realclient import PACKAGE
from tests.pilot import changes
from tests.pilot.rollout import Rollout


def pilot(folder, release):
    """Return whether all went as expected."""
    passed = True
    with Monitoring(folder) as monitoring:
        rollout = Rollout(folder, release, monitoring)
        try:
            for step in Rollout.STEPS:
                print(step.__doc__, flush=True)
                step(rollout)
        except AssertionError as error:  # what changed in the release may say why
            line = error.__traceback__.tb_next.tb_lineno
            print(f"  FAILED at tests/pilot/rollout.py:{line}: {error}")
            passed = False

    print(f"What is new in {release}", flush=True)
    differences = [*changes.deletions(folder, release), *changes.places(folder, release)]
    for line in [*changes.attributes(folder, release), *differences] or ["Nothing."]:
        print(" ", line)
    return passed and not differences


@click.command()
@click.argument("release", default="latest")
@click.option("--keep", type=click.Path(path_type=Path), help="A new folder, to keep the machines and the report in.")
def main(release, keep):
    """Break and fix machines that run the real Claude Code. RELEASE is the one on trial, by default the newest."""
    if keep and keep.exists():
        raise click.BadParameter("it must not exist yet", param_hint="--keep")
    for name in [name for name in os.environ if name.startswith(("OTEL_", "CLAUDE_", "SWEEPWATCH_"))]:
        del os.environ[name]
    try:
        asking = [need("npm", "apt-get install npm"), "view", f"{PACKAGE}@{release}", "version"]
        if not (found := subprocess.run(asking, capture_output=True, text=True, check=False).stdout.strip()):
            raise click.BadParameter(f"npm does not have {PACKAGE}@{release}", param_hint="RELEASE")
        with tempfile.TemporaryDirectory(prefix="sweepwatch-pilot-") as scratch:
            passed = pilot((keep or Path(scratch)).absolute(), found)
    except pytest.skip.Exception as missing:
        raise click.ClickException(str(missing)) from None
    print("The pilot passed." if passed else "The pilot FAILED.")
    sys.exit(not passed)


main()
