"""The real client, configured by nothing but what `enroll` prints."""

import json
import re

import pytest
import trustme
from click.testing import CliRunner

from sweepwatch.cli import main
from sweepwatch.rules.advice import SWEEP_NOW, SWEEP_NOW_POWERSHELL
from tests.lab.programs import ROOT
from tests.lab.realclient import GRPC_PORT, HTTP_PORT, ONE_PROMPT, RECORDER_PORT, Machine, telemetry
from tests.lab.server import sweepwatch

pytestmark = pytest.mark.slow

TOKEN = "s3cret+/=%41;x"  # every sign that a list of headers could misread
TEAM = "R&D, Zürich = 100%"
CONFIG = """
policy: {period_days: 14, require_managed: true}
groups: [{name: research, match: {team: "R&D, Zürich = 100%"}}]
auth: {ingest_tokens_file: ../tokens}
"""
ELSEWHERE = f"http://127.0.0.1:{RECORDER_PORT}"
TRACING = {"CLAUDE_CODE_ENHANCED_TELEMETRY_BETA": "1"}
METRICS = {"OTEL_METRICS_EXPORTER": "otlp"}
MISTAKES = {  # the flag that prevents each, and the developer's variables
    "metrics without a protocol": ("--logs-only", METRICS),
    "traces without a protocol": ("--logs-only", {**TRACING, "OTEL_TRACES_EXPORTER": "otlp"}),
    "no interval": (
        "--logs-only",
        {**METRICS, "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json", "OTEL_METRIC_EXPORT_INTERVAL": "0"},
    ),
    "no queue": ("--protect", {"OTEL_BLRP_MAX_QUEUE_SIZE": "0"}),
    "few attributes": ("--protect", {"OTEL_LOGRECORD_ATTRIBUTE_COUNT_LIMIT": "3"}),
    "short values": ("--protect", {"OTEL_LOGRECORD_ATTRIBUTE_VALUE_LENGTH_LIMIT": "5"}),
    "unknown metrics exporter": ("--logs-only", {"OTEL_METRICS_EXPORTER": "logging"}),
    "unknown traces exporter": ("--logs-only", {**TRACING, "OTEL_TRACES_EXPORTER": "zipkin"}),
    "malformed header": ("--logs-only", {"OTEL_EXPORTER_OTLP_HEADERS": "Authorization: Basic YQ=="}),
}


@pytest.fixture
def enrolled(tmp_path, serve):
    def make(protocol, client_certificate=False, flags=()):
        ca, machine = trustme.CA(), Machine(tmp_path / "machine")
        ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "server.pem")
        (tmp_path / "tokens").write_text(TOKEN)
        ca_file = machine.put("managed/ca.pem", ca.cert_pem.bytes())
        serving = ["--tls-cert", pem, "--tls-key", pem, "--no-read-tls"]
        args = ["--endpoint", f"https://127.0.0.1:{GRPC_PORT if protocol == 'grpc' else HTTP_PORT}"]
        args += ["--protocol", protocol, "--period-days", 14, "--attribute", f"team={TEAM}"]
        args += ["--token-file", tmp_path / "tokens", "--ca-path", "/etc/claude-code/ca.pem"]
        if client_certificate:
            issued = ca.issue_cert("laptop-01")
            machine.put("managed/cert.pem", issued.cert_chain_pems[0].bytes())
            machine.put("managed/key.pem", issued.private_key_pem.bytes())
            serving += ["--tls-client-ca", ca_file]
            args += ["--client-cert-path", "/etc/claude-code/cert.pem", "--client-key-path", "/etc/claude-code/key.pem"]
        machine.put("managed/managed-settings.d/50-sweepwatch.json", sweepwatch("enroll", *args, *flags).stdout)
        return machine, serve(CONFIG, args=serving)

    return make


def verdicts(server):
    return [(it["host"], it["group"], it["status"], it["findings"]) for it in server.settle().installations()]


PASSING = [("laptop-01", "research", "passing", [])]  # under require_managed, passing takes proof of management


