"""The HTML report in Chromium: on a phone, and as a grey PDF."""

import itertools
import re
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from tests.lab import quarter
from tests.lab.otlp import Laptop
from tests.lab.programs import need
from tests.lab.server import sweepwatch
from tests.lab.story import FOURTEEN, time

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder, trouble = tmp_path_factory.mktemp("quarter"), []
    db, file = quarter.build(str(folder / "store.db")), folder / "report.html"
    sweepwatch("report", "--db", db, "--from", quarter.FIRST, "--to", quarter.LAST, "--output", file)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=need("chromium", "apt-get install chromium")).new_page()
        page.on("dialog", lambda dialog: trouble.append(dialog.message))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
        page.goto(file.as_uri())
        yield page
    assert trouble == []


def fits(page, width, media="screen"):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth") <= width


def test_it_is_one_file_whose_findings_lie_under_their_machines_and_whose_names_stay_text(page):
    assert page.locator("#kept dt").all_inner_texts() == ["6", "1", "1", "1", "2", "3"]
    assert page.locator("#chart rect.passing").count() == quarter.DAYS
    assert page.locator(".finding").count() == 7
    assert "period_mismatch" in page.locator(".fleet tbody", has_text="stubborn").locator(".finding").inner_text()
    text = page.inner_text("main")
    for words in (quarter.MARKUP, "@disk <b>swap</b>", "Fixed on 2026-01-15 12:00", "cannot show", "24 hours"):
        assert words in text


def test_on_a_phone_the_answer_is_on_the_first_screen_and_dates_can_be_read(page):
    assert fits(page, 390)
    box = page.locator("#kept").bounding_box()
    assert box["y"] + box["height"] < 800
    assert "30 days, then 14 days from 2026-02-16" in page.inner_text("#summary")
    lines_and_size = "its => its.map(it => [it.getClientRects().length, it.getBoundingClientRect().height])"
    dates = page.eval_on_selector_all("h1 time, .axis time", lines_and_size)
    assert (len(dates) > 8, all(lines == 1 and height >= 12 for lines, height in dates)) == (True, True)


