"""How a machine comes under a hold, what that changes, and what alone ends it."""

import pytest
from sqlalchemy import select

from sweepwatch.config import Config
from sweepwatch.judge.commands import rejudge
from sweepwatch.store import tables
from sweepwatch.store.configuration.save import save_config
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.story import FOURTEEN, Story, time

TOO_SHORT, TOO_LONG = "failing: period_mismatch/too_short critical", "failing: period_mismatch/too_long warning"


def hold(match="{host.name: lab-07}", more="", days=1825, policy=FOURTEEN):
    return f"{policy}\nholds: [{{name: case-9, match: {match}, min_period_days: {days}, {more}}}]"


RELEASED = hold(more="released: settled")


def phases(story, day):
    return [(it.phase, it.since, it.why) for it in story.replay().run(time(day)).records["id"].holds.phases]


def test_a_hold_is_critical_at_once_until_the_long_period_shows():
    story = Story(FOURTEEN, (2, hold())).sweeps(1).sweeps(3, period=1825)
    assert [story.on(day) for day in (1.9, 2, 3)] == ["passing", TOO_SHORT, "passing"]
    assert "Deliver managed settings" in story.verdict(2).findings[0].message
    assert [(it.group, it.holds, it.hidden) for it in map(story.verdict, (1.9, 2))] == [
        ("default", (), False),
        ("default", ("case-9",), True),
    ]


def test_a_hold_lifts_the_limit_on_the_age_of_text_and_no_advice_deletes():
    history = {"history": {"files": 1, "bytes": 1, "oldest_at": time(-90)}}
    story = Story(hold(policy="policy: {period_days: 14, max_text_age_days: 30}"))
    (finding,) = story.scans(1, period=1825, exposure=history, stray_copy=1, used=1).verdict(1).findings
    assert (finding.rule, finding.fix_by) == ("unswept_files", "admin")
    assert "delete nothing" in finding.message
    assert "delete them" not in finding.message


def test_a_shorter_hold_does_not_lower_the_minimum_of_a_group_that_preserves():
    story = Story(hold(days=365, policy="policy: {period_days: {min: 1825}, preserve: true}")).sweeps(1, period=365)
    assert story.on(1) == TOO_SHORT


def test_after_a_release_the_long_period_or_the_usual_one_passes_for_the_days_of_grace():
    story = Story(hold(), (2, RELEASED)).sweeps(1, 3, 5, 8, period=1825)
    assert [story.on(day) for day in (2, 8.99, 9)] == ["passing", "passing", TOO_LONG]
    assert (story.verdict(9).holds, story.verdict(9).hidden) == ((), True)
    assert Story(hold(), (2, RELEASED)).sweeps(1, period=1825).sweeps(3, period=90).on(3) == TOO_LONG


def test_a_machine_shows_again_with_its_usual_period_and_without_the_holds_findings():
    story = Story(hold(), (3, RELEASED)).sweeps(1, transcripts_deleted=9).sweeps(2, 4, period=1825)
    story.sweeps(5, transcripts_deleted=400)
    assert (story.verdict(4).hidden, story.on(4)) == (True, "failing: early_deletion critical")
    assert (story.verdict(5).hidden, story.on(5)) == (False, "passing")


def test_the_usual_period_from_before_the_release_does_not_end_the_hiding():
    story = Story(hold(), (3, RELEASED)).sweeps(2, 4)
    assert [story.verdict(day).hidden for day in (3.5, 4)] == [True, False]


def test_a_fault_that_only_evidence_from_the_hold_shows_is_a_doubt_and_then_a_new_finding():
    story = Story(hold(), (2, RELEASED)).sweeps(1, period=1825).scans(1.5, period=1825, stray_copy=1).sweeps(3)
    assert story.on(3) == "unverified: policy_changed"
    assert story.verdict(3).last_scan_at is None
    (finding,) = story.scans(4, stray_copy=1).verdict(4).findings
    assert finding.since == time(4)


@pytest.mark.parametrize(("placed", "hidden_from"), [(5, 1.9), (20, 20)])
def test_a_long_profile_that_came_within_the_days_of_grace_before_its_hold_is_hidden_too(placed, hidden_from):
    story = Story(FOURTEEN, (placed, hold())).sweeps(1).starts(1.9, period=1825).sweeps(2, 4, 19, period=1825)
    resumed = story.replay(story.replay().checkpoint(time(placed - 1))).run(time(placed))
    assert [it.hidden_from for it in resumed.records["id"].holds.phases] == [time(hidden_from)]


