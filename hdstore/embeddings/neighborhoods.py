"""Statistics that discount a neighbor: its hubness, how often it is a part of one name, and the text's randomness."""

from __future__ import annotations

import numpy as np

from hdstore.arrays import slice_blocks, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import TAG_BITS, TAG_MASK, get_lexeme_table
from hdstore.embeddings.table import EmbeddingTable

_REFERENCE_COUNT = 2000
_NEAREST_COUNT = 10
_ROWS_PER_JOB = 256
_WINDOW_TOKENS = 1 << 18
_BIGRAM_ROW_COUNT = 100


class References:
    """The most frequent rows of a build's table; with `tag_index`, the lexemes with that part of speech."""

    def __init__(self, table: EmbeddingTable, tag_index: int | None) -> None:
        is_eligible = table.has_vector if tag_index is None else table.has_vector & (table.ids & TAG_MASK == tag_index)
        rows = np.flatnonzero(is_eligible)[:_REFERENCE_COUNT]
        self.ids = table.ids[rows]
        self._vectors = table.get_vectors(rows)

    def compute_hubness(self, vectors: np.ndarray, own_ids: np.ndarray) -> np.ndarray:
        """Return each vector's mean cosine with its ten nearest references. Missing references count as 0.

        `own_ids`, of the shape (vectors, any), has the keys that are no neighbors of each vector.
        """
        cosines = vectors @ self._vectors.T
        for ids in own_ids.T:
            cosines[ids[:, None] == self.ids] = 0
        if len(self.ids) > _NEAREST_COUNT:
            cosines = np.partition(cosines, -_NEAREST_COUNT, axis=1)[:, -_NEAREST_COUNT:]
        return np.maximum(cosines, 0).sum(axis=1) / _NEAREST_COUNT


def compute_lexeme_hubness(corpus: Corpus, table: EmbeddingTable, built: EmbeddingTable) -> np.ndarray:
    """Return the hubness of each lexeme of `table`, among the lexemes of `built` that have its part of speech."""
    hubness = np.zeros(len(table), np.float32)
    tag_indexes = table.ids & TAG_MASK
    for tag_index in np.unique(tag_indexes).tolist():
        references = References(built, tag_index)
        rows = np.flatnonzero(tag_indexes == tag_index)

        def process_block(block_rows: np.ndarray, references: References = references) -> None:
            hubness[block_rows] = references.compute_hubness(table.get_vectors(block_rows), table.ids[block_rows, None])

        corpus.resources.run_all(process_block, [rows[block] for block in slice_blocks(len(rows), _ROWS_PER_JOB)])
    return hubness


def compute_name_shares(corpus: Corpus, table: EmbeddingTable) -> np.ndarray:
    """Return the greatest share of each lexeme's tokens that form a name with one lemma on one side, as in "New York".

    Two adjacent tokens form a name if each is a proper noun or is capitalized.
    """
    lexemes = get_lexeme_table(corpus)
    forms = corpus.get_strings("form").get_texts(corpus.lexicon.get_type_column("form"))
    is_name = np.array([form[:1].isupper() for form in forms], bool)
    is_name |= lexemes.has_tag({"PROPN"}, np.arange(len(forms)))
    rows_by_type = table.find_rows(lexemes.ids)
    pairs = np.zeros(0, np.int64)  # the row, the side and the other lemma
    counts = np.zeros(0, np.int64)
    for window in corpus.iter_windows(size=_WINDOW_TOKENS):
        records = corpus.read_records(window)
        is_name_token = is_name[records["type"]]
        seconds = np.flatnonzero(is_name_token[:-1] & is_name_token[1:] & (records["position"][1:] > 0)) + 1
        types = records["type"][np.stack([seconds - 1, seconds])]
        keys = rows_by_type[types] << 33 | np.arange(2)[:, None] << 32 | lexemes.ids[types[::-1]] >> TAG_BITS
        keys = keys[keys >= 0]
        pairs, counts = sum_by_id(np.append(pairs, keys), np.append(counts, np.ones_like(keys)))
    max_counts = np.zeros(len(table), np.int64)
    np.maximum.at(max_counts, pairs >> 33, counts)
    return (max_counts / np.maximum(table.counts, 1)).astype(np.float32)


def compute_randomness(corpus: Corpus, table: EmbeddingTable) -> float:
    """Return the share of the repetitions of bigrams that chance explains, among the most frequent lexemes.

    It is about 0.5 for a natural language and 1 for words in random order, whose vectors have equally high cosines. The
    first window of tokens is a sufficient sample.
    """
    rows_by_type = table.find_rows(get_lexeme_table(corpus).ids)
    rows_by_type[(rows_by_type < 0) | (rows_by_type > _BIGRAM_ROW_COUNT)] = _BIGRAM_ROW_COUNT
    size = _BIGRAM_ROW_COUNT + 1  # all other lexemes share the last row and column
    records = corpus.read_records(next(iter(corpus.iter_windows(size=_WINDOW_TOKENS))))
    rows = rows_by_type[records["type"]]
    keys = (rows[:-1] * size + rows[1:])[records["position"][1:] > 0]
    counts = np.bincount(keys, minlength=size * size).reshape(size, size)
    frequencies = (counts.sum(axis=0) + counts.sum(axis=1)) / 2
    expected = np.outer(frequencies, frequencies) / max(counts.sum(), 1)
    # For a Poisson count, the mean of count * (count - 1) is the square of its mean.
    repetition_count = (counts * (counts - 1))[:-1, :-1].sum()
    return min(float(np.square(expected[:-1, :-1]).sum() / repetition_count), 1) if repetition_count else 1
