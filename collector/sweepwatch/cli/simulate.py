import sys
import time
from collections import Counter
from pathlib import Path

import click

from sweepwatch.cli import options
from sweepwatch.config.tokens import read_tokens
from sweepwatch.errors import Problem
from sweepwatch.simulation import EVERY_FAULT, MIN_DAYS, Fleet
from sweepwatch.simulation.deliver import deliver
from sweepwatch.simulation.scenarios import RUNNER
from sweepwatch.trust import client_context
from sweepwatch.verdicts import Status


@click.command("simulate")
@click.option("--endpoint", metavar="URL", help="A scratch server's OTLP/HTTP address. There is no default.")
@click.option(
    "--machines", type=click.IntRange(1, 500_000), default=300, help=f"{EVERY_FAULT} or more have every scenario."
)
@click.option("--days", type=click.IntRange(MIN_DAYS, 400), default=30, help="How much history each has.")
@click.option("--seed", type=int, default=1, help="The same seed gives the same machines.")
@click.option("--token-file", type=options.FILE, help="A file whose first token is the server's ingest token.")
@click.option("--ca-file", type=options.FILE, help="The CA of the server's certificate.")
@click.option("--print-config", is_flag=True, help="Send nothing; print the configuration to judge the fleet by.")
@click.option("--write-inventory", type=options.FILE, help="With --print-config: also list the machines in this CSV.")
def command(
    endpoint: str | None,
    machines: int,
    days: int,
    seed: int,
    token_file: Path | None,
    ca_file: Path | None,
    print_config: bool,
    write_inventory: Path | None,
) -> None:
    """Send MADE-UP evidence of a fleet to a scratch server.

    Never aim it at a production server: the store keeps what it is sent, so the made-up machines
    would raise alerts there and appear in audit reports. Their host names start with "sim-".

    \b
      sweepwatch simulate --print-config > scratch.yaml
      sweepwatch serve --config scratch.yaml --db scratch.db &
      sweepwatch simulate --endpoint http://127.0.0.1:4318
    """
    if print_config == bool(endpoint):
        raise click.UsageError("give either --endpoint or --print-config")
    if write_inventory and not print_config:
        raise click.UsageError("--write-inventory goes with --print-config")
    fleet = Fleet(machines, days, seed, time.time())
    if endpoint:
        token = read_tokens(token_file)[0] if token_file else None
        _send(fleet, endpoint, token, ca_file)
    elif write_inventory:
        try:
            write_inventory.write_text(fleet.inventory(), encoding="utf-8")
        except OSError as error:
            raise Problem(f"{write_inventory}: {error.strerror}") from None
        click.echo(fleet.configuration(write_inventory.resolve()), nl=False)
    else:
        click.echo(fleet.configuration(), nl=False)


def _send(fleet: Fleet, endpoint: str, token: str | None, ca_file: Path | None) -> None:
    label = f"Sending made-up evidence: {len(fleet.machines):,} machines over {fleet.days} days"
    with click.progressbar(length=len(fleet.machines), label=label, file=sys.stderr) as progress:
        for sent in deliver(fleet, endpoint, token, client_context(ca_file)):
            progress.update(sent)
    statuses = Counter(machine.truth.status for machine in fleet.machines if machine.group != RUNNER.group)
    counts = ", ".join(f"{statuses[status]:,} {status}" for status in Status)
    click.echo(f"Under the configuration of --print-config, the server should now show {counts}, besides runners.")
    need_inventory = sum(machine.truth.reason in ("never_seen", "not_reporting") for machine in fleet.machines)
    if need_inventory:
        click.echo(f"Of the unverified, {need_inventory:,} show as such only with --write-inventory's file.")