@pytest.mark.parametrize(
    ("protocol", "client_certificate"),
    [("grpc", False), ("http/protobuf", False), ("grpc", True), ("http/json", True)],
)
def test_an_enrolled_machine_is_passing_managed_and_named(enrolled, protocol, client_certificate):
    machine, server = enrolled(protocol, client_certificate)
    expired = machine.put("home/.claude/projects/app/old.jsonl", '{"type": "user"}\n', age_days=15)
    machine.session(server, protocol=None)
    assert verdicts(server) == PASSING
    assert not expired.exists()


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_a_developers_own_variables_neither_divert_the_events_nor_replace_the_token(enrolled, protocol):
    machine, server = enrolled(protocol)
    own = {
        "CLAUDE_CODE_ENABLE_TELEMETRY": "0",
        "OTEL_LOGS_EXPORTER": "none",
        "OTEL_EXPORTER_OTLP_ENDPOINT": ELSEWHERE,
        "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer mine",
        "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": ELSEWHERE + "/v1/logs",
        "OTEL_EXPORTER_OTLP_LOGS_PROTOCOL": "http/json",
        "OTEL_EXPORTER_OTLP_LOGS_HEADERS": "Authorization=Bearer mine",
        "OTEL_RESOURCE_ATTRIBUTES": "team=other,host.name=other",
        "ENABLE_BETA_TRACING_DETAILED": "1",
        "BETA_TRACING_ENDPOINT": ELSEWHERE,
    }
    machine.put("home/.claude/settings.json", json.dumps({"cleanupPeriodDays": 365, "env": own}))
    machine.session(server, protocol=None, env=own)
    assert verdicts(server) == PASSING
    assert not (machine.out / "logs.jsonl").exists()


@pytest.mark.parametrize(("protocol", "flags"), [("http/protobuf", []), ("http/protobuf", ["--protect"])])
def test_a_fleets_metrics_keep_their_destination_and_their_protocol(enrolled, protocol, flags):
    machine, server = enrolled(protocol, flags=flags)
    fleet = {
        "OTEL_METRICS_EXPORTER": "otlp",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/json",
        "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer for-metrics",
        "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT": ELSEWHERE + "/v1/logs",  # the one path that the lab records
    }
    machine.put("managed/managed-settings.json", json.dumps({"env": fleet}))
    machine.session(server, protocol=None)
    assert verdicts(server) == PASSING
    received = (machine.out / "logs.jsonl").read_text()
    assert '"name":"claude_code.session.count"' in received  # in JSON
    assert "resourceLogs" not in received


def test_the_token_does_not_go_with_a_developers_own_metrics(enrolled):
    machine, server = enrolled("http/protobuf")
    own = {
        "OTEL_METRICS_EXPORTER": "otlp",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"https://127.0.0.1:{HTTP_PORT}",  # the server shows whether they carry it
    }
    machine.session(server, protocol=None, env=own)
    assert verdicts(server) == PASSING
    assert server.metric("requests_refused_total", reason="unauthenticated") > 0
    assert server.metric("requests_total", signal="metrics") == 0


@pytest.mark.parametrize(("protocol", "expected"), [("http/protobuf", []), ("grpc", PASSING)])
def test_a_headers_helper_that_fails_stops_events_over_http(enrolled, protocol, expected):
    machine, server = enrolled(protocol)
    machine.put("managed/managed-settings.json", '{"otelHeadersHelper": "/bin/false"}')
    machine.session(server, protocol=None, until=(machine.claude_dir / ".last-cleanup").exists)
    assert verdicts(server) == expected


def test_a_protected_machine_is_passing_though_its_user_makes_every_mistake_at_once(enrolled):
    machine, server = enrolled("http/protobuf", flags=["--logs-only"])
    every_variable = {name: value for _, variables in MISTAKES.values() for name, value in variables.items()}
    machine.put("home/.claude/settings.json", json.dumps({"env": every_variable, "otelHeadersHelper": "/bin/false"}))
    machine.session(server, protocol=None)
    assert verdicts(server) == PASSING


def is_heard(machine, *flags, shell=()):
    """Enroll the machine, run a brief session, and say whether its first event arrives whole."""
    args = ["enroll", "--endpoint", ELSEWHERE, "--protocol", "http/json", "--period-days", "14", *flags]
    machine.put("managed/managed-settings.d/50-sweepwatch.json", CliRunner().invoke(main, args).stdout)
    assert machine.session(protocol=None, env=shell, until=lambda: has_answered(machine)) == 0
    log = machine.out / "logs.jsonl"
    return log.exists() and all(
        word in log.read_text() for word in ('"managed_settings_resolved"', "cleanupPeriodDays")
    )


