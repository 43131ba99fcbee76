"""Validates and reads the records of `Store.upsert_documents`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from hdstore.errors import ArgumentError, HdstoreError, ParseError
from hdstore.metadata import DOCUMENT_ID_KEY, StoredMetadata, normalize_metadata, parse_document_id
from hdstore.readers.objects import TextReader, read_objects
from hdstore.sentence import Scheme, Sentence, describe_scheme

_FIELDS = ("id", "text", "trees", "metadata")


class DocumentRecord(NamedTuple):
    metadata: StoredMetadata  # with the id, under `DOCUMENT_ID_KEY`
    sentences: list[Sentence]
    parser: str | None = None  # the name and version of the pipeline that parsed its text
    line: int = 0


def read_document_records(records: Iterable[Any], text_reader: TextReader) -> Iterator[DocumentRecord]:
    """Yield each record's sentences. An error names the record's position, from 1, which is also in its `values`."""
    positions: dict[str, int] = {}
    scheme: Scheme | None = None
    copies = map(_copy_record, [records] if isinstance(records, Mapping) else records)
    for position, record in enumerate(text_reader.prefetch_texts(copies, _get_text), 1):
        try:
            document = _read_record(record, text_reader)
            id = str(document.metadata[DOCUMENT_ID_KEY])
            if positions.setdefault(id, position) != position:
                raise ArgumentError(f"the id {id!r} is also that of record {positions[id]}")
            scheme = scheme or document.sentences[0].scheme
            if any(sentence.scheme != scheme for sentence in document.sentences):
                raise ArgumentError(f"earlier sentences are {describe_scheme(scheme)}, and a source has one scheme")
        except ParseError as error:
            raise ParseError(
                f"record {position}", error.line, error.cause, "invalid_record", position=position
            ) from None
        except HdstoreError as error:
            code = "invalid_record" if error.code == ArgumentError.code else error.code
            values = error.values | {"position": position, "cause": error.message}
            raise ArgumentError(f"record {position}: {error.message}", code, **values) from None
        yield document


def _copy_record(record: Any) -> Any:
    """Records are read ahead, and a generator may reuse its dictionaries."""
    if not isinstance(record, Mapping):
        return record
    return {name: dict(value) if isinstance(value, dict) else value for name, value in record.items()}


def _get_text(record: Any) -> str | None:
    text = record.get("text") if isinstance(record, Mapping) else None
    return text if isinstance(text, str) else None


def _read_record(record: Any, text_reader: TextReader) -> DocumentRecord:
    if not isinstance(record, Mapping):
        raise ArgumentError(f"expected a mapping with an id, and text or trees, not {type(record).__name__}")
    if unknown := [name for name in record if name not in _FIELDS]:
        raise ArgumentError(f"unknown field {unknown[0]!r}; the fields are {', '.join(_FIELDS)}")
    id = parse_document_id(record.get("id"))
    metadata = normalize_metadata(record.get("metadata"))
    if str(metadata.pop(DOCUMENT_ID_KEY, id)) != id:
        raise ArgumentError(f"the metadata key {DOCUMENT_ID_KEY!r} is a document's id, and differs from {id!r}")
    trees = record.get("trees")
    text = record.get("text")
    if (trees is None) == (text is None):
        raise ArgumentError("expected either text or trees")
    if text is not None and not isinstance(text, str):
        raise ArgumentError(f"text must be a string, not {type(text).__name__}")
    if text is None:
        batches = list(read_objects(trees, "the trees"))
    else:
        batches = list(read_objects(text, "the text", "text", text_reader=text_reader))
    parser = None if text is None else text_reader.get_parser()
    if not batches:
        raise ArgumentError(f"the document {id!r} has no sentences")
    declared = [values for batch in batches for values in batch.documents.values()]
    if len({values.get(DOCUMENT_ID_KEY) for values in declared}) > 1:
        raise ArgumentError(f"the trees of {id!r} declare several documents")
    read_metadata = declared[0] if declared else {}
    sentences = [batch.get_sentence(index) for batch in batches for index in range(len(batch))]
    return DocumentRecord(read_metadata | metadata | {DOCUMENT_ID_KEY: id}, sentences, parser)
