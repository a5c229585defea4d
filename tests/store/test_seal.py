"""What a seal catches, and what leaves it valid."""

import re
import sqlite3
from base64 import b64encode
from contextlib import closing
from hashlib import sha256

import pytest
from click.testing import CliRunner

from sweepwatch.cli import main
from sweepwatch.config import Storage
from sweepwatch.evidence import Scan, Sweep
from sweepwatch.judge.commands import catch_up
from sweepwatch.judge.prune import prune
from sweepwatch.store import Database, encoding, tables
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.maintenance.copy import copy_rows
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.store.sealing import seal
from sweepwatch.store.sealing.verify import differences
from sweepwatch.times import DAY
from tests.lab import quarter
from tests.lab.fleet import Fleet
from tests.lab.loading import facts, judge, senders, store
from tests.lab.otlp import Laptop
from tests.lab.programs import DATA, eventually
from tests.lab.story import config, time

CONFIG = """
policy: {period_days: %d}
inventory: m
waivers: [{match: {host.name: two}, owner: it-ops, reason: rebuild, expires: 2026-01-13}]
"""
ONE, TWO = Laptop("u1", "one"), Laptop("u2", "two")
SWEEP, SCAN = "kind = 'sweep' AND sender = 1 AND day = 20459", "kind = 'scan'"


def present(database):
    with database.reading() as connection:
        return seal.present_seal(connection)


def verify(database, *args):
    result = CliRunner().invoke(main, ["verify", "--db", database.location, *args], catch_exceptions=False)
    return result.exit_code, result.output


def run(database, sql):
    with database.transaction() as connection:
        assert connection.exec_driver_sql(sql).rowcount


@pytest.fixture
def sealed(database):
    save_config(database, config(CONFIG % 30, m="host\none\ntwo\n"), time(0))
    store(database, [ONE.sweep(time(1.5), period_days=365), ONE.sweep(time(2.5)), ONE.scan(time(3))])
    seal.make_daily_seal(database, time(3))
    store(database, [TWO.sweep(time(1.5))])
    save_config(database, config(CONFIG % 14, m="host\none\nthree\n"), time(4))
    return present(database)


def twin(table, where, **changes):
    columns = ", ".join(f'"{it.name}"' for it in table.c)
    values = ", ".join(str(changes.get(it.name, f'"{it.name}"')) for it in table.c)
    return f"INSERT INTO {table.name} ({columns}) SELECT {values} FROM {table.name} WHERE {where}"


FACT = r"a sweep or scan of sender 1 \(\w{16}\) on 2026-01-0"
TAMPERINGS = {
    **{
        f"UPDATE facts SET {change} WHERE {SWEEP}": FACT + "6, sealed in link 4, is changed or gone"
        for change in (
            "body = replace(body, '365', '30')",
            "at = at + 0.001",
            "day = day + 9",
            "kind = 'activity'",
            "period_days = 30",
            "sender = 2",
            "key = 7",
        )
    },
    f"DELETE FROM facts WHERE {SWEEP}": FACT + "6, sealed in link 4",
    twin(tables.facts, SWEEP, key=7): FACT + "6 is not as any link sealed it",
    f"UPDATE facts SET body = replace(body, '14', '30') WHERE {SCAN}": FACT + "8",
    f"DELETE FROM facts WHERE {SCAN}": FACT + "8",
    twin(tables.facts, SCAN, key=7): FACT + "8 is not",
    **{
        f"UPDATE senders SET {change} WHERE number = 1": r"sender 1 \(\w+\), sealed in link 4"
        for change in ("host = 'x'", "user_id = 'x'", "serial = 'x'", "id = 'x'", "host_key = 1")
    },
    "UPDATE senders SET family = 'x' WHERE number = 1": "the family of sender 1",
    "UPDATE senders SET joins = 2, joined_at = 1 WHERE number = 1": "the family of sender 1",
    **{
        f"UPDATE senders SET {change} WHERE number = 1": "sender 1 .* do not fit its evidence"
        for change in ("first_at = last_at", "last_at = first_at", "first_event_at = last_at", "sweeps = 9")
    },
    "DELETE FROM senders WHERE number = 2": "sender 2, sealed in link 6",
    twin(tables.senders, "number = 1", number=3): "sender 3 .* is not",
    **{
        sql: f"version \\d of the {kind}"
        for kind in ("policy", "waivers")
        for where in [f"kind = '{kind}' AND number = 0"]
        for sql in (
            f"UPDATE versions SET body = '[]' WHERE {where}",
            f"UPDATE versions SET loaded_at = 1 WHERE {where}",
            f"UPDATE versions SET effective_from = 1 WHERE {where}",
            f"DELETE FROM versions WHERE {where}",
            twin(tables.versions, where, number=5),
        )
    },
    "UPDATE inventory SET body = replace(body, 'three', 'four')": r"version 0 of an inventory row \(\w{16}\) is not",
    "UPDATE inventory SET since = 9 WHERE number = 1": "version 1 of an inventory row",
    "DELETE FROM inventory WHERE number = 1": "version 1 of an inventory row, sealed in link 8",
    twin(tables.inventory, "number = 1", number=2): "version 2 of an inventory row",
    "UPDATE families SET base = '{}'": "the base of a pruned family",
    "UPDATE ledger SET at = 1 WHERE number = 2": "does not give seal 4-.*links 1 to 4",
    "UPDATE ledger SET at = 1 WHERE number = 6": "does not give seal 8-.*links 5 to 8",
    "UPDATE ledger SET removed = 'fact' WHERE number = 6": "link 6 of the ledger is not one",
    "UPDATE ledger SET note = 'x' WHERE kind = 'daily'": "no link for seal x",
    "DELETE FROM ledger WHERE number = 5": "links 5 to 5 of the ledger are missing",
    "DELETE FROM ledger WHERE number = 8": "no link for seal 8-",
}


