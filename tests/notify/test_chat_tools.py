"""What Slack, Teams and Google Chat would show."""

import asyncio
from contextlib import closing

import pytest
from click.testing import CliRunner

from sweepwatch.cli.test_notify import command
from sweepwatch.config.model import Webhook
from sweepwatch.formats.config_text import describe
from sweepwatch.notify.message import HEADINGS, Section
from sweepwatch.notify.post import post
from sweepwatch.rules import RULES
from tests.lab.office import Office
from tests.lab.otlp import Laptop
from tests.lab.story import config
from tests.notify.chat_tools import GoogleChat, Slack, Teams


@pytest.fixture(params=[Slack, Teams, GoogleChat])
def tool(request, monkeypatch):
    """One of the three, with the `webhook` that an admin would list for it."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    if request.param is GoogleChat:
        monkeypatch.setattr("sweepwatch.notify.post.TEXT_ONLY_HOSTS", ("127.0.0.1",))
    with closing(request.param()) as made:
        made.webhook = Webhook(made.url, format="teams" if request.param is Teams else "json")
        made.entry = f"{{url: '{made.url}', format: {made.webhook.format}}}"
        yield made


def test_each_shows_the_machine_the_cause_who_can_fix_it_and_the_link(tool, store):
    office = Office(store, tool)
    office.load(notify=tool.entry)
    office.now += 1
    office.receive(Laptop(host="zoë-🦊", **{"user.email": "rin_oak@example.com"}).skip(office.now))
    office.wait()
    (shown,) = tool.shown
    expected = ("The sweep is skipped", "zoë-🦊", "rin_oak@example.com", "can fix", "sw.example/app/installations/")
    assert [words for words in expected if words not in shown] == []


@pytest.mark.parametrize("count", [1, 2, 20])
def test_each_shows_the_largest_message_whole(tool, count):
    longest = max((text for rule in RULES.values() for text in rule.messages.values()), key=len)
    machine = {"id": "0" * 16, "name": "🦊" * 255, "serial": None, "owner": "🦊" * 255, "group": "🦊" * 64}
    finding = {"rule": "sweep_skipped", "reason": "other", "severity": "critical", "fix_by": "admin"}
    items = [machine | finding | {"message": f"{number}{longest}"} for number in range(50)]
    sections = [Section(state, 5_000, items) for state in ([*HEADINGS] * 4)[:count]]
    assert asyncio.run(post(tool.webhook, sections, "https://sw.example")) is None
    (shown,) = tool.shown
    assert "more" in shown.splitlines()[-1]


def test_the_command_can_send_each_a_message_of_full_size(tool, tmp_path):
    (tmp_path / "sweepwatch.yaml").write_text(f"notify: [{tool.entry}]")
    result = CliRunner().invoke(command, ["--config", tmp_path / "sweepwatch.yaml", "--full-size"])
    (shown,), ((_, _, body),) = tool.shown, tool.requests
    assert (result.exit_code, shown.startswith("This is a test"), len(shown) > 3_200) == (0, True, True)
    assert len(body) > 23_000 or not isinstance(tool, Slack)  # the others are not sent the items


def test_teams_drops_our_own_body_and_the_others_say_why_they_refuse_one(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with closing(Teams()) as teams, closing(Slack()) as slack, closing(GoogleChat()) as google:
        wrong = Webhook(teams.url), Webhook(slack.url, format="teams"), Webhook(google.url)
        dropped, from_slack, from_google = (asyncio.run(post(webhook, [], "", "hello")) for webhook in wrong)
    assert (dropped, teams.shown, str(from_slack)) == (None, [], "HTTP 400: no_text")
    assert "Unknown name" in str(from_google)


@pytest.mark.parametrize(
    ("entry", "caution"),
    [
        ("url: 'https://prod-1.westus.logic.azure.com:443/workflows/x'", "add format: teams"),
        ("url: 'https://prod-1.westus.logic.azure.com/workflows/x', format: teams", None),
        ("url: 'https://discord.com/api/webhooks/1/x'", "Discord does not take"),
        ("url: 'https://events.pagerduty.com/v2/enqueue'", "PagerDuty does not take"),
        ("url: 'https://hooks.slack.com/services/x'", None),
    ],
)
def test_check_config_knows_a_service_that_would_not_show_our_body(entry, caution):
    cautions = [line for line in describe(config(f"notify: [{{{entry}}}]")) if line.startswith("  ")]
    assert [caution in line for line in cautions] == ([True] if caution else [])
