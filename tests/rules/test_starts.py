"""Claude Code refuses to start."""

import pytest

from sweepwatch.evidence import REFUSALS, ManagedSettings
from sweepwatch.formats.evidence_text import describe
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
