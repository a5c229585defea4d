import pytest

from tests.lab.story import MANAGED, SECOND, Story

SCANS_ONLY = "policy: {period_days: 14, expect_telemetry: false}"


def test_a_clean_scan_verifies_a_machine_without_telemetry():
    assert Story().scans(1, marker=0.5).on(1) == "passing"


def test_a_file_that_has_only_just_expired_is_normal():
    assert Story().scans(10, marker=8, due=9, marker_period_days=14).on(10) == "passing"


def test_files_become_overdue_after_the_grace():
    assert Story().scans(10, used=9, due=3).on(10) == "passing"
    assert Story().scans(10, used=9, due=3 - SECOND).on(10) == "failing: expired_files/overdue warning"


def test_the_grace_starts_when_an_allowed_period_is_shortened():
    def shortened(policy, due):
        return Story(policy).scans(20, period=30, used=19).scans(21, 27, 28, used=20.5, due=due)

    both = "policy: {period_days: {min: 14, max: 30}, idle_after_days: 30}"
    overdue = "failing: expired_files/overdue warning"
    assert [shortened(both, 6).on(day) for day in (21, 27, 28)] == ["passing", "passing", overdue]
    assert shortened(both, -3).on(21) == overdue  # under the old period too
    assert shortened("policy: {period_days: 14}", 6).on(21) == overdue


def test_a_later_sweep_clears_overdue_files_but_not_survivors():
    assert Story().scans(10, due=1).sweeps(11).on(11) == "passing"
    survivors = Story().sweeps(9).scans(10, marker=9, due=8).sweeps(11)
    assert survivors.on(11) == "failing: expired_files/survived_sweep warning"


def test_a_file_kept_under_a_longer_period_did_not_survive_a_sweep():
    story = Story("policy: {period_days: {max: 30}}").sweeps(9, period=30).scans(10, marker=9, due=8)
    assert story.on(10) == "passing"


@pytest.mark.parametrize("cause", ["symlinked_project", "stray_copy", "clock_reset"])
def test_a_scan_finds_what_a_clean_sweep_misses(cause):
    assert Story().sweeps(0, 2).scans(1, **{cause: 3}).on(2) == f"failing: unswept_files/{cause} warning"


@pytest.mark.parametrize("cause", ["stray_copy", "clock_reset"])
def test_only_a_deep_scan_clears_what_a_deep_scan_found(cause):
    story = Story().sweeps(0).scans(0.5, **{"clock_reset": 0, cause: 1}).scans(1).scans(2, clock_reset=0)
    assert (story.on(1), story.on(2)) == (f"failing: unswept_files/{cause} warning", "passing")


def test_what_could_not_be_read_is_never_clean():
    assert Story().scans(0, unreadable=1).on(0) == "failing: scan_incomplete/unreadable warning"
    assert Story().scans(0, timed_out=True).on(0) == "failing: scan_incomplete/timed_out warning"


def test_a_scan_goes_stale_only_on_a_machine_in_use():
    assert Story().scans(0).sweeps(1, 2, 3).on(3) == "failing: scan_incomplete/stale warning"
    assert Story().scans(0).sweeps(1).on(5) == "passing"


def test_sweeps_that_only_scans_see_mean_that_telemetry_is_missing():
    def story(*policy, **scan):
        return Story(*policy).scans(1, marker=0.9, **scan).scans(2, marker=1.9, **scan).scans(3, marker=2.9, **scan)

    assert (story().on(2), story().on(3)) == ("passing", "failing: telemetry_missing warning")
    assert story().sweeps(3.5).on(4) == "passing"
    assert story(SCANS_ONLY).on(3) == story(client_version="2.1.200").on(3) == "passing"


def test_a_scanned_machine_that_nobody_uses_is_idle_until_its_files_are_overdue():
    story = Story().scans(10, marker=0, used=0).scans(22, marker=0, used=0, due=14)
    assert (story.on(10), story.on(22)) == ("idle: confirmed", "failing: expired_files/overdue warning")


def test_a_recent_report_of_the_client_wins_over_a_scans_reading():
    story = Story().sweeps(0).scans(1, period=30, used_default=True, used=1)
    assert (story.on(3 - SECOND), story.on(3)) == ("passing", "failing: default_period warning")


def test_a_scan_predicts_a_skip_and_a_refusal():
    skipped = Story().scans(0, result="skipped", skip_reason="settings_unknowable")
    assert skipped.on(0) == "failing: sweep_skipped/settings_unknowable critical"
    assert Story().scans(0, result="refused").on(0) == "failing: sweep_skipped/policy_invalid critical"


def test_a_scan_proves_management_where_the_client_does_not_show_it():
    assert Story(MANAGED).starts(0, "unproven").sweeps(0.1).scans(1, managed="managed").on(1) == "passing"


def test_a_scan_does_not_disprove_settings_that_came_from_a_server():
    story = Story(MANAGED).starts(0, "unproven", remote=True).sweeps(0.1).scans(1, managed="no_source")
    assert story.on(1) == "unverified: managed_unproven"
