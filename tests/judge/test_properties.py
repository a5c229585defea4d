import asyncio
import random
from operator import itemgetter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweepwatch.config import Storage
from sweepwatch.judge.commands import rejudge
from sweepwatch.judge.compare import misjudged
from sweepwatch.judge.prune import prune
from sweepwatch.receiver.writer import Writer
from sweepwatch.store.sealing.verify import differences
from sweepwatch.times import DAY, iso_day
from tests.lab.fleet import Fleet
from tests.lab.loading import decode, judge
from tests.lab.otlp import Laptop, protobuf
from tests.lab.story import MONDAY, time
from tests.lab.strategies import CONFIG, DAYS, requests

INVENTORIES = (
    None,
    "host,team\nlab-07,\nlab-08,web",
    "host,serial,owner\nlab-07,,a@example.com\nother,s9,b@example.com",
)
CHANGES = (CONFIG, CONFIG.replace("max: 30", "max: 14"), CONFIG.replace("team: web", "team: legal"))
few = settings(max_examples=25)


def through_writers(fleet, sent, after_each=lambda at: None):
    """Two replicas take turns, and each skips what it believes is stored."""

    def failed(error):
        raise error

    async def send():
        writers = [Writer(fleet.database, lambda sweeps: None, failed) for _ in range(2)]
        for n, (at, request) in enumerate(sent):
            writer, entries = writers[n % 3 % 2], decode(request, fleet.config).entries
            await writer.write(entries, 100)
            after_each(at)
        for writer in writers:
            await writer.flush()

    asyncio.run(send())


@few
@given(requests(), st.integers(), st.lists(st.tuples(*map(st.sampled_from, (CHANGES, INVENTORIES))), max_size=3))
def test_judging_step_by_step_equals_a_rebuild(fresh, sent, seed, changes):
    fleet, chance, clock = Fleet(fresh(), CONFIG, INVENTORIES[seed % 3]), random.Random(seed), [time(0)]
    sent.sort(key=lambda it: it[0] + chance.choice([0, 0, 0, 3 * DAY]))  # mostly in order

    def judge_and_perhaps_reload(at):
        clock.append(max(clock[-1] + 1, at))
        if changes and chance.random() < 0.2:
            fleet.load((clock[-1] - MONDAY) / DAY, *changes.pop())
        judge(fleet.database, clock[-1])

    through_writers(fleet, sent, judge_and_perhaps_reload)
    for day in (DAYS + 1, DAYS + 9, DAYS + 100):
        step_by_step = fleet.stored(day)
    rejudge(fleet.database, time(day))
    assert fleet.stored(day) == step_by_step


HOLDS = (
    "",
    "holds: [{name: case-9, match: {host.name: lab-07}, min_period_days: 90}]",
    "holds: [{name: case-9, match: {owner: '*@example.com'}, except: {team: web}, min_period_days: 30}]",
    "holds: [{name: case-9, match: {team: legal}, except: {host.name: lab-08}, min_period_days: 90}]",
    "holds: [{name: case-9, match: {team: legal}, min_period_days: 90, released: settled}]",
)
POLICIES = (*CHANGES, CONFIG.replace("{min: 30}", "{min: 30}, preserve: true"))
CHECKED_IN = "host,owner,Last Check-in\nlab-07,a@example.com,{day}\nlab-08,,{day}"


@pytest.mark.slow
@settings(max_examples=20)
@given(requests(), st.integers(), st.sampled_from([3, 12]))
def test_with_pruning_holds_new_inventories_and_late_evidence_it_still_verifies(fresh, sent, seed, keep_days):
    fleet, chance = Fleet(fresh(), CONFIG, INVENTORIES[seed % 3]), random.Random(seed)
    arrivals = [(at + chance.choice([0, 0, 0, 8 * DAY]), request) for at, request in sent]
    arrivals += [(time(day), None) for day in (DAYS + 9, DAYS + 20, DAYS + 500)]
    for step, (at, request) in enumerate(sorted(arrivals, key=itemgetter(0))):
        now = at + step
        if request:
            fleet.send(request)
        if chance.random() < 0.2:
            inventory = chance.choice([*INVENTORIES, CHECKED_IN.format(day=iso_day(now))])
            fleet.load((now - MONDAY) / DAY, chance.choice(POLICIES) + chance.choice(HOLDS), inventory)
        if not request or chance.random() < 0.2:
            fleet.send(*(Laptop(f"witness-{n}").prompt(now) for n in range(3)))
            judge(fleet.database, now)
            prune(fleet.database, Storage(keep_days=keep_days), now)
            assert fleet.database.revisions().fully_pruned_at == now
        judge(fleet.database, now)
        if not request:
            step_by_step = fleet.stored((now - MONDAY) / DAY)
            rejudge(fleet.database, now)
            assert fleet.stored((now - MONDAY) / DAY) == step_by_step
    with fleet.database.reading() as connection:
        assert list(differences(connection)) == []
    assert misjudged(fleet.database, now) == []


def without_ids(report):
    """Of several installations under one `user.id`, the first to arrive gets the plain id."""
    return sorted(map(repr, report.values()))


@few
@given(requests(), st.integers())
def test_order_repetition_and_replica_change_no_verdict(fresh, sent, seed):
    once, jumbled, chance = Fleet(fresh(), CONFIG), Fleet(fresh(), CONFIG), random.Random(seed)
    once.send(*map(itemgetter(1), sent))
    again = sent + [(at, protobuf(request)) for at, request in chance.choices(sent, k=len(sent))]
    chance.shuffle(again)
    through_writers(jumbled, again)
    assert jumbled.on(DAYS) == once.on(DAYS)
    for day in range(0, DAYS, 7):
        assert without_ids(jumbled.report(day, day, now=DAYS)) == without_ids(once.report(day, day, now=DAYS))


@few
@given(requests(), st.integers(0, DAYS - 1), st.sampled_from(INVENTORIES))
def test_later_evidence_and_inventories_change_no_past_report(fresh, sent, last, inventory):
    fleet = Fleet(fresh(), CONFIG, INVENTORIES[1])
    sent.sort(key=itemgetter(0))  # since ids go by the order of arrival
    fleet.send(*(request for at, request in sent if at < time(last + 1)))
    before = fleet.report(0, last)
    fleet.load(last + 1, CHANGES[1], inventory)
    fleet.send(*(request for at, request in sent if at >= time(last + 1)))
    assert fleet.report(0, last, now=DAYS + 10) == before


@few
@given(requests(), st.integers(1, DAYS))
def test_pruning_changes_no_verdict_and_no_report_on_the_days_that_are_kept(fresh, sent, keep_days):
    whole, pruned = Fleet(fresh(), CONFIG), Fleet(fresh(), CONFIG)
    for fleet in (whole, pruned):
        fleet.send(*map(itemgetter(1), sent), *(Laptop(f"witness-{n}").sweep(time(DAYS)) for n in range(3)))
        judge(fleet.database, time(DAYS + 0.5))
    prune(pruned.database, Storage(keep_days=keep_days), time(DAYS + 0.5))
    rejudge(pruned.database, time(DAYS + 0.5))
    for day in (DAYS + 1, DAYS + 20):
        assert pruned.report(DAYS - keep_days, day - 1) == whole.report(DAYS - keep_days, day - 1)
        assert [it._replace(sweeps=0) for it in pruned.verdicts(day).values()] == [
            it._replace(sweeps=0) for it in whole.verdicts(day).values()
        ]
