"""One round of judging: claim the families that are due, play their evidence, and store the verdicts."""

import logging
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from sweepwatch.errors import describe_failure
from sweepwatch.identity import Sender
from sweepwatch.judge.loading import Loaded, load_families, replays
from sweepwatch.judge.release import judged_by_this_release
from sweepwatch.judge.unjudged import unjudged
from sweepwatch.judge.vouched import pruned_vouched_times
from sweepwatch.notify.changes import note_changes
from sweepwatch.notify.news import earlier_topics
from sweepwatch.policy import PolicyHistory
from sweepwatch.store import Database
from sweepwatch.store.configuration.inventory import read_with_duplicates
from sweepwatch.store.configuration.policies import read_policies
from sweepwatch.store.database import Revisions, revisions
from sweepwatch.store.encoding import encode
from sweepwatch.store.evidence.senders import senders_by
from sweepwatch.store.judging import queue
from sweepwatch.store.judging.hiding import pass_holds_on
from sweepwatch.store.judging.matches import keep_listed_live, matches_of, vouched_times
from sweepwatch.store.judging.neighbours import held_times
from sweepwatch.store.judging.queue import Claim
from sweepwatch.store.judging.results import Result, Rows, result_rows, save_results
from sweepwatch.times import FOREVER, HOUR, start_of_day
from sweepwatch.verdicts.replay import Replay
from sweepwatch.verdicts.unseen import judge_row

log = logging.getLogger("sweepwatch")

MAX_CLAIMS = 200
ROUND_SECONDS = 0.5  # after which no further family is begun
MIN_ROUND_CPU_SECONDS = 0.1  # or else, on a busy host, a round would throw away most of what it loaded
# The log names no machine, since it may be under a hold.
_WHICH = "sweepwatch status --reason internal_error lists it"


class Round(NamedTuple):
    claimed: int
    more_may_wait: bool


