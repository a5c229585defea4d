"""Scans for node_exporter's textfile collector, under the server's metric names."""

import time
from collections.abc import Iterator, Sequence

from sweepwatch.config import Config, Limits
from sweepwatch.formats import gauges
from sweepwatch.scanner.output.result import ScanResult
from sweepwatch.times import DAY
from sweepwatch.verdicts import Verdict
from sweepwatch.verdicts.counts import Cohort, FindingCount, Named, TextTotal


def render(results: Sequence[ScanResult], config: Config) -> Iterator[str]:
    now = time.time()
    groups = [group.name for group in config.groups]
    verdicts = sorted((result.verdict for result in results), key=lambda verdict: verdict.rank)
    cohorts = [_cohort(result, now) for result in results]
    findings = [FindingCount(verdict.group, *labels, 1) for verdict in verdicts for labels in _findings(verdict)]
    named = [_named(verdict) for verdict in verdicts if verdict.status == "failing" or not verdict.ephemeral]
    with_exposure = dict.fromkeys(groups, 0)
    for result in results:
        if result.scan.exposure is not None:
            with_exposure[result.verdict.group] += 1
    every_gauge = [
        *gauges.totals(groups, cohorts, findings),
        *gauges.left_by_sweeps((), cohorts),  # what no scan can tell must not read as 0
        *gauges.text_left(groups, cohorts, _text_totals(verdicts), with_exposure),
        *gauges.by_installation(named, cohorts, Limits().installation_series),
        gauges.Gauge("scan_timestamp_seconds", "When this scan ended.", "", {(): now}),
    ]
    yield gauges.exposition(every_gauge, "scan")


def _cohort(result: ScanResult, now: float) -> Cohort:
    """Return a cohort of this one installation. The disk shows the files that a sweep left, but not its errors."""
    verdict = result.verdict
    files_have_survived = any(finding.reason == "survived_sweep" for finding in verdict.findings)
    return Cohort(
        ephemeral=verdict.ephemeral,
        group=verdict.group,
        status=verdict.status,
        reason=verdict.reason,
        period_days=verdict.period_days,
        management=verdict.management,
        lost=verdict.lost,
        size=1,
        active=0,
        swept=(verdict.last_sweep_at or 0) > now - DAY,
        files_past_cutoff=result.scan.expired if files_have_survived else 0,
        sweep_errors=None,
    )


def _findings(verdict: Verdict) -> list[tuple[str, str, str, bool]]:
    """Return each finding's rule, reason and severity, and whether it is waived."""
    return [
        (finding.rule, finding.reason or "", str(finding.severity), bool(finding.waiver))
        for finding in verdict.findings
    ]


def _named(verdict: Verdict) -> Named:
    who = verdict.installation.id, verdict.installation.host or "", verdict.group, verdict.status
    return Named(*who, verdict.last_sweep_at, verdict.last_scan_at, verdict.period_days, _findings(verdict))


def _text_totals(verdicts: Sequence[Verdict]) -> list[TextTotal]:
    """Add up the text that is left, by group and kind."""
    totals: dict[tuple[str, str], TextTotal] = {}
    for verdict in verdicts:
        for kind, text in (verdict.exposure or {}).items():
            so_far = totals.get((verdict.group, kind), TextTotal(verdict.group, kind, 0, 0, None))
            oldest = min((at for at in (so_far.oldest_at, text["oldest_at"]) if at is not None), default=None)
            files, size = so_far.files + text["files"], so_far.bytes + text["bytes"]
            totals[verdict.group, kind] = TextTotal(verdict.group, kind, files, size, oldest)
    return list(totals.values())
