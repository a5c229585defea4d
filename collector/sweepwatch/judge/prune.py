"""Deleting old evidence, so that no verdict changes, and no report on the days that are kept.

A family is played up to the cutoff. The checkpoint there becomes its *base*, from which every later rebuild starts. Of
the older facts, only those stay that the base rests on. For example, a laptop has skipped its sweep every day since day
0, and the cutoff is day 100. Its base says that the finding has been open since day 0. The sweep of day 99 stays, and
the earlier ones go.

A family that no kept day shows is removed whole. Holds and `preserve` put both off: see protection.py.
"""

import logging
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import median_low
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, exists, func, select, true, update

from sweepwatch.config import Storage
from sweepwatch.errors import describe_failure
from sweepwatch.evidence import KINDS, Fact, Sweep
from sweepwatch.identity import Family
from sweepwatch.judge.loading import Loaded, load_families, replays
from sweepwatch.judge.protection import protected_times, prunable_before
from sweepwatch.judge.removal import remove_family
from sweepwatch.judge.vouched import keep_vouched_times, rows_of
from sweepwatch.policy import PolicyHistory
from sweepwatch.store import Database, StoreError, tables
from sweepwatch.store.configuration.inventory import read_with_duplicates, rows_near
from sweepwatch.store.configuration.policies import read_policies
from sweepwatch.store.database import Revisions, batched, revisions, take_write_lock
from sweepwatch.store.encoding import decode, encode
from sweepwatch.store.evidence.facts import next_heard, read_facts
from sweepwatch.store.evidence.senders import senders_by
from sweepwatch.store.judging.queue import Claim, delete_stray_tickets, enqueue, lock_families, start_writing
from sweepwatch.store.judging.results import HISTORY
from sweepwatch.store.sealing.seal import Link, Values, new_salt
from sweepwatch.times import DAY, FOREVER, day_of, start_of_day
from sweepwatch.verdicts import Reason
from sweepwatch.verdicts.replay import Checkpoint, Replay

log = logging.getLogger("sweepwatch")

WITNESSES = 5  # how many machines are asked for the date
senders, facts, families = tables.senders.c, tables.facts.c, tables.families.c

# These run for each machine every day, and most run under the write lock. So they are built once.
_OLD_FACTS = select(tables.facts).where(
    facts.sender.in_(bindparam("senders", expanding=True)), facts.at < bindparam("cutoff")
)
_COUNT_SWEEPS_OFF = (
    update(tables.senders)
    .where(senders.number == bindparam("which"))
    .values(sweeps=senders.sweeps - bindparam("removed"))
)
_DELETE_ENDED = {
    table: delete(table).where(table.c.family == bindparam("id"), table.c.until < bindparam("cutoff"))
    for table in HISTORY
}
# An old hold says which of the facts that stay must be hidden.
_DELETE_ENDED[tables.holds] = _DELETE_ENDED[tables.holds].where(
    tables.holds.c.installation.not_in(bindparam("staying", expanding=True))
)


@dataclass
class Pruning:
    """One day's pruning, and how far it has got."""

    now: float
    cutoff: float
    runners: set[str]  # families that go after `keep_ephemeral_days`
    facts_removed: int = 0
    done: set[str] = field(default_factory=set)  # families that need nothing more from before the cutoff
    failed: bool = False


class NotJudged(Exception):
    """A family's last judging failed, so its stored history can't tell whether it was held."""


class Trim(NamedTuple):
    """What is to become of a family's past."""

    claim: Claim
    base: Checkpoint
    unneeded: Sequence[Values]  # rows of the table `facts`


def claim_pruning(database: Database, now: float, every: float) -> bool:
    """Record that a pruning starts and return True, unless some replica started one within `every` seconds."""
    due = func.abs(tables.state.c.pruned_at - now) >= every
    with database.transaction() as connection:
        return bool(connection.execute(update(tables.state).where(due), {"pruned_at": now}).rowcount)


def prune(database: Database, storage: Storage, now: float) -> int:
    """Prune every family that can be pruned, and return the number of facts that went."""
    with database.transaction() as connection:
        today = _today(connection, now)
        cutoff = today - storage.keep_days * DAY
        runners = _runners_gone_before(connection, today - storage.keep_ephemeral_days * DAY)
        old = set(connection.scalars(select(senders.family).where(senders.first_at < cutoff)))
    pruning = Pruning(now, cutoff, runners)
    for batch in batched(sorted(runners | old), 50):
        _prune_all_that_work(database, batch, pruning)
        time.sleep(0.02)  # SQLite has no queue for its lock, so leave gaps for ingest
    with database.transaction() as connection:
        _prune_check_ins(connection, cutoff, unpruned_families=old - pruning.done)
        delete_stray_tickets(connection)
    if not pruning.failed:
        with database.writing() as (connection, _):
            connection.execute(update(tables.state), {"fully_pruned_at": now})
    return pruning.facts_removed


