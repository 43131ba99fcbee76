"""Presents an iterator of byte strings as a readable binary stream."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import IO, Any


def open_iterator(parts: Iterator[bytes]) -> IO[bytes]:
    """Return a stream of the concatenated `parts`."""
    return io.BufferedReader(_IteratorReader(parts))


class _IteratorReader(io.RawIOBase):
    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts = filter(None, parts)  # an empty part would signal the end of the stream
        self._output = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._output = self._output or memoryview(next(self._parts, b""))
        size = min(len(buffer), len(self._output))
        buffer[:size] = self._output[:size]
        self._output = self._output[size:]
        return size
