"""Randomized SVD by subspace iteration: word vectors are summed into their contexts, and those back into words."""

from __future__ import annotations

import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.embeddings.sparse_product import SparseProduct, apply_products
from hdstore.progress import Advance
from hdstore.resources import Resources

_ROWS_PER_BLOCK = 2048  # fixed, so that sums do not depend on the thread count
_MIN_EIGENVALUE = 1e-7  # relative to the greatest: the resolution of float32
_ITERATION_COUNT = 5
_EIGENVALUE_POWER = 0.125  # an eigenvalue is a squared singular value


def compute_embeddings(
    products: list[SparseProduct],
    vectors: np.ndarray,
    rank: int,
    target_count: int,
    resources: Resources,
    advance: Advance,
) -> tuple[np.ndarray, np.ndarray]:
    """Return `rank` coordinates for each column of the gather matrices, and for `target_count` scatter columns.

    `vectors` is the random starting subspace, and is overwritten. `advance` receives fractions of the work.
    """
    symmetric = [SparseProduct(gather, gather) for gather, _ in products]
    for _ in range(_ITERATION_COUNT):
        apply_products(symmetric, vectors, vectors, resources)
        transform_rows(vectors, _compute_whitening(vectors, resources)[0], resources)
        advance(1 / (_ITERATION_COUNT + 2))
    vectors = vectors[:, :rank]
    projected = np.empty((target_count, rank), np.float32)
    apply_products(products, vectors, projected, resources)
    apply_products(symmetric, vectors, vectors, resources)
    axes, eigenvalues = _compute_whitening(vectors, resources)
    axes *= eigenvalues**_EIGENVALUE_POWER
    advance(2 / (_ITERATION_COUNT + 2))
    return transform_rows(vectors, axes, resources), transform_rows(projected, axes, resources)


def transform_rows(vectors: np.ndarray, matrix: np.ndarray, resources: Resources) -> np.ndarray:
    """Return `vectors @ matrix`, computed in place. `matrix` is square."""
    matrix = matrix.astype(np.float32)

    def transform_block(rows: slice) -> None:
        vectors[rows] = vectors[rows] @ matrix

    list(resources.map(transform_block, slice_blocks(len(vectors), _ROWS_PER_BLOCK)))
    return vectors


def _compute_whitening(vectors: np.ndarray, resources: Resources) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix that makes the columns orthonormal, and their relative singular values, greatest first."""
    blocks = [vectors[rows] for rows in slice_blocks(len(vectors), _ROWS_PER_BLOCK)]
    values, axes = np.linalg.eigh(sum(resources.map(lambda block: (block.T @ block).astype(np.float64), blocks)))
    greatest = max(values[-1], 1e-30)
    values = values[::-1] / greatest
    axes = axes[:, ::-1] / greatest**0.5
    return axes / np.sqrt(np.maximum(values, _MIN_EIGENVALUE)), np.sqrt(
        np.where(values > _MIN_EIGENVALUE**2, values, 0)
    )
