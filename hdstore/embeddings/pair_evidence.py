"""`PairEvidence`: what the corpus says about two lexemes beyond the cosine of their vectors.

Lexemes are named by their rows in a build's table, so the evidence stays valid for as long as its build.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hdstore.arrays import SparseValues, expand_ranges, sample_groups, slice_blocks, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import get_lexeme_table
from hdstore.embeddings.table import EmbeddingTable, normalize_rows

if TYPE_CHECKING:
    from scipy import sparse

_CONTEXT_SCALE = 65535  # of the fixed-point weights
_ROLE_SCALE = 255
_RELATION_COUNT = 48  # the most frequent relations form a role profile
_FUNCTION_WORD_COUNT = 100  # the most frequent lexemes, which may be coordinators and are not counted as conjuncts
_COORDINATOR_COUNT = 4
_MAX_SAMPLED_PAIRS = 200  # for each function word
_PAIR_COUNT_PRIOR = 50  # of pairs with cosine 0, so that a word with few pairs is no coordinator
_ROW_BITS = 28
_ROW_MASK = (1 << _ROW_BITS) - 1
_WINDOW_TOKENS = 1 << 18


class ContextWeights(NamedTuple):
    """A sparse unit vector for each row, over the contexts that are one step away."""

    bounds: np.ndarray  # of each row's part of the next two arrays
    columns: np.ndarray  # ascending within a row
    weights: np.ndarray

    @classmethod
    def from_ppmi(cls, ppmi: sparse.csr_array) -> ContextWeights:
        """`ppmi` has a row for each context and a column for each lexeme. A context of many lexemes weighs less."""
        matrix = ppmi.T.tocsr(copy=True)
        matrix.data /= np.log(np.diff(ppmi.indptr) + 2, dtype=np.float32)[matrix.indices]
        norms = np.sqrt(matrix.power(2).sum(axis=1))
        weights = matrix.data / np.repeat(norms, np.diff(matrix.indptr))
        return cls(matrix.indptr, matrix.indices, np.rint(weights * _CONTEXT_SCALE).astype(np.uint16))


class PairEvidence(NamedTuple):
    context_bounds: np.ndarray  # the fields of `ContextWeights`
    context_columns: np.ndarray
    context_weights: np.ndarray
    role_profiles: np.ndarray  # a fixed-point unit vector for each row; zero for a lexeme of plain text
    conjunct_keys: np.ndarray  # sorted; the lesser row, shifted by `_ROW_BITS`, and the greater
    conjunct_counts: np.ndarray

    @classmethod
    def from_corpus(cls, corpus: Corpus, table: EmbeddingTable, contexts: ContextWeights) -> PairEvidence:
        rows_by_type = table.find_rows(get_lexeme_table(corpus).ids)
        role_profiles = _compute_role_profiles(corpus, rows_by_type, len(table))
        return cls(*contexts, role_profiles, *_count_conjuncts(corpus, rows_by_type, table))

    @classmethod
    def from_table(cls, table: EmbeddingTable) -> PairEvidence:
        return cls(*(table.statistics[name] for name in cls._fields))

    def compute_context_cosines(self, row: int, other_rows: np.ndarray) -> np.ndarray:
        """Return the cosines of the contexts themselves, whose rare ones the dense vectors lose."""
        own_entries = slice(self.context_bounds[row], self.context_bounds[row + 1])
        own_columns = self.context_columns[own_entries]
        own_weights = np.zeros(own_columns.max(initial=0) + 2, np.uint16)  # the last is for all greater columns
        own_weights[own_columns] = self.context_weights[own_entries]
        starts = self.context_bounds[other_rows]
        lengths = self.context_bounds[other_rows + 1] - starts
        entries = expand_ranges(starts, lengths)
        weights = own_weights.take(self.context_columns.take(entries), mode="clip")
        shared = np.flatnonzero(weights != 0)
        products = weights[shared].astype(np.float64) * self.context_weights[entries[shared]]
        indexes = np.searchsorted(np.cumsum(lengths), shared, side="right")
        return np.bincount(indexes, products, len(other_rows)) / _CONTEXT_SCALE**2

    def compute_role_distances(self, row: int, other_rows: np.ndarray) -> np.ndarray:
        """Return the squared Hellinger distances, from 0 to 1, between the distributions over grammatical roles."""
        differences = self.role_profiles[other_rows].astype(np.int64) - self.role_profiles[row]
        return np.square(differences).sum(axis=1) / (2 * _ROLE_SCALE**2)

    def count_coordinations(self, row: int, other_rows: np.ndarray) -> np.ndarray:
        """Return how often each pair occurs as in "cats and dogs", in either order."""
        return SparseValues(self.conjunct_keys, self.conjunct_counts).get_values(_make_pair_keys(row, other_rows))


def _make_pair_keys(first_rows: np.ndarray | int, second_rows: np.ndarray) -> np.ndarray:
    return np.minimum(first_rows, second_rows) << _ROW_BITS | np.maximum(first_rows, second_rows)


def _compute_role_profiles(corpus: Corpus, rows_by_type: np.ndarray, row_count: int) -> np.ndarray:
    """Return the square root of each row's distribution over both ends of the most frequent relations."""
    if corpus.catalog.is_linear:
        return np.zeros((row_count, 0), np.uint8)
    names = list(corpus.get_strings("relation"))
    frequencies = corpus.count_values("relation")
    relation_ids = sorted(range(len(names)), key=lambda id: (-frequencies[id], names[id]))[:_RELATION_COUNT]
    columns_by_relation = np.full(len(names), _RELATION_COUNT)  # all other relations share one column
    columns_by_relation[relation_ids] = np.arange(len(relation_ids))
    counts = np.zeros((row_count + 1, 2, _RELATION_COUNT + 1), np.int32)  # the last row is for the row -1
    for window in corpus.iter_windows(size=_WINDOW_TOKENS):
        records = corpus.read_records(window)
        rows = rows_by_type[records["type"]]
        dependents = np.flatnonzero(records["governor"])
        columns = columns_by_relation[records["relation"][dependents]]
        for end, tokens in enumerate([dependents, dependents + records["governor"][dependents]]):
            np.add.at(counts.reshape(-1), (2 * rows[tokens] + end) * counts.shape[2] + columns, np.int32(1))
    profiles = normalize_rows(np.sqrt(counts.reshape(row_count + 1, -1)[:-1], dtype=np.float32))
    return np.rint(profiles * _ROLE_SCALE).astype(np.uint8)


