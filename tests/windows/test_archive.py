"""The Windows archive at work: beside the real client's sweep, as its hook, and as the scheduled job."""

import json
import os
import random
import socket
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from tests.deploy.tools import DEPLOY
from tests.lab.programs import eventually
from tests.lab.realclient import RECORDER_PORT, telemetry
from tests.lab.server import sweepwatch
from tests.lab.tls import private_ca
from tests.lab.wine import SCANNER
from tests.scanner.builders import Disk, days, record
from tests.scanner.random_trees import fill

URL = "https://127.0.0.1:4318"
CONFIG = """
policy: {period_days: 14, require_managed: true}
groups: [{name: legal, match: {team: "R&D"}}]
auth: {ingest_tokens_file: ../token}
"""


@pytest.fixture
def server(windows, serve, tmp_path):
    ca, serving = private_ca(tmp_path)
    windows.put("Program Files/sweepwatch/ca.pem", ca)
    (tmp_path / "token").write_text("secret")
    with windows.reaching(started := serve(CONFIG, args=serving)):
        yield started


@pytest.mark.parametrize("policy", ["user", "HKLM"])
def test_expired_is_exactly_what_the_real_client_then_deletes(windows, tmp_path, policy):
    (tmp_path / "home").symlink_to(windows.home)
    disk = Disk(tmp_path, period=7)
    (windows.tmp / "claude").mkdir()
    (disk.tmp / "claude-1000").symlink_to(windows.tmp / "claude")
    disk.link = lambda *_: None  # wine shows a link as its target
    if policy == "HKLM":
        windows.policy("HKLM", days(45))
    fill(disk, random.Random(policy + os.environ.get("SCAN_SEED", "")))

    def files():
        return {windows.path(path) for path in windows.home.rglob("*") if path.is_file()}

    before, (found,) = files(), windows.scan()
    windows.session()
    foreseen = [windows.path(windows.claude_dir / name) for name in found["expired"]] + found["expired_temp"]
    deleted = before - files()
    assert 50 < len(deleted) < len(before) - 50
    assert {path.replace("/", "\\").lower() for path in foreseen} == {path.lower() for path in deleted}


def test_the_scan_names_the_machine_as_the_client_does(windows):
    def sent():
        return windows.events("managed_settings_resolved")

    windows.session(sent, {**telemetry("http/json", RECORDER_PORT), "OTEL_RESOURCE_INCLUDE_HOST": "1"})
    windows.scan("--report-to", f"http://127.0.0.1:{RECORDER_PORT}")
    client, scan = (
        [event[name] for name in ("user.id", "host.name", "host.id", "os.type")]
        for event in (*sent(), *windows.events("scan"))
    )
    assert scan == client


def test_a_session_and_its_hooks_scan_are_one_installation(windows, server, tmp_path):
    args = ["--endpoint", URL, "--period-days", 14, "--attribute", "team=R&D", "--token-file", tmp_path / "token"]
    args += ["--ca-path", r"C:\Program Files\sweepwatch\ca.pem", "--scan-hook", SCANNER, "--format", "reg"]
    args += ["--protect", "--tell-user"]
    windows.put("policy.reg", sweepwatch("enroll", *args).stdout)
    windows.run("reg", "import", r"C:\policy.reg")

    def swept_and_scanned():
        return all(any(it[name] for it in server.installations()) for name in ("sweeps", "last_scan_at"))

    assert windows.session(swept_and_scanned, env={}).returncode == 0
    found = [(it["host"], it["group"], server.gist(it)) for it in server.settle().installations()]
    assert found == [("laptop-01", "legal", "passing")]


def test_the_scanner_trusts_the_roots_in_its_archive_though_windows_has_not_fetched_them(windows, server, tmp_path):
    windows.put("users/dev/.claude/projects/app/a.jsonl", record())
    report = (SCANNER, "--report-to", URL, "--token-file", windows.path(windows.put("token", "secret")))
    assert b"not trusted" in windows.run(*report).stderr
    roots = windows.c / "Program Files/sweepwatch/python/cacert.pem"
    shipped = roots.read_bytes()
    roots.write_bytes(shipped + (tmp_path / "ca.pem").read_bytes())  # no public CA signs for loopback
    try:
        assert windows.run(*report).stderr == b""
    finally:
        roots.write_bytes(shipped)
    assert server.settle().installations()[0]["last_scan_at"]


def test_the_hooks_scan_outlives_a_brief_session(windows, tmp_path):
    args = ["--endpoint", "http://127.0.0.1:4318", "--period-days", 14, "--scan-hook", SCANNER]
    settings = json.loads(sweepwatch("enroll", *args).stdout)
    windows.policy("HKLM", json.dumps({"hooks": settings["hooks"]}))
    folder = windows.home / "AppData/Local/sweepwatch"
    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        windows.reaching(SimpleNamespace(http_port=mute.getsockname()[1])),
    ):
        assert windows.session(lambda: any(folder.glob("*/errors.txt"))).returncode == 0
        assert not any(folder.glob("*/last.txt"))
    assert eventually(lambda: list(folder.glob("*/last.txt")))[0].read_text().startswith("Not reported")


def test_the_scheduled_task_reports_and_judges_by_the_fleets_policy(windows, server):
    windows.policy("HKLM", days(7))
    windows.put("users/dev/.claude/projects/app/a.jsonl", record())
    config = "Program Files/sweepwatch/config"
    windows.put(f"{config}/scan.env", f"# a=b\r\nSWEEPWATCH_REPORT_TO={URL}\r\nOTEL_RESOURCE_ATTRIBUTES=team=R&D\r\n")
    windows.put(f"{config}/policy.yaml", (DEPLOY / "scanner/policy.yaml").read_text())
    state = windows.put("Program Files/sweepwatch/state/status.txt").parent
    command, arguments = (
        it.text for it in ElementTree.parse(DEPLOY / "scanner/sweepwatch-scan.xml").find(".//{*}Exec")
    )
    windows.put("task.cmd", f"@{command} {arguments}\r\n")

    windows.put(f"{config}/ingest.token", "retired")
    assert windows.run("cmd", "/c", r"C:\task.cmd").returncode == 2
    assert all("401" in (state / name).read_text() for name in ("last.txt", "errors.txt"))

    windows.put(f"{config}/ingest.token", "secret")
    assert windows.run("cmd", "/c", r"C:\task.cmd").returncode == 1
    assert [(state / name).read_text().strip() for name in ("status.txt", "errors.txt")] == ["1", ""]
    assert "period_mismatch (too_short)" in (state / "last.txt").read_text()
    (found,) = server.settle().installations()
    assert (found["group"], server.gist(found)) == ("legal", "failing period_mismatch/too_short")
