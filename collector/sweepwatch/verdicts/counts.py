"""Many verdicts in figures, as the store counts a fleet's and a scan its own."""

from collections.abc import Sequence
from typing import NamedTuple


class Cohort(NamedTuple):
    """Live installations that are alike in all that comes before `size`."""

    ephemeral: bool
    group: str
    status: str
    reason: str | None
    period_days: int | None
    management: str
    lost: bool  # they are due a ticket for having lost contact
    size: int
    active: int  # in the past day, on a release that reports sweeps
    swept: int
    files_past_cutoff: float | None  # these two are sums over their latest complete sweeps, or None if nothing tells
    sweep_errors: float | None


class FindingCount(NamedTuple):
    """Open findings that are alike."""

    group: str
    rule: str
    reason: str
    severity: str
    waived: bool
    size: int


class TextTotal(NamedTuple):
    group: str
    kind: str
    files: float
    bytes: float
    oldest_at: float | None


class Named(NamedTuple):
    """One installation, with each finding's rule, reason and severity, and whether it is waived."""

    id: str
    host: str
    group: str
    status: str
    last_sweep_at: float | None
    last_scan_at: float | None
    period_days: int | None
    findings: Sequence[tuple[str, str, str, bool]]
