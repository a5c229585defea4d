import time

import click

from sweepwatch.cli import options
from sweepwatch.judge.commands import catch_up, rejudge
from sweepwatch.store.maintenance.upgrade import open_database


@click.command("rejudge")
@options.db
def command(db: str) -> None:
    """Rebuild every verdict from the evidence. A server may be running, and shares the work."""
    database = open_database(db, create=False)
    rejudge(database, time.time())
    catch_up(database)
    click.echo("Every verdict is rebuilt.")
