"""`sweepwatch report` on a fleet and on a tenth of it. It is written as it is read, so memory must hardly grow."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from bench.stores import CONFIG, fill
from sweepwatch.times import DAY, iso_day
from tests.lab.server import SWEEPWATCH

SIZE, DAYS, LAYOUTS = 2_000, 30, ("html", "csv", "json")
MAX_MEMORY_GROWTH = 1.5


class Cost(NamedTuple):
    processor_seconds: float
    megabytes: float


def report(folder: str, size: int, layout: str) -> Cost:
    first_day = iso_day(time.time() - (DAYS - 1) * DAY)
    command = [*SWEEPWATCH, "report", "--db=fleet.db", f"--from={first_day}", f"--output=out.{layout}"]
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
    usage = os.wait4(process.pid, 0)[2]
    said = process.communicate()[1]
    assert f"{size * 9 // 10:,} of {size:,} machines verified" in said, said
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def measure(size: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as elsewhere:  # a child's peak memory starts from its parent's
            elsewhere.submit(fill, f"{folder}/fleet.db", size, DAYS, CONFIG, judge=True).result()
        return {layout: report(folder, size, layout) for layout in LAYOUTS}


def main() -> None:
    small, large = measure(SIZE // 10), measure(SIZE)
    print(f"Report on {SIZE:,} machines and {DAYS} days. Target: {MAX_MEMORY_GROWTH} times the memory of {SIZE // 10}.")
    print("        CPU s    MB  times")
    growth = {layout: cost.megabytes / small[layout].megabytes for layout, cost in large.items()}
    for layout, cost in large.items():
        print(f"{layout:<6}{cost.processor_seconds:>7.1f}{cost.megabytes:>6.0f}{growth[layout]:>7.2f}")
    sys.exit(max(growth.values()) > MAX_MEMORY_GROWTH)


if __name__ == "__main__":
    main()
