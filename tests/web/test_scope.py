"""What each kind of reader gets from the queries, on each kind of database."""

import re
from contextlib import closing
from functools import partial

import pytest

from sweepwatch.auth import Reader
from sweepwatch.evidence import Sweep
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.store.queries import listing, machine, overview
from sweepwatch.store.queries.filters import Filters
from sweepwatch.store.queries.scope import Scope, count_hold_findings
from sweepwatch.times import day_of
from sweepwatch.web import api, metrics, pages
from sweepwatch.web.site import Site
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.programs import ROOT
from tests.lab.story import FOURTEEN, time

HOLD = FOURTEEN + "\nholds: [{name: case-9, match: {host.name: held}, min_period_days: 1825}]"
RELEASED = HOLD.replace("1825", "1825, released: settled")
HELD, OTHER = Laptop("h", "held"), Laptop("o", "other")
SERVING = pages.Serving("./", "http://127.0.0.1:4318", False, True, False, True)
OLD_TEXT = {"exposure.history.files": 1, "exposure.history.bytes": 9, "exposure.history.oldest_at": 99}


def ordinary_views(fleet, day, monkeypatch):
    fleet.verdicts(day)
    monkeypatch.setattr("sweepwatch.web.site.time.time", lambda: time(day))
    render = partial(Site(fleet.database).render, reader=Reader("", sees_holds=False))
    scrape = render(metrics.gauges, {"max_series": "100"}).decode().splitlines()
    views = [
        sorted(line for line in scrape if "hold_findings" not in line),
        render(api.summary, {}),
        render(api.installations, {}),
        render(partial(api.work_list_part, "", None), {}),
        render(partial(pages.connect, SERVING), {}),
        *(render(partial(pages.fleet, SERVING), query) for query in ({}, {"q": "e"}, {"rule": "period_mismatch"})),
    ]
    monkeypatch.undo()
    return views


@pytest.mark.parametrize("others", [[], [OTHER.sweep(time(3), error_count=1)]], ids=["alone", "in a fleet"])
def test_to_an_ordinary_reader_the_fleet_is_just_as_if_the_held_machine_had_never_existed(
    database, tmp_path, monkeypatch, others
):
    with_it = Fleet(database).send(
        *others, *(HELD.sweep(time(day)) for day in range(5)), HELD.scan(time(4), **OLD_TEXT)
    )
    with_it.load(5, HOLD)
    with closing(open_database(str(tmp_path / "without.db"))) as another:
        without_it = Fleet(another).send(*others)
        assert ordinary_views(with_it, 6, monkeypatch) == ordinary_views(without_it, 6, monkeypatch)
    with database.reading() as connection:
        assert count_hold_findings(connection) == {("period_mismatch", "critical"): 1}
        counsel = Scope(connection, sees_holds=True)
        assert [verdict.holds for verdict in listing.walk(counsel, Filters(hold="case-9"))] == [("case-9",)]
        assert overview.hold_counts(counsel, "") == {"case-9": (1, 0, 1)}
        assert [tally.hold_days for tally in overview.tallies(counsel) if tally.hold_days] == [1825]


def test_a_machine_that_shows_again_has_no_past_from_its_long_profile_to_the_end_of_the_hold(database):
    periods = {0: 14, 1: 14, 2: 1825, 4: 1825, 6: 1825, 7: 14, 8: 14}
    fleet = Fleet(database)
    fleet.load(3.5, HOLD)
    fleet.load(5.5, RELEASED)
    fleet.send(*(HELD.sweep(time(day + 0.5), period_days=period) for day, period in periods.items()))
    [id] = fleet.verdicts(9)
    days = range(day_of(time(0)), day_of(time(9)))

    def past(sees_holds):
        with database.reading() as connection:
            scope = Scope(connection, sees_holds=sees_holds)
            found = listing.find(scope, id)
            history = scope.history(found.family, id, time(0), time(9))
            return {
                "periods": [fact.period_days for fact in machine.evidence(scope, found, 50, 0) if type(fact) is Sweep],
                "findings": [phase.value.rule for phase in history.phases],
                "failed": any(interval.value.status == "failing" for interval in history.states),
                "chart": [counts.total() for counts in overview.statuses_by_day(scope, days, "")],
                "phases": [phase.phase for phase in machine.hold_phases(scope, found)],
            }

    assert past(sees_holds=False) == {
        "periods": [14, 14, 14, 14],
        "findings": [],
        "failed": False,
        "chart": [1, 1, 0, 0, 0, 0, 0, 1, 1],
        "phases": [],
    }
    assert past(sees_holds=True) == {
        "periods": list(periods.values())[::-1],
        "findings": ["period_mismatch"],
        "failed": True,
        "chart": [1] * 9,
        "phases": ["released", "held"],
    }


@pytest.mark.parametrize("sign", ["sweep", "scan"])
@pytest.mark.parametrize("day", [5, 20], ids=["at once", "once it is quiet"])
def test_a_machine_that_comes_back_by_one_kind_of_evidence_shows_no_other_from_the_hold(store, monkeypatch, sign, day):
    fleet = Fleet(store)
    fleet.load(1, HOLD)
    fleet.load(3, RELEASED)
    fleet.send(
        HELD.sweep(time(0)),
        HELD.start(time(2), '{"cleanupPeriodDays":1825}'),
        HELD.sweep(time(2), period_days=1825, transcripts_deleted=3, error_count=1),
        HELD.scan(time(2), period_days=1825, managed="managed", **OLD_TEXT),
        getattr(HELD, sign)(time(4)),
    )
    [id] = fleet.verdicts(day)
    monkeypatch.setattr("sweepwatch.web.site.time.time", lambda: time(day))
    for view in (api.installation, partial(pages.installation, SERVING)):
        shown = Site(store).render(view, {"id": id}).decode()
        assert re.findall(r".{,80}(?:1,?825|case-9|3 transcripts|1 error|sweep_errors|oldest_age)", shown) == []


def test_no_view_or_query_goes_around_the_scope():
    """These tables say nothing of a machine until they are joined to one of the scope's."""
    harmless = {"senders", "matches", "inventory_details"}
    package = ROOT / "collector/sweepwatch"
    files = [*package.glob("web/*.py"), *package.glob("store/queries/*.py")]
    # The reports read history.py. They leave out every machine that was hidden at some time in their range.
    for file in (file for file in files if file.name not in ("scope.py", "history.py")):
        source = file.read_text()
        assert set(re.findall(r"\btables\.(\w+)", source)) <= harmless, file.name
        assert not re.search(r"store\.tables|\bhistories\b", source), file.name
