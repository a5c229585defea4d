"""Policies that arrive late, are backdated, or are only tried; and the seal."""

import json
import time as clock

import pytest
from click.testing import CliRunner

from sweepwatch.cli import main
from sweepwatch.store.sealing.seal import present_seal
from sweepwatch.times import DAY, iso_day
from tests.lab.otlp import Laptop
from tests.lab.server import sweepwatch
from tests.lab.story import FOURTEEN

a = Laptop("u1", "a")
WAIVER = "waivers: [{match: {host.name: a}, owner: it, reason: disk, expires: 2099-01-01}]"


def test_a_first_policy_or_waiver_on_a_running_server_holds_from_its_own_date(serve):
    server, now = serve("limits: {}"), clock.time()
    server.send(*(a.sweep(now - age * DAY, period_days=90) for age in range(1, 9)))
    start = iso_day(now - 3 * DAY)
    policy = f"policy: {{period_days: 14, effective_from: {start}}}\n"
    assert server.reload(policy)
    assert server.reload(policy + WAIVER)
    made = json.loads(sweepwatch("report", "--db", server.settle().db, "--format", "json").stdout)
    (machine,) = made["installations"]
    (finding,) = machine["findings"]
    assert (machine["outcome"], finding["opened"][:10]) == ("failed", start)
    assert [bool(it["waiver"]) for it in finding["coverage"]] == [False, True]
    assert machine["unverified_days"]["no_policy"] == 5


def test_a_backdated_policy_is_on_the_first_screen_with_whom_it_spared(fleet):
    fleet.loads(0, FOURTEEN)
    fleet.sweeps(a, range(1, 9), period_days=90)
    fleet.sweeps(Laptop("u2", "b"), range(1, 9))
    assert (fleet.outcomes(0, 8)["a"], "backdated" in fleet.opening(0, 8)) == ("failed", False)
    fleet.loads(20, "policy: {period_days: {max: 90}, effective_from: 2026-01-05}")
    assert {host: (it["outcome"], it["backdated"]) for host, it in fleet.machines(0, 8).items()} == {
        "a": ("verified", True),
        "b": ("verified", False),
    }
    for told in (fleet.opening(0, 8), fleet.run(0, 8).stderr, " ".join(fleet.json(0, 8)["caveats"])):
        assert "Policy version 2 is backdated: loaded on 2026-01-25, it judges the time from 2026-01-05" in told
        assert "1 machine showed a period that only a later policy allows" in told
    assert "backdated" not in fleet.opening(20, 25)


def test_a_first_policy_is_backdated_only_over_evidence(fleet):
    fleet.loads(5, FOURTEEN)
    fleet.sweeps(a, [6])
    assert "backdated" not in fleet.opening(0, 8)
    fleet.sweeps(a, [2])
    assert "Policy version 1 is backdated" in fleet.opening(0, 8)


@pytest.mark.parametrize(
    ("text", "parts", "outcomes"),
    [
        (FOURTEEN, [], {"a": "failed"}),
        ("policy: {period_days: 90}", ["policy"], {"a": "verified"}),
        (WAIVER, ["waivers"], {"a": "waived"}),
        (f"{FOURTEEN}\ninventory: new.csv", ["inventory"], {"a": "failed", "unseen": "unverified"}),
    ],
)
def test_another_configuration_is_a_what_if_on_the_whole_range(fleet, text, parts, outcomes):
    fleet.loads(0, FOURTEEN + "\ninventory: m", m="host\na\n" + "gone\n" * ("inventory" in parts))
    fleet.sweeps(a, range(9), period_days=90)
    (fleet.folder / "new.csv").write_text("host\na\nunseen\n")
    (fleet.folder / "c.yaml").write_text(text)
    before, args = fleet.json(0, 8), (0, 8, "--config", fleet.folder / "c.yaml")
    made = fleet.json(*args)
    assert (made["what_if"], {it["host"]: it["outcome"] for it in made["installations"]}) == (parts, outcomes)
    assert ("This is a what-if" in fleet.opening(*args)) == bool(parts)
    assert fleet.csv("days", *args)[0]["what_if"] == str(bool(parts)).lower()
    assert made["seal"] == before["seal"]
    assert fleet.json(0, 8) | {"made_at": None} == before | {"made_at": None}


def test_the_file_that_is_in_force_leaves_earlier_policies_alone(fleet):
    fleet.loads(0, "policy: {period_days: 90}")
    fleet.loads(20, FOURTEEN)
    fleet.sweeps(a, range(9), period_days=90)
    (fleet.folder / "c.yaml").write_text(FOURTEEN)
    assert fleet.outcomes(0, 8, "--config", fleet.folder / "c.yaml") == {"a": "verified"}


def test_every_format_has_the_seal(fleet):
    fleet.loads(0, FOURTEEN)
    fleet.sweeps(a, range(3))
    with fleet.database.reading() as connection:
        seal = present_seal(connection)
    assert fleet.json(0, 2)["seal"] == fleet.csv("findings", 0, 2)[0]["seal"] == seal
    text = fleet.text(0, 2)
    assert (seal in text, "does not show that a machine told the truth" in text) == (True, True)
    assert ("sweepwatch verify --db" in text, "rejudge" in text) == (True, False)


def test_a_store_without_a_policy_can_be_judged_by_a_file(fleet):
    fleet.sweeps(a, range(9), period_days=90)
    (fleet.folder / "c.yaml").write_text(FOURTEEN)
    made = fleet.json(0, 8, "--config", fleet.folder / "c.yaml")
    assert (made["what_if"], made["installations"][0]["outcome"]) == (["policy"], "failed")
    assert "no period was required" not in " ".join(made["warnings"])


def test_an_erasure_is_told_without_a_name_and_the_earlier_seal_still_verifies(fleet):
    fleet.loads(0, FOURTEEN)
    fleet.sweeps(a, range(3))
    fleet.sweeps(Laptop("rins-id", "rins-mac", **{"user.email": "rin@example.com"}), range(3), error_count=1)
    before = fleet.json(0, 2)
    assert (before["erasures"], before["installations"][0]["host"]) == ([], "rins-mac")
    for command in (("forget", "--match", "host.name=rins-mac", "--yes"), ("verify", "--seal", before["seal"])):
        assert CliRunner().invoke(main, [*command, "--db", fleet.db]).exit_code == 0
    assert [it["facts"] for it in fleet.json(0, 2)["erasures"]] == [3]
    assert "Machines were erased on request 1 time" in fleet.opening(0, 2)
    for text in (fleet.read(name, 0, 2) for name in ("out.html", "out.json", "out.csv")):
        assert not any(name in text for name in ("rins-", "rin@", before["installations"][0]["id"]))
