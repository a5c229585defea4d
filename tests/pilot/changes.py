"""What a release of Claude Code does that sweepwatch does not expect."""

import os
import re
import uuid
from fnmatch import fnmatchcase
from itertools import takewhile

from sweepwatch.scanner.files.matching import name_pattern
from sweepwatch.scanner.files.table import AREAS, MCP_LOGS, NOT_FORESEEN, SCRATCHPADS
from sweepwatch.scanner.files.walk import UUID
from tests.lab.otlp import capture, records
from tests.scanner.builders import APP, MANAGED, Disk, days
from tests.scanner.random_trees import SETUPS, foreseen_and_deleted

EVENTS = ("retention_sweep", "managed_settings_resolved")
CLAUDE = "/home/dev/.claude"
ROOTS = {CLAUDE: AREAS, "/tmp/claude-1000": [SCRATCHPADS], "/home/dev/.cache/claude-cli-nodejs": [MCP_LOGS]}
CATCH_ALLS = ("**", "*/{session}/**", "projects/*/{session}/**", "projects?*/**", "projects/*/memory/**")
# What the client reads or writes for other ends while it sweeps.
IN_PASSING = (
    *(".last-cleanup", "settings.json", "daemon.json", "jobs/pins.json*", "~/.claude.json*", "~/.mcp.json", "~/repo"),
    "plugins/installed_plugins.json",
)
NOT_SWEPT = [
    it.replace("~", "/home/dev") if "~" in it else os.path.join(CLAUDE, it) for it in (*NOT_FORESEEN, *IN_PASSING)
]


def attributes(folder, release):
    """Attributes that came or went since the captures were recorded. The rest of the pilot shows if that matters."""
    disk = Disk(folder / "events", None, version=release)
    disk.put(MANAGED, days(14))
    disk.session(env={"OTEL_LOG_MANAGED_SETTINGS": "1", "OTEL_RESOURCE_ATTRIBUTES": "team=a"})  # as the captures had
    captured = [it for _, signal, body in capture("healthy-with-host") if signal == "logs" for it in records(body)]
    for event in EVENTS:
        of_event = (record for record in captured if record["body"]["stringValue"] == f"claude_code.{event}")
        known = {attribute["key"] for record in of_event for attribute in record["attributes"]}
        sent = set().union(*disk.events(event))
        yield from (f"{event} has a new attribute: {name}" for name in sorted(sent - known))
        yield from (f"{event} lacks an attribute: {name}" for name in sorted(known - sent))


def deletions(folder, release):
    for setup in SETUPS:
        foreseen, deleted = foreseen_and_deleted(Disk(folder / f"tree-{setup}", None, version=release), setup)
        yield from (f"deleted, but not foreseen ({setup}): {path}" for path in sorted(deleted - foreseen))
        yield from (f"foreseen, but not deleted ({setup}): {path}" for path in sorted(foreseen - deleted))


def visited(trace):
    """The paths that the client names between its first look at the marker and its writing of it."""
    lines = trace.splitlines()
    marks = [n for n, line in enumerate(lines) if '.last-cleanup"' in line]
    end = next(n for n in marks if "O_WRONLY" in lines[n])
    paths, descriptors = set(), {}
    for line in lines[marks[0] : end]:
        if call := re.search(r'\((?:\w+<([^>]*)>, )?"([^"]*)"', line):
            path = os.path.join(call[1] or "/", call[2]).removesuffix("/.").rstrip("/")
            by_descriptor = re.match(r"/proc/self/fd/(\d+)(/.*)", path)
            paths.add(descriptors.get(by_descriptor[1], "") + by_descriptor[2] if by_descriptor else path)
        descriptors.update(re.findall(r"= (\d+)<([^>]*)>$", line))
    return paths


def is_known(path):
    """Whether the table names that file or folder, or something below it. A rule for all that is left names nothing."""
    if any(fnmatchcase(path, glob) or fnmatchcase(path, f"{glob}/*") for glob in NOT_SWEPT):
        return True
    for root, areas in ROOTS.items():
        if path.startswith(f"{root}/"):
            parts = path.removeprefix(f"{root}/").split("/")
            rules = (rule for area in areas for rule in area.rules if rule.path not in CATCH_ALLS)
            # Outside the directory, the first name is a project's, and starts with a dash.
            return any(_leads_to(parts, re.sub(r"^\*/", "-*/", rule.path).split("/")) for rule in rules)
    return any(f"{root}/".startswith(f"{path}/") for root in ROOTS)


def _leads_to(parts, patterns):
    for part, pattern in zip(parts, patterns, strict=False):
        if pattern == "**":
            return True
        if not (UUID.fullmatch(part) if pattern == "{session}" else re.fullmatch(name_pattern(pattern), part)):
            return False
    return len(parts) <= len(patterns)


def places(folder, release):
    """Places that the sweep visits and the table lacks. The client looks into a folder only if there is one."""
    disk = Disk(folder / "trace", None, version=release)
    disk.put(MANAGED, days(14))
    for session, transcript_age in ((uuid.uuid4(), 1), (uuid.uuid4(), 100), (uuid.uuid4(), None)):
        if transcript_age:
            disk.file(f"{APP}/{session}.jsonl", transcript_age)
        (disk.claude_dir / APP / str(session)).mkdir(parents=True)
        (disk.tmp / f"claude-1000/-home-dev-app/{session}").mkdir(parents=True)
    (disk.tmp / "claude-1000").chmod(0o700)
    for rule in (rule for area in AREAS for rule in area.rules):
        fixed = takewhile(lambda part: not re.search("[*?{]", part), rule.path.split("/")[:-1])
        disk.claude_dir.joinpath(*fixed).mkdir(parents=True, exist_ok=True)
    (disk.claude_dir / APP / "memory").mkdir()
    disk.session(trace=True)
    paths = visited((disk.out / "trace").read_text(errors="replace"))
    assert "/home/dev/.claude/file-history" in paths, "the trace shows no sweep"
    watched = (path for path in sorted(paths) if path.startswith(("/home/dev/", "/tmp/")))
    yield from (f"the sweep visits a place that the table lacks: {path}" for path in watched if not is_known(path))
