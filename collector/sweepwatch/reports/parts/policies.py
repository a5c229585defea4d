"""The versions of the policy, the holds and the waivers that bear on a report."""

from collections.abc import Collection
from typing import NamedTuple

from sweepwatch.matching import matches
from sweepwatch.policy import Group, Hold, Waiver
from sweepwatch.reports.audit import Audit
from sweepwatch.reports.waivers import WaiverRow
from sweepwatch.times import FOREVER


class PolicyRow(NamedTuple):
    """One group in one version of the policy."""

    number: int  # 0 while there was no policy
    since: float | None  # None if it covers all the time before it
    until: float | None  # None if it held to the end
    replaced: bool  # before it ever held
    loaded_at: float
    backdated: bool  # it judges some of the range from before it was loaded
    group: Group


class HoldRow(NamedTuple):
    """An unbroken time in which a hold was in the configuration, unchanged."""

    hold: Hold
    since: float
    until: float | None = None  # None if it held to the end
    released: str | None = None  # why, if it was released then


def policy_rows(audit: Audit) -> list[PolicyRow]:
    """Return the versions that held in the range, and any that a backdated one replaced."""
    history, span, groups = audit.policies.groups, audit.span, _groups_to_show(audit)
    bounds = [0, *history.changes, FOREVER]
    in_force = {id(version): (bounds[index], bounds[index + 1]) for index, version in enumerate(history.in_force)}
    numbered = list(enumerate(history.versions, 1))
    if not history.in_force[0].loaded_at:
        numbered.insert(0, (0, history.in_force[0]))

    first_heard, rows = min(audit.tally.first_heard, span.end), []
    for number, version in numbered:
        since, until = in_force.get(id(version), (version.starts, FOREVER))
        if not span.touches(since, until):
            continue
        replaced = id(version) not in in_force
        judges_from = max(since, span.start, first_heard)
        backdated = not replaced and judges_from < min(version.loaded_at, until, span.end)
        ended = until if until <= span.end else None
        for group in version.items:
            if not groups or group.name in groups:
                rows.append(PolicyRow(number, since or None, ended, replaced, version.loaded_at, backdated, group))
    return rows


def _groups_to_show(audit: Audit) -> Collection[str]:
    """An empty result stands for all."""
    return audit.tally.groups_seen if audit.is_proof else audit.subject.groups


def hold_rows(audit: Audit) -> list[HoldRow]:
    """Return the terms of the holds that were in force in the range, and that the report may show."""
    if not audit.subject.sees_holds:
        return []
    ended: list[HoldRow] = []
    ongoing: dict[str, HoldRow] = {}
    for at, kind, hold, _ in audit.policies.hold_changes:
        is_first_placing = at == audit.policies.holds.in_force[0].starts  # which covers older evidence too
        if (at > audit.span.end and not is_first_placing) or audit.subject.hold not in (None, hold.name):
            continue
        if hold.name in ongoing:
            ended.append(ongoing.pop(hold.name)._replace(until=at, released=hold.released))
        if kind != "released":
            ongoing[hold.name] = HoldRow(hold, at)
    rows = [row for row in (*ended, *ongoing.values()) if (row.until or FOREVER) > audit.span.start]
    return sorted(rows, key=lambda row: (row.hold.name, row.since))


def waiver_rows(audit: Audit) -> list[WaiverRow]:
    """Return those that were in force at some time in the range."""
    rows = []
    for row in audit.waivers.rows:
        was_in_force = row.since < row.until and audit.span.touches(row.since, row.until)
        if was_in_force and (audit.tally.waiver_users[row.number] or _shows_unused(row.waiver, audit)):
            rows.append(row)
    return rows


def _shows_unused(waiver: Waiver, audit: Audit) -> bool:
    """Only a report on the whole fleet lists an unused waiver, and not one that would name a held machine."""
    if audit.subject.groups or audit.is_proof:
        return False
    return not any(matches(waiver.match, installation.last_labels()) for installation in audit.left_out)
