"""`Contrast`: measures how the occurrence vectors of words differ between two disjoint subcorpora."""

from __future__ import annotations

import itertools

import numpy as np
from scipy import sparse

from hdstore.arrays import sample_evenly
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.embeddings.reduction import ReducedEncoder
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.query.change.permutation import Difference, compare_means
from hdstore.query.change.units import Units, choose_passage_tokens
from hdstore.query.sketch.headwords import Occurrences
from hdstore.query.usage import estimate_vectors, list_nearest_words

SAMPLE_SIZE = 500  # the expected number of a frequent word's occurrences that are read on each side
_MAX_DESCRIBED_COUNT = 200  # of the occurrences from which neighbors are found
# A unit weighs this power of its occurrence count. Its mean is then about as noisy as that of any other unit, so that
# units are exchangeable even if the word is far more frequent on one side.
_WEIGHT_POWER = 0.25


def is_sampled(token_ids: np.ndarray, counts: np.ndarray | int) -> np.ndarray:
    """Select occurrences by a hash of their ids. `counts` has the frequency of each one's word on its side."""
    hashes = token_ids.astype(np.uint32) * np.uint32(0x9E3779B1)
    hashes ^= hashes >> np.uint32(15)
    hashes *= np.uint32(0x85EBCA6B)
    return hashes <= SAMPLE_SIZE * 2.0**32 / np.maximum(counts, 1)


def list_neighbors(thesaurus: Thesaurus, sample: Occurrences, count: int) -> list[str]:
    """Return the `count` lemmas of a subcorpus that are nearest to a word as it is used there."""
    if not count:
        return []
    (vector,) = estimate_vectors(thesaurus, [sample_evenly(sample.members, _MAX_DESCRIBED_COUNT)])
    return [answer.word for answer in list_nearest_words(thesaurus, sample, vector, count)]


class Contrast:
    """Threads may share it."""

    def __init__(self, corpus: Corpus, sides: tuple[TokenRanges, TokenRanges]) -> None:
        self._units = [Units(corpus, ranges) for ranges in sides]
        self.passage_tokens = choose_passage_tokens(*self._units)
        if self.passage_tokens:
            self._units = [Units(corpus, ranges, self.passage_tokens) for ranges in sides]

    def compare_words(self, encoder: ReducedEncoder, members: np.ndarray, groups: np.ndarray) -> list[Difference]:
        """Return a result for each word from 0 to the last.

        `groups` has `2 * word + side` for each occurrence of `members`, where the side is 0 or 1.
        """
        keys = groups.astype(np.int64) << 32
        for side, units in enumerate(self._units):
            is_on_side = groups % 2 == side
            keys[is_on_side] |= units.find_ids(members[is_on_side, 0])
        vectors = encoder.encode(members)
        indexes = np.flatnonzero(vectors.any(axis=1))
        keys, rows, counts = np.unique(keys[indexes], return_inverse=True, return_counts=True)
        shares = (1 / counts).astype(np.float32)[rows]
        means = sparse.csr_array((shares, (rows, indexes)), (len(keys), len(vectors))) @ vectors
        weights = (counts**_WEIGHT_POWER).astype(np.float32)
        bounds = np.searchsorted(keys >> 32, np.arange((groups.max() | 1) + 2)).tolist()
        return [
            compare_means(means[start:stop], weights[start:stop], middle - start)
            for (start, stop), middle in zip(itertools.pairwise(bounds[::2]), bounds[1::2], strict=True)
        ]
