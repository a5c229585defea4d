"""Why a request is refused, and how each transport says so."""

from typing import NamedTuple


class Codes(NamedTuple):
    http: int
    grpc: str


# OTLP senders retry on 503 and UNAVAILABLE, so those are for what waiting can fix.
STATUSES = {
    "undecodable": Codes(400, "INVALID_ARGUMENT"),
    "unauthenticated": Codes(401, "UNAUTHENTICATED"),
    "not_found": Codes(404, "UNIMPLEMENTED"),
    "wrong_method": Codes(405, "UNIMPLEMENTED"),
    "too_slow": Codes(408, "DEADLINE_EXCEEDED"),
    "too_large": Codes(413, "RESOURCE_EXHAUSTED"),
    "too_many_records": Codes(413, "RESOURCE_EXHAUSTED"),
    "unsupported_type": Codes(415, "UNIMPLEMENTED"),
    "busy": Codes(503, "UNAVAILABLE"),
    "store_error": Codes(503, "UNAVAILABLE"),
}
REJECTIONS = ("invalid", "too_long", "too_many_installations")


class Refusal(Exception):
    """A whole request is refused. The message never quotes the request, which may hold a prompt."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message


class BadRecord(Exception):
    """One record is rejected, and its neighbours are kept."""

    def __init__(self, message: str, reason: str = "invalid") -> None:
        self.reason = reason
        self.message = message