@pytest.mark.parametrize(
    ("policy", "usual"),
    [("{period_days: {min: 7}}", {"period": 14}), ("{period_days: 30}", {"period": 30, "default": True})],
    ids=["no maximum", "the default"],
)
def test_the_hiding_ends_when_the_long_period_has_gone_and_no_sooner(policy, usual):
    story = Story(hold(policy=f"policy: {policy}"), (2, f"policy: {policy}")).sweeps(1, 3, period=1825)
    assert [story.sweeps(4, **usual).verdict(day).hidden for day in (3, 4)] == [True, False]


def test_a_held_machine_never_retires():
    assert [Story(text).sweeps(1, period=1825).verdict(900).retired for text in (hold(), FOURTEEN)] == [False, True]


@pytest.mark.parametrize(
    ("later", "why"),
    [
        (RELEASED, "The hold was released: settled"),
        (FOURTEEN, "The hold was removed."),  # as format 0004 stored it
        (hold("{team: legal}", "except: {host.name: lab-07}"), "An exception was made for it."),
        (hold("{team: sales}"), "The hold was changed, and no longer fits it."),
        (hold("{team: [legal, sales]}"), None),  # what it joined by
        (hold("{team: web}"), None),  # what it is now
    ],
)
def test_only_the_configuration_ends_a_hold(later, why):
    story = Story(hold("{team: legal}"), (20, later)).sends(1, 1, team="legal").sends(2, 19, team="web")
    story.sweeps(1, 2, 19, period=1825)
    assert story.verdict(19).holds == ("case-9",)
    assert story.verdict(20).holds == (() if why else ("case-9",))
    released = [("released", time(20), why)] if why else []
    assert phases(story, 20) == [("held", time(1), "It was first seen with team legal."), *released]


def test_a_machine_that_stayed_by_what_it_is_now_cannot_slip_out_later():
    story = Story(hold("{team: legal}"), (3, hold("{team: web}"))).sweeps(1, 2, 4, period=1825)
    story.sends(1, 1, team="legal").sends(2, 2, team="web").sends(4, 4, team="sales")
    assert story.verdict(5).holds == ("case-9",)


def test_a_hold_that_is_placed_again_says_so():
    story = Story(FOURTEEN, (2, hold()), (3, RELEASED), (4, hold())).sweeps(1, period=1825)
    placed = "The hold was placed, and matched host.name lab-07."
    assert [(phase, why) for phase, _, why in phases(story, 5)] == [
        ("held", placed),
        ("released", "The hold was released: settled"),
        ("held", placed),
    ]


def test_a_new_name_of_a_held_machine_is_held_though_it_never_matched(store):
    fleet = Fleet(store, hold("{team: legal}")).send(Laptop(host="a", team="legal").sweep(time(0), period_days=1825))
    fleet.send(Laptop(host="a", team="web").sweep(time(1), period_days=1825))
    fleet.send(Laptop(host="b", team="web").sweep(time(2), transcripts_deleted=5))
    verdicts = {it.installation.host: it for it in fleet.verdicts(30).values()}
    assert [verdicts[host].holds for host in "ab"] == [("case-9",)] * 2


def test_an_excepted_name_beside_a_held_one_is_never_hidden(store):
    fleet = Fleet(store, hold("{team: legal}", "except: {host.name: b}"))
    fleet.send(*(Laptop(host=host, team="legal").sweep(time(day)) for day, host in enumerate("ab")))
    assert {it.installation.host: it.hidden for it in fleet.verdicts(2).values()} == {"a": True, "b": False}


@pytest.mark.parametrize("reports", [True, False])
@pytest.mark.parametrize("later", ["mac,tam", "other,tam"], ids=["reissued", "removed"])
def test_a_hold_outlasts_the_row_that_it_matched(store, later, reports):
    fleet = Fleet(store, hold("{owner: rin}"), "host,owner\nmac,rin")
    if reports:
        fleet.send(Laptop(host="mac").sweep(time(0), period_days=1825))
    fleet.load(1, hold("{owner: rin}"), f"host,owner\n{later}")
    (machine,) = (it for it in fleet.verdicts(200).values() if it.installation.host == "mac")
    assert (machine.holds, machine.hidden) == (("case-9",), True)


def test_a_machine_that_never_reported_shows_again_at_its_release(store):
    fleet = Fleet(store, hold("{owner: rin}"), "host,owner\nmac,rin")
    fleet.load(1, RELEASED, "host,owner\nmac,rin")
    assert [it.hidden for it in fleet.verdicts(1).values()] == [False]


