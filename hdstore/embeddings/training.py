"""Builds the thesaurus from the token columns of one commit: count, weight, factorize, blend and align."""

from __future__ import annotations

import bisect
from functools import partial

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from hdstore.arrays import slice_blocks, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import TAG_BITS, TAG_MASK, UNIVERSAL_TAGS, get_lexeme_table
from hdstore.embeddings.context_counts import (
    ContextDistribution,
    count_context_families,
    get_family_weights,
    get_window_token_count,
    make_pooling_matrix,
)
from hdstore.embeddings.derivations import blend_derivations
from hdstore.embeddings.hashing import make_symbols
from hdstore.embeddings.morphology import blend_morphology
from hdstore.embeddings.neighborhoods import compute_lexeme_hubness, compute_name_shares, compute_randomness
from hdstore.embeddings.pair_evidence import ContextWeights, PairEvidence
from hdstore.embeddings.randomized_svd import TILE_DIMENSIONS, BlockMatrix, SparseProduct, compute_embeddings
from hdstore.embeddings.table import normalize_rows, quantize_unit_vectors
from hdstore.embeddings.vocabulary import (
    MAX_DIMENSIONS,
    MIN_COUNT,
    TablePair,
    Units,
    build_lexeme_table,
    build_word_table,
    find_indexes,
    find_word_lexemes,
    find_word_tags,
    list_frequent_lexemes,
    sort_lexemes,
    sort_words,
)
from hdstore.progress import Advance
from hdstore.resources import Resources
from hdstore.settings import fold_apostrophes
from hdstore.vectors.tree_table import TreeTable

_OVERSAMPLED_DIMENSIONS = 96  # they speed up convergence, and are then dropped
_LEMMAS_PER_RANK = 8  # a small corpus gets a lower rank
_MIN_SAMPLED_CORPUS_TOKENS = 1_000_000
_MAX_OCCURRENCES = 4_000
_MIN_UNIT_SHARE = 0.1  # of a word's sample size; a rare lexeme of a frequent word is sampled up to that
_LEXEME_FAMILY_FACTORS = (2.0, 1.4, 1.0)  # a lexeme weighs its grammatical contexts more than a word does
_LEXEME_COUNT_PRIORS = (1.5, 1.5, 60.0)  # for each family, the count of about one and a half co-occurrences
_BYTES_PER_OCCURRENCE = 170
_BYTES_PER_COMPONENT = 20
_BYTES_PER_COLUMN = 64
_HALF_WEIGHT_RANK = 5000  # frequent words have the steadiest vectors, and weigh most
_MAX_ANCHOR_COUNT = 10 * _HALF_WEIGHT_RANK


def train_thesaurus(corpus: Corpus) -> TablePair:
    """Return the tables. At least one word or lexeme must have `MIN_COUNT` occurrences.

    The lexemes are the frequent ones, and the first lexeme of each frequent word.
    """
    resources = corpus.resources
    frequencies = corpus.count_values("word")
    word_ids = sort_words(corpus, np.flatnonzero(frequencies >= MIN_COUNT))
    word_lexemes = find_word_lexemes(corpus, "word", word_ids)
    lexeme_ids = sort_lexemes(corpus, np.union1d(list_frequent_lexemes(corpus), word_lexemes))
    lexeme_counts = get_lexeme_table(corpus).counts.get_values(lexeme_ids)
    # BLAS's own threads would make the sums depend on their number.
    with threadpool_limits(1, "blas"), resources.progress.task("Building the thesaurus", 1) as advance:
        words, lexemes, contexts = _compute_vectors(corpus, word_ids, word_lexemes, lexeme_ids, advance)
        word_table = build_word_table(corpus, word_ids, frequencies[word_ids], words)
        table = build_lexeme_table(corpus, lexeme_ids, lexeme_counts, lexemes)
        statistics = {
            "hubness": compute_lexeme_hubness(corpus, table, table),
            "name_shares": compute_name_shares(corpus, table),
            "randomness": np.array([compute_randomness(corpus, table)]),
            **PairEvidence.from_corpus(corpus, table, contexts)._asdict(),
        }
        return TablePair(word_table, table.with_statistics(statistics))


