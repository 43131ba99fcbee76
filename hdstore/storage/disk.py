"""File-system primitives: writes, syncs, locks and permissions."""

from __future__ import annotations

import math
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hdstore.errors import BusyError

CATALOG_NAME = "catalog.sqlite"
LOG_NAME = f"{CATALOG_NAME}-wal"
IDENTITY_NAME = "identity"
WRITER_LOCK_NAME = "writer.lock"
BINARY_FLAG = getattr(os, "O_BINARY", 0)


def write_at(descriptor: int, data: Any, offset: int) -> None:
    """Write with a system call: a write through a map would raise SIGBUS on a full disk."""
    remaining = memoryview(data)
    os.lseek(descriptor, offset, os.SEEK_SET)
    while remaining:
        remaining = remaining[os.write(descriptor, remaining) :]


def start_writeback(descriptor: int, offset: int, size: int) -> None:
    """Start flushing a byte range, so that the later sync has less to wait for."""
    if sys.platform == "linux":
        os.posix_fadvise(descriptor, offset, size, os.POSIX_FADV_DONTNEED)


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # some file systems do not implement F_FULLFSYNC
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_directory(directory: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)


def copy_permissions(reference: Path, path: Path) -> None:
    """Give `path` the mode, group and owner of `reference`, as far as this user is permitted to.

    A file that a second user creates in a store then cannot lock the store's owner out. Neither path is opened.
    """
    with suppress(OSError):
        expected = reference.stat()
        actual = path.lstat()
        if stat.S_ISLNK(actual.st_mode):
            return
        if expected.st_mode != actual.st_mode:
            with suppress(OSError):
                path.chmod(stat.S_IMODE(expected.st_mode))
        if (expected.st_uid, expected.st_gid) != (actual.st_uid, actual.st_gid):
            os.chown(path, expected.st_uid if os.geteuid() == 0 else -1, expected.st_gid)


@contextmanager
def hold_lock(path: Path, reference: Path, timeout: float, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold an operating-system lock, which ends with its process. The file gets the permissions of `reference`."""
    from filelock import FileLock, Timeout

    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        if timeout:
            on_wait()
        try:
            lock.acquire(timeout=-1 if math.isinf(timeout) else timeout, poll_interval=0.003)
        except Timeout:
            message = f"another process still holds {path} after {timeout:g} s"
            raise BusyError(message, "lock_timeout", timeout=timeout) from None
    try:
        copy_permissions(reference, path)
        yield
    finally:
        lock.release()


def get_file_size(path: Path) -> int:
    """Return 0 for a file that does not exist."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
