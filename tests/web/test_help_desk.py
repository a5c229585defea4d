"""What the help desk does on the pages, in Chromium."""

import csv
import io

import pytest

from sweepwatch.rules import RULES
from sweepwatch.times import HOUR, iso
from tests.lab.otlp import Laptop, together
from tests.lab.server import Server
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
policy: {period_days: 14, require_managed: true}
groups: [{name: ci, match: {team: ci}, ephemeral: true}, {name: web, match: {team: web}}]
holds: [{name: case-9, match: {team: legal}, min_period_days: 1825}]
inventory: ../machines.csv
auth: {read_tokens_file: ../read.tokens, hold_tokens_file: ../hold.tokens}
"""
ZOES = "Zoë\N{RIGHT SINGLE QUOTATION MARK}s MacBook Pro"
INVENTORY = f"""Computer Name,Serial Number,Email,Last Check-in
{ZOES},C02ZOE,zoe.ann@example.com,
cut-off,C02CUT,,{iso(ago(1))}
"""


def managed(laptop, at=None, days=14, **counts):
    start = laptop.start(at, f'{{"cleanupPeriodDays":{days}}}')
    return together(start, laptop.sweep(at, period_days=days, **counts))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Eight laptops, of which two pass. There are also 30 runners, of which one fails, and a held machine."""
    folder = tmp_path_factory.mktemp("help-desk")
    (folder / "machines.csv").write_text(INVENTORY, "utf-8")
    (folder / "read.tokens").write_text("reader")
    (folder / "hold.tokens").write_text("counsel")
    running = Server(folder / "server", CONFIG, read_token="reader").start()
    unmanaged, skipping = Laptop("u", "unmanaged", team="web"), Laptop("s", "skipping")
    reasons = ("settings_unknowable", "settings_invalid_key_set")
    running.send(
        managed(Laptop("z", "dhcp-7", team="web", **{"host.serial": "C02ZOE"})),
        managed(Laptop("y", "zoe")),
        together(unmanaged.start(sources=()), unmanaged.sweep(period_days=30, used_default=True)),
        managed(skipping, ago(21)),
        together(*(skipping.skip(ago(20 - day), reasons[day % 2]) for day in range(21))),
        together(*(skipping.start(ago(20) + hours * HOUR) for hours in range(0, 480, 4))),
        managed(Laptop("f", "formula", **{"user.email": "=1+1"}), error_count=1),
        Laptop("n", "new").prompt(),
        managed(Laptop("q", "quiet"), ago(12)),
        managed(Laptop("c", "cut-off"), ago(12)),
        together(*(managed(Laptop(f"r{n}", "runner", team="ci"), error_count=int(n == 0)) for n in range(30))),
        managed(Laptop("h", "held", team="legal"), days=1825),
    )
    yield running.settle()
    running.stop()
    assert "Traceback" not in running.log, running.log


def test_runners_are_left_out_of_the_share_and_its_chart(page, server):
    page.goto(server.read_url)
    assert text(page, "h1") == "25% verified"
    assert (
        page.locator(".columns div").last.get_attribute("title").endswith("3 failing, 2 unverified, 1 idle, 2 passing")
    )
    assert text(page, ".row.runners") == "Runners left out of the share 1 failing 30"
    assert texts(page, ".notice") == []
    counts = page.eval_on_selector_all("a.row", "rows => rows.map(row => [row.href, row.querySelector('b').innerText])")
    for url, count in counts:
        page.goto(url)
        assert len(names(page)) == int(count), url
    page.goto(f"{server.read_url}/?group=ci")
    assert text(page, "h1") == "Only runners in ci"
    assert server.metric("installations") - server.metric("ephemeral_installations") == 8


def test_a_machine_has_one_cause_in_lists_and_its_page_folds_the_rest_under_it(page, server):
    [machine] = server.installations(host="unmanaged")
    assert [finding["rule"] for finding in machine["findings"]] == ["not_managed", "default_period"]
    page.goto(f"{server.read_url}/?group=web")
    [cause] = texts(page, "#causes .row")
    assert cause.startswith(text(page, "#list .why div"))
    assert text(page, "#list .why small").endswith("fix by admin · 1 more")
    open_machine(page, server, "unmanaged")
    assert texts(page, "section.toned code:visible")[0].startswith("not_managed")
    assert (page.locator("section.toned").count(), text(page, ".fixer")) == (1, "An admin must fix it")
    assert "default_period" not in text(page, "section.toned")
    page.locator(".effect summary").click()
    assert "default_period" in text(page, "section.toned")


def test_the_cause_menu_finds_a_fault_that_is_not_a_machines_leading_one(page, server):
    page.goto(server.read_url)
    choose(page, "Cause", RULES["default_period"].title)
    assert names(page) == ["unmanaged"]


def test_the_managed_share_leaves_runners_out_as_the_summary_does(page, server):
    page.goto(server.read_url)
    assert (text(page, "#managed .figure"), texts(page, "#managed .row")) == ("75%", ["Not managed 1", "Unproven 1"])
    summary = server.get("/api/v1/summary").json()
    assert (sum(summary["statuses"].values()), summary["runners"]) == (8, 30)
    assert sum(sum(group.values()) for group in summary["groups"].values()) == 8


def test_a_machine_that_sends_no_serial_shows_the_inventorys(page, server):
    open_machine(page, server, "cut-off")
    assert "Serial number C02CUT" in text(page, ".halves")
    assert "Serial number unknown" not in text(page, ".halves")


def test_skips_under_changing_reasons_are_as_old_as_the_first(page, server):
    page.goto(f"{server.read_url}/?host=skipping")
    assert text(page, "#list .why small").startswith("critical, 20 days")


