"""What judging gives."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

from sweepwatch.evidence import Exposure, Fact
from sweepwatch.policy import Waiver
from sweepwatch.rules import FindingTotals, FixBy, Severity
from sweepwatch.timeline import Description
from sweepwatch.times import FOREVER, MINUTE

T = TypeVar("T")

# For how long messages, metrics and reports wait for a session that may still sweep. A terminal sweeps 10 minutes after
# its first prompt, or after 20 if its user was typing then or the last sweep was under a day ago.
SWEEP_WAIT = 25 * MINUTE


class Status(StrEnum):
    """Worst first."""

    FAILING = "failing"
    WAIVED = "waived"
    UNVERIFIED = "unverified"
    IDLE = "idle"
    PASSING = "passing"


class Reason(StrEnum):
    """Why an installation is unverified, or idle."""

    NO_SWEEP_YET = "no_sweep_yet"
    CLIENT_TOO_OLD = "client_too_old"
    NEVER_SEEN = "never_seen"
    MANAGED_UNPROVEN = "managed_unproven"
    POLICY_CHANGED = "policy_changed"
    SHARED_ID = "shared_id"
    NOT_REPORTING = "not_reporting"
    INTERNAL_ERROR = "internal_error"
    CONFIRMED = "confirmed"
    NOT_HEARD = "not_heard"
    RENAMED = "renamed"


IDLE_REASONS = (Reason.CONFIRMED, Reason.NOT_HEARD, Reason.RENAMED)
UNVERIFIED_REASONS = tuple(reason for reason in Reason if reason not in IDLE_REASONS)
LOST_CONTACT = (Reason.NOT_HEARD, Reason.NOT_REPORTING)
LOST_CONTACT_RULE = "lost_contact"  # what waivers and webhooks call a lost machine, in place of a rule's name


class Managed(StrEnum):
    """Whether managed settings set the period, whatever the policy requires."""

    MANAGED = "managed"
    NOT_MANAGED = "not_managed"
    UNPROVEN = "unproven"


class ClosedBy(StrEnum):
    """Why a finding closed."""

    FIX = "fix"  # the machine was put right
    POLICY = "policy"  # the policy changed, or the machine's group did
    OTHER = "other"


class Finding(NamedTuple):
    """One fault of one machine, from its opening to its close. Its history is a run of *phases* with one `key`."""

    rule: str
    reason: str | None
    severity: Severity
    since: float  # when it opened, whatever the reason was then
    message: str
    evidence: Fact
    group: str
    totals: FindingTotals
    waiver: Waiver | None = None
    awaits_sweep: bool = False  # a session under way may still close it, so it does not count yet
    fix_by: FixBy = FixBy.ADMIN
    explained_by: str | None = None  # the rule of the open finding that is its cause
    closed_by: ClosedBy | None = None  # only on the last phase of a finding that has closed
    waits_until: float = 0  # the end of its wait for a session's sweep, if it has had one
    first_reason: str | None = None  # that it opened with, once that has changed

    @property
    def key(self) -> tuple[str, float, str]:
        """What its phases have in common, and no other finding of the machine has."""
        return self.rule, self.since, (self.reason or "") if self.first_reason is None else self.first_reason


class State(NamedTuple):
    """The part of a verdict whose history is kept. Its status leaves out the findings that still await a sweep."""

    installation: Description
    group: str
    status: Status
    reason: Reason | None = None
    ephemeral: bool = False
    retired: bool = False
    holds: tuple[str, ...] = ()
    hidden: bool = False  # from all but the readers of holds
    management: Managed = Managed.UNPROVEN
    lost: bool = False  # contact has been lost for long enough to raise a ticket, and no waiver quiets that


class Interval(NamedTuple, Generic[T]):
    """A time in which something held."""

    value: T
    since: float
    until: float = FOREVER


class Verdict(NamedTuple):
    """It starts with the fields of a State."""

    installation: Description
    group: str
    status: Status
    reason: Reason | None = None
    ephemeral: bool = False
    retired: bool = False
    holds: tuple[str, ...] = ()
    hidden: bool = False
    management: Managed = Managed.UNPROVEN
    lost: bool = False
    findings: tuple[Finding, ...] = ()  # the leading cause first, which is one of the worst
    quiet_finding: Finding | None = None  # once nothing arrives: the worst that was open when the last did
    next_step: str | None = None  # what to do on this machine about its `reason`
    lost_waiver: Waiver | None = None  # that excuses its lost contact
    sweeps: int = 0
    period_days: int | None = None
    managed: bool = False
    managed_days: int | None = None  # what managed settings say, which the last sweep may not have used yet
    files_past_cutoff: int | None = None  # by the latest complete sweep
    sweep_errors: int | None = None
    version: str | None = None
    exposure: Mapping[str, Exposure] | None = None  # by the last scan
    last_sweep_at: float | None = None  # an event of any result, or the marker
    last_complete_at: float | None = None
    last_scan_at: float | None = None
    last_active_at: float | None = None
    last_seen_at: float | None = None

    @property
    def rank(self) -> int:
        """A number that sorts worst first: by status, then by severity, and then those with a name."""
        worst = self.findings[0].severity if self.findings and not self.findings[0].waiver else Severity.INFO
        nameless = 0 if self.installation.host else 1
        return list(Status).index(self.status) * 100 + list(Severity).index(worst) * 10 + nameless