def _compute_vectors(
    corpus: Corpus, word_ids: np.ndarray, word_lexemes: np.ndarray, lexeme_ids: np.ndarray, advance: Advance
) -> tuple[np.ndarray, np.ndarray, ContextWeights]:
    """Return the quantized vectors of the words and of the lexemes, and the lexemes' nearest contexts.

    `word_lexemes` has each word's first lexeme.
    """
    resources = corpus.resources
    seed = corpus.settings.seed
    word_count = len(word_ids)
    lexeme_count = len(lexeme_ids)
    lemma_ids = lexeme_ids >> TAG_BITS
    lemma_ids = lemma_ids[np.sort(np.unique(lemma_ids, return_index=True)[1])]
    lemmas = corpus.get_strings("lemma_key").get_texts(lemma_ids)
    word_lemma_rows = find_indexes(lemma_ids, word_lexemes >> TAG_BITS)
    max_dimensions = resources.get_budget("thesaurus_vectors") // max(word_count, lexeme_count) // _BYTES_PER_COMPONENT
    dimensions = _round_to_tiles(min(MAX_DIMENSIONS, max_dimensions))
    rank = _round_to_tiles(min(dimensions, len(lemmas) // _LEMMAS_PER_RANK))
    max_column_count = min(
        corpus.live_ranges.token_count // 2, resources.get_budget("thesaurus_columns") // _BYTES_PER_COLUMN
    )
    column_count = 1 << min(max(max_column_count.bit_length() - 1, 18), 23)

    units = Units.from_keys(corpus, word_ids, lexeme_ids)
    families = _count_corpus(corpus, units, word_ids, column_count, advance)
    lexeme_lemma_rows = find_indexes(lemma_ids, lexeme_ids >> TAG_BITS)
    unit_lemma_rows = lexeme_lemma_rows[units.lexeme_rows]
    unit_lemma_rows[units.word_rows >= 0] = word_lemma_rows[units.word_rows[units.word_rows >= 0]]
    word_pooling = make_pooling_matrix(units.word_rows, word_count)
    lexeme_pooling = make_pooling_matrix(units.lexeme_rows, lexeme_count)
    poolings = [make_pooling_matrix(unit_lemma_rows, len(lemmas)), word_pooling, lexeme_pooling]
    products, contexts = _build_products(families, get_family_weights(corpus), poolings, resources)
    start = make_symbols("word", lemmas, rank + _OVERSAMPLED_DIMENSIONS, seed)
    target_count = word_count + lexeme_count
    lemma_vectors, projected = compute_embeddings(
        products, start, rank, target_count, resources, lambda share: advance(0.6 * share)
    )
    del products, start

    word_vectors, lexeme_vectors = np.split(projected, [word_count])
    normalize_rows(word_vectors)
    center = word_vectors.mean(axis=0) if word_count > _LEMMAS_PER_RANK else np.zeros(rank, np.float32)
    _subtract_center(word_vectors, center)
    _subtract_center(normalize_rows(lexeme_vectors), center)
    _subtract_center(normalize_rows(lemma_vectors), center)
    # Lexemes take their forms' vectors before `blend_morphology`, which would let spelling pass for meaning.
    lexeme_vectors += _weigh_forms(units, corpus.count_values("word")[word_ids], lexeme_count) @ word_vectors
    if "linear" in corpus.catalog.schemes and len(corpus.catalog.schemes) > 1:
        _center_schemes(normalize_rows(lexeme_vectors), lexeme_ids)
    lexeme_counts = get_lexeme_table(corpus).counts.get_values(lexeme_ids)
    blend_derivations(normalize_rows(lexeme_vectors), lexeme_counts, lexeme_lemma_rows, lemmas, resources)
    words = corpus.get_strings("word").get_texts(word_ids)
    if word_count:
        word_lemmas = [lemmas[row] for row in word_lemma_rows.tolist()]
        tags = find_word_tags(corpus, word_ids).tolist()
        keys = list(map(fold_apostrophes, words))
        lemma_vectors = lemma_vectors[word_lemma_rows]
        word_vectors = blend_morphology(word_vectors, lemma_vectors, keys, word_lemmas, tags, resources)
        rotation = _compute_rotation(word_vectors, words, dimensions, seed, resources)
    else:
        rotation = _compute_rotation(lemma_vectors, lemmas, dimensions, seed, resources)
    del lemma_vectors

    def rotate_rows(vectors: np.ndarray) -> np.ndarray:
        blocks = resources.map(lambda rows: quantize_unit_vectors(vectors[rows] @ rotation), slice_blocks(len(vectors)))
        return np.concatenate([np.zeros((0, dimensions), np.int16), *blocks])

    return rotate_rows(word_vectors), rotate_rows(lexeme_vectors), contexts


def _subtract_center(vectors: np.ndarray, center: np.ndarray) -> np.ndarray:
    """Subtract `center` from the non-zero unit vectors and normalize them, in place."""
    np.subtract(vectors, center, out=vectors, where=vectors.any(axis=1, keepdims=True))
    return normalize_rows(vectors)


def _center_schemes(vectors: np.ndarray, lexeme_ids: np.ndarray) -> None:
    """Center the untagged lexemes, which are those of plain text, and the others separately, in place.

    Trees and plain text share only one family of contexts, so the lexemes of each would otherwise form a cluster.
    """
    is_untagged = lexeme_ids & TAG_MASK == len(UNIVERSAL_TAGS)
    has_vector = vectors.any(axis=1)
    for is_member in (is_untagged & has_vector, ~is_untagged & has_vector):
        if np.count_nonzero(is_member) > _LEMMAS_PER_RANK:
            np.subtract(vectors, vectors.mean(axis=0, where=is_member[:, None]), out=vectors, where=is_member[:, None])


def _weigh_forms(units: Units, word_counts: np.ndarray, lexeme_count: int) -> sparse.csr_array:
    """Return the weight of each word's vector in that of each lexeme, in the shape (lexemes, words).

    A weight is the form's share of the lexeme, by the square root of frequency, times the lexeme's share of the
    form, so "work" adds little to the verb if it is mostly a noun.
    """
    is_paired = (units.word_rows >= 0) & (units.lexeme_rows >= 0)
    word_rows = units.word_rows[is_paired]
    lexeme_rows = units.lexeme_rows[is_paired]
    counts = units.counts[is_paired]
    totals = sum_by_id(units.lexeme_rows, np.sqrt(units.counts)).get_values(lexeme_rows)
    weights = (np.sqrt(counts) / totals * counts / word_counts[word_rows]).astype(np.float32)
    return sparse.csr_array((weights, (lexeme_rows, word_rows)), (lexeme_count, len(word_counts)))


def _round_to_tiles(dimensions: int) -> int:
    return max(dimensions - dimensions % TILE_DIMENSIONS, TILE_DIMENSIONS)


def _count_corpus(
    corpus: Corpus, units: Units, word_ids: np.ndarray, column_count: int, advance: Advance
) -> list[sparse.csr_array]:
    """Return the counts of each family of contexts, with a row for each unit."""
    token_count = corpus.live_ranges.token_count
    word_counts = np.append(corpus.count_values("word")[word_ids], 0)[units.word_rows]
    rates = _compute_sampling_rates(units.counts, np.maximum(word_counts, units.counts), token_count, corpus.resources)
    windows = corpus.iter_windows(size=get_window_token_count(corpus.resources))
    tables = (TreeTable.load_ranges(corpus, window) for window in windows)
    return count_context_families(
        corpus, tables, units.rows_by_type, rates, column_count, lambda count: advance(0.3 * count / token_count)
    )


def _compute_sampling_rates(
    counts: np.ndarray, word_counts: np.ndarray, token_count: int, resources: Resources
) -> np.ndarray:
    """Return a rate for each unit. Frequent words are subsampled, and more so to keep to the memory budget."""

    def compute_rates(cap: int) -> np.ndarray:
        return np.minimum(np.maximum(cap / word_counts, max(_MIN_UNIT_SHARE * cap, MIN_COUNT) / counts), 1)

    caps = range(1, (_MAX_OCCURRENCES if token_count > _MIN_SAMPLED_CORPUS_TOKENS else token_count) + 1)
    max_total = resources.get_budget("thesaurus_counts") // _BYTES_PER_OCCURRENCE
    return compute_rates(bisect.bisect(caps, max_total, key=lambda cap: (compute_rates(cap) * counts).sum()))


def _build_products(
    families: list[sparse.csr_array], weights: tuple[float, ...], poolings: list[sparse.csr_array], resources: Resources
) -> tuple[list[SparseProduct], ContextWeights]:
    """Return products that gather from lemmas and scatter to targets, and the lexemes' weights in the first family.

    `poolings` sum the rows of `families` by lemma, by word and by lexeme; the last two are the targets. `families`
    is emptied, to free its memory.
    """
    products = []
    for family, weight in enumerate(weights):
        matrices = list(resources.map(lambda pooling: pooling @ families[0], poolings))
        del families[0]
        contexts = ContextDistribution.from_counts(matrices[0])
        lexeme_options = weight * _LEXEME_FAMILY_FACTORS[family], _LEXEME_COUNT_PRIORS[family]
        options = [(weight, 0.0), (weight, 0.0), lexeme_options]
        steps = [
            partial(contexts.compute_ppmi, matrix, *option) for matrix, option in zip(matrices, options, strict=True)
        ]
        matrices = list(resources.map(lambda step: step(), steps))
        del steps
        if family == 0:
            lexeme_contexts = ContextWeights.from_ppmi(matrices[2])
        matrices[1:] = [sparse.hstack(matrices[1:], "csr")]
        order = np.argsort(np.diff(matrices[0].indptr), kind="stable")  # dense contexts share blocks
        products.append(SparseProduct(*resources.map(partial(BlockMatrix.from_csr, order=order), matrices)))
    return products, lexeme_contexts


def _compute_rotation(
    vectors: np.ndarray, words: list[str], dimensions: int, seed: int, resources: Resources
) -> np.ndarray:
    """Return an orthonormal row of length `dimensions` for each column of `vectors`. `words` descend in frequency.

    The rows rotate the vectors onto the words' hashed symbols (orthogonal Procrustes). An SVD fixes its subspace but
    hardly its axes; the symbols depend only on the words, so builds of similar corpora get similar coordinates.
    """
    weights = 1 / (1 + np.square(np.arange(len(words), dtype=np.float32) / _HALF_WEIGHT_RANK))

    def correlate_block(rows: slice) -> np.ndarray:
        return (vectors[rows] * weights[rows, None]).T @ make_symbols("word", words[rows], dimensions, seed)

    correlation = sum(resources.map(correlate_block, slice_blocks(min(len(words), _MAX_ANCHOR_COUNT))))
    left, _, right = np.linalg.svd(correlation, full_matrices=False)
    return left @ right