def test_each_edit_deletion_and_insertion_is_found_and_placed(database, sealed):
    for sql, where in TAMPERINGS.items():
        with database.transaction() as connection:
            assert list(differences(connection, sealed)) == []
            assert connection.exec_driver_sql(sql).rowcount, sql
            assert re.search(where, "\n".join(differences(connection, sealed))), sql
            connection.rollback()


def test_the_command_exits_with_1_and_says_where(database, sealed):
    assert verify(database, "--seal", f" {sealed[:30]}\n{sealed[30:].upper()}")[0] == 0
    assert [verify(database, "--seal", it)[0] for it in (sealed[:-1], "", "9" + sealed)] == [2, 2, 1]
    run(database, f"DELETE FROM facts WHERE {SWEEP}")
    for args in ([], ["--seal", sealed]):
        status, output = verify(database, *args)
        assert status == 1
        assert re.search(f"Failed: {FACT}6", output)


def test_only_a_seal_from_outside_shows_a_ledger_that_was_made_anew(database, sealed):
    run(database, f"DELETE FROM facts WHERE {SCAN}")
    run(database, "DELETE FROM ledger")
    with database.transaction() as connection:
        seal.seal_migrated_rows(connection)
    assert verify(database)[0] == 0
    assert verify(database, "--seal", sealed)[0] == 1


def test_a_removal_cannot_be_kept_off_the_list(database, sealed):
    scan = tables.facts.c.kind == "scan"
    for kind, table, where in (
        ("stored", tables.facts, [scan]),
        ("joined", tables.facts, [scan]),
        ("pruned", tables.versions, []),
    ):
        with database.transaction() as connection:
            with seal.Link(connection, kind) as link:
                link.delete(table, *where)
            assert list(differences(connection, sealed)) == ["link 9 of the ledger is not one that sweepwatch writes"]
            connection.rollback()
    with database.transaction() as connection, seal.Link(connection, "pruned", time(9)) as link:
        link.delete(tables.facts, scan)
    assert "sweeps and scans 1 (the newest from 2026-01-08)" in verify(database, "--seal", sealed)[1]
    run(database, "UPDATE ledger SET note = '[0, 0, 0, null]' WHERE number = 9")
    assert verify(database, "--seal", sealed)[0] == 1


def test_later_evidence_joins_and_copies_leave_a_seal_valid(database, sealed, tmp_path):
    gateway, scanner = Laptop("gateway", "four"), Laptop("disk", "four")
    store(database, [ONE.sweep(time(0.5)), ONE.sweep(time(2.5)), ONE.prompt(time(2.7)), gateway.sweep(time(5))])
    store(database, [scanner.scan(time(6), marker_at=time(5))])
    save_config(database, config(CONFIG % 7, m="host\nfour\n"), time(7))
    with database.transaction() as connection:
        assert connection.exec_driver_sql("SELECT count(joins) FROM senders").scalar() == 1
    with closing(open_database(str(tmp_path / "copy.db"))) as other:
        copy_rows(database, other)
        assert present(other) == present(database) != sealed
        status, output = verify(other, "--seal", sealed)
    assert status == 0
    assert "sweeps and scans 3 (3 dated before that day), versions of the policy or waivers 1," in output


def test_a_retry_of_a_sweep_from_the_future_changes_nothing(database):
    store(database, [ONE.sweep(time(9))], now=time(2))
    sealed = present(database)
    store(database, [ONE.sweep(time(9))], now=time(1))
    assert [it.at for it in facts(database, Sweep)] == [time(2)]
    assert present(database) == sealed
    assert verify(database, "--seal", sealed)[0] == 0


