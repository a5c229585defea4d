"""A fleet as Prometheus gauges. The server and a scan's textfile use the same names."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product

from sweepwatch.rules import RULES, Severity
from sweepwatch.times import DAY
from sweepwatch.verdicts import LOST_CONTACT, LOST_CONTACT_RULE, Managed, Status
from sweepwatch.verdicts.counts import Cohort, FindingCount, Named, TextTotal
from sweepwatch.verdicts.values import IDLE_REASONS, UNVERIFIED_REASONS

MAX_PERIODS = 20
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
_PLAIN_HOST = re.compile(r"[^@/\\]{1,63}")  # any other name could be an address or a path
Labels = tuple[str, ...]


@dataclass
class Gauge:
    name: str
    text: str
    labels: str  # their names, with spaces between
    samples: dict[Labels, float] = field(default_factory=dict)

    def start_at_zero(self, *label_values: Iterable[str]) -> None:
        """Add a series for each combination of these values, which are given label by label."""
        self.samples.update(dict.fromkeys(product(*label_values), 0))

    def add(self, labels: Labels, count: float) -> None:
        self.samples[labels] = self.samples.get(labels, 0) + count


def exposition(gauges: Iterable[Gauge], source: str) -> str:
    """Write the gauges in Prometheus's text format.

    prometheus-client takes several times as long, which would be most of a large fleet's scrape.
    """
    escape = cache(lambda value: value.translate(_ESCAPES))
    lines = []
    for gauge in gauges:
        lines.append(f"# HELP sweepwatch_{gauge.name} {gauge.text}\n# TYPE sweepwatch_{gauge.name} gauge\n")
        pairs = "".join(f'{label}="%s",' for label in gauge.labels.split())
        template = f'sweepwatch_{gauge.name}{{{pairs}source="{source}"}} %r\n'
        lines += (template % (*map(escape, labels), float(value)) for labels, value in gauge.samples.items())
    return "".join(lines)


def totals(groups: Sequence[str], cohorts: Sequence[Cohort], findings: Sequence[FindingCount]) -> Iterator[Gauge]:
    """Yield the gauges that count installations and findings. Each known series starts at 0 in each group."""
    runners = [cohort for cohort in cohorts if cohort.ephemeral]
    lasting = [cohort for cohort in cohorts if not cohort.ephemeral]
    yield _by_status("installations", "Installations, by status.", groups, cohorts)
    yield _by_status("ephemeral_installations", "Those of them that are ephemeral runners.", groups, runners)
    lost = [cohort for cohort in cohorts if cohort.lost]
    for kind, text, reasons, counted in (
        ("unverified", "Unverified installations, by what is missing.", UNVERIFIED_REASONS, cohorts),
        ("idle", "Idle installations, by what is known of them.", IDLE_REASONS, cohorts),
        ("lost_contact", "Installations, not ephemeral, that have gone quiet.", LOST_CONTACT, lasting),
        ("lost", "Those of them that someone must look for.", LOST_CONTACT, lost),
    ):
        yield _by_reason(kind, text, groups, reasons, counted)
    yield from _findings(groups, findings)
    yield _by_period(cohorts)
    yield _by_management(groups, lasting)
    yield from _recent_use(groups, lasting)


def left_by_sweeps(groups: Sequence[str], cohorts: Sequence[Cohort]) -> tuple[Gauge, Gauge]:
    """Return the sums over each installation's latest complete sweep. They start at 0 in each of `groups`."""
    files = Gauge("files_past_cutoff", "Expired files that each machine's latest complete sweep left.", "group")
    errors = Gauge("sweep_errors", "Errors that those sweeps met.", "group")
    files.start_at_zero(groups)
    errors.start_at_zero(groups)
    for cohort in cohorts:
        for gauge, amount in ((files, cohort.files_past_cutoff), (errors, cohort.sweep_errors)):
            if amount is not None:
                gauge.add((cohort.group,), amount)
    return files, errors


def _by_status(name: str, text: str, groups: Sequence[str], cohorts: Sequence[Cohort]) -> Gauge:
    gauge = Gauge(name, text, "group status")
    gauge.start_at_zero(groups, Status)
    for cohort in cohorts:
        gauge.add((cohort.group, cohort.status), cohort.size)
    return gauge


def _by_reason(kind: str, text: str, groups: Sequence[str], reasons: Sequence[str], cohorts: Sequence[Cohort]) -> Gauge:
    gauge = Gauge(f"{kind}_installations", text, "group reason")
    gauge.start_at_zero(groups, reasons)
    for cohort in cohorts:
        if cohort.reason and cohort.reason in reasons:
            gauge.add((cohort.group, cohort.reason), cohort.size)
    return gauge


def _findings(groups: Sequence[str], findings: Sequence[FindingCount]) -> tuple[Gauge, Gauge]:
    unwaived = Gauge("findings", "Open findings that no waiver covers.", "group rule reason severity")
    for rule in RULES.values():
        reasons = [reason or "" for reason in rule.messages]
        unwaived.start_at_zero(groups, [rule.name], reasons, [*rule.severities, Severity.INFO])
    waived = Gauge("waived_findings", "Open findings that a waiver covers.", "group rule")
    waived.start_at_zero(groups, RULES)
    for finding in findings:
        if finding.waived:
            waived.add((finding.group, finding.rule), finding.size)
        else:
            unwaived.add((finding.group, finding.rule, finding.reason, finding.severity), finding.size)
    return unwaived, waived


