"""Both sides of the comparisons that the stories elsewhere pass by."""

import pytest

from sweepwatch.evidence import Activity
from sweepwatch.times import DAY, HOUR
from sweepwatch.verdicts import SWEEP_WAIT
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN, MANAGED, SECOND, Story, time

DEFAULT_IS_FINE = "policy: {period_days: {max: 30}, allow_default: true}"
NINETY = "policy: {period_days: 90}"
SILENT = "failing: sweep_silent critical"
AN_HOUR = HOUR / DAY


def reported(story):
    return [it.rule for it in story.history(0, 9).episodes]


def test_a_default_that_was_allowed_on_its_day_is_only_a_doubt():
    def story(first):
        return Story(first, (2, FOURTEEN)).sweeps(0, period=30, default=True)

    assert story(DEFAULT_IS_FINE).on(3) == "unverified: policy_changed"
    assert story("policy: {period_days: 20, allow_default: true}").on(3) == "failing: default_period warning"


def test_a_default_that_was_refused_on_its_day_goes_on_failing_once_it_is_only_too_long():
    story = Story("policy: {period_days: 30}", (2, "policy: {period_days: 14, allow_default: true}"))
    assert story.sweeps(0, period=30, default=True).on(3) == "failing: period_mismatch/too_long warning"


def test_management_that_was_not_required_on_its_day_is_only_a_doubt():
    assert Story(FOURTEEN, (2, MANAGED)).starts(0, "no_source").sweeps(0.1).on(3) == "unverified: policy_changed"


@pytest.mark.parametrize(("wait", "findings"), [(SWEEP_WAIT, 0), (SWEEP_WAIT + 1, 1)])
@pytest.mark.parametrize("sweep", [{"period": 14}, {"period": 30, "default": True}])
def test_a_raised_minimum_that_the_session_under_way_meets_is_not_reported(sweep, wait, findings):
    story = Story(DEFAULT_IS_FINE, (2 + 60 * SECOND, NINETY)).sweeps(0, transcripts_deleted=3, **sweep).uses(2)
    assert len(reported(story.sweeps(2 + wait * SECOND, period=90))) == findings


@pytest.mark.parametrize(("deleted", "rules"), [(0, ["period_mismatch"]), (1, ["early_deletion", "period_mismatch"])])
def test_a_sweep_under_a_short_period_is_reported_however_soon_another_follows(deleted, rules):
    story = Story().sweeps(1, period=1, transcripts_deleted=deleted).sweeps(1 + 60 * SECOND)
    assert sorted(reported(story)) == rules


@pytest.mark.parametrize(("session", "rules"), [(7, []), (None, ["expired_files"])])
def test_overdue_files_that_a_hook_saw_just_before_the_sweep_are_not_reported(session, rules):
    assert reported(Story().scans(1, due=-20, session=session).sweeps(1 + 5 * SECOND)) == rules


@pytest.mark.parametrize(
    ("due", "expected"),
    [(9 - AN_HOUR, "passing"), (9 - AN_HOUR - SECOND, "failing: expired_files/survived_sweep warning")],
)
def test_a_file_survived_if_it_expired_over_an_hour_before_the_marker(due, expected):
    assert Story().scans(10, marker=9, due=due, marker_period_days=14).on(10) == expected


def test_a_scan_outranks_a_skip_that_is_three_days_old():
    story = Story().skips(0).scans(1, marker=0.5)
    assert [story.verdict(day).status for day in (3 - SECOND, 3)] == ["failing", "passing"]


def scanned_daily(**scan):
    story = Story("policy: {expect_telemetry: false}")
    for day in (1, 2, 3):
        story.scans(day + 0.5, **{"used": day, **scan})
    return story.on(4)


def test_new_transcripts_are_use_on_a_release_that_writes_the_marker():
    assert scanned_daily(marker=0) == scanned_daily(client_version="2.1.358") == SILENT
    assert scanned_daily() == scanned_daily(client_version="2.1.100") == "passing"


def test_scans_of_the_same_transcripts_are_one_day_of_use_and_of_none_no_use():
    assert scanned_daily(marker=0, used=1) == scanned_daily(marker=0, used=None) == "passing"


def test_an_unknown_release_owes_a_sweep_only_once_it_has_sent_one():
    assert Story().uses(1, 2, 3, version=None).on(3) == "unverified: no_sweep_yet"
    assert Story().sweeps(0).uses(1, 2, 3, version=None).on(3) == SILENT


def test_a_long_silence_is_counted_to_30_days_or_to_the_policys_threshold():
    assert "on 30 days or more" in Story().uses(*range(50)).verdict(49).findings[0].message
    story = Story("policy: {silent_after_days: 40}").uses(*range(50))
    assert (story.on(38), story.on(39)) == ("unverified: no_sweep_yet", SILENT)


def test_a_silence_names_a_session_that_never_restarted():
    def message(story):
        story.facts += [Activity(time(day), time(day), version="2.1.358") for day in (1, 2, 3)]
        return story.verdict(3).findings[0].message

    assert "one long session" in message(Story().starts(0))
    assert "too short or too busy" in message(Story().starts(1))


def test_markers_count_as_missing_events_only_after_the_day_of_the_last_event():
    story = Story().sweeps(1.1).scans(1.9, marker=1.8).scans(2.9, marker=2.8).scans(3.9, marker=3.8)
    assert story.on(4) == "passing"
    assert story.scans(4.9, marker=4.8).on(5) == "failing: telemetry_missing warning"


@pytest.mark.parametrize(("last_event", "missing"), [(3, False), (2, True)])
def test_events_under_another_name_of_the_same_id_are_not_missing(store, last_event, missing):
    fleet = Fleet(store).send(*(Laptop(host="scanned").scan(time(day + 0.1), marker_at=time(day)) for day in (1, 2, 3)))
    fleet.send(Laptop(host="a").sweep(time(last_event) + 300))  # too far from the marker to prove one directory
    assert ("telemetry_missing" in fleet.on(4)[1]) == missing


@pytest.mark.parametrize(
    ("swept", "deleted", "lost"), [(1.5, 2, False), (1.5, 1, True), (0.5, 2, True), (2.5, 2, True)]
)
def test_only_a_sweep_between_the_two_scans_explains_as_many_as_it_deleted(swept, deleted, lost):
    story = Story("policy: {preserve: true}").sweeps(swept, period=1, transcripts_deleted=deleted)
    assert ("lost_transcripts" in story.scans(2, vanished=2, previous_at=time(1)).on(3)) == lost
