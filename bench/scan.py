"""Scans 322,000 files, and compares the processor time with that of `find -type f -mtime +30` over the same files.

Then it compares a repeated `--deep --state` scan with the plain one. That must also find a plugin's archive among
200,000 files of other programs. Run it as `python -m bench.scan`. It exits with 1 if a figure is missed.
"""

import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sweepwatch.times import DAY, iso

FILES = 322_000
OPENED = FILES // 32  # old transcripts, each of which may be Claude Desktop's
OTHER_FILES = 200_000  # below ~/.config and ~/.local/share
ARCHIVED = 100
MAX_RATIO = 3.5
MAX_DEEP_RATIO = 2
MAX_MEGABYTES = 100
ROUNDS = 5


class Cost(NamedTuple):
    cpu: float
    megabytes: float


def sessions(rng: random.Random) -> Iterator[tuple[str, float]]:
    """Yield paths and ages in days, without end. Two sessions in three are past the period, until there are enough."""
    for number in itertools.count():
        session = uuid.UUID(int=rng.getrandbits(128))
        folder = f"projects/-home-dev-work-repository-{rng.randrange(120)}/{session}"
        age = rng.uniform(31, 60) if number % 3 and number < OPENED * 3 / 2 else rng.uniform(0, 22)
        yield f"{folder}.jsonl", age
        yield f"debug/{session}.txt", age
        yield f"todos/{session}-agent-{session}.json", age
        if rng.random() < 0.37:  # the others were short, and left nothing more
            for path, most in (
                (f"{folder}/subagents/agent-{{:017x}}.jsonl", 24),
                (f"{folder}/tool-results/toolu_{{:024x}}.txt", 32),
                (f"file-history/{session}/{{:016x}}@v1", 40),
            ):
                yield from ((path.format(n), age + rng.random() / 10) for n in range(rng.randrange(most)))


def transcript(at: float) -> str:
    record = {"type": "user", "entrypoint": "cli", "message": "x" * 900, "timestamp": iso(at)}
    return (json.dumps(record, separators=(",", ":")) + "\n") * 30


def build_other_programs(home: Path) -> None:
    """Write 20 files to a folder, all within the search's depth. One in 50 has a name that makes the search open it."""
    for number in range(OTHER_FILES):
        root, folder = (".config", ".local/share")[number // 20 % 2], number // 40
        path = home / root / f"program-{folder % 25}/profile-{folder // 25 % 4}/data-{folder // 100}"
        if number % 20 == 0:
            path.mkdir(parents=True)
        if number % 50 == 0:
            (path / f"{number}.jsonl").write_text('{"level":"info","message":"started"}\n')
        else:
            (path / f"{number}.dat").touch()
    archive = home / ".local/share/recall/store/-home-dev-app"  # after all the others, by name
    archive.mkdir(parents=True)
    for number in range(ARCHIVED):
        (archive / f"{number}.jsonl").write_text(transcript(time.time() - 120 * DAY))


def build(claude_dir: Path) -> None:
    now = time.time()
    for name, age in itertools.islice(sessions(random.Random(1)), FILES - 1):
        path, then = claude_dir / name, now - age * DAY
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.startswith("projects/") and name.count("/") == 2:
            path.write_text(transcript(then))
        else:
            path.touch()  # the scan reads no other file
        os.utime(path, (then, then))
        os.utime(path.parent, (then, then))
    (claude_dir / "history.jsonl").touch()


def measure(command: list[str], output: Path, home: str) -> Cost:
    with output.open("wb") as out:
        process = subprocess.Popen(command, stdout=out, env={"HOME": home, "PATH": os.environ["PATH"]})
        usage = os.wait4(process.pid, 0)[2]
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, peak / 1e6)


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="sweepwatch-bench-") as home:
        claude_dir, output = Path(home, ".claude"), Path(home, "output")
        print(f"Writing {FILES + OTHER_FILES:,} files...", file=sys.stderr)
        build(claude_dir)
        build_other_programs(Path(home))
        find = ["find", str(claude_dir), "-type", "f", "-mtime", "+30"]
        scan = [sys.executable, "-m", "sweepwatch", "scan", "--format", "json"]
        scan += ["--claude-dir", str(claude_dir), "--managed-dir", home]
        deep = [*scan, "--deep", "--state", str(Path(home, "state"))]
        first = measure(deep, output, home)
        copies = json.loads(output.read_text())["unswept_counts"]["stray_copy"]
        finds, deeps, scans = [], [], []
        for _ in range(ROUNDS):
            finds.append(measure(find, Path(os.devnull), home))
            deeps.append(measure(deep, output, home))
            scans.append(measure(scan, output, home))
        found = json.loads(output.read_text())
        # It is printed before the files are removed, which takes a while.
        return verdict(found, copies, first, best(finds), best(deeps), best(scans))


def best(costs: list[Cost]) -> Cost:
    """Return the least time and the most memory. Other work on the machine only ever adds time."""
    quickest = min(costs, key=lambda cost: cost.cpu)
    return quickest._replace(megabytes=max(cost.megabytes for cost in costs))


def verdict(found: dict[str, Any], copies: int, first: Cost, find: Cost, deep: Cost, scan: Cost) -> int:
    seen = sum(total["files"] for total in found["totals"].values())
    opened = found["areas"]["transcripts"]["expired"]["files"]
    megabytes = max(first.megabytes, deep.megabytes, scan.megabytes)
    plain, repeated = scan.cpu / find.cpu, deep.cpu / scan.cpu
    print(f"files   {seen:,} of {FILES:,} seen, {opened:,} of them old transcripts. Times are processor time")
    print(f"plain   scan {scan.cpu:.2f} s, find {find.cpu:.2f} s: {plain:.2f} times (at most {MAX_RATIO})")
    print(f"deep    {first.cpu:.2f} s, then {deep.cpu:.2f} s: {repeated:.2f} times plain (at most {MAX_DEEP_RATIO})")
    print(f"copies  {copies} of {ARCHIVED} found, among {OTHER_FILES:,} other files")
    print(f"memory  {megabytes:.0f} MB (under {MAX_MEGABYTES})")
    is_whole = seen == FILES and opened >= OPENED - 1 and copies == ARCHIVED
    is_quick = plain <= MAX_RATIO and repeated <= MAX_DEEP_RATIO
    return 0 if is_whole and is_quick and megabytes < MAX_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())
