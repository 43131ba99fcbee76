"""Counts matches by their grouping keys, with rates per million tokens."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.errors import ArgumentError
from hdstore.metadata import make_sort_key
from hdstore.query.pattern.conditions import ConditionCompiler
from hdstore.query.pattern.constraints import SENTENCE, Rows, get_nodes
from hdstore.query.pattern.features import MetadataFeature
from hdstore.query.pattern.graph import NO_NODE, to_nodes
from hdstore.query.pattern.keys import (
    Key,
    Labels,
    factorize_rows,
    label_values,
    list_key_texts,
    make_feature_key,
    make_sequence_key,
    parse_metadata_key,
)
from hdstore.query.pattern.limits import make_memory_error
from hdstore.results.listing import RowRange
from hdstore.results.matches import UNDEFINED_VALUE, Group, Groups

_BYTES_PER_GROUP = 350
_BYTES_PER_VALUE = 70
_MAX_EMPTY_GROUPS = 1000


def count_groups(
    corpus: Corpus,
    batches: Iterable[Rows],
    keys: Sequence[Key],
    key_texts: Sequence[str],
    within: TokenRanges,
    row_range: RowRange,
    sampled_from: int | None,
    sorts_by_key: bool = False,
) -> Groups:
    """Return the groups, largest first or by key. If all keys are metadata, groups without matches are listed too.

    If the batches are a sample, the rates are estimates for the `sampled_from` matches that it was drawn from.
    """
    max_count = corpus.resources.get_budget("groups") // (_BYTES_PER_GROUP + len(keys) * _BYTES_PER_VALUE)
    counts: Counter[tuple[str, ...]] = Counter()
    for rows in batches:
        _add_labelled(counts, [key.label_rows(rows) for key in keys], np.ones(len(get_nodes(rows, SENTENCE))))
        if len(counts) > max_count:
            raise make_memory_error(f"more than {max_count:,} groups")
    sizes = _measure_subcorpora(corpus, [key.metadata for key in keys if key.metadata], within)
    if all(key.metadata for key in keys) and len(sizes) <= _MAX_EMPTY_GROUPS:
        counts.update(dict.fromkeys(sizes, 0))
    scale = 1e6 * sampled_from / counts.total() if sampled_from else 1e6
    groups = Groups([], Group._fields, len(counts))
    groups.keys = tuple(key_texts)
    groups.sampled_from = sampled_from
    if sorts_by_key:
        items = sorted(
            counts.items(), key=lambda item: [(text == UNDEFINED_VALUE, make_sort_key(text)) for text in item[0]]
        )
    else:
        items = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    for values, count in row_range.select(items):
        token_count = sizes[tuple(value for value, key in zip(values, keys, strict=True) if key.metadata)]
        groups.append(Group(values, count, count * scale / max(token_count, 1), token_count))
    return groups


def is_in_group(rows: Rows, keys: Sequence[Key], values: Sequence[str]) -> np.ndarray:
    """Return whether each row has `values` for `keys`."""
    mask = np.ones(len(get_nodes(rows, SENTENCE)), bool)
    if len(keys) != len(values):
        raise ArgumentError(f"group has {len(keys)} keys but {len(values)} values; give each key its own value")
    for key, value in zip(keys, values, strict=True):
        labels, indexes = key.label_rows(rows)
        mask &= np.array([label == value for label in labels], bool)[indexes]
    return mask


class TokenGrouping:
    """The grouping keys of a concordance: `meta.KEY`, or a feature of each line's key tokens.

    The key tokens are an array of token ids with `column_count` columns. All but the first may be padded with -1.
    """

    def __init__(self, corpus: Corpus, by: str | Iterable[str], column_count: int) -> None:
        conditions = ConditionCompiler(corpus)
        self.texts = list_key_texts(by, conditions)
        self.keys = list[Key]()
        self._names = [f"W{index}" for index in range(column_count)]
        for text in self.texts:
            key = parse_metadata_key(text)
            feature = conditions.get_grouping_feature("token" if key is None else "sentence", key or text)
            if key is None and column_count > 1:
                self.keys.append(make_sequence_key(corpus, feature, self._names))
            else:
                self.keys.append(make_feature_key(corpus, feature, SENTENCE))
        conditions.report_notices()

    def to_rows(self, token_ids: np.ndarray) -> Rows:
        return dict(zip(self._names, np.where(token_ids < 0, NO_NODE, to_nodes(token_ids)).T, strict=True))


def _measure_subcorpora(
    corpus: Corpus, features: Sequence[MetadataFeature], within: TokenRanges
) -> Counter[tuple[str, ...]]:
    """Return the number of tokens in `within` for each combination of the features' values."""
    ranges: list[TokenRanges | MetadataFeature] = [within, *features]
    bounds = np.unique(np.concatenate([side for item in ranges for side in (item.starts, item.stops)]))
    is_inside = within.contains(bounds[:-1])
    starts = bounds[:-1][is_inside]
    sizes = Counter[tuple[str, ...]]()
    columns = [label_values(feature, feature.get_token_values(corpus, starts)) for feature in features]
    _add_labelled(sizes, columns, np.diff(bounds)[is_inside])
    return sizes


def _add_labelled(totals: Counter[tuple[str, ...]], columns: Sequence[Labels], weights: np.ndarray) -> None:
    """Add each row's weight to the total of its labels."""
    rows, indexes = factorize_rows([column for _, column in columns] or [np.zeros(len(weights), np.int32)])
    labels = [[texts[index] for index in column[rows].tolist()] for texts, column in columns]
    for *values, weight in zip(*labels, np.bincount(indexes, weights).tolist(), strict=True):
        totals[tuple(values)] += int(weight)
