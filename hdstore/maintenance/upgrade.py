"""Upgrades a store of an earlier format.

The revisions migrate the primary tables in a scratch copy of the catalog, and everything else is encoded again from
that copy. The store itself changes in one commit, so a crash leaves either the old store or the new one.
"""

from __future__ import annotations

import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from hdstore.maintenance.rebuild import encode_store, replace_contents
from hdstore.storage import disk, formats, schema
from hdstore.storage.caches import CacheDirectory
from hdstore.storage.database import Database
from hdstore.storage.directory import open_scratch_directory
from hdstore.storage.failures import translate_errors


def upgrade_in_place(old: Database) -> None:
    with old.acquire_writer() as writer:
        if formats.read_format(writer.connection, old.directory) == schema.FORMAT:  # another process has upgraded it
            return
        old.resources.progress.notice(f"upgrading {old.path} from format {old.format} to {schema.FORMAT}")
        writer.delete_scratch_directories()
        (old.directory / disk.IDENTITY_NAME).touch()
        disk.copy_permissions(old.directory / disk.CATALOG_NAME, old.directory / disk.IDENTITY_NAME)
        replace_contents(old, writer, lambda directory: _build_upgraded_copy(old, directory))
    with closing(Database(old.directory, old.resources)) as upgraded:
        CacheDirectory(upgraded).purge_stale()


def open_upgraded_copy(old: Database) -> Database:
    """Return a read-only handle on a private temporary copy, which is deleted when the handle closes."""
    old.resources.progress.notice(f"reading {old.path}, of format {old.format}, through a temporary upgraded copy")
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hdstore-"))).resolve()
        with translate_errors(directory):
            _build_upgraded_copy(old, directory)
        copy = Database(directory, old.resources)
        copy.path = old.path
        copy.read_only = True
        copy.cleanup = stack.pop_all()
        return copy


def _build_upgraded_copy(old: Database, directory: Path) -> None:
    with open_scratch_directory(directory) as scratch:
        with (
            old.resources.progress.task("Migrating the catalog", None),
            closing(sqlite3.connect(scratch / disk.CATALOG_NAME, isolation_level=None)) as migrated,
        ):
            migrated.execute("PRAGMA synchronous=OFF")
            with old.read_catalog() as connection:
                connection.backup(migrated)
            migrated.execute("PRAGMA journal_mode=MEMORY")
            migrated.execute("PRAGMA trusted_schema=OFF")
            with translate_errors(old.path, repairable=False):
                formats.run_revisions(migrated)
        with closing(Database(scratch, old.resources)) as origin, origin.read_snapshot() as snapshot:
            encode_store(snapshot, directory, "Upgrading")
