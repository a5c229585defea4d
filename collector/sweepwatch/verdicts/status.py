"""From a snapshot to its one status, and to its whole verdict."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from sweepwatch.evidence import reports_sweeps
from sweepwatch.listings import CheckIn
from sweepwatch.rules import Severity
from sweepwatch.rules.advice import sweep_now
from sweepwatch.rules.sweep_silent import unswept_use
from sweepwatch.timeline import RECENT, Snapshot
from sweepwatch.timeline.settings import NOT_MANAGED, management, period_reading
from sweepwatch.times import DAY
from sweepwatch.verdicts.findings import next_findings, waiver_for
from sweepwatch.verdicts.record import Recorder
from sweepwatch.verdicts.values import LOST_CONTACT, LOST_CONTACT_RULE, Finding, Managed, Reason, State, Status, Verdict


class Assessment(NamedTuple):
    state: State
    findings: Sequence[Finding]  # that are open, with the leading cause first
    closed: Sequence[Finding] = ()  # at this moment
    next_at: float = math.inf  # when time alone can next change any of this


class _Due(NamedTuple):
    """From when a machine counts as each of these, unless more evidence comes."""

    unused: float
    quiet: float
    not_reporting: float
    lost: float
    retired: float


def _due(snapshot: Snapshot, check_ins: Mapping[str, Sequence[CheckIn]]) -> _Due:
    policy, last_seen = snapshot.policy, snapshot.last_seen
    quiet = last_seen + policy.idle_after_days * DAY
    return _Due(
        unused=_unused_from(snapshot),
        quiet=quiet,
        not_reporting=_next_seen_by_mdm(snapshot, check_ins) if snapshot.now >= quiet else math.inf,
        lost=last_seen + policy.lost_after_days * DAY,
        retired=last_seen + (1 if snapshot.group.ephemeral else policy.retire_after_days) * DAY,
    )


def _unused_from(snapshot: Snapshot) -> float:
    return snapshot.last_used + snapshot.policy.idle_after_days * DAY


def _next_seen_by_mdm(snapshot: Snapshot, check_ins: Mapping[str, Sequence[CheckIn]]) -> float:
    """Return from when it is known that the MDM saw the machine after its last evidence."""
    known_at = math.inf
    for row in vouched_rows(snapshot):
        of_row = check_ins.get(row, ())
        # A laptop checks in once more on the evening before a holiday, so that day does not count.
        first_since = bisect_right(of_row, snapshot.last_seen + DAY, key=lambda check_in: check_in.at)
        if first_since < len(of_row):
            known_at = min(known_at, of_row[first_since].since)
    return known_at


def assessment(
    snapshot: Snapshot, earlier: Sequence[Finding], check_ins: Mapping[str, Sequence[CheckIn]]
) -> Assessment:
    """Judge it at this moment. `earlier` are the findings that were open until now."""
    due = _due(snapshot, check_ins)
    why_quiet = _why_quiet(snapshot, due) if snapshot.now >= due.quiet else None
    findings = next_findings(snapshot, earlier, quiet=why_quiet is not None, renamed=why_quiet == Reason.RENAMED)

    reason: Reason | None = None
    if by_findings := _status_by([finding for finding in findings.open if not finding.awaits_sweep]):
        status = by_findings
    elif why_quiet:
        status, reason = Status.UNVERIFIED if why_quiet == Reason.NOT_REPORTING else Status.IDLE, why_quiet
    elif snapshot.now >= due.unused:
        status, reason = Status.IDLE, Reason.CONFIRMED  # all that can have arrived since is a scan
    else:
        reason = _why_unverified(snapshot, findings.has_outdated_fault)
        status = Status.UNVERIFIED if reason else Status.PASSING

    group, holds = snapshot.group, snapshot.holds
    retired = not holds.names and (reason == Reason.RENAMED or snapshot.now >= due.retired)
    state = State(
        snapshot.membership.description,
        group.name,
        status,
        reason,
        group.ephemeral,
        retired,
        holds.names,
        holds.hidden,
        management=_managed(snapshot),
        lost=_is_lost(snapshot, why_quiet, retired, due),
    )
    deadlines = [*due, *findings.deadlines, *_waiver_changes(snapshot)]
    next_at = min((at for at in deadlines if at > snapshot.now), default=math.inf)
    return Assessment(state, findings.open, findings.closed, next_at)


def _status_by(findings: Sequence[Finding]) -> Status | None:
    """Return the status that these findings give, if any. Those of a quiet machine give none."""
    counted = [finding for finding in findings if finding.severity != Severity.INFO]
    if not counted:
        return None
    return Status.WAIVED if all(finding.waiver for finding in counted) else Status.FAILING


def _waiver_changes(snapshot: Snapshot) -> Iterator[float]:
    for waiver in snapshot.membership.waivers:
        yield waiver.starts or 0
        yield waiver.expires


def _managed(snapshot: Snapshot) -> Managed:
    state = management(snapshot).state
    return Managed.NOT_MANAGED if state in NOT_MANAGED else Managed(state)


def _is_lost(snapshot: Snapshot, why_quiet: Reason | None, retired: bool, due: _Due) -> bool:
    """Return whether somebody should go and look for this machine."""
    if why_quiet not in LOST_CONTACT or snapshot.group.ephemeral or waiver_for(snapshot, LOST_CONTACT_RULE):
        return False
    machine = snapshot.membership.description
    # It has left the fleet if its row has gone or is another owner's. Without a row, it leaves when it retires.
    has_left = not vouched_rows(snapshot) if machine.rows or machine.former_rows else retired
    return not has_left and snapshot.now >= min(due.not_reporting, due.lost)


def state_after_error(snapshot: Snapshot) -> State:
    """Return the state of an installation on which a rule has failed. Its holds stand."""
    state = State(snapshot.membership.description, snapshot.group.name, Status.UNVERIFIED, Reason.INTERNAL_ERROR)
    return state._replace(holds=snapshot.holds.names, hidden=snapshot.holds.hidden)


def _why_quiet(snapshot: Snapshot, due: _Due) -> Reason:
    if any(relative.last_seen > snapshot.last_seen for relative in snapshot.relatives):
        return Reason.RENAMED
    return Reason.NOT_REPORTING if snapshot.now >= due.not_reporting else Reason.NOT_HEARD


def _why_unverified(snapshot: Snapshot, has_outdated_fault: bool) -> Reason | None:
    """Return why an installation without findings is still not verified, if it is not."""
    reading = period_reading(snapshot)
    if any(relative.last_swept > snapshot.last_swept for relative in snapshot.relatives):
        would_be_silent = len(unswept_use([snapshot])) >= snapshot.policy.silent_after_days
        if reading is None or would_be_silent:
            return Reason.SHARED_ID
    too_old = reports_sweeps(snapshot.version) is False
    if reading is None:
        return Reason.CLIENT_TOO_OLD if too_old else Reason.NO_SWEEP_YET
    # After a downgrade, nothing would ever be silent, and the last good sweep would vouch for ever.
    if too_old and snapshot.last_active >= reading.at + RECENT:
        return Reason.CLIENT_TOO_OLD
    if has_outdated_fault:
        return Reason.POLICY_CHANGED
    if snapshot.policy.require_managed and management(snapshot).state != "managed":
        return Reason.MANAGED_UNPROVEN
    return None


def vouched_rows(snapshot: Snapshot) -> list[str]:
    """Return the rows of the inventory that it stands for, so that they are not `never_seen`.

    A former owner's installation stands for none. That shows in the row's history, or in an installation that is
    unused and signed in to another account than the owner's. A hidden one stands for all, or its row would show.
    """
    description = snapshot.membership.description
    if snapshot.holds.hidden:
        return list(description.rows)
    vouched = []
    for id, row in description.rows.items():
        if id in snapshot.membership.reissued:
            continue
        is_another_account = "@" in row.owner and description.address not in ("", row.owner.lower())
        if not is_another_account or snapshot.now < _unused_from(snapshot):
            vouched.append(id)
    return vouched


def verdict_of(snapshot: Snapshot, record: Recorder) -> Verdict:
    """Return its state and findings, with the latest figures."""
    assert record.state, "every snapshot is assessed at its first moment"
    reading, managed = period_reading(snapshot), management(snapshot)
    is_managed = managed.state == "managed"
    managed_days = managed.evidence.period_days if is_managed and managed.evidence else None
    if managed.evidence and snapshot.holds.conceals(managed.evidence.at) and snapshot.policy.too_long(managed_days):
        managed_days = None
    state = record.state
    if state.reason != Reason.INTERNAL_ERROR and (status := _status_by(record.findings)):
        state = state._replace(status=status, reason=None)  # the present counts findings that await a sweep too
    is_quiet = state.status == Status.IDLE or state.reason == Reason.NOT_REPORTING
    quiet_finding = record.quiet_finding if is_quiet else None
    if quiet_finding and any(map(snapshot.holds.conceals, (quiet_finding.since, quiet_finding.evidence.at))):
        quiet_finding = None
    scan = None if snapshot.scan and snapshot.holds.conceals(snapshot.scan.at) else snapshot.scan
    sweep = None if snapshot.complete and snapshot.holds.conceals(snapshot.complete.at) else snapshot.complete
    return Verdict(
        *state,
        findings=tuple(record.findings),
        quiet_finding=quiet_finding,
        next_step=sweep_now(snapshot) if state.reason == Reason.NO_SWEEP_YET else None,
        lost_waiver=waiver_for(snapshot, LOST_CONTACT_RULE) if state.reason in LOST_CONTACT else None,
        sweeps=sum(sender.sweeps for sender in snapshot.installation.senders),
        period_days=reading.period_days if reading else None,
        managed=is_managed,
        managed_days=managed_days,
        files_past_cutoff=sweep.files_past_cutoff if sweep else None,
        sweep_errors=sweep.error_count if sweep else None,
        version=snapshot.version,
        exposure=scan.exposure if scan else None,
        last_sweep_at=_if_ever(snapshot.last_swept),
        last_complete_at=_if_ever(snapshot.last_completed),
        last_scan_at=scan.at if scan else None,
        last_active_at=_if_ever(snapshot.last_active),
        last_seen_at=snapshot.last_seen,
    )


def _if_ever(at: float) -> float | None:
    return at if math.isfinite(at) else None
