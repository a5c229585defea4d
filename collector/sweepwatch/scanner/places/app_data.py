"""Finds the folders below ~/.config and ~/.local/share in which a plugin keeps copies of transcripts.

Other programs keep hundreds of thousands of files there, and their secrets. So the search only lists folders, and opens
a few files in each whose name or folder suggests a conversation. Their content decides.

It follows no link below the two folders, since one could lead into a folder that macOS guards with a prompt.
"""

import contextlib
import re
import time
from collections.abc import Container, Iterator
from itertools import islice
from pathlib import Path

from sweepwatch.scanner.files import transcripts
from sweepwatch.scanner.files.counts import Counts
from sweepwatch.scanner.files.walk import UUID
from sweepwatch.scanner.places.search import CACHES, is_guarded, is_marked
from sweepwatch.scanner.system.folders import Folder, is_junction, link_target, real_path

ROOTS = (".config", ".local/share")
MAX_DEPTH = 6  # of folders, below a root
MAX_SECONDS = 30
MAX_ENTRIES = 100_000  # in one program's folder, so that a huge one leaves time for the others
MAX_SAMPLES = 10  # of the files in one folder
SUGGESTIVE = re.compile("claude|transcript|conversation|archive", re.IGNORECASE)


class _TooMuch(Exception):
    pass


class ArchiveSearch:
    """`elsewhere` are the real paths of folders that are counted on their own. What is left out goes to `counts`."""

    def __init__(self, user_home: Path, elsewhere: Container[str], counts: Counts, deadline: float) -> None:
        self._home = real_path(user_home)
        self._elsewhere = elsewhere
        self._counts = counts
        self._deadline = min(deadline, time.monotonic() + MAX_SECONDS)
        self._entries_left = MAX_ENTRIES
        self._found: list[Path] = []

    def run(self) -> list[Path]:
        """Return the real path of each folder that holds a transcript."""
        for name in ROOTS:
            with contextlib.suppress(OSError), self._enter_root(name) as root:
                self._search_root(root)
        return list(dict.fromkeys(self._found))

    def _enter_root(self, name: str) -> Folder:
        """People link these two to their dotfiles, so that one link is followed, if it stays in the home."""
        path = self._home
        for part in Path(name).parts:
            path = link_target(path / part)
            if self._home not in path.parents or is_guarded(path, self._home):
                self._counts.pass_over(f"{self._home / name}/")
                raise PermissionError
        folder = Folder(str(self._home))
        for step in path.relative_to(self._home).parts:
            with folder:
                folder = folder.child(step)
        return folder

    def _search_root(self, root: Folder) -> None:
        self._entries_left = MAX_ENTRIES
        try:
            programs = self._look_at(root, depth=0, is_suggestive=False)
        except _TooMuch:
            self._counts.pass_over(f"{root.path}/")
            return
        for name in programs:
            self._entries_left = MAX_ENTRIES
            try:
                self._search(root, name, depth=1, is_suggestive=False)
            except _TooMuch:
                self._counts.pass_over(f"the rest of {root.path}/{name}/")

    def _search(self, parent: Folder, name: str, depth: int, is_suggestive: bool) -> None:
        is_suggestive = is_suggestive or bool(SUGGESTIVE.search(name))
        with contextlib.suppress(OSError), parent.child(name) as folder:  # what can't be read is another program's
            for subfolder in self._look_at(folder, depth, is_suggestive):
                self._search(folder, subfolder, depth + 1, is_suggestive)

    def _look_at(self, folder: Folder, depth: int, is_suggestive: bool) -> list[str]:
        """Note the folder if it holds a transcript. Return the subfolders to search, the likeliest first."""
        if folder.path in self._elsewhere:
            return []
        if self._entries_left <= 0 or time.monotonic() > self._deadline:
            raise _TooMuch
        files, subfolders = _list(folder, self._entries_left)
        self._entries_left -= len(files) + len(subfolders)
        # A repository's transcripts are its test data, and a configuration directory's are swept.
        is_a_programs = depth > 0 and ".git" in subfolders
        if is_a_programs or is_marked({*files, *subfolders}):
            return []
        if any(_is_transcript(folder, name) for name in islice(_worth_opening(files, is_suggestive), MAX_SAMPLES)):
            self._found.append(Path(folder.path))
        worth_entering = [name for name in subfolders if name not in CACHES] if depth < MAX_DEPTH else []
        return sorted(worth_entering, key=lambda name: (not SUGGESTIVE.search(name), name))


def _list(folder: Folder, most: int) -> tuple[list[str], list[str]]:
    """Return the names of the ordinary files and of the subfolders. Most disks tell which is which without a `stat`."""
    files, subfolders = [], []
    with folder.entries() as entries:
        for entry in islice(entries, most):
            if entry.is_file(follow_symlinks=False):
                files.append(entry.name)
            elif entry.is_dir(follow_symlinks=False) and not is_junction(entry):
                subfolders.append(entry.name)
    return files, subfolders


def _worth_opening(files: list[str], is_suggestive: bool) -> Iterator[str]:
    yield from (name for name in files if ".jsonl" in name)
    yield from (name for name in files if ".jsonl" not in name and (is_suggestive or UUID.match(name)))


def _is_transcript(folder: Folder, name: str) -> bool:
    if name.startswith(".credentials"):
        return False
    try:
        with open(folder.open(name), "rb", buffering=0) as file:
            return transcripts.is_transcript(file.fileno())
    except OSError:
        return False
