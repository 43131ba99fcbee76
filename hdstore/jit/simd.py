"""SIMD blocks: 1,024 bits that kernels load, combine with ^, & and |, and store.

An interpreted block is a Python integer; a compiled one occupies vector registers (see native.py). Buffers are flat
byte arrays, indexed in blocks.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

SIMD_BYTES = 128
SimdBlock: TypeAlias = int
_ALL_BITS = (1 << 8 * SIMD_BYTES) - 1


def load_block(buffer: Any, index: int) -> SimdBlock:
    return int.from_bytes(buffer[index * SIMD_BYTES : (index + 1) * SIMD_BYTES])


def store_block(buffer: Any, index: int, block: SimdBlock) -> None:
    buffer[index * SIMD_BYTES : (index + 1) * SIMD_BYTES] = block.to_bytes(SIMD_BYTES)


def prefetch(buffer: Any, byte_offset: int) -> None:
    """Start loading `SIMD_BYTES` of any array into the CPU cache. `byte_offset` may be out of bounds."""


def to_unsigned(index: int) -> int:
    """Declare an index non-negative, so that compiled code omits the wraparound check."""
    return index


def broadcast_bit(bit: int) -> SimdBlock:
    return _ALL_BITS if bit else 0


def has_set_bit(block: SimdBlock) -> bool:
    return block != 0


def add_scaled(total: SimdBlock, factor: float, block: SimdBlock) -> SimdBlock:
    """Return total + factor * block, with each block read as 32 floats."""
    first, second = (np.frombuffer(value.to_bytes(SIMD_BYTES), np.float32) for value in (total, block))
    return int.from_bytes((first + np.float32(factor) * second).tobytes())


def add_product(total: SimdBlock, a: SimdBlock, b: SimdBlock) -> SimdBlock:
    """Return total + a * b, with each block read as 32 floats."""
    addend, first, second = (np.frombuffer(value.to_bytes(SIMD_BYTES), np.float32) for value in (total, a, b))
    return int.from_bytes((addend + first * second).tobytes())


def allocate_simd_blocks(block_count: int) -> np.ndarray:
    """Allocate an uninitialized buffer, aligned so that no load crosses a cache line."""
    buffer = np.empty((block_count + 1) * SIMD_BYTES, np.uint8)
    start = -buffer.ctypes.data % SIMD_BYTES
    return buffer[start : start + block_count * SIMD_BYTES]
