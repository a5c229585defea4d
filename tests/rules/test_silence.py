from tests.lab.story import SECOND, Story, time

SILENT = "failing: sweep_silent critical"


def test_a_laptop_in_use_whose_sweep_has_stopped_is_caught_on_its_third_day():
    story = Story().sweeps(0.4).uses(0.9, 1.4, 2.4, 3.4)
    assert story.on(3.4 - SECOND) == "passing"
    assert story.on(3.4) == SILENT
    assert story.verdict(5).findings[0].since == time(3.4)


def test_a_holiday_is_not_silence():
    story = Story().sweeps(0.4).uses(21.4).sweeps(21.41)
    assert [story.on(day) for day in (6, 8, 21, 21.4, 22)] == [
        "passing",
        *["idle: not_heard"] * 2,
        "passing",
        "passing",
    ]


def test_many_sessions_on_two_days_are_two_days():
    assert Story().sweeps(0).uses(1.1, 1.2, 1.3, 2.1, 2.2).on(4) == "passing"


def test_active_days_need_not_be_in_a_row():
    assert Story().sweeps(0).uses(5, 10, 15).on(15) == SILENT


def test_a_machine_that_never_swept_is_silent_too():
    assert Story().uses(0, 1, 2).on(2) == SILENT


def test_a_skipped_sweep_is_not_silence():
    assert Story().skips(0, 1, 2, 3, 4).on(4) == "failing: sweep_skipped/settings_unknowable critical"


def test_a_release_without_the_event_is_too_old_and_not_silent():
    assert Story().uses(0, 1, 2, 3, version="2.1.226").on(3) == "unverified: client_too_old"


def test_days_on_an_old_release_do_not_count_after_an_upgrade():
    assert Story().uses(0, 1, 2, version="2.1.226").uses(3, version="2.1.227").on(3) == "unverified: no_sweep_yet"


def test_a_downgrade_ends_what_the_last_sweep_vouches_for():
    assert Story().sweeps(0).uses(1, 2, 3, 4, version="2.1.100").on(4) == "unverified: client_too_old"


def test_a_marker_proves_a_sweep_whose_event_was_lost():
    assert Story().sweeps(0).uses(1, 2, 3).scans(3.1, marker=3).on(3.2) == "passing"


def test_a_marker_from_the_future_proves_nothing():
    assert Story().sweeps(0).uses(1, 2, 3).scans(3.1, marker=400).on(3.2) == SILENT


def test_the_threshold_is_the_policys():
    story = Story("policy: {silent_after_days: 5}").sweeps(0).uses(1, 2, 3, 4, 5)
    assert (story.on(4), story.on(5)) == ("passing", SILENT)


def test_the_finding_names_the_likely_cause():
    def cause(**sessions):
        return Story().sweeps(0).uses(1, 2, 3, **sessions).verdict(3).findings[0].message

    assert "one long session" in cause(session=7)
    assert "very short sessions" in cause(seconds=2)
    assert "too short or too busy" in cause(seconds=300)


def test_the_wait_for_a_sessions_sweep_leaves_no_finding_in_history():
    assert Story().sweeps(0).uses(1, 2, 3).sweeps(3 + 600 * SECOND).history(0, 5).episodes == []
    assert len(Story().sweeps(0).uses(1, 2, 3).sweeps(3.5).history(0, 5).episodes) == 1


def test_one_day_of_use_does_not_show_a_long_session():
    story = Story("policy: {silent_after_days: 1}").uses(0.5, seconds=1)
    assert (
        "used on 1 day with no sweep ever reported. The cause is likely very short"
        in story.verdict(0.6).findings[0].message
    )
