"""A match on an attribute that never arrives, as behind a Collector that strips it."""

import pytest

from sweepwatch.store.configuration.unsent import unsent_attributes
from sweepwatch.store.queries.scope import Scope
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.programs import eventually
from tests.lab.server import bearer, fetch
from tests.lab.story import FOURTEEN, time

GROUP = FOURTEEN + "\ngroups: [{name: lab, match: {%s}}]"
HOLD = "\nholds: [{name: case-9, match: {%s}, min_period_days: 1825}]"


def unsent(fleet):
    fleet.verdicts(1)
    with fleet.database.reading() as connection:
        return unsent_attributes(Scope(connection, sees_holds=True), fleet.config.groups, fleet.config.holds)


@pytest.mark.parametrize("name", ["team", "status", "cost_%", "user.email", "host.serial", "host.id"])
def test_it_is_named_from_the_first_event_until_any_machine_sends_it(database, name):
    fleet = Fleet(database, GROUP % f"'{name}': lab, host.name: '*', user.id: '*'")
    assert unsent(fleet) == []
    assert unsent(fleet.send(Laptop("a", "a").sweep(time(0)))) == [("group", "lab", name)]
    assert unsent(fleet.send(Laptop("b", "b", **{name: "another-value"}).sweep(time(0)))) == []


def test_a_column_of_the_inventory_will_do(store):
    text = GROUP % "team: lab, user.email: '*', owner: '*', host.serial: S*"
    fleet = Fleet(store, text, "host,team,owner,serial\nlisted,web,rin@example.com,S123")
    assert unsent(fleet.send(Laptop("a", "a").sweep(time(0)))) == []


def test_a_hold_on_a_person_needs_an_owner_or_an_address(store):
    fleet = Fleet(store, FOURTEEN + HOLD % "owner: rin@example.com")
    assert unsent(fleet.send(Laptop("a", "a").sweep(time(0)))) == [("hold", "case-9", "owner")]
    assert unsent(fleet.send(Laptop("b", "b", **{"user.email": "tam@example.com"}).sweep(time(0)))) == []


@pytest.mark.slow
def test_the_log_and_the_page_name_the_group_and_only_readers_of_holds_hear_of_the_hold(serve, tmp_path):
    (tmp_path / "read").write_text("help-desk")
    (tmp_path / "hold").write_text("counsel")
    auth = "\nauth: {read_tokens_file: ../read, hold_tokens_file: ../hold}"
    server = serve(GROUP % "team: lab" + HOLD % "matter: x" + auth, read_token="help-desk")
    server.send(Laptop("a", "a").sweep())
    eventually(lambda: "group 'lab' matches on 'team', which no machine has sent" in server.log)
    ordinary, counsels = (fetch(server.read_url, headers=bearer(it)).body.decode() for it in ("help-desk", "counsel"))
    assert all("The group <b>lab</b> matches on <code>team</code>" in page for page in (ordinary, counsels))
    assert "The hold <b>case-9</b> matches on <code>matter</code>" in counsels
    assert not [word for word in ("case-9", "matter") if word in ordinary + server.log]
