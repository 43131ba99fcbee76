"""The FAISS index of sentence vectors: immutable segments on disk, and a tail in memory for the newest sentences.

A segment covers a range of token ids. It only yields a shortlist, whose vectors are then computed exactly from the
token columns. It may contain removed sentences, which searches filter out.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.embeddings.builds import SENTENCES_KIND
from hdstore.embeddings.locking import lock_cache_kind
from hdstore.embeddings.sentence_encoder import SentenceEncoder
from hdstore.embeddings.sentence_segment import SentenceSegment, split_sentences
from hdstore.embeddings.table import select_best
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.errors import BusyError
from hdstore.storage.caches import CacheDirectory, SaveCache
from hdstore.storage.database import Database
from hdstore.storage.state import Commit

_MAX_TAIL_TOKENS = 1 << 12
_MAX_MERGED_TOKENS = 1 << 18  # merging encodes the sentences again, within a query
_SEGMENT_TOKENS = 1 << 23
_SCORE_TOLERANCE = 0.7  # about 2 standard errors of a two-bit score, times the square root of the dimensions


class _LoadedIndex(NamedTuple):
    key: tuple[Commit, str, str] | None  # a commit, its generation and a thesaurus version
    stored: list[SentenceSegment]
    tail: list[SentenceSegment]


def _format_name(token_ids: range) -> str:
    return f"{SENTENCES_KIND}-{token_ids.start}-{token_ids.stop}"


def _get_stop(segments: list[SentenceSegment]) -> int:
    return segments[-1].token_ids.stop if segments else 0


class SentenceIndex:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._caches = CacheDirectory(database)
        self._loaded = _LoadedIndex(None, [], [])  # replaced whole, so threads need no lock

    def search(
        self, thesaurus: Thesaurus, vector: np.ndarray, count: int, within: TokenRanges | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids and cosines of the nearest sentences, best first."""
        corpus = thesaurus.corpus
        ranges = corpus.live_ranges if within is None else within
        parts = [part.search(vector, count, ranges) for part in self._get_segments(thesaurus)]
        if not sum(len(ids) for ids, _ in parts):
            return np.zeros(0, np.int64), np.zeros(0, np.float32)
        ids, scores = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(-scores)[: 4 * count + 20]
        min_score = scores[order[:count][-1]] - _SCORE_TOLERANCE / len(vector) ** 0.5
        ids = np.sort(ids[order[scores[order] >= min_score]])
        encoder = SentenceEncoder(thesaurus)
        cosines = [np.einsum("sd,d->s", encoder.encode_stored(job), vector) for job in split_sentences(corpus, ids)]
        (ids,), (scores,) = select_best(ids[None], np.concatenate(cosines)[None], count)
        return ids, scores

    def update_segments(self, thesaurus: Thesaurus, save_cache: SaveCache, rebuild: bool = False) -> None:
        """Write the missing segments, or with `rebuild` all of them. The caller holds the lock."""
        stored = [] if rebuild else self._load_segments(thesaurus, [], False)
        self._loaded = _LoadedIndex(None, self._extend_segments(thesaurus, stored, save_cache), [])

    def _get_segments(self, thesaurus: Thesaurus) -> list[SentenceSegment]:
        loaded_key, stored, tail = self._loaded
        corpus = thesaurus.corpus
        key = corpus.snapshot.commit, corpus.snapshot.generation, thesaurus.version
        if loaded_key == key:
            return stored + tail
        stored = self._get_stored_segments(thesaurus, stored)
        with corpus.snapshot.context.get_lock(SENTENCES_KIND):
            if (loaded := self._loaded).key == key:
                return loaded.stored + loaded.tail
            tail_ids = range(_get_stop(stored), len(corpus.tokens))
            tail = [SentenceSegment.build(thesaurus, tail_ids)] if tail_ids else []
            is_current = all(segment.version == thesaurus.version for segment in stored)
            self._loaded = _LoadedIndex(key if is_current else None, stored, tail)
        return stored + tail

    def _get_stored_segments(self, thesaurus: Thesaurus, loaded: list[SentenceSegment]) -> list[SentenceSegment]:
        """While another thread or process updates the index, segments of an earlier thesaurus serve."""
        corpus = thesaurus.corpus
        available = self._load_segments(thesaurus, loaded, True)
        is_current = all(segment.version == thesaurus.version for segment in available)
        if available and is_current and len(corpus.tokens) - _get_stop(available) <= _MAX_TAIL_TOKENS:
            return available
        try:
            timeout = 0 if available else corpus.resources.timeout
            with lock_cache_kind(self._database, SENTENCES_KIND, timeout, required=False) as save_cache:
                return self._extend_segments(thesaurus, self._load_segments(thesaurus, available, False), save_cache)
        except BusyError:
            if not available:
                raise
            return available

    def _list_files(self) -> list[range]:
        fields = (name.split("-")[1:] for name in self._caches.list_names(f"{SENTENCES_KIND}-"))
        return [range(*map(int, bounds)) for bounds in fields if len(bounds) == 2 and all(map(str.isdecimal, bounds))]

    def _load_segments(
        self, thesaurus: Thesaurus, loaded: list[SentenceSegment], any_version: bool
    ) -> list[SentenceSegment]:
        """Return valid segments, from `loaded` or from files, that cover the token ids from 0 without a gap."""
        corpus = thesaurus.corpus
        segments = list[SentenceSegment]()
        valid = {segment.token_ids: segment for segment in loaded if segment.is_valid(thesaurus, any_version)}
        for token_ids in sorted({*valid, *self._list_files()}, key=lambda ids: (ids.start, -ids.stop)):
            if token_ids.start == _get_stop(segments) < token_ids.stop <= len(corpus.tokens):
                segment = valid.get(token_ids) or self._read_segment(corpus, token_ids)
                if segment and segment.is_valid(thesaurus, any_version):
                    segments.append(segment)
        return segments

    def _read_segment(self, corpus: Corpus, token_ids: range) -> SentenceSegment | None:
        return SentenceSegment.from_cache(token_ids, self._caches.load(_format_name(token_ids), corpus.snapshot))

    def _extend_segments(
        self, thesaurus: Thesaurus, segments: list[SentenceSegment], save_cache: SaveCache
    ) -> list[SentenceSegment]:
        """Build and save the segments that follow `segments`, absorbing earlier ones that are no larger."""
        segments = list(segments)
        stop = len(thesaurus.corpus.tokens)
        while segments and len(segments[-1].token_ids) <= stop - _get_stop(segments):
            if stop - segments[-1].token_ids.start > _MAX_MERGED_TOKENS:
                break
            segments.pop()
        for start in range(_get_stop(segments), stop, _SEGMENT_TOKENS):
            segments.append(SentenceSegment.build(thesaurus, range(start, min(start + _SEGMENT_TOKENS, stop))))
            save_cache(_format_name(segments[-1].token_ids), segments[-1].to_cache())
        for token_ids in set(self._list_files()) - {segment.token_ids for segment in segments}:
            if token_ids.start < stop:
                self._caches.delete(_format_name(token_ids))
        return segments
