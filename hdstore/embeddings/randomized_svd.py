"""Randomized SVD by subspace iteration: word vectors are summed into their contexts, and those back into words.

Each iteration is a product `scatter.T @ gather @ vectors`, of sparse matrices with a row for each context.
The matrices are stored in blocks of contexts, each by word. Word vectors are then read and written sequentially, and
random access stays within one block's context sums, which fit in the CPU's cache.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hdstore.arrays import slice_blocks
from hdstore.jit import kernel, run_kernel
from hdstore.jit.simd import SIMD_BYTES, add_scaled, allocate_simd_blocks, broadcast_bit, load_block, store_block
from hdstore.progress import Advance
from hdstore.resources import Resources

TILE_DIMENSIONS = SIMD_BYTES // 4  # processed at a time
_CONTEXTS_PER_BLOCK = 2048
_ROWS_PER_BLOCK = 2048  # fixed, so that sums do not depend on the thread count
_MIN_EIGENVALUE = 1e-7  # relative to the greatest: the resolution of float32
_ITERATION_COUNT = 5
_EIGENVALUE_POWER = 0.125  # an eigenvalue is a squared singular value


class BlockMatrix(NamedTuple):
    """A run is the entries of one word in one block. Unsigned indexes spare the kernel a wraparound check."""

    block_bounds: np.ndarray  # into the runs
    run_bounds: np.ndarray  # into the entries
    words: np.ndarray  # of each run
    contexts: np.ndarray  # of each entry, counted from the start of its block
    weights: np.ndarray

    @classmethod
    def from_csr(cls, matrix: sparse.csr_array, order: np.ndarray) -> BlockMatrix:
        """`matrix` has a row for each context. The two matrices of a product must take their rows in one `order`."""
        contexts = np.empty(matrix.nnz, np.uint16)
        weights = np.empty(matrix.nnz, np.float32)
        words = [np.zeros(0, np.uint32)]
        run_stops = [np.zeros(1, np.uint32)]
        stop = 0
        for rows in slice_blocks(matrix.shape[0], _CONTEXTS_PER_BLOCK):
            block = matrix[order[rows]].tocsc()
            start = stop
            stop += block.nnz
            contexts[start:stop] = block.indices
            weights[start:stop] = block.data
            words.append(np.flatnonzero(np.diff(block.indptr)).astype(np.uint32))
            run_stops.append((start + block.indptr[words[-1] + 1]).astype(np.uint32))
        block_bounds = np.cumsum(list(map(len, words)), dtype=np.uint32)
        return cls(block_bounds, np.concatenate(run_stops), np.concatenate(words), contexts, weights)


class SparseProduct(NamedTuple):
    gather: BlockMatrix
    scatter: BlockMatrix


def apply_products(
    products: Sequence[SparseProduct], vectors: np.ndarray, out: np.ndarray, resources: Resources
) -> None:
    """Set `out` to the sum of the products with `vectors`. `out` may be `vectors`."""

    def process_tile(dimensions: slice) -> None:
        source, sums, target = map(allocate_simd_blocks, (len(vectors), _CONTEXTS_PER_BLOCK, len(out)))
        source.view(np.float32).reshape(-1, TILE_DIMENSIONS)[:] = vectors[:, dimensions]
        target.fill(0)
        for gather, scatter in products:
            step_count = 25 * (len(gather.weights) + len(scatter.weights)) + 5 * _CONTEXTS_PER_BLOCK
            run_kernel(_apply_product, step_count, *gather, *scatter, source, sums, target)
        out[:, dimensions] = target.view(np.float32).reshape(-1, TILE_DIMENSIONS)

    list(resources.map(process_tile, slice_blocks(vectors.shape[1], TILE_DIMENSIONS)))


@kernel
def _apply_product(
    block_bounds: Any,
    run_bounds: Any,
    words: Any,
    contexts: Any,
    weights: Any,
    out_block_bounds: Any,
    out_run_bounds: Any,
    out_words: Any,
    out_contexts: Any,
    out_weights: Any,
    source: Any,
    sums: Any,
    target: Any,
) -> None:
    for block in range(len(block_bounds) - 1):
        for index in range(_CONTEXTS_PER_BLOCK):
            store_block(sums, index, broadcast_bit(0))
        for run in range(block_bounds[block], block_bounds[block + 1]):
            vector = load_block(source, words[run])
            for entry in range(run_bounds[run], run_bounds[run + 1]):
                context = contexts[entry]
                store_block(sums, context, add_scaled(load_block(sums, context), weights[entry], vector))
        for run in range(out_block_bounds[block], out_block_bounds[block + 1]):
            total = load_block(target, out_words[run])
            for entry in range(out_run_bounds[run], out_run_bounds[run + 1]):
                total = add_scaled(total, out_weights[entry], load_block(sums, out_contexts[entry]))
            store_block(target, out_words[run], total)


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
