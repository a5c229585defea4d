"""An ordinary report shows nothing of a held machine."""

import json

import pytest
from click.testing import CliRunner

from sweepwatch.cli import main
from sweepwatch.reports.write import TABLES
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN

held, other = Laptop("rins-id", "rins-mac"), Laptop("u2", "other")
LISTED = FOURTEEN + "\ninventory: m"
INVENTORY = "host,owner\nrins-mac,rin@example.com\nrins-spare,rin@example.com\nother,tam@example.com\n"
HOLD = "\nholds: [{name: case-nine, match: {owner: rin@example.com}, min_period_days: 1825}]"
WAIVER = "\nwaivers: [{match: {host.name: rins-mac}, owner: it, reason: see case-nine, expires: 2027-01-01}]"
SECRETS = ("case-nine", "rins-", "rin@", "1,825", " 1825", ",1825")


@pytest.fixture
def fleet(fleet):
    """The long profile comes on day 9, the hold on day 10, the release on day 20, and the usual period on day 22."""
    fleet.loads(0, LISTED, m=INVENTORY)
    fleet.loads(10, LISTED + HOLD + WAIVER, m=INVENTORY)
    fleet.loads(20, LISTED + HOLD.replace("}]", ", released: settled}]"), m=INVENTORY)
    fleet.sweeps(held, [*range(2, 9), *range(22, 30)])
    fleet.sweeps(held, range(9, 22), period_days=1825)
    fleet.sweeps(other, range(30))
    return fleet


def everything(fleet, *args):
    """Every format, and what the command says."""
    texts = [fleet.read(output, *args) for output in ("out.html", "out.json")]
    texts += [fleet.read("out.csv", *args, "--table", table) for table in TABLES]
    return "\n".join([*texts, fleet.run(*args).stderr])


def test_it_leaves_them_out_of_every_format_and_says_how_many(fleet):
    text = everything(fleet, 0, 29)
    assert [secret for secret in SECRETS if secret in text] == []
    assert "leaves out 2 machines" in fleet.opening(0, 29)
    made = fleet.json(0, 29)
    assert (made["summary"]["left_out"], made["summary"]["installations"], made["days"][15]["passing"]) == (2, 1, 1)
    assert fleet.run(0, 29, "--strict").exit_code == 0


def test_with_holds_shows_it_all(fleet):
    text = everything(fleet, 0, 29, "--with-holds")
    assert [secret for secret in SECRETS if secret not in text] == []
    assert fleet.machines(0, 29, "--with-holds")["rins-mac"]["holds"] == ["case-nine"]


def test_a_machine_is_left_out_from_its_long_profile_until_its_usual_period_is_back(fleet):
    ranges = (0, 8), (0, 9), (22, 29), (23, 29)
    assert ["rins-mac" in fleet.machines(*days) for days in ranges] == [True, False, False, True]
    assert "1825" not in json.dumps(fleet.machines(23, 29))


@pytest.mark.parametrize(
    "text",
    [
        FOURTEEN,
        "policy: {period_days: {max: 3650}}",
        "policy: {period_days: 30}\nholds: []",
        "policy: {period_days: 30}" + HOLD.replace("}]", ", released: only trying}]"),
        f"{FOURTEEN}\ninventory: without-owners.csv",
    ],
)
def test_another_configuration_neither_reveals_nor_releases_them(fleet, text):
    (fleet.folder / "without-owners.csv").write_text("host\nrins-mac\nrins-spare\nother\n")
    (file := fleet.folder / "c.yaml").write_text(text)
    before = fleet.json(10, 22, "--hold", "case-nine")
    text = fleet.read("out.json", 10, 22, "--config", file)
    assert [secret for secret in SECRETS if secret in text] == []
    assert fleet.json(10, 22, "--hold", "case-nine") | {"made_at": None} == before | {"made_at": None}


def test_a_what_if_goes_by_the_stored_holds(fleet):
    (file := fleet.folder / "c.yaml").write_text("policy: {period_days: 30}" + HOLD.replace("rin@", "tam@"))
    assert fleet.machines(10, 19, "--hold", "case-nine", "--config", file).keys() == {"rins-mac", "rins-spare"}
    assert "The file's holds are ignored" in fleet.run(10, 19, "--config", file).stderr
    (fleet.folder / "m").write_text("host\nother\n")
    file.write_text(LISTED)
    result = fleet.run(10, 19, "--hold", "case-nine", "--config", file)
    assert (result.exit_code, "could change who was held" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--hold", "case-9"), "never had a hold named 'case-9'"),
        (("--hold", ""), "never had a hold named ''"),
        (("--hold", "default"), "never had a hold named 'default'"),
        (("--hold", "x", "--with-holds"), "neither --with-holds nor --group"),
        (("--group", "x"), "no group named 'x'"),
    ],
)
def test_a_mistake_names_no_hold(fleet, flags, message):
    result = fleet.run(0, 29, *flags)
    assert (result.exit_code, message in result.stderr, "case-nine" in result.stderr) == (2, True, False)


def test_the_preview_does_not_count_a_held_machine(fleet):
    def previewed():
        result = CliRunner().invoke(main, ["preview", "--db", fleet.db, "--period-days", "7", "--format", "json"])
        return json.loads(result.stdout)["total"]["installations"]

    fleet.loads(30, LISTED + HOLD.replace("nine", "ten"), m=INVENTORY)
    assert previewed() == 1
