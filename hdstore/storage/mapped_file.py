"""Data files, memory-mapped for reading."""

from __future__ import annotations

import mmap
import os
import re
import secrets
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from hdstore.errors import StoreError
from hdstore.storage.disk import BINARY_FLAG

FAULT_BYTES = 1 << 21  # the operating system may map a huge page around each address that is read
FILE_KINDS = ("vectors", "tokens", "postings")
FILE_NAME_PATTERN = re.compile(rf"({'|'.join(FILE_KINDS)})-[0-9a-f]{{16}}\.bin")


def make_file_name(kind: str) -> str:
    """The committed part of a mapped file is never truncated or replaced, so each rewrite has a new name."""
    return f"{kind}-{secrets.token_hex(8)}.bin"


class MappedFile:
    """Mapped pages count toward the process's memory, so they are released once `resident_limit` bytes were read."""

    def __init__(self, path: Path, resident_limit: int) -> None:
        self.name = path.name
        self.resident_limit = resident_limit
        self.verified_checksums = np.zeros(0, np.int64)  # by page; see CheckedArray
        self._descriptor = os.open(path, os.O_RDONLY | BINARY_FLAG)
        self._finalizer = weakref.finalize(self, os.close, self._descriptor)
        self._map: mmap.mmap | bytes = b""
        self._resident_bytes = 0

    def get_size(self) -> int:
        if not self._finalizer.alive:
            raise StoreError("the store is closed", "closed")
        return os.fstat(self._descriptor).st_size

    def get_bytes(self, size: int) -> np.ndarray:
        """Return a view of the first `size` bytes, which must exist. Copy from it; do not keep it."""
        mapped = self._map
        if size > len(mapped):
            mapped = mmap.mmap(self._descriptor, self.get_size(), access=mmap.ACCESS_READ)
            self._map = mapped
        return np.frombuffer(mapped, np.uint8, size)

    def record_access(self, byte_count: int) -> None:
        mapped = self._map
        if len(mapped) > self.resident_limit and isinstance(mapped, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self._resident_bytes += byte_count
            if self._resident_bytes > self.resident_limit:
                self._resident_bytes = 0
                mapped.madvise(mmap.MADV_DONTNEED)

    def close(self) -> None:
        mapped = self._map
        self._map = b""
        if isinstance(mapped, mmap.mmap):
            with suppress(BufferError):  # another thread is reading; the map then closes with its last view
                mapped.close()
        self._finalizer()


class MappedFiles:
    """The data files that one handle has open. A superseded file closes with the last snapshot that uses it."""

    def __init__(self, directory: Path, resident_limit: int) -> None:
        self._directory = directory
        self._resident_limit = resident_limit
        self._current: dict[str, MappedFile] = {}
        self._opened: weakref.WeakSet[MappedFile] = weakref.WeakSet()
        self._lock = threading.Lock()

    def open_files(self, names: Mapping[str, str]) -> dict[str, MappedFile]:
        """Return the named files by kind, omitting any that is missing."""
        files = {}
        for kind, name in names.items():
            file = self._current.get(kind)
            if file and file.name == name:
                files[kind] = file
            elif FILE_NAME_PATTERN.fullmatch(name):
                with suppress(FileNotFoundError):
                    file = MappedFile(self._directory / name, self._resident_limit)
                    files[kind] = file
                    self._current[kind] = file
                    with self._lock:
                        self._opened.add(file)
        return files

    def close(self) -> None:
        with self._lock:
            for file in self._opened:
                file.close()
        self._current.clear()