def sheets(page, file, paper):
    """The text of each sheet that Chromium prints."""
    opened = page.context.browser.new_page()
    opened.goto(file.as_uri())
    opened.pdf(path=file.with_suffix(".pdf"), format=paper)
    opened.close()
    command = [need("pdftotext", "apt-get install poppler-utils"), "-layout", file.with_suffix(".pdf"), "-"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split("\f")[:-1]


FAULTS = (
    {"error_count": 1},
    {"files_past_cutoff": 1},
    {"period_days": 365},
    {"period_days": 30, "used_default": True},
    {"period_days": 3, "transcripts_deleted": 2},
    {"result": "skipped", "skip_reason": "settings_unknowable"},
)


def dozen_groups(fleet, machines):
    """One machine in three has a fault, and one in five is scanned. Each period changed twice, once by backdating."""
    groups = [f"{{name: platform-engineering-and-operations-{n}, match: {{team: t{n}}}}}" for n in range(12)]
    rest = f"\ngroups: [{', '.join(groups)}]\nholds: [{{name: case-9, match: {{team: legal}}, min_period_days: 1825}}]"
    fleet.loads(0, "limits: {}" + rest)
    fleet.loads(1, "policy: {period_days: {min: 7, max: 30}}" + rest)
    fleet.loads(9, "policy: {period_days: 14, effective_from: 2026-01-07}" + rest)
    requests = [Laptop("held", "held", team="legal").sweep(time(3), period_days=1825)]
    for n in range(machines):
        laptop = Laptop(f"u{n}", f"laptop-{n}", team=f"t{n % 13}")
        requests.append(laptop.sweep(time(3), **({} if n % 3 else FAULTS[n // 3 % len(FAULTS)])))
        if n % 5 == 1:
            text = {"exposure.history.files": 1, "exposure.history.bytes": 9, "exposure.history.oldest_at": time(-90)}
            requests.append(laptop.scan(time(3.1), marker_at=time(3), stray_copy=int(n % 15 == 1), **text))
    fleet.sends(*requests)


@pytest.mark.parametrize("machines", [20, 20_000])
def test_the_summary_prints_on_one_sheet(page, fleet, machines):
    dozen_groups(fleet, machines)
    fleet.run(0, 4, "--summary", output="summary.html")
    for paper in ("A4", "Letter"):
        (sheet,) = sheets(page, fleet.folder / "summary.html", paper)
        for words in (f"of {machines:,} machines", "is backdated", "leaves out 1", "not running", "default", "Seal"):
            assert words in sheet


def test_with_every_warning_at_once_the_summary_still_prints_on_one_sheet(page, fleet):
    dozen_groups(fleet, 60)
    fleet.sweeps(Laptop("leaver", "leaver"), [-9, 3])
    fleet.sweeps(Laptop("old", "old"), range(-20, 4))
    assert sweepwatch("forget", "--db", fleet.db, "--match", "host.name=leaver", "--yes").returncode == 0
    assert fleet.prunes(keep_days=8)
    (fleet.folder / "c.yaml").write_text("waivers: [{match: {team: t3}, owner: it, reason: x, expires: 2099-01-01}]")
    result = fleet.run(-10, 4, "--summary", "--config", fleet.folder / "c.yaml", output="summary.html")
    (sheet,) = sheets(page, fleet.folder / "summary.html", "Letter")
    assert "other groups" in sheet, result.stderr
    for words in ("what-if", "leaves out", "backdated", "erased", "pruned", "not running"):
        assert words in sheet


def test_a_thousand_machines_print_on_few_sheets(page, fleet):
    fleet.loads(0, FOURTEEN)
    fleet.sends(*(Laptop(f"u{n}", f"mac-{n}").sweep(time(1), error_count=int(n % 10 == 0)) for n in range(1_200)))
    fleet.run(0, 4, output="whole.html")
    printed = sheets(page, fleet.folder / "whole.html", "A4")
    assert len(printed) <= 10
    assert len(set(re.findall(r"mac-\d+", "".join(printed)))) == 1_200


def test_in_grey_print_each_status_has_its_own_look(page, tmp_path):
    assert fits(page, 690, "print")  # A4, less its margins
    # Only the legend's five patches are left, each over a fifth of the page.
    only = page.add_style_tag(
        content="main > :not(svg, .together), .together > :not(.legend) { display: none }"
        "#chart { display: none }"
        "@page { margin: 0; size: 500px 100px; @bottom-center { content: none } } main { padding: 0 }"
        ".legend { gap: 0; margin: 0; font-size: 0 } .legend svg { display: block; width: 100px; height: 99px }"
    )
    page.pdf(path=tmp_path / "legend.pdf", prefer_css_page_size=True)
    only.evaluate("it => it.remove()")
    looks = []
    for left in range(20, 500, 100):
        patch = f"-gray -r 96 -l 1 -x {left} -y 20 -W 60 -H 60".split()
        command = [need("pdftoppm", "apt-get install poppler-utils"), *patch, tmp_path / "legend.pdf"]
        pixels = subprocess.run(command, capture_output=True, check=True).stdout[-3600:]
        looks.append((sum(pixels) / 3600, max(pixels) - min(pixels) > 60))
    assert [patterned for _, patterned in looks] == [False, True, True, True, False]
    for (shade, patterned), (other, other_patterned) in itertools.combinations(looks, 2):
        assert patterned != other_patterned or abs(shade - other) > 20, looks


def test_in_print_each_page_with_a_held_machines_lines_has_its_name(page, fleet):
    fleet.loads(0, FOURTEEN + "\nholds: [{name: case-9, match: {team: legal}, min_period_days: 1825}]")
    # Each change of period is a line, so the first machine's lines fill more than a page.
    for host, first_period, days in (("mac-a", 2000, 99), ("mac-b", 3000, 20), ("mac-c", 4000, 20)):
        laptop = Laptop(host, host, team="legal")
        fleet.sends(*(laptop.sweep(time(day + 0.5), period_days=first_period + day) for day in range(days)))
    fleet.run(0, 99, "--hold", "case-9", output="hold.html")
    proof = page.context.browser.new_page()
    proof.goto((fleet.folder / "hold.html").as_uri())
    assert fits(proof, 390)
    printed = sheets(page, fleet.folder / "hold.html", "A4")
    for host, thousands, several in (("mac-a", 2, True), ("mac-b", 3, False), ("mac-c", 4, False)):
        with_lines = [sheet for sheet in printed if f"no text under a period of {thousands}," in sheet]
        assert (len(with_lines) > 1, {host in sheet for sheet in with_lines}) == (several, {True})
