"""Every alert and rule has a runbook, and following one loses no conversation."""

import os
import re
import subprocess

import pytest

from sweepwatch.assets import runbooks
from sweepwatch.receiver.refusal import REJECTIONS, STATUSES
from sweepwatch.rules import RULES
from tests.lab.monitoring import alerts
from tests.lab.programs import need

RUNBOOKS = {name: path.read_text() for name, path in runbooks().items()}
ALERTS = {name: alert for name, alert in alerts().items() if name != "SweepwatchFinding"}


def runbooks_of(rule):
    own = {name for name, alert in ALERTS.items() if f'rule="{rule}"' in alert["expr"]}
    return own | {"Sweepwatch" + rule.title().replace("_", "")}


def unmentioned(reasons, name):
    return [reason for reason in reasons if reason and f"`{reason}`" not in RUNBOOKS[name]]


def test_every_alert_links_to_its_own_runbook_and_no_runbook_is_unused():
    assert RUNBOOKS.keys() == set(ALERTS).union(*map(runbooks_of, RULES))
    for name, alert in ALERTS.items():
        assert alert["annotations"]["runbook_url"].endswith(f"}}}}/runbooks/{name}")


@pytest.mark.parametrize("rule", RULES)
def test_a_rules_runbook_covers_each_reason(rule):
    for name in runbooks_of(rule):
        assert unmentioned(RULES[rule].messages, name) == []


def test_each_reason_for_turning_evidence_away_has_a_fix():
    refused = STATUSES.keys() - {"unauthenticated", "store_error"}  # they have alerts of their own
    assert unmentioned(refused, "SweepwatchRequestsRefused") == []
    assert unmentioned(REJECTIONS, "SweepwatchRecordsRejected") == []


@pytest.mark.parametrize("name", RUNBOOKS)
def test_a_runbook_can_be_followed_under_any_policy_and_with_tokens(name):
    text = RUNBOOKS[name]
    assert re.findall(r"^#+ (.*)", text, re.MULTILINE) == [name, "Confirm", "Fix"]
    assert "```" in text
    assert re.findall(r"""(?:period[-_]days|cleanupPeriodDays)["':= ]+\d+""", text) == []
    commands = re.findall(r"sweepwatch (?:enroll --endpoint|scan [^`\n]*--report-to)[^`\n]*", text)
    assert [command for command in commands if "--token-file" not in command] == []
    assert "--url" not in text or "--token-file" in text


def test_after_an_early_deletion_the_period_is_fixed_before_a_backup_from_before_the_first_day_is_restored():
    fix = RUNBOOKS["SweepwatchEarlyDeletion"].partition("## Fix")[2]
    assert fix.index("sweepwatch enroll") < fix.index("Restore ") < fix.index("before the first day")


@pytest.mark.parametrize("name", [name for name, text in RUNBOOKS.items() if "--period-days" in text])
def test_a_runbook_that_deploys_a_period_keeps_it_from_held_machines(name):
    assert "never send it the group's profile" in RUNBOOKS[name]


@pytest.mark.parametrize(("token", "status"), [("open-sesame", "200"), ("withdrawn", "401")])
@pytest.mark.slow
def test_the_request_that_tests_a_machines_path_tells_a_good_token_from_a_bad_one(serve, tmp_path, token, status):
    need("curl", "apt-get install curl")
    (tmp_path / "tokens").write_text("open-sesame")
    server = serve(f"auth: {{ingest_tokens_file: {tmp_path}/tokens}}")
    [command] = {line for text in RUNBOOKS.values() for line in re.findall(r"(?m)^curl .*/v1/logs.*", text)}
    env = {"PATH": os.environ["PATH"], "TOKEN": token, "OTLP_URL": server.http_url}
    answer = subprocess.run(command, shell=True, env=env, capture_output=True, text=True, check=True).stdout
    assert (answer.split()[1], server.settle().installations()) == (status, [])
