"""A server on 2,000 and on 100,000 installations, with 100 holds. Each has a day's evidence, and some fail."""

import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import click
import psutil

from bench.sessions import cpu_seconds
from bench.stores import CONFIG, fill, user_id
from tests.lab.otlp import Laptop
from tests.lab.programs import eventually
from tests.lab.server import Server

SIZES = 2_000, 100_000
HOLDS, HELD = 100, range(1_001, 2_000, 2)  # the held machines' numbers, five to a hold
EVENTS, ROUNDS = 100, 3
WAIVED = 10
REBUILD_WATCHED_SECONDS = 8
TOKEN = "reader"
AUTH = "auth: {read_tokens_file: read.tokens}\n"

# What the large fleet may reach, and how many times the small one's figure it may be.
LIMITS = {
    "slowest scrape, s": 2,
    "peak memory, MB": 400,
    "event to view, s": 10,
    "event to view during a waiver, s": 10,
    "event to view during a rebuild, s": 10,
    "peak memory during a rebuild, MB": 1_000,
    "waiver to view, s": 60,
    "memory added by the work list, MB": 30,
}
MAX_GROWTH = {"start to verdicts, CPU s": 1.5, "an event, CPU ms": 1.5}


def configuration() -> str:
    lines = [CONFIG, "holds:"]
    for hold in range(HOLDS):
        people = ", ".join(f"{number}@example.com" for number in HELD[hold::HOLDS])
        lines.append(f"- {{name: case-{hold}, match: {{user.email: [{people}]}}, min_period_days: 1825}}")
    return "\n".join(lines) + "\n"


def timed(action: Callable[[], object]) -> float:
    started = time.monotonic()
    action()
    return time.monotonic() - started


def processes(server: Server) -> list[psutil.Process]:
    parent = psutil.Process(server.process.pid)
    return [parent, *parent.children(recursive=True)]


def peak_megabytes(server: Server) -> float:
    """Add up each process's own peak, which is at least the peak of their sum."""
    reports = [Path(f"/proc/{process.pid}/status").read_text() for process in processes(server)]
    return sum(int(report.partition("VmHWM:")[2].split()[0]) for report in reports) * 1024 / 1e6


def laptop(number: int) -> Laptop:
    return Laptop(user_id(number), f"laptop-{number}")


def shown_as(server: Server, number: int, status: str) -> bool:
    return any(found["status"] == status for found in server.installations(user_id=user_id(number)))


def start_to_verdicts(server: Server) -> float:
    """Start the server. Return its processor time once it serves views, and has nothing left to judge."""
    server.start()
    eventually(lambda: server.get("/api/v1/installations/absent").status == 404)
    return cpu_seconds(server.settle().process.pid)


def event_to_view(server: Server, number: int) -> float:
    server.send(laptop(number).skip())
    return timed(lambda: eventually(lambda: shown_as(server, number, "failing")))


def scrape(server: Server) -> float:
    started = time.monotonic()
    assert b"sweepwatch_hold_findings{" in server.get("/metrics").body, "the fleet's gauges were left out"
    return time.monotonic() - started


def event_milliseconds(server: Server) -> float:
    """Measure the processor time that it takes to store a sweep and judge its machine."""
    before = cpu_seconds(server.process.pid)
    server.send(*(laptop(number).sweep() for number in range(101, 101 + 2 * EVENTS, 2)))
    server.settle()
    return (cpu_seconds(server.process.pid) - before) * 1_000 / EVENTS


def work_list(server: Server, size: int) -> dict[str, float]:
    before, started = peak_megabytes(server), time.monotonic()
    rows = server.get("/api/v1/work-list.csv").body.count(b"\n") - 1
    assert rows == size - len(HELD)
    added = peak_megabytes(server) - before
    return {"work list, s": time.monotonic() - started, "memory added by the work list, MB": added}


