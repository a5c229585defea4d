"""From the faults that the rules find to a machine's findings: their life, their waiver, and the leading cause.

This is the one place that says when a finding opened, whether it only waits for a sweep, and why it closed. For a
laptop that has not swept since Monday:

    Stop        What happens                     The finding's phase
    Thu 9:00    a third day of use begins        opens, with `awaits_sweep`
    Thu 9:25    the session has not swept        goes on without it. Only now is the stored status `failing`
    Fri 9:10    a complete sweep                 ends, with `closed_by: fix`

Had the sweep come at 9:10 on Thursday, the first phase would be the only one, and nobody would be told of it.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sweepwatch.evidence import Attributes, Sweep
from sweepwatch.policy import Waiver
from sweepwatch.rules import RULES, Fault, FindingTotals, Rule, Severity
from sweepwatch.timeline import Snapshot
from sweepwatch.times import HOUR
from sweepwatch.verdicts.values import SWEEP_WAIT, ClosedBy, Finding

_WORST_FIRST = list(Severity)


class Findings(NamedTuple):
    open: Sequence[Finding]  # the leading cause first
    closed: Sequence[Finding]  # at this moment, each with its `closed_by`
    has_outdated_fault: bool  # one whose evidence is too old to judge by
    deadlines: Sequence[float]  # at which time alone may change them


def next_findings(snapshot: Snapshot, earlier: Sequence[Finding], quiet: bool, renamed: bool) -> Findings:
    """`earlier` are the findings that were open until now. A machine is `quiet` when nothing arrives from it."""
    conceals = snapshot.holds.conceals
    may_go_on = [finding for finding in earlier if not conceals(finding.since)]
    urgent: list[Finding] = []
    others: list[Finding] = []
    deadlines: list[float] = []
    has_outdated_fault = False
    for rule in RULES.values():
        faults = []
        for fault in rule.check(snapshot):
            deadlines.append(fault.changes_at)
            if not conceals(fault.evidence.at) and not fault.outdated:
                faults.append(fault)
            elif not rule.happened:  # a concealed loss is no doubt about today, and stays in the hold's proof
                has_outdated_fault = True
        if not faults:
            continue
        for fault, before in _with_predecessors(rule, faults, may_go_on):
            # A wiped or renamed laptop stops alerting. But a held one that is off still deletes at its next start.
            threatens_a_hold = fault.next_sweep_deletes and bool(snapshot.holds.names) and not renamed
            severity = Severity.INFO if quiet and not threatens_a_hold else fault.severity
            finding = _finding(snapshot, rule, fault._replace(severity=severity), before)
            # The fix for most other faults lets a sweep run.
            (urgent if fault.next_sweep_deletes or rule.happened else others).append(finding)

    findings = _leading_cause_first([*urgent, *others])
    deadlines += [finding.waits_until for finding in findings if finding.awaits_sweep]
    going_on = {finding.key for finding in findings}
    closed = [
        finding._replace(closed_by=_closed_by(snapshot, finding)) for finding in earlier if finding.key not in going_on
    ]
    return Findings(findings, closed, has_outdated_fault, deadlines)


def _with_predecessors(
    rule: Rule, faults: Sequence[Fault], earlier: Sequence[Finding]
) -> list[tuple[Fault, Finding | None]]:
    """Pair each fault with the finding that it goes on from: one of its reason, or else one whose reason has gone."""
    by_reason = {finding.reason: finding for finding in earlier if finding.rule == rule.name}
    reasons_now = {fault.reason for fault in faults}
    replaced = (finding for reason, finding in by_reason.items() if reason not in reasons_now)
    return [(fault, by_reason.get(fault.reason) or next(replaced, None)) for fault in faults]


def _finding(snapshot: Snapshot, rule: Rule, fault: Fault, before: Finding | None) -> Finding:
    has_its_reason = before is not None and before.reason == fault.reason
    totals = _totals(before if has_its_reason else None, fault)
    stays_with_its_group = before is not None and rule.happened and before.totals == totals
    waits_until = _waits_until(snapshot, fault, before)
    return Finding(
        rule=rule.name,
        reason=fault.reason,
        severity=fault.severity,
        since=before.since if before else snapshot.now,
        message=rule.explain(fault, snapshot, totals),
        evidence=fault.evidence,
        group=before.group if before and stays_with_its_group else snapshot.group.name,
        totals=totals,
        waiver=waiver_for(snapshot, rule.name),
        awaits_sweep=snapshot.now < waits_until,
        fix_by=fault.fix_by,
        waits_until=waits_until,
        first_reason=before and (before.first_reason if has_its_reason else before.key[2]),
    )


def _waits_until(snapshot: Snapshot, fault: Fault, before: Finding | None) -> float:
    """A finding can wait only as it opens, or as it comes back after the machine was quiet."""
    if not fault.awaits_sweep:
        return 0
    if before and before.severity != Severity.INFO:
        return before.waits_until
    ends_at = _unswept_session_at(snapshot) + SWEEP_WAIT
    return ends_at if snapshot.now < ends_at else 0


def _unswept_session_at(snapshot: Snapshot) -> float:
    """Return the time of the latest fact that a session has sent since the last sweep, or 0."""
    names = (snapshot, *snapshot.relatives)
    times = [0.0]
    for name in names:
        times += [fact.at for fact in (name.activity, name.managed) if fact]
        if name.scan and name.scan.session is not None:
            times.append(name.scan.at)
        if snapshot.now - HOUR < name.last_active and _has_new_attributes(name):  # use is known only to the hour
            times.append(snapshot.now)
    return max(times) if max(times) > max(name.last_swept for name in names) else 0


def _has_new_attributes(snapshot: Snapshot) -> bool:
    return any(isinstance(fact, Attributes) and fact.at == snapshot.now for fact in snapshot.facts())


def _closed_by(snapshot: Snapshot, finding: Finding) -> ClosedBy:
    rule, policy_at = RULES.get(finding.rule), snapshot.membership.policy_at
    if rule is None or rule.is_fixed is None:
        return ClosedBy.OTHER
    policy_before = policy_at(math.nextafter(snapshot.now, 0))
    if finding.group != snapshot.group.name or policy_before != policy_at(snapshot.now):
        return ClosedBy.POLICY
    is_fixed = rule.is_fixed(snapshot, finding.evidence) and not snapshot.holds.conceals(finding.since)
    return ClosedBy.FIX if is_fixed else ClosedBy.OTHER


def _totals(before: Finding | None, fault: Fault) -> FindingTotals:
    """Add the fault's evidence to the finding's totals, unless it is already in them."""
    if before and before.evidence == fault.evidence:
        return before.totals
    totals = before.totals if before else FindingTotals(fault.evidence.at)
    totals = totals._replace(facts=totals.facts + 1)
    sweep = fault.evidence
    if not isinstance(sweep, Sweep) or not sweep.transcripts_deleted:
        return totals
    by_period = Counter(dict(totals.deleted_by_period))
    by_period[sweep.period_days or 0] += sweep.transcripts_deleted
    deleted = totals.transcripts_deleted + sweep.transcripts_deleted
    return totals._replace(transcripts_deleted=deleted, deleted_by_period=tuple(by_period.items()))


def waiver_for(snapshot: Snapshot, rule: str) -> Waiver | None:
    """Return the waiver that now excuses the machine from that rule. None covers a held machine."""
    if snapshot.holds.names:
        return None
    for waiver in snapshot.membership.waivers:
        if waiver.rule in (None, rule) and (waiver.starts or 0) <= snapshot.now < waiver.expires:
            return waiver
    return None


def _leading_cause_first(findings: Sequence[Finding]) -> list[Finding]:
    """Order them by urgency and otherwise as they are, with the causes before the findings that they explain."""
    if len(findings) < 2:
        return list(findings)
    findings = sorted(findings, key=_urgency)
    causes = [finding for finding in findings if not any(_explains(other, finding) for other in findings)]
    marked = [
        finding._replace(explained_by=next((cause.rule for cause in causes if _explains(cause, finding)), None))
        for finding in findings
    ]
    return sorted(marked, key=lambda finding: (_urgency(finding), finding.explained_by is not None))


def _urgency(finding: Finding) -> tuple[bool, int]:
    """The most urgent sorts first."""
    return finding.waiver is not None, _WORST_FIRST.index(finding.severity)


def _explains(cause: Finding, effect: Finding) -> bool:
    """A finding is never folded under a less urgent one."""
    effects = RULES[cause.rule].explains
    is_an_effect = effect.rule in effects or f"{effect.rule}/{effect.reason}" in effects
    return is_an_effect and _urgency(cause) <= _urgency(effect)
