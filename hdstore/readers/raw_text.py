"""Divides raw text into paragraphs, and those into sentences: linear ones, or trees by a spaCy pipeline."""

from __future__ import annotations

import bisect
import functools
import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from hdstore.arrays import batch_by_size
from hdstore.errors import ParseError
from hdstore.jit import expect_steps
from hdstore.limits import MAX_WORD_BYTES
from hdstore.readers import scanning as scan
from hdstore.readers.decoding import Chunk, iter_lines, read_string_chunks
from hdstore.readers.markup import contains_html, strip_html
from hdstore.readers.options import ErrorLog, ReadOptions
from hdstore.readers.parsing import parse_chunks
from hdstore.readers.pipelines import format_conllu, run_pipeline
from hdstore.readers.plain_text import get_tokenizer
from hdstore.readers.text_documents import iter_text_documents
from hdstore.sentence import SentenceBatch

CHARACTERS_PER_TASK = 30_000
_CHARACTERS_PER_LINEAR_BATCH = 300_000

# A paragraph is cut at the first sentence end past the soft limit, and at any word past the hard limit.
_SOFT_LENGTH_LIMIT = 5_000
_HARD_LENGTH_LIMIT = 9_000
_MAX_CLOSER_LENGTH = 10  # of a full stop with its closing quotes and brackets
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*(?= |$)|[。！？]+")
_WORD_END = re.compile(r"(?= |$)|[。！？]+")
_LONG_WORD = re.compile(rf"(?<![^ 。！？])[^ 。！？]{{{MAX_WORD_BYTES // 4},}}")  # it may exceed the limit in bytes
_SOFT_HYPHEN = "\xad"
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_REPLACEMENTS = _LIGATURES | dict.fromkeys(map(ord, _SOFT_HYPHEN + "\u2060\ufeff"), "")
_REPLACED = re.compile(f"[{re.escape(''.join(map(chr, _REPLACEMENTS)))}]")
_UNSPACED = "[\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U000323af]"  # Chinese and Japanese
_JOINING_LINE_END = re.compile(rf"({_UNSPACED}|\w-)$")
_JOINING_LINE_START = re.compile(_UNSPACED)


def parse_raw_text(
    chunks: Iterator[Chunk],
    name: str,
    options: ReadOptions,
    error_log: ErrorLog,
    map_function: Callable[..., Iterable[Any]],
) -> Iterator[SentenceBatch]:
    """`map_function` may run a pipeline's tasks in other processes, and must return their results in order."""
    paragraphs = _iter_document_paragraphs(chunks, name, options, error_log)
    return read_paragraphs(paragraphs, name, options, error_log, map_function)


def count_characters(chunks: Iterator[Chunk], name: str, options: ReadOptions, error_log: ErrorLog) -> int:
    """Return the total length of the paragraphs that `parse_raw_text` would parse."""
    return sum(len(paragraph.text) for paragraph in _iter_document_paragraphs(chunks, name, options, error_log))


def iter_string_paragraphs(text: str, name: str, options: ReadOptions, error_log: ErrorLog) -> Iterator[Paragraph]:
    lines = iter_lines(read_string_chunks(text, name), name)
    return iter_paragraphs(
        strip_html(lines) if options.strip_html else lines, name, error_log, options.sentence_per_line
    )


def read_paragraphs(
    paragraphs: Iterable[Paragraph],
    name: str,
    options: ReadOptions,
    error_log: ErrorLog,
    map_function: Callable[..., Iterable[Any]] = map,
    parsed_docs: Mapping[str, Any] | None = None,
) -> Iterator[SentenceBatch]:
    """`parsed_docs` has the `Doc`s of paragraphs that were parsed earlier, by their text."""
    size = CHARACTERS_PER_TASK if options.parse else _CHARACTERS_PER_LINEAR_BATCH
    tasks = batch_by_size(paragraphs, lambda paragraph: len(paragraph.text), size)
    if options.parse:
        results = map_function(functools.partial(_parse_paragraphs, name, options, parsed_docs or {}), tasks)
    else:
        results = ((_tokenize_paragraphs(options, task), []) for task in tasks)
    pending_document: dict[int, dict[str, Any]] = {}  # it had no valid sentence in the previous task
    for batch, errors in results:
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
        lines = strip_html(document.lines) if options.strip_html else document.lines
        for index, paragraph in enumerate(iter_paragraphs(lines, name, error_log, options.sentence_per_line)):
            if not (options.strip_html or error_log.html_line) and contains_html(paragraph.text):
                error_log.html_line = paragraph.lines[0]
            paragraph.document = None if index else document.metadata
            yield paragraph


def _tokenize_paragraphs(options: ReadOptions, paragraphs: list[Paragraph]) -> SentenceBatch:
    tokenizer = get_tokenizer(options.language)
    batch = SentenceBatch("linear")
    for paragraph in paragraphs:
        if paragraph.document is not None:
            batch.documents[len(batch)] = paragraph.document
        for sentence in tokenizer.iter_sentences(paragraph.text, options.sentence_per_line):
            batch.append(sentence.record, paragraph.get_line(sentence.offset), None, sentence.annotations)
    return batch