def waiver(server: Server, size: int, scrapes: list[float]) -> dict[str, float]:
    """Waive failing machines from all over the fleet. Meanwhile an event arrives, and Prometheus goes on scraping."""
    numbers = range(0, size, size // WAIVED // 40 * 40)[:WAIVED]  # every fortieth laptop skips its sweeps
    hosts = ", ".join(f"laptop-{number}" for number in numbers)
    waivers = f"waivers: [{{match: {{host.name: [{hosts}]}}, owner: it, reason: bench, expires: 2099-01-01}}]"
    started = time.monotonic()
    assert server.reload(configuration() + AUTH + waivers)
    with ThreadPoolExecutor(1) as pool:
        event = pool.submit(event_to_view, server, 7)
        scrapes.append(scrape(server))
        while len(server.installations(status="waived")) < WAIVED and time.monotonic() - started < 300:
            time.sleep(1)
        waited = time.monotonic() - started
    return {"waiver to view, s": waited, "event to view during a waiver, s": event.result()}


def rebuild(server: Server) -> dict[str, float]:
    """Have the whole fleet judged again, by a new policy. Watch only the start of that, while events arrive."""
    assert server.reload(configuration().replace("require_managed: true", "require_managed: false") + AUTH)
    waits, megabytes, until = [], 0.0, time.monotonic() + REBUILD_WATCHED_SECONDS
    for number in range(501, 1_000, 2):
        waits.append(event_to_view(server, number))
        with suppress(psutil.Error, OSError, IndexError):  # an extra judge has just ended
            megabytes = max(megabytes, peak_megabytes(server))
        if time.monotonic() > until:
            break
    return {"event to view during a rebuild, s": max(waits), "peak memory during a rebuild, MB": megabytes}


def fill_stores(folder: Path, sizes: tuple[int, int]) -> None:
    for name, size in zip(("small", "large"), sizes, strict=True):
        fill(str(folder / f"{name}.db"), size, 1, configuration(), judge=True)


def server_on(folder: Path, name: str) -> Server:
    server = Server(folder / name, configuration() + AUTH, db=folder / f"{name}.db", read_token=TOKEN)
    (folder / name / "read.tokens").write_text(TOKEN)  # without one, every reader would see the holds
    return server


def costs(server: Server) -> dict[str, float]:
    """Measure what must not grow with the fleet."""
    try:
        start = start_to_verdicts(server)
        event_milliseconds(server)  # the first events also pay for compiling each statement
        return {"start to verdicts, CPU s": start, "an event, CPU ms": event_milliseconds(server)}
    finally:
        server.stop()


def views(server: Server, size: int) -> dict[str, float]:
    figures = {"store, MB": Path(server.db).stat().st_size / 1e6}
    try:
        start_to_verdicts(server)
        figures["event to view, s"] = max(event_to_view(server, number) for number in range(1, 4))
        figures |= work_list(server, size)  # before the scrapes, whose peak would hide its own
        scrapes = [scrape(server) for _ in range(5)]
        assert server.metric("hold_findings", rule="period_mismatch") == len(HELD)
        figures["fleet page, s"] = timed(lambda: server.get("/"))
        figures |= waiver(server, size, scrapes)
        figures |= {"slowest scrape, s": max(scrapes), "peak memory, MB": peak_megabytes(server)}
        return figures | rebuild(server)
    finally:
        server.stop()


def measure(folder: Path, sizes: tuple[int, int]) -> list[dict[str, float]]:
    """The two fleets take turns for their costs, and each keeps its best, since a host's speed drifts."""
    servers = [server_on(folder, name) for name in ("small", "large")]
    rounds = [[costs(server) for server in servers] for _ in range(ROUNDS)]
    return [
        {name: min(turn[fleet][name] for turn in rounds) for name in MAX_GROWTH} | views(server, sizes[fleet])
        for fleet, server in enumerate(servers)
    ]


@click.command(help=__doc__)
@click.option("--sizes", type=(click.IntRange(2_000), click.IntRange(2_000)), default=SIZES)
@click.option("--filled", type=Path, help="A folder in which `fill_stores` has made the stores.")
def main(sizes: tuple[int, int], filled: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if not filled:
            fill_stores(Path(folder), sizes)
        small, large = measure(filled or Path(folder), sizes)
    print(f"{'Installations':<36}{sizes[0]:>10,}{sizes[1]:>10,}  target")
    missed = False
    for name, figure in large.items():
        target, met = "", True
        if name in LIMITS:
            target, met = f"at most {LIMITS[name]}", figure <= LIMITS[name]
        elif name in MAX_GROWTH:
            target, met = f"at most {MAX_GROWTH[name]} times", figure <= MAX_GROWTH[name] * small[name]
        print(f"{name:<36}{small[name]:>10,.2f}{figure:>10,.2f}  {target}{'' if met else ': MISSED'}")
        missed = missed or not met
    sys.exit(missed)


if __name__ == "__main__":
    main()
