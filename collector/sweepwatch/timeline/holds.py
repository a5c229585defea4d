"""The legal holds that one machine is under, and has been.

For each hold, a machine goes through these phases. `placing.py` decides the first three changes.

    From        To          When
    (none)      held        The hold covers it, or follows its person to it.
    held        released    A decision: the hold is released, or its `match` or its `except` is changed.
    released    held        The hold covers it again.
    released    (none)      The machine shows its group's usual period, and is under no other hold.

In either phase, the machine is hidden from all but the readers of holds.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

from sweepwatch.policy import Policy
from sweepwatch.times import DAY, FOREVER


class Phase(StrEnum):
    HELD = "held"
    RELEASED = "released"


class HoldPhase(NamedTuple):
    """One phase of one hold on one machine. A change of the hold's minimum starts another."""

    name: str
    phase: Phase
    since: float
    why: str  # the hold began, or was released
    min_period_days: int
    hidden_from: float  # `since`, or when the long period first showed, if its profile came before the hold
    until: float = FOREVER
    joined_by: Mapping[str, Sequence[str]] = {}  # while it is held: the labels that the hold covered


@dataclass(frozen=True)
class MachineHolds:
    phases: Sequence[HoldPhase] = ()  # in the order of their beginning
    too_long_since: float | None = None  # from when it has shown a period that is too long for its group, if it does

    @cached_property
    def current(self) -> Mapping[str, HoldPhase]:
        """The phases that have not ended, by their hold's name."""
        return {phase.name: phase for phase in self.phases if phase.until == FOREVER}

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The holds that it is under now."""
        return tuple(sorted(name for name, phase in self.current.items() if phase.phase == Phase.HELD))

    @property
    def held(self) -> list[HoldPhase]:
        """The present phases of the holds that it is under now."""
        return [self.current[name] for name in self.names]

    @property
    def released(self) -> list[HoldPhase]:
        """The present phases of the holds that have released it."""
        return [phase for phase in self.current.values() if phase.phase == Phase.RELEASED]

    @property
    def hidden(self) -> bool:
        return bool(self.current)

    @property
    def released_at(self) -> float | None:
        """When its last hold ended, if it is hidden and no longer held."""
        if self.names or not self.current:
            return None
        return max(phase.since for phase in self.released)

    def was_held_at(self, when: float) -> bool:
        return any(phase.phase == Phase.HELD for phase in self._phases_at(when))

    def conceals(self, when: float) -> bool:
        """Return whether the machine shows again, while its evidence from that time must not."""
        return not self.hidden and any(phase.hidden_from <= when < phase.until for phase in self.phases)

    def applied_to(self, policy: Policy, when: float) -> Policy:
        """Return its group's policy as the holds of that time changed it."""
        if not self.phases:
            return policy
        phases = self._phases_at(when)
        if held := [phase for phase in phases if phase.phase == Phase.HELD]:
            return policy.under_hold(max(phase.min_period_days for phase in held))
        if in_grace := [phase for phase in phases if when < phase.since + policy.grace_days * DAY]:
            return policy.after_hold(min(phase.min_period_days for phase in in_grace))
        return policy

    def grace_ends(self, policy: Policy) -> list[float]:
        """Return when the long period of each released hold stops being accepted."""
        return [phase.since + policy.grace_days * DAY for phase in self.released]

    def _phases_at(self, when: float) -> list[HoldPhase]:
        return [phase for phase in self.phases if phase.since <= when < phase.until]

    def entering(self, new: HoldPhase) -> Self:
        """Return these holds with that phase in place of its hold's present one, which is kept if it has lasted."""
        phases = []
        for phase in self.phases:
            if phase is not self.current.get(new.name):
                phases.append(phase)
            elif phase.since < new.since:
                phases.append(_ended(phase, new.since))
        return replace(self, phases=(*phases, new))

    def ended(self, now: float) -> Self:
        """Return these holds, all ended: the usual period is back, or another installation stands for the machine."""
        return replace(self, phases=tuple(_ended(phase, now) for phase in self.phases)) if self.current else self

    def after_showing(self, periods: Sequence[int | None], usual: Policy, now: float) -> Self:
        """Return these holds with a note of since when one of the machine's periods is too long for its group."""
        since = (self.too_long_since or now) if any(map(usual.too_long, periods)) else None
        return self if since == self.too_long_since else replace(self, too_long_since=since)

    def is_over(self, period_days: int, shown_at: float, usual: Policy) -> bool:
        """Return whether a sweep or scan with that period shows that a released machine is as usual again."""
        if self.released_at is None or shown_at <= self.released_at or self.too_long_since is not None:
            return False
        # A group with no maximum accepts a hold's long period too, which must not show for all that.
        minimum = min(phase.min_period_days for phase in self.released)
        is_only_the_holds = usual.max_days is None and (usual.min_days or 0) < minimum <= period_days
        return usual.accepts(period_days, used_default=False) and not is_only_the_holds


def _ended(phase: HoldPhase, now: float) -> HoldPhase:
    return phase._replace(until=now, joined_by={}) if phase.until == FOREVER else phase
