"""A segment of the word index: the environment vectors of a range of word ids, at one bit per dimension."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hdstore.algebra import hash_symbols, unpack_signs
from hdstore.settings import Settings
from hdstore.storage.caches import Cache
from hdstore.storage.state import Commit
from hdstore.vectors.fast_scan import FAISS_VERSION, FastScanIndex

_SLICE_BYTES = 2048  # FAISS accumulates in 16 bits, so longer vectors are scanned in slices
_SIGN_PATTERNS = unpack_signs(np.arange(16, dtype=np.uint8)[:, None])[:, :4]


def _list_slices(settings: Settings) -> list[slice]:
    size = settings.dim // 8
    return [slice(start, min(start + _SLICE_BYTES, size)) for start in range(0, size, _SLICE_BYTES)]


def _make_centroids(part: slice) -> np.ndarray:
    """With the 16 sign patterns as centroids, the packed bits are the codes, and the quantization is lossless."""
    return np.broadcast_to(_SIGN_PATTERNS, (2 * (part.stop - part.start), 16, 4))


@dataclass(frozen=True)
class IndexSegment:
    word_ids: range
    commit: Commit
    generation: str | None
    indexes: list[tuple[slice, FastScanIndex]]

    @classmethod
    def build(
        cls, settings: Settings, word_ids: range, commit: Commit, generation: str, words: list[str]
    ) -> IndexSegment:
        bits = hash_symbols(settings, "word", words)
        indexes = [(part, FastScanIndex.build(_make_centroids(part), bits[:, part])) for part in _list_slices(settings)]
        return cls(word_ids, commit, generation, indexes)

    @classmethod
    def from_cache(cls, settings: Settings, word_ids: range, cache: Cache | None) -> IndexSegment | None:
        if cache and cache.facts.get("faiss") == FAISS_VERSION:
            with suppress(KeyError, ValueError):
                codes = cache.arrays["codes"]
                indexes = []
                row_count = len(codes) // (settings.dim // 8)
                for part in _list_slices(settings):
                    packed = codes[part.start * row_count : part.stop * row_count]
                    indexes.append((part, FastScanIndex.restore(_make_centroids(part), packed, len(word_ids))))
                return cls(word_ids, cache.commit, cache.generation, indexes)
        return None

    def to_cache(self) -> Cache:
        codes = np.concatenate([index.get_packed_codes() for _, index in self.indexes])
        return Cache(self.commit, {"faiss": FAISS_VERSION}, {"codes": codes}, self.generation)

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
