"""The whole look at one directory, within a time limit."""

import contextlib
import math
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from sweepwatch.evidence import release_of
from sweepwatch.scanner.directory import Directory, ScanOptions
from sweepwatch.scanner.files import transcripts
from sweepwatch.scanner.files.contents import Remembered
from sweepwatch.scanner.files.counts import Counts
from sweepwatch.scanner.files.expiry import Terms
from sweepwatch.scanner.files.matching import FolderRules
from sweepwatch.scanner.files.table import AREAS, COMPLETE_SINCE, RAW_BODIES
from sweepwatch.scanner.files.walk import Walk
from sweepwatch.scanner.memory import losses, state
from sweepwatch.scanner.memory.state import DirectoryState
from sweepwatch.scanner.note import Note
from sweepwatch.scanner.places import outside
from sweepwatch.scanner.places.app_data import ArchiveSearch
from sweepwatch.scanner.places.outside import Outside
from sweepwatch.scanner.places.targets import Target
from sweepwatch.scanner.report import origin
from sweepwatch.scanner.settings.period import resolve
from sweepwatch.scanner.system import time_limit
from sweepwatch.scanner.system.folders import ABSENT, enter, open_file, real_path
from sweepwatch.times import DAY

Progress = Callable[[Directory], None]


class Household:
    """One user's directories, so that what they share is counted once, and none is taken for a folder of copies."""

    def __init__(self, real_paths: Iterable[str] = ()) -> None:
        self.real_paths = set(real_paths)  # of each directory, and of its projects/
        self._counted_with: dict[tuple[Path, str], Path] = {}

    def claim(self, path: Path, purpose: str, claude_dir: Path) -> bool:
        """Count a path with that directory unless another was first, and return whether it is that directory's."""
        try:
            return self._counted_with.setdefault((real_path(path), purpose), claude_dir) == claude_dir
        except OSError:
            return True


class Route(NamedTuple):
    """Where a walk goes."""

    rules: FolderRules
    shared: set[str]  # the names in the directory that are counted with another
    outside: list[Outside]
    elsewhere: set[str]
    searched_home: Path | None  # in which to search for plugins' archives


def scan_directory(
    target: Target,
    options: ScanOptions,
    progress: Progress = lambda _: None,
    previous: DirectoryState | None = None,
    household: Household | None = None,
) -> Directory:
    found = Directory(target, options, time.time(), Counts.empty(options.list_paths), previous)
    deadline = time.monotonic() + options.time_limit

    def work() -> None:
        try:
            _look(found, deadline, household or Household())
        except Exception as error:  # whatever one user's files cause, the other users are still scanned
            found.counts.could_not_read(str(target.claude_dir), f"the scan failed with {type(error).__name__}")

    if not time_limit.run_until(deadline, work, tick=lambda: progress(found)):
        found.counts.timed_out = True
    if found.previewed:
        found.previewed.timed_out |= found.counts.timed_out
    return found


def _look(found: Directory, deadline: float, household: Household) -> None:
    target, options, previous = found.target, found.options, found.state
    if previous:
        found.user_id = previous.user_id
        found.keeps_own_id = bool(previous.transcripts) and not previous.user_id
        if losses.is_away(target, previous):
            found.counts.could_not_read(str(target.claude_dir), "the disk that held its transcripts is not mounted")
            return
    if _is_absent(target) and not _was_deleted(found):
        found.exists = False
        return
    uid = _owner(target)

    # The marker comes first: a sweep that ends during the walk is not to blame for what the walk saw.
    with contextlib.suppress(OSError), open_file(target.claude_dir / ".last-cleanup", target.home) as marker:
        found.marker = os.fstat(marker.fileno())
    found.at = time.time()
    found.user_id = origin.user_id(target) or found.user_id
    found.period = resolve(target, uid, options.managed_dir, options.project_dir, options.release)
    found.notes += found.period.notes
    for note in found.period.unread:
        found.counts.could_not_read(note.file, note.text.removeprefix("can't be read: "))

    raw_dirs = {*outside.raw_dirs(target, found.period.env, options.project_dir)}
    if previous:
        raw_dirs.update(previous.raw_dirs)
    route = _plan(found, household, sorted(raw_dirs), uid)
    terms = _terms(found)
    seen = _walk(found, route, terms, found.counts, deadline)
    if options.state:
        current = _state(found, terms, seen, sorted(raw_dirs))
        _remember(found, current, None if "projects" in route.shared else previous)
    _find_release(found)
    if options.period_days:
        period = options.period_days * DAY
        found.previewed = Counts.empty(options.list_paths)
        managed = Terms(found.at, period, period, deep=options.deep, is_managed=True)
        _walk(found, route, managed, found.previewed, deadline)


def _is_absent(target: Target) -> bool:
    try:
        with enter(target.claude_dir, target.home):
            return False
    except OSError as error:  # the walk meets any other error again, and reports it
        return isinstance(error, ABSENT)


def _was_deleted(found: Directory) -> bool:
    """Return whether an absent directory still has a loss to tell. To delete it whole is the greatest loss of all."""
    had_transcripts = found.state is not None and bool(found.state.transcripts or found.loss)
    return had_transcripts and (found.target.user_home or found.target.claude_dir.parent).is_dir()


