"""From a snapshot to its one status, and to its whole verdict."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence

from sweepwatch.evidence import reports_sweeps
from sweepwatch.policy import CheckIn
from sweepwatch.rules.rule import DEPLOY_IT
from sweepwatch.rules.sweep_silent import unswept_use
from sweepwatch.timeline import RECENT, Snapshot
from sweepwatch.timeline.settings import NOT_MANAGED, management, period_reading
from sweepwatch.times import DAY
from sweepwatch.verdicts.findings import open_findings, waiver_for
from sweepwatch.verdicts.record import Recorder
from sweepwatch.verdicts.values import LOST_CONTACT, LOST_CONTACT_RULE, Finding, Managed, Reason, State, Status, Verdict

EXPLANATIONS = {
    Reason.NO_SWEEP_YET: (
        "No complete sweep or scan has arrived yet. Start Claude Code without --bare and leave it open: it sweeps "
        "after about 5 seconds, or after 10 minutes if it has swept in the past day."
    ),
    Reason.CLIENT_TOO_OLD: (
        "Claude Code before 2.1.227 sends no sweep event. Upgrade it, or report scans from the machine."
    ),
    Reason.NEVER_SEEN: (
        "This machine is in the inventory, but nothing from its present owner has arrived under its serial number, "
        f"hardware id or name. {DEPLOY_IT}; without it, events carry none of these. Releases before 2.1.326 never "
        "send a name: upgrade, enroll with --serial, or report scans from the machine."
    ),
    Reason.MANAGED_UNPROVEN: (
        "Nothing shows that the period comes from managed settings. Set OTEL_LOG_MANAGED_SETTINGS=1 there (Claude Code "
        "2.1.274 or later), as `sweepwatch enroll` does, or report scans from the machine."
    ),
    Reason.POLICY_CHANGED: "Its last sweep met the policy of its day, but not today's. The next sweep decides.",
    Reason.SHARED_ID: (
        "Its id sweeps under another host name, and nothing shows whether that is the same machine. Have it send "
        "host.id (Claude Code 2.1.326 or later), or enroll it with --serial."
    ),
    Reason.NOT_REPORTING: (
        "Nothing arrives from it, though the MDM still sees it. Either Claude Code is not used there, or the machine "
        "has lost the profile that holds the period and the endpoint. Check the profile; a scheduled scan tells which."
    ),
    Reason.INTERNAL_ERROR: "sweepwatch failed while judging it. The server's log has the details; please report them.",
    Reason.CONFIRMED: "A recent scan shows that Claude Code is not in use here, so no sweep runs.",
    Reason.NOT_HEARD: (
        "Nothing has arrived from it lately. It may be off, or may have lost the profile that holds the period and "
        "the endpoint. A scheduled scan, or an inventory with the MDM's last check-in, tells which."
    ),
    Reason.RENAMED: "Its id has gone on under another host name, so this was most likely a passing name.",
}


def assess(
    snapshot: Snapshot, earlier: Sequence[Finding], check_ins: Mapping[str, Sequence[CheckIn]]
) -> tuple[State, list[Finding]]:
    """Return its state and its findings. `earlier` are the findings that were open until now."""
    idle_after = snapshot.policy.idle_after_days * DAY
    quiet = snapshot.watch(snapshot.last_seen + idle_after).passed
    findings, has_outdated_fault = open_findings(snapshot, earlier, quiet)

    reason: Reason | None = None
    if quiet:
        reason = _why_quiet(snapshot, check_ins)
        status = Status.UNVERIFIED if reason == Reason.NOT_REPORTING else Status.IDLE
    elif findings:
        status = Status.WAIVED if findings[0].waiver else Status.FAILING
    elif snapshot.watch(snapshot.last_used + idle_after).passed:
        status, reason = Status.IDLE, Reason.CONFIRMED  # all that can have arrived since is a scan
    else:
        reason = _why_unverified(snapshot, has_outdated_fault)
        status = Status.UNVERIFIED if reason else Status.PASSING

    group, holds = snapshot.group, snapshot.holds
    retired = _has_retired(snapshot, reason)
    description = snapshot.membership.description
    state = State(description, group.name, status, reason, group.ephemeral, retired, holds.names, holds.hidden)
    return state._replace(management=_managed(snapshot), lost=_is_lost(snapshot, state)), findings


def _managed(snapshot: Snapshot) -> Managed:
    state = management(snapshot).state
    return Managed.NOT_MANAGED if state in NOT_MANAGED else Managed(state)


def _is_lost(snapshot: Snapshot, state: State) -> bool:
    """Return whether somebody should go and look for this machine."""
    machine = state.installation
    has_left = not machine.rows and (state.retired or bool(machine.former_rows))
    if state.reason not in LOST_CONTACT or state.ephemeral or has_left:
        return False
    if machine.rows and not vouched_rows(snapshot):  # its laptop has gone to another owner
        return False
    overdue = snapshot.watch(snapshot.last_seen + snapshot.policy.lost_after_days * DAY)
    is_due = state.reason == Reason.NOT_REPORTING or overdue.passed
    return is_due and waiver_for(snapshot, LOST_CONTACT_RULE) is None


def state_after_error(snapshot: Snapshot) -> State:
    """Return the state of an installation on which a rule has failed. Its holds stand."""
    state = State(snapshot.membership.description, snapshot.group.name, Status.UNVERIFIED, Reason.INTERNAL_ERROR)
    return state._replace(holds=snapshot.holds.names, hidden=snapshot.holds.hidden)


def _has_retired(snapshot: Snapshot, reason: Reason | None) -> bool:
    if snapshot.holds.names:
        return False
    retire_after = DAY if snapshot.group.ephemeral else snapshot.policy.retire_after_days * DAY
    return reason == Reason.RENAMED or snapshot.watch(snapshot.last_seen + retire_after).passed


def _why_quiet(snapshot: Snapshot, check_ins: Mapping[str, Sequence[CheckIn]]) -> Reason:
    if any(relative.last_seen > snapshot.last_seen for relative in snapshot.relatives):
        return Reason.RENAMED
    for row in vouched_rows(snapshot):
        of_row = check_ins.get(row, ())
        # A laptop checks in once more on the evening before a holiday, so that day does not count.
        first_since = bisect_right(of_row, snapshot.last_seen + DAY, key=lambda check_in: check_in.at)
        if first_since < len(of_row) and snapshot.watch(of_row[first_since].since).passed:
            return Reason.NOT_REPORTING
    return Reason.NOT_HEARD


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
    email = description.attributes.get("user.email", "").lower()
    unused_from = snapshot.last_used + snapshot.policy.idle_after_days * DAY
    vouched = []
    for id, row in description.rows.items():
        if id in snapshot.membership.reissued:
            continue
        is_another_account = "@" in row.owner and email not in ("", row.owner.lower())
        if not is_another_account or snapshot.watch(unused_from).pending:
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
    is_quiet = record.state.status == Status.IDLE or record.state.reason == Reason.NOT_REPORTING
    quiet_finding = record.quiet_finding if is_quiet else None
    if quiet_finding and any(map(snapshot.holds.conceals, (quiet_finding.since, quiet_finding.evidence.at))):
        quiet_finding = None
    scan = None if snapshot.scan and snapshot.holds.conceals(snapshot.scan.at) else snapshot.scan
    sweep = None if snapshot.complete and snapshot.holds.conceals(snapshot.complete.at) else snapshot.complete
    return Verdict(
        *record.state,
        findings=tuple(record.findings),
        quiet_finding=quiet_finding,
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
