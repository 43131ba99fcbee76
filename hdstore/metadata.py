"""Metadata values and the conditions on them: their types, how they compare, and their KEY=VALUE notation."""

from __future__ import annotations

import datetime
import json
import math
import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from hdstore.errors import ArgumentError
from hdstore.limits import MAX_WORD_BYTES

Scalar = str | int | float | bool
Value = Scalar | list[Scalar]
Metadata = Mapping[str, Any]  # as users give it
StoredMetadata = dict[str, Value | None]  # None hides the key, also where a sentence's comments have it
Conditions = Mapping[str, Any]  # by key: a value, a list of alternatives, or a mapping from operators to values
Date = tuple[int, ...]  # the year, and as many of month, day, hour, minute, second and microsecond as are known
Key = str | Decimal | Date | bytes  # what a scalar compares by; bytes for a boolean, so that it equals no number

DOCUMENT_ID_KEY = "document"
MAX_NESTING = 16
EQUALITY_OPERATORS = ("$eq", "$exact")  # "$exact" compares the texts of `format_value`, so 1.10 differs from 1.1
RANGE_OPERATOR_BY_SYMBOL = {">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte"}
QUOTED_TEXT = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'  # matches a JSON string

_RANGE_OPERATORS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_OPERATORS = ("$eq", "$ne", *_RANGE_OPERATORS, "$in", "$nin", "$exact")
_LOGICAL_OPERATORS = ("$and", "$or", "$nor", "$not")  # other databases have them; any other key may start with $
_CONDITION_TEXT = re.compile(rf"(\s*+{QUOTED_TEXT}\s*+|[^=<>]*?)(!=|[<>]=?|==?)(.*)", re.DOTALL)
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,60}(?:\.[0-9]{0,60})?|\.[0-9]{1,60})(?:[eE][+-]?[0-9]{1,3})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}(-[0-9]{2}([T ][0-9]{2}:[0-9]{2}[0-9:.+Z-]{0,20})?)?")
_BOOLEAN_KEYS = {"true": b"true", "false": b"false"}
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Comparison(NamedTuple):
    operator: str  # one of `EQUALITY_OPERATORS` or `_RANGE_OPERATORS`
    value: Scalar
    key: Key

    def matches_key(self, key: Key) -> bool:
        """A date is compared at the precision of this comparison's date or year, so 2005-03-01 is at most 2005.

        A key does not determine a value's text, so the caller evaluates "$exact".
        """
        bound = self.key
        if isinstance(key, tuple) and isinstance(bound, Decimal):
            key = Decimal(key[0])
        elif isinstance(key, tuple) and isinstance(bound, tuple):
            key = pad_date(key, len(bound))
        elif isinstance(key, Decimal) and isinstance(bound, tuple) and key == int(key) and self.operator != "$eq":
            key = pad_date((int(key),), len(bound))
        if self.operator == "$eq":
            return key == bound
        return type(key) is type(bound) and _RANGE_OPERATORS[self.operator](key, bound)


class Condition(NamedTuple):
    """It holds for text whose value, or an element of whose list, meets every comparison of some alternative."""

    key: str
    alternatives: tuple[tuple[Comparison, ...], ...]
    is_negated: bool = False  # then it also holds where the key is undefined


def normalize_metadata(metadata: Metadata | None) -> StoredMetadata:
    """Validate metadata. Nested mappings become dotted keys, and None or NaN stands for no value."""
    if not isinstance(metadata, Mapping | None):
        raise ArgumentError(f"metadata must be a mapping, not {type(metadata).__name__}")
    normalized: StoredMetadata = {}
    for key, value in _iter_leaves(metadata or {}, "", 0):
        if key in normalized:
            raise ArgumentError(f"metadata has the key {key!r} twice")
        if _is_collection(value):
            normalized[key] = [item for element in value if (item := _normalize_scalar(key, element)) is not None]
        else:
            normalized[key] = _normalize_scalar(key, value)
    return normalized


def parse_document_id(id: Any) -> str:
    """An integer stands for its digits."""
    if hasattr(id, "__index__") and not isinstance(id, bool):
        return str(operator.index(id))
    if not isinstance(id, str) or not id or "\0" in id or escape_surrogates(id) != id or len(id) > MAX_WORD_BYTES:
        raise ArgumentError(
            f"a document's id must be an integer, or text of 1 to {MAX_WORD_BYTES:,} characters, not {id!r:.60}"
        )
    return str(id)


