"""One pass over a configuration directory, with one `stat` for each file and no list of them all.

In each folder the ordinary files come first, because a sidecar or a session's folder is due when its transcript is.
"""

import errno
import os
import re
import time
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from stat import S_IFLNK, S_IFREG, S_ISLNK, S_ISREG

from sweepwatch.scanner.files import transcripts
from sweepwatch.scanner.files.contents import Contents, Remembered
from sweepwatch.scanner.files.counts import Counts
from sweepwatch.scanner.files.expiry import NEVER, NO_OWNER, File, FolderScope, Owner, Terms
from sweepwatch.scanner.files.matching import FolderRules, RuleMatch
from sweepwatch.scanner.files.table import COPIES, NEVER_ENTERED, NOT_ENTERED, PathRule, When
from sweepwatch.scanner.system.folders import ABSENT, WINDOWS, Folder, enter, is_junction

MAX_DEPTH = 100
BETWEEN_CLOCK_CHECKS = 500
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
BESIDE_A_TRANSCRIPT = (When.SIDECAR, When.RELEASE)

Entry = os.DirEntry[str]
Sessions = dict[str, Owner]  # transcripts, by their names without .jsonl
Deferred = list[tuple[File, int]]  # sidecars, links and the like, with their modes


class OutOfTime(Exception):
    pass