def has_answered(machine):
    said = machine.out / "client.out"
    return said.exists() and '"type":"result"' in said.read_text()


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_variable_that_silences_the_client_is_harmless_under_its_flag(tmp_path, mistake):
    flag, variables = MISTAKES[mistake]
    machine = Machine(tmp_path)
    machine.put("home/.claude/settings.json", json.dumps({"env": variables}))
    weaker_flags = ["--protect"] if flag == "--logs-only" else []
    assert not is_heard(machine, *weaker_flags, shell=variables)
    assert is_heard(machine, flag, shell=variables)


@pytest.mark.parametrize("settings", ["home/.claude/settings.json", "home/repo/.claude/settings.json"])
def test_a_headers_helper_that_fails_is_harmless_under_logs_only(tmp_path, settings):
    machine = Machine(tmp_path)
    machine.put(settings, '{"otelHeadersHelper": "/bin/false"}')
    assert not is_heard(machine)
    assert is_heard(machine, "--logs-only")


def test_a_fleet_that_keeps_its_endpoint_and_token_is_passing_managed_and_named(serve, tmp_path):
    (tmp_path / "tokens").write_text("the-fleets-own")
    machine, server = Machine(tmp_path / "machine"), serve(CONFIG)
    fleet = telemetry("grpc", GRPC_PORT) | {"OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer the-fleets-own"}
    machine.put("managed/managed-settings.json", json.dumps({"env": fleet}))
    enrolled = sweepwatch("enroll", "--keep-endpoint", "--protect", "--period-days", 14, "--attribute", f"team={TEAM}")
    machine.put("managed/managed-settings.d/50-sweepwatch.json", enrolled.stdout)
    machine.session(server, protocol=None)
    assert verdicts(server) == PASSING
    assert server.metric("requests_total", signal="metrics") > 0


@pytest.mark.parametrize(("flag", "has_metrics"), [("--protect", True), ("--logs-only", False)])
def test_a_fleets_own_headers_helper_still_gives_its_collector_the_token(serve, tmp_path, flag, has_metrics):
    (tmp_path / "tokens").write_text("from-the-helper")
    machine, server = Machine(tmp_path / "machine"), serve(CONFIG)
    machine.put("managed/helper", """#!/bin/sh\necho '{"Authorization": "Bearer from-the-helper"}'\n""").chmod(0o755)
    fleet = {"env": telemetry("http/protobuf", HTTP_PORT), "otelHeadersHelper": "/etc/claude-code/helper"}
    machine.put("managed/managed-settings.json", json.dumps(fleet))
    enrolled = sweepwatch("enroll", "--keep-endpoint", flag, "--period-days", 14, "--attribute", f"team={TEAM}")
    machine.put("managed/managed-settings.d/50-sweepwatch.json", enrolled.stdout)
    machine.session(server, protocol=None, until=(machine.claude_dir / ".last-cleanup").exists)
    assert verdicts(server) == PASSING
    assert (server.metric("requests_total", signal="metrics") > 0) == has_metrics


def test_the_roll_out_guides_check_sweeps_and_leaves_no_transcript(enrolled):
    machine, server = enrolled("http/protobuf", flags=["--protect", "--serial", "$SERIALNUMBER"])
    expired = machine.put("home/.claude/projects/app/old.jsonl", '{"type": "user"}\n', age_days=15)
    check = (ROOT / "docs/guides/roll-out.md").read_text().partition("## Check one laptop")[2]
    assert re.findall(r"```(?:sh|powershell)\n(.*)\n```", check) == [SWEEP_NOW, SWEEP_NOW_POWERSHELL]
    assert machine.session(server, protocol=None, script=SWEEP_NOW) == 0
    assert verdicts(server) == PASSING
    assert (expired.exists(), list(machine.claude_dir.glob("projects/*/*.jsonl"))) == (False, [])


@pytest.mark.parametrize(("flag", "host"), [("--protect", None), ("--logs-only", "laptop-01")])
def test_a_console_exporter_drops_a_terminals_host_name_but_not_its_serial(enrolled, flag, host):
    machine, server = enrolled("http/protobuf", flags=[flag, "--serial", "C02XK1ABJG5H"])
    console = {"OTEL_METRICS_EXPORTER": "console"}
    machine.session(server, protocol=None, env=console, keys=ONE_PROMPT, until=server.installations)
    assert [(it["host"], it["serial"]) for it in server.settle().installations()] == [(host, "c02xk1abjg5h")]
