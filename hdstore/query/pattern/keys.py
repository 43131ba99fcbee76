"""Grouping keys: each gives every match a label."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from hdstore.arrays import factorize_ids
from hdstore.corpus.corpus import Corpus
from hdstore.errors import ArgumentError
from hdstore.metadata import unquote_text
from hdstore.parameters import list_strings
from hdstore.query.pattern import graph
from hdstore.query.pattern.compiler import DISTANCE_FUNCTIONS, PatternScope
from hdstore.query.pattern.conditions import ConditionCompiler
from hdstore.query.pattern.constraints import SENTENCE, Rows, get_nodes
from hdstore.query.pattern.features import FallbackFeature, Feature, MetadataFeature
from hdstore.query.pattern.limits import MAX_KEYS, MAX_REQUEST_LENGTH
from hdstore.query.pattern.matcher import Matcher
from hdstore.query.pattern.parser import parse_grouping_key, split_grouping_keys
from hdstore.query.pattern.planner import plan_pattern
from hdstore.query.pattern.syntax import METADATA, GroupingKey
from hdstore.results.matches import UNDEFINED_VALUE

Labels = tuple[list[str], np.ndarray]  # some labels, and each row's index into them


class Key(NamedTuple):
    label_rows: Callable[[Rows], Labels]
    metadata: MetadataFeature | None = None  # if the key is a metadata key


def list_key_texts(by: str | Iterable[str], conditions: ConditionCompiler) -> list[str]:
    """Validate the argument `by`. A string may list several keys, unless it is a metadata key that has a comma."""
    texts = []
    for text in list_strings("by", by):
        is_single = "," not in text or len(text) > MAX_REQUEST_LENGTH
        if is_single or ((key := parse_metadata_key(text)) and conditions.has_metadata_key(key)):
            texts.append(text)
        else:
            texts += split_grouping_keys(text)
    if len(texts) > MAX_KEYS:
        raise ArgumentError(f"{len(texts)} grouping keys were given; the limit is {MAX_KEYS}", "request_limit")
    return texts


def compile_keys(matcher: Matcher, scope: PatternScope, texts: Sequence[str]) -> list[Key]:
    keys = []
    for text in texts:
        metadata_key = parse_metadata_key(text)
        if metadata_key is None or ("/" in metadata_key and not scope.conditions.has_metadata_key(metadata_key)):
            keys.append(_compile_key(matcher, scope, parse_grouping_key(text)))
        else:
            keys.append(
                make_feature_key(matcher.corpus, scope.conditions.get_feature("sentence", metadata_key), SENTENCE)
            )
    return keys


def parse_metadata_key(text: str) -> str | None:
    """Return KEY from the grouping key `meta.KEY`, in which it may have any characters; None for another key."""
    owner, _, key = text.strip().partition(".")
    return unquote_text(key) if owner == METADATA and key else None


def make_feature_key(corpus: Corpus, feature: Feature, name: str) -> Key:
    def label_rows(rows: Rows) -> Labels:
        return label_values(feature, feature.get_values(corpus, get_nodes(rows, name)))

    return Key(label_rows, feature if isinstance(feature, MetadataFeature) else None)


def make_sequence_key(corpus: Corpus, feature: Feature, names: Sequence[str]) -> Key:
    """The label has the values of several nodes, separated by spaces. A row may have `NO_NODE` for some."""

    def label_rows(rows: Rows) -> Labels:
        columns = []
        for name in names:
            is_present = rows[name] != graph.NO_NODE
            texts, indexes = label_values(feature, feature.get_values(corpus, rows[name][is_present]))
            column = np.full(len(is_present), len(texts))
            column[is_present] = indexes
            columns.append(([*texts, ""], column))
        first_rows, indexes = factorize_rows([column for _, column in columns])
        words = ([texts[index] for index in column[first_rows].tolist()] for texts, column in columns)
        return [" ".join(filter(None, values)) for values in zip(*words, strict=True)], indexes

    return Key(label_rows)


def label_values(feature: Feature, value_ids: np.ndarray) -> Labels:
    return _label_integers(value_ids, lambda id: UNDEFINED_VALUE if (text := feature.get_text(id)) is None else text)


def _compile_key(matcher: Matcher, scope: PatternScope, key: GroupingKey) -> Key:
    if key.kind == "whether":
        plan = plan_pattern(matcher.corpus, scope.compile_filter(key.clauses, True).pattern, matcher.names)
        return Key(lambda rows: (["No", "Yes"], matcher.can_extend(rows, plan).astype(np.int32)))
    if key.kind == "field":
        owner_name, *feature_keys = key.names
        if owner_name in scope.edges and feature_keys[0] in DISTANCE_FUNCTIONS:
            return _make_distance_key(feature_keys[0], *scope.edges[owner_name])
        owner, name = scope.resolve_owner(owner_name, key.location)
        if len(feature_keys) > (1 if owner == "sentence" else MAX_KEYS):
            raise key.location.make_unsupported_error(
                f"fallbacks (/) between metadata keys or over {MAX_KEYS} features"
            )
        features = [scope.conditions.get_grouping_feature(owner, feature_key) for feature_key in feature_keys]
        return make_feature_key(matcher.corpus, reduce(FallbackFeature, features), name)
    names = [scope.resolve_node(name, key.location) for name in key.names]
    if key.kind in DISTANCE_FUNCTIONS:
        return _make_distance_key(key.kind, *names)
    if key.kind == "order":
        return Key(lambda rows: _label_orders(rows, list(dict.fromkeys(names))))
    labels = scope.conditions.get_feature("edge", "label")
    return Key(lambda rows: _label_links(matcher.corpus, labels, rows[names[0]], rows[names[1]], key.kind == "<->"))


def _make_distance_key(function: str, first: str, second: str) -> Key:
    def label_rows(rows: Rows) -> Labels:
        deltas = graph.measure_deltas(rows[first], rows[second])
        return _label_integers(np.abs(deltas) if function == "length" else deltas, str)

    return Key(label_rows)


def _label_integers(values: np.ndarray, format_value: Callable[[int], str]) -> Labels:
    lowest = int(values.min(initial=0))
    distinct, indexes = factorize_ids(values - lowest)
    return [format_value(value + lowest) for value in distinct.tolist()], indexes


def _label_orders(rows: Rows, names: Sequence[str]) -> Labels:
    orders = np.argsort([rows[name] for name in names], axis=0, kind="stable")
    first_rows, indexes = factorize_rows(orders)
    return [" << ".join(names[index] for index in order) for order in orders.T[first_rows].tolist()], indexes


def _label_links(corpus: Corpus, labels: Feature, first: np.ndarray, second: np.ndarray, is_symmetric: bool) -> Labels:
    """The label of the edge from `first` to `second`; if symmetric, one the other way has a minus sign."""
    codes = np.where(graph.get_heads(corpus, second) == first, labels.get_values(corpus, second) + 1, 0)
    if is_symmetric:
        codes = np.where(graph.get_heads(corpus, first) == second, -labels.get_values(corpus, first) - 1, codes)
    return _label_integers(codes, lambda code: "-" * (code < 0) + labels.texts[abs(code) - 1] if code else "__none__")


def factorize_rows(columns: Sequence[np.ndarray] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return one row index for each distinct row of non-negative `columns`, and each row's index among those."""
    indexes = np.zeros(len(columns[0]), np.int32)
    for column in columns:
        distinct, indexes = factorize_ids(indexes.astype(np.int64) * (int(column.max(initial=0)) + 1) + column)
    representatives = np.empty(len(distinct), np.int64)
    representatives[indexes] = np.arange(len(indexes))
    return representatives, indexes
