"""`SlotTable`: the lexemes that typically fill each slot, such as the object of "pay" or the word before "rate".

A slot is a lexeme with a role. Lexemes are named by their rows in a build's table, and roles by a hash of their names,
so a table stays valid for as long as its build.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hdstore.arrays import drop_repeats, expand_ranges

ROLE_BITS = 20
ROW_BITS = 21  # the rows of rarer lexemes have no slots, and fill none
_MAX_FILLER_COUNT = 32
_SMOOTHING_POWER = 0.75  # of the fillers' frequencies; without it the rarest would weigh most


def make_slot_keys(rows: np.ndarray, role_hashes: np.ndarray) -> np.ndarray:
    """Return the int64 key of each slot, which is negative for the row -1."""
    return np.where(rows >> ROW_BITS == 0, rows.astype(np.int64) << ROLE_BITS | role_hashes % (1 << ROLE_BITS), -1)


class SlotTable(NamedTuple):
    slot_keys: np.ndarray  # sorted
    bounds: np.ndarray  # of each slot's part of the next two arrays
    filler_rows: np.ndarray
    weights: np.ndarray  # float16

    @classmethod
    def from_observations(cls, batches: Iterable[tuple[np.ndarray, np.ndarray]]) -> SlotTable:
        """Each batch has the key of a slot and the row of its filler, for each observation.

        A filler weighs its positive pointwise mutual information with the slot, times the square root of its count.
        """
        parts = [(keys << ROW_BITS | rows)[(keys >= 0) & (rows >> ROW_BITS == 0)] for keys, rows in batches]
        pairs = np.concatenate([np.zeros(0, np.int64), *parts])
        del parts
        pairs.sort()
        starts = np.flatnonzero(np.diff(pairs, prepend=-1))
        counts = np.diff(starts, append=len(pairs)).astype(np.float32)
        pairs = pairs[starts]
        rows = (pairs % (1 << ROW_BITS)).astype(np.int32)
        pairs >>= ROW_BITS
        slot_indexes = np.cumsum(np.diff(pairs, prepend=-1) != 0, dtype=np.int32) - 1
        frequencies = np.bincount(rows, counts) ** _SMOOTHING_POWER
        expected = np.bincount(slot_indexes, counts)[slot_indexes] * frequencies[rows] / frequencies.sum()
        weights = (np.log(np.maximum(counts / expected, 1)) * np.sqrt(counts)).astype(np.float16)
        # The bits of a non-negative float sort as its value does.
        order = np.argsort(slot_indexes.astype(np.int64) << 16 | ~weights.view(np.uint16), kind="stable")
        ranks = np.arange(len(order)) - np.searchsorted(slot_indexes, slot_indexes)
        kept = order[(ranks < _MAX_FILLER_COUNT) & (weights[order] > 0)]
        slot_keys = drop_repeats(pairs[kept])
        bounds = np.append(np.searchsorted(pairs[kept], slot_keys), len(kept)).astype(np.int32)
        return cls(slot_keys, bounds, rows[kept], weights[kept])

    def find_fillers(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return, for each filler of each of the slots `keys`, an index into `keys`, its row and its float32 weight."""
        starts = self.bounds[np.searchsorted(self.slot_keys, keys)]
        counts = self.bounds[np.searchsorted(self.slot_keys, keys, side="right")] - starts
        entries = expand_ranges(starts, counts)
        indexes = np.repeat(np.arange(len(keys), dtype=np.int32), counts)
        return indexes, self.filler_rows.take(entries), self.weights.take(entries).astype(np.float32)
