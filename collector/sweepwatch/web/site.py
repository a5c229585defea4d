"""What every view is given: one consistent reading of the store, as its reader may see it."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self, TypeVar

from sweepwatch.auth.reader import ORDINARY_READER, Reader
from sweepwatch.errors import NotFound
from sweepwatch.policy import Group, Hold, PolicyHistory
from sweepwatch.store import Database
from sweepwatch.store.configuration.policies import read_policies
from sweepwatch.store.database import revisions
from sweepwatch.store.judging.queue import up_to_date_at
from sweepwatch.store.queries import listing
from sweepwatch.store.queries.scope import Scope

T = TypeVar("T")
Query = Mapping[str, str]  # a request's parameters


class NotReady(Exception):
    """Only part of an upgraded store has been judged, and a part would pass for the whole."""


class ViewContext(NamedTuple):
    scope: Scope
    policies: PolicyHistory
    now: float
    judged_at: float  # up to when every verdict reflects the evidence

    @property
    def groups(self) -> dict[str, Group]:
        """The groups that are in force, by name."""
        return {group.name: group for group in self.policies.groups.at(self.now)}

    @property
    def holds(self) -> Sequence[Hold]:
        """The holds that are in force, or none for a reader who may not know of them."""
        return self.policies.present_holds if self.scope.sees_holds else ()

    def find(self, id: str) -> listing.Found:
        """Find an installation. A hidden one is refused in the same words as an unknown one."""
        found = listing.find(self.scope, id) if id.isprintable() else None
        if found is None:
            raise NotFound("no installation has that id")
        return found


View = Callable[[ViewContext, Query], T]


class Site(NamedTuple):
    database: Database

    @classmethod
    def open(cls, location: str) -> Self:
        return cls(Database(location, create=False))

    def render(self, view: View[T], query: Query, reader: Reader = ORDINARY_READER) -> T:
        now = time.time()
        with self.database.reading() as connection:
            judged_at = up_to_date_at(connection, revisions(connection), now)
            if judged_at is None:
                raise NotReady
            scope = Scope(connection, sees_holds=reader.sees_holds)
            return view(ViewContext(scope, read_policies(connection), now, judged_at), query)
