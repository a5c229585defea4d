"""The rules pass their promtool tests, and no alert is left without one."""

import re

import pytest
import yaml

from sweepwatch.rules import RULES
from tests.lab.monitoring import alerts, promtool
from tests.lab.programs import ROOT

ALERTS = alerts()
CASES = sorted((ROOT / "alerts/tests").glob("*.yml"))


@pytest.mark.slow
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
@pytest.mark.parametrize("major", [2, 3])
def test_promtool_agrees(path, major):
    result = promtool("test", "rules", path, major=major)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_is_tested_both_quiet_and_firing():
    cases = [case for path in CASES for case in yaml.safe_load(path.read_text())["tests"]]
    checks = [check for case in cases for check in case.get("alert_rule_test", ())]
    assert {check["alertname"] for check in checks if check["exp_alerts"]} == ALERTS.keys()
    assert {check["alertname"] for check in checks if not check["exp_alerts"]} == ALERTS.keys() - {"SweepwatchWatchdog"}


def test_the_general_alert_leaves_out_just_the_rules_that_have_their_own():
    have_their_own = {rule for alert in ALERTS.values() for rule in re.findall(r'rule="(\w+)"', alert["expr"])}
    left_out = "|".join(re.findall(r'rule!~"(.*?)"', ALERTS["SweepwatchFinding"]["expr"])).split("|")
    assert set(left_out) == have_their_own <= RULES.keys()
