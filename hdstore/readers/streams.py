"""Byte stream adapters: look-ahead for any stream, and decompression selected by magic number."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
from collections.abc import Callable
from typing import IO, Any

from hdstore.errors import ArgumentError

_HEAD_BYTES = 512  # one tar header
_ZSTD_INPUT_BYTES = 1 << 10  # expands to at most 32 MiB


class LookaheadStream(io.BufferedIOBase):
    """A forward-only stream whose first bytes are available as `head`. Closing it leaves `raw` open.

    With `live`, a read returns the bytes that have arrived instead of blocking until `size` have.
    """

    def __init__(self, raw: IO[bytes], live: bool) -> None:
        self._read: Callable[[int], bytes] = getattr(raw, "read1", raw.read) if live else raw.read
        self.head = b""
        while len(self.head) < _HEAD_BYTES and not (live and b"\n" in self.head):
            data = self._read(_HEAD_BYTES - len(self.head))
            if isinstance(data, str):
                raise ArgumentError("the stream must be opened in binary mode")
            if not data:
                break
            self.head += data
        self._unread = self.head
        self._live = live

    def readable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(1 << 20), b""))
        data = self._unread[:size]
        self._unread = self._unread[size:]
        if len(data) == size or (data and self._live):
            return data
        return data + self._read(size - len(data))


class _ZstdReader(io.RawIOBase):
    """Reads concatenated frames. Unlike zstandard's own stream reader, it reports a truncated frame."""

    def __init__(self, stream: IO[bytes]) -> None:
        import zstandard

        self._stream = stream
        self._decompressor = zstandard.ZstdDecompressor()
        self._error_type = zstandard.ZstdError
        self._frame = self._decompressor.decompressobj()
        self._output = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._output:
            data = self._frame.unused_data or self._stream.read(_ZSTD_INPUT_BYTES)
            if not data:
                if self._frame.eof:
                    return 0
                raise EOFError("the Zstandard frame is incomplete")
            if self._frame.eof:
                self._frame = self._decompressor.decompressobj()
            try:
                self._output = memoryview(self._frame.decompress(data))
            except self._error_type as error:
                raise OSError(str(error)) from None
        size = min(len(buffer), len(self._output))
        buffer[:size] = self._output[:size]
        self._output = self._output[size:]
        return size


def _open_zstd(stream: IO[bytes]) -> IO[bytes]:
    return io.BufferedReader(_ZstdReader(stream))


_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": _open_zstd,
    b"\x50\x2a\x4d\x18": _open_zstd,  # a skippable frame, with which pzstd starts
}


def open_decompressed(stream: LookaheadStream) -> IO[bytes] | None:
    """Return the decompressed stream, or None if `stream` is not compressed."""
    return next((open_(stream) for magic, open_ in _DECOMPRESSORS.items() if stream.head.startswith(magic)), None)
