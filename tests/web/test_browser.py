"""The fleet's page, and what all pages share, in Chromium."""

import contextlib
import sqlite3
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sweepwatch.assets import runbooks
from sweepwatch.times import iso, iso_day
from sweepwatch.verdicts import Reason
from tests.lab import quarter
from tests.lab.otlp import Laptop, together
from tests.lab.programs import eventually
from tests.lab.server import Server, fetch
from tests.lab.webhook import Hook
from tests.web.looking import (
    PHONE,
    ago,
    choose,
    fits,
    follow,
    names,
    on_first_screen,
    open_machine,
    search,
    text,
    texts,
)

pytestmark = pytest.mark.slow

CONFIG = """
policy: {period_days: 14}
groups: [{name: R&D, match: {team: rd}}]
waivers: [{match: {host.name: [excused, half]}, rule: sweep_errors, owner: it, reason: disk, expires: 2100-01-01}]
inventory: {file: ../machines.csv}
"""


def history(age_days):
    return {"exposure.history.files": 1, "exposure.history.bytes": 9, "exposure.history.oldest_at": int(ago(age_days))}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """70 installations, of which the 60 labs pass. Three of those were failing until 3 days ago."""
    folder = tmp_path_factory.mktemp("fleet")
    (folder / "machines.csv").write_text(f"host,Last Check-in\nunseen,\ncut-off,{iso(ago(1))}\n")
    server = Server(folder / "server", CONFIG).start()
    labs = [Laptop(f"u{n}", f"lab-{n:02}", team="rd") for n in range(60)]
    for days in (9, 3, 0):
        server.send(together(*(it.sweep(ago(days), error_count=int(days == 9 and n < 3)) for n, it in enumerate(labs))))
    blip, half, stray = Laptop("b", "blip"), Laptop("h", "half"), Laptop("s", "stray")
    server.send(
        Laptop("z", "zed", team="rd").skip(),
        Laptop("y", "why").skip(reason="user_source_disabled"),
        blip.sweep(ago(1)),
        blip.skip(),
        half.sweep(period_days=30, error_count=1),
        stray.sweep(),
        stray.scan(stray_copy=1, symlinked_project=1, **history(400)),
        labs[0].scan(**history(20)),
        Laptop("e", "excused").sweep(error_count=1),
        Laptop("n", "new").prompt(),
        Laptop("q", "quiet").skip(ago(12)),
        Laptop("c", "cut-off").sweep(ago(12)),
    )
    yield server.settle()
    server.stop()
    assert "Traceback" not in server.log, server.log


def test_the_first_screen_tells_how_the_fleet_is_doing(page, fleet):
    page.goto(fleet.read_url)
    assert text(page, "h1") == "85% verified"
    assert text(page, "#verified p").startswith("60 of 70 machines passing")
    assert text(page, "#trend .pill") == "down 7 points in a week"  # from 58 of 63
    days = [it.get_attribute("title") for it in page.locator(".columns div").all()]
    assert (len(days), days[0]) == (30, f"{iso_day(ago(29))}: 2 unverified")
    assert days[-8] == f"{iso_day(ago(7))}: 4 failing, 1 unverified, 58 passing"
    assert days[-1] == f"{iso_day(ago(0))}: 5 failing, 1 waived, 3 unverified, 1 idle, 60 passing"
    assert text(page, "#contact .figure") == "2"
    assert text(page, "#text").startswith("Oldest text 400 days On stray, of 2 scanned.")
    assert text(page, "#periods .figure") == "91% on policy"
    assert texts(page, "#periods .row") == ["14 days 64", "unknown 5", "30 days 1 off policy 1"]
    assert texts(page, ".notice") == []
    for part in ("input", "h1", ".chart", "#causes .row", "#contact", "#managed", "#text", "#periods"):
        assert on_first_screen(page, part), part


def test_a_cause_is_one_row_in_plain_words_and_the_commonest_is_first(page, fleet):
    page.goto(fleet.read_url)
    rows = texts(page, "#causes .row")
    assert rows[0] == "The sweep is skipped 2 critical 3"  # of two reasons and two severities
    assert "Old text lies where no sweep reaches 1" in rows  # two findings on one machine
    assert "_" not in text(page, "main")


@pytest.mark.parametrize("query", ["", "?group=R%26D"])
def test_each_count_is_the_length_of_the_list_that_it_opens(page, fleet, query):
    page.goto(f"{fleet.read_url}/{query}")
    counts = page.eval_on_selector_all("a.row", "rows => rows.map(it => [it.href, it.querySelector('b').innerText])")
    assert len(counts) >= 10
    for url, count in counts:
        page.goto(url)
        assert (text(page, "h1").split()[0], len(names(page))) == (count, min(int(count), 50)), url


