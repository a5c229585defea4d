"""(evidence, policy, now) -> each installation's status and findings, past and present. No I/O and no clock."""

from sweepwatch.verdicts.values import (
    LOST_CONTACT,
    LOST_CONTACT_RULE,
    SWEEP_WAIT,
    ClosedBy,
    Finding,
    Interval,
    Managed,
    Reason,
    State,
    Status,
    Verdict,
)

__all__ = [
    "LOST_CONTACT",
    "LOST_CONTACT_RULE",
    "SWEEP_WAIT",
    "ClosedBy",
    "Finding",
    "Interval",
    "Managed",
    "Reason",
    "State",
    "Status",
    "Verdict",
]
