"""The index of environment vectors, at one bit per dimension. A segment covers a range of word ids."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from hdstore.algebra import hash_symbols, unpack_signs
from hdstore.arrays import batch_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.settings import Settings
from hdstore.storage.caches import CacheDirectory
from hdstore.storage.database import Database
from hdstore.storage.segmented_index import SegmentCodec, SegmentedIndex
from hdstore.vectors.fast_scan import FAISS_VERSION, FastScanIndex, search_with_rescoring

_KIND = "words"
_MAX_TAIL_WORDS = 1024
_SEGMENT_BYTES = 20 << 20
_MAX_SEGMENT_WORDS = 1 << 16
_MAX_SMALL_SEGMENTS = 16
_RESCORED_DIMENSIONS = 1 << 17  # at a time
_SLICE_BYTES = 2048  # FAISS accumulates in 16 bits, so longer vectors are scanned in slices
_SIGN_PATTERNS = unpack_signs(np.arange(16, dtype=np.uint8)[:, None])[:, :4]


class WordIndex:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._settings = database.settings
        self._resources = database.resources
        self._segments = SegmentedIndex[_WordSegment](database, _KIND)

    def find_nearest(
        self, corpus: Corpus, vector: np.ndarray, count: int, excluded_ids: Collection[int] = ()
    ) -> list[tuple[str, float]]:
        """Return the words whose environment vectors have the greatest inner products with `vector`, over `dim`."""
        segments = self._segments.load_contents(_WordCodec(corpus))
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
            CacheDirectory(self._database).lock_kind(_KIND, self._resources.timeout, required=True) as save_cache,
            self._database.read_snapshot() as snapshot,
        ):
            self._segments.update_files(_WordCodec(Corpus(snapshot)), save_cache, rebuild)

    def _score_exactly(self, words: list[str], vector: np.ndarray) -> list[float]:
        scores = []
        dim = self._settings.dim
        for group in batch_by_size(words, lambda word: dim, _RESCORED_DIMENSIONS):
            bits = np.unpackbits(hash_symbols(self._settings, "word", group), axis=1, bitorder="little")
            scores += ((vector.sum() - 2 * np.einsum("wd,d->w", bits, vector)) / dim).tolist()
        return scores


class _WordSegment(NamedTuple):
    word_ids: range
    indexes: list[tuple[slice, FastScanIndex]]  # one for each slice of a vector's bytes

    def search(self, vector: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return at least the best `count` word ids, with coarse scores."""
        if len(self.indexes) == 1:
            rows, scores = self.indexes[0][1].search(vector, count)
            return rows + self.word_ids.start, scores
        totals = np.zeros(len(self.word_ids))
        for part, index in self.indexes:
            rows, scores = index.search(vector[8 * part.start : 8 * part.stop], len(totals))
            totals[rows] += scores
        return np.arange(self.word_ids.start, self.word_ids.stop), totals


class _WordCodec(SegmentCodec[_WordSegment]):
    waits_for_lock = False  # hashing the words again is about as fast as waiting

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._settings = corpus.settings
        self.snapshot = corpus.snapshot
        self.metadata = {"faiss": FAISS_VERSION}
        self.max_segment_size = min(8 * _SEGMENT_BYTES // corpus.settings.dim, _MAX_SEGMENT_WORDS)
        self.max_tail_size = _MAX_TAIL_WORDS

    def count_ids(self) -> int:
        return self._corpus.lexicon.count_ids("word")

    def build_content(self, ids: range) -> _WordSegment:
        bits = hash_symbols(self._settings, "word", self._corpus.get_strings("word").get_texts(ids))
        parts = _list_slices(self._settings)
        return _WordSegment(ids, [(part, FastScanIndex.build(_make_centroids(part), bits[:, part])) for part in parts])

    def build_contents(self, id_ranges: list[range]) -> Iterator[_WordSegment]:
        resources = self._corpus.resources
        with resources.progress.task("Indexing words", sum(map(len, id_ranges))) as advance:
            for segment in resources.map(self.build_content, id_ranges):
                advance(len(segment.word_ids))
                yield segment

    def encode_content(self, content: _WordSegment) -> dict[str, np.ndarray]:
        return {"codes": np.concatenate([index.get_packed_codes() for _, index in content.indexes])}

    def decode_content(self, ids: range, arrays: dict[str, np.ndarray]) -> _WordSegment:
        codes = arrays["codes"]
        row_count = len(codes) // (self._settings.dim // 8)
        indexes = []
        for part in _list_slices(self._settings):
            packed = codes[part.start * row_count : part.stop * row_count]
            indexes.append((part, FastScanIndex.restore(_make_centroids(part), packed, len(ids))))
        return _WordSegment(ids, indexes)

    def count_kept(self, stored_ranges: list[range]) -> int:
        """Merge from the first small segment on, once there are `_MAX_SMALL_SEGMENTS`."""
        small = [index for index, ids in enumerate(stored_ranges) if len(ids) < self.max_segment_size // 2]
        return small[0] if len(small) >= _MAX_SMALL_SEGMENTS else len(stored_ranges)


def _list_slices(settings: Settings) -> list[slice]:
    size = settings.dim // 8
    return [slice(start, min(start + _SLICE_BYTES, size)) for start in range(0, size, _SLICE_BYTES)]


def _make_centroids(part: slice) -> np.ndarray:
    """With the 16 sign patterns as centroids, the packed bits are the codes, and the quantization is lossless."""
    return np.broadcast_to(_SIGN_PATTERNS, (2 * (part.stop - part.start), 16, 4))