def _owner(target: Target) -> int | None:
    """Return the id of the user who runs Claude Code in this directory."""
    try:
        return (target.home or target.claude_dir).stat().st_uid
    except OSError:
        return None


def _plan(found: Directory, household: Household, raw_dirs: list[str], uid: int | None) -> Route:
    """Claim the folders that are counted with this directory, and note in `found` which those are."""
    target, claude_dir = found.target, found.target.claude_dir
    rules = FolderRules.root(AREAS, found.options.release)
    names = (*rules.names, "history.jsonl")
    shared = {name for name in names if not household.claim(claude_dir / name, name, claude_dir)}
    found.notes += (Note(str(claude_dir / name), "is shared, and counted elsewhere") for name in sorted(shared))

    folders: dict[tuple[Path, str], Outside] = {}  # each once, under however many names it is found
    for folder in outside.folders(target, found.period.env, raw_dirs, uid, found.counts):
        purpose = folder.areas[0].name
        if household.claim(folder.path, purpose, claude_dir):
            folders[real_path(folder.path), purpose] = folder
    found.looked_for_bodies = any(RAW_BODIES in folder.areas for folder in folders.values())
    found.looked_in_home = outside.is_main(target)
    home = target.user_home if found.options.deep and found.looked_in_home else None
    if home and not household.claim(home, "plugins' archives", claude_dir):
        home = None
    return Route(rules, shared, list(folders.values()), household.real_paths, home)


def _terms(found: Directory) -> Terms:
    period = found.period
    days = period.days or math.inf
    desktop_days = days
    if period.desktop_days is not None:
        desktop_days = max(days, period.desktop_days or math.inf)
    runs = period.result == "complete"
    return Terms(found.at, days * DAY, desktop_days * DAY, runs, found.options.deep, period.is_managed)


def _walk(found: Directory, route: Route, terms: Terms, counts: Counts, deadline: float) -> Remembered:
    """Add the files along the route to `counts`, and return the transcripts."""
    known = found.state.transcripts if found.state else {}
    walk = Walk(terms, counts, deadline, found.target.home, known, route.elsewhere)
    walk.directory(found.target.claude_dir, route.rules, route.shared)
    for folder in route.outside:
        walk.outside(folder.path, FolderRules.root(folder.areas, found.options.release), folder.home, folder.uid)
    if route.searched_home:  # last, so that a slow disk there costs nothing else
        walked = [found.target.claude_dir, *(folder.path for folder in route.outside)]
        elsewhere = walk.elsewhere | {str(real_path(path)) for path in walked}
        for path in ArchiveSearch(route.searched_home, elsewhere, counts, deadline).run():
            walk.outside(path, FolderRules.copies_in_one_folder(), found.target.home, None)
    return walk.contents.seen


def _state(found: Directory, terms: Terms, seen: Remembered, raw_dirs: list[str]) -> DirectoryState:
    return DirectoryState(
        at=found.at,
        user_id=None if found.keeps_own_id else found.user_id,
        period=terms.period if terms.runs else math.inf,
        desktop_period=terms.desktop_period if terms.runs else math.inf,
        transcripts=seen,
        raw_dirs=raw_dirs if found.counts.text["raw_bodies"].files else [],
        mount=losses.mount_point(found.target.claude_dir / "projects"),
    )


def _remember(found: Directory, current: DirectoryState, previous: DirectoryState | None) -> None:
    """Give the directory its new state, with what has been lost or found since the previous one."""
    projects, seen = found.target.claude_dir / "projects", current.transcripts
    if len(seen) > state.MAX_TRANSCRIPTS:
        found.counts.could_not_read(str(projects), "it has more transcripts than --state remembers")
        return
    if previous is None:
        found.state = current
        return

    loss = previous.recent_loss(found.at)
    missed = losses.unexplained(previous, current)
    may_be_unseen = not found.is_complete and bool(previous.transcripts.keys() - seen.keys())
    lost = None if may_be_unseen else losses.confirm(missed, found.target)
    if lost is None:  # what was not seen may still be there, so the next scan compares with the one before
        found.state = previous._replace(transcripts={**previous.transcripts, **seen}, loss=losses.without(loss, seen))
        return
    moved = {name: previous.transcripts[name] for name in missed - lost}
    loss = losses.without(losses.add(loss, lost, previous.at, found.at), seen)
    found.state = current._replace(transcripts={**moved, **seen}, loss=loss)
    found.compared_with = previous.at


def _find_release(found: Directory) -> None:
    """Take the client's release from the newest transcript, and add a note if it sweeps by older rules."""
    target = found.target
    _, newest = found.counts.newest_transcript
    if newest:
        with contextlib.suppress(OSError), open_file(target.claude_dir / newest, target.home) as file:
            found.client_version = transcripts.client_version(file.fileno(), os.fstat(file.fileno()).st_size)
    version = found.client_version
    release = release_of(version)
    if release and release < COMPLETE_SINCE and not found.options.client_version:
        text = f"last used by {version}, which sweeps by other rules. If it still is, add --client-version {version}"
        found.notes.append(Note(str(target.claude_dir), text))
