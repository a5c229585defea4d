"""The way in from outside: nginx, oauth2-proxy, a mock provider, the real client and Chromium."""

import contextlib
import hashlib
import json
import re
import socket
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPSConnection
from threading import Event

import grpc
import pytest
from playwright.sync_api import sync_playwright

from sweepwatch.config import Limits
from sweepwatch.server.routes import ROUTES
from tests.lab.otlp import Laptop, protobuf
from tests.lab.programs import eventually, need
from tests.lab.proxy import CLIENT_ID, FILES, Proxy, mock_provider
from tests.lab.realclient import GRPC_PORT, HTTP_PORT, Machine
from tests.lab.server import JSON, SERVICES, Server, bearer

pytestmark = pytest.mark.slow

MANY_GROUPS = [hashlib.sha256(b"%d" % number).hexdigest()[:18] for number in range(300)]  # they split the cookie
PEOPLE = [
    {"sub": "ada", "email": "ada@example.com", "groups": ["helpdesk", *MANY_GROUPS]},
    {"sub": "counsel", "email": "counsel@example.com", "email_verified": True},
    {"sub": "eve", "email": "eve@example.com", "groups": ["everyone"]},
    {"sub": "from-a-directory", "email": "counsel@example.com", "email_verified": False, "groups": ["helpdesk"]},
    {"sub": "no-mailbox", "groups": ["helpdesk"]},
    {"sub": "overflowing", "_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "/groups"}}},
]
SENDING = {"Content-Type": JSON, **bearer("write")}


@contextlib.contextmanager
def whole_way(folder, provider_flags=(), variables=()):
    (folder / "ingest.tokens").write_text("write")
    (folder / "read.tokens").write_text("read")
    with contextlib.ExitStack() as stack:
        issuer = stack.enter_context(mock_provider(folder, PEOPLE, "--require-nonce=true", *provider_flags))
        sign_in = {"issuer": issuer, "audience": CLIENT_ID, "jwks_url": f"{issuer}/jwks", "contact": "#it-help"}
        sign_in |= {"readers": ["helpdesk"], "hold_readers": ["counsel@example.com"]}
        config = {
            "policy": {"period_days": 14},
            "holds": [{"name": "case-9", "match": {"host.name": "rins-mac"}, "min_period_days": 1825}],
            "auth": {"ingest_tokens_file": "ingest.tokens", "read_tokens_file": "read.tokens", "sign_in": sign_in},
        }
        server = Server(folder, json.dumps(config), read_token="read").start()
        stack.callback(server.stop)
        server.send(Laptop("a", "lab-07").sweep(), Laptop("b", "rins-mac").sweep(period_days=1825), token="write")
        server.settle().installations()
        yield stack.enter_context(Proxy(folder, server, issuer, variables))
    assert "Traceback" not in server.log


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with whole_way(tmp_path_factory.mktemp("proxy")) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium", "apt-get install chromium"))


def new_browser(browser):
    context = browser.new_context(ignore_https_errors=True)
    context.route(re.compile(r"^(?!https?://127\.0\.0\.1:)"), lambda route: route.abort())  # the provider's styles
    return context


def at_provider(context, proxy, path):
    page = context.new_page()
    page.goto(proxy.url + path)
    assert page.url.startswith(proxy.issuer)
    return page


def press(page, name, role="button"):
    """Return the reply at which the browser arrives."""
    with page.expect_navigation() as arrival:
        page.get_by_role(role, name=name, exact=True).first.click()
    return arrival.value


def signed_in(browser, proxy, person, path="/"):
    """Return a new browser's page, and the reply at the end of the sign-in."""
    page = at_provider(new_browser(browser), proxy, path)
    reply = press(page, person)
    assert page.url == proxy.url + path
    return page, reply


def export(proxy, request, token="write"):
    """Send over gRPC from 127.0.0.1, and return the status's name."""
    credentials, direct = grpc.ssl_channel_credentials(proxy.ca.encode()), [("grpc.enable_http_proxy", 0)]
    with grpc.secure_channel(f"127.0.0.1:{proxy.port}", credentials, direct) as channel:
        call = channel.unary_unary(f"/opentelemetry.proto.collector.{SERVICES['logs']}/Export")
        try:
            call(request, metadata=[("authorization", f"Bearer {token}")], timeout=60)
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


def connection_from(proxy, address):
    return HTTPSConnection("127.0.0.1", proxy.port, source_address=(address, 0), context=proxy.tls, timeout=60)


def ask(connection, method, path, body=None, headers=()):
    connection.request(method, path, body, dict(headers))
    reply = connection.getresponse()
    reply.read()
    return reply


def sweep_from(proxy, address, user):
    with contextlib.closing(connection_from(proxy, address)) as connection:
        return ask(connection, "POST", "/v1/logs", json.dumps(Laptop(user).sweep()), SENDING)


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_the_real_client_reports_through_nginx(proxy, tmp_path, protocol):
    machine = Machine(tmp_path)
    machine.put("managed/managed-settings.json", '{"cleanupPeriodDays": 14}')
    machine.put("managed/ca.pem", proxy.ca)
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"https://127.0.0.1:{GRPC_PORT if protocol == 'grpc' else HTTP_PORT}",
        "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer write",
        "OTEL_EXPORTER_OTLP_CERTIFICATE" if protocol == "grpc" else "NODE_EXTRA_CA_CERTS": "/etc/claude-code/ca.pem",
    }
    machine.session(proxy, protocol=protocol, env=env, wait=120)
    assert [found["status"] for found in proxy.server.settle().installations(user_id=machine.user_id)] == ["passing"]
    assert proxy.server.metric("requests_total", transport=protocol[:4], signal="metrics") > 0