def test_sweeps_stand_out_from_repeated_settings_and_a_skipped_one_from_a_complete_one(page, server):
    open_machine(page, server, "skipping")
    assert (page.locator("#facts .trouble").count(), page.locator("#facts .reading").count()) == (21, 1)
    [settings] = [row for row in texts(page, "#facts tr") if "Managed settings" in row]
    assert "121 times, until" in settings
    background = "row => getComputedStyle(row).backgroundColor"
    assert len({page.locator(f"#facts .{kind}").first.evaluate(background) for kind in ("trouble", "reading")}) == 2


@pytest.mark.parametrize(
    "words", ["zoë's", "ZOE's pro", "Zoë\N{RIGHT SINGLE QUOTATION MARK}s mac", "pro\xa0macbook", "zoe.ann@example.com"]
)
def test_search_finds_a_machine_by_its_mdm_name_or_owner_and_shows_that_name(page, server, words):
    page.goto(server.read_url)
    search(page, words)
    assert names(page) == [ZOES]


def test_search_keeps_the_filters_and_offers_to_drop_them(page, server):
    page.goto(f"{server.read_url}/?group=web&status=passing")
    search(page, "zoe")
    assert (names(page), texts(page, ".chip")) == ([ZOES], ["status: passing", "group: web", "search: zoe"])
    search(page, "quiet")
    follow(page, page.get_by_role("link", name="Search the whole fleet"))
    assert names(page) == ["quiet"]


def test_no_filter_moves_the_list_off_the_screen(page, server):
    page.goto(server.read_url)
    choose(page, "Group", "web")
    assert on_first_screen(page, "#list tbody tr")
    choose(page, "Fix by", "An admin must fix it")
    assert (names(page), on_first_screen(page, "#list tbody tr")) == (["unmanaged"], True)
    follow(page, page.get_by_role("link", name="Clear"))
    assert on_first_screen(page, "#list tbody tr")


def test_lost_contact_is_one_list_with_a_runbook(page, server):
    page.goto(server.read_url)
    follow(page, page.locator("#contact .figure a"))
    assert names(page) == ["cut-off", "quiet"]
    follow(page, page.get_by_role("link", name="runbook"))
    assert text(page, "h1") == "SweepwatchLostContact"
    open_machine(page, server, "quiet")
    follow(page, page.get_by_role("link", name="Runbook"))
    assert text(page, "h1") == "SweepwatchLostContact"


def test_a_cause_from_the_menu_replaces_the_one_before(page, server):
    page.goto(f"{server.read_url}/?status=failing&rule=sweep_skipped")
    choose(page, "Cause", "Lost contact")
    assert names(page) == ["cut-off", "quiet"]
    choose(page, "Cause", RULES["not_managed"].title)
    assert "unmanaged" in names(page)


def test_the_work_list_is_the_list_on_the_page_and_leads_back_to_each_machine(page, server):
    page.goto(f"{server.read_url}/?status=failing&ephemeral=false")
    listed = names(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Work list").click()
    assert download.value.suggested_filename.endswith(".csv")
    saved = download.value.path().read_bytes()
    assert saved.startswith(b"\xef\xbb\xbf"), "or Excel would not read it as UTF-8"
    rows = {row["host"]: row for row in csv.DictReader(io.StringIO(saved.decode("utf-8-sig")))}
    assert list(rows) == listed
    assert (rows["formula"]["owner"], rows["unmanaged"]["rule"]) == ("'=1+1", "not_managed")
    assert (rows["skipping"]["fix_by"], rows["skipping"]["since"][:10]) == ("owner", iso(ago(20))[:10])
    page.goto(rows["skipping"]["url"])
    assert text(page, "h1") == "skipping failing"


def test_each_page_tells_who_is_signed_in(page, server):
    for path in ("", "connect", "runbooks/sweep_skipped", "nothing"):
        page.goto(f"{server.read_url}/{path}")
        assert text(page, "#reader") == "Signed in as read.tokens:1"


def test_a_reader_of_holds_sees_each_hold_and_a_machines_phase(page, server):
    page.set_extra_http_headers({"Authorization": "Bearer counsel"})
    page.goto(server.read_url)
    assert text(page, "#reader") == "Signed in as hold.tokens:1 sees holds"
    assert texts(page, "#holds tbody tr") == ["case-9 at least 1,825 days 1 0 0"]
    assert text(page, "#periods p + p") == "37 of 39 use their group's period or their hold's."
    assert fits(page, PHONE)
    follow(page, page.locator("#holds a"))
    assert text(page, "#list .who") == "held held: case-9"
    follow(page, page.locator("#list .who a"))
    assert text(page, "#holds .phase").startswith("case-9: held since")
    assert fits(page, PHONE)


def test_one_host_name_for_many_people_is_pointed_out(page, serve):
    server = serve("policy: {period_days: 14}")
    server.send(together(*(Laptop(f"u{n}", "otel-gateway").sweep() for n in range(4))))
    page.goto(server.settle().read_url)
    assert texts(page, ".notice") == []
    server.send(Laptop("u4", "otel-gateway").sweep(), Laptop("direct", "lab-1").sweep())
    page.goto(server.settle().read_url)
    assert text(page, ".notice b") == "The host name otel-gateway arrives for 5 people."
    follow(page, page.locator(".notice a"))
    assert names(page) == ["otel-gateway"] * 5
    server.send(together(*(Laptop(f"v{n}", f"lab-{n}").sweep() for n in range(50))))
    page.goto(server.settle().read_url)
    assert texts(page, ".notice") == [], "in a fleet of 56, five people may well share a server"
