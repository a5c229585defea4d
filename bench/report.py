"""`sweepwatch report` on a fleet's 90 days, and on a tenth of that fleet.

It reads stored verdicts, so it must cost far less than judging them. It is written as it is read, so its memory must
hardly grow with the fleet.
"""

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

SIZE, DAYS, LAYOUTS = 4_000, 90, ("html", "csv", "json")
MAX_OF_JUDGING, MAX_MEMORY_GROWTH = 0.2, 1.5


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


def measure(size: int) -> tuple[Cost, dict[str, Cost]]:
    """Return the cost of the first report, which has to judge the whole history, and then that of each format."""
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as elsewhere:  # a child's peak memory starts from its parent's
            elsewhere.submit(fill, f"{folder}/fleet.db", size, DAYS, CONFIG).result()
        return report(folder, size, "csv"), {layout: report(folder, size, layout) for layout in LAYOUTS}


def main() -> None:
    _, small = measure(SIZE // 10)
    judging, large = measure(SIZE)
    print(f"Report on {SIZE:,} machines and {DAYS} days. Judging them took {judging.processor_seconds:.1f} s of CPU.")
    print(f"        CPU s  of judging    MB  of a tenth's   targets {MAX_OF_JUDGING:.2f} and {MAX_MEMORY_GROWTH}")
    missed = False
    for layout, cost in large.items():
        of_judging = cost.processor_seconds / judging.processor_seconds
        growth = cost.megabytes / small[layout].megabytes
        print(f"{layout:<6}{cost.processor_seconds:>7.1f}{of_judging:>12.2f}{cost.megabytes:>6.0f}{growth:>14.2f}")
        missed |= of_judging > MAX_OF_JUDGING or growth > MAX_MEMORY_GROWTH
    sys.exit(missed)


if __name__ == "__main__":
    main()
