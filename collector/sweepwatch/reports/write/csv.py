"""The report as CSV. A file holds one table."""

import csv
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple, TextIO

from sweepwatch.formats import config_text
from sweepwatch.formats.serialize import Json
from sweepwatch.reports.audit import Audit
from sweepwatch.reports.findings import Episode
from sweepwatch.reports.holds.losses import DELETED
from sweepwatch.reports.parts.caveats import caveats
from sweepwatch.reports.record import Record
from sweepwatch.reports.waivers import WaiverHistory
from sweepwatch.reports.write import json
from sweepwatch.text import cell
from sweepwatch.verdicts import Status


class Table(NamedTuple):
    rows: Callable[[Audit], Iterator[Json]]
    columns: Sequence[str]  # new ones go last, for programs that read by position


def _findings(audit: Audit) -> Iterator[Json]:
    """Yield a row for each finding, and one for each installation that has none."""
    for record in audit.records:
        machine = _installation_cells(record)
        for episode in record.episodes:
            yield machine | _finding_cells(episode, audit.waivers)
        if not record.episodes:
            yield machine


def _installation_cells(record: Record) -> Json:
    cells = json.installation(record)
    cells |= {f"days_{status}": count for status, count in cells["days"].items()}
    cells["status_reason"] = cells.pop("reason")
    cells["machine_group"] = cells["group"]  # a finding's own group takes that column
    cells["email"] = record.installation.attributes.get("user.email")
    cells["unverified_days"] = ", ".join(f"{days} {reason}" for reason, days in record.doubts.items())
    cells["periods"] = " ".join(map(str, record.periods))
    cells["holds"] = "; ".join(cells["holds"])
    return cells


def _finding_cells(episode: Episode, waiver_history: WaiverHistory) -> Json:
    waivers, covered, uncovered = [], [], []
    for cover in episode.coverage:
        dates = json.dates(cover.since, cover.until)
        when = f"{dates['from']} to {dates['until'] or 'the end'}"
        if row := waiver_history.covering(cover):
            waivers.append(f"{row.waiver.owner}: {row.waiver.reason}, {row.ending}")
            covered.append(when)
        else:
            uncovered.append(when)
    return json.finding(episode) | {
        "reasons": " ".join(episode.reasons),
        "waivers": "; ".join(waivers),
        "covered": "; ".join(covered),
        "uncovered": "; ".join(uncovered),
        "evidence": episode.evidence_in_words,
    }


def _holds(audit: Audit) -> Iterator[Json]:
    """Yield a row for each thing that happened to each held machine."""
    for hold in map(json.hold, audit.proofs):
        rows = [{**hold[kind], "kind": kind, "from": hold[kind]["at"]} for kind in ("began", "applied") if hold[kind]]
        rows += [{**sweep, "from": sweep["at"]} for sweep in hold["sweeps"]]
        rows += [{**sweep, "kind": "unreported", "from": sweep["at"]} for sweep in hold["unreported_sweeps"]]
        rows += [{"kind": "damaged", "from": at} for at in hold["damaged_facts"]]
        for name, kind in (("losses", "vanished"), ("shrunk", "shrunk"), ("gaps", "gap"), ("unwatched", "unwatched")):
            rows += [{**row, "kind": kind} for row in hold[name]]
        if hold["ended"]:
            rows.append({**hold["ended"], "kind": "ended", "from": hold["ended"]["at"]})
        machine = {name: hold[name] for name in ("name", "host", "serial", "id", "user_id", "group", "hold", "owner")}
        for row in sorted((row for row in rows if row["from"]), key=itemgetter("from")):
            yield machine | row


def _policies(audit: Audit) -> Iterator[Json]:
    for row in json.policies(audit):
        yield row | {"match": config_text.match(row["match"]), "text_kinds": " ".join(row["text_kinds"] or ())}


def _waivers(audit: Audit) -> Iterator[Json]:
    for row in json.waivers(audit):
        yield row | {"match": config_text.match(row["match"])}


def _caveats(audit: Audit) -> Iterator[Json]:
    for text in caveats(audit):
        yield {"caveat": text}


def _table(rows: Callable[[Audit], Iterator[Json]], *columns: str) -> Table:
    """Each of `columns` may name several, with spaces between them."""
    return Table(rows, " ".join(columns).split())


TABLES = {
    "findings": _table(
        _findings,
        "host id user_id email group outcome status status_reason rule reason severity opened closed waived waivers",
        "message evidence periods sweeps scans last_seen_at unverified_days",
        *(f"days_{status}" for status in Status),
        "covered uncovered owner evidence_days backdated fix_by reasons seconds_to_mend holds",
        "name serial machine_group management closed_by",
    ),
    "days": _table(json.days, "date", *Status),
    "policies": _table(
        _policies,
        "version from until replaced loaded_at group match ephemeral min_days max_days",
        "require_managed allow_default expect_telemetry silent_after_days grace_days idle_after_days retire_after_days",
        "preserve max_text_age_days text_kinds backdated lost_after_days",
    ),
    "waivers": _table(
        _waivers, "match rule owner reason starts expires recorded_at withdrawn_at installations from replaced_at"
    ),
    "outages": _table(json.outages, "from until seconds"),
    "runners": _table(json.runners, "group outcome count"),
    "exposure": _table(json.exposure, "kind installations files bytes oldest_age_seconds oldest_id"),
    "holds": _table(
        _holds,
        "host id group kind from until result skip_reason period_days",
        *DELETED,
        "days_of_use outage hold owner outage_seconds vanished why name serial user_id text_kind files bytes",
    ),
    "caveats": _table(_caveats, "caveat"),
}


def write_csv(audit: Audit, out: TextIO, name: str = "findings") -> None:
    table, writer = TABLES[name], csv.writer(out)
    writer.writerow([*table.columns, "what_if", "seal"])
    for row in table.rows(audit):
        writer.writerow([*(cell(row.get(column)) for column in table.columns), cell(bool(audit.what_if)), audit.seal])