class Judge:
    """Judges in rounds. Only an extra judge has a `share`.

    It claims little more than its last round had time for. A round of long histories plays only a few, and to claim
    the others would load them in vain, and on PostgreSQL would keep them from the other judges.
    """

    def __init__(self, database: Database, share: queue.Share | None = None) -> None:
        self._database, self._share, self._most = database, share, MAX_CLAIMS

    @classmethod
    def open(cls, location: str, share: queue.Share | None = None) -> Self:
        return cls(Database(location, create=False), share)

    def judge_some(self, now: float) -> Round:
        most = self._most
        claimed, played = _round(self._database, now, most, self._share)
        self._most = min(MAX_CLAIMS, played + played // 2 + 1 if played < claimed else 2 * most)
        return Round(claimed, more_may_wait=played < claimed or claimed >= most)


def _round(database: Database, now: float, most: int, share: queue.Share | None) -> tuple[int, int]:
    """Return how many families were claimed, and how many of those there was time to play."""
    with database.transaction() as connection:
        state = revisions(connection)
        claims = queue.claim(connection, state, now, most, share) if judged_by_this_release(state) else []
        if not claims:
            return 0, 0
        if not database.is_sqlite:  # a round may be slow, and it locks only these families
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '5min'")
        policies = read_policies(connection)
        senders = senders_by(connection, "family", (claim.id for claim in claims))
        with_senders = [claim for claim in claims if claim.id in senders]
        without_senders = [claim for claim in claims if claim.id not in senders]
        results = _judge_rows(connection, without_senders, policies, now)
        results += _judge_senders(connection, with_senders, senders, policies, state, now)
        rows = result_rows(results)

        still_ours = queue.start_writing(connection, [result.claim for result in results])
        if ours := [result for result in results if result.claim.id in still_ours]:
            _write(connection, ours, rows, senders, state, now)
        if revisions(connection, share=True).config_revision != state.config_revision:
            connection.rollback()  # they stay due, and are judged by the new configuration
    return len(claims), len(results)


def _write(
    connection: Connection,
    results: Sequence[Result],
    rows: Rows,
    senders: Mapping[str, Sequence[Sender]],
    state: Revisions,
    now: float,
) -> None:
    """Store the results, queue the inventory rows and neighbours that they bear on, and note the news for webhooks."""
    claims = [result.claim for result in results]
    ids = [claim.id for claim in claims]
    matches_before, were_wrong = matches_of(connection, ids), earlier_topics(connection, ids)
    held_before = held_times(connection, ids)
    save_results(connection, results, rows, state.config_revision, now)
    queue.delete_tickets(connection, claims)
    keep_listed_live(connection, [id for id in ids if id not in senders])
    changed_rows = {match.row for match in matches_before ^ matches_of(connection, ids)}
    # The rows inherit the oldest wait, so that nothing counts as up to date before they are judged too.
    queue.enqueue(connection, dict.fromkeys(changed_rows, FOREVER), _waiting_since(claims, state, now))
    pass_holds_on(connection, ids, held_before, _waiting_since(claims, state, now))
    note_changes(connection, results, were_wrong, now)


def _waiting_since(claims: Sequence[Claim], state: Revisions, now: float) -> float:
    outdated = any(claim.revision < state.policy_revision for claim in claims)
    return min(state.policy_changed_at if outdated else now, *(claim.due_at for claim in claims))


def _judge_rows(connection: Connection, claims: Sequence[Claim], policies: PolicyHistory, now: float) -> list[Result]:
    """Judge families without senders: rows of the inventory, or what is left when scans have joined another family."""
    listings = read_with_duplicates(connection, [claim.id for claim in claims])
    results = []
    for claim in claims:
        vouched = [*pruned_vouched_times(claim.id, claim.base), *vouched_times(connection, claim.id)]
        record, verdicts, due_at = judge_row(claim.id, listings.get(claim.id, {}), vouched, policies, now)
        results.append(Result(claim, verdicts, {claim.id: record}, due_at))
    return results


def _judge_senders(
    connection: Connection,
    claims: Sequence[Claim],
    senders: Mapping[str, Sequence[Sender]],
    policies: PolicyHistory,
    state: Revisions,
    now: float,
) -> list[Result]:
    """Judge families of senders until the round is over.

    If one of them can't be read or played, each is tried alone, so that the fault stays with its machine.
    """
    round_ends, enough_cpu = time.monotonic() + ROUND_SECONDS, time.thread_time() + MIN_ROUND_CPU_SECONDS
    results = []
    try:
        families = load_families(connection, claims, senders, state, now)
        for loaded, replay in replays(connection, families, policies):
            results.append(_play(loaded, replay, now))
            if time.monotonic() > round_ends and time.thread_time() >= enough_cpu:
                break
    except SQLAlchemyError:
        raise
    except Exception as error:
        if len(claims) == 1:
            log.error("a machine could not be judged (%s): %s", _WHICH, describe_failure(error))
            return [unjudged(connection, claims[0], senders[claims[0].id][0], policies, now)]
        results = []
        for claim in claims:
            results += _judge_senders(connection, [claim], senders, policies, state, now)
    return results


def _play(loaded: Loaded, replay: Replay, now: float) -> Result:
    """Play a family up to now, and take a new checkpoint on the way if its evidence has passed another midnight."""
    # The checkpoint follows the evidence, not the clock, and leaves an hour for what arrives a little late.
    last_heard = max(sender.last_at for sender in loaded.family.senders)
    midnight = start_of_day(min(now, last_heard - HOUR))
    checkpoint = loaded.claim.checkpoint if loaded.resumed else None
    if midnight > loaded.start.at:
        later = replay.checkpoint(midnight)
        if later is not loaded.start:  # it stays at the start if a rule failed
            checkpoint = encode(later)
    replay = replay.at_present(now)
    if replay.errors:
        log.error("a rule failed on a machine (%s): %s", _WHICH, describe_failure(replay.errors[0]))
    return Result(loaded.claim, replay.verdicts(), replay.records, replay.next_at, loaded.start.at, checkpoint)
