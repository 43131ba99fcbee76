"""Adds other stores to this one. Their tokens and vectors are copied, not encoded again."""

from __future__ import annotations

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, NameRow, SourceCatalog
from hdstore.errors import ArgumentError, SourceError
from hdstore.ingest.checks import check_scheme, check_source_name
from hdstore.ingest.copying import copy_encoded_sources
from hdstore.ingest.editor import ContentEditor
from hdstore.results.report import Added, Report, Skipped
from hdstore.storage.database import Database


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
                if new_ids := _merge_names(editor, origin.catalog, prefix, mix, report):
                    with database.resources.progress.task("Merging", 1) as advance:
                        copy_encoded_sources(editor, origin, new_ids, advance)
    return report


def _check_settings(database: Database, other: Database) -> None:
    if other.path == database.path:
        raise ArgumentError("a store cannot be merged into itself")
    if differences := database.settings.describe_differences(other.settings):
        raise ArgumentError(f"cannot merge {other.path}, whose settings differ: {differences}", "settings_differ")


def _merge_names(editor: ContentEditor, other: SourceCatalog, prefix: str, mix: bool, report: Report) -> dict[int, int]:
    """Save the names of the other store's sources. Return the new id of each source that has to be copied.

    A source with the same sentences as one here becomes an alias of it, unless both are feeds.
    """
    catalog = SourceCatalog(editor.transaction)
    new_ids = dict[int, int]()
    new_names = []
    next_id = max(editor.transaction.read_table(SOURCES), default=0) + 1
    ids_by_digest: dict[str, list[int]] = {}
    for source in catalog.list_sources():
        ids_by_digest.setdefault(source.digest, []).append(source.id)
    for source in other.list_sources():
        names = other.list_names(source.id)
        candidates = ids_by_digest.get(source.digest, [])
        duplicate_id = next(
            (id for id in candidates if not (_has_feed(names) and _has_feed(catalog.list_names(id)))), None
        )
        if duplicate_id is None:
            check_scheme(prefix + names[0].name, source.scheme, catalog.schemes, mix)
            target_id = new_ids[source.id] = next_id + len(new_ids)
            report.added.append(Added(prefix + names[0].name, "new", source.sentence_count, source.token_count))
            first_rank = 0
        else:
            report.skipped.append(Skipped(names[0].name, f"twin of {catalog.get_name(duplicate_id)}"))
            target_id = duplicate_id
            first_rank = catalog.list_names(duplicate_id)[-1].rank + 1
        for rank, row in enumerate(names, first_rank):
            check_source_name(name := prefix + row.name)
            if name not in catalog.names:
                new_names.append(row._replace(name=name, source_id=target_id, rank=rank))
            elif duplicate_id is None:
                raise SourceError(f"both stores have a source named {name!r}", "name_conflict", name=name)
    editor.transaction.save_rows(SOURCE_NAMES, new_names)
    return new_ids


def _has_feed(names: list[NameRow]) -> bool:
    return any(row.kind == "feed" for row in names)
