"""Assigns metadata to stored sources and documents."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.document_index import get_metadata_column
from hdstore.corpus.documents import DocumentRow, find_documents, list_documents, save_documents
from hdstore.corpus.source_lookup import SourceLookup, make_ambiguous_id_error
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, SourceRow
from hdstore.errors import ArgumentError, SourceError
from hdstore.metadata import DOCUMENT_ID_KEY, Key, StoredMetadata, Value, make_key
from hdstore.results.document_table import is_cell_of_value, parse_cell
from hdstore.storage.database import Database
from hdstore.storage.transaction import Transaction
from hdstore.storage.writer import Writer


class Target(NamedTuple):
    """Sources, a document's id, or that id within sources. With `is_untyped`, `source` may be an id instead."""

    source: str | None
    document: str | None = None
    is_untyped: bool = False


class Selection(NamedTuple):
    """What a target stands for: whole sources, or else documents."""

    source_ids: list[int]
    documents: list[DocumentRow]


class TargetResolver:
    """Resolves many targets, each in time proportional to what it selects."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._lookup = SourceLookup(corpus.catalog)
        self._rows_by_id: dict[str, dict[int, DocumentRow]] = {}

    def match_target(self, target: Target) -> Selection | None:
        """Return None if the store has nothing of that name. Raise `SourceError` if the name is ambiguous."""
        source_ids = None
        if target.source is not None:
            source_ids = list(dict.fromkeys(row.source_id for row in self._lookup.match_names(target.source)))
        if source_ids is not None and target.document is not None:
            rows_by_source = self._index_rows(target.document)
            rows = [rows_by_source[source_id] for source_id in source_ids if source_id in rows_by_source]
            id: str | None = target.document
        else:
            id = target.source if target.is_untyped else target.document
            rows = [] if id is None else find_documents(self._corpus.snapshot, id)
        if target.is_untyped and source_ids:
            self._check_same_text(target, source_ids, rows)
        if source_ids and target.document is None:
            return Selection(source_ids, [])
        if len({row.source_id for row in rows}) > 1:
            raise make_ambiguous_id_error(self._corpus.catalog, id or "", rows)
        return Selection([], rows) if rows else None

    def find_target(self, target: Target) -> Selection:
        """Like `match_target`, but an unknown name raises."""
        if selection := self.match_target(target):
            return selection
        if target.source is not None and not self._lookup.match_names(target.source):
            raise self._lookup.make_unknown_error(
                target.source, "source or document" if target.is_untyped else "source"
            )
        location = "the store" if target.source is None else target.source
        raise SourceError(
            f"{location} has no document with the id {target.document!r}", "unknown_document", id=target.document
        )

    def _index_rows(self, id: str) -> dict[int, DocumentRow]:
        """Return the row with exactly `id` by source id. It is cached, because every source may have that id."""
        if id not in self._rows_by_id:
            rows = find_documents(self._corpus.snapshot, id)
            self._rows_by_id[id] = {row.source_id: row for row in rows if row.id == id}
        return self._rows_by_id[id]

    def _check_same_text(self, target: Target, source_ids: list[int], rows: list[DocumentRow]) -> None:
        """A name may be both an id and a file's, if that file is just that document."""
        catalog = self._corpus.catalog
        token_count = sum(catalog.sources[id].token_count for id in source_ids)
        is_same = {row.source_id for row in rows} == set(source_ids) and sum(
            row.token_count for row in rows
        ) == token_count
        if rows and not (is_same and len(source_ids) == 1):
            message = (
                f"{target.source!r} is ambiguous: it selects the source {catalog.get_name(source_ids[0])}, "
                f"and it is the id of a document in {catalog.get_name(rows[0].source_id)}"
            )
            raise SourceError(message, "ambiguous_target", name=target.source)


def assign_metadata(database: Database, assignments: Sequence[tuple[Target, StoredMetadata]]) -> int:
    """Apply each target's values, in one commit. Return the number of documents whose metadata changed."""
    with database.acquire_writer() as writer, database.read_snapshot() as snapshot:
        corpus = Corpus(snapshot)
        resolver = TargetResolver(corpus)
        return apply_assignments(
            writer, corpus, ((resolver.find_target(target), values) for target, values in assignments)
        )


