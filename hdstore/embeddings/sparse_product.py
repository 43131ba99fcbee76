"""Products of the form `scatter.T @ gather @ vectors`, for sparse matrices with a row for each context.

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
from hdstore.resources import Resources

TILE_DIMENSIONS = SIMD_BYTES // 4  # processed at a time
_CONTEXTS_PER_BLOCK = 2048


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
