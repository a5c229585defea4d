"""What a file does to the stored holds. Only a decision ends one, and a file's silence is no decision.

| The file                                              | The stored hold                           |
|-------------------------------------------------------|-------------------------------------------|
| Leaves it out                                         | Stays in force, and is marked `left_out`  |
| Lists it with `released`                              | Ends, and later versions do not have it   |
| Lists it with other terms                             | Takes them                                |
| At a reload, lists it as this process last read it    | Stays as another replica may have left it |
| At a start, lists weaker terms that it has had before | Stays, since the file is an older one     |
"""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import Connection

from sweepwatch.policy import Hold, Version, unreleased
from sweepwatch.store.configuration.inventory_import import Comparison, families_near
from sweepwatch.store.configuration.policies import read_versions
from sweepwatch.store.judging.hiding import Machines, followers, is_covered, shown_machines
from sweepwatch.timeline import Description


def last_holds(stored: Sequence[Version[Hold]]) -> tuple[Hold, ...]:
    return unreleased(stored[-1].items) if stored else ()


def next_holds(
    written: Sequence[Hold], loaded: Sequence[Hold] | None, stored: Sequence[Version[Hold]]
) -> tuple[Hold, ...] | None:
    """Return the next version, or None if the file changes nothing. `loaded` is what this process read before."""
    if written == loaded:
        return None
    in_force = {hold.name: hold for hold in last_holds(stored)}
    holds = {name: replace(hold, left_out=True) for name, hold in in_force.items()}
    for hold in written:
        present = in_force.get(hold.name)
        if loaded is None:
            is_old = present and _is_weaker(hold, present) and any(hold in version.items for version in stored)
        else:
            is_old = hold in loaded
        if present:
            holds[hold.name] = replace(present, left_out=False) if is_old else hold
        elif not is_old and not hold.released:
            holds[hold.name] = hold
    is_marked_alike = all(holds[name].left_out == hold.left_out for name, hold in in_force.items())
    return None if holds == in_force and is_marked_alike else tuple(holds.values())


def _is_weaker(hold: Hold, present: Hold) -> bool:
    """Return whether these terms could release a machine, or ask less of it."""
    fits_all_that_fitted = all(
        name in present.match and set(present.match[name]) <= set(globs) for name, globs in hold.match.items()
    )
    has_other_exceptions = bool(hold.exceptions) and hold.exceptions != present.exceptions
    is_shorter = hold.min_period_days < present.min_period_days
    return bool(hold.released) or is_shorter or has_other_exceptions or not fits_all_that_fitted


def disagree(written: Sequence[Hold], in_force: Sequence[Hold]) -> bool:
    """Return whether a file says something of a hold that is not so. Leaving one out says nothing."""
    by_name = {hold.name: hold for hold in in_force}
    return any(by_name.get(hold.name) != (None if hold.released else hold) for hold in written)


def machines_to_hide(
    connection: Connection, written: Sequence[Hold], loaded: Sequence[Hold] | None, inventory: Comparison | None
) -> Machines:
    """Find the machines that this file brings under a hold. That is slow, so the caller should not hold the lock."""
    stored = read_versions(connection)["holds"]
    before = last_holds(stored)
    after = unreleased(next_holds(written, loaded, stored) or before)
    found = []
    if new := [hold for hold in after if hold not in before]:
        found += [(family, machine) for family, machine in shown_machines(connection) if is_covered(machine, new)]
    if after and inventory:
        rows = {
            id: row for id, row in inventory.changed.items() if row and is_covered(Description.of_row(id, row), after)
        }
        found += shown_machines(connection, {*rows, *families_near(connection, rows.values())})
    return [*found, *followers(connection, found)]