def test_a_hold_on_a_store_in_use_runs_from_its_loading_and_a_start_without_a_file_ends_none(database):
    fleet = Fleet(database).send(Laptop(host="lab-07").sweep(time(0), transcripts_deleted=3))
    fleet.load(1, hold())
    assert "stays in force" in " ".join(save_config(database, Config(), time(2))[1])
    assert fleet.on(3) == ["lab-07: failing period_mismatch"]
    with database.transaction() as connection:
        assert connection.execute(select(*tables.holds.c["name", "phase", "since"])).all() == [
            ("case-9", "held", time(1))
        ]


def test_a_released_machine_stays_hidden_when_it_gains_a_name_beside_a_held_relative(store):
    def laptop(host, **more):
        return Laptop(host=host, team="legal", **more)

    fleet = Fleet(store, hold("{team: legal}"))
    fleet.send(laptop("a").sweep(time(0), period_days=1825), laptop("b").sweep(time(1), period_days=1825))
    fleet.load(2, hold("{team: legal}", "except: {host.name: b}"))
    fleet.send(laptop("b", **{"host.serial": "C02AAA111"}).scan(time(3), period_days=1825))
    (excepted,) = (it for it in fleet.verdicts(4).values() if it.installation.host == "b")
    assert (excepted.holds, excepted.hidden, excepted.status) == ((), True, "passing")


def test_a_name_left_behind_under_a_hold_hides_nothing_that_comes_after_the_usual_period(store):
    fleet = Fleet(store, hold("{team: legal}"))
    fleet.send(*(Laptop(host=host, team="legal").sweep(time(day), period_days=1825) for day, host in enumerate("ab")))
    fleet.load(2, RELEASED)
    fleet.send(Laptop(host="b").sweep(time(3)), Laptop(host="b", **{"host.serial": "C02AAA111"}).skip(time(50)))
    fleet.send(Laptop(host="c").skip(time(51)))
    hidden = {it.installation.host: it.hidden for it in fleet.verdicts(52, live=False).values()}
    assert hidden == {"a": True, "b": False, "c": False}


def test_a_new_name_of_a_released_machine_is_hidden_while_it_has_the_long_period(store):
    fleet = Fleet(store, hold()).send(Laptop(host="lab-07").sweep(time(0), period_days=1825))
    fleet.load(1, RELEASED)
    fleet.send(Laptop(host="cafe").sweep(time(2), period_days=1825))
    assert [it.hidden for it in fleet.verdicts(3).values()] == [True, True]


@pytest.mark.parametrize(
    ("match", "later", "holds"),
    [
        ("{owner: rin}", "mac,,legal", ("case-9",)),
        ("{team: legal}", "mac,rin,web", ("case-9",)),
        ("{owner: rin}", "mac,tam,legal", ()),  # what reports is the new owner's directory
    ],
)
def test_a_machine_whose_row_changed_before_it_first_reported_is_still_held(store, match, later, holds):
    fleet = Fleet(store, hold(match), "host,owner,team\nmac,rin,legal")
    fleet.load(1, hold(match), f"host,owner,team\n{later}")
    fleet.send(Laptop(host="mac").sweep(time(2), transcripts_deleted=300))
    assert [(it.holds, it.status) for it in fleet.verdicts(3).values()] == [(holds, "failing" if holds else "passing")]


def test_a_removed_row_describes_its_machine_alike_from_a_checkpoint_and_from_the_start(store):
    fleet = Fleet(store, inventory="host,owner\nmac,rin").send(Laptop(host="mac").sweep(time(0)))
    fleet.load(1, inventory="host,owner\nmac,tam")
    fleet.load(2, inventory="host,owner\nother,sam")
    for day in (3.5, 4.5, 5.5):
        step_by_step = fleet.send(Laptop(host="mac").sweep(time(day))).stored(day)
    rejudge(store, time(day))
    assert fleet.stored(day) == step_by_step


def test_a_scan_that_shows_the_long_period_arrive_closes_the_finding():
    story = Story(FOURTEEN, (2, hold())).scans(0.5, used=0.4).sweeps(1).scans(2.5, period=1825, marker=1, used=1)
    assert [story.on(day) for day in (2, 2.5)] == [TOO_SHORT, "passing"]


def test_a_scan_closes_nothing_once_a_sweep_has_ignored_the_period_that_scans_show():
    story = Story(hold()).scans(0.5, period=1825, used=0.4).sweeps(1).scans(1.5, period=1825, marker=1, used=1)
    assert story.on(2) == TOO_SHORT