def test_pruning_is_listed_and_hides_no_edit(location):
    with closing(open_database(quarter.build(location))) as database:
        sealed, before = present(database), len(facts(database, Sweep))
        for day, keep_days in ((84, 50), (85, 30)):
            judge(database, time(day))
            assert prune(database, Storage(keep_days=keep_days), time(day))
        catch_up(database)
        status, output = verify(database, "--seal", sealed)
        assert status == 0, output
        counts = re.findall(r"Pruned at 2026-03-3.*sweeps and scans (\d+)", output)
        assert (len(counts), sum(map(int, counts))) == (2, before - len(facts(database, Sweep)))

        run(database, "UPDATE facts SET period_days = 1 WHERE kind = 'sweep' AND day = 20514")
        assert prune(database, Storage(keep_days=10), time(86))
        assert verify(database, "--seal", sealed)[0] == 1


@pytest.mark.parametrize(
    "statements",
    [
        ["DELETE FROM findings"],
        ["UPDATE statuses SET status = 'passing' WHERE status = 'failing'"],
        [f"DELETE FROM {name}" for name in ("queue", "families", "statuses", "findings", "matches", "verdicts")],
    ],
)
def test_edited_verdicts_are_found(database, sealed, statements):
    catch_up(database)
    assert verify(database, "--seal", sealed)[0] == 0
    with database.transaction() as connection:
        assert sum(connection.exec_driver_sql(sql).rowcount for sql in statements)
    status, output = verify(database, "--seal", sealed)
    assert (status, "differ from a rebuild" in output) == (1, True)
    assert verify(database, "--seal", sealed, "--evidence-only")[0] == 0


def test_verify_names_a_machine_by_the_id_that_the_report_has(database):
    renamed = [Laptop("u1", "old-name", **{"host.id": "m1"}), Laptop("u1", "new-name", **{"host.id": "m1"})]
    clone = Laptop("u1", "clone", **{"host.id": "m2"})
    fleet = Fleet(database)
    for day, laptop in enumerate((*renamed, clone)):
        fleet.send(laptop.sweep(time(day)))
    ids = {row["host"]: id for id, row in fleet.report(0, 2).items()}
    assert len({*ids.values(), *(sender.id for sender in senders(database))}) > len(ids) == 2
    catch_up(database)

    run(database, f"UPDATE statuses SET group_name = 'x' WHERE installation = '{ids['clone']}'")
    assert re.findall(r"\b\w{16}\b", verify(database)[1]) == [ids["clone"]]
    run(database, "UPDATE facts SET period_days = 1 WHERE sender = 2")
    assert set(re.findall(r"\b\w{16}\b", verify(database)[1])) == {*ids.values()} - {ids["clone"]}


def test_a_trigger_in_the_store_cannot_make_a_rebuild_agree_with_edited_verdicts(tmp_path):
    with closing(open_database(str(tmp_path / "store.db"))) as database:
        Fleet(database).send(ONE.skip(time(0)))
        catch_up(database)
        edit = "UPDATE statuses SET status = 'passing' WHERE status = 'failing'"
        run(database, edit)
        run(database, f"CREATE TRIGGER forged AFTER INSERT ON statuses BEGIN {edit}; END")
        status, output = verify(database)
    assert (status, "differ from a rebuild" in output) == (1, True)


def test_the_rows_of_an_older_format_are_sealed_as_it_is_migrated(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((DATA / "stores/0001.sql").read_text())
    with closing(open_database(str(tmp_path / "old.db"))) as database:
        sealed = present(database)
        assert verify(database, "--seal", sealed)[0] == 0
        run(database, "DELETE FROM facts WHERE kind = 'scan'")
        assert verify(database, "--seal", sealed)[0] == 1


def test_what_is_hashed_never_changes(database):
    row = {"kind": "waivers", "number": 0, "loaded_at": 5, "effective_from": 0.5, "body": '["é"]'}
    with database.transaction() as connection, seal.Link(connection, now=7.5) as link:
        link.insert(tables.versions, [row])
    item = b64encode(sha256(rb'["version waivers 0", 5, 0.5, "[\"\u00e9\"]"]').digest()[:18]).decode()
    text = f'["0-{"0" * 64}", 1, 7.5, "stored", "", "version waivers 0 {item}", ""]'
    assert present(database) == f"1-{sha256(text.encode()).hexdigest()}"


def test_one_replica_makes_each_days_seal(database, sealed):
    made = [seal.make_daily_seal(database, time(9) + after) for after in (0, DAY - 1, DAY)]
    assert made[:2] == [sealed, None]
    assert verify(database, "--seal", made[2])[0] == 0


def test_the_server_logs_the_days_seal(serve):
    server = serve("policy: {period_days: 14}")
    logged = eventually(lambda: re.search(r"today's seal is (\S+)", server.log))[1]
    server.send(ONE.sweep())
    with closing(Database(server.db)) as database:
        assert verify(database, "--seal", logged)[0] == 0


def test_a_scan_from_a_checkpoint_equals_the_stored_one_or_a_rebuild_would_count_it_twice():
    scan = Scan(1.5, "complete", preview=[[7, 1, 2, 3]])
    assert encoding.decode(encoding.encode(scan)) == encoding.decode_fact("scan", encoding.encode_fact(scan))