class Walk:
    """Adds one directory's files to `counts`.

    `deadline` is on the monotonic clock. No link is followed out of `home`, if that is given. `elsewhere` are the real
    paths of folders that are counted on their own, and so are not searched for copies.
    """

    def __init__(
        self,
        terms: Terms,
        counts: Counts,
        deadline: float,
        home: Path | None,
        known: Remembered,
        elsewhere: Iterable[str],
    ) -> None:
        self._terms = terms
        self._counts = counts
        self._deadline = deadline
        self._home = home
        self.elsewhere = set(elsewhere)
        self.contents = Contents(terms, counts, known)
        self._expiry = self.contents.expiry
        self._sessions: Sessions = {}  # of every project, for their folders in the temp directory
        self._linked_projects: set[str] = set()
        self._uid: int | None = None

    def directory(self, path: Path, rules: FolderRules, left_out: Container[str]) -> None:
        """Walk the configuration directory, but for the names in it that are `left_out`."""
        self._top(path, self._home, rules, FolderScope(""), {}, left_out)

    def outside(self, path: Path, rules: FolderRules, home: Path | None, uid: int | None) -> None:
        """Walk a further folder, once `directory` has learnt when transcripts are due.

        With `uid`, only that user's files count.
        """
        self._uid = uid
        self._top(path, home, rules, FolderScope(f"{path}/"), self._sessions, left_out=())

    def _top(
        self,
        path: Path,
        home: Path | None,
        rules: FolderRules,
        scope: FolderScope,
        sessions: Sessions,
        left_out: Container[str],
    ) -> None:
        try:
            with enter(path, home) as folder:
                self._folder(folder, rules, scope, sessions, left_out)
        except OutOfTime:
            self._counts.timed_out = True
        except OSError as error:
            self._failed(str(path), error)

    def _failed(self, path: str, error: OSError) -> None:
        if not isinstance(error, ABSENT):  # what has vanished hides nothing
            self._counts.could_not_read(path, error.strerror)

    def _batches(self, folder: Folder) -> Iterator[list[Entry]]:
        with folder.entries() as entries:
            while batch := list(islice(entries, BETWEEN_CLOCK_CHECKS)):
                if time.monotonic() > self._deadline:
                    raise OutOfTime
                yield batch

    def _folder(
        self, folder: Folder, rules: FolderRules, scope: FolderScope, sessions: Sessions, left_out: Container[str] = ()
    ) -> None:
        if rules.is_unknown and folder.path in self.elsewhere:
            return
        if rules.is_project:
            sessions = {}
        subfolders: list[str] = []
        deferred: Deferred = []
        for batch in self._batches(folder):
            if left_out:
                batch = [entry for entry in batch if entry.name not in left_out]
            ordinary = self._stat(batch, scope, subfolders, deferred)
            for match, files in _by_rule(ordinary, rules).items():
                if match.rule.when is When.TRANSCRIPT:
                    folder_stays = partial(self._folder_stays, folder, rules)
                    owners = self.contents.count_transcripts(match, scope, folder, files, folder_stays)
                    sessions.update(owners)
                    if not scope.linked:
                        self._sessions.update(owners)
                elif match.rule.when in BESIDE_A_TRANSCRIPT:
                    deferred += ((file, S_IFREG) for file in files)
                else:
                    self.contents.count(match, scope, folder, files)
        for file, mode in deferred:
            self._deferred(folder, rules, scope, sessions, file, mode)
        for name in subfolders:
            below = rules.folder(name)
            if below is None:
                continue
            if _is_passed_over(name, below, scope, sessions):
                self._counts.pass_over(f"{scope.path}{name}/")
            else:
                self._descend(folder, below, scope, name, sessions)

    def _stat(self, batch: list[Entry], scope: FolderScope, subfolders: list[str], deferred: Deferred) -> list[File]:
        """Return the ordinary files, and add the other entries to the two lists."""
        files: list[File] = []
        uid = self._uid
        for entry in batch:
            try:
                if entry.is_dir(follow_symlinks=False):
                    if WINDOWS and is_junction(entry):
                        deferred.append(((0, 0, entry.name), S_IFLNK))
                    else:
                        subfolders.append(entry.name)
                    continue
                stat = entry.stat(follow_symlinks=False)
            except OSError as error:
                self._failed(scope.path + entry.name, error)
                continue
            if uid is not None and stat.st_uid != uid:
                continue
            file = (stat.st_mtime, stat.st_size, entry.name)
            if S_ISREG(stat.st_mode):
                files.append(file)
            else:
                deferred.append((file, stat.st_mode))
        return files

    def _descend(self, parent: Folder, rules: FolderRules, above: FolderScope, name: str, sessions: Sessions) -> None:
        path, owner = f"{above.path}{name}/", above.owner
        try:
            with _child(parent, name, above.depth) as folder:
                if rules.is_session:
                    owner = sessions.get(name, owner)
                elif rules.goes_whole:
                    owner = self._as_owner(folder, rules, rules.goes_whole, above._replace(path=path))
                self._folder(folder, rules, FolderScope(path, owner, above.linked, above.depth + 1), sessions)
        except OSError as error:
            self._failed(above.path + name, error)

    def _as_owner(self, folder: Folder, rules: FolderRules, rule: PathRule, scope: FolderScope) -> Owner:
        """Work out when a folder that is deleted whole is due."""
        mtime = folder.stat().st_mtime
        if rule.when is When.FILES_OLD:
            mtime = max((stat.st_mtime for _, stat in self._peek(folder, rules, scope.depth)), default=mtime)
        elif rule.when is When.ALL_OLD:
            inside = self._peek(folder, rules, scope.depth, folders_too=True)
            mtime = max(mtime, max((stat.st_mtime for _, stat in inside), default=mtime))
        elif rule.when is When.JOB and not self._terms.is_managed:
            is_over = self.contents.ask(scope, folder, "state.json", transcripts.is_finished_job)
            return Owner(mtime, mtime + self._terms.period if is_over else NEVER)
        due = mtime + self._expiry.period(rule)
        return Owner(min(mtime, scope.owner.mtime), min(due, scope.owner.due))

    def _folder_stays(self, project: Folder, rules: FolderRules, session: str) -> bool:
        """Return whether a session's folder holds something that is not swept on its own account."""
        below = rules.folder(session)
        if session in ("", ".", "..") or not below or not below.is_session:
            return False
        try:
            with project.child(session) as folder:
                for when, stat in self._peek(folder, below, 0):
                    goes_by_age = when in (When.OLD, When.UNUSED) and S_ISREG(stat.st_mode)
                    if not goes_by_age or stat.st_mtime >= self._expiry.cutoff:
                        return True
        except OSError:  # mostly there is none; any other error is met again, and reported, in its turn
            pass
        return False

    def _peek(
        self, folder: Folder, rules: FolderRules, depth: int, folders_too: bool = False
    ) -> Iterator[tuple[When | None, os.stat_result]]:
        """Yield each file below with its rule, without counting it."""
        for batch in self._batches(folder):
            for entry in batch:
                if not entry.is_dir(follow_symlinks=False) or is_junction(entry):
                    match = rules.file(entry.name)
                    yield match.rule.when if match else None, entry.stat(follow_symlinks=False)
                    continue
                with _child(folder, entry.name, depth + 1) as child:
                    if folders_too:
                        yield None, child.stat()
                    yield from self._peek(child, rules.folder(entry.name) or rules, depth + 1, folders_too)

    def _deferred(
        self, folder: Folder, rules: FolderRules, scope: FolderScope, sessions: Sessions, file: File, mode: int
    ) -> None:
        """Count a sidecar, a link or a FIFO, or follow a link that stands for a folder."""
        name = file[2]
        below = rules.folder(name) if S_ISLNK(mode) else None
        match = rules.file(name)
        if below and (below.through_link or below.is_project):
            self._follow(folder, below, scope, name)
        elif match and match.area is not COPIES:
            if rules.is_project:
                session = name.rsplit(".", 2)[0] if match.rule.when in BESIDE_A_TRANSCRIPT else name
                scope = scope._replace(owner=sessions.get(session, NO_OWNER))
            if S_ISREG(mode):
                self._expiry.count(match, scope, [file])
            else:
                self._count_link(match, scope, file)
        elif below and not below.is_unknown:
            self._counts.pass_over(f"{scope.path}{name}/")

    def _count_link(self, match: RuleMatch, scope: FolderScope, file: File) -> None:
        """Count a link or a FIFO. The sweep leaves most of them alone, unless something takes them along."""
        is_orphan = not scope.owner.is_transcript
        if is_orphan and match.rule.when is When.STRAY:  # a link is no copy
            return
        goes_like_a_file = is_orphan and match.rule.links
        self._expiry.count(match, scope, [file], spared=not goes_like_a_file, as_text=False)

    def _follow(self, parent: Folder, rules: FolderRules, above: FolderScope, name: str) -> None:
        try:
            with enter(Path(parent.path, name), self._home) as folder:
                if rules.is_project:
                    # A renamed project often leaves a link to its new folder, which is swept under its own name.
                    is_sibling = os.path.dirname(folder.path) == parent.path
                    if is_sibling or folder.path in self._linked_projects:
                        return
                    self._linked_projects.add(folder.path)
                self.elsewhere.add(folder.path)
                scope = FolderScope(f"{above.path}{name}/", linked=rules.is_project, depth=above.depth + 1)
                self._folder(folder, rules, scope, {})
        except OSError as error:
            if error.errno != errno.ELOOP:  # a loop leads to no file
                self._failed(above.path + name, error)


def _by_rule(files: list[File], rules: FolderRules) -> dict[RuleMatch, list[File]]:
    if files and rules.every_file:
        return {rules.every_file: files}
    by_rule: dict[RuleMatch, list[File]] = defaultdict(list)
    for file in files:
        if match := rules.file(file[2]):
            by_rule[match].append(file)
    return by_rule


def _is_passed_over(name: str, rules: FolderRules, above: FolderScope, sessions: Sessions) -> bool:
    """Return whether a folder holds programs, or whatever a project's link leads to besides sessions."""
    if rules.is_unknown:
        return name in NEVER_ENTERED or above.path + name in NOT_ENTERED
    if above.linked and rules.is_session:
        return name not in sessions and not UUID.fullmatch(name)
    return False


def _child(parent: Folder, name: str, depth: int) -> Folder:
    if depth >= MAX_DEPTH:
        raise OSError(errno.ENAMETOOLONG, f"more than {MAX_DEPTH} folders deep")
    return parent.child(name)
