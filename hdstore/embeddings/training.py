"""Builds the thesaurus from the token columns of one commit: count, weight, factorize, blend and align."""

from __future__ import annotations

import bisect
from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from hdstore.arrays import slice_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.embeddings.alignment import compute_rotation
from hdstore.embeddings.context_counts import count_contexts, get_batch_token_count
from hdstore.embeddings.fold_in import ContextBasis, subtract_center
from hdstore.embeddings.hashing import make_symbols
from hdstore.embeddings.morphology import blend_morphology
from hdstore.embeddings.ppmi import FAMILY_WEIGHTS, ContextDistribution
from hdstore.embeddings.randomized_svd import compute_embeddings
from hdstore.embeddings.sparse_product import TILE_DIMENSIONS, BlockMatrix, SparseProduct
from hdstore.embeddings.table import EmbeddingTable, normalize_rows, quantize_unit_vectors
from hdstore.embeddings.vocabulary import (
    MAX_DIMENSIONS,
    MIN_COUNT,
    TablePair,
    build_lemma_table,
    describe_keys,
    find_most_frequent,
    number_by_first_occurrence,
    sort_by_frequency,
)
from hdstore.progress import Advance
from hdstore.resources import Resources
from hdstore.settings import fold_apostrophes
from hdstore.vectors.tree_table import TreeTable

_OVERSAMPLED_DIMENSIONS = 96  # they speed up convergence, and are then dropped
_LEMMAS_PER_RANK = 8  # a small corpus gets a lower rank
_MIN_SAMPLED_CORPUS_TOKENS = 1_000_000
_MAX_OCCURRENCES = 4_000
_BASIS_CONTEXT_COUNTS = (8_000, 8_000, 16_000)  # the most frequent contexts of each family are kept for folding in
_BYTES_PER_OCCURRENCE = 170
_BYTES_PER_COMPONENT = 20
_BYTES_PER_COLUMN = 64


def train_thesaurus(corpus: Corpus) -> tuple[TablePair, ContextBasis]:
    """At least one word must have `MIN_COUNT` occurrences."""
    resources = corpus.resources
    frequencies = corpus.count_values("word")
    columns = describe_keys(corpus, "word", sort_by_frequency(corpus, np.flatnonzero(frequencies >= MIN_COUNT)))
    # BLAS's own threads would make the sums depend on their number.
    with threadpool_limits(1, "blas"), resources.progress.task("Building the thesaurus", 1) as advance:
        quantized, basis = _compute_word_vectors(corpus, columns, advance)
        words = EmbeddingTable.build(columns, frequencies[columns["word"]], quantized)
        return TablePair(words, build_lemma_table(corpus, words, np.arange(len(words)))), basis


