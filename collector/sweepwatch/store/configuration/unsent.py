"""The names that a group or a hold matches on, and that no machine has. Such a match fits nothing."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from sqlalchemy import or_, select

from sweepwatch.policy import Group, Hold
from sweepwatch.store.encoding import decode, to_json
from sweepwatch.store.queries.overview import anyone_reported
from sweepwatch.store.queries.scope import Scope

PERSON = ("owner", "user.email")  # to a hold, either will do
# The fields of a stored verdict that give a label of another name.
FIELDS = {
    "host.name": ("names", "rows"),
    "host.id": ("machine_id",),
    "host.serial": ("serial",),
    "user.id": ("user_id",),
    "user.email": ("user.email", "owner"),
}


class Unsent(NamedTuple):
    kind: str  # "group" or "hold"
    name: str
    attribute: str


def unsent_attributes(scope: Scope, groups: Sequence[Group], holds: Sequence[Hold] = ()) -> list[Unsent]:
    """List what these match on that no machine has sent and no row of the inventory gives."""
    if not anyone_reported(scope):
        return []
    is_known = cache(partial(_any_machine_has, scope))
    found = []
    for group in groups:
        found += [Unsent("group", group.name, name) for name in group.match if not is_known(name)]
    for hold in holds:
        for name in hold.match:
            if not any(map(is_known, PERSON if name in PERSON else [name])):
                found.append(Unsent("hold", hold.name, name))
    return found


def _any_machine_has(scope: Scope, name: str) -> bool:
    """The database finds the verdicts whose JSON has such a key, so that few are decoded."""
    body = scope.verdicts.c.body
    may_have_it = or_(*(body.contains(f"{to_json(key)}:", autoescape=True) for key in FIELDS.get(name, [name])))
    with scope.connection.scalars(select(body).where(may_have_it).execution_options(yield_per=100)) as bodies:
        return any(any(decode(text).installation.labels().get(name, ())) for text in bodies)
