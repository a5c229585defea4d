"""Checking the ledger against seals, and the sealed rows against the ledger."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import Any

from sqlalchemy import Connection, Row, case, func, select

from sweepwatch.progress import progress_bar, with_progress
from sweepwatch.store import tables
from sweepwatch.store.counting import count_rows
from sweepwatch.store.database import revisions
from sweepwatch.store.encoding import decode
from sweepwatch.store.sealing.seal import FIRST_SEAL, ITEMS, chain, figures, items, sealed_rows
from sweepwatch.times import DAY, day_of, iso, iso_day

# The items that each kind of link may remove. Other kinds only add.
MAY_REMOVE = {
    "joined": {"family"},
    "pruned": {"sender", "family", "fact", "base", "cutoff"},
    "forgotten": {"sender", "family", "fact", "base", "inventory"},
}
WORDS = {
    "sender": "sender {}",
    "family": "the family of sender {}",
    "fact": "a sweep or scan of sender {} on {}",
    "version": "version {1} of the {0}",
    "inventory": "version {} of an inventory row",
    "base": "the base of a pruned family",
    "cutoff": "the time before which evidence is pruned",
}
ledger = tables.ledger.c


def differences(connection: Connection, seal: str = FIRST_SEAL) -> Generator[str, None, None]:
    """Describe each thing that is not as the seal and the ledger say."""
    yield from _broken_links(connection, seal)
    yield from _changed_rows(connection)
    yield from _wrong_totals(connection)
    state = revisions(connection)
    if not state.rebuild_revision <= state.policy_revision <= state.config_revision:
        yield "the revisions in the table `state` are out of order"


def _broken_links(connection: Connection, given: str) -> Iterator[str]:
    """Check the chain against the given seal. The ledger's own daily seals narrow down where it was rewritten."""
    unchecked: dict[str, set[str]] = defaultdict(set)  # by the number of their link
    for seal in {given, *connection.scalars(select(ledger.note).where(ledger.kind == "daily"))}:
        unchecked[str(seal).partition("-")[0]].add(seal)
    previous, last_checked, broken = 0, 0, False
    for link, seal in with_progress("Checking the ledger", chain(connection), count_rows(connection, tables.ledger)):
        if link.number != previous + 1:
            yield f"links {previous + 1} to {link.number - 1} of the ledger are missing"
        previous = link.number
        if not _is_well_formed(link):
            yield f"link {link.number} of the ledger is not one that sweepwatch writes"
        if str(link.number) not in unchecked:
            continue
        wrong = unchecked.pop(str(link.number)) - {seal}
        if wrong and not broken:  # every seal after the first wrong one is wrong too
            broken = True
            yield f"the ledger does not give seal {min(wrong)}: see links {last_checked + 1} to {link.number}"
        last_checked = link.number
    for seal in sorted(set[str]().union(*unchecked.values()) - {FIRST_SEAL}):
        yield f"the ledger has no link for seal {seal}: it was cut short, or is another database's"


def _is_well_formed(link: Row[Any]) -> bool:
    """Tell whether the link removes only what its kind may, and says truly how much."""
    removed = str(link.removed).splitlines()
    allowed = MAY_REMOVE.get(link.kind, set())
    if "base" not in allowed and "base " in str(link.added):  # a base replaces evidence, so it counts as a removal
        return False
    if not removed:
        return bool(link.kind == "daily" or link.note == "")
    try:
        kinds = {item.split()[0] for item in removed}
        return bool(kinds <= allowed and json.loads(link.note)[:4] == figures(removed))
    except (ValueError, LookupError, TypeError):
        return False


