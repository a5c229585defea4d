import time

import click
from voluptuous import Invalid

from sweepwatch.cli import options
from sweepwatch.config import schema
from sweepwatch.errors import Problem
from sweepwatch.judge.commands import catch_up
from sweepwatch.judge.forget import forget
from sweepwatch.judge.forget_plan import Plan, plan
from sweepwatch.judge.forget_refusals import is_secret, name_of, refuse_if_kept
from sweepwatch.matching import Match
from sweepwatch.store.maintenance.scrub import check_can_scrub, scrub
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.text import counted, inert


@click.command("forget")
@options.db
@click.option("--installation", metavar="ID", help="As the API and the address of its page give it.")
@click.option("--match", "pairs", metavar="KEY=VALUE", multiple=True, help="As in a hold. If repeated, all must fit.")
@click.option("--with-holds", is_flag=True, help="Remove even the records that are kept after a hold's release.")
@click.option("--yes", is_flag=True, help="Remove them. Without it, they are only listed.")
def command(db: str, installation: str | None, pairs: tuple[str, ...], with_holds: bool, yes: bool) -> None:
    """Erase machines' evidence and their old inventory rows, from the database's files too."""
    if bool(installation) == bool(pairs):
        raise click.UsageError("give either --installation or --match")
    match = _match(pairs)
    database = open_database(db, create=False)
    if yes:
        check_can_scrub(database)
    catch_up(database)
    with database.reading() as connection:
        planned = plan(connection, installation.strip().lower() if installation else None, match)
        refuse_if_kept(connection, planned, with_holds, time.time())
        if is_secret(connection, planned):
            click.echo("No names are shown, because this bears on a machine that only readers of holds may see.")
        else:
            _show(planned)
    if not planned.families:
        if not yes:
            raise Problem("nothing that can be removed matches")
        scrub(database)  # an earlier run may have been cut short
        raise Problem("nothing that can be removed matches; the database's files are rewritten")
    versions = counted(len(planned.old_rows), "old version")
    what = f"{counted(len(planned.installations), 'installation')} and {versions} of inventory rows"
    if not yes:
        click.echo(f"This would remove {what}. Add --yes to do it.")
        return
    forget(database, planned, time.time())
    catch_up(database)
    scrub(database)
    click.echo(f"Removed {what}, and rewrote the database's files.")
    if not database.is_sqlite:
        click.echo(
            "PostgreSQL's write-ahead log keeps them until it is overwritten, and a standby until it catches up."
        )


def _match(pairs: tuple[str, ...]) -> Match:
    wanted = {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in pairs)}
    a_key_is_repeated = len(wanted) < len(pairs)
    if a_key_is_repeated or "" in {*wanted, *wanted.values()}:
        raise click.UsageError("--match takes KEY=VALUE, such as owner=rin@example.com, and each key once")
    try:
        return schema.match(wanted) if wanted else {}
    except Invalid as error:
        raise click.UsageError(f"--match: {error}") from None


def _show(planned: Plan) -> None:
    for verdict in planned.installations.values():
        click.echo(f"{name_of(verdict)}: {counted(verdict.sweeps, 'sweep')}")
    for name, owner in dict.fromkeys((row.name, row.owner) for row in planned.old_rows):
        click.echo(inert(f"The inventory once listed {name}, {owner or 'no owner'}"))
    for row in planned.still_listed.values():
        click.echo(inert(f"The inventory still lists {row.name}, which stays. Change the export, and run this again."))
