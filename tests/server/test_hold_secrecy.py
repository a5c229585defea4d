"""The log and /metrics show no hold's name or period and no held machine, whatever is wrong with the files."""

import re

import pytest

from sweepwatch.errors import Problem
from sweepwatch.server.reloader import read_file
from tests.lab.otlp import Laptop
from tests.lab.server import sweepwatch

SECRETS = re.compile(r"case-9|\b1,?825\b|rin@|rins-mac|C02AAA")
HOLD = "holds:\n  - name: case-9\n    match: {owner: rin@example.com}\n    min_period_days: 1825\n"
REST = "policy: {period_days: 14}\ninventory: ../machines.csv\n"
MISTAKES = [
    HOLD.replace("1825", "1825 days"),
    HOLD.replace("{owner: rin@example.com}", "{rin@example.com}"),
    HOLD.replace("{owner: rin@example.com}", "{host.name: .rins-mac}"),
    HOLD.replace("rin@example.com", "*rins-mac"),
    HOLD.replace("- name: case-9", "case-9:"),
    HOLD.replace("holds:", "groups:").replace("name: case-9", "case-9: x"),
]


@pytest.mark.parametrize("text", MISTAKES)
def test_a_mistake_in_a_hold_is_told_by_its_line_alone(tmp_path, text):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(Problem, match=r"c\.yaml, line \d: .*check-config") as raised:
        read_file(tmp_path / "c.yaml")
    assert not SECRETS.search(str(raised.value))


def test_a_start_that_is_refused_names_no_hold_but_check_config_does(tmp_path):
    (tmp_path / "c.yaml").write_text(MISTAKES[0])
    start, check = (sweepwatch(name, "--config=c.yaml", cwd=tmp_path, timeout=60) for name in ("serve", "check-config"))
    assert (start.returncode, SECRETS.findall(start.stderr), SECRETS.findall(check.stderr)) == (2, [], ["1825"])


@pytest.mark.slow
def test_loading_refusing_and_releasing_a_hold_leave_no_trace(serve, tmp_path):
    inventory = tmp_path / "machines.csv"
    inventory.write_text("host,serial,owner\nrins-mac,C02AAA111,rin@example.com\nlab-07,C02BBB222,tam@example.com\n")
    unmatched = "  - {name: case-9b, match: {owner: rin@exmaple.com}, min_period_days: 1825}\n"
    server = serve(REST + HOLD + unmatched)
    server.send(Laptop("rin", "rins-mac").sweep(transcripts_deleted=7), Laptop("tam", "lab-07").sweep())
    scraped = server.settle().get("/metrics").body.decode()
    assert not server.reload(REST + MISTAKES[0])
    assert server.reload(REST)
    scraped += server.settle().get("/metrics").body.decode()
    inventory.write_text("rins-mac,C02AAA111,rin@example.com\n")  # its headings are cut off
    assert not server.reload(REST)
    assert server.log.count("check-config") == 3
    assert SECRETS.findall(server.log + re.sub(r"(?m) \S+$", "", scraped)) == []
    assert server.metric("transcripts_deleted_total") == 0
