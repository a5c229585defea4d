"""Writing and reading evidence."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, select, update

from sweepwatch.evidence import KINDS, Activity, Attributes, Entry, Fact, Scan, Source, Sweep
from sweepwatch.identity import Sender
from sweepwatch.identity.passing import QUIET
from sweepwatch.store.database import Database, batched
from sweepwatch.store.encoding import decode_fact, encode_fact
from sweepwatch.store.evidence.joins import find_joins
from sweepwatch.store.evidence.senders import find_or_admit, save_senders
from sweepwatch.store.judging.queue import add_families, enqueue
from sweepwatch.store.sealing.seal import Link
from sweepwatch.store.tables import facts
from sweepwatch.times import FOREVER, TimeRange, day_of

Place = tuple[int, int, int]  # where a fact is stored: its sender's number, its day and its key
_PLACE_COLUMNS = ("sender", "day", "key")


def _among(name: str) -> Any:
    return facts.c[name].in_(bindparam(name, expanding=True))


_AT_PLACES = select(*facts.c["sender", "day", "key", "kind", "body"]).where(*map(_among, _PLACE_COLUMNS))
_IN_RANGE = select(facts.c.sender, facts.c.kind, facts.c.body).where(
    _among("sender"), facts.c.day >= bindparam("day"), facts.c.at >= bindparam("at"), facts.c.at < bindparam("until")
)
_CHANGE = update(facts).where(*(facts.c[name] == bindparam(f"where_{name}") for name in _PLACE_COLUMNS))


class Added(NamedTuple):
    new: list[Entry]  # not stored before
    refused: set[Source]  # over the limit of installations
    config_revision: int


def merged(stored: Any, fact: Fact) -> Any:
    """Combine two reports of one fact. An event may be sealed, so it stays as it was first stored."""
    return fact.merged(stored) if isinstance(fact, Activity | Attributes) else stored


def add(database: Database, entries: Iterable[Entry], max_senders: int) -> Added:
    """Commit these entries, and queue their families. Neither order nor repetition changes which facts are kept.

    A new sender is admitted only while the store holds fewer than `max_senders`.
    """
    offered = _without_repeats(entries)
    sources = _times_heard(offered)
    with database.writing() as (connection, state):
        room = max(0, max_senders - state.senders_added + state.senders_removed)
        known = find_or_admit(connection, sources, state.senders_added, room)
        admitted = [entry for entry in offered if entry.source in known]
        new, extended = _compare_with_stored(connection, admitted, known, state.senders_added)
        changed_senders = _senders_after(known, new, extended)
        with Link(connection) as link:
            link.insert(facts, [_new_row(entry, known[entry.source]) for entry in new])
            save_senders(link, state, changed_senders.values())
        if extended:
            connection.execute(_CHANGE, [_changed_row(entry, known[entry.source]) for entry in extended])

        new_senders = [sender for sender in changed_senders.values() if sender.number > state.senders_added]
        add_families(connection, {sender.family for sender in new_senders}, state)
        changed_since: dict[str, float] = {}  # by family
        for entry in (*new, *extended):
            sender = known[entry.source]
            since = min(entry.fact.at, sender.last_at + QUIET)  # a name that comes back has not passed after all
            changed_since[sender.family] = min(since, changed_since.get(sender.family, FOREVER))
        joined = find_joins(connection, [(changed_senders[entry.source], entry.fact) for entry in new])
        enqueue(connection, changed_since | dict.fromkeys(joined, 0), time.time())
    return Added(new, set(sources) - known.keys(), state.config_revision)


def _without_repeats(entries: Iterable[Entry]) -> list[Entry]:
    found: dict[tuple[Source, int, int], Entry] = {}
    for entry in entries:
        same_fact = entry.source, entry.day, entry.key
        earlier = found.get(same_fact)
        found[same_fact] = entry._replace(fact=merged(earlier.fact, entry.fact)) if earlier else entry
    return list(found.values())


def _times_heard(entries: Iterable[Entry]) -> dict[Source, TimeRange]:
    heard: dict[Source, TimeRange] = {}
    for source, _, _, fact in entries:
        first, last = heard.get(source, (fact.at, fact.at))
        heard[source] = min(first, fact.at), max(last, fact.at)
    return heard


def _compare_with_stored(
    connection: Connection, entries: Sequence[Entry], known: Mapping[Source, Sender], last_stored_sender: int
) -> tuple[list[Entry], list[Entry]]:
    """Return the entries that are new, and those that add to a stored fact, merged with it."""
    places = [_places(entry, known) for entry in entries]
    every_place = [place for alternatives in places for place in alternatives]
    stored = _read_places(connection, [place for place in every_place if place[0] <= last_stored_sender])
    new, extended = [], []
    for entry, alternatives in zip(entries, places, strict=True):
        if not any(place in stored for place in alternatives):
            new.append(entry)
        elif before := stored.get(alternatives[0]):
            after = merged(before, entry.fact)
            if after != before:
                extended.append(entry._replace(fact=after))
    return new, extended


def _places(entry: Entry, known: Mapping[Source, Sender]) -> list[Place]:
    """Return where the entry goes, and then where else it may be: format 0001 filed an event by id and host alone.

    It kept no hardware id or serial, so no migration can file those events anew. An import would double them.
    """
    filed_under = [known[entry.source]]
    if not isinstance(entry.fact, Activity | Attributes):
        older_form = Source(entry.source.user_id, entry.source.host)
        if older_form in known:
            filed_under.append(known[older_form])
    return [(sender.number, entry.day, entry.key) for sender in filed_under]


def _read_places(connection: Connection, places: Sequence[Place]) -> dict[Place, Fact]:
    found = {}
    for batch in batched(sorted(places), 40):  # few, because the query tries each key with each sender and day
        values = {name: list({place[n] for place in batch}) for n, name in enumerate(_PLACE_COLUMNS)}
        for sender, day, key, kind, body in connection.execute(_AT_PLACES, values):
            found[sender, day, key] = decode_fact(kind, body)
    return found


def _senders_after(
    known: Mapping[Source, Sender], new: Sequence[Entry], extended: Sequence[Entry]
) -> dict[Source, Sender]:
    """Return the senders of these entries, with their times and counts of sweeps brought up to date."""
    changed: dict[Source, Sender] = {}
    for source, _, _, fact in (*new, *extended):
        sender = changed.get(source, known[source])
        is_event = not isinstance(fact, Scan | Attributes)
        changed[source] = sender._replace(
            first_at=min(sender.first_at, fact.at),
            last_at=max(sender.last_at, fact.at),
            first_event_at=min(sender.first_event_at, fact.at) if is_event else sender.first_event_at,
            sweeps=sender.sweeps + 1 if isinstance(fact, Sweep) else sender.sweeps,  # a sweep is never extended
            gateway=sender.gateway or (isinstance(fact, Activity) and fact.gateway),
        )
    return changed


def _new_row(entry: Entry, sender: Sender) -> dict[str, object]:
    return {"sender": sender.number, "day": entry.day, "key": entry.key, **_columns(entry.fact)}


def _changed_row(entry: Entry, sender: Sender) -> dict[str, object]:
    return {"where_sender": sender.number, "where_day": entry.day, "where_key": entry.key, **_columns(entry.fact)}


def _columns(fact: Fact) -> dict[str, object]:
    period = fact.period_days if isinstance(fact, Sweep | Scan) and fact.result == "complete" else None
    return {"kind": KINDS[type(fact)], "at": fact.at, "period_days": period, "body": encode_fact(fact)}


def read_facts(
    connection: Connection, senders: Sequence[int], since: float = 0, until: float = FOREVER
) -> dict[int, list[Fact]]:
    """Read each sender's facts from `since` up to, but not including, `until`. They come in no order."""
    found: dict[int, list[Fact]] = defaultdict(list)
    for batch in batched(senders):
        values = {"sender": batch, "day": day_of(since), "at": since, "until": until}
        for sender, kind, body in connection.execute(_IN_RANGE, values).all():
            found[sender].append(decode_fact(kind, body))
    return found


def next_heard(connection: Connection, sender: Sender, after: float) -> float:
    """Return the time of the sender's first fact after that time, or when it was last heard from if there is none."""
    later = facts.c.sender == sender.number, facts.c.day >= day_of(after), facts.c.at > after
    first_day = select(facts.c.day).where(*later).order_by(facts.c.day).limit(1).correlate(None).scalar_subquery()
    at: float | None = connection.scalar(select(func.min(facts.c.at)).where(*later, facts.c.day == first_day))
    return sender.last_at if at is None else at
