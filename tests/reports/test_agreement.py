"""HTML, CSV and JSON say the same of each machine."""

import re

import pytest

from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN
from tests.reports.conftest import words

CONFIG = FOURTEEN + "\ninventory: m\ngroups: [{name: web, match: {team: web}}]"
INVENTORY = """Computer Name,Serial Number
Rin's MacBook,C02AAA111
MacBook Pro,C02BBB222
MacBook Pro,C02CCC333
tam-mac,C02DDD444
"""


@pytest.fixture
def fleet(fleet):
    """Rin's laptop takes its host name from the network, and changes group while its finding grows."""
    fleet.loads(0, CONFIG, m=INVENTORY)
    serial = {"host.serial": "C02AAA111"}
    fleet.sweeps(Laptop("u1", "dhcp-7", **serial), range(3), error_count=1)
    fleet.sweeps(Laptop("u1", "dhcp-7", team="web", **serial), range(3, 6), error_count=5)
    fleet.sweeps(Laptop("u2", "tam-mac"), range(6))
    fleet.sweeps(Laptop("u3", "unlisted"), range(2), period_days=30)
    fleet.sweeps(Laptop("u3", "unlisted", team="web"), range(3, 6))
    return fleet


def part(markup, name):
    found = re.search(f'class="{name}">([^<]*)<', markup)
    return found and words(found[1]).removesuffix(",")


def from_html(page):
    for outcome, table in re.findall(r'<table class="fleet (\w+)">(.*?)</table>', page, re.DOTALL):
        for id, row in re.findall(r'<tbody id="machine-(.*?)"(.*?)</tbody>', table, re.DOTALL):
            name, findings = part(row, "name"), map(words, re.findall("<details.*?</details>", row, re.DOTALL))
            machine = name, part(row, "host") or name, part(row, "serial"), part(row, "group")
            yield id, (*machine, part(row, "management").replace(" ", "_"), outcome), list(findings)


def test_the_three_formats_agree_machine_by_machine(fleet):
    as_json = {it["id"]: it for it in fleet.json(0, 5)["installations"]}
    as_csv = fleet.csv("findings", 0, 5)
    as_html = list(from_html(fleet.read("out.html", 0, 5)))
    assert [id for id, _, _ in as_html] == list(as_json) == [row["id"] for row in as_csv]
    for (id, shown, findings), row in zip(as_html, as_csv, strict=True):
        machine = as_json[id]
        assert shown == tuple(machine[it] for it in ("name", "host", "serial", "group", "management", "outcome"))
        assert shown == tuple(
            row[it] or None for it in ("name", "host", "serial", "machine_group", "management", "outcome")
        )
        for text, finding in zip(findings, machine["findings"], strict=True):
            assert (row["rule"], row["group"], row["message"]) == (
                finding["rule"],
                finding["group"],
                finding["message"],
            )
            for said in (finding["rule"], f"in group {row['group']},", row["evidence"]):
                assert said in text

    rins = next(it for it in as_json.values() if it["host"] == "dhcp-7")
    (finding,) = rins["findings"]
    assert (rins["name"], finding["group"], finding["evidence"]["error_count"]) == ("Rin's MacBook", "web", 5)
    assert sorted(it["serial"] or "" for it in as_json.values()) == [
        "",
        "c02aaa111",
        "c02bbb222",
        "c02ccc333",
        "c02ddd444",
    ]


def test_a_report_is_the_same_however_many_machines_are_read_at_once(fleet, monkeypatch):
    whole = fleet.json(0, 5) | {"made_at": None}
    monkeypatch.setattr("sweepwatch.store.queries.history.BATCH", 1)
    assert fleet.json(0, 5) | {"made_at": None} == whole
