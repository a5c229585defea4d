"""Sends what is due. Each webhook has a task of its own, so a dead one delays no other."""

import asyncio
import logging
import time
from collections.abc import Callable

from prometheus_client import CollectorRegistry, Counter, Gauge

from sweepwatch.config.model import Config, Webhook
from sweepwatch.notify import outbox
from sweepwatch.notify.post import post
from sweepwatch.notify.webhooks import Subscription, by_digest, save_webhooks
from sweepwatch.store import Database, StoreError
from sweepwatch.store.sealing.seal import daily_seal
from sweepwatch.times import iso_day

log = logging.getLogger("sweepwatch")

POLL_SECONDS = 1
REACHABLE_AGAIN = "sweepwatch can reach this webhook again."


class Notifier:
    def __init__(self, database: Database, registry: CollectorRegistry, clock: Callable[[], float] = time.time) -> None:
        self.read_url = ""  # for links, where there is no public_url
        self._public_url: str | None = None
        self.sending: dict[str, asyncio.Task[None]] = {}  # by the webhook's digest
        self._database = database
        self._clock = clock
        self._webhooks: dict[str, Webhook] = {}
        self._up = Gauge("sweepwatch_webhook_up", "0 while a webhook is failing.", ["webhook"], registry=registry)
        self._attempts = Counter(
            "sweepwatch_notifications", "Attempts to deliver a message.", ["webhook", "result"], registry=registry
        )

    async def configure(self, config: Config) -> None:
        await asyncio.to_thread(save_webhooks, self._database, config.notify, self._clock())
        self._webhooks = by_digest(config.notify)
        self._public_url = config.public_url
        self._up.clear()

    async def send_due(self) -> float:
        """Start the deliveries that are due. Return how long to wait before looking again."""
        if not self._webhooks:
            return POLL_SECONDS
        outlooks, seal = await asyncio.to_thread(self._read)
        self.sending = {digest: task for digest, task in self.sending.items() if not task.done()}
        for position, (digest, webhook) in enumerate(self._webhooks.items(), 1):
            for result in ("delivered", "failed"):
                self._attempts.labels(position, result)  # so that the series start at 0
            if digest not in outlooks:  # another replica has loaded a file without this webhook
                self._up.labels(position).set(0)
                continue
            subscription, is_free, is_due = outlooks[digest]
            self._up.labels(position).set(subscription.failing_since is None)
            unsent_seal = seal if webhook.seals and subscription.seal != seal else None
            has_something_to_hear = is_due or unsent_seal
            if has_something_to_hear and is_free and digest not in self.sending:
                self.sending[digest] = asyncio.create_task(self._deliver(position, webhook, subscription, unsent_seal))
        return POLL_SECONDS

    def _read(self) -> tuple[dict[str, outbox.Outlook], str | None]:
        """Return how each webhook stands and, if any asks for seals, the latest daily seal in a sentence."""
        seals_are_wanted = any(webhook.seals for webhook in self._webhooks.values())
        with self._database.transaction() as connection:
            daily = daily_seal(connection) if seals_are_wanted else None
            seal = f"The store's seal on {iso_day(daily.at)} is `{daily.seal}`." if daily else None
            return outbox.outlooks(connection, self._clock()), seal

    async def _deliver(self, position: int, webhook: Webhook, subscription: Subscription, seal: str | None) -> None:
        try:
            await self._try_to_deliver(position, webhook, subscription, seal)
        except StoreError as error:
            log.error("webhook %d will be tried again: %s", position, error)

    async def _try_to_deliver(
        self, position: int, webhook: Webhook, subscription: Subscription, seal: str | None
    ) -> None:
        delivery = outbox.Delivery(self._database, subscription, self._clock)
        sections = await asyncio.to_thread(delivery.take)
        if sections is None:
            return
        if sections or seal:
            note = seal or ""
        elif subscription.error:
            note = REACHABLE_AGAIN  # only a delivered message shows that it works
        else:
            await asyncio.to_thread(delivery.release)
            return

        failure = await post(webhook, sections, self._public_url or self.read_url, note)
        self._attempts.labels(position, "failed" if failure else "delivered").inc()
        if failure is None:
            if subscription.error:
                log.warning("webhook %d works again", position)
            await asyncio.to_thread(delivery.delivered, seal)
            return
        # The error goes to the log and the fleet page, where an answer that quotes a held machine must not.
        error = failure.kind if webhook.holds else str(failure)
        failed_so_before = (subscription.error or "").partition(": ")[0] == failure.kind
        if not failed_so_before:
            log.warning("webhook %d failed: %s", position, error)
        await asyncio.to_thread(delivery.failed, error, failure.retry_after)
