import re
import time
from contextlib import closing
from itertools import islice

import click

from sweepwatch.cli import options
from sweepwatch.errors import Problem
from sweepwatch.judge.compare import misjudged
from sweepwatch.judge.release import judged_by_this_release
from sweepwatch.store.maintenance.upgrade import open_to_read
from sweepwatch.store.sealing.seal import FIRST_SEAL, Removal, present_seal, removals
from sweepwatch.store.sealing.verify import added_since, differences
from sweepwatch.text import inert
from sweepwatch.times import iso, iso_day

MAX_SHOWN = 100


@click.command("verify")
@options.db
@click.option("--seal", help="From a report, the log or a webhook. Without it, a rewritten ledger goes unnoticed.")
@click.option("--evidence-only", is_flag=True, help="Don't compare the stored verdicts with a rebuild, which is slow.")
def command(db: str, seal: str | None, evidence_only: bool) -> None:
    """Check that all that a seal stands for is as it was. Exit with 1 if it is not."""
    given = FIRST_SEAL if seal is None else "".join(seal.split()).lower()  # a PDF breaks it across lines
    if not re.fullmatch(r"(0|[1-9][0-9]{0,17})-[0-9a-f]{64}", given):
        raise Problem("--seal takes a whole seal: a number, a dash and 64 hexadecimal digits")
    number = int(given.partition("-")[0])
    database = open_to_read(db)
    # A copy is judged by this release's rules, so it can say nothing about verdicts that other rules gave.
    compare_verdicts = not evidence_only and judged_by_this_release(database.revisions())
    with database.reading() as connection:
        with closing(differences(connection, given)) as found:  # which takes its progress bar away
            faults = list(islice(found, MAX_SHOWN + 1))
        _stop_at(faults)
        latest, removed = present_seal(connection), removals(connection, after=number)
        sealed_at, added = added_since(connection, number)
    wrong = misjudged(database, time.time()) if compare_verdicts else []
    _stop_at([f"the stored verdicts of {id} differ from a rebuild; sweepwatch rejudge replaces them" for id in wrong])
    if number:
        exception = ", but for the removals below" if removed else ""
        click.echo(f"All that was sealed up to {sealed_at} is as it was{exception}.")
        click.echo(
            f"Added since: sweeps and scans {added['fact']:,} ({added['late']:,} dated before that day), "
            f"versions of the policy or waivers {added['version']:,}, of inventory rows {added['inventory']:,}."
        )
    else:
        click.echo("The database agrees with its own ledger. Only a --seal shows that the ledger was not rewritten.")
    for removal in removed:
        click.echo(_describe(removal))
    if compare_verdicts:
        click.echo("The stored verdicts equal a rebuild.")
    elif evidence_only:
        click.echo("The stored verdicts were not checked.")
    else:
        click.echo("The stored verdicts were not checked: they are not this release's, which makes its own.")
    click.echo(f"The seal is now {latest}")


def _describe(removal: Removal) -> str:
    newest = f" (the newest from {iso_day(removal.newest_day)})" if removal.newest_day else ""
    return (
        f"{removal.kind.capitalize()} at {iso(removal.at)}: senders {removal.senders:,}, "
        f"sweeps and scans {removal.facts:,}{newest}, versions of inventory rows {removal.inventory_rows:,}."
    )


def _stop_at(faults: list[str]) -> None:
    """If there are any faults, print them and exit with 1."""
    for fault in faults[:MAX_SHOWN]:
        click.echo(f"Failed: {inert(fault)}.")
    if len(faults) > MAX_SHOWN:
        click.echo(f"Only the first {MAX_SHOWN} are shown.")
    if faults:
        raise SystemExit(1)
