"""Names that have passed, as when a workspace keeps its home and gets a new host name at each start.

A name has passed once it has been quiet for QUIET, and MAX_NAMES new ones have appeared since it was last heard. Its
sender then counts as part of the first name that passed, which *keeps* it. With a new name each day:

    Day  New name   Judged from then on
    12   pod-12     pod-0, pod-1, ... pod-12
    13   pod-13     pod-0 with pod-1, pod-2, ... pod-13
    400  pod-400    pod-0 with 388 others, pod-389, ... pod-400

So the work stays the same however many names there have been, and the last sweep under any of them still counts.

A name that is heard again has never passed. This is the one answer that later evidence changes, since it shows that the
name was another machine's all along.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from sweepwatch.identity.senders import MAX_NAMES, Sender
from sweepwatch.times import DAY

QUIET = 8 * DAY  # by default, a name that others have followed retires after 7


class Passing(NamedTuple):
    at: float
    keeper: int  # a sender's number


def find_passings(senders: Sequence[Sender]) -> dict[int, Passing]:
    """Return, by sender, when it passes and to whom. `senders` are in the order of their first evidence."""
    passes_at = _when_names_pass(senders)
    if not passes_at:
        return {}
    same_but_for_name = defaultdict(list)
    for sender in senders:
        source = sender.source
        same_but_for_name[source.user_id, source.machine_id, source.serial].append(sender)

    passings = {}
    for alike in same_but_for_name.values():
        passing = [sender for sender in alike if sender.source.host in passes_at]
        if not passing:
            continue
        keeper = min(passing, key=lambda sender: passes_at[sender.source.host])
        # A machine's id comes from its earliest sender, or from the one that arrived first, so those stay too.
        staying = {keeper.number, alike[0].number, min(alike, key=attrgetter("number")).number}
        for sender in passing:
            if sender.number not in staying:
                passings[sender.number] = Passing(passes_at[sender.source.host], keeper.number)
    return passings


def _when_names_pass(senders: Sequence[Sender]) -> dict[str, float]:
    """Return a time for each name that has passed. It is always the moment of a new name."""
    arrivals: list[float] = []
    last_heard: dict[str, float] = {}
    for sender in senders:
        if name := sender.source.host:
            if name not in last_heard:
                arrivals.append(sender.first_at)
            last_heard[name] = max(sender.last_at, last_heard.get(name, 0))

    passes_at = {}
    for name, heard_at in last_heard.items():
        enough_names = bisect_right(arrivals, heard_at) + MAX_NAMES - 1
        position = max(enough_names, bisect_left(arrivals, heard_at + QUIET))
        if position < len(arrivals):
            passes_at[name] = arrivals[position]
    return passes_at
