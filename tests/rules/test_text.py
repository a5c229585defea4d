"""Text that is too old, conversations that are about to go, and those that have gone."""

import pytest

from sweepwatch.evidence import TEXT_KINDS
from tests.lab.story import SECOND, Story, time

LIMITED = "policy: {period_days: 14, max_text_age_days: 90}"
HOLD = "policy: {period_days: {min: 14}, preserve: true}"
LOST = "failing: lost_transcripts critical"


def text(**since):
    return {kind: {"files": 1, "bytes": 9, "oldest_at": time(day)} for kind, day in since.items()}


def loss(before, noticed, count=2):
    return {"vanished": count, "previous_at": time(before), "vanished_at": time(noticed)}


def test_old_request_bodies_are_unswept():
    assert Story().scans(1, raw_bodies=2).on(1) == "failing: unswept_files/raw_bodies warning"


@pytest.mark.parametrize("kind", TEXT_KINDS)
def test_text_is_old_only_past_a_limit_that_the_policy_sets(kind):
    assert Story().scans(1, exposure=text(**{kind: -300})).on(1) == "passing"
    assert Story(LIMITED).scans(1, exposure=text(**{kind: -89})).on(1.5) == "passing"
    story = Story(LIMITED).scans(1, exposure=text(**{kind: -89 - SECOND}))
    assert story.on(1) == f"failing: old_text/{kind} warning"
    assert "is 90 days old, and the policy allows 90 days" in story.verdict(1).findings[0].message


def test_text_kinds_narrows_it():
    story = Story("policy: {max_text_age_days: 90, text_kinds: [history]}")
    assert story.scans(1, exposure=text(history=-100, memory=-100)).on(1) == "failing: old_text/history warning"


def test_only_a_deep_scan_closes_what_only_a_deep_scan_sees():
    story = Story(LIMITED).scans(0.5, clock_reset=0, exposure=text(transcripts=-200, history=-200))
    story.scans(1, exposure=text(transcripts=0, history=0)).scans(2, clock_reset=0, exposure=text(transcripts=0))
    assert (story.on(1), story.on(2)) == ("failing: old_text/transcripts warning", "passing")


def test_a_backdated_conversation_pages_only_under_a_hold():
    assert Story().scans(1, backdated=1).on(1) == "failing: at_risk/backdated warning"
    assert Story(HOLD).scans(1, backdated=1).on(1) == "failing: at_risk/backdated critical"


@pytest.mark.parametrize("marker", [None, 19])
def test_no_advice_deletes_a_backdated_conversation(marker):
    found = {"due": 1, "used": 19, "marker": marker, "marker_period_days": 14}
    assert Story().scans(20, **found).verdict(20).findings[0].fix_by == "owner"
    first, second = Story().scans(20, backdated=1, **found).verdict(20).findings
    assert (first.rule, second.rule, second.fix_by) == ("at_risk", "expired_files", "admin")
    assert second.message.endswith("so first close at_risk.")


def test_a_loss_under_a_hold_is_open_for_a_week_however_often_it_is_told():
    story = Story(HOLD).sweeps(*range(10)).scans(2, 3, 8, **loss(1, 2)).scans(8.5, vanished=0)
    assert [story.on(day) for day in (2, 9 - SECOND, 9)] == [LOST, LOST, "passing"]


def test_a_loss_without_a_hold_or_before_it_is_the_users_business():
    assert Story().scans(2, **loss(1, 2)).on(2) == "passing"
    assert Story("policy: {period_days: 14}", (3, HOLD)).scans(2, 4, **loss(1, 2)).on(4) == "passing"


@pytest.mark.parametrize(("period", "deleted", "expected"), [(20, 2, "passing"), (20, 1, LOST), (30, 2, LOST)])
def test_a_sweep_under_a_period_that_the_scan_could_not_see_explains_a_loss(period, deleted, expected):
    story = Story(HOLD).sweeps(1.5, period=period, transcripts_deleted=deleted)
    assert story.scans(2, 3, period=30, **loss(1, 2)).on(3) == expected
