"""Reads the records of an upsert from a file: JSON Lines, JSON, a delimited table, or CoNLL-U with document ids."""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Generator, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

from hdstore.errors import ArgumentError, FileError, HdstoreError, ParseError
from hdstore.metadata import DOCUMENT_ID_KEY
from hdstore.parameters import PathLike
from hdstore.readers import formats, text_documents
from hdstore.readers.archives import NamedStream, iter_streams
from hdstore.readers.decoding import Chunk, check_encoding, read_chunks
from hdstore.readers.members import Member
from hdstore.readers.objects import read_objects
from hdstore.readers.options import ErrorLog, ReadOptions
from hdstore.readers.paths import check_path, translate_read_errors
from hdstore.readers.tables import match_heading
from hdstore.results.document_record import RECORD_FIELDS, SENTENCE_BYTE_FIELDS
from hdstore.results.document_table import KEY_PREFIX
from hdstore.sentence import Sentence


class RecordLocation(NamedTuple):
    name: str
    number: int
    unit: str = "line"  # or "record", in a JSON array

    def __str__(self) -> str:
        return f"{self.name}, {self.unit} {self.number}"

    def make_error(self, cause: str, code: str = "invalid_record", **values: Any) -> ArgumentError:
        values |= {"path": self.name, self.unit: self.number, "cause": cause}
        return ArgumentError(f"{self}: {cause}", code, **values)


class _LocatedRecord(NamedTuple):
    location: RecordLocation
    fields: Any
    source: str | None = None  # which only the record form of a stored document names


class RecordFile:
    """Converts a file to the records of `Store.upsert_documents`. It can be read once."""

    def __init__(self, path: PathLike, encoding: str, id_field: str | None, text_field: str | None) -> None:
        check_encoding(encoding)
        self._encoding = encoding
        self._id_field = id_field or "id"
        self._text_field = text_field or text_documents.DEFAULT_TEXT_FIELD
        self._locations: list[RecordLocation] = []
        self._records = self._iter_file_records(path)

    def read_records(self, source: str | None) -> tuple[str | None, Iterator[dict[str, Any]]]:
        """Return the source to write to, and the records. If `source` is None, the records may name one."""
        first_records = list(itertools.islice(self._records, 1))
        named_source = first_records[0].source if first_records else None

        def iter_fields() -> Iterator[dict[str, Any]]:
            for record in itertools.chain(first_records, self._records):
                if source is None and record.source != named_source:
                    cause = f"its source differs from that of {self._locations[0]}, and an upsert writes to one source"
                    raise record.location.make_error(cause)
                self._locations.append(record.location)
                yield record.fields

        return named_source if source is None else source, iter_fields()

    def locate_error(self, error: HdstoreError) -> HdstoreError:
        """Replace a record's position in `error` by its file and line."""
        if "position" not in error.values:
            return error
        values = {name: value for name, value in error.values.items() if name not in ("cause", "source", "line")}
        cause = error.values["cause"]
        if "line" in error.values:
            cause = f"line {error.values['line']} of its trees: {cause}"
        return self._locations[values["position"] - 1].make_error(cause, error.code, **values)

    def close(self) -> None:
        self._records.close()

    def _iter_file_records(self, path: PathLike) -> Generator[_LocatedRecord, None, None]:
        expanded_path = check_path(path)
        is_stdin = os.fsdecode(path) == "-"
        name = "standard input" if is_stdin else os.fsdecode(path)
        if is_stdin and sys.stdin is None:
            raise FileError("standard input is closed")
        with (
            translate_read_errors(name),
            nullcontext(sys.stdin.buffer) if is_stdin else open(expanded_path, "rb") as raw,
        ):
            for member in iter_streams(name, raw):
                if isinstance(member, NamedStream):
                    yield from self._iter_member_records(member)

    def _iter_member_records(self, member: NamedStream) -> Iterator[_LocatedRecord]:
        name = member.name
        chunks = itertools.dropwhile(
            lambda chunk: chunk.text.isspace(), read_chunks(member.stream.read, name, self._encoding)
        )
        if not (head := next(chunks, None)):
            return
        head.check_decoded(name)
        tree_format = formats.get_format_by_suffix(name) or formats.detect_format(head.text)
        if tree_format and not text_documents.is_record_file(head, name):
            options = ReadOptions(encoding=self._encoding)
            yield from _iter_declared_documents(Member(name, tree_format, itertools.chain([head], chunks), options))
            return
        for location, fields in self._iter_raw_records(head, chunks, name):
            try:
                yield self._convert_record(location, fields)
            except ArgumentError as error:
                code = "invalid_record" if error.code == ArgumentError.code else error.code
                raise location.make_error(error.message, code, **error.values) from None

    def _iter_raw_records(
        self, head: Chunk, chunks: Iterator[Chunk], name: str
    ) -> Iterator[tuple[RecordLocation, Any]]:
        unit, records, is_table = text_documents.read_records(head, chunks, name, self._id_field, ErrorLog())
        return ((RecordLocation(name, number, unit), _convert_row(row) if is_table else row) for number, row in records)

    def _convert_record(self, location: RecordLocation, record: Any) -> _LocatedRecord:
        """Fields other than the id, the text, the trees and `metadata` become metadata."""
        if not isinstance(record, dict):
            raise ArgumentError(f"expected an object with an id, and text or trees, not {record!r:.60}")
        fields = dict(record)
        is_stored_form = fields.keys() == set(RECORD_FIELDS) and isinstance(fields["source"], str)
        source = fields.pop("source") if is_stored_form else None
        id_key = match_heading(fields, self._id_field)
        text_key = match_heading(fields, self._text_field)
        trees_key = match_heading(fields, "trees")
        if id_key is None:
            raise _make_field_error(record, self._id_field, "missing_id_field")
        if text_key is None and trees_key is None:
            raise _make_field_error(record, self._text_field, "missing_text_field", "trees")
        id = fields[id_key]
        text = fields[text_key] if text_key else None
        trees = _convert_trees(fields[trees_key]) if trees_key else None
        if trees is not None and text is not None:
            _check_same_text(text, trees)
            text = None
        nested = fields.pop("metadata") if isinstance(fields.get("metadata"), dict) else {}
        metadata = {
            key: value
            for key, value in fields.items()
            if key and key not in (id_key, text_key, trees_key) and value not in (None, "")
        }
        if repeated_keys := metadata.keys() & nested.keys():
            raise ArgumentError(f"the key {min(repeated_keys)!r} is both a field and in metadata")
        return _LocatedRecord(location, {"id": id, "text": text, "trees": trees, "metadata": metadata | nested}, source)


