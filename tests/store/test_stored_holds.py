"""Only a decision ends a hold: no file's silence, no older file, no event and no wrong clock."""

import pytest
from sqlalchemy import select

from sweepwatch.judge.work import Judge
from sweepwatch.store import tables
from sweepwatch.store.configuration.policies import read_policies
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.queries import listing, machine, overview
from sweepwatch.store.queries.filters import Filters
from sweepwatch.store.queries.scope import Scope
from sweepwatch.times import day_of
from tests.lab import loading
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN, config, time

RIN = Laptop("rin", "rins", **{"user.email": "rin@example.com", "host.serial": "s1"})
TAM = Laptop("tam", "tams", **{"user.email": "tam@example.com"})
BOTH = "[rin@example.com, tam@example.com]"


def hold(owners="rin@example.com", more="", days=1825):
    return f"{FOURTEEN}\nholds: [{{name: case-9, match: {{owner: {owners}}}, min_period_days: {days}, {more}}}]"


RELEASED = hold(more="released: settled")


def policies(database):
    with database.reading() as connection:
        return read_policies(connection)


def decisions(database):
    return [(change.at, change.kind) for change in policies(database).hold_changes]


def held(fleet, day):
    return sorted(it.installation.host for it in fleet.verdicts(day).values() if it.holds)


def shown(database):
    """To an ordinary reader, without waiting for the judge."""
    with database.reading() as connection:
        return sorted(it.installation.host for it in listing.walk(Scope(connection, sees_holds=False), Filters()))


def phases(database):
    with database.reading() as connection:
        return connection.execute(select(*tables.holds.c["phase", "since"]).order_by("since")).all()


@pytest.fixture
def fleet(store):
    return Fleet(store).send(RIN.sweep(time(0)), TAM.sweep(time(0)))


@pytest.mark.parametrize("text", [FOURTEEN, FOURTEEN + "\nholds: []", "", hold().replace("case-9", "case-10")])
def test_a_hold_that_a_file_leaves_out_stays_and_is_marked_until_it_is_listed_again(fleet, text):
    fleet.load(1, hold())
    warnings = " ".join(fleet.load(2, text))
    assert ("leaves out a stored hold" in warnings, "case-9" in warnings) == (True, False)
    assert all("case-9" in it.holds for it in fleet.verdicts(3).values() if it.installation.host == "rins")
    assert policies(fleet.database).present_holds[0].left_out
    fleet.load(3, hold())
    assert not policies(fleet.database).present_holds[0].left_out
    assert [it.kind for it in policies(fleet.database).hold_changes if it.hold.name == "case-9"] == ["placed"]


def test_a_released_hold_can_stay_in_the_file_or_be_left_out(fleet):
    warnings = [fleet.load(day, text) for day, text in enumerate([hold(), RELEASED, RELEASED, FOURTEEN], 1)]
    assert (warnings, held(fleet, 5)) == ([[]] * 4, [])
    assert decisions(fleet.database) == [(time(1), "placed"), (time(2), "released")]
    assert policies(fleet.database).hold_changes[-1].hold.released == "settled"


def test_a_hold_that_was_never_in_force_is_not_placed_by_its_release(store):
    fleet = Fleet(store, RELEASED).send(RIN.sweep(time(0)))
    assert (fleet.on(1), shown(store), decisions(store)) == (["rins: passing"], ["rins"], [])


@pytest.mark.parametrize(
    "older", [hold(), hold(BOTH, days=30), hold(BOTH, "except: {host.name: tams}")], ids=["match", "minimum", "except"]
)
def test_a_replica_that_starts_with_an_older_file_weakens_nothing_but_a_reload_does(fleet, older):
    fleet.load(1, older)
    newer, _ = save_config(fleet.database, config(hold(BOTH)), time(2))
    assert "older terms" in " ".join(fleet.load(3, older))
    assert (len(decisions(fleet.database)), held(fleet, 3)) == (2, ["rins", "tams"])
    save_config(fleet.database, config(older), time(4), loaded=newer)
    assert decisions(fleet.database)[-1] == (time(4), "changed")


def test_a_replica_that_changes_one_hold_does_not_bring_back_another(fleet):
    stale, _ = save_config(fleet.database, config(hold()), time(1))
    fleet.load(2, RELEASED)
    another = hold().removesuffix("]") + ", {name: case-10, match: {host.name: tams}, min_period_days: 90}]"
    save_config(fleet.database, config(another), time(3), loaded=stale)
    assert held(fleet, 4) == ["tams"]


@pytest.mark.parametrize(("added", "still_held"), [("[loaner-*, spare]", ["rins"]), ("[loaner-*, rins]", [])])
def test_an_exception_releases_a_machine_only_by_what_is_new_in_it(fleet, added, still_held):
    fleet.load(1, hold(more="except: {host.name: loaner-*}"))
    fleet.send(Laptop("rin", "loaner-1", **{"host.serial": "s1"}).prompt(time(2)), RIN.sweep(time(3)))
    assert held(fleet, 3) == ["rins"]
    fleet.load(4, hold(more=f"except: {{host.name: {added}}}"))
    assert held(fleet, 5) == still_held


