"""What one request comes to: entries for the store, and counts for its reply."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from sweepwatch.evidence import Activity, Attributes, Entry, Session, Source, digest
from sweepwatch.receiver.refusal import BadRecord
from sweepwatch.times import HOUR, day_of


@lru_cache(4096)
def _activity_key(day: int, client: tuple[str, str | None]) -> int:
    return digest(f"activity {day} {client}")


class Origin(NamedTuple):
    """All that a record's attributes say about who sent it."""

    source: Source
    client: tuple[str, str | None] | None  # the service and version, if the record is activity
    session: int | None
    kept: dict[str, str]
    kept_key: int  # with the day, the key of those attributes


@dataclass(slots=True)
class Batch:
    entries: list[Entry] = field(default_factory=list)
    accepted: dict[Source, int] = field(default_factory=dict)  # records, by who sent them
    unattributed: int = 0
    rejected: dict[str, int] = field(default_factory=dict)  # records, by reason
    complaint: str = ""  # about the first rejected record

    def add(self, origin: Origin, first: float, last: float, count: int) -> None:
        """Records from one origin, within one hour."""
        source, client, session_digest, kept, kept_key = origin
        day = day_of(first)
        self.accepted[source] = self.accepted.get(source, 0) + count
        if client:
            session = None if session_digest is None else Session.seen(session_digest, first, last)
            activity = Activity(first, last - last % HOUR, *client, session)
            self.entries.append(Entry(source, day, _activity_key(day, client), activity))
        if kept:
            self.entries.append(Entry(source, day, kept_key, Attributes(first, last, kept)))

    def reject(self, bad: BadRecord, count: int = 1) -> None:
        self.rejected[bad.reason] = self.rejected.get(bad.reason, 0) + count
        self.complaint = self.complaint or bad.message