def test_each_person_sees_what_they_may(browser, proxy):
    counsel, _ = signed_in(browser, proxy, "counsel")
    assert "counsel@example.com" in counsel.inner_text("body")
    assert "rins-mac" in counsel.goto(f"{proxy.url}/?q=rins").text()
    held = counsel.request.get(f"{proxy.url}/api/v1/installations?q=rins-mac").json()["installations"][0]
    counsel.goto(f"{proxy.url}/installations/{held['id']}")
    assert "case-9" in counsel.inner_text("body")

    desk, reply = signed_in(browser, proxy, "ada", "/?q=lab")
    assert (reply.status, "ada@example.com" in desk.inner_text("body"), "lab-07" in desk.content()) == (200, True, True)
    assert len(desk.context.cookies(proxy.url)) > 1
    for path in ("/", "/connect", "/api/v1/installations", "/api/v1/work-list.csv"):
        read = desk.request.get(proxy.url + path)
        assert (read.status, read.url, re.findall("rins-mac|case-9", read.text())) == (200, proxy.url + path, [])
    assert desk.goto(f"{proxy.url}/installations/{held['id']}").status == 404

    stranger, reply = signed_in(browser, proxy, "eve")
    assert (reply.status, "#it-help" in stranger.inner_text("body")) == (403, True)
    assert not re.search("lab-07|rins-mac|case-9|counsel", stranger.content())

    assert 'who="counsel@example.com" route=/installations/{id} status=200 sees_holds=true' in proxy.server.log
    assert 'refused who="eve@example.com"' in proxy.server.log
    assert not re.search(f"{held['id']}|rins-mac|case-9|eyJ", proxy.logs + proxy.server.log)


@pytest.mark.parametrize("person", ["from-a-directory", "no-mailbox"])
def test_a_group_lets_in_someone_whose_address_is_unverified_or_missing(browser, proxy, person):
    page, reply = signed_in(browser, proxy, person)
    assert (reply.status, "lab-07" in page.content(), "rins-mac" in page.content()) == (200, True, False)


def test_someone_whose_groups_overflowed_is_told_so(browser, proxy):
    page, reply = signed_in(browser, proxy, "overflowing")
    assert (reply.status, "left out the groups as too many" in page.inner_text("main")) == (403, True)


def test_two_links_that_were_opened_while_signed_out_both_arrive(browser, proxy):
    context, paths = new_browser(browser), ["/?q=lab", "/connect"]
    pages = [at_provider(context, proxy, path) for path in paths]
    assert [(press(page, "counsel").status, page.url) for page in pages] == [(200, proxy.url + it) for it in paths]


def test_a_sign_in_that_fails_logs_neither_the_search_nor_a_cookie(browser, proxy):
    context = new_browser(browser)
    late = at_provider(context, proxy, "/?q=rins-mac")
    context.clear_cookies()  # as when its CSRF cookie expires
    press(at_provider(context, proxy, "/"), "counsel")
    (session,) = context.cookies(proxy.url)
    assert press(late, "counsel").status == 403
    at_provider(new_browser(browser), proxy, "/?q=rins-mac//")  # oauth2-proxy won't come back to such an address
    assert [secret for secret in (session["value"][:40], "rins-mac") if secret in proxy.logs] == []
    assert all(told in proxy.logs for told in ("CSRF cookie", "A redirect was refused", "OAuthProxy configured"))


def test_signing_out_ends_the_session_and_does_not_begin_another(browser, proxy):
    page, _ = signed_in(browser, proxy, "ada")
    assert (press(page, "Sign out", "link").status, page.context.cookies(proxy.url)) == (200, [])
    assert "You are signed out" in page.inner_text("h1")
    press(page, "Sign in again", "link")
    assert page.url.startswith(proxy.issuer)


