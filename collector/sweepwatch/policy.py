"""What machines are held to, and since when."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, Literal, NamedTuple, TypeVar

from sweepwatch.matching import Labels, Match, matches, matches_person
from sweepwatch.text import in_days

DEFAULT_GROUP = "default"
T = TypeVar("T")


@dataclass(frozen=True)
class Policy:
    min_days: int | None = None
    max_days: int | None = None
    require_managed: bool = False
    allow_default: bool = False
    expect_telemetry: bool = True
    silent_after_days: int = 3
    grace_days: int = 7
    idle_after_days: int = 7
    lost_after_days: int = 21
    retire_after_days: int = 90
    preserve: bool = False
    max_text_age_days: int | None = None
    text_kinds: tuple[str, ...] | None = None  # None is every kind

    def too_short(self, days: int | None) -> bool:
        return days is not None and self.min_days is not None and days < self.min_days

    def too_long(self, days: int | None) -> bool:
        return days is not None and self.max_days is not None and days > self.max_days

    def refuses_default(self, used_default: bool | None) -> bool:
        return bool(used_default) and not self.allow_default

    def accepts(self, days: int | None, used_default: bool | None) -> bool:
        return not (self.too_long(days) or self.too_short(days) or self.refuses_default(used_default))

    def describe_period(self) -> str:
        if self.min_days is None:
            return "any period" if self.max_days is None else f"at most {in_days(self.max_days)}"
        if self.max_days is None:
            return f"at least {in_days(self.min_days)}"
        longest = in_days(self.max_days)
        return longest if self.min_days == self.max_days else f"{self.min_days:,} to {longest}"

    def under_hold(self, min_period_days: int) -> "Policy":
        """Return this policy as a hold changes it. A hold never shortens what a group preserves."""
        if self.preserve and self.min_days is not None:
            min_period_days = max(min_period_days, self.min_days)
        return replace(self, min_days=min_period_days, max_days=None, preserve=True, max_text_age_days=None)

    def after_hold(self, min_period_days: int) -> "Policy":
        """Return this policy as it is for `grace_days` after a hold's release."""
        return _PolicyAfterHold(**vars(replace(self, max_text_age_days=None)), hold_min_days=min_period_days)


@dataclass(frozen=True)
class _PolicyAfterHold(Policy):
    """A policy that accepts a released hold's long period beside its own."""

    hold_min_days: int = 0

    def too_long(self, days: int | None) -> bool:
        is_the_holds = days is not None and days >= self.hold_min_days
        return super().too_long(days) and not is_the_holds


@dataclass(frozen=True)
class Group:
    name: str = DEFAULT_GROUP
    match: Match = field(default_factory=dict)
    policy: Policy = Policy()
    ephemeral: bool = False


@dataclass(frozen=True)
class Waiver:
    match: Match
    owner: str
    reason: str
    expires: float
    rule: str | None = None  # None waives every rule
    starts: float | None = None


@dataclass(frozen=True)
class Hold:
    """A legal hold. It lies over the group of each machine that it covers."""

    name: str
    match: Match
    min_period_days: int
    exceptions: Match = field(default_factory=dict)  # the key `except`
    released: str | None = None  # why it has ended
    left_out: bool = field(default=False, compare=False)  # of the file that was loaded last

    def fits(self, labels: Labels) -> bool:
        return matches_person(self.match, labels)

    def excepts(self, labels: Labels) -> bool:
        return bool(self.exceptions) and matches(self.exceptions, labels)

    def covers(self, labels: Labels) -> bool:
        return self.fits(labels) and not self.excepts(labels)


class HoldChange(NamedTuple):
    """A decision about a hold. A released one has no text if format 0004 ended it by leaving it out."""

    at: float
    kind: Literal["placed", "changed", "released"]
    hold: Hold
    before: Hold | None = None


class Version(NamedTuple, Generic[T]):
    """One loading of the groups, the waivers or the holds."""

    items: Sequence[T]
    loaded_at: float = 0
    effective_from: float | None = None

    @property
    def starts(self) -> float:
        return self.loaded_at if self.effective_from is None else self.effective_from


