"""A source as the store knows it, and the ids that it can have."""

from hashlib import sha256
from typing import NamedTuple

from sweepwatch.evidence import Source
from sweepwatch.times import FOREVER

MAX_NAMES = 12  # an id under more unrelated names than this, at one time, is an image's


class Sender(NamedTuple):
    number: int
    id: str  # of the installation, if this is its first sender
    family: str
    source: Source
    first_at: float = FOREVER
    last_at: float = 0
    first_event_at: float = FOREVER  # of anything but a scan
    sweeps: int = 0
    joins: int | None = None  # the sender, under another id, whose directory proved to be the same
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
