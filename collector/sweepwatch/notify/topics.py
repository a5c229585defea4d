"""What a webhook can be told is wrong with a machine: each open finding, and its lost contact."""

from typing import NamedTuple

from sweepwatch.evidence import Scan, Sweep
from sweepwatch.notify.notices import NoticeKey, machine_fields
from sweepwatch.notify.webhooks import Subscription
from sweepwatch.rules import FixBy, Severity
from sweepwatch.store.encoding import to_json
from sweepwatch.store.judging.results import Result
from sweepwatch.times import iso_day
from sweepwatch.verdicts import LOST_CONTACT_RULE, Finding, Reason, Verdict
from sweepwatch.verdicts.explanations import EXPLANATIONS


class Topic(NamedTuple):
    key: NoticeKey
    reason: str | None
    severity: Severity
    group: str
    waived: bool
    fix_by: FixBy
    message: str
    opened_at: float
    changed_at: float  # in any way
    waits_until: float = 0  # for a session's sweep
    long_period_days: int = 0  # if the period is too long

    def level(self, webhook: Subscription) -> int:
        """Return how much it matters to the webhook: 0 if it is waived, or the webhook does not ask for it."""
        return 0 if self.waived else webhook.level(self.severity, self.group)

    def body(self, verdict: Verdict) -> str:
        what = {"rule": self.key.rule, "reason": self.reason, "severity": self.severity}
        advice = {"fix_by": self.fix_by, "message": self.message}
        return to_json(machine_fields(verdict.installation, self.group) | what | advice)


def topics_of(result: Result, verdict: Verdict) -> list[Topic]:
    """Return them with the leading cause first."""
    topics = [_of_finding(result, verdict, finding) for finding in verdict.findings]
    if verdict.lost or verdict.lost_waiver:
        topics.append(_of_lost_contact(result, verdict))
    return topics


def _of_finding(result: Result, verdict: Verdict, finding: Finding) -> Topic:
    id, evidence = verdict.installation.id, finding.evidence
    phases = (phase for phase in result.records[id].phases.ongoing if phase.value.key == finding.key)
    is_too_long = finding.reason == "too_long"
    return Topic(
        key=NoticeKey(result.claim.id, id, finding.rule, finding.reason or ""),
        reason=finding.reason,
        severity=finding.severity,
        group=finding.group,
        waived=finding.waiver is not None,
        fix_by=finding.fix_by,
        message=finding.message,
        opened_at=finding.since,
        changed_at=next((phase.since for phase in phases), finding.since),
        waits_until=finding.waits_until,
        long_period_days=(evidence.period_days or 0) if is_too_long and isinstance(evidence, Sweep | Scan) else 0,
    )


def _of_lost_contact(result: Result, verdict: Verdict) -> Topic:
    """Its key has no reason, so that a machine which the MDM then sees is not told of twice."""
    id, reason = verdict.installation.id, verdict.reason or Reason.NOT_HEARD
    since = max((state.since for state in result.records[id].states.ongoing), default=0)
    return Topic(
        key=NoticeKey(result.claim.id, id, LOST_CONTACT_RULE, ""),
        reason=reason,
        severity=Severity.WARNING,
        group=verdict.group,
        waived=not verdict.lost,
        fix_by=FixBy.ADMIN,
        message=f"It was last heard from on {iso_day(verdict.last_seen_at or 0)}. {EXPLANATIONS[reason]}",
        opened_at=since,
        changed_at=since,
    )
