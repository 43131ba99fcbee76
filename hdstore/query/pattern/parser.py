"""Parses Grew requests and grouping keys. The language is described at grew.fr/doc/request."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from hdstore.errors import ArgumentError, check_type
from hdstore.metadata import is_ordered, make_key, unquote_text
from hdstore.query.pattern import syntax
from hdstore.query.pattern.enhanced import ENHANCED_PREFIX
from hdstore.query.pattern.limits import MAX_CLAUSES, MAX_REQUEST_LENGTH
from hdstore.query.pattern.syntax import (
    METADATA,
    SUBTREE_SIZE_KEY,
    Clause,
    FeatureTest,
    Field,
    GroupingKey,
    Location,
    Regex,
    RequestItem,
)

_GRAMMAR = r"""
request: (item | global_item)+
item: (PATTERN | WITH | WITHOUT) block
global_item: "global" "{" (global_test | ";")* "}"
global_test: "!" _metadata_key -> undefined | _metadata_key [COMPARATOR (values | STAR)]
_metadata_key: WORD | STRING
block: "{" (clause | ";")* "}"
clause: WORD tests ("|" tests)* -> node
    | [WORD ":"] (WORD | STAR) ("->" | "-[" label "]->") (WORD | STAR) -> edge
    | WORD ORDER WORD -> order
    | FUNCTION WORD "," WORD ")" COMPARATOR WORD -> distance
    | SIZE_FUNCTION WORD ")" COMPARATOR WORD -> size
    | FIELD COMPARATOR FIELD -> comparison
    | FIELD [COMPARATOR (values | STAR)] -> value
    | "!" FIELD -> undefined
tests: "[" (test ("," test)* ","?)? "]"
test: "!" WORD -> undefined | WORD [COMPARATOR (values | STAR)]
values: (WORD | STRING | REGEX) ("|" (WORD | STRING | REGEX))*
label: [CARET] labels | label_test ("," label_test)* -> tests
label_test: "!" LABEL -> undefined | LABEL COMPARATOR (labels | STAR) -> test
labels: (LABEL | STRING | REGEX) ("|" (LABEL | STRING | REGEX))*
key: FIELD ("/" WORD)* -> field
    | FUNCTION WORD "," WORD ")" -> distance
    | SIZE_FUNCTION WORD ")" -> size
    | WORD ("#" WORD)+ -> order
    | WORD ARROW WORD -> link
    | block -> whether

PATTERN: "pattern"
WITH: "with"
WITHOUT: "without"
STAR: "*"
CARET: "^"
ARROW: /<?->/
ORDER: /->>|<<|>>|><|<>|<|>/
COMPARATOR: /<>|<=|>=|=|<|>/
FUNCTION.2: /(length|delta)\s*\(/
SIZE_FUNCTION.2: /proj_size\s*\(/
FIELD.2: /(meta|global)\.("(\\.|[^"\\])*"|\w+([-.]\w+)*)|[^\W\d]\w*\$?\.\w+(-\w+)*/
REGEX.3: /re"(\\.|[^"\\])*"|\/(\\.|[^\/\\\n])+\/i?/
STRING: /"(\\.|[^"\\])*"/
WORD: /-?\w+([-.]\w+)*\$?/
LABEL: /\w+([-:@\/.]\w+)*/
%ignore /\s+|%[^\n]*/
"""
_TERMINAL_DESCRIPTIONS = {
    "WORD": "a name or value",
    "LABEL": "a label",
    "STRING": "a quoted string",
    "REGEX": "a regular expression",
    "FIELD": "NAME.feature",
    "FUNCTION": "a distance such as length(X,Y)",
    "SIZE_FUNCTION": "proj_size(X)",
    "COMPARATOR": "a comparison such as =",
    "ORDER": "an order such as <<",
    "ARROW": "->, <->",
    "$END": "the end",
}
_UNSUPPORTED_CONSTRUCTS = {  # matched at the position of a syntax error
    r"commands\b": "commands, which rewrite a graph,",
    r"(rule|package|strat|import|include)\b": "rules, packages and strategies",
    r"#BEGIN|lexicon\b": "lexicons",
    r"\[\s*(gap|min|max)\s*=": "intervals of values (gap=)",
    r"/\s*\w+\s*=": "fallback features (f=u/g=v)",
}
_STR_PIECE = re.compile(r"\[\^?\]?[^\]]*\]|\\.|.", re.DOTALL)
_STR_OPERATORS = {r"\|": "|", r"\(": "(", r"\)": ")", r"\b": r"\b", **{text: text for text in ".*+?^$["}}
_PYTHON_OPERATOR = re.compile(r"\\[dDsSwW]|[|({]")
_GLOBAL = "global"  # as a field's owner: `global.is_projective`
_STRUCTURE_NAME = re.compile(r"is_(not_)?(projective|tree|forest|cyclic)")


def parse_request(text: str) -> tuple[RequestItem, ...]:
    check_type("request", text, str, "a string")
    return parse_text(text, "request")


def parse_grouping_key(text: str) -> GroupingKey:
    return parse_text(text, "key")


def split_grouping_keys(text: str) -> list[str]:
    """Split a list of keys at the commas outside the grammar's brackets, strings and regular expressions."""
    string, regex = (_build_parser().get_terminal(name).pattern.to_regexp() for name in ("STRING", "REGEX"))
    outer_token = re.compile(f"{string}|(?s:.)")  # outside brackets, a slash separates fallback features
    inner_token = re.compile(f"{regex}|{string}|(?s:.)")
    keys = [""]
    depth = 0
    offset = 0
    while match := (inner_token if depth else outer_token).match(text, offset):
        offset = match.end()
        depth = max(depth + (match[0] in ("(", "[", "{")) - (match[0] in (")", "]", "}")), 0)
        if match[0] == "," and not depth:
            keys.append("")
        else:
            keys[-1] += match[0]
    return list(filter(None, map(str.strip, keys)))


