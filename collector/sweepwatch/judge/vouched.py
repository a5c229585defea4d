"""When installations vouched for a row of the inventory, including installations whose past is pruned.

A row is `never_seen` whenever no installation vouches for it, and its history is always worked out from its start. So
before pruning deletes such a time from the table `matches`, it moves the time into the sealed base of the row's family.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, select

from sweepwatch.store import tables
from sweepwatch.store.encoding import decode, encode
from sweepwatch.store.sealing.seal import Link, new_salt
from sweepwatch.times import merge
from sweepwatch.verdicts import Interval
from sweepwatch.verdicts.record import Progress
from sweepwatch.verdicts.replay import Checkpoint

matches, families = tables.matches.c, tables.families.c
_ENDED = select(matches.row, matches.since, matches.until).where(
    matches.family == bindparam("family"), matches.until < bindparam("before")
)


def rows_of(connection: Connection, family_ids: Sequence[str]) -> set[str]:
    """Find the rows that these families have vouched for."""
    return set(connection.scalars(select(matches.row).where(matches.family.in_(family_ids))))


def pruned_vouched_times(row: str, base: str | None) -> list[tuple[float, float]]:
    progress = decode(base).progress.get(row, Progress()) if base else Progress()
    return [(interval.since, interval.until) for interval in progress.rows]


def keep_vouched_times(link: Link, family: str, now: float, ended_before: float = math.inf) -> None:
    """Copy a family's times, or those that ended before then, into its rows' bases. The caller has locked the rows."""
    times_by_row = defaultdict(list)
    for row, since, until in link.connection.execute(_ENDED, {"family": family, "before": ended_before}):
        times_by_row[row].append((since, min(until, now)))
    for row, times in times_by_row.items():
        stored = link.connection.execute(select(families.base, families.turn).where(families.id == row)).first()
        if stored:
            intervals = [Interval(row, *time) for time in merge([*pruned_vouched_times(row, stored.base), *times])]
            base = encode(Checkpoint(progress={row: Progress(rows=intervals)}))
            link.update(
                tables.families, families.id == row, {"base": base, "salt": new_salt(), "turn": stored.turn + 1}
            )
