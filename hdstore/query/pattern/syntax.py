"""The syntax tree of a Grew request. It does not depend on a store."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from hdstore.errors import ArgumentError

WILDCARD = "*"
METADATA = "meta"  # the owner of a metadata field
SUBTREE_SIZE_KEY = "proj_size()"  # the feature key of `proj_size(X)`; no written key has parentheses
_EXCERPT_RADIUS = 50


class Location(NamedTuple):
    text: str  # the whole request or grouping key
    offset: int

    def make_error(self, cause: str, code: str = "request_syntax") -> ArgumentError:
        """The error's `line` and `column` count from 1. Its notes show the request with a caret under that column."""
        line = self.text.count("\n", 0, self.offset) + 1
        column = self.offset - self.text.rfind("\n", 0, self.offset)
        prefix = f"line {line}, column {column}" if "\n" in self.text.rstrip() else f"column {column}"
        error = ArgumentError(f"{prefix}: {cause}", code, request=self.text, line=line, column=column, cause=cause)
        before = self.text[self.offset - min(column - 1, _EXCERPT_RADIUS) : self.offset]
        after = self.text[self.offset : self.offset + _EXCERPT_RADIUS].partition("\n")[0]
        error.add_note("  " + "".join(character if character.isprintable() else " " for character in before + after))
        error.add_note("  " + " " * len(before) + "^")
        return error

    def make_unsupported_error(self, construct: str) -> ArgumentError:
        return self.make_error(f"{construct} are not supported", "request_unsupported")


class Regex(NamedTuple):
    source: str  # in Python's syntax
    ignore_case: bool
    location: Location
    literal_operator: str = ""  # the first piece of a `re"..."` that is literal there, but an operator in Python


class FeatureTest(NamedTuple):
    """`values` is None for any value. With the operator "!", the feature must be undefined."""

    key: str
    operator: str
    values: tuple[str | Regex, ...] | None


class Field(NamedTuple):
    """`owner.key`, where the owner is a node, an edge or `METADATA`."""

    owner: str
    key: str


@dataclass(frozen=True)
class Clause:
    location: Location


@dataclass(frozen=True)
class NodeClause(Clause):
    name: str
    alternatives: tuple[tuple[FeatureTest, ...], ...]


@dataclass(frozen=True)
class EdgeClause(Clause):
    name: str | None
    head: str  # a name or `WILDCARD`
    dependent: str
    tests: tuple[FeatureTest, ...]  # the key of the whole label is "label"


@dataclass(frozen=True)
class OrderClause(Clause):
    """Order or dominance, between nodes or edges."""

    left: str
    operator: str
    right: str


@dataclass(frozen=True)
class DistanceClause(Clause):
    function: str  # "length" or "delta"
    left: str
    right: str
    operator: str
    value: int


@dataclass(frozen=True)
class ValueClause(Clause):
    owner: str
    test: FeatureTest


@dataclass(frozen=True)
class ComparisonClause(Clause):
    left: Field
    operator: str
    right: Field


@dataclass(frozen=True)
class StructureClause(Clause):
    name: str  # such as "projective"
    expected: bool


class RequestItem(NamedTuple):
    """The clauses of a `global` item are parsed as those of a `pattern`."""

    kind: Literal["pattern", "with", "without"]
    clauses: tuple[Clause, ...]


class GroupingKey(NamedTuple):
    """`names` has the owner and the feature keys of a "field", and otherwise the nodes."""

    location: Location
    kind: str  # field, length, delta, order, ->, <-> or whether
    names: tuple[str, ...] = ()
    clauses: tuple[Clause, ...] = ()
