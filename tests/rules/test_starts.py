"""What a start of Claude Code shows: a refusal, or a new managed period."""

import pytest

from sweepwatch.evidence import REFUSALS, ManagedSettings
from sweepwatch.formats.evidence_text import describe
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.story import MANAGED, Story, time


def refuses(story, *days, why="helper_failed"):
    state, error_type = ("policy_invalid", None) if why == "policy_invalid" else ("unproven", why)
    story.facts += [ManagedSettings(time(day), state, error_type=error_type) for day in days]
    return story.uses(*days)


def test_a_bad_managed_file_is_one_fault_however_long_people_try_to_start():
    story = refuses(Story().sweeps(0), 1, 2, 3, 4, why="policy_invalid").uses(5).starts(5)
    assert story.on(1) == "failing: sweep_skipped/policy_invalid warning"
    assert story.on(4) == "failing: sweep_skipped/policy_invalid critical"
    assert story.on(5) == "passing"


def test_it_leads_over_what_it_shows_of_the_managed_settings():
    first, second = refuses(Story(MANAGED), 0, why="policy_invalid").verdict(1).findings
    assert (first.rule, second.rule, second.explained_by) == ("sweep_skipped", "not_managed", "sweep_skipped")


def test_each_refusal_has_advice_of_its_own_for_an_admin():
    findings = [refuses(Story(), 0, why=why).verdict(1).findings[0] for why in REFUSALS]
    assert len({finding.message for finding in findings}) == len(REFUSALS)
    assert {finding.fix_by for finding in findings} == {"admin"}
    assert [describe(finding.evidence) for finding in findings if "refuse" not in describe(finding.evidence)] == []


def test_a_session_that_was_already_running_is_no_start():
    story = refuses(Story(), 0)
    story.facts.append(ManagedSettings(time(1), "managed", 14, mid_session=True))
    assert story.on(2) == "failing: sweep_skipped/refused critical"


@pytest.mark.parametrize(("start", "status"), [(0.5, "failing"), (1.5, "unverified")])
def test_a_later_start_disproves_a_refusal_that_a_scan_foresaw(start, status):
    assert Story().scans(1, result="refused").starts(start).verdict(2).status == status


def test_silence_counts_again_from_the_last_refusal():
    story = refuses(Story().sweeps(0), 1).starts(2).uses(2, 3, 4)
    assert (story.on(3), story.on(4)) == ("passing", "failing: sweep_silent critical")


@pytest.mark.parametrize(
    ("swept", "started", "expected"),
    [
        (14, 3, "failing: period_mismatch/too_short critical"),
        (14, 365, "failing: period_mismatch/too_long warning"),
        (90, 3, "failing: period_mismatch/too_short critical"),
        (90, 14, "failing: period_mismatch/too_long warning"),  # only a sweep or a scan proves the period
        (14, None, "passing"),
    ],
)
def test_a_wrong_managed_period_fails_before_a_sweep_has_used_it(swept, started, expected):
    assert Story().sweeps(0, period=swept).starts(1, period=started).on(1.5) == expected


def test_such_a_period_is_the_admins_to_correct_with_a_warning_if_that_deletes():
    (finding,) = Story().sweeps(0).starts(1, period=365).verdict(2).findings
    assert finding.fix_by == "admin"
    assert "Managed settings set it" in finding.message
    assert "deletes, for good" in finding.message


def test_a_later_sweep_or_scan_outweighs_such_a_start():
    assert Story().starts(0, period=3).sweeps(1).on(2) == "passing"
    assert Story().starts(0, period=3).scans(1).on(2) == "passing"


def test_a_machine_is_still_judged_when_such_a_start_proves_to_be_anothers(store):
    first, second = (Laptop("u1", f"mac-{n}", **{"host.id": f"a{n}" * 16}) for n in (1, 2))
    nameless = Laptop("u1")
    fleet = Fleet(store).send(first.prompt(time(0)), nameless.start(time(0.1), '{"cleanupPeriodDays":3}'))
    fleet.send(second.prompt(time(0.2)), nameless.prompt(time(1)))
    reasons = {it.installation.host: it.reason for it in fleet.verdicts(1.5).values()}
    assert reasons["mac-1"] == "no_sweep_yet"
