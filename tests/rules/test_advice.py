"""Advice can be followed as it is written, and following it loses nothing."""

import pytest

from sweepwatch.assets import runbooks
from sweepwatch.rules.advice import AFTER_A_RECENT_SWEEP, SWEEP_NOW, SWEEP_NOW_POWERSHELL
from sweepwatch.verdicts.explanations import explanation
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN, MANAGED, Story, time

A_YEAR = "policy: {period_days: {min: 365}}"
A_MANAGED_YEAR = "policy: {period_days: {min: 365}, require_managed: true}"
HELD = FOURTEEN + "\nholds: [{name: case-9, match: {host.name: lab-07}, min_period_days: 1825}]"


def advice(story, day=4):
    verdict = story.verdict(day)
    return " ".join([explanation(verdict) or "", *(finding.message for finding in verdict.findings)])


@pytest.mark.parametrize(
    "story",
    [
        Story().uses(3),
        Story().sweeps(0).uses(1, 2, 3),
        Story().scans(3, due=-20),
        Story(A_YEAR).starts(3, period=365),
        Story(A_YEAR).starts(0, "no_source").sweeps(0.1, period=365).uses(1, 2, 3),  # its user has set the period
        Story().sweeps(0).starts(1, "no_source").uses(1, 2, 3),  # its profile has gone, but the default is long enough
    ],
)
def test_a_machine_that_has_not_swept_is_given_the_command(story):
    assert [
        words for words in (SWEEP_NOW, SWEEP_NOW_POWERSHELL, AFTER_A_RECENT_SWEEP) if words not in advice(story)
    ] == []


@pytest.mark.parametrize(
    "story",
    [
        Story(A_YEAR).uses(3),  # the default would apply
        Story(A_YEAR).sweeps(0).uses(1, 2, 3),
        Story(A_YEAR).sweeps(0, period=365).starts(1).uses(1, 2, 3),  # a shorter profile has come since
        Story(A_MANAGED_YEAR).sweeps(0, period=365).starts(1, "no_source").uses(1, 2, 3),  # its profile has gone
        Story(A_MANAGED_YEAR).sweeps(0, period=365).starts(1, "no_period").skips(1),
        Story(A_YEAR).sweeps(0, period=365).starts(1, "no_source").uses(1, 2, 3),  # whether or not one is required
        Story(A_YEAR).sweeps(0, period=365).starts(1, "no_period").skips(1),
        Story(A_YEAR).scans(3, due=-20),
        Story(HELD).starts(3, period=1825),
        Story(HELD).sweeps(0, period=1825).uses(1, 2, 3),
        Story().sweeps(0).uses(1, 2, 3).scans(3.5, backdated=1),
    ],
)
def test_but_never_where_a_sweep_may_delete_what_must_be_kept(story):
    assert "claude -p --verbose" not in advice(story)
    assert {finding.fix_by for finding in story.verdict(4).findings if finding.rule != "at_risk"} <= {"admin"}


@pytest.mark.parametrize("managed", ["no_source", "managed"])
def test_nor_where_a_scan_since_the_last_sweep_shows_too_short_a_period(managed):
    story = Story(A_YEAR).sweeps(0, period=365, error_count=1).scans(1, period=30, managed=managed)
    assert "The next sweep may delete too early" in advice(story, 2)


@pytest.mark.parametrize(("system", "forms"), [("darwin", (True, False)), ("windows", (False, True))])
def test_a_machine_whose_system_is_known_gets_its_own_form(store, system, forms):
    laptop = Laptop(host="a", **{"host.id": "4C4C4544-0042-3510-8051-B4C04F564433", "os.type": system})
    (verdict,) = Fleet(store).send(laptop.prompt(time(0))).verdicts(1).values()
    assert (SWEEP_NOW in explanation(verdict), SWEEP_NOW_POWERSHELL in explanation(verdict)) == forms


def test_the_runbook_gives_the_same_command():
    text = runbooks()["SweepwatchSweepSilent"].read_text()
    assert [words for words in (SWEEP_NOW, SWEEP_NOW_POWERSHELL, AFTER_A_RECENT_SWEEP) if words not in text] == []


@pytest.mark.parametrize(
    "fault",
    [
        lambda story: story.skips(1),
        lambda story: story.skips(1, reason="settings_invalid_key_set"),
        lambda story: story.sweeps(1, error_count=1),
        lambda story: story.sweeps(1, error_count=1, files_past_cutoff=1),
    ],
)
def test_only_a_machine_that_has_the_scanner_is_told_to_run_it(fault):
    without, with_scanner = advice(fault(Story()), 2), advice(fault(Story().scans(0)), 2)
    assert "sweepwatch" not in without
    assert ("`/opt/sweepwatch-scan/sweepwatch-scan " in with_scanner, "`sweepwatch scan" in with_scanner) == (
        True,
        False,
    )


@pytest.mark.parametrize(("deleted", "leader"), [(50, "early_deletion"), (0, "default_period")])
def test_a_short_period_leads_over_the_skip_that_keeps_it_from_deleting(deleted, leader):
    story = Story(A_YEAR).sweeps(0, period=30, default=True, transcripts_deleted=deleted).skips(1, 2, 4, 8)
    assert [story.verdict(day).findings[0].rule for day in (2, 5, 9)] == [leader, leader, "default_period"]
    (skip,) = (finding for finding in story.verdict(5).findings if finding.rule == "sweep_skipped")
    assert skip.message.index("first have managed settings set at least 365 days") < skip.message.index("Correct")


def test_files_left_without_an_error_are_not_blamed_on_permissions():
    message = advice(Story().sweeps(1, files_past_cutoff=2, error_count=0))
    assert ("skills/synced" in message, "read-only" in message) == (True, False)


def test_an_owner_is_not_sent_to_sweepwatchs_policy():
    (finding,) = Story("").starts(0, "no_source").sweeps(1, period=30, default=True).verdict(1).findings
    assert (finding.fix_by, "sweepwatch" in finding.message) == ("owner", False)


@pytest.mark.parametrize("policy", [FOURTEEN, MANAGED])
@pytest.mark.parametrize("sweep", [{"period": 36_500}, {"period": 30, "default": True}])
def test_advice_that_shortens_a_period_says_that_it_deletes(policy, sweep):
    leading = Story(policy).starts(0, "no_source").sweeps(1, **sweep).verdict(1).findings[0]
    assert "deletes, for good, every conversation that has not been used for 14 days" in leading.message
