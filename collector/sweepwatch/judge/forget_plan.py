"""Working out what an erasure would remove. Nothing here writes, and forget_refusals.py says whether it may."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, select

from sweepwatch.identity.inventory import Inventory
from sweepwatch.identity.senders import possible_families
from sweepwatch.listings import InventoryRow
from sweepwatch.matching import PERSON, Match, matches_person
from sweepwatch.store import tables
from sweepwatch.store.configuration.inventory import read_listings
from sweepwatch.store.configuration.inventory_import import families_near
from sweepwatch.store.database import revisions
from sweepwatch.store.encoding import decode
from sweepwatch.store.evidence.senders import senders_by
from sweepwatch.store.judging.neighbours import families_beside
from sweepwatch.store.queries import listing
from sweepwatch.store.queries.scope import Scope
from sweepwatch.timeline import Description
from sweepwatch.timeline.following import Tie, follows
from sweepwatch.times import FOREVER
from sweepwatch.verdicts import Verdict


class Plan(NamedTuple):
    installations: dict[str, Verdict]  # to erase, by id
    versions: dict[str, list[int]]  # the numbers of the old versions to erase, by inventory row
    old_rows: list[InventoryRow]  # what those versions say
    still_listed: dict[str, InventoryRow]  # theirs in the present inventory, which the next export would bring back
    families: dict[str, set[int]]  # all that it changes, with their senders
    config_revision: int


def plan(connection: Connection, id: str | None, match: Match) -> Plan:
    """Plan the erasure of one installation, or of all that fit the match. The verdicts must be up to date."""
    chosen = _choose(connection, id, match)
    installations = {verdict.installation.id: verdict for _, verdict in chosen}
    listings = read_listings(connection)
    versions, old_rows, still_listed = defaultdict(list), [], {}
    for row_id, number, row in _their_versions(connection, installations, listings, match):
        if number == len(listings[row_id]) - 1:
            still_listed[row_id] = row
        else:
            versions[row_id].append(number)
            old_rows.append(row)
    # A machine that is only a row of the present inventory has nothing to erase.
    erased = {id: verdict for id, verdict in installations.items() if verdict.installation.senders or id in versions}

    families = {family for family, verdict in chosen if verdict.installation.id in erased}
    families |= _families_left_by_joins(connection, families)
    families |= versions.keys()
    families |= families_near(connection, [listing.row for row_id in versions for listing in listings[row_id]])
    revision = revisions(connection).config_revision
    return Plan(erased, dict(versions), old_rows, still_listed, senders_of(connection, families), revision)


def senders_of(connection: Connection, families: Collection[str]) -> dict[str, set[int]]:
    senders = senders_by(connection, "family", families)
    return {family: {sender.number for sender in senders[family]} for family in families}


def _choose(connection: Connection, id: str | None, match: Match) -> list[tuple[str, Verdict]]:
    if id:
        found = listing.find(Scope(connection, sees_holds=True), id)
        return [found] if found else []
    chosen = [pair for pair in read_verdicts(connection) if matches_person(match, pair[1].installation.last_labels())]
    if match.keys() <= set(PERSON):  # their other machines go too, just as a hold would follow to them
        chosen += _tied_to(connection, chosen, Tie.SAME_MACHINE)
        chosen += _tied_to(connection, chosen, Tie.SAME_ID)
    return chosen


def _tied_to(connection: Connection, chosen: list[tuple[str, Verdict]], tie: Tie) -> list[tuple[str, Verdict]]:
    """Find the further installations that have this tie to a chosen one, and are not someone else's."""
    beside = families_beside(connection, {family for family, _ in chosen})
    chosen_ids = {verdict.installation.id for _, verdict in chosen}
    others = defaultdict(list)
    for family, verdict in read_verdicts(connection, set(beside).union(*beside.values())):
        if verdict.installation.id not in chosen_ids:
            others[family].append(verdict)
    found = {}
    for family, theirs in chosen:
        for near in (family, *beside.get(family, ())):
            for other in others[near]:
                if follows(other.installation, theirs.installation) == tie:
                    found[other.installation.id] = near, other
    return list(found.values())


def read_verdicts(connection: Connection, families: Collection[str] | None = None) -> Iterable[tuple[str, Verdict]]:
    """Read the verdicts of these families, or of all. Each comes with its family."""
    query = select(tables.verdicts).execution_options(yield_per=500)
    if families is not None:
        query = query.where(tables.verdicts.c.family.in_(families))
    return ((row.family, decode(row.body)) for row in connection.execute(query))


def _families_left_by_joins(connection: Connection, families: Collection[str]) -> set[str]:
    """Find the empty families that these senders' scans were in, before they joined the family of their events."""
    members = [sender for senders in senders_by(connection, "family", families).values() for sender in senders]
    candidates = {family for sender in members for family in possible_families(sender.source)}
    return {family for family, senders in senders_of(connection, candidates).items() if not senders}


def _their_versions(
    connection: Connection, installations: Mapping[str, Verdict], listings: Inventory, match: Match
) -> list[tuple[str, int, InventoryRow]]:
    """Find the versions of inventory rows that fit the match, or that were these installations' and nobody else's.

    Each is given as its row's id, its number, and what it says.
    """
    vouched = tables.matches.c
    present_rows = [pair for verdict in installations.values() for pair in verdict.installation.rows.items()]
    owners = {row.owner.lower() for _, row in present_rows}
    their_rows = {*installations, *(id for id, _ in present_rows)}
    their_rows.update(connection.scalars(select(vouched.row).where(vouched.installation.in_(installations))))
    others = select(vouched.row, vouched.since, vouched.until).where(vouched.installation.not_in(installations))
    used_by_others = connection.execute(others.where(vouched.row.in_(their_rows))).all()

    def is_theirs_alone(id: str, row: InventoryRow, since: float, until: float) -> bool:
        names_another_owner = owners and row.owner and row.owner.lower() not in owners
        if id not in their_rows or names_another_owner:
            return False
        return not any(use.row == id and use.since < until and since < use.until for use in used_by_others)

    found = []
    for id, versions in listings.items():
        ends = [*(version.since for version in versions[1:]), FOREVER]
        for number, ((since, row), until) in enumerate(zip(versions, ends, strict=True)):
            if row is None:
                continue
            fits_the_match = match and matches_person(match, Description.of_row(id, row).labels())
            if fits_the_match or is_theirs_alone(id, row, since, until):
                found.append((id, number, row))
    return found