def test_an_admin_filters_pages_and_searches(page, fleet):
    page.goto(fleet.read_url)
    assert names(page)[:2] == ["why", "zed"]
    choose(page, "Group", "R&D")
    assert text(page, "h1") == "98% verified in R&D"
    follow(page, page.get_by_role("link", name="Next"))
    assert names(page) == [f"lab-{n}" for n in range(49, 60)]
    search(page, "LAB-4")
    assert names(page) == [f"lab-{n}" for n in range(40, 50)]
    follow(page, page.get_by_role("link", name="Clear"))
    choose(page, "Period", "30 days")
    assert names(page) == ["half"]
    assert [it["host"] for it in fleet.installations(period_days=30)] == ["half"]
    assert len(fleet.installations(period_days="unknown")) == 5
    assert {fleet.get(f"/api/v1/installations?period_days={it}").status for it in ("x", 0, "9" * 30)} == {400}


def test_after_back_the_filters_match_the_list(page, fleet):
    page.goto(f"{fleet.read_url}/?q=zed")
    search(page, "lab-1")
    choose(page, "Cause", "The sweep is skipped")
    assert names(page) == []
    page.go_back()
    assert (texts(page, ".chip"), texts(page, "[aria-current]"), len(names(page))) == (["search: lab-1"], ["All"], 10)
    page.go_back()
    assert (page.get_by_role("searchbox").input_value(), names(page)) == ("zed", ["zed"])


def test_choosing_a_group_keeps_the_reason(page, fleet):
    page.goto(f"{fleet.read_url}/?reason=settings_unknowable")
    assert names(page) == ["zed", "blip", "quiet"]
    choose(page, "Group", "R&D")
    assert names(page) == ["zed"]


def test_the_filter_of_a_user_id_link_shows_and_can_be_removed(page, fleet):
    open_machine(page, fleet, "zed")
    follow(page, page.get_by_role("link", name="z", exact=True))
    assert (texts(page, ".chip"), names(page)) == (["user.id: z"], ["zed"])
    follow(page, page.locator(".chip"))
    assert len(names(page)) == 50


def test_an_unknown_group_is_said_to_be_unknown(page, fleet):
    assert page.goto(f"{fleet.read_url}/?group=R%26E").status == 404
    assert "no group named 'R&E'; there are R&D, default" in text(page, "main")


def test_each_reason_has_plain_words_and_an_explanation(page, fleet):
    for reason in Reason:
        page.goto(f"{fleet.read_url}/?reason={reason}")
        assert " " in text(page, ".chip b"), reason
        assert text(page, "h1 + p").endswith(".")


def test_on_a_phone_search_comes_first_and_its_result_is_on_screen(page, fleet):
    page.goto(fleet.read_url)
    assert fits(page, PHONE)
    assert on_first_screen(page, "input")
    for key in ("Tab", "Tab", *"zed"):
        page.keyboard.press(key)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert (names(page), on_first_screen(page, "#list tbody tr"), fits(page, PHONE)) == (["zed"], True, True)
    page.locator(".menu summary").first.click()
    assert page.locator(".menu[open] div").bounding_box()["x"] >= 0


def test_on_a_phone_no_page_overflows(page, fleet):
    machines = [f"installations/{it['id']}" for it in fleet.installations(group="default")]
    for path in ("connect", "?group=default", *machines, *(f"runbooks/{name}" for name in runbooks())):
        assert page.goto(f"{fleet.read_url}/{path}").ok
        assert fits(page, PHONE), path
        assert page.eval_on_selector_all("pre, table", "all => all.every(it => it.scrollWidth <= it.clientWidth)"), path


def test_the_chosen_status_shows_its_focus(page, fleet):
    page.goto(f"{fleet.read_url}/?status=failing")
    chosen, outline = page.locator(".tabs [aria-current]"), "it => getComputedStyle(it).outlineStyle"
    assert (chosen.inner_text(), chosen.evaluate(outline)) == ("Failing", "none")
    page.locator(".tabs a").first.focus()
    page.keyboard.press("Tab")
    assert chosen.evaluate(outline) == "solid"


@pytest.fixture
def prefixed(fleet):
    """The fleet's address behind a proxy that serves it under /tools/sw/."""

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            inside = self.path.removeprefix("/tools/sw")
            status, headers, body = fleet.get(inside) if inside != self.path else (502, {}, b"left the app")
            self.send_response(status)
            self.send_header("Content-Type", headers.get("Content-Type", "text/plain"))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        yield f"http://127.0.0.1:{proxy.server_port}/tools/sw/"
        proxy.shutdown()


@pytest.mark.parametrize("path", ["nothing", "a/b/c/", "a%2Fb", "installations/x", "runbooks/x", "?page=x"])
def test_a_wrong_address_gives_a_page_that_leads_back_under_a_prefix(page, prefixed, path):
    assert page.goto(prefixed + path).status == (400 if "?" in path else 404)
    follow(page, page.get_by_role("link", name="Back to the fleet"))
    assert (page.url, text(page, "h1")) == (prefixed, "85% verified")


