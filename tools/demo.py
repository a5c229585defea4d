"""Serves a made-up fleet from a scratch database until Ctrl-C, and then removes it."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click

from sweepwatch.errors import Problem
from sweepwatch.judge.commands import catch_up
from sweepwatch.simulation import MIN_DAYS, Fleet
from sweepwatch.simulation.deliver import deliver
from sweepwatch.store import Database
from sweepwatch.times import DAY, iso_day

SWEEPWATCH = (sys.executable, "-m", "sweepwatch")
# Not in the simulation's own configuration, where it would hide machines from those who count them.
HOLD = """\
holds:
  - {name: case-9, match: {user.email: "director*@example.com"}, min_period_days: 1825}
"""


def available(port: int) -> int:
    """Return that port if it is free, or else 0, with which the server takes any."""
    try:
        with socket.create_server(("127.0.0.1", port)):
            return port
    except OSError:
        return 0


def announced_urls(server: subprocess.Popen[str]) -> list[str]:
    """Wait until the server has printed its three addresses."""
    urls: list[str] = []
    for line in server.stdout or ():
        urls += re.findall(r"http://\S+", line)
        if len(urls) == 3:
            return urls
    raise Problem("the server did not start")


@contextlib.contextmanager
def serving(config: Path, db: Path, port: int) -> Iterator[tuple[subprocess.Popen[str], str, str]]:
    """Run a server meanwhile. Yield its process, its OTLP/HTTP address and its read address."""
    # Never the usual OTLP ports: a real Claude Code on this machine may be reporting to them.
    listen = ("--grpc-listen=127.0.0.1:0", "--http-listen=127.0.0.1:0", f"--listen=127.0.0.1:{available(port)}")
    command = (*SWEEPWATCH, "serve", "--config", str(config), "--db", str(db), *listen)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SWEEPWATCH_")}
    # In a session of its own, so that Ctrl-C comes here alone and the server stops before its files go.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environment, start_new_session=True
    ) as server:
        try:
            _grpc_url, http_url, read_url = announced_urls(server)
            yield server, http_url, read_url
        finally:
            server.terminate()
            server.wait()


def tour(fleet: Fleet, url: str, config: Path, db: Path) -> str:
    """Return the text that says what to look at."""
    beside_python = Path(sys.executable).with_name("sweepwatch")
    sweepwatch = beside_python if beside_python.exists() else " ".join(SWEEPWATCH)
    # The first week is left out: until its first sweep, every machine is unverified.
    dates = f"--from {iso_day(fleet.now - (fleet.days - 7) * DAY)} --to {iso_day(fleet.now)}"
    return (
        f"\nThe demo is ready. All {len(fleet.machines):,} machines are made up.\n\n"
        f"  The fleet   {url}/\n"
        f"  Metrics     {url}/metrics\n"
        f"  The API     {url}/api/v1/installations?status=failing\n\n"
        f"In another terminal:\n\n"
        f"  {sweepwatch} status --url {url}\n"
        f"  {sweepwatch} report --db {db} --config {config} {dates} --format html > report.html\n"
        f"  {sweepwatch} report --db {db} --config {config} {dates} --hold case-9 --format html > hold.html\n\n"
        f"Ctrl-C stops it and removes {db.parent}."
    )


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--machines", type=click.IntRange(1, 500_000), default=400)
@click.option("--days", type=click.IntRange(MIN_DAYS, 400), default=37, help="A week more than the chart shows.")
@click.option("--seed", type=int, default=1)
@click.option("--port", type=click.IntRange(0, 65535), default=9478, help="For the pages. If it is taken, any other.")
def main(machines: int, days: int, seed: int, port: int) -> None:
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)
    fleet = Fleet(machines, days, seed, time.time())
    with contextlib.suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="sweepwatch-demo-") as scratch:
        config, inventory, db = (Path(scratch, name) for name in ("sweepwatch.yaml", "machines.csv", "demo.db"))
        inventory.write_text(fleet.inventory(), encoding="utf-8")
        config.write_text(fleet.configuration(inventory) + HOLD, encoding="utf-8")
        try:
            with serving(config, db, port) as (server, endpoint, url):
                with click.progressbar(length=machines, label="Making up a fleet", file=sys.stderr) as progress:
                    for sent in deliver(fleet, endpoint):
                        progress.update(sent)
                with contextlib.closing(Database(str(db), create=False)) as database:
                    catch_up(database)
                click.echo(tour(fleet, url, config, db))
                raise Problem(f"the server stopped, with status {server.wait()}")
        except Problem as problem:
            raise click.ClickException(str(problem)) from None


if __name__ == "__main__":
    main()
