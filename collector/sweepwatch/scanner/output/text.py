"""Scans for a person at a terminal."""

import io
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table

from sweepwatch.config import Config
from sweepwatch.evidence import hardware_id
from sweepwatch.formats import serialize
from sweepwatch.formats.config_text import last_day
from sweepwatch.rules import FixBy
from sweepwatch.scanner.directory import Directory
from sweepwatch.scanner.files.counts import CATEGORIES, SOON_DAYS, Counts, Total
from sweepwatch.scanner.files.table import ALL_AREAS
from sweepwatch.scanner.note import place
from sweepwatch.scanner.output.result import ScanResult
from sweepwatch.scanner.settings.keys import DESKTOP, PERIOD
from sweepwatch.text import counted, inert
from sweepwatch.times import DAY
from sweepwatch.verdicts.explanations import EXPLANATIONS

WIDTH = 100
GLUE = "\N{NO-BREAK SPACE}"
MAX_PROJECTS = 5
SOURCES = {
    "managed": "managed settings",
    "remote": "the cache of server-managed settings",
    "local": "the project's local settings",
    "project": "the project's settings",
    "user": "user settings",
}
LISTS = {
    "expired": "The next sweep deletes",
    "expired_temp": "The next sweep deletes, in the temp and cache directories",
    "soon": f"Due within {SOON_DAYS} days",
    "backdated": "Recent by their last message, but the next sweep deletes them for their file time",
    "raw_bodies": "Never swept: logged requests and responses",
    "symlinked_project": "Never swept, under a linked project",
    "stray_copy": "Never swept, for their name or place",
    "clock_reset": "Older than the period, by their last message",
}
WHO_FIXES = {FixBy.OWNER: "The machine's user can fix this.", FixBy.ADMIN: "This is for an administrator."}


def render(results: Sequence[ScanResult], config: Config) -> Iterator[str]:
    """Yield the text. Scripts read three kinds of its lines: "Not reported: ", "DIR: status" and "severity: rule"."""
    if results and results[0].not_reported:
        yield f"Not reported: {inert(results[0].not_reported)}\n\n"
    separator = ""
    for result in results:
        sections = (
            _settings(result, config),
            _areas(result),
            _exposure(result),
            _forecast(result.directory),
            _findings(result, config),
            _lists(result.directory.shown),
            _limits(result),
        )
        for section in sections:
            for line in section:
                yield f"{separator}{inert(line)}\n"
                separator = ""
            separator = "\n"


def receipt(resource: Mapping[str, str], url: str, reported: int) -> Iterator[str]:
    """Yield the last lines of a scan that reports: which ids it read, and whether the server took its records."""
    ids = [f"host.name={resource['host.name']}"]
    ids += [f"{name}={resource[name]}" for name in ("host.id", "host.serial") if hardware_id(resource.get(name, ""))]
    yield f"\nMachine: {inert(' '.join(ids))}\n"
    if reported:
        yield f"Reported: {reported} to {url}\n"


def _wrapped(text: str, indent: str = "") -> list[str]:
    """Break a text into lines. A command in backticks stays on one, so that it can be pasted."""
    glued = re.sub("`[^`]*`", lambda command: command[0].replace(" ", GLUE), inert(text))
    whole_words = textwrap.TextWrapper(WIDTH, indent, indent or "  ", break_long_words=False, break_on_hyphens=False)
    return [line.replace(GLUE, " ") for line in whole_words.wrap(glued)]


