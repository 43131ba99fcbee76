"""Files written for the user, such as exports and plots. They never overwrite a corpus file or a store."""

from __future__ import annotations

import bz2
import functools
import gzip
import lzma
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

from hdstore.corpus.sources import SOURCE_NAMES
from hdstore.errors import FileError
from hdstore.parameters import PathLike
from hdstore.storage import disk
from hdstore.storage.database import Database
from hdstore.storage.directory import get_private_file_mode, make_scratch_name, resolve_path

COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file),
    ".bz2": lambda file: bz2.open(file, "wb"),  # noqa: SIM115
    ".xz": lambda file: lzma.open(file, "wb"),  # noqa: SIM115
}


@contextmanager
def open_output_file(database: Database, path: PathLike) -> Iterator[IO[bytes]]:
    """Yield a file that replaces `path` once it is complete, compressed if the suffix is in `COMPRESSORS`.

    A replaced file keeps its permissions. A new one is no more widely readable than the store.
    """
    target = resolve_path(path)
    expanded = Path(os.path.expanduser(path))
    temporary_path = target.parent / make_scratch_name()
    try:
        _check_target(database, target, path)
        is_device = expanded.exists() and not expanded.is_file()
        opener = functools.partial(os.open, mode=get_private_file_mode(database.path))
        with open(expanded if is_device else temporary_path, "wb", opener=opener) as file:
            if not is_device:
                disk.copy_permissions(target, temporary_path)
            with COMPRESSORS.get(expanded.suffix.lower(), nullcontext)(file) as stream:
                yield stream
        if not is_device:
            temporary_path.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}", path=os.fspath(path)) from None
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def _check_target(database: Database, target: Path, path: PathLike) -> None:
    if (target.parent / disk.CATALOG_NAME).exists() or target.is_relative_to(database.path):
        raise FileError(f"{path} is inside a store; choose a path outside it", path=os.fspath(path))
    if not target.is_file():
        return
    with database.read_snapshot() as snapshot:
        source_paths = {row.path for row in snapshot.read_table(SOURCE_NAMES).values() if row.path}
    for source_path in source_paths:
        with suppress(OSError):
            if source_path.startswith(f"{target}/") or target.samefile(source_path):
                raise FileError(f"{path} is one of the store's sources; choose another name", path=os.fspath(path))
