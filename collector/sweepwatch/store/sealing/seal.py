"""The ledger: a link for each write of sealed rows, with a digest of each row that came or went.

For example, a commit that stores one sweep of sender 7 adds a link whose `added` is the item "fact 7 20459 Qm9k…": what
the row is, where it is, and a digest of its columns. When that sweep is pruned, a later link has the same item under
`removed`. So each item that was added must either have its row, or have been removed by a link.

A seal is the digest of the links up to one of them. Ingest only appends; the chain is worked out when it is asked for.
Seals are kept outside the database for years, so what is hashed here, and how, can never change.
"""

import json
import secrets
import time
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Table, bindparam, func, select, true

from sweepwatch.store.database import Database, insert_rows
from sweepwatch.store.tables import LOOKUPS, facts, families, inventory, ledger, senders, state, versions
from sweepwatch.times import DAY, day_of

FIRST_SEAL = "0-" + "0" * 64
SEALED_KINDS = ("sweep", "scan")
# The items that a row gives: a name, the columns that say where it is, and the others that are hashed.
# A row that holds a name has a random salt, which goes with it, so that its digest is no way to test a guess.
ITEMS: Mapping[Table, Sequence[tuple[str, Sequence[str], Sequence[str]]]] = {
    senders: [
        ("sender", ["number"], ["salt", "id", "user_id", "host", "machine_id", "serial", "os", *LOOKUPS]),
        ("family", ["number"], ["salt", "family", "joins", "joined_at"]),
    ],
    facts: [("fact", ["sender", "day"], ["key", "at", "kind", "period_days", "body"])],
    versions: [("version", ["kind", "number"], ["loaded_at", "effective_from", "body"])],
    inventory: [("inventory", ["number"], ["salt", "id", "since", "body", *LOOKUPS])],
    families: [("base", [], ["salt", "id", "base"])],
    state: [("cutoff", [], ["pruned_before"])],
}
_IS_SEALED = {  # every row of the other tables is
    facts: facts.c.kind.in_(SEALED_KINDS),
    families: families.c.base.is_not(None),
    state: state.c.pruned_before != 0,
}
_SEALED_ROWS = {table: select(table).where(_IS_SEALED.get(table, true())) for table in ITEMS}
_APPEND = ledger.insert().values(number=select(func.coalesce(func.max(ledger.c.number), 0) + 1).scalar_subquery())
_DELETE_FACT = facts.delete().where(*(column == bindparam(column.name) for column in facts.primary_key))
_LAST_DAILY = select(ledger).where(ledger.c.kind == "daily").order_by(ledger.c.number.desc()).limit(1)
_json = json.JSONEncoder(default=repr).encode  # SQLite lets an edit put bytes in any column
Values = Mapping[Any, Any]


class Removal(NamedTuple):
    """What one pruning or one erasure removed."""

    kind: str  # "pruned" or "forgotten"
    at: float
    senders: int
    facts: int  # sweeps and scans
    inventory_rows: int
    newest_day: float | None  # the midnight before the newest of those facts
    # The groups and holds that erased installations were ever in. None for a pruning, or an older release's erasure.
    groups: tuple[str, ...] | None = None
    holds: tuple[str, ...] | None = None


class DailySeal(NamedTuple):
    at: float
    seal: str


def new_salt() -> str:
    return secrets.token_hex(16)


def items(table: Table, rows: Iterable[Values]) -> Iterator[str]:
    """Give the ledger's items for these rows."""
    for row in rows:
        for name, place_columns, other_columns in ITEMS[table]:
            place = " ".join([name, *[str(row[column]) for column in place_columns]])
            text = _json([place, *[_canonical(row[column]) for column in other_columns]])
            yield f"{place} {b64encode(sha256(text.encode()).digest()[:18]).decode()}"


def _canonical(value: object) -> object:
    """Hash 5.0 as 5, since a time may be written as one and read back as the other."""
    return int(value) if type(value) is float and value.is_integer() else value


def sealed_rows(connection: Connection, table: Table) -> Iterator[Sequence[Values]]:
    """Read the table's sealed rows, in batches."""
    return connection.execute(_SEALED_ROWS[table].execution_options(yield_per=5_000)).mappings().partitions()


def figures(removed: Sequence[str]) -> list[int | None]:
    """Count the senders, facts and inventory rows among these items, and find the day of the newest fact."""
    counts = Counter(item.split()[0] for item in removed)
    newest = max((int(item.split()[2]) * DAY for item in removed if item.startswith("fact ")), default=None)
    return [counts["sender"], counts["fact"], counts["inventory"], newest]


