"""The pages' own queries, on each kind of database."""

from collections import Counter

import pytest

from sweepwatch.evidence import Sweep
from sweepwatch.judge.prune import prune
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.queries import listing, machine, overview
from sweepwatch.store.queries.filters import Filters
from sweepwatch.store.queries.scope import Scope
from sweepwatch.times import DAY, HOUR
from tests.lab import loading, story
from tests.lab.otlp import Laptop

FIRST, DAYS = 20_000, 20
CONFIG = """
policy: {period_days: 14, retire_after_days: 10}
groups: [{name: web, match: {team: web}}]
inventory: {file: machines.csv}
"""


def at(day, hour=9):
    return (FIRST + day) * DAY + hour * HOUR


@pytest.fixture
def stored(database):
    """A laptop that fails on and off, one that turns up late, and two that retire, of which one is listed."""
    save_config(database, story.config(CONFIG, **{"machines.csv": "host\nlisted\nlate\n"}), at(-1))
    flaky, late = Laptop("f", "flaky", team="web"), Laptop("l", "late")
    history = {"exposure.history.files": 1, "exposure.history.bytes": 9}
    requests = [flaky.sweep(at(n, 23.99), error_count=n % 2, transcripts_deleted=n) for n in range(DAYS)]
    requests += [Laptop("a", "listed").sweep(at(0)), Laptop("b", "unlisted").sweep(at(1, 0))]
    requests += [late.sweep(at(17), period_days=30), late.scan(at(17), **history, **{"exposure.history.oldest_at": 99})]
    loading.store(database, requests)
    return database


@pytest.mark.parametrize("group", ["", "web"])
def test_each_day_of_the_chart_is_what_the_page_showed_as_that_day_ended(stored, group):
    shown = []
    for day in range(DAYS):
        verdicts = loading.verdicts(stored, at(day + 1, 0) - 1).values()
        shown.append(Counter(it.status for it in verdicts if group in ("", it.group)))
    with stored.reading() as connection:
        scope = Scope(connection, sees_holds=False)
        assert overview.statuses_by_day(scope, range(FIRST + 2, FIRST + DAYS), group) == shown[2:]


def test_causes_text_and_evidence(stored):
    by_host = {it.installation.host: it.installation for it in loading.verdicts(stored, at(DAYS)).values()}
    with stored.reading() as connection:
        scope = Scope(connection, sees_holds=False)
        assert overview.leading_causes(scope, "") == [("period_mismatch", 1, 0), ("sweep_errors", 1, 0)]
        assert overview.oldest_text(scope, "") == (1, [(99, "history")], by_host["late"].id)
        assert overview.oldest_text(scope, "web") == (0, [], None)
        assert [listing.count(scope, Filters(period_days=it)) for it in ("14", "30", "unknown")] == [2, 1, 0]
        flaky = listing.find(scope, by_host["flaky"].id)
        starts = range(0, machine.count_readings(scope, flaky), 7)
        facts = [fact for start in starts for fact in machine.evidence(scope, flaky, 7, start)]
        assert facts == machine.evidence(scope, flaky, 1000, 0)
    assert [it.transcripts_deleted for it in facts if isinstance(it, Sweep)] == list(range(DAYS))[::-1]


def test_pruning_runners_does_not_change_the_chart(database):
    config = story.config("policy: {period_days: 14}\ngroups: [{name: ci, match: {team: ci}, ephemeral: true}]")
    save_config(database, config, at(-1))
    laptops = [Laptop(f"u{n}").sweep(at(day), error_count=n % 2) for n in range(6) for day in range(DAYS)]
    loading.store(database, [*laptops, *(Laptop(f"r{day}", team="ci").sweep(at(day)) for day in range(DAYS))], config)
    loading.judge(database, at(DAYS))
    assert prune(database, config.storage, at(DAYS)) > 0
    with database.reading() as connection:
        chart = overview.statuses_by_day(Scope(connection, sees_holds=False), range(FIRST, FIRST + DAYS), "")
    assert chart == [{"passing": 3, "failing": 3}] * DAYS


@pytest.mark.parametrize(
    ("words", "hosts"),
    [
        ("macbook pro", ["rins-macbook-pro"]),
        ("Rin\N{RIGHT SINGLE QUOTATION MARK}s", ["rins-macbook-pro"]),
        ("o\N{RIGHT SINGLE QUOTATION MARK}neil macbook", ["macbook-air"]),
        ("zoe.example.com", ["zoe"]),
        ("zoe.ann@example.com", []),
        ("jose", ["lab-3"]),
        ("Jose\N{COMBINING ACUTE ACCENT}", ["lab-3"]),
        ("ZOË", ["zoe"]),
        ("10.0.0.5", []),
        ("'", ["macbook-air"]),
        ("%", []),
        ("a " * 400, []),
    ],
    ids=lambda value: str(value)[:24],
)
def test_search(database, words, hosts):
    laptops = [Laptop(f"u{n}", host) for n, host in enumerate(["rins-macbook-pro", "zoe", "10"])]
    laptops.append(Laptop("o", "macbook-air", **{"user.email": "o'neil@example.com"}))
    laptops.append(Laptop("j", "lab-3", **{"user.email": "josé@example.org"}))
    loading.store(database, [laptop.sweep(at(0)) for laptop in laptops])
    loading.judge(database, at(1))
    with database.reading() as connection:
        found = listing.walk(Scope(connection, sees_holds=False), Filters(q=words))
        assert [verdict.installation.host for verdict in found] == hosts
