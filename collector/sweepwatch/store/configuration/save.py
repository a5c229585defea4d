"""Storing what a configuration changes, and making due the families that it bears on."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from statistics import median_high
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, update

from sweepwatch.config import Config
from sweepwatch.listings import InventoryLine
from sweepwatch.policy import Hold, PolicyHistory, Version, Waiver
from sweepwatch.store import tables
from sweepwatch.store.configuration.holds import disagree, last_holds, machines_to_hide, next_holds
from sweepwatch.store.configuration.inventory_details import save_details
from sweepwatch.store.configuration.inventory_import import (
    Comparison,
    compare_inventory,
    describe_changes,
    save_inventory,
)
from sweepwatch.store.configuration.policies import add_versions, read_policies, read_versions
from sweepwatch.store.database import Database, Revisions, batched, revisions, take_write_lock
from sweepwatch.store.encoding import to_json
from sweepwatch.store.judging.hiding import hide
from sweepwatch.store.judging.queue import CLOCK_SLACK, enqueue, lock_families, make_all_due, note_change
from sweepwatch.times import FOREVER, iso, start_of_day
from sweepwatch.verdicts import LOST_CONTACT

UNFINISHED = "unfinished"  # the inventory's digest until its details are stored, so that the next load stores them
POLICY_STAYS = "the configuration has no policy, so the last stored one stays in force"
OLDER_HOLDS = "this file has older terms for a hold than the store, and the stored hold stays as it is"
WITNESSES = 3  # how many machines are asked for the time


class Parts(NamedTuple):
    """What a file says, in the parts that are stored. `policy` is None if it is silent on that."""

    policy: tuple[object, float | None] | None
    waivers: tuple[Waiver, ...]
    inventory: str
    holds: tuple[Hold, ...]

    @classmethod
    def of(cls, config: Config) -> "Parts":
        has_groups = len(config.groups) > 1  # besides the default one
        policy = (tuple(config.groups), config.effective_from) if config.has_policy or has_groups else None
        lines = config.inventory_lines
        inventory = sha256(to_json(lines).encode()).hexdigest() if lines else ""
        return cls(policy, tuple(config.waivers), inventory, tuple(config.holds))

    def superseded(self, policies: PolicyHistory, state: Revisions) -> list[str]:
        """Return the names of the parts of which the store holds another version."""
        groups, waivers = policies.groups.versions, policies.waivers.versions
        differs = {
            "policy": self.policy and groups and self.policy != (groups[-1].items, groups[-1].effective_from),
            "waivers": self.waivers != (waivers[-1].items if waivers else ()),
            "holds": disagree(self.holds, policies.present_holds),
            "inventory": state.inventory_digest not in (self.inventory, UNFINISHED),
        }
        return [name for name, different in differs.items() if different]


class Committed(NamedTuple):
    """A configuration that is in force, and what `finish_config` has left to do for it."""

    parts: Parts
    warnings: list[str]
    inventory_lines: Mapping[str, InventoryLine] | None  # by row, if their details must be stored
    inventory_changes: str | None  # for the log, if there is an inventory or there was one


def save_config(database: Database, config: Config, now: float, loaded: Parts | None = None) -> tuple[Parts, list[str]]:
    """Take both steps below. Return the configuration's parts, and warnings."""
    committed = commit_config(database, config, now, loaded)
    return committed.parts, committed.warnings + finish_config(database, committed, now)


def commit_config(database: Database, config: Config, now: float, loaded: Parts | None) -> Committed:
    """Store the policy, the waivers, the holds and the inventory's rows in one transaction: all of them, or none.

    `loaded` is what this process loaded before. A part that is still the same is not stored again, or a replica with
    an old file would undo another's change.
    """
    with database.transaction() as connection:
        config = config.over(read_policies(connection))
    parts = Parts.of(config)
    inventory_is_as_loaded = loaded is not None and loaded.inventory == parts.inventory
    while True:  # until no other change of configuration comes between the comparison and the lock
        before = database.revisions()
        inventory_is_new = not inventory_is_as_loaded and before.inventory_digest != parts.inventory
        lines, exports = config.inventory_lines or (), config.inventory_summaries
        comparison = compare_inventory(database, lines, exports) if inventory_is_new else None
        with database.reading() as connection:
            to_hide = machines_to_hide(connection, parts.holds, loaded.holds if loaded else None, comparison)
        with database.transaction() as connection:
            for families in batched(sorted({family for family, _ in to_hide})):
                lock_families(connection, families)
            if take_write_lock(connection).config_revision == before.config_revision:
                hide(connection, to_hide, now)
                return _commit(connection, config, parts, loaded, comparison, now)


def _commit(
    connection: Connection, config: Config, parts: Parts, loaded: Parts | None, inventory: Comparison | None, now: float
) -> Committed:
    warnings = []
    stored = read_versions(connection)
    has_served = connection.scalar(select(tables.uptime.c.run).limit(1)) is not None
    began = has_served or any(stored.values())  # if not, this first configuration covers the past too
    misdated = _misdated(connection, stored, now)
    if not (loaded and loaded.policy == parts.policy) or "policy" in misdated:
        warnings += _save_policy(connection, config, stored, misdated, now)
    if not (loaded and loaded.waivers == parts.waivers) or "waivers" in misdated:
        _save_waivers(connection, parts.waivers, stored["waivers"], "waivers" in misdated, began, now)
    holds = next_holds(parts.holds, loaded.holds if loaded else None, stored["holds"])
    if holds is None and "holds" in misdated:
        holds = tuple(stored["holds"][-1].items)
    if holds is not None:
        _save_holds(connection, holds, stored["holds"], "holds" in misdated, began, now)
    if {hold.name for hold in last_holds(stored["holds"])} - {hold.name for hold in parts.holds}:
        warnings.append("the configuration leaves out a stored hold, which stays in force until it is `released`")
    had_waivers = bool(stored["waivers"] and stored["waivers"][-1].items)
    if had_waivers and not (loaded or parts.waivers):
        warnings.append("the configuration has no waivers, so the stored ones end now")
    if inventory is None:
        unchanged = "the inventory's files have not changed: 0 rows came and 0 went" if parts.inventory else None
        return Committed(parts, warnings, None, unchanged)
    warnings += save_inventory(connection, inventory, began, now)
    connection.execute(update(tables.state), {"inventory_digest": UNFINISHED})
    return Committed(parts, warnings, inventory.lines, describe_changes(inventory))


