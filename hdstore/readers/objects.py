"""Reads strings, `Sentence` objects, NLTK trees and spaCy documents.

Trees and documents are formatted as text and parsed, so that the same rules and limits apply. They are recognized
by their attributes; neither library is imported.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from hdstore.annotations import parse_document_comments
from hdstore.arrays import batch_by_size
from hdstore.errors import ArgumentError, ParseError
from hdstore.limits import MAX_BATCH_BYTES, MAX_TEXT_BYTES, MAX_TOKENS
from hdstore.readers import formats, raw_text
from hdstore.readers.decoding import read_string_chunks
from hdstore.readers.formats import InputFormat
from hdstore.readers.options import ErrorLog, ReadOptions
from hdstore.readers.parsing import parse_chunks
from hdstore.readers.pipelines import describe_pipeline, format_conllu, run_pipeline
from hdstore.readers.plain_text import get_tokenizer
from hdstore.readers.validation import find_sentence_error
from hdstore.sentence import Sentence, SentenceBatch

_MAX_BATCH_SENTENCES = 4096
_MAX_PREFETCHED_TREES = 100
_MAX_PLAIN_TEXT_LENGTH = 10 * MAX_TOKENS
_SPACE_PLACEHOLDER = "\ufdd0"  # a noncharacter that carries a leaf's spaces through the bracket parser
_LEAF_ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"} | dict.fromkeys(" \t\n\r", _SPACE_PLACEHOLDER))
_NESTED_BRACKET = re.compile(r"\s*+\(\s*+[^\s()]*+\s*+\(")


class TextReader:
    """Reads strings of plain text. `get_options` is called at the first one, and returns None to refuse them."""

    def __init__(self, get_options: Callable[[], ReadOptions | None]) -> None:
        self._get_options = get_options
        self._options: ReadOptions | None = None
        self._parsed_docs: dict[str, Any] = {}  # by paragraph text

    def read_text(self, text: str, name: str, error_log: ErrorLog) -> Iterator[SentenceBatch] | None:
        options = self._options or self._get_options()
        self._options = options
        if not options:
            return None
        paragraphs = raw_text.iter_string_paragraphs(text, name, options, error_log)
        return raw_text.read_paragraphs(paragraphs, name, options, error_log, parsed_docs=self._parsed_docs)

    def prefetch_texts(self, items: Iterable[Any], get_text: Callable[[Any], str | None]) -> Iterator[Any]:
        """Yield `items`. Once a pipeline is in use, it parses the texts of many items at a time, ahead of them."""
        iterator = iter(items)
        for item in iterator:
            yield item
            if self._options and self._options.parse:
                break
        pairs = ((item, get_text(item) or "") for item in iterator)
        limit = raw_text.CHARACTERS_PER_TASK
        for batch in batch_by_size(pairs, lambda pair: len(pair[1]) or limit // _MAX_PREFETCHED_TREES, limit):
            self._parse_texts([text for _, text in batch if len(text) < limit])
            yield from (item for item, _ in batch)

    def get_parser(self) -> str | None:
        """Return the name and version of the pipeline that has parsed text, if one has."""
        return describe_pipeline(self._options.parse) if self._options and self._options.parse else None

    def _parse_texts(self, texts: list[str]) -> None:
        assert self._options
        paragraphs: list[str] = []
        for text in texts:
            with suppress(ParseError):  # `read_text` reports it, with the item's name
                paragraphs += [
                    item.text for item in raw_text.iter_string_paragraphs(text, "", self._options, ErrorLog())
                ]
        self._parsed_docs = dict(zip(paragraphs, run_pipeline(self._options.parse, paragraphs), strict=True))


def read_objects(
    objects: Any,
    name: str,
    format: str | None = None,
    error_log: ErrorLog | None = None,
    text_reader: TextReader | None = None,
) -> Iterator[SentenceBatch]:
    """Yield the sentences of one object, or of an iterable of objects.

    Lines increase strictly from 1. A string's lines count on from the last sentence before it, and a `Sentence` keeps
    its line if that is greater. A document starts only where comments or a `Sentence`'s metadata start one.
    """
    is_single = isinstance(objects, str | bytes | Sentence) or _is_nltk_tree(objects) or _is_spacy_object(objects)
    if is_single:
        objects = [objects]
    if not isinstance(objects, Iterable):
        raise _make_type_error(objects)
    named_format = formats.parse_format_name(format)
    error_log = error_log or ErrorLog()
    if text_reader and not is_single:
        objects = text_reader.prefetch_texts(objects, lambda item: item if _is_text(item, named_format) else None)
    output = SentenceBatch("constituency")
    output_size = 0
    line = 0
    metadata: dict[str, Any] = {}
    for number, item in enumerate(objects, 1):
        line_offset = line if isinstance(item, str) else 0
        for batch in _read_object(item, f"{name}, item {number}", named_format, error_log, text_reader):
            if isinstance(item, Sentence):
                if item.document_metadata != metadata or parse_document_comments(item.comments)[0]:
                    batch.documents[0] = dict(item.document_metadata)
            elif not isinstance(item, str):
                batch.lines = [0] * len(batch)
            for index, record in enumerate(batch.records):
                is_full = len(output) >= _MAX_BATCH_SENTENCES or output_size >= MAX_BATCH_BYTES
                if is_full or output.scheme != batch.scheme:
                    if output:
                        yield output
                    output = SentenceBatch(batch.scheme)
                    output_size = 0
                if index in batch.documents:
                    metadata = batch.documents[index]
                    output.documents[len(output)] = metadata
                line = max(line + 1, line_offset + batch.lines[index])
                output.append(record, line, batch.ids[index], batch.annotations[index], batch.comments[index])
                output_size += len(record) + len(batch.annotations[index]) + len(batch.comments[index])
    if output:
        yield output


def read_one_sentence(tree: Any, get_text_options: Callable[[], ReadOptions]) -> Sentence:
    """Return the only sentence of `tree`. Plain text is one sentence, in which a parser may find several roots."""
    if isinstance(tree, str) and _is_plain_text(tree):
        options = get_text_options()
        if len(tree) > _MAX_PLAIN_TEXT_LENGTH:
            raise ArgumentError(f"the text exceeds the limit of {_MAX_PLAIN_TEXT_LENGTH:,} characters", "input_limit")
        for chunk in read_string_chunks(tree, "the sentence"):
            chunk.check_decoded("the sentence")
        text = raw_text.normalize_line(tree)
        if options.parse:
            tree = format_conllu([run_pipeline(options.parse, [text])[0][:]])[0]
        elif text:
            record, annotations = get_tokenizer(options.language).tokenize_runs(text.split())
            tree = Sentence(record, "linear", annotations=annotations)
    batches = list(read_objects(tree, "the sentence"))
    if (sentence_count := sum(map(len, batches))) != 1:
        raise ArgumentError(f"expected one parsed sentence, but found {sentence_count}")
    return batches[0].get_sentence(0, metadata=batches[0].documents.get(0))


def _is_text(item: Any, format: InputFormat | None) -> bool:
    return isinstance(item, str) and (format == "text" or (not format and _is_plain_text(item)))


def _is_plain_text(text: str) -> bool:
    sample = text[:MAX_TEXT_BYTES].encode(errors="replace")
    is_parsed = _NESTED_BRACKET.match(text) or formats.detect_format(sample) or formats.resembles_trees(sample)
    return bool(text.strip()) and not is_parsed


def _read_object(
    item: Any, name: str, format: InputFormat | None, error_log: ErrorLog, text_reader: TextReader | None
) -> Iterator[SentenceBatch]:
    if isinstance(item, Sentence):
        if cause := find_sentence_error(item):
            error_log.add_error(ParseError(name, 1, cause))
        else:
            yield SentenceBatch(
                item.scheme, [item.record], [item.line], [item.id or ""], [item.annotations], [item.comments]
            )
    elif isinstance(item, str):
        batches = text_reader.read_text(item, name, error_log) if text_reader and _is_text(item, format) else None
        yield from batches or _read_string(item, name, format, error_log)
    elif _is_nltk_tree(item):
        for batch in _read_string(_format_brackets(item), name, format or "brackets", error_log):
            batch.records = [record.replace(_SPACE_PLACEHOLDER.encode(), b" ") for record in batch.records]
            yield batch
    elif _is_spacy_object(item):
        doc = getattr(item, "doc", item)
        if len(item) and not doc.has_annotation("DEP"):
            raise ArgumentError(f"{name}: the spaCy Doc has no dependency parse; use a pipeline with a parser")
        if len(item):
            start = item[0].i
            end = item[-1].i + 1
            spans = [doc[max(sentence.start, start) : min(sentence.end, end)] for sentence in item.sents]
            for tree in format_conllu(spans):
                yield from _read_string(tree, name, "conllu", error_log)
    else:
        raise _make_type_error(item)


def _make_type_error(item: Any) -> ArgumentError:
    return ArgumentError(
        "expected strings of text, bracketed trees or CoNLL-U, Sentences, NLTK trees, or spaCy Docs or Spans, "
        f"not {type(item).__name__}"
    )


def _read_string(text: str, name: str, format: InputFormat | None, error_log: ErrorLog) -> Iterator[SentenceBatch]:
    chunks = read_string_chunks(text, name)
    if not (head := next(chunks, None)):
        return
    sample = formats.get_sample(head.text)
    if not format:
        is_bracketed = sample.startswith(b"(")
        format = "brackets" if is_bracketed else formats.detect_format(head.text) or formats.guess_format(head.text, "")
    if format and format != "text":
        yield from parse_chunks(itertools.chain([head], chunks), format, name, error_log)
    elif sample:
        error_log.add_error(ParseError(name, 1, "this is neither a bracketed tree nor a CoNLL row", "not_a_tree"))


def _is_nltk_tree(item: Any) -> bool:
    return isinstance(item, list) and hasattr(item, "label") and hasattr(item, "leaves")


def _is_spacy_object(item: Any) -> bool:
    return hasattr(type(item), "sents") and hasattr(item, "vocab")


def _format_brackets(tree: Any) -> str:
    parts = []
    stack = [tree]
    while stack:
        node = stack.pop()
        if node is None:
            parts.append(")")
        elif _is_nltk_tree(node):
            parts.append("(" + str(node.label()).translate(_LEAF_ESCAPES))
            stack += [None, *reversed(node)]
        elif isinstance(node, tuple) and len(node) == 2:  # a chunker's (word, tag)
            parts.append("({1} {0})".format(*(str(text).translate(_LEAF_ESCAPES) for text in node)))
        else:
            parts.append(str(node).translate(_LEAF_ESCAPES))
    return " ".join(parts)
