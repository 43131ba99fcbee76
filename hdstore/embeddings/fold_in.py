"""Folds in the words and lexemes that became frequent after the last build, by the contexts that it knows."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hdstore.arrays import slice_by_size, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import get_lexeme_table
from hdstore.embeddings.context_counts import (
    FAMILY_COUNT,
    ContextDistribution,
    count_context_families,
    get_family_weights,
    get_window_token_count,
    make_pooling_matrix,
)
from hdstore.embeddings.table import EmbeddingTable, normalize_rows, quantize_unit_vectors
from hdstore.embeddings.vocabulary import (
    MAX_FOLDED_COUNT,
    TablePair,
    Units,
    build_lexeme_table,
    build_word_table,
    compute_idf_weights,
    sort_lexemes,
    sort_words,
)
from hdstore.vectors.tree_table import TreeTable

_TOPIC_WEIGHT = 0.5  # beside 1 for the word's contexts


@dataclass(frozen=True)
class ContextBasis:
    """What a build keeps for computing the vectors of later words."""

    column_count: int  # contexts are hashed into this many columns
    families: list[ContextDistribution]
    context_vectors: np.ndarray  # int16: a row for each context, family after family
    center: np.ndarray
    rotation: np.ndarray

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> ContextBasis:
        families = [
            ContextDistribution(arrays[f"columns{index}"], arrays[f"probabilities{index}"])
            for index in range(FAMILY_COUNT)
        ]
        return cls(int(arrays["column_count"]), families, arrays["contexts"], arrays["center"], arrays["rotation"])

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"contexts": self.context_vectors, "center": self.center, "rotation": self.rotation}
        for index, family in enumerate(self.families):
            arrays |= {f"columns{index}": family.columns, f"probabilities{index}": family.probabilities}
        return arrays | {"column_count": np.array(self.column_count)}

    def compute_vectors(
        self, corpus: Corpus, units: Units, pooling: sparse.csr_array, sentence_ids: np.ndarray
    ) -> np.ndarray:
        """Return a vector for each row of `pooling`, which sums `units`, from their contexts in some sentences."""
        lengths = corpus.get_column("length", sentence_ids).astype(np.int64)
        parts = slice_by_size(lengths, get_window_token_count(corpus.resources))
        tables = (TreeTable.load_sentences(corpus, sentence_ids[part]) for part in parts)
        with corpus.resources.progress.task("Folding in new words", int(lengths.sum())) as advance:
            families = count_context_families(
                corpus, tables, units.rows_by_type, np.ones(len(units.counts)), self.column_count, advance
            )
        vectors = np.zeros((pooling.shape[0], len(self.center)), np.float32)
        start = 0
        for contexts, counts, weight in zip(self.families, families, get_family_weights(corpus), strict=True):
            ppmi = contexts.compute_ppmi(pooling @ counts, weight)
            used = np.flatnonzero(np.diff(ppmi.indptr))
            vectors += ppmi[used].T @ self.context_vectors[start + used].astype(np.float32)
            start += len(contexts.columns)
        return np.einsum("wr,rd->wd", subtract_center(normalize_rows(vectors), self.center), self.rotation)


def subtract_center(vectors: np.ndarray, center: np.ndarray) -> np.ndarray:
    """Subtract `center` from the non-zero unit vectors and normalize them, in place."""
    np.subtract(vectors, center, out=vectors, where=vectors.any(axis=1, keepdims=True))
    return normalize_rows(vectors)


def fold_in_keys(
    corpus: Corpus,
    basis: ContextBasis,
    built: TablePair,
    previous: TablePair,
    word_ids: np.ndarray,
    lexeme_ids: np.ndarray,
) -> TablePair:
    """Return tables of `word_ids` and `lexeme_ids`. A vector in `previous` is reused if its frequency is unchanged."""
    word_ids = sort_words(corpus, word_ids)
    lexeme_ids = sort_lexemes(corpus, lexeme_ids)
    word_counts = np.minimum(corpus.count_values("word")[word_ids], MAX_FOLDED_COUNT)
    lexeme_counts = np.minimum(get_lexeme_table(corpus).counts.get_values(lexeme_ids), MAX_FOLDED_COUNT)
    words, is_stale_word = _reuse_vectors(previous.words, word_ids, word_counts)
    lexemes, is_stale_lexeme = _reuse_vectors(previous.lexemes, lexeme_ids, lexeme_counts)
    vectors = _compute_vectors(corpus, basis, built.lexemes, word_ids[is_stale_word], lexeme_ids[is_stale_lexeme])
    words[is_stale_word], lexemes[is_stale_lexeme] = np.split(quantize_unit_vectors(vectors), [is_stale_word.sum()])
    return TablePair(
        build_word_table(corpus, word_ids, word_counts, words),
        build_lexeme_table(corpus, lexeme_ids, lexeme_counts, lexemes),
    )


def _reuse_vectors(previous: EmbeddingTable, ids: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a quantized vector for each of `ids`, and whether it remains to be computed."""
    rows = previous.find_rows(ids)
    is_current = np.append(previous.counts, 0)[rows] == counts
    quantized = np.zeros((len(ids), previous.dimensions), np.int16)
    quantized[is_current] = previous.quantized[rows[is_current]]
    return quantized, ~is_current


def _compute_vectors(
    corpus: Corpus, basis: ContextBasis, built: EmbeddingTable, word_ids: np.ndarray, lexeme_ids: np.ndarray
) -> np.ndarray:
    """Return the unit vectors of the words, followed by those of the lexemes.

    A few sentences give few contexts, so their topic is added: the weighted mean of their lexemes' `built` vectors.
    """
    units = Units.from_keys(corpus, word_ids, lexeme_ids)
    token_ids = corpus.find_tokens("type", np.flatnonzero(units.rows_by_type >= 0))
    token_units = units.rows_by_type[corpus.get_column("type", token_ids)]
    sentence_groups = []
    poolings = []
    for unit_rows, row_count in ((units.word_rows, len(word_ids)), (units.lexeme_rows, len(lexeme_ids))):
        rows = unit_rows[token_units]
        order = np.argsort(rows, kind="stable")
        for start, stop in itertools.pairwise(np.searchsorted(rows[order], np.arange(row_count + 1))):
            sentence_groups.append(corpus.get_sentence_ids(token_ids[order[start:stop][:MAX_FOLDED_COUNT]]))
        poolings.append(make_pooling_matrix(unit_rows, row_count))
    sentence_ids = np.unique(np.concatenate([token_ids[:0], *sentence_groups]))
    vectors = basis.compute_vectors(corpus, units, sparse.vstack(poolings, "csr"), sentence_ids)
    weights = compute_idf_weights(built.counts, int(built.counts.sum()))
    lexemes_by_type = get_lexeme_table(corpus).ids
    for vector, sentence_ids in zip(vectors, sentence_groups, strict=True):
        rows = built.find_rows(lexemes_by_type[corpus.get_column("type", corpus.expand_sentences(sentence_ids)[0])])
        rows, counts = sum_by_id(rows[rows >= 0])
        topic = np.einsum("r,rd->d", counts * weights[rows], built.get_vectors(rows))
        vector += _TOPIC_WEIGHT * vector.any() * normalize_rows(topic)
    return normalize_rows(vectors)
