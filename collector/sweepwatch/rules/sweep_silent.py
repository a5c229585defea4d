"""Claude Code is in use, and does not sweep. This counts days of use, so a holiday has none."""

from collections.abc import Iterable, Iterator, Sequence

from sweepwatch.evidence import Activity, Fact, Scan, reports_sweeps
from sweepwatch.rules.advice import sweep_now, who_may_delete, why_not_sweep
from sweepwatch.rules.rule import Fault, FindingTotals, Rule, Severity
from sweepwatch.rules.sweep_skipped import last_refusal
from sweepwatch.text import in_days
from sweepwatch.timeline import Snapshot
from sweepwatch.times import DAY, day_of, iso_day

MAX_COUNTED_DAYS = 30
MESSAGE = "Claude Code was used on {days} with no sweep {since}. {cause} {fix}"
Use = Activity | Scan  # a sign that Claude Code was used on some day

ONE_LONG_SESSION = "The cause is likely one long session, since a session sweeps only once."
BRIEF_SESSIONS = "The cause is likely very short sessions, such as `claude -p`, which end before the sweep starts."
SHORT_OR_BUSY_SESSIONS = (
    "A terminal sweeps only when it is left idle 10 minutes after its first prompt, and never with --bare, so its "
    "sessions are likely too short or too busy."
)
IF_THAT_FAILS = "If this finding stays open after that, the sweep's event is lost on its way: tell your admin."


def _day_of_use(use: Use) -> int:
    return day_of(min(use.used_at or 0, use.at) if isinstance(use, Scan) else use.at)


def _on_days_after(swept_at: float, facts: Iterable[Fact]) -> list[Use]:
    return [use for use in facts if isinstance(use, Use) and _day_of_use(use) * DAY > swept_at]


def _sweep_would_have_shown(snapshot: Snapshot, use: Use) -> bool:
    if isinstance(use, Scan):
        writes_the_marker = use.marker_at is not None or bool(reports_sweeps(use.client_version))
        return use.used_at is not None and writes_the_marker
    sends_the_event = reports_sweeps(use.version)
    if sends_the_event is None:  # an unknown release owes an event once it has sent any
        return snapshot.sweep is not None
    return sends_the_event


def remember(snapshot: Snapshot, kept: Sequence[Use], fact: Fact) -> Sequence[Fact]:
    """Keep one sign of use for each day since the last sweep."""
    if not isinstance(fact, Use):
        return kept
    kept = _on_days_after(snapshot.last_swept, kept)
    if not _sweep_would_have_shown(snapshot, fact) or _day_of_use(fact) in map(_day_of_use, kept):
        return kept
    most = max(MAX_COUNTED_DAYS, snapshot.membership.policy_at(fact.at).silent_after_days)
    return sorted(_on_days_after(snapshot.last_swept, [*kept, fact]), key=_day_of_use)[-most:]


def _last_swept(snapshots: Sequence[Snapshot]) -> float:
    return max(snapshot.last_swept for snapshot in snapshots)


def _last_accounted_for(snapshots: Sequence[Snapshot]) -> float:
    """A start that was refused is no more silence than a sweep that was skipped."""
    refusals = [refusal.at for refusal in map(last_refusal, snapshots) if refusal]
    return max([_last_swept(snapshots), *refusals])


def unswept_use(snapshots: Sequence[Snapshot]) -> list[Use]:
    """Return a sign for each day of use after the day on which any of these last swept, or said why it did not."""
    kept = [use for snapshot in snapshots for use in snapshot.kept[RULE.name]]
    uses = _on_days_after(_last_accounted_for(snapshots), kept)
    return sorted({_day_of_use(use): use for use in uses}.values(), key=_day_of_use)


def check(snapshot: Snapshot) -> Iterator[Fault]:
    """Names that may be one laptop are silent together or not at all."""
    names = [snapshot, *snapshot.relatives]
    most_days = sum(len(name.kept[RULE.name]) for name in names)
    if most_days < snapshot.policy.silent_after_days or snapshot.group.ephemeral:
        return
    own_uses, all_uses = _on_days_after(_last_accounted_for(names), snapshot.kept[RULE.name]), unswept_use(names)
    if own_uses and len(all_uses) >= snapshot.policy.silent_after_days:
        yield Fault(None, Severity.CRITICAL, own_uses[-1], who_may_delete(snapshot), awaits_sweep=True)


def words(snapshot: Snapshot, _use: Use, _totals: FindingTotals) -> dict[str, str]:
    names = [snapshot, *snapshot.relatives]
    uses, swept_at = unswept_use(names), _last_swept(names)
    days = in_days(len(uses))
    fix = sweep_now(snapshot) if snapshot.local else f"{sweep_now(snapshot)} {IF_THAT_FAILS}"
    return {
        "days": f"{days} or more" if len(uses) >= MAX_COUNTED_DAYS else days,
        "since": f"since {iso_day(swept_at)}" if swept_at > 0 else "ever reported",
        "cause": _cause(snapshot, uses),
        "fix": why_not_sweep(snapshot) or fix,
    }


def _cause(snapshot: Snapshot, uses: Sequence[Use]) -> str:
    days = [use for use in uses if isinstance(use, Activity)]
    sessions = [day.session for day in days if day.session]
    if not sessions:
        last_start = snapshot.managed
        has_not_started_since = days and last_start and day_of(last_start.at) < day_of(days[0].at)
        return ONE_LONG_SESSION if has_not_started_since else SHORT_OR_BUSY_SESSIONS
    one_session_a_day = len(sessions) == len(uses) and not any(day.several_sessions for day in days)
    always_the_same = len(sessions) > 1 and len({session.digest for session in sessions}) == 1
    if one_session_a_day and always_the_same:
        return ONE_LONG_SESSION
    return BRIEF_SESSIONS if all(session.brief for session in sessions) else SHORT_OR_BUSY_SESSIONS


def is_fixed(snapshot: Snapshot, _use: Use) -> bool:
    """A sweep that is skipped ends the silence too, but fixes nothing."""
    names = [snapshot, *snapshot.relatives]
    return any(name.last_completed >= _last_accounted_for(names) > 0 for name in names)


RULE = Rule(
    name="sweep_silent",
    title="In use, but not sweeping",
    messages={None: MESSAGE},
    check=check,
    severities=(Severity.CRITICAL,),
    words=words,
    remember=remember,
    is_fixed=is_fixed,
    rank=40,
    explains=("expired_files/overdue",),
)