def _today(connection: Connection, now: float) -> float:
    """Return the last midnight. A wrong clock must cost no evidence, so recent machines must have reached it too."""
    newest = connection.scalars(select(senders.last_at).order_by(senders.last_at.desc()).limit(WITNESSES)).all()
    return start_of_day(min(now, median_low(newest))) if newest else 0


def _runners_gone_before(connection: Connection, before: float) -> set[str]:
    """A machine that lived for a day or more is no runner, even if a mistaken group says so."""
    short_lived = (
        select(senders.family)
        .group_by(senders.family)
        .having(func.max(senders.last_at) < before)
        .having(func.max(senders.last_at) - func.min(senders.first_at) < DAY)
    )
    installations = tables.installations.c
    ephemeral = select(installations.family).where(installations.ephemeral, installations.family.in_(short_lived))
    return set(connection.scalars(ephemeral))


def _prune_all_that_work(database: Database, ids: Sequence[str], pruning: Pruning) -> None:
    """If one of these families can't be read or played, each is tried alone, so that the others are still pruned."""
    try:
        with database.transaction() as connection:
            _prune_families(connection, ids, pruning)
    except StoreError:
        raise
    except Exception as error:
        if len(ids) == 1:
            pruning.failed = True
            log.error("a machine could not be pruned, and its evidence stays: %s", describe_failure(error))
            return
        for id in ids:
            _prune_all_that_work(database, [id], pruning)


def _prune_families(connection: Connection, ids: Sequence[str], pruning: Pruning) -> None:
    """Work out what to remove, and only then take the write lock. A family that changes meanwhile waits a day."""
    locked = lock_families(connection, [*ids, *rows_of(connection, ids)])
    state, policies = revisions(connection), read_policies(connection)
    installations = tables.installations.c
    in_error = exists().where(installations.family.in_(ids), installations.reason == str(Reason.INTERNAL_ERROR))
    if connection.scalar(select(in_error)):
        raise NotJudged
    members = senders_by(connection, "family", ids)
    claims = [claim for claim in locked if claim.id in members]
    protected = protected_times(connection, ids, policies, pruning.now)
    cutoffs = {claim.id: prunable_before(pruning.cutoff, protected[claim.id]) for claim in claims}
    from_base = [claim._replace(checkpoint=None) for claim in claims]
    loaded = load_families(connection, from_base, members, state, pruning.now)
    trims = _plan_trims(connection, loaded, cutoffs, policies)

    settled = _lock_settled(connection, claims, state)
    facts_removed, done = 0, set()
    checkpoints = {claim.id: claim.checkpoint for claim in claims}
    live = set(
        connection.scalars(select(installations.family).where(installations.family.in_(ids), installations.live))
    )
    with Link(connection, "pruned", pruning.now) as link:
        for id in sorted(settled):
            is_protected = any(until >= pruning.cutoff for _, until in protected[id])
            if not is_protected and id not in live and not _is_in_kept_days(connection, id, pruning):
                keep_vouched_times(link, id, pruning.now)
                facts_removed += remove_family(link, id, pruning.now)
            elif id in trims:
                facts_removed += _trim(link, trims[id], checkpoints[id], pruning.now)
            if cutoffs[id] == pruning.cutoff:
                done.add(id)
        if facts_removed or settled & trims.keys():
            pruned_before = max(revisions(connection).pruned_before, pruning.cutoff)
            link.update(tables.state, true(), {"pruned_before": pruned_before})
    pruning.facts_removed += facts_removed
    pruning.done |= done


def _plan_trims(
    connection: Connection, families: Sequence[Loaded], cutoffs: Mapping[str, float], policies: PolicyHistory
) -> dict[str, Trim]:
    behind = [
        loaded
        for loaded in families
        if max(loaded.start.at, loaded.family.senders[0].first_at) < cutoffs[loaded.claim.id]
    ]
    trims = {}
    for loaded, replay in replays(connection, behind, policies, until=max(cutoffs.values(), default=0)):
        base = _checkpoint(replay, cutoffs[loaded.claim.id])
        needed = [*base.facts, *_needed_if_parted(connection, loaded.family, policies, base.at)]
        trims[loaded.claim.id] = Trim(loaded.claim, base, _unneeded(connection, loaded.family, base.at, needed))
    return trims


