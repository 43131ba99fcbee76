"""Unpacks compressed files and archives, nested in any order, into streams of plain bytes."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import shutil
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple

from hdstore.errors import ArgumentError, FileError
from hdstore.readers.doc_bins import is_doc_bin, open_doc_bin
from hdstore.readers.iterator_streams import open_iterator
from hdstore.readers.paths import get_exclusion_reason, translate_read_errors
from hdstore.results.report import Skipped

_HEAD_BYTES = 512  # one tar header
_ZSTD_INPUT_BYTES = 1 << 10  # expands to at most 32 MiB

_UNSUPPORTED_CONTAINERS = {
    b"\x1f\x9d": "compress (.Z)",
    b"7z\xbc\xaf": "7-Zip",
    b"Rar!\x1a": "RAR",
    b'\x04"M\x18': "LZ4",
}
_CONTAINER_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz", ".tbz2", ".txz")
_OFFICE_SUFFIXES = (".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".epub")
_MAX_NESTING = 6
_ZIP_BUFFER_BYTES = 1 << 24

_Entries = Iterator[tuple[str, IO[bytes] | None]]  # None stands for a link or a device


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


def _iter_zstd_output(stream: IO[bytes]) -> Iterator[bytes]:
    """Decompress concatenated frames. Unlike zstandard's own stream reader, this reports a truncated frame."""
    import zstandard

    decompressor = zstandard.ZstdDecompressor(max_window_size=1 << zstandard.WINDOWLOG_MAX)  # for zstd --long
    frame = decompressor.decompressobj()
    while data := frame.unused_data or stream.read(_ZSTD_INPUT_BYTES):
        if frame.eof:
            frame = decompressor.decompressobj()
        try:
            yield frame.decompress(data)
        except zstandard.ZstdError as error:
            raise OSError(str(error)) from None
    if not frame.eof:
        raise EOFError("the Zstandard frame is incomplete")


def _open_zstd(stream: IO[bytes]) -> IO[bytes]:
    return open_iterator(_iter_zstd_output(stream))


_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": _open_zstd,
    b"\x50\x2a\x4d\x18": _open_zstd,  # a skippable frame, with which pzstd starts
}


def _open_decompressed(stream: LookaheadStream) -> IO[bytes] | None:
    """Return the decompressed stream, or None if `stream` is not compressed."""
    return next((open_(stream) for magic, open_ in _DECOMPRESSORS.items() if stream.head.startswith(magic)), None)


class NamedStream(NamedTuple):
    """The plain bytes of a file, or of one member of an archive."""

    name: str
    stream: LookaheadStream
    explicit: bool


def iter_streams(
    name: str, raw: IO[bytes], explicit: bool = True, live: bool = False, nesting: int = 0
) -> Iterator[NamedStream | Skipped]:
    """Unpack `raw` according to its magic number. Each stream must be read before the next is requested."""
    if nesting > _MAX_NESTING:
        raise FileError(f"cannot read {name}: archive nesting exceeds the limit of {_MAX_NESTING} layers", path=name)
    with translate_read_errors(name):
        stream = LookaheadStream(raw, live)
        if decompressed := _open_decompressed(stream):
            yield from iter_streams(name, decompressed, explicit, live, nesting + 1)
        elif reason := _get_unsupported_reason(name, stream.head):
            if explicit:
                raise FileError(f"cannot read {name}: it is {reason}", "unsupported_container", path=name)
            yield Skipped(name, reason)
        elif is_doc_bin(name, stream.head):
            yield _open_doc_bin_stream(name, stream, explicit)
        elif stream.head.startswith((b"PK\3\4", b"PK\5\6")):
            seekable = raw if nesting == 0 and hasattr(raw, "seekable") and raw.seekable() else None
            yield from _iter_entry_streams(name, _iter_zip_entries(name, stream, seekable), nesting)
        elif stream.head[257:262] == b"ustar":
            yield from _iter_entry_streams(name, _iter_tar_entries(stream), nesting)
        elif name.lower().endswith(_CONTAINER_SUFFIXES) and b"\0" in stream.head and (explicit or nesting == 0):
            raise FileError(f"cannot read {name}: it is damaged, or its content does not match its suffix", path=name)
        else:
            yield NamedStream(name, stream, explicit)


def _open_doc_bin_stream(name: str, stream: LookaheadStream, explicit: bool) -> NamedStream | Skipped:
    if conllu := open_doc_bin(name, stream):  # type: ignore[arg-type]
        return NamedStream(name, LookaheadStream(conllu, live=False), explicit)
    reason = "a spaCy DocBin without a dependency parse"
    if explicit:
        raise FileError(f"cannot read {name}: it is {reason}", "unsupported_container", path=name)
    return Skipped(name, reason)


def _get_unsupported_reason(name: str, head: bytes) -> str | None:
    if head.startswith(b"PK\3\4") and name.lower().endswith(_OFFICE_SUFFIXES):
        return "an office document or e-book; save it as plain text or CSV"
    for magic, container in _UNSUPPORTED_CONTAINERS.items():
        if head.startswith(magic):
            return f"packed with {container}; unpack it first"
    return None


def _iter_entry_streams(name: str, entries: _Entries, nesting: int) -> Iterator[NamedStream | Skipped]:
    excluded = set()
    for path, content in entries:
        parts = [name, *(part for part in PurePosixPath(path).parts if part != "/")]
        reason = None
        for index in range(1, len(parts)):
            if reason := get_exclusion_reason(parts[index]):
                parts = parts[: index + 1]
                break
        member_name = "/".join(parts).encode(errors="backslashreplace").decode()
        if reason:
            if member_name not in excluded:  # a directory is listed once
                excluded.add(member_name)
                yield Skipped(member_name, reason)
        elif content is None:
            yield Skipped(member_name, "not a regular file")
        else:
            yield from iter_streams(member_name, content, False, nesting=nesting + 1)


def _iter_zip_entries(name: str, stream: LookaheadStream, seekable: IO[bytes] | None) -> _Entries:
    with ExitStack() as stack:
        if seekable is None:  # a zip file's directory is at its end
            seekable = stack.enter_context(tempfile.SpooledTemporaryFile(_ZIP_BUFFER_BYTES))
            shutil.copyfileobj(stream, seekable)
        try:
            archive = stack.enter_context(zipfile.ZipFile(seekable))
            for path in sorted(set(archive.namelist()), key=lambda path: path.split("/")):
                entry = archive.getinfo(path)  # the last one with this path
                if entry.flag_bits & 1:
                    raise FileError(f"cannot read {name}: it is encrypted; unpack it first", path=name)
                if not path.endswith("/"):
                    yield path, None if stat.S_ISLNK(entry.external_attr >> 16) else archive.open(entry)
        except ValueError as error:  # a negative offset, or a name that is not the UTF-8 it claims to be
            raise zipfile.BadZipFile(error) from None


class _StrictTarInfo(tarfile.TarInfo):
    """tarfile treats a damaged header as the end of the archive, which would silently drop the remaining members."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise tarfile.ReadError(error) from None


def _iter_tar_entries(stream: LookaheadStream) -> _Entries:
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=_StrictTarInfo, encoding="utf-8") as archive:
        for entry in archive:
            if not entry.isdir():
                yield entry.name, archive.extractfile(entry) if entry.isfile() else None
    while stream.read(1 << 20):  # the compressor's checksum comes last
        pass
