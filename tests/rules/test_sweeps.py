import pytest

from sweepwatch.evidence import SKIP_REASONS
from tests.lab.story import MANAGED, SECOND, Story, time


def test_a_complete_sweep_under_the_right_period_passes():
    assert Story().sweeps(0).on(1) == "passing"


def test_use_without_a_sweep_is_not_green():
    assert Story().uses(0).on(1) == "unverified: no_sweep_yet"


@pytest.mark.parametrize("reason", SKIP_REASONS)
def test_a_skipped_sweep_is_one_fault_though_it_reports_the_default_period(reason):
    assert Story().skips(0, reason=reason).on(1) == f"failing: sweep_skipped/{reason} critical"


def test_a_skip_pages_only_once_the_last_complete_sweep_is_three_days_old():
    story = Story().sweeps(0).skips(1)
    assert story.on(3 - SECOND) == "failing: sweep_skipped/settings_unknowable warning"
    assert story.on(3) == "failing: sweep_skipped/settings_unknowable critical"
    assert story.next_change(2) == time(3)


def test_a_complete_sweep_fixes_a_skip():
    assert Story().skips(0).sweeps(1).on(1) == "passing"


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("{}", "failing: default_period warning"),
        ("{period_days: 14}", "failing: default_period warning"),
        ("{period_days: 30}", "failing: default_period warning"),
        ("{period_days: {min: 90}}", "failing: default_period critical"),
        ("{period_days: 30, allow_default: true}", "passing"),
        ("{period_days: 14, allow_default: true}", "failing: period_mismatch/too_long warning"),
    ],
)
def test_the_default_period(policy, expected):
    assert Story(f"policy: {policy}").sweeps(0, period=30, default=True).on(1) == expected


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        (6, "failing: period_mismatch/too_short critical"),
        (7, "passing"),
        (30, "passing"),
        (31, "failing: period_mismatch/too_long warning"),
    ],
)
def test_a_range_includes_its_ends(period, expected):
    assert Story("policy: {period_days: {min: 7, max: 30}}").sweeps(0, period=period).on(1) == expected


def test_a_skip_does_not_hide_the_wrong_period_before_it():
    story = Story().sweeps(0, period=365).skips(1)
    assert story.on(1) == "failing: sweep_skipped/settings_unknowable warning, period_mismatch/too_long warning"


def test_a_good_sweep_does_not_clear_an_early_deletion_but_a_week_does():
    story = Story().sweeps(0, period=1, transcripts_deleted=40).sweeps(1, 6)
    assert story.on(7 - SECOND) == "failing: early_deletion critical"
    assert story.on(7) == "passing"


def test_a_short_period_that_deleted_nothing_lost_nothing():
    assert Story().sweeps(0, period=1, transcripts_deleted=0).sweeps(1).on(1) == "passing"


def test_files_left_behind_and_errors_are_separate_findings():
    story = Story().sweeps(0, files_past_cutoff=1, error_count=1).sweeps(1, error_count=2).sweeps(2)
    assert story.on(0) == "failing: files_past_cutoff warning, sweep_errors warning"
    assert story.on(1) == "failing: sweep_errors warning"
    assert story.on(2) == "passing"


def test_since_is_the_start_of_the_unbroken_run():
    story = Story().skips(0).sweeps(1).skips(*range(2, 40))
    assert story.verdict(40).findings[0].since == time(2)


@pytest.mark.parametrize("state", ["no_source", "no_period", "policy_invalid"])
def test_a_period_that_is_not_managed_fails_only_where_that_is_required(state):
    assert Story(MANAGED).starts(0, state).sweeps(0.1).on(1) == f"failing: not_managed/{state} warning"
    assert Story().starts(0, state).sweeps(0.1).on(1) == "passing"


def test_a_managed_source_and_the_right_number_prove_nothing():
    assert Story(MANAGED).starts(0, "unproven").sweeps(0.1).on(1) == "unverified: managed_unproven"
    assert Story(MANAGED).sweeps(0.1).on(1) == "unverified: managed_unproven"
    assert Story(MANAGED).starts(0).sweeps(0.1).on(1) == "passing"


def test_proof_of_management_ends_when_a_sweep_uses_another_period():
    story = Story("policy: {require_managed: true}").starts(0).sweeps(0.1).sweeps(1, period=20)
    assert story.on(1) == "unverified: managed_unproven"


@pytest.mark.parametrize(
    ("config", "ending"),
    [("", "allow_default: true in sweepwatch's policy."), ("policy: {period_days: 14}", "The policy is 14 days.")],
)
def test_the_default_period_is_offered_only_where_the_policy_has_room_for_it(config, ending):
    message = Story(config).sweeps(0, period=30, default=True).verdict(1).findings[0].message
    assert (ending in message, "allow_default" in message) == (True, not config)
