"""A rebuild on several cores, by the real commands and the real server."""

import sys
import time
from contextlib import closing
from subprocess import PIPE, Popen

import psutil
import pytest
from sqlalchemy import func, select, update

from sweepwatch.config import load
from sweepwatch.judge.commands import rejudge
from sweepwatch.judge.work import Judge
from sweepwatch.simulation import Fleet as Simulated
from sweepwatch.simulation.deliver import logs
from sweepwatch.store import Database, tables
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.judging.queue import backlog, claim, shares
from sweepwatch.store.judging.results import HISTORY, PRESENT
from tests.lab.fleet import Fleet
from tests.lab.loading import judge
from tests.lab.loading import store as store_requests
from tests.lab.otlp import Laptop
from tests.lab.programs import eventually
from tests.lab.story import FOURTEEN

# sweepwatch on three cores, with small rounds. Each of its processes runs the top of this file. Once it has written a
# round, and before it commits, a judge leaves a mark, and one of the kind VICTIM kills itself. The main judge waits
# until an extra one has got that far, and the extra ones then wait for it, so both kinds write on any host.
ON_THREE_CORES = """
import os, pathlib, time
from sweepwatch.cli import main
from sweepwatch.judge import commands, extra_judges, work

VICTIM, marks = {victim!r}, pathlib.Path(__file__).parent
extra_judges.cores, work.MAX_CLAIMS, commands.MOMENT_SECONDS = lambda: 3, 4, 0
claim, write, kind = work.queue.claim, work._write, "main"

def claiming(connection, state, now, most, share):
    global kind
    kind = "extra" if share else "main"
    turn = "main" if any(marks.glob("extra-*")) else "extra"
    return claim(connection, state, now, most, share) if kind == turn or any(marks.glob("main-*")) else []

def writing(*args):
    write(*args)
    (marks / f"{{kind}}-{{os.getpid()}}").touch()
    if kind == VICTIM:
        os.kill(os.getpid(), 9)

work.queue.claim, work._write = claiming, writing
if __name__ == "__main__":
    main()
"""


def on_three_cores(folder, *args, victim=None):
    """Run a command to its end, and that of all its processes. Return its status and its output."""
    folder.mkdir()
    (folder / "script.py").write_text(ON_THREE_CORES.format(victim=victim))
    with Popen([sys.executable, folder / "script.py", *args], stdout=PIPE, text=True) as process:
        output = process.stdout.read()  # which ends only when no process is left to write to it
    assert any(folder.glob("extra-*"))
    return process.returncode, output


def judge_alone(database, now):
    while Judge(database).judge_some(now).claimed:
        pass


def judged_rows(database):
    with database.reading() as connection:
        return {it.name: connection.execute(select(it).order_by(*it.primary_key)).all() for it in (*PRESENT, *HISTORY)}


@pytest.fixture
def judged_alone(database, tmp_path):
    """Fills the store with a varied fleet. Gives a function for what one judge makes of it at the time of the last."""
    fleet = Simulated(60, 14, 1, time.time())
    (tmp_path / "machines.csv").write_text(fleet.inventory())
    (tmp_path / "fleet.yaml").write_text(fleet.configuration(tmp_path / "machines.csv"))
    config = load(tmp_path / "fleet.yaml")
    save_config(database, config, fleet.now)
    store_requests(database, [{"resourceLogs": list(logs(fleet, machine))} for machine in fleet.machines], config)

    def rebuild():
        with database.transaction() as connection:
            now = connection.scalar(select(func.max(tables.families.c.judged_at)))
            for table in (*PRESENT, *HISTORY):
                connection.execute(table.delete())
        rejudge(database, now)
        judge_alone(database, now)
        return judged_rows(database)

    return rebuild


@pytest.mark.slow
def test_a_rebuild_on_several_cores_equals_one_on_a_single_core(database, judged_alone, tmp_path):
    assert on_three_cores(tmp_path / "rejudge", "rejudge", "--db", database.location)[0] == 0
    together = judged_rows(database)
    assert len(together["installations"]) >= 60
    assert together == judged_alone()
    status, output = on_three_cores(tmp_path / "verify", "verify", "--db", database.location)
    assert (status, "equal a rebuild" in output) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize(("victim", "status"), [("extra", 0), ("main", -9)])
def test_a_rebuild_survives_kill_9_in_the_middle_of_a_write(database, judged_alone, tmp_path, victim, status):
    assert on_three_cores(tmp_path / "killed", "rejudge", "--db", database.location, victim=victim)[0] == status
    with database.transaction() as connection:
        assert bool(sum(backlog(connection, database.revisions(), 0))) == (victim == "main")
    if victim == "main":
        judge_alone(database, time.time())  # as any later command or server does, without being asked to rebuild
    assert judged_rows(database) == judged_alone()


@pytest.mark.parametrize("count", range(1, 8))
def test_the_shares_have_each_id_once(count):
    endings = [f"{number:02x}" for number in range(256)]
    assert [it for share in shares(count) for it in endings if share.first <= it <= share.last] == endings


@pytest.mark.parametrize("waiting", ["queued", "overdue", "outdated"])
def test_judges_on_sqlite_do_not_claim_the_same_families_though_nothing_locks_them(store, waiting):
    now = time.time()
    Fleet(store).send(*(Laptop(f"u{n}").sweep(now - 60) for n in range(100)))
    if waiting != "queued":
        judge(store, now)
        with store.transaction() as connection:
            connection.execute(update(tables.families), {"due_at": now} if waiting == "overdue" else {"revision": 0})
    with store.transaction() as connection:
        claims = [claim(connection, store.revisions(), time.time(), 10, share) for share in (None, *shares(3))]
    assert len({claimed.id for of_a_judge in claims for claimed in of_a_judge}) == 40


# A server on two cores, whose main judge never gets to a family that is only outdated.
BUSY_SERVER = """
from sweepwatch.cli import main
from sweepwatch.judge import extra_judges
from sweepwatch.store.judging import queue

extra_judges.cores = lambda: 2
del queue._FROM_THE_FRONT[-1]
if __name__ == "__main__":
    main()
"""


@pytest.mark.slow
def test_the_server_has_an_extra_judge_only_while_it_rebuilds(serve, location, tmp_path):
    (tmp_path / "script.py").write_text(BUSY_SERVER)
    server = serve(FOURTEEN, db=location, command=[sys.executable, tmp_path / "script.py"])
    with closing(Database(location)) as database:
        store_requests(database, [Laptop(f"u{n}").sweep(time.time() - 60) for n in range(300)])
    assert len(server.settle().installations(status="passing")) == 300
    usual = psutil.Process(server.process.pid).children()

    assert server.reload("policy: {period_days: 7}")
    assert server.settle().installations(status="passing") == []
    eventually(lambda: set(psutil.Process(server.process.pid).children()) == set(usual))
