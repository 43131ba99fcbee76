"""Postings: for each token type and each dependency relation, the ids of its tokens.

The postings file is a sequence of runs, each an inverted index of one range of token ids. For each indexed column, a
run has its sorted keys, the bounds of each key's postings, and the postings as offsets from the range's start, all
uint32. The newest tokens, fewer than `MIN_RUN_TOKENS`, are in no run; queries scan them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hdstore.arrays import expand_ranges, factorize_ids
from hdstore.jit import kernel, run_kernel
from hdstore.resources import Resources
from hdstore.storage.checked_array import CheckedArray
from hdstore.storage.snapshot import Snapshot

POSTINGS_DTYPE = np.dtype("<u4")
INDEXED_COLUMNS = ("type", "deprel")
MIN_RUN_TOKENS = 1 << 14
_MERGE_FACTOR = 16
_MAX_MERGED_TOKENS = 1 << 23
_BYTES_PER_TOKEN = 50  # while a run is built
_MAX_SLICED_KEYS = 8
_COPYING_COST = 0.1  # of one posting, in tokens scanned
_SORTING_COST = 6
_KEY_COST = 20  # of looking up one key in one run


class Run(NamedTuple):
    start: int  # token ids
    stop: int
    offset: int  # in the postings file, in elements
    type_key_count: int
    deprel_key_count: int


def list_runs(snapshot: Snapshot) -> list[Run]:
    return [Run(*row) for row in snapshot.state.manifests.get("postings", [])]


def count_kept_runs(runs: Sequence[Run], token_count: int, resources: Resources) -> int | None:
    """Return how many runs stay when a new run is built from the end of those to `token_count`; None for no new run.

    Small runs are merged `_MERGE_FACTOR` at a time on two levels, so a token is indexed at most three times.
    """
    if token_count - (runs[-1].stop if runs else 0) < MIN_RUN_TOKENS:
        return None
    kept_count = len(runs)
    max_merged_size = min(resources.get_budget("postings_run") // _BYTES_PER_TOKEN, _MAX_MERGED_TOKENS)
    for max_size in (MIN_RUN_TOKENS * _MERGE_FACTOR, MIN_RUN_TOKENS * _MERGE_FACTOR**2):
        first = kept_count
        while first and runs[first - 1].stop - runs[first - 1].start < max_size:
            first -= 1
        if kept_count - first + 1 >= _MERGE_FACTOR and token_count - runs[first].start <= max_merged_size:
            kept_count = first
    return kept_count


def build_run(start: int, offset: int, columns: Sequence[np.ndarray]) -> tuple[Run, np.ndarray]:
    """Index the values of `INDEXED_COLUMNS` for the tokens from `start`. Return the run and its elements."""
    parts = []
    key_counts = []
    for values in columns:
        keys, indexes = factorize_ids(values)
        bounds, positions = group_indexes(indexes, len(keys))
        parts += [keys.astype(POSTINGS_DTYPE), bounds.astype(POSTINGS_DTYPE), positions.view(np.uint32)]
        key_counts.append(len(keys))
    return Run(start, start + len(columns[0]), offset, *key_counts), np.concatenate(parts, dtype=POSTINGS_DTYPE)


def estimate_search_cost(key_count: int, posting_count: float, selected_fraction: float) -> float:
    """Return the cost of `search_run` in tokens scanned; its interval is `selected_fraction` of the run."""
    if key_count > _MAX_SLICED_KEYS:
        return posting_count * _SORTING_COST + key_count * _KEY_COST
    return posting_count * (_COPYING_COST + selected_fraction * (_SORTING_COST if key_count > 1 else 1))


def search_run(postings: CheckedArray, run: Run, column: str, keys: np.ndarray, start: int, stop: int) -> np.ndarray:
    """Return the sorted ids of the run's tokens from `start` to `stop` whose `column` is in the distinct `keys`."""
    offset = run.offset
    key_count = run.type_key_count
    if column == "deprel":
        offset = offset + 2 * key_count + 1 + run.stop - run.start
        key_count = run.deprel_key_count
    indexes = postings.search_sorted(offset, offset + key_count, keys.astype(POSTINGS_DTYPE))
    bounds = postings.take(np.concatenate([indexes, indexes + 1]) + offset + key_count).astype(np.int64)
    lows, highs = bounds.reshape(2, -1) + offset + 2 * key_count + 1
    interval = np.array([start - run.start, stop - run.start], POSTINGS_DTYPE)

    def clip_positions(positions: np.ndarray) -> np.ndarray:
        return positions[slice(*positions.searchsorted(interval))]

    if 0 < len(lows) <= _MAX_SLICED_KEYS:
        positions = np.concatenate(list(map(clip_positions, map(postings.read, lows.tolist(), highs.tolist()))))
    else:
        positions = postings.take(expand_ranges(lows, highs - lows))
    if len(lows) > 1:
        positions.sort()
    return clip_positions(positions).astype(np.int64) + run.start


def group_indexes(groups: np.ndarray, group_count: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable counting sort of int32 `groups`: group g has the int32 `indexes[bounds[g]:bounds[g + 1]]`."""
    bounds = np.append(0, np.cumsum(np.bincount(groups, minlength=group_count)))
    indexes = np.empty(len(groups), np.int32)
    run_kernel(_scatter_indexes, 3 * len(groups), groups, bounds.copy(), indexes)
    return bounds, indexes


@kernel
def _scatter_indexes(groups: Any, cursors: Any, indexes: Any) -> None:
    for index in range(len(groups)):
        group = groups[index]
        indexes[cursors[group]] = index
        cursors[group] += 1
