import pytest
from sqlalchemy import select, update

from sweepwatch.config import Storage
from sweepwatch.evidence import Sweep
from sweepwatch.judge.commands import rejudge
from sweepwatch.judge.compare import misjudged
from sweepwatch.judge.prune import claim_pruning, prune
from sweepwatch.store import tables
from sweepwatch.store.maintenance.upgrade import snapshot
from sweepwatch.store.sealing.verify import differences
from tests.lab.fleet import Fleet
from tests.lab.loading import facts, judge, senders
from tests.lab.otlp import Laptop
from tests.lab.programs import eventually
from tests.lab.story import FOURTEEN, time

CONFIG = "policy: {period_days: 14}\ngroups: [{name: ci, match: {host.name: runner-*}, ephemeral: true}]"


def pruned(fleet, day, newest=None, keep_days=400):
    """Three other machines have reported lately."""
    fleet.send(*(Laptop(f"witness-{n}").prompt(time(newest or day)) for n in range(3))).verdicts(day)
    return prune(fleet.database, Storage(keep_days=keep_days), time(day))


def hosts(database):
    return {sender.source.host for sender in senders(database)} - {""}


def test_evidence_goes_after_400_days_but_an_open_finding_keeps_its_start_through_a_rebuild(database):
    fleet = Fleet(database).send(*(Laptop(host="a").skip(time(day)) for day in range(0, 501, 5)))
    assert pruned(fleet, 500) == 2 * 19
    rejudge(database, time(500))
    (after,) = (it for it in fleet.verdicts(500).values() if it.findings)
    assert (after.findings[0].since, after.sweeps) == (time(0), 101 - 19)
    assert pruned(fleet, 500) == 0


def test_a_machine_goes_whole_once_no_kept_day_shows_it_unless_the_inventory_lists_it(database):
    fleet = Fleet(database, CONFIG, "host\nlisted")
    fleet.send(*(Laptop(host, host).sweep(time(day)) for host, day in (("gone", 0), ("listed", 0), ("retired", 100))))
    before = fleet.report(500, 899)
    pruned(fleet, 900)
    assert hosts(database) == {"listed", "retired"}
    assert fleet.report(500, 899) == before


def test_a_backup_has_no_free_pages_of_pruned_evidence(store, tmp_path):
    fleet = Fleet(store).send(*(Laptop().sweep(time(day), files_retained_fresh=987654) for day in range(300)))
    fleet.send(Laptop().sweep(time(350)), Laptop().sweep(time(600)))
    pruned(fleet, 800)
    snapshot(store, tmp_path / "backup.db")
    assert (tmp_path / "backup.db").read_bytes().count(b"987654") == 0


def test_runners_leave_the_views_in_a_day_and_the_store_in_a_week(database):
    fleet = Fleet(database, CONFIG).send(
        *(Laptop(f"id{age}", f"runner-{age}").sweep(time(500 - age)) for age in (0, 2, 8))
    )
    fleet.send(*(Laptop("lasting", "runner-desk").sweep(time(day)) for day in (480, 490)))
    assert fleet.on(500) == ["runner-0: passing"]
    pruned(fleet, 500)
    assert hosts(database) == {"runner-0", "runner-2", "runner-desk"}


def test_a_clock_that_is_500_days_ahead_costs_no_evidence(database):
    fleet = Fleet(database).send(*(Laptop(host="a").skip(time(day)) for day in range(10)))
    fleet.send(Laptop("as wrong", "b").sweep(time(510)))
    assert pruned(fleet, 510, newest=9) == 0
    assert len(facts(database, Sweep)) == 11
    assert "a: failing sweep_skipped" in fleet.on(10)


def test_one_replica_prunes_and_a_wrong_clock_does_not_put_it_off(database):
    assert [claim_pruning(database, now, 100) for now in (1000, 1001, 9000, 1100)] == [True, False, True, True]


def assert_verifies(database, day):
    with database.reading() as connection:
        assert list(differences(connection)) == []
    assert misjudged(database, time(day)) == []


def test_a_laptop_that_left_the_inventory_long_ago_goes_and_its_row_never_turns_into_a_machine(database):
    fleet = Fleet(database, FOURTEEN, "host\nleaver\nstays").send(Laptop("u1", "leaver").sweep(time(0)))
    fleet.load(5, FOURTEEN, "host\nstays")
    pruned(fleet, 900)
    assert hosts(database) == set()
    assert_verifies(database, 900)
    rejudge(database, time(900))
    assert "leaver" not in {verdict.installation.host for verdict in fleet.verdicts(900, live=False).values()}
    assert "leaver" not in {record["host"] for record in fleet.report(1, 4, now=900).values()}


def test_two_names_that_prove_to_be_clones_after_a_pruning_each_keep_their_last_sweep(store):
    first, second = (Laptop("image", host, **{"host.id": "a1", "os.type": "linux"}) for host in ("first", "second"))
    fleet = Fleet(store, "policy: {period_days: 14, idle_after_days: 30}")
    fleet.send(*(first.sweep(time(day)) for day in range(4)), first.prompt(time(3.5)))
    fleet.send(*(second.sweep(time(day)) for day in range(4, 21)))
    assert pruned(fleet, 20, keep_days=12)
    fleet.send(first.prompt(time(12)), first.prompt(time(13)))  # 8 days late, it shows that the first name lives on
    by_host = {verdict.installation.host: verdict for verdict in fleet.verdicts(20).values()}
    assert (by_host["first"].findings, by_host["first"].last_sweep_at) == ((), time(3))


def test_an_idle_machine_is_not_played_on_from_a_checkpoint_before_its_base(store):
    fleet = Fleet(store).send(*(Laptop(host="idle").skip(time(day)) for day in range(5)))
    assert pruned(fleet, 40, keep_days=10)
    assert_verifies(store, 200)


