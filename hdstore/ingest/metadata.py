"""Assigns metadata to stored sources and documents."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import DOCUMENT_ID_KEY, DOCUMENTS, DocumentRow, list_documents
from hdstore.corpus.source_lookup import find_names
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, encode_metadata
from hdstore.corpus.subcorpus import list_all_documents
from hdstore.errors import SourceError
from hdstore.storage.database import Database

Values = Mapping[str, str | None]


def assign_metadata(database: Database, assignments: Sequence[tuple[str, Values]]) -> int:
    """Apply each (target, values) pair, in one commit. Return the number of documents affected.

    A target is a source's exact name, else a document's id, else anything that selects sources in a query.
    """
    with database.acquire_writer() as writer, database.read_snapshot() as snapshot:
        corpus = Corpus(snapshot)
        sources = dict(corpus.catalog.sources)
        changed_ids = set()
        documents: dict[tuple[int, int], DocumentRow] = {}
        by_id: dict[str, list[DocumentRow]] = {}
        for row, metadata in list_all_documents(corpus):
            by_id.setdefault(metadata.get(DOCUMENT_ID_KEY, ""), []).append(row)
        by_id.pop("", None)

        def update_document(row: DocumentRow, values: Values, is_override: bool) -> None:
            row = documents.get(row[:2], row)
            kept = {key: value for key, value in json.loads(row.assigned_metadata).items() if key not in values}
            documents[row[:2]] = row._replace(
                assigned_metadata=encode_metadata(kept | {**values} if is_override else kept)
            )

        for target, values in assignments:
            if target in by_id and target not in corpus.catalog.names:
                for row in by_id[target]:
                    update_document(row, values, True)
                continue
            try:
                source_ids = {row.source_id for row in find_names(corpus.catalog, [target])}
            except SourceError as error:
                raise SourceError(
                    error.message.replace("no source", "no source or document", 1), error.code, **error.values
                ) from None
            for id in source_ids:
                sources[id] = sources[id]._replace(
                    metadata=encode_metadata(json.loads(sources[id].metadata) | {**values})
                )
                for row in list_documents(snapshot, sources[id]):
                    update_document(row, values, False)
            changed_ids |= source_ids
        with writer.begin_transaction() as transaction:
            transaction.save_rows(SOURCES, [sources[id] for id in changed_ids])
            # Without its stamp, a file is not skipped when it is next imported with `metadata`.
            names = [row._replace(stamp=None) for id in changed_ids for row in corpus.catalog.list_names(id)]
            transaction.save_rows(SOURCE_NAMES, names)
            transaction.save_rows(DOCUMENTS, documents.values())
    return len(documents)
