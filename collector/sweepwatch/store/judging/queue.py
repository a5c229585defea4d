"""Which families the judge must work on, and how a replica claims them.

A family is the unit of work: the sources of evidence that share one `user.id`, or one row of the inventory. Each has a
row in the table `families`. To judge a family is to work out its verdicts again, and to store them.

| A family is | When                                                    | Because                                |
|-------------|---------------------------------------------------------|----------------------------------------|
| queued      | the table `queue` has a ticket for it                   | evidence came, or a waiver or its      |
|             |                                                         | inventory row changed                  |
| overdue     | its `due_at` has passed,                                | a rule's deadline came                 |
|             | or its `judged_at` is in the future                     | a wrong clock was put right            |
| outdated    | its `revision` is below the store's `policy_revision`   | the policy, holds or rules changed     |
| up to date  | none of these holds                                     |                                        |

Judging makes it up to date: it deletes the tickets that it read, and sets those three columns. The store's
`config_revision` counts every change of configuration. Its `policy_revision` is what that count was at the last change
that bears on every family.

For example, a laptop's sweep arrives, and `enqueue` adds a ticket for its family. A judge takes the family with
`claim`. While the judge works, a scan arrives and adds a second ticket. The judge checks with `start_writing` that
nobody else has judged the family meanwhile. It stores the verdict, and `delete_tickets` deletes the first ticket. The
second is still there, so the family is claimed again. Ingest only ever adds tickets, so it never waits for a judge.

Two judges never store the same work. On PostgreSQL a claim locks the family's row, and other judges skip it. SQLite has
no such locks, so both may do the work. Each judging raises the family's `turn`, and the slower judge sees that and
drops its result. To make that rare, further judges on one host each keep to a `Share`: see judge/extra_judges.py.

"The write lock" is the store's one lock for evidence and configuration, which `Database.writing` takes.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, bindparam, delete, desc, exists, func, select, update

from sweepwatch.store.database import Revisions, batched, insert_rows
from sweepwatch.store.tables import families, queue, state
from sweepwatch.times import FOREVER, MINUTE

CLOCK_SLACK = MINUTE  # replicas' clocks may differ by this much; a time further ahead came from a wrong clock
MIGRATED = -1  # the `revision` of a family that came from a format without verdicts, until it is first judged
MAX_URGENT = 2_000  # a change to more families than this must wait behind new evidence

_IDS: Any = bindparam("ids", expanding=True)
_FAMILIES: Select[Any] = select(*families.c["id", "revision", "turn", "due_at", "checkpoint", "base"])
_TURNS = select(families.c.id, families.c.turn).where(families.c.id.in_(_IDS))
_TICKETS = select(queue).where(queue.c.family.in_(_IDS))
_DELETE_TICKET = delete(queue).where(queue.c.family == bindparam("id"), queue.c.ticket == bindparam("done"))
# Nobody can claim a ticket whose family is gone, so nobody may wait for one.
_HAS_FAMILY = exists().where(families.c.id == queue.c.family)

_QUEUED = _FAMILIES.join(queue, queue.c.family == families.c.id)
_OVERDUE = _FAMILIES.where(families.c.due_at <= bindparam("now"))
_MISDATED = _FAMILIES.where(families.c.judged_at > bindparam("future"))
_OUTDATED = _FAMILIES.where(families.c.revision < bindparam("revision"))
# In this order, so that new evidence shows at once even while the whole fleet is judged again.
_BACKLOG = (
    (_QUEUED, (queue.c.can_wait, queue.c.queued_at)),
    (_OVERDUE, (families.c.due_at,)),
    (_MISDATED, (families.c.judged_at,)),
    (_OUTDATED, (families.c.revision,)),
)
_END_OF_ID = func.substr(families.c.id, func.length(families.c.id) - 1)  # not its start, by which tickets are sorted
_IN_SHARE = _END_OF_ID.between(bindparam("first"), bindparam("last"))


def _claiming(query: Select[Any]) -> Select[Any]:
    return query.limit(bindparam("most")).with_for_update(of=families, skip_locked=True)


_FROM_THE_FRONT = [(query, _claiming(query.order_by(*order))) for query, order in _BACKLOG]
_FROM_THE_BACK = [
    (query, _claiming(query.where(_IN_SHARE).order_by(*map(desc, order)))) for query, order in reversed(_BACKLOG)
]


class Share(NamedTuple):
    """The families whose ids end in two hexadecimal digits from `first` to `last`."""

    first: str
    last: str


def shares(count: int) -> list[Share]:
    """Divide all ids into that many shares of about one size."""
    return [Share(f"{256 * n // count:02x}", f"{256 * (n + 1) // count - 1:02x}") for n in range(count)]


class Claim(NamedTuple):
    """A family as it was when it was claimed."""

    id: str
    revision: int  # of the configuration that it was last judged by
    turn: int  # how often it has been judged
    due_at: float  # its deadline, or when its oldest ticket was queued if that is earlier
    checkpoint: str | None  # a recent midnight's state, from which its evidence can be played on
    base: str | None  # the checkpoint that stands for its pruned evidence
    tickets: Sequence[int] = ()
    since: float = FOREVER  # the earliest time that one of the tickets changes


def add_families(connection: Connection, ids: Collection[str], revisions: Revisions) -> None:
    """Insert those of these families that are missing, as up to date. The caller holds the write lock."""
    known = {row.id for batch in batched(list(ids)) for row in connection.execute(_TURNS, {"ids": batch})}
    unjudged = {"revision": revisions.config_revision, "turn": 0, "due_at": FOREVER, "judged_at": 0}
    insert_rows(connection, families, [{"id": id, **unjudged} for id in ids if id not in known])


def enqueue(connection: Connection, since: Mapping[str, float], queued_at: float, urgent: bool = True) -> None:
    """Add a ticket for each family in `since`, which gives the time from which its history must be worked out again.

    That is the time of its new evidence, 0 for all of its history, or FOREVER for none of it. Tickets that are not
    `urgent` wait behind those that are.
    """
    ticket = {"ticket": secrets.randbits(62), "queued_at": queued_at, "can_wait": not urgent}
    insert_rows(connection, queue, [{"family": id, "since": at, **ticket} for id, at in since.items()])


def note_change(connection: Connection) -> None:
    """Increment the configuration's revision, so that replicas reload it and judges drop the work they have begun."""
    connection.execute(update(state).values(config_revision=state.c.config_revision + 1))


