"""Opening files and folders that belong to someone else.

Each step down goes through the open parent and refuses a link, so a user who swaps a folder for a link
in mid-scan leads the scan nowhere. Only `enter` and `open_file` follow links, and not out of `home`.
"""

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

WINDOWS = sys.platform == "win32"
if sys.platform == "win32":
    FOLDER_FLAGS, FILE_FLAGS = None, os.O_RDONLY | os.O_BINARY
else:
    FOLDER_FLAGS: int | None = os.O_RDONLY | os.O_NOFOLLOW | os.O_DIRECTORY
    FILE_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY  # a FIFO must not make `open` wait

ABSENT = (FileNotFoundError, NotADirectoryError)
LONG, LONG_UNC = "\\\\?\\", "\\\\?\\UNC\\"
JUNCTION = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT
MAX_LISTED = 2000


def _long(path: str | Path) -> str:
    """Add the prefix without which Windows says that a path of over 260 characters does not exist."""
    if not WINDOWS or str(path).startswith(LONG):
        return str(path)
    full = os.path.abspath(path)
    return LONG_UNC + full[2:] if full.startswith("\\\\") else LONG + full


def real_path(path: str | Path) -> Path:
    try:
        real = os.path.realpath(_long(path))
    except RecursionError:
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP)) from None
    if WINDOWS:
        real = real.replace(LONG_UNC, "\\\\", 1).removeprefix(LONG)
    return Path(real)


def link_target(path: Path) -> Path:
    """Return where a link points, without touching that place. Any other path is returned as it is."""
    try:
        return Path(os.path.normpath(path.parent / os.readlink(path)))
    except OSError:
        return path


def is_junction(entry: os.DirEntry[str]) -> bool:
    """Return whether it is a junction, which Python takes for a folder and Claude Code for a link."""
    return WINDOWS and getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) == JUNCTION


class Folder:
    """An open folder, by its real path. Windows has no descriptor for one, so there `fd` is None."""

    __slots__ = ("fd", "path")

    def __init__(self, path: str, parent: int | None = None, name: str | None = None) -> None:
        self.path = path
        self.fd: int | None = None
        if FOLDER_FLAGS is not None:
            self.fd = os.open(name or path, FOLDER_FLAGS, dir_fd=parent)
            return
        self.stat()  # raises if there is none
        if real_path(path) != Path(path):
            raise OSError(errno.EXDEV, "a link, which is not followed")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.fd is not None:
            os.close(self.fd)

    def child(self, name: str) -> "Folder":
        return Folder(f"{self.path}{os.sep}{name}", self.fd, name)

    def entries(self) -> contextlib.AbstractContextManager[Iterator[os.DirEntry[str]]]:
        return os.scandir(_long(self.path) if self.fd is None else self.fd)

    def stat(self) -> os.stat_result:
        return os.stat(_long(self.path) if self.fd is None else self.fd)

    def open(self, name: str) -> int:
        if self.fd is None:
            return os.open(_long(os.path.join(self.path, name)), FILE_FLAGS)
        return os.open(name, FILE_FLAGS, dir_fd=self.fd)


def _resolve(path: Path, home: Path | None) -> Path:
    real = real_path(path)
    if home and not real.is_relative_to(home):
        raise OSError(errno.EXDEV, "a link that leads out of the home, which is not followed")
    return real


def enter(path: Path, home: Path | None = None) -> Folder:
    """Open a folder. With `home`, go down to it from there one step at a time."""
    real = _resolve(path, home)
    if home is None:
        return Folder(str(real))
    folder = Folder(str(home))
    for name in real.relative_to(home).parts:
        with folder:
            folder = folder.child(name)
    return folder


def open_file(path: Path, home: Path | None = None) -> BinaryIO:
    real = _resolve(path, home)
    if home is None or real == home:
        fd = os.open(_long(real), FILE_FLAGS)
    else:
        with enter(real.parent, home) as folder:
            fd = folder.open(real.name)
    if not stat.S_ISREG(os.fstat(fd).st_mode):
        os.close(fd)
        raise OSError(errno.EINVAL, "not an ordinary file")
    return open(fd, "rb")


class FolderListing(NamedTuple):
    names: set[str]
    subfolders: set[str]
    links: set[str]


def list_folder(path: Path, home: Path | None) -> FolderListing:
    """Return the first MAX_LISTED names in a folder. One that can't be read has none."""
    listing = FolderListing(set(), set(), set())
    with contextlib.suppress(OSError), enter(path, home) as folder, folder.entries() as entries:
        for entry in islice(entries, MAX_LISTED):
            listing.names.add(entry.name)
            if entry.is_symlink() or is_junction(entry):
                listing.links.add(entry.name)
            elif entry.is_dir(follow_symlinks=False):
                listing.subfolders.add(entry.name)
    return listing
