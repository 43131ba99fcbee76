"""Descriptions of what a store holds: its summary, sources and documents."""

from __future__ import annotations

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.document_index import get_document_index
from hdstore.corpus.documents import DocumentRow
from hdstore.corpus.sentences import load_document_sentences
from hdstore.corpus.source_lookup import find_names, select_documents
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.errors import UnknownDocumentError
from hdstore.metadata import DOCUMENT_ID_KEY, Value
from hdstore.results.catalog import Info
from hdstore.results.listing import Listing, RowRange
from hdstore.results.sources import Document, Source, StoredDocument
from hdstore.storage.database import Database
from hdstore.vectors.path_counts import PATHS


def describe_store(database: Database, corpus: Corpus) -> Info:
    catalog = corpus.catalog
    word_count, tag_count = (int(np.count_nonzero(corpus.count_values(attribute))) for attribute in ("word", "tag"))
    return Info(
        path=str(database.path),
        format=database.format,
        sources=len(catalog.sources),
        sentences=catalog.sentence_count,
        tokens=catalog.token_count,
        words=word_count,
        tags=tag_count,
        paths=len(corpus.snapshot.read_table(PATHS)),
        schemes=sorted(catalog.schemes),
        bytes=database.get_size(),
        **corpus.settings.as_dict(),
    )


def describe_sources(corpus: Corpus, queries: list[str] | None, row_range: RowRange) -> Listing[Source]:
    """Return a row for each source or, given `queries`, for each name that `remove` would take."""
    catalog = corpus.catalog
    if queries is None:
        rows = [catalog.list_names(source.id)[0] for source in catalog.list_sources()]
    else:
        rows = find_names(catalog, queries, for_removal=True)
    return Listing(map(catalog.describe_name, row_range.select(rows)), Source._fields, len(rows))


def describe_documents(corpus: Corpus, subcorpus: Subcorpus, row_range: RowRange) -> Listing[Document]:
    """List the documents that have a sentence in the subcorpus."""
    index = get_document_index(corpus)
    indexes = index.list_indexes(subcorpus.compile(corpus))
    documents = [
        Document(
            corpus.catalog.get_name(row.source_id),
            row.id,
            row.line,
            row.sentence_count,
            row.token_count,
            _list_values(row),
        )
        for row in map(index.rows.__getitem__, row_range.select(indexes))
    ]
    return Listing(documents, Document._fields, len(indexes))


def load_document(corpus: Corpus, id: str, subcorpus: Subcorpus) -> StoredDocument:
    """A document whose id its source declares repeatedly has the sentences of every part."""
    source_ids = None if subcorpus.sources is None else subcorpus.find_source_ids(corpus)
    rows = select_documents(corpus, id, source_ids)
    if not rows:
        raise UnknownDocumentError(f"the store has no document with the id {id!r}", id=id)
    sentences = [sentence for part in load_document_sentences(corpus, rows) for sentence in part]
    metadata = _list_values(rows[0])
    metadata.pop(DOCUMENT_ID_KEY, None)
    text = " ".join(sentence.text for sentence in sentences)
    return StoredDocument(id, corpus.catalog.get_name(rows[0].source_id), text, metadata, sentences)


def _list_values(row: DocumentRow) -> dict[str, Value]:
    return {key: value for key, value in row.get_metadata().items() if value is not None}
