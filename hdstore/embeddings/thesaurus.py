"""`Thesaurus`: the word and lemma vectors of one commit, addressed by corpus ids."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.embeddings.table import EmbeddingTable, Neighbors, select_best
from hdstore.embeddings.vocabulary import TablePair

RowFilter = Callable[[EmbeddingTable], np.ndarray]  # returns a bool for each row of the table


class VectorSpace:
    """The vectors of words or of lemmas: those of the last build, and those folded in since. No id is in two tables."""

    def __init__(self, attribute: str, tables: Sequence[EmbeddingTable]) -> None:
        self.attribute = attribute
        self.dimensions = tables[0].dimensions
        self.tables = [table for table in tables if len(table)] or list(tables[:1])

    def __len__(self) -> int:
        return sum(map(len, self.tables))

    def get_vectors(self, ids: Any) -> np.ndarray:
        """Return a float32 unit vector for each id, or a zero row where it has none. An id may be -1."""
        ids = np.asarray(ids, np.int64)
        vectors = np.zeros((len(ids), self.dimensions), np.float32)
        for table in self.tables:
            rows = table.find_rows(ids)
            if (is_present := rows >= 0).all():
                return table.get_vectors(rows)
            vectors[is_present] = table.get_vectors(rows[is_present])
        return vectors

    def has_vector(self, ids: np.ndarray) -> np.ndarray:
        return np.any([np.append(table.has_vector, False)[table.find_rows(ids)] for table in self.tables], axis=0)

    def get_column(self, attribute: str, ids: Any) -> np.ndarray:
        """Return each id's most frequent "lemma_key", "tag" or "pos", or -1 where the id has no row."""
        values = np.full(len(ids), -1, np.int64)
        for table in self.tables:
            rows = table.find_rows(np.asarray(ids, np.int64))
            values[rows >= 0] = table.columns[attribute][rows[rows >= 0]]
        return values

    def search(self, queries: np.ndarray, count: int, row_filter: RowFilter | None = None) -> Neighbors:
        """Return the ids and inner products of at most `count` neighbours for each row of `queries`, best first."""
        queries = np.ascontiguousarray(queries, np.float32)
        count = int(count)
        parts = []
        for table in self.tables:
            is_allowed = table.has_vector & row_filter(table) if row_filter else table.has_vector
            rows, scores = table.search(queries, count, is_allowed)
            parts.append((table.ids[rows], scores))
        if len(parts) == 1:
            return parts[0]
        ids, scores = map(np.hstack, zip(*parts, strict=True))
        columns, scores = select_best(np.broadcast_to(np.arange(ids.shape[1]), ids.shape), scores, count)
        return np.take_along_axis(ids, columns, axis=1), scores


class Thesaurus:
    """Valid while the snapshot of `corpus` is open. `words` is keyed by "word" ids, and `lemmas` by "lemma_key" ids."""

    def __init__(self, corpus: Corpus, pairs: Sequence[TablePair], version: str = "") -> None:
        self.corpus = corpus
        self.version = version
        self.words = VectorSpace("word", [pair.words for pair in pairs])
        self.lemmas = VectorSpace("lemma_key", [pair.lemmas for pair in pairs])
        self.dimensions = self.words.dimensions

    @property
    def has_lemmas(self) -> bool:
        """Whether any stored token has a lemma, written or inferred."""
        corpus = self.corpus

        def find_lemma() -> bool:
            is_inferred = corpus.lexicon.get_type_column("lemma_key") != corpus.lexicon.get_type_column(
                "stored_lemma_key"
            )
            return bool(corpus.count_values("lemma")[1:].any() or is_inferred.any())

        return corpus.memoize("has_lemmas", find_lemma)
