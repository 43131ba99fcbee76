"""Positive pointwise mutual information (PPMI) of words and contexts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import sparse

from hdstore.arrays import slice_by_size

FAMILY_WEIGHTS = (1.0, 0.6, 1.0)
_SMOOTHING_POWER = 0.75  # of context frequencies; without it the rarest contexts would weigh most
_MIN_LEXEME_COUNT = 2  # a context of a single lexeme makes no two lexemes similar
_ENTRIES_PER_BLOCK = 1 << 18


class ContextDistribution(NamedTuple):
    """The retained contexts of one family."""

    columns: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def from_counts(cls, counts: sparse.csr_array) -> ContextDistribution:
        frequencies = (np.ones(counts.shape[0]) @ counts) ** _SMOOTHING_POWER
        lexeme_counts = np.zeros(counts.shape[1], np.int64)
        block_size = 64 * _ENTRIES_PER_BLOCK
        for start in range(0, counts.nnz, block_size):
            lexeme_counts += np.bincount(counts.indices[start : start + block_size], minlength=len(lexeme_counts))
        columns = np.flatnonzero(lexeme_counts >= _MIN_LEXEME_COUNT)
        return cls(columns, (frequencies[columns] / max(frequencies.sum(), 1)).astype(np.float32))

    def compute_ppmi(self, counts: sparse.csr_array, weight: float) -> sparse.csr_array:
        """Return `weight` times PPMI, with a row for each context. This overwrites `counts`, which may be huge."""
        indexes = np.zeros(counts.shape[1], np.int32)
        probabilities = np.full(counts.shape[1], 1e9, np.float32)
        indexes[self.columns] = np.arange(len(self.columns))
        probabilities[self.columns] = self.probabilities
        totals = (counts @ np.ones(counts.shape[1])).astype(np.float32)
        lengths = np.diff(counts.indptr)
        for rows in slice_by_size(lengths, _ENTRIES_PER_BLOCK):
            entries = slice(counts.indptr[rows.start], counts.indptr[rows.stop])
            values = counts.data[entries]
            columns = counts.indices[entries]
            values /= np.repeat(totals[rows], lengths[rows]) * probabilities[columns]
            values[:] = weight * np.log(np.maximum(values, 1))
            columns[:] = indexes[columns]
        counts.eliminate_zeros()
        shape = len(totals), len(self.columns)
        return sparse.csr_array((counts.data, counts.indices, counts.indptr), shape).T.tocsr()
