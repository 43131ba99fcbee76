"""Folds in the words and lexemes that became frequent after the last build, from their occurrence vectors."""

from __future__ import annotations

import numpy as np

from hdstore.arrays import sample_groups
from hdstore.corpus.lexemes import get_lexeme_table
from hdstore.embeddings.context_model import ContextSpace
from hdstore.embeddings.table import EmbeddingTable, quantize_unit_vectors
from hdstore.embeddings.vocabulary import (
    MAX_FOLDED_COUNT,
    TablePair,
    build_lexeme_table,
    build_word_table,
    find_indexes,
    sort_lexemes,
    sort_words,
)


def fold_in_keys(space: ContextSpace, previous: TablePair, word_ids: np.ndarray, lexeme_ids: np.ndarray) -> TablePair:
    """Return tables of `word_ids` and `lexeme_ids`. A vector in `previous` is reused if its frequency is unchanged."""
    corpus = space.corpus
    word_ids = sort_words(corpus, word_ids)
    lexeme_ids = sort_lexemes(corpus, lexeme_ids)
    word_counts = np.minimum(corpus.count_values("word")[word_ids], MAX_FOLDED_COUNT)
    lexeme_counts = np.minimum(get_lexeme_table(corpus).counts.get_values(lexeme_ids), MAX_FOLDED_COUNT)
    words, is_stale_word = _reuse_vectors(previous.words, word_ids, word_counts)
    lexemes, is_stale_lexeme = _reuse_vectors(previous.lexemes, lexeme_ids, lexeme_counts)
    words[is_stale_word] = _estimate_vectors(space, corpus.lexicon.get_type_column("word"), word_ids[is_stale_word])
    lexemes[is_stale_lexeme] = _estimate_vectors(space, get_lexeme_table(corpus).ids, lexeme_ids[is_stale_lexeme])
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


def _estimate_vectors(space: ContextSpace, keys_by_type: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Return a quantized vector for each of `ids`, which are values of `keys_by_type`."""
    indexes_by_type = find_indexes(ids, keys_by_type)
    token_ids = space.corpus.find_tokens("type", np.flatnonzero(indexes_by_type >= 0))
    groups = indexes_by_type[space.corpus.get_column("type", token_ids)]
    sample = sample_groups(groups, MAX_FOLDED_COUNT)
    return quantize_unit_vectors(space.estimate_vectors(token_ids[sample, None], groups[sample], len(ids)))
