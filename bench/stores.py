"""A large store, filled without a server. Each weekday, each laptop starts, works and sweeps."""

import tempfile
import time
from contextlib import closing
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import Any

from sweepwatch.config import load
from sweepwatch.evidence import (
    TEXT_KINDS,
    Activity,
    Attributes,
    Entry,
    Exposure,
    Fact,
    ManagedSettings,
    Scan,
    Session,
    Source,
    Sweep,
    digest,
)
from sweepwatch.judge.commands import catch_up
from sweepwatch.store.configuration.save import save_config
from sweepwatch.store.evidence.facts import add
from sweepwatch.store.maintenance.upgrade import open_database
from sweepwatch.times import DAY, HOUR, MINUTE, day_of

CONFIG = """
policy: {period_days: 14, require_managed: true}
groups: [{name: web, match: {team: team-1}}, {name: data, match: {team: team-2}}]
"""
FAULTS: tuple[dict[str, Any] | None, ...] = (
    {"result": "skipped", "skip_reason": "settings_unknowable"},
    {"period_days": 365},
    {"files_past_cutoff": 3, "error_count": 1},
    None,  # no sweep at all
)


def user_id(number: int) -> str:
    return sha256(str(number).encode()).hexdigest()


def scan(at: float, swept_at: float) -> Scan:
    """Make a scan with all that the installed scanner sends of a laptop in use, so that it has the real size."""
    oldest = int(swept_at - 13 * DAY)
    exposure = {kind: Exposure(files=0, bytes=0, oldest_at=None) for kind in TEXT_KINDS}
    for kind in ("transcripts", "history", "copies", "memory", "other"):
        exposure[kind] = Exposure(files=214, bytes=187_654_321, oldest_at=oldest)
    return Scan(
        at + 0.123456,
        "complete",
        period_days=14,
        used_default=False,
        managed="managed",
        marker_at=swept_at + 0.123,
        marker_period_days=14,
        used_at=swept_at + 0.456,
        client_version="2.1.358",
        clock_reset=0,
        raw_bodies=0,
        backdated=0,
        vanished=0,
        previous_at=at - 4 * HOUR + 0.123456,
        exposure=exposure,
        preview=((1, 190, 1_420, 171_234_567), (3, 150, 1_130, 131_234_567), (7, 90, 710, 81_234_567), (14, 0, 0, 0)),
    )


def life(number: int, days: int, now: float, scans_a_day: int = 0) -> list[Entry]:
    """Make a laptop's evidence for that many days. One laptop in ten has had a fault for the past 10 days."""
    source = Source(user_id(number), f"laptop-{number}")
    fault = FAULTS[number // 10 % len(FAULTS)] if number % 10 == 0 else {}
    sent = {"team": f"team-{number % 7}", "user.email": f"{number}@example.com"}
    facts: list[Fact] = []
    for age in (age for age in range(days) if age % 7 < 5):
        # On the minute, so that midnight never parts a start from its sweep.
        at = (now - age * DAY - HOUR - number % 10_000) // MINUTE * MINUTE
        session = Session(digest(f"{number} {age}"), None, None)
        facts.append(Attributes(at, at + HOUR, sent))
        facts.append(Activity(at, at - at % HOUR + HOUR, version="2.1.358", session=session))
        facts.append(ManagedSettings(at, "managed", 14))
        sweep = Sweep(at + 5, "complete", None, 14, False, 2, 3, 9, 40, 0, 0, 0, 0)
        if age >= 10:
            facts.append(sweep)
        elif fault is not None:
            facts.append(sweep._replace(**fault))
        facts += (scan(at + (n + 1) * MINUTE, swept_at=at + 5) for n in range(scans_a_day))
    return [Entry(source, day_of(fact.at), digest(f"{number} {n}"), fact) for n, fact in enumerate(facts)]


def fill(
    location: str, installations: int, days: int, config: str | None = None, judge: bool = False, scans_a_day: int = 0
) -> None:
    """Fill a store with laptops. `config` is YAML text, such as CONFIG. With `judge`, every verdict is stored too."""
    now = time.time()
    with closing(open_database(location)) as database, tempfile.TemporaryDirectory() as folder:
        if config is not None:
            Path(folder, "sweepwatch.yaml").write_text(config)
            save_config(database, load(Path(folder, "sweepwatch.yaml")), now)
        entries = (entry for number in range(installations) for entry in life(number, days, now, scans_a_day))
        while batch := list(islice(entries, 20_000)):
            add(database, batch, installations)
        if judge:
            catch_up(database)
