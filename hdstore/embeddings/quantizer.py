"""Scalar quantization to one or two bits per dimension, in the layout of FAISS's 4-bit fast scan."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from hdstore.vectors.fast_scan import FastScanIndex

BitCount = Literal[1, 2]
# The Lloyd-Max quantizers of a normal distribution, in standard deviations.
_LEVELS = {1: np.array([-0.798, 0.798], np.float32), 2: np.array([-1.51, -0.453, 0.453, 1.51], np.float32)}
_THRESHOLDS = (-0.982, 0.0, 0.982)


def encode_vectors(vectors: np.ndarray, bit_count: BitCount) -> np.ndarray:
    """Return uint8 codes. The vectors have about unit length, spread evenly over the dimensions."""
    if bit_count == 1:
        return np.packbits(vectors > 0, axis=1, bitorder="little")
    deviation = vectors.shape[1] ** -0.5
    levels = np.zeros(vectors.shape, np.uint8)
    for threshold in _THRESHOLDS:
        levels += (vectors > np.float32(threshold * deviation)).view(np.uint8)
    return levels[:, 0::4] | levels[:, 1::4] << 2 | levels[:, 2::4] << 4 | levels[:, 3::4] << 6


def score_codes(codes: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Estimate the inner product of `query` with the vector of each row of two-bit `codes`."""
    byte_scores = query.reshape(-1, 4) * len(query) ** -0.5 @ _decode_values(8, 2).T
    return byte_scores.take(codes + 256 * np.arange(codes.shape[1])).sum(axis=1)


def build_index(codes: np.ndarray, bit_count: BitCount) -> FastScanIndex:
    from hdstore.vectors.fast_scan import FastScanIndex

    return FastScanIndex.build(_make_centroids(8 * codes.shape[1] // bit_count, bit_count), codes)


def load_index(packed_codes: np.ndarray, row_count: int, dimensions: int, bit_count: BitCount) -> FastScanIndex:
    """The inverse of `get_packed_codes`."""
    from hdstore.vectors.fast_scan import FastScanIndex

    return FastScanIndex.restore(_make_centroids(dimensions, bit_count), packed_codes, row_count)


@functools.cache
def _decode_values(code_bit_count: int, bit_count: BitCount) -> np.ndarray:
    """Return the levels that each code of `code_bit_count` bits stands for."""
    shifted = np.arange(1 << code_bit_count)[:, None] >> np.arange(0, code_bit_count, bit_count)
    return _LEVELS[bit_count][shifted & (1 << bit_count) - 1]


def _make_centroids(dimensions: int, bit_count: BitCount) -> np.ndarray:
    values = _decode_values(4, bit_count) * dimensions**-0.5
    return np.broadcast_to(values, (dimensions // values.shape[1], *values.shape))
