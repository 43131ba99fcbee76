"""The array operations that several packages share: sorted sets, grouped sums, top k, samples and batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

Item = TypeVar("Item")

_MAX_TABLE_RATIO = 32  # a table over all ids beats sorting until it is this many times as long as the input


class SparseValues(NamedTuple):
    """A number for each of the sorted `ids`, and 0 for any other id."""

    ids: np.ndarray
    values: np.ndarray

    def get_values(self, ids: np.ndarray) -> np.ndarray:
        if not len(self.ids):
            return np.zeros(len(ids), self.values.dtype)
        indexes = np.minimum(np.searchsorted(self.ids, ids), len(self.ids) - 1)
        return self.values[indexes] * (self.ids[indexes] == ids)


def sum_by_id(ids: np.ndarray, weights: np.ndarray | None = None) -> SparseValues:
    """Return the sum of `weights` for each distinct id, or without them its count. Integer sums are int64."""
    if weights is None:
        if len(ids) and ids.min() >= 0 and ids.max() < len(ids):
            counts = np.bincount(ids)
            return SparseValues(np.flatnonzero(counts), counts[counts > 0])
        return SparseValues(*np.unique(ids, return_counts=True))
    distinct, indexes = np.unique(ids, return_inverse=True)
    sums = np.bincount(indexes, weights, len(distinct))
    return SparseValues(distinct, sums.astype(np.float64 if weights.dtype.kind == "f" else np.int64, copy=False))


def select_top(scores: np.ndarray, count: int | None, keep_ties: bool = True) -> np.ndarray:
    """Return the ascending indexes of the `count` greatest scores, or of all if `count` is None.

    Scores that tie across the cut are all kept, or without `keep_ties` all dropped, so the result does not depend on
    their order. If dropping would leave nothing, the first `count` of them are kept.
    """
    if count is None or len(scores) <= count:
        return np.arange(len(scores))
    if keep_ties:
        return np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    indexes = np.flatnonzero(scores > np.partition(scores, -count - 1)[-count - 1])
    return indexes if len(indexes) else np.flatnonzero(scores == scores.max())[:count]


def rank_top(scores: np.ndarray, count: int | None, get_tie_keys: Callable[[np.ndarray], list]) -> np.ndarray:
    """Return the indexes of the `count` greatest scores, best first.

    `get_tie_keys(indexes)` returns a key for each index, such as its word; of equal scores, the least key is first.
    """
    indexes = select_top(scores, count)
    keys = get_tie_keys(indexes)
    indexes = indexes[np.array(sorted(range(len(keys)), key=keys.__getitem__), np.intp)]
    return indexes[np.argsort(-scores[indexes], kind="stable")[:count]]


def sample_evenly(values: np.ndarray, max_count: int) -> np.ndarray:
    """Return at most `max_count` evenly spaced elements, in order."""
    count = min(len(values), max_count)
    return values[np.arange(count) * len(values) // max(count, 1)]


def sample_groups(groups: np.ndarray, max_count: int) -> np.ndarray:
    """Return the indexes of at most `max_count` evenly spaced elements of each non-negative group, in group order."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    counts = np.minimum(sizes, max_count)
    ranks = expand_ranges(np.zeros(len(counts), np.int64), counts)
    owners = np.repeat(np.arange(len(counts)), counts)
    return order[(np.cumsum(sizes) - sizes)[owners] + ranks * sizes[owners] // counts[owners]]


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
    if bound > _MAX_TABLE_RATIO * len(ids):
        distinct = drop_repeats(np.sort(ids))
        return distinct.astype(np.int64), distinct.searchsorted(ids).astype(np.int32)
    ids = ids.astype(np.intp, copy=False)
    is_present = np.zeros(bound, bool)
    is_present[ids] = True
    return np.flatnonzero(is_present), (np.cumsum(is_present, dtype=np.int32) - 1).take(ids)


def batch_by_size(items: Iterable[Item], get_size: Callable[[Item], float], limit: float) -> Iterator[list[Item]]:
    """Group consecutive items; a batch ends as soon as its total size reaches `limit`."""
    batch: list[Item] = []
    total = 0.0
    for item in items:
        batch.append(item)
        total += get_size(item)
        if total >= limit:
            yield batch
            batch = []
            total = 0.0
    if batch:
        yield batch


def slice_by_size(sizes: np.ndarray, limit: float) -> list[slice]:
    """The array form of `batch_by_size`: slices of `sizes` that each sum to at most `limit` plus one element."""
    if not len(sizes):
        return []
    offsets = np.cumsum(sizes) - sizes
    cuts = (np.flatnonzero(np.diff(offsets // limit)) + 1).tolist() if offsets[-1] >= limit else []
    return list(map(slice, [0, *cuts], [*cuts, len(sizes)]))


def slice_blocks(row_count: int, size: int = 1024) -> list[slice]:
    """Return consecutive slices of `size` rows that cover `row_count` rows."""
    return [slice(start, start + size) for start in range(0, row_count, size)]


def round_capacity(size: int) -> int:
    """Round up by at most an eighth, so that a cache by id outlasts many small additions."""
    step = 1 << max(size.bit_length() - 4, 0)
    return -(-size // step) * step
