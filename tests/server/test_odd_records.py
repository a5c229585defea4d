"""No sender's records may cost the others their place in the store, their turn, or a page."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from sweepwatch.receiver.writer import ENTRIES_PER_COMMIT
from sweepwatch.store import Database
from tests.lab.loading import senders
from tests.lab.otlp import COUNTS, Laptop, records, together
from tests.lab.programs import eventually
from tests.lab.server import sweepwatch

SLOW_COMMITS = """
    CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.4); RETURN NULL; END';
    CREATE TRIGGER slow AFTER INSERT ON ledger EXECUTE FUNCTION pause();
"""


def test_long_names_in_any_script_are_stored(serve, location):
    rng = random.Random(7)  # PostgreSQL compresses an index's entries, so they must not repeat
    user_id, host = ("".join(chr(rng.randrange(0x4E00, 0x9FFF)) for _ in range(450)) for _ in range(2))
    server = serve(db=location)
    server.send(together(Laptop(user_id, host).sweep(), Laptop().sweep()))
    assert {(it["user_id"], it["sweeps"]) for it in server.settle().installations()} == {(user_id, 1), ("u1", 1)}


def test_a_record_that_the_database_refuses_fails_alone(serve, postgres):
    server = serve(db=postgres.new_database())
    with psycopg.connect(server.db) as connection:
        connection.execute("ALTER TABLE senders ADD CHECK (user_id <> 'u3')")
    reply = server.post(together(*(Laptop(f"u{n}").sweep() for n in range(8))))
    assert reply.json()["partialSuccess"] == {
        "rejectedLogRecords": "1",
        "errorMessage": "the database refuses one of its values",
    }
    assert sorted(it["user_id"] for it in server.settle().installations()) == [f"u{n}" for n in range(8) if n != 3]
    assert server.get("/readyz").status == 200
    eventually(lambda: server.metric("sweeps_total") == 7)


def test_a_database_that_is_not_utf8_is_refused_at_the_start(postgres):
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        connection.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    ports = (f"{flag}=127.0.0.1:0" for flag in ("--grpc-listen", "--http-listen", "--listen"))
    refused = sweepwatch("serve", "--db", postgres.url("latin"), *ports, timeout=60)
    assert (refused.returncode, "is in LATIN1; create it with ENCODING 'UTF8'" in refused.stderr) == (2, True)


@pytest.mark.parametrize("ids", [1, 1000])
def test_a_laptop_overtakes_a_large_batch(serve, postgres, ids):
    server, now, size = serve(db=postgres.new_database()), time.time(), 4 * ENTRIES_PER_COMMIT
    batch = together(*(Laptop(f"u{n % ids}").sweep(now - n) for n in range(size)))
    with psycopg.connect(server.db, autocommit=True) as store, ThreadPoolExecutor() as pool:
        store.execute(SLOW_COMMITS)
        reply = pool.submit(server.post, batch)
        eventually(lambda: store.execute("SELECT FROM senders").rowcount)
        server.send(Laptop("laptop").sweep())
        assert reply.result().status == 200
        in_order = "SELECT user_id FROM facts JOIN senders ON sender = number ORDER BY facts.xmin::text::bigint"
        stored = [user_id for (user_id,) in store.execute(in_order)]
        assert "laptop" in stored[: -ENTRIES_PER_COMMIT // 4]
        assert store.execute("SELECT sum(sweeps) FROM senders").fetchone() == (size + 1,)


def stamped(request, text):
    (record,) = records(request)
    record["timeUnixNano"] = "0"
    record["attributes"].append({"key": "event.timestamp", "value": {"stringValue": text}})
    return request


def test_extreme_times_and_counts_break_no_page_and_no_report(serve, location, tmp_path):
    server, now = serve("policy: {period_days: 14, preserve: true}", db=location), time.time()
    huge = dict.fromkeys((*COUNTS, "files_retained_fresh", "history_entries_pruned"), 1e300)
    server.send(
        Laptop("first").sweep(0.001),
        Laptop("seconds for nanoseconds").sweep(now / 1e9),
        Laptop("last").sweep(2**64 / 1e9 - 1),
        stamped(Laptop("year 1").sweep(), "0001-01-01T00:00:00+23:59"),
        stamped(Laptop("year 9999").sweep(), "9999-12-31T23:59:59-23:59"),
        together(*(Laptop("counts").sweep(now - n, **huge) for n in range(1100))),  # their sum passes 2**63
        together(Laptop("period").sweep(now - 60, period_days=1e300), Laptop("period").scan()),
        Laptop("settings").start(settings='{"cleanupPeriodDays": 1e300}'),
    )
    assert len(server.settle().installations()) >= 5
    found = senders(Database(location, create=False))
    assert len(found) == 8
    pages = [f"{root}/installations/{it.id}" for it in found for root in ("", "/api/v1")]
    assert {server.get(path).status for path in ("/", "/api/v1/summary", *pages)} == {200}
    assert server.metric("installations") >= 5
    done = sweepwatch("report", "--db", location, "--output", tmp_path / "report.html")
    assert (done.returncode, "machines verified" in done.stderr) == (1, True)
    assert server.complaints == []
