"""Extents: which token ids hold which part of which source."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hdstore.arrays import expand_ranges
from hdstore.corpus.ranges import TokenRanges
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.tables import Table
from hdstore.storage.transaction import Transaction

_OFFSET_BITS = 36
_MEMO_KEY = "extent_map"


class Extent(NamedTuple):
    """Consecutive token ids that hold the source's tokens from `token_offset` on."""

    first_token: int
    token_count: int
    source_id: int
    token_offset: int


class SourceSpan(NamedTuple):
    """Consecutive offsets of a source."""

    source_id: int
    token_offset: int
    token_count: int


EXTENTS = Table("extents", Extent, cached=True)


class ExtentMap:
    """Converts between token ids and (source id, token offset) pairs. Within a source, the two have the same order."""

    def __init__(self, rows: np.ndarray) -> None:
        """`rows` has the int64 fields of `Extent`, sorted by the first."""
        self.rows = rows
        self.starts, token_counts, self.source_ids, self._token_offsets = np.ascontiguousarray(rows.T)
        self.stops = self.starts + token_counts

    @cached_property
    def live_ranges(self) -> TokenRanges:
        return TokenRanges.from_sorted(self.starts, self.stops)

    def get_source_ranges(self, source_ids: Iterable[int]) -> TokenRanges:
        is_selected = np.isin(self.source_ids, list(source_ids))
        return TokenRanges.from_sorted(self.starts[is_selected], self.stops[is_selected])

    def locate_tokens(self, token_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the source id of each live token, and its offset in that source."""
        indexes = np.searchsorted(self.starts, token_ids, side="right") - 1
        return self.source_ids[indexes], token_ids - self.starts[indexes] + self._token_offsets[indexes]

    def map_spans(self, spans: Sequence[Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the ranges of token ids that hold spans, in their order: the span's index, the start and the stop.

        A span is a tuple that begins with the fields of `SourceSpan`.
        """
        source_ids, offsets, counts = np.array([span[:3] for span in spans], np.int64).reshape(-1, 3).T
        order, extent_starts, extent_stops = self._source_order
        lows = source_ids << _OFFSET_BITS | offsets
        highs = lows + counts
        firsts = np.searchsorted(extent_stops, lows, side="right")
        extent_counts = np.searchsorted(extent_starts, highs) - firsts
        span_indexes = np.repeat(np.arange(len(lows)), extent_counts)
        indexes = expand_ranges(firsts, extent_counts)
        shifts = self.starts[order[indexes]] - extent_starts[indexes]
        starts = np.maximum(lows[span_indexes], extent_starts[indexes]) + shifts
        stops = np.minimum(highs[span_indexes], extent_stops[indexes]) + shifts
        return span_indexes, starts, stops

    def list_token_ids(self, spans: Sequence[Any]) -> np.ndarray:
        """Return the token ids of the spans, concatenated."""
        _, starts, stops = self.map_spans(spans)
        return expand_ranges(starts, stops - starts)

    def get_span_ranges(self, spans: Sequence[Any]) -> TokenRanges:
        """The spans must not overlap."""
        return TokenRanges(*self.map_spans(spans)[1:])

    def renumber_sources(self, new_ids: Mapping[int, int]) -> ExtentMap:
        """Return the map of the sources in `new_ids`, under their new ids and without holes in their offsets."""
        token_counts = dict.fromkeys(new_ids, 0)
        extents = []
        for first_token, token_count, source_id, _ in self.rows.tolist():
            if source_id in new_ids:
                extents.append(Extent(first_token, token_count, new_ids[source_id], token_counts[source_id]))
                token_counts[source_id] += token_count
        return ExtentMap(_stack_extents(extents))

    @cached_property
    def _source_order(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The extents' order by source and offset, and in that order their bounds as source id and offset in one."""
        keys = self.source_ids << _OFFSET_BITS | self._token_offsets
        order = np.argsort(keys, kind="stable")
        return order, keys[order], (keys + self.stops - self.starts)[order]


def load_extents(snapshot: Snapshot) -> ExtentMap:
    """The map is kept with the table's digest, so a writer's own changes cost no read."""
    digest = snapshot.state.table_digests.get(EXTENTS.name, 0)
    cached_digest, extents = snapshot.context.memo.get(_MEMO_KEY, (None, None))
    if cached_digest != digest:
        extents = ExtentMap(_stack_extents(sorted(snapshot.read_table(EXTENTS).values())))
        snapshot.context.memo[_MEMO_KEY] = digest, extents
    return extents


def append_extents(transaction: Transaction, first_token: int, spans: Iterable[SourceSpan]) -> None:
    """Record that the token ids from `first_token` on hold `spans`."""
    old = load_extents(transaction)
    extents = list(map(Extent._make, old.rows[-1:].tolist()))
    for source_id, token_offset, token_count in spans:
        last = extents[-1] if extents else Extent(0, 0, -1, 0)
        end = last.source_id, last.first_token + last.token_count, last.token_offset + last.token_count
        if end == (source_id, first_token, token_offset):
            extents[-1] = last._replace(token_count=last.token_count + token_count)
        else:
            extents.append(Extent(first_token, token_count, source_id, token_offset))
        first_token += token_count
    transaction.save_rows(EXTENTS, extents)
    _keep_map(transaction, np.concatenate([old.rows[:-1], _stack_extents(extents)]))


def remove_extents(transaction: Transaction, ranges: TokenRanges) -> None:
    """Cut live token ids out of the extents."""
    old = load_extents(transaction)
    firsts = np.searchsorted(old.stops, ranges.starts, side="right")
    indexes = np.unique(expand_ranges(firsts, np.searchsorted(old.starts, ranges.stops) - firsts))
    removed = list(map(Extent._make, old.rows[indexes].tolist()))
    remainders = []
    for extent in removed:
        cuts = ranges.clip(extent.first_token, extent.first_token + extent.token_count)
        starts = [extent.first_token, *cuts.stops.tolist()]
        stops = [*cuts.starts.tolist(), extent.first_token + extent.token_count]
        remainders += [
            Extent(start, stop - start, extent.source_id, extent.token_offset + start - extent.first_token)
            for start, stop in zip(starts, stops, strict=True)
            if stop > start
        ]
    transaction.delete_rows(EXTENTS, removed)
    transaction.save_rows(EXTENTS, remainders)
    kept = np.delete(old.rows, indexes, axis=0)
    added = _stack_extents(remainders)
    _keep_map(transaction, np.insert(kept, np.searchsorted(kept[:, 0], added[:, 0]), added, axis=0))


def _stack_extents(extents: Sequence[Extent]) -> np.ndarray:
    return np.array(extents, np.int64).reshape(-1, len(Extent._fields))


def _keep_map(transaction: Transaction, rows: np.ndarray) -> None:
    transaction.context.memo[_MEMO_KEY] = transaction.state.table_digests.get(EXTENTS.name, 0), ExtentMap(rows)
