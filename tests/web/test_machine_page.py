"""One installation's page in Chromium."""

import pytest

from sweepwatch.evidence import MANAGED_STATES, ManagedSettings
from sweepwatch.formats.evidence_text import describe
from sweepwatch.times import HOUR, iso, iso_day
from tests.lab.otlp import Laptop, together
from tests.lab.server import Server
from tests.web.looking import ago, facts, follow, morning, open_machine, text, texts

pytestmark = pytest.mark.slow

CONFIG = """
policy: {period_days: 14}
groups: [{name: hold, match: {team: legal}, policy: {period_days: 3650}}]
waivers:
  - {match: {host.name: excused}, owner: Ada, reason: a new disk is due, expires: 2100-01-01}
  - {match: {host.name: on-leave}, rule: lost_contact, owner: Ada, reason: parental leave, expires: 2100-01-01}
inventory: {file: ../machines.csv}
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machines")
    row = f"Rin's Mac,C02X,rin@example.com,North,{iso(ago(3))}"
    (folder / "machines.csv").write_text(f"Computer Name,Serial Number,Email,Building,Last Check-in\n{row}\n")
    running = Server(folder / "server", CONFIG).start()
    yield running
    running.stop()
    assert "Traceback" not in running.log, running.log


@pytest.fixture
def show(page, server):
    def send_and_open(host, *requests):
        server.send(together(*requests))
        open_machine(page, server.settle(), host)

    return send_and_open


def test_it_tells_whose_machine_it_is(page, show):
    ids = {"host.id": "ab" * 16, "host.serial": "C02X", "os.type": "darwin"}
    show("rins-mac", Laptop("r", "dhcp-7", **ids).sweep(ago(1)), Laptop("r", "rins-mac", **ids).sweep())
    shown = facts(page)
    assert set(shown["Names"].split(", ")) == {"dhcp-7", "rins-mac"}
    assert (shown["Machine id"], shown["Serial number"], shown["Owner"]) == ("ab" * 16, "C02X", "rin@example.com")
    assert (shown["Building"], shown["Last seen by the MDM"]) == ("North", "3 days ago")


def test_early_deletion_gives_the_total_and_its_runbook_no_period_that_would_delete_more(page, show):
    held = Laptop("h", "held", team="legal")
    show("held", *(held.sweep(morning(10 - n), transcripts_deleted=2 if n else 840) for n in range(10)))
    finding = page.locator("section.critical", has_text="deleted too early")
    words = finding.inner_text()
    assert "10 sweeps deleted 858 transcripts" in words
    assert words.index("First fix the period") < words.index(f"backup made before {iso_day(morning(10))}")
    assert facts(page)["Group and policy"] == "hold: 3,650 days"
    follow(page, finding.get_by_role("link", name="Runbook"))
    [command] = [it for it in texts(page, "pre") if "enroll" in it]
    assert "--period-days DAYS --token-file FILE" in command


def test_a_fault_that_comes_and_goes_each_day_colours_the_days_and_is_counted(page, show):
    daily = Laptop("d", "daily")
    faults = [daily.sweep(morning(n), error_count=1) for n in range(1, 26)]
    show("daily", *faults, *(daily.sweep(morning(n) + HOUR) for n in range(1, 31)))
    assert texts(page, ".legend span") == ["failing on 25 days", "passing on 6 days"]
    assert page.locator(".strip .failing").count() == 25
    assert texts(page, "#history .axis span") == [iso_day(ago(n)) for n in (89, 44, 0)]
    assert text(page, "summary") == f"The sweep meets errors: 25 times from {iso_day(ago(25))} to {iso_day(ago(1))}"
    page.locator("summary").click()
    assert page.locator(".episodes p:visible").count() == 25


def test_a_waived_fault_is_not_shown_as_failing(page, show):
    excused = Laptop("e", "excused")
    show("excused", excused.sweep(morning(1), error_count=1), excused.sweep(morning(1) + HOUR), excused.skip())
    assert texts(page, ".legend span") == ["waived on 2 days"]
    assert "by Ada until the end of 2100-01-01: a new disk is due" in text(page, "section.waived")


def test_a_machine_on_leave_shows_its_waiver_and_sends_no_admin_after_it(page, show):
    show("on-leave", Laptop("l", "on-leave").sweep(ago(30)))
    card = text(page, "section.idle")
    assert "by Ada until the end of 2100-01-01: parental leave" in card
    assert "must fix it" not in card


def test_a_skipped_sweep_is_not_the_last_sweep(page, show):
    skipping = Laptop("s", "skipping")
    show("skipping", skipping.sweep(ago(6)), skipping.skip(ago(2.1)))
    assert (facts(page)["Last complete sweep"], facts(page)["Last skipped sweep"]) == ("6 days ago", "2 days ago")
    assert "trailing comma" in text(page, "section.critical")
    page.go_back()
    assert text(page, "[data-label=swept]") == "6 days ago"


def test_evidence_shows_every_count_of_a_sweep(page, show):
    deleted = {
        "transcripts_deleted": 1,
        "session_files_deleted": 2,
        "artifacts_deleted": 3,
        "history_entries_pruned": 4,
    }
    left = {"files_retained_fresh": 5, "files_past_cutoff": 6, "error_count": 7, "transcripts_exempted_desktop": 8}
    show("counts", Laptop("c", "counts").sweep(**deleted, **left))
    assert texts(page, "#facts .theirs")[0] == (
        "Sweep complete: period 14 days; 1 transcript deleted; 2 session files deleted; 3 artifacts deleted; 4 prompts "
        "pruned from the history; 5 recent files kept; 6 expired files left; 7 errors met; 8 Desktop transcripts exempt"
    )


def test_evidence_is_paged_newest_first_and_none_is_missed(page, show):
    show("busy", *(Laptop("b", "busy", team="web").sweep(ago(n / 4), transcripts_deleted=n + 2) for n in range(70)))
    rows = texts(page, "#facts .theirs")
    assert rows.count("Attributes: team = web") == 1
    while (following := page.get_by_role("link", name="Next")).count():
        follow(page, following)
        rows += texts(page, "#facts .theirs")
    assert [int(it.split()[5]) for it in rows if it.startswith("Sweep")] == list(range(2, 72))


def test_in_a_rollout_the_old_period_is_not_called_managed(page, show):
    rolling = Laptop("o", "rolling")
    show("rolling", rolling.sweep(ago(1), period_days=30), rolling.start())
    assert facts(page)["Period in use"] == "30 days; managed settings say 14 days"
    show("rolling", rolling.sweep())
    assert facts(page)["Period in use"] == "14 days, managed"


def test_a_partial_scan_invents_no_period(page, show):
    show("partial", Laptop("p", "partial").scan(period_days=None, used_default=None, timed_out=True))
    assert texts(page, "#facts .theirs")[0].startswith("Scan: period unknown; 0 expired files; timed out")
    assert facts(page)["Period in use"] == "unknown"


def test_a_quiet_machine_shows_what_was_open_when_it_went_quiet(page, show):
    show("quiet", Laptop("q", "quiet").sweep(ago(20), period_days=1, transcripts_deleted=5))
    assert text(page, "h1") == "quiet idle"
    assert text(page, "section.idle h2") == "Not heard from"
    assert text(page, "section.quiet").startswith(
        "Conversations were deleted too early critical Open when it went quiet"
    )


def test_text_that_was_not_looked_for_is_not_shown_as_none(page, show):
    found = {"history.files": 1, "history.bytes": 2_500_000, "history.oldest_at": int(ago(400))}
    found |= {"memory.files": 0, "memory.bytes": 0}
    show("keeper", Laptop("k", "keeper").scan(**{f"exposure.{name}": it for name, it in found.items()}))
    assert {"Prompt history 1 2.5 MB 400 days", "Memory 0", "Transcripts not looked at"} < set(texts(page, "#text tr"))


def test_each_state_of_managed_settings_has_words_of_its_own():
    assert len({describe(ManagedSettings(0, state)) for state in MANAGED_STATES}) == len(MANAGED_STATES)
