"""The reasons to refuse an erasure, and to keep its names to oneself. Nothing here writes."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, exists, select

from sweepwatch.errors import Problem
from sweepwatch.judge.forget_plan import Plan, read_verdicts
from sweepwatch.matching import PERSON
from sweepwatch.policy import PolicyHistory
from sweepwatch.store import tables
from sweepwatch.store.configuration.inventory_import import families_near
from sweepwatch.store.configuration.policies import read_policies
from sweepwatch.store.database import revisions
from sweepwatch.text import inert
from sweepwatch.timeline.holds import Phase
from sweepwatch.verdicts import Reason, Verdict

MUST_BE_KEPT = "this bears on a machine that must be kept. Ask a reader of holds"
WAS_HELD = "this would erase records that are kept after a hold. If the legal team agrees, add --with-holds"
IN_DOUBT = (
    "this bears on a machine that could not be judged, which may have to be kept. "
    "sweepwatch verify finds damaged evidence"
)


def refuse_if_kept(connection: Connection, plan: Plan, with_holds: bool, now: float) -> None:
    """Raise unless the plan may be carried out. `with_holds` gives up the records of holds that have ended."""
    if why := _why_kept(connection, plan, with_holds, now):
        raise Problem(f"nothing is removed, because {why}")


def _why_kept(connection: Connection, plan: Plan, with_holds: bool, now: float) -> str | None:
    affected, policies = _verdicts_of(connection, plan.families), read_policies(connection)
    if any(verdict.holds for verdict in (*affected, *_verdicts_of(connection, plan.still_listed))):
        return MUST_BE_KEPT

    changed = [
        verdict
        for verdict in affected
        if verdict.installation.id in plan.installations or verdict.installation.rows.keys() & plan.versions.keys()
    ]
    if preserved := [verdict for verdict in changed if _is_preserved(verdict, policies, now)]:
        names = "; ".join(map(name_of, preserved))
        return MUST_BE_KEPT if is_secret(connection, plan) else f"`preserve` applies to {names}"

    is_unjudged = any(verdict.reason == Reason.INTERNAL_ERROR for verdict in affected)
    if is_unjudged and (is_secret(connection, plan) or _any_group_preserves(policies, now)):
        return IN_DOUBT
    return WAS_HELD if not with_holds and _has_records_of_a_hold(connection, plan, changed) else None


def is_secret(connection: Connection, plan: Plan) -> bool:
    """Return whether the plan changes or names a machine that only readers of holds may see."""
    families = {*plan.families, *plan.still_listed, *families_near(connection, plan.still_listed.values())}
    return any(verdict.hidden for verdict in _verdicts_of(connection, families))


def name_of(verdict: Verdict) -> str:
    """Name a machine with each owner and address that --match goes by, including those of a row that has gone."""
    machine = verdict.installation
    labels = machine.last_labels()
    people = ", ".join(dict.fromkeys(person for name in PERSON for person in labels[name] if person))
    return inert(f"{machine.id} {machine.host or '(no name)'}, {people or 'no owner'}, group {verdict.group}")


def _verdicts_of(connection: Connection, families: Collection[str]) -> list[Verdict]:
    return [verdict for _, verdict in read_verdicts(connection, families)]


def _has_records_of_a_hold(connection: Connection, plan: Plan, changed: Sequence[Verdict]) -> bool:
    """Return whether one of these machines, under any of its ids, was held at a time that pruning has not passed."""
    holds, senders = tables.holds.c, tables.senders.c
    numbers = [number for verdict in changed for number in verdict.installation.senders]
    ids = {*plan.versions, *(verdict.installation.id for verdict in changed)}
    ids.update(connection.scalars(select(senders.id).where(senders.number.in_(numbers))))
    is_kept = holds.phase == str(Phase.HELD), holds.until >= revisions(connection).pruned_before
    found = exists().where(holds.family.in_(plan.families), holds.installation.in_(ids), *is_kept)
    return bool(connection.scalar(select(found)))


def _now_and_later(policies: PolicyHistory, now: float) -> Sequence[float]:
    """List the times from which the present policy, and each that is dated ahead, applies."""
    return [now, *(at for at in policies.groups.changes if at > now)]


def _is_preserved(verdict: Verdict, policies: PolicyHistory, now: float) -> bool:
    """Tell whether its group has `preserve`, or its last labels fit such a group, now or under a policy to come."""
    if any(group.name == verdict.group and group.policy.preserve for group in policies.groups.at(now)):
        return True
    labels = verdict.installation.last_labels()
    return any(policies.group(labels, at).policy.preserve for at in _now_and_later(policies, now))


def _any_group_preserves(policies: PolicyHistory, now: float) -> bool:
    return any(group.policy.preserve for at in _now_and_later(policies, now) for group in policies.groups.at(at))
