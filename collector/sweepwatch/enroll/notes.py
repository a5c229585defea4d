"""What an admin should know before deploying the settings. Each note follows from the flags that were given."""

from collections.abc import Iterator

from sweepwatch.addresses import HTTP_PORT
from sweepwatch.enroll.endpoint import Endpoint
from sweepwatch.enroll.enrollment import Enrollment
from sweepwatch.evidence import hardware_id
from sweepwatch.text import in_days


def warning(enrollment: Enrollment) -> str:
    """Say the one thing that can't be undone."""
    period = in_days(enrollment.period_days)
    return f"On each machine, the next sweep deletes conversations older than {period} for good, Claude Desktop's too."


def notes(enrollment: Enrollment) -> Iterator[str]:
    if enrollment.endpoint:
        yield from _about_events(enrollment, enrollment.endpoint)
    else:
        yield from _about_the_kept_endpoint(enrollment)
    if enrollment.destination:
        yield from _about_the_address(enrollment.destination)
    yield from _about_protection(enrollment)
    if enrollment.serial and hardware_id(enrollment.serial):
        yield f"{enrollment.serial} does not look like a variable. If it is a serial, these settings fit one machine."
    if enrollment.attributes or enrollment.serial:
        yield "OTEL_RESOURCE_ATTRIBUTES replaces a value that machines have now: repeat those attributes here."


def _about_events(enrollment: Enrollment, endpoint: Endpoint) -> Iterator[str]:
    yield "If Claude Code's logs already go to a Collector, these settings divert them. Use --keep-endpoint instead."
    if not endpoint.is_loopback:
        if not endpoint.is_tls:
            yield "Events travel unencrypted, and they can hold e-mail addresses and, if switched on, prompts."
        if not enrollment.token:
            yield "These settings hold no token. If the server asks for one, add --token-file, or no event will arrive."
    if enrollment.is_grpc:
        if endpoint.is_tls and endpoint.ip_address:
            yield "Older releases of Claude Code can't reach an IP address by gRPC over TLS. Prefer a name."
        if enrollment.scan_hook:
            yield f"The hook's scan speaks only HTTP, so machines must also reach {enrollment.scan_url}."
    else:
        if enrollment.ca_path:
            yield "NODE_EXTRA_CA_CERTS replaces a value that machines have now: put a proxy's CA in the same file."
        if enrollment.client_cert_path:
            yield "Over HTTP, Claude Code offers the client certificate to its API and proxy too. Over gRPC it doesn't."


def _about_the_kept_endpoint(enrollment: Enrollment) -> Iterator[str]:
    yield "Put these keys in the managed source that has your endpoint. In a higher one, they switch your logs off."
    if enrollment.report_to and not enrollment.token_path:
        yield (
            f"The hook sends your managed headers only if your logs also go to {enrollment.report_to.host}. "
            "To give it a token of its own, add --token-path."
        )


def _about_the_address(destination: Endpoint) -> Iterator[str]:
    if destination.is_loopback:
        yield f"{destination.host} is each machine itself. For a fleet, give the server's name."
    if destination.port is None:
        default_port = 443 if destination.is_tls else 80
        yield f"The address names no port, so {default_port} is used, not {HTTP_PORT}."


def _about_protection(enrollment: Enrollment) -> Iterator[str]:
    if enrollment.logs_only:
        yield "--logs-only switches off Claude Code's metrics and traces, your fleet's own too."
    elif not enrollment.protect:
        yield "A mistake in a developer's own settings can stop all events. Consider --protect, or --logs-only."
    elif not enrollment.protocol:
        yield "With --keep-endpoint, --protect pins only the protocol of metrics and traces. Name it in --protocol."
