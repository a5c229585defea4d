"""Trying a configuration on the past, in a scratch copy of the store.

The holds are never tried: the stored ones stay, whatever the file says. Otherwise a file could release a held machine
into an ordinary report.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import delete, exists, select, update

from sweepwatch.config import Config
from sweepwatch.errors import Problem
from sweepwatch.judge.commands import catch_up, judged, rejudge, scratch_copy
from sweepwatch.policy import Version, unreleased
from sweepwatch.reports.holds.hidden import Hidden
from sweepwatch.reports.span import Span
from sweepwatch.store import Database, tables
from sweepwatch.store.configuration.policies import add_versions, read_policies, read_versions
from sweepwatch.store.configuration.save import Parts, save_config
from sweepwatch.store.database import batched, revisions
from sweepwatch.store.encoding import decode
from sweepwatch.store.sealing.seal import present_seal

TRIED_PARTS = ("policy", "waivers", "inventory")


class Trial(NamedTuple):
    store: Database  # judged. It is the store itself if the file changes nothing
    changed: list[str]  # the parts that are being tried
    hidden: Hidden  # those that the store itself hides in the range
    seal: str | None = None  # the store's, since a copy's would never verify
    ignores_holds: bool = False  # whether the file has holds that are not the stored ones


@contextmanager
def trying(database: Database, config: Config | None, span: Span | None, *, sees_holds: bool) -> Iterator[Trial]:
    """Give the store as the file would have judged it. Without a `span`, only the present is asked about."""
    with judged(database) as store:
        if config is None:
            yield Trial(store, [], Hidden())
            return
        with store.reading() as connection:
            config = config.over(read_policies(connection))
        trial = Trial(store, differences(store, config), Hidden(), ignores_holds=has_other_holds(store, config))
        if not trial.changed:
            yield trial
            return
        if sees_holds and "inventory" in trial.changed:
            raise Problem("another inventory could change who was held, so it can't be tried with held machines")
        with store.reading() as connection:
            trial.hidden.add_from(connection, span or Span(time.time(), time.time()))
            seal = present_seal(connection)
        with scratch_copy(store) as scratch:
            apply(scratch, config, time.time())
            catch_up(scratch)
            _hide(scratch, trial.hidden)
            yield trial._replace(store=scratch, seal=seal)


def _hide(scratch: Database, hidden: Hidden) -> None:
    """Under another policy or inventory, the copy may fail to hide a machine that the store hides."""
    verdicts, installations = tables.verdicts.c, tables.installations.c
    with scratch.transaction() as connection:
        every_verdict = connection.execute(select(verdicts.id, verdicts.body).execution_options(yield_per=500))
        ids = [id for id, body in every_verdict if decode(body).installation in hidden]
        for batch in batched(ids):
            connection.execute(update(tables.installations).where(installations.id.in_(batch)), {"hidden": True})


def differences(database: Database, config: Config) -> list[str]:
    """Return the parts that the file has, that can be tried, and that are not the stored ones."""
    parts = Parts.of(config)
    with database.reading() as connection:
        stored = read_policies(connection)
        different = parts.superseded(stored, revisions(connection))
    is_first_policy = not stored.groups.versions and tuple(config.groups) != tuple(stored.ungoverned)
    if is_first_policy:
        different.append("policy")
    return [name for name in TRIED_PARTS if name in different and getattr(parts, name)]


def has_other_holds(database: Database, config: Config) -> bool:
    with database.reading() as connection:
        stored = read_policies(connection).present_holds
    is_placed = any(hold not in stored for hold in unreleased(config.holds))
    released = {hold.name for hold in config.holds if hold.released}
    return is_placed or any(hold.name in released for hold in stored)


def apply(scratch: Database, config: Config, now: float) -> None:
    """Make the parts that differ hold for all time, or the policy from its `effective_from`."""
    changed = differences(scratch, config)
    config = replace(config, effective_from=config.effective_from or 0, holds=())
    # `save_config` stores only what differs from the parts that it is told were loaded before.
    as_if_loaded = Parts.of(config)
    if "policy" in changed:
        as_if_loaded = as_if_loaded._replace(policy=None)
    if "inventory" in changed:
        as_if_loaded = as_if_loaded._replace(inventory="another")
    save_config(scratch, config, now, loaded=as_if_loaded)

    with scratch.transaction() as connection:
        if "waivers" in changed:
            number = len(read_versions(connection)["waivers"])
            add_versions(connection, "waivers", number, [Version(config.waivers, now, 0)])
        if "inventory" in changed:  # keep only the newest version of each row, and date it before all evidence
            rows, later = tables.inventory, tables.inventory.alias().c
            connection.execute(delete(rows).where(exists().where(later.id == rows.c.id, later.number > rows.c.number)))
            connection.execute(update(rows), {"since": 0})
    rejudge(scratch, now)
