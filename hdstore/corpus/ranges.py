"""Sets of token ids, and the array operations on ranges that the corpus layer shares."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np


def expand_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `arange(start, start + length)` for each pair, as int64."""
    ends = np.cumsum(lengths, dtype=np.int64)
    return np.repeat(starts - (ends - lengths), lengths) + np.arange(ends[-1] if len(ends) else 0)


def drop_repeats(sorted_values: np.ndarray) -> np.ndarray:
    """`np.unique` for a sorted array."""
    return sorted_values[np.append(True, sorted_values[1:] != sorted_values[:-1])[: len(sorted_values)]]


def is_in_sorted(values: np.ndarray, sorted_values: np.ndarray) -> np.ndarray:
    """`np.isin` for a sorted second argument, in time proportional to the length of `values`."""
    if not len(sorted_values):
        return np.zeros(len(values), bool)
    return sorted_values[np.minimum(np.searchsorted(sorted_values, values), len(sorted_values) - 1)] == values


def intersect_sorted(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersect two sorted arrays of distinct values, in time proportional to the shorter."""
    shorter, longer = sorted([first, second], key=len)
    return shorter[is_in_sorted(shorter, longer)]


def factorize_ids(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted distinct values of non-negative `ids`, and the int32 index of each id among them."""
    bound = int(ids.max(initial=0)) + 1
    if bound > 32 * len(ids):
        distinct = drop_repeats(np.sort(ids))
        return distinct.astype(np.int64), distinct.searchsorted(ids).astype(np.int32)
    ids = ids.astype(np.intp, copy=False)
    is_present = np.zeros(bound, bool)
    is_present[ids] = True
    return np.flatnonzero(is_present), (np.cumsum(is_present, dtype=np.int32) - 1).take(ids)


class TokenRanges:
    """Sorted, disjoint, half-open ranges of token ids. A subcorpus compiles to one of these."""

    def __init__(self, starts: Any, stops: Any) -> None:
        """The ranges may be unsorted, empty or adjacent, but must not overlap."""
        starts = np.asarray(starts, np.int64)
        stops = np.asarray(stops, np.int64)
        is_nonempty = stops > starts
        starts = np.sort(starts[is_nonempty])
        stops = np.sort(stops[is_nonempty])
        is_gap = starts[1:] > stops[:-1]
        self.starts = np.append(starts[:1], starts[1:][is_gap])
        self.stops = np.append(stops[:-1][is_gap], stops[-1:])

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[int, int]]) -> TokenRanges:
        return cls(*np.array(list(pairs), np.int64).reshape(-1, 2).T)

    @property
    def token_count(self) -> int:
        return int((self.stops - self.starts).sum())

    def iter_pairs(self) -> Iterator[tuple[int, int]]:
        return zip(self.starts.tolist(), self.stops.tolist(), strict=True)

    def contains(self, token_ids: np.ndarray) -> np.ndarray:
        if len(self.starts) <= 1:
            return (token_ids >= self.starts.sum()) & (token_ids < self.stops.sum())
        indexes = np.searchsorted(self.starts, token_ids, side="right") - 1
        return (indexes >= 0) & (token_ids < self.stops[indexes])

    def clip(self, start: int, stop: int) -> TokenRanges:
        part = slice(np.searchsorted(self.stops, start, side="right"), np.searchsorted(self.starts, stop))
        return TokenRanges(np.maximum(self.starts[part], start), np.minimum(self.stops[part], stop))

    def intersect(self, other: TokenRanges) -> TokenRanges:
        return self._select_intervals(other, True)

    def subtract(self, other: TokenRanges) -> TokenRanges:
        return self._select_intervals(other, False)

    def expand(self) -> np.ndarray:
        """Return every token id."""
        return expand_ranges(self.starts, self.stops - self.starts)

    def _select_intervals(self, other: TokenRanges, in_other: bool) -> TokenRanges:
        bounds = np.unique(np.concatenate([self.starts, self.stops, other.starts, other.stops]))
        is_kept = self.contains(bounds[:-1]) & (other.contains(bounds[:-1]) == in_other)
        return TokenRanges(bounds[:-1][is_kept], bounds[1:][is_kept])
