"""Tells the user what the last scan left in its notice. The session waits for this, so it loads next to nothing."""

import json
import os
from typing import NamedTuple

from sweepwatch.scanner.hook import cache
from sweepwatch.scanner.places import targets
from sweepwatch.times import DAY

HEADING = "sweepwatch checks how Claude Code keeps your conversations, and found something that you can fix:"


class Item(NamedTuple):
    """One finding in a notice, which is a JSON list of them."""

    text: str
    file: str | None = None  # the finding is left out once this has changed, since the scan may be days old
    fingerprint: str | None = None  # of that file, at the scan

    def looks_fixed(self) -> bool:
        return self.file is not None and fingerprint(self.file) != self.fingerprint


def fingerprint(file: str) -> str | None:
    """Return a text that changes when a file is edited, replaced or made readable, and None if there is no file."""
    try:
        stat = os.stat(file)
    except OSError:
        return None
    return f"{stat.st_mtime_ns} {stat.st_size} {stat.st_mode} {os.path.islink(file)}"


def take_message() -> str | None:
    """Return what to show at this session's start. There is then nothing more for a day."""
    folder = cache.folder_for(targets.own(None).claude_dir)
    try:
        items = [Item(*fields) for fields in json.loads((folder / cache.NOTICE).read_bytes())]
    except FileNotFoundError:
        return None
    lines = [f"- {item.text}" for item in items if not item.looks_fixed()]
    # Mostly nobody sees a session that a program runs, so it does not use up the day's message.
    is_scripted = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    if lines and cache.take_turn(folder, "told-script" if is_scripted else "told", DAY):
        return "\n".join([HEADING, *lines])
    return None
