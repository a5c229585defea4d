"""A hold follows its person to other directories and machines, and to nobody else's."""

import time as clock

import pytest
from click.testing import CliRunner

from sweepwatch.cli import main
from sweepwatch.judge.commands import rejudge
from sweepwatch.judge.compare import misjudged
from tests.lab import loading
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN, time

RIN, TAM = {"user.email": "rin@example.com"}, {"user.email": "tam@example.com"}
SERIAL, HARDWARE = {"host.serial": "C02AAA111"}, {"host.id": "a1" * 16, "os.type": "linux"}
MAC = Laptop("u1", "mac-7", **RIN, **SERIAL, **HARDWARE)
SECOND_DIRECTORY = Laptop("u2", "mac-7", **SERIAL)
CONTAINER = Laptop("u1", "3f9a61c0", **{"host.id": "c3" * 16, "os.type": "linux"})


def hold(match="{user.email: rin@example.com}", more="", days=1825):
    return f"{FOURTEEN}\nholds: [{{name: case-9, match: {match}, min_period_days: {days}, {more}}}]"


def held(fleet, day):
    return sorted((it.installation.user_id, it.installation.host) for it in fleet.verdicts(day).values() if it.holds)


@pytest.mark.parametrize("key", ["owner", "user.email"])
def test_either_key_fits_the_inventorys_owner_and_the_signed_in_address(store, key):
    fleet = Fleet(store, hold(f"{{{key}: [rin@example.com, Rin Sato]}}"), "host,owner\nmac,Rin Sato\nother,tam")
    fleet.send(*(it.sweep(time(0)) for it in (Laptop("u1", "mac"), Laptop("u2", "dev", **RIN), Laptop("u3", "other"))))
    assert held(fleet, 1) == [("u1", "mac"), ("u2", "dev")]


@pytest.mark.parametrize("first", ["hers", "the other"])
@pytest.mark.parametrize(
    ("other", "is_held"),
    [
        (SECOND_DIRECTORY, True),
        (Laptop("u2", "mac-7", **HARDWARE), True),
        (CONTAINER, True),
        (Laptop("u2", "mac-7"), False),
        (Laptop("u2", "mac-7", **SERIAL, **TAM), False),
        (Laptop("u2", "clone", **HARDWARE), False),
        (Laptop("u1", "mac-8", **{"host.serial": "C02BBB222"}), False),
        (Laptop("u1", "mac-8", **TAM), False),
        (Laptop("u1", "listed"), False),
    ],
    ids=["serial", "hardware id", "id", "name alone", "address", "clone", "other serial", "id and address", "row"],
)
def test_what_ties_an_installation_to_a_held_one_and_what_shows_it_to_be_anothers(store, other, is_held, first):
    fleet = Fleet(store, hold(), "host,owner\nlisted,tam@example.com")
    for day, laptop in enumerate((MAC, other) if first == "hers" else (other, MAC)):
        fleet.send(laptop.sweep(time(day), period_days=1825)).verdicts(day)
    assert len(held(fleet, 2)) == 1 + is_held
    assert misjudged(store, time(2)) == []


def test_a_container_that_names_nobody_does_not_lead_the_hold_to_a_colleague(store):
    colleague = Laptop("u1", "mac-8", **{"host.serial": "C02BBB222"})
    fleet = Fleet(store, hold()).send(*(it.sweep(time(day)) for day, it in enumerate((MAC, CONTAINER, colleague))))
    assert held(fleet, 3) == [("u1", "3f9a61c0"), ("u1", "mac-7")]


def test_it_follows_on_from_a_follower_once_that_matches_by_itself(store):
    server = {"host.id": "d4" * 16, "os.type": "linux"}
    in_turn = MAC, Laptop("u1", "dev", **server), Laptop("u2", "dev", **server), Laptop("u1", "dev", **server, **RIN)
    fleet = Fleet(store, hold())
    assert [len(held(fleet.send(it.sweep(time(day))), day)) for day, it in enumerate(in_turn)] == [1, 2, 2, 3]


def test_it_follows_from_a_machine_that_no_longer_matches(store):
    fleet = Fleet(store, hold("{team: legal}"))
    fleet.send(
        *(Laptop("u1", "mac-7", team=team, **SERIAL).sweep(time(day)) for day, team in enumerate(["legal", "web"]))
    )
    assert len(held(fleet.send(SECOND_DIRECTORY.sweep(time(5))), 6)) == 2


