import json
import plistlib
import re
from urllib.parse import unquote

import pytest
from click.testing import CliRunner

from sweepwatch.cli import main

URL = "https://sweepwatch.example.com:4318"
LOGS = "OTEL_EXPORTER_OTLP_LOGS_"


def enroll(*args, endpoint=URL, days=14):
    """Without an endpoint, the fleet keeps its own."""
    route = ["--endpoint", endpoint] if endpoint else ["--keep-endpoint"]
    return CliRunner().invoke(main, ["enroll", *route, "--period-days", str(days), *map(str, args)])


def env(*args, **options):
    result = enroll(*args, **options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["env"]


def refusal(*args, **options):
    result = enroll(*args, **options)
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


@pytest.fixture
def tokens(tmp_path):
    (tmp_path / "tokens").write_text("# until March\nretiring\nnew+/=%41\n")
    return tmp_path / "tokens"


def test_the_settings_go_to_stdout_and_where_to_put_them_to_stderr():
    result = enroll()
    assert json.loads(result.stdout) == {
        "cleanupPeriodDays": 14,
        "env": {
            "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
            "OTEL_LOGS_EXPORTER": "otlp",
            LOGS + "PROTOCOL": "http/protobuf",
            LOGS + "ENDPOINT": URL + "/v1/logs",
            "OTEL_RESOURCE_INCLUDE_HOST": "1",
            "OTEL_LOG_MANAGED_SETTINGS": "1",
        },
    }
    for hint in ("/etc/claude-code/", "/Library/Application Support/", "C:\\Program Files\\", "older than 14 days"):
        assert hint in result.stderr


@pytest.mark.parametrize("tail", ["/", "/v1", "/v1/logs", "/v1/logs/", "/v1/metrics", " \n"])
def test_a_pasted_endpoint_ends_in_one_logs_path(tail):
    assert env(endpoint=URL + tail)[LOGS + "ENDPOINT"] == URL + "/v1/logs"


def test_a_proxys_path_prefix_is_kept():
    assert env(endpoint="https://example.com/otlp/v1/logs")[LOGS + "ENDPOINT"] == "https://example.com/otlp/v1/logs"


def test_the_grpc_port_means_grpc():
    found = env(endpoint="https://[2001:db8::1]:4317/v1/logs")
    assert (found[LOGS + "PROTOCOL"], found[LOGS + "ENDPOINT"]) == ("grpc", "https://[2001:db8::1]:4317")


@pytest.mark.parametrize(
    ("endpoint", "args", "message"),
    [
        ("example.com:4318", [], "starts with https://"),
        ("grpc://example.com:4317", [], "starts with https://"),
        ("https://example.com:99999", [], "not valid"),
        ("https://[::1:4318", [], "not valid"),
        ("https://$SERVER:4318", [], "is not expanded"),
        ("https://example.com/a\nb", [], "without spaces"),
        ("https://example.com?token=1", [], "--token-file"),
        ("https://0.0.0.0:4318", [], "where the server listens"),
        ("https://example.com:9478", [], "serves the verdicts"),
        ("https://example.com:4317", ["--protocol", "http/json"], "is for gRPC"),
        (URL, ["--protocol", "grpc"], "is for HTTP"),
        ("https://example.com/otlp", ["--protocol", "grpc"], "without a path"),
        ("http://example.com:4318", ["--ca-path", "/ca.pem"], "need an https://"),
        (URL, ["--ca-path", "~/ca.pem"], "absolute path"),
        (URL, ["--ca-path", ""], "absolute path"),
        (URL, ["--client-cert-path", "/cert.pem"], "needs both"),
        (URL, ["--token-file", "absent.tokens"], "No such file"),
        (URL, ["--attribute", "team"], "NAME=VALUE"),
        (URL, ["--attribute", "team="], "one line of text"),
        (URL, ["--attribute", "team=a\nb"], "one line of text"),
        (URL, ["--attribute", "team=" + "x" * 256], "at most 255"),
        (URL, ["--attribute", "cost centre=1"], "must be a name"),
        (URL, ["--attribute", "host.name=$HOSTNAME"], "reports its own host.name"),
        (URL, ["--attribute", "team=a", "--attribute", "team=b"], "given twice"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_printed_to_deploy(endpoint, args, message):
    assert message in refusal(*args, endpoint=endpoint)


@pytest.mark.parametrize("days", [0, -1, "1.5", "14d"])
def test_a_period_that_the_client_would_drop_is_refused(days):
    assert "--period-days" in refusal(days=days)


def test_a_password_in_the_endpoint_is_refused_without_being_repeated():
    assert "hunter2" not in refusal(endpoint="https://admin:hunter2@example.com")


def test_the_newest_token_is_used_and_appears_in_no_hint(tokens):
    result = enroll("--token-file", tokens)
    name, value = json.loads(result.stdout)["env"][LOGS + "HEADERS"].split("=")
    assert (name.lower(), unquote(value)) == ("authorization", "Bearer new+/=%41")
    assert "the last is used" in result.stderr
    assert "%41" not in unquote(result.stderr) + result.stderr


def test_leaving_the_token_out_gets_a_note(tokens):
    assert "hold no token" in enroll().stderr
    assert "hold no token" not in enroll("--token-file", tokens).stderr


def test_a_token_leaves_the_machine_unencrypted_only_on_request(tokens):
    assert "unencrypted" in refusal("--token-file", tokens, endpoint="http://example.com:4318")
    assert LOGS + "HEADERS" in env("--token-file", tokens, "--allow-plain-http", endpoint="http://example.com:4318")
    assert LOGS + "HEADERS" in env("--token-file", tokens, endpoint="http://localhost:4318")


def test_an_attributes_value_cannot_add_another_attribute():
    pairs = env("--attribute", "team=R&D,host.name=x", "--attribute", "site=Zürich")["OTEL_RESOURCE_ATTRIBUTES"]
    found = {name: unquote(value) for name, value in (pair.split("=") for pair in pairs.split(","))}
    assert found == {"team": "R&D,host.name=x", "site": "Zürich"}


def test_every_format_holds_the_same_settings():
    args = ["--ca-path", 'C:\\Program Files\\Société & "Co"\\ca.pem']
    settings = json.loads(enroll(*args).stdout)
    assert settings["env"]["NODE_EXTRA_CA_CERTS"] == args[1]
    assert plistlib.loads(enroll(*args, "--format", "plist").stdout_bytes) == settings
    _, _, key, line = enroll(*args, "--format", "reg").stdout_bytes.decode("ascii").splitlines()
    assert key == r"[HKEY_LOCAL_MACHINE\SOFTWARE\Policies\ClaudeCode]"
    value = re.fullmatch(r'"Settings"="((?:[^"\\]|\\["\\])*)"', line)[1]
    assert json.loads(re.sub(r"\\(.)", r"\1", value)) == settings


@pytest.mark.parametrize(
    ("endpoint", "args", "note"),
    [
        ("http://localhost:4318", [], "each machine itself"),
        ("http://example.com:4318", [], "unencrypted"),
        ("https://example.com", [], "443 is used"),
        ("https://192.0.2.1:4317", [], "Prefer a name"),
        (URL, ["--ca-path", "/ca.pem"], "a proxy's CA"),
        (URL, ["--client-cert-path", "/cert.pem", "--client-key-path", "/key.pem"], "its API and proxy"),
        (URL, ["--attribute", "team=legal"], "repeat those attributes"),
    ],
)
def test_a_choice_with_a_side_effect_gets_a_note(endpoint, args, note):
    assert note in enroll(*args, endpoint=endpoint).stderr
    assert note not in enroll().stderr


@pytest.mark.parametrize("endpoint", [URL, None])
def test_the_warning_that_the_period_deletes_stands_alone_after_a_few_notes(endpoint):
    said = enroll(endpoint=endpoint).stderr
    assert said.count("note: ") <= 3
    assert re.search(r"\n\nWARNING: [^\n]*older than 14 days for good[^\n]*\n\Z", said)


def test_the_notes_point_to_the_flags_that_a_fleet_may_need():
    assert all(flag in enroll().stderr for flag in ("--keep-endpoint", "--protect"))


@pytest.mark.parametrize("variable", ["$SERIALNUMBER", "{{serialnumber}}", "%SerialNumber%", "${deviceSN}"])
def test_an_mdm_finds_its_variable_for_the_serial_as_it_was_typed(variable):
    result = enroll("--serial", variable, "--attribute", "team=legal", "--format", "mobileconfig")
    assert f"<string>team=legal,host.serial={variable}</string>" in result.stdout
    assert "fit one machine" not in result.stderr
    assert "fit one machine" in enroll("--serial", "C02XK1ABJG5H").stderr


def test_a_profile_forces_the_settings_and_replaces_an_earlier_profile():
    args = ["--scan-hook", "/opt/sweepwatch-scan/sweepwatch-scan"]
    old, new = (plistlib.loads(enroll(*args, "--format", "mobileconfig", days=n).stdout_bytes) for n in (30, 14))
    (payload,) = new["PayloadContent"]
    forced = {"Forced": [{"mcx_preference_settings": json.loads(enroll(*args).stdout)}]}
    assert payload["PayloadContent"] == {"com.anthropic.claudecode": forced}
    assert (new["PayloadType"], payload["PayloadType"]) == ("Configuration", "com.apple.ManagedClient.preferences")
    assert old["PayloadIdentifier"] == new["PayloadIdentifier"] != payload["PayloadIdentifier"]
    assert len({it["PayloadUUID"] for it in (old, new, payload)}) == 3


@pytest.mark.parametrize(
    ("endpoint", "args", "url"),
    [
        (URL + "/otlp/v1/logs", [], URL + "/otlp"),
        ("https://[2001:db8::1]:4317", [], "https://[2001:db8::1]:4318"),
        ("https://example.com", ["--protocol", "grpc", "--scan-port", 8443], "https://example.com:8443"),
    ],
)
def test_the_hook_reports_over_http_and_its_command_line_holds_no_token(tokens, endpoint, args, url):
    result = enroll("--scan-hook", "/opt/a b/scan", "--token-file", tokens, *args, endpoint=endpoint)
    hook = {"type": "command", "command": "/opt/a b/scan", "args": ["hook", f"--report-to={url}"], "async": True}
    assert json.loads(result.stdout)["hooks"] == {"SessionStart": [{"hooks": [hook]}]}


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--serial", ""], "single quotes"),
        (["--serial", "a,team=legal"], "one word"),
        (["--attribute", "host.serial=a1", "--serial", "a1"], "either with --serial"),
        (["--scan-hook", "sweepwatch-scan"], "absolute path"),
        (["--scan-hook", "C:\\sweepwatch\\sweepwatch-scan.pyz"], "sweepwatch-scan.exe"),
        (["--scan-hook", "/scan", "--protocol", "grpc"], "--scan-port"),
        (["--scan-hook", "/scan", "--scan-port", 80], "only for --scan-hook with gRPC"),
    ],
)
def test_a_serial_or_a_hook_that_cannot_work_is_refused(args, words):
    assert words in refusal(*args, endpoint="https://example.com")


def test_a_fleet_that_keeps_its_endpoint_gets_all_but_the_destination():
    result = enroll("--serial", "$SERIALNUMBER", endpoint=None)
    assert json.loads(result.stdout) == {
        "cleanupPeriodDays": 14,
        "env": {
            "OTEL_RESOURCE_ATTRIBUTES": "host.serial=$SERIALNUMBER",
            "OTEL_RESOURCE_INCLUDE_HOST": "1",
            "OTEL_LOG_MANAGED_SETTINGS": "1",
        },
    }
    assert "the managed source that has your endpoint" in result.stderr


def test_with_a_kept_endpoint_the_address_and_the_certificates_are_the_hooks_alone():
    args = ["--scan-hook", "/scan", "--report-to", URL + "/v1/logs", "--ca-path", "/ca.pem", "--token-path", "/token"]
    settings = json.loads(enroll(*args, endpoint=None).stdout)
    assert settings["env"] == env(endpoint=None)
    (hook,) = settings["hooks"]["SessionStart"][0]["hooks"]
    assert hook["args"] == ["hook", f"--report-to={URL}", "--token-file=/token", "--ca-file=/ca.pem"]


@pytest.mark.parametrize(
    ("endpoint", "args", "words"),
    [
        (URL, ["--keep-endpoint"], "can't go with --endpoint"),
        (URL, ["--scan-hook", "/scan", "--report-to", URL], "only for --keep-endpoint"),
        (URL, ["--tell-user"], "needs --scan-hook"),
        (URL, ["--token-path", "/token"], "only for --scan-hook"),
        (None, ["--scan-hook", "/scan"], "Add --report-to"),
        (None, ["--report-to", URL], "only for --scan-hook"),
        (None, ["--ca-path", "/ca.pem"], "only for --scan-hook"),
        (None, ["--scan-hook", "/scan", "--report-to", "example.com"], "--report-to must be a URL"),
        (None, ["--scan-hook", "/scan", "--report-to", "https://example.com:4317"], "speaks only HTTP"),
        (None, ["--scan-hook", "/scan", "--report-to", URL, "--scan-port", 80], "port in --report-to"),
        (None, ["--scan-hook", "/scan", "--report-to", URL, "--token-path", "token"], "absolute path"),
        (None, ["--scan-hook", "/scan", "--report-to", "http://example.com", "--token-path", "/t"], "unencrypted"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(endpoint, args, words):
    assert words in refusal(*args, endpoint=endpoint)


def test_a_kept_endpoint_keeps_its_own_token(tokens):
    assert "takes no --token-file" in refusal("--token-file", tokens, endpoint=None)
    assert not [name for name in env("--logs-only", endpoint=None) if name.endswith("HEADERS")]


def test_one_of_the_two_routes_must_be_chosen():
    result = CliRunner().invoke(main, ["enroll", "--period-days", "14"])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "give --endpoint, or --keep-endpoint" in result.stderr


@pytest.mark.parametrize("args", [[], ["--protocol", "http/json"]])
def test_protection_sets_nothing_that_a_fleets_metrics_or_traces_use(args):
    plain, protected = (json.loads(enroll(*args, *more).stdout) for more in ([], ["--protect"]))
    assert protected.keys() == plain.keys()
    added = protected["env"].keys() - plain["env"].keys()
    assert {name.split("_")[1] for name in added} == {"BLRP", "LOGRECORD"}


@pytest.mark.parametrize("flag", ["--protect", "--logs-only"])
def test_nothing_changes_the_logs_or_the_token_of_a_kept_endpoint(flag):
    plain, protected = (json.loads(enroll(*more, endpoint=None).stdout) for more in ([], [flag]))
    assert protected.keys() == plain.keys()
    added = protected["env"].keys() - plain["env"].keys()
    assert all("METRIC" in name or "TRACES" in name for name in added)
    assert bool(added) == (flag == "--logs-only")


def test_logs_only_switches_off_helpers_metrics_and_traces_and_says_so():
    result = enroll("--logs-only")
    settings = json.loads(result.stdout)
    assert (settings["otelHeadersHelper"], settings["env"]["OTEL_METRICS_EXPORTER"]) == ("", "none")
    assert "switches off Claude Code's metrics and traces" in result.stderr


def test_the_protocol_of_a_collectors_metrics_is_never_guessed():
    name = "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL"
    assert name not in env("--protect", endpoint=None)
    assert "Name it in --protocol" in enroll("--protect", endpoint=None).stderr
    assert env("--protect", "--protocol", "grpc", endpoint=None)[name] == "grpc"


def test_the_user_is_told_by_a_second_hook_that_is_not_async():
    scan, tell = json.loads(enroll("--scan-hook", "/scan", "--tell-user").stdout)["hooks"]["SessionStart"][0]["hooks"]
    assert scan == json.loads(enroll("--scan-hook", "/scan").stdout)["hooks"]["SessionStart"][0]["hooks"][0]
    assert tell == {"type": "command", "command": "/scan", "args": ["hook", "--tell-user"], "timeout": 5}
