"""Queries on what the store holds: its summary, sources, documents and metadata."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from hdstore.results.catalog import Info
from hdstore.results.listing import Listing
from hdstore.results.sources import Document
from hdstore.server.backend import Backend
from hdstore.server.queries.base import PagedQuery, Query, SubcorpusQuery

_SEPARATOR = re.compile(r"[/\\]")


class MetadataValue(NamedTuple):
    key: str
    value: str
    documents: int
    tokens: int


class InfoQuery(Query):
    """The store's size and settings."""

    endpoint = "info"
    has_rows = False

    def run(self, backend: Backend) -> Info:
        return backend.store.info()


class StatusQuery(Query):
    """The indexes that the server is building, and the progress of its tasks."""

    endpoint = "status"
    has_rows = False

    def run(self, backend: Backend) -> Any:
        return backend.get_status()


class SourcesQuery(PagedQuery):
    """The sources, in the order of import."""

    endpoint = "sources"

    def run(self, backend: Backend) -> Listing:
        return self.select_page(backend.store.sources())


class DocumentsQuery(SubcorpusQuery, PagedQuery):
    """The documents, with their metadata."""

    endpoint = "documents"

    def run(self, backend: Backend) -> Listing:
        return backend.store.list_documents(limit=self.limit, offset=self.offset, **self.get_subcorpus(backend.store))


class MetadataQuery(PagedQuery):
    """The size of each part of the store: by each document metadata key, and by top-level source or directory."""

    endpoint = "metadata"
    key: str | None = None

    def run(self, backend: Backend) -> Listing[MetadataValue]:
        rows = [row for row in measure_parts(backend.store.list_documents()) if self.key in (None, row.key)]
        return self.select_page(Listing(rows, MetadataValue._fields))


def measure_parts(documents: Sequence[Document]) -> list[MetadataValue]:
    """Return the parts, by key and then largest first. The key "source" has the parts that `source` can select."""
    prefix = os.path.commonprefix([document.source for document in documents])
    root_length = max(prefix.rfind("/"), prefix.rfind("\\")) + 1
    document_counts = Counter[tuple[str, str]]()
    token_counts = Counter[tuple[str, str]]()
    for document in documents:
        separator = _SEPARATOR.search(document.source, root_length + 1)
        directory = document.source[: separator.start() if separator else None]
        for pair in (document.metadata | {"source": directory}).items():
            document_counts[pair] += 1
            token_counts[pair] += document.tokens
    rows = [MetadataValue(*pair, document_counts[pair], count) for pair, count in token_counts.most_common()]
    return sorted(rows, key=lambda row: row.key)
