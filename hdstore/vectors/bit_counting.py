"""The kernel that dominates an import: it counts the set bits of terms, dimension by dimension.

A term is the XOR of one row from each of two symbol tables. Carry-save adders fold sixteen terms into four bit planes
in registers. The kernel processes one SIMD block of all terms at a time, and the tables are laid out block by block,
which keeps their frequent rows in the CPU cache.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from hdstore.jit import kernel, run_kernel
from hdstore.jit.simd import (
    SIMD_BYTES,
    SimdBlock,
    allocate_simd_blocks,
    broadcast_bit,
    load_block,
    prefetch,
    store_block,
    to_unsigned,
)
from hdstore.vectors.bit_planes import PlaneVectors, add_three_bits, pad_bits
from hdstore.vectors.terms import Terms

_PREFETCH_DISTANCE = 64  # in terms; a rare word's row comes from main memory
_CARRY_LEVELS = 36


def allocate_symbol_table(row_count: int, block_count: int) -> np.ndarray:
    return allocate_simd_blocks(row_count * block_count).reshape(block_count, row_count, SIMD_BYTES)


def fill_symbol_table(table: np.ndarray, rows: slice | np.ndarray, bits: np.ndarray) -> None:
    """Copy packed bits to `rows`."""
    table[:, rows] = pad_bits(bits).reshape(len(bits), len(table), SIMD_BYTES).transpose(1, 0, 2)


def count_planes(term_counts: np.ndarray) -> np.ndarray:
    """Return the number of planes in which that many terms are counted."""
    return np.maximum(np.frexp(term_counts)[1], 4).astype(np.int64)


def sum_terms(context_symbols: np.ndarray, path_symbols: np.ndarray, terms: Terms) -> PlaneVectors:
    """Sum the terms as vectors of +1 and -1."""
    block_count = len(context_symbols)
    widths = count_planes(terms.counts)
    offsets = np.append(0, np.cumsum(widths)) * block_count
    data = allocate_simd_blocks(int(offsets[-1]))
    carries = allocate_simd_blocks(2 * _CARRY_LEVELS)
    data.fill(0)
    upcoming = np.roll(terms.contexts, -_PREFETCH_DISTANCE)
    operands = context_symbols.reshape(-1), terms.contexts, upcoming, path_symbols.reshape(-1), terms.paths
    step_count = 20 * len(terms.contexts) * block_count + 15 * int(offsets[-1])
    run_kernel(_count_bits, step_count, *operands, terms.segments, offsets, block_count, data, carries)
    return PlaneVectors.from_counts(terms.counts.copy(), widths, data, block_count)


@kernel
def _load_term(tables: Any, index: int) -> SimdBlock:
    a_table, a_start, a_rows, upcoming_rows, b_table, b_start, b_rows = tables
    prefetch(a_table, (a_start + upcoming_rows[to_unsigned(index)]) * SIMD_BYTES)
    a_row = a_rows[to_unsigned(index)]
    b_row = b_rows[to_unsigned(index)]
    return load_block(a_table, a_start + a_row) ^ load_block(b_table, b_start + b_row)


@kernel
def _add_four_terms(tables: Any, index: int, ones: SimdBlock, twos: SimdBlock) -> tuple[SimdBlock, ...]:
    ones, first = add_three_bits(ones, _load_term(tables, index), _load_term(tables, index + 1))
    ones, second = add_three_bits(ones, _load_term(tables, index + 2), _load_term(tables, index + 3))
    twos, carry = add_three_bits(twos, first, second)
    return ones, twos, carry


@kernel
def _add_eight_terms(
    tables: Any, index: int, ones: SimdBlock, twos: SimdBlock, fours: SimdBlock
) -> tuple[SimdBlock, ...]:
    ones, twos, first = _add_four_terms(tables, index, ones, twos)
    ones, twos, second = _add_four_terms(tables, index + 4, ones, twos)
    fours, carry = add_three_bits(fours, first, second)
    return ones, twos, fours, carry


@kernel
def _count_bits(
    a_table: Any,
    a_rows: Any,
    upcoming_rows: Any,
    b_table: Any,
    b_rows: Any,
    segments: Any,
    offsets: Any,
    block_count: int,
    out: Any,
    carries: Any,
) -> None:
    """Add each segment's bit counts, shifted by its weight, to the planes of its sum in `out`."""
    a_size = len(a_table) // SIMD_BYTES // block_count
    b_size = len(b_table) // SIMD_BYTES // block_count
    for block in range(block_count):
        tables = (a_table, block * a_size, a_rows, upcoming_rows, b_table, block * b_size, b_rows)
        start = 0
        for segment in range(len(segments)):
            stop = segments[segment, 0]
            vector = segments[segment, 1]
            shift = segments[segment, 2]
            _count_segment(tables, start, stop, carries)
            carry = broadcast_bit(0)
            for level in range((offsets[vector + 1] - offsets[vector]) // block_count - shift):
                offset = offsets[vector] + (shift + level) * block_count + block
                addend = load_block(carries, 2 * level) if (stop - start) >> level else broadcast_bit(0)
                total, carry = add_three_bits(load_block(out, offset), addend, carry)
                store_block(out, offset, total)
            start = stop


@kernel
def _count_segment(tables: Any, start: int, stop: int, carries: Any) -> None:
    """Leave plane p of the terms' bit counts in block 2p of `carries`.

    Each level above the four in registers has a sum and, if that bit of the group number is set, a pending carry.
    """
    group_count = (stop - start) >> 4
    level_count = 4
    while (stop - start) >> level_count:
        store_block(carries, 2 * level_count, broadcast_bit(0))
        level_count += 1
    ones = twos = fours = eights = broadcast_bit(0)
    for index in range(start + 16 * group_count, stop):  # fewer than 16, so nothing carries out
        carry = _load_term(tables, index)
        ones, carry = ones ^ carry, ones & carry
        twos, carry = twos ^ carry, twos & carry
        fours, eights = fours ^ carry, eights ^ (fours & carry)
    for group in range(group_count):
        ones, twos, fours, first = _add_eight_terms(tables, start + 16 * group, ones, twos, fours)
        ones, twos, fours, second = _add_eight_terms(tables, start + 16 * group + 8, ones, twos, fours)
        eights, carry = add_three_bits(eights, first, second)
        level = 4
        while (group >> (level - 4)) & 1:
            total, carry = add_three_bits(load_block(carries, 2 * level), load_block(carries, 2 * level + 1), carry)
            store_block(carries, 2 * level, total)
            level += 1
        store_block(carries, 2 * level + 1, carry)
    store_block(carries, 0, ones)
    store_block(carries, 2, twos)
    store_block(carries, 4, fours)
    store_block(carries, 6, eights)
    carry = broadcast_bit(0)
    for level in range(4, level_count):
        pending = load_block(carries, 2 * level + 1) & broadcast_bit((group_count >> (level - 4)) & 1)
        total, carry = add_three_bits(load_block(carries, 2 * level), pending, carry)
        store_block(carries, 2 * level, total)