@cache
def _build_parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start=["request", "key"], propagate_positions=True)


@lru_cache(64)
def parse_text(text: str, start: str) -> Any:
    if len(text) > MAX_REQUEST_LENGTH:
        message = f"the {start} has {len(text):,} characters; the limit is {MAX_REQUEST_LENGTH:,}"
        raise ArgumentError(message, "request_limit")
    try:
        tree = _build_parser().parse(text.replace("\ufeff", " "), start)
    except UnexpectedInput as error:
        raise _make_syntax_error(text, error) from None
    builder = _SyntaxBuilder(text)
    return builder.build_key(tree) if start == "key" else tuple(map(builder.build_item, tree.children))


def _make_syntax_error(text: str, error: Any) -> ArgumentError:
    is_end = getattr(error, "token", None) is not None and error.token.type == "$END"
    location = Location(text, len(text.rstrip()) if is_end else error.pos_in_stream)
    remainder = text[location.offset :]
    for pattern, construct in _UNSUPPORTED_CONSTRUCTS.items():
        if re.match(pattern, remainder):
            return location.make_unsupported_error(construct)
    if remainder.startswith('"') and not re.match(_build_parser().get_terminal("STRING").pattern.value, remainder):
        return location.make_error("the string has no closing quote")
    names = error.interactive_parser.accepts()
    expected = sorted(_TERMINAL_DESCRIPTIONS.get(name) or _describe_literal(name) for name in names)
    found = repr(match[0]) if (match := re.match(r"\w{1,30}|\S", remainder)) else "end of the text"
    return location.make_error(
        f"unexpected {found}; expected {', '.join(expected[:-1])}{' or ' * (len(expected) > 1)}{expected[-1]}"
    )


def _describe_literal(terminal_name: str) -> str:
    return repr(_build_parser().get_terminal(terminal_name).pattern.value)


