"""What the scan says to a laptop's user, in its text and through `hook --tell-user`."""

import json
import re
import subprocess

import pytest
from click.testing import CliRunner

from sweepwatch.cli import main
from sweepwatch.rules.advice import SWEEP_NOW
from sweepwatch.scanner.hook import cache
from tests.lab.realclient import backdate
from tests.lab.server import SWEEPWATCH
from tests.scanner.builders import APP, MANAGED, USER, days, prompts, talk

FOURTEEN = "policy: {period_days: 14, max_text_age_days: 90}\n"
HELD = FOURTEEN + "holds: [{name: case-9, match: {host.name: lab-07}, min_period_days: 1825}]"


@pytest.fixture
def laptop(bare, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "XDG_CACHE_HOME", "CLAUDE_CODE_ENTRYPOINT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(bare.home))
    monkeypatch.setenv("CLAUDE_CODE_TMPDIR", str(bare.tmp))
    monkeypatch.setenv("OTEL_RESOURCE_ATTRIBUTES", "host.name=lab-07")
    bare.file(f"{APP}/today.jsonl", 0, talk(0))
    bare.file(".last-cleanup", 0)
    return bare


def scan(laptop, policy, *flags):
    """Scan as the hook does, and return the output."""
    folder = cache.folder_for(laptop.claude_dir)
    folder.mkdir(parents=True, exist_ok=True)
    words = ["scan", "--deep", "--managed-dir", laptop.managed, "--notice", folder / cache.NOTICE, *flags]
    words += ["--config", laptop.put("policy.yaml", policy)] if policy else []
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False).stdout


def findings(laptop, policy):
    found = json.loads(scan(laptop, policy, "--format=json"))["findings"]
    return [(finding["rule"], finding["reason"], finding["fix_by"]) for finding in found]


def told():
    done = CliRunner().invoke(main, ["hook", "--tell-user"])
    assert (done.exit_code, done.stderr) == (0, "")
    if not done.stdout:
        return None
    ((key, message),) = json.loads(done.stdout).items()
    assert key == "systemMessage"
    return message


def test_a_scan_without_a_policy_says_so(laptop):
    laptop.put(USER, days(365))
    assert "no policy was given" in scan(laptop, None)
    assert "no policy" not in scan(laptop, "policy: {period_days: 365}")


def test_each_finding_says_who_can_fix_it(laptop):
    laptop.put(USER, days(14))
    laptop.file("saved/a.jsonl", 50, talk(50))
    policy = "policy: {require_managed: true}"
    assert findings(laptop, policy) == [("unswept_files", "stray_copy", "owner"), ("not_managed", "no_source", "admin")]
    assert re.search("stray_copy.*user can fix this.*not_managed.*for an administrator", scan(laptop, policy), re.S)


@pytest.mark.parametrize("settings", [MANAGED, USER, None])
def test_no_advice_shortens_a_period_that_a_hold_may_have_set(laptop, settings):
    if settings:
        laptop.put(settings, days(1825))
    (finding,) = json.loads(scan(laptop, FOURTEEN, "--format=json"))["findings"]
    assert "leave it as it is" in finding["message"]
    assert not re.search("Set |Correct |too long", scan(laptop, FOURTEEN))
    assert told() is None


def test_no_advice_deletes_text_that_the_managed_period_keeps(laptop):
    laptop.file("history.jsonl", 0, prompts(200))
    laptop.put(MANAGED, days(1825))
    assert ("old_text", "history", "admin") in findings(laptop, FOURTEEN)
    assert ("Delete" in scan(laptop, FOURTEEN), told()) == (False, None)
    laptop.put(MANAGED, days(14))
    assert findings(laptop, FOURTEEN) == [("old_text", "history", "owner")]
    assert f"{laptop.claude_dir}/history.jsonl: " in told()


def test_a_configuration_with_holds_is_judged_by_and_no_output_names_one(laptop):
    laptop.file("history.jsonl", 0, prompts(200))
    laptop.put(MANAGED, days(1825))
    state = "--state", laptop.out / "state"
    assert findings(laptop, HELD) == []
    scan(laptop, HELD, *state)

    laptop.put(MANAGED, days(14))
    laptop.file("saved/a.jsonl", 50, talk(50))
    (laptop.claude_dir / APP / "today.jsonl").unlink()
    for form in ("text", "json", "prometheus"):
        output = scan(laptop, HELD, *state, "--format", form).replace(str(laptop.root), "")
        assert all(cause in output for cause in ("too_short", "lost_transcripts", "stray_copy"))
        assert not re.search(r"case-9|\bhold\b|\bheld\b", output)
    assert told() is None


def test_the_user_is_told_the_file_and_the_fix_once_a_day(laptop):
    assert told() is None
    laptop.put(USER, '{\n"cleanupPeriodDays": 14,\n}')
    scan(laptop, FOURTEEN)
    assert f"{laptop.root / USER}, line 2: is not strict JSON: a trailing comma" in told()
    for hours, is_told in ((23.9, False), (24.1, True)):
        (stamp,) = laptop.home.glob(".cache/sweepwatch/*/*.told")
        backdate(stamp, hours / 24)
        assert bool(told()) == is_told


