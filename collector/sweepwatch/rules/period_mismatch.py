"""The period in use, or the one that managed settings have set since, is outside the policy's."""

from collections.abc import Iterator

from sweepwatch.evidence import ManagedSettings, Scan, Sweep
from sweepwatch.rules.advice import SET_IT, shortening
from sweepwatch.rules.rule import Fault, FindingTotals, FixBy, Rule, Severity
from sweepwatch.text import in_days
from sweepwatch.timeline import Snapshot
from sweepwatch.timeline.settings import ShownPeriod, management, period_reading, shown_periods

MESSAGES: dict[str | None, str] = {
    "too_long": "The sweep's period of {used} is too long; the policy is {required}. {advice}{shortening}",
    "too_short": "The sweep's period of {used} is too short; the policy is {required}. {advice}",
}
ADVICE = {
    FixBy.ADMIN: f"A user's or a repository's settings set it, or the managed value is wrong. {SET_IT}.",
    FixBy.OWNER: (
        "Correct cleanupPeriodDays in your ~/.claude/settings.json, or in the .claude folder of the repository that "
        "sets it."
    ),
}
AT_A_START = "Managed settings set it when Claude Code last started. Correct cleanupPeriodDays in them."
# A laptop's scan can print this too, so it does not say why the period must be long.
UNDER_A_HOLD = "Deliver managed settings with at least that period at once, since the next sweep deletes."


def _fix_by(snapshot: Snapshot) -> FixBy:
    """Its user can change the period only where the evidence shows that managed settings do not set it."""
    is_left_to_its_user = not (snapshot.policy.require_managed or snapshot.policy.preserve or snapshot.holds.hidden)
    is_unmanaged = management(snapshot).state in ("no_source", "no_period")
    return FixBy.OWNER if is_left_to_its_user and is_unmanaged else FixBy.ADMIN


def _used_default(reading: ShownPeriod) -> bool | None:
    return not isinstance(reading, ManagedSettings) and reading.used_default


def met_its_policy(snapshot: Snapshot, reading: ShownPeriod) -> bool:
    return snapshot.membership.policy_at(reading.at).accepts(reading.period_days, _used_default(reading))


def too_short(snapshot: Snapshot, reason: str | None, reading: ShownPeriod, fix_by: FixBy) -> Fault:
    """A period that is too short is never merely a doubt, since the next sweep is the one that deletes.

    If it was long enough on its day, a new profile may have come with the new policy. A hold can't wait to see.
    """
    awaits_sweep = met_its_policy(snapshot, reading) and not snapshot.holds.names
    return Fault(reason, Severity.CRITICAL, reading, fix_by, awaits_sweep=awaits_sweep, next_sweep_deletes=True)


def _wrong_periods(snapshot: Snapshot) -> Iterator[ShownPeriod]:
    """A later start can show that the period has gone wrong. Only a sweep or a scan can show that it is right."""
    policy = snapshot.policy
    for shown in shown_periods(snapshot):
        is_told_of = policy.refuses_default(_used_default(shown))  # by `default_period`
        if not is_told_of and not policy.accepts(shown.period_days, used_default=False):
            yield shown


def check(snapshot: Snapshot) -> Iterator[Fault]:
    wrong = list(_wrong_periods(snapshot))
    if short := [shown for shown in wrong if snapshot.policy.too_short(shown.period_days)]:
        yield too_short(snapshot, "too_short", short[0], _fix_by(snapshot))
    elif wrong:
        reading, has_had_its_grace = wrong[0], snapshot.holds.released_at is not None
        outdated = met_its_policy(snapshot, reading) and not has_had_its_grace
        yield Fault("too_long", Severity.WARNING, reading, _fix_by(snapshot), outdated=outdated)


def words(snapshot: Snapshot, reading: ShownPeriod, _totals: FindingTotals) -> dict[str, str]:
    advice = AT_A_START if isinstance(reading, ManagedSettings) else ADVICE[_fix_by(snapshot)]
    return {
        "used": in_days(reading.period_days or 0),
        "required": snapshot.policy.describe_period(),
        "advice": UNDER_A_HOLD if snapshot.holds.names else advice,
        "shortening": shortening(snapshot),
    }


def is_fixed(snapshot: Snapshot, wrong: ShownPeriod) -> bool:
    """One wrong period that gives way to another is no fix."""
    if isinstance(wrong, ManagedSettings):
        shown = shown_periods(snapshot)  # none, if that start has proved to be another machine's
        if not shown or shown[-1].period_days is None:
            return False
        return snapshot.policy.accepts(shown[-1].period_days, _used_default(shown[-1]))
    reading = period_reading(snapshot)
    if reading is None or not snapshot.policy.accepts(reading.period_days, reading.used_default):
        return False
    if isinstance(reading, Sweep) or isinstance(wrong, Scan):
        return True
    # A scan has overruled a sweep, whose period may have come from a repository that no scan sees.
    before = snapshot.scan_before_sweep
    return before.period_days != reading.period_days if before else reading.managed == "managed"


RULE = Rule(
    name="period_mismatch",
    title="The period is not the policy's",
    messages=MESSAGES,
    check=check,
    severities=(Severity.CRITICAL, Severity.WARNING),
    words=words,
    is_fixed=is_fixed,
    rank=90,
)
