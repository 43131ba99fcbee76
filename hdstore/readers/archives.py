"""Unpacks compressed files and archives, nested in any order, into streams of plain bytes."""

from __future__ import annotations

import shutil
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple

from hdstore.errors import FileError
from hdstore.readers.paths import get_exclusion_reason, translate_read_errors
from hdstore.readers.streams import LookaheadStream, open_decompressed
from hdstore.results.report import Skipped

_UNSUPPORTED_PACKERS = {b"\x1f\x9d": "compress (.Z)", b"7z\xbc\xaf": "7-Zip", b"Rar!\x1a": "RAR", b'\x04"M\x18': "LZ4"}
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz", ".tbz2", ".txz")
_OFFICE_SUFFIXES = (".docx", ".xlsx", ".pptx", ".odt", ".ods", ".odp", ".epub")
_MAX_NESTING = 6
_ZIP_BUFFER_BYTES = 1 << 24

_Entries = Iterator[tuple[str, IO[bytes] | None]]  # None stands for a link or a device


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
        raise FileError(f"cannot read {name}: it is packed more than {_MAX_NESTING} layers deep", path=name)
    with translate_read_errors(name):
        stream = LookaheadStream(raw, live)
        if decompressed := open_decompressed(stream):
            yield from iter_streams(name, decompressed, explicit, live, nesting + 1)
        elif reason := _get_unsupported_reason(name, stream.head):
            if explicit:
                raise FileError(f"cannot read {name}: it is {reason}", "unsupported_container", path=name)
            yield Skipped(name, reason)
        elif stream.head.startswith((b"PK\3\4", b"PK\5\6")):
            seekable = raw if nesting == 0 and hasattr(raw, "seekable") and raw.seekable() else None
            yield from _iter_entry_streams(name, _iter_zip_entries(name, stream, seekable), nesting)
        elif stream.head[257:262] == b"ustar":
            yield from _iter_entry_streams(name, _iter_tar_entries(stream), nesting)
        elif name.lower().endswith(_PACKED_SUFFIXES) and b"\0" in stream.head and (explicit or nesting == 0):
            raise FileError(f"cannot read {name}: it is damaged, or its content does not match its suffix", path=name)
        else:
            yield NamedStream(name, stream, explicit)


def _get_unsupported_reason(name: str, head: bytes) -> str | None:
    if head.startswith(b"PK\3\4") and name.lower().endswith(_OFFICE_SUFFIXES):
        return "an office document or e-book; save it as plain text or CSV"
    for magic, packer in _UNSUPPORTED_PACKERS.items():
        if head.startswith(magic):
            return f"packed with {packer}; unpack it first"
    return None


def _iter_entry_streams(name: str, entries: _Entries, nesting: int) -> Iterator[NamedStream | Skipped]:
    excluded = set()
    for path, content in entries:
        parts = [name, *(part for part in PurePosixPath(path).parts if part != "/")]
        index, reason = next(((i, r) for i, r in enumerate(map(get_exclusion_reason, parts)) if i and r), (0, None))
        member_name = "/".join(parts[: index + 1] if reason else parts).encode(errors="backslashreplace").decode()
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
