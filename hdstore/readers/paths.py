"""Input paths: source names, directory traversal, and translation of read errors."""

from __future__ import annotations

import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from hdstore.errors import ArgumentError, FileError
from hdstore.parameters import PathLike
from hdstore.results.report import Skipped

_READ_ERRORS = OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, NotImplementedError
_UNRELEASED_DIRECTORY = "not-to-release"  # in a Universal Dependencies repository; it repeats the released data


class InputFile(NamedTuple):
    path: Path  # absolute; see `make_absolute_path`
    name: str
    explicit: bool  # named by the caller, not found in a directory


def check_path(path: object) -> str:
    """Return `path` as a string with `~` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"a path must be a string or a path object, not {type(path).__name__}")
    text = os.fsdecode(path)
    try:
        is_valid = b"\0" not in os.fsencode(text)
    except UnicodeEncodeError:
        is_valid = False
    if not is_valid:
        raise FileError(f"the path {text!r} contains a NUL or an unencodable character", "invalid_path", path=text)
    return os.path.expanduser(text)


def make_absolute_path(path: PathLike) -> Path:
    """Resolve symlinks in the parent only, so that a linked file belongs to the directory that holds the link."""
    text = check_path(path)
    parent, last = os.path.split(text.rstrip(os.sep))
    return Path(os.path.realpath(text)) if last in ("", ".", "..") else Path(os.path.realpath(parent), last)


def make_source_name(path: PathLike) -> str:
    return _escape_path(make_absolute_path(path))


def _escape_path(path: PathLike) -> str:
    """Escape the bytes that are not UTF-8, so that the name can be stored."""
    return os.fsencode(path).decode(errors="backslashreplace")


def find_input_files(paths: PathLike | Iterable[PathLike]) -> list[InputFile | Skipped]:
    """List the files that `paths` name, with each directory expanded recursively in the byte order of its names."""
    results: list[InputFile | Skipped] = []
    for argument in paths if isinstance(paths, Iterable) and not isinstance(paths, str | bytes) else [paths]:
        path = make_absolute_path(argument)
        with translate_read_errors(os.fsdecode(argument)):
            os.stat(check_path(argument))
            results += _walk_directory(path, set()) if path.is_dir() else [InputFile(path, _escape_path(path), True)]
    return results


def _walk_directory(directory: Path, visited: set[str]) -> Iterator[InputFile | Skipped]:
    visited.add(os.path.realpath(directory))
    with translate_read_errors(_escape_path(directory)), os.scandir(directory) as iterator:
        entries = sorted(iterator, key=lambda entry: os.fsencode(entry.name))
    for entry in entries:
        name = _escape_path(entry.path)
        is_directory = entry.is_dir()
        if reason := get_exclusion_reason(entry.name):
            yield Skipped(name, reason)
        elif ".sqlite" in os.path.splitext(name)[1] or (is_directory and Path(entry, "catalog.sqlite").exists()):
            yield Skipped(name, "a database")  # opening one would drop this process's locks on it
        elif is_directory:
            if os.path.realpath(entry) not in visited:
                yield from _walk_directory(directory / entry.name, visited)
        elif not entry.is_file() and os.path.exists(entry):
            yield Skipped(name, "not a regular file")
        else:
            yield InputFile(directory / entry.name, name, False)


def get_exclusion_reason(component: str) -> str | None:
    """Return why a file or directory with this name is not read from a directory or an archive."""
    if (component.startswith(".") and component not in (".", "..")) or component == "__MACOSX" or component[-1:] == "~":
        return "hidden"
    return "not part of the release" if component == _UNRELEASED_DIRECTORY else None


@contextmanager
def translate_read_errors(name: str) -> Iterator[None]:
    """Translate I/O and decompression errors into a `FileError` that names the file."""
    try:
        yield
    except FileNotFoundError:
        raise FileError(f"{name}: no such file or directory", "file_not_found", path=name) from None
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or truncated ({error})"
        raise FileError(f"cannot read {name}: {cause}", path=name) from None
