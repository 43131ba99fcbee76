"""A handle's pool of SQLite connections, which its threads share and which is emptied before a fork."""

from __future__ import annotations

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from hdstore.errors import BusyError, StoreError
from hdstore.storage import disk
from hdstore.storage.directory import is_writable
from hdstore.storage.failures import get_primary_code, make_damage_error

# An "unlocked" connection reads without the shared-memory file, where that file cannot or must not be created.
Mode = Literal["read", "write", "unlocked"]

MIN_SQLITE_VERSION = (3, 32, 0)
_PAGE_BYTES = 8192
_MAX_BUSY_SECONDS = 2_000_000  # SQLite takes milliseconds as a 32-bit integer
_MIN_BUSY_SECONDS = 1  # log recovery and a closing connection hold SQLite's own locks briefly
_FORK_TIMEOUT_SECONDS = 2
_NO_SPACE_CODES = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN)

_condition = threading.Condition()
_pools: weakref.WeakSet[ConnectionPool] = weakref.WeakSet()
_directories_in_use_at_fork: set[Path] = set()


def check_sqlite_version() -> None:
    if sqlite3.sqlite_version_info < MIN_SQLITE_VERSION:
        found, required = (".".join(map(str, parts)) for parts in (sqlite3.sqlite_version_info, MIN_SQLITE_VERSION))
        raise StoreError(f"hdstore requires SQLite {required} or later; this Python has SQLite {found}", "old_sqlite")


def set_busy_timeout(connection: sqlite3.Connection, seconds: float) -> None:
    connection.execute(f"PRAGMA busy_timeout={min(seconds, _MAX_BUSY_SECONDS) * 1000:.0f}")


class ConnectionPool:
    def __init__(self, directory: Path, timeout: float) -> None:
        self.directory = directory
        self.busy_seconds = min(max(timeout, _MIN_BUSY_SECONDS), _MAX_BUSY_SECONDS)
        self._catalog = directory / disk.CATALOG_NAME
        self._log, self._shared_memory = (directory / f"{disk.CATALOG_NAME}-{suffix}" for suffix in ("wal", "shm"))
        self._idle: dict[Mode, list[sqlite3.Connection]] = {"read": [], "write": []}
        self._active_count = 0
        self._closed = False
        self._forking = False
        with _condition:
            _pools.add(self)

    @contextmanager
    def begin_read(self) -> Iterator[sqlite3.Connection]:
        """Yield a read-only connection inside a transaction."""
        with ExitStack() as stack:
            connection = self._try_begin_locked_read(stack)
            if connection:
                yield connection
                return
            version = self._read_file_version()
            try:
                yield stack.enter_context(self.acquire_connection("unlocked"))
            finally:  # a concurrent write can also surface as a damage error
                if self._read_file_version() != version:
                    raise BusyError(f"{self.directory} was written during a read without locks; repeat the query")

    @contextmanager
    def acquire_connection(self, mode: Mode) -> Iterator[sqlite3.Connection]:
        with _condition:
            _condition.wait_for(lambda: not self._forking)
            self.check_open()
            if self.directory in _directories_in_use_at_fork:
                raise StoreError(f"{self.directory} was in use when this process forked; use the 'spawn' start method")
            self._active_count += 1
            connection = self._idle[mode].pop() if self._idle.get(mode) else None
        try:
            connection = connection or self._open_connection(mode)
            yield connection
        finally:
            self._release_connection(connection, mode)

    def check_open(self) -> None:
        if self._closed:
            raise StoreError(f"the store {self.directory} is closed", "closed")

    def close(self) -> None:
        with _condition:
            self._closed = True
            self._close_idle()

    def _try_begin_locked_read(self, stack: ExitStack) -> sqlite3.Connection | None:
        """Return None if the shared-memory file is absent and this user must not create it, or the disk is full."""
        if not (self._idle["read"] or is_writable(self.directory) or self._shared_memory.exists()):
            return None
        try:
            connection = stack.enter_context(self.acquire_connection("read"))
        except sqlite3.OperationalError as error:
            if get_primary_code(error) in _NO_SPACE_CODES:
                return None
            raise
        connection.execute("BEGIN")
        return connection

    def _read_file_version(self) -> tuple[int, int]:
        status = self._catalog.stat()
        return status.st_mtime_ns, status.st_size

    def _close_idle(self) -> None:
        for connections in self._idle.values():  # the writer closes last, since only it can checkpoint the log
            while connections:
                connections.pop().close()

    def _release_connection(self, connection: sqlite3.Connection | None, mode: Mode) -> None:
        is_reusable = mode in self._idle
        try:
            if connection:
                connection.rollback()
        except sqlite3.Error:
            is_reusable = False
        with _condition:
            if connection and is_reusable and not self._closed:
                self._idle[mode].append(connection)
            elif connection:
                connection.close()
            self._active_count -= 1
            _condition.notify_all()

    def _open_connection(self, mode: Mode) -> sqlite3.Connection:
        pragmas = ["trusted_schema=OFF", "cache_size=-16000", "temp_store=MEMORY"]
        if mode == "write":
            query = "mode=rw"
            pragmas += [f"page_size={_PAGE_BYTES}", "journal_mode=WAL", "synchronous=FULL", "fullfsync=ON"]
            pragmas += ["wal_autocheckpoint=0", "secure_delete=OFF"]
        elif mode == "read":
            query = "mode=ro"
        elif disk.get_file_size(self._log):  # immutable=1 would ignore the commits in the log
            query = "mode=ro&vfs=unix-none"
            pragmas = ["locking_mode=EXCLUSIVE", *pragmas]
        else:
            query = "immutable=1"
        uri = f"{self._catalog.as_uri()}?{query}"
        connection = sqlite3.connect(uri, self.busy_seconds, isolation_level=None, check_same_thread=False, uri=True)
        connection.text_factory = _decode_text
        try:
            for pragma in pragmas:
                connection.execute(f"PRAGMA {pragma}")
            connection.execute("SELECT count(*) FROM sqlite_master").fetchall()  # opens the log, and parses the schema
        except UnicodeDecodeError as error:  # SQLite's message quotes the damaged bytes
            connection.close()
            raise make_damage_error(self.directory, "the catalog's schema is damaged", repairable=False) from error
        except BaseException:
            connection.close()
            raise
        for path in (self._log, self._shared_memory) if mode != "unlocked" else ():
            disk.copy_permissions(self._catalog, path)
        return connection


def _decode_text(data: bytes) -> str:
    """Damaged text then fails its row's checksum, instead of raising in the driver."""
    return data.decode(errors="replace")


def _prepare_fork() -> None:
    """Close idle connections: a child would inherit SQLite's record of its locks, but not the locks."""
    _condition.acquire()
    for pool in _pools:
        pool._forking = True
    _condition.wait_for(lambda: not any(pool._active_count for pool in _pools), _FORK_TIMEOUT_SECONDS)
    for pool in _pools:
        pool._close_idle()


def _finish_fork(in_child: bool) -> None:
    for pool in _pools:
        pool._forking = False
        if in_child and pool._active_count:
            _directories_in_use_at_fork.add(pool.directory)
            pool._active_count = 0
    _condition.notify_all()
    _condition.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_prepare_fork, after_in_parent=lambda: _finish_fork(False), after_in_child=lambda: _finish_fork(True)
    )
