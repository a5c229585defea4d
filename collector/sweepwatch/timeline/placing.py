"""Placing holds on machines, and releasing them. Each function takes the holds until now, and returns those from now.

Evidence can only bring a machine under a hold. It leaves at the moment of a decision, and at no other:

    Mon  `match: {team: legal}` is loaded         mac-7 is in legal        held, having joined by `team legal`
    Tue  mac-7 sends `team: web`                                           held
    Wed  mac-7 sends a name that `except` lists                            held
    Thu  `except` gains its serial                                         released

Machines that share a directory are held together, so `except` must match each of them.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sweepwatch.matching import Labels, fitting_value, person_values
from sweepwatch.policy import Hold, HoldChange, PolicyHistory
from sweepwatch.timeline.description import Description
from sweepwatch.timeline.following import HeldNeighbour, Tie, follows, tie_between
from sweepwatch.timeline.holds import HoldPhase, MachineHolds, Phase
from sweepwatch.times import DAY

SAME_MACHINE = "It is, or may be, the same machine as one that was held under another name."


class HoldCandidate(NamedTuple):
    """An installation or a row of the inventory, with all that decides its holds."""

    description: Description
    holds: MachineHolds  # until now
    grace_days: int
    sharers: Sequence[Labels] = ()  # if several machines share its directory: the labels of each alone
    held_as_row: Mapping[str, Labels] = {}  # by hold: what its row was held by, before it first reported


def family_holds(
    family: Sequence[HoldCandidate], neighbours: Sequence[HeldNeighbour], policies: PolicyHistory, now: float
) -> list[MachineHolds]:
    """Return each one's holds. `neighbours` are the held installations of other families that may be tied to them."""
    outside = [neighbour for neighbour in neighbours if neighbour.since <= now < neighbour.until]
    alone = [next_holds(machine, outside, policies, now) for machine in family]
    # A hold that has followed an id goes no further, or a container that names nobody would lead it to a colleague.
    inside = [
        HeldNeighbour(phase.name, machine.description, phase.since)
        for machine, holds in zip(family, alone, strict=True)
        for phase in holds.held
        if phase.why != Tie.SAME_ID
    ]
    if not inside or len(family) == 1:
        return alone
    return [next_holds(machine, [*outside, *inside], policies, now) for machine in family]


def next_holds(
    machine: HoldCandidate, neighbours: Sequence[HeldNeighbour], policies: PolicyHistory, now: float
) -> MachineHolds:
    in_force, decided = {hold.name: hold for hold in policies.holds.at(now)}, policies.hold_changes_at(now)
    holds = machine.holds
    every_labels = [*machine.description.labels_for_holds(), *machine.sharers]
    for name in dict.fromkeys([*holds.names, *in_force]):
        others = [neighbour.installation for neighbour in neighbours if neighbour.hold == name]
        hold = in_force.get(name)
        covered = next(filter(hold.covers, every_labels), None) if hold else None
        if name in holds.names:
            phase = _while_held(holds.current[name], hold, decided.get(name), machine, covered, others, now)
            if hold and phase and phase.phase == Phase.RELEASED:  # it may still follow another machine that is held
                phase = _joining(hold, decided.get(name), machine, covered, others, now) or phase
        else:
            phase = _joining(in_force[name], decided.get(name), machine, covered, others, now)
        if phase:
            holds = holds.entering(phase)
    return holds


