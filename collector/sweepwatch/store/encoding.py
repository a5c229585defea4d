"""The stored forms of values: JSON objects with named fields, less those that have their default.

A fact is its fields alone, since its row says what kind it is:

    {"at": 1767571200, "result": "complete", "period_days": 14}

In a verdict or a checkpoint, each value names its type under the empty key:

    {"": "Spell", "value": "4f1c…", "since": 1767571200}

These names and defaults are part of the store's format. A sealed fact can't be rewritten, and a pruned family's base
can't be rebuilt. So a class may be renamed, as STORED_NAMES keeps its stored name, but a field may not, and a new field
needs a default. tests/store/test_encoding.py holds the code to that.
"""

import json
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

import msgspec

from sweepwatch.evidence import KINDS, Activity, Attributes, Fact, ManagedSettings, Scan, Session, Sweep
from sweepwatch.listings import CheckIn, InventoryRow
from sweepwatch.policy import Waiver
from sweepwatch.rules import FindingTotals
from sweepwatch.timeline import Description
from sweepwatch.timeline.holds import HoldPhase
from sweepwatch.verdicts import Finding, Interval, State, Verdict
from sweepwatch.verdicts.record import Progress
from sweepwatch.verdicts.replay import Checkpoint

STORED_NAMES: Mapping[type, str] = {
    Activity: "Activity",
    Attributes: "Attributes",
    CheckIn: "CheckIn",
    Checkpoint: "Checkpoint",
    Description: "Description",
    Finding: "Finding",
    HoldPhase: "HoldPhase",
    InventoryRow: "InventoryRow",
    ManagedSettings: "ManagedSettings",
    Progress: "Progress",
    Scan: "Scan",
    Session: "Session",
    Interval: "Spell",
    State: "State",
    Sweep: "Sweep",
    FindingTotals: "Totals",
    Verdict: "Verdict",
    Waiver: "Waiver",
}
_TYPES_BY_NAME = {name: kind for kind, name in STORED_NAMES.items()}
_FACTS_BY_KIND = {name: kind for kind, name in KINDS.items()}
_TYPE_KEY = ""  # no attribute or inventory column can have this name
_SCALARS = frozenset({str, int, float, bool, type(None)})


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _fields_without_defaults(named_tuple: Any) -> dict[str, Any]:
    defaults = named_tuple._field_defaults
    fields = zip(named_tuple._fields, named_tuple, strict=True)
    return {name: value for name, value in fields if name not in defaults or value != defaults[name]}


def encode_fact(fact: Fact) -> str:
    fields = _fields_without_defaults(fact)
    if isinstance(fact, Activity) and fact.session:
        fields["session"] = fact.session._asdict()
    return to_json(fields)


def decode_fact(kind: str, body: str) -> Any:
    fields = msgspec.json.decode(body)
    if kind == "activity" and "session" in fields:
        fields["session"] = Session(**fields["session"])
    if "preview" in fields:  # it must equal the same scan from a checkpoint, or that scan would count twice
        fields["preview"] = _tuples(fields["preview"])
    return _FACTS_BY_KIND[kind](**fields)


def encode(value: object) -> str:
    """Write a verdict, a checkpoint, or a part of one."""
    return to_json(_with_type_names(value))


def _with_type_names(value: Any) -> Any:
    if hasattr(value, "_fields"):
        fields = {_TYPE_KEY: STORED_NAMES[type(value)], **_fields_without_defaults(value)}
    elif isinstance(value, list | tuple):
        return [_with_type_names(item) for item in value]
    elif isinstance(value, dict):
        fields = value
    elif is_dataclass(value):
        fields = {_TYPE_KEY: STORED_NAMES[type(value)], **vars(value)}
    else:
        return value
    return {name: field if type(field) in _SCALARS else _with_type_names(field) for name, field in fields.items()}


def _from_fields(fields: dict[str, Any]) -> Any:
    for name, field in fields.items():
        if type(field) is list:
            fields[name] = _tuples(field)
    if _TYPE_KEY not in fields:
        return fields
    kind = _TYPES_BY_NAME[fields.pop(_TYPE_KEY)]
    return kind(**fields)


def _tuples(items: list[Any]) -> tuple[Any, ...]:
    return tuple(_tuples(item) if type(item) is list else item for item in items)


_DECODER = json.JSONDecoder(object_hook=_from_fields)


def decode(text: str) -> Any:
    """Read what `encode` wrote. Lists come back as tuples."""
    return _DECODER.decode(text)
