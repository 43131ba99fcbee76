"""Integer vectors as bit planes, with only as many planes as the values need.

A vector is `top - 2 * counts`: `top` is its greatest component (all components share one parity), and plane `p` holds
bit `p` of every count. The form is canonical, so equal vectors have equal bytes.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from hdstore.jit import kernel, run_kernel
from hdstore.jit.simd import (
    SIMD_BYTES,
    SimdBlock,
    allocate_simd_blocks,
    broadcast_bit,
    has_set_bit,
    load_block,
    store_block,
)


def count_plane_blocks(dim: int) -> int:
    """Return the number of SIMD blocks in one plane."""
    return -(-dim // (8 * SIMD_BYTES))


def pad_bits(bits: np.ndarray) -> np.ndarray:
    """Repeat rows of packed bits to fill whole SIMD blocks. Repetition changes neither maximum nor minimum."""
    size = count_plane_blocks(bits.shape[1] * 8) * SIMD_BYTES
    return bits if size == bits.shape[1] else np.pad(bits, [(0, 0), (0, size - bits.shape[1])], "wrap")


class PlaneVectors(NamedTuple):
    """Several vectors, with their planes concatenated."""

    tops: np.ndarray  # int64
    widths: np.ndarray  # int64: the plane count of each
    data: np.ndarray  # uint8
    block_count: int  # in one plane

    @classmethod
    def from_counts(cls, tops: np.ndarray, widths: np.ndarray, data: np.ndarray, block_count: int) -> PlaneVectors:
        """Convert vectors to the canonical form, in place."""
        scratch = allocate_simd_blocks(block_count)
        size = run_kernel(_canonicalize_planes, 40 * len(data) // SIMD_BYTES, tops, widths, data, block_count, scratch)
        return cls(tops, widths, data[: size * SIMD_BYTES], block_count)

    def iter_planes(self) -> Iterator[memoryview]:
        """Yield the bytes of each vector."""
        ends = (np.cumsum(self.widths) * self.block_count * SIMD_BYTES).tolist()
        return map(self.data.data.__getitem__, map(slice, [0, *ends], ends))

    def iter_components(self, dim: int, dtype: DTypeLike = np.int64) -> Iterator[np.ndarray]:
        """Yield the first `dim` components of each vector."""
        for top, planes in zip(self.tops.tolist(), self.iter_planes(), strict=True):
            rows = np.frombuffer(planes, np.uint8).reshape(-1, self.block_count * SIMD_BYTES)
            counts = np.zeros(dim, np.min_scalar_type((1 << len(rows)) - 1))
            for plane in np.unpackbits(rows, axis=1, count=dim, bitorder="little")[::-1]:
                counts += counts
                counts += plane
            vector = counts.astype(dtype)
            vector *= -2
            vector += top
            yield vector

    def add(self, other: PlaneVectors) -> PlaneVectors:
        """Return the element-wise sums."""
        widths = np.maximum(self.widths, other.widths) + 1
        data = allocate_simd_blocks(int(widths.sum()) * self.block_count)
        step_count = 20 * len(data) // SIMD_BYTES
        run_kernel(
            _add_planes, step_count, self.widths, self.data, other.widths, other.data, widths, data, self.block_count
        )
        return PlaneVectors.from_counts(self.tops + other.tops, widths, data, self.block_count)


@kernel
def add_three_bits(a: SimdBlock, b: SimdBlock, c: SimdBlock) -> tuple[SimdBlock, SimdBlock]:
    """A full adder in every bit position: return the sum and the carry."""
    half = a ^ b
    return half ^ c, (a & b) | (half & c)


@kernel
def _add_planes(a_widths: Any, a: Any, b_widths: Any, b: Any, widths: Any, out: Any, block_count: int) -> None:
    a_start = 0
    b_start = 0
    start = 0
    for vector in range(len(widths)):
        for block in range(block_count):
            carry = broadcast_bit(0)
            for plane in range(widths[vector]):
                offset = plane * block_count + block
                a_bits = load_block(a, a_start + offset) if plane < a_widths[vector] else broadcast_bit(0)
                b_bits = load_block(b, b_start + offset) if plane < b_widths[vector] else broadcast_bit(0)
                total, carry = add_three_bits(a_bits, b_bits, carry)
                store_block(out, start + offset, total)
        a_start += a_widths[vector] * block_count
        b_start += b_widths[vector] * block_count
        start += widths[vector] * block_count


@kernel
def _find_minimum(data: Any, start: int, width: int, block_count: int, candidates: Any) -> int:
    """Find the least count from its top bit down: a bit is 0 if any remaining candidate has a 0 there."""
    ones = broadcast_bit(1)
    minimum = 0
    for block in range(block_count):
        store_block(candidates, block, ones)
    for plane in range(width - 1, -1, -1):
        row = start + plane * block_count
        zeros = broadcast_bit(0)
        for block in range(block_count):
            zeros = zeros | (load_block(candidates, block) & (load_block(data, row + block) ^ ones))
        if has_set_bit(zeros):
            for block in range(block_count):
                store_block(candidates, block, load_block(candidates, block) & (load_block(data, row + block) ^ ones))
        else:
            minimum += 1 << plane
    return minimum


@kernel
def _canonicalize_planes(tops: Any, widths: Any, data: Any, block_count: int, scratch: Any) -> int:
    """Subtract each vector's least count, drop its zero planes, and pack the rest. Return the blocks used."""
    source = 0
    target = 0
    for vector in range(len(tops)):
        width = widths[vector]
        new_width = 0
        minimum = _find_minimum(data, source, width, block_count, scratch)
        for block in range(block_count):
            store_block(scratch, block, broadcast_bit(0))
        for plane in range(width):
            addend = broadcast_bit((-minimum >> plane) & 1)
            union = broadcast_bit(0)
            for block in range(block_count):
                offset = plane * block_count + block
                bits, carry = add_three_bits(load_block(data, source + offset), addend, load_block(scratch, block))
                store_block(data, target + offset, bits)
                store_block(scratch, block, carry)
                union = union | bits
            if has_set_bit(union):
                new_width = plane + 1
        tops[vector] -= 2 * minimum
        widths[vector] = new_width
        source += width * block_count
        target += new_width * block_count
    return target
