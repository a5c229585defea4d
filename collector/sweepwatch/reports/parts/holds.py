"""The answer to "was anything lost?", and each held machine's story in sentences."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from sweepwatch.evidence import Sweep
from sweepwatch.formats.html import duration
from sweepwatch.reports.holds.gaps import Gap
from sweepwatch.reports.holds.losses import DELETED_TEXT, deleted_at_least, deleted_text
from sweepwatch.reports.holds.placing import Placing
from sweepwatch.reports.holds.proof import LOST, HoldTotals, Proof, deleted_by_period
from sweepwatch.reports.holds.shrinking import Shrunk
from sweepwatch.text import counted, in_days


class Line(NamedTuple):
    """One line of a held machine's story."""

    since: float
    until: float | None
    label: str
    text: str
    is_loss: bool = False


def answer(totals: HoldTotals) -> str:
    machines = counted(totals.installations, "held machine")
    if totals.answer is None:
        return "No machine was under the hold in this range, so nothing is proved."
    if totals.answer == LOST:
        text = f"Text was lost on {totals.installations_with_loss:,} of {machines}: {'; '.join(_losses(totals))}."
    elif unseen := holes(totals):
        text = f"No loss was seen on {machines}, but {unseen}."
    else:
        text = f"No loss was seen on {machines}."
    if totals.not_applied:
        text += f" The long period has yet to show on {counted(totals.not_applied, 'machine')}."
    return text


def _losses(totals: HoldTotals) -> list[str]:
    losses = []
    if totals.deleted_by_period:
        losses.append(f"sweeps deleted {_counts_in_words(totals.deleted)}")
    if totals.vanished:
        losses.append(f"scans saw {counted(totals.vanished, 'transcript')} vanish")
    kinds = {loss.kind for loss in totals.shrunk}
    if "transcripts" in kinds:
        losses.append("scans show that transcripts went which nothing reported")
    if "history" in kinds:
        losses.append("scans show that prompts went from the prompt history")
    return losses


def holes(totals: HoldTotals) -> str | None:
    """Say where a loss could have gone unseen."""
    parts = []
    if totals.never_reported:
        parts.append(f"{totals.never_reported:,} sent no sweep or scan")
    if totals.unreported_sweeps:
        parts.append(f"{counted(totals.unreported_sweeps, 'sweep')} ran unreported")
    if totals.uncounted_sweeps:
        parts.append(f"{counted(totals.uncounted_sweeps, 'sweep')} gave no counts")
    if totals.damaged_facts:
        parts.append(f"{counted(totals.damaged_facts, 'stored record')} can't be read")
    if totals.gaps:
        parts.append(f"the sweeps have {counted(totals.gaps, 'gap')}")
    if totals.unwatched_installations:
        parts.append(f"scans did not always watch {counted(totals.unwatched_installations, 'machine')}")
    return _listed(parts) if parts else None


