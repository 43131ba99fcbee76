"""The index of sentence vectors. A segment has the quantized sentences that start in a range of token ids.

The segments only yield a shortlist, whose vectors are then computed exactly from the token columns.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from hdstore.arrays import slice_blocks, slice_by_size
from hdstore.corpus.corpus import WINDOW_TOKENS, Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.embeddings.builds import SENTENCES_KIND
from hdstore.embeddings.quantizer import build_index, encode_vectors, load_index, score_codes
from hdstore.embeddings.sentence_encoder import SentenceEncoder
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.storage.caches import SaveCache
from hdstore.storage.database import Database
from hdstore.storage.segmented_index import SegmentCodec, SegmentedIndex
from hdstore.vectors.fast_scan import FAISS_VERSION, FastScanIndex

_FORMAT_VERSION = 5  # a file of another version is rebuilt
_MAX_TAIL_TOKENS = 1 << 12
_MAX_MERGED_TOKENS = 1 << 18  # merging encodes the sentences again, within a query
_SEGMENT_TOKENS = 1 << 23
_SCORE_TOLERANCE = 0.7  # about 2 standard errors of a two-bit score, times the square root of the dimensions
_TOKENS_PER_JOB = 1 << 13
_CENTER_SAMPLE_SIZE = 256
_CANDIDATES_PER_RESULT = 15
_EXTRA_CANDIDATES = 100


class SentenceIndex:
    def __init__(self, database: Database) -> None:
        self._segments = SegmentedIndex[_SentenceSegment](database, SENTENCES_KIND)

    def find_candidates(
        self, thesaurus: Thesaurus, vector: np.ndarray, count: int, exact_count: int, within: TokenRanges | None
    ) -> np.ndarray:
        """Return the sorted ids of about the `count` nearest sentences, and of a few more.

        The further ones are those that may be among the `exact_count` nearest, given the error of quantization.
        """
        corpus = thesaurus.corpus
        ranges = corpus.live_ranges if within is None else within
        segments = self._segments.load_contents(_SentenceCodec(thesaurus))
        parts = [segment.search(vector, count, ranges) for segment in segments]
        if not sum(len(ids) for ids, _ in parts):
            return np.zeros(0, np.int64)
        ids, scores = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(-scores)[: 4 * count + 20]
        tolerance = _SCORE_TOLERANCE / len(vector) ** 0.5
        min_score = min(scores[order[:count][-1]], scores[order[:exact_count][-1]] - tolerance)
        return np.sort(ids[order[scores[order] >= min_score]])

    def update_segments(self, thesaurus: Thesaurus, save_cache: SaveCache, rebuild: bool = False) -> None:
        """Write the missing segments, or with `rebuild` all of them. The caller holds the lock."""
        self._segments.update_files(_SentenceCodec(thesaurus), save_cache, rebuild)


class _SentenceSegment(NamedTuple):
    sentence_ids: np.ndarray
    center: np.ndarray  # subtracted from the vectors before quantization
    codes: np.ndarray  # two bits per dimension, for ranking the candidates
    sign_index: FastScanIndex  # one bit per dimension, for finding them

    def search(self, vector: np.ndarray, count: int, within: TokenRanges) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids and approximate cosines of candidates for the best `count` sentences of a subcorpus."""
        bounds = np.searchsorted(self.sentence_ids, np.column_stack([within.starts, within.stops]).ravel())
        run_lengths = np.diff(bounds, prepend=0, append=len(self.sentence_ids))
        is_allowed = np.repeat(np.arange(len(run_lengths)) % 2 == 1, run_lengths)
        if not (count := min(_CANDIDATES_PER_RESULT * count + _EXTRA_CANDIDATES, int(run_lengths[1::2].sum()))):
            return self.sentence_ids[:0], np.zeros(0, np.float32)
        (rows,), _ = self.sign_index.search_batch(vector[None], count, is_allowed)
        rows = rows[rows >= 0]
        scores = [score_codes(self.codes[rows[block]], vector) for block in slice_blocks(len(rows))]
        return self.sentence_ids[rows], np.concatenate([np.zeros(0, np.float32), *scores]) + vector @ self.center


