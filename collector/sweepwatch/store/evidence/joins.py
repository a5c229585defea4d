"""Finds the pairs of ids that are one directory behind the vendor's gateway. identity/proofs.py says what shows it.

The proof is looked for when either side arrives. It is kept with the sender that has the directory's own id, which
moves to the other's family.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, or_, select

from sweepwatch.evidence import MARKER_WITHIN, Activity, Fact, ManagedSettings, Scan, Source, Sweep
from sweepwatch.identity import Family, Sender
from sweepwatch.identity.proofs import scans_prove_at, sign_in_proved_at
from sweepwatch.store.database import batched
from sweepwatch.store.encoding import decode_fact
from sweepwatch.store.evidence.senders import ALL_SENDERS, lookup_keys, select_senders, senders_by
from sweepwatch.store.sealing.seal import Link
from sweepwatch.store.tables import facts, senders
from sweepwatch.times import DAY, FOREVER, day_of

MAX_NEIGHBOURS = 50
MAX_FACTS = 1_000
MAX_DAYS = 500
NEARBY = 7 * DAY  # how far from a new fact the proof of a sign-in is looked for

_SAME_HOST = senders.c.host_key.in_(bindparam("host_key", expanding=True))
_SAME_MACHINE = senders.c.machine_key.in_(bindparam("machine_key", expanding=True))
_NO_EVENT_YET = senders.c.first_event_at > bindparam("at")
_HAS_EVENTS = senders.c.first_event_at <= bindparam("at")
# Each side of an `or_` repeats the condition on the time, so that it can use an index of its own.
_ONLY_SCANNING = ALL_SENDERS.where(
    or_(_SAME_HOST & _NO_EVENT_YET, _SAME_MACHINE & _NO_EVENT_YET), senders.c.first_at < senders.c.first_event_at
).limit(20 * MAX_NEIGHBOURS)
_WITH_EVENTS = (
    ALL_SENDERS.where(or_(_SAME_HOST & _HAS_EVENTS, _SAME_MACHINE & _HAS_EVENTS))
    .where(senders.c.last_at >= bindparam("since"))
    .order_by(senders.c.first_event_at.desc())
    .limit(MAX_NEIGHBOURS)
)
_HEARD_SINCE = ALL_SENDERS.where(_SAME_HOST | _SAME_MACHINE, senders.c.last_at >= bindparam("since"))
_FACTS = select(facts.c.kind, facts.c.body).where(facts.c.sender == bindparam("sender")).limit(MAX_FACTS)
_FACTS_SINCE = _FACTS.where(facts.c.day >= bindparam("day")).order_by(facts.c.day)
_SCANS_SINCE = _FACTS_SINCE.where(facts.c.kind == "scan")
_FACTS_ON_DAYS = _FACTS.where(facts.c.day.in_(bindparam("days", expanding=True)))


class JoinProof(NamedTuple):
    at: float  # when both sides had been sent
    own: Sender  # with the directory's own id
    client: Sender  # the sender of the sweeps


def find_joins(connection: Connection, new: Sequence[tuple[Sender, Fact]]) -> set[str]:
    """Record the joins that these new facts prove. Return the families that change by them."""
    new_scans: dict[Sender, list[Scan]] = defaultdict(list)
    new_events: dict[Sender, list[Fact]] = defaultdict(list)
    for sender, fact in new:
        names_its_machine = sender.source.host or sender.source.machine_id
        if isinstance(fact, Sweep | ManagedSettings | Activity) and names_its_machine:
            new_events[sender].append(fact)
        elif isinstance(fact, Scan) and _may_join(sender, fact.at):
            new_scans[sender].append(fact)
    changed_families = _undo_chance_joins(connection, new_events)
    of_scans = [*_proofs_of_scans(connection, new_scans), *_proofs_of_events(connection, new_events)]
    proofs = [proof for proof in of_scans if _may_join(proof.own, proof.at)]
    proofs += _proofs_of_sign_ins(connection, new_events)

    joined = set()
    for proof in sorted(proofs, key=lambda proof: (proof.at, proof.client.number)):
        if proof.own.number not in joined:
            _join(connection, proof)
            joined.add(proof.own.number)
            changed_families |= {proof.own.family, proof.client.family}
    return changed_families


def _join(connection: Connection, proof: JoinProof) -> None:
    """Record the join, and move the sender. Its machine's earlier names go with it, or they would seem to be lost."""
    at, own, client = proof
    moving = {own.number}
    if members := senders_by(connection, "family", [own.family]).get(own.family):
        for installation in Family(members, {}, lambda sender, _: sender.last_at).at(FOREVER):
            numbers = {sender.number for sender in installation.senders if sender.joins is None}
            if own.number in numbers and installation.user_id == own.source.user_id:
                moving = numbers
    with Link(connection, "joined") as link:
        link.update(senders, senders.c.number == own.number, {"joins": client.number, "joined_at": at})
        link.update(senders, senders.c.number.in_(moving), {"family": client.family})


