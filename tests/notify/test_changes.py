"""What is announced, and what is not."""

import sqlite3
from contextlib import closing

import pytest

from sweepwatch.judge import work
from sweepwatch.judge.commands import rejudge
from sweepwatch.judge.prune import prune
from sweepwatch.judge.release import adopt_rules
from sweepwatch.rules import RULES
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.times import DAY, HOUR, MINUTE, iso
from sweepwatch.verdicts import SWEEP_WAIT
from tests.lab import loading, story
from tests.lab.office import Office
from tests.lab.otlp import Laptop
from tests.lab.programs import DATA
from tests.lab.story import FOURTEEN

LAB = Laptop(host="lab-07", **{"user.email": "rin@example.com"})
SKIPPED, CLEARED = ["lab-07 sweep_skipped critical"], ["lab-07 sweep_skipped cleared"]
LONGER = f"{FOURTEEN}\ngroups: [{{name: legal, match: {{team: legal}}, policy: {{period_days: 365}}}}]"


def waiver(until):
    return f"{FOURTEEN}\nwaivers: [{{match: {{host.name: lab-07}}, owner: it, reason: lab, expires: '{iso(until)}'}}]"


@pytest.fixture
def told(office):
    """An office whose webhook knows that lab-07 skips its sweep."""
    office.receive(LAB.skip(office.now))
    assert office.news() == SKIPPED
    return office


def test_a_message_names_the_machine_its_owner_the_cause_and_the_fix_with_a_link(told):
    ((id, verdict),), (message,) = loading.verdicts(told.database, told.now).items(), told.hook.messages
    url, advice = f"https://sw.example/app/installations/{id}", verdict.findings[0].message
    machine = {"id": id, "name": "lab-07", "host": "lab-07", "serial": None}
    machine |= {"group": "default", "owner": "rin@example.com", "url": url}
    finding = {"rule": "sweep_skipped", "reason": "settings_unknowable", "severity": "critical", "message": advice}
    finding["fix_by"] = "owner"
    heading = "Critical: The sweep is skipped (1 machine in `default`)"
    text = f"{heading}\n- `lab-07`, `rin@example.com`: {url}\n  Its owner can fix this. {advice}"
    assert message == {"text": text, "opened": [machine | finding], "closed": [], "omitted": 0}


def test_a_fault_is_told_once_and_so_is_its_fix(told):
    told.receive(LAB.skip(told.now))
    assert told.news() == []
    told.receive(LAB.sweep(told.now))
    assert (told.news(), told.news(), told.rows()) == (CLEARED, [], 0)
    assert len(told.hook.messages) == 2


def test_an_unmanaged_machine_is_told_by_its_leading_cause_alone(office):
    office.load("policy: {period_days: 14, require_managed: true}")
    office.receive(LAB.start(office.now, None, ()), LAB.sweep(office.now, period_days=30, used_default=True))
    (verdict,) = loading.verdicts(office.database, office.now).values()
    assert {finding.rule for finding in verdict.findings} == {"default_period", "not_managed"}
    assert office.news() == [f"lab-07 {verdict.findings[0].rule} warning"]
    assert "This needs an admin." in office.hook.messages[0]["text"]
    office.receive(LAB.start(office.now), LAB.sweep(office.now))
    assert (office.news(), office.rows()) == ([f"lab-07 {verdict.findings[0].rule} cleared"], 0)


def test_a_finding_behind_the_leading_cause_is_told_once_that_is_fixed(office):
    office.receive(LAB.sweep(office.now, period_days=7, error_count=1))
    assert (office.news(70), office.news(2 * DAY)) == (["lab-07 period_mismatch critical"], [])
    office.receive(LAB.sweep(office.now, error_count=1))
    assert office.news() == ["lab-07 period_mismatch cleared", "lab-07 sweep_errors warning"]


def test_an_old_cause_that_the_webhook_never_heard_of_hides_no_new_one(office):
    office.load(notify="")
    office.receive(LAB.sweep(office.now, period_days=7))
    office.now += 1
    office.load()
    office.receive(LAB.sweep(office.now, period_days=7, error_count=1))
    assert office.news(70) == ["lab-07 sweep_errors warning"]


def test_a_skip_that_has_gone_on_for_days_is_news_when_its_reason_changes(told):
    told.wait(3 * DAY)
    told.receive(LAB.skip(told.now, "user_source_disabled"))
    assert told.news() == [*CLEARED, *SKIPPED]