def _count_conjuncts(corpus: Corpus, rows_by_type: np.ndarray, table: EmbeddingTable) -> SparseValues:
    """Count the pairs of rows that have only a coordinator between them.

    The coordinators are the function words whose left and right neighbors are most similar. This needs neither trees
    nor a list of words.
    """
    parts = [np.zeros(0, np.int64)]
    for window in corpus.iter_windows(size=_WINDOW_TOKENS):
        records = corpus.read_records(window)
        rows = rows_by_type[records["type"]]
        is_content = rows >= _FUNCTION_WORD_COUNT
        is_candidate = is_content[:-2] & ~is_content[1:-1] & is_content[2:] & (records["position"][2:] > 1)
        starts = np.flatnonzero(is_candidate & (rows[1:-1] >= 0) & (rows[:-2] != rows[2:]))
        parts.append(rows[starts + 1] << 2 * _ROW_BITS | _make_pair_keys(rows[starts], rows[starts + 2]))
    triples, counts = sum_by_id(np.concatenate(parts))
    middle_rows = triples >> 2 * _ROW_BITS
    keys = triples % (1 << 2 * _ROW_BITS)
    sample = sample_groups(middle_rows, _MAX_SAMPLED_PAIRS)
    cosines = np.empty(len(sample))
    for block in slice_blocks(len(sample)):
        pairs = keys[sample[block]]
        cosines[block] = np.einsum(
            "pd,pd->p", table.get_vectors(pairs >> _ROW_BITS), table.get_vectors(pairs & _ROW_MASK)
        )
    means = np.bincount(middle_rows[sample], cosines) / (np.bincount(middle_rows[sample]) + _PAIR_COUNT_PRIOR)
    is_coordinated = np.isin(middle_rows, np.argsort(-means, kind="stable")[:_COORDINATOR_COUNT])
    return sum_by_id(keys[is_coordinated], counts[is_coordinated])
