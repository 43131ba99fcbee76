"""Folds in the words that have become frequent since the last build, by the contexts that the build knows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hdstore.arrays import slice_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.embeddings.context_counts import FAMILY_COUNT, count_contexts, get_batch_token_count
from hdstore.embeddings.ppmi import FAMILY_WEIGHTS, ContextDistribution
from hdstore.embeddings.table import EmbeddingTable, normalize_rows, quantize_unit_vectors
from hdstore.embeddings.vocabulary import (
    MAX_FOLDED_COUNT,
    TablePair,
    build_lemma_table,
    compute_idf_weights,
    describe_keys,
    sort_by_frequency,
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

    def compute_vectors(self, corpus: Corpus, word_ids: np.ndarray, sentence_ids: np.ndarray) -> np.ndarray:
        lengths = corpus.get_column("length", sentence_ids).astype(np.int64)
        parts = slice_by_size(lengths, get_batch_token_count(corpus.resources))
        tables = (TreeTable.load_sentences(corpus, sentence_ids[part]) for part in parts)
        with corpus.resources.progress.task("Folding in new words", int(lengths.sum())) as advance:
            families = count_contexts(corpus, tables, word_ids, np.ones(len(word_ids)), self.column_count, advance)
        vectors = np.zeros((len(word_ids), len(self.center)), np.float32)
        start = 0
        for contexts, counts, weight in zip(self.families, families, FAMILY_WEIGHTS, strict=True):
            ppmi = contexts.compute_ppmi(counts, weight)
            used = np.flatnonzero(np.diff(ppmi.indptr))
            vectors += ppmi[used].T @ self.context_vectors[start + used].astype(np.float32)
            start += len(contexts.columns)
        return np.einsum("wr,rd->wd", subtract_center(normalize_rows(vectors), self.center), self.rotation)


def subtract_center(vectors: np.ndarray, center: np.ndarray) -> np.ndarray:
    """Subtract `center` from the non-zero unit vectors and normalize them, in place."""
    np.subtract(vectors, center, out=vectors, where=vectors.any(axis=1, keepdims=True))
    return normalize_rows(vectors)


def fold_in_words(
    corpus: Corpus, basis: ContextBasis, built: TablePair, previous: EmbeddingTable, word_ids: np.ndarray
) -> TablePair:
    """Return tables of `word_ids`. A vector in `previous` is reused if its word's frequency is unchanged."""
    word_ids = sort_by_frequency(corpus, word_ids)
    counts = np.minimum(corpus.count_values("word")[word_ids], MAX_FOLDED_COUNT)
    rows = previous.find_rows(word_ids)
    is_current = np.append(previous.counts, 0)[rows] == counts
    quantized = np.empty((len(word_ids), built.words.dimensions), np.int16)
    quantized[is_current] = previous.quantized[rows[is_current]]
    quantized[~is_current] = quantize_unit_vectors(_compute_vectors(corpus, basis, built.lemmas, word_ids[~is_current]))
    words = EmbeddingTable.build(describe_keys(corpus, "word", word_ids), counts, quantized)
    has_new_lemma = built.lemmas.find_rows(words.columns["lemma_key"]) < 0
    return TablePair(words, build_lemma_table(corpus, words, np.flatnonzero(has_new_lemma)))


def _compute_vectors(corpus: Corpus, basis: ContextBasis, lemmas: EmbeddingTable, word_ids: np.ndarray) -> np.ndarray:
    """A few sentences give few contexts, so add their topic: the weighted mean of their lemmas' vectors."""
    token_ids = corpus.find_tokens("word", word_ids)
    words = corpus.get_column("word", token_ids)
    order = np.argsort(words, kind="stable")
    starts, stops = np.searchsorted(words[order], [word_ids, word_ids + 1])
    token_groups = (order[start:stop][:MAX_FOLDED_COUNT] for start, stop in zip(starts, stops, strict=True))
    sentence_groups = [corpus.get_sentence_ids(token_ids[group]) for group in token_groups]
    vectors = basis.compute_vectors(corpus, word_ids, np.unique(np.concatenate([token_ids[:0], *sentence_groups])))
    weights = compute_idf_weights(lemmas.counts, int(lemmas.counts.sum()))
    for vector, sentence_ids in zip(vectors, sentence_groups, strict=True):
        rows = lemmas.find_rows(corpus.get_column("lemma_key", corpus.expand_sentences(sentence_ids)[0]))
        rows, counts = np.unique(rows[rows >= 0], return_counts=True)
        topic = np.einsum("r,rd->d", counts * weights[rows], lemmas.get_vectors(rows))
        vector += _TOPIC_WEIGHT * vector.any() * normalize_rows(topic)
    return normalize_rows(vectors)
