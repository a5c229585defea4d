"""The pilot's machines: how each is broken, what the product must say about it, and how it is fixed."""

from collections.abc import Callable
from typing import NamedTuple

from tests.scanner.builders import APP, PROJECT, USER, days, record

DROP_INS = "managed/managed-settings.d"
DROP_IN = f"{DROP_INS}/50-sweepwatch.json"
PERIOD = '"cleanupPeriodDays": 14,'


def nothing(disk):
    pass


class Laptop(NamedTuple):
    host: str
    version: str | None = None  # None is the release on trial
    protocol: str = "http/protobuf"
    damage: Callable = nothing
    args: tuple[str, ...] = ()  # of its first session
    alerts: tuple[str, ...] = ()  # all that must name it; the first one's runbook is followed
    clue: str = ""  # what the page or the scan must say of the cause
    advice: str = ""  # the words of the runbook that `fix` follows
    fix: Callable = nothing  # enroll's file is deployed again in any case
    through_collector: bool = False  # its logs already go to the company's Collector


def edit_drop_in(disk, period):
    text = (disk.root / DROP_IN).read_text()
    assert PERIOD in text
    disk.put(DROP_IN, text.replace(PERIOD, period))


def unmanaged(path, text):
    """Telemetry was rolled out, but not the period."""

    def damage(disk):
        edit_drop_in(disk, "")
        disk.put(path, text)

    return damage


def link_project(disk):
    disk.put("home/moved/old.jsonl", record(), age_days=100)
    disk.link("projects/-home-dev-moved", "home/moved")


def unlink_project(disk):
    (link := disk.claude_dir / "projects/-home-dev-moved").unlink()
    (disk.home / "moved").rename(link)


LAPTOPS = (
    HOLD_FIRST := Laptop("healthy-grpc", protocol="grpc"),
    PROFILE_FIRST := Laptop("healthy-json", "2.1.300", "http/json"),
    Laptop("first-to-report", "2.1.227"),
    Laptop("too-old", "2.1.226"),
    Laptop("clone-a"),
    Laptop(
        "clone-b",
        damage=lambda disk: edit_drop_in(disk, PERIOD.replace("14", "365")),
        alerts=("SweepwatchPeriodMismatch",),
        clue="50-sweepwatch.json",
        advice="Deploy the right one",
    ),
    Laptop(
        "trailing-comma",
        "2.1.330",
        damage=unmanaged(USER, '{\n  "model": "opus",\n}'),
        alerts=("SweepwatchSweepSkipped", "SweepwatchNotManaged"),
        clue="settings.json, line 2",
        advice="Correct the file that /status names",
        fix=lambda disk: disk.put(USER, '{\n  "model": "opus"\n}'),
    ),
    Laptop(
        "hundred-years",
        "2.1.274",
        damage=unmanaged(USER, days(36500)),
        alerts=("SweepwatchPeriodMismatch", "SweepwatchNotManaged"),
        clue="/home/dev/.claude/settings.json",
        advice="Manage the period",
    ),
    Laptop(
        "quoted-value",
        damage=lambda disk: edit_drop_in(disk, PERIOD.replace("14", '"14"')),
        alerts=("SweepwatchDefaultPeriod", "SweepwatchNotManaged"),
        clue="Claude Code drops this value",
        advice="Write a bare whole number",
    ),
    Laptop(
        "one-day-repo",
        "2.1.300",
        damage=unmanaged(PROJECT, days(1)),
        alerts=("SweepwatchEarlyDeletion", "SweepwatchPeriodMismatch", "SweepwatchNotManaged"),
        clue="/home/dev/repo/.claude/settings.json",
        advice="A waiver with rule: early_deletion",
        fix=lambda disk: disk.file(f"{APP}/recent.jsonl", 5),  # from a backup
    ),
    Laptop(
        "read-only",
        "2.1.248",
        damage=lambda disk: (disk.claude_dir / APP).chmod(0o555),
        alerts=("SweepwatchFilesPastCutoff", "SweepwatchSweepErrors", "SweepwatchExpiredFiles"),
        clue=f"{APP}/old.jsonl",
        advice="chmod -R u+rwX",
        fix=lambda disk: (disk.claude_dir / APP).chmod(0o755),
    ),
    Laptop(
        "linked-project",
        damage=link_project,
        alerts=("SweepwatchUnsweptFiles",),
        clue="projects/-home-dev-moved/old.jsonl",
        advice="Move the real folder",
        fix=unlink_project,
    ),
    BARE := Laptop(
        "bare-only",
        protocol="http/json",
        args=("--bare",),
        alerts=("SweepwatchSweepSilent", "SweepwatchExpiredFiles"),
        clue="--bare",
        advice="an alias adds --bare",
    ),
    MISSED := Laptop("receiver-down"),
    ROAMING := Laptop("two-names"),
    COLLECTED := Laptop("behind-collector", protocol="grpc", through_collector=True),
)
LOST = Laptop("lost-profile", protocol="http/json")  # it joins the fleet later
TERMINAL = Laptop("in-a-terminal")  # its one session lasts for most of the pilot

CONFIG = """
policy: {period_days: 14, require_managed: true}
groups:  # the pilot can't wait three days for silence, nor seven for a lost contact
  - {name: impatient, match: {host.name: bare-only}, policy: {silent_after_days: 1}}
  - {name: waiting, match: {host.name: in-a-terminal}, policy: {silent_after_days: 1}}
  - {name: watched, match: {host.name: lost-profile}, policy: {idle_after_days: 1}}
  - {name: finance, match: {host.name: [healthy-grpc, healthy-json, two-names]}}  # it has no fault
inventory: machines.csv
notify: [{url_file: webhook.url, severity: warning}]
auth: {ingest_tokens_file: ingest.tokens, read_tokens_file: read.tokens}
"""
HELD, HELD_DAYS = (HOLD_FIRST, PROFILE_FIRST), 1825
HELD_OWNER = "rin@example.com"  # whom the guide holds
WAIVER = """
waivers:
  - {match: {host.name: one-day-repo}, rule: early_deletion, owner: it-ops, reason: restored, expires: %s}
"""