class Versions(Generic[T]):
    """Which version was in force when. Each replaces whatever was to hold from its start on.

    The first covers all the time before it. If it names its start, `before` holds until then.
    """

    def __init__(self, versions: Sequence[Version[T]], before: Sequence[T]) -> None:
        self.versions = versions
        first_covers_the_past = bool(versions) and versions[0].effective_from is None
        first, *later = versions if first_covers_the_past else [Version(before), *versions]
        self.in_force = [first]
        self.changes: list[float] = []  # when each of `in_force` but the first took over
        for version in later:
            while self.changes and self.changes[-1] >= version.starts:
                del self.changes[-1], self.in_force[-1]
            self.changes.append(version.starts)
            self.in_force.append(version)

    def at(self, when: float) -> Sequence[T]:
        return self.in_force[bisect_right(self.changes, when)].items

    def every_item(self) -> list[T]:
        """Return the items of all versions, past ones included."""
        return [item for version in self.versions for item in version.items]


class PolicyHistory:
    """Every version of the policy, the waivers and the holds.

    A version of the policy is its groups, in the order they are tried; the last is the default group. `ungoverned`
    are the groups while there is no policy.
    """

    def __init__(
        self,
        policies: Sequence[Version[Group]] = (),
        waivers: Sequence[Version[Waiver]] = (),
        ungoverned: Sequence[Group] = (Group(),),
        holds: Sequence[Version[Hold]] = (),
    ) -> None:
        self.groups = Versions(policies, ungoverned)
        self.waivers = Versions(waivers, ())
        self.holds = Versions([version._replace(items=unreleased(version.items)) for version in holds], ())
        self.hold_changes = list(_hold_changes(Versions(holds, ())))  # oldest first
        self.ungoverned = ungoverned
        self.changes = sorted({*self.groups.changes, *self.waivers.changes, *self.holds.changes})

    @property
    def present_holds(self) -> Sequence[Hold]:
        """The holds in force by the last decision, whatever the clock says."""
        return self.holds.in_force[-1].items

    def hold_changes_at(self, when: float) -> dict[str, HoldChange]:
        """Return the decisions of exactly that moment, by the hold's name."""
        return {change.hold.name: change for change in self.hold_changes if change.at == when}

    @property
    def matched(self) -> set[str]:
        """The attribute names that the groups, waivers and holds of any version match on."""
        every_match = [group.match for group in (*self.ungoverned, *self.groups.every_item())]
        every_match += [waiver.match for waiver in self.waivers.every_item()]
        for hold in self.holds.every_item():
            every_match += [hold.match, hold.exceptions]
        return {name for match in every_match for name in match}

    def group(self, labels: Labels, when: float, relatives: Sequence[Labels] = ()) -> Group:
        """Return the first group that matches. One that matches a relative counts too, unless it is for runners."""
        *named, default = self.groups.at(when)
        for group in named:
            candidates = [labels] if group.ephemeral else [labels, *relatives]
            if any(matches(group.match, candidate) for candidate in candidates):
                return group
        return default

    def group_or_preserving(
        self, labels: Labels, labels_for_holds: Sequence[Labels], when: float, relatives: Sequence[Labels] = ()
    ) -> Group:
        """Return the group of these labels, unless one that preserves fits the others, such as a row that has gone."""
        group = self.group(labels, when, relatives)
        others = [self.group(other, when) for other in labels_for_holds if other != labels]
        return next((candidate for candidate in (group, *others) if candidate.policy.preserve), group)


def unreleased(holds: Sequence[Hold]) -> tuple[Hold, ...]:
    return tuple(hold for hold in holds if not hold.released)


def _hold_changes(versions: Versions[Hold]) -> Iterator[HoldChange]:
    in_force: dict[str, Hold] = {}
    for version in versions.in_force:
        earlier, in_force = in_force, {hold.name: hold for hold in unreleased(version.items)}
        for name, hold in in_force.items():
            if hold != earlier.get(name):
                yield HoldChange(version.starts, "changed" if name in earlier else "placed", hold, earlier.get(name))
        listed = {hold.name: hold for hold in version.items}
        for name, before in earlier.items():
            if name not in in_force:
                yield HoldChange(version.starts, "released", listed.get(name, before), before)


def policy_of(groups: Sequence[Group], name: str | None) -> Policy:
    """Return the policy of the named group, or of the default group if that one is gone."""
    for group in groups:
        if group.name == name:
            return group.policy
    return groups[-1].policy
