"""The findings that a machine's user can fix, as the hook's scan leaves them for `hook --tell-user`."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from sweepwatch.rules import FixBy
from sweepwatch.scanner.directory import Directory
from sweepwatch.scanner.hook.tell import Item, fingerprint
from sweepwatch.scanner.note import place
from sweepwatch.scanner.output.advice import PERIOD_RULES
from sweepwatch.scanner.output.result import ScanResult
from sweepwatch.text import inert
from sweepwatch.verdicts import Finding

HISTORY = Path("history.jsonl")


def render(results: Sequence[ScanResult]) -> list[str]:
    items: list[Item] = []
    for result in results:
        for finding in result.verdict.findings:
            if _is_for_the_user(finding, result):
                items += _items(finding, result.directory)
    return [json.dumps(items)]


def _is_for_the_user(finding: Finding, result: ScanResult) -> bool:
    if finding.fix_by != FixBy.OWNER or finding.waiver or finding.explained_by:
        return False
    # To fix anything else lets a sweep run, or deletes by hand.
    return finding.rule == "at_risk" or not result.policy.preserve


def _items(finding: Finding, directory: Directory) -> Iterator[Item]:
    if finding.rule == "sweep_skipped" and directory.period.blockers:
        for blocker in directory.period.blockers:
            text = f"{blocker}. Until that is fixed, no old conversation is deleted."
            yield Item(inert(text), blocker.file, fingerprint(blocker.file))
        return
    if (finding.rule, finding.reason) == ("expired_files", "overdue"):
        # The hook scans before its session sweeps, if that ever does. So this is told only until the marker changes.
        marker = str(directory.target.claude_dir / ".last-cleanup")
        if _mtime(marker) == (directory.marker and directory.marker.st_mtime):
            yield Item(inert(f"{directory.target.claude_dir}: {finding.message}"), marker, fingerprint(marker))
        return
    subject = _subject(finding, directory)
    file = str(directory.target.claude_dir / subject)
    line = directory.period.line if finding.rule in PERIOD_RULES else None
    text = inert(f"{place(file, line)}: {finding.message}")
    changes_with_any_session = subject in (Path(), HISTORY)
    if changes_with_any_session:
        yield Item(text)
    else:
        yield Item(text, file, fingerprint(file))


def _mtime(path: str) -> float | None:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return None


def _subject(finding: Finding, directory: Directory) -> Path:
    """Return the file that a finding is about, or one of them. A relative path is in the directory."""
    counts = directory.counts
    if finding.rule in PERIOD_RULES:
        return Path(directory.period.file or "settings.json")
    if finding.reason == "symlinked_project":
        return Path(*Path(counts.first_flagged["symlinked_project"]).parts[:2])  # the link itself
    if finding.rule in ("unswept_files", "at_risk"):
        return Path(counts.first_flagged[str(finding.reason)])
    if finding.reason == "unreadable":
        return Path(counts.errors[0].file)
    if finding.reason == "history":
        return HISTORY
    return Path()