def _listed(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def _counts_in_words(counts: Mapping[str, int]) -> str:
    """Return such words as "9 transcripts and 2 session files". At least one count must be above 0."""
    entries = counts["history_entries_pruned"]
    words = {
        "transcripts_deleted": counted(counts["transcripts_deleted"], "transcript"),
        "session_files_deleted": counted(counts["session_files_deleted"], "session file"),
        "history_entries_pruned": f"{entries:,} history {'entry' if entries == 1 else 'entries'}",
    }
    return _listed([words[name] for name in DELETED_TEXT if counts[name]])


def _under(period_days: int | None) -> str:
    return f"under a period of {in_days(period_days)}" if period_days else "under an unknown period"


def deletions_in_words(by_period: Mapping[int | None, Mapping[str, int]]) -> str:
    """Return such words as "120 transcripts under a period of 30 days; 20 transcripts under a period of 14 days"."""
    return "; ".join(f"{_counts_in_words(counts)} {_under(period_days)}" for period_days, counts in by_period.items())


def sweeps_in_words(proof: Proof) -> str:
    sweeps = counted(len(proof.sweeps), "sweep")
    if not proof.sweeps:
        return (
            "No sweep was reported."
            if proof.gaps or proof.unreported
            else "No sweep has run since the one just before."
        )
    by_period = deleted_by_period(proof.sweeps)
    deleted = f"{sweeps} deleted {deletions_in_words(by_period) if by_period else 'no text'}"
    if proof.uncounted_sweeps:
        return f"{deleted}, as far as is known: {len(proof.uncounted_sweeps):,} gave no counts."
    return f"{deleted}."


def story(proof: Proof) -> list[Line]:
    """Return all that the proof holds, in the order in which it happened."""
    stay = proof.stay
    minimum = f" The period must be at least {in_days(stay.min_period_days)}."
    lines = [Line(stay.since, None, "Began", f"{stay.why_began}{minimum}")]
    if proof.sweep_before:
        lines.append(Line(proof.sweep_before.at, None, "Starting state", _last_sweep_in_words(proof.sweep_before)))
    if proof.placing:
        lines.append(_placing(proof.placing, proof))
    lines += _events(proof)
    lines.sort(key=lambda line: line.since)
    if proof.has_ended:
        lines.append(Line(stay.until, None, "Ended", stay.why_ended or ""))
    return lines


def _last_sweep_in_words(sweep: Sweep) -> str:
    if sweep.result != "complete":
        return f"The sweep before was skipped ({sweep.skip_reason})."
    return f"The sweep before ran {_under(sweep.period_days)}."


def _placing(placing: Placing, proof: Proof) -> Line:
    stay = proof.stay
    if placing.applied_at == stay.since:
        return Line(stay.since, None, "Applied", "The long period was in use from the start.")
    if placing.applied_at is None:
        label, text = "Not applied", f"After {duration(placing.seconds)}, nothing had shown the long period."
    else:
        label, text = "Applied", f"The long period first showed after {duration(placing.seconds)}."
    if placing.was_late:
        text += f" That is more than the {in_days(stay.grace_days)} of grace."
    if placing.had_loss:
        text += " Text was lost in that time."
    return Line(placing.applied_at or proof.until, None, label, text, is_loss=placing.had_loss)


def _events(proof: Proof) -> Iterator[Line]:
    if proof.is_pruned:
        text = "The evidence of this time has been deleted, so it proves nothing."
        yield Line(proof.since, min(proof.record.pruned_before, proof.until), "Pruned", text)
    for run in proof.runs:
        until = run[-1].at if len(run) > 1 else None
        yield Line(run[0].at, until, counted(len(run), "sweep"), _run_in_words(run), is_loss=deleted_text(run[0]))
    for loss in proof.vanished:
        text = f"{counted(loss.transcripts, 'transcript')} went between these two scans, and no sweep explains it."
        yield Line(loss.since, loss.until, "Vanished", text, is_loss=True)
    for shrunk in proof.shrunk:
        yield Line(shrunk.since, shrunk.until, "Gone", _shrunk_in_words(shrunk), is_loss=True)
    for period_days, alike in groupby(proof.unreported, attrgetter("period_days")):
        times = [sweep.at for sweep in alike]
        text = f"Scans show {counted(len(times), 'sweep')} {_under(period_days)}. No event tells what was deleted."
        yield Line(times[0], times[-1] if len(times) > 1 else None, "Unreported", text)
    for at in proof.damaged_at:
        yield Line(at, None, "Damaged", "A stored record of this time can't be read. It may have told of a loss.")
    for gap in proof.gaps:
        yield Line(gap.since, gap.until, "Gap", _gap_in_words(gap))
    for since, until in proof.unwatched:
        text = f"No scan watched for {duration(until - since)}, so a deletion by hand would not show."
        yield Line(since, until, "Not watched", text)


def _shrunk_in_words(loss: Shrunk) -> str:
    if loss.kind == "history" and loss.bytes:
        return f"The prompt history lost at least {counted(loss.bytes, 'byte')} between these two scans."
    if loss.kind == "history":
        return "The oldest prompts of the prompt history went between these two scans."
    gone = f"At least {counted(loss.files, 'transcript file')}" if loss.files else "The oldest transcripts"
    return f"{gone} went between these two scans, and no event tells of it."


def _run_in_words(run: Sequence[Sweep]) -> str:
    first, counts = run[0], deleted_at_least(run)
    if first.result != "complete":
        return f"Skipped ({first.skip_reason}), so nothing was deleted."
    if deleted_text(first):
        text = f"Deleted {_counts_in_words(counts)} {_under(first.period_days)}."
    elif any(sweep.transcripts_deleted is None for sweep in run):
        text = f"Ran {_under(first.period_days)}. What was deleted was not always reported."
    else:
        text = f"Deleted no text {_under(first.period_days)}."
    if counts["artifacts_deleted"]:
        text += f" Cleared {counted(counts['artifacts_deleted'], 'artifact')}."
    return text


def _gap_in_words(gap: Gap) -> str:
    seconds, outage = gap.until - gap.since, f"sweepwatch was not running for {duration(gap.outage_seconds)}"
    if gap.outage_seconds >= seconds and not gap.days_of_use:
        return f"{outage}, so a sweep's event may have been lost."
    if gap.days_of_use:
        use = f"It was used on {counted(gap.days_of_use, 'day')} that had no sweep."
    else:
        use = "No use without a sweep was reported, so it may have been off."
    text = f"Sweeps may be missing for {duration(seconds)}. {use}"
    return f"{text} Of that time, {outage}." if gap.outage_seconds else text
