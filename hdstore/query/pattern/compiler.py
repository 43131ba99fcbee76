"""Compiles the clauses of a request to a `Pattern` for one store."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from hdstore.query.pattern import graph, syntax
from hdstore.query.pattern.conditions import ConditionCompiler, FeatureOwner
from hdstore.query.pattern.constraints import (
    OPERATORS,
    SENTENCE,
    Constraint,
    Distance,
    Dominance,
    EdgeConstraint,
    FeatureComparison,
    Filter,
    MetadataComparison,
    NodeTest,
    Pattern,
    Predicate,
)
from hdstore.query.pattern.enhanced import requires_enhanced_edge
from hdstore.query.pattern.features import MetadataFeature
from hdstore.query.pattern.limits import MAX_NODES
from hdstore.query.pattern.schema import POSITION_KEY
from hdstore.query.pattern.syntax import METADATA, WILDCARD, Clause, FeatureTest, Field, Location, RequestItem

DISTANCE_FUNCTIONS = ("length", "delta")
_NODE_ORDERS = {"<": ("=", 1), ">": ("=", -1), "<<": (">", 0), ">>": ("<", 0)}  # as tests of a delta
_EDGE_ORDERS = {  # of the spans (a, b) and (c, d)
    "><": lambda a, b, c, d: ((a < c) & (c < b) & (b < d)) | ((c < a) & (a < d) & (d < b)),
    "<<": lambda a, b, c, d: (c <= a) & (b <= d) & (b - a < d - c),
    ">>": lambda a, b, c, d: (a <= c) & (d <= b) & (d - c < b - a),
    "<>": lambda a, b, c, d: (b <= c) | (d <= a),
}
_NAME = re.compile(r"[^\W\d]\w*\$?")
_UNBOUND_NAME = f"{WILDCARD}$"


def compile_request(items: Sequence[RequestItem], conditions: ConditionCompiler) -> tuple[Pattern, PatternScope]:
    """Return the pattern with its filters, and the scope in which grouping keys are compiled."""
    scope = PatternScope(conditions)
    pattern = scope.compile_clauses([clause for item in items if item.kind == "pattern" for clause in item.clauses])
    filters = [scope.compile_filter(item.clauses, item.kind == "with") for item in items if item.kind != "pattern"]
    return pattern._replace(filters=[*pattern.filters, *filters]), scope


class PatternScope:
    """The node and edge names of a pattern, or of a filter together with its pattern."""

    def __init__(self, conditions: ConditionCompiler, outer: PatternScope | None = None) -> None:
        self.conditions = conditions
        self.nodes: list[str] = list(outer.nodes) if outer else []
        self.edges: dict[str, tuple[str, str]] = dict(outer.edges) if outer else {}

    def compile_filter(self, clauses: Sequence[Clause], expected: bool) -> Filter:
        return Filter(PatternScope(self.conditions, self).compile_clauses(clauses), expected)

    def compile_clauses(self, clauses: Sequence[Clause]) -> Pattern:
        outer_count = len(self.nodes)
        self._declare_names(clauses)
        self._refuse_enhanced_edges(clauses)
        compiled = [item for clause in clauses for item in self._compile_clause(clause)]
        self._check_enhanced_edges(clauses)
        constraints = [item for item in compiled if isinstance(item, Constraint)]
        return Pattern(self.nodes[outer_count:], constraints, [item for item in compiled if isinstance(item, Filter)])

    def resolve_node(self, name: str, location: Location) -> str:
        if name not in self.nodes:
            raise location.make_error(
                f"{name} is not a declared node; the nodes are: {', '.join(self.nodes) or 'none'}"
            )
        return name

    def resolve_owner(self, name: str, location: Location) -> tuple[FeatureOwner, str]:
        """Return the kind of a field's owner, and the node that has its features."""
        if name in self.edges:
            return "edge", self.edges[name][1]
        return ("sentence", SENTENCE) if name == METADATA else ("token", self.resolve_node(name, location))

    def _declare_names(self, clauses: Sequence[Clause]) -> None:
        for clause in clauses:
            if isinstance(clause, syntax.EdgeClause) and clause.name:
                if clause.name in self.edges or clause.name in self.nodes:
                    raise clause.location.make_error(f"the name {clause.name} is already in use")
                if WILDCARD in (clause.head, clause.dependent):
                    raise clause.location.make_unsupported_error("named edges to or from *")
                self.edges[clause.name] = clause.head, clause.dependent
        for clause in clauses:
            names = []
            if isinstance(clause, syntax.NodeClause):
                names = [clause.name]
            elif isinstance(clause, syntax.EdgeClause):
                names = [name for name in (clause.head, clause.dependent) if name != WILDCARD]
            elif isinstance(clause, syntax.OrderClause):
                names = [name for name in (clause.left, clause.right) if name not in self.edges]
            for name in names:
                if not _NAME.fullmatch(name) or name in self.edges or name == METADATA:
                    raise clause.location.make_error(f"{name} cannot be the name of a node")
                if name not in self.nodes:
                    self.nodes.append(name)
            if len(self.nodes) > MAX_NODES:
                raise clause.location.make_error(f"the request exceeds the limit of {MAX_NODES} nodes", "request_limit")

    def _refuse_enhanced_edges(self, clauses: Sequence[Clause]) -> None:
        for clause in clauses:
            tests = clause.tests if isinstance(clause, syntax.EdgeClause) else ()
            if isinstance(clause, syntax.ValueClause) and clause.owner in self.edges:
                tests = (clause.test,)
            if any(map(requires_enhanced_edge, tests)):
                raise clause.location.make_unsupported_error("enhanced dependencies")

    def _check_enhanced_edges(self, clauses: Sequence[Clause]) -> None:
        value_clauses = [clause for clause in clauses if isinstance(clause, syntax.ValueClause)]
        for clause in clauses:
            if isinstance(clause, syntax.EdgeClause):
                named_tests = [other.test for other in value_clauses if other.owner == clause.name]
                self.conditions.check_enhanced_edges([*clause.tests, *named_tests])

    def _compile_clause(self, clause: Clause) -> Iterator[Constraint | Filter]:
        location = clause.location
        match clause:
            case syntax.NodeClause(name=name, alternatives=[tests]):
                yield from (self._compile_test("token", name, test) for test in tests)
            case syntax.NodeClause(name=name, alternatives=alternatives):
                compile_test = self.conditions.compile_test
                yield NodeTest((name,), [[compile_test("token", test) for test in tests] for tests in alternatives])
            case syntax.EdgeClause():
                yield from self._compile_edge(clause)
            case syntax.OrderClause():
                yield self._compile_order(clause)
            case syntax.DistanceClause():
                names = tuple(self.resolve_node(name, location) for name in (clause.left, clause.right))
                yield Distance(names, clause.operator, clause.value, clause.function == "length")
            case syntax.ValueClause(owner=name, test=test) if name in self.edges and test.key in DISTANCE_FUNCTIONS:
                if not re.fullmatch(r"-?[0-9]{1,9}", value := "|".join(map(str, test.values or ()))):
                    raise location.make_error(f"expected one integer to compare {name}.{test.key} with")
                yield Distance(self.edges[name], test.operator, int(value), test.key == "length")
            case syntax.ValueClause(owner=name, test=test):
                yield self._compile_test(*self.resolve_owner(name, location), test)
            case syntax.ComparisonClause():
                yield self._compile_comparison(clause)
            case syntax.StructureClause(name="projective", expected=expected):
                self.conditions.require_parse("projectivity")
                yield Predicate((SENTENCE,), lambda corpus, nodes: graph.is_projective(corpus, nodes) == expected)
            case syntax.StructureClause(name=name, expected=expected):  # with its anchor, every sentence is a tree
                yield Predicate((SENTENCE,), lambda _, nodes: np.full(len(nodes), (name != "cyclic") == expected))

    def _compile_test(self, owner: FeatureOwner, name: str, test: FeatureTest) -> NodeTest:
        return NodeTest((name,), [[self.conditions.compile_test(owner, test)]])

    def _compile_edge(self, clause: syntax.EdgeClause) -> Iterator[Constraint | Filter]:
        if clause.head == clause.dependent == WILDCARD:
            raise clause.location.make_error("an edge needs a named node at one end")
        self.conditions.require_parse("an edge")
        dependent = _UNBOUND_NAME if clause.dependent == WILDCARD else clause.dependent
        constraints: list[Constraint] = [self._compile_test("edge", dependent, test) for test in clause.tests]
        if clause.head == WILDCARD:
            constraints.append(self._compile_test("edge", dependent, FeatureTest("label", "=", None)))
        else:
            constraints.append(EdgeConstraint((clause.head, dependent)))
        if dependent == _UNBOUND_NAME:
            yield Filter(Pattern([dependent], constraints), True)
        else:
            yield from constraints

    def _compile_order(self, clause: syntax.OrderClause) -> Constraint:
        left = clause.left
        operator = clause.operator
        right = clause.right
        edge_flags = left in self.edges, right in self.edges
        if not any(edge_flags) and operator == "->>":
            self.conditions.require_parse("an edge")
            return Dominance((left, right))
        if not any(edge_flags) and operator in _NODE_ORDERS:
            return Distance((left, right), *_NODE_ORDERS[operator])
        if all(edge_flags) and operator in _EDGE_ORDERS:
            test = _EDGE_ORDERS[operator]
            names = self.edges[left] + self.edges[right]
            return Predicate(names, lambda _, *ends: test(*np.sort(ends[:2], 0), *np.sort(ends[2:], 0)))
        if edge_flags == (False, True) and operator == "<<":
            return Predicate((left, *self.edges[right]), lambda _, x, a, b: ((a < x) & (x < b)) | ((b < x) & (x < a)))
        kinds = " and ".join("an edge" if is_edge else "a node" for is_edge in edge_flags)
        raise clause.location.make_error(f"the operator {operator} does not apply to {kinds}")

    def _compile_comparison(self, clause: syntax.ComparisonClause) -> Constraint:
        left = clause.left
        right = clause.right
        location = clause.location
        if right.owner not in (*self.nodes, *self.edges, METADATA):
            raise location.make_error(f"{right.owner} is not a declared node or edge, and lexicons are not supported")
        if any(self._is_edge_distance(field) for field in (left, right)):
            raise location.make_unsupported_error("comparisons between the lengths or deltas of edges")
        left_owner, left_name = self.resolve_owner(left.owner, location)
        right_owner, right_name = self.resolve_owner(right.owner, location)
        if left.key == right.key == POSITION_KEY:
            return Predicate(
                (left_name, right_name), lambda _, first, second: OPERATORS[clause.operator](first, second)
            )
        first = self.conditions.get_feature(left_owner, left.key)
        second = self.conditions.get_feature(right_owner, right.key)
        if not (isinstance(first, MetadataFeature) and isinstance(second, MetadataFeature)):
            return FeatureComparison((left_name, right_name), clause.operator, (first, second))
        if clause.operator not in ("=", "<>"):
            self.conditions.check_ordered(left.key, first)
            self.conditions.check_ordered(right.key, second)
        return MetadataComparison((SENTENCE,), clause.operator, (first, second))

    def _is_edge_distance(self, field: Field) -> bool:
        return field.owner in self.edges and field.key in DISTANCE_FUNCTIONS
