"""`Thesaurus`: the word and lexeme vectors of one commit, addressed by corpus ids."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import TAG_BITS, TAG_MASK, get_lexeme_table
from hdstore.embeddings.table import EmbeddingTable, Neighbors, normalize_rows, select_best
from hdstore.embeddings.vocabulary import MIN_COUNT, TablePair
from hdstore.errors import TooLittleTextError

if TYPE_CHECKING:
    from hdstore.embeddings.context_model import ContextSpace

RowFunction = Callable[[EmbeddingTable], np.ndarray]  # returns a value for each row of the table


class VectorSpace:
    """The vectors of words or of lexemes: those of the last build, and those folded in. No id is in two tables."""

    def __init__(self, tables: Sequence[EmbeddingTable], find_live_rows: RowFunction) -> None:
        self.find_live_rows = find_live_rows  # whether each row has a vector, and its key is still frequent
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
            is_present = rows >= 0
            is_present[is_present] = self.find_live_rows(table)[rows[is_present]]
            if is_present.all():
                return table.get_vectors(rows)
            vectors[is_present] = table.get_vectors(rows[is_present])
        return vectors

    def search(
        self,
        queries: np.ndarray,
        count: int,
        filter_rows: RowFunction | None = None,
        compute_penalties: RowFunction | None = None,
    ) -> Neighbors:
        """Return the ids and scores of the best `count` rows for each of `queries`. A score is cosine minus penalty."""

        def search_table(table: EmbeddingTable) -> Neighbors:
            is_live = self.find_live_rows(table)
            is_allowed = is_live & filter_rows(table) if filter_rows else is_live
            penalties = compute_penalties(table) if compute_penalties else None
            return table.search(np.ascontiguousarray(queries, np.float32), int(count), is_allowed, penalties)

        return self._merge_neighbors(search_table, int(count))

    def search_approximately(self, queries: np.ndarray, count: int) -> Neighbors:
        """Return ids and cosines of the shape (queries, at most `count`). A few of the nearest may be missing."""
        queries = np.ascontiguousarray(queries, np.float32)

        def search_table(table: EmbeddingTable) -> Neighbors:
            return table.search_approximately(queries, count, self.find_live_rows(table))

        return self._merge_neighbors(search_table, count)

    def _merge_neighbors(self, search_table: Callable[[EmbeddingTable], Neighbors], count: int) -> Neighbors:
        parts = []
        for table in self.tables:
            rows, scores = search_table(table)
            parts.append((table.ids[rows], scores))
        if len(parts) == 1:
            return parts[0]
        ids, scores = map(np.hstack, zip(*parts, strict=True))
        columns, scores = select_best(np.broadcast_to(np.arange(ids.shape[1]), ids.shape), scores, count)
        return np.take_along_axis(ids, columns, axis=1), scores


class Thesaurus:
    """Valid while the snapshot of `corpus` is open. `words` is keyed by "word" ids, and `lexemes` by lexeme ids."""

    def __init__(
        self,
        corpus: Corpus,
        pairs: Sequence[TablePair],
        version: str = "",
        has_removed_text: bool = False,
        load_context_space: Callable[[], ContextSpace] | None = None,
    ) -> None:
        """With `has_removed_text`, the tables may have keys that are no longer frequent, which then have no vector."""
        self.corpus = corpus
        self.version = version
        self._load_context_space = load_context_space
        find_live_rows = partial(_find_frequent_rows, corpus) if has_removed_text else attrgetter("has_vector")
        self.words = VectorSpace([pair.words for pair in pairs], find_live_rows)
        self.lexemes = VectorSpace([pair.lexemes for pair in pairs], find_live_rows)
        self.dimensions = self.words.dimensions

    @cached_property
    def context_space(self) -> ContextSpace:
        """The encoder of occurrences. Its first use after a build fits a model, which takes seconds."""
        if not self._load_context_space:
            raise TooLittleTextError(f"no word has {MIN_COUNT} occurrences, so there are no vectors to compose")
        return self._load_context_space()

    def compute_lemma_vectors(self, lemma_ids: np.ndarray) -> np.ndarray:
        """Return a unit vector for each lemma: the mean of its lexemes by frequency, or zero if none has a vector."""
        vectors = np.zeros((len(lemma_ids), self.dimensions), np.float32)
        first_ids = lemma_ids.astype(np.int64) << TAG_BITS
        for table in self.lexemes.tables:
            for indexes, rows in table.iter_range_rows(first_ids, first_ids + TAG_MASK + 1):
                weighted = table.get_vectors(rows)
                weighted *= (table.counts[rows] * self.lexemes.find_live_rows(table)[rows])[:, None].astype(np.float32)
                vectors[indexes] += weighted
        return normalize_rows(vectors)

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


def _find_frequent_rows(corpus: Corpus, table: EmbeddingTable) -> np.ndarray:
    def compute_mask() -> np.ndarray:
        if table.has_lexemes:
            counts = get_lexeme_table(corpus).counts.get_values(table.ids)
        else:
            counts = corpus.count_values("word")[table.ids] * (table.ids >= 0)
        return table.has_vector & (counts >= MIN_COUNT)

    return table.memoize(corpus, "frequent_rows", compute_mask)