def test_a_restart_with_the_clock_behind_backdates_nothing(fleet):
    text = hold().replace("14", "21") + "\nwaivers: [{match: {user.id: x}, owner: o, reason: r, expires: 2099-01-01}]"
    fleet.send(RIN.sweep(time(8), transcripts_deleted=5), TAM.sweep(time(9.9))).load(10, text)
    fleet.load(7, text)
    assert held(fleet, 7) == ["rins"]
    assert (policies(fleet.database).changes, phases(fleet.database)) == ([time(10)], [("held", time(10))])
    assert "early_deletion" not in str(fleet.on(11))


def test_a_decision_under_a_clock_that_is_behind_is_dated_by_the_fleet_and_counts_at_once(fleet):
    fleet.send(RIN.sweep(time(8)), TAM.sweep(time(9))).load(6, hold())
    assert held(fleet, 6) == ["rins"]
    fleet.load(6.1, RELEASED)
    assert decisions(fleet.database) == [(time(9), "placed"), (time(9) + 0.001, "released")]


def test_a_hold_that_a_clock_dated_in_the_future_hides_meanwhile_and_is_dated_again(fleet):
    fleet.load(500, hold())
    assert held(fleet, 1) == ["rins"]
    fleet.load(2, FOURTEEN)
    assert (held(fleet, 2), phases(fleet.database)) == (["rins"], [("held", time(2))])


@pytest.mark.parametrize("joins_by", ["the hold", "an event", "its row", "its row alone"])
def test_a_clock_that_steps_back_shows_no_held_machine(store, joins_by):
    fleet = Fleet(store, FOURTEEN if joins_by == "the hold" else hold(), "host,owner\nmac,")
    if joins_by != "its row alone":
        fleet.send(Laptop("u1", "mac").sweep(time(0)))
    if joins_by == "an event":
        fleet.send(Laptop("u1", "mac", **{"user.email": "rin@example.com"}).sweep(time(5)))
    else:
        fleet.load(5, hold(), "host,owner\nmac,rin@example.com")
    assert [held(fleet, day) for day in (6, 3, 6)] == [["mac"]] * 3


def test_a_row_is_held_from_when_a_stores_first_configuration_was_loaded(store):
    save_config(store, config(hold() + "\ninventory: m", m="host,owner\nmac,rin@example.com"), time(3))
    loading.judge(store, time(4))
    assert phases(store) == [("held", time(3))]


@pytest.mark.parametrize("inventory", [None, "host,owner\nlisted,rin@example.com\ndrawer,rin@example.com"])
def test_a_machine_is_hidden_by_the_reload_and_never_shows_while_the_judge_works(database, inventory):
    second_directory, container = Laptop("u2", "rins", **{"host.serial": "s1"}), Laptop("rin", "box")
    fleet = Fleet(database, inventory=inventory and inventory.replace("rin@example.com", ""))
    fleet.send(*(it.sweep(time(0)) for it in (RIN, TAM, second_directory, container)))
    if inventory:
        fleet.send(Laptop("u3", "listed").sweep(time(0)))
    fleet.verdicts(1)
    fleet.load(2, hold(), inventory)
    seen = [shown(database)]
    while Judge(database).judge_some(time(2)).claimed:
        seen.append(shown(database))
    assert (len(seen) > 1, seen) == (True, [["tams"]] * len(seen))


def test_the_chart_has_none_of_the_days_before_a_held_machine_first_reported(database):
    fleet = Fleet(database, inventory="host,owner\nrins,rin@example.com\ntams,tam@example.com")
    fleet.send(RIN.sweep(time(2)), TAM.sweep(time(2)))
    fleet.load(3, hold(), "host,owner\nrins,rin@example.com\ntams,tam@example.com")
    fleet.verdicts(4)
    with database.reading() as connection:
        days = range(day_of(time(0)), day_of(time(4)))
        assert [it.total() for it in overview.statuses_by_day(Scope(connection, sees_holds=False), days, "")] == [1] * 4


def test_a_loss_under_a_hold_does_not_show_in_the_scans_that_repeat_it_afterwards(fleet):
    fleet.load(1, hold())
    fleet.load(4, RELEASED)
    under_it, after_it = ({"previous_at": time(day), "vanished_at": time(day + 1)} for day in (2, 7))
    fleet.send(RIN.sweep(time(5)), RIN.scan(time(6), vanished=4, **under_it), RIN.scan(time(8), vanished=1, **after_it))
    (id,) = (id for id, it in fleet.verdicts(9).items() if it.installation.host == "rins")
    for sees_holds, losses in {False: [1, None], True: [1, 4]}.items():
        with fleet.database.reading() as connection:
            scope = Scope(connection, sees_holds=sees_holds)
            facts = machine.evidence(scope, listing.find(scope, id), size=2, offset=0)
        assert [fact.vanished for fact in facts if hasattr(fact, "vanished")] == losses
