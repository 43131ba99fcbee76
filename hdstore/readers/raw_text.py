"""Divides raw text into paragraphs, and parses them with a spaCy pipeline in independent tasks."""

from __future__ import annotations

import bisect
import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from hdstore.arrays import batch_by_size
from hdstore.errors import ParseError
from hdstore.limits import MAX_WORD_BYTES
from hdstore.readers import scanning as scan
from hdstore.readers.decoding import Chunk, read_string_chunks
from hdstore.readers.options import ErrorLog, ReadOptions
from hdstore.readers.parsing import parse_chunks
from hdstore.readers.pipelines import format_conllu, get_pipeline_metadata, run_pipeline
from hdstore.readers.text_documents import iter_text_documents
from hdstore.sentence import SentenceBatch

_CHARACTERS_PER_TASK = 30_000

# A paragraph is cut at the first sentence end past the soft limit, and at any word past the hard limit.
_SOFT_LENGTH_LIMIT = 5_000
_HARD_LENGTH_LIMIT = 9_000
_SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)]*$")
_WORD = re.compile(r"[^\s。！？]+[。！？]*|[。！？]+")
_SOFT_HYPHEN = "\xad"
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_REPLACEMENTS = _LIGATURES | dict.fromkeys(map(ord, _SOFT_HYPHEN + "\u2060\ufeff"), "")
_UNSPACED = "[\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U000323af]"  # Chinese and Japanese
_JOINING_LINE_END = re.compile(rf"({_UNSPACED}|\w-)$")
_JOINING_LINE_START = re.compile(_UNSPACED)


def describe_pipeline(name: str) -> str:
    """Return the pipeline's name and version."""
    metadata = get_pipeline_metadata(name)
    return f"{metadata['lang']}_{metadata['name']} {metadata['version']}"


def parse_raw_text(
    chunks: Iterator[Chunk],
    name: str,
    options: ReadOptions,
    error_log: ErrorLog,
    map_function: Callable[..., Iterable[Any]],
) -> Iterator[SentenceBatch]:
    """`map_function` may run the tasks in other processes, and must return their results in order."""
    paragraphs = _iter_document_paragraphs(chunks, name, options, error_log)
    tasks = batch_by_size(paragraphs, lambda paragraph: len(paragraph.text), _CHARACTERS_PER_TASK)
    pending_document: dict[int, dict[str, Any]] = {}  # it had no valid sentence in the previous task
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


@dataclass
class Paragraph:
    text: str = ""  # with single spaces
    offsets: list[int] = field(default_factory=list)  # where each of `lines` starts in `text`
    lines: list[int] = field(default_factory=list)
    document: dict[str, Any] | None = None  # the metadata of the document that starts here, if one does


def iter_paragraphs(
    lines: Iterable[tuple[int, str]], name: str, error_log: ErrorLog, paragraph_per_line: bool
) -> Iterator[Paragraph]:
    """Yield the text between blank lines, without line wrapping, soft hyphens and ligatures."""
    paragraph = Paragraph()
    has_soft_hyphen = False
    for number, original_line in lines:
        line = original_line.translate(_REPLACEMENTS).strip()
        is_joined = has_soft_hyphen or _JOINING_LINE_END.search(paragraph.text[-2:]) or _JOINING_LINE_START.match(line)
        has_soft_hyphen = original_line.rstrip().endswith(_SOFT_HYPHEN)
        end = 0 if is_joined else -1
        for match in _WORD.finditer(line):
            word = match[0]
            if len(word.encode()) > MAX_WORD_BYTES:
                error_log.add_error(ParseError(name, number, scan.CAUSES[scan.LONG_WORD]))
                continue
            paragraph.text += " " if paragraph.text and match.start() != end else ""
            if paragraph.lines[-1:] != [number]:
                paragraph.offsets.append(len(paragraph.text))
                paragraph.lines.append(number)
            paragraph.text += word
            end = match.end()
            if len(paragraph.text) > (_SOFT_LENGTH_LIMIT if _SENTENCE_END.search(word) else _HARD_LENGTH_LIMIT):
                yield paragraph
                paragraph = Paragraph()
        if paragraph.text and (paragraph_per_line or not line):
            yield paragraph
            paragraph = Paragraph()
    if paragraph.text:
        yield paragraph
