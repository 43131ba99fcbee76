"""`TokenRanges`: a set of token ids."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from hdstore.arrays import drop_repeats, expand_ranges


class TokenRanges:
    """Sorted, disjoint, half-open ranges of token ids. A subcorpus compiles to one of these."""

    def __init__(self, starts: Any, stops: Any) -> None:
        """The ranges may be unsorted, empty or adjacent, but must not overlap."""
        starts = np.asarray(starts, np.int64)
        stops = np.asarray(stops, np.int64)
        is_nonempty = stops > starts
        self._merge_adjacent(np.sort(starts[is_nonempty]), np.sort(stops[is_nonempty]))

    @classmethod
    def from_sorted(cls, starts: np.ndarray, stops: np.ndarray) -> TokenRanges:
        """Take int64 ranges that are sorted and not empty."""
        ranges = cls.__new__(cls)
        ranges._merge_adjacent(starts, stops)
        return ranges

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

    def overlaps(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Return whether each of some ranges has a token of these."""
        return np.searchsorted(self.stops, starts, side="right") < np.searchsorted(self.starts, stops)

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

    def _merge_adjacent(self, starts: np.ndarray, stops: np.ndarray) -> None:
        is_gap = starts[1:] > stops[:-1]
        self.starts = np.append(starts[:1], starts[1:][is_gap])
        self.stops = np.append(stops[:-1][is_gap], stops[-1:])

    def _select_intervals(self, other: TokenRanges, in_other: bool) -> TokenRanges:
        bounds = drop_repeats(
            np.sort(np.concatenate([self.starts, self.stops, other.starts, other.stops]), kind="stable")
        )
        is_kept = self.contains(bounds[:-1]) & (other.contains(bounds[:-1]) == in_other)
        return TokenRanges.from_sorted(bounds[:-1][is_kept], bounds[1:][is_kept])
