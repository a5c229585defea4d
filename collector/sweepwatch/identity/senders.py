"""What a new source is given, once: its id, and the family that it is judged with.

A family is the senders of one `user.id`, since only they can be one installation. It is kept small, so that an
event from one of an image's 100,000 clones costs no more than any other.
"""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from sweepwatch.evidence import Source
from sweepwatch.times import FOREVER

MAX_NAMES = 12  # an id under more unrelated names than this is an image's, not one laptop's
MAX_FAMILY = 50


class Sender(NamedTuple):
    """A source as the store knows it."""

    number: int
    id: str  # of the installation, if this is its first sender
    family: str
    source: Source
    first_at: float = FOREVER
    last_at: float = 0
    first_event_at: float = FOREVER  # of anything but a scan
    sweeps: int = 0
    joins: int | None = None  # the sender, under another id, whose directory its scans proved to be the same
    joined_at: float | None = None
    gateway: bool = False  # its id is a person's, who signed in to the vendor's gateway


def id_of(*parts: str) -> str:
    return sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]


def possible_ids(source: Source) -> tuple[str, str]:
    """Return the id of its `user.id` alone, which the first named source gets, and the id that a later one gets."""
    has_a_number = source.machine_id or source.serial
    return id_of(source.user_id), id_of(*source) if has_a_number else id_of(source.user_id, source.host)


def possible_families(source: Source) -> list[str]:
    """Return the ids of the families that it may join, best first. No image copies a Mac's machine id."""
    by_machine = [id_of(source.user_id, "", source.machine_id)] if source.os == "darwin" else []
    return [id_of(source.user_id), *by_machine, id_of(source.user_id, source.host)]


def is_bare(source: Source) -> bool:
    """Return whether it has nothing but a `user.id`."""
    return not (source.host or source.machine_id or source.serial)


def admit(source: Source, number: int, known: Mapping[str, Sequence[Sender]]) -> Sender:
    """Make a sender of a new source.

    `known` holds, under each of its possible ids and families, the senders that have that id or family.
    """
    id_of_user, own_id = possible_ids(source)
    is_taken = any(
        other.source.user_id == source.user_id and not is_bare(other.source) for other in known.get(id_of_user, ())
    )
    return Sender(number, own_id if is_taken else id_of_user, _family_for(source, known) or own_id, source)


def _family_for(source: Source, known: Mapping[str, Sequence[Sender]]) -> str | None:
    """Return a family with room that has its name or its Mac, or else the first that takes an unrelated name."""
    with_room = [family for family in possible_families(source) if len(known.get(family, ())) < MAX_FAMILY]
    for family in with_room:
        if any(_same_name_or_mac(source, member.source) for member in known.get(family, ())):
            return family
    for family in with_room:
        is_an_images = family == id_of(source.user_id) and len(known.get(family, ())) >= MAX_NAMES
        if not is_an_images:
            return family
    return None


def _same_name_or_mac(one: Source, other: Source) -> bool:
    same_mac = one.os == "darwin" and one.machine_id == other.machine_id
    return same_mac or bool(one.host and one.host == other.host)
