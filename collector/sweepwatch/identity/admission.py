"""What a new source is given, once: its id, and the family that it is judged with.

A family is the senders of one `user.id`, since only they can be one installation. An image's clones share an id too,
and an event from one of 100,000 must cost no more than any other. So a family takes only so many names that are in use
at the same time, and further ones are judged alone. Names that follow one another have no limit: see passing.py.
"""

from collections.abc import Mapping, Sequence

from sweepwatch.evidence import Source
from sweepwatch.identity.passing import QUIET
from sweepwatch.identity.senders import MAX_NAMES, Sender, id_of, is_bare, possible_families, possible_ids
from sweepwatch.times import HOUR, TimeRange

MAX_FAMILY = 50  # of senders that are judged side by side, whatever shows them to be one machine
SHORTEST_USE = 3 * HOUR  # for how long a name counts as in use if it was heard only once


def admit(source: Source, number: int, heard: TimeRange, known: Mapping[str, Sequence[Sender]]) -> Sender:
    """Make a sender of a new source, whose first facts span `heard`.

    `known` holds, under each of its possible ids and families, the senders that have that id or family.
    """
    id_of_user, own_id = possible_ids(source)
    if not known.get(id_of_user):  # the first of its id, as nearly every one is
        return Sender(number, id_of_user, id_of_user, source, *heard)
    is_taken = any(
        other.source.user_id == source.user_id and not is_bare(other.source) for other in known.get(id_of_user, ())
    )
    alone = Sender(number, own_id if is_taken else id_of_user, own_id, source, *heard)
    return alone._replace(family=_family_for(alone, known) or own_id)


def _family_for(new: Sender, known: Mapping[str, Sequence[Sender]]) -> str | None:
    """Return a family with room that has its name or its Mac, or else the first that takes an unrelated name."""
    members = {family: known.get(family, ()) for family in possible_families(new.source)}
    with_room = [family for family in members if _has_room(members[family], new)]
    for family in with_room:
        if any(_same_name_or_mac(new.source, member.source) for member in members[family]):
            return family
    for family in with_room:
        if family != id_of(new.source.user_id) or not _is_an_images(members[family], new):
            return family
    return None


def _has_room(members: Sequence[Sender], new: Sender) -> bool:
    side_by_side = sum(_heard_within(QUIET, member, new) for member in members)
    return max(side_by_side, _count_hardware(members)) < MAX_FAMILY


def _is_an_images(members: Sequence[Sender], new: Sender) -> bool:
    """A name that has lasted for a month is taken to last another, so a weekend does not empty an image's family."""
    in_use = sum(_heard_within(max(member.last_at - member.first_at, SHORTEST_USE), member, new) for member in members)
    return max(in_use, _count_hardware(members)) >= MAX_NAMES


def _heard_within(seconds: float, one: Sender, other: Sender) -> bool:
    return one.first_at - seconds <= other.last_at and other.first_at <= one.last_at + seconds


def _count_hardware(members: Sequence[Sender]) -> int:
    """Count the machine ids and serials. Those are other machines, even if they follow one another."""
    return len({(member.source.machine_id, member.source.serial) for member in members})


def _same_name_or_mac(one: Source, other: Source) -> bool:
    same_mac = one.os == "darwin" and one.machine_id == other.machine_id
    return same_mac or bool(one.host and one.host == other.host)
