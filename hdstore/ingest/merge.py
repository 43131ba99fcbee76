"""Adds other stores to this one. Their tokens and vectors are copied, not encoded again."""

from __future__ import annotations

import json

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import list_documents
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, SourceCatalog, SourceRow, check_scheme, check_source_name
from hdstore.errors import ArgumentError, SourceError
from hdstore.ingest.copying import copy_encoded_sources
from hdstore.ingest.editor import ContentEditor
from hdstore.ingest.file_identity import are_same_file
from hdstore.ingest.metadata import adopt_metadata
from hdstore.results.report import Added, Report, Skipped
from hdstore.storage.database import Database
from hdstore.storage.transaction import Transaction


def merge_stores(database: Database, others: list[Database], prefix: str, mix: bool) -> Report:
    """Merge all of `others` in one commit."""
    report = Report()
    for other in others:
        _check_settings(database, other)
    with database.acquire_writer() as writer, writer.begin_transaction() as transaction:
        editor = ContentEditor(transaction)
        for other in others:
            with other.read_snapshot() as snapshot:
                origin = Corpus(snapshot)
                if new_ids := _merge_names(editor.transaction, origin, prefix, mix, report):
                    with database.resources.progress.task("Merging", 1) as advance:
                        copy_encoded_sources(editor, origin, new_ids, advance)
    return report


def _check_settings(database: Database, other: Database) -> None:
    if other.path == database.path:
        raise ArgumentError("a store cannot be merged into itself")
    if differences := database.settings.describe_differences(other.settings):
        raise ArgumentError(f"cannot merge {other.path}, whose settings differ: {differences}", "settings_differ")


def _merge_names(transaction: Transaction, origin: Corpus, prefix: str, mix: bool, report: Report) -> dict[int, int]:
    """Save the names of the other store's sources. Return the new id of each source that has to be copied."""
    catalog = SourceCatalog(transaction)
    new_ids = dict[int, int]()
    new_names = []
    next_id = max(catalog.sources, default=0) + 1
    files_by_digest: dict[str, list[int]] = {}
    for source in catalog.list_sources():
        if _is_file(catalog, source):
            files_by_digest.setdefault(source.digest, []).append(source.id)
    for source in origin.catalog.list_sources():
        names = origin.catalog.list_names(source.id)
        duplicate_id = _join_duplicate_source(transaction, files_by_digest.get(source.digest, []), origin, source)
        if duplicate_id is None:
            if source.token_count:
                check_scheme(prefix + names[0].name, source.scheme, catalog.schemes, mix)
            target_id = next_id + len(new_ids)
            new_ids[source.id] = target_id
            report.added.append(Added(prefix + names[0].name, "new", source.sentence_count, source.token_count))
            first_rank = 0
        else:
            report.skipped.append(Skipped(names[0].name, f"duplicate of {catalog.get_name(duplicate_id)}"))
            target_id = duplicate_id
            first_rank = catalog.list_names(duplicate_id)[-1].rank + 1
        for rank, row in enumerate(names, first_rank):
            check_source_name(name := prefix + row.name)
            if name not in catalog.names:
                new_names.append(row._replace(name=name, source_id=target_id, rank=rank))
            elif duplicate_id is None:
                message = (
                    f"both stores have a source named {name!r}, with other sentences, documents or assigned metadata"
                )
                raise SourceError(message, "name_conflict", name=name)
    transaction.save_rows(SOURCE_NAMES, new_names)
    return new_ids


def _join_duplicate_source(
    transaction: Transaction, source_ids: list[int], origin: Corpus, other: SourceRow
) -> int | None:
    """Return the id of a source of the same file as `other`, after giving it the metadata that was assigned there."""
    if other.is_edited or not _is_file(origin.catalog, other):
        return None
    for id in source_ids:
        source = transaction.read_table(SOURCES)[id]
        if are_same_file(transaction, source, origin.snapshot, other):
            documents = list_documents(origin.snapshot, other)
            if joined := adopt_metadata(transaction, source, json.loads(other.metadata), documents):
                transaction.save_rows(SOURCES, [joined])
                return id
    return None


def _is_file(catalog: SourceCatalog, source: SourceRow) -> bool:
    return any(row.kind == "file" for row in catalog.list_names(source.id))
