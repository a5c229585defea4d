"""What text is left, and what other periods would delete."""

import gzip
import json
import random
import tracemalloc
from itertools import count

import pytest

from sweepwatch.evidence import PREVIEW_DAYS
from tests.scanner import random_trees
from tests.scanner.builders import APP, MANAGED, USER, ages, days, prompts, record, stamp, talk


def test_each_kind_has_its_files_and_its_age(disk):
    disk.put(USER, days(7, env={"OTEL_LOG_RAW_API_BODIES": f"file:{disk.home}/bodies"}))
    disk.file(f"{APP}/live.jsonl", 1, talk(20, 1))
    disk.file(f"{APP}/live/subagents/a.jsonl", 2)
    disk.file(f"{APP}/desktop.jsonl", 30, talk(40, 30, entrypoint="claude-desktop"))
    disk.file(f"{APP}/desktop/subagents/a.jsonl", 31)
    disk.file("history.jsonl", 0, prompts(50, 0))
    disk.file("hooks/saved/chat.jsonl", 0, talk(70, 60))
    disk.file(f"{APP}/memory/MEMORY.md", 80, "notes")
    disk.file(f"{APP}/sessions-index.json", 3, "{}")
    disk.put("home/.claude.json.backup.1", "{}", 90)
    disk.put("home/.cache/claude-cli-nodejs/-app/mcp-logs-a/log", "x", 4)
    disk.put("tmp/claude-1000/-app/gone/tasks/a.output", "x", 5)
    disk.put("home/bodies/a.request.json", "{}", 100)
    disk.put("home/bodies/holiday.jpg", "x", 500)
    disk.file("skills/synced/a/SKILL.md", 500, "no conversation")
    same = {"history": (1, 50), "copies": (1, 60), "raw_bodies": (1, 100), "memory": (1, 80), "other": (4, 90)}
    assert ages(disk.scan()) == {"transcripts": (2, 2), "desktop": (2, 31), **same}
    assert ages(disk.scan(deep=True)) == {"transcripts": (2, 20), "desktop": (2, 40), **same}


def test_a_subagent_without_its_transcript_is_dated_by_its_own_first_message(disk):
    disk.file(f"{APP}/gone/subagents/a.jsonl", 1, talk(30, 1))
    assert ages(disk.scan(deep=True))["transcripts"] == (1, 30)


def test_what_was_not_looked_at_is_absent_and_not_zero(disk):
    scan = disk.scan().evidence()
    assert (scan.exposure["copies"]["files"], "raw_bodies" in scan.exposure, scan.raw_bodies) == (0, False, None)
    scan = disk.scan(time_limit=1e-9).evidence()
    assert (scan.exposure, scan.backdated) == ({}, None)


def test_the_folder_of_raw_bodies_may_come_from_the_environment_and_be_relative(disk, monkeypatch):
    monkeypatch.setenv("OTEL_LOG_RAW_API_BODIES", "file:bodies")
    disk.put("home/repo/bodies/a.response.json", "{}", 8)
    disk.put("home/repo/bodies/b.request.json", "{}", 6)
    assert (disk.scan().evidence().raw_bodies, disk.scan(project_dir=None).evidence().raw_bodies) == (1, None)


@pytest.mark.parametrize(
    ("name", "text", "plain", "deep"),
    [
        ("saved/a.jsonl", talk(50), 1, 1),
        ("notes.txt", talk(50), 0, 1),
        ("plugins/data/keeper/a.jsonl", "\N{BOM}" + talk(50).replace("\n", "\r\n"), 1, 1),
        (f"{APP}/memory/a.jsonl", talk(50), 1, 1),
        ("chat.json", json.dumps([json.loads(talk(50))], indent=2), 0, 1),
        ("saved/long.jsonl", record(message="x" * 100_000), 1, 1),
        ("transcripts/a.jsonl.gz", b"\x1f\x8b\x08", 1, 1),
        ("metrics/a.jsonl.gz", b"\x1f\x8b\x08", 0, 0),
        ("saved/whole.jsonl.gz", gzip.compress(talk(50).encode(), mtime=0), 1, 1),
        ("saved/unnamed.gz", gzip.compress(talk(50).encode(), mtime=0), 0, 1),
        ("saved/cut.jsonl.gz", gzip.compress(talk(50).encode(), mtime=0)[:-6], 1, 1),
        ("saved/recent.jsonl.gz", gzip.compress(talk(50, 1).encode(), mtime=0), 0, 0),
        ("transcripts/costs.jsonl.gz", gzip.compress(b'{"usd": 4}', mtime=0), 0, 0),
        ("metrics/a.jsonl", json.dumps({"type": "user", "usd": 4}), 0, 0),
        ("metrics/quotes.jsonl", json.dumps({"example": talk(50)}), 0, 0),
        ("hooks/keep.py", f"EXAMPLE = {talk(50)}", 0, 0),
        ("saved/recent.jsonl", talk(50, 1), 0, 0),
    ],
    ids=count(),  # the texts hold the present time, and every worker must collect the same names
)
def test_an_old_copy_is_known_by_its_content(disk, name, text, plain, deep):
    disk.file(name, 50, text)
    assert [disk.scan(deep=it).evidence().stray_copy for it in (False, True)] == [plain, deep]


@pytest.mark.parametrize("deep", [False, True])
@pytest.mark.parametrize("settings", [USER, MANAGED])
def test_only_a_recent_conversation_that_is_about_to_go_is_backdated(bare, settings, deep):
    bare.put(settings, days(7))
    bare.file(f"{APP}/restored.jsonl", 40, talk(60, 1))
    bare.file(f"{APP}/old-anyway.jsonl", 40, talk(20))
    bare.file(f"{APP}/not-due.jsonl", 5, talk(1))
    bare.file(f"{APP}/bookkeeping.jsonl", 40, talk(40) + record(type="pr-link", timestamp=stamp(1)))
    bare.file(f"{APP}/wrong-clock.jsonl", 40, talk(-400))
    bare.file(f"{APP}/desktop.jsonl", 40, talk(1, entrypoint="claude-desktop"))
    expected = ["desktop", "restored"] if settings == MANAGED else ["restored"]
    assert bare.listed("backdated", deep=deep) == [f"{APP}/{name}.jsonl" for name in expected]


def test_a_place_whose_rule_has_exceptions_is_never_overdue(disk):
    disk.file("daemon/sign-in/0123abcd", 100)
    scan = disk.scan().evidence()
    assert (scan.expired, scan.due_at) == (1, None)


def test_the_preview_is_what_a_scan_under_that_managed_period_calls_expired(disk):
    random_trees.fill(disk, random.Random("preview"))
    rows = {days_: figures for days_, *figures in disk.scan().evidence().preview}
    assert len(rows) > 8
    for period in PREVIEW_DAYS:
        disk.put(MANAGED, "{}")
        asked = disk.scan(period_days=period)
        disk.put(MANAGED, days(period))
        counts = disk.scan().counts
        expired = counts.total("expired")
        assert rows[max(it for it in rows if it <= period)] == [
            counts.expired_by_project.total(),
            expired.files,
            expired.bytes,
        ]
        assert sorted(asked.shown.paths["expired"]) == sorted(counts.paths["expired"])
        assert asked.evidence().period_days == 7


def test_a_huge_gzipped_copy_is_read_in_little_memory_and_dated_by_its_file(disk):
    disk.file("saved/a.jsonl.gz", 50, gzip.compress(talk(90).encode() + b" " * 50_000_000, compresslevel=1))
    tracemalloc.start()
    found = ages(disk.scan(deep=True))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (found, peak < 8e6) == ({"copies": (1, 50)}, True)
