"""Walks a parsed request, and keeps of it only evidence and the fact of activity.

OTLP nests records in scopes, and scopes in resources. A record inherits its resource's attributes. Three kinds of
record are evidence, and are read whole: see `events.py`. Any other record of Claude Code's, such as a prompt, says only
that its machine was in use.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sweepwatch.config import Limits
from sweepwatch.evidence import HOST_ATTRIBUTES, Entry, Sweep, digest
from sweepwatch.receiver.attributes import all_attributes, some_attributes, text_attribute, text_of
from sweepwatch.receiver.batch import Batch
from sweepwatch.receiver.bounds import too_many_records
from sweepwatch.receiver.events import EVENTS, MANAGED_SETTINGS_EVENT, SCAN_EVENT, event_key
from sweepwatch.receiver.origin import MAX_VERSION_LENGTH, ORIGIN_ATTRIBUTES, Client, Origin, client_of, origin_of
from sweepwatch.receiver.otlp_json import MalformedRecord
from sweepwatch.receiver.refusal import BadRecord
from sweepwatch.times import HOUR, day_of

PREFIX = "claude_code."
CLAUDE_CODE_SCOPE = "com.anthropic.claude_code"
DELTA = (1, "AGGREGATION_TEMPORALITY_DELTA")
NANOSECONDS = 1_000_000_000
MAX_SHARED_LENGTH = 512


class Run(NamedTuple):
    """Records of one `user.id` and hour. Attributes are slow to read, so only the first one's are read in full."""

    origin: Origin
    client: Client | None  # None if the records are no sign of use
    times: list[float]


class OtlpScope(NamedTuple):
    """What the records of one scope share."""

    resource: Mapping[str, Any]  # the resource's attributes
    is_claude_code: bool
    version: str
    open_runs: dict[tuple[str, int], Run]  # the runs that further records may join, by user.id and hour


class RequestReader:
    """Reads one request. Call `read_logs` or `read_metrics`, and then `finish`."""

    def __init__(self, kept: frozenset[str], limits: Limits, now: float) -> None:
        self._kept = kept
        self._wanted = kept | ORIGIN_ATTRIBUTES | {"event.timestamp"}
        self._limits = limits
        self._now = now
        self._batch = Batch()
        self.runs: list[Run] = []
        self._records_seen = 0

    def read_logs(self, request: Any) -> None:
        for resource_logs in request.resource_logs or ():
            resource = self._resource_attributes(resource_logs.resource)
            for scope_logs in resource_logs.scope_logs or ():
                scope = _scope(resource, scope_logs.scope)
                records = scope_logs.log_records or ()
                self._count_against_limit(records)
                for record in records:
                    try:
                        self._read_record(scope, record)
                    except BadRecord as bad:
                        self._batch.reject(bad)

    def read_metrics(self, request: Any) -> None:
        for resource_metrics in request.resource_metrics or ():
            resource = self._resource_attributes(resource_metrics.resource)
            for scope_metrics in resource_metrics.scope_metrics or ():
                scope = _scope(resource, scope_metrics.scope)
                metrics = scope_metrics.metrics or ()
                self._count_against_limit(metrics)
                for metric in metrics:
                    self._read_metric(scope, metric)

    def finish(self) -> Batch:
        """Return what was read. A time in the future counts as now."""
        for origin, client, times in self.runs:
            first, last = min(*times, self._now), min(max(times), self._now)
            self._batch.accept(origin, client, first, last, records=len(times))
        return self._batch

    def _count_against_limit(self, records: Sequence[Any]) -> None:
        self._records_seen += len(records)
        if self._records_seen > self._limits.request_records:
            raise too_many_records(self._limits.request_records)

    def _resource_attributes(self, resource: Any) -> dict[str, Any]:
        """Read a resource's attributes, and shorten the long ones, since each record would pay for them again.

        A shortened value is still too long to store, and still differs from any other.
        """
        if resource is None:
            return {}
        max_length = max(self._limits.attribute_length, MAX_SHARED_LENGTH)
        attributes = some_attributes(resource, self._wanted)
        for name, value in attributes.items():
            text = str(value)
            if len(text) > max_length:
                attributes[name] = f"{text[:max_length]} {digest(text)}"
        return attributes

    def _read_record(self, scope: OtlpScope, record: Any) -> None:
        if isinstance(record, MalformedRecord):
            raise BadRecord("a log record does not have the shape that OTLP gives it")
        name = _event_name(scope, record)
        if name in EVENTS:
            self._read_evidence(scope, name, record)
        elif name:
            self._read_activity(scope, record)

    def _read_metric(self, scope: OtlpScope, metric: Any) -> None:
        """Only a delta is a sign of use, because an idle terminal repeats its cumulative points."""
        is_delta = metric.sum is not None and metric.sum.aggregation_temporality in DELTA
        if not is_delta or not (metric.name or "").startswith(PREFIX):
            return
        points = metric.sum.data_points or ()
        self._count_against_limit(points)
        for point in points:
            try:
                self._read_activity(scope, point)
            except BadRecord as bad:
                self._batch.reject(bad)

    def _read_activity(self, scope: OtlpScope, record: Any) -> None:
        """Add an ordinary record or a data point to the run of its `user.id` and hour, or start that run."""
        nanoseconds = record.time_unix_nano or 0
        user_id = text_attribute(record, "user.id")
        hour = nanoseconds // (HOUR * NANOSECONDS)
        if run := scope.open_runs.get((user_id, hour)):
            run.times.append(nanoseconds / NANOSECONDS)
            return
        if _is_cowork(scope.resource):
            return
        own = some_attributes(record, self._wanted)
        attributes = {**scope.resource, **own}
        run = self._start_run(scope, attributes, _stamp(record, attributes), is_use=True)
        names_own_host = any(own[name] != scope.resource.get(name) for name in own.keys() & HOST_ATTRIBUTES)
        if run and user_id and nanoseconds and not names_own_host:
            scope.open_runs[user_id, hour] = run

    def _read_evidence(self, scope: OtlpScope, name: str, record: Any) -> None:
        attributes = {**scope.resource, **all_attributes(record)}
        if name == MANAGED_SETTINGS_EVENT and _is_cowork(attributes):
            return
        stamp = _stamp(record, attributes)
        at = min(stamp or self._now, self._now)
        seconds_ahead = max(stamp - self._now, 0)
        fact = EVENTS[name](attributes, at, seconds_ahead)
        run = self._start_run(scope, attributes, stamp, is_use=name != SCAN_EVENT and not _is_cowork(attributes))
        if run is None or fact is None:
            return
        source, session, kept, _ = run.origin
        key = event_key(name, stamp, attributes)
        self._batch.entries.append(Entry(source, day_of(stamp or at), key, fact._replace(session=session)))
        if kept and isinstance(fact, Sweep) and fact.transcripts_deleted:
            # A day keeps only the first and last time of each set of attributes, but a deletion needs its own.
            self._batch.add_attributes(str(at), run.origin, run.client, at, at)

    def _start_run(self, scope: OtlpScope, attributes: Mapping[str, Any], stamp: float, is_use: bool) -> Run | None:
        """Start a run with one record. One that has no `user.id` is only counted, and gives None."""
        max_length = self._limits.attribute_length
        origin = origin_of(attributes, self._kept, max_length)
        if origin is None:
            self._batch.unattributed += 1
            return None
        client = client_of(attributes, scope.version, max_length) if is_use else None
        run = Run(origin, client, [stamp or self._now])
        self.runs.append(run)
        return run


