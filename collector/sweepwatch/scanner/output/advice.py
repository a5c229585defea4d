"""The rules' advice, as it must be worded on the machine itself.

Only the server knows of every hold. To a laptop, a held machine merely looks as if it kept too much. So the scan never
advises a shorter period, a sweep while the period is longer than its policy's, or deleting text that the managed
period keeps.
"""

from sweepwatch.policy import Policy
from sweepwatch.rules import FixBy
from sweepwatch.rules.advice import SWEEP_NOW, SWEEP_NOW_POWERSHELL
from sweepwatch.scanner import installed
from sweepwatch.scanner.directory import Directory
from sweepwatch.scanner.places.targets import MAIN_DIR, Target
from sweepwatch.text import in_days
from sweepwatch.verdicts import Finding

PERIOD_RULES = ("period_mismatch", "default_period")
ASK_FIRST = "That can be deliberate, so leave it as it is and ask your administrator."


def for_this_machine(finding: Finding, directory: Directory, policy: Policy) -> Finding:
    """Reword a finding for a machine that may be held, and name the command that runs the scan there."""
    period, days = directory.period, directory.period.days or 0
    if finding.rule in PERIOD_RULES and policy.too_long(period.days):
        whose = "Claude Code's default period" if period.used_default else "The period"
        fact = f"{whose} is {in_days(days)}, and the policy that this scan was given says {policy.describe_period()}."
        return finding._replace(message=f"{fact} {ASK_FIRST}", fix_by=FixBy.ADMIN)
    if finding.rule == "old_text" and period.is_managed and days > (policy.max_text_age_days or 0):
        fact = f"Some text is older than this scan's policy allows, but the managed period is {in_days(days)}."
        return finding._replace(message=f"{fact} {ASK_FIRST}", fix_by=FixBy.ADMIN)
    message = finding.message.replace("`sweepwatch scan", f"`{installed.scan_command()}")
    if SWEEP_NOW not in message and SWEEP_NOW_POWERSHELL not in message:
        return finding._replace(message=message)
    if policy.too_long(period.days):
        fact = f"No sweep has run lately, but the period is {in_days(days)}, which is longer than this scan's policy."
        return finding._replace(message=f"{fact} {ASK_FIRST}", fix_by=FixBy.ADMIN)
    return finding._replace(message=message + _which_directory(directory.target))


def _which_directory(target: Target) -> str:
    """Claude Code sweeps only the directory that it starts in, so say how to start it in this one."""
    as_whom = " Run it as this directory's user." if target.home else ""
    if target.user_home and target.claude_dir == target.user_home / MAIN_DIR:
        return as_whom
    return f"{as_whom} First set CLAUDE_CONFIG_DIR to {target.claude_dir}."