def finish_config(database: Database, committed: Committed, now: float) -> list[str]:
    """Do what would hold the write lock for too long, and return warnings. After a failure, call it again."""
    if committed.inventory_lines is not None:
        save_details(database, committed.inventory_lines, now)
        with database.writing() as (connection, _):
            connection.execute(update(tables.state), {"inventory_digest": committed.parts.inventory})
    with database.transaction() as connection:
        behind = committed.parts.superseded(read_policies(connection), revisions(connection))
    return [
        OLDER_HOLDS if part == "holds" else f"another replica has stored a different {part}, which stays in force"
        for part in behind
    ]


def _fleet_time(connection: Connection) -> float:
    """Return a time that has surely come, whatever this host's clock says: machines have sent evidence of it."""
    last_at = tables.senders.c.last_at
    newest: Sequence[float] = connection.scalars(select(last_at).order_by(last_at.desc()).limit(WITNESSES)).all()
    return median_high(newest) if newest else 0


def _misdated(connection: Connection, stored: Mapping[str, Sequence[Version[Any]]], now: float) -> set[str]:
    """Return the kinds whose last version was dated by a clock that was ahead, and so must be stored again.

    If machines have sent evidence from after `now`, it is the present clock that is behind, and the dates stand.
    """
    last = {kind: versions[-1] for kind, versions in stored.items() if len(versions) > 1}  # a first covers all time
    ahead = {kind for kind, version in last.items() if version.starts == version.loaded_at > now + CLOCK_SLACK}
    return ahead if ahead and _fleet_time(connection) <= now + CLOCK_SLACK else set()


def _save_policy(
    connection: Connection, config: Config, stored: Mapping[str, Sequence[Version[Any]]], misdated: set[str], now: float
) -> list[str]:
    """Store the policy and the groups if they have changed, and return warnings."""
    kind = "policy" if config.has_policy or stored["policy"] else "groups"
    if stored["policy"] and not config.has_policy and len(config.groups) == 1:
        return [POLICY_STAYS]
    new = Version(tuple(config.groups), now, config.effective_from)
    same = [version for version in stored[kind] if version._replace(loaded_at=now) == new]
    is_unchanged = bool(same) and same[-1] is stored[kind][-1]
    if is_unchanged and kind not in misdated:
        return []
    add_versions(connection, kind, len(stored[kind]), [new])
    covers_the_past = kind == "groups" or (not stored[kind] and new.effective_from is None)
    is_backdated = new.starts < start_of_day(now)  # and so before the checkpoints
    make_all_due(connection, revisions(connection), now, rebuild=covers_the_past or is_backdated)
    if same and not is_unchanged:
        return [f"this puts back the policy that was loaded at {iso(same[-1].loaded_at)}"]
    return [POLICY_STAYS] if stored["policy"] and config.inheriting else []


def _add_version(connection: Connection, kind: str, version: Version[Any], number: int, began: bool) -> None:
    """Store the next version of the holds or the waivers.

    The first version covers the past. A store that was already in use had none then, so it gets an empty one first.
    """
    needs_an_empty_past = began and number == 0
    add_versions(connection, kind, number, [Version(()), version] if needs_an_empty_past else [version])


def _save_holds(
    connection: Connection,
    holds: tuple[Hold, ...],
    stored: Sequence[Version[Hold]],
    is_misdated: bool,
    began: bool,
    now: float,
) -> None:
    """Store the next version of the holds. A clock that is behind neither backdates it nor undoes the one before."""
    at = max(now, _fleet_time(connection)) if began else now
    if len(stored) > 1 and not is_misdated:
        at = max(at, stored[-1].loaded_at + 0.001)
    _add_version(connection, "holds", Version(holds, at), len(stored), began)
    if holds == last_holds(stored) and not is_misdated:  # a hold was only left out, or put back
        note_change(connection)
    else:
        make_all_due(connection, revisions(connection), now, rebuild=not began)


def _save_waivers(
    connection: Connection,
    waivers: tuple[Waiver, ...],
    stored: Sequence[Version[Waiver]],
    is_misdated: bool,
    began: bool,
    now: float,
) -> None:
    """Store the waivers if they have changed, and queue each family that has an open finding or lost contact."""
    before = stored[-1].items if stored else ()
    if waivers == before and not is_misdated:
        return
    _add_version(connection, "waivers", Version(waivers, now), len(stored), began)
    if not began:
        make_all_due(connection, revisions(connection), now, rebuild=True)
        return
    note_change(connection)
    with_findings = select(tables.findings.c.family).where(tables.findings.c.until == FOREVER)
    gone_quiet = select(tables.installations.c.family).where(tables.installations.c.reason.in_(LOST_CONTACT))
    families = connection.scalars(with_findings.union(gone_quiet))
    enqueue(connection, dict.fromkeys(families, FOREVER), now, urgent=False)
