"""Creates, opens and discards stores."""

from __future__ import annotations

import shutil
from contextlib import closing, suppress
from pathlib import Path

from hdstore.corpus.sources import SOURCES
from hdstore.errors import StoreError
from hdstore.resources import Resources
from hdstore.settings import Settings
from hdstore.storage import disk, schema
from hdstore.storage.database import Database
from hdstore.storage.directory import stage_store_directory
from hdstore.storage.failures import translate_errors
from hdstore.storage.mapped_file import FILE_NAME_PATTERN


def create_database(directory: Path, settings: Settings, resources: Resources) -> Database:
    with (
        translate_errors(directory),
        stage_store_directory(directory, resources.timeout, resources.progress) as scratch,
    ):
        Database.create(scratch, settings, resources).close()
    return Database(directory, resources)


def open_database(directory: Path, resources: Resources, may_upgrade: bool = True) -> Database:
    """Open a store. One of an earlier format is upgraded or, where that is impossible, read through a copy."""
    database = Database(directory, resources)
    if database.format == schema.FORMAT:
        return database
    from hdstore.maintenance.upgrade import open_upgraded_copy, upgrade_in_place

    with closing(database):
        if may_upgrade and database.is_writable():
            try:
                upgrade_in_place(database)
                return Database(directory, resources)
            except StoreError as error:
                if error.code not in ("disk_full", "io_error"):
                    raise
                resources.progress.notice(error.message)
        return open_upgraded_copy(database)


def delete_if_empty(database: Database, keep_directory: bool) -> None:
    """Close a store that this process created, and delete it if no process has stored anything in it."""
    directory = database.directory
    with closing(database), suppress(StoreError, OSError):
        with database.read_snapshot() as snapshot:
            if snapshot.read_table(SOURCES):
                return
        database.check_writable()
        with disk.hold_lock(directory / disk.WRITER_LOCK_NAME, directory / disk.CATALOG_NAME, 0, lambda: None):
            with database.read_snapshot() as snapshot:
                if snapshot.read_table(SOURCES):
                    return
            database.close()
            for path in sorted(directory.iterdir(), key=lambda path: path.name != disk.CATALOG_NAME):
                if path.name.startswith(disk.CATALOG_NAME) or FILE_NAME_PATTERN.fullmatch(path.name):
                    path.unlink()
        shutil.rmtree(directory / "index", ignore_errors=True)
        for name in (disk.WRITER_LOCK_NAME, disk.IDENTITY_NAME, "writing"):
            (directory / name).unlink(missing_ok=True)
        if not keep_directory:
            directory.rmdir()
