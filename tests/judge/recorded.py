"""A digest of all that the judge stores for fixed histories. To record it again: python -m tests.judge.recorded"""

import json
import random
import sys
import tempfile
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from sweepwatch.judge.release import RULES_VERSION
from sweepwatch.store.maintenance.upgrade import open_database
from tests.lab.fleet import Fleet
from tests.lab.otlp import Laptop
from tests.lab.programs import DATA
from tests.lab.story import time

RECORD = DATA / "verdicts.json"
CONFIG = """
policy: {period_days: {min: 7, max: %d}, require_managed: true, idle_after_days: 4, max_text_age_days: 60}
groups:
  - {name: kept, match: {team: legal}, policy: {period_days: {min: 30}, preserve: true}}
  - {name: ci, match: {team: ci}, ephemeral: true}
waivers: [{match: {team: web}, rule: sweep_errors, owner: it, reason: disk, expires: 2026-01-20}]
"""
HOLD = "holds: [{name: case-9, match: {owner: held@example.com}, min_period_days: 90}]"
USERS, DAYS = 60, 30
# On each side of the first release that reports sweeps.
VERSIONS = ("2.1.358", "2.1.358", "2.1.227", "2.1.226")


def life(user):
    """Only `random()` is promised to give the same numbers in every release of Python."""
    chance = random.Random(user)

    def pick(*choices):
        return choices[int(chance.random() * len(choices))]

    def some_time():
        return time(pick(*range(DAYS * 4)) / 4)

    names = [pick(f"lab-{user}", f"lab-{user}", f"other-{user}", None) for _ in range(pick(1, 1, 2))]
    hardware = pick({}, {"host.id": f"m{user}", "os.type": "linux"}, {"host.id": f"m{user}", "os.type": "darwin"})
    team, version = pick(None, None, "web", "legal", "ci"), pick(*VERSIONS)
    for _ in range(pick(1, 6, 14)):
        laptop, at = Laptop(f"u{user}", pick(*names), version, team=team, **hardware), some_time()
        outcome = {"period_days": pick(1, 14, 14, 14, 30, 90), "used_default": pick(False, False, False, True)}
        counts = {name: pick(0, 0, 0, 2) for name in ("transcripts_deleted", "error_count", "files_past_cutoff")}
        found = {name: pick(0, 0, 0, 2) for name in ("expired", "stray_copy", "unreadable", "backdated", "vanished")}
        found |= {name: min(at, some_time()) for name in ("due_at", "marker_at", "used_at", "previous_at")}
        text = {"files": 3, "bytes": 900, "oldest_at": at - pick(1, 100) * 86_400}
        found |= {f"exposure.transcripts.{name}": figure for name, figure in text.items()}
        found |= {f"exposure.history.{name}": figure for name, figure in (text | {"bytes": int(at) % 997}).items()}
        sweep = laptop.sweep(at, **outcome, **counts)
        scan = laptop.scan(at, managed=pick("managed", "no_source"), **outcome, **found)
        start = laptop.start(at, pick(None, "{}", '{"cleanupPeriodDays":14}'))
        yield pick(laptop.prompt(at), laptop.prompt(at), sweep, sweep, laptop.skip(at), start, scan, scan)


def inventory(users):
    rows = (f"lab-{user},{'held' if user % 4 == 0 else user}@example.com" for user in users)
    return "\n".join(["host,owner", *rows])


def stored_rows():
    """Return the judge's rows by table. The policy, the inventory and the holds all change on the way."""
    with tempfile.TemporaryDirectory() as folder, closing(open_database(f"{folder}/store.db")) as database:
        fleet = Fleet(database, CONFIG % 30, inventory(range(5, USERS + 5)))
        fleet.load(8, CONFIG % 30 + HOLD, inventory(range(5, USERS + 5)))
        fleet.load(20, CONFIG % 14 + HOLD.replace("min_", "released: settled, min_"), inventory(range(USERS - 5)))
        fleet.send(*(request for user in range(USERS) for request in life(user)))
        soon, much_later = fleet.stored(DAYS), fleet.stored(DAYS + 500)
    return {table: [row._asdict() for row in (*soon[table], *much_later[table])] for table in soon}


def digests(rows):
    return {table: sha256(json.dumps(rows[table], sort_keys=True).encode()).hexdigest()[:16] for table in rows}


def record(file: Path = RECORD):
    now = {"rules_version": RULES_VERSION, "digests": digests(stored_rows())}
    before = json.loads(file.read_text()) if file.exists() else now
    if before["digests"] != now["digests"] and before["rules_version"] >= RULES_VERSION:
        sys.exit(
            "The verdicts have changed. First raise RULES_VERSION in judge/release.py, so that stores are rebuilt."
        )
    file.write_text(json.dumps(now, indent=1) + "\n")


if __name__ == "__main__":
    record()