class _SyntaxBuilder:
    """Converts lark's parse tree to the classes of `syntax`."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._clause_count = 0

    def build_item(self, tree: Any) -> RequestItem:
        if tree.data == "global_item":
            return RequestItem("pattern", self._build_block(tree, self._build_global_clause))
        return RequestItem(tree.children[0].value, self._build_block(tree.children[1], self._build_clause))

    def build_key(self, tree: Any) -> GroupingKey:
        location = Location(self._text, tree.meta.start_pos)
        if tree.data == "whether":
            return GroupingKey(location, "whether", clauses=self._build_block(tree.children[0], self._build_clause))
        first, *rest = map(str, tree.children)
        if tree.data == "field":
            return GroupingKey(location, "field", (*_split_field(first), *rest))
        if tree.data == "size":
            return GroupingKey(location, "field", (rest[0], SUBTREE_SIZE_KEY))
        if tree.data == "distance":
            return GroupingKey(location, first.rstrip("(").strip(), tuple(rest))
        if tree.data == "link":
            return GroupingKey(location, rest[0], (first, rest[1]))
        return GroupingKey(location, "order", (first, *rest))

    def _build_block(self, tree: Any, build_clause: Any) -> tuple[Clause, ...]:
        clauses = []
        previous_end = None
        for child in tree.children:
            location = Location(self._text, child.meta.start_pos)
            self._clause_count += 1
            if self._clause_count > MAX_CLAUSES:
                raise location.make_error(f"the request exceeds the limit of {MAX_CLAUSES} clauses", "request_limit")
            if previous_end is not None and not re.search("[;\n]", self._text[previous_end : location.offset]):
                raise location.make_error("expected ';' or a line break between two clauses")
            clauses.append(build_clause(child, location))
            previous_end = child.meta.end_pos
        return tuple(clauses)

    def _build_global_clause(self, tree: Any, location: Location) -> Clause:
        test = self._build_test(tree, is_metadata=True)
        if tree.children[0].type == "STRING":
            return syntax.ValueClause(location, METADATA, test)
        return _build_sentence_clause(tree, location, test._replace(key=test.key.removeprefix(f"{METADATA}.")))

    def _build_clause(self, tree: Any, location: Location) -> Clause:
        children = [str(child) if isinstance(child, Token) else child for child in tree.children]
        if tree.data == "node":
            return syntax.NodeClause(location, children[0], tuple(map(self._build_tests, children[1:])))
        if tree.data == "edge":
            name, head, *label, dependent = children
            return syntax.EdgeClause(location, name, head, dependent, self._build_tests(label[0]) if label else ())
        if tree.data == "order":
            return syntax.OrderClause(location, *children)
        if tree.data == "distance":
            function, left, right, operator, _ = children
            value = self._parse_integer(tree.children[-1])
            return syntax.DistanceClause(location, function.rstrip("(").strip(), left, right, operator, value)
        if tree.data == "size":
            _, name, operator, _ = children
            size = str(self._parse_integer(tree.children[-1]))
            return syntax.ValueClause(location, name, FeatureTest(SUBTREE_SIZE_KEY, operator, (size,)))
        field = _split_field(children[0])
        if tree.data == "comparison":
            return syntax.ComparisonClause(location, field, children[1], _split_field(children[2]))
        test = self._build_test(tree, is_metadata=field.owner in (METADATA, _GLOBAL))._replace(key=field.key)
        if field.owner == _GLOBAL:
            return _build_sentence_clause(tree, location, test)
        return syntax.ValueClause(location, field.owner, test)

    def _parse_integer(self, token: Any) -> int:
        if not re.fullmatch(r"-?[0-9]{1,9}", token):
            raise Location(self._text, token.start_pos).make_error(f"expected an integer, not {str(token)!r}")
        return int(token)

    def _build_tests(self, tree: Any) -> tuple[FeatureTest, ...]:
        if tree.data == "label":
            caret, labels = tree.children
            return (FeatureTest("label", "<>" if caret else "=", tuple(map(self._build_value, labels.children))),)
        return tuple(map(self._build_test, tree.children))

    def _build_test(self, tree: Any, is_metadata: bool = False) -> FeatureTest:
        key = str(self._build_value(tree.children[0]))
        if tree.data == "undefined":
            return FeatureTest(key, "!", None)
        _, operator, operand = tree.children
        values = tuple(map(self._build_value, operand.children)) if isinstance(operand, Tree) else None
        test = FeatureTest(key, str(operator or "="), values)
        bound = values[0] if values and len(values) == 1 and isinstance(values[0], str) else ""
        is_bound = is_ordered(make_key(bound)) if is_metadata else re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", bound)
        if test.operator != "=" and not (values if test.operator == "<>" else is_bound):
            expected = "a value" if test.operator == "<>" else "one number or ISO date" if is_metadata else "one number"
            raise Location(self._text, operator.start_pos).make_error(f"expected {expected} after {operator}")
        return test

    def _build_value(self, token: Any) -> str | Regex:
        location = Location(self._text, token.start_pos)
        if token.type == "REGEX" and token.startswith("re"):
            pieces = _STR_PIECE.findall(_unescape_string(token[3:-1]))
            return Regex(_translate_str_regex(pieces), False, location, _find_literal_operator(pieces))
        if token.type == "REGEX":
            return Regex(token[1 : token.rindex("/")].replace("\\\\", "\\"), token.endswith("i"), location)
        if token.type == "LABEL" and token.startswith(ENHANCED_PREFIX):
            raise location.make_unsupported_error("enhanced dependencies (E:)")
        return _unescape_string(token[1:-1]) if token.type == "STRING" else str(token)


def _build_sentence_clause(tree: Any, location: Location, test: FeatureTest) -> Clause:
    """Return a test of the sentence's structure, such as `is_projective`, or else of its metadata."""
    if (match := _STRUCTURE_NAME.fullmatch(test.key)) and test[1:] == ("=", None):
        return syntax.StructureClause(location, match[2], not match[1])
    if test.key.startswith("is_") and tree.children[1:] == [None, None]:
        raise location.make_unsupported_error(f"global constraints such as {test.key}")
    return syntax.ValueClause(location, METADATA, test)


def _unescape_string(text: str) -> str:
    """As in Grew, a backslash escapes a quote or a backslash, and is kept before any other character."""
    return re.sub(r'\\(["\\])', r"\1", text)


def _find_literal_operator(pieces: list[str]) -> str:
    """Return the first of `pieces` that only Python's syntax has as an operator; a character class comes first."""
    return min(filter(_PYTHON_OPERATOR.fullmatch, pieces), key=lambda piece: len(piece) == 1, default="")


def _split_field(text: str) -> Field:
    owner, _, key = text.partition(".")
    return Field(owner, unquote_text(key))


def _translate_str_regex(pieces: list[str]) -> str:
    """Convert the pieces of a `re"..."` from the syntax of OCaml's Str module to Python's."""

    def translate_piece(previous: str, piece: str) -> str:
        if piece in ("*", "+", "?") and previous in ("", "^", r"\(", r"\|"):  # it has nothing to repeat
            return re.escape(piece)
        if piece in _STR_OPERATORS:
            return _STR_OPERATORS[piece]
        if piece.startswith("["):
            return "[" + re.sub(r"[\\\[\]]", r"\\\g<0>", piece[1:-1]) + "]"
        return piece if re.fullmatch(r"\\[1-9]", piece) else re.escape(piece[-1])

    return "".join(map(translate_piece, ["", *pieces], pieces))
