"""A compiled pattern: node names, and constraints that test many partial matches at once."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hdstore.arrays import factorize_ids
from hdstore.corpus.corpus import Corpus
from hdstore.metadata import RANGE_OPERATOR_BY_SYMBOL, Comparison, is_ordered, list_elements, make_key
from hdstore.query.pattern import graph
from hdstore.query.pattern.features import UNDEFINED, ColumnFeature, Feature, MetadataFeature

Rows = dict[str, np.ndarray]  # partial matches: for each bound name, a node in each row

SENTENCE = ""  # stands for any bound node, in a constraint on the whole sentence
OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def get_nodes(rows: Rows, name: str) -> np.ndarray:
    return next(iter(rows.values())) if name == SENTENCE else rows[name]


def parse_number(text: str | None) -> float:
    """Return NaN for anything but a number."""
    try:
        return float(text or "")
    except ValueError:
        return np.nan


@dataclass(frozen=True, eq=False)
class Condition:
    """A node meets it if `mask` is true at the node's value id."""

    feature: Feature
    mask: np.ndarray

    @property
    def accepts_anchor(self) -> bool:
        return self.feature.accepts_anchor(self.mask)

    @cached_property
    def token_count(self) -> int:
        """The number of tokens that meet it, if it requires a defined value."""
        return int(self.feature.counts[np.flatnonzero(self.mask)].sum())

    def test_nodes(self, corpus: Corpus, nodes: np.ndarray) -> np.ndarray:
        return self.mask.take(self.feature.get_values(corpus, nodes))


@dataclass(frozen=True, eq=False)
class Constraint(ABC):
    names: tuple[str, ...]

    @abstractmethod
    def test_rows(self, corpus: Corpus, rows: Rows) -> np.ndarray:
        """Return a bool for each row. `rows` binds all of `names`."""


@dataclass(frozen=True, eq=False)
class NodeTest(Constraint):
    """The node meets all conditions of some alternative."""

    alternatives: Sequence[Sequence[Condition]]

    @property
    def accepts_anchor(self) -> bool:
        return any(all(condition.accepts_anchor for condition in conditions) for conditions in self.alternatives)

    def test_rows(self, corpus: Corpus, rows: Rows) -> np.ndarray:
        nodes = get_nodes(rows, self.names[0])
        result = np.zeros(len(nodes), bool)
        for conditions in self.alternatives:
            is_met = np.ones(len(nodes), bool)
            for condition in conditions:
                is_met &= condition.test_nodes(corpus, nodes)
            result |= is_met
        return result


class EdgeConstraint(Constraint):
    """The first node is the head of the second."""

    def test_rows(self, corpus: Corpus, rows: Rows) -> np.ndarray:
        return graph.get_heads(corpus, rows[self.names[1]]) == rows[self.names[0]]


@dataclass(frozen=True, eq=False)
class Dominance(Constraint):
    """The first node is the second or one of its ancestors."""

    def test_rows(self, corpus: Corpus, rows: Rows) -> np.ndarray:
        upper = rows[self.names[0]]
        lower = rows[self.names[1]]
        result = np.zeros(len(lower), bool)
        for indexes, ancestors in graph.iter_ancestors(corpus, lower):
            result[indexes[ancestors == upper[indexes]]] = True
        return result


@dataclass(frozen=True, eq=False)
class Distance(Constraint):
    """Compares the second node's position minus the first's with `value`."""

    operator: str
    value: int
    is_absolute: bool = False

    def test_rows(self, corpus: Corpus, rows: Rows) -> np.ndarray:
        deltas = graph.measure_deltas(rows[self.names[0]], rows[self.names[1]])
        return OPERATORS[self.operator](np.abs(deltas) if self.is_absolute else deltas, self.value)


@dataclass(frozen=True, eq=False)
class Predicate(Constraint):
    """Any other test. `function` takes the corpus, and then the nodes of each name."""

    function: Callable[..., np.ndarray]

    def test_rows(self, corpus: Corpus, rows: Rows) -> np.ndarray:
        return self.function(corpus, *(get_nodes(rows, name) for name in self.names))


@dataclass(frozen=True, eq=False)
class FeatureComparison(Constraint):
    """Compares a feature of each of two nodes; both must be defined. An ordering operator compares numbers."""

    operator: str
    features: tuple[Feature, Feature]

    def test_rows(self, corpus: Corpus, rows: Rows) -> np.ndarray:
        first, second = self.features
        left = first.get_values(corpus, get_nodes(rows, self.names[0]))
        right = second.get_values(corpus, get_nodes(rows, self.names[1]))
        is_defined = (left != UNDEFINED) & (right != UNDEFINED)
        is_equality = self.operator in ("=", "<>")
        if not (is_equality and isinstance(first, ColumnFeature) and first.texts is second.texts):
            ids: dict[str | None, int] = {}
            convert = (lambda text: ids.setdefault(text, len(ids))) if is_equality else parse_number
            left = convert_values(first, left, convert)
            right = convert_values(second, right, convert)
        return is_defined & OPERATORS[self.operator](left, right)


@dataclass(frozen=True, eq=False)
class MetadataComparison(Constraint):
    """Compares the values of two metadata keys, with the second as a filter's operand. Both must be defined."""

    operator: str
    features: tuple[MetadataFeature, MetadataFeature]

    def test_rows(self, corpus: Corpus, rows: Rows) -> np.ndarray:
        value_ids = [feature.get_values(corpus, get_nodes(rows, SENTENCE)) for feature in self.features]
        pairs, indexes = np.unique(np.stack(value_ids, axis=1), axis=0, return_inverse=True)
        return np.array([self._test_pair(*pair) for pair in pairs.tolist()], bool)[indexes.ravel()]

    def _test_pair(self, left_id: int, right_id: int) -> bool:
        if UNDEFINED in (left_id, right_id):
            return False
        name = RANGE_OPERATOR_BY_SYMBOL.get(self.operator, "$eq")
        left_keys = list(map(make_key, list_elements(self.features[0].values[left_id])))
        comparisons = (
            Comparison(name, item, make_key(item)) for item in list_elements(self.features[1].values[right_id])
        )
        applicable = (comparison for comparison in comparisons if name == "$eq" or is_ordered(comparison.key))
        return any(comparison.matches_key(key) for comparison in applicable for key in left_keys) != (
            self.operator == "<>"
        )


def convert_values(feature: Feature, value_ids: np.ndarray, convert: Callable[[str | None], Any]) -> np.ndarray:
    """Apply `convert` to the text of each value id, calling it once for each distinct id."""
    distinct, indexes = factorize_ids(value_ids + 2)
    return np.array([convert(feature.get_text(id - 2)) for id in distinct.tolist()])[indexes]


class Pattern(NamedTuple):
    """A name that ends with $ may share its node with another name. A filter's `names` are only its new ones."""

    names: Sequence[str]
    constraints: Sequence[Constraint]
    filters: Sequence[Filter] = ()


class Filter(NamedTuple):
    """Keeps a match if whether it extends to `pattern` equals `expected`."""

    pattern: Pattern
    expected: bool
