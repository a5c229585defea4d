"""What is stored for a family whose evidence can't be read or played."""

from collections import defaultdict

from sqlalchemy import Connection, select

from sweepwatch.identity import Sender
from sweepwatch.policy import PolicyHistory
from sweepwatch.store import tables
from sweepwatch.store.judging.queue import Claim
from sweepwatch.store.judging.results import Result
from sweepwatch.timeline import Description
from sweepwatch.timeline.holds import HoldPhase, Phase
from sweepwatch.times import HOUR
from sweepwatch.verdicts import Interval, Reason, State, Status, Verdict
from sweepwatch.verdicts.record import Progress, Recorder


def unjudged(connection: Connection, claim: Claim, sender: Sender, policies: PolicyHistory, now: float) -> Result:
    """Show the family as one unverified installation, and try it again in an hour.

    Its stored holds stay as they are. Nothing shows that it has not joined another, so it is hidden if it ever had one,
    or if any hold is in force.
    """
    phases = _stored_holds(connection, claim.id)
    hidden = bool(phases) or bool(policies.present_holds)
    # A hidden machine goes on vouching for its inventory rows, which would otherwise show as `never_seen`.
    vouched = _stored_matches(connection, claim.id) if hidden else {}
    records = {
        id: Recorder(Progress(holds=phases.get(id, ()), rows=vouched.get(id, ())))
        for id in {sender.id, *phases, *vouched}
    }
    holds = tuple(sorted({name for record in records.values() for name in record.holds.names}))

    user_id, host, machine_id, serial, _ = sender.source  # by these, other directories on it stay held
    names = (host,) if host else ()
    machine = Description(sender.id, user_id, host or None, names, machine_id or None, serial or None)
    machine = machine._replace(senders=(sender.number,))
    group = policies.group(machine.labels(), now)
    state = State(machine, group.name, Status.UNVERIFIED, Reason.INTERNAL_ERROR, holds=holds, hidden=hidden)
    records[sender.id].states.note([state], min(sender.first_at, now))
    return Result(claim, [Verdict(*state, last_seen_at=sender.last_at)], records, now + HOUR)


def _stored_holds(connection: Connection, family: str) -> dict[str, list[HoldPhase]]:
    phases = defaultdict(list)
    for row in connection.execute(select(tables.holds).where(tables.holds.c.family == family)):
        phase = HoldPhase(
            row.name, Phase(row.phase), row.since, row.why, row.min_period_days, row.hidden_from, row.until
        )
        phases[row.installation].append(phase)
    return dict(phases)


def _stored_matches(connection: Connection, family: str) -> dict[str, list[Interval[str]]]:
    intervals = defaultdict(list)
    for match in connection.execute(select(tables.matches).where(tables.matches.c.family == family)):
        intervals[match.installation].append(Interval(match.row, match.since, match.until))
    return dict(intervals)
