"""The configuration, once read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from sweepwatch.listings import InventoryLine
from sweepwatch.policy import Group, Hold, PolicyHistory, Version, Waiver

MIB = 1024 * 1024
IDENTITY_ATTRIBUTES = frozenset({"user.id", "host.name"})
SENT = ("host.name", "host.id", "host.serial", "user.id", "user.email")  # also by machines that no row lists


class Limits(NamedTuple):
    request_bytes: int = 20 * MIB
    request_records: int = 100_000
    attribute_length: int = 512
    concurrent_requests: int = 2_000
    concurrent_bytes: int = 200 * MIB
    request_seconds: int = 30
    installations: int = 500_000
    installation_series: int = 25_000


@dataclass(frozen=True)
class Storage:
    keep_days: int = 400
    keep_ephemeral_days: int = 7


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)  # it is a secret
    severity: str = "warning"  # the least that is announced
    groups: tuple[str, ...] = ()  # empty for all
    seals: bool = False  # whether it also gets the daily seal
    holds: bool = False  # whether it gets the findings of held machines, in place of all others
    format: str = "json"  # or "teams"


class InventoryExport(NamedTuple):
    """One entry under `inventory`."""

    path: Path
    columns: Mapping[str, str] = {}  # the heading that the entry names for a field, such as "serial"
    date_order: str | None = None


class InventorySummary(NamedTuple):
    """How one export was read."""

    path: Path
    rows: int
    headings: Sequence[str]
    sources: Mapping[str, Sequence[str]]  # for each field, the headings that it is read from
    matched: Sequence[str]  # the names in groups, waivers and holds that are columns of it


@dataclass(frozen=True)
class SignIn:
    """Whose JWTs are trusted, and who may read. An entry of a list is a group's name, or a glob on the address."""

    issuer: str
    audience: str
    jwks_url: str
    header: str = "Authorization"
    readers: Sequence[str] = ()
    hold_readers: Sequence[str] = ()
    contact: str | None = None  # whom a person without access should ask


@dataclass(frozen=True)
class Config:
    groups: Sequence[Group] = (Group(),)  # in the order they are tried; the last is the default group
    has_policy: bool = False
    # Without a top-level `policy`: by each group's name, the fields of Policy that it sets itself.
    inheriting: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, compare=False)
    effective_from: float | None = None
    waivers: Sequence[Waiver] = ()
    holds: Sequence[Hold] = ()
    inventory_exports: Sequence[InventoryExport] = ()
    inventory_lines: Sequence[InventoryLine] | None = None  # of all exports, once they are read
    inventory_summaries: Sequence[InventorySummary] = field(default=(), compare=False)
    notify: Sequence[Webhook] = ()
    public_url: str | None = None  # where people reach the pages, for links in notifications
    keep_attributes: Sequence[str] = ()
    ingest_tokens_file: Path | None = None
    read_tokens_file: Path | None = None
    hold_tokens_file: Path | None = None
    sign_in: SignIn | None = None
    limits: Limits = field(default_factory=Limits)
    storage: Storage = Storage()
    notes: Sequence[str] = field(default=(), compare=False)  # not mistakes, but worth telling
    hold_notes: Sequence[str] = field(default=(), compare=False)  # those that quote a hold, and are never logged

    def over(self, stored: PolicyHistory) -> "Config":
        """Return what this file means for a store. If it has groups but no `policy`, they inherit the stored one."""
        if not self.inheriting or not stored.groups.versions:
            return self
        last = stored.groups.versions[-1].items[-1].policy
        groups = [replace(group, policy=replace(last, **self.inheriting.get(group.name, {}))) for group in self.groups]
        return replace(self, groups=groups)

    def still_matched(self, stored: PolicyHistory) -> set[str]:
        """Return the names that the store goes on matching, though this file may be silent on them."""
        holds = stored.holds.in_force[-1].items
        is_silent_on_groups = not self.has_policy and not self.inheriting
        groups = stored.groups.in_force[-1].items if is_silent_on_groups and stored.groups.versions else ()
        return PolicyHistory([Version(groups)], holds=[Version(holds)]).matched

    @property
    def running_holds(self) -> list[Hold]:
        return [hold for hold in self.holds if not hold.released]

    @cached_property
    def policies(self) -> PolicyHistory:
        """Return this configuration as a history in which it has always held."""
        return PolicyHistory([Version(self.groups)], [Version(self.waivers)], holds=[Version(self.holds)])

    @cached_property
    def kept_attributes(self) -> frozenset[str]:
        return self.allow_list(self.policies)

    def allow_list(self, stored: PolicyHistory) -> frozenset[str]:
        """Return the attributes to keep. The id and the host are not among them, since they identify the sender."""
        names = {"user.email", *stored.matched, *self.policies.matched, *self.keep_attributes}
        return frozenset(names) - IDENTITY_ATTRIBUTES
