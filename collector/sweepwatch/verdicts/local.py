"""The verdict of a scan on its own machine."""

import math
from collections.abc import Iterable, Mapping, Sequence

from sweepwatch.evidence import HOST_ATTRIBUTES, Attributes, Scan, Source
from sweepwatch.identity import Family, Sender, id_of
from sweepwatch.listings import InventoryLine, Listing
from sweepwatch.policy import PolicyHistory
from sweepwatch.verdicts.replay import Facts, Replay
from sweepwatch.verdicts.values import Verdict


def judge_scans(
    scans: Sequence[Scan],
    user_id: str,
    resource: Mapping[str, str],
    policies: PolicyHistory,
    inventory: Iterable[InventoryLine],
) -> Verdict:
    """Return the verdict as of the last of the scans."""
    first, now = scans[0].at, scans[-1].at
    if scans[0].vanished and scans[0].vanished_at:  # a hold begins when a machine is first seen, and must cover a loss
        first = min(first, scans[0].vanished_at)
    source = Source.of(user_id, *(resource.get(name, "") for name in HOST_ATTRIBUTES))
    sender = Sender(1, id_of(user_id), id_of(user_id), source, first, now)
    rows = {str(number): [Listing(0, line.row)] for number, line in enumerate(inventory)}
    facts: Facts = {sender.number: [Attributes(first, now, resource), *scans]}
    replay = Replay(Family([sender], rows, lambda *_: math.inf), facts, policies, local=True).run(now)
    if replay.errors:
        raise replay.errors[0]
    return replay.verdicts()[0]
