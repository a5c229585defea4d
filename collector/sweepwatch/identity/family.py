"""How a family's senders fall into installations, at any time.

A sender is one combination of `user.id`, name, machine id and serial. A family is the senders that are judged
together: those of one `user.id`, and any that join them from behind a gateway (see below). A sender that has only a
`user.id` is *bare*, or nameless. Here is one family, and what becomes of it as its evidence arrives:

    Day  Sender              Installations from then on      Why
    1    (no name)           X = {no name}
    2    mac-1, id A         X = {no name, mac-1}            Evidence without a name is the first machine's.
    3    mac-home, id A      X = {no name, mac-1, mac-home}  One machine id is one machine.
    4    lab-2, id B         X, and Y = {lab-2}              Two machine ids are two machines.
    5    (no name) again     X, Y, and Z = {no name}         It could be either's now, so it stands alone.
    6    cafe                X, Y, Z, and W = {cafe}         Nothing shows whose name that is.

Z and W are *relatives* of X and Y: nothing proves that they are the same machine, or another one. X and Y are not
relatives. X keeps its id throughout, and a later answer never changes an earlier one, so past reports keep their rows.

Three things can then unite installations:

- Behind the vendor's gateway, one directory reports under two ids. The sender with its own id then says which sender
  it `joins`, and since when: see proofs.py.
- Several machines can share one directory, as on a network home. The caller says which senders do.
- A name that many others have followed becomes part of an older one: see passing.py.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sweepwatch.evidence import CLOUD
from sweepwatch.identity.inventory import Inventory, listed_rows, matching_rows, removed_rows
from sweepwatch.identity.machines import Machine, Machines, NextHeard
from sweepwatch.identity.passing import find_passings
from sweepwatch.identity.senders import Sender, is_bare, possible_ids

SharedDirectories = Sequence[tuple[int, int]]  # pairs of senders, by number


class Installation(NamedTuple):
    """One configuration directory, and the senders that report on it."""

    id: str
    user_id: str
    senders: tuple[Sender, ...]  # in the order of their first evidence
    rows: tuple[str, ...] = ()  # of the inventory
    former_rows: tuple[str, ...] = ()  # if it has none: those that it had until they left the inventory
    relatives: tuple[str, ...] = ()  # installations that nothing proves to be another machine, or the same
    sharers: tuple["Installation", ...] = ()  # if machines that differ share the directory: each of them alone
    passed: frozenset[int] = frozenset()  # those of its senders whose names have passed, by number

    @property
    def present_senders(self) -> list[Sender]:
        return [sender for sender in self.senders if sender.number not in self.passed]

    def has_senders_of(self, other: "Installation") -> bool:
        return self.senders == other.senders and self.passed == other.passed

    @property
    def is_cloud_session(self) -> bool:
        """Whether it is a runner, whatever its group says."""
        return any(sender.source.os == CLOUD for sender in self.senders)


def _by_first_evidence(sender: Sender) -> tuple[object, ...]:
    return sender.first_at, sender.source


class Family:
    """`inventory` needs to hold only the rows that could ever be one of these senders'."""

    def __init__(self, senders: Iterable[Sender], inventory: Inventory, next_heard: NextHeard) -> None:
        self.senders = sorted(senders, key=_by_first_evidence)
        self.inventory = inventory
        self._passings = find_passings(self.senders)
        self._machines = Machines(self.senders, self._passings, next_heard)
        self._alone_since = self._find_when_nameless_stand_alone(next_heard)
        self._ids = self._find_ids()
        self.lasting = [sender for sender in self.senders if sender.number not in self._passings]  # have not passed

        arrivals = [sender.first_at for sender in self.senders[1:]]
        lasting_arrivals = [sender.first_at for sender in self.lasting[1:]]
        joins = [sender.joined_at for sender in self.senders if sender.joined_at is not None]
        partings = [*self._machines.cloned_since.values(), *self._alone_since.values()]
        inventory_changes = [listing.since for listings in inventory.values() for listing in listings]
        self._last_join_or_parting = max([*joins, *partings], default=-math.inf)
        self.regroupings = sorted({*lasting_arrivals, *joins, *partings})  # when lasting senders can fall differently
        self.changes = sorted({*arrivals, *self.regroupings, *inventory_changes})  # when `at` can answer otherwise

    def at(self, when: float, shared: SharedDirectories = ()) -> list[Installation]:
        """Return the installations as they were known at that time."""
        machines = self._machines.at(when)
        self._add_nameless(machines, when)
        keepers = {number: passing.keeper for number, passing in self._passings.items() if passing.at <= when}
        joined = self._join_ids(machines, keepers, when)
        installations = [self._installation(group, joined, when) for group in _by_directory(machines, shared)]
        related = [one._replace(relatives=self._relatives(one, installations, when)) for one in installations]
        return [self._with_passed_names(one, keepers) for one in related] if keepers else related

    def regroups_older_senders(self, since: float) -> bool:
        """Return whether senders are parted or united at that time or later. A new one alone moves no other."""
        if self._last_join_or_parting >= since:
            return True
        if self.senders[-1].first_at < since:
            return False
        before = self._machines.at(math.nextafter(since, 0))
        firsts = [machine[0] for machine in before]
        for arrival in {sender.first_at for sender in self.senders if sender.first_at >= since}:
            machines = self._machines.at(arrival)
            if any(sum(sender in firsts for sender in machine) > 1 for machine in machines):
                return True
        return False

    def _add_nameless(self, machines: list[Machine], when: float) -> None:
        """Put each sender without a name on its id's first machine, or on a machine of its own."""
        for sender in self.senders:
            if not is_bare(sender.source) or sender.first_at > when:
                continue
            candidates = _of_same_user(machines, sender)
            stands_alone = len(candidates) > 1 and when >= self._alone_since.get(sender.number, math.inf)
            if candidates and not stands_alone:
                candidates[0].append(sender)
            else:
                machines.append([sender])

    def _join_ids(self, machines: list[Machine], keepers: Mapping[int, int], when: float) -> set[int]:
        """Unite each machine with the one, under another id, that it proved to be. Return the senders moved."""
        moved: set[int] = set()
        for sender in self.senders:
            if sender.joins is None or sender.joined_at is None or sender.joined_at > when or sender.number in keepers:
                continue
            ours = _machine_of(sender.number, machines)
            theirs = _machine_of(keepers.get(sender.joins, sender.joins), machines)
            # Only the gateway gives one directory's events two ids.
            is_another_directory = sender.first_event_at <= sender.joined_at and not any(one.gateway for one in theirs)
            if ours and theirs and theirs is not ours and not is_another_directory:
                machines.remove(ours)
                theirs += ours
                moved.update(member.number for member in ours)
        return moved

    def _with_passed_names(self, installation: Installation, keepers: Mapping[int, int]) -> Installation:
        own = {sender.number for sender in installation.senders}
        if own.isdisjoint(keepers.values()):
            return installation
        passed = frozenset(number for number, keeper in keepers.items() if keeper in own)
        senders = tuple(sender for sender in self.senders if sender.number in own or sender.number in passed)
        return installation._replace(senders=senders, passed=passed)

    def _installation(self, machines: Sequence[Machine], joined: set[int], when: float) -> Installation:
        """Describe the directory of these machines. Its id comes from its first named sender that joined no other."""
        senders = sorted((sender for machine in machines for sender in machine), key=_by_first_evidence)
        leader = min(senders, key=lambda sender: (sender.number in joined, is_bare(sender.source)))
        id = self._nameless_id(leader, when) if is_bare(leader.source) else self._ids[leader.number]

        listed = listed_rows(self.inventory, when)
        sources = [[sender.source for sender in sorted(machine, key=_by_first_evidence)] for machine in machines]
        rows = {row for of_machine in sources for row in matching_rows(of_machine, listed)}
        removed = {} if rows else removed_rows(self.inventory, senders[0].first_at, when)
        former_rows = {row for of_machine in sources for row in matching_rows(of_machine, removed)}
        whole = Installation(id, leader.source.user_id, tuple(senders), tuple(sorted(rows)), tuple(sorted(former_rows)))
        # A machine that is not known to differ from any other may be only another name for one of them.
        distinct = [one for one in machines if any(self._machines.differ(one, other, when) for other in machines)]
        if len(distinct) < 2:
            return whole
        return whole._replace(sharers=tuple(self._installation([machine], joined, when) for machine in distinct))

    def _nameless_id(self, sender: Sender, when: float) -> str:
        id_of_user, id_of_sender = possible_ids(sender.source)
        user_id = sender.source.user_id
        named = [other for other in self.senders if other.source.user_id == user_id and not is_bare(other.source)]
        if named and when < named[0].first_at:  # it has yet to learn its name, and will keep its id when it does
            return self._ids[named[0].number]
        is_taken = any(other.id == id_of_user for other in named)
        return id_of_sender if is_taken else id_of_user

    def _relatives(self, one: Installation, everyone: Sequence[Installation], when: float) -> tuple[str, ...]:
        relatives = []
        for other in everyone:
            if other is one or other.user_id != one.user_id:
                continue
            listed_apart = bool(one.rows and other.rows) and one.rows != other.rows
            if not listed_apart and not self._machines.differ(one.senders, other.senders, when):
                relatives.append(other.id)
        return tuple(relatives)

    def _find_when_nameless_stand_alone(self, next_heard: NextHeard) -> dict[int, float]:
        """Return, by sender, the time of its first nameless evidence after its id was seen on a second machine."""
        alone_since = {}
        moments = sorted({*(sender.first_at for sender in self.senders), *self._machines.cloned_since.values()})
        for sender in self.senders:
            if not is_bare(sender.source):
                continue
            for when in moments:
                if when < sender.last_at and len(_of_same_user(self._machines.at(when), sender)) > 1:
                    alone_since[sender.number] = next_heard(sender, when)
                    break
        return alone_since

    def _find_ids(self) -> dict[int, str]:
        """Return, by sender, the id of the installation that it leads.

        That is the sender's own id, with one exception. Old evidence can arrive late, under a name that was not known.
        Its sender then leads the machine, but takes over the id under which the machine has already been shown.
        Senders are numbered in the order of their arrival.
        """
        ids = {sender.number: sender.id for sender in self.senders}
        overtaken, last_to_arrive = [], 0
        for sender in self.senders:
            if not is_bare(sender.source):
                if sender.number < last_to_arrive and sender.number not in self._passings:
                    overtaken.append(sender)
                last_to_arrive = max(last_to_arrive, sender.number)
        in_the_end = self._machines.at(math.inf) if overtaken else []
        for sender in sorted(overtaken, key=lambda sender: sender.number, reverse=True):
            leader = min(_machine_of(sender.number, self._machines.at(sender.first_at)), key=_by_first_evidence)
            arrived_later = leader.number > sender.number
            if arrived_later and leader in _machine_of(sender.number, in_the_end):
                ids[leader.number] = sender.id
        return ids


def _of_same_user(machines: Sequence[Machine], sender: Sender) -> list[Machine]:
    return [machine for machine in machines if machine[0].source.user_id == sender.source.user_id]


def _machine_of(number: int, machines: Sequence[Machine]) -> Machine:
    """Return the machine that has this sender, or an empty one."""
    return next((machine for machine in machines if any(sender.number == number for sender in machine)), [])


def _by_directory(machines: Sequence[Machine], shared: SharedDirectories) -> list[list[Machine]]:
    """Return the machines in groups that each share one directory. Nearly always, a group is one machine."""
    groups = [[machine] for machine in machines]
    for pair in shared:
        sharing = [group for group in groups if any(_machine_of(number, group) for number in pair)]
        if len(sharing) == 2:
            groups.remove(sharing[1])
            sharing[0] += sharing[1]
    return groups
