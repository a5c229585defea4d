"""Tells the log when a group matches on an attribute that no machine has sent. Of a hold, only the pages may tell."""

import asyncio
import logging
import time

from sweepwatch.store import Database
from sweepwatch.store.configuration.policies import read_policies
from sweepwatch.store.configuration.unsent import Unsent, unsent_attributes
from sweepwatch.store.queries.scope import Scope

log = logging.getLogger("sweepwatch")

MIN_PAUSE_SECONDS = 5


class UnsentLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._told: list[Unsent] = []

    async def check(self) -> float:
        """Log each one once, for as long as it lasts. Return how long to wait."""
        started = time.monotonic()
        found = await asyncio.to_thread(self._find)
        for unsent in found:
            if unsent not in self._told:
                log.warning(
                    "group %r matches on %r, which no machine has sent so far. If that lasts, check its spelling, "
                    "and that your Collector lets it pass",
                    unsent.name,
                    unsent.attribute,
                )
        self._told = found
        return max(MIN_PAUSE_SECONDS, 200 * (time.monotonic() - started))

    def _find(self) -> list[Unsent]:
        with self._database.reading() as connection:
            groups = read_policies(connection).groups.at(time.time())
            return unsent_attributes(Scope(connection, sees_holds=False), groups)
