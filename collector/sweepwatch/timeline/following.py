"""Which other installations are a person's, given one that is. Holds and erasures both go by this.

Installation                  Beside rin's mac-7, it is     Because
mac-7, another directory      hers                          it has the same serial or hardware id
a container, the same id      hers                          it may have her directory mounted
mac-7, signed in as tam       not hers                      of the address
mac-8, the same id            not hers                      of its serial, or of its owner in the inventory
"""

from enum import StrEnum
from typing import NamedTuple

from sweepwatch.timeline.description import Description
from sweepwatch.times import FOREVER


class Tie(StrEnum):
    """What ties an installation to a held one. A stored phase is known as a follower's by these very words."""

    SAME_MACHINE = "It is another directory on a held machine."
    SAME_ID = "It reports under the id of a held machine."


class HeldNeighbour(NamedTuple):
    """A time in which an installation was under a hold that others can follow it into."""

    hold: str
    installation: Description
    since: float
    until: float = FOREVER


def tie_between(one: Description, other: Description) -> Tie | None:
    if one.user_id and one.user_id == other.user_id:
        return Tie.SAME_ID
    if _serials(one) and _serials(other):
        return Tie.SAME_MACHINE if _serials(one) & _serials(other) else None
    # An image can copy its hardware id to every clone, and then only their names tell them apart.
    are_named_apart = one.names and other.names and set(one.names).isdisjoint(other.names)
    return Tie.SAME_MACHINE if _machine_ids(one) & _machine_ids(other) and not are_named_apart else None


def follows(other: Description, theirs: Description) -> Tie | None:
    """Return what makes the other installation that of the same person, unless something shows that it is not."""
    tie = tie_between(other, theirs)
    return None if tie is None or _is_someone_elses(other, theirs) else tie


def _is_someone_elses(other: Description, theirs: Description) -> bool:
    """The address decides, since many people can use a machine with one owner. Then the owner does, then the serial."""
    their_addresses = {theirs.address} if theirs.address else _values(theirs, "user.email")  # a guest is not the owner
    if other.address and their_addresses:
        return other.address not in their_addresses
    if owners := _values(other, "owner"):
        return owners.isdisjoint(_values(theirs, "owner") | _values(theirs, "user.email"))
    return bool(_serials(other) and _serials(theirs)) and _serials(other).isdisjoint(_serials(theirs))


def _serials(installation: Description) -> set[str]:
    return _values(installation, "host.serial")


def _machine_ids(installation: Description) -> set[str]:
    return _values(installation, "host.id")


def _values(installation: Description, label: str) -> set[str]:
    return {value.lower() for value in installation.last_labels()[label] if value}
