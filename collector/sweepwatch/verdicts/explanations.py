"""What each reason for being unverified or idle means, and what to do about it."""

from sweepwatch.rules.advice import DEPLOY_IT
from sweepwatch.verdicts.values import Reason, Verdict

EXPLANATIONS = {
    Reason.NO_SWEEP_YET: (
        "No complete sweep or scan has arrived yet. A terminal sweeps only when it is left idle 10 minutes after its "
        "first prompt, and never with --bare."
    ),
    Reason.CLIENT_TOO_OLD: (
        "Claude Code before 2.1.227 sends no sweep event. Upgrade it, or report scans from the machine."
    ),
    Reason.NEVER_SEEN: (
        "This machine is in the inventory, but nothing from its present owner has arrived under its serial number, "
        f"hardware id or name. {DEPLOY_IT}; without it, events carry none of these. Claude Code also drops the "
        "name and the hardware id while the `console` exporter is on, as in `console,otlp`, and sends neither before "
        "2.1.326. Take `console` out or upgrade, or else enroll with --serial or report scans from the machine."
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


def explanation(verdict: Verdict) -> str | None:
    """Return its reason's explanation, with the advice that fits this machine."""
    if verdict.reason is None:
        return None
    return f"{EXPLANATIONS[verdict.reason]} {verdict.next_step or ''}".rstrip()
