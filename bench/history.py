"""What one new event costs to store and judge, after 30 days of history and after 400. And how fast a store grows."""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from bench.stores import life, user_id
from sweepwatch.evidence import Activity, Entry, Scan, Source, Sweep
from sweepwatch.judge.commands import catch_up
from sweepwatch.store.evidence.facts import add
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.times import DAY, HOUR, day_of

MACHINES, ROUNDS, TARGET = 10, 5, 2
SIZED_MACHINES, SIZED_DAYS, KEEP_DAYS = 50, 56, 400
Life = Callable[[int, int, float], list[Entry]]


def scanned(number: int, days: int, now: float) -> list[Entry]:
    """Make the evidence of a laptop that nobody uses. It has expired files, and is scanned every 4 hours."""
    source, long_ago = Source(user_id(number), f"laptop-{number}"), now - 500 * DAY
    scans = (
        Scan(now - n * 4 * HOUR, "complete", None, 14, False, marker_at=long_ago, expired=9, due_at=long_ago)
        for n in range(days * 6)
    )
    return [Entry(source, day_of(scan.at), n, scan) for n, scan in enumerate(scans)]


def renamed(number: int, days: int, now: float) -> list[Entry]:
    """Make the evidence of a workspace that keeps its home, and has a new host name each day. The newest is first."""
    entries = []
    for day in range(days):
        source, at = Source(user_id(number), f"pod-{number}-{day}"), now - day * DAY
        entries.append(Entry(source, day_of(at), 0, Activity(at, at - at % HOUR, version="2.1.358")))
        entries.append(Entry(source, day_of(at), 1, Sweep(at, "complete", None, 14, False)))
    return entries


def milliseconds(location: str, lived: Life, days: int) -> float:
    """Return the CPU time of one new event, in the best of a few rounds."""
    now, rounds = time.time() - 60, []
    with closing(open_database(location)) as database:
        lives = [lived(number, days, now) for number in range(MACHINES)]
        for entries in lives:
            add(database, entries, MACHINES * days)
        catch_up(database)
        for n in range(1, ROUNDS + 1):
            started = time.process_time()
            for entries in lives:
                last = next(entry for entry in entries if isinstance(entry.fact, Sweep | Scan))
                add(database, [Entry(last.source, day_of(now + n), -n, last.fact._replace(at=now + n))], MACHINES)
                catch_up(database)
            rounds.append(time.process_time() - started)
    return min(rounds) / MACHINES * 1000


def kilobytes_a_day(location: str, scans_a_day: int) -> float:
    """Return what one laptop adds to the file in an average day. The facts arrive day by day, as real ones do."""
    now = time.time()
    by_day = defaultdict(list)
    for number in range(SIZED_MACHINES):
        for entry in life(number, SIZED_DAYS, now, scans_a_day):
            by_day[entry.day].append(entry)
    open_database(location).close()
    empty = Path(location).stat().st_size
    with closing(open_database(location)) as database:
        for day in sorted(by_day):
            add(database, by_day[day], SIZED_MACHINES)
        catch_up(database)
    return (Path(location).stat().st_size - empty) / SIZED_MACHINES / SIZED_DAYS / 1000


def main() -> None:
    print(f"{'A new event, ms of CPU':<26}{'30 days':>9}{'400 days':>10}{'ratio':>7}   target {TARGET}")
    lives: dict[str, Life] = {"in use and scanned": partial(life, scans_a_day=4), "unused and scanned": scanned}
    lives["a new name each day"] = renamed
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        for name, lived in lives.items():
            short, long = (milliseconds(f"{folder}/{name}-{days}.db", lived, days) for days in (30, 400))
            print(f"{name:<26}{short:>9.1f}{long:>10.1f}{long / short:>7.2f}")
            missed |= long / short > TARGET
        print(f"\n{'Scans each workday':<26}{'kB a day':>9}   GB for 1,000 laptops over {KEEP_DAYS} days")
        for scans_a_day in (0, 4, 6):
            growth = kilobytes_a_day(f"{folder}/size-{scans_a_day}.db", scans_a_day)
            print(f"{scans_a_day:<26}{growth:>9.2f}{growth * KEEP_DAYS / 1000:>10.2f}")
    sys.exit(missed)


if __name__ == "__main__":
    main()