def _changed_rows(connection: Connection) -> Iterator[str]:
    """Check that each item that was added has been removed since, or has its row, and that no other row is there.

    An item counts 1 for being added, and -1 for a removal or a row. There are too many to add up in memory.
    """
    with closing(sqlite3.connect("")) as scratch:
        scratch.execute("CREATE TABLE items (item, count, link, id)")
        insert = "INSERT INTO items VALUES (?, ?, ?, ?)"
        expected = 0
        for link in _links(connection):
            for count, text in ((1, link.added), (-1, link.removed)):
                lines = str(text).splitlines()
                scratch.executemany(insert, ((item, count, link.number, None) for item in lines))
                expected += count * len(lines)
        found = (
            (item, -1, None, row.get("id"))
            for table in ITEMS
            for rows in sealed_rows(connection, table)
            for row in rows
            for item in items(table, [row])
        )
        scratch.executemany(insert, with_progress("Checking the evidence", found, expected))
        with progress_bar("Adding up", total=None):
            uneven = scratch.execute(
                "SELECT item, sum(count), min(link), max(id) FROM items GROUP BY item HAVING sum(count) != 0"
            )
        for item, count, number, id in uneven:
            if count > 0:
                yield f"{_words(connection, item)}, sealed in link {number}, is changed or gone"
            else:
                which = f" ({id})" if id and not item.startswith(("sender ", "family ")) else ""
                yield f"{_words(connection, item)}{which} is not as any link sealed it"


def _links(connection: Connection) -> Iterator[Row[Any]]:
    links = connection.execute(select(tables.ledger).execution_options(yield_per=100))
    return with_progress("Reading the ledger", links, count_rows(connection, tables.ledger))


def _words(connection: Connection, item: str) -> str:
    """Name an item for a person. One that a forger has garbled is given as it is."""
    with suppress(ValueError, LookupError, OverflowError):
        name, *place, _ = item.split()
        if name == "fact":
            place[1] = iso_day(int(place[1]) * DAY)
        if name in ("sender", "family", "fact"):
            place[0] = _sender(connection, int(place[0]))
        return WORDS[name].format(*place)
    return item


def _sender(connection: Connection, number: int) -> str:
    """Give a sender's number, with its machine's id in reports. After a rename, that is not the sender's own."""
    senders, verdicts = tables.senders.c, tables.verdicts.c
    of_its_family = select(verdicts.id, verdicts.body).where(
        senders.number == number, verdicts.family == senders.family
    )
    for id, body in connection.execute(of_its_family).all():
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # the verdict may be damaged too
            if number in decode(body).installation.senders:
                return f"{number} ({id})"
    id = connection.scalar(select(senders.id).where(senders.number == number))
    return f"{number} ({id})" if id else str(number)


def _wrong_totals(connection: Connection) -> Iterator[str]:
    """Check each sender's times and count of sweeps against its facts. They keep changing, so they have no digest."""
    senders, facts = tables.senders.c, tables.facts.c
    sweep_at = case((facts.kind == "sweep", facts.at))
    wrong = (
        (func.min(facts.at) < senders.first_at)
        | (func.max(facts.at) > senders.last_at)
        | (func.min(sweep_at) < senders.first_event_at)
        | (func.count(sweep_at) != senders.sweeps)
    )
    query = select(senders.number).join(tables.facts, facts.sender == senders.number)
    with progress_bar("Checking the totals", total=None):
        numbers = connection.scalars(query.group_by(senders.number).having(wrong)).all()
    for number in numbers:
        yield f"the times or the count of sweeps of sender {_sender(connection, number)} do not fit its evidence"


def added_since(connection: Connection, number: int) -> tuple[str, Counter[str]]:
    """Return when that link was written, and count the items that later links added, by kind.

    "late" counts the facts among them that are dated before that link's day.
    """
    sealed_at = connection.scalar(select(ledger.at).where(ledger.number == number)) or 0
    counts = Counter[str]()
    for added in connection.scalars(
        select(ledger.added).where(ledger.number > number).execution_options(yield_per=100)
    ):
        for kind, *place in map(str.split, added.splitlines()):
            counts[kind] += 1
            if kind == "fact" and int(place[1]) < day_of(sealed_at):
                counts["late"] += 1
    return iso(sealed_at), counts
