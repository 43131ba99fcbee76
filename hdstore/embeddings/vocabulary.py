"""The rows of the thesaurus: words and lemmas, each with its most frequent lemma and tags."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hdstore.arrays import expand_ranges, slice_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.embeddings.table import EmbeddingTable, normalize_rows, quantize_unit_vectors

MIN_COUNT = 5  # a word with fewer occurrences gets no vector
MAX_FOLDED_COUNT = 200  # a word is folded in from at most this many occurrences
MAX_DIMENSIONS = 608
_IDF_SCALE = 40
_IDF_COUNT_PRIOR = 30


class TablePair(NamedTuple):
    words: EmbeddingTable  # columns: word, lemma_key, tag, pos
    lemmas: EmbeddingTable  # columns: lemma_key, tag, pos

    @classmethod
    def make_empty(cls, dimensions: int = MAX_DIMENSIONS) -> TablePair:
        ids = np.zeros(0, np.int64)
        vectors = np.zeros((0, dimensions), np.int16)
        attributes = "word", "lemma_key", "tag", "pos"
        return cls(*(EmbeddingTable.build(dict.fromkeys(attributes[start:], ids), ids, vectors) for start in (0, 1)))


def compute_idf_weights(counts: np.ndarray, token_count: int) -> np.ndarray:
    """Return a smoothed inverse frequency, which is near zero for the most frequent lemmas."""
    return np.log1p(max(token_count, 1) / (_IDF_SCALE * (counts + _IDF_COUNT_PRIOR)))


def sort_by_frequency(corpus: Corpus, word_ids: np.ndarray) -> np.ndarray:
    return word_ids[
        np.lexsort((corpus.get_strings("word").rank_texts(word_ids), -corpus.count_values("word")[word_ids]))
    ]


def find_most_frequent(corpus: Corpus, key: str, ids: np.ndarray, attribute: str) -> np.ndarray:
    """For each of `ids` of the attribute `key`, all of which occur, return its most frequent id of `attribute`."""
    lexicon = corpus.lexicon
    type_counts = corpus.count_values("type")
    types = lexicon.find_types(key, ids)
    pairs = lexicon.get_type_column(key)[types].astype(np.int64) << 32 | lexicon.get_type_column(attribute)[types]
    pairs, indexes = np.unique(pairs, return_inverse=True)
    keys = pairs >> 32
    values = pairs & 0xFFFFFFFF
    order = np.lexsort(
        (corpus.get_strings(attribute).rank_texts(values), np.bincount(indexes, type_counts[types]), keys)
    )
    return values[order[np.searchsorted(keys, ids, side="right") - 1]]


def describe_keys(corpus: Corpus, key: str, ids: np.ndarray) -> dict[str, np.ndarray]:
    """Return the columns of an `EmbeddingTable` whose keys are `ids` of "word" or "lemma_key"."""
    others = [attribute for attribute in ("lemma_key", "tag", "pos") if attribute != key]
    return {key: ids} | {attribute: find_most_frequent(corpus, key, ids, attribute) for attribute in others}


def number_by_first_occurrence(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct ids in order of first occurrence, and the index of each id among them."""
    _, firsts, indexes = np.unique(ids, return_index=True, return_inverse=True)
    return ids[np.sort(firsts)], np.argsort(np.argsort(firsts))[indexes]


def build_lemma_table(corpus: Corpus, words: EmbeddingTable, word_rows: np.ndarray) -> EmbeddingTable:
    """A lemma's vector is the mean of its forms among `word_rows`, weighted by the square root of their frequency."""
    lemma_ids, indexes = number_by_first_occurrence(words.columns["lemma_key"][word_rows])
    word_rows = word_rows[np.argsort(indexes, kind="stable")]
    sizes = np.bincount(indexes)
    starts = np.cumsum(sizes) - sizes
    quantized = np.empty((len(lemma_ids), words.dimensions), np.int16)
    for block in slice_blocks(len(lemma_ids)):
        rows = word_rows[expand_ranges(starts[block], sizes[block])]
        weighted = words.get_vectors(rows) * np.sqrt(words.counts[rows, None], dtype=np.float32)
        offsets = starts[block] - starts[block.start]
        sums = weighted[offsets]
        for index in np.flatnonzero(sizes[block] > 1).tolist():
            sums[index] = weighted[offsets[index] : offsets[index] + sizes[block][index]].sum(axis=0)
        quantized[block] = quantize_unit_vectors(normalize_rows(sums))
    counts = corpus.count_values("lemma_key")[lemma_ids]
    return EmbeddingTable.build(describe_keys(corpus, "lemma_key", lemma_ids), counts, quantized)
