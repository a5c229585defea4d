"""The one-file scanner, and the real programs that take its output."""

import json
import os
import re
import shlex
import ssl
import subprocess
import sys
import zipfile

import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families

from tests.lab import archives
from tests.lab.programs import ROOT, eventually, free_port, need
from tests.lab.server import fetch
from tests.scanner.builders import APP, Disk, days, record


@pytest.fixture(scope="module")
def scanner(tmp_path_factory):
    path = tmp_path_factory.mktemp("dist") / "sweepwatch-scan.pyz"
    subprocess.run([sys.executable, ROOT / "tools/build_scanner.py", path], check=True, capture_output=True)
    return path


@pytest.fixture
def disk(tmp_path):
    """A machine that keeps one overdue conversation."""
    disk = Disk(tmp_path / "laptop")
    disk.put("home/.claude.json", json.dumps({"userID": "ada"}))
    disk.file(f"{APP}/merger-talks.jsonl", 50)
    return disk


@pytest.fixture
def scan(scanner, disk):
    """Runs the file on a Python that has nothing but its standard library."""

    def run(*args, where=None, **env):
        command = [sys.executable, "-I", "-S", scanner, *args, *(where or disk.flags)]
        env = {"HOME": str(disk.home), "OTEL_RESOURCE_ATTRIBUTES": "host.name=laptop-01", **env}
        return subprocess.run(command, capture_output=True, text=True, check=False, env=env)

    return run


def causes(installation):
    return [(finding["rule"], finding["reason"]) for finding in installation["findings"]]


def test_the_file_holds_nothing_compiled_for_one_system(scanner):
    names = zipfile.ZipFile(scanner).namelist()
    assert "yaml/__init__.py" in names
    assert not [name for name in names if name.endswith((".so", ".pyd", ".dylib", ".dll"))]


@pytest.mark.parametrize("args", [(), ("scan",), ("--format", "json"), ("--format", "prometheus")])
def test_the_file_runs_alone_with_or_without_the_word_scan(scan, disk, args):
    done = scan(*args, "--config", disk.put("policy.yaml", "policy: {period_days: 14}"))
    assert (done.returncode, done.stderr) == (1, "")
    assert "too_short" in done.stdout


@pytest.mark.slow
def test_node_exporter_serves_the_textfile_and_promtool_finds_it_clean(scan, disk):
    exporter = need("prometheus-node-exporter", "apt-get install prometheus-node-exporter")
    promtool = need("promtool", "apt-get install prometheus")
    textfile, address = disk.out / "sweepwatch.prom", f"127.0.0.1:{free_port()}"
    assert scan("--format", "prometheus", "--output", textfile).returncode == 1
    assert "merger" not in textfile.read_text()
    subprocess.run([promtool, "check", "metrics"], input=textfile.read_bytes(), check=True)

    flags = ["--collector.disable-defaults", "--collector.textfile", f"--collector.textfile.directory={disk.out}"]
    with subprocess.Popen([exporter, *flags, f"--web.listen-address={address}"]) as process:
        try:
            text = eventually(lambda: fetch(f"http://{address}/metrics").body.decode())
        finally:
            process.terminate()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def values(name, **labels):
        return [it.value for it in samples if it.name == name and labels.items() <= it.labels.items()]

    assert values("node_textfile_scrape_error") == [0]
    assert values("sweepwatch_installations", status="failing", source="scan") == [1]
    assert values("sweepwatch_findings", rule="expired_files", reason="overdue", severity="warning") == [1]
    assert values("sweepwatch_scan_timestamp_seconds", source="scan") == [
        pytest.approx(textfile.stat().st_mtime, abs=60)
    ]


def test_a_report_reaches_the_server_as_counts_and_a_later_one_clears_it(scan, disk, serve):
    server = serve()
    assert scan("--report-to", server.http_url).stderr == ""
    (found,) = eventually(lambda: server.installations(status="failing"))
    assert (found["user_id"], found["host"], causes(found)) == ("ada", "laptop-01", [("expired_files", "overdue")])

    (disk.claude_dir / APP / "merger-talks.jsonl").unlink()
    disk.file(".last-cleanup", 0.1)
    assert scan(SWEEPWATCH_REPORT_TO=server.http_url).returncode == 0
    (found,) = eventually(lambda: server.installations(status="passing"))
    assert found["last_sweep_at"]
    assert not any(b"merger" in file.read_bytes() for file in server.folder.iterdir())


