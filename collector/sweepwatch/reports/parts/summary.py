"""The sentences and the rows of a report's first page."""

from collections.abc import Sequence
from typing import NamedTuple

from sweepwatch.formats.html import duration
from sweepwatch.reports.audit import Audit
from sweepwatch.reports.parts import holds
from sweepwatch.reports.parts.caveats import reaches_pruned_days
from sweepwatch.reports.parts.policies import PolicyRow, policy_rows
from sweepwatch.reports.record import OUTCOMES
from sweepwatch.reports.tally import FindingCounts, MachineCounts
from sweepwatch.text import counted
from sweepwatch.times import iso_day
from sweepwatch.verdicts import ClosedBy, Managed


class GroupRow(NamedTuple):
    name: str
    period: str  # that was required of it
    machines: MachineCounts


def answer(audit: Audit) -> str:
    """Answer "is managed retention applied?". It takes both a period that was kept and one that is managed."""
    fleet = audit.tally.fleet
    if not fleet.total:
        return "Unknown: no machine has evidence in this range."
    if fleet.managed[Managed.NOT_MANAGED] == fleet.total:
        return "No: no machine has its period from managed settings."
    if fleet.managed[Managed.NOT_MANAGED] or fleet.outcomes["failed"] or audit.tally.findings.waived:
        return "Not on every machine."
    if not fleet.outcomes["verified"] == fleet.managed[Managed.MANAGED] == fleet.total or reaches_pruned_days(audit):
        return "Not proven for every machine."
    return "Yes, on every machine in this report." if audit.has_inventory else "Yes, on every machine that reported."


def headline(audit: Audit) -> list[str]:
    """Return the first page in a few sentences, for a terminal."""
    lines = [holds.answer(audit.hold_totals)] if audit.is_proof else []
    if audit.tally.fleet.total:
        lines += [f"{_outcomes_in_words(audit)} {_management_in_words(audit.tally.fleet)}", findings_in_words(audit)]
    elif not audit.is_proof:
        lines.append("No machine has evidence in this range, so nothing is verified.")
    if audit.proofs and not audit.is_proof:
        lines.append(holds.answer(audit.hold_totals))
    return lines


def outcome_notes(audit: Audit) -> dict[str, str]:
    """Return what is added to an outcome's count."""
    tally, notes = audit.tally, {}
    if tally.fleet.outcomes["failed"]:
        notes["failed"] = f"{tally.failed_still_open:,} with a finding still open"
    if tally.never_seen:
        notes["unverified"] = f"{tally.never_seen:,} never seen"
    return notes


def _outcomes_in_words(audit: Audit) -> str:
    fleet, notes, others = audit.tally.fleet, outcome_notes(audit), []
    for outcome in OUTCOMES:
        if fleet.outcomes[outcome] and outcome != "verified":
            note = f" ({notes[outcome]})" if outcome in notes else ""
            others.append(f"{fleet.outcomes[outcome]:,} {outcome.replace('_', ' ')}{note}")
    verified = f"{fleet.outcomes['verified']:,} of {counted(fleet.total, 'machine')} verified"
    return f"{verified}; {', '.join(others)}." if others else f"{verified}."


def _management_in_words(fleet: MachineCounts) -> str:
    others = [state for state in Managed if fleet.managed[state] and state != Managed.MANAGED]
    counts = ", ".join(f"{fleet.managed[state]:,} {state.replace('_', ' ')}" for state in others)
    managed = f"{fleet.managed[Managed.MANAGED]:,} of {fleet.total:,} managed"
    return f"{managed}; {counts}." if counts else f"{managed}."


def findings_in_words(audit: Audit) -> str:
    found = audit.tally.findings
    if not found.total:
        if audit.hold_totals.installations_with_loss:
            return "No rule raised a finding, but text was lost under a hold."
        return "Any findings of the pruned days are gone." if reaches_pruned_days(audit) else "No findings."
    where = f" on {counted(found.open_on, 'machine')}" if found.open else ""
    fates = [f"{found.open:,} still open{where}", f"{found.fixed:,} fixed{_time_to_fix(found)}"]
    if by_policy := found.closed_by[ClosedBy.POLICY]:
        fates.append(f"{by_policy:,} closed by a change of policy or group")
    if otherwise := found.closed_by[ClosedBy.OTHER] + found.closed_losses:
        fates.append(f"{otherwise:,} closed with no fix")
    text = f"{counted(found.total, 'finding')}: {', '.join(fates)}."
    if found.losses:
        text += f" Conversations were deleted too early or lost in {found.losses:,} of them, which no fix undoes."
    return text


def _time_to_fix(found: FindingCounts) -> str:
    middle, longest = found.median_seconds, found.longest_seconds
    if middle is None or longest is None:
        return ""
    return (
        f" (in {duration(longest)})"
        if found.fixed == 1
        else f" (median {duration(middle)}, longest {duration(longest)})"
    )


def allows_unmanaged(audit: Audit) -> bool:
    return any(not row.group.policy.require_managed for row in policy_rows(audit) if not row.replaced)


def rule_rows(audit: Audit) -> list[tuple[str, FindingCounts]]:
    """Return each rule that had a finding. The one that is open on the most machines comes first."""
    return sorted(audit.tally.rules.items(), key=lambda row: (-row[1].open_on, -row[1].total, row[0]))


def group_rows(audit: Audit) -> list[GroupRow]:
    """Return each group that has machines, the largest first."""
    in_force = [row for row in policy_rows(audit) if not row.replaced]
    rows = [
        GroupRow(name, _required_period([row for row in in_force if row.group.name == name]), machines)
        for name, machines in audit.tally.groups.items()
    ]
    return sorted(rows, key=lambda row: (-row.machines.total, row.name))


def _required_period(versions: Sequence[PolicyRow]) -> str:
    """Return such words as "30 days, then 14 days from 2026-02-16"."""
    periods: list[tuple[str, float]] = []
    for row in versions:
        period = row.group.policy.describe_period()
        if not periods or periods[-1][0] != period:
            periods.append((period, row.since or 0))
    if len(periods) < 2:
        return periods[0][0] if periods else "unknown"
    earlier = periods[0][0] if len(periods) == 2 else f"{len(periods) - 1} others"
    return f"{earlier}, then {periods[-1][0]} from {iso_day(periods[-1][1])}"


def add_up(rows: Sequence[GroupRow]) -> MachineCounts:
    total = MachineCounts()
    for row in rows:
        total.outcomes += row.machines.outcomes
        total.managed += row.machines.managed
        total.with_open_finding += row.machines.with_open_finding
    return total
