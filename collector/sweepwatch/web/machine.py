"""How one installation's findings and evidence are laid out on its page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sweepwatch.evidence import KINDS, Fact, ManagedSettings, Scan, Sweep
from sweepwatch.formats.evidence_text import describe
from sweepwatch.verdicts import Finding, Verdict


class FoldedFinding(NamedTuple):
    """A finding, and the findings that it explains."""

    finding: Finding
    effects: list[Finding]


@dataclass
class EvidenceLine:
    """A fact, which also stands for the later reports that said the same."""

    kind: str
    text: str
    at: float
    last_at: float
    is_trouble: bool
    reports: int = 1


def causes(verdict: Verdict) -> list[FoldedFinding]:
    """Fold each finding under the one that explains it. The one that was open when it went quiet is shown apart."""
    findings = list(verdict.findings)
    if quiet := verdict.quiet_finding:
        findings = [finding for finding in findings if (finding.rule, finding.reason) != (quiet.rule, quiet.reason)]
    by_rule = {finding.rule: finding for finding in findings}

    def root_rule(finding: Finding) -> str:
        while finding.explained_by in by_rule:
            finding = by_rule[finding.explained_by]
        return finding.rule

    folded = [FoldedFinding(finding, []) for finding in findings if finding.explained_by not in by_rule]
    for finding in findings:
        if finding.explained_by in by_rule:
            next(cause for cause in folded if cause.finding.rule == root_rule(finding)).effects.append(finding)
    return folded


def evidence_lines(newest_first: Sequence[Fact]) -> list[EvidenceLine]:
    """Give each sweep and scan a line, and any other fact only if it tells something new.

    Managed settings are new when they differ from the last report of them. Attributes and releases are new only the
    first time, since the terminal and the Desktop app send different ones by turns.
    """
    lines = []
    repeatable: dict[str, EvidenceLine] = {}
    for fact in reversed(newest_first):
        line = EvidenceLine(KINDS[type(fact)], describe(fact), fact.at, fact.at, _is_trouble(fact))
        if isinstance(fact, Sweep | Scan):
            lines.append(line)
            continue
        subject = line.kind if isinstance(fact, ManagedSettings) else line.text
        earlier = repeatable.get(subject)
        if earlier and earlier.text == line.text:
            earlier.reports += 1
            earlier.last_at = fact.at
        else:
            repeatable[subject] = line
            lines.append(line)
    return lines[::-1]


def _is_trouble(fact: Fact) -> bool:
    """Tell whether a sweep was skipped, or a scan says that one would be."""
    return isinstance(fact, Sweep | Scan) and fact.result != "complete"