def _iter_declared_documents(member: Member) -> Iterator[_LocatedRecord]:
    """Yield a record for each `# newdoc id`."""
    record: _LocatedRecord | None = None
    for batch in member.iter_batches():
        for index in range(len(batch)):
            if (metadata := batch.documents.get(index)) is not None:
                if record:
                    yield record
                location = RecordLocation(member.name, batch.lines[index])
                if not metadata.get(DOCUMENT_ID_KEY):
                    raise location.make_error("the sentence is in no document with an id, as in `# newdoc id = d1`")
                record = _LocatedRecord(location, {"id": metadata[DOCUMENT_ID_KEY], "trees": [], "metadata": metadata})
            assert record
            record.fields["trees"].append(batch.get_sentence(index))
    if record:
        yield record


def _convert_row(row: dict[str, str]) -> dict[str, str | None]:
    """An empty cell has no value. A heading such as `metadata.year`, which pandas writes, names the key `year`."""
    fields: dict[str, Any] = {key: cell or None for key, cell in row.items() if not key.startswith(KEY_PREFIX)}
    if nested := {key.removeprefix(KEY_PREFIX): cell for key, cell in row.items() if cell and key not in fields}:
        fields["metadata"] = nested
    return fields


def _convert_trees(trees: Any) -> Any:
    """An object among the trees has the attributes of a `Sentence`."""
    if not isinstance(trees, list):
        if trees is not None and not isinstance(trees, str):
            raise ArgumentError(f"trees must be a string or a list, not {trees!r:.60}")
        return trees
    return [_convert_sentence(tree) if isinstance(tree, dict) else tree for tree in trees]


def _convert_sentence(attributes: dict[str, Any]) -> Sentence:
    if not all(isinstance(attributes.get(name), str) for name in ("scheme", *SENTENCE_BYTE_FIELDS)):
        raise ArgumentError(f"a tree must be a string of brackets or CoNLL-U, not {attributes!r:.60}")
    encoded = {name: attributes[name].encode(errors="surrogatepass") for name in SENTENCE_BYTE_FIELDS}
    return Sentence(scheme=attributes["scheme"], id=attributes.get("id"), **encoded)


def _check_same_text(text: Any, trees: Any) -> None:
    """Only the trees are stored, so an edit of the text alone would be lost. Whitespace is ignored."""
    try:
        batches = list(read_objects(trees, "the trees"))
    except ParseError:
        return  # the upsert reports it
    tree_text = "".join(batch.get_sentence(index).text for batch in batches for index in range(len(batch)))
    if not isinstance(text, str) or "".join(text.split()) != "".join(tree_text.split()):
        raise ArgumentError("the text differs from that of the trees; keep only one of the two fields")


def _make_field_error(record: dict[str, Any], field: str, code: str, *alternatives: str) -> ArgumentError:
    expected = " or ".join(map(repr, [field, *alternatives]))
    message = f"the record has no field {expected}; its fields are {', '.join(map(repr, list(record)[:20]))}"
    return ArgumentError(message, code, field=field, fields=list(record))
