"""Puts one fact into words, for the pages and the reports."""

from sweepwatch.evidence import Activity, Attributes, Fact, ManagedSettings, Scan, Sweep
from sweepwatch.text import counted, in_days
from sweepwatch.times import MINUTE, iso

MANAGED = {
    "managed": "they set the period",
    "unproven": "there are some, but their content was not shown",
    "no_source": "there are none",
    "no_period": "they do not set the period",
    "policy_invalid": "they are not valid, so Claude Code refuses to start",
    "user_writable": "they set the period, but where the user can change it",
}
COUNTED_BY_SWEEP = {
    "session_files_deleted": ("session file", "deleted"),
    "artifacts_deleted": ("artifact", "deleted"),
    "history_entries_pruned": ("prompt", "pruned from the history"),
    "files_retained_fresh": ("recent file", "kept"),
    "files_past_cutoff": ("expired file", "left"),
    "error_count": ("error", "met"),
    "transcripts_exempted_desktop": ("Desktop transcript", "exempt"),
}
FOUND_BY_SCAN = {
    "symlinked_project": "under a linked project",
    "stray_copy": "stray",
    "clock_reset": "with a reset clock",
    "raw_bodies": "old raw API bodies",
    "backdated": "backdated",
    "vanished": "vanished",
    "found_again": "found again",
    "unreadable": "unreadable",
}


def describe(fact: Fact) -> str:
    """Return one line that tells what the fact says."""
    if isinstance(fact, Activity):
        return f"In use: {fact.service} {fact.version or '(release unknown)'}"
    if isinstance(fact, Attributes):
        return "Attributes: " + ", ".join(f"{name} = {value}" for name, value in fact.values.items())

    if isinstance(fact, Sweep):
        parts = _sweep(fact)
    elif isinstance(fact, Scan):
        parts = _scan(fact)
    else:
        parts = [_managed_settings(fact)]
    if fact.ahead > MINUTE:
        parts.append(f"its clock was {round(fact.ahead):,} s ahead")
    return "; ".join(parts)


def _managed_settings(settings: ManagedSettings) -> str:
    if settings.error_type:
        return f"Claude Code refused to start: {settings.error_type}"
    text = f"Managed settings: {MANAGED[settings.state]}"
    return f"{text} to {in_days(settings.period_days)}" if settings.period_days else text


def _period(fact: Sweep | Scan) -> str:
    days = in_days(fact.period_days) if fact.period_days else "unknown"
    return f"period {days} (the default)" if fact.used_default else f"period {days}"


def _sweep(sweep: Sweep) -> list[str]:
    if sweep.result != "complete":
        return [f"Sweep skipped: {sweep.skip_reason}"]
    parts = [f"Sweep complete: {_period(sweep)}"]
    if sweep.transcripts_deleted is not None:
        parts.append(f"{counted(sweep.transcripts_deleted, 'transcript')} deleted")
    for field, (noun, fate) in COUNTED_BY_SWEEP.items():
        if count := getattr(sweep, field):
            parts.append(f"{counted(count, noun)} {fate}")
    return parts


def _scan(scan: Scan) -> list[str]:
    if scan.result == "complete":
        outcome = _period(scan)
    elif scan.skip_reason:
        outcome = f"a sweep would be {scan.result} ({scan.skip_reason})"
    else:
        outcome = f"a sweep would be {scan.result}"
    parts = [f"Scan: {outcome}", counted(scan.expired, "expired file")]
    for field, words in FOUND_BY_SCAN.items():
        if count := getattr(scan, field):
            parts.append(f"{count:,} {words}")
    if scan.timed_out:
        parts.append("timed out, so there may be more")
    parts.append("no sign of a sweep" if scan.marker_at is None else f"last swept {iso(scan.marker_at)}")
    return parts
