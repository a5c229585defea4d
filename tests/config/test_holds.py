"""`check-config` says all about holds, and the server's log says nothing."""

import pytest

from sweepwatch.errors import Problem
from sweepwatch.formats.config_text import describe
from tests.lab.server import sweepwatch
from tests.lab.story import config

MACHINES = "host,serial,owner\nmac-1,S1,rin@example.com\nmac-2,S2,rin@example.com\nmac-3,S3,tam@example.com\n"
HOLD = "holds: [{name: case-9, match: {owner: rin@example.com}, except: {host.serial: S2}, min_period_days: 1825}]\n"


def test_a_hold_is_described_with_the_rows_that_it_takes():
    described = list(describe(config(HOLD + "inventory: m", m=MACHINES)))
    assert "Hold case-9 (owner is rin@example.com, except where host.serial is s2): at least 1,825 days" in described
    assert "  1 under hold case-9, by the inventory's own columns" in described


@pytest.mark.parametrize(
    ("more", "cautions"),
    [
        ("", ["everyone who can reach the server sees", "No webhook hears"]),
        ("auth: {read_tokens_file: t}", ["Nobody can see held machines", "No webhook hears"]),
        ("auth: {hold_tokens_file: t}\nnotify: {url: 'https://chat.example/x', holds: true}", []),
    ],
)
def test_it_says_when_nobody_or_everybody_would_hear_of_a_hold(more, cautions):
    indented = [line for line in describe(config(HOLD + more)) if line.startswith("  ")]
    assert all(caution in line for caution, line in zip(cautions, indented, strict=True))


def test_a_group_with_preserve_is_not_called_a_hold():
    described = "\n".join(describe(config("groups: [{name: legal, match: {team: legal}, policy: {preserve: true}}]")))
    assert ("only watches for losses" in described, "hold" in described.lower()) == (True, False)


def test_a_released_hold_is_described_by_its_reason_alone():
    loaded = config(HOLD.replace("1825", "1825, released: settled") + "inventory: m", m="host,owner\nmac,tam\n")
    assert [line for line in describe(loaded) if "case-9" in line] == ["Hold case-9 is released: settled"]
    assert loaded.hold_notes == []


@pytest.mark.parametrize("word", ["false", "No", "off", "true", "none", "0"])
def test_a_switch_does_not_release_a_hold(word):
    with pytest.raises(Problem, match="must say why the hold has ended"):
        config(HOLD.replace("1825", f"1825, released: {word}"))


@pytest.mark.parametrize("nothing", ["", "null", "~", "''"])
def test_nor_does_a_blank(nothing):
    assert config(HOLD.replace("1825", f"1825, released: {nothing} ")).holds[0].released is None


@pytest.mark.slow
def test_a_hold_that_matches_no_row_is_named_by_the_command_and_only_hinted_at_in_the_log(serve, tmp_path):
    (tmp_path / "machines.csv").write_text(MACHINES)
    text = HOLD.replace("rin@example.com", "rin@exmaple.com") + f"inventory: {tmp_path}/machines.csv"
    (tmp_path / "sweepwatch.yaml").write_text(text)
    note = "note: hold 'case-9': no row of the inventory has 'rin@exmaple.com' for 'owner'"
    assert note in sweepwatch("check-config", tmp_path / "sweepwatch.yaml").stderr
    server = serve(text)
    assert not server.reload(text.replace("1825", "1825 days"))
    assert ("has 1 note" in server.log, "line 1: has a mistake" in server.log) == (True, True)
    assert not any(secret in server.log for secret in ("case-9", "rin@", "1825 days"))
