"""From the faults that the rules find to a machine's findings: their age, their waiver, and the leading cause."""

from collections import Counter
from collections.abc import Sequence

from sweepwatch.evidence import Sweep
from sweepwatch.policy import Waiver
from sweepwatch.rules import RULES, Fault, Rule, Severity, Totals
from sweepwatch.timeline import Snapshot
from sweepwatch.verdicts.values import Finding


def open_findings(snapshot: Snapshot, earlier: Sequence[Finding], quiet: bool) -> tuple[list[Finding], bool]:
    """Return the findings with the leading cause first, and whether some fault's evidence is too old to judge by.

    `earlier` are the findings that were open until now. A machine is `quiet` when nothing arrives from it.
    """
    conceals = snapshot.holds.conceals
    earlier = [finding for finding in earlier if not conceals(finding.since)]
    findings, has_outdated_fault = [], False
    for rule in RULES.values():
        for fault in rule.check(snapshot):
            is_concealed = conceals(fault.evidence.at)
            if is_concealed and rule.happened:  # it stays in the hold's proof
                continue
            if is_concealed or fault.outdated:
                has_outdated_fault = True
            else:
                findings.append(_finding(snapshot, rule, fault, earlier, quiet))
    return _leading_cause_first(findings), has_outdated_fault


def _finding(snapshot: Snapshot, rule: Rule, fault: Fault, earlier: Sequence[Finding], quiet: bool) -> Finding:
    of_rule = [finding for finding in earlier if finding.rule == rule.name]
    before = next((finding for finding in of_rule if finding.reason == fault.reason), None)
    totals = _totals(before, fault)
    stays_with_its_group = before is not None and rule.happened and before.totals == totals
    return Finding(
        rule=rule.name,
        reason=fault.reason,
        severity=Severity.INFO if quiet else fault.severity,  # a wiped or renamed laptop stops alerting
        since=min((finding.since for finding in of_rule), default=snapshot.now),
        message=rule.explain(fault, snapshot, totals),
        evidence=fault.evidence,
        group=before.group if before and stays_with_its_group else snapshot.group.name,
        totals=totals,
        waiver=waiver_for(snapshot, rule.name),
        awaits_sweep=fault.awaits_sweep and (before is None or before.awaits_sweep),
        fix_by=fault.fix_by,
    )


def _totals(before: Finding | None, fault: Fault) -> Totals:
    """Add the fault's evidence to the finding's totals, unless it is already in them."""
    if before and before.evidence == fault.evidence:
        return before.totals
    totals = before.totals if before else Totals(fault.evidence.at)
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
        has_started = waiver.rule in (None, rule) and snapshot.watch(waiver.starts or 0).passed
        if has_started and snapshot.watch(waiver.expires).pending:
            return waiver
    return None


def _leading_cause_first(findings: Sequence[Finding]) -> list[Finding]:
    """Order them by urgency and then by their rule's rank, with the causes before the findings that they explain."""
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
    return finding.waiver is not None, list(Severity).index(finding.severity)


def _explains(cause: Finding, effect: Finding) -> bool:
    """A finding is never folded under a less urgent one."""
    effects = RULES[cause.rule].explains
    is_an_effect = effect.rule in effects or f"{effect.rule}/{effect.reason}" in effects
    return is_an_effect and _urgency(cause) <= _urgency(effect)
