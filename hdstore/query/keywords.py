"""Keywords: the words that are more frequent in a focus subcorpus than in a reference."""

from __future__ import annotations

import math

import numpy as np

from hdstore.arrays import drop_repeats, rank_top
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.document_index import get_document_index
from hdstore.corpus.lexemes import get_list_attribute, match_tag
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.errors import ArgumentError
from hdstore.query.frequencies import count_words
from hdstore.results.catalog import Keyword, Keywords
from hdstore.results.listing import RowRange

_SMOOTHING_COUNT = 10  # the default smoothing is the rate of this many tokens in the smaller subcorpus


def compile_subcorpora(corpus: Corpus, focus: Subcorpus, reference: Subcorpus) -> tuple[TokenRanges, TokenRanges]:
    """A reference without conditions is the rest of the store."""
    if (focus_ranges := focus.compile(corpus)) is None:
        raise ArgumentError("the comparison needs a focus subcorpus", "no_focus")
    reference_ranges = reference.compile(corpus) or corpus.live_ranges.subtract(focus_ranges)
    for name, ranges in (("focus", focus_ranges), ("reference", reference_ranges)):
        if not ranges.token_count:
            raise ArgumentError(f"the {name} subcorpus has no sentences", "empty_subcorpus", subcorpus=name)
    return focus_ranges, reference_ranges


def list_keywords(
    corpus: Corpus,
    subcorpora: tuple[TokenRanges, TokenRanges],
    lemma: bool,
    tag: str | None,
    smoothing: float | None,
    min_count: int,
    row_range: RowRange,
) -> Keywords:
    """Rank the words of the focus by (focus per million + smoothing) / (reference per million + smoothing)."""
    if smoothing == math.inf:
        raise ArgumentError("smoothing must be finite")
    attribute = get_list_attribute(corpus, lemma)
    strings = corpus.get_strings(attribute)
    counts = np.array([count_words(corpus, attribute, tag, ranges) for ranges in subcorpora])
    sizes = np.array([[ranges.token_count] for ranges in subcorpora])
    if smoothing is None:
        smoothing = max(_SMOOTHING_COUNT * 1e6 / int(sizes.min()), 1.0)
    all_ids = np.flatnonzero(counts[0] >= max(min_count, 1))
    rates = counts[:, all_ids] * 1e6 / sizes
    scores = (rates[0] + smoothing) / (rates[1] + smoothing)
    indexes = row_range.select(rank_top(scores, row_range.stop, lambda rows: strings.get_texts(all_ids[rows])))
    ids = all_ids[indexes]

    is_counted = np.isin(corpus.lexicon.get_type_column(attribute), ids)
    if tag is not None:
        is_counted &= match_tag(corpus, tag)
    documents = [_count_documents(corpus, attribute, is_counted, ranges)[ids] for ranges in subcorpora]
    log_likelihoods = _compute_log_likelihoods(counts[:, ids], sizes)
    columns = [scores[indexes], log_likelihoods, *counts[:, ids], *rates[:, indexes], *documents]
    rows = map(Keyword, strings.get_texts(ids), *(column.tolist() for column in columns))
    keywords = Keywords(rows, Keyword._fields, len(all_ids))
    keywords.smoothing = smoothing
    return keywords


def _compute_log_likelihoods(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """G² of Rayson and Garside (2000), signed. `counts` has shape (2, words), and `sizes` shape (2, 1)."""
    expected = counts.sum(0) * (sizes / sizes.sum())
    statistics = 2 * (counts * np.log(np.where(counts > 0, counts / expected, 1))).sum(0)
    return np.copysign(statistics, counts[0] - expected[0])


def _count_documents(corpus: Corpus, attribute: str, is_counted: np.ndarray, within: TokenRanges) -> np.ndarray:
    """Return, for each id of `attribute`, the number of documents with a token in `within` whose type `is_counted`."""
    starts, stops, indexes = get_document_index(corpus).spans
    document_stops = np.zeros(indexes.max(initial=0) + 1, np.int64)
    np.maximum.at(document_stops, indexes, stops)
    counts = np.zeros(corpus.lexicon.count_ids(attribute), np.int64)
    word_ids = corpus.lexicon.get_type_column(attribute)
    open_keys = np.zeros(0, np.int64)  # (document, word) pairs of the documents that continue after the window
    for window in corpus.iter_windows(within):
        types = corpus.read_records(window, "type")
        is_kept = is_counted.take(types)
        documents = indexes[np.searchsorted(starts, window.expand()[is_kept], side="right") - 1]
        keys = drop_repeats(np.sort(np.concatenate([open_keys, documents << 32 | word_ids.take(types[is_kept])])))
        is_open = document_stops[keys >> 32] > window.stops[-1]
        counts += np.bincount(keys[~is_open] & 0xFFFFFFFF, minlength=len(counts))
        open_keys = keys[is_open]
    return counts + np.bincount(open_keys & 0xFFFFFFFF, minlength=len(counts))
