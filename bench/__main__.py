"""Runs every benchmark, and fails if one misses a target."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench import fleet


def run(part: str, *args: str) -> bool:
    """Run one part, and return whether it met its targets."""
    started = time.monotonic()
    met = subprocess.run([sys.executable, "-m", f"bench.{part}", *args], check=False).returncode == 0
    print(f"bench.{part} {'passed' if met else 'FAILED'} in {time.monotonic() - started:.0f} s\n", flush=True)
    return met


def main() -> None:
    met = [run("jobs"), run("collector")]
    with tempfile.TemporaryDirectory() as folder:
        # Judging the large fleet takes minutes. It gets what is left by the parts that use one core and no clock.
        with ProcessPoolExecutor(1, initializer=os.nice, initargs=(15,)) as background:
            filling = background.submit(fleet.fill_stores, Path(folder), fleet.SIZES)
            met += [run("history"), run("report"), run("scan")]
            filling.result()
        met.append(run("fleet", "--filled", folder))
    met.append(run("ingest"))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
