"""Short occurrence vectors, for queries that read the whole vocabulary: the topic part, in few dimensions."""

from __future__ import annotations

import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.embeddings.encoder import bundle_terms
from hdstore.embeddings.occurrences import OccurrenceEncoder, Part
from hdstore.embeddings.table import EmbeddingTable, normalize_rows
from hdstore.embeddings.vocabulary import compute_idf_weights

_DIMENSIONS = 128
_MAX_FITTED_ROWS = 4_000  # the most frequent lexemes
_WHITENING_POWER = 0.25  # of each axis's variance; 0.5 would make all axes equal
_MIN_VARIANCE_SHARE = 1e-3  # of the greatest; a small vocabulary spans few axes


class ReducedEncoder:
    """Its fillers are the thesaurus vectors, projected onto their principal axes. Threads may share it."""

    def __init__(self, encoder: OccurrenceEncoder) -> None:
        corpus = encoder.corpus
        table = encoder.table
        max_row_count = corpus.resources.get_budget("reduced_fillers") // (4 * _DIMENSIONS)
        self.resources = encoder.resources  # with as many threads as may encode at once
        self._encoder = encoder
        self._fillers = table.memoize(corpus, "reduced_fillers", lambda: _reduce_vectors(table, max_row_count))

    def encode(self, members: np.ndarray) -> np.ndarray:
        """Return a float32 unit vector for each occurrence, or zero if no word around it has a vector."""
        (terms,) = self._encoder.iter_terms(members, (Part.TOPIC,))
        terms = terms._replace(filler_indexes=np.minimum(terms.filler_indexes, len(self._fillers) - 1))
        return normalize_rows(bundle_terms(terms, len(members), self._fillers, None))


def _reduce_vectors(table: EmbeddingTable, max_row_count: int) -> np.ndarray:
    """Return the reduced vectors of the first `max_row_count` rows, and then a zero row for all the others."""
    counts = table.counts[:_MAX_FITTED_ROWS]
    sample = table.get_vectors(slice(len(counts)))
    sample *= (np.sqrt(counts) * (1 + compute_idf_weights(counts, int(table.counts.sum()))))[:, None]
    variances, axes = np.linalg.eigh(sample.T @ sample)
    shares = variances[-_DIMENSIONS:] / max(variances[-1], 1e-9)
    axes = axes[:, -_DIMENSIONS:] / (shares + _MIN_VARIANCE_SHARE) ** _WHITENING_POWER
    row_count = min(len(table), max_row_count)
    fillers = np.zeros((row_count + 1, axes.shape[1]), np.float32)
    for block in slice_blocks(row_count):
        rows = slice(block.start, min(block.stop, row_count))
        fillers[rows] = table.get_vectors(rows) @ axes
    return fillers
