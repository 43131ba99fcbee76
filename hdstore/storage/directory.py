"""Store directories: their identity, and their atomic creation."""

from __future__ import annotations

import os
import secrets
import shutil
import stat
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hdstore.errors import ArgumentError, StoreError, check_type
from hdstore.progress import Progress
from hdstore.storage import disk
from hdstore.storage.disk import CATALOG_NAME, IDENTITY_NAME, WRITER_LOCK_NAME

SCRATCH_PREFIX = ".hdstore-"


def resolve_path(path: str | os.PathLike[str]) -> Path:
    check_type("a path", path, str | os.PathLike, "a string or a Path")
    if not os.fspath(path) or "\0" in os.fsdecode(path):
        raise ArgumentError(f"a path must be non-empty and contain no NUL, not {path!r}")
    return Path(os.path.realpath(os.path.expanduser(os.fsdecode(path))))


class DirectoryIdentity:
    """Detects that the store at a path is no longer the one that was opened.

    SQLite follows the catalog's inode, while locks and data files are opened by path. After a move or a restore, a
    handle would otherwise write to two different stores. Copying a store over this one keeps the inodes, but changes
    the times of the empty identity file, which hdstore never touches after creating it.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._catalog = str(directory / CATALOG_NAME)
        self._finalizer = None
        if sys.platform != "win32":  # an open descriptor prevents reuse of the directory's inode number
            descriptor = os.open(directory, getattr(os, "O_PATH", os.O_RDONLY))
            self._finalizer = weakref.finalize(self, os.close, descriptor)
        self._identity_path = str(directory / IDENTITY_NAME)
        self._inodes, self._catalog_time = self._read_status()
        self._is_watching = False
        self._identity_times = (0, 0)

    def watch_identity_file(self) -> None:
        """Call this once the store has the current format, since an upgrade creates the file."""
        self._identity_times = self._read_identity_times()
        self._is_watching = True

    def check_unchanged(self) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            previous_time = self._catalog_time  # read first, since another thread may advance it
            inodes, catalog_time = self._read_status()
            if inodes == self._inodes and not self._is_overwritten(catalog_time < previous_time):
                self._catalog_time = catalog_time
                return
        raise make_replaced_error(self._directory)

    def close(self) -> None:
        if self._finalizer:
            self._finalizer()

    def _is_overwritten(self, is_catalog_older: bool) -> bool:
        """A copy of this very store that preserves times changes only the file's status time, as `chmod` does."""
        if not self._is_watching:
            return False
        modified, changed = self._read_identity_times()
        return modified != self._identity_times[0] or (is_catalog_older and changed != self._identity_times[1])

    def _read_identity_times(self) -> tuple[int, int]:
        try:
            status = os.stat(self._identity_path)
        except FileNotFoundError:
            return 0, 0
        return status.st_mtime_ns, status.st_ctime_ns

    def _read_status(self) -> tuple[tuple[int, int, int], int]:
        """Return the inodes, and the catalog's modification time."""
        directory = os.stat(self._directory)
        catalog = os.stat(self._catalog)
        return (directory.st_dev, directory.st_ino, catalog.st_ino), catalog.st_mtime_ns


def make_replaced_error(directory: Path) -> StoreError:
    return StoreError(
        f"the store {directory} was moved or replaced; open it again", "store_replaced", path=str(directory)
    )


def is_writable(directory: Path) -> bool:
    return os.access(directory, os.W_OK) and os.access(directory / CATALOG_NAME, os.W_OK)


def get_private_file_mode(directory: Path) -> int:
    """Return a mode that lets no more users read a copy of data than can read the store in `directory`."""
    directory_mode = directory.stat().st_mode
    mode = (directory / CATALOG_NAME).stat().st_mode | 0o600
    for search_bit, class_bits in ((stat.S_IXGRP, stat.S_IRWXG), (stat.S_IXOTH, stat.S_IRWXO)):
        mode &= ~0 if directory_mode & search_bit else ~class_bits
    return mode & 0o666


def is_vacant(directory: Path) -> bool:
    """Return whether a store can be created at `directory` without touching other files."""
    if not directory.is_dir():
        return not os.path.lexists(directory)
    return all(name == WRITER_LOCK_NAME or name.startswith(SCRATCH_PREFIX) for name in os.listdir(directory))


def make_scratch_name() -> str:
    return f"{SCRATCH_PREFIX}{secrets.token_hex(8)}"


@contextmanager
def open_scratch_directory(parent: Path, mode: int = 0o700) -> Iterator[Path]:
    directory = parent / make_scratch_name()
    directory.mkdir(mode)
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


@contextmanager
def stage_store_directory(directory: Path, timeout: float, progress: Progress, mode: int = 0o777) -> Iterator[Path]:
    """Yield a scratch directory in which to build a store, then move the store to `directory` atomically.

    The caller must have closed every file in it, since Windows cannot rename a directory with open files.
    """

    def check_vacant() -> None:
        if not is_vacant(directory):
            description = "a store already" if (directory / CATALOG_NAME).exists() else "not an empty directory"
            raise StoreError(f"{directory} is {description}; choose a new name", "not_vacant", path=str(directory))

    check_vacant()
    directory.parent.mkdir(parents=True, exist_ok=True)
    with open_scratch_directory(directory if directory.is_dir() else directory.parent, mode) as scratch:
        yield scratch
        (scratch / WRITER_LOCK_NAME).unlink(missing_ok=True)
        disk.sync_directory(scratch)
        if scratch.parent != directory:
            check_vacant()
            scratch.rename(directory)
            disk.sync_directory(directory.parent)
            return
        # An existing empty directory may be a mount point or a working directory, so it is filled, not replaced.
        lock_path = directory / WRITER_LOCK_NAME
        message = f"waiting for another writer of {directory}"
        with disk.hold_lock(lock_path, scratch / CATALOG_NAME, timeout, lambda: progress.notice(message)):
            check_vacant()
            for path in sorted(scratch.iterdir(), key=lambda path: path.name == CATALOG_NAME):
                path.rename(directory / path.name)
            disk.sync_directory(directory)