def test_a_healthy_machine_and_a_store_without_webhooks_queue_nothing(office):
    office.receive(Laptop("u2", "fine").sweep(office.now))
    assert office.rows() == 0
    office.load(notify="")
    office.receive(LAB.skip(office.now))
    assert office.rows() == 0


def test_what_closes_before_it_was_told_is_never_told(office):
    office.receive(LAB.skip(office.now))
    office.wait(1)
    office.receive(LAB.sweep(office.now))
    assert (office.news(), office.hook.requests, office.rows()) == ([], [], 0)


def test_a_rise_to_critical_is_news_to_both_kinds_of_webhook(office, hooks):
    pager = hooks()
    office.load(notify=f"{{url: '{office.hook.url}'}}, {{url: '{pager.url}', severity: critical}}")
    office.receive(LAB.sweep(office.now - HOUR), LAB.skip(office.now))
    assert (office.news(), office.news(hook=pager)) == (["lab-07 sweep_skipped warning"], [])
    office.wait(3 * DAY)
    assert (office.news(), office.news(hook=pager)) == (SKIPPED, SKIPPED)


def test_a_pager_hears_nothing_of_a_warning_or_its_end(office):
    office.load(notify=f"{{url: '{office.hook.url}', severity: critical}}")
    for period in (30, 14):
        office.receive(LAB.sweep(office.now, period_days=period))
        assert office.news() == []


def test_a_waiver_is_no_fix_and_its_lapse_is_news(told):
    told.load(waiver(told.now + HOUR))
    assert told.news() == ["lab-07 sweep_skipped waived"]
    assert told.hook.messages[-1]["text"].startswith("Waived, not fixed")
    told.wait(HOUR)
    assert told.news() == SKIPPED


def test_a_fault_under_a_waiver_is_told_only_when_that_is_withdrawn(office):
    office.load(waiver(office.now + 9 * DAY))
    office.receive(LAB.skip(office.now))
    assert office.news(2 * DAY) == []
    office.load()
    assert office.news() == SKIPPED


def test_a_holiday_neither_fixes_a_fault_nor_repeats_it(told):
    told.wait(20 * DAY)
    (verdict,) = loading.verdicts(told.database, told.now).values()
    assert (verdict.findings[0].severity, told.news()) == ("info", [])
    told.receive(LAB.skip(told.now))
    assert told.news() == []
    told.wait(20 * DAY)
    told.receive(LAB.sweep(told.now))
    assert told.news() == CLEARED


def test_a_finding_that_ends_while_the_machine_is_silent_is_not_called_fixed(office):
    office.load("policy: {period_days: 14, idle_after_days: 3}")
    office.receive(LAB.sweep(office.now, period_days=1, transcripts_deleted=5))
    assert "lab-07 early_deletion critical" in office.news()
    office.wait(8 * DAY)
    assert office.news() == ["lab-07 early_deletion quiet"]


