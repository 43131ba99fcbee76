"""Finds the documents in raw text: JSON or CSV records, Project Gutenberg e-books, `<doc>` elements, or plain prose."""

from __future__ import annotations

import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from hdstore.arrays import batch_by_size
from hdstore.errors import ArgumentError, ParseError
from hdstore.limits import MAX_TABLE_BYTES
from hdstore.metadata import DOCUMENT_ID_KEY, MAX_NESTING, Scalar, format_value, normalize_metadata, parse_document_id
from hdstore.readers.decoding import Chunk, iter_lines
from hdstore.readers.delimited import detect_delimiter, find_heading_delimiter, split_line
from hdstore.readers.formats import get_suffix
from hdstore.readers.layouts import parse_document_tag
from hdstore.readers.options import ErrorLog
from hdstore.readers.tables import PLACEHOLDER_HEADING, match_heading, split_header
from hdstore.readers.validation import is_valid_text

DEFAULT_TEXT_FIELD = "text"
_ID_FIELD = "id"
_RENAMED_DOCUMENT_KEY = f"record.{DOCUMENT_ID_KEY}"  # for a field `document` in a record that also has an id
_JSON_LINES_START = re.compile(rb'\s*+\{\s*+"[^\n]*\}[ \t]*\n')
_JSON_START = re.compile(rb'\s*+(\[\s*+)?\{\s*+"')
_JSON_ARRAY_START = re.compile(r"\s*+\[\s*+[{\]]")
_EBOOK_START = re.compile(r"^\*\*\* ?START OF (THE|THIS) PROJECT GUTENBERG", re.IGNORECASE | re.MULTILINE)
_EBOOK_END = re.compile(r"\*\*\* ?END OF (THE|THIS) PROJECT GUTENBERG", re.IGNORECASE)
_SAMPLE_BYTES = 1 << 16

_Record = tuple[int, Any]  # a line number, and a mapping from field names to values


class Records(NamedTuple):
    unit: str  # what their numbers count: "line", or "record" in a JSON array
    records: Iterable[_Record]
    is_table: bool


class TextDocument(NamedTuple):
    metadata: dict[str, Any]
    lines: Iterable[tuple[int, str]]  # with their numbers; consume them before requesting the next document


def is_record_file(head: Chunk, name: str) -> bool:
    return bool(_JSON_START.match(head.text)) or get_suffix(name) in (".jsonl", ".ndjson", ".csv", ".tsv")


def mentions_field(head: Chunk, text_field: str | None) -> bool:
    """Whether the start of a record file has `text_field` as a JSON key or as a cell."""
    field = re.escape((text_field or DEFAULT_TEXT_FIELD).encode())
    pattern = rb'(?im)"%b"\s*:|(^|[\t;,|])[ "]*%b[ "]*($|[\t;,|])' % (field, field)
    return bool(re.search(pattern, head.text[:_SAMPLE_BYTES]))


def iter_text_documents(
    chunks: Iterator[Chunk], name: str, text_field: str | None, error_log: ErrorLog
) -> Iterator[TextDocument]:
    head = next(chunks)
    sample = head.text[:_SAMPLE_BYTES].decode(errors="ignore")
    field = text_field or DEFAULT_TEXT_FIELD
    is_json = _JSON_LINES_START.match(head.text)
    if is_json or is_record_file(head, name) or text_field or _has_text_heading(sample):
        return _iter_record_documents(
            read_records(head, chunks, name, field, error_log).records, name, field, error_log
        )
    return _iter_prose_documents(iter_lines(itertools.chain([head], chunks), name), sample)


def read_records(head: Chunk, chunks: Iterator[Chunk], name: str, field: str, error_log: ErrorLog) -> Records:
    """Read JSON Lines, JSON, or a delimited table that has the heading `field`."""
    sample = head.text[:_SAMPLE_BYTES].decode(errors="ignore")
    lines = iter_lines(itertools.chain([head], chunks), name)
    suffix = get_suffix(name)
    has_json_lines_suffix = suffix in (".jsonl", ".ndjson")
    first_line, line_break, _ = sample.lstrip().partition("\n")
    has_open_object = first_line.startswith("{") and line_break and not first_line.rstrip().endswith("}")
    if _JSON_ARRAY_START.match(sample) or (has_open_object and not has_json_lines_suffix):
        return Records("record", _read_json(lines, name), False)
    if first_line.startswith("{") or has_json_lines_suffix or suffix == ".json":
        return Records("line", _iter_json_lines(lines, name, error_log), False)
    sample_lines = sample.split("\n")
    delimiter = find_heading_delimiter(sample_lines, field) or detect_delimiter(sample_lines)
    return Records(
        "line", _iter_table_records(lines, name, delimiter or ("," if suffix == ".csv" else "\t"), field), True
    )


def _has_text_heading(sample: str) -> bool:
    first_line = sample.partition("\n")[0].lower()
    delimiter = DEFAULT_TEXT_FIELD in first_line and detect_delimiter(sample.split("\n"))
    cells = split_line(first_line, delimiter) if delimiter else []
    return DEFAULT_TEXT_FIELD in cells and not any(" " in cell for cell in cells)


def _iter_prose_documents(lines: Iterator[tuple[int, str]], sample: str) -> Iterator[TextDocument]:
    if _EBOOK_START.search(sample):
        yield TextDocument({}, _iter_ebook_lines(lines))
    elif parse_document_tag(sample.lstrip().partition("\n")[0]) is not None:  # as WikiExtractor writes
        metadata: dict[str, str] | None = None
        for is_tag, group in itertools.groupby(lines, lambda line: line[1].startswith(("<doc ", "<doc>", "</doc>"))):
            if is_tag:
                metadata = parse_document_tag(list(group)[-1][1])
            else:
                yield TextDocument(metadata or {}, group)
    else:
        yield TextDocument({}, lines)


