"""One segment of the sentence index: the quantized vectors of the sentences that start in a range of token ids."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hdstore.arrays import slice_blocks, slice_by_size
from hdstore.corpus.corpus import WINDOW_TOKENS, Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.embeddings.quantizer import build_index, encode_vectors, load_index, score_codes
from hdstore.embeddings.sentence_encoder import SentenceEncoder
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.storage.caches import Cache
from hdstore.storage.state import Commit

if TYPE_CHECKING:
    from hdstore.vectors.fast_scan import FastScanIndex

_RECIPE = 3  # a file of another recipe is ignored
_ARRAY_NAMES = ("sentence_ids", "center", "codes", "signs")
_TOKENS_PER_JOB = 1 << 13
_CENTER_SAMPLE_SIZE = 256
_CANDIDATES_PER_RESULT = 15
_EXTRA_CANDIDATES = 100


def split_sentences(corpus: Corpus, sentence_ids: np.ndarray) -> list[np.ndarray]:
    """Split sentences into jobs that are small enough to encode at once."""
    lengths = corpus.get_column("length", sentence_ids).astype(np.int64)
    return [sentence_ids[part] for part in slice_by_size(lengths, _TOKENS_PER_JOB)]


@dataclass(frozen=True)
class SentenceSegment:
    token_ids: range
    commit: Commit
    generation: str
    version: str  # of the thesaurus
    sentence_ids: np.ndarray
    center: np.ndarray  # subtracted from the vectors before quantization
    codes: np.ndarray  # two bits per dimension, for ranking the candidates
    index: FastScanIndex  # one bit per dimension, for finding them

    @classmethod
    def build(cls, thesaurus: Thesaurus, token_ids: range) -> SentenceSegment:
        corpus = thesaurus.corpus
        encoder = SentenceEncoder(thesaurus)
        dimensions = thesaurus.dimensions
        sentence_ids = find_sentence_ids(corpus, token_ids)
        center = np.zeros(dimensions, np.float32)
        if len(sentence_ids) > 4 * _CENTER_SAMPLE_SIZE:
            sample = sentence_ids[:: len(sentence_ids) // _CENTER_SAMPLE_SIZE]
            center = np.concatenate(list(map(encoder.encode_stored, split_sentences(corpus, sample)))).mean(axis=0)

        def encode_job(job: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            vectors = encoder.encode_stored(job) - center
            return encode_vectors(vectors, 1), encode_vectors(vectors, 2)

        signs, codes = (np.empty((len(sentence_ids), dimensions // size), np.uint8) for size in (8, 4))
        with corpus.resources.progress.task("Indexing sentences", len(sentence_ids)) as advance:
            start = 0
            for part in corpus.resources.map(encode_job, split_sentences(corpus, sentence_ids)):
                rows = slice(start, start := start + len(part[0]))
                signs[rows], codes[rows] = part
                advance(len(part[0]))
        origin = corpus.snapshot.commit, corpus.snapshot.generation, thesaurus.version
        return cls(token_ids, *origin, sentence_ids, center, codes, build_index(signs, 1))

    @classmethod
    def from_cache(cls, token_ids: range, cache: Cache | None) -> SentenceSegment | None:
        if not cache or not cache.generation or cache.facts.get("recipe") != _RECIPE:
            return None
        sentence_ids, center, codes, signs = map(cache.arrays.__getitem__, _ARRAY_NAMES)
        origin = cache.commit, cache.generation, cache.facts["version"]
        return cls(token_ids, *origin, sentence_ids, center, codes, load_index(signs, len(codes), len(center), 1))

    def to_cache(self) -> Cache:
        arrays = dict(
            zip(_ARRAY_NAMES, (self.sentence_ids, self.center, self.codes, self.index.get_packed_codes()), strict=True)
        )
        return Cache(self.commit, {"recipe": _RECIPE, "version": self.version}, arrays, self.generation)

    def is_valid(self, thesaurus: Thesaurus, any_version: bool) -> bool:
        """With `any_version`, an earlier thesaurus will do, unless text has been removed since."""
        snapshot = thesaurus.corpus.snapshot
        is_compatible = len(self.center) == thesaurus.dimensions and self.commit.removed == snapshot.commit.removed
        has_version = self.version == thesaurus.version or (any_version and is_compatible)
        return has_version and self.generation == snapshot.generation and snapshot.descends_from(self.commit)

    def search(self, vector: np.ndarray, count: int, within: TokenRanges) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids and approximate cosines of candidates for the best `count` sentences of a subcorpus."""
        bounds = np.searchsorted(self.sentence_ids, np.column_stack([within.starts, within.stops]).ravel())
        run_lengths = np.diff(bounds, prepend=0, append=len(self.sentence_ids))
        is_allowed = np.repeat(np.arange(len(run_lengths)) % 2 == 1, run_lengths)
        if not (count := min(_CANDIDATES_PER_RESULT * count + _EXTRA_CANDIDATES, int(run_lengths[1::2].sum()))):
            return self.sentence_ids[:0], np.zeros(0, np.float32)
        (rows,), _ = self.index.search_batch(vector[None], count, is_allowed)
        rows = rows[rows >= 0]
        scores = [score_codes(self.codes[rows[block]], vector) for block in slice_blocks(len(rows))]
        return self.sentence_ids[rows], np.concatenate([np.zeros(0, np.float32), *scores]) + vector @ self.center


def find_sentence_ids(corpus: Corpus, token_ids: range) -> np.ndarray:
    parts = [np.zeros(0, np.int64)]
    for start in token_ids[::WINDOW_TOKENS]:
        ids = corpus.live_ranges.clip(start, min(start + WINDOW_TOKENS, token_ids.stop)).expand()
        parts.append(ids[corpus.get_column("position", ids) == 0])
    return np.concatenate(parts)
