"""Keeps a fault that spreads, or a machine that flaps, from flooding a webhook.

Each message about a cause is counted against one of its machines. Of the past two hours' messages about that cause:

- if five were counted against five different machines, the fault is spreading, and all its machines wait;
- if five were counted against one machine, that one is flapping, and it alone waits.

They wait until an hour after the last of those messages. So a laptop that breaks and is fixed every few minutes is
soon told of hourly, while a second laptop with the same fault is still told of at once.
"""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sweepwatch.times import HOUR

LIMIT = 5
WINDOW = 2 * HOUR


class _Message(NamedTuple):
    cause: str
    machine: str
    at: float


class Pacing:
    """One webhook's recent messages. `stored` is its column `recent`."""

    def __init__(self, stored: str, now: float) -> None:
        self._now = now
        messages = (_Message(*fields) for fields in json.loads(stored).get("messages", ()))
        self._messages = [message for message in messages if 0 <= now - message.at < WINDOW]

    def waits(self, cause: str, machines: Sequence[str]) -> dict[str, float]:
        """Return the machines that must wait for a message about that cause, and until when."""
        about_cause = [message for message in self._messages if message.cause == cause]
        counts = Counter(message.machine for message in about_cause)
        last_at = {message.machine: message.at for message in about_cause}
        if len(counts) >= LIMIT:
            until = dict.fromkeys(machines, about_cause[-1].at + HOUR)
        else:
            until = {machine: last_at[machine] + HOUR for machine in machines if counts[machine] >= LIMIT}
        return {machine: at for machine, at in until.items() if at > self._now}

    def count(self, cause: str, machines: Sequence[str]) -> None:
        """Count a message against whichever of its machines has had the fewest."""
        counts = Counter(message.machine for message in self._messages if message.cause == cause)
        self._messages.append(_Message(cause, min(machines, key=lambda machine: counts[machine]), self._now))

    def to_json(self) -> str:
        return json.dumps({"messages": self._messages})
