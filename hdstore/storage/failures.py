"""Translates SQLite and operating-system errors into hdstore errors."""

from __future__ import annotations

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hdstore.errors import BusyError, DamageError, StoreError

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def make_damage_error(path: Path, cause: str, repairable: bool = True) -> DamageError:
    """Data is `repairable` if it can be derived from the stored sentences."""
    if repairable:
        return DamageError(cause, "damaged", path=str(path))
    return DamageError(f"{cause}, and {path} cannot be rebuilt without it; restore a backup", "beyond_repair")


def make_disk_full_error(path: Path) -> StoreError:
    return StoreError(f"{path}: the disk is full; this write was not stored", "disk_full", path=str(path))


@contextmanager
def translate_errors(path: Path, repairable: bool = True) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno is None or isinstance(error, BrokenPipeError):
            raise
        if error.errno in _DISK_FULL_ERRNOS:
            raise make_disk_full_error(path) from error
        raise StoreError(f"{path}: {error.strerror}", "io_error", path=str(path)) from error
    except sqlite3.DatabaseError as error:
        raise _translate_sqlite_error(path, error, repairable) from error


def get_primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _translate_sqlite_error(path: Path, error: sqlite3.DatabaseError, repairable: bool) -> StoreError:
    match get_primary_code(error):
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return make_damage_error(path, f"the catalog is damaged ({error})", repairable)
        case sqlite3.SQLITE_FULL:
            return make_disk_full_error(path)
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
            return BusyError(f"{path} is busy: {error}", path=str(path))
        case sqlite3.SQLITE_IOERR:
            message = f"{path}: {error}; the disk may be full or failing. The store stays at a whole commit"
            return StoreError(message, "io_error", path=str(path))
    return StoreError(f"{path}: SQLite {sqlite3.sqlite_version} reports: {error}", "sqlite_error", path=str(path))