def _proofs_of_sign_ins(connection: Connection, new_events: dict[Sender, list[Fact]]) -> Iterator[JoinProof]:
    """Compare the ids on each machine that has news from a person at the gateway, or from an id that never sweeps."""
    asking = [sender for sender in new_events if sender.gateway or _has_days_and_no_sweep(sender)]
    for some in batched(asking):
        since = min(event.at for sender in some for event in new_events[sender]) - NEARBY
        # A name counts only where there is no machine id, since a collector may stamp one name on a whole fleet.
        machines = [sender.source._replace(host="") if sender.source.machine_id else sender.source for sender in some]
        keys = {machine.machine_id or machine.host for machine in machines}
        nearby = _HEARD_SINCE.limit(MAX_NEIGHBOURS * len(keys))
        by_name_or_id = defaultdict(list)
        for sender in select_senders(connection, nearby, since=since, **_lookup_lists(machines)):
            for key in {sender.source.host, sender.source.machine_id} - {""}:
                by_name_or_id[key].append(sender)
        for key in keys:
            yield from _sign_ins_among(connection, by_name_or_id[key][:MAX_NEIGHBOURS], since)


def _has_days_and_no_sweep(sender: Sender) -> bool:
    return not sender.sweeps and sender.joins is None and day_of(sender.first_at) < day_of(sender.last_at)


def _sign_ins_among(connection: Connection, alike: Sequence[Sender], since: float) -> Iterator[JoinProof]:
    for own in alike:
        if own.gateway or own.joins is not None:
            continue
        people = [other for other in alike if other.gateway and _are_neighbours(own, other)]
        is_only_person = len({person.source.user_id for person in people}) == 1
        own_facts = _facts_since(connection, own.number, since) if people else []
        for person in people:
            if at := sign_in_proved_at(own_facts, _facts_since(connection, person.number, since), is_only_person):
                yield JoinProof(at, own, person)


def _undo_chance_joins(connection: Connection, new_events: dict[Sender, list[Fact]]) -> set[str]:
    """An id that sweeps about when it was joined may be another directory after all. Return the families changed."""
    changed_families = set()
    for sender, events in new_events.items():
        if sender.joins is None or sender.joined_at is None or sender.joined_at < sender.first_event_at:
            continue
        if not any(isinstance(event, Sweep) and event.at < sender.joined_at + NEARBY for event in events):
            continue
        since = sender.joined_at - 2 * NEARBY
        own, signed_in = (_facts_since(connection, number, since) for number in (sender.number, sender.joins))
        if sign_in_proved_at(own, signed_in, is_only_person=True) is None:
            with Link(connection, "joined") as link:
                link.update(senders, senders.c.number == sender.number, {"joins": None, "joined_at": None})
            changed_families.add(sender.family)
    return changed_families


def _facts_since(connection: Connection, sender: int, since: float) -> list[Fact]:
    return [decode_fact(*row) for row in connection.execute(_FACTS_SINCE, {"sender": sender, "day": day_of(since)})]


def _proofs_of_scans(connection: Connection, new_scans: dict[Sender, list[Scan]]) -> Iterator[JoinProof]:
    """Compare new scans with the stored events of other ids on their machines."""
    for scanner, scans in new_scans.items():
        times = [at for scan in scans for at in (scan.marker_at, scan.at) if at is not None]
        days = list({day_of(at + shift) for at in times for shift in (-MARKER_WITHIN, MARKER_WITHIN)})[:MAX_DAYS]
        near = {"at": max(times) + DAY, "since": min(times) - DAY, **_lookup_lists([scanner.source])}
        for client in select_senders(connection, _WITH_EVENTS, **near):
            if _are_neighbours(scanner, client):
                rows = connection.execute(_FACTS_ON_DAYS, {"sender": client.number, "days": days})
                if at := scans_prove_at(scans[:MAX_FACTS], [decode_fact(*row) for row in rows]):
                    yield JoinProof(at, scanner, client)


def _proofs_of_events(connection: Connection, new_events: dict[Sender, list[Fact]]) -> Iterator[JoinProof]:
    """Compare new events with the stored scans of other ids on their machines."""
    for clients in batched(list(new_events)):
        earliest = min(event.at for client in clients for event in new_events[client])
        machines = _lookup_lists([client.source for client in clients])
        for scanner in select_senders(connection, _ONLY_SCANNING, at=earliest, **machines):
            neighbours = [client for client in clients if _are_neighbours(scanner, client)]
            if not neighbours or not _may_join(scanner, earliest):
                continue
            rows = connection.execute(_SCANS_SINCE, {"sender": scanner.number, "day": day_of(earliest) - 1})
            scans = [decode_fact(*row) for row in rows]
            for client in neighbours:
                if at := scans_prove_at(scans, new_events[client][:MAX_FACTS]):
                    yield JoinProof(at, scanner, client)


def _may_join(scanner: Sender, at: float) -> bool:
    """Tell whether, at that time, it had neither sent an event of its own nor been joined."""
    return at < scanner.first_event_at and (scanner.joined_at is None or at < scanner.joined_at)


def _lookup_lists(wanted: Sequence[Source]) -> dict[str, list[int]]:
    """List these sources' keys for _SAME_HOST and _SAME_MACHINE. A 0, which matches nothing, stands for none."""
    all_keys = [lookup_keys(source) for source in wanted]
    return {name: [key for keys in all_keys if (key := keys[name])] or [0] for name in ("host_key", "machine_key")}


def _are_neighbours(one: Sender, other: Sender) -> bool:
    """Tell whether they are different ids on one machine."""
    if one.source.user_id == other.source.user_id:
        return False
    if one.source.machine_id and other.source.machine_id:
        return one.source.machine_id == other.source.machine_id
    return bool(one.source.host) and one.source.host == other.source.host