def _scope(resource: Mapping[str, Any], instrumentation: Any) -> OtlpScope:
    if instrumentation is not None and (instrumentation.name or "").startswith(CLAUDE_CODE_SCOPE):
        return OtlpScope(resource, True, (instrumentation.version or "")[:MAX_VERSION_LENGTH], {})
    return OtlpScope(resource, False, "", {})


def _is_cowork(attributes: Mapping[str, Any]) -> bool:
    """Cowork sends no sweep event, so its use must not make a machine look as if its sweep had stopped."""
    return attributes.get("service.name") == "cowork"


def _event_name(scope: OtlpScope, record: Any) -> str | None:
    """Return a record's full name, such as "claude_code.user_prompt", or None if it is another program's.

    The name is the body, unless a pipeline has stripped that.
    """
    body = text_of(record.body)
    if body.startswith(PREFIX) or body == SCAN_EVENT:
        return body
    name: str = record.event_name or text_attribute(record, "event.name")
    if name.startswith(PREFIX) or name == SCAN_EVENT:
        return name
    service = str(scope.resource.get("service.name"))
    if service == "sweepwatch" and name == "scan":
        return SCAN_EVENT
    if name and (scope.is_claude_code or service.startswith("claude-code")):
        return PREFIX + name
    return None


def _stamp(record: Any, attributes: Mapping[str, Any]) -> float:
    """Return when the sender says that it happened, in seconds. As in OTLP, 0 means that it does not say."""
    nanoseconds = record.time_unix_nano
    if not nanoseconds and "event.timestamp" in attributes:
        return _event_timestamp(attributes["event.timestamp"])
    if not nanoseconds:
        nanoseconds = getattr(record, "observed_time_unix_nano", 0) or 0  # a data point has no such field
    if not 0 <= nanoseconds < 2**64:
        raise BadRecord("timeUnixNano is out of range")
    return float(nanoseconds / NANOSECONDS)


def _event_timestamp(text: Any) -> float:
    """Claude Code writes UTC, so that is the zone of a time from which a pipeline has cut the "Z"."""
    try:
        written = datetime.fromisoformat(text)
        return max(written.replace(tzinfo=written.tzinfo or UTC).timestamp(), 0)
    except (TypeError, ValueError, OverflowError):
        raise BadRecord("event.timestamp is not an ISO 8601 time") from None
