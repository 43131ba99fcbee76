"""The index of environment vectors: immutable segments on disk, and a tail in memory for the newest words.

Within a generation, word ids are never reused and a word's environment vector never changes, so a segment never goes
stale. It may contain removed words, which searches filter out. The index is built by the first query that needs it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from hdstore.algebra import hash_symbols
from hdstore.arrays import batch_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.storage.caches import CacheDirectory, SaveCache
from hdstore.storage.database import Database
from hdstore.storage.state import Commit
from hdstore.vectors.fast_scan import search_with_rescoring
from hdstore.vectors.index_segment import IndexSegment

_KIND = "words"
_MAX_TAIL_WORDS = 1024
_SEGMENT_BYTES = 20 << 20
_MAX_SMALL_SEGMENTS = 16
_RESCORED_DIMENSIONS = 1 << 17  # at a time


class _LoadedIndex(NamedTuple):
    commit: Commit | None
    stored: list[IndexSegment]
    tail: list[IndexSegment]


def _format_name(word_ids: range) -> str:
    return f"{_KIND}-{word_ids.start}-{word_ids.stop}"


class WordIndex:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._caches = CacheDirectory(database)
        self._settings = database.settings
        self._resources = database.resources
        self._segment_size = min(8 * _SEGMENT_BYTES // database.settings.dim, 1 << 16)
        self._loaded = _LoadedIndex(None, [], [])  # replaced whole, so threads need no lock

    def find_nearest(
        self, corpus: Corpus, vector: np.ndarray, count: int, excluded_ids: Collection[int] = ()
    ) -> list[tuple[str, float]]:
        """Return the words whose environment vectors have the greatest inner products with `vector`, over `dim`."""
        segments = self._get_segments(corpus)
        vector = vector.astype(np.float64)
        counts = corpus.count_values("word")

        def rescore_shortlist(shortlist_size: int) -> list[tuple[str, float]]:
            results = self._resources.map(lambda segment: segment.search(vector, shortlist_size), segments)
            ids, scores = map(np.concatenate, zip(*results, strict=True))
            ids = ids[np.argsort(-scores)[:shortlist_size]]
            words = corpus.get_strings("word").get_texts(ids[(counts[ids] > 0) & ~np.isin(ids, list(excluded_ids))])
            return sorted(
                zip(words, self._score_exactly(words, vector), strict=True), key=lambda row: (-row[1], row[0])
            )

        return search_with_rescoring(count, len(counts), 3 * count + 66, rescore_shortlist, count + 40)

    def save_segments(self, rebuild: bool) -> None:
        """Write the missing segments, or with `rebuild` all of them. Raise `StoreError` if that fails."""
        with (
            self._caches.lock_kind(_KIND, self._resources.timeout, required=True) as save_cache,
            self._database.read_snapshot() as snapshot,
        ):
            corpus = Corpus(snapshot)
            stored_ids = [] if rebuild else [segment.word_ids for segment in self._iter_segments(corpus, [])]
            deque(self._build_segments(corpus, stored_ids[: self._count_kept(stored_ids)], save_cache), maxlen=0)
        self._loaded = _LoadedIndex(None, [], [])

    def _score_exactly(self, words: list[str], vector: np.ndarray) -> list[float]:
        scores = []
        dim = self._settings.dim
        for group in batch_by_size(words, lambda word: dim, _RESCORED_DIMENSIONS):
            bits = np.unpackbits(hash_symbols(self._settings, "word", group), axis=1, bitorder="little")
            scores += ((vector.sum() - 2 * np.einsum("wd,d->w", bits, vector)) / dim).tolist()
        return scores

    def _get_segments(self, corpus: Corpus) -> list[IndexSegment]:
        commit, stored, tail = self._loaded
        if commit != corpus.snapshot.commit:
            stored = list(self._iter_segments(corpus, stored))
            tail_ids = range(stored[-1].word_ids.stop if stored else 0, corpus.lexicon.count_ids("word"))
            if len(tail_ids) >= _MAX_TAIL_WORDS or not stored:
                stored = stored[: self._count_kept([segment.word_ids for segment in stored])]
                tail = []
                with self._caches.lock_kind(_KIND, 0) as save_cache:
                    stored += self._build_segments(corpus, [segment.word_ids for segment in stored], save_cache)
            elif not (tail and tail[0].word_ids == tail_ids and self._is_valid(corpus, tail[0])):
                tail = [self._build_segment(corpus, tail_ids)] if tail_ids else []
            self._loaded = _LoadedIndex(corpus.snapshot.commit, stored, tail)
        return stored + tail

    def _is_valid(self, corpus: Corpus, segment: IndexSegment) -> bool:
        return segment.generation == corpus.snapshot.generation and corpus.snapshot.descends_from(segment.commit)

    def _build_segment(self, corpus: Corpus, word_ids: range) -> IndexSegment:
        words = corpus.get_strings("word").get_texts(word_ids)
        snapshot = corpus.snapshot
        return IndexSegment.build(self._settings, word_ids, snapshot.commit, snapshot.generation, words)

    def _list_files(self) -> list[range]:
        fields = (name.split("-")[1:] for name in self._caches.list_names(f"{_KIND}-"))
        return [range(*map(int, bounds)) for bounds in fields if len(bounds) == 2 and all(map(str.isdecimal, bounds))]

    def _iter_segments(self, corpus: Corpus, loaded: list[IndexSegment]) -> Iterator[IndexSegment]:
        """Yield valid segments, from `loaded` or from files, that cover the ids from 0 without a gap."""
        valid = {segment.word_ids: segment for segment in loaded if self._is_valid(corpus, segment)}
        covered_count = 0
        for word_ids in sorted({*valid, *self._list_files()}, key=lambda ids: (ids.start, -ids.stop)):
            if word_ids.start == covered_count < word_ids.stop <= corpus.lexicon.count_ids("word"):
                cache = None if word_ids in valid else self._caches.load(_format_name(word_ids), corpus.snapshot)
                if segment := valid.get(word_ids) or IndexSegment.from_cache(self._settings, word_ids, cache):
                    yield segment
                    covered_count = word_ids.stop

    def _count_kept(self, stored_ids: list[range]) -> int:
        """Return how many segments stay when more are built. Too many small ones are merged by building them again."""
        small = [index for index, word_ids in enumerate(stored_ids) if len(word_ids) < self._segment_size // 2]
        return small[0] if len(small) >= _MAX_SMALL_SEGMENTS else len(stored_ids)

    def _build_segments(self, corpus: Corpus, kept_ids: list[range], save_cache: SaveCache) -> Iterator[IndexSegment]:
        """Build, save and yield the segments that follow those of `kept_ids`. Then delete the superseded files."""
        ids = range(kept_ids[-1].stop if kept_ids else 0, corpus.lexicon.count_ids("word"))
        new_ids = [ids[start : start + self._segment_size] for start in range(0, len(ids), self._segment_size)]
        with self._resources.progress.task("Indexing words", len(ids)) as advance:

            def build_and_save(word_ids: range) -> IndexSegment:
                segment = self._build_segment(corpus, word_ids)
                save_cache(_format_name(word_ids), segment.to_cache())
                advance(len(word_ids))
                return segment

            yield from self._resources.map(build_and_save, new_ids)
        for word_ids in set(self._list_files()) - {*kept_ids, *new_ids}:
            if word_ids.start < ids.stop:
                self._caches.delete(_format_name(word_ids))