def _unneeded(
    connection: Connection, family: Family, cutoff: float, needed: Sequence[tuple[int, Fact]]
) -> list[Values]:
    """Read the family's facts from before the cutoff, but for those that are needed or that regrouped it."""
    spared = {(number, KINDS[type(fact)], fact.at) for number, fact in needed}
    old = connection.execute(_OLD_FACTS, {"senders": [sender.number for sender in family.senders], "cutoff": cutoff})
    return [
        row._mapping for row in old if (row.sender, row.kind, row.at) not in spared and row.at not in family.regroupings
    ]


def _checkpoint(replay: Replay, midnight: float) -> Checkpoint:
    checkpoint = replay.checkpoint(midnight)
    if replay.errors:
        raise replay.errors[0]
    return checkpoint


def _needed_if_parted(
    connection: Connection, family: Family, policies: PolicyHistory, cutoff: float
) -> list[tuple[int, Fact]]:
    """Find the facts that each sender would rest on alone.

    Two senders that count as one installation at the cutoff may later prove to be clones. Each then needs its own last
    sweep, and not only the last that either sent.
    """
    if len(family.senders) == 1:
        return []
    old_facts = read_facts(connection, [sender.number for sender in family.lasting], until=cutoff)
    needed: list[tuple[int, Fact]] = []
    for sender in family.lasting:
        alone = Family([sender], family.inventory, partial(next_heard, connection))
        needed += _checkpoint(Replay(alone, {sender.number: old_facts[sender.number]}, policies), cutoff).facts
    return needed


def _lock_settled(connection: Connection, claims: Sequence[Claim], read_at: Revisions) -> set[str]:
    """Take the write lock. Return the families whose verdicts are up to date, and are still as they were read."""
    unchanged = start_writing(connection, claims)
    state = take_write_lock(connection)
    if state.config_revision != read_at.config_revision:
        return set()
    queued = set(connection.scalars(select(tables.queue.c.family).where(tables.queue.c.family.in_(unchanged))))
    outdated = {claim.id for claim in claims if claim.revision < state.policy_revision}
    return unchanged - queued - outdated


def _is_in_kept_days(connection: Connection, id: str, pruning: Pruning) -> bool:
    """Tell whether a day that is kept counts the family as an ordinary machine."""
    statuses = tables.statuses.c
    kept = select(statuses.since, statuses.until, statuses.ephemeral).where(statuses.until > pruning.cutoff)
    intervals = connection.execute(kept.where(statuses.family == id)).all()
    if id not in pruning.runners:
        return bool(intervals)
    return any(not ephemeral and day_of(since) < day_of(until) for since, until, ephemeral in intervals)


def _trim(link: Link, trim: Trim, checkpoint: str | None, now: float) -> int:
    """Store the family's new base, and remove the facts and history before it. Return the number of facts."""
    connection, claim, base = link.connection, trim.claim, trim.base
    link.delete_facts(trim.unneeded)
    if sweeps := Counter(row["sender"] for row in trim.unneeded if row["kind"] == KINDS[Sweep]):
        connection.execute(_COUNT_SWEEPS_OFF, [{"which": number, "removed": count} for number, count in sweeps.items()])
        enqueue(connection, {claim.id: FOREVER}, now, urgent=False)  # its verdict gives that count
    keep_vouched_times(link, claim.id, now, ended_before=base.at)
    for statement in _DELETE_ENDED.values():
        connection.execute(statement, {"id": claim.id, "cutoff": base.at, "staying": list(base.progress)})
    changes: dict[str, object] = {
        "base": encode(base._replace(facts=(), check_ins={})),
        "salt": new_salt(),
        "turn": claim.turn + 1,
    }
    if checkpoint and decode(checkpoint).at < base.at:  # the facts that it would go on from are gone
        changes["checkpoint"] = None
    link.update(tables.families, families.id == claim.id, changes)
    return len(trim.unneeded)


def _prune_check_ins(connection: Connection, cutoff: float, unpruned_families: Collection[str]) -> None:
    """Delete old check-ins, except each row's last, and except those that a family's older past still needs."""
    members = senders_by(connection, "family", unpruned_families)
    near = rows_near(connection, [sender.source for family in members.values() for sender in family])
    needed = read_with_duplicates(connection, set[str]().union(*near.values()))
    check_ins, later = tables.check_ins.c, tables.check_ins.alias().c
    superseded = exists().where(later.id == check_ins.id, later.since > check_ins.since, later.since < cutoff)
    rows = set(connection.scalars(select(check_ins.id).where(check_ins.since < cutoff, superseded).distinct()))
    for batch in batched(list(rows.difference(*needed.values()))):
        connection.execute(
            delete(tables.check_ins).where(check_ins.id.in_(batch), check_ins.since < cutoff, superseded)
        )