def make_all_due(connection: Connection, revisions: Revisions, now: float, rebuild: bool) -> None:
    """Make every family outdated. With `rebuild`, their checkpoints are void too. The caller holds the write lock."""
    revision = revisions.config_revision + 1
    changes = {"config_revision": revision, "policy_revision": revision, "policy_changed_at": now}
    if rebuild:
        changes["rebuild_revision"] = revision
    connection.execute(update(state), changes)


def claim(
    connection: Connection, revisions: Revisions, now: float, most: int, share: Share | None = None
) -> list[Claim]:
    """Claim about `most` families that are not up to date, for as long as the transaction lasts.

    They are the first in line or, with a `share`, the last in line of that share.
    """
    claims: dict[str, Claim] = {}
    values = {"now": now, "future": now + CLOCK_SLACK, "revision": revisions.policy_revision}
    queries, bounds = (_FROM_THE_BACK, share._asdict()) if share else (_FROM_THE_FRONT, {})
    due_without_a_ticket = set()
    for kind, query in queries:
        room = max(most - len(claims), most // 10)  # each kind gets some, so that none waits for ever
        for row in connection.execute(query, {**values, **bounds, "most": room}).all():
            claims.setdefault(row.id, Claim(**row._mapping))
            if kind is not _QUEUED:
                due_without_a_ticket.add(row.id)
    claimed = _with_tickets(connection, claims) if claims else []
    # PostgreSQL can return a family by a ticket that another judge finished between this query's start and its lock.
    return [one for one in claimed if one.tickets or one.id in due_without_a_ticket]


def _with_tickets(connection: Connection, claims: dict[str, Claim]) -> list[Claim]:
    tickets_by_family: dict[str, list[Row[Any]]] = defaultdict(list)
    for ticket in connection.execute(_TICKETS, {"ids": list(claims)}).all():
        tickets_by_family[ticket.family].append(ticket)
    for id, tickets in tickets_by_family.items():
        claims[id] = claims[id]._replace(
            due_at=min(claims[id].due_at, *(ticket.queued_at for ticket in tickets)),
            tickets=[ticket.ticket for ticket in tickets],
            since=min(ticket.since for ticket in tickets),
        )
    return list(claims.values())


def lock_families(connection: Connection, ids: Sequence[str]) -> list[Claim]:
    """Claim these families for pruning or erasure, due or not. To avoid a deadlock, do so before the write lock."""
    rows = connection.execute(_FAMILIES.where(families.c.id.in_(ids)).with_for_update()).all()
    return [Claim(**row._mapping) for row in rows]


def start_writing(connection: Connection, claims: Sequence[Claim]) -> set[str]:
    """Shut other judges out, and return the ids of the claimed families that none has judged since the claim."""
    if connection.dialect.name == "sqlite":  # on PostgreSQL, the claim has shut them out already
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    turns = {row.id: row.turn for row in connection.execute(_TURNS, {"ids": [claimed.id for claimed in claims]})}
    return {claimed.id for claimed in claims if turns.get(claimed.id) == claimed.turn}


def delete_tickets(connection: Connection, claims: Sequence[Claim]) -> None:
    """Delete the tickets that came with these claims. Any that were added since then stay."""
    done = [{"id": claimed.id, "done": ticket} for claimed in claims for ticket in claimed.tickets]
    if done:
        connection.execute(_DELETE_TICKET, done)


def delete_stray_tickets(connection: Connection) -> None:
    """Delete the tickets whose families are gone."""
    connection.execute(delete(queue).where(~_HAS_FAMILY))


def _oldest_ticket(can_wait: bool) -> Select[Any]:
    tickets = select(queue.c.queued_at).where(queue.c.can_wait == can_wait, _HAS_FAMILY)
    return tickets.order_by(queue.c.queued_at).limit(1)


_PROGRESS = select(
    select(func.min(families.c.revision)).scalar_subquery().label("lowest_revision"),
    select(func.min(families.c.due_at)).scalar_subquery().label("first_deadline"),
    select(func.max(families.c.judged_at)).scalar_subquery().label("last_judged_at"),
    _oldest_ticket(can_wait=False).scalar_subquery().label("oldest_urgent_ticket"),
    _oldest_ticket(can_wait=True).scalar_subquery().label("oldest_other_ticket"),
)


def up_to_date_at(connection: Connection, revisions: Revisions, now: float) -> float | None:
    """Return the time up to which every verdict reflects the store: `now`, or just before the oldest wait began.

    Return None while a migrated family has no verdict at all.
    """
    progress = connection.execute(_PROGRESS).one()
    if progress.lowest_revision == MIGRATED:
        return None
    waits = [at for at in (progress.oldest_urgent_ticket, progress.oldest_other_ticket) if at is not None]
    if progress.lowest_revision is not None and progress.lowest_revision < revisions.policy_revision:
        waits.append(revisions.policy_changed_at)
    # Work that a wrong clock dated in the future is waiting too, since a time that is not known.
    misdated = any(at > now + CLOCK_SLACK for at in (*waits, progress.last_judged_at or 0))
    latest = now - CLOCK_SLACK if misdated else now
    if progress.first_deadline is not None:
        waits.append(progress.first_deadline)
    return min([latest, *(at - 0.001 for at in waits if at <= now)])


class Backlog(NamedTuple):
    """How many families are not up to date. One that waits for two reasons counts in both."""

    queued: int
    overdue: int
    outdated: int


def backlog(connection: Connection, revisions: Revisions, now: float) -> Backlog:
    counts = (
        select(func.count(queue.c.family.distinct())).where(_HAS_FAMILY),
        select(func.count()).where(families.c.due_at <= now),
        select(func.count()).where(families.c.revision < revisions.policy_revision),
    )
    return Backlog(*(connection.scalar(count) or 0 for count in counts))
