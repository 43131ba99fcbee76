"""Compaction and backup. Both copy the live contents to new files, which have no gaps and no removed text."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from hdstore.errors import BusyError, StoreError
from hdstore.maintenance.rebuild import copy_store, replace_contents
from hdstore.storage.caches import CacheDirectory
from hdstore.storage.database import Database
from hdstore.storage.directory import get_private_file_mode, stage_store_directory
from hdstore.storage.disk import LOG_NAME
from hdstore.storage.failures import translate_errors


def compact_store(database: Database) -> None:
    def build_copy(directory: Path) -> None:
        with database.read_snapshot() as origin:
            copy_store(origin, directory, "Compacting")

    with database.acquire_writer() as writer:
        writer.delete_unused_files()
        is_log_empty = replace_contents(database, writer, build_copy)
    CacheDirectory(database).purge_stale()
    if not is_log_empty:
        raise BusyError("a long query still reads an earlier commit, so removed text may remain; compact again")


def back_up_store(database: Database, destination: Path) -> None:
    """Every byte that is copied is verified first. The copy gets the store's permissions."""
    if destination.is_relative_to(database.path):
        raise StoreError(f"{destination} is inside the store; choose a directory outside it")
    resources = database.resources
    with (
        database.read_snapshot() as origin,
        translate_errors(destination),
        stage_store_directory(destination, resources.timeout, resources.progress, 0o700) as scratch,
    ):
        copy_store(origin, scratch, "Copying")
        # Copied over a store, this empties the log, whose pages SQLite would otherwise apply to the restored catalog.
        (scratch / LOG_NAME).touch()
        with suppress(PermissionError):  # some file systems have no modes
            for path in scratch.iterdir():
                path.chmod(get_private_file_mode(database.path))
            scratch.chmod(database.path.stat().st_mode & 0o777 | 0o700)
