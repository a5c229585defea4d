"""When each waiver was in force."""

from typing import NamedTuple

from sweepwatch.formats.config_text import last_day
from sweepwatch.matching import Labels, matches
from sweepwatch.policy import Versions, Waiver
from sweepwatch.times import iso
from sweepwatch.verdicts import LOST_CONTACT_RULE, Interval


class WaiverRow(NamedTuple):
    """One unbroken time in which a waiver was in the configuration, unchanged."""

    number: int
    waiver: Waiver
    recorded_at: float
    since: float  # 0 if it covers all the time before it
    removed_at: float | None = None  # before it expired
    successor: Waiver | None = None  # that took its place at that moment, for the same machines and rule

    @property
    def until(self) -> float:
        return self.removed_at or self.waiver.expires

    @property
    def ending(self) -> str:
        if self.removed_at is None:
            return f"until {last_day(self.waiver.expires)}"
        if self.successor is None:
            return f"withdrawn {iso(self.removed_at)}"
        change = "extended" if self.successor.expires > self.waiver.expires else "changed"
        return f"{change} {iso(self.removed_at)} to last until {last_day(self.successor.expires)}"


class WaiverHistory:
    """Each time that each waiver was put in, as far as was known at `end`."""

    def __init__(self, versions: Versions[Waiver], end: float) -> None:
        self.rows: list[WaiverRow] = []
        current: list[WaiverRow] = []
        for at, version in zip([0, *versions.changes], versions.in_force, strict=True):
            if at > end:
                break
            kept = [row for row in current if row.waiver in version.items]
            added = [waiver for waiver in version.items if all(waiver != row.waiver for row in kept)]
            for row in current:
                if row not in kept and at < row.waiver.expires:
                    alike = (new for new in added if (new.match, new.rule) == (row.waiver.match, row.waiver.rule))
                    self.rows[row.number] = row._replace(removed_at=at, successor=next(alike, None))
            current = kept
            for waiver in added:
                current.append(WaiverRow(len(self.rows), waiver, version.loaded_at, max(at, waiver.starts or 0)))
                self.rows.append(current[-1])

    def covering(self, cover: Interval[Waiver | None]) -> WaiverRow | None:
        """Return the row behind one part of a finding's coverage."""
        if cover.value is None:
            return None
        return next(
            (row for row in reversed(self.rows) if row.waiver == cover.value and row.since <= cover.since), None
        )

    def of_lost_contact(self, labels: Labels, at: float) -> WaiverRow | None:
        """Return a waiver that excuses a machine's silence at that time. One for another rule does not."""
        for row in self.rows:
            is_in_force = row.waiver.rule in (None, LOST_CONTACT_RULE) and row.since <= at < row.until
            if is_in_force and matches(row.waiver.match, labels):
                return row
        return None