PRESERVE = (
    FOURTEEN + "\ngroups: [{name: kept, match: {host.name: a}, policy: {period_days: {min: 1825}, preserve: true}}]"
)
HOLD = FOURTEEN + "\nholds: [{name: case-9, match: {host.name: a}, min_period_days: 1825}]"
RELEASED = HOLD.replace("1825}", "1825, released: settled}")


@pytest.mark.parametrize("keeping", [PRESERVE, HOLD], ids=["preserve", "hold"])
def test_time_under_preserve_or_a_hold_stays_whole_until_keep_days_after_it_ends(database, keeping):
    def sweep_days():
        return [(sweep.at - time(0)) / 86_400 for sweep in facts(database, Sweep)]

    fleet, laptop = Fleet(database), Laptop(host="a")
    fleet.send(*(laptop.sweep(time(day)) for day in (1, 2, 3)))
    fleet.load(5, keeping)
    fleet.send(laptop.sweep(time(10), transcripts_deleted=40))
    fleet.send(*(laptop.sweep(time(day), period_days=1825) for day in (20, 30, 590)))
    before = fleet.stored(500)
    pruned(fleet, 500)
    assert sweep_days() == [3, 10, 20, 30, 590]
    assert fleet.stored(500)["findings"] == before["findings"] != []

    fleet.load(600, FOURTEEN if keeping == PRESERVE else RELEASED)
    fleet.send(*(laptop.sweep(time(day)) for day in (601, 900, 999)))
    pruned(fleet, 999)
    assert sweep_days()[:4] == [3, 10, 20, 30]
    assert_verifies(database, 999)
    pruned(fleet, 1002)
    assert not {3, 20, 30} & set(sweep_days())
    assert_verifies(database, 1002)


def test_a_profile_that_came_before_its_hold_is_kept_with_it(store):
    fleet, laptop = Fleet(store), Laptop(host="a")
    fleet.send(*(laptop.sweep(time(day), period_days=1825) for day in (6, 7, 8, 9)))
    fleet.load(10, HOLD)
    fleet.send(laptop.sweep(time(499), period_days=1825))
    pruned(fleet, 500)
    assert len(facts(store, Sweep)) == 5


def test_a_pruned_hold_still_says_which_evidence_to_hide(store):
    fleet, laptop = Fleet(store, HOLD), Laptop(host="a")
    fleet.send(laptop.scan(time(1), period_days=1825))
    fleet.load(10, RELEASED)
    fleet.send(*(laptop.sweep(time(day)) for day in (11, 12, 500)))
    before = fleet.stored(500)["holds"]
    assert pruned(fleet, 500)
    assert fleet.stored(500)["holds"] == before != []
    assert_verifies(store, 500)


@pytest.mark.parametrize("keeping", [PRESERVE, HOLD], ids=["preserve", "hold"])
def test_a_kept_machine_that_fell_silent_years_ago_stays(store, keeping):
    fleet = Fleet(store, keeping).send(*(Laptop(host="a").sweep(time(day), period_days=1825) for day in (0, 1)))
    pruned(fleet, 2_000)
    assert len(facts(store, Sweep)) == 2


def test_a_held_machine_keeps_the_check_ins_that_its_past_verdicts_rest_on(store):
    fleet = Fleet(store, HOLD).send(Laptop(host="a").sweep(time(0), period_days=1825))
    for day in (10, 15, 20):
        fleet.load(day, HOLD, f"host,Last Check-in\na,2026-01-{day + 4}\nb,2026-01-{day + 4}")
    pruned(fleet, 500)
    with store.transaction() as connection:
        assert len(connection.execute(select(tables.check_ins)).all()) == 3 + 1
    assert_verifies(store, 500)


@pytest.mark.parametrize("judged_since", [False, True])
def test_one_unreadable_fact_stops_only_its_own_pruning_and_shows(database, caplog, judged_since):
    fleet = Fleet(database).send(*(Laptop(host, host).sweep(time(day)) for host in "abc" for day in (0, 1, 2, 499)))
    fleet.send(*(Laptop(f"witness-{n}").prompt(time(500)) for n in range(3))).verdicts(500)
    damaged_day = 499 if judged_since else 1  # the newer one is not read by pruning, but it voids the stored history
    damaged = tables.facts.c.sender == 2, tables.facts.c.at == time(damaged_day), tables.facts.c.kind == "sweep"
    with database.transaction() as connection:
        body = connection.scalar(select(tables.facts.c.body).where(*damaged))
        connection.execute(update(tables.facts).where(*damaged), {"body": "{"})
    if judged_since:
        rejudge(database, time(500))
        judge(database, time(500))
    prune(database, Storage(), time(500))
    assert [sender.sweeps for sender in senders(database)[:3]] == [2, 4, 2]
    assert (database.revisions().fully_pruned_at, "could not be pruned" in caplog.text) == (0, True)

    with database.transaction() as connection:
        connection.execute(update(tables.facts).where(*damaged), {"body": body})
    rejudge(database, time(501))
    assert pruned(fleet, 501)
    assert database.revisions().fully_pruned_at == time(501)


def test_the_server_exports_when_pruning_last_went_well(serve, store):
    pruned(Fleet(store), 5)
    server = serve(FOURTEEN, db=store.location)
    eventually(lambda: server.metric("last_prune_success_timestamp_seconds") == time(5))


def test_a_runner_that_a_kept_day_counted_as_a_laptop_stays(store):
    fleet = Fleet(store).send(Laptop("early", "runner-early").sweep(time(480)))
    fleet.load(485, CONFIG)
    fleet.send(Laptop("late", "runner-late").sweep(time(486)))
    pruned(fleet, 500)
    assert hosts(store) == {"runner-early"}
