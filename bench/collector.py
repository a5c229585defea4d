"""sweepwatch beside the OpenTelemetry Collector and behind it, on the same sessions of signed-in developers.

Over HTTP with protobuf, the sessions go to sweepwatch, to a bare Collector that only batches and forwards, and to a
Collector with the shipped files, which has a second sweepwatch behind it. sweepwatch's time includes judging.

An active developer is counted as one who sends a recorded request of 10 records every 5 s without a pause, and starts a
session every 500 s. The client sends no oftener than that.
"""

import sys
import tempfile
from contextlib import ExitStack
from typing import Any

import click

from bench.fleet import peak_megabytes
from bench.sessions import (
    CONFIG,
    REQUESTS,
    SECONDS_APART,
    Receiver,
    cpu_seconds,
    recorded_session,
    running_floor,
    send_in_turns,
)
from tests.lab.collector import PROGRAM, Collector
from tests.lab.programs import eventually
from tests.lab.server import Server

MIN_OF_COLLECTOR = 1.2
AIM_OF_DEVELOPERS_BEHIND = 100_000  # it depends on the machine, so a miss is shown and does not fail the run
WARM_UP_LAPTOPS = 2
SENDING = "otlp_http/sweepwatch", "otlp_http/sweepwatch-activity"  # the third exporter writes the copy on disk

BARE = {
    "processors": {"batch": {}},
    "exporters": {"otlp_http": {"endpoint": "${env:SWEEPWATCH_ENDPOINT}"}},
    "service": {"pipelines": {"logs": {"receivers": ["otlp"], "processors": ["batch"], "exporters": ["otlp_http"]}}},
}


@click.command(help=__doc__)
@click.option("--laptops", default=300)
def main(laptops: int) -> None:
    if not PROGRAM.exists():
        print("Beside the Collector: skipped. Install Go, and run `make otelcol`.")
        return
    session = recorded_session("http/protobuf", signed_in=True)
    with tempfile.TemporaryDirectory() as folder, running_floor() as floor, ExitStack() as stack:

        def started(program: Any) -> Any:
            stack.callback(program.start().stop)
            return program

        direct = started(Server(f"{folder}/direct", CONFIG))
        behind = started(Server(f"{folder}/behind", CONFIG))
        bare = started(
            Collector(
                f"{folder}/bare", f"http://127.0.0.1:{floor.http_port}", files=(), changes=BARE, fleets_signals=()
            )
        )
        files = "sweepwatch.yaml", "sweepwatch-queue.yaml"
        shipped = started(Collector(f"{folder}/shipped", behind.http_url, files=files, fleets_signals=()))
        programs = {
            "sweepwatch": direct,
            "Collector, bare": bare,
            "Collector, with our files": shipped,
            "sweepwatch behind it": behind,
        }

        def send(numbers: range) -> None:
            """Send these laptops' sessions, and wait until both servers have judged all so far."""
            send_in_turns(session, numbers, [Receiver.of(program) for program in (direct, bare, shipped)])
            sent = numbers.stop * session.records
            eventually(lambda: sum(shipped.metric("exporter_sent_log_records", exporter=it) for it in SENDING) == sent)
            direct.settle()
            behind.settle()

        send(range(WARM_UP_LAPTOPS))
        before = {name: cpu_seconds(program.process.pid) for name, program in programs.items()}
        send(range(WARM_UP_LAPTOPS, WARM_UP_LAPTOPS + laptops))
        seconds = {name: cpu_seconds(program.process.pid) - before[name] for name, program in programs.items()}
        megabytes = {name: peak_megabytes(program) for name, program in programs.items()}
        for server in (direct, behind):
            assert len(server.installations(status="passing")) == WARM_UP_LAPTOPS + laptops

    rates = {name: laptops * REQUESTS / taken for name, taken in seconds.items()}
    print(f"{'Per CPU second':<27}{'requests':>10}{'records':>10}{'developers a core':>19}{'peak MB':>9}")
    for name, rate in rates.items():
        records = rate * session.records / REQUESTS
        print(f"{name:<27}{rate:>10,.0f}{records:>10,.0f}{rate * SECONDS_APART:>19,.0f}{megabytes[name]:>9,.0f}")
    of_collector = rates["sweepwatch"] / rates["Collector, bare"]
    print(f"sweepwatch to the bare Collector: {of_collector:.2f} (target {MIN_OF_COLLECTOR})")
    of_aim = rates["sweepwatch behind it"] * SECONDS_APART / AIM_OF_DEVELOPERS_BEHIND
    print(f"developers a core behind the Collector: {of_aim:.0%} of the aim of {AIM_OF_DEVELOPERS_BEHIND:,}")
    sys.exit(of_collector < MIN_OF_COLLECTOR)


if __name__ == "__main__":
    main()
