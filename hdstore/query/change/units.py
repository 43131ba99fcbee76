"""The units of text that count as independent observations: documents or, if those are too few, passages."""

from __future__ import annotations

import numpy as np
from scipy import special

from hdstore.arrays import drop_repeats, expand_ranges, factorize_ids
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.document_index import get_document_index
from hdstore.corpus.ranges import TokenRanges

_MIN_DOCUMENT_COUNT = 5  # on each side
_MIN_SPLIT_COUNT = 10_000  # the ways to divide the documents between the sides, which bound the p-value
_PASSAGE_COUNT = 64  # few long passages are more independent than many short ones
_MIN_PASSAGE_TOKENS = 200


class Units:
    """The units of the subcorpus `ranges`, numbered from 0. `sizes` has their token counts."""

    def __init__(self, corpus: Corpus, ranges: TokenRanges, passage_tokens: int | None = None) -> None:
        """With `passage_tokens`, each document is cut after every so many tokens."""
        spans = get_document_index(corpus).spans
        starts, stops, ids = spans.select(ranges.overlaps(spans.starts, spans.stops))
        if passage_tokens:
            counts = -((starts - stops) // passage_tokens)
            numbers = expand_ranges(np.zeros_like(counts), counts)
            starts = np.repeat(starts, counts) + numbers * passage_tokens
            ids = np.unique(np.repeat(ids, counts) << 32 | numbers, return_inverse=True)[1]
        bounds = drop_repeats(np.sort(np.concatenate([starts, ranges.starts, ranges.stops])))
        is_inside = ranges.contains(bounds[:-1])
        self._starts = bounds[:-1][is_inside]
        self._ids = factorize_ids(ids[np.searchsorted(starts, self._starts, side="right") - 1])[1]
        self.sizes = np.bincount(self._ids, np.diff(bounds)[is_inside])

    def find_ids(self, token_ids: np.ndarray) -> np.ndarray:
        """Return the unit of each token of the subcorpus."""
        return self._ids[np.searchsorted(self._starts, token_ids, side="right") - 1]


def choose_passage_tokens(first: Units, second: Units) -> int | None:
    """Return a passage length for comparing two sets of documents, or None if the documents are enough.

    Documents are counted by Kish's effective sample size, so that short ones beside a very long one do not count.
    """
    sides = [
        (units.sizes.sum() ** 2 / (units.sizes @ units.sizes), int(units.sizes.sum())) for units in (first, second)
    ]
    count, token_count = min(sides)
    other_count = max(sides)[0]
    split_count = special.binom(round(count) + round(other_count), round(count))
    if round(count) >= _MIN_DOCUMENT_COUNT and split_count >= _MIN_SPLIT_COUNT:
        return None
    return max(token_count // _PASSAGE_COUNT, _MIN_PASSAGE_TOKENS)
