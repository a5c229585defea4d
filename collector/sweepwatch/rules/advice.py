"""Advice that several rules give, worded for one machine: its system, what it has installed, and what it must keep."""

from sweepwatch.rules.rule import FixBy
from sweepwatch.text import in_days
from sweepwatch.timeline import Snapshot
from sweepwatch.timeline.settings import management, period_reading, shown_periods

DEFAULT_PERIOD_DAYS = 30  # Claude Code's

# Stream mode sweeps about 6 seconds after it starts. Given no input, it asks nothing of the model.
_STREAM_MODE = "claude -p --verbose --input-format stream-json --output-format stream-json"
SWEEP_NOW = f"sleep 15 | {_STREAM_MODE}"
# Windows PowerShell starts a program only once its piped input has ended, so the pipe must be cmd's.
SWEEP_NOW_POWERSHELL = f'cmd /c "powershell -NoProfile Start-Sleep 15 | {_STREAM_MODE}"'
AFTER_A_RECENT_SWEEP = "Within 24 hours of a sweep, Claude Code first waits 10 minutes, so then put 630 for 15."

SET_IT = "Set cleanupPeriodDays in managed settings, which overrides every other file"
DEPLOY_IT = "Deploy the file that `sweepwatch enroll` prints"
DELETE_NOTHING = "This machine must preserve its conversations, so delete nothing without the legal team's word."


def command(snapshot: Snapshot, posix: str, powershell: str) -> str:
    """Return the form for the machine's system, or both forms where that is not known."""
    systems = {sender.source.os for sender in snapshot.installation.senders} - {""}
    if systems == {"windows"}:
        return f"`{powershell}` (in PowerShell)"
    if systems and "windows" not in systems:
        return f"`{posix}`"
    return f"`{posix}` (in PowerShell, `{powershell}`)"


def scan_command(snapshot: Snapshot, flags: str) -> str:
    """Return what runs the scanner on a machine that has one. A scan that judges itself puts in its own name."""
    if snapshot.local:
        return f"`sweepwatch scan {flags}`"
    return command(
        snapshot,
        f"/opt/sweepwatch-scan/sweepwatch-scan {flags}",
        rf'& "C:\Program Files\sweepwatch\sweepwatch-scan.exe" {flags}',
    )


def find_the_folder(snapshot: Snapshot) -> str:
    """Say how to find a folder that its user can't list or change."""
    if snapshot.scan:
        return f"{scan_command(snapshot, '--list')} names it."
    return 'On macOS and Linux, `find ~/.claude -type d ! -perm -700 -o ! -user "$USER"` names it.'


def _shortest_next_period(snapshot: Snapshot) -> int:
    """Return the shortest period that the next sweep may use. The last one may have gone with its profile."""
    reading, (state, shown_by) = period_reading(snapshot), management(snapshot)
    periods = [fact.period_days for fact in (reading, snapshot.managed) if fact and fact.period_days]
    tells_the_period = state in ("managed", "no_source", "no_period")
    if tells_the_period and shown_by and (reading is None or shown_by.at > reading.at):
        periods.append(shown_by.period_days or DEFAULT_PERIOD_DAYS)
    return min(periods, default=DEFAULT_PERIOD_DAYS)


def why_not_sweep(snapshot: Snapshot) -> str | None:
    """Return what must come first, if a sweep may now delete what must be kept."""
    policy = snapshot.policy
    if snapshot.scan and snapshot.scan.backdated:
        return "The next sweep deletes recent conversations with a wrong file time, so first close at_risk."
    if policy.too_short(_shortest_next_period(snapshot)):
        return f"The next sweep may delete too early, so first have managed settings set {policy.describe_period()}."
    return DELETE_NOTHING if policy.preserve else None


def sweep_now(snapshot: Snapshot) -> str:
    """Say how to make the machine sweep, or else why it must not."""
    how = command(snapshot, SWEEP_NOW, SWEEP_NOW_POWERSHELL)
    return why_not_sweep(snapshot) or f"To sweep now, which costs no tokens, run {how}. {AFTER_A_RECENT_SWEEP}"


def who_may_delete(snapshot: Snapshot) -> FixBy:
    """Return who is to apply a fix that deletes text, or lets a sweep do so. A risk is never left to the user."""
    return FixBy.ADMIN if why_not_sweep(snapshot) else FixBy.OWNER


def shortening(snapshot: Snapshot) -> str:
    """Return a warning to end a message with, if the policy's period is shorter than the one in use."""
    if not any(snapshot.policy.too_long(shown.period_days) for shown in shown_periods(snapshot)):
        return ""
    return (
        " The next sweep then deletes, for good, every conversation that has not been used for "
        f"{in_days(snapshot.policy.max_days or 0)}, so first make sure that none must be kept."
    )
