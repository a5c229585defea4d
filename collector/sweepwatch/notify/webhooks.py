"""The configured webhooks, as the store knows them. An address is a secret, so the store holds only its digest."""

import secrets
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, select

from sweepwatch.config.model import Webhook
from sweepwatch.notify.holds import note_holds
from sweepwatch.rules import Severity
from sweepwatch.store import Database
from sweepwatch.store.database import insert_rows
from sweepwatch.store.judging.queue import enqueue
from sweepwatch.store.tables import installations, notifications, webhooks
from sweepwatch.times import FOREVER


class Subscription(NamedTuple):
    """A row of the table `webhooks`: what one webhook asks for, and how its deliveries stand."""

    id: str
    added_at: float
    digest: str
    position: int  # in the list under `notify`, from 1
    severity: str  # the least that it asks for
    group_names: str  # one a line; none for every group
    holds: bool
    next_at: float = 0  # nothing is sent to it before then
    failing_since: float | None = None
    error: str | None = None
    seal: str | None = None  # the last that it was sent
    recent: str = "{}"  # see pacing.py

    def asks_for(self, group: str) -> bool:
        return not self.group_names or group in self.group_names.split("\n")

    def level(self, severity: str, group: str) -> int:
        """Return 2 for a critical finding, 1 for a warning, and 0 for one that this webhook does not ask for."""
        if not self.asks_for(group):
            return 0
        if severity == Severity.CRITICAL:
            return 2
        return 1 if severity == self.severity else 0

    def asks_the_same_as(self, other: "Subscription") -> bool:
        return (self.severity, self.group_names, self.holds) == (other.severity, other.group_names, other.holds)


def read_subscriptions(connection: Connection) -> list[Subscription]:
    rows = connection.execute(select(webhooks).order_by(webhooks.c.position)).mappings()
    return [Subscription(**row) for row in rows]


def by_digest(listed: Sequence[Webhook]) -> dict[str, Webhook]:
    """Key the webhooks by the digests of their addresses. One address may be listed twice, with different filters.

    `holds` is part of the digest, so a webhook that gains or loses it starts with an empty queue.
    """
    times_listed = Counter[str]()
    found = {}
    for webhook in listed:
        address = f"holds {webhook.url}" if webhook.holds else webhook.url
        found[sha256(f"{times_listed[address]} {address}".encode()).hexdigest()] = webhook
        times_listed[address] += 1
    return found


def save_webhooks(database: Database, listed: Sequence[Webhook], now: float) -> None:
    """Store the list under `notify`, and note what the configuration that came with it does to the holds.

    A webhook keeps its queue for as long as its address is listed. A new address takes over the queue of a dropped one
    that asked for the same, as when a typing mistake is fixed.
    """
    wanted = by_digest(listed)
    with database.writing() as (connection, _):
        stored = {subscription.digest: subscription for subscription in read_subscriptions(connection)}
        dropped = [subscription for digest, subscription in stored.items() if digest not in wanted]
        saved = []
        for position, (digest, webhook) in enumerate(wanted.items(), 1):
            groups = "\n".join(sorted(webhook.groups))
            new = Subscription(secrets.token_hex(8), now, digest, position, webhook.severity, groups, webhook.holds)
            earlier = stored.get(digest) or next((old for old in dropped if old.asks_the_same_as(new)), None)
            if earlier in dropped:
                dropped.remove(earlier)
                earlier = earlier._replace(next_at=0)  # a wait that the old address asked for does not bind the new
            continued = earlier or new
            saved.append(
                continued._replace(digest=digest, position=position, severity=new.severity, group_names=groups)
            )
        connection.execute(delete(notifications).where(notifications.c.webhook.in_(old.id for old in dropped)))
        connection.execute(delete(webhooks))
        insert_rows(connection, webhooks, [subscription._asdict() for subscription in saved])
        if any(subscription.holds and subscription.digest not in stored for subscription in saved):
            _judge_held_machines(connection, now)
        for subscription in saved:
            if subscription.holds:
                note_holds(connection, subscription.id, now)


def _judge_held_machines(connection: Connection, now: float) -> None:
    """Queue the held machines, so that a new webhook for holds hears of their open findings.

    Without this, it would miss the first findings of a hold that came with it in one reload.
    """
    families = connection.scalars(select(installations.c.family).where(installations.c.hidden))
    enqueue(connection, dict.fromkeys(families, FOREVER), now)


def failing(connection: Connection) -> Sequence[Any]:
    """Return the position, failing_since and error of each webhook whose last message was not delivered."""
    query = select(webhooks.c.position, webhooks.c.failing_since, webhooks.c.error)
    return connection.execute(query.where(webhooks.c.failing_since.is_not(None)).order_by("position")).all()
