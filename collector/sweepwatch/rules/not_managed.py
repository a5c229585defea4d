"""Under `require_managed`, the evidence shows that managed settings do not set the period."""

from collections.abc import Iterator

from sweepwatch.evidence import Fact
from sweepwatch.rules.advice import DEPLOY_IT, shortening
from sweepwatch.rules.rule import Fault, FindingTotals, Rule, Severity
from sweepwatch.timeline import Snapshot
from sweepwatch.timeline.settings import NOT_MANAGED, management

MESSAGES: dict[str | None, str] = {
    "no_source": f"No managed settings reach this machine, so its user decides the period. {DEPLOY_IT}.{{shortening}}",
    "no_period": (
        "Managed settings do not set the period. cleanupPeriodDays is absent, or is quoted or 0 and was dropped, or a "
        "higher managed source hides it. Set it as a bare whole number in the highest source.{shortening}"
    ),
    "policy_invalid": (
        "A managed settings file is not valid, and Claude Code refuses to start. Its error message names the file. "
        "Correct that, and deploy it again."
    ),
    "user_writable": (
        "The only managed settings are under HKCU, which the user can write, so they prove nothing. "
        "Deploy the same value under HKLM."
    ),
}


def check(snapshot: Snapshot) -> Iterator[Fault]:
    if not snapshot.policy.require_managed:
        return
    state, shown_by = management(snapshot)
    if shown_by and state in NOT_MANAGED:
        was_required = snapshot.membership.policy_at(shown_by.at).require_managed
        yield Fault(state, Severity.WARNING, shown_by, outdated=not was_required)


def words(snapshot: Snapshot, _evidence: Fact, _totals: FindingTotals) -> dict[str, str]:
    return {"shortening": shortening(snapshot)}


def is_fixed(snapshot: Snapshot, _evidence: Fact) -> bool:
    return management(snapshot).state == "managed"


RULE = Rule(
    name="not_managed",
    title="The period is not managed",
    messages=MESSAGES,
    check=check,
    words=words,
    is_fixed=is_fixed,
    rank=95,
    explains=("default_period", "period_mismatch"),
)
