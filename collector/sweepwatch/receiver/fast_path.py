"""Reads the commonest request in a third of the time: one laptop's ordinary records of one hour, in protobuf.

Such a request says only that the laptop is in use, and the laptop sends one every 5 seconds. Most of the usual reader's
time goes on reading attributes, to find out who that is. Here they stay unparsed bytes, which are the same in each of a
session's requests. The usual reader is asked once what those bytes mean, and its answer is remembered.

Any other request gives None, and takes the usual way. A property test checks that the two ways agree.
"""

from functools import lru_cache
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

from sweepwatch.config import Limits
from sweepwatch.receiver.batch import Batch
from sweepwatch.receiver.events import EVENTS
from sweepwatch.receiver.origin import ORIGIN_ATTRIBUTES
from sweepwatch.receiver.records import NANOSECONDS, PREFIX, RequestReader, Run
from sweepwatch.times import HOUR

MAX_REMEMBERED_SENDERS = 16_384  # about as many laptops as one process can take requests from
MAX_SENDER_BYTES = 2_048

# An outline of OTLP's request, with the same field numbers. What is declared as bytes is left unparsed.
_OUTLINE_SCHEMA = """
name: "outline" syntax: "proto3"
message_type { name: "Request" field { name: "resources" number: 1 label: LABEL_REPEATED type_name: "Resource" } }
message_type {
  name: "Resource"
  field { name: "resource" number: 1 type: TYPE_BYTES }
  field { name: "scopes" number: 2 label: LABEL_REPEATED type_name: "Scope" }
}
message_type {
  name: "Scope"
  field { name: "scope" number: 1 type: TYPE_BYTES }
  field { name: "records" number: 2 label: LABEL_REPEATED type_name: "Record" }
}
message_type {
  name: "Record"
  field { name: "time" number: 1 type: TYPE_FIXED64 }
  field { name: "body" number: 5 type: TYPE_BYTES }
  field { name: "attributes" number: 6 type: TYPE_BYTES label: LABEL_REPEATED }
}
"""
_Outline: Any = message_factory.GetMessages(
    [text_format.Parse(_OUTLINE_SCHEMA, descriptor_pb2.FileDescriptorProto())], descriptor_pool.DescriptorPool()
)["Request"]

# On the wire, an attribute begins with its name, so the bytes of a name alone are a prefix of the attribute's.
_USER_ID_PREFIX = KeyValue(key="user.id").SerializeToString()
_AN_ORDINARY_BODY = AnyValue(string_value=f"{PREFIX}ordinary").SerializeToString()
_EVIDENCE_BODIES = {AnyValue(string_value=name).SerializeToString() for name in EVENTS}
# A body of short text is one byte that says "text", one for its length, and the text.
_TEXT_TAG = _AN_ORDINARY_BODY[0]
_TEXT_START = 2
_ORDINARY_PREFIX = PREFIX.encode()


class RawSender(NamedTuple):
    """The unparsed parts of a request that say who sent it."""

    resource: bytes
    scope: bytes
    attributes: tuple[bytes, ...]  # those of the first record that the usual reader would read


def read(data: bytes, kept: frozenset[str], limits: Limits, now: float) -> Batch | None:
    """Return the evidence of an OTLP logs request, or None if it is not of the commonest kind."""
    try:
        return _read(_Outline.FromString(data), kept, limits, now)
    except (DecodeError, IndexError):  # it is malformed, or lacks a part that every such request has
        return None


def _read(outline: Any, kept: frozenset[str], limits: Limits, now: float) -> Batch | None:
    resource = outline.resources[0]
    scope = resource.scopes[0]
    records = scope.records[:]  # a list is quicker to walk than protobuf's own container
    if len(outline.resources) > 1 or len(resource.scopes) > 1 or len(records) > limits.request_records:
        return None

    attributes = records[0].attributes[:]
    times = _times_of_ordinary_records(records, attributes)
    if not times:
        return None
    first, last = min(times) / NANOSECONDS, max(times) / NANOSECONDS
    if not first or first // HOUR != last // HOUR:
        return None

    prefixes = _prefixes_of_wanted_attributes(kept)
    wanted = tuple([attribute for attribute in attributes if attribute.startswith(prefixes)])
    sender = RawSender(resource.resource, scope.scope, wanted)
    if len(sender.resource) + len(sender.scope) + sum(map(len, wanted)) > MAX_SENDER_BYTES:
        return None
    run = _ask_usual_reader(sender, kept, limits)
    if run is None:
        return None
    batch = Batch()
    batch.accept(run.origin, run.client, min(first, now), min(last, now), records=len(times))
    return batch


def _times_of_ordinary_records(records: list[Any], first_attributes: list[bytes]) -> list[int] | None:
    """Return the records' times if all are ordinary, and have the first one's `user.id` in the same place."""
    place = _place_of_user_id(first_attributes)
    if place is None:
        return None
    user_id = first_attributes[place]
    times = []
    for record in records:
        body = record.body
        is_claude_codes = body[0] == _TEXT_TAG and body.startswith(_ORDINARY_PREFIX, _TEXT_START)
        if not is_claude_codes or body in _EVIDENCE_BODIES or record.attributes[place] != user_id:
            return None
        times.append(record.time)
    return times


def _place_of_user_id(attributes: list[bytes]) -> int | None:
    for place, attribute in enumerate(attributes):
        if attribute.startswith(_USER_ID_PREFIX):
            return place
    return None


@lru_cache(8)
def _prefixes_of_wanted_attributes(kept: frozenset[str]) -> tuple[bytes, ...]:
    return tuple(KeyValue(key=name).SerializeToString() for name in kept | ORIGIN_ATTRIBUTES)


@lru_cache(MAX_REMEMBERED_SENDERS)
def _ask_usual_reader(sender: RawSender, kept: frozenset[str], limits: Limits) -> Run | None:
    """Have it read two ordinary records from this sender. Return their run, if it accepts both as one."""
    record = {"time": NANOSECONDS, "body": _AN_ORDINARY_BODY, "attributes": sender.attributes}
    scope = {"scope": sender.scope, "records": [record, record]}
    request = _Outline(resources=[{"resource": sender.resource, "scopes": [scope]}]).SerializeToString()
    reader = RequestReader(kept, limits, now=1)
    reader.read_logs(ExportLogsServiceRequest.FromString(request))
    return reader.runs[0] if len(reader.runs) == 1 else None
