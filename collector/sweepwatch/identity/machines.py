"""Which of a family's named senders are one machine.

Two senders of one `user.id` are one machine if they have a machine id, a serial or a name in common, unless they are
known to differ. They differ if they give two machine ids or two serials.

An image can copy the machine id of Linux or Windows to its clones. What tells clones from a machine that was renamed
is that an old name comes back:

    Monday    build-1, id A
    Tuesday   build-2, id A     One machine so far, which may have been renamed.
    Friday    build-1, id A     From now on, id A is an image's, and its two names differ.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, product

from sweepwatch.evidence import Source
from sweepwatch.identity.passing import Passing
from sweepwatch.identity.senders import Sender, is_bare

Machine = list[Sender]
NextHeard = Callable[[Sender, float], float]  # the time of a sender's first fact after the time given
SYSTEMS_WITH_COPYABLE_IDS = ("linux", "windows")


class Machines:
    """`senders` are in the order of their first evidence."""

    def __init__(self, senders: Sequence[Sender], passings: Mapping[int, Passing], next_heard: NextHeard) -> None:
        self._passes_at = {number: passing.at for number, passing in passings.items()}
        self._named = [sender for sender in senders if not is_bare(sender.source)]
        self.cloned_since = _find_clones(self._named, next_heard)  # by machine id

    def at(self, when: float) -> list[Machine]:
        """Return the machines that the evidence up to that time shows, without the names that have passed."""
        machines: list[Machine] = []
        for sender in self._named:
            if sender.first_at > when:
                break
            if sender.number in self._passes_at and self._passes_at[sender.number] <= when:
                continue
            if united := self._united_by(sender, machines, when):
                first, *others = united
                for other in others:
                    machines.remove(other)
                    first += other
                first.append(sender)
            else:
                machines.append([sender])
        return machines

    def _united_by(self, sender: Sender, machines: Sequence[Machine], when: float) -> list[Machine]:
        """Return the machines that this sender shows to be one, and its own."""
        possible = [machine for machine in machines if not self.differ([sender], machine, when)]
        # A name is the weakest evidence. If it would unite machines that differ, the numbers alone decide.
        for has_in_common in (_same_number_or_name, _same_number):
            alike = [machine for machine in possible if any(has_in_common(sender, other) for other in machine)]
            contradictory = any(self.differ(one, other, when) for one, other in combinations(alike, 2))
            if alike and not contradictory:
                return alike
        return []

    def differ(self, ours: Sequence[Sender], theirs: Sequence[Sender], when: float) -> bool:
        """Return whether any of ours is known by then to be another machine than any of theirs."""
        return any(self._sources_differ(one.source, other.source, when) for one, other in product(ours, theirs))

    def _sources_differ(self, one: Source, other: Source, when: float) -> bool:
        if _conflict(one.machine_id, other.machine_id) or _conflict(one.serial, other.serial):
            return True
        from_one_image = one.machine_id == other.machine_id and self.cloned_since.get(one.machine_id, math.inf) <= when
        return from_one_image and _conflict(one.host, other.host)


def _conflict(one: str, other: str) -> bool:
    return bool(one and other) and one != other


def _agree(one: str, other: str) -> bool:
    return bool(one) and one == other


def _same_number(one: Sender, other: Sender) -> bool:
    ours, theirs = one.source, other.source
    same_number = _agree(ours.machine_id, theirs.machine_id) or _agree(ours.serial, theirs.serial)
    return ours.user_id == theirs.user_id and same_number


def _same_number_or_name(one: Sender, other: Sender) -> bool:
    same_name = one.source.user_id == other.source.user_id and _agree(one.source.host, other.source.host)
    return same_name or _same_number(one, other)


def _find_clones(senders: Sequence[Sender], next_heard: NextHeard) -> dict[str, float]:
    """Return, for each machine id that is an image's, when one of its names first came back after another."""
    cloned_since: dict[str, float] = {}
    copyable = [sender for sender in senders if sender.source.os in SYSTEMS_WITH_COPYABLE_IDS and sender.source.host]
    for position, sender in enumerate(copyable):
        machine_id, host = sender.source.machine_id, sender.source.host
        later_names = (
            other
            for other in copyable[position + 1 :]
            if other.source.machine_id == machine_id and other.source.host != host
        )
        next_name = next(later_names, None)
        if next_name is None:
            continue
        known_since = cloned_since.get(machine_id, math.inf)
        came_back = next_name.first_at < sender.last_at
        if came_back and next_name.first_at < known_since:
            cloned_since[machine_id] = min(next_heard(sender, next_name.first_at), known_since)
    return cloned_since