def test_each_user_is_reported_even_one_whose_settings_could_not_be_read(scan, disk, serve):
    server = serve("policy: {period_days: 90}")
    for user in ("ada", "bob"):
        disk.put(f"users/{user}/.claude.json", json.dumps({"userID": user}))
        disk.put(f"users/{user}/.claude/{APP}/a.jsonl", record())
    disk.put("users/ada/.claude/settings.json", days(90))
    os.symlink(disk.put("dotfiles/settings.json", days(90)), disk.root / "users/bob/.claude/settings.json")
    disk.put("users/never-ran-it/.claude/settings.json", days(90))

    done = scan(
        "--report-to", server.http_url, where=["--users-root", disk.root / "users", "--managed-dir", disk.managed]
    )
    assert (done.returncode, done.stderr) == (1, "")
    found = {it["user_id"]: causes(it) for it in eventually(server.installations)}
    assert found == {"ada": [], "bob": [("scan_incomplete", "unreadable")]}


def test_a_directory_without_an_id_is_reported_under_one_that_lasts(scan, disk, serve):
    server = serve()
    (disk.home / ".claude.json").unlink()
    ids = {json.loads(scan("--report-to", server.http_url, "--format", "json").stdout)["id"] for _ in range(2)}
    (found,) = eventually(lambda: server.installations(status="failing"))
    assert (ids, found["user_id"][:4]) == ({found["id"]}, "dir-")


def test_a_report_goes_over_tls_with_a_client_certificate_and_a_token(scan, disk, serve):
    authority, trusted = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trusted)
    ca, tokens = disk.put("ca.pem", authority.cert_pem.bytes()), disk.put("ingest.tokens", "# rotated\nopen-sesame\n")
    theirs, ours = (
        disk.put(f"{name}.pem", authority.issue_cert(name).private_key_and_cert_chain_pem.bytes())
        for name in ("127.0.0.1", "laptop-01")
    )
    args = ["--tls-cert", theirs, "--tls-key", theirs, "--tls-client-ca", ca]
    server = serve(f"auth: {{ingest_tokens_file: {tokens}}}", args=args, tls=trusted)
    to, tls = ["--report-to", server.http_url], ["--ca-file", ca, "--cert-file", ours]

    assert "--ca-file" in scan(*to).stderr
    refused = scan(*to, *tls)
    assert (refused.returncode, "--token-file" in refused.stderr) == (2, True)
    assert scan(*to, *tls, OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20open-sesame").stderr == ""
    assert scan(*to, *tls, "--token-file", tokens, OTEL_EXPORTER_OTLP_HEADERS="authorization=stale").stderr == ""
    assert eventually(lambda: server.installations(user_id="ada"))


@pytest.mark.slow
def test_the_installed_scanner_judges_by_the_policy_beside_it_and_its_advice_can_be_pasted(disk, tmp_path):
    program = archives.unpack("linux-64", tmp_path / "opt") / "sweepwatch-scan"
    disk.file("saved/a.jsonl", 50)

    def run(command):
        env = {"HOME": str(disk.home), "PATH": "/usr/bin:/bin"}
        line = f"{command} {shlex.join(map(str, disk.flags))}"
        return subprocess.run(line, shell=True, env=env, capture_output=True, text=True, check=False).stdout

    assert "no policy was given" in run(program)
    program.with_name("policy.yaml").write_text("policy: {period_days: 14}")
    text = run(program)
    assert "period_mismatch (too_short)" in text
    assert "--list" not in text.partition("(stray_copy)")[2], "nobody is told to delete under too short a period"
    program.with_name("policy.yaml").write_text("policy: {period_days: {max: 14}}")
    advised = re.search("`(.* --list)`", run(program).partition("(stray_copy)")[2])[1]
    assert "  saved/a.jsonl\n" in run(advised)
