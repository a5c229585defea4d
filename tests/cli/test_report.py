import csv
import io
import json

import pytest

from sweepwatch.reports.write import TABLES
from sweepwatch.times import iso
from tests.lab import quarter
from tests.lab.server import sweepwatch
from tests.lab.story import time

RANGE = ("--from", quarter.FIRST, "--to", quarter.LAST)

# Worked out from the story in tests/lab/quarter.py: the outcome, the days that did not end as passing,
# and each finding with the days on which it opened and closed.
TRUTH = {
    "steady": ("verified", {}, []),
    "counsel": ("verified", {}, []),
    "holiday": ("verified", {"idle": 17}, []),
    "left": ("lost_contact", {"idle": 80}, []),
    "newcomer": ("partly_verified", {"unverified": 14}, []),
    "late": ("partly_verified", {"unverified": 2}, []),
    "in-a-drawer": ("unverified", {"unverified": 84}, []),
    "mended": ("failed", {"failing": 3}, [("sweep_skipped", "critical", 7.5, 10.5)]),
    "silent": ("failed", {"failing": 5}, [("sweep_silent", "critical", 23.5, 28.5)]),
    "stubborn": ("failed", {"failing": 42}, [("period_mismatch", "warning", 42.5, None)]),
    "waived": ("waived", {"waived": 3}, [("sweep_errors", "warning", 7.5, 10.5)]),
    "lapsed": ("failed", {"waived": 2, "failing": 1}, [("sweep_errors", "warning", 7.5, 10.5)]),
    quarter.MARKUP: ("failed", {"failing": 1}, [("files_past_cutoff", "warning", -6.5, 1.5)]),
    "runner-2": ("failed", {"failing": 1}, [("period_mismatch", "critical", 3.5, None)]),
}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    return quarter.build(str(tmp_path_factory.mktemp("quarter") / "store.db"))


def report(db, *args):
    return json.loads(sweepwatch("report", "--db", db, "--format", "json", *args).stdout)


def test_a_quarter_is_reported_as_it_happened(location):
    made = report(quarter.build(location), *RANGE)
    found = {
        it["host"]: (
            it["outcome"],
            {status: days for status, days in it["days"].items() if days and status != "passing"},
            [(f["rule"], f["severity"], f["opened"], f["closed"]) for f in it["findings"]],
        )
        for it in made["installations"]
    }
    assert found == {
        host: (
            outcome,
            days,
            [(*what, iso(time(opened)), closed and iso(time(closed))) for *what, opened, closed in findings],
        )
        for host, (outcome, days, findings) in TRUTH.items()
    }
    doubts = {it["host"]: it["unverified_days"] for it in made["installations"] if it["unverified_days"]}
    assert doubts == {"newcomer": {"never_seen": 14}, "late": {"policy_changed": 2}, "in-a-drawer": {"never_seen": 84}}
    assert made["runners"] == [{"group": "ci", "outcome": "verified", "count": 1}]
    assert made["outages"] == [{"from": "2026-01-21T00:00:00Z", "until": "2026-01-22T00:00:00Z", "seconds": 86_400}]
    assert len(made["days"]) == quarter.DAYS
    assert made["days"][8] == {
        "date": "2026-01-13",
        "failing": 1,
        "waived": 2,
        "unverified": 2,
        "idle": 1,
        "passing": 7,
    }
    policies = [(it["from"], it["until"], it["max_days"]) for it in made["policies"] if it["group"] == "default"]
    assert policies == [(None, "2026-02-16T00:00:00Z", 30), ("2026-02-16T00:00:00Z", None, 14)]
    assert [(it["reason"], it["installations"]) for it in made["waivers"]] == [("@disk <b>swap</b>", 1), ("rebuild", 1)]


def test_a_range_holds_only_its_own_findings_policies_and_waivers(db):
    march = report(db, "--from", "1 March 2026", "--to", "2026/03/29")
    assert [it["host"] for it in march["installations"] if it["findings"]] == ["stubborn"]
    assert ({it["version"] for it in march["policies"]}, march["waivers"], march["outages"]) == ({2}, [], [])
    assert {it["host"]: it["outcome"] for it in march["installations"]}["left"] == "lost_contact"


def test_one_group_and_the_exit_status(db):
    assert [it["host"] for it in report(db, *RANGE, "--group", "hold")["installations"]] == ["counsel"]
    assert [sweepwatch("report", "--db", db, *RANGE, *args).returncode for args in ((), ("--group", "hold"))] == [1, 0]


def test_a_configuration_is_applied_but_not_stored_and_the_replaced_policy_still_shows(db, tmp_path):
    (tmp_path / "c.yaml").write_text("policy: {period_days: {max: 3650}, effective_from: 2026-02-01}")
    made = report(db, *RANGE, "--config", tmp_path / "c.yaml")
    assert {it["host"]: it["outcome"] for it in made["installations"]}["stubborn"] == "verified"
    assert {(it["version"], it["replaced"]) for it in made["policies"]} == {(1, False), (2, True), (3, False)}
    assert {it["version"] for it in report(db, *RANGE)["policies"]} == {1, 2}


def test_csv_has_a_row_for_each_finding_and_no_formula(db):
    tables = {}
    for table in TABLES:
        made = sweepwatch("report", "--db", db, *RANGE, "--format", "csv", "--table", table)
        tables[table] = list(csv.DictReader(io.StringIO(made.stdout)))
        assert tables[table] or table in ("exposure", "holds")  # no machine of the quarter is scanned or held
        assert not [cell for row in tables[table] for cell in row.values() if cell.startswith(tuple("=+-@"))]
    rows = {row["host"]: row for row in tables["findings"]}
    assert {host: row["rule"] for host, row in rows.items()} == {
        host: it[2][0][0] if it[2] else "" for host, it in TRUTH.items()
    }
    assert [(row["group"], row["outcome"], row["count"]) for row in tables["runners"]] == [("ci", "verified", "1")]
    assert rows[quarter.MARKUP]["email"] == f"'{quarter.FORMULA}"
    assert (rows["waived"]["waived"], rows["lapsed"]["waived"]) == ("true", "false")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("--from", "2026-03-01", "--to", "2026-02-01"), "--from is after --to"),
        (("--from", "03/04/2026"), "day first or month first"),
        (("--from", "1900-01-01"), "at most"),
        (("--group", "legal"), "no group named 'legal'"),
        (("--db", "absent.db"), "no such database"),
        (("--output", "absent/report.html"), "No such file"),
    ],
)
def test_a_mistake_exits_with_2(db, tmp_path, args, message):
    failed = sweepwatch("report", "--db", db, *args, cwd=tmp_path)
    assert (failed.returncode, failed.stdout, message in failed.stderr) == (2, "", True)
