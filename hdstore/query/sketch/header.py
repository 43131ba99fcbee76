"""Describes a headword: its frequency, its forms and its spread over the corpus."""

from __future__ import annotations

import os
from collections import Counter, defaultdict

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.subcorpus import MetadataColumn, get_metadata_column, list_all_documents, make_unknown_key_error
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
        column = _partition_by_source(corpus, False) if key == SOURCE_KEY else get_metadata_column(corpus, key)
        if not column.values:
            raise make_unknown_key_error(corpus, key)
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
    counts_by_key: dict[str, Counter[str]] = defaultdict(Counter)
    documents = list_all_documents(corpus)
    for _, metadata in documents:
        for key in metadata.keys() & _PREFERRED_KEYS:
            counts_by_key[key][metadata[key]] += 1
    for key in _PREFERRED_KEYS:
        if 1 < len(counts_by_key[key]) <= _MAX_PART_COUNT and counts_by_key[key].total() == len(documents):
            return key, get_metadata_column(corpus, key)
    if len(corpus.catalog.sources) > _MAX_PART_COUNT:
        directories = _partition_by_source(corpus, True)
        prefixes = tuple(value + os.sep for value in directories.values)
        if 1 < len(prefixes) <= _MAX_PART_COUNT and not any(value.startswith(prefixes) for value in directories.values):
            return SOURCE_KEY, directories
    return SOURCE_KEY, _partition_by_source(corpus, False)


def _partition_by_source(corpus: Corpus, by_directory: bool) -> MetadataColumn:
    spans = []
    for source_id in corpus.catalog.sources:
        name = corpus.catalog.get_name(source_id)
        value = (by_directory and os.path.dirname(name)) or name
        extents = corpus.extents.list_extents(source_id)
        spans += [(extent.first_token, extent.first_token + extent.token_count, value) for extent in extents]
    return MetadataColumn(spans)
