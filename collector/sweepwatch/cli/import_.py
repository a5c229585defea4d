import os
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click

from sweepwatch.cli import options
from sweepwatch.config import Limits, load
from sweepwatch.errors import Problem
from sweepwatch.evidence import Entry, Scan, Sweep
from sweepwatch.progress import progress_bar
from sweepwatch.receiver.batch import Batch
from sweepwatch.receiver.lines import BadLine, read_lines
from sweepwatch.receiver.writer import ENTRIES_PER_COMMIT
from sweepwatch.store import Database
from sweepwatch.store.configuration.policies import read_policies
from sweepwatch.store.evidence.facts import add
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.text import counted, inert


@dataclass
class ImportTotals:
    good_lines: int = 0
    bad_lines: int = 0
    records: int = 0
    bad_records: int = 0
    unattributed: int = 0
    new_sweeps: int = 0
    new_scans: int = 0

    def count_line(self, line: Batch | BadLine) -> None:
        if isinstance(line, BadLine):
            self.bad_lines += 1
            return
        self.good_lines += 1
        self.records += sum(line.accepted.values())
        self.bad_records += sum(line.rejected.values())
        self.unattributed += line.unattributed

    def count_new(self, entries: list[Entry]) -> None:
        self.new_sweeps += sum(isinstance(entry.fact, Sweep) for entry in entries)
        self.new_scans += sum(isinstance(entry.fact, Scan) for entry in entries)

    def summary(self) -> str:
        return (
            f"Read {counted(self.records, 'record')} of Claude Code and of scans. "
            f"New: {counted(self.new_sweeps, 'sweep')} and {counted(self.new_scans, 'scan')}. "
            f"Left out: {counted(self.bad_lines, 'bad line')}, {counted(self.bad_records, 'bad record')}, "
            f"and {self.unattributed:,} without user.id."
        )

    def exit_status(self) -> int:
        if self.bad_lines and not self.good_lines:
            return 2
        return 1 if self.bad_lines or self.bad_records else 0


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@options.db
@options.config
def command(files: tuple[str, ...], db: str, config: Path | None) -> None:
    """Load OTLP JSON lines, plain, gzip or zstd, as the OpenTelemetry Collector's file exporter writes them.

    Give --config if groups match on attributes that no server has loaded, or those are not kept.
    Exits with 1 if a line or record was bad, and with 2 if none was good.
    """
    loaded = load(config)
    database = open_database(db)
    with database.transaction() as connection:
        kept = loaded.allow_list(read_policies(connection))
    totals = ImportTotals()
    uncommitted: list[Entry] = []
    for line in _read_files(files, kept, loaded.limits):
        totals.count_line(line)
        if isinstance(line, Batch):
            uncommitted += line.entries
        if len(uncommitted) >= ENTRIES_PER_COMMIT:
            totals.count_new(_commit(database, uncommitted, loaded.limits))
            uncommitted = []
    if uncommitted:
        totals.count_new(_commit(database, uncommitted, loaded.limits))
    click.echo(totals.summary())
    raise SystemExit(totals.exit_status())


def _read_files(files: tuple[str, ...], kept: frozenset[str], limits: Limits) -> Iterator[Batch | BadLine]:
    """Yield what each line comes to. Print each complaint, and at a terminal show the progress."""
    sizes = [os.path.getsize(name) if name != "-" and os.path.isfile(name) else None for name in files]
    with progress_bar("Importing", None if None in sizes else sum(size or 0 for size in sizes)) as show:
        earlier_bytes = 0
        for name, size in zip(files, sizes, strict=True):
            is_stdin = name == "-"
            with open(0 if is_stdin else name, "rb", closefd=not is_stdin) as file:
                for number, line in read_lines(file, kept, limits, time.time()):
                    if line.complaint:
                        print(inert(f"{name}, line {number}: {line.complaint}"), file=sys.stderr)
                    if size:
                        show(earlier_bytes + file.tell())
                    yield line
            earlier_bytes += size or 0


def _commit(database: Database, entries: list[Entry], limits: Limits) -> list[Entry]:
    """Commit the entries, and return those that the store did not have."""
    added = add(database, entries, limits.installations)
    if added.refused:
        raise Problem(f"the store holds limits.installations ({limits.installations}); raise it and import again")
    return added.new
