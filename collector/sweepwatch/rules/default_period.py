"""The period in use is Claude Code's default, which nobody chose."""

from collections.abc import Iterator

from sweepwatch.evidence import Scan, Sweep
from sweepwatch.rules.advice import shortening
from sweepwatch.rules.period_mismatch import is_fixed, met_its_policy, too_short
from sweepwatch.rules.rule import Fault, FindingTotals, FixBy, Rule, Severity
from sweepwatch.timeline import Snapshot
from sweepwatch.timeline.settings import management, period_reading

MESSAGE = "The sweep uses Claude Code's default of {evidence.period_days} days. {advice} {ending}{shortening}"
ADVICE = {
    FixBy.ADMIN: (
        "No settings file sets cleanupPeriodDays, or the key is misspelt, or a managed value is quoted or 0 and was "
        "dropped. Set it in managed settings as a bare whole number."
    ),
    FixBy.OWNER: (
        "No settings file sets cleanupPeriodDays, or the key is misspelt. Set it in your ~/.claude/settings.json as a "
        "bare whole number."
    ),
}


def _fix_by(snapshot: Snapshot) -> FixBy:
    """Where there are managed settings, or ought to be, the period belongs in them."""
    is_left_to_its_user = not snapshot.policy.require_managed and not snapshot.policy.preserve
    return FixBy.OWNER if is_left_to_its_user and management(snapshot).state == "no_source" else FixBy.ADMIN


def check(snapshot: Snapshot) -> Iterator[Fault]:
    reading = period_reading(snapshot)
    if reading is None or not snapshot.policy.refuses_default(reading.used_default):
        return
    if snapshot.policy.too_short(reading.period_days):
        yield too_short(snapshot, None, reading, _fix_by(snapshot))
    else:
        yield Fault(None, Severity.WARNING, reading, _fix_by(snapshot), outdated=met_its_policy(snapshot, reading))


def words(snapshot: Snapshot, reading: Sweep | Scan, _totals: FindingTotals) -> dict[str, str]:
    fix_by = _fix_by(snapshot)
    if not snapshot.policy.accepts(reading.period_days, used_default=False):
        ending = f"The policy is {snapshot.policy.describe_period()}."
    elif fix_by == FixBy.OWNER:
        ending = f"To keep the period as it is, set it to {reading.period_days}."
    else:
        ending = "If the default is what you want, set allow_default: true in sweepwatch's policy."
    return {"advice": ADVICE[fix_by], "ending": ending, "shortening": shortening(snapshot)}


RULE = Rule(
    name="default_period",
    title="The default period is in use",
    messages={None: MESSAGE},
    check=check,
    severities=(Severity.CRITICAL, Severity.WARNING),
    words=words,
    is_fixed=is_fixed,
    rank=90,
)
