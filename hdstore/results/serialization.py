"""The JSON and CSV forms of results, shared by the command line and the HTTP server."""

from __future__ import annotations

import csv
import dataclasses
import io
import itertools
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import singledispatch
from typing import Any

import numpy as np

from hdstore.cancellation import check_cancelled
from hdstore.errors import ParseError
from hdstore.results.answers import Answer, Answers
from hdstore.results.listing import UNSAFE_CHARACTERS, BaseListing, LazyListing, format_cell
from hdstore.results.report import Report
from hdstore.sentence import Sentence

_FORMULA_PREFIXES = ("=", "+", "-", "@")
_SIGNED_NUMBER = re.compile(r"[-+]([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_CSV_CHUNK_LENGTH = 1 << 14
_JSON_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def to_json_value(result: Any) -> Any:
    """Convert a result to dictionaries, lists, strings, finite numbers, booleans and None.

    A listing becomes a list of objects keyed by column; a named tuple or a dataclass becomes an object keyed by field.
    A type overrides this by defining `to_json()`, whose return value may contain other results.
    """
    if result is None or isinstance(result, str | int):
        return result
    if isinstance(result, float):
        return float(result) if math.isfinite(result) else None
    check_cancelled()
    if hasattr(result, "to_json"):
        return to_json_value(result.to_json())
    if isinstance(result, dict):
        return {str(key): to_json_value(value) for key, value in result.items()}
    if type(result) is list:
        return list(map(to_json_value, result))
    return to_json_value(_unwrap_result(result))


def iter_json(result: Any) -> Iterator[str]:
    """Yield the JSON text of `result` in chunks. A `LazyListing` is converted one row at a time."""
    if isinstance(result, LazyListing) and not hasattr(result, "to_json"):
        yield "["
        for row_index, record in enumerate(result.iter_records()):
            yield (", " if row_index else "") + _encode_json(record)
        yield "]"
    else:
        yield _encode_json(result)


def iter_csv(listing: BaseListing) -> Iterator[bytes]:
    """Yield the CSV file of `listing` in chunks of whole rows. No cell is a spreadsheet formula.

    It is UTF-8 with a byte order mark, without which Excel assumes a legacy encoding.
    """
    buffer = io.StringIO()
    buffer.write("\ufeff")
    writer = csv.writer(buffer, lineterminator="\n")
    for values in itertools.chain([list(listing.columns)], map(listing.values, listing)):
        if buffer.tell() >= _CSV_CHUNK_LENGTH:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
        writer.writerow(map(_format_csv_cell, values))
    yield buffer.getvalue().encode()


def unescape_csv_cell(text: str) -> str:
    """Remove the apostrophe that `iter_csv` puts before a formula character."""
    return text[1:] if text.startswith("'") and text[1:].lstrip().startswith(_FORMULA_PREFIXES) else text


def _encode_json(result: Any) -> str:
    text = _JSON_ENCODER.encode(to_json_value(result))
    return UNSAFE_CHARACTERS.sub(lambda match: f"\\u{ord(match.group()):04x}", text)


def _format_csv_cell(value: Any) -> Any:
    """Keep numbers at full precision. Prefix an apostrophe to text that a spreadsheet would evaluate."""
    if value is None or isinstance(value, int | float | np.number):
        return value
    text = format_cell(value)
    is_formula = (value if isinstance(value, str) else text).lstrip().startswith(_FORMULA_PREFIXES)
    return f"'{text}" if is_formula and not _SIGNED_NUMBER.fullmatch(text) else text


@singledispatch
def _unwrap_result(result: Any) -> Any:
    """Convert the outermost level of `result` to a built-in type."""
    if isinstance(result, BaseListing):
        return result.records()
    if hasattr(result, "_asdict"):
        return result._asdict()
    if dataclasses.is_dataclass(result):
        return _get_fields(result)
    if isinstance(result, np.ndarray | np.generic):
        return result.tolist()
    if isinstance(result, os.PathLike):
        return os.fspath(result)
    if isinstance(result, Mapping):
        return dict(result)
    if isinstance(result, Iterable) and not isinstance(result, bytes):
        return list(result)
    raise TypeError(f"{type(result).__name__} has no JSON form; define to_json()")


def _get_fields(result: Any) -> dict[str, Any]:
    return {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}


@_unwrap_result.register
def _unwrap_sentence(sentence: Sentence) -> dict[str, Any]:
    """A stored sentence also has its id, and a concordance line the two positions."""
    names = "source", "document", "line", "id", "text", "sentence_id", "position", "partner_position"
    return {name: getattr(sentence, name) for name in names if hasattr(sentence, name)}


@_unwrap_result.register
def _unwrap_answer(answer: Answer) -> dict[str, Any]:
    fields = answer._asdict() | {"why": answer.why or None}
    return {name: value for name, value in fields.items() if value is not None}


@_unwrap_result.register
def _unwrap_answers(answers: Answers) -> dict[str, Any]:
    """Attributes such as `rank`, `links` and `guessed` are included where they are set."""
    attributes = {name: value for name, value in vars(answers).items() if value and name not in ("columns", "_total")}
    return {"method": answers.method, "answers": list(answers)} | attributes


@_unwrap_result.register
def _unwrap_report(report: Report) -> dict[str, Any]:
    return {"sentences": report.sentences, "tokens": report.tokens} | _get_fields(report)


@_unwrap_result.register
def _unwrap_parse_error(error: ParseError) -> dict[str, Any]:
    return {"source": error.source, "line": error.line, "cause": error.cause}
