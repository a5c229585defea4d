"""A scanned directory, with the rules' verdict on it."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from sweepwatch.config import Config
from sweepwatch.evidence import Scan
from sweepwatch.policy import Policy, policy_of
from sweepwatch.scanner.directory import Directory
from sweepwatch.scanner.files.table import ELSEWHERE
from sweepwatch.scanner.output import advice
from sweepwatch.verdicts import Verdict
from sweepwatch.verdicts.local import judge_scans


class ScanResult(NamedTuple):
    directory: Directory
    scan: Scan
    verdict: Verdict
    policy: Policy  # its group's or its hold's, as far as the scan's own configuration tells
    not_reported: str | None = None  # why the report failed

    @classmethod
    def of(cls, directory: Directory, resource: Mapping[str, str], config: Config) -> Self:
        scan = directory.evidence()
        verdict = judge_scans([scan], directory.id(resource), resource, config.policies, config.inventory_lines or ())
        policy = policy_of(config.groups, verdict.group)
        if verdict.holds:
            policy = policy.under_hold(max(hold.min_period_days for hold in config.holds if hold.name in verdict.holds))
        findings = [advice.for_this_machine(finding, directory, policy) for finding in verdict.findings]
        return cls(directory, scan, verdict._replace(findings=tuple(findings)), policy)

    @property
    def may_be_held(self) -> bool:
        return self.policy.preserve or self.policy.too_long(self.directory.period.days)

    @property
    def not_looked_at(self) -> list[str]:
        directory = self.directory
        was_looked_at = {
            "the temp directory (--temp-dir)": directory.target.temp_dir,
            "project settings (--project-dir)": directory.options.project_dir,
            "times inside transcripts, plugins' archives, and copies not named .jsonl (--deep)": directory.options.deep,
            "Claude Desktop's folder and archives in the home (they go with ~/.claude)": directory.looked_in_home,
        }
        left_out = [what for what, looked in was_looked_at.items() if not looked]
        return [*sorted(directory.counts.passed_over), *left_out, *ELSEWHERE]
