"""`sweepwatch report`."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import click
from voluptuous import Invalid

from sweepwatch.cli import options
from sweepwatch.config import Config, load
from sweepwatch.config.schema import moment
from sweepwatch.errors import Problem
from sweepwatch.judge.commands import judged
from sweepwatch.progress import with_progress
from sweepwatch.reports import what_if, write
from sweepwatch.reports.audit import Audit, audit, hold_began
from sweepwatch.reports.holds.proof import LOST
from sweepwatch.reports.parts import caveats, summary
from sweepwatch.reports.records import Subject
from sweepwatch.reports.span import Span
from sweepwatch.store import Database
from sweepwatch.store.maintenance.upgrade import open_to_read
from sweepwatch.text import inert
from sweepwatch.times import DAY, day_of

FORMATS = ("html", "csv", "json")
MAX_DAYS = 3_660
DEFAULT_DAYS = 30
STDOUT = 1


def _day(text: str) -> int:
    try:
        return day_of(moment(text))
    except Invalid as mistake:
        raise ValueError(mistake.msg) from None


def _span(store: Database, first: int | None, last: int | None, hold: str | None, now: float) -> Span:
    last = day_of(now) if last is None else min(last, day_of(now))
    if first is None and hold is not None:
        with store.reading() as connection:
            first = max(min(day_of(hold_began(connection, hold)), last), last - MAX_DAYS + 1)
    elif first is None:
        first = last - DEFAULT_DAYS + 1
    if first > last:
        raise click.UsageError("--from is after --to, or in the future")
    if last - first >= MAX_DAYS:
        raise click.UsageError(f"a report covers at most {MAX_DAYS:,} days")
    return Span(first * DAY, min((last + 1) * DAY - 0.001, now))


def _layout(layout: str | None, output: Path | None, table: str | None, summary_only: bool) -> str:
    ending = output.suffix.lower().removeprefix(".") if output else ""
    if layout is None:
        if ending in ("pdf", "xlsx", "xls", "docx"):
            raise click.UsageError(
                f"a report is HTML, CSV or JSON, not .{ending}. For a PDF, print the HTML in a browser"
            )
        if ending not in (*FORMATS, "htm", ""):
            click.echo(f"{output} will hold HTML; --format chooses another", err=True)
        layout = ending if ending in FORMATS else "html"
    if table and layout != "csv":
        raise click.UsageError(f"--table needs --format csv; {layout.upper()} holds every table")
    if summary_only and layout == "csv":
        raise click.UsageError("--summary is a page, not a table, so it takes --format html or json")
    return layout


@contextmanager
def _opened(output: Path | None) -> Iterator[TextIO]:
    """Open where the report goes. A file is replaced in one step, so a failure leaves it as it was."""
    if output is None or (output.exists() and not output.is_file()):  # a pipe or a device
        with open(output or STDOUT, "w", encoding="utf-8", newline="", closefd=bool(output)) as stream:
            yield stream
        return
    file = output.resolve()
    draft = file.with_name(f".sweepwatch-{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="") as stream:
            if file.exists():
                shutil.copymode(file, draft)
            yield stream
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _audit(store: Database, config: Config | None, span: Span, subject: Subject, now: float) -> Audit:
    """Make the report from the store, or from a scratch copy if the configuration differs from the stored one."""
    with what_if.trying(store, config, span, sees_holds=subject.sees_holds) as trial:
        if trial.ignores_holds:
            click.echo("The file's holds are ignored: a report always goes by the stored ones.", err=True)
        report = audit(trial.store, span, now, subject, trial.hidden)
    report.what_if, report.seal = trial.changed, trial.seal or report.seal
    return report


def _write(report: Audit, output: Path | None, layout: str, table: str | None, summary_only: bool) -> None:
    if output or not sys.stdout.isatty():
        report.records = with_progress("Writing", report.records, report.tally.fleet.total)
    try:
        with _opened(output) as stream:
            if layout == "csv":
                write.write_csv(report, stream, table or "findings")
            elif layout == "json":
                write.write_json(report, stream, summary_only)
            else:
                write.write_html(report, stream, summary_only)
    except OSError as error:
        raise Problem(f"{output or 'stdout'}: {error.strerror}") from None


def _exit_status(report: Audit, strict: bool) -> int:
    tally = report.tally
    if report.is_proof and not report.proofs:
        return 2
    if report.hold_totals.answer == LOST or tally.fleet.outcomes["failed"]:
        return 1
    meets_strict = tally.fleet.total and tally.meets_strict and not caveats.reaches_pruned_days(report)
    return 1 if strict and not meets_strict else 0


@click.command("report")
@options.db
@click.option("--config", type=options.FILE, help="Judge the past by this file, as a what-if. Nothing is stored.")
@click.option(
    "--from", "first", type=_day, metavar="DATE", help="The first UTC day.  [default: 30 days in all, or a whole hold]"
)
@click.option("--to", "last", type=_day, metavar="DATE", help="The last UTC day, included.  [default: today]")
@click.option("--group", "groups", multiple=True, help="Only this group; may be repeated.")
@click.option("--hold", metavar="NAME", help="The proof for this hold: only its machines, while they were held.")
@click.option("--with-holds", is_flag=True, help="Include held machines, which a report otherwise leaves out.")
@click.option(
    "--format", "layout", type=click.Choice(FORMATS, case_sensitive=False), help="[default: as --output ends, or html]"
)
@click.option("--table", type=click.Choice(list(write.TABLES)), help="What a CSV file holds.  [default: findings]")
@click.option("--output", type=options.FILE, help="Write to this file, not to stdout.")
@click.option("--summary", "summary_only", is_flag=True, help="Write only the first page.")
@click.option("--strict", is_flag=True, help="Exit with 1 unless every machine is verified, waived or confirmed idle.")
def command(
    db: str,
    config: Path | None,
    first: int | None,
    last: int | None,
    groups: tuple[str, ...],
    hold: str | None,
    with_holds: bool,
    layout: str | None,
    table: str | None,
    output: Path | None,
    summary_only: bool,
    strict: bool,
) -> None:
    """Write an audit report for a range of days. Exits with 1 if a machine failed, or lost text under a hold."""
    if hold is not None and (with_holds or groups):
        raise click.UsageError("--hold covers all of one hold's machines, so it takes neither --with-holds nor --group")
    now = time.time()
    layout = _layout(layout, output, table, summary_only)
    database = open_to_read(db)
    if output and output.exists() and database.is_sqlite and output.samefile(database.name):
        raise click.UsageError("--output names the database itself")

    tried = load(config) if config else None
    with judged(database) as store:
        report = _audit(store, tried, _span(store, first, last, hold, now), Subject(groups, hold, with_holds), now)
    _write(report, output, layout, table, summary_only)
    for line in (*summary.headline(report), *caveats.warnings(report)):
        click.echo(inert(line), err=True)
    raise SystemExit(_exit_status(report, strict))
