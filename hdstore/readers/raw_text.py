"""Parses raw text with a spaCy pipeline, in independent tasks of a few paragraphs each."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from hdstore.arrays import batch_by_size
from hdstore.errors import ParseError
from hdstore.readers.decoding import Chunk, read_string_chunks
from hdstore.readers.error_log import ErrorLog
from hdstore.readers.options import ReadOptions
from hdstore.readers.paragraphs import Paragraph, iter_paragraphs
from hdstore.readers.parsing import parse_chunks
from hdstore.readers.pipelines import format_conllu, get_pipeline_metadata, run_pipeline
from hdstore.readers.text_documents import iter_text_documents
from hdstore.sentence import SentenceBatch

_CHARACTERS_PER_TASK = 30_000


def describe_pipeline(name: str) -> str:
    """Return the pipeline's name and version."""
    metadata = get_pipeline_metadata(name)
    return f"{metadata['lang']}_{metadata['name']} {metadata['version']}"


def parse_text(
    chunks: Iterator[Chunk],
    name: str,
    options: ReadOptions,
    error_log: ErrorLog,
    map_function: Callable[..., Iterable[Any]],
) -> Iterator[SentenceBatch]:
    """`map_function` may run the tasks in other processes, and must return their results in order."""
    paragraphs = _iter_document_paragraphs(chunks, name, options, error_log)
    tasks = batch_by_size(paragraphs, lambda paragraph: len(paragraph.text), _CHARACTERS_PER_TASK)
    pending_document: dict[int, dict[str, str]] = {}  # it had no valid sentence in the previous task
    for batch, errors in map_function(functools.partial(_parse_paragraphs, name, options), tasks):
        for error in errors:
            error_log.add_error(error)
        batch.documents = pending_document | batch.documents
        pending_document = {0: batch.documents.pop(len(batch))} if len(batch) in batch.documents else {}
        if batch:
            yield batch


def _iter_document_paragraphs(
    chunks: Iterator[Chunk], name: str, options: ReadOptions, error_log: ErrorLog
) -> Iterator[Paragraph]:
    for document in iter_text_documents(chunks, name, options.text_field, error_log):
        for index, paragraph in enumerate(iter_paragraphs(document.lines, name, error_log, options.sentence_per_line)):
            paragraph.document = None if index else document.metadata
            yield paragraph


def _parse_paragraphs(
    name: str, options: ReadOptions, paragraphs: list[Paragraph]
) -> tuple[SentenceBatch, list[ParseError]]:
    assert options.parse
    docs = run_pipeline(options.parse, [paragraph.text for paragraph in paragraphs], not options.sentence_per_line)
    batch = SentenceBatch("dependency")
    errors = []
    for paragraph, doc in zip(paragraphs, docs, strict=True):
        if paragraph.document is not None:
            batch.documents[len(batch)] = paragraph.document
        for span in [doc[:]] if options.sentence_per_line else doc.sents:
            line = paragraph.lines[bisect.bisect(paragraph.offsets, span.start_char) - 1]
            try:
                for parsed in parse_chunks(read_string_chunks(format_conllu(span), name), "conllu", name, ErrorLog()):
                    batch.append(parsed.records[0], line, None, parsed.annotations[0])
            except ParseError as error:
                errors.append(ParseError(name, line, error.cause))
    return batch, errors
