"""Each history of data/cases, through the real Collector and directly."""

import json
import time
from collections import defaultdict
from contextlib import closing

import pytest
from google.protobuf.json_format import MessageToDict

from sweepwatch.auth.reader import Reader
from sweepwatch.receiver.body import SIGNALS
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.web import api
from sweepwatch.web.site import Site
from tests.lab import loading, story
from tests.lab.collector import Collector, Tap
from tests.lab.histories import CASES, configuration, requests
from tests.lab.otlp import together

pytestmark = pytest.mark.slow


def history(case, now):
    return together(*(json.loads(text) for _, text in requests(case, now)))


@pytest.fixture(scope="module")
def now():
    return time.time() - 1


@pytest.fixture(scope="module")
def forwarded(tmp_path_factory, now):
    """What one Collector passed on of each history, by its story. That travels in a field that sweepwatch ignores."""
    with closing(Tap()) as tap:
        collector = Collector(tmp_path_factory.mktemp("collector"), tap.url)
        try:
            collector.start()
            for case in CASES:
                resources = history(case, now)["resourceLogs"]
                collector.send({"resourceLogs": [{**resource, "schemaUrl": case["story"]} for resource in resources]})
        finally:
            collector.stop()
    by_story = defaultdict(lambda: {"resourceLogs": []})
    for _, body in tap.requests:
        for resource in MessageToDict(SIGNALS["logs"].request.FromString(body))["resourceLogs"]:
            by_story[resource["schemaUrl"]]["resourceLogs"].append(resource)
    return by_story


def verdicts(path, config, request, now):
    with closing(open_database(str(path))) as store:
        save_config(store, config, now)
        loading.store(store, [request], config)
        loading.judge(store, now + 1)
        return json.loads(Site(store).render(api.installations, {}, Reader("counsel", True)))["installations"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["story"])
def test_a_history_gets_the_same_verdicts_through_the_collector(case, forwarded, now, tmp_path):
    config = story.config(configuration(case, now, tmp_path))
    direct = verdicts(tmp_path / "direct.db", config, history(case, now), now)
    assert verdicts(tmp_path / "behind.db", config, forwarded[case["story"]], now) == direct
