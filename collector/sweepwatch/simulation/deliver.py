"""Posts a simulated fleet to an OTLP/HTTP endpoint, in the shape that the real client and the scan send."""

import ssl
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from sweepwatch.addresses import split_url
from sweepwatch.errors import Problem
from sweepwatch.scanner.report.exporter import Exporter
from sweepwatch.scanner.report.record import Json, log_record, resource_logs, scan_logs
from sweepwatch.simulation.fleet import Fleet, Machine

DAYS_IN_A_REQUEST = 600  # machines share a request, as they do behind a collector


def deliver(fleet: Fleet, endpoint: str, token: str | None = None, tls: ssl.SSLContext | None = None) -> Iterator[int]:
    """Send the fleet. After each request, yield the number of machines that it held."""
    try:
        split_url(endpoint, plain=True)
    except ValueError as mistake:
        raise Problem(f"--endpoint {mistake}") from None
    exporter = Exporter(endpoint, {"Authorization": f"Bearer {token}"} if token else {}, tls)
    machines_in_a_request = max(1, DAYS_IN_A_REQUEST // fleet.days)
    for start in range(0, len(fleet.machines), machines_in_a_request):
        machines = fleet.machines[start : start + machines_in_a_request]
        resources = [resource for machine in machines for resource in logs(fleet, machine)]
        exporter.send(msgspec.json.encode({"resourceLogs": resources}))
        yield len(machines)


def logs(fleet: Fleet, machine: Machine) -> Iterator[Json]:
    """Yield a machine's history as OTLP resource logs: one for each host name that it used, and one for its scans."""
    log = fleet.log(machine)
    user = {"user.id": machine.user_id, "user.email": machine.owner}
    records_by_host: dict[str | None, list[Json]] = defaultdict(list)
    for event in log.events:
        records_by_host[event.host].append(log_record("claude_code", event.name, event.at, user | event.values))
    for other_host, records in records_by_host.items():
        resource = {**machine.resource, "host.name": other_host} if other_host else machine.resource
        yield resource_logs(records, resource, "claude-code", "com.anthropic.claude_code.events", log.version)
    if log.scans:
        yield scan_logs([(machine.user_id, scan) for scan in log.scans], machine.resource)
