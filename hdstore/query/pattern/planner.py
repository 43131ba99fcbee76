"""Chooses the order in which a pattern's nodes are bound: the rarest first, and then along its links."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.pattern import graph
from hdstore.query.pattern.constraints import (
    SENTENCE,
    Condition,
    Constraint,
    Distance,
    Dominance,
    EdgeConstraint,
    NodeTest,
    Pattern,
    Predicate,
)
from hdstore.query.pattern.features import UNDEFINED, MetadataFeature

ANCHOR_NAME = "#anchor$"  # bound to each sentence's anchor if a pattern has no node


class Step(NamedTuple):
    """Binds one name."""

    name: str
    link: Constraint | None  # to a bound name; without one, any node of the sentence is a candidate
    index_conditions: Sequence[Condition]  # every candidate meets one of these; empty if there is no such index lookup
    token_count: int  # an upper bound on the candidates in the whole store
    accepts_anchor: bool
    node_tests: Sequence[Constraint]  # on this name alone
    row_tests: Sequence[Constraint]  # on this name and earlier ones, other than `link`


class Plan(NamedTuple):
    tests: Sequence[Constraint]  # on names that are bound before the first step
    steps: Sequence[Step]
    filters: Sequence[tuple[Plan, bool]]

    @property
    def depth(self) -> int:
        """The greatest number of names that it binds at one time."""
        return len(self.steps) + max((plan.depth for plan, _ in self.filters), default=0)


def plan_request(corpus: Corpus, pattern: Pattern, within: TokenRanges) -> tuple[Plan, TokenRanges]:
    """Return the plan, and the part of `within` to run it on, which meets the pattern's tests of metadata."""
    constraints = []
    for constraint in pattern.constraints:
        match constraint:
            case NodeTest(alternatives=[[Condition(feature=MetadataFeature() as feature, mask=mask)]]):
                within = feature.select_ranges(mask, within)
            case _:
                constraints.append(constraint)
    if not pattern.names:
        constraints.insert(0, Predicate((ANCHOR_NAME,), lambda _, nodes: ~graph.is_token(nodes)))
    return plan_pattern(corpus, Pattern(pattern.names or [ANCHOR_NAME], constraints, pattern.filters), ()), within


def plan_pattern(corpus: Corpus, pattern: Pattern, bound_names: Sequence[str]) -> Plan:
    """Plan the extension of rows that bind `bound_names`."""
    bound = list(bound_names)
    pending = list(pattern.constraints)
    steps = []

    def pop_bound_constraints() -> list[Constraint]:
        ready = [item for item in pending if bound and {*item.names} <= {SENTENCE, *bound}]
        pending[:] = [item for item in pending if item not in ready]
        return ready

    tests = pop_bound_constraints()
    unbound = {name: _plan_node(corpus, name, pattern.constraints) for name in pattern.names}
    while unbound:
        links = {name: _choose_link(name, bound, pending) for name in unbound}
        name = min(unbound, key=lambda name: (links[name][0], unbound[name].token_count))
        step = unbound.pop(name)
        link = links[name][1]
        distinct = [Predicate((other, name), _are_distinct) for other in bound if "$" not in other + name]
        bound.append(name)
        row_tests = [item for item in pop_bound_constraints() if item is not link and item not in step.node_tests]
        steps.append(step._replace(link=link, row_tests=distinct + row_tests))
    return Plan(tests, steps, [(plan_pattern(corpus, item.pattern, bound), item.expected) for item in pattern.filters])


def _are_distinct(corpus: Corpus, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first != second


def _plan_node(corpus: Corpus, name: str, constraints: Sequence[Constraint]) -> Step:
    """Return a step without a link, whose index conditions are those of the node's most selective test."""
    tests = [item for item in constraints if item.names == (name,)]
    node_tests = [test for test in tests if isinstance(test, NodeTest)]
    is_dependent = any(isinstance(item, EdgeConstraint) and item.names[1] == name for item in constraints)
    accepts_anchor = not is_dependent and all(test.accepts_anchor for test in node_tests)
    index_conditions = list[Condition]()
    token_count = corpus.catalog.token_count + 1
    for test in () if accepts_anchor else node_tests:
        choices = [[item for item in conditions if not item.mask[UNDEFINED]] for conditions in test.alternatives]
        if all(choices):
            rarest = [min(conditions, key=lambda condition: condition.token_count) for conditions in choices]
            if (count := sum(condition.token_count for condition in rarest)) < token_count:
                index_conditions = rarest
                token_count = count
    return Step(name, None, index_conditions, token_count, accepts_anchor, tests, ())


def _choose_link(name: str, bound: Sequence[str], constraints: Sequence[Constraint]) -> tuple[int, Constraint | None]:
    """Return the link from a bound name that yields the fewest nodes, and its rank: 0 if it yields at most one."""
    ranked: list[tuple[int, Constraint | None]] = [(3, None)]
    for item in constraints:
        if name in item.names and any(other in bound for other in item.names):
            if isinstance(item, Distance) and item.operator == "=" and not item.is_absolute:
                ranked.append((0, item))
            elif isinstance(item, EdgeConstraint):
                ranked.append((item.names.index(name), item))
            elif isinstance(item, Dominance):
                ranked.append((2, item))
    return min(ranked, key=lambda pair: pair[0])
