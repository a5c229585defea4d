"""The page of a server to which nothing has reported, in Chromium."""

import json
import shlex

import pytest

from tests.lab import realclient
from tests.lab.otlp import Laptop
from tests.lab.server import sweepwatch
from tests.web.looking import follow, names, text

pytestmark = pytest.mark.slow

TOKENS = "auth: {ingest_tokens_file: ../ingest.tokens, read_tokens_file: ../read.tokens}\n"


@pytest.fixture
def guarded(serve, tmp_path):
    (tmp_path / "ingest.tokens").write_text("writer")
    (tmp_path / "read.tokens").write_text("reader")
    return serve(TOKENS + "policy: {period_days: 30, allow_default: true}", read_token="reader")


def test_the_real_client_turns_up_when_started_as_the_page_says(page, guarded, tmp_path, monkeypatch):
    page.goto(guarded.read_url)
    script = page.inner_text("#try").replace("Bearer TOKEN", "Bearer writer")
    monkeypatch.setattr(realclient, "HTTP_PORT", guarded.http_port)  # so that the page's address holds in the sandbox
    machine = realclient.Machine(tmp_path / "machine", host="first-laptop")
    machine.session(guarded, protocol=None, script=script, wait=120)
    page.goto(guarded.settle().read_url)
    assert (text(page, "h1"), names(page)) == ("100% verified", ["first-laptop"])


def test_its_commands_carry_the_period_and_the_token_file(page, guarded, tmp_path):
    page.goto(guarded.read_url)
    assert text(page, "#scan") == f"sweepwatch scan --report-to {guarded.http_url} --token-file FILE"
    assert "writer" not in page.content()
    settings = sweepwatch(*shlex.split(text(page, "#enroll").replace("FILE", "ingest.tokens"))[1:], cwd=tmp_path).stdout
    assert (json.loads(settings)["cleanupPeriodDays"], "Bearer writer" in settings) == (30, True)


def test_it_offers_a_fleet_with_a_collector_settings_that_keep_their_destination(page, guarded):
    page.goto(guarded.read_url)
    command = shlex.split(text(page, "#keep").replace("PROTOCOL", "grpc"))
    settings = json.loads(sweepwatch(*command[1:]).stdout)
    assert (settings["cleanupPeriodDays"], "--protect" in command) == (30, True)
    assert [name for name in settings["env"] if "ENDPOINT" in name] == []


def test_it_names_no_period_unless_one_suits_every_machine(page, serve):
    server, hold = serve("{}"), "groups: [{name: hold, match: {team: legal}, policy: {period_days: 3650}}]"
    for config in ("{}", "policy: {period_days: {min: 14, max: 30}}", f"policy: {{period_days: 14}}\n{hold}"):
        assert server.reload(config)
        page.goto(server.read_url)
        assert text(page, "#enroll") == f"sweepwatch enroll --endpoint {server.http_url} --period-days DAYS --protect"
    assert "hold team is legal 3,650 days" in text(page, "table")
    assert "TOKEN" not in text(page, "main")


def test_with_an_inventory_it_still_shows_and_later_stays_a_link_away(page, serve, tmp_path):
    (tmp_path / "machines.csv").write_text("host\nlab-1\nlab-2\n")
    server = serve("inventory: {file: ../machines.csv}")
    page.goto(server.settle().read_url)
    assert f"export OTEL_EXPORTER_OTLP_ENDPOINT={server.http_url} " in text(page, "#try")
    follow(page, page.get_by_role("link", name="2 machines"))
    assert names(page) == ["lab-1", "lab-2"]
    server.send(Laptop(host="lab-1").sweep())
    page.goto(server.settle().read_url)
    assert text(page, "h1") == "50% verified"
    follow(page, page.get_by_role("link", name="Connect"))
    assert text(page, "h1") == "Connect a machine"
