"""A *notice* is one row of the table `notifications`: one matter, for one webhook.

The matter is a finding, a machine's lost contact, or a hold. However often it changes, it has one notice, so the queue
can't outgrow the fleet.

A notice has a `state` (what is true now), `told` (the state that the webhook last heard, if any) and `due_at` (when to
tell it). changes.py and holds.py make notices, and set their `state` and `due_at`. outbox.py sends those that are due,
sets `told`, and deletes a notice once it has ended and the webhook knows all that it should.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, select

from sweepwatch.formats.serialize import naming
from sweepwatch.store.database import insert_rows
from sweepwatch.store.tables import notifications
from sweepwatch.timeline import Description
from sweepwatch.times import FOREVER

HOLD = "hold"  # in the place of a rule


class NoticeState(StrEnum):
    """In the order in which a message gives them. Messages and the store use these words."""

    # An open finding
    CRITICAL = "critical"
    WARNING = "warning"
    # A hold
    PLACED = "placed"
    LEFT_OUT = "left_out"
    RELEASED = "released"
    # A machine, and one hold
    HELD = "held"
    NO_LONGER_HELD = "no_longer_held"
    # How a finding ended
    CLEARED = "cleared"
    WAIVED = "waived"
    QUIET = "quiet"
    MERGED = "merged"


OPEN_STATES = (NoticeState.CRITICAL, NoticeState.WARNING, NoticeState.PLACED, NoticeState.LEFT_OUT, NoticeState.HELD)


class NoticeKey(NamedTuple):
    family: str  # the machines that are judged together
    installation: str  # the machine
    rule: str
    reason: str


class Notice(NamedTuple):
    webhook: str
    family: str
    installation: str
    rule: str
    reason: str
    group_name: str = ""
    state: str = ""
    told: str = ""
    due_at: float = FOREVER
    body: str = ""  # in JSON, as a message will give it

    @property
    def key(self) -> NoticeKey:
        return NoticeKey(self.family, self.installation, self.rule, self.reason)

    @property
    def is_told(self) -> bool:
        """Whether the webhook knows what the state says. A fall from critical to warning is not worth a message."""
        if self.state in OPEN_STATES:
            return self.told in (self.state, NoticeState.CRITICAL)
        return not self.told  # it need not hear the end of what it never heard of


def machine_fields(machine: Description, group: str) -> dict[str, Any]:
    """Return how a notice's body names a machine, which is as reports do."""
    return {"id": machine.id, **naming(machine), "group": group, "owner": machine.owner}


def read_notices(connection: Connection, *conditions: ColumnElement[bool]) -> list[Notice]:
    return [Notice(**row) for row in connection.execute(select(notifications).where(*conditions)).mappings()]


def save_notices(connection: Connection, before: Sequence[Notice], after: Sequence[Notice]) -> None:
    """Replace the stored notices `before` with those `after`, writing only the rows that differ."""
    if gone := set(before).difference(after):
        same_row = (column == bindparam(column.name) for column in notifications.primary_key)
        connection.execute(delete(notifications).where(*same_row), [notice._asdict() for notice in gone])
    insert_rows(connection, notifications, [notice._asdict() for notice in set(after).difference(before)])
