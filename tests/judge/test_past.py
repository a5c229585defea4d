"""Evidence is dated, so that the past holds still."""

import time as clock

from sweepwatch.times import MINUTE
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN, SECOND, time

LEGAL = FOURTEEN + "\ngroups: [{name: legal, match: {team: legal}, policy: {period_days: {min: 1825}}}]"
legal, web, neither = Laptop(team="legal"), Laptop(team="web"), Laptop()


def rules(report):
    return [finding[0] for row in report.values() for finding in row["findings"]]


def groups(fleet, *days):
    return [next(iter(fleet.verdicts(day).values())).group for day in days]


def test_an_early_deletion_stays_in_its_report_when_the_team_changes_again(database):
    fleet = Fleet(database, LEGAL).send(legal.sweep(time(0), period_days=1825), web.sweep(time(5)))
    fleet.send(legal.sweep(time(10), period_days=1825), legal.sweep(time(15), transcripts_deleted=80))
    before = fleet.report(8, 22)
    assert "early_deletion" in rules(before)
    assert fleet.send(web.sweep(time(60))).report(8, 22, now=61) == before


def test_a_deletion_is_judged_by_the_attributes_that_came_with_it(store):
    fleet = Fleet(store, LEGAL).send(
        *(it.prompt(time(n / 10)) for it, n in ((legal, 0), (web, 1), (web, 3), (legal, 4)))
    )
    assert "early_deletion" in fleet.send(legal.sweep(time(0.2), transcripts_deleted=1)).on(1)[0]


def test_web_legal_web_within_an_hour_leaves_it_in_web(serve):
    server, now = serve(LEGAL), clock.time()
    for laptop, group in ((web, "default"), (legal, "legal"), (web, "default"), (legal, "legal"), (web, "default")):
        server.send(laptop.prompt((now := now + 1) - MINUTE))
        assert [it["group"] for it in server.settle().installations()] == [group]


def test_an_attribute_lapses_a_week_after_the_first_use_without_it(store):
    fleet = Fleet(store, LEGAL).send(legal.prompt(time(0)), neither.scan(time(1)), neither.prompt(time(20)))
    assert groups(fleet, 19, 27 - SECOND, 27) == ["legal", "legal", "default"]
    assert groups(fleet.send(legal.prompt(time(28))), 50) == ["legal"]


def test_an_early_deletion_tells_its_total_and_its_first_day(store):
    fleet = Fleet(store, LEGAL)
    for day, deleted in enumerate([840] + [2] * 9):
        (verdict,) = fleet.send(legal.sweep(time(day), transcripts_deleted=deleted)).verdicts(day).values()
    message = verdict.findings[0].message
    assert message.startswith("From 2026-01-05 to 2026-01-14, 10 sweeps deleted 858 transcripts")
    assert message.index("fix the period") < message.index("backup made before 2026-01-05")


def test_a_longer_period_that_the_next_sweep_meets_at_once_is_left_out_of_reports(store):
    fleet = Fleet(store, LEGAL).send(web.sweep(time(0)), legal.prompt(time(2 - 60 * SECOND)))
    assert fleet.on(2) == ["None: failing period_mismatch"]
    (row,) = fleet.send(legal.sweep(time(2 + 60 * SECOND), period_days=1825)).report(0, 2).values()
    assert (row["outcome"], row["findings"], {day[0] for day in row["days"]}) == ("verified", [], {"passing"})


def test_an_idle_machine_keeps_the_finding_that_was_open_when_it_went_quiet(store):
    fleet = Fleet(store, LEGAL).send(legal.sweep(time(0), transcripts_deleted=1))
    (during,), (after,) = (fleet.verdicts(day).values() for day in (1, 30))
    assert during.quiet_finding is None
    assert after.quiet_finding[:3] == ("early_deletion", None, "critical")


def test_a_backdated_policy_does_change_the_past(store):
    fleet = Fleet(store).send(*(neither.sweep(time(day)) for day in range(10)))
    assert rules(fleet.report(0, 9)) == []
    fleet.load(10, "policy: {period_days: 7, effective_from: 2026-01-10}")
    assert [finding[3] for row in fleet.report(0, 9).values() for finding in row["findings"]] == [time(5)]


def test_a_server_that_began_without_a_policy_dates_its_first_policy_and_waiver(store):
    fleet = Fleet(store, "").send(*(neither.sweep(time(day), period_days=90, error_count=1) for day in range(4)))
    waiver = "{match: {user.id: u1}, owner: o, reason: r, expires: 2027-01-01}"
    fleet.load(3, f"policy: {{period_days: 14, effective_from: 2026-01-07}}\nwaivers: [{waiver}]")
    (row,) = fleet.report(0, 3).values()
    assert [day[0] for day in row["days"]] == ["failing", "failing", "failing", "waived"]
    assert [(it[0], it[3]) for it in row["findings"]] == [("sweep_errors", time(0)), ("period_mismatch", time(2))]