@pytest.mark.parametrize("second", [SECOND_DIRECTORY, Laptop("u2", "mac-7", **SERIAL, **RIN)], ids=["follows", "fits"])
@pytest.mark.parametrize(
    ("decision", "still_held"),
    [
        (hold(days=3650), 3),
        (hold(more="released: settled"), 0),
        (hold("{user.email: tam@example.com}"), 0),
        (hold(more="except: {host.serial: C02AAA111}"), 0),
        (hold(more="except: {host.name: 3f9a61c0}"), 2),
    ],
)
def test_followers_stay_and_leave_with_the_machine_that_they_follow(database, second, decision, still_held):
    fleet = Fleet(database, hold()).send(*(it.sweep(time(0), period_days=1825) for it in (MAC, second, CONTAINER)))
    assert len(held(fleet, 1)) == 3
    fleet.load(2, decision)
    assert len(held(fleet, 3)) == still_held
    step_by_step = fleet.stored(3)
    rejudge(database, time(3))
    assert fleet.stored(3) == step_by_step


def test_a_machine_that_a_new_match_drops_stays_held_if_it_follows_one_that_fits(store):
    fleet = Fleet(store, hold()).send(MAC.sweep(time(0)), CONTAINER.sweep(time(0.5)))
    fleet.load(1, hold("{host.name: 3f9a61c0}"))
    assert len(held(fleet, 1)) == 2


def test_late_evidence_that_the_laptop_was_held_makes_a_second_directorys_deletion_count(store):
    fleet = Fleet(store, hold()).send(SECOND_DIRECTORY.sweep(time(1), transcripts_deleted=4))
    assert fleet.send(SECOND_DIRECTORY.sweep(time(3), period_days=14)).on(4) == ["mac-7: passing"]
    fleet.send(MAC.sweep(time(0), period_days=1825))
    assert ["early_deletion" in line for line in fleet.on(4)] == [True, False]


def forget(store, *args):
    return (
        CliRunner().invoke(main, ["forget", "--db", store.location, *args, "--yes"], catch_exceptions=False).exit_code
    )


@pytest.mark.parametrize(
    ("match", "left"),
    [
        ("owner=rin@example.com", ["u3"]),
        ("user.email=rin@example.com", ["u3"]),
        ("user.id=u1", ["u2", "u3", "u4"]),  # which names no person
    ],
)
def test_a_leavers_other_machines_are_forgotten_too(store, match, left):
    everyone = MAC, SECOND_DIRECTORY, CONTAINER, Laptop("u3", "mac-7", **SERIAL, **TAM), Laptop("u4", "dev", **RIN)
    Fleet(store).send(*(it.sweep(time(0)) for it in everyone))
    assert forget(store, "--match", match) == 0
    assert [sender.source.user_id for sender in loading.senders(store)] == left


@pytest.mark.parametrize(
    ("sends", "is_held"),
    [({}, True), (RIN, True), (SERIAL, True), (TAM, False), ({"host.serial": "C02BBB222"}, False)],
)
def test_a_hold_reaches_a_machine_that_first_reports_after_its_row_has_left(store, sends, is_held):
    others = "host,serial,owner\nb,,b\nc,,c\nd,,d"
    fleet = Fleet(store, hold(), f"{others}\nmac-7,C02AAA111,rin@example.com")
    fleet.load(2, hold(), others)
    fleet.send(Laptop("u1", "mac-7", **sends).sweep(time(4), transcripts_deleted=3))
    assert [it.hidden for it in fleet.verdicts(5).values() if it.installation.user_id == "u1"] == [is_held]
    assert misjudged(store, time(5)) == []


def test_a_guest_leads_neither_a_hold_nor_an_erasure_to_the_laptops_owner(store):
    inventory = "host,serial,owner\nmac-7,C02AAA111,tam@example.com"
    fleet = Fleet(store, hold(), inventory)
    fleet.send(MAC.sweep(time(0)), Laptop("u3", "mac-7", **SERIAL, **TAM).sweep(time(0)))
    assert held(fleet, 1) == [("u1", "mac-7")]
    fleet.load(2, hold(more="released: settled"), inventory)
    assert forget(store, "--match", "owner=rin@example.com", "--with-holds") == 0
    assert [sender.source.user_id for sender in loading.senders(store)] == ["u3"]


def test_the_store_still_verifies_when_a_machine_that_was_followed_is_forgotten(store):
    fleet = Fleet(store, hold()).send(MAC.sweep(time(0)), SECOND_DIRECTORY.sweep(time(0)))
    fleet.load(1, hold(more="released: settled"))
    assert forget(store, "--match", "user.id=u1", "--with-holds") == 0
    assert misjudged(store, clock.time()) == []