def test_a_machine_that_cannot_be_judged_is_not_fixed(told, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(work, "_play", lambda *args: 1 / 0)
        told.receive(LAB.sweep(told.now))
        assert told.news() == []
    told.wait(HOUR)
    assert told.news() == CLEARED


@pytest.mark.parametrize("sweeps", [True, False])
def test_a_third_day_of_use_waits_for_its_terminal_to_sweep(office, sweeps):
    for _ in range(3):
        office.wait(DAY)
        office.receive(LAB.prompt(office.now))
    assert (office.rows(), office.news(SWEEP_WAIT - 1)) == (1, [])
    office.receive(*[LAB.sweep(office.now)] * sweeps)
    assert office.news(7) == ([] if sweeps else ["lab-07 sweep_silent critical"])


def test_a_session_whose_events_come_late_is_given_a_minute_for_the_rest(office):
    office.wait(5 * DAY)
    office.receive(*(LAB.prompt(office.now - HOUR - days * DAY) for days in range(3)))
    assert office.news(50) == []
    office.receive(LAB.sweep(office.now - 50 * MINUTE))
    assert (office.news(), office.rows()) == ([], 0)


@pytest.mark.parametrize(("period", "is_told"), [(365, False), (14, True), (None, True)])
def test_a_session_under_a_new_profile_gets_time_to_sweep(office, period, is_told):
    office.load(LONGER)
    office.receive(LAB.sweep(office.now))
    office.wait(HOUR)
    moved = Laptop(host="lab-07", team="legal")
    office.receive(moved.prompt(office.now))
    assert (office.rows(), office.news(20 * MINUTE + 6)) == (1, [])
    office.receive(*[moved.sweep(office.now, period_days=period)] * bool(period))
    assert office.news(30 if period else 5 * MINUTE) == ["lab-07 period_mismatch critical"] * is_told


def test_a_laptop_that_was_away_when_the_minimum_rose_gets_time_to_sweep_when_it_is_back(office):
    office.receive(LAB.sweep(office.now))
    office.wait(10 * DAY)
    office.load("policy: {period_days: 90}")
    office.wait(DAY)
    office.receive(LAB.prompt(office.now))
    assert office.news(11 * MINUTE) == []
    office.receive(LAB.sweep(office.now, period_days=90))
    assert (office.news(HOUR), office.rows()) == ([], 0)


def test_a_period_that_is_too_short_is_told_within_two_minutes(office):
    other = Laptop("u2", "lab-08")
    office.receive(LAB.sweep(office.now - HOUR), other.sweep(office.now - 1), LAB.sweep(office.now, period_days=7))
    assert office.news(70) == ["lab-07 period_mismatch critical"]
    office.load("policy: {period_days: 30}")
    assert office.news(70) == ["lab-08 period_mismatch critical"]


def test_a_webhook_hears_of_its_groups_and_of_a_machine_that_joins_one(office):
    office.load(LONGER, f"{{url: '{office.hook.url}', groups: [legal]}}")
    office.receive(LAB.skip(office.now))
    assert office.news(2 * DAY) == []
    office.receive(Laptop(host="lab-07", team="legal").skip(office.now))
    assert office.news() == SKIPPED


def test_an_installation_that_merges_into_another_is_not_fixed(office):
    office.receive(LAB.skip(office.now - 9), Laptop(host="renamed").skip(office.now))
    assert office.news() == [*SKIPPED, "renamed sweep_skipped critical"]
    for host in ("lab-07", "renamed"):
        office.now += 1
        office.receive(Laptop(host=host, **{"host.id": "4C4C4544-0042-3510-8051-B4C04F564433"}).skip(office.now))
    assert len(loading.verdicts(office.database, office.now)) == 1
    assert (office.news(), office.rows()) == (["renamed sweep_skipped merged"], 1)


def test_a_new_webhook_hears_nothing_old_nor_of_its_end(office):
    office.load(notify="")
    office.receive(LAB.skip(office.now))
    loading.store(office.database, [Laptop("u2", "imported").skip(office.now)])  # and not yet judged
    office.now += 1
    office.load()
    office.receive(LAB.skip(office.now))
    assert office.news() == []
    office.receive(LAB.sweep(office.now))
    assert office.news() == []


def test_a_rebuild_announces_nothing_old_and_misses_nothing_new(told, monkeypatch):
    with monkeypatch.context() as patch:  # an earlier release, without this rule
        patch.setitem(RULES, "period_mismatch", RULES["period_mismatch"]._replace(check=lambda snapshot: ()))
        told.receive(Laptop("u2", "old").sweep(told.now, period_days=30), Laptop("u3", "new").sweep(told.now))
    told.wait(HOUR)
    rejudge(told.database, told.now)
    told.receive(Laptop("u3", "new").sweep(told.now - 5, period_days=30))
    assert told.news() == ["new period_mismatch warning"]


def test_evidence_that_is_hours_late_is_news_but_an_import_of_last_week_is_not(office):
    office.wait(30 * DAY)
    office.receive(LAB.skip(office.now - 20 * HOUR), Laptop("u2", "imported").skip(office.now - 5 * DAY))
    assert office.news() == SKIPPED


def test_a_deadline_that_passed_in_a_long_outage_is_still_news(office):
    office.load(waiver(office.now + HOUR))
    office.receive(LAB.skip(office.now))
    office.wait(4 * DAY)
    assert office.news() == SKIPPED


def test_a_machine_that_is_pruned_leaves_no_notification_and_is_not_fixed(told):
    told.wait(1_000 * DAY)
    told.receive(*(Laptop(f"fine-{n}").sweep(told.now) for n in range(3)))  # they vouch for the date
    assert told.rows() == 1
    prune(told.database, told.config.storage, told.now)
    assert (told.rows(), told.news()) == (0, [])


def test_a_migration_announces_nothing_old(tmp_path, hooks):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((DATA / "stores/0001.sql").read_text())
    with closing(open_database(str(tmp_path / "old.db"))) as database:
        office = Office(database, hooks())
        office.now = story.time(3)
        adopt_rules(database, office.now)
        office.load()
        verdicts = loading.verdicts(database, office.now).values()
        assert any(office.now - DAY < it.since < office.now for verdict in verdicts for it in verdict.findings)
        assert (office.news(), office.rows()) == ([], 0)