def format_value(value: Value) -> str:
    """Return the text that a table or a group shows for a value."""
    if isinstance(value, list):
        return ", ".join(map(format_value, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def make_key(value: Scalar) -> Key:
    """Return what a value compares by. Text that is a number, a boolean or an ISO date compares as one."""
    if not isinstance(value, str | bool):
        return Decimal(repr(value))
    text = format_value(value)
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    if match := _DATE.fullmatch(text):
        return _parse_date(text, has_day=bool(match[1]), has_time=bool(match[2])) or text
    return _BOOLEAN_KEYS.get(text.lower(), text)


def is_ordered(key: Key) -> bool:
    return isinstance(key, Decimal | tuple)


def make_sort_key(text: str) -> tuple[int, tuple[Decimal | int, ...], str]:
    """Return a key that orders numbers and ISO dates by their value, and then other texts by their characters."""
    key = make_key(text)
    return (
        (0, key, text) if isinstance(key, tuple) else (0, (key,), text) if isinstance(key, Decimal) else (1, (), text)
    )


def compile_conditions(where: Conditions) -> tuple[Condition, ...]:
    """Validate the argument `where`. Text must meet all of the returned conditions."""
    conditions = []
    for key, test in where.items():
        if not isinstance(key, str):
            raise ArgumentError(f"where needs string keys, not {key!r}")
        if key in _OPERATORS or key in _LOGICAL_OPERATORS:
            message = f"where has the unknown operator {key!r}; all keys must match, and a list gives alternatives"
            raise ArgumentError(message, "unknown_operator", operator=key)
        operands = dict(test) if isinstance(test, Mapping) else {"$in": test}
        for name in ("$eq", "$in", "$ne", "$nin"):
            if name in operands:
                operand = operands.pop(name)
                alternatives = operand if _is_collection(operand) else [operand]
                compiled = tuple(_compile_alternative(key, item) for item in alternatives)
                conditions.append(Condition(key, compiled, is_negated=name in ("$ne", "$nin")))
        if "$exact" in operands:
            conditions.append(Condition(key, (_compile_alternative(key, {"$exact": operands.pop("$exact")}),)))
        if operands or (isinstance(test, Mapping) and not test):
            conditions.append(Condition(key, (_compile_alternative(key, operands),)))
    return tuple(conditions)


def parse_conditions(texts: Iterable[str]) -> dict[str, Any]:
    """Convert the notation of the command line and the site to `Conditions`.

    `KEY=VALUE`, `KEY=LOW..HIGH` and `KEY==TEXT` are alternatives for their key. `!=`, `<`, `<=`, `>` and `>=` must all
    hold. KEY and TEXT may be JSON strings.
    """
    conditions: dict[str, dict[str, Any]] = {}
    for text in texts:
        key, symbol, value = split_condition(text)
        operands = conditions.setdefault(key, {})
        if symbol == "==":
            operands.setdefault("$in", []).append({"$exact": unquote_text(value)})
        elif symbol not in RANGE_OPERATOR_BY_SYMBOL:
            operands.setdefault("$in" if symbol == "=" else "$nin", []).append(_parse_range(value) or value)
        elif operands.setdefault(RANGE_OPERATOR_BY_SYMBOL[symbol], value) != value:
            raise ArgumentError(f"the condition {key}{symbol} is given twice")
    return {key: operands["$in"] if operands.keys() == {"$in"} else operands for key, operands in conditions.items()}


def split_condition(text: str) -> tuple[str, str, str]:
    """Return the key, the operator's symbol and the value."""
    if not (match := _CONDITION_TEXT.fullmatch(text)) or not match[1].strip():
        raise ArgumentError(f"expected KEY=VALUE, KEY=LOW..HIGH, or a comparison such as KEY>=VALUE, not {text!r}")
    return unquote_text(match[1].strip()), match[2], match[3].strip()


def format_condition(key: str, value: Scalar) -> str:
    """Return the notation that selects the values whose text is that of `value`, and no others."""
    text = format_value(value)
    key = format_key(key)
    if not _is_bare_text(text) or text.startswith("="):
        return f"{key}=={quote_text(text)}"
    return f"{key}={text}" if isinstance(make_key(text), str) and ".." not in text else f"{key}=={text}"


def format_key(key: str) -> str:
    """Return a metadata key as a condition has it."""
    return key if _is_bare_text(key) and not re.search("[=<>!]", key) else quote_text(key)


def quote_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def unquote_text(text: str) -> str:
    """Decode `text` if it is a JSON string."""
    return escape_surrogates(json.loads(text)) if re.fullmatch(QUOTED_TEXT, text) else text


def list_elements(value: Value) -> list[Scalar]:
    """Return a list's elements without repeats of one text, or else the scalar."""
    return list({format_value(item): item for item in value}.values()) if isinstance(value, list) else [value]


def escape_surrogates(text: str) -> str:
    """Write the bytes of a file name that are not UTF-8 as `\\xe9`, as a source's name does."""

    def escape_match(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\x{code & 0xFF:02x}" if 0xDC80 <= code <= 0xDCFF else f"\\u{code:04x}"

    return text if text.isascii() else _LONE_SURROGATE.sub(escape_match, text)


def _is_bare_text(text: str) -> bool:
    """Whether `text` is parsed as itself without quotes, also after passing through an HTML form."""
    return bool(text) and text == text.strip() and text.isprintable() and not text.startswith('"')


def _iter_leaves(metadata: Metadata, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    if depth > MAX_NESTING:
        raise ArgumentError(f"the metadata key {prefix[:-1]!r} is nested more than {MAX_NESTING} levels deep")
    for key, value in metadata.items():
        if not (isinstance(key, str) and key):
            raise ArgumentError(f"metadata needs non-empty string keys, not {key!r}")
        if isinstance(value, Mapping):
            yield from _iter_leaves(value, f"{prefix}{key}.", depth + 1)
        else:
            yield escape_surrogates(prefix + key), value


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _normalize_scalar(key: str, value: Any) -> Scalar | None:
    if isinstance(value, str):
        return escape_surrogates(str(value))
    if isinstance(value, datetime.date):
        return value.isoformat()
    value = value.item() if getattr(value, "shape", None) == () else value  # a NumPy scalar
    if value is None or isinstance(value, int):
        return value
    if hasattr(value, "__float__") and not _is_collection(value) and not math.isinf(number := float(value)):
        return None if math.isnan(number) else number
    raise ArgumentError(
        f"the value of the metadata key {key!r} must be text, a finite number, a boolean or a list of those, "
        f"not {value!r:.60}"
    )


def _compile_alternative(key: str, test: Any) -> tuple[Comparison, ...]:
    """`test` is a value, a mapping from "$exact" to a value, or a mapping from range operators to bounds."""
    if not isinstance(test, Mapping):
        return (_compile_comparison(key, "$eq", test),)
    if test.keys() == {"$exact"}:
        return (_compile_comparison(key, "$exact", test["$exact"]),)
    unknown = [name for name in test if name not in _RANGE_OPERATORS]
    if unknown or not test:
        found = f"the unknown operator {unknown[0]!r}" if unknown else "no operator"
        message = f"the condition on {key!r} has {found}; the operators are {', '.join(_OPERATORS)}"
        raise ArgumentError(message, "unknown_operator", operator=str(unknown[0]) if unknown else "")
    return tuple(_compile_comparison(key, name, bound) for name, bound in test.items())


def _compile_comparison(key: str, name: str, operand: Any) -> Comparison:
    if (value := _normalize_scalar(key, operand)) is None:
        raise ArgumentError(f"the condition on {key!r} needs a value, not {operand!r}")
    if not is_ordered(value_key := make_key(value)) and name not in EQUALITY_OPERATORS:
        raise ArgumentError(f"a bound of {key!r} must be a number or an ISO date, not {value!r}")
    return Comparison(name, value, value_key)


def _parse_range(text: str) -> dict[str, str] | None:
    """Parse LOW..HIGH, in which either bound may be empty."""
    low, separator, high = (part.strip() for part in text.partition(".."))
    bounds = {name: bound for name, bound in (("$gte", low), ("$lte", high)) if bound}
    return bounds if separator and all(is_ordered(make_key(bound)) for bound in bounds.values()) else None


def _parse_date(text: str, has_day: bool, has_time: bool) -> Date | None:
    """A time with an offset is converted to UTC."""
    try:
        moment = datetime.datetime.fromisoformat(text if has_day else f"{text}-01")
        moment = moment.astimezone(datetime.UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
    return (*moment.timetuple()[:6], moment.microsecond)[: 7 if has_time else 3 if has_day else 2]


def pad_date(date: Date, length: int) -> Date:
    """Truncate a date, or extend it to the start of its period."""
    return (date + (0, 1, 1, 0, 0, 0, 0)[len(date) :])[:length]
