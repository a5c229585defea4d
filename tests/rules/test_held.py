"""What the rules do differently under a hold."""

import pytest

from tests.lab.story import FOURTEEN, SECOND, Story, time

HELD = FOURTEEN + "\nholds: [{name: case-9, match: {host.name: lab-07}, min_period_days: 1825}]"
WAIVER = "\nwaivers: [{match: {host.name: lab-07}, owner: it, reason: rebuilt, expires: 2099-01-01}]"
NOT_APPLIED = "failing: period_mismatch/too_short critical"
LOST = "failing: lost_history critical"


def history(size, oldest=-50):
    return {"period": 1825, "exposure": {"history": {"files": 1, "bytes": size, "oldest_at": time(oldest)}}}


def test_no_waiver_covers_a_held_machine():
    story = Story(FOURTEEN + WAIVER, (2, HELD + WAIVER)).sweeps(0, period=1825, error_count=1)
    assert [story.verdict(day).status for day in (1, 2)] == ["waived", "failing"]
    assert story.verdict(30).lost


def test_a_hold_that_is_not_applied_fails_while_its_laptop_is_off_until_a_scan_shows_the_period():
    story = Story(FOURTEEN, (10, HELD)).sweeps(0).scans(200, period=1825, used=199)
    assert [story.on(day) for day in (9, 10, 199, 200)] == ["idle: not_heard", NOT_APPLIED, NOT_APPLIED, "passing"]


def test_it_does_not_wait_for_a_session_whose_sweep_would_delete():
    (finding,) = Story(FOURTEEN, (2, HELD)).sweeps(0).uses(2 - SECOND).verdict(2).findings
    assert not finding.awaits_sweep


@pytest.mark.parametrize("after", [history(10), history(900, oldest=1.5), {"period": 1825, "exposure": {}}])
def test_prompts_that_go_between_two_scans_are_a_loss_for_a_week(after):
    story = Story(HELD).scans(1, **history(500)).scans(2, 3, 8, used=8, **after)
    assert [story.on(day) for day in (2, 9 - SECOND, 9)] == [LOST, LOST, "passing"]
    assert "scans of 2026-01-06 and 2026-01-07" in story.verdict(8).findings[0].message


@pytest.mark.parametrize(
    "story",
    [
        Story(HELD).scans(1, **history(500)).scans(2, **history(900)),
        Story(HELD).scans(1, **history(500, oldest=0.9)).scans(3, **history(900, oldest=2.9)),  # dated by its file
        Story(HELD).scans(1, **history(500)).scans(2, period=1825),  # an older scanner
        Story(HELD).scans(1, **history(500)).scans(2, period=1825, exposure={}, timed_out=True),
        Story(FOURTEEN, (2.5, HELD)).scans(1, **history(500)).scans(2, 3, **history(10)),
    ],
)
def test_a_history_that_grows_or_was_not_measured_or_shrank_before_the_hold_is_no_loss(story):
    assert "lost_history" not in story.on(3)