def _age(result: ScanResult, at: float | None) -> str:
    days = int((result.scan.at - (at or 0)) // DAY)
    return counted(max(days, 0), "day")


def _settings(result: ScanResult, config: Config) -> Iterator[str]:
    directory, scan, verdict = result.directory, result.scan, result.verdict
    period = directory.period
    yield f"{directory.target.claude_dir}: {verdict.status}"
    if not config.has_policy:
        yield "  Policy      no policy was given (--config), so any period that is set passes, managed or not"
    if period.days is None:
        yield "  Period      unknown, since not all of the settings could be read"
    else:
        origin = "the default"
        if period.source in SOURCES:
            origin = f"{SOURCES[period.source]} ({place(period.file, period.line)})"
        guess = "" if scan.result == "complete" else ", going by the settings that are valid"
        yield f"  Period      {counted(period.days, 'day')}, from {origin}{guess}"
    if period.desktop_days is not None and period.days:
        kept = counted(max(period.desktop_days, period.days), "day") if period.desktop_days else "any age"
        yield f"  Desktop     its transcripts are kept to {kept} ({DESKTOP})"
    if verdict.last_sweep_at is not None:
        yield f"  Last sweep  {serialize.time(verdict.last_sweep_at)}"
    elif scan.marker_at is None:
        yield "  Last sweep  none recorded"
    else:
        yield "  Last sweep  the marker is dated in the future, and proves nothing"
    if scan.skip_reason:
        yield f"  Next sweep  skipped ({scan.skip_reason})"
    elif scan.result != "complete":
        yield "  Next sweep  none: Claude Code refuses to start"
    yield from (f"  Because     {note}" for note in period.blockers)
    yield from (f"  Note        {note}" for note in directory.notes)


def _areas(result: ScanResult) -> Iterator[str]:
    counts = result.directory.shown
    table = Table("Area", "", box=box.ASCII2, show_edge=False, pad_edge=False)
    for heading in ("Files", "Size", "Oldest"):
        table.add_column(heading, justify="right")

    def add_rows(area: str, totals: Mapping[str, Total]) -> None:
        label = area  # on its first row only
        for category, total in totals.items():
            if total.files:
                table.add_row(label, category, f"{total.files:,}", decimal(total.bytes), _age(result, total.oldest))
                label = ""

    for name, totals in counts.areas.items():
        add_rows(name, totals)
    table.add_section()
    add_rows("all", {category: counts.total(category) for category in CATEGORIES})
    if table.row_count:
        drawn = io.StringIO()
        Console(file=drawn, width=WIDTH, color_system=None).print(table)
        yield from map(str.rstrip, drawn.getvalue().splitlines())
    if counts.blocked:  # then that is why files are kept
        return
    for area in ALL_AREAS:
        if counts.areas[area.name]["kept"].files:
            yield f"Kept in {area.name}: {area.kept}."


def _exposure(result: ScanResult) -> Iterator[str]:
    scan = result.scan
    left = {kind: text for kind, text in (scan.exposure or {}).items() if text["files"]}
    if left:
        yield "Conversation text on this disk. The period counts from a conversation's last use, not its start:"
    for kind, text in left.items():
        size, age = decimal(text["bytes"]), _age(result, text["oldest_at"])
        yield f"  {kind:12}{counted(text['files'], 'file')} ({size}), up to {age} old"
    if "history" in left and not result.directory.period.is_managed and not result.may_be_held:
        yield "No sweep removes prompts. `claude purge` deletes one project's, with its conversations and memory."
    if orphaned := result.directory.orphaned_pointers:
        conversations = counted(orphaned, "conversation")
        yield f"Claude Desktop's sidebar still has the title of {conversations} whose transcript is gone."
    if scan.vanished:
        since = serialize.time(scan.previous_at)
        yield f"Gone since {since}, and not for their age: {counted(scan.vanished, 'conversation')}."
    if scan.found_again:
        yield f"Missed by an earlier scan, and found again: {counted(scan.found_again, 'conversation')}."


def _forecast(directory: Directory) -> Iterator[str]:
    period, counts = directory.period, directory.shown
    if directory.previewed and (days := directory.options.period_days):
        yield f"With a managed period of {counted(days, 'day')}, which does not exempt Claude Desktop's transcripts:"
        yield from _deletions(counts)
        yield "That is only a preview. The findings go by the period in effect."
    elif period.result != "complete":
        yield "No sweep runs until that is fixed."
        if counts.blocked:
            yield f"Until then, {counted(counts.blocked, 'file')} past the period shown will stay."
    elif period.days is not None:
        yield from _deletions(counts)
        if period.is_managed:
            yield f"Only an administrator can change that: {PERIOD} in {place(period.file, period.line)}."
        elif period.file:
            yield f"To keep history for longer, raise {PERIOD} in {place(period.file, period.line)}."
        else:
            yield f'To keep history for longer, add "{PERIOD}": 365 to {directory.target.claude_dir / "settings.json"}.'


def _deletions(counts: Counts) -> Iterator[str]:
    is_partial = counts.timed_out or bool(counts.unreadable)
    seen = " that was seen" if is_partial else ""
    expired = counts.total("expired")
    if expired.files:
        yield from _amount("The next sweep deletes", expired, counts.expired_by_project, is_partial)
    else:
        yield f"The next sweep deletes nothing{seen}."
    if counts.soon.files:
        verb = "also delete" if expired.files else "delete"
        yield from _amount(f"Within {SOON_DAYS} days, sweeps {verb}", counts.soon, counts.soon_by_project, is_partial)
    else:
        nothing = "nothing more" if expired.files else "nothing"
        yield f"Within {SOON_DAYS} days, sweeps delete {nothing}{seen}."


def _amount(opening: str, total: Total, by_project: Counter[str], is_partial: bool) -> Iterator[str]:
    files = counted(total.files, "file")
    if is_partial:
        files = f"at least {files}"
    yield f"{opening} {files} ({decimal(total.bytes)}), with {counted(by_project.total(), 'conversation')}."
    projects = [(path, count) for path, count in by_project.most_common() if count]
    for path, count in projects[:MAX_PROJECTS]:
        yield f"  {count:>6,} in {path}"
    if len(projects) > MAX_PROJECTS:
        yield f"         and the rest in {counted(len(projects) - MAX_PROJECTS, 'other project')}"


def _findings(result: ScanResult, config: Config) -> Iterator[str]:
    verdict, counts = result.verdict, result.directory.counts
    for finding in verdict.findings:
        heading = f"{finding.severity}: {finding.rule}"
        if finding.reason:
            heading += f" ({finding.reason})"
        if finding.waiver:
            heading += f", waived by {finding.waiver.owner} until {last_day(finding.waiver.expires)}"
        yield heading
        yield from _wrapped(finding.message, "  ")
        yield f"  {WHO_FIXES[finding.fix_by]}"
    if not verdict.findings:
        yield (
            "No findings." if config.has_policy else "No findings, but there was no policy to check the period against."
        )
    if verdict.reason:
        yield from _wrapped(f"{verdict.status.title()} ({verdict.reason}): {EXPLANATIONS[verdict.reason]}")
    yield from (f"Could not read {note}" for note in counts.errors)
    if counts.unreadable > len(counts.errors):
        yield f"Could not read {counts.unreadable - len(counts.errors):,} more."


def _lists(counts: Counts) -> Iterator[str]:
    for name, paths in (counts.paths or {}).items():
        if paths:
            yield f"{LISTS[name]}:"
            yield from (f"  {path}" for path in sorted(paths))


def _limits(result: ScanResult) -> Iterator[str]:
    if others := result.directory.other_dirs:
        yield from _wrapped(f"Further directories, which --all-dirs scans: {', '.join(map(str, others))}.")
    yield from _wrapped(f"Not looked at: {', '.join(result.not_looked_at)}.")
