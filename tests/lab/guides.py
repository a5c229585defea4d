"""Reads a page of the manual: its blocks, their commands, and the lines that it says they print."""

import re
import textwrap
from datetime import UTC, date, datetime

from tests.lab.programs import ROOT

README, START = ROOT / "README.md", ROOT / "docs/guides/start.md"
WRITTEN_ON = date(2026, 12, 29)  # the day that is "today" in the guides
VARYING = {
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?Z?)?": "DATE",
    r"http://127\.0\.0\.1:\d+|https://sweepwatch\.example\.com(:9478)?(?!:)": "SERVER",
    r"\s+": " ",
}


def steady(line):
    """The line without what differs from run to run."""
    for pattern, name in VARYING.items():
        line = re.sub(pattern, name, line)
    return line.strip()


def first_not_printed(shown, printed):
    remaining = iter(map(steady, printed.splitlines()))
    for line in filter(str.strip, shown.splitlines()):
        pattern = ".*".join(map(re.escape, steady(line).split("…")))
        if not any(re.fullmatch(pattern, candidate) for candidate in remaining):
            return line
    return None


def blocks(guide, heading=None):
    """Each block's language and text, with its dates moved to the present. `heading` chooses one section."""
    text = guide.read_text()
    if heading:
        text = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    shift = datetime.now(UTC).date() - WRITTEN_ON
    text = re.sub(r"\d{4}-\d\d-\d\d", lambda day: str(date.fromisoformat(day[0]) + shift), text)
    return [(language, textwrap.dedent(body)) for language, body in re.findall(r"```(\w+)\n(.*?) *```", text, re.S)]


def commands(text):
    """Each command of a `console` block, and the lines below it."""
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)


def first_check():
    """The README's one line that makes Claude Code sweep."""
    [line] = (text for _, text in blocks(README) if "| claude " in text)
    return line
