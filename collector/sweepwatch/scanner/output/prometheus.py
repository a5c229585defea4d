"""Scans for node_exporter's textfile collector, under the server's metric names."""

import time
from collections.abc import Iterator, Sequence

from sweepwatch.config import Config, Limits
from sweepwatch.formats import gauges
from sweepwatch.scanner.output.result import ScanResult
from sweepwatch.times import DAY
from sweepwatch.verdicts.counts import Cause, Cohort, Named, TextTotal


def render(results: Sequence[ScanResult], config: Config) -> Iterator[str]:
    now, groups = time.time(), [group.name for group in config.groups]
    cohorts, causes, named = [], [], []
    texts: dict[tuple[str, str], TextTotal] = {}
    for it in sorted((result.verdict for result in results), key=lambda verdict: verdict.rank):
        swept = (it.last_sweep_at or 0) > now - DAY
        cohorts.append(Cohort(it.ephemeral, it.group, it.status, it.reason, it.period_days, 1, 0, swept))
        findings = [(one.rule, one.reason or "", str(one.severity), bool(one.waiver)) for one in it.findings]
        causes += [Cause(it.group, *finding, 1) for finding in findings]
        if it.status == "failing" or not it.ephemeral:
            who = it.installation.id, it.installation.host or "", it.group, it.status
            named.append(Named(*who, it.last_sweep_at, it.last_scan_at, it.period_days, findings))
        for kind, text in (it.exposure or {}).items():
            so_far = texts.get((it.group, kind), TextTotal(it.group, kind, 0, 0, None))
            oldest = min((at for at in (so_far.oldest_at, text["oldest_at"]) if at is not None), default=None)
            texts[it.group, kind] = TextTotal(
                it.group, kind, so_far.files + text["files"], so_far.bytes + text["bytes"], oldest
            )
    known = {
        group: sum(it.verdict.group == group and it.scan.exposure is not None for it in results) for group in groups
    }
    every = [
        *gauges.totals(groups, cohorts, causes),
        *gauges.text_left(groups, cohorts, list(texts.values()), known),
        *gauges.by_installation(named, cohorts, Limits().installation_series),
        gauges.Gauge("scan_timestamp_seconds", "When this scan ended.", "", {(): now}),
    ]
    yield gauges.exposition(every, "scan")