def _joining(
    hold: Hold,
    decision: HoldChange | None,
    machine: HoldCandidate,
    covered: Labels | None,
    held: Sequence[Description],
    now: float,
) -> HoldPhase | None:
    """Return the phase in which a machine comes under the hold, if it does.

    `covered` are those of its labels that the hold covers, and `held` are other machines that are under it.
    """
    joined_by: Labels = {}
    if covered:
        why, joined_by = _why_placed(hold, decision, covered), covered
    elif _is_excepted(hold, machine):
        return None
    elif hold.name in machine.held_as_row:
        why, joined_by = SAME_MACHINE, machine.held_as_row[hold.name]
    elif ties := [tie for other in held if (tie := follows(machine.description, other))]:
        why = str(Tie.SAME_MACHINE if Tie.SAME_MACHINE in ties else Tie.SAME_ID)
    else:
        return None
    long_since = machine.holds.too_long_since
    profile_came_first = long_since is not None and now - long_since <= machine.grace_days * DAY
    hidden_from = long_since if long_since and profile_came_first else now
    return HoldPhase(hold.name, Phase.HELD, now, why, hold.min_period_days, hidden_from, joined_by=joined_by)


def _while_held(
    phase: HoldPhase,
    hold: Hold | None,
    decision: HoldChange | None,
    machine: HoldCandidate,
    covered: Labels | None,
    held: Sequence[Description],
    now: float,
) -> HoldPhase | None:
    """Return a held machine's next phase, or None if this one goes on as it is."""
    starting_now = phase._replace(since=now, hidden_from=now)
    released = starting_now._replace(phase=Phase.RELEASED, joined_by={})
    if hold is None:
        reason = decision.hold.released if decision else None
        return released._replace(why=f"The hold was released: {reason}" if reason else "The hold was removed.")
    if covered and phase.why in list(Tie):  # it is held in its own right from now on, so others can follow it
        why = _why_placed(hold, decision, covered)
        return starting_now._replace(why=why, min_period_days=hold.min_period_days, joined_by=covered)
    if decision is None or decision.before is None:
        return None

    if not covered and _is_excepted(hold, machine) and _exception_is_new(hold, decision.before, machine):
        return released._replace(why="An exception was made for it.")
    fitting = next(filter(hold.fits, [phase.joined_by, *machine.description.labels_for_holds()]), covered)
    still_follows = phase.why in list(Tie) and any(tie_between(machine.description, other) for other in held)
    if not fitting and not still_follows:
        return released._replace(why="The hold was changed, and no longer fits it.")
    goes_on = phase if phase.min_period_days == hold.min_period_days else starting_now
    return goes_on._replace(min_period_days=hold.min_period_days, joined_by=fitting or {})


def _is_excepted(hold: Hold, machine: HoldCandidate) -> bool:
    return bool(hold.exceptions) and all(map(hold.excepts, machine.sharers or [machine.description.last_labels()]))


def _exception_is_new(hold: Hold, before: Hold, machine: HoldCandidate) -> bool:
    """Return whether the part of `except` that fits the machine has just been written, and was not there before."""
    if hold.exceptions.keys() != before.exceptions.keys():
        return True
    labels = machine.description.last_labels()
    for name, globs in hold.exceptions.items():
        added = [glob for glob in globs if glob not in before.exceptions[name]]
        if fitting_value(added, labels.get(name, ())):
            return True
    return False


def _why_placed(hold: Hold, decision: HoldChange | None, labels: Labels) -> str:
    values = {name: fitting_value(globs, person_values(name, labels)) for name, globs in hold.match.items()}
    fits = " and ".join(f"{name} {value}" for name, value in values.items())
    return f"The hold was {decision.kind}, and matched {fits}." if decision else f"It was first seen with {fits}."


def inheriting(holds: MachineHolds, phases: Iterable[HoldPhase], now: float) -> MachineHolds:
    """Return these holds with the present phases of other installations that are, or may be, this same machine."""
    for phase in phases:
        # One that only followed an id takes over the stronger reason, or the hold would stop following from there.
        is_stronger = phase.name in holds.names and holds.current[phase.name].why == Tie.SAME_ID != phase.why
        if phase.phase == Phase.HELD and (phase.name not in holds.names or is_stronger):
            why = phase.why if phase.why in list(Tie) else SAME_MACHINE
            holds = holds.entering(phase._replace(since=now, why=why))
        elif phase.name not in holds.current:
            holds = holds.entering(phase._replace(since=now))
    return holds
