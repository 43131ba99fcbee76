"""The rows of the thesaurus: words and lexemes, and the units by which their contexts are counted."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hdstore.arrays import SparseValues, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import TAG_BITS, TAG_MASK, find_first_lexemes, get_lexeme_table
from hdstore.embeddings.table import EmbeddingTable

MIN_COUNT = 5  # a word or lexeme with fewer occurrences gets no vector
MAX_FOLDED_COUNT = 200  # a word or lexeme is folded in from at most this many occurrences
MAX_DIMENSIONS = 608
_IDF_SCALE = 40
_IDF_COUNT_PRIOR = 30


def compute_idf_weights(counts: np.ndarray, token_count: int) -> np.ndarray:
    """Return a smoothed inverse frequency, which is near zero for the most frequent lemmas."""
    return np.log1p(max(token_count, 1) / (_IDF_SCALE * (counts + _IDF_COUNT_PRIOR)))


class TablePair(NamedTuple):
    words: EmbeddingTable  # columns: word, tag
    lexemes: EmbeddingTable  # columns: lemma_key, tag, pos

    @classmethod
    def make_empty(cls, dimensions: int = MAX_DIMENSIONS) -> TablePair:
        ids = np.zeros(0, np.int64)
        vectors = np.zeros((0, dimensions), np.int16)
        words = EmbeddingTable.build(dict.fromkeys(("word", "tag"), ids), ids, vectors)
        return cls(words, EmbeddingTable.build(dict.fromkeys(("lemma_key", "tag", "pos"), ids), ids, vectors, ids))


class Units(NamedTuple):
    """The (word, lexeme) pairs of some words and lexemes, in an order that does not depend on the order of import.

    Contexts are counted once for each unit, and then summed by word and by lexeme.
    """

    rows_by_type: np.ndarray  # each type's unit, or -1
    word_rows: np.ndarray  # each unit's index among the words, or -1
    lexeme_rows: np.ndarray  # likewise among the lexemes
    counts: np.ndarray

    @classmethod
    def from_keys(cls, corpus: Corpus, word_ids: np.ndarray, lexeme_ids: np.ndarray) -> Units:
        type_counts = corpus.count_values("type")
        word_rows = find_indexes(word_ids, corpus.lexicon.get_type_column("word"))
        lexeme_rows = find_indexes(lexeme_ids, get_lexeme_table(corpus).ids)
        pairs = (word_rows + 1) << 32 | (lexeme_rows + 1)
        pairs[type_counts == 0] = 0
        distinct, counts = sum_by_id(pairs[pairs > 0], type_counts[pairs > 0])
        rows_by_type = find_indexes(distinct, pairs).astype(np.int32)
        return cls(rows_by_type, (distinct >> 32) - 1, (distinct & 0xFFFFFFFF) - 1, counts)


def find_indexes(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the index of each of `values` among the distinct `keys`, or -1."""
    order = np.argsort(keys)
    return SparseValues(keys[order], order + 1).get_values(values) - 1


def sort_words(corpus: Corpus, word_ids: np.ndarray) -> np.ndarray:
    """Return the ids by descending frequency, and then by text."""
    text_ranks = corpus.get_strings("word").rank_texts(word_ids)
    return word_ids[np.lexsort((text_ranks, -corpus.count_values("word")[word_ids]))]


def sort_lexemes(corpus: Corpus, lexeme_ids: np.ndarray) -> np.ndarray:
    """Return the ids by descending frequency, and then by lemma and tag."""
    text_ranks = corpus.get_strings("lemma_key").rank_texts(lexeme_ids >> TAG_BITS)
    counts = get_lexeme_table(corpus).counts.get_values(lexeme_ids)
    return lexeme_ids[np.lexsort((lexeme_ids & TAG_MASK, text_ranks, -counts))]


def list_frequent_lexemes(corpus: Corpus) -> np.ndarray:
    """Return the sorted ids of the lexemes that have `MIN_COUNT` tokens."""
    ids, counts = get_lexeme_table(corpus).counts
    return ids[counts >= MIN_COUNT]


def find_word_lexemes(corpus: Corpus, attribute: str, ids: np.ndarray) -> np.ndarray:
    """Return the first lexeme of each of the occurring `ids` of "word" or "form_key"."""
    lexicon = corpus.lexicon
    key_ids = np.zeros(lexicon.count_ids(attribute), np.int64)
    key_ids[lexicon.get_type_column(attribute)] = lexicon.get_type_column(get_key_attribute(attribute))
    return find_first_lexemes(corpus, key_ids[ids])


def get_key_attribute(attribute: str) -> str:
    """Return the attribute that has the search keys of "word" or "form_key"."""
    return "word_key" if attribute == "word" else "form_key"


def find_commonest_labels(corpus: Corpus, keys_by_type: np.ndarray, ids: np.ndarray, attribute: str) -> np.ndarray:
    """Return the most frequent "tag" or "pos" of each of `ids`, which are occurring values of `keys_by_type`."""
    indexes = find_indexes(ids, keys_by_type)
    types = np.flatnonzero(indexes >= 0)
    labels = corpus.lexicon.get_type_column(attribute)[types]
    pairs, counts = sum_by_id(indexes[types] << 32 | labels, corpus.count_values("type")[types])
    indexes = pairs >> 32
    labels = pairs & 0xFFFFFFFF
    order = np.lexsort((corpus.get_strings(attribute).rank_texts(labels), counts, indexes))
    return labels[order[np.searchsorted(indexes, np.arange(len(ids)), side="right") - 1]]


def find_word_tags(corpus: Corpus, word_ids: np.ndarray) -> np.ndarray:
    return find_commonest_labels(corpus, corpus.lexicon.get_type_column("word"), word_ids, "tag")


def build_word_table(corpus: Corpus, ids: np.ndarray, counts: np.ndarray, quantized: np.ndarray) -> EmbeddingTable:
    return EmbeddingTable.build({"word": ids, "tag": find_word_tags(corpus, ids)}, counts, quantized)


def build_lexeme_table(corpus: Corpus, ids: np.ndarray, counts: np.ndarray, quantized: np.ndarray) -> EmbeddingTable:
    columns = {"lemma_key": ids >> TAG_BITS}
    for attribute in ("tag", "pos"):
        columns[attribute] = find_commonest_labels(corpus, get_lexeme_table(corpus).ids, ids, attribute)
    return EmbeddingTable.build(columns, counts, quantized, (ids & TAG_MASK).astype(np.int8))