def test_no_link_leaves_the_prefix(page, prefixed, fleet):
    machine = f"installations/{fleet.installations(host='zed')[0]['id']}"
    for path in ("", "?rule=sweep_skipped", "connect", machine, "runbooks/SweepwatchNoSweeps"):
        page.goto(prefixed + path)
        urls = page.eval_on_selector_all("a, form", "all => all.map(it => it.href || it.action)")
        assert [url for url in urls if not url.startswith(prefixed)] == []
    assert fetch(prefixed + "api/v2/nothing").json() == {"error": "there is nothing at this address"}


def test_while_the_store_cannot_write_every_page_says_so_and_shows_no_green(page, serve):
    server = serve("policy: {period_days: 14}")
    server.send(Laptop(host="lab").sweep())

    def colour():
        page.goto(server.read_url)
        return page.locator(".bar .passing").evaluate("it => getComputedStyle(it).backgroundColor")

    server.settle()
    green = colour()
    with contextlib.closing(sqlite3.connect(server.db, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert server.post(Laptop(host="lab").skip()).status == 503
        assert colour() != green
        assert "The store can't write" in text(page, "[role=alert]")
        open_machine(page, server, "lab")
        follow(page, page.get_by_role("alert").get_by_role("link", name="Runbook"))
        assert text(page, "h1") == "SweepwatchStoreDown"
    eventually(lambda: colour() == green)


def test_groups_without_a_period_or_without_members_are_named(page, serve):
    server = serve("groups: [{name: hold, match: {team: lgeal}, policy: {period_days: 3650}}]")
    server.send(Laptop(host="lab", team="legal").sweep())
    page.goto(server.settle().read_url)
    unbound, empty = texts(page, ".notice")
    assert unbound.startswith("No period is required in default,")
    assert empty.startswith("No machine is in hold.")
    assert texts(page, "#groups tbody tr")[0] == "hold 3,650 days no members"


def test_a_change_of_period_shows_how_far_it_has_got(page, serve):
    server, labs = serve("policy: {period_days: 30}"), [Laptop(f"u{n}", f"lab-{n}") for n in range(4)]
    server.send(*(it.sweep(ago(1), period_days=30) for it in labs))
    page.goto(server.settle().read_url)
    assert text(page, "#periods p + p") == "4 of 4 use their group's period."
    assert server.reload("policy: {period_days: 14}")
    server.send(labs[0].sweep())
    page.goto(server.settle().read_url)
    assert text(page, "#periods p + p") == f"1 of 4 use their group's period. It last changed on {iso_day(ago(0))}."
    assert texts(page, "#periods .row") == ["30 days 3 off policy 3", "14 days 1"]


def test_trouble_with_the_configuration_shows(page, serve, tmp_path):
    def notices():
        page.goto(first.read_url)
        return texts(page, ".notice b")

    config, inventory = "{policy: {period_days: %d}, inventory: {file: ../machines.csv}}", tmp_path / "machines.csv"
    inventory.write_text("host\na\nb\nc\nd\ne\n")
    first = serve(config % 14)
    first.send(Laptop(host="a").sweep())
    first.settle()
    assert notices() == []
    inventory.write_text("host\na\n")
    assert first.reload()
    shrunk = "The inventory lost many rows at once"
    assert notices() == [shrunk]
    serve(config % 30, db=first.db)
    eventually(lambda: notices() == ["This server's configuration is superseded.", shrunk])
    assert not first.reload("policy: [")
    assert notices()[0] == "The configuration could not be reloaded,"


def test_a_failing_webhook_shows_without_its_address(page, serve):
    with contextlib.closing(Hook()) as hook:
        hook.status = 404
        server = serve(f"notify: [{{url: '{hook.url}'}}]\npolicy: {{period_days: 14}}")
        server.send(Laptop(host="lab").skip())
        server.settle()
        [notice] = eventually(lambda: page.goto(server.read_url) and texts(page, ".notice"))
    assert notice.startswith("Webhook 1 is failing: HTTP 404.")
    assert hook.url not in page.content()


def test_a_fleet_that_has_all_retired_claims_nothing(page, serve):
    server = serve("policy: {period_days: 14}")
    server.send(Laptop(host="gone").sweep(ago(200)))
    page.goto(server.settle().read_url)
    assert (text(page, "h1"), text(page, "#text .figure")) == ("No live machine", "Unknown")
    search(page, "gone")
    assert "idle retired" in text(page, "#list tbody")


def test_names_stay_text(page, serve):
    server, long = serve(), "x" * 400
    laptop = Laptop(quarter.MARKUP, quarter.MARKUP, **{"user.email": f"\N{RIGHT-TO-LEFT OVERRIDE}{long}"})
    server.send(laptop.skip(), laptop.scan(**history(9)))
    page.goto(server.settle().read_url)
    assert (page.locator("img").count(), fits(page, PHONE)) == (0, True)
    search(page, quarter.MARKUP)
    assert (page.get_by_role("searchbox").input_value(), text(page, ".chip b")) == (quarter.MARKUP, quarter.MARKUP)
    follow(page, page.locator("#list .who a"))
    assert page.title().startswith(quarter.MARKUP)
    assert (page.locator("img").count(), f"\\u202e{long}" in texts(page, "dd"), fits(page, PHONE)) == (0, True, True)
