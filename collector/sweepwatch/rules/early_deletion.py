"""A sweep deleted transcripts under a period below the minimum of its day, or under a hold."""

from collections.abc import Iterator, Sequence

from sweepwatch.evidence import Fact, Sweep
from sweepwatch.rules.advice import SET_IT
from sweepwatch.rules.rule import Fault, FindingTotals, Rule, Severity
from sweepwatch.text import counted, in_days
from sweepwatch.timeline import Snapshot
from sweepwatch.timeline.settings import management
from sweepwatch.times import DAY, iso_day

OPEN_FOR = 7 * DAY
MESSAGE = (
    "{when} deleted {deleted}{why_early}. {cause} "
    f"First fix the period, or the next sweep deletes them again. {SET_IT}. "
    "Then restore them from a backup made before {first_day}. This finding closes 7 days after the last such sweep."
)


def remember(snapshot: Snapshot, kept: Sequence[Fact], fact: Fact) -> Sequence[Fact]:
    """Keep the latest sweep that deleted too early."""
    if not (isinstance(fact, Sweep) and fact.result == "complete" and fact.transcripts_deleted):
        return kept
    was_too_short = snapshot.membership.policy_at(fact.at).too_short(fact.period_days)
    return [fact] if was_too_short or snapshot.holds.was_held_at(fact.at) else kept


def check(snapshot: Snapshot) -> Iterator[Fault]:
    for sweep in snapshot.kept[RULE.name]:
        closes_at = sweep.at + OPEN_FOR
        if snapshot.now < closes_at:
            yield Fault(None, Severity.CRITICAL, sweep, changes_at=closes_at)


def words(snapshot: Snapshot, sweep: Sweep, totals: FindingTotals) -> dict[str, str]:
    first, last = iso_day(totals.first_at), iso_day(sweep.at)
    policy = snapshot.membership.policy_at(sweep.at)
    if policy.too_short(sweep.period_days):
        why_early = f", below the minimum of {in_days(policy.min_days or 0)} then in force"
        cause = _cause(snapshot, sweep)
    else:
        why_early = ", while the machine was under a hold"
        cause = "Their files were older than even that period, so it must be longer."
    return {
        "when": f"On {first} a sweep" if totals.facts == 1 else f"From {first} to {last}, {totals.facts:,} sweeps",
        "deleted": _deleted(totals),
        "why_early": why_early,
        "cause": cause,
        "first_day": first,
    }


def _deleted(totals: FindingTotals) -> str:
    """Return such words as "120 transcripts under a period of 30 days and 20 transcripts under a period of 14 days"."""
    parts = [
        f"{counted(deleted, 'transcript')} under a period of {in_days(period)}"
        for period, deleted in totals.deleted_by_period
    ]
    # An earlier release kept only the sum, and the sweeps behind it may have been pruned.
    is_complete = sum(deleted for _, deleted in totals.deleted_by_period) == totals.transcripts_deleted
    return " and ".join(parts) if is_complete else counted(totals.transcripts_deleted, "transcript")


def _cause(snapshot: Snapshot, sweep: Sweep) -> str:
    state, shown_by = management(snapshot)
    if sweep.used_default:
        return "No settings file set a valid period, so Claude Code's default applied."
    if state == "managed" and shown_by and shown_by.period_days == sweep.period_days:
        return "Managed settings set that period, so this machine has the wrong profile."
    return "Its user's, a repository's or managed settings set it; one repository's sweeps the whole directory."


RULE = Rule(
    name="early_deletion",
    title="Conversations were deleted too early",
    messages={None: MESSAGE},
    check=check,
    severities=(Severity.CRITICAL,),
    words=words,
    remember=remember,
    happened=True,
    rank=20,
    explains=("period_mismatch/too_short", "default_period"),  # its advice begins with the period
)
