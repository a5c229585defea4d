"""From a request's bytes to its evidence. It is pure, so that it can run in a worker process."""

import gzip
import io
import zlib
from typing import Any, NamedTuple

import msgspec
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from sweepwatch.config import Limits
from sweepwatch.receiver import bounds, fast_path, otlp_json
from sweepwatch.receiver.batch import Batch
from sweepwatch.receiver.records import RequestReader
from sweepwatch.receiver.refusal import Refusal

# Parsing this much takes little memory and time, whatever it holds.
SMALL = 512 * 1024
GZIP_MAGIC = b"\x1f\x8b"  # neither JSON nor protobuf can start so


class Signal(NamedTuple):
    """What OTLP defines for logs, for metrics or for traces."""

    request: Any  # the protobuf class
    response: Any
    service: str  # gRPC's, after "opentelemetry.proto.collector."
    rejected_field: str  # the field of a partial success that counts what was rejected


SIGNALS = {
    "logs": Signal(
        logs.ExportLogsServiceRequest, logs.ExportLogsServiceResponse, "logs.v1.LogsService", "rejected_log_records"
    ),
    "metrics": Signal(
        metrics.ExportMetricsServiceRequest,
        metrics.ExportMetricsServiceResponse,
        "metrics.v1.MetricsService",
        "rejected_data_points",
    ),
    "traces": Signal(
        traces.ExportTraceServiceRequest, traces.ExportTraceServiceResponse, "trace.v1.TraceService", "rejected_spans"
    ),
}


class Body(NamedTuple):
    signal: str
    data: bytes
    is_json: bool = False
    gzipped: bool = False


def too_large(limits: Limits) -> Refusal:
    return Refusal("too_large", f"the request is over {limits.request_bytes} bytes; send smaller batches")


def read(body: Body, max_bytes: int, kept: frozenset[str], limits: Limits, now: float) -> Batch | None:
    """Return a body's evidence, with the attributes that are named in `kept`. Traces are only checked.

    Return None if the body holds more than `max_bytes`, of which no more are inflated.
    """
    if len(body.data) > max_bytes:
        return None
    data = _inflate(body.data, max_bytes + 1) if body.gzipped else body.data
    if len(data) > max_bytes:
        return None
    is_small_protobuf_of_logs = body.signal == "logs" and not body.is_json and len(data) <= SMALL
    if is_small_protobuf_of_logs and (batch := fast_path.read(data, kept, limits, now)):
        return batch
    request = _parse(body, data, limits)
    reader = RequestReader(kept, limits, now)
    if body.signal == "logs":
        reader.read_logs(request)
    elif body.signal == "metrics":
        reader.read_metrics(request)
    return reader.finish()


def _inflate(data: bytes, max_bytes: int) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(max_bytes)
    except (OSError, EOFError, zlib.error):
        raise Refusal("undecodable", "the body is not valid gzip") from None


def _parse(body: Body, data: bytes, limits: Limits) -> Any:
    request_class = SIGNALS[body.signal].request
    try:
        if len(data) > SMALL:
            _check_bounds(body, data, limits)
        return otlp_json.parse(data) if body.is_json else request_class.FromString(data)
    except msgspec.DecodeError as error:  # it names a position and a type, never a value
        raise Refusal("undecodable", f"not OTLP/JSON {body.signal}: {error}") from None
    except RecursionError:
        raise Refusal("undecodable", "the JSON is nested too deep") from None
    except (DecodeError, ValueError):
        encoding = "JSON" if body.is_json else "protobuf"
        raise Refusal("undecodable", f"not OTLP {body.signal} in {encoding}") from None


def _check_bounds(body: Body, data: bytes, limits: Limits) -> None:
    """Refuse a body that would take too much memory once it is parsed."""
    max_values = max(limits.request_bytes, Limits().request_bytes) // bounds.BYTES_A_VALUE
    if body.is_json:
        bounds.check_json(data, max_values)
    else:
        bounds.check_protobuf(data, SIGNALS[body.signal].request.DESCRIPTOR, limits.request_records, max_values)