def test_what_the_user_has_fixed_since_the_scan_is_not_told(laptop):
    laptop.put(USER, '{"cleanupPeriodDays": 14,}')
    copy = laptop.file("saved/\x1b[2J.jsonl", 50, talk(50))
    scan(laptop, FOURTEEN)
    laptop.put(USER, days(14))
    _, line = told().splitlines()
    assert line.startswith(f"- {laptop.claude_dir}/saved/\\x1b[2J.jsonl: 1 old conversation")
    copy.unlink()
    next(laptop.home.glob(".cache/sweepwatch/*/*.told")).unlink()
    assert told() is None


@pytest.fixture
def unswept(laptop):
    laptop.put(MANAGED, days(14))
    laptop.file(".last-cleanup", 35, "")
    laptop.file(f"{APP}/old.jsonl", 40, talk(40))
    return laptop


def test_a_user_whose_terminal_did_not_sweep_is_told_the_command_that_does(unswept):
    scan(unswept, FOURTEEN)
    message = told()
    assert SWEEP_NOW in message
    assert "CLAUDE_CONFIG_DIR" not in message


@pytest.mark.parametrize(
    ("period", "policy"), [(7, FOURTEEN), (14, HELD), (30, FOURTEEN)], ids=["too short", "held", "perhaps held"]
)
def test_no_advice_starts_a_sweep_that_may_delete_what_must_stay(unswept, period, policy):
    unswept.put(MANAGED, days(period))
    output = scan(unswept, policy)
    assert "expired_files (overdue)" in output
    assert "stream-json" not in output + (told() or "")


def test_the_command_that_sweeps_names_a_further_directory(unswept):
    work = unswept.claude_dir.rename(unswept.home / ".claude-work")
    (line,) = scan(unswept, FOURTEEN, "--format=json", "--claude-dir", work).splitlines()
    (message,) = (it["message"] for it in json.loads(line)["findings"] if it["reason"] == "overdue")
    assert message.endswith(f"First set CLAUDE_CONFIG_DIR to {work}.")


@pytest.mark.parametrize(
    ("settings", "period", "policy", "is_named"),
    [(USER, 14, FOURTEEN, True), (USER, 1825, FOURTEEN, False), (USER, 1825, HELD, False), (MANAGED, 14, None, False)],
)
def test_purge_is_named_only_where_the_history_is_the_users_own(laptop, settings, period, policy, is_named):
    laptop.file("history.jsonl", 0, prompts(20))
    laptop.put(settings, days(period))
    assert ("claude purge" in scan(laptop, policy)) == is_named


def test_a_user_back_from_a_holiday_is_not_told_of_files_that_the_session_has_swept(unswept):
    laptop = unswept
    assert ("expired_files", "overdue", "owner") in findings(laptop, FOURTEEN)
    laptop.file(".last-cleanup", 0)
    assert told() is None
    assert findings(laptop, FOURTEEN) == [("expired_files", "survived_sweep", "owner")]
    assert "the last sweep should have deleted" in told()


def test_a_linked_project_is_named_by_its_link(laptop):
    laptop.put(MANAGED, days(14))
    laptop.put("home/.claude-store/app/a.jsonl", talk(50), 50)
    laptop.link("projects/-linked", "home/.claude-store/app")
    assert findings(laptop, FOURTEEN) == [("unswept_files", "symlinked_project", "owner")]
    assert f"- {laptop.claude_dir}/projects/-linked: " in told()


def test_a_waived_finding_is_not_told(laptop):
    laptop.put(USER, days(3))
    scan(laptop, FOURTEEN + "waivers: [{match: {host.name: lab-07}, owner: it, reason: why, expires: 2999-01-01}]")
    assert told() is None


def test_a_scripts_session_does_not_use_up_the_days_message(laptop, monkeypatch):
    laptop.put(USER, days(3))
    scan(laptop, FOURTEEN)
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    told()
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
    assert "too short" in told()


def test_a_damaged_notice_is_passed_over_in_silence(laptop):
    scan(laptop, None)
    (cache.folder_for(laptop.claude_dir) / cache.NOTICE).write_text("[[")
    assert told() is None


def test_telling_loads_nothing_of_the_scan_since_the_session_waits_for_it(laptop):
    command = [SWEEPWATCH[0], "-v", *SWEEPWATCH[1:], "hook", "--tell-user"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = set(re.findall(r"^import '([\w.]+)'", log, re.MULTILINE))
    assert "sweepwatch.scanner.hook.tell" in loaded
    assert not loaded & {"sweepwatch.scanner.run", "sweepwatch.rules", "sweepwatch.config", "rich", "yaml", "ssl"}
