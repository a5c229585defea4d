"""The jobs that an admin waits for, on two fleets ten times apart, on SQLite and on PostgreSQL.

Each laptop has 400 days of evidence, and is scanned 4 times a workday. `import` reads a month of the simulated fleet,
which has ten times as many machines. Times are by the clock, and leave out Python's start.
"""

import logging
import os
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path

import click
import msgspec
from click.testing import CliRunner

from bench.fleet import timed
from bench.stores import CONFIG, fill
from sweepwatch import cli
from sweepwatch.config import Storage, load
from sweepwatch.judge.commands import catch_up
from sweepwatch.judge.extra_judges import cores
from sweepwatch.judge.prune import prune
from sweepwatch.simulation import Fleet
from sweepwatch.simulation.deliver import logs
from sweepwatch.store import Database, tables
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.maintenance.upgrade import formats, migrate, open_database
from tests.lab.postgres import Postgres, installed

DAYS, SCANS_A_DAY, SIZED_FOR = 400, 4, 1_000
IMPORTED_TIMES_AS_MANY = 10
MAX_GROWTH = 20  # of a job's time, at ten times the fleet
# A job on SQLite, what it is compared with, and the most that their ratio may be.
TARGETS = (
    ("rejudge", "rejudge on one core", 0.7),
    ("verify", "verify on one core", 0.8),
    ("copy-db", "SQLite's own backup", 5),
)
Times = dict[str, float]


def command(*args: object, status: int = 0) -> float:
    """Run a command in this process, and return how long it took."""
    started = time.monotonic()
    result = CliRunner().invoke(cli.main, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return time.monotonic() - started


@contextmanager
def on_one_core() -> Iterator[None]:
    every_core = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(every_core)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, every_core)


def write_month(file: Path, machines: int) -> None:
    fleet = Fleet(machines, 30, 1, time.time())
    with file.open("wb") as lines:
        for machine in fleet.machines:
            if resources := list(logs(fleet, machine)):
                lines.write(msgspec.json.encode({"resourceLogs": resources}) + b"\n")


def write_in_last_format(store: Path, older: Path) -> None:
    """Make a store of the format before this one, with the same rows."""
    with closing(Database(str(older))) as database:
        migrate(database, formats()[1])
    with closing(sqlite3.connect(older)) as connection, connection:
        connection.execute("ATTACH ? AS newer", [str(store)])
        for name, table in tables.metadata.tables.items():
            known = [row[1] for row in connection.execute(f"PRAGMA main.table_info({name})") if row[1] in table.c]
            columns = ", ".join(f'"{column}"' for column in known)
            if table is tables.state:
                connection.execute(f"UPDATE state SET ({columns}) = (SELECT {columns} FROM newer.state)")
            elif known:
                connection.execute(f"INSERT INTO {name} ({columns}) SELECT {columns} FROM newer.{name}")


def own_backup(store: Path, file: Path) -> None:
    with closing(sqlite3.connect(store)) as source, closing(sqlite3.connect(file)) as target:
        source.backup(target)


def yardsticks(store: Path) -> Times:
    """Time what the jobs on SQLite are compared with, and `copy-db` in turns with its own."""
    with on_one_core():
        times = {f"{job} on one core": command(job, "--db", store) for job in ("rejudge", "verify")}
    backups, copies = [], []
    for turn in range(3):
        backups.append(timed(partial(own_backup, store, store.with_name(f"backup-{turn}.db"))))
        copies.append(command("copy-db", store, store.with_name(f"copy-{turn}.db")))
    return times | {"SQLite's own backup": min(backups), "copy-db": min(copies)}


