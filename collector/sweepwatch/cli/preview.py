"""`sweepwatch preview`."""

import json
import time
from collections.abc import Callable, Iterator
from typing import Any

import click
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

from sweepwatch.cli import options
from sweepwatch.evidence import PREVIEW_DAYS
from sweepwatch.judge.commands import judged
from sweepwatch.reports.preview import Deletion, Preview, preview
from sweepwatch.store.maintenance.upgrade import open_to_read
from sweepwatch.text import counted, inert
from sweepwatch.timeline import RECENT
from sweepwatch.times import DAY


@click.command("preview")
@options.db
@click.option("--period-days", type=click.IntRange(1, 2**53), required=True, metavar="N", help="The period to try.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def command(db: str, period_days: int, form: str) -> None:
    """Say what a managed period of N days would delete across the fleet, by the latest scans. It deletes nothing."""
    with judged(open_to_read(db)) as database, database.reading() as connection:
        groups, fleet = preview(connection, period_days, time.time())
    if form == "json":
        by_group = {name: _json(group) for name, group in groups.items()}
        click.echo(json.dumps({"period_days": period_days, "groups": by_group, "total": _json(fleet)}))
        return
    table = Table("Group", box=None, pad_edge=False)
    for heading in ("Machines", "No recent scan", "Affected", "Conversations", "Files", "Size"):
        table.add_column(heading, justify="right")
    for name, group in (*groups.items(), ("All groups", fleet)):
        table.add_row(Text(inert(name)), f"{group.machines:,}", f"{group.without_scan:,}", *_cells(group))
    click.echo(f"A managed period of {counted(period_days, 'day')} would delete, as of each latest scan:\n")
    Console(width=200).print(table)
    click.echo("".join(f"\n{line}" for line in _caveats(fleet)))


def _json(group: Preview) -> dict[str, Any]:
    bounds = {
        name: {"least": getattr(group.least, name), "most": group.most and getattr(group.most, name)}
        for name in Deletion._fields
    }
    return {
        "installations": group.machines,
        "without_recent_scan": group.without_scan,
        "incomplete_scans": group.incomplete,
        "affected": group.affected,
        **bounds,
    }


def _cells(group: Preview) -> list[str]:
    if group.without_scan == group.machines:
        return ["unknown"] * 4
    is_exact = group.most is not None and group.most.transcripts == group.least.transcripts
    return [
        f"{group.affected:,}" if is_exact else f"at least {group.affected:,}",
        _bounds(group, "transcripts", "{:,}".format),
        _bounds(group, "files", "{:,}".format),
        _bounds(group, "bytes", decimal),
    ]


def _bounds(group: Preview, figure: str, show: Callable[[int], str]) -> str:
    least = show(getattr(group.least, figure))
    if group.most is None:
        return f"at least {least}"
    most = show(getattr(group.most, figure))
    return least if least == most else f"{least} to {most}"


def _caveats(fleet: Preview) -> Iterator[str]:
    yield "The figures include Claude Desktop's conversations, and what the period in effect has yet to delete."
    if fleet.without_scan:
        yield (
            f"Not counted: {counted(fleet.without_scan, 'machine')} with no scan for {RECENT // DAY} days, "
            "or with a scanner too old to preview. The fleet would lose more than is shown."
        )
    if fleet.incomplete:
        yield f"{counted(fleet.incomplete, 'scan')} could not see everything, so those figures are lower bounds."
    if fleet.most and fleet.most != fleet.least:
        yield f"Ranges are bounds. The figures are exact for {', '.join(map(str, PREVIEW_DAYS))} days."