def apply_assignments(
    writer: Writer, corpus: Corpus, assignments: Iterable[tuple[Selection, StoredMetadata]], is_text: bool = False
) -> int:
    """Like `assign_metadata`, for a caller that holds the writer and has read `corpus` since.

    With `is_text`, the values are a table's cells, and one that shows a document's current value assigns nothing.
    """
    sources: dict[int, SourceRow] = {}
    documents: dict[tuple[int, int], DocumentRow] = {}
    old_rows: dict[tuple[int, int], DocumentRow] = {}
    for selection, values in assignments:
        check_assignable(values)
        for id in selection.source_ids:
            source = sources.get(id, corpus.catalog.sources[id])
            sources[id] = source._replace(metadata=json.dumps(json.loads(source.metadata) | values))
            for row in list_documents(corpus.snapshot, source):
                old_rows[row[:2]] = row
                documents[row[:2]] = documents.get(row[:2], row).assign_metadata(values, {})
        for row in selection.documents:
            old_rows[row[:2]] = row
            row = documents.get(row[:2], row)
            if changed := _parse_cells(values, row.get_metadata()) if is_text else values:
                documents[row[:2]] = row.assign_metadata({}, changed)
    if not (sources or documents):
        return 0
    changed_count = _count_changes(corpus, [(old_rows[key], row) for key, row in documents.items()])
    with writer.begin_transaction() as transaction:
        transaction.save_rows(SOURCES, sources.values())
        # Without its stamp, a file is not skipped when it is next imported with `metadata`.
        names = [row._replace(stamp=None) for id in sources for row in corpus.catalog.list_names(id)]
        transaction.save_rows(SOURCE_NAMES, names)
        save_documents(transaction, documents.values(), changes_metadata=True)
    return changed_count


def _parse_cells(cells: StoredMetadata, current: StoredMetadata) -> StoredMetadata:
    """Return the values of those `cells` that do not show their key's `current` value."""
    return {
        key: parse_cell(str(cell), current.get(key))
        for key, cell in cells.items()
        if (value := current.get(key)) is None or not is_cell_of_value(str(cell), value)
    }


def _count_changes(corpus: Corpus, versions: Iterable[tuple[DocumentRow, DocumentRow]]) -> int:
    """Count the (old, new) rows that differ. Unsetting a key that a row lacks counts if a sentence has that key."""
    changed: set[DocumentRow] = set()
    rows_by_unset_key: dict[str, list[DocumentRow]] = {}
    for old_row, new_row in versions:
        old_values = old_row.get_metadata()
        for key, value in new_row.get_metadata().items():
            if repr(old_values.get(key)) != repr(value):
                changed.add(old_row)
            elif key not in old_values:
                rows_by_unset_key.setdefault(key, []).append(old_row)
    for key, rows in rows_by_unset_key.items():
        indexes, starts, stops = corpus.extents.map_spans(rows)
        has_key = get_metadata_column(corpus, key).spans.to_ranges().overlaps(starts, stops)
        changed.update(rows[index] for index in indexes[has_key].tolist())
    return len(changed)


def check_assignable(values: StoredMetadata) -> None:
    if DOCUMENT_ID_KEY in values:
        raise ArgumentError(f"the metadata key {DOCUMENT_ID_KEY!r} is a document's id, and cannot be assigned")


def assign_source_metadata(transaction: Transaction, source: SourceRow, values: StoredMetadata) -> SourceRow:
    """Give `values` to the documents of a source that have none of their own. Return its row, which is not saved."""
    rows = [
        row.assign_metadata(values, json.loads(row.assigned_metadata)) for row in list_documents(transaction, source)
    ]
    save_documents(transaction, rows, changes_metadata=True)
    return source._replace(metadata=json.dumps(json.loads(source.metadata) | values))


def adopt_metadata(
    transaction: Transaction, source: SourceRow, source_values: StoredMetadata, documents: Sequence[DocumentRow]
) -> SourceRow | None:
    """Give a source what was assigned to an equal file and to its `documents`. Return its row, which is not saved.

    If the two give one document different values for a key, change nothing and return None.
    """
    own_source_values = json.loads(source.metadata)
    by_id = {row.id: row for row in documents}
    by_offset = {} if source.is_edited else {row.token_offset: row for row in documents}
    rows = []
    for row in list_documents(transaction, source):
        other = by_id.get(row.id) or by_offset.get(row.token_offset)
        own_values = json.loads(row.assigned_metadata)
        other_values = json.loads(other.assigned_metadata) if other else {}
        ours = own_source_values | own_values
        theirs = source_values | other_values
        if any(_make_keys(ours[key]) != _make_keys(theirs[key]) for key in ours.keys() & theirs.keys()):
            return None
        if theirs:
            rows.append(row.assign_metadata(source_values, own_values | other_values))
    save_documents(transaction, rows, changes_metadata=bool(rows))
    return source._replace(metadata=json.dumps(own_source_values | source_values))


def _make_keys(value: Value | None) -> list[Key] | None:
    return None if value is None else list(map(make_key, value if isinstance(value, list) else [value]))
