"""Why a finding closed. Only a machine that was put right counts as a fix."""

import pytest

from sweepwatch.verdicts import SWEEP_WAIT
from tests.lab.story import FOURTEEN, MANAGED, SECOND, Story, time

LAXER = FOURTEEN + "\ngroups: [{name: lax, match: {team: lax}, policy: {period_days: {max: 365}}}]"
DEFAULT = {"period": 30, "default": True}


def record(story, day=9):
    """It must be the same from the checkpoint of any midnight."""
    whole = story.replay().run(time(day)).records["id"]
    for midnight in range(1, day):
        resumed = story.replay(story.replay().checkpoint(time(midnight))).run(time(day)).records["id"]
        for ours, theirs in ((whole.phases, resumed.phases), (whole.states, resumed.states)):
            assert [it for it in ours.all if it.until >= time(midnight)] == theirs.all
    return whole


def closings(story):
    return [
        f"{phase.value.rule} {phase.value.closed_by}" for phase in record(story).phases.all if phase.value.closed_by
    ]


@pytest.mark.parametrize(
    ("story", "rule"),
    [
        (Story().sweeps(0, period=90).sweeps(2), "period_mismatch"),
        (Story().sweeps(0).starts(1, period=3).starts(2), "period_mismatch"),
        (Story().starts(1, period=3).sweeps(2), "period_mismatch"),
        (Story().sweeps(0, **DEFAULT).sweeps(2), "default_period"),
        (Story().sweeps(0, period=90).scans(4, managed="managed"), "period_mismatch"),
        (Story(MANAGED).starts(0, "no_source").starts(2), "not_managed"),
        (Story().skips(0).skips(1, reason="user_source_disabled").sweeps(5), "sweep_skipped"),
        (Story().starts(0, "policy_invalid").starts(1), "sweep_skipped"),
        (Story().uses(0, 1, 2).sweeps(3), "sweep_silent"),
        (Story().sweeps(0, error_count=1).sweeps(1, error_count=0), "sweep_errors"),
        (Story().sweeps(0, files_past_cutoff=1).sweeps(1, files_past_cutoff=0), "files_past_cutoff"),
        (Story().scans(0, due=-20).sweeps(1), "expired_files"),
        (Story().scans(0, stray_copy=1).scans(1), "unswept_files"),
        (Story().scans(0, backdated=1).scans(1, backdated=0), "at_risk"),
        (Story().scans(0, timed_out=True).scans(1), "scan_incomplete"),
    ],
)
def test_a_machine_that_is_put_right_is_one_fix(story, rule):
    assert closings(story) == [f"{rule} fix"]


@pytest.mark.parametrize(
    ("story", "rule"),
    [
        (Story(FOURTEEN, (2, "policy: {period_days: 90}")).sweeps(0, 3, period=90), "period_mismatch"),
        (Story("policy: {}", (2, "policy: {allow_default: true}")).sweeps(0, 3, **DEFAULT), "default_period"),
        (Story(LAXER).sweeps(0, 2, period=90).sends(2, 2, team="lax"), "period_mismatch"),
        (Story(MANAGED, (2, FOURTEEN)).starts(0, "no_source"), "not_managed"),
    ],
)
def test_a_laxer_policy_or_group_fixes_nothing(story, rule):
    assert closings(story) == [f"{rule} policy"]


@pytest.mark.parametrize(
    ("story", "rule"),
    [
        (Story().sweeps(0, **DEFAULT).sweeps(2, period=365), "default_period"),
        (Story().sweeps(0).starts(1, period=3).starts(2, "no_source", period=None), "period_mismatch"),
        (Story().uses(0, 1, 2).skips(3), "sweep_silent"),
        (Story(MANAGED).starts(0, "no_source").starts(2, "unproven"), "not_managed"),
        (Story().sweeps(0, error_count=1).sweeps(1), "sweep_errors"),  # a count that is left out is not 0
        (Story().scans(0, due=-20).scans(1, period=365), "expired_files"),
        (Story().scans(0, stray_copy=1).scans(1, timed_out=True), "unswept_files"),
        (Story().scans(0, backdated=1).scans(1, backdated=0, marker=0.5), "at_risk"),  # the sweep took them
        (Story().skips(0, reason="user_source_disabled").scans(1), "sweep_skipped"),  # which no scan can see
        (Story().scans(0, 2).sweeps(1, period=90), "period_mismatch"),  # nor a repository's period
    ],
)
def test_nor_does_a_fault_that_only_stops_showing(story, rule):
    assert closings(story) == [f"{rule} other"]


def test_nor_does_a_deletion_whose_week_is_over():
    story = Story().sweeps(0, period=1, transcripts_deleted=4).sweeps(1, 6)
    assert closings(story) == ["period_mismatch fix", "early_deletion other"]


def test_reasons_side_by_side_are_two_findings_and_a_changed_reason_is_one():
    story = Story().scans(0, stray_copy=1, raw_bodies=1).scans(1, stray_copy=1, symlinked_project=1).scans(2)
    reasons = {}
    for phase in record(story).phases.all:
        reasons.setdefault(phase.value.key, []).append(phase.value.reason)
    assert sorted(reasons.values()) == [["raw_bodies", "symlinked_project"], ["stray_copy"]]


@pytest.mark.parametrize(
    ("seconds", "statuses"), [(SWEEP_WAIT, ["passing"]), (SWEEP_WAIT + 1, ["passing", "failing", "passing"])]
)
def test_the_stored_status_fails_only_once_a_session_has_had_its_time_even_across_midnight(seconds, statuses):
    begins = 4 - 300 * SECOND
    story = Story().sweeps(0).uses(1, 2, begins).sweeps(begins + seconds * SECOND)
    assert [state.value.status for state in record(story).states.all] == statuses
    assert (story.on(4), story.verdict(4).findings[0].awaits_sweep) == ("failing: sweep_silent critical", True)
