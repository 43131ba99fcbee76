"""Builds a fresh copy of a store's contents, and swaps it in. Repair, compaction, backup and upgrade share this."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hdstore.corpus.block_table import iter_blocks, make_sentence_damage_error
from hdstore.corpus.blocks import Digest
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import list_documents
from hdstore.corpus.source_lookup import find_names
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, SourceCatalog, SourceRow
from hdstore.errors import BusyError, DamageError, SourceError
from hdstore.ingest.copying import copy_encoded_sources, copy_source_rows
from hdstore.ingest.editor import ContentEditor
from hdstore.ingest.file_identity import has_moved
from hdstore.ingest.removal import Removal
from hdstore.storage import disk
from hdstore.storage.caches import CacheDirectory
from hdstore.storage.database import Database
from hdstore.storage.directory import open_scratch_directory
from hdstore.storage.failures import get_primary_code, translate_errors
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.state import COMMITS
from hdstore.storage.writer import Writer


def copy_store(origin: Snapshot, directory: Path, label: str) -> None:
    """Create a store in `directory` from the tokens and vectors of `origin`, whose history it continues."""
    with _create_copy(origin, directory, ()) as (editor, source_ids):
        with origin.resources.progress.task(label, 1) as advance:
            copy_encoded_sources(editor, Corpus(origin), source_ids, advance)
        transaction = editor.transaction
        with suppress(DamageError):  # the history only validates caches
            transaction.save_rows(COMMITS, origin.select_rows(COMMITS))
        transaction.state.commit = origin.commit
        transaction.added_token_count = 0


def encode_store(origin: Snapshot, directory: Path, label: str, omitted_names: Collection[str] = ()) -> None:
    """Create a store in `directory` from only the sentences of `origin`. It has a new history, so no cache fits it."""
    with _create_copy(origin, directory, omitted_names) as (editor, source_ids):
        token_count = sum(origin.read_table(SOURCES)[id].token_count for id in source_ids)
        with origin.resources.progress.task(label, token_count) as advance:
            editor.add_blocks(copy_source_rows(editor.transaction, origin, source_ids), advance)


def replace_contents(database: Database, writer: Writer, build_copy: Callable[[Path], None]) -> bool:
    """Replace the store, in one commit, by the one that `build_copy` creates in a scratch directory.

    Return False if a reader of the old contents kept the log from being emptied.
    """
    directory = database.directory
    with writer.mark_in_progress(), open_scratch_directory(directory) as scratch:
        build_copy(scratch)
        with closing(Database(scratch, database.resources)) as copy, copy.read_snapshot() as snapshot:
            file_names = list(snapshot.state.file_names.values())
        database.check_current()
        for name in file_names:
            disk.copy_permissions(directory / disk.CATALOG_NAME, scratch / name)
            (scratch / name).rename(directory / name)
        disk.sync_directory(directory)
        with closing(Database(scratch, database.resources)) as copy, copy.read_catalog() as connection:
            try:
                writer.replace_catalog(connection)
            except sqlite3.Error as error:
                if get_primary_code(error) == sqlite3.SQLITE_FULL:  # certainly not committed, unlike after an I/O error
                    for name in file_names:
                        (directory / name).unlink()
                    writer.checkpoint(0)
                raise
    writer.delete_unused_files()
    return writer.checkpoint(database.resources.timeout)


def repair_store(database: Database, writer: Writer, omitted_names: Collection[str] = ()) -> None:
    """Derive everything again from the stored sentences."""

    def build_copy(directory: Path) -> None:
        with database.read_snapshot() as origin:
            kept_ids = {
                row.source_id for row in origin.read_table(SOURCE_NAMES).values() if row.name not in omitted_names
            }
            if damaged_ids := [id for id in find_damaged_sources(origin) if id in kept_ids]:
                raise make_sentence_damage_error(origin, damaged_ids)
            encode_store(origin, directory, "Rebuilding", omitted_names)

    replace_contents(database, writer, build_copy)
    with suppress(BusyError):
        CacheDirectory(database).purge_stale()


def repair_for_replacement(database: Database, queries: list[str]) -> None:
    """Rebuild a damaged store so that the files of `queries` can be replaced, dropping their damaged sources."""
    database.resources.progress.notice("found damage; rebuilding the store from its intact sentences")
    with database.acquire_writer() as writer:
        with database.read_snapshot() as snapshot:
            catalog = SourceCatalog(snapshot)
            damaged_ids = find_damaged_sources(snapshot)
            names = set[str]()
        for query in queries:
            with suppress(SourceError):
                rows = find_names(catalog, [query], True)
                names.update(row.name for row in rows if row.source_id in damaged_ids and not has_moved(row))
        repair_store(database, writer, names)
    for name in sorted(names):
        database.resources.progress.notice(f"removed the damaged sentences of {name}, to read the file again")


def remove_sources(database: Database, queries: list[str]) -> Removal:
    """Remove sources by subtraction or, if damage prevents that, by rebuilding the store from the others."""
    with database.acquire_writer() as writer:
        with database.read_snapshot() as snapshot:
            removal = Removal.from_queries(SourceCatalog(snapshot), queries)
        try:
            if removal.names:
                with translate_errors(database.directory), writer.begin_transaction() as transaction:
                    removal.apply(transaction)
        except DamageError:
            database.resources.progress.notice("found damage; rebuilding the store from its other sentences")
            repair_store(database, writer, {row.name for row in removal.names})
    return removal


def find_damaged_sources(snapshot: Snapshot) -> list[int]:
    return [source.id for source in sorted(snapshot.read_table(SOURCES).values()) if not _is_intact(snapshot, source)]


def _is_intact(snapshot: Snapshot, source: SourceRow) -> bool:
    """The digest covers what was read, so it says nothing of a source whose documents were edited."""
    digest = Digest()
    try:
        list_documents(snapshot, source)
        for stored in iter_blocks(snapshot, source):
            digest = digest.extend(stored.block.read_records().split(b"\n\n")[:-1])
    except DamageError:
        return False
    return digest.sentence_count == source.sentence_count and bool(source.is_edited or digest.to_hex() == source.digest)


@contextmanager
def _create_copy(
    origin: Snapshot, directory: Path, omitted_names: Collection[str]
) -> Iterator[tuple[ContentEditor, dict[int, int]]]:
    """Yield an editor on a new store that has the origin's names, and the ids of the sources to copy."""
    names = [row for row in origin.read_table(SOURCE_NAMES).values() if row.name not in omitted_names]
    with (
        closing(Database.create(directory, origin.settings, origin.resources)) as copy,
        copy.acquire_writer() as writer,
    ):
        with writer.begin_transaction() as transaction:
            transaction.save_rows(SOURCE_NAMES, names)
            yield ContentEditor(transaction), {id: id for id in sorted({row.source_id for row in names})}
        if not writer.checkpoint(0):
            raise BusyError(f"another process is reading {directory}")