def hold_findings(counts: Mapping[tuple[str, str], int]) -> Gauge:
    """`counts` is by rule and severity. Every series is always there, so none tells whether there is a hold."""
    gauge = Gauge("hold_findings", "Open findings of held machines that no waiver covers.", "rule severity")
    gauge.start_at_zero([*RULES, LOST_CONTACT_RULE], Severity)
    for labels, count in counts.items():
        gauge.add(labels, count)
    return gauge


def unjudged(count: int) -> Gauge:
    return Gauge("unjudged_installations", "Installations, held or not, that could not be judged.", "", {(): count})


def _by_period(cohorts: Sequence[Cohort]) -> Gauge:
    sizes: Counter[int] = Counter()
    for cohort in cohorts:
        if cohort.period_days:
            sizes[cohort.period_days] += cohort.size
    commonest = sorted(sizes, key=lambda days: (-sizes[days], days))[:MAX_PERIODS]

    text = f"Installations, by the period in use. Beyond the {MAX_PERIODS} commonest, it is 'other'."
    gauge = Gauge("installations_by_period", text, "group period_days")
    for cohort in cohorts:
        if cohort.period_days:
            period = str(cohort.period_days) if cohort.period_days in commonest else "other"
            gauge.add((cohort.group, period), cohort.size)
    return gauge


def _by_management(groups: Sequence[str], cohorts: Sequence[Cohort]) -> Gauge:
    text = "Installations, not ephemeral, by whether managed settings set their period."
    gauge = Gauge("installations_by_management", text, "group state")
    gauge.start_at_zero(groups, Managed)
    for cohort in cohorts:
        gauge.add((cohort.group, cohort.management), cohort.size)
    return gauge


def _recent_use(groups: Sequence[str], cohorts: Sequence[Cohort]) -> tuple[Gauge, Gauge]:
    active_text = "Installations, not ephemeral, that ran a release that reports sweeps in the past 24 hours."
    swept_text = "Installations, not ephemeral, with a sweep event or marker from the past 24 hours."
    active = Gauge("recently_active_installations", active_text, "group")
    swept = Gauge("recently_swept_installations", swept_text, "group")
    active.start_at_zero(groups)
    swept.start_at_zero(groups)
    for cohort in cohorts:
        active.add((cohort.group,), cohort.active)
        swept.add((cohort.group,), cohort.swept)
    return active, swept


def text_left(
    groups: Sequence[str], cohorts: Sequence[Cohort], texts: Sequence[TextTotal], scanned: Mapping[str, int]
) -> list[Gauge]:
    """Return the gauges of text on disks. `scanned` counts, by group, the installations whose scans are in `texts`."""
    files = Gauge("text_files", "Files with conversation text, by each machine's last scan.", "group kind")
    size = Gauge("text_bytes", "Their size.", "group kind")
    oldest = Gauge("oldest_text_timestamp_seconds", "The oldest of that text.", "group kind")
    for text in texts:
        files.samples[text.group, text.kind] = text.files
        size.samples[text.group, text.kind] = text.bytes
        if text.oldest_at is not None:
            oldest.samples[text.group, text.kind] = text.oldest_at

    unknown = Gauge("text_unknown_installations", "Installations of whose text no scan tells.", "group")
    unknown.start_at_zero(groups)
    for cohort in cohorts:
        unknown.add((cohort.group,), cohort.size)
    for group, count in scanned.items():
        unknown.add((group,), -count)
    return [files, size, oldest, unknown]


def by_installation(worst_first: Iterable[Named], cohorts: Sequence[Cohort], max_series: int) -> list[Gauge]:
    """Return the gauges that name installations, in at most `max_series` series. Each gets all of its own or none."""
    naming = "installation host group"
    info = Gauge("installation_info", "Always 1: an installation and its status.", f"{naming} status")
    findings = Gauge("installation_finding", "Always 1: an open finding.", f"{naming} rule reason severity waived")
    figures = (
        Gauge("installation_last_sweep_timestamp_seconds", "The last sweep event or marker.", naming),
        Gauge("installation_last_scan_timestamp_seconds", "The last scan.", naming),
        Gauge("installation_period_seconds", "The retention period in use.", naming),
    )
    omitted = Gauge(
        "installations_omitted", "Installations that the cap left out of the series that name one.", "status"
    )
    omitted.start_at_zero(Status)
    for cohort in cohorts:
        # A runner that is fine is never named, since it would only churn Prometheus's index.
        if cohort.status == Status.FAILING or not cohort.ephemeral:
            omitted.add((cohort.status,), cohort.size)

    series = 0
    for machine in worst_first:
        period_seconds = machine.period_days * DAY if machine.period_days else None
        values = (machine.last_sweep_at, machine.last_scan_at, period_seconds)
        known = [(gauge, value) for gauge, value in zip(figures, values, strict=True) if value is not None]
        series += 1 + len(machine.findings) + len(known)
        if series > max_series:
            break
        is_plain = _PLAIN_HOST.fullmatch(machine.host) and machine.host.isprintable()
        labels = (machine.id, machine.host if is_plain else "", machine.group)
        omitted.add((machine.status,), -1)
        info.samples[*labels, machine.status] = 1
        for rule, reason, severity, waived in machine.findings:
            findings.samples[*labels, rule, reason, severity, "true" if waived else "false"] = 1
        for gauge, value in known:
            gauge.samples[labels] = value
    return [info, findings, *figures, omitted]
