"""The terms of a sum, and the merging of repeated ones.

In a large corpus, most of a frequent word's terms are repeats. A term that occurs n times is added once for each set
bit of n, into a partial sum of that bit's weight.
"""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np

from hdstore.jit import kernel, run_kernel
from hdstore.jit.simd import to_unsigned

_MAX_SHIFT = 32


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
        arguments = keys, ends, path_bits, repeats, contexts, paths, segments
        size, segment_count = run_kernel(_split_by_weight, 12 * len(keys), *arguments)
        return cls(contexts[:size], paths[:size], segments[:segment_count], counts)


@kernel
def _split_by_weight(
    keys: Any, ends: Any, path_bits: int, repeats: Any, contexts: Any, paths: Any, segments: Any
) -> tuple[int, int]:
    """Return the number of terms and of segments written. The loops over terms are branch-free."""
    start = size = segment_count = 0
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
