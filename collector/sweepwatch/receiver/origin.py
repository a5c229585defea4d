"""What a record's attributes say about who sent it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from sweepwatch.evidence import HOST_ATTRIBUTES, Source, digest
from sweepwatch.receiver.refusal import BadRecord

# The attributes that are read from every record, besides those that the configuration keeps.
ORIGIN_ATTRIBUTES = frozenset(
    {"user.id", *HOST_ATTRIBUTES, "session.id", "ccr.session.id", "identity.source", "service.name", "service.version"}
)
MAX_VERSION_LENGTH = 64
USUAL_SERVICE = "claude-code"

_source_of = lru_cache(4096)(Source.of)


class Client(NamedTuple):
    """The program that was in use."""

    service: str
    version: str | None


class Origin(NamedTuple):
    source: Source
    session: int | None  # a digest of the session's id
    kept: dict[str, str]  # the attributes that the configuration keeps, in the order of their names
    gateway: bool  # the id is a person's, at the vendor's gateway


def origin_of(attributes: Mapping[str, Any], kept_names: frozenset[str], max_length: int) -> Origin | None:
    """Return who sent a record with these attributes, or None if it has no `user.id`."""
    user_id = _storable(attributes, "user.id", max_length).strip()
    if not user_id:
        return None
    source = _source_of(user_id, *[_storable(attributes, name, max_length) for name in HOST_ATTRIBUTES])
    if "ccr.session.id" in attributes:
        source = source.in_cloud_session(_storable(attributes, "ccr.session.id", max_length))
    kept = {name: _storable(attributes, name, max_length) for name in sorted(kept_names & attributes.keys())}
    session = digest(str(attributes["session.id"])) if "session.id" in attributes else None
    return Origin(source, session, kept, gateway=attributes.get("identity.source") == "gateway-oidc")


def client_of(attributes: Mapping[str, Any], scope_version: str, max_length: int) -> Client:
    """Return the program that sent a record.

    The scope has the version of Claude Code. `service.version` stands in only if a pipeline has dropped that, since a
    fleet can pin it to any value, and in the desktop app it is the app's.
    """
    service = _storable(attributes, "service.name", max_length) or USUAL_SERVICE
    version = scope_version
    if not version and service == USUAL_SERVICE:
        version = _storable(attributes, "service.version", max_length)[:MAX_VERSION_LENGTH]
    return Client(service, version or None)


def _storable(attributes: Mapping[str, Any], name: str, max_length: int) -> str:
    """Return an attribute as text, which is empty if it is absent. Raise BadRecord if the store must not take it."""
    value = attributes.get(name, "")
    text = value if isinstance(value, str) else str(value).lower()
    if len(text) > max_length:
        raise BadRecord(f"{name} is longer than {max_length} characters", "too_long")
    if "\0" in text:
        raise BadRecord(f"{name} holds a NUL character")
    return text