def _parse_paragraphs(
    name: str, options: ReadOptions, parsed_docs: Mapping[str, Any], paragraphs: list[Paragraph]
) -> tuple[SentenceBatch, list[ParseError]]:
    texts = [paragraph.text for paragraph in paragraphs]
    if all(text in parsed_docs for text in texts):
        docs = [parsed_docs[text] for text in texts]
    else:
        docs = run_pipeline(options.parse, texts, not options.sentence_per_line)
    if sum(map(len, texts)) >= CHARACTERS_PER_TASK:  # more tasks follow, so interpreting the scanner would not pay
        expect_steps(math.inf)
    span_lists = [[doc[:]] if options.sentence_per_line else list(doc.sents) for doc in docs]
    results = iter(_convert_trees(format_conllu(itertools.chain.from_iterable(span_lists)), name))
    batch = SentenceBatch("dependency")
    errors = []
    for paragraph, spans in zip(paragraphs, span_lists, strict=True):
        if paragraph.document is not None:
            batch.documents[len(batch)] = paragraph.document
        for span, result in zip(spans, results, strict=False):
            line = paragraph.get_line(span.start_char)
            if isinstance(result, ParseError):
                errors.append(ParseError(name, line, result.cause))
            elif result:
                batch.append(result[0], line, None, result[1])
    return batch, errors


def _convert_trees(trees: list[str], name: str) -> list[tuple[bytes, bytes] | ParseError | None]:
    """Return the record and annotations of each CoNLL-U sentence, or its error, or None if it has no words.

    One scan converts all of them, unless one is invalid.
    """
    try:
        batches = parse_chunks(read_string_chunks("\n".join(trees), name), "conllu", name, ErrorLog())
        pairs = [pair for batch in batches for pair in zip(batch.records, batch.annotations, strict=True)]
        if len(pairs) == len(trees):
            return [*pairs]
    except ParseError as error:
        if len(trees) == 1:
            return [error]
    return [None] if len(trees) == 1 else [result for tree in trees for result in _convert_trees([tree], name)]


@dataclass
class Paragraph:
    text: str = ""  # with single spaces
    offsets: list[int] = field(default_factory=list)  # where each of `lines` starts in `text`
    lines: list[int] = field(default_factory=list)
    document: dict[str, Any] | None = None  # the metadata of the document that starts here, if one does

    def get_line(self, offset: int) -> int:
        return self.lines[bisect.bisect(self.offsets, offset) - 1]

    def append_text(self, separator: str, text: str, line: int) -> None:
        self.text += separator if self.text else ""
        self.offsets.append(len(self.text))
        self.lines.append(line)
        self.text += text


def iter_paragraphs(
    lines: Iterable[tuple[int, str]], name: str, error_log: ErrorLog, paragraph_per_line: bool
) -> Iterator[Paragraph]:
    """Yield the text between blank lines, in NFC, without line wrapping, soft hyphens and ligatures."""
    paragraph = Paragraph()
    has_soft_hyphen = False
    for number, original_line in lines:
        line = normalize_line(original_line)
        is_blank = not line
        if len(line) >= MAX_WORD_BYTES // 4:
            line = _drop_long_words(line, ParseError(name, number, scan.CAUSES[scan.LONG_WORD]), error_log)
        is_joined = has_soft_hyphen or _JOINING_LINE_END.search(paragraph.text[-2:]) or _JOINING_LINE_START.match(line)
        has_soft_hyphen = original_line.rstrip().endswith(_SOFT_HYPHEN)
        separator = "" if is_joined else " "
        start = 0
        while start < len(line):
            length = len(paragraph.text) + len(separator) if paragraph.text else 0
            cut = _find_cut(line, start, length)
            paragraph.append_text(separator, line[start:cut], number)
            if cut is None:
                break
            yield paragraph
            paragraph = Paragraph()
            start = cut + (line[cut : cut + 1] == " ")
        if paragraph.text and (paragraph_per_line or is_blank):
            yield paragraph
            paragraph = Paragraph()
    if paragraph.text:
        yield paragraph


def normalize_line(line: str) -> str:
    if not line.isascii():
        line = unicodedata.normalize("NFC", line.translate(_REPLACEMENTS) if _REPLACED.search(line) else line)
    return " ".join(line.split())


def _drop_long_words(line: str, error: ParseError, error_log: ErrorLog) -> str:
    def check_word(match: re.Match[str]) -> str:
        if len(match[0].encode()) <= MAX_WORD_BYTES:
            return match[0]
        error_log.add_error(error)
        return ""

    return " ".join(_LONG_WORD.sub(check_word, line).split())


def _find_cut(line: str, start: int, length: int) -> int | None:
    """Return where a paragraph of `length` characters ends if `line[start:]` continues it; None if not in that line."""
    soft_limit = start + _SOFT_LENGTH_LIMIT - length
    if len(line) <= soft_limit:
        return None
    hard_limit = max(start + _HARD_LENGTH_LIMIT - length, start) + 1
    word_end = _WORD_END.search(line, hard_limit) if hard_limit <= len(line) else None
    stop = word_end.end() if word_end else len(line)
    ends = (match.end() for match in _SENTENCE_END.finditer(line, max(soft_limit - _MAX_CLOSER_LENGTH, start), stop))
    return next((end for end in ends if end > soft_limit), word_end and stop)
