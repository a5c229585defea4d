"""Requests per CPU second of the whole server on each protocol, against a floor that only parses and acknowledges.

The server's time includes judging. What an idle server takes meanwhile is deducted, since that grows with the length of
the run, and so with the host's other work. Two further runs have no target: in one the developers are signed in, and in
the other every request needs a commit.
"""

import statistics
import sys
import tempfile
from contextlib import ExitStack
from typing import NamedTuple

import click

from bench.sessions import (
    CONFIG,
    REQUESTS,
    Receiver,
    Session,
    cpu_seconds,
    recorded_session,
    running_floor,
    send_in_turns,
)
from tests.lab.otlp import Laptop
from tests.lab.server import Server

MIN_OF_FLOOR = 0.45
ROUNDS = 3


class Rates(NamedTuple):
    """Requests per CPU second."""

    floor: float
    server: float
    ratio: float


def measure(session: Session, laptops: int, floor: Receiver, server: Server, idle: Server) -> Rates:
    """Send one round of sessions, from laptops that are new to the server."""
    known = len(server.settle().installations())
    pids = floor.pid, server.process.pid, idle.process.pid
    before = {pid: cpu_seconds(pid) for pid in pids}
    send_in_turns(session, range(known, known + laptops), [floor, Receiver.of(server)])
    server.settle()
    floor_seconds, server_seconds, idle_seconds = (cpu_seconds(pid) - before[pid] for pid in pids)
    assert len(server.installations(status="passing")) == known + laptops
    floor_rate = REQUESTS * laptops / floor_seconds
    server_rate = REQUESTS * laptops / (server_seconds - idle_seconds)
    return Rates(floor_rate, server_rate, server_rate / floor_rate)


@click.command(help=__doc__)
@click.option("--laptops", "most", default=100, help="In each round. gRPC, which is three times as slow, gets a third.")
def main(most: int) -> None:
    missed = False
    print("Ingest             floor   server  /floor   signed in   every request commits")
    with tempfile.TemporaryDirectory() as folder, running_floor() as floor, ExitStack() as stack:
        server, idle = (Server(f"{folder}/{name}", CONFIG) for name in ("server", "idle"))
        for program in (idle, server):
            stack.callback(program.start().stop)
            program.send(Laptop().sweep())  # which starts its workers, so that no round pays for that
            program.settle().installations()
        for protocol in ("grpc", "http/protobuf", "http/json"):
            laptops = most // 3 if protocol == "grpc" else most
            rounds = [measure(recorded_session(protocol), laptops, floor, server, idle) for _ in range(ROUNDS)]
            usual = Rates(*map(statistics.median, zip(*rounds, strict=True)))
            signed_in = measure(recorded_session(protocol, signed_in=True), laptops, floor, server, idle)
            committing = measure(
                recorded_session(protocol, every_request_starts=True), laptops // 4, floor, server, idle
            )
            figures = f"{usual.floor:>9,.0f}{usual.server:>9,.0f}{usual.ratio:>8.2f}"
            print(f"{protocol:<15}{figures}{signed_in.ratio:>12.2f}{committing.ratio:>24.2f}", flush=True)
            missed |= usual.ratio < MIN_OF_FLOOR
    print(f"{'target':<33}{MIN_OF_FLOOR:>8.2f}")
    sys.exit(missed)


if __name__ == "__main__":
    main()
