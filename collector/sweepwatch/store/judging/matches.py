"""The table `matches`: when an installation vouched for a row of the inventory, which is otherwise `never_seen`."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select, tuple_, update

from sweepwatch.store import tables
from sweepwatch.times import FOREVER

matches, installations = tables.matches.c, tables.installations.c
_SAME_INSTALLATION = (installations.family == matches.family) & (installations.id == matches.installation)
_TIMES = select(matches.since, matches.until).where(matches.row == bindparam("row"))
_LONGEST_ONGOING = _TIMES.where(matches.until == FOREVER).order_by(matches.since).limit(1)
_ENDED = _TIMES.where(matches.until < FOREVER)


class RowMatch(NamedTuple):
    """All of an installation that its row's own verdict depends on. When it changes, the row must be judged again."""

    row: str
    installation: str
    since: float
    until: float
    # Each judging writes a retired installation as not live, so each one must have its row look at it again.
    turn_if_retired: int | None


def matches_of(connection: Connection, families: Sequence[str]) -> set[RowMatch]:
    turn = select(tables.families.c.turn).where(tables.families.c.id == installations.family, installations.retired)
    query = select(matches.row, matches.installation, matches.since, matches.until, turn.scalar_subquery())
    query = query.select_from(tables.matches.outerjoin(tables.installations, _SAME_INSTALLATION))
    return {RowMatch(*row) for row in connection.execute(query.where(matches.family.in_(families)))}


def vouched_times(connection: Connection, row: str) -> list[tuple[float, float]]:
    """List when installations vouched for the row. Of the times that still go on, the longest covers the others."""
    queries = _LONGEST_ONGOING, _ENDED
    return [(since, until) for query in queries for since, until in connection.execute(query, {"row": row})]


def keep_listed_live(connection: Connection, rows: Sequence[str]) -> None:
    """Keep each of these listed machines in the live views. If all its installations are retired, the newest shows."""
    if not rows:
        return
    query = select(matches.row, installations.family, installations.id, installations.live, installations.retired)
    query = query.where(matches.row.in_(rows), matches.until == FOREVER, _SAME_INSTALLATION)
    best_last = installations.retired.desc(), installations.last_seen_at, installations.id
    candidates = connection.execute(query.order_by(*best_last)).all()
    best_by_row = {candidate.row: (candidate.family, candidate.id) for candidate in candidates}
    best = set(best_by_row.values())
    retired_and_live = {(one.family, one.id) for one in candidates if one.retired and one.live}
    retired_and_not_live = {(one.family, one.id) for one in candidates if one.retired and not one.live}
    _set_live(connection, retired_and_not_live & best, live=True)
    _set_live(connection, retired_and_live - best, live=False)


def _set_live(connection: Connection, keys: set[tuple[str, str]], live: bool) -> None:
    if keys:
        chosen = tuple_(installations.family, installations.id).in_(keys)
        connection.execute(update(tables.installations).where(chosen), {"live": live})
