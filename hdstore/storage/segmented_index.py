"""An index over consecutive ids: immutable segments in cache files, and a tail in memory for the newest ids.

Within a generation, ids are never reused, so a segment stays valid as text is added. It may contain removed items,
which searches filter out. The first query that needs the index builds it. A `SegmentCodec` defines the contents.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from hdstore.errors import BusyError
from hdstore.storage.caches import Cache, CacheDirectory, SaveCache
from hdstore.storage.database import Database
from hdstore.storage.snapshot import Snapshot

Content = TypeVar("Content")


class SegmentCodec(ABC, Generic[Content]):
    """Builds, encodes and sizes the segments of one index, for one snapshot."""

    snapshot: Snapshot
    metadata: dict[str, Any]  # JSON values; a segment is current if it was built with equal ones
    max_segment_size: int  # in ids
    max_tail_size: int  # in ids
    waits_for_lock: bool  # if not, a query that finds the lock taken builds the missing segments in memory

    @abstractmethod
    def count_ids(self) -> int:
        """Return the end of the range of ids that the index covers."""

    @abstractmethod
    def build_content(self, ids: range) -> Content: ...

    def build_contents(self, id_ranges: list[range]) -> Iterator[Content]:
        """Yield the content of each range, in order."""
        return map(self.build_content, id_ranges)

    @abstractmethod
    def encode_content(self, content: Content) -> dict[str, np.ndarray]: ...

    @abstractmethod
    def decode_content(self, ids: range, arrays: dict[str, np.ndarray]) -> Content:
        """The inverse of `encode_content`. Raise `KeyError` or `ValueError` if `arrays` are invalid."""

    @abstractmethod
    def count_kept(self, stored_ranges: list[range]) -> int:
        """Return how many leading segments stay when more are built. The others are merged by building them again."""

    def accepts_outdated(self, metadata: dict[str, Any]) -> bool:
        """Return whether a segment with other `metadata` may serve queries while it is being replaced."""
        return False


@dataclass(frozen=True)
class _Segment(Generic[Content]):
    ids: range
    header: Cache  # without arrays
    content: Content


@dataclass(frozen=True)
class _LoadedSegments(Generic[Content]):
    header: Cache | None  # of the codec for which these segments are complete and current
    stored: list[_Segment[Content]]
    tail: list[_Segment[Content]]  # at most one

    def list_contents(self) -> list[Content]:
        return [segment.content for segment in self.stored + self.tail]


class SegmentedIndex(Generic[Content]):
    def __init__(self, database: Database, kind: str) -> None:
        """`kind` names the index's lock, and is the prefix of its files."""
        self._kind = kind
        self._database = database
        self._caches = CacheDirectory(database)
        self._loaded = _LoadedSegments[Content](None, [], [])  # replaced whole, so readers need no lock

    def load_contents(self, codec: SegmentCodec[Content]) -> list[Content]:
        """Return the contents of segments that cover every id, after building any that are missing."""
        loaded = self._loaded
        if loaded.header != _make_header(codec):
            loaded = self._add_tail(codec, self._load_stored(codec, loaded.stored))
            self._database.build_state.mark_used(self._kind)
        return loaded.list_contents()

    def update_files(self, codec: SegmentCodec[Content], save_cache: SaveCache, rebuild: bool) -> None:
        """Write the missing segments, or with `rebuild` all, keeping none in memory. The caller holds the lock."""
        stored_ranges = [] if rebuild else [segment.ids for segment in self._iter_valid(codec, [])]
        deque(self._build_segments(codec, stored_ranges[: codec.count_kept(stored_ranges)], save_cache), maxlen=0)
        self._loaded = _LoadedSegments(None, [], [])

    def _load_stored(self, codec: SegmentCodec[Content], loaded: list[_Segment[Content]]) -> list[_Segment[Content]]:
        """Return the segments before the tail. While another thread or process holds the lock, outdated ones serve."""
        available = list(self._iter_valid(codec, loaded, allow_outdated=True))
        if available and _are_current(codec, available) and len(_get_tail_ids(codec, available)) <= codec.max_tail_size:
            return available
        timeout = self._database.resources.timeout if codec.waits_for_lock and not available else 0
        try:
            with self._caches.lock_kind(self._kind, timeout) as save_cache:
                return self._extend_segments(codec, available, save_cache)
        except BusyError:
            if codec.waits_for_lock and not available:
                raise
        if codec.waits_for_lock:
            return available
        with self._database.build_state.record_build(self._kind):
            return self._extend_segments(codec, available, None)

    def _add_tail(self, codec: SegmentCodec[Content], stored: list[_Segment[Content]]) -> _LoadedSegments[Content]:
        header = _make_header(codec)
        ids = _get_tail_ids(codec, stored)
        is_long = len(ids) > codec.max_tail_size  # only while the lock is taken
        with (
            self._database.build_state.record_build(self._kind) if is_long else nullcontext(),
            codec.snapshot.context.get_lock(self._kind),
        ):
            tail = [segment for segment in self._loaded.tail if segment.ids == ids and _is_valid(codec, segment.header)]
            if ids and not tail:
                tail = [_Segment(ids, header, codec.build_content(ids))]
            loaded = _LoadedSegments(header if _are_current(codec, stored) else None, stored, tail)
            self._loaded = loaded
        return loaded

    def _iter_valid(
        self, codec: SegmentCodec[Content], loaded: list[_Segment[Content]], allow_outdated: bool = False
    ) -> Iterator[_Segment[Content]]:
        """Yield valid segments, from `loaded` or from files, that cover the ids from 0 without a gap."""
        valid = {segment.ids: segment for segment in loaded if _is_valid(codec, segment.header, allow_outdated)}
        id_count = codec.count_ids()
        covered_count = 0
        for ids in sorted({*valid, *self._list_file_ranges()}, key=lambda ids: (ids.start, -ids.stop)):
            is_next = ids.start == covered_count < ids.stop <= id_count
            if is_next and (segment := valid.get(ids) or self._read_segment(codec, ids, allow_outdated)):
                yield segment
                covered_count = ids.stop

    def _read_segment(self, codec: SegmentCodec[Content], ids: range, allow_outdated: bool) -> _Segment[Content] | None:
        cache = self._caches.load(self._format_name(ids), codec.snapshot)
        if cache and _is_valid(codec, cache, allow_outdated):
            with suppress(KeyError, ValueError):
                return _Segment(ids, cache._replace(arrays={}), codec.decode_content(ids, cache.arrays))
        return None

    def _extend_segments(
        self, codec: SegmentCodec[Content], loaded: list[_Segment[Content]], save_cache: SaveCache | None
    ) -> list[_Segment[Content]]:
        """Return current segments that cover every id. The files are listed again, since the lock's last holder may
        have added some."""
        stored = list(self._iter_valid(codec, loaded))
        kept = stored[: codec.count_kept([segment.ids for segment in stored])]
        return [*kept, *self._build_segments(codec, [segment.ids for segment in kept], save_cache)]

    def _build_segments(
        self, codec: SegmentCodec[Content], kept_ranges: list[range], save_cache: SaveCache | None
    ) -> Iterator[_Segment[Content]]:
        """Yield the segments that follow `kept_ranges`. With `save_cache`, save them and delete superseded files."""
        header = _make_header(codec)
        size = codec.max_segment_size
        missing_ids = range(kept_ranges[-1].stop if kept_ranges else 0, codec.count_ids())
        new_ranges = [missing_ids[start : start + size] for start in range(0, len(missing_ids), size)]
        for ids, content in zip(new_ranges, codec.build_contents(new_ranges), strict=True):
            if save_cache:
                save_cache(self._format_name(ids), header._replace(arrays=codec.encode_content(content)))
            yield _Segment(ids, header, content)
        if save_cache:
            for ids in set(self._list_file_ranges()) - {*kept_ranges, *new_ranges}:
                if ids.start < missing_ids.stop:  # a later file may belong to a newer commit
                    self._caches.delete(self._format_name(ids))

    def _format_name(self, ids: range) -> str:
        return f"{self._kind}-{ids.start}-{ids.stop}"

    def _list_file_ranges(self) -> list[range]:
        fields = (name.split("-")[1:] for name in self._caches.list_names(f"{self._kind}-"))
        return [range(*map(int, bounds)) for bounds in fields if len(bounds) == 2 and all(map(str.isdecimal, bounds))]


def _make_header(codec: SegmentCodec[Content]) -> Cache:
    return Cache(codec.snapshot.commit, codec.metadata, {}, codec.snapshot.generation)


def _is_valid(codec: SegmentCodec[Content], header: Cache, allow_outdated: bool = False) -> bool:
    if header.generation != codec.snapshot.generation or not codec.snapshot.descends_from(header.commit):
        return False
    return header.metadata == codec.metadata or (allow_outdated and codec.accepts_outdated(header.metadata))


def _are_current(codec: SegmentCodec[Content], segments: list[_Segment[Content]]) -> bool:
    return all(segment.header.metadata == codec.metadata for segment in segments)


def _get_tail_ids(codec: SegmentCodec[Content], stored: list[_Segment[Content]]) -> range:
    return range(stored[-1].ids.stop if stored else 0, codec.count_ids())
