"""Queries on the memory vectors and their algebra."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hdstore.results.answers import Answers
from hdstore.results.listing import Listing
from hdstore.server.backend import Backend
from hdstore.server.queries.base import PagedQuery, Query, RankCount, SubcorpusQuery, Word
from hdstore.server.queries.embeddings import Tree, parse_tree


class SymbolQuery(Query):
    """A vector of the model: m(word), e(word), s(tag) or r(path)."""

    endpoint = "model-vector"
    has_rows = False
    name: Annotated[Word, Field(description="The word, tag or path code.")]
    kind: Literal["memory", "environment", "tag", "path"] = "memory"

    def run(self, backend: Backend) -> np.ndarray:
        return getattr(backend.store, f"{self.kind}_vector")(self.name)


class CleanupQuery(Query):
    """The stored words whose environment vectors are nearest to a vector."""

    endpoint = "cleanup"
    http_method = "POST"
    vector: list[float]
    k: RankCount = 10

    def run(self, backend: Backend) -> Answers:
        return backend.call_store(lambda: backend.store.cleanup(self.vector, self.k))


class ProbeQuery(Query):
    """The words that m(word) * s(tag) * r(path) contains."""

    endpoint = "probe"
    word: Word
    tag: str
    path: str
    k: RankCount = 10

    def run(self, backend: Backend) -> Answers:
        return backend.call_store(lambda: backend.store.probe(**self.model_dump()))


class ContextsQuery(SubcorpusQuery, PagedQuery):
    """The terms that sum to a word's memory vector. pattern, tag and path are wildcard patterns."""

    endpoint = "contexts"
    word: Word
    pattern: Word | None = None
    tag: Word | None = None
    path: Word | None = None
    lemma: bool = False
    min_count: Annotated[int, Field(ge=0)] = 1

    def run(self, backend: Backend) -> Listing:
        options = self.model_dump(exclude={"limit", "offset"}) | self.get_subcorpus(backend.store)
        return self.select_page(backend.store.contexts(**options, limit=self.offset + self.limit))


class EncodeQuery(Query):
    """The context vector of each token of a sentence."""

    endpoint = "encode"
    http_method = "POST"
    has_rows = False
    tree: Tree

    def run(self, backend: Backend) -> np.ndarray:
        return backend.store.encode(parse_tree(backend.store, self.tree))


class FillQuery(Query):
    """The words that fit the gap in a sentence."""

    endpoint = "fill"
    http_method = "POST"
    tree: Tree
    gap: Annotated[int | str | None, Field(description="A position or a word; by default the underscores.")] = None
    k: RankCount = 10

    def run(self, backend: Backend) -> Answers:
        return backend.store.fill(parse_tree(backend.store, self.tree), self.k, gap=self.gap)
