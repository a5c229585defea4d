"""Claude Code refuses to start, its latest sweep was skipped, or a scan foresees either."""

import math
from collections.abc import Iterator, Sequence

from sweepwatch.evidence import Fact, ManagedSettings, Scan, Sweep
from sweepwatch.rules.advice import scan_command, who_may_delete, why_not_sweep
from sweepwatch.rules.rule import Fault, FindingTotals, FixBy, Rule, Severity
from sweepwatch.timeline import RECENT, Snapshot
from sweepwatch.timeline.settings import client_wins

MESSAGES: dict[str | None, str] = {
    "user_source_disabled": (
        "The sweep is skipped: Claude Code was started without user settings, by --setting-sources or an SDK. {first}"
        "Include the user source, or have an admin set cleanupPeriodDays in managed settings, which always sweeps."
    ),
    "settings_unknowable": (
        "The sweep is skipped: a settings file can't be read or is not strict JSON, as with a trailing comma. {first}"
        "Correct that file. {which_file}"
    ),
    "settings_invalid_key_set": (
        "The sweep is skipped: a settings file names a retention key and fails validation. {first}Make "
        "cleanupPeriodDays a whole number of at least 1, without quotes, and correct any other error. {which_file}"
    ),
    "remote_settings_unknowable": (
        "The sweep is skipped: Claude Code could not learn what the server-managed settings say, and they might set "
        "the period. {first}Check that the machine is signed in and can reach the vendor's API through its proxy; "
        "/status in Claude Code shows the setting sources."
    ),
    "policy_invalid": (
        "No sweep can run: Claude Code refuses to start because a managed settings file is not valid. Its error "
        "message names the file. Correct that, and deploy it again."
    ),
    "refused": "No sweep can run: Claude Code refuses to start. {refusal}",
    "other": (
        "The sweep is skipped for a reason that this release of sweepwatch does not know. {first}Look for errors under "
        "/status in Claude Code, and check its release notes."
    ),
}
OWNERS_TO_FIX = ("user_source_disabled", "settings_unknowable", "settings_invalid_key_set")
REFUSALS = {
    "helper_failed": "The policyHelper that its managed settings name has failed. Repair that program.",
    "version_below_minimum": "It is older than its managed settings allow. Upgrade it.",
    "provider_not_allowed": "Its managed settings do not allow the provider that it is set to use. Change either.",
    "consent_rejected": "Its user declined the server-managed settings. Ask them to start it again and accept.",
    "force_refresh_failed": "It must fetch the server-managed settings first, and could not. Check its connection.",
    "gateway_rejected": "The gateway refused to give it the managed settings. Check its user's access there.",
}
UNKNOWN_REFUSAL = "Its error message on the machine says why."


def _is_a_start(fact: Fact | None) -> bool:
    return isinstance(fact, ManagedSettings) and not fact.refusal and not fact.mid_session


def remember(_snapshot: Snapshot, kept: Sequence[ManagedSettings], fact: Fact) -> Sequence[Fact]:
    """Keep the latest refusal, and the latest start that succeeded."""
    if not isinstance(fact, ManagedSettings) or not (fact.refusal or _is_a_start(fact)):
        return kept
    return [*(earlier for earlier in kept if _is_a_start(earlier) != _is_a_start(fact)), fact]


def last_refusal(snapshot: Snapshot) -> ManagedSettings | None:
    refusals = (fact for fact in snapshot.kept[RULE.name] if isinstance(fact, ManagedSettings) and fact.refusal)
    return next(refusals, None)


def _has_run_since(snapshot: Snapshot, at: float) -> bool:
    starts = [fact.at for fact in snapshot.kept[RULE.name] if _is_a_start(fact)]
    return max([snapshot.last_swept, *starts]) > at


def _what_stops_it(snapshot: Snapshot) -> tuple[str, Fact] | None:
    """Return the reason that no sweep runs, and its evidence."""
    refusal = last_refusal(snapshot)
    if refusal and not _has_run_since(snapshot, refusal.at):
        return "policy_invalid" if refusal.refusal == "policy_invalid" else "refused", refusal
    sweep, scan = snapshot.sweep, snapshot.scan
    latest = sweep if sweep and client_wins(snapshot, sweep, scan) else scan
    if latest is None or latest.result == "complete":
        return None
    if latest.result == "refused":
        return None if _has_run_since(snapshot, latest.at) else ("policy_invalid", latest)
    return latest.skip_reason or "other", latest


def check(snapshot: Snapshot) -> Iterator[Fault]:
    if stop := _what_stops_it(snapshot):
        reason, evidence = stop
        critical_at = snapshot.last_completed + RECENT
        severity = Severity.WARNING if snapshot.now < critical_at else Severity.CRITICAL
        fix_by = who_may_delete(snapshot) if reason in OWNERS_TO_FIX else FixBy.ADMIN
        scan_wins_at = evidence.at + RECENT
        changes_at = min((at for at in (critical_at, scan_wins_at) if at > snapshot.now), default=math.inf)
        yield Fault(reason, severity, evidence, fix_by, changes_at=changes_at)


def words(snapshot: Snapshot, evidence: Sweep | Scan | ManagedSettings, _totals: FindingTotals) -> dict[str, str]:
    which_file = "In the repository in use, /status in Claude Code names the file."
    if snapshot.scan:
        which_file = f"In the repository in use, {scan_command(snapshot, '--project-dir .')} names the file and line."
    caution = why_not_sweep(snapshot)
    refusal = evidence.refusal if isinstance(evidence, ManagedSettings) else None
    return {
        "first": f"{caution} Only then fix this. " if caution else "",
        "which_file": which_file,
        "refusal": REFUSALS.get(refusal or "", UNKNOWN_REFUSAL),
    }


def is_fixed(snapshot: Snapshot, evidence: Fact) -> bool:
    """A scan closes a skip after 3 days, but it can't see every cause of one, so only a sweep proves that fix."""
    return not isinstance(evidence, Sweep) or snapshot.last_completed > evidence.at


RULE = Rule(
    name="sweep_skipped",
    title="The sweep is skipped",
    messages=MESSAGES,
    check=check,
    severities=(Severity.CRITICAL, Severity.WARNING),
    words=words,
    remember=remember,
    is_fixed=is_fixed,
    rank=10,
    explains=("expired_files", "sweep_silent", "not_managed/policy_invalid"),
)
