"""The settings that point Claude Code at sweepwatch. What each variable does was tried on the real client."""

from typing import Any
from urllib.parse import quote

from sweepwatch.enroll.endpoint import Endpoint
from sweepwatch.enroll.enrollment import Enrollment

OTLP = "OTEL_EXPORTER_OTLP_"
LOGS = OTLP + "LOGS_"
EVENTS_ON = {"CLAUDE_CODE_ENABLE_TELEMETRY": "1", "OTEL_LOGS_EXPORTER": "otlp"}
EVIDENCE_ON = {"OTEL_RESOURCE_INCLUDE_HOST": "1", "OTEL_LOG_MANAGED_SETTINGS": "1"}
# OpenTelemetry's defaults, pinned. The length has no default, so its limit is far above any real value.
SAFE_LOG_LIMITS = {
    "OTEL_BLRP_MAX_QUEUE_SIZE": "2048",  # 0 drops every event
    "OTEL_LOGRECORD_ATTRIBUTE_COUNT_LIMIT": "128",  # a low one drops the event's name and its result
    "OTEL_LOGRECORD_ATTRIBUTE_VALUE_LENGTH_LIMIT": "10000000",  # a low one cuts them short
}
OTHER_SIGNALS_OFF = {  # an exporter that the client lacks stops the logs too, and so does an interval of 0
    "OTEL_METRICS_EXPORTER": "none",
    "OTEL_TRACES_EXPORTER": "none",
    "OTEL_METRIC_EXPORT_INTERVAL": "60000",
}
NO_HEADERS = ","  # an empty list; an empty text would leave a developer's own value in force
TELL_USER_TIMEOUT_SECONDS = 5


def variables(endpoint: str, protocol: str = "http/protobuf") -> dict[str, str]:
    """Return the variables for one person's shell. Activity shows in the logs, so metrics are left as they are."""
    return {**EVENTS_ON, OTLP + "PROTOCOL": protocol, OTLP + "ENDPOINT": endpoint, **EVIDENCE_ON}


def managed_settings(enrollment: Enrollment) -> dict[str, Any]:
    """Return a fleet's settings. Being managed, they outrank a developer's own."""
    env: dict[str, str | None] = {}
    if enrollment.endpoint:
        env |= _destination(enrollment, enrollment.endpoint)
    env["OTEL_RESOURCE_ATTRIBUTES"] = _resource_attributes(enrollment)
    env |= EVIDENCE_ON
    if enrollment.protect:
        env |= _protections(enrollment)
    if enrollment.logs_only:
        env |= _other_signals_off(enrollment)

    settings: dict[str, Any] = {
        "cleanupPeriodDays": enrollment.period_days,
        "env": {name: value for name, value in env.items() if value},
    }
    if enrollment.logs_only and enrollment.endpoint:  # a kept endpoint may get its token from a helper
        settings["otelHeadersHelper"] = ""  # outranks a user's or a repository's helper, and runs nothing
    if enrollment.scan_hook:
        settings["hooks"] = {"SessionStart": [{"hooks": _hooks(enrollment)}]}
    return settings


def _destination(enrollment: Enrollment, endpoint: Endpoint) -> dict[str, str | None]:
    """Set only the variables for logs, so that metrics and traces keep their destination and never carry the token."""
    env = {
        **EVENTS_ON,
        LOGS + "PROTOCOL": enrollment.protocol,
        LOGS + "ENDPOINT": endpoint.url if enrollment.is_grpc else f"{endpoint.url}/v1/logs",
    }
    if enrollment.token:
        # In capitals: over HTTP, a header in OTEL_EXPORTER_OTLP_HEADERS replaces this one only if it is spelt alike.
        env[LOGS + "HEADERS"] = f"AUTHORIZATION=Bearer {quote(enrollment.token, safe='')}"
    if enrollment.is_grpc:
        env[LOGS + "CERTIFICATE"] = enrollment.ca_path
        env[LOGS + "CLIENT_CERTIFICATE"] = enrollment.client_cert_path
        env[LOGS + "CLIENT_KEY"] = enrollment.client_key_path
    else:  # the HTTP exporter ignores OpenTelemetry's certificate variables
        env["NODE_EXTRA_CA_CERTS"] = enrollment.ca_path
        env["CLAUDE_CODE_CLIENT_CERT"] = enrollment.client_cert_path
        env["CLAUDE_CODE_CLIENT_KEY"] = enrollment.client_key_path
    return env


def _resource_attributes(enrollment: Enrollment) -> str:
    pairs = [f"{name}={quote(value, safe='')}" for name, value in enrollment.attributes.items()]
    if enrollment.serial:
        pairs.append(f"host.serial={enrollment.serial}")  # not quoted, or the MDM would not find its variable
    return ",".join(pairs)


def _protections(enrollment: Enrollment) -> dict[str, str | None]:
    """Pin only what can't differ from the fleet's own choice."""
    if enrollment.endpoint:  # the logs come here alone
        return dict(SAFE_LOG_LIMITS)
    return _protocol_of_other_signals(enrollment)  # the admin has named it, or it is None


def _other_signals_off(enrollment: Enrollment) -> dict[str, str | None]:
    env = _protocol_of_other_signals(enrollment) | OTHER_SIGNALS_OFF
    if enrollment.endpoint:  # a malformed header stops the logs, but a kept endpoint may have its token there
        env[OTLP + "HEADERS"] = NO_HEADERS
    return env


def _protocol_of_other_signals(enrollment: Enrollment) -> dict[str, str | None]:
    """An exporter of metrics or traces that has no valid protocol stops the logs too."""
    return {OTLP + "METRICS_PROTOCOL": enrollment.protocol, OTLP + "TRACES_PROTOCOL": enrollment.protocol}


def _hooks(enrollment: Enrollment) -> list[dict[str, Any]]:
    """With `args`, no shell reads the path. The hook finds the token and the attributes in the managed settings."""
    flags = {
        "--report-to": enrollment.scan_url,
        "--token-file": enrollment.token_path,
        "--ca-file": enrollment.ca_path,
        "--cert-file": enrollment.client_cert_path,
        "--key-file": enrollment.client_key_path,
    }
    scan_args = [f"{flag}={value}" for flag, value in flags.items() if value]
    program = {"type": "command", "command": enrollment.scan_hook}
    hooks: list[dict[str, Any]] = [{**program, "args": ["hook", *scan_args], "async": True}]
    if enrollment.tell_user:  # not async, because what an async hook prints goes to the model
        hooks.append({**program, "args": ["hook", "--tell-user"], "timeout": TELL_USER_TIMEOUT_SECONDS})
    return hooks
