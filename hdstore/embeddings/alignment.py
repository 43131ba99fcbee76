"""Gives every build the same axes, by rotating it onto the words' hashed symbols (orthogonal Procrustes).

An SVD fixes its subspace but hardly its axes. The symbols depend only on the words, so two builds of similar corpora
are rotated to similar coordinates, with no reference to each other.
"""

from __future__ import annotations

import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.embeddings.hashing import make_symbols
from hdstore.resources import Resources

_HALF_WEIGHT_RANK = 5000  # frequent words have the steadiest vectors, and weigh most
_MAX_ANCHOR_COUNT = 10 * _HALF_WEIGHT_RANK


def compute_rotation(
    vectors: np.ndarray, words: list[str], dimensions: int, seed: int, resources: Resources
) -> np.ndarray:
    """Return an orthonormal row of length `dimensions` for each column of `vectors`. `words` descend in frequency."""
    weights = 1 / (1 + np.square(np.arange(len(words), dtype=np.float32) / _HALF_WEIGHT_RANK))

    def correlate_block(rows: slice) -> np.ndarray:
        return (vectors[rows] * weights[rows, None]).T @ make_symbols("word", words[rows], dimensions, seed)

    correlation = sum(resources.map(correlate_block, slice_blocks(min(len(words), _MAX_ANCHOR_COUNT))))
    left, _, right = np.linalg.svd(correlation, full_matrices=False)
    return left @ right
