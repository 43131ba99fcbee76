"""Descriptions of what a store holds: its summary, sources and documents."""

from __future__ import annotations

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import DOCUMENT_ID_KEY
from hdstore.corpus.source_lookup import find_names
from hdstore.corpus.subcorpus import Subcorpus, list_all_documents
from hdstore.results.catalog import Info
from hdstore.results.listing import Listing, RowRange
from hdstore.results.sources import Document, Source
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
    ranges = subcorpus.compile(corpus)
    documents = []
    for row, metadata in list_all_documents(corpus):
        spans = corpus.extents.map_offsets(row.source_id, row.token_offset, row.token_offset + row.token_count)
        if ranges is None or any(ranges.clip(*span).token_count for span in spans):
            name = corpus.catalog.get_name(row.source_id)
            id = metadata.get(DOCUMENT_ID_KEY, "")
            documents.append(Document(name, id, row.line, row.sentence_count, row.token_count, dict(metadata)))
    return Listing.from_all_rows(documents, Document._fields, row_range)