class Link:
    """Writes to sealed tables. `close`, or the end of a `with` block, records the writes in the ledger.

    The caller holds the write lock. An erasure gives as `scope` the names of the `groups` and `holds` that it bears on.
    """

    def __init__(
        self,
        connection: Connection,
        kind: str = "stored",
        now: float | None = None,
        scope: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.connection = connection
        self._kind, self._at, self._scope = kind, now or time.time(), scope
        self._added: list[str] = []
        self._removed: list[str] = []

    def __enter__(self) -> "Link":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if not error:
            self.close()

    def close(self) -> None:
        if self._added or self._removed:
            _append(self.connection, self._kind, self._at, self._note(), self._added, self._removed)

    def _note(self) -> str:
        if not self._removed:
            return ""
        if self._scope is None:
            return json.dumps(figures(self._removed))
        return json.dumps([*figures(self._removed), self._scope])

    def insert(self, table: Table, rows: Sequence[Values]) -> None:
        if "salt" in table.c:
            rows = [{**row, "salt": new_salt()} for row in rows]
        insert_rows(self.connection, table, rows)
        if table is facts:
            rows = [row for row in rows if row["kind"] in SEALED_KINDS]
        self._added += items(table, rows)

    def delete(self, table: Table, *where: ColumnElement[bool]) -> int:
        """Return how many rows were deleted."""
        self._removed += self._items(table, where)
        return self.connection.execute(table.delete().where(*where)).rowcount

    def delete_facts(self, rows: Sequence[Values]) -> None:
        """Delete these rows, which the caller has read whole and knows to be unchanged."""
        if rows:
            self.connection.execute(_DELETE_FACT, [dict(row) for row in rows])
            self._removed += items(facts, (row for row in rows if row["kind"] in SEALED_KINDS))

    def update(self, table: Table, where: ColumnElement[bool], values: Values) -> None:
        before = self._items(table, [where])
        self.connection.execute(table.update().where(where), dict(values))
        after = self._items(table, [where])
        self._removed += before - after
        self._added += after - before

    def _items(self, table: Table, where: Sequence[ColumnElement[bool]]) -> set[str]:
        return set(items(table, self.connection.execute(_SEALED_ROWS[table].where(*where)).mappings()))


def _append(
    connection: Connection, kind: str, at: float, note: str, added: Iterable[str] = (), removed: Iterable[str] = ()
) -> None:
    row = {"kind": kind, "at": at, "note": note, "added": "\n".join(added), "removed": "\n".join(removed)}
    connection.execute(_APPEND, row)


def seal_migrated_rows(connection: Connection) -> None:
    """Seal the rows of a store whose format had no ledger."""
    if connection.scalar(select(ledger.c.number).limit(1)) is None:
        for table in ITEMS:
            for rows in sealed_rows(connection, table):
                _append(connection, "stored", time.time(), "", items(table, rows))


def seal_migrated_cutoff(connection: Connection) -> None:
    """Seal the time before which a store was pruned, which its format left unsealed."""
    for rows in sealed_rows(connection, state):
        # The link is not dated by the clock, so that every upgrade of one backup gives the same seal.
        _append(connection, "stored", rows[0]["pruned_before"], "", items(state, rows))


def chain(connection: Connection, seal: str = FIRST_SEAL) -> Iterator[tuple[Row[Any], str]]:
    """Give each link after that seal, with the seal that ends with the link."""
    later = select(ledger).where(ledger.c.number > int(seal.partition("-")[0])).order_by(ledger.c.number)
    for link in connection.execute(later.execution_options(yield_per=100)):
        text = _json([seal, link.number, link.at, link.kind, link.note, link.added, link.removed])
        seal = f"{link.number}-{sha256(text.encode()).hexdigest()}"
        yield link, seal


def daily_seal(connection: Connection) -> DailySeal | None:
    """Return the latest daily seal."""
    link = connection.execute(_LAST_DAILY).first()
    return DailySeal(link.at, link.note) if link else None


def present_seal(connection: Connection) -> str:
    daily = daily_seal(connection)
    latest = daily.seal if daily else FIRST_SEAL
    for _, seal in chain(connection, latest):
        latest = seal
    return latest


def make_daily_seal(database: Database, now: float) -> str | None:
    """Record and return today's seal. Return None if some replica has already done so on this UTC day."""
    with database.reading() as connection:
        last = daily_seal(connection)
        if last and day_of(last.at) == day_of(now):
            return None
        seal = present_seal(connection)
    with database.writing() as (connection, _):
        if daily_seal(connection) != last:
            return None
        _append(connection, "daily", now, seal)
    return seal


def removals(connection: Connection, after: int = 0) -> list[Removal]:
    """List the prunings and erasures after that link, oldest first. A pruning's many links are added up."""
    found: dict[tuple[str, float], Removal] = {}
    query = select(ledger.c.kind, ledger.c.at, ledger.c.note).where(ledger.c.kind.in_(("pruned", "forgotten")))
    for kind, at, note in connection.execute(query.where(ledger.c.number > after).order_by(ledger.c.number)):
        sender_count, fact_count, row_count, newest_day, *scopes = json.loads(note or "[0, 0, 0, null]")
        so_far = found.get((kind, at), Removal(kind, at, 0, 0, 0, None))
        removal = so_far._replace(
            senders=so_far.senders + sender_count,
            facts=so_far.facts + fact_count,
            inventory_rows=so_far.inventory_rows + row_count,
            newest_day=max(so_far.newest_day or 0, newest_day or 0) or None,
        )
        if scopes:
            removal = removal._replace(groups=tuple(scopes[0]["groups"]), holds=tuple(scopes[0]["holds"]))
        found[kind, at] = removal
    return list(found.values())