def _compute_word_vectors(
    corpus: Corpus, columns: dict[str, np.ndarray], advance: Advance
) -> tuple[np.ndarray, ContextBasis]:
    resources = corpus.resources
    seed = corpus.settings.seed
    word_count = len(columns["word"])
    lemma_ids, lemma_indexes = number_by_first_occurrence(columns["lemma_key"])
    lemmas = corpus.get_strings("lemma_key").get_texts(lemma_ids)
    dimensions = _round_to_tiles(
        min(MAX_DIMENSIONS, resources.get_budget("thesaurus_vectors") // word_count // _BYTES_PER_COMPONENT)
    )
    rank = _round_to_tiles(min(dimensions, len(lemmas) // _LEMMAS_PER_RANK))
    max_column_count = min(
        corpus.live_ranges.token_count // 2, resources.get_budget("thesaurus_columns") // _BYTES_PER_COLUMN
    )
    column_count = 1 << min(max(max_column_count.bit_length() - 1, 18), 23)

    families, pooling = _count_corpus(corpus, columns["word"], lemma_ids, lemma_indexes, column_count, advance)
    products, basis_families = _build_products(families, pooling, word_count, resources)
    start = make_symbols("word", lemmas, rank + _OVERSAMPLED_DIMENSIONS, seed)
    sizes = rank, word_count + sum(len(family.columns) for family in basis_families)
    lemma_vectors, projected = compute_embeddings(
        products, start, *sizes, resources, lambda share: advance(0.6 * share)
    )
    del products, start

    vectors = normalize_rows(projected[:word_count])
    contexts = projected[word_count:]
    contexts /= max(contexts.max(initial=0), -contexts.min(initial=0)) or 1
    center = vectors.mean(axis=0) * (word_count > _LEMMAS_PER_RANK)
    lemma_vectors = subtract_center(normalize_rows(lemma_vectors), center)[lemma_indexes]
    words = corpus.get_strings("word").get_texts(columns["word"])
    keys = list(map(fold_apostrophes, words)), [lemmas[index] for index in lemma_indexes], columns["tag"].tolist()
    vectors = blend_morphology(subtract_center(vectors, center), lemma_vectors, *keys, resources)
    del lemma_vectors

    rotation = compute_rotation(vectors, words, dimensions, seed, resources)
    blocks = resources.map(lambda rows: quantize_unit_vectors(vectors[rows] @ rotation), slice_blocks(word_count))
    basis = ContextBasis(column_count, basis_families, quantize_unit_vectors(contexts), center, rotation)
    return np.concatenate(list(blocks)), basis


def _round_to_tiles(dimensions: int) -> int:
    return max(dimensions - dimensions % TILE_DIMENSIONS, TILE_DIMENSIONS)


def _count_corpus(
    corpus: Corpus,
    word_ids: np.ndarray,
    lemma_ids: np.ndarray,
    lemma_indexes: np.ndarray,
    column_count: int,
    advance: Advance,
) -> tuple[list[sparse.csr_array], sparse.csr_array]:
    """Count `word_ids`, then the rare forms of their lemmas. Also return the matrix that sums rows by lemma."""
    frequencies = corpus.count_values("word")
    token_count = corpus.live_ranges.token_count
    rare_ids = sort_by_frequency(corpus, np.flatnonzero((frequencies > 0) & (frequencies < MIN_COUNT)))
    indexes_by_lemma = np.full(corpus.lexicon.count_ids("lemma_key"), -1)
    indexes_by_lemma[lemma_ids] = np.arange(len(lemma_ids))
    rare_indexes = indexes_by_lemma[find_most_frequent(corpus, "word", rare_ids, "lemma_key")]
    word_ids = np.append(word_ids, rare_ids[rare_indexes >= 0])
    coordinates = np.append(lemma_indexes, rare_indexes[rare_indexes >= 0]), np.arange(len(word_ids))
    pooling = sparse.csr_array((np.ones(len(word_ids), np.float32), np.array(coordinates, np.int32)))

    rates = _compute_sampling_rates(frequencies[word_ids], token_count, corpus.resources)
    windows = corpus.iter_windows(size=get_batch_token_count(corpus.resources))
    tables = (TreeTable.load_ranges(corpus, window) for window in windows)
    return count_contexts(
        corpus, tables, word_ids, rates, column_count, lambda n: advance(0.3 * n / token_count)
    ), pooling


def _compute_sampling_rates(frequencies: np.ndarray, token_count: int, resources: Resources) -> np.ndarray:
    """Frequent words are subsampled, and more so if the counts would exceed the memory budget."""
    caps = range(1, (_MAX_OCCURRENCES if token_count > _MIN_SAMPLED_CORPUS_TOKENS else token_count) + 1)
    max_total = resources.get_budget("thesaurus_counts") // _BYTES_PER_OCCURRENCE
    cap = bisect.bisect(caps, max_total, key=lambda cap: np.minimum(frequencies, cap).sum())
    return np.minimum(max(cap, MIN_COUNT) / frequencies, 1)


def _build_products(
    families: list[sparse.csr_array], pooling: sparse.csr_array, word_count: int, resources: Resources
) -> tuple[list[SparseProduct], list[ContextDistribution]]:
    """Return products that gather from lemmas and scatter to words, followed by the returned frequent contexts."""
    products = []
    basis_families = []
    target_count = word_count
    for weight, max_count in zip(FAMILY_WEIGHTS, _BASIS_CONTEXT_COUNTS, strict=True):
        matrices = [pooling @ families[0], families.pop(0)]
        matrices[1].resize((word_count, matrices[1].shape[1]))
        contexts = ContextDistribution.from_counts(matrices[0])
        matrices = list(resources.map(partial(contexts.compute_ppmi, weight=weight), matrices))
        frequent = np.sort(np.argsort(-contexts.probabilities, kind="stable")[:max_count]).astype(np.int32)
        coordinates = frequent, np.arange(target_count, target_count + len(frequent), dtype=np.int32)
        target_count += len(frequent)
        matrices[1].resize((len(contexts.columns), target_count))
        matrices[1] += sparse.csr_array((np.ones(len(frequent), np.float32), coordinates), matrices[1].shape)
        order = np.argsort(np.diff(matrices[0].indptr), kind="stable")  # dense contexts share blocks
        products.append(SparseProduct(*resources.map(partial(BlockMatrix.from_csr, order=order), matrices)))
        basis_families.append(ContextDistribution(contexts.columns[frequent], contexts.probabilities[frequent]))
    return products, basis_families
