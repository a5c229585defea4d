"""The sums that the fleet's page shows."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sweepwatch.policy import Group, Hold, PolicyHistory
from sweepwatch.store.queries.overview import HoldCount, StatusCount
from sweepwatch.verdicts import LOST_CONTACT, Status


class Breakdown:
    """Counts of some installations."""

    def __init__(self, tallies: Iterable[StatusCount], groups: Mapping[str, Group]) -> None:
        self.statuses = Counter[str]()  # without runners, since a burst of CI runs would swamp the laptops
        self.runners = Counter[str]()  # by status
        self.unverified = Counter[str | None]()  # by reason
        self.lost_contact = Counter[str | None]()  # by reason, without runners
        self.management = Counter[str]()  # without runners
        self.periods = Counter[int | None]()  # None is an unknown period
        self.refused_periods = Counter[int | None]()
        for tally in tallies:
            self._add(tally, groups.get(tally.group))
        self.size = self.periods.total()
        self.on_period = self.size - self.periods[None] - self.refused_periods.total()

    def _add(self, tally: StatusCount, group: Group | None) -> None:
        statuses = self.runners if tally.ephemeral else self.statuses
        statuses[tally.status] += tally.size
        self.periods[tally.period_days] += tally.size
        if tally.status == Status.UNVERIFIED:
            self.unverified[tally.reason] += tally.size
        if not tally.ephemeral:
            self.management[tally.management] += tally.size
        if tally.reason in LOST_CONTACT and not tally.ephemeral:
            self.lost_contact[tally.reason] += tally.size
        if group:
            policy = group.policy.under_hold(tally.hold_days) if tally.hold_days else group.policy
            if not policy.accepts(tally.period_days, used_default=False):
                self.refused_periods[tally.period_days] += tally.size


class Chart:
    """The fleet's past days: a line for the share that was verified, and bars for the rest.

    The line is drawn in a box that is 100 units high, and DAY_WIDTH units wide for each day.
    """

    DAY_WIDTH = 10

    def __init__(self, days: range, statuses: Sequence[Counter[str]]) -> None:
        self.days, self.statuses = days, statuses
        self.tallest_bar = max(1, *(counts.total() - counts[Status.PASSING] for counts in statuses))
        shares = {
            position: 100 * counts[Status.PASSING] / counts.total()
            for position, counts in enumerate(statuses)
            if counts.total()
        }
        self.lowest = min(int(min(shares.values(), default=0)) // 10 * 10, 90)  # the share at the foot of the scale
        self.points = [
            ((position + 0.5) * self.DAY_WIDTH, round(100 * (100 - share) / (100 - self.lowest), 1))
            for position, share in shares.items()
        ]


class HoldSummary(NamedTuple):
    name: str
    min_period_days: int | None  # None once the hold has been removed
    counts: HoldCount | None  # None if it has no machine


def hold_rows(in_force: Sequence[Hold], counts: Mapping[str, HoldCount]) -> list[HoldSummary]:
    """List each hold that is in force or still hides a machine. One with a failing machine, or with none, is first."""
    minimums = {hold.name: hold.min_period_days for hold in in_force}
    rows = [HoldSummary(name, minimums.get(name), counts.get(name)) for name in sorted({*minimums, *counts})]
    return sorted(rows, key=lambda row: row.counts is not None and not row.counts.failing)


def percent(part: int, whole: int) -> int:
    """Round down, so that 100 means all."""
    return 100 * part // whole if whole else 0


def period_changed_at(policies: PolicyHistory, now: float, group_name: str) -> float | None:
    """Return when the period last changed for that group, or for any group if the name is blank."""
    periods = [
        {group.name: group.policy.describe_period() for group in version.items if group_name in ("", group.name)}
        for version in policies.groups.in_force
    ]
    changed_at = None
    for at, before, after in zip(policies.groups.changes, periods, periods[1:], strict=False):
        if at <= now and any(before[name] != after[name] for name in before.keys() & after.keys()):
            changed_at = at
    return changed_at
