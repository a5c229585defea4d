"""What a file does to a store that already has a configuration."""

import pytest

from sweepwatch.store.configuration.inventory_import import inventory_shrunk
from sweepwatch.store.configuration.save import save_config
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN, config, time

LAB = "groups: [{name: lab, match: {host.name: lab-*}%s}]"


@pytest.mark.parametrize("own", ["", ", policy: {grace_days: 1}"])
def test_groups_without_a_policy_inherit_the_stored_one(store, own):
    fleet = Fleet(store).send(*(Laptop(host, host).sweep(time(0), period_days=3650) for host in ("lab-1", "mac")))
    fleet.load(1, LAB % own)
    assert fleet.on(2) == ["lab-1: failing period_mismatch", "mac: failing period_mismatch"]
    assert {it.group for it in fleet.verdicts(2).values()} == {"lab", "default"}
    fleet.load(3, "policy: {}\n" + LAB % own)
    assert fleet.on(4) == ["lab-1: passing", "mac: passing"]


def test_a_groups_own_period_still_counts_in_such_a_file(store):
    fleet = Fleet(store).send(*(Laptop(host, host).sweep(time(0), period_days=3650) for host in ("lab-1", "mac")))
    fleet.load(1, LAB % ", policy: {period_days: 3650}")
    assert fleet.on(2) == ["lab-1: passing", "mac: failing period_mismatch"]


@pytest.mark.slow
def test_stored_groups_and_holds_keep_their_columns_when_a_file_is_silent_on_them(serve, tmp_path):
    (tmp_path / "m.csv").write_text("host,team,site\nmac,web,Oslo\n")
    matching = "groups: [{name: web, match: {team: web}}]\nholds: [{name: h, match: {site: Lima}, min_period_days: 99}]"
    server = serve(f"{FOURTEEN}\n{matching}\ninventory: ../m.csv")
    (tmp_path / "m.csv").write_text("host,team,site\nmac,web,Oslo\nnew,sales,Lima\n")
    assert server.reload("inventory: ../m.csv")
    shown = {it["host"]: (it["group"], it.get("holds")) for it in server.settle().installations()}
    assert (shown["mac"][0], shown["new"][1]) == ("web", ["h"])


@pytest.fixture
def load(store, tmp_path):
    """Load exports of these sizes. Return the warnings, and whether the alert is on."""

    def load(day, **sizes):
        for name, rows in sizes.items():
            (tmp_path / name).write_text("host\n" + "".join(f"{name}-{n}\n" for n in range(rows)))
        loaded = config(f"{FOURTEEN}\ninventory: {[str(tmp_path / name) for name in sizes]}")
        warnings = [
            it.removeprefix(f"{tmp_path}/").partition(". ")[0] for it in save_config(store, loaded, time(day))[1]
        ]
        return warnings, inventory_shrunk(store.revisions(), time(day))

    return load


def test_one_export_of_two_that_comes_back_short_is_noticed_until_it_is_whole(load):
    assert load(0, jamf=500, intune=40) == ([], False)
    assert load(1, jamf=560, intune=2) == (["intune has 2 rows, down from 40"], True)
    assert load(2, intune=3, jamf=561) == (["intune has 3 rows, down from 40"], True)
    assert load(3, jamf=561, intune=38) == ([], False)
    assert load(4, jamf=400, intune=38) == (["jamf has 400 rows, down from 561"], True)


def test_after_a_week_the_smaller_size_is_the_usual_one(load):
    load(0, jamf=100, intune=100)
    assert load(1, jamf=100, intune=50)[1]
    assert load(9, jamf=10, intune=49) == (["jamf has 10 rows, down from 100"], True)


def test_leavers_and_a_renamed_export_are_no_loss_but_a_missing_export_is(load):
    load(0, jamf=100, intune=40)
    assert load(1, jamf=85, renamed=38) == ([], False)
    assert load(2, jamf=85) == (["the inventory has 85 rows, down from 123"], True)