def jobs(db: str, empty_db: str, folder: Path) -> Times:
    """Time the jobs on a store that is in the last format. The last three change it, so their order matters."""
    other_policy = folder / "other.yaml"
    other_policy.write_text(CONFIG.replace("period_days: 14", "period_days: 7"))
    report = "report", "--db", db, "--output", folder / "report.html"
    open_database(empty_db).close()
    times = {
        "import": command("import", "--db", empty_db, folder / "month.jsonl"),
        "migration": timed(lambda: open_database(db).close()),
        "rejudge": command("rejudge", "--db", db),
        "verify": command("verify", "--db", db),
        "report": command(*report, status=1),
        "what-if": command(*report, "--config", other_policy, status=1),
        "preview": command("preview", "--db", db, "--period-days", 7),
    }
    with closing(open_database(db)) as database:
        saving = timed(lambda: save_config(database, load(other_policy), time.time()))
        times["change of policy"] = saving + timed(lambda: catch_up(database))
        for keep_days in (DAYS - 6, DAYS - 7):  # two workdays. The second goes on from the first, as each day's does
            started = time.monotonic()
            assert prune(database, Storage(keep_days=keep_days), time.time())
            catch_up(database)
            times["a day's pruning"] = time.monotonic() - started
    return times | {"forget": command("forget", "--db", db, "--match", "user.email=1@example.com", "--yes")}


def measure(folder: Path, machines: int, postgres: Postgres | None) -> dict[str, Times]:
    folder.mkdir()
    store, older = folder / "store.db", folder / "older.db"
    write_month(folder / "month.jsonl", machines * IMPORTED_TIMES_AS_MANY)
    fill(str(store), machines, DAYS, CONFIG, scans_a_day=SCANS_A_DAY)
    times = {"SQLite": yardsticks(store)}
    write_in_last_format(store, older)
    if postgres:
        url = postgres.new_database()
        times["PostgreSQL"] = {"copy-db": command("copy-db", older, url)} | jobs(url, postgres.new_database(), folder)
    times["SQLite"] |= jobs(str(older), str(folder / "empty.db"), folder)
    return times


def print_times(kind: str, machines: int, small: Times, large: Times) -> bool:
    """Print a table, and return whether a job grew too fast. Its last column follows the line through the two times."""
    print(f"{kind + ', s':<22}{machines // 10:>8}{machines:>8}  growth (at most {MAX_GROWTH}){SIZED_FOR:>8,} machines")
    missed = False
    for job, seconds in large.items():
        measured = machines * (IMPORTED_TIMES_AS_MANY if job == "import" else 1)
        for_each = max(0, seconds - small[job]) / (measured - measured // 10)
        growth, scaled = seconds / small[job], seconds + for_each * (SIZED_FOR - measured)
        is_missed = growth > MAX_GROWTH
        print(f"{job:<22}{small[job]:>8.2f}{seconds:>8.2f}{growth:>21.1f}{scaled:>8,.0f}{'  MISSED' * is_missed}")
        missed |= is_missed
    return missed


@click.command(help=__doc__)
# An extra judge takes most of a second to start, which would decide the ratios of a much smaller fleet.
@click.option("--machines", type=click.IntRange(20), default=80, help="In the larger fleet.")
def main(machines: int) -> None:
    logging.getLogger("sweepwatch").setLevel(logging.ERROR)  # each migration would announce itself
    with tempfile.TemporaryDirectory() as folder, closing(Postgres()) if installed() else nullcontext() as postgres:
        small, large = (measure(Path(folder, str(size)), size, postgres) for size in (machines // 10, machines))
    missed = False
    for kind in large:
        missed |= print_times(kind, machines, small[kind], large[kind])
    if not postgres:
        print("PostgreSQL: skipped. Install it.")
    for job, yardstick, most in TARGETS:
        ratio = large["SQLite"][job] / large["SQLite"][yardstick]
        is_missed = ratio > most and (cores() > 1 or "core" not in yardstick)
        print(f"{job} to {yardstick}: {ratio:.2f} (at most {most}){'  MISSED' * is_missed}")
        missed |= is_missed
    sys.exit(missed)


if __name__ == "__main__":
    main()
