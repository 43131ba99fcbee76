"""The kernel that dominates an import: it counts the set bits of terms, dimension by dimension.

A term is the XOR of one row from each of two symbol tables. Carry-save adders fold sixteen terms into four bit planes
in registers. The kernel processes one SIMD block of all terms at a time, and the tables are laid out block by block,
which keeps their frequent rows in the CPU cache.

In a large corpus, most of a frequent word's terms are repeats. A term that occurs n times is added once for each set
bit of n, into a partial sum of that bit's weight.
"""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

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

_MAX_SHIFT = 32
_PREFETCH_DISTANCE = 64  # in terms; a rare word's row comes from main memory
_CARRY_LEVELS = 36


class Terms(NamedTuple):
    """The terms of several sums, as consecutive segments."""

    contexts: np.ndarray  # int32: a row of the context symbols for each term
    paths: np.ndarray  # int32: likewise of the path symbols
    segments: np.ndarray  # int64 rows: where the segment ends, its sum's index, and log2 of its weight
    counts: np.ndarray  # int64: each sum's term count, with repeats

    @classmethod
    def from_pairs(cls, contexts: np.ndarray, paths: np.ndarray, ends: np.ndarray) -> Terms:
        """`ends` says where each sum's terms end."""
        segments = np.zeros((len(ends), 3), np.int64)
        segments[:, 0] = ends
        segments[:, 1] = np.arange(len(ends))
        return cls(contexts, paths, segments, ends - np.append(0, ends[:-1]))

    @classmethod
    def merge_repeats(
        cls, contexts: np.ndarray, paths: np.ndarray, ends: np.ndarray, context_count: int, path_count: int
    ) -> Terms:
        """Like `from_pairs`, but overwrite both arrays. Sorting also makes the reads of context symbols sequential."""
        path_bits = path_count.bit_length()
        keys = np.left_shift(contexts, path_bits, dtype=np.int32 if context_count << path_bits < 2**30 else np.int64)
        keys |= paths
        for start, stop in itertools.pairwise([0, *ends.tolist()]):
            keys[start:stop].sort()
        counts = np.diff(ends, prepend=0)
        segments = np.empty((len(ends) * _MAX_SHIFT, 3), np.int64)
        repeats = np.empty(counts.max() + 1, np.int32)
        size, segment_count = run_kernel(
            _split_by_weight, 12 * len(keys), keys, ends, path_bits, repeats, contexts, paths, segments
        )
        return cls(contexts[:size], paths[:size], segments[:segment_count], counts)


@kernel
def _split_by_weight(
    keys: Any, ends: Any, path_bits: int, repeats: Any, contexts: Any, paths: Any, segments: Any
) -> tuple[int, int]:
    """Return the number of terms and of segments written. The loops over terms are branch-free."""
    start = 0
    size = 0
    segment_count = 0
    for vector in range(len(ends)):
        if ends[vector] > start:
            # Compact the distinct keys to the front, with their run lengths.
            last = 0
            run_start = start
            previous = keys[start]
            for index in range(start, ends[vector]):
                key = keys[to_unsigned(index)]
                is_new = key != previous
                previous = key
                last = last + is_new
                run_start = index if is_new else run_start
                repeats[to_unsigned(last)] = index - run_start + 1
                keys[to_unsigned(start + last)] = key
            key_count = last + 1
            shift = 0
            while key_count:  # emit the keys with odd counts, and keep those whose halved counts are not zero
                kept_count = 0
                for index in range(key_count):
                    key = keys[to_unsigned(start + index)]
                    count = repeats[to_unsigned(index)]
                    contexts[to_unsigned(size)] = key >> path_bits
                    paths[to_unsigned(size)] = key & (1 << path_bits) - 1
                    keys[to_unsigned(start + kept_count)] = key
                    repeats[to_unsigned(kept_count)] = count >> 1
                    size = size + (count & 1)
                    kept_count = kept_count + (count > 1)
                segments[segment_count, 0] = size
                segments[segment_count, 1] = vector
                segments[segment_count, 2] = shift
                key_count = kept_count
                shift = shift + 1
                segment_count = segment_count + 1
        start = ends[vector]
    return size, segment_count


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
    step_count = 20 * len(terms.contexts) * block_count + 15 * int(offsets[-1])
    run_kernel(
        _count_bits,
        step_count,
        context_symbols.reshape(-1),
        terms.contexts,
        upcoming,
        path_symbols.reshape(-1),
        terms.paths,
        terms.segments,
        offsets,
        block_count,
        data,
        carries,
    )
    return PlaneVectors.from_counts(terms.counts.copy(), widths, data, block_count)


@kernel
def _load_term(tables: Any, index: int) -> SimdBlock:
    a_table, a_start, a_rows, upcoming_rows, b_table, b_start, b_rows = tables
    prefetch(a_table, (a_start + upcoming_rows[to_unsigned(index)]) * SIMD_BYTES)
    a_row = a_rows[to_unsigned(index)]
    b_row = b_rows[to_unsigned(index)]
    return load_block(a_table, a_start + a_row) ^ load_block(b_table, b_start + b_row)


@kernel
def _add_two_bits(a: SimdBlock, b: SimdBlock) -> tuple[SimdBlock, SimdBlock]:
    """A half adder in every bit position: return the sum and the carry."""
    return a ^ b, a & b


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
    ones = broadcast_bit(0)
    twos = broadcast_bit(0)
    fours = broadcast_bit(0)
    eights = broadcast_bit(0)
    for index in range(start + 16 * group_count, stop):  # fewer than 16, so nothing carries out
        carry = _load_term(tables, index)
        ones, carry = _add_two_bits(ones, carry)
        twos, carry = _add_two_bits(twos, carry)
        fours, carry = _add_two_bits(fours, carry)
        eights = eights ^ carry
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
