import json
import re
import socket

import pytest

from sweepwatch.server.routes import PROBES, ROUTES
from tests.lab.otlp import Laptop
from tests.lab.provider import Key, Provider
from tests.lab.server import Server, bearer, fetch, sweepwatch

KEY = Key("first")
DESK = KEY.sign(email="ada@example.com", groups=["helpdesk"])
COUNSEL = KEY.sign(email="kim@example.com")
STRANGER = KEY.sign(email="<b>eve</b>\nread who=@example.com")
FILES = {"read_tokens_file": "read.tokens", "hold_tokens_file": "hold.tokens"}


@pytest.fixture(scope="module")
def provider():
    with Provider(KEY) as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    folder = tmp_path_factory.mktemp("readers")
    (folder / "read.tokens").write_text("# Prometheus\nscrape-secret\n")
    (folder / "hold.tokens").write_text("hold-secret\n")
    auth = FILES | {"sign_in": provider.settings(contact="#it-help")}
    running = Server(folder, json.dumps({"auth": auth}), read_token="scrape-secret").start()
    running.send(Laptop(host="lab-07").sweep())
    running.settle().installations()
    yield running
    running.stop()
    assert "Traceback" not in running.log


def read(server, path, token):
    """Return the reply, and what the server logged about it."""
    before = len(server.log)
    reply = fetch(server.read_url + path, headers=bearer(token))
    return reply, re.findall(r" INFO ((?:read|refused) .*)", server.log[before:])


def test_every_route_but_the_probes_asks_who_is_reading(server):
    for route in ROUTES.keys() - PROBES:
        path = re.sub("{.*?}", "x", route)
        assert [read(server, path, token)[0].status for token in (None, "wrong", STRANGER)] == [401, 401, 403]


@pytest.mark.parametrize(
    ("token", "who", "sees_holds"),
    [
        ("scrape-secret", "read.tokens:2", "false"),
        ("hold-secret", "hold.tokens:1", "true"),
        (DESK, "ada@example.com", "false"),
        (COUNSEL, "kim@example.com", "true"),
    ],
    ids=["token", "hold token", "reader", "reader of holds"],
)
def test_a_read_is_logged_with_its_reader_and_without_its_id_or_search(server, token, who, sees_holds):
    id = server.installations()[0]["id"]
    for path, route, status in ((f"/installations/{id}", "/installations/{id}", 200), ("/?q=lab-07", "/", 200)):
        line = f'read who="{who}" route={route} status={status} sees_holds={sees_holds}'
        assert read(server, path, token)[1] == [line]
    assert read(server, f"/{id}", token)[1] == [f'read who="{who}" route=- status=404 sees_holds={sees_holds}']
    assert [secret for secret in (token, id, "lab-07") if secret in server.log] == []


def test_good_scrapes_and_probes_are_not_logged_but_a_refused_scrape_is(server):
    assert [read(server, path, "scrape-secret")[1] for path in ("/metrics", *PROBES)] == [[], [], []]
    line = 'refused who="-" route=/metrics status=401 sees_holds=false why="the token is unknown"'
    assert read(server, "/metrics", "mistyped-secret")[1] == [line]


def test_a_403_says_whom_to_ask_and_its_name_stays_text(server):
    reply, (line,) = read(server, "/", STRANGER)
    assert (reply.status, b"Ask #it-help" in reply.body, b"<b>eve" in reply.body) == (403, True, False)
    assert line.startswith(r'refused who="<b>eve</b>\nread who=@example.com" route=/ status=403')
    assert b"kim@example.com" not in reply.body


@pytest.mark.parametrize(
    ("claims", "why"),
    [
        ({"email": "eve@example.com", "groups": ["sales"]}, "address is not listed, and none of the groups is listed"),
        ({"email": "kim@example.com", "email_verified": False}, "not verified the address, and the provider sent no"),
        ({"groups": ["sales"]}, "the provider sent no address"),
        ({"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {}}}, "left out the groups as too many"),
        ({"hasgroups": True}, "left out the groups as too many"),
    ],
)
def test_a_403_says_why_on_the_page_and_in_the_log(server, claims, why):
    reply, (line,) = read(server, "/", KEY.sign(**claims))
    assert (reply.status, why in reply.body.decode(), why in line) == (403, True, True)


def test_only_someone_who_has_signed_in_is_offered_to_sign_out(server):
    offered = [b"Sign out" in read(server, "/", token)[0].body for token in (DESK, STRANGER, "scrape-secret")]
    assert offered == [True, True, False]


def test_a_browser_with_an_expired_sign_in_is_not_asked_for_a_password(server):
    reply, _ = read(server, "/", KEY.sign(email="kim@example.com", exp=1))
    assert (reply.status, reply.headers["WWW-Authenticate"].split()[0]) == (401, "Bearer")
    assert b"expired" in reply.body


def test_someone_in_hundreds_of_groups_can_read(server):
    groups = [f"engineering-team-{number}" for number in range(600)]
    assert read(server, "/api/v1/summary", KEY.sign(groups=[*groups, "helpdesk"]))[0].status == 200


def test_a_token_in_a_malformed_request_is_not_logged(server):
    with socket.create_connection(("127.0.0.1", server.read_port)) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nAuthorization: Bearer hold-secret\x01\r\n\r\n")
        assert b" 400 " in connection.recv(100)
    assert "hold-secret" not in server.log


def test_a_reload_changes_the_lists_while_the_provider_is_down_but_removes_no_way_of_asking(server, provider):
    before = server.config.read_text()
    provider.answer = 503, ""
    assert read(server, "/", DESK)[0].status == 200
    assert not server.reload(json.dumps({"auth": FILES}))
    assert "no longer has auth.sign_in" in server.log
    assert not server.reload(json.dumps({"auth": {"read_tokens_file": "read.tokens", "sign_in": provider.settings()}}))
    assert server.reload(json.dumps({"auth": FILES | {"sign_in": provider.settings(readers=[])}}))
    assert [read(server, "/", token)[0].status for token in (DESK, COUNSEL)] == [403, 200]
    provider.answer = None
    assert server.reload(before)


def test_sign_in_counts_as_authentication_beyond_loopback(provider):
    from sweepwatch.config.model import Config, SignIn
    from sweepwatch.server.options import Address, Options

    here, anywhere = Address("127.0.0.1", 0), Address("0.0.0.0", 0)
    options = Options(None, "", here, here, anywhere, None, None, None, read_tls=True, allow_unauthenticated=False)
    _, gate = options.access(Config(sign_in=SignIn(**provider.settings())))
    assert not gate.would_take_a_password({})


@pytest.mark.parametrize("other", ["ingest", "read"])
def test_a_hold_token_may_be_in_no_other_file(tmp_path, other):
    (tmp_path / "tokens").write_text("shared\n")
    (tmp_path / "c.yaml").write_text(f"auth: {{hold_tokens_file: tokens, {other}_tokens_file: tokens}}")
    refused = sweepwatch("check-config", "--config", tmp_path / "c.yaml")
    assert (refused.returncode, "a token is in both" in refused.stderr) == (2, True)
