"""A store of the last release, with a hold on rin, one on tam that has ended, and kim in a group with `preserve`.

Each machine swept every second day from day 0 to day 12. Both holds began on day 3, and tam's ended on day 7.
"""

import json
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from sweepwatch.cli import main
from sweepwatch.config import Storage
from sweepwatch.identity import id_of
from sweepwatch.judge.prune import prune
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.maintenance.upgrade import open_database
from tests.lab import loading
from tests.lab.programs import DATA
from tests.lab.story import config, time

DUMP = (DATA / "holds-0004.sql").read_text()
SEAL = DUMP.splitlines()[1].split()[-1]
FACTS = "SELECT user_id, at, body FROM facts JOIN senders ON number = sender WHERE kind = 'sweep' ORDER BY 1, 2"
PHASES = "SELECT installation, name, phase, since, until, hidden_from, why FROM holds ORDER BY 1, 2, 4, 5"


def rows(file, query):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute(query).fetchall()


def run(name, file, *args):
    return CliRunner().invoke(main, [name, "--db", str(file), *args], catch_exceptions=False)


@pytest.fixture
def old(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript(DUMP)
    return tmp_path / "old.db"


def test_it_opens_with_its_seal_valid_and_the_same_holds_and_evidence(old):
    before = rows(old, FACTS), rows(old, PHASES)
    assert run("rejudge", old).exit_code == 0
    assert run("verify", old, "--seal", SEAL).exit_code == 0
    assert (rows(old, FACTS), rows(old, PHASES)) == before
    for hold, answer in {"running": "lost", "ended": "no_loss_seen"}.items():
        run("report", old, "--hold", hold, "--output", str(proof := old.with_name(f"{hold}.json")))
        assert json.loads(proof.read_text())["summary"]["holds"]["answer"] == answer


def test_a_file_without_holds_ends_none_and_brings_none_back(old):
    with closing(open_database(str(old))) as database:
        save_config(database, config("holds: []"), time(13))
        holds = {it.installation.user_id: (it.holds, it.hidden) for it in loading.verdicts(database, time(14)).values()}
    assert (holds["rin"], holds["tam"], holds["kim"]) == ((("running",), True), ((), False), ((), False))


def test_neither_pruning_nor_erasure_takes_what_it_kept(old):
    before = rows(old, FACTS)
    with closing(open_database(str(old))) as database:
        loading.judge(database, time(13))
        assert prune(database, Storage(keep_days=5), time(13))
    gone = {(user, at) for user, at, _ in set(before) - set(rows(old, FACTS))}
    assert {user for user, _ in gone} == {"sam"}
    assert [run("forget", old, "--installation", id_of(user), "--yes").exit_code for user in ("rin", "tam", "kim")] == [
        2
    ] * 3
    assert run("verify", old, "--seal", SEAL).exit_code == 0