def _iter_ebook_lines(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Blank every line that is not between a START marker, which may wrap, and an END marker."""
    is_inside = False
    is_marker_open = False
    for number, line in lines:
        if _EBOOK_START.match(line) or (is_marker_open and line.rstrip().endswith("***")):
            is_inside = True
            is_marker_open = not line.rstrip().endswith("***")
            line = ""
        else:
            is_inside = is_inside and not _EBOOK_END.match(line)
            is_marker_open = False
        yield number, line if is_inside else ""


def _iter_json_lines(lines: Iterator[tuple[int, str]], name: str, error_log: ErrorLog) -> Iterator[_Record]:
    for number, line in lines:
        try:
            if line.strip():
                yield number, json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            error_log.add_error(ParseError(name, number, f"not valid JSON ({getattr(error, 'msg', error)})"))


def _read_json(lines: Iterator[tuple[int, str]], name: str) -> Iterable[_Record]:
    """Read one object, or an array of objects, which are numbered from 1 in place of lines."""
    parts = next(batch_by_size((line for _, line in lines), len, MAX_TABLE_BYTES))
    if sum(map(len, parts)) >= MAX_TABLE_BYTES:
        cause = f"the JSON value exceeds the limit of {MAX_TABLE_BYTES:,} characters; convert it to JSON Lines"
        raise ParseError(name, 1, cause, "input_limit")
    try:
        value = json.loads("\n".join(parts), strict=False)
    except (ValueError, RecursionError) as error:
        cause = f"not valid JSON ({getattr(error, 'msg', error)})"
        raise ParseError(name, getattr(error, "lineno", 1), cause, "invalid_table") from None
    return enumerate(value if isinstance(value, list) else [value], 1)


def _iter_table_records(lines: Iterator[tuple[int, str]], name: str, delimiter: str, field: str) -> Iterator[_Record]:
    header, rows = split_header(name, (line for _, line in lines), delimiter, [field])
    columns = [(index, key) for index, key in enumerate(header) if key == field or _is_key(key)]
    return ((row.line, {key: row.cells[index] for index, key in columns}) for row in rows)


def _iter_record_documents(
    records: Iterable[_Record], name: str, field: str, error_log: ErrorLog
) -> Iterator[TextDocument]:
    for index, (line, record) in enumerate(records):
        fields = dict(record) if isinstance(record, dict) else {}
        key = match_heading(fields, field)
        if key is None:
            cause = f"the record has no field {field!r}; its fields are {', '.join(map(repr, list(fields)[:20]))}"
            if index == 0:
                raise ParseError(name, line, cause, "missing_text_field", field=field, fields=list(fields))
            error_log.add_error(ParseError(name, line, cause))
            continue
        text = fields.pop(key)
        text_lines = re.split(r"\r\n?|\n", text) if isinstance(text, str) else [] if text is None else [text]
        try:
            if not all(map(is_valid_text, text_lines)):
                raise ArgumentError(f"{field!r} is not a string, or contains a NUL or an unpaired surrogate")
            metadata = _build_record_metadata(fields)
        except ArgumentError as error:
            error_log.add_error(ParseError(name, line, error.message))
        else:
            yield TextDocument(metadata, [(line, text_line) for text_line in text_lines])


def _is_key(field: str) -> bool:
    return not PLACEHOLDER_HEADING.fullmatch(field)


def _build_record_metadata(fields: dict[str, Any]) -> dict[str, Any]:
    """The field `id`, or else `document`, gives the document id. A field that is null or empty is omitted."""
    values = _convert_object(fields, 0)
    id_field = match_heading(values, _ID_FIELD)
    if id_field and isinstance(values[id_field], dict | list):
        id_field = None
    if DOCUMENT_ID_KEY in values and (id_field or isinstance(values[DOCUMENT_ID_KEY], list)):
        values[_RENAMED_DOCUMENT_KEY] = values.pop(DOCUMENT_ID_KEY)
    metadata = normalize_metadata(values)
    if (id := metadata.get(id_field or DOCUMENT_ID_KEY)) is None:
        return metadata
    if isinstance(id, float) and id.is_integer():  # pandas writes 7.0 if any record lacks an id
        id = int(id)
    return metadata | {DOCUMENT_ID_KEY: parse_document_id(format_value(id))}


def _convert_object(fields: dict[str, Any], depth: int) -> dict[str, Any]:
    """Return the fields in the types that `normalize_metadata` accepts."""
    converted: dict[str, Any] = {}
    for key, value in fields.items():
        if not _is_key(_check_text(key, key)):
            continue
        if isinstance(value, dict) and depth < MAX_NESTING:
            converted[key] = _convert_object(value, depth + 1)
        elif isinstance(value, list):
            converted[key] = [_convert_scalar(key, element) for element in value]
        elif (scalar := _convert_scalar(key, value)) not in (None, ""):
            converted[key] = scalar
    return converted


def _convert_scalar(key: str, value: Any) -> Scalar | None:
    """NaN has no value. An infinity, an object or a nested list becomes its JSON text."""
    if isinstance(value, str):
        return _check_text(key, re.sub(r"\r\n?", "\n", value))
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, dict | list) or value in (math.inf, -math.inf):
        return _check_text(key, json.dumps(value, ensure_ascii=False))
    return value


def _check_text(key: str, text: str) -> str:
    if not is_valid_text(text):
        raise ArgumentError(f"the field {key!r} contains a NUL or an unpaired surrogate")
    return text
