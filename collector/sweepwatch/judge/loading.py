"""Reads for each claimed family only what its replay needs: from its checkpoint on, if that still holds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection

from sweepwatch.identity import Family, Sender
from sweepwatch.policy import PolicyHistory
from sweepwatch.store.configuration.inventory import has_inventory, read_check_ins, read_with_duplicates, rows_near
from sweepwatch.store.database import Revisions, batched
from sweepwatch.store.encoding import decode
from sweepwatch.store.evidence.facts import next_heard, read_facts
from sweepwatch.store.judging.neighbours import held_neighbours
from sweepwatch.store.judging.queue import Claim
from sweepwatch.times import FOREVER
from sweepwatch.verdicts.replay import Checkpoint, Replay

WHOLE_HISTORIES = 10  # how many families may have all of their facts in memory at one time


class Loaded(NamedTuple):
    claim: Claim
    family: Family
    start: Checkpoint
    resumed: bool  # `start` is its recent checkpoint, and not its base or the empty one before its first fact


def load_families(
    connection: Connection,
    claims: Sequence[Claim],
    senders: Mapping[str, Sequence[Sender]],
    state: Revisions,
    now: float,
) -> list[Loaded]:
    """Read each family's inventory rows, and choose where its replay starts."""
    sources = [sender.source for claim in claims for sender in senders[claim.id]]
    near = rows_near(connection, sources) if has_inventory(connection) else {}
    listings = read_with_duplicates(connection, {id for ids in near.values() for id in ids})
    loaded = []
    for claim in claims:
        ids_near = sorted({id for sender in senders[claim.id] for id in near.get(sender.source, ())})
        rows = {id: history for id_near in ids_near for id, history in listings[id_near].items()}
        family = Family(senders[claim.id], rows, partial(next_heard, connection))
        if checkpoint := _usable_checkpoint(claim, family, state, now):
            loaded.append(Loaded(claim, family, checkpoint, resumed=True))
        else:
            loaded.append(Loaded(claim, family, decode(claim.base) if claim.base else Checkpoint(), resumed=False))
    return loaded


def _usable_checkpoint(claim: Claim, family: Family, state: Revisions, now: float) -> Checkpoint | None:
    if not claim.checkpoint or claim.revision < state.rebuild_revision:
        return None
    checkpoint: Checkpoint = decode(claim.checkpoint)
    older_evidence_came = claim.since < checkpoint.at
    made_by_a_wrong_clock = now < checkpoint.at
    # A checkpoint keeps too few facts to tell two installations apart.
    regrouped_since = family.regroups_older_senders(checkpoint.at)
    return None if older_evidence_came or made_by_a_wrong_clock or regrouped_since else checkpoint


def replays(
    connection: Connection, families: Sequence[Loaded], policies: PolicyHistory, until: float = FOREVER
) -> Iterator[tuple[Loaded, Replay]]:
    """Give each family a replay of its facts before `until`. Families that start at one time are read together."""
    members = {loaded.claim.id: loaded.family.senders for loaded in families}
    neighbours = held_neighbours(connection, members) if policies.hold_changes else {}
    by_start = defaultdict(list)
    for loaded in families:
        by_start[loaded.start.at if loaded.resumed else 0].append(loaded)
    for since, same_start in by_start.items():
        for batch in batched(same_start, len(same_start) if since else WHOLE_HISTORIES):
            numbers = [sender.number for loaded in batch for sender in loaded.family.senders if sender.last_at >= since]
            facts = read_facts(connection, numbers, since, until)
            check_ins = read_check_ins(connection, {id for loaded in batch for id in loaded.family.inventory}, since)
            for loaded in batch:
                own_facts = {sender.number: facts[sender.number] for sender in loaded.family.senders}
                beside = neighbours.get(loaded.claim.id, ())
                yield loaded, Replay(loaded.family, own_facts, policies, loaded.start, check_ins, neighbours=beside)
