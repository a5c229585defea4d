"""Finds a user's further configuration directories by what they hold, among a bounded number of folders."""

import contextlib
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sweepwatch.scanner.files import transcripts
from sweepwatch.scanner.files.matching import FolderRules
from sweepwatch.scanner.files.table import AREAS, NEVER_ENTERED, NOT_ENTERED
from sweepwatch.scanner.places.outside import LINUX_DESKTOP
from sweepwatch.scanner.places.targets import ID_FILE, MAIN_DIR, Target
from sweepwatch.scanner.system.folders import link_target, list_folder, open_file, real_path

MAX_DEPTH = 5
MAX_FOLDERS = 2000
MAX_SUBFOLDERS = 50  # a folder with more is a cache or a collection, and only those named for Claude are entered
MAX_SAMPLES = 10
XCODE = "Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig"
CACHES = (*NEVER_ENTERED, ".cache", ".Trash", "Trash", ".npm", ".cargo", ".rustup", ".gradle", ".m2", "extensions")
GUARDED = ("desktop", "documents", "downloads", "library", "movies", "music", "pictures", ".trash")  # in a Mac's home


class Candidate(NamedTuple):
    path: Path
    depth: int  # 0 is the home
    is_nested: bool = False  # it lies inside a directory, where transcripts alone are copies and make no profile


def directories(target: Target) -> Iterator[Path]:
    """Yield the target's directory, the profiles inside it and, if its home is known, the directories there.

    A directory that has several names is yielded under each.
    """
    home = target.user_home
    queue = deque([Candidate(target.claude_dir, 1)])
    if home:
        queue += [Candidate(home, 0), Candidate(home / XCODE, MAX_DEPTH)]
    certain = {target.claude_dir, home and home / MAIN_DIR}
    rules = FolderRules.root(AREAS)
    unmarked: list[Path] = []  # they hold transcripts, but nothing else of a directory's
    visited: set[Path] = set()
    used_projects: set[Path] = set()

    while queue and len(visited) < MAX_FOLDERS:
        candidate = queue.popleft()
        path = candidate.path
        if path in visited:
            continue
        visited.add(path)
        names, subfolders, links = list_folder(path, target.home)
        if path in certain or (path != home and is_marked(names)):
            with contextlib.suppress(OSError):
                used_projects.add(real_path(path / "projects"))
                yield path
            unknown = {name for name in subfolders if rules.is_unknown_folder(name) and name not in NOT_ENTERED}
            _enqueue(queue, candidate._replace(is_nested=True), unknown, set())
        elif path.parts[-2:] == LINUX_DESKTOP.parts:
            continue  # what Desktop keeps counts with the main directory
        elif path != home and "projects" in names and _holds_transcripts(path / "projects", target.home):
            if not candidate.is_nested:
                unmarked.append(path)
        else:
            _enqueue(queue, candidate, subfolders, {name for name in links if _may_follow(path / name, home)})
    # A folder that only lends its projects/ to a directory is none itself.
    yield from (path for path in unmarked if real_path(path / "projects") not in used_projects)


def _enqueue(queue: deque[Candidate], parent: Candidate, subfolders: set[str], links: set[str]) -> None:
    """Add the folders that are worth a look. Those named for Claude go first, and nothing below a link is tried."""
    if parent.depth >= MAX_DEPTH:
        return
    for name in sorted([*subfolders, *links]):
        child = Candidate(parent.path / name, MAX_DEPTH if name in links else parent.depth + 1, parent.is_nested)
        if "claude" in name.lower():
            queue.appendleft(child)
        elif name in CACHES:
            continue
        elif parent.depth == 0:
            if name.startswith("."):  # macOS guards the home's visible folders
                queue.append(child)
        elif len(subfolders) <= MAX_SUBFOLDERS:
            queue.append(child)


def _may_follow(link: Path, home: Path | None) -> bool:
    return home is None or "claude" in link.name.lower() or not is_guarded(link_target(link), home)


def is_guarded(path: Path, home: Path) -> bool:
    """Return whether macOS would ask the user before a program may look there."""
    return home in path.parents and path.relative_to(home).parts[0].lower() in GUARDED


def is_marked(names: set[str]) -> bool:
    """Return whether a folder with these names in it is surely a configuration directory."""
    has_conversations = "projects" in names or "history.jsonl" in names
    return ".last-cleanup" in names or (ID_FILE in names and has_conversations)


def _holds_transcripts(projects: Path, home: Path | None) -> bool:
    for path in islice(_jsonl_files(projects, home), MAX_SAMPLES):
        with contextlib.suppress(OSError), open_file(path, home) as file:
            if transcripts.is_transcript(file.fileno()):
                return True
    return False


def _jsonl_files(projects: Path, home: Path | None) -> Iterator[Path]:
    for project in sorted(list_folder(projects, home).subfolders)[:MAX_SUBFOLDERS]:
        for name in sorted(list_folder(projects / project, home).names):
            if name.endswith(".jsonl"):
                yield projects / project / name
