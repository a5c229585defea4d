"""A finding's age, who can fix it, and which one leads."""

import pytest

from sweepwatch.rules import RULES
from tests.lab.story import FOURTEEN, MANAGED, Story, time


def causes(verdict):
    return [(finding.rule, finding.explained_by) for finding in verdict.findings]


def test_a_findings_age_runs_on_when_its_reason_changes_and_starts_again_after_a_break():
    story = Story().skips(*range(0, 20, 2)).skips(*range(1, 20, 2), reason="user_source_disabled")
    assert story.verdict(19.3).findings[0].since == time(0)
    assert story.sweeps(20).skips(21).verdict(21).findings[0].since == time(21)


def test_an_unmanaged_machine_has_one_leading_cause():
    story = Story(MANAGED).starts(1, "no_source").sweeps(1.1, period=30, default=True)
    assert causes(story.verdict(2)) == [("not_managed", None), ("default_period", "not_managed")]


def test_a_critical_finding_is_not_folded_under_a_warning():
    story = Story("policy: {period_days: 90, require_managed: true}").starts(1, "no_source").sweeps(1.1, period=7)
    assert causes(story.verdict(2)) == [("period_mismatch", None), ("not_managed", None)]


def test_a_waived_cause_does_not_hide_its_effect():
    waiver = "waivers: [{match: {host.name: '*'}, rule: not_managed, owner: it, reason: lab, expires: 2030-01-01}]"
    story = Story(f"{MANAGED}\n{waiver}").starts(1, "no_source").sweeps(1.1, period=30, default=True)
    assert causes(story.verdict(2)) == [("default_period", None), ("not_managed", None)]


def test_each_rule_explains_only_findings_that_exist():
    reasons = {f"{rule.name}/{reason}" for rule in RULES.values() for reason in rule.messages}
    assert {effect for rule in RULES.values() for effect in rule.explains} <= {*RULES, *reasons}


@pytest.mark.parametrize(
    ("story", "fix_by", "advice"),
    [
        (Story().skips(1), "owner", "/status in Claude Code"),
        (Story().skips(1, reason="remote_settings_unknowable"), "admin", "server-managed"),
        (Story(FOURTEEN).starts(0, "no_source").sweeps(1, period=90), "owner", "your ~/.claude/settings.json"),
        (Story(FOURTEEN).starts(0, period=90).sweeps(1, period=90), "admin", "managed settings"),
        (Story(FOURTEEN).sweeps(1, period=90), "admin", "managed settings"),  # nothing shows who set it
        (Story().starts(0, "no_source").sweeps(1, period=30, default=True), "owner", "your ~/.claude/settings.json"),
        (Story(MANAGED).starts(0, "no_source").sweeps(1), "admin", "sweepwatch enroll"),
        (Story().sweeps(-3).uses(-2, -1, 0, seconds=2), "owner", "sleep 15 | claude -p"),
        (Story().sweeps(-3).uses(-2, -1, 0), "owner", "sleep 15 | claude -p"),
        (Story().scans(1, stray_copy=2, used=1), "owner", "delete them"),
    ],
)
def test_advice_speaks_to_whoever_can_fix_the_fault(story, fix_by, advice):
    (finding,) = story.verdict(1).findings
    assert finding.fix_by == fix_by
    assert advice in finding.message


def test_deletions_are_given_under_the_period_in_which_they_happened():
    story = Story("policy: {period_days: {min: 1825}}").sweeps(1, period=30, transcripts_deleted=120)
    message = story.sweeps(2, transcripts_deleted=20).verdict(2).findings[0].message
    assert "120 transcripts under a period of 30 days and 20 transcripts under a period of 14 days" in message
