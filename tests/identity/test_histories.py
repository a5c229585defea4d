"""Each history of data/cases, in several orders of arrival. fleets.yaml describes their format."""

import json
import random
import time

import pytest

from sweepwatch.auth.reader import Reader
from sweepwatch.store.configuration.save import save_config
from sweepwatch.times import DAY, iso_day
from sweepwatch.web import api
from sweepwatch.web.site import Site
from tests.lab import loading, story
from tests.lab.histories import CASES, check, configuration, requests
from tests.lab.server import sweepwatch


def check_report(expected, db, now):
    days = [iso_day(now - days_ago * DAY) for days_ago in expected["report"]]
    span = ["--from", days[0], "--to", days[1]] if days else []
    ran = sweepwatch("report", "--db", db, *span, "--format=json", *expected.get("flags", ()))
    report = json.loads(ran.stdout)
    check(expected, report["installations"])
    if "answer" in expected:
        assert (report["summary"].get("holds") or {}).get("answer") == expected["answer"]
    if "exit" in expected:
        assert ran.returncode == expected["exit"], ran.stderr


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["story"])
def test_a_history_gets_its_verdicts_from_a_server_though_it_arrives_jumbled(case, serve, tmp_path):
    now = time.time() - 1
    server, sent = serve(configuration(case, now, tmp_path)), list(requests(case, now))
    for n, (_, request) in enumerate(random.Random(1).sample(sent, len(sent))):
        server.send(json.loads(request))
        if n == len(sent) // 2:  # so that the rest arrives after a verdict
            server.settle()
    for expected in case["expect"]:
        if "report" in expected:
            check_report(expected, server.settle().db, now)
        else:
            check(expected, server.settle().installations())


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["story"])
def test_a_history_gets_its_verdicts_when_judged_after_each_event(case, reverse, store, tmp_path):
    now = time.time() - 1
    loaded = story.config(configuration(case, now, tmp_path))
    save_config(store, loaded, now)
    for _, request in sorted(requests(case, now), reverse=reverse):
        loading.store(store, [json.loads(request)], loaded)
        loading.judge(store, time.time())
    for expected in (it for it in case["expect"] if "report" not in it):
        listed = Site(store).render(api.installations, {}, Reader("counsel", sees_holds=True))
        check(expected, json.loads(listed)["installations"])
