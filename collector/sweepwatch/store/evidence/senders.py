"""Who has sent evidence."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, Row, Select, bindparam, func, select, update

from sweepwatch.evidence import Source, digest
from sweepwatch.identity import Sender
from sweepwatch.identity.admission import admit
from sweepwatch.identity.senders import possible_families, possible_ids
from sweepwatch.listings import InventoryRow
from sweepwatch.store import tables
from sweepwatch.store.database import Revisions, batched
from sweepwatch.store.sealing.seal import Link
from sweepwatch.store.tables import LOOKUPS, senders
from sweepwatch.times import TimeRange

ALL_SENDERS = select(*(senders.c[name] for name in (*Source._fields, *Sender._fields) if name != "source"))
_BY = {name: ALL_SENDERS.where(senders.c[name].in_(bindparam("values", expanding=True))) for name in ("id", "family")}
_CHANGE = update(senders).where(senders.c.number == bindparam("which"))
_RUNNING_TOTALS = ("first_at", "last_at", "first_event_at", "sweeps", "gateway")


def lookup_keys(machine: Source | InventoryRow | None) -> dict[str, int | None]:
    """Return the digests of a machine's name, id and serial, by which senders and inventory rows find each other."""
    values = (machine.host, machine.machine_id, machine.serial) if machine else ("", "", "")
    return {name: digest(value) if value else None for name, value in zip(LOOKUPS, values, strict=True)}


def _sender(row: Row[Any]) -> Sender:
    source = Source(*row[: len(Source._fields)])
    number, id, family, *rest = row[len(Source._fields) :]
    return Sender(number, id, family, source, *rest)


def select_senders(connection: Connection, query: Select[Any], **values: Any) -> list[Sender]:
    """Run a query that narrows ALL_SENDERS."""
    return [_sender(row) for row in connection.execute(query, values)]


def senders_by(connection: Connection, column: str, values: Iterable[str]) -> dict[str, list[Sender]]:
    """Read the senders whose `column`, which is "id" or "family", has one of these values. Group them by it."""
    found = defaultdict(list)
    for batch in batched(list(set(values))):
        for sender in select_senders(connection, _BY[column], values=batch):
            found[getattr(sender, column)].append(sender)
    return found


def newer_in_family(connection: Connection, sender: int, since: float, limit: int) -> list[int]:
    """Return the first few senders of this one's family that appeared after that time. All are given by number."""
    family = select(senders.c.family).where(senders.c.number == sender).scalar_subquery().correlate(None)
    newer = select(senders.c.number).where(senders.c.family == family, senders.c.first_at > since)
    return list(connection.scalars(newer.order_by(senders.c.first_at).limit(limit)))


def newest_evidence_at(connection: Connection) -> float:
    """Return the time of the newest evidence, or 0. Only the families that were judged last are looked at."""
    families, installations = tables.families.c, tables.installations.c
    judged_last = select(families.id).order_by(families.judged_at.desc()).limit(200)
    newest = select(func.max(installations.last_seen_at)).where(installations.family.in_(judged_last))
    return connection.scalar(newest) or 0


def find_or_admit(
    connection: Connection, sources: Mapping[Source, TimeRange], added: int, room: int
) -> dict[Source, Sender]:
    """Give each source its sender. New ones are numbered on from `added`, but not saved. At most `room` are new.

    The result also has each stored sender with the same id and host alone, as format 0001 filed it.
    """
    forms = {form for source in sources for form in (source, Source(source.user_id, source.host))}
    by_id_or_family = senders_by(connection, "id", (id for form in forms for id in possible_ids(form)))
    found = {sender.source: sender for same_id in by_id_or_family.values() for sender in same_id}
    strangers = [source for source in sources if source not in found][:room]
    families = (family for source in strangers for family in possible_families(source))
    for family, members in senders_by(connection, "family", families).items():
        by_id_or_family[family] += [member for member in members if member not in by_id_or_family[family]]
    for number, source in enumerate(strangers, added + 1):
        sender = found[source] = admit(source, number, sources[source], by_id_or_family)
        for key in {sender.id, sender.family}:
            by_id_or_family[key].append(sender)
    return found


def save_senders(link: Link, state: Revisions, changed: Collection[Sender]) -> None:
    """Insert the senders that are new, and update the running totals of the others."""
    new_rows, totals = [], []
    for sender in changed:
        row = sender._asdict()
        if sender.number > state.senders_added:
            source = row.pop("source")
            new_rows.append(row | source._asdict() | lookup_keys(source))
        else:
            totals.append({"which": sender.number} | {name: row[name] for name in _RUNNING_TOTALS})
    if new_rows:
        link.insert(senders, new_rows)
        link.connection.execute(update(tables.state), {"senders_added": max(sender.number for sender in changed)})
    if totals:
        link.connection.execute(_CHANGE, totals)
