"""What one request comes to: entries for the store, and counts for its reply."""

from dataclasses import dataclass, field
from functools import lru_cache

from sweepwatch.evidence import Activity, Attributes, Entry, Session, Source, digest
from sweepwatch.receiver.origin import USUAL_SERVICE, Client, Origin
from sweepwatch.receiver.refusal import BadRecord
from sweepwatch.times import HOUR, day_of


@lru_cache(4096)
def _activity_key(day: int, client: Client) -> int:
    return digest(f"activity {day} {tuple(client)}")


@lru_cache(4096)
def _attributes_key(label: str, kept: tuple[tuple[str, str], ...], service: str) -> int:
    identity = f"{label} {dict(kept)}"
    # The usual service's keys are as they were before services were told apart.
    return digest(identity if service == USUAL_SERVICE else f"{identity} {service}")


@dataclass(slots=True)
class Batch:
    entries: list[Entry] = field(default_factory=list)
    accepted: dict[Source, int] = field(default_factory=dict)  # how many records, by who sent them
    unattributed: int = 0  # how many records had no user.id
    rejected: dict[str, int] = field(default_factory=dict)  # how many records, by reason
    complaint: str = ""  # what is wrong with the first rejected record

    def accept(self, origin: Origin, client: Client | None, first: float, last: float, records: int) -> None:
        """Add what records from one origin and hour say: that the client was in use, and with which attributes.

        `client` is None for records that are no sign of use, such as scans.
        """
        source, day = origin.source, day_of(first)
        self.accepted[source] = self.accepted.get(source, 0) + records
        if client:
            session = None if origin.session is None else Session.seen(origin.session, first, last)
            activity = Activity(
                first, last - last % HOUR, client.service, client.version, session, False, origin.gateway
            )
            self.entries.append(Entry(source, day, _activity_key(day, client), activity))
        if origin.kept:
            self.add_attributes("attributes", origin, client, first, last)

    def add_attributes(self, label: str, origin: Origin, client: Client | None, first: float, last: float) -> None:
        """Add the attributes that are kept. The store merges those of one day, label, service and set of values."""
        service = client.service if client else USUAL_SERVICE
        key = _attributes_key(label, tuple(origin.kept.items()), service)
        self.entries.append(Entry(origin.source, day_of(first), key, Attributes(first, last, origin.kept, service)))

    def reject(self, bad: BadRecord, records: int = 1) -> None:
        self.rejected[bad.reason] = self.rejected.get(bad.reason, 0) + records
        self.complaint = self.complaint or bad.message

    def reject_senders(self, sources: set[Source], bad: BadRecord) -> None:
        """Count as rejected the records of these senders, which had been accepted."""
        for source in sources & self.accepted.keys():
            self.reject(bad, self.accepted.pop(source))
