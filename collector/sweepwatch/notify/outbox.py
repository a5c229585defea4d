"""Takes the notices that are due for one webhook, and records how their delivery went. notices.py explains notices."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, bindparam, case, delete, exists, select, update

from sweepwatch.notify.message import MAX_ITEMS, MAX_SECTIONS, Section
from sweepwatch.notify.notices import HOLD, OPEN_STATES, Notice, NoticeState
from sweepwatch.notify.pacing import Pacing
from sweepwatch.notify.webhooks import Subscription, read_subscriptions
from sweepwatch.store import Database, tables
from sweepwatch.store.database import batched
from sweepwatch.store.tables import notifications, webhooks
from sweepwatch.times import FOREVER, HOUR, MINUTE

GATHER_SECONDS = 5  # for other notices to join the first
PAUSE_SECONDS = 20  # after each message
LEASE_SECONDS = MINUTE  # after which another replica takes over from one that died while sending
MAX_RETRY_SECONDS = MINUTE
MAX_RETRY_AFTER_SECONDS = HOUR  # the longest wait that a webhook can ask for

# A machine that waits for the judge may have just come under a hold, so its notices wait too.
_IS_JUDGED = and_(
    ~exists().where(tables.queue.c.family == notifications.c.family),
    ~exists().where(
        tables.families.c.id == notifications.c.family, tables.families.c.revision < tables.state.c.policy_revision
    ),
)
_SAME_ROW = [column == bindparam(f"read_{column.name}") for column in notifications.primary_key]
# If the judge has moved the notice since it was read, it stays due as the judge left it.
_NEXT_DUE = case(
    (notifications.c.state == bindparam("read_state"), bindparam("next_due")), else_=notifications.c.due_at
)
_MARK = update(notifications).where(*_SAME_ROW).values(told=bindparam("now_told"), due_at=_NEXT_DUE)
_DELETE_IF_ENDED = delete(notifications).where(
    *_SAME_ROW, notifications.c.told == "", *(notifications.c.state != str(state) for state in OPEN_STATES)
)


class _CauseKey(NamedTuple):
    state: str
    rule: str
    reason: str
    group: str


class _Mark(NamedTuple):
    """What the webhook now knows of a notice, and when that is next due."""

    notice: Notice
    told: str
    due_at: float


class Outlook(NamedTuple):
    subscription: Subscription
    is_free: bool  # no pause or lease is running
    is_due: bool


def outlooks(connection: Connection, now: float) -> dict[str, Outlook]:
    """Return how each webhook stands, by its digest. One that is failing is due until something gets through."""
    found = {}
    for subscription in read_subscriptions(connection):
        is_failing = subscription.error is not None
        longest_wait = LEASE_SECONDS + (MAX_RETRY_AFTER_SECONDS if is_failing else LEASE_SECONDS)
        set_by_wrong_clock = subscription.next_at > now + longest_wait
        is_free = subscription.next_at <= now or set_by_wrong_clock
        gathered = exists().where(
            notifications.c.webhook == subscription.id, notifications.c.due_at <= now - GATHER_SECONDS, _IS_JUDGED
        )
        is_due = is_failing or bool(connection.scalar(select(gathered)))
        found[subscription.digest] = Outlook(subscription, is_free, is_due)
    return found


class Delivery:
    """One attempt to send to one webhook. Call `take`, and then `delivered`, `failed` or `release`.

    Taking moves the webhook's `next_at` into the future. That is a lease, which keeps other replicas from sending.
    Each later write is made only if `next_at` is still what this attempt set.
    """

    def __init__(self, database: Database, subscription: Subscription, clock: Callable[[], float]) -> None:
        self._database = database
        self._webhook = subscription
        self._clock = clock
        self._next_at = subscription.next_at
        self._pacing = Pacing(subscription.recent, clock())
        self._taken: list[Notice] = []

    def take(self) -> list[Section] | None:
        """Return what to tell, worst first, or None if another replica was quicker."""
        if not self._write(LEASE_SECONDS):
            return None
        sections: list[Section] = []
        put_off: list[_Mark] = []
        by_cause: dict[_CauseKey, list[Notice]] = defaultdict(list)
        with self._database.reading() as connection:
            for notice in self._due_notices(connection):
                if self._is_worth_telling(notice):
                    by_cause[_CauseKey(notice.state, notice.rule, notice.reason, notice.group_name)].append(notice)
                else:
                    put_off.append(_Mark(notice, notice.told, FOREVER))
            for key in sorted(by_cause, key=lambda key: (list(NoticeState).index(NoticeState(key.state)), key)):
                notices, name = by_cause[key], " ".join(key)
                waits = self._pacing.waits(name, [notice.installation for notice in notices])
                waiting = [notice for notice in notices if notice.installation in waits]
                put_off += [_Mark(notice, notice.told, waits[notice.installation]) for notice in waiting]
                ready = [notice for notice in notices if notice.installation not in waits]
                if ready and len(sections) < MAX_SECTIONS:  # further ones stay due, for the next message
                    self._pacing.count(name, [notice.installation for notice in ready])
                    self._taken += ready
                    sections.append(
                        Section(key.state, len(ready), [_item(connection, one) for one in ready[:MAX_ITEMS]])
                    )
        return sections if self._mark(put_off) else None

    def delivered(self, seal: str | None = None) -> None:
        """Record that the webhook took the message, and the seal if that had one."""
        marks = [_Mark(notice, notice.state if notice.state in OPEN_STATES else "", FOREVER) for notice in self._taken]
        if self._mark(marks):
            recent = self._pacing.to_json()
            self._write(PAUSE_SECONDS, failing_since=None, error=None, recent=recent, seal=seal or self._webhook.seal)

    def failed(self, error: str, retry_after: float = 0) -> None:
        """Record the failure. The pause before a retry doubles up to a minute, unless the webhook asked for more."""
        failing_since = self._webhook.failing_since or self._clock()
        backoff = min(max(self._clock() - failing_since, GATHER_SECONDS), MAX_RETRY_SECONDS)
        pause = max(backoff, min(retry_after, MAX_RETRY_AFTER_SECONDS))
        self._write(pause, failing_since=failing_since, error=error)

    def release(self) -> None:
        """Give up the lease, as there is nothing to send."""
        self._write(0)

    def _due_notices(self, connection: Connection) -> list[Notice]:
        """Read them without their bodies, since a fault across the fleet has far more than a message can hold."""
        columns = [column for column in notifications.c if column.name != "body"]
        is_due = notifications.c.due_at <= self._clock()
        query = select(*columns).where(notifications.c.webhook == self._webhook.id, is_due, _IS_JUDGED)
        return [Notice(**row) for row in connection.execute(query).mappings()]

    def _is_worth_telling(self, notice: Notice) -> bool:
        if notice.is_told:
            return False
        has_ended = notice.state not in OPEN_STATES
        is_asked_for = self._webhook.level(notice.state, notice.group_name) > 0  # its filters may have changed
        return has_ended or is_asked_for or notice.rule == HOLD

    def _mark(self, marks: Sequence[_Mark]) -> bool:
        """Write the marks a few at a time, with gaps, because ingest waits for the same lock."""
        for batch in batched(marks):
            time.sleep(0.02)
            if not self._write(LEASE_SECONDS, batch):
                return False
        return True

    def _write(self, pause: float, marks: Sequence[_Mark] = (), **changes: object) -> bool:
        """Set `next_at` that far ahead, and write the marks and changes. Return False if the lease was lost."""
        if_still_ours = update(webhooks).where(webhooks.c.id == self._webhook.id, webhooks.c.next_at == self._next_at)
        rows = [{**_as_read(notice), "now_told": told, "next_due": due_at} for notice, told, due_at in marks]
        with self._database.writing() as (connection, _):
            self._next_at = self._clock() + pause
            if not connection.execute(if_still_ours, {**changes, "next_at": self._next_at}).rowcount:
                return False
            if rows:
                connection.execute(_MARK, rows)
            if untold := [row for row in rows if not row["now_told"]]:
                connection.execute(_DELETE_IF_ENDED, untold)
        return True


def _as_read(notice: Notice) -> dict[str, Any]:
    """Return the parameters that find the notice's row."""
    return {f"read_{name}": value for name, value in notice._asdict().items()}


def _item(connection: Connection, notice: Notice) -> dict[str, Any]:
    body = connection.execute(select(notifications.c.body).where(*_SAME_ROW), _as_read(notice)).scalar_one()
    return dict(json.loads(body))