class _SentenceCodec(SegmentCodec[_SentenceSegment]):
    waits_for_lock = True

    def __init__(self, thesaurus: Thesaurus) -> None:
        self._thesaurus = thesaurus
        self.snapshot = thesaurus.corpus.snapshot
        self.metadata = {
            "format_version": _FORMAT_VERSION,
            "faiss": FAISS_VERSION,
            "dimensions": thesaurus.dimensions,
            "thesaurus_version": thesaurus.version,
        }
        self.max_segment_size = _SEGMENT_TOKENS
        self.max_tail_size = _MAX_TAIL_TOKENS

    def count_ids(self) -> int:
        return len(self._thesaurus.corpus.tokens)

    def build_content(self, ids: range) -> _SentenceSegment:
        corpus = self._thesaurus.corpus
        encoder = SentenceEncoder(self._thesaurus)
        dimensions = self._thesaurus.dimensions
        sentence_ids = find_sentence_ids(corpus, ids)
        center = np.zeros(dimensions, np.float32)
        if len(sentence_ids) > 4 * _CENTER_SAMPLE_SIZE:
            sample = sentence_ids[:: len(sentence_ids) // _CENTER_SAMPLE_SIZE]
            parts = [encoder.encode_stored(job).vectors for job in split_sentences(corpus, sample)]
            center = np.concatenate(parts).mean(axis=0)

        def encode_job(job: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            vectors = encoder.encode_stored(job).vectors - center
            return encode_vectors(vectors, 1), encode_vectors(vectors, 2)

        signs = np.empty((len(sentence_ids), dimensions // 8), np.uint8)
        codes = np.empty((len(sentence_ids), dimensions // 4), np.uint8)
        with corpus.resources.progress.task("Indexing sentences", len(sentence_ids)) as advance:
            start = 0
            for job_signs, job_codes in corpus.resources.map(encode_job, split_sentences(corpus, sentence_ids)):
                stop = start + len(job_signs)
                signs[start:stop] = job_signs
                codes[start:stop] = job_codes
                advance(stop - start)
                start = stop
        return _SentenceSegment(sentence_ids, center, codes, build_index(signs, 1))

    def encode_content(self, content: _SentenceSegment) -> dict[str, np.ndarray]:
        signs = content.sign_index.get_packed_codes()
        return {"sentence_ids": content.sentence_ids, "center": content.center, "codes": content.codes, "signs": signs}

    def decode_content(self, ids: range, arrays: dict[str, np.ndarray]) -> _SentenceSegment:
        sign_index = load_index(arrays["signs"], len(arrays["codes"]), len(arrays["center"]), 1)
        return _SentenceSegment(arrays["sentence_ids"], arrays["center"], arrays["codes"], sign_index)

    def count_kept(self, stored_ranges: list[range]) -> int:
        """Merge each last segment that is no larger than the ids after it, up to `_MAX_MERGED_TOKENS` in all."""
        stop = self.count_ids()
        kept_count = len(stored_ranges)
        for ids in reversed(stored_ranges):
            if len(ids) > stop - ids.stop or stop - ids.start > _MAX_MERGED_TOKENS:
                break
            kept_count -= 1
        return kept_count

    def accepts_outdated(self, metadata: dict[str, Any]) -> bool:
        """Accept the vectors of an earlier thesaurus."""
        return metadata | {"thesaurus_version": self._thesaurus.version} == self.metadata


def split_sentences(corpus: Corpus, sentence_ids: np.ndarray) -> list[np.ndarray]:
    """Split sentences into jobs that are small enough to encode at once."""
    lengths = corpus.get_column("length", sentence_ids).astype(np.int64)
    return [sentence_ids[part] for part in slice_by_size(lengths, _TOKENS_PER_JOB)]


def find_sentence_ids(corpus: Corpus, token_ids: range) -> np.ndarray:
    parts = [np.zeros(0, np.int64)]
    for start in token_ids[::WINDOW_TOKENS]:
        ids = corpus.live_ranges.clip(start, min(start + WINDOW_TOKENS, token_ids.stop)).expand()
        parts.append(ids[corpus.get_column("position", ids) == 0])
    return np.concatenate(parts)
