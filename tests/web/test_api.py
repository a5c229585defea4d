import asyncio
import time
from functools import partial

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from prometheus_client.parser import text_string_to_metric_families

from sweepwatch.auth.reader import ORDINARY_READER
from sweepwatch.server.health import Health
from sweepwatch.server.routes import ROUTES
from sweepwatch.server.views import READER, Views
from sweepwatch.store import StoreError
from sweepwatch.web import api, metrics
from sweepwatch.web.site import Site
from tests.lab.otlp import Laptop, together
from tests.lab.server import Server

CONFIG = """
policy: {period_days: 14}
groups: [{name: 'web "1"', match: {team: web}}]
limits: {installation_series: 20}
"""
SKIPPED_AT = int(time.time()) - 60


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    running = Server(tmp_path_factory.mktemp("server"), CONFIG).start()
    running.empty = running.get("/metrics").body.decode()
    healthy = [Laptop(f"u{n}", f"lab-{n}", team="web", **{"user.email": f"{n}@example.com"}).sweep() for n in range(25)]
    running.send(together(*healthy), Laptop("broken").skip(SKIPPED_AT), Laptop("odd", 'a"b\n/c@d').sweep(error_count=1))
    yield running.settle()
    running.stop()


def test_an_installation_as_the_interface_gives_it(server):
    (found,) = server.installations(user_id="broken")
    expected = {"user_id": "broken", "host": None, "group": "default", "status": "failing", "reason": None, "sweeps": 1}
    since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(SKIPPED_AT))
    finding = {"rule": "sweep_skipped", "reason": "settings_unknowable", "severity": "critical", "since": since}
    assert expected.items() <= found.items()
    assert finding.items() <= found["findings"][0].items()
    assert server.get(f"/api/v1/installations/{found['id']}").json() == found


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"status": ""}, 27),
        ({"status": "failing"}, 2),
        ({"group": 'web "1"'}, 25),
        ({"rule": "sweep_errors"}, 1),
        ({"rule": "sweep_errors", "reason": "settings_unknowable"}, 0),
        ({"host": "LAB-7.example.com"}, 1),
        ({"q": "24@EXAMPLE"}, 1),
    ],
)
def test_filters(server, filters, count):
    assert len(server.installations(**filters)) == count


@pytest.mark.parametrize("order", ["id", "worst"])
def test_paging_gives_each_once(server, order):
    assert server.installations(limit=4, order=order) == server.installations(order=order)
    assert server.installations(limit=5, status="passing", order=order) == server.installations(
        status="passing", order=order
    )


@pytest.mark.parametrize("query", ["limit=0", "limit=1001", "limit=ten", "status=red", "rule=x", "stauts=failing"])
def test_a_bad_parameter_is_an_error_and_not_an_empty_list(server, query):
    reply = server.get(f"/api/v1/installations?{query}")
    assert (reply.status, list(reply.json())) == (400, ["error"])


def test_the_summary_and_an_unknown_id(server):
    assert server.get("/api/v1/summary").json()["statuses"] == {
        "failing": 2,
        "waived": 0,
        "unverified": 0,
        "idle": 0,
        "passing": 25,
    }
    assert server.get("/api/v1/installations/absent").status == server.get("/installations/absent").status == 404


def test_every_family_is_declared_from_the_start_and_known_series_start_at_zero(server):
    before, after = (
        list(text_string_to_metric_families(it)) for it in (server.empty, server.get("/metrics").body.decode())
    )
    assert [family.name for family in before] == [family.name for family in after]
    for family in before:
        if family.name in ("sweepwatch_installations", "sweepwatch_findings", "sweepwatch_sweeps"):
            assert {(sample.labels["group"], sample.value) for sample in family.samples} == {
                ("default", 0),
                ('web "1"', 0),
            }


def test_named_series_are_capped_with_failing_ones_first_and_hold_no_free_text(server):
    text = server.get("/metrics").body.decode()
    assert 15 < sum('installation="' in line for line in text.splitlines()) <= 20
    assert server.metric("installation_info", status="failing", host="") == 2
    assert server.metric("installation_info") + server.metric("installations_omitted", status="passing") == 27
    assert "@" not in text


def test_the_cap_never_names_an_installation_with_only_some_of_its_findings(serve):
    server = serve(CONFIG)
    server.send(*(Laptop(f"u{n}").sweep(period_days=365, error_count=1, files_past_cutoff=2) for n in range(3)))
    site, seen = Site.open(server.settle().db), set()
    for cap in range(20):
        text = site.render(metrics.gauges, {"max_series": str(cap)}).decode()
        seen.add((text.count("installation_info{"), text.count("installation_finding{")))
    site.database.close()
    assert seen == {(0, 0), (1, 3), (2, 6), (3, 9)}


def test_a_work_list_whose_store_fails_midway_does_not_end_as_if_it_were_whole():
    path, parts = "/api/v1/work-list.csv", [api.WorkListPart("host\r\nlab-1\r\n", next_after=["lab-1"])]

    class FailsAfterOnePart:
        async def call(self, *_):
            if not parts:
                raise StoreError("the database has gone")
            return parts.pop()

    async def handle(request):
        request[READER], views = ORDINARY_READER, Views(FailsAfterOnePart(), Health())
        return await views.answer(request, partial(ROUTES[path], views))

    async def download():
        app = web.Application()
        app.router.add_get(path, handle)
        async with TestClient(TestServer(app)) as client:
            await (await client.get(path)).read()

    with pytest.raises(aiohttp.ClientPayloadError):
        asyncio.run(download())


def test_a_work_list_row_names_a_machine_without_a_host_name_by_what_a_search_finds(serve):
    server = serve("policy: {period_days: 14}")
    server.send(Laptop("5f2c9a71d0e3").skip())
    assert server.settle().get("/api/v1/work-list.csv").body.splitlines()[1].startswith(b"no host (5f2c9a71),")
    assert len(server.installations(q="5f2c9a71")) == 1