def test_a_search_after_the_token_has_expired_leads_through_a_sign_in_to_its_answer(browser, tmp_path):
    short_lived = ["--token-max-age=5", "--no-refresh-token=true"]
    with whole_way(tmp_path, short_lived, {"OAUTH2_PROXY_COOKIE_REFRESH": "1s"}) as proxy:
        page, _ = signed_in(browser, proxy, "counsel")
        time.sleep(6)
        page.get_by_role("searchbox").fill("rins")
        press(page, "Search")
        assert press(page, "counsel").status == 200
        assert "rins-mac" in page.inner_text("main")


def test_a_token_that_only_sweepwatch_refuses_leads_to_a_new_sign_in(browser, proxy):
    """So it is when the token has expired, and oauth2-proxy's clock is behind or it has renewed only the session."""
    page, _ = signed_in(browser, proxy, "counsel")
    before = proxy.server.config.read_text()
    assert proxy.server.reload(before.replace(CLIENT_ID, "another"))
    try:
        assert page.reload().status == 401
    finally:
        assert proxy.server.reload(before)
    press(page, "Sign in again", "link")
    assert (press(page, "counsel").status, page.url) == (200, f"{proxy.url}/")


def test_nothing_is_read_without_signing_in_and_monitoring_stays_inside(browser, proxy):
    claims = {**bearer("read"), "X-Forwarded-Email": "counsel@example.com"}
    with contextlib.closing(connection_from(proxy, "127.0.0.1")) as connection:
        statuses = {route: ask(connection, "GET", re.sub("{.*}", "x", route), None, claims).status for route in ROUTES}
    assert [route for route, status in statuses.items() if status not in (302, 404)] == ["/healthz"]
    page, _ = signed_in(browser, proxy, "counsel")
    for path in ("/metrics", "/metrics?x", "/%6detrics", "//metrics", "/readyz", "/ping"):
        assert page.request.get(proxy.url + path).status == 404
    assert (proxy.fetch("/v1/logs", b"{}", {"Content-Type": JSON}).status, export(proxy, b"", "read")) == (
        401,
        "UNAUTHENTICATED",
    )


def test_a_burst_from_one_address_is_limited_while_anothers_sweep_gets_through(proxy):
    stop, statuses = Event(), Counter()

    def flood():
        with contextlib.closing(connection_from(proxy, "127.0.0.2")) as connection:
            while not stop.is_set():
                reply = ask(connection, "POST", "/v1/logs", b"{}", SENDING)
                statuses[reply.status, reply.headers["Retry-After"]] += 1

    with ThreadPoolExecutor(8) as pool:
        floods = [pool.submit(flood) for _ in range(8)]
        try:
            eventually(lambda: statuses[429, "1"])
            assert sweep_from(proxy, "127.0.0.3", "neighbour").status == 200
        finally:
            stop.set()
    assert [flood.result() for flood in floods] == [None] * 8
    assert statuses.keys() == {(200, None), (429, "1")}
    assert statuses[200, None] > 950  # an office's morning fits
    assert proxy.server.settle().installations(user_id="neighbour")[0]["sweeps"] == 1


def test_stalled_uploads_from_one_address_are_limited_with_a_status_that_both_protocols_retry(proxy):
    head = f"POST /v1/logs HTTP/1.1\r\nHost: x\r\nContent-Type: {JSON}\r\nAuthorization: Bearer write\r\n"
    with contextlib.ExitStack() as stack:
        for _ in range(500):
            plain = socket.create_connection(("127.0.0.1", proxy.port))
            stalled = stack.enter_context(proxy.tls.wrap_socket(plain, server_hostname="127.0.0.1"))
            stalled.sendall(f"{head}Content-Length: 9\r\n\r\n{{".encode())
        eventually(lambda: sweep_from(proxy, "127.0.0.1", "blocked").status == 429, 10)
        assert export(proxy, protobuf(Laptop("blocked").sweep())) == "UNAVAILABLE"
        assert sweep_from(proxy, "127.0.0.3", "other").status == 200
    eventually(lambda: export(proxy, protobuf(Laptop("blocked").sweep())) == "OK")


def test_a_body_may_be_as_large_as_sweepwatch_takes_and_never_touches_the_disk(proxy):
    limit = Limits().request_bytes
    assert f"client_max_body_size {limit // 2**20}m;" in (FILES / "nginx.conf").read_text()
    (proxy.folder / "client_body").rmdir()  # so a temporary file would be an error
    assert proxy.fetch("/v1/logs", b" " * 2**21 + b"{}", SENDING).status == 200
    with contextlib.closing(connection_from(proxy, "127.0.0.1")) as connection:
        reply = ask(connection, "POST", "/v1/logs", None, SENDING | {"Content-Length": str(limit + 1)})
    assert (reply.status, "413 upstream=-" in eventually(lambda: " 413 " in proxy.logs and proxy.logs)) == (413, True)
