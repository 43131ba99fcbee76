"""Cache files under index/. They are derived data, so a missing or invalid one is ignored and rebuilt.

A file is encoded arrays followed by an 8-byte checksum. Its header names the commit that it was built from, and only
that commit's descendants accept it.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64

from hdstore.build_state import INDEX_KINDS
from hdstore.errors import BusyError, StoreError
from hdstore.storage import disk
from hdstore.storage.array_encoding import MAX_HEADER_BYTES, decode_arrays, encode_arrays
from hdstore.storage.database import Database
from hdstore.storage.failures import translate_errors
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.state import Commit

_SUFFIX = ".cache"
_TEMPORARY_SUFFIX = ".cache.new"
_CHECKSUM_BYTES = 8
_METADATA_KEY = "facts"  # part of the file format
_HEADER_ERRORS = ValueError, LookupError, TypeError  # from a damaged header, or one of an earlier format


class Cache(NamedTuple):
    commit: Commit
    metadata: dict[str, Any]  # JSON values
    arrays: dict[str, np.ndarray]
    generation: str  # `Snapshot.generation`, which numbers the ids in `arrays`
    is_portable: bool = False  # whether it is valid in later generations too


SaveCache = Callable[[str, Cache], None]


class CacheDirectory:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._directory = database.directory / "index"
        self._catalog_path = database.directory / disk.CATALOG_NAME

    def list_names(self, prefix: str = "") -> list[str]:
        return [name.removesuffix(_SUFFIX) for name in self._list_files(_SUFFIX) if name.startswith(prefix)]

    def load(self, name: str, snapshot: Snapshot) -> Cache | None:
        """Return None unless the file is intact and valid for `snapshot`."""
        try:
            data = np.fromfile(self._directory / f"{name}{_SUFFIX}", np.uint8)
        except OSError:
            return None
        if data[-_CHECKSUM_BYTES:].tobytes() != xxh3_64(data[:-_CHECKSUM_BYTES].data).digest():
            return None
        with suppress(*_HEADER_ERRORS):
            arrays, header = decode_arrays(data)
            cache = _parse_header(header, name, snapshot)
            return cache and cache._replace(arrays=arrays)
        return None

    def load_header(self, name: str, snapshot: Snapshot) -> Cache | None:
        """Like `load`, but read no arrays and verify no checksum."""
        with suppress(OSError, *_HEADER_ERRORS), open(self._directory / f"{name}{_SUFFIX}", "rb") as file:
            return _parse_header(json.loads(file.readline(MAX_HEADER_BYTES)), name, snapshot)
        return None

    @contextmanager
    def lock_kind(self, kind: str, timeout: float, required: bool = False) -> Iterator[SaveCache]:
        """Hold the lock for building one kind of cache, and yield the function that saves a cache by name.

        A lock timeout raises `BusyError`. If the lock or a save fails otherwise, `required` raises `StoreError`, and
        without it the caller's result stays in memory. The caller's snapshot may precede the lock: nothing is saved
        after both a removal and a compaction, so a slow build cannot restore what `compact` has purged.
        """
        database = self._database
        is_locked = False

        def save_cache(name: str, cache: Cache) -> None:
            with suppress(*() if required else (StoreError,)), translate_errors(database.directory):
                with database.read_snapshot() as latest:
                    is_current = latest.generation == cache.generation or latest.commit.removed == cache.commit.removed
                if is_locked and is_current:
                    self._write_file(name, cache)

        with ExitStack() as stack:
            if kind in INDEX_KINDS:
                stack.enter_context(database.build_state.record_build(kind))
            try:
                with translate_errors(database.directory):
                    stack.enter_context(self._hold_lock(kind, timeout))
                is_locked = True
            except StoreError as error:
                if required or isinstance(error, BusyError):
                    raise
            yield save_cache

    def is_locked(self, kind: str) -> bool:
        """Return whether a thread or a process is building `kind`, or its lock is otherwise unavailable."""
        with suppress(StoreError), translate_errors(self._database.directory), self._hold_lock(kind, 0):
            return False
        return True

    def delete(self, name: str) -> None:
        if self._database.is_writable():
            with suppress(OSError):
                (self._directory / f"{name}{_SUFFIX}").unlink()

    def purge_stale(self) -> None:
        """Delete unfinished and invalid files, and those built before the latest removal."""
        with ExitStack() as stack:
            try:
                for name in self._list_files(".lock"):
                    stack.enter_context(self._hold_lock(name.removesuffix(".lock"), self._database.resources.timeout))
            except BusyError:
                raise BusyError("an index is being built and may retain removed text; compact again later") from None
            snapshot = stack.enter_context(self._database.read_snapshot())
            for name in self._list_files(_TEMPORARY_SUFFIX):
                (self._directory / name).unlink()
            for name in self.list_names():
                cache = self.load_header(name, snapshot)
                if not cache or cache.commit.removed != snapshot.commit.removed:
                    (self._directory / f"{name}{_SUFFIX}").unlink()

    @contextmanager
    def _hold_lock(self, kind: str, timeout: float) -> Iterator[None]:
        def report_wait() -> None:
            self._database.resources.progress.notice(f"waiting for another process to build the {kind} index")

        self._database.check_writable()
        with suppress(FileExistsError):
            self._directory.mkdir()
            disk.copy_permissions(self._database.directory, self._directory)
        with disk.hold_lock(self._directory / f"{kind}.lock", self._catalog_path, timeout, report_wait):
            yield

    def _write_file(self, name: str, cache: Cache) -> None:
        """Publish by rename. There is no sync: a file torn by a power cut fails its checksum."""
        self._database.check_current()
        header = {
            "name": name,
            "commit": cache.commit,
            _METADATA_KEY: cache.metadata,
            "generation": cache.generation,
            "is_portable": cache.is_portable,
        }
        digest = xxh3_64()
        temporary_path = self._directory / f"{name}{_TEMPORARY_SUFFIX}"
        try:
            temporary_path.unlink(missing_ok=True)
            with open(temporary_path, "xb") as file:
                disk.copy_permissions(self._catalog_path, temporary_path)
                for buffer in encode_arrays(cache.arrays, header):
                    digest.update(buffer)
                    file.write(buffer)
                file.write(digest.digest())
            os.replace(temporary_path, self._directory / f"{name}{_SUFFIX}")
        except BaseException:
            with suppress(OSError):
                temporary_path.unlink()
            raise

    def _list_files(self, suffix: str) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self._directory) if name.endswith(suffix))
        except OSError:
            return []


def _parse_header(header: dict[str, Any], name: str, snapshot: Snapshot) -> Cache | None:
    commit = Commit(*header["commit"])
    generation = header["generation"]
    is_portable = bool(header.get("is_portable"))
    if header["name"] == name and (is_portable or generation == snapshot.generation) and snapshot.descends_from(commit):
        return Cache(commit, header[_METADATA_KEY], {}, generation, is_portable)
    return None
