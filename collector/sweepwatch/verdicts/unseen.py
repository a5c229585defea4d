"""A row of the inventory is `never_seen` whenever it is listed and no installation vouches for it."""

import math
from collections.abc import Sequence

from sweepwatch.identity import Installation
from sweepwatch.identity.duplicates import with_duplicates
from sweepwatch.identity.inventory import Inventory, listed_rows, matching_rows, removed_rows
from sweepwatch.matching import Labels
from sweepwatch.policy import PolicyHistory
from sweepwatch.timeline import Description
from sweepwatch.timeline.placing import HoldCandidate, next_holds
from sweepwatch.verdicts.record import Progress, Recorder
from sweepwatch.verdicts.values import Reason, State, Status, Verdict


def judge_row(
    id: str, inventory: Inventory, vouched: Sequence[tuple[float, float]], policies: PolicyHistory, now: float
) -> tuple[Recorder, list[Verdict], float]:
    """Return its history, its verdict unless something else stands for it, and when that can next change.

    `inventory` holds this row and its duplicates, of which the first to be listed stands for the others. `vouched` are
    the times, from and until, in which an installation stood for it.
    """
    latest = max([now, *(change.at for change in policies.hold_changes), *_listing_times(inventory)])
    record, verdicts, due_at = _play_row(id, inventory, vouched, policies, latest)
    if latest == now or record.holds.phases:  # a clock that is behind must not show a held row
        return record, verdicts, due_at
    return _play_row(id, inventory, vouched, policies, now)


def _play_row(
    id: str, inventory: Inventory, vouched: Sequence[tuple[float, float]], policies: PolicyHistory, now: float
) -> tuple[Recorder, list[Verdict], float]:
    record = Recorder(Progress())
    verdicts: list[Verdict] = []
    moments = {*policies.groups.changes, *(change.at for change in policies.hold_changes)}
    moments.update(_listing_times(inventory))
    moments.update(at for interval in vouched for at in interval)
    for at in sorted(moments):
        if at > now:
            return record, verdicts, at
        rows = listed_rows(inventory, at)
        if id not in rows:
            if verdicts:  # its id still opens, and a hold goes on
                verdicts = [_never_seen(verdicts[0].installation, record, policies, at, is_listed=False)]
            continue
        of_its_machine = {row_id: rows[row_id] for row_id in with_duplicates(id, rows)}
        first_listed = min(of_its_machine, key=lambda row_id: (inventory[row_id][0].since, row_id))
        is_vouched_for = any(since <= at < until for since, until in vouched)
        if is_vouched_for or first_listed != id:
            record.holds = record.holds.ended(at)  # what stands for it is held in its place
            record.note(at, (), (), ())
            verdicts = []
        else:
            verdicts = [_never_seen(Description.of_rows(id, of_its_machine), record, policies, at, is_listed=True)]
    return record, verdicts, math.inf


def _listing_times(inventory: Inventory) -> list[float]:
    return [listing.since for listings in inventory.values() for listing in listings]


def holds_of_its_rows(
    installation: Installation, address: str, inventory: Inventory, policies: PolicyHistory, now: float
) -> dict[str, Labels]:
    """Return the holds that only its rows' past can bring to a new installation, each with what the row matched.

    The row has changed since, or has left the inventory. If the laptop has gone to another owner, the installation is
    the new owner's, and there are none. Without a row, the `address` that is signed in tells who has it.
    """
    sources = [sender.source for sender in installation.senders]
    held_by = {}
    for id in installation.rows or matching_rows(sources, removed_rows(inventory, -math.inf, now)):
        record, verdicts, _ = _play_row(id, inventory, (), policies, now)
        if not verdicts:
            continue
        row = verdicts[0].installation
        listed_labels = row.labels_for_holds() if installation.rows else []
        still_matched = {hold.name for hold in policies.holds.at(now) if any(map(hold.covers, listed_labels))}
        key, person = ("owner", row.owner) if installation.rows else ("user.email", address)
        for phase in record.holds.held:
            people_then = [one.lower() for one in phase.joined_by[key]]
            has_changed_hands = any(people_then) and person and person.lower() not in people_then
            if phase.name not in still_matched and not has_changed_hands:
                held_by[phase.name] = phase.joined_by
    return held_by


def _never_seen(machine: Description, record: Recorder, policies: PolicyHistory, at: float, is_listed: bool) -> Verdict:
    """Record the row's state from that time on, and return it as a verdict."""
    group, holds = policies.group_or_preserving(machine.labels(), machine.labels_for_holds(), at), record.holds
    # A store's first rows are listed from the beginning of time, but no hold on them began before it was loaded.
    holds_have_begun = bool(policies.hold_changes) and policies.hold_changes[0].at <= at
    if holds_have_begun and (is_listed or holds.names):
        holds = next_holds(HoldCandidate(machine, holds, group.policy.grace_days), (), policies, at)
    if holds.released_at is not None:  # it has never shown the long period, so there is nothing to wait for
        holds = holds.ended(at)
    record.holds = holds
    retired = not is_listed and not holds.names
    state = State(machine, group.name, Status.UNVERIFIED, Reason.NEVER_SEEN, retired=retired)
    state = state._replace(holds=holds.names, hidden=holds.hidden)
    record.note(at, () if retired else (state,), (), ())
    return Verdict(*state)
