"""Describes a headword: its frequency, its forms and its spread over the corpus."""

from __future__ import annotations

import os

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.document_index import MetadataColumn, build_source_column, get_document_index
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.subcorpus import find_metadata_column
from hdstore.query.sketch.headwords import Occurrences, factorize_forms
from hdstore.results.sketch import FormCount, Headword, PartFrequency, Spread

SOURCE_KEY = "source"
_MAX_PART_COUNT = 30
_PREFERRED_KEYS = ("genre", "register", "domain", "type", "category")


def describe_headword(corpus: Corpus, occurrences: Occurrences, spread_key: str | None) -> Headword:
    frequency = len(occurrences.members)
    within = occurrences.within
    ranges = corpus.live_ranges if within is None else within
    return Headword(
        occurrences.word,
        " ".join(occurrences.lemmas),
        occurrences.tag,
        frequency,
        frequency * 1e6 / max(ranges.token_count, 1),
        _count_forms(corpus, occurrences),
        occurrences.alternatives,
        _measure_spread(corpus, occurrences.heads, ranges, spread_key),
        occurrences.exact,
    )


def _count_forms(corpus: Corpus, occurrences: Occurrences) -> list[FormCount]:
    texts, indexes = factorize_forms(corpus, occurrences)
    forms = map(FormCount, texts, np.bincount(indexes).tolist())
    return sorted(forms, key=lambda item: (-item.count, item.form))


def _measure_spread(corpus: Corpus, token_ids: np.ndarray, ranges: TokenRanges, key: str | None) -> Spread:
    if key is None:
        key, column = corpus.memoize("default_partition", lambda: _choose_partition(corpus))
    else:
        column = build_source_column(corpus) if key == SOURCE_KEY else find_metadata_column(corpus, key)
    span_counts = np.searchsorted(token_ids, column.stops) - np.searchsorted(token_ids, column.starts)
    span_sizes = _count_tokens_before(ranges, column.stops) - _count_tokens_before(ranges, column.starts)
    counts, sizes = (np.bincount(column.value_indexes, values) for values in (span_counts, span_sizes))
    indexes = sorted(np.flatnonzero(sizes).tolist(), key=lambda index: (-counts[index], column.values[index]))
    parts = [
        PartFrequency(column.values[index], int(counts[index]), float(counts[index] * 1e6 / sizes[index]))
        for index in indexes[:_MAX_PART_COUNT]
    ]
    return Spread(key, parts, len(indexes), int(np.count_nonzero(counts)))


def _count_tokens_before(ranges: TokenRanges, token_ids: np.ndarray) -> np.ndarray:
    indexes = np.searchsorted(ranges.starts, token_ids, side="right")
    totals = np.append(0, np.cumsum(ranges.stops - ranges.starts))
    stops = np.append(0, ranges.stops)
    counts: np.ndarray = totals[indexes] - np.maximum(stops[indexes] - token_ids, 0)
    return counts


def _choose_partition(corpus: Corpus) -> tuple[str, MetadataColumn]:
    """Prefer a key such as "genre" that every document has, then sources if they are few, then their directories."""
    index = get_document_index(corpus)
    for key in _PREFERRED_KEYS:
        column = index.get_column(corpus, key, with_sentences=False)
        if len(column.starts) == len(index.spans.starts) and 1 < len(column.values) <= _MAX_PART_COUNT:
            return key, column
    if len(corpus.catalog.sources) > _MAX_PART_COUNT:
        directories = build_source_column(corpus, by_directory=True)
        prefixes = tuple(value + os.sep for value in directories.values)
        if 1 < len(prefixes) <= _MAX_PART_COUNT and not any(value.startswith(prefixes) for value in directories.values):
            return SOURCE_KEY, directories
    return SOURCE_KEY, build_source_column(corpus)
