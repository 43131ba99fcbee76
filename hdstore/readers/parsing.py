"""Feeds chunks of text to a parser kernel, and converts its items to sentence batches, documents and errors."""

from __future__ import annotations

import itertools
import math
import operator
import re
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from hdstore.annotations import parse_document_comments
from hdstore.arrays import slice_by_size
from hdstore.errors import ParseError
from hdstore.limits import MAX_BATCH_BYTES, MAX_FORK, MAX_TEXT_BYTES, MAX_TOKENS
from hdstore.readers import scanning as scan
from hdstore.readers.brackets import scan_brackets
from hdstore.readers.columns import scan_columns
from hdstore.readers.decoding import Chunk, InvalidLine
from hdstore.readers.formats import InputFormat
from hdstore.readers.layouts import TagConverter, check_columns_unchanged, find_columns, is_vertical, mask_tags
from hdstore.readers.markup import decode_row_references
from hdstore.readers.options import ErrorLog
from hdstore.readers.validation import find_shape_error
from hdstore.sentence import Sentence, SentenceBatch

_MAX_ITEMS_PER_SCAN = 1 << 15

_ATOM = re.compile(rb"[^\s()]{0,40}")
_SAFE_DEPTH = math.isqrt(MAX_FORK)  # no tree this shallow exceeds MAX_FORK
_UNDERSCORE_FORMS = re.compile(rb"(?:_++\t[^\n]*+\n?)++")
_RULE_TAGS = frozenset(("PUNCT", "SYM", "X", "NFP", "_"))


def parse_chunks(
    chunks: Iterable[Chunk], format: InputFormat, name: str, error_log: ErrorLog, may_be_withheld: bool = False
) -> Iterator[SentenceBatch]:
    """Without `skip_bad`, the sentences before an error are yielded before it is raised.

    With `may_be_withheld`, sentences whose words were all replaced by underscores are dropped.
    """
    parser = _Parser(format, name, _ItemFilter(name, error_log, may_be_withheld))
    for chunk in chunks:
        yield from parser.feed_chunk(chunk)
    yield from parser.finish()


class _Parser:
    def __init__(self, format: InputFormat, name: str, item_filter: _ItemFilter) -> None:
        self._format = format
        self._name = name
        self._filter = item_filter
        self._text = b""  # read but not yet parsed
        self._line = 1
        self._rescan_size = 0  # an unfinished sentence is scanned again once the text has doubled
        self._tag_converter: TagConverter | None = None

    def feed_chunk(self, chunk: Chunk) -> Iterator[SentenceBatch]:
        if self._format == "conllu" and not self._filter.columns:
            self._filter.columns = find_columns(chunk, self._name)
            self._tag_converter = TagConverter() if is_vertical(chunk.text) else None
        self._text += decode_row_references(mask_tags(chunk.text)) if self._tag_converter else chunk.text
        self._filter.invalid_lines += chunk.invalid_lines
        if len(self._text) >= self._rescan_size or not chunk.has_more:
            yield from self._parse_text(False, chunk.has_more and len(self._text) < MAX_TEXT_BYTES // 2)
            self._rescan_size = min(2 * len(self._text), MAX_TEXT_BYTES)
        if len(self._text) > MAX_TEXT_BYTES:
            limits = f"{MAX_TOKENS:,} tokens or {MAX_TEXT_BYTES:,} bytes"
            cause = f"the sentence never ends, or exceeds the limit of {limits}"
            raise ParseError(self._name, self._line, cause, "input_limit")

    def finish(self) -> Iterator[SentenceBatch]:
        yield from self._parse_text(final=True, defer_last=False)
        self._filter.finish()

    def _parse_text(self, final: bool, defer_last: bool) -> Iterator[SentenceBatch]:
        while self._text:
            batch, items, consumed = self._scan_text(final, defer_last)
            if self._tag_converter:
                header_lengths = [
                    line - first_line if status == scan.SENTENCE else None
                    for status, first_line, line in items[:, [scan.STATUS, scan.FIRST_LINE, scan.LINE]].tolist()
                ]
                self._tag_converter.convert_batch(batch, header_lengths)
                items[:, scan.HAS_DIRECTIVE] = True
            for valid in self._filter.filter_batch(batch, items, self._text) if batch else ():
                yield from _split_batch(valid) if consumed > MAX_BATCH_BYTES else [valid]
            self._text = self._text[consumed:]
            if len(items) < _MAX_ITEMS_PER_SCAN // 2:
                return

    def _scan_text(self, final: bool, defer_last: bool) -> tuple[SentenceBatch, np.ndarray, int]:
        """Return a batch with an entry for each item, the items, and the number of bytes consumed."""
        text = np.frombuffer(self._text, np.uint8)
        columns = self._filter.columns
        items = np.empty((min(len(text) + 1, _MAX_ITEMS_PER_SCAN), scan.ITEM_COLUMNS), np.int64)
        buffers = list(np.empty((4, scan.OUTPUT_FACTOR * len(text) + 16), np.uint8))
        if columns:
            result = scan_columns(text, self._line, final, columns, items, *buffers)
        else:
            result = scan_brackets(text, self._line, final, defer_last, self._format == "icepahc", items, *buffers[:2])
        consumed, self._line, count, *sizes = result
        records, ids, *extras = (
            _split_values(buffer[:size], count) for buffer, size in zip(buffers, sizes, strict=False)
        )
        batch = SentenceBatch("dependency" if columns else "constituency", records, items[:count, scan.LINE].tolist())
        batch.ids = list(map(bytes.decode, ids))
        batch.annotations = extras[0] if extras else [b""] * count
        batch.comments = extras[1] if extras else [b""] * count
        return batch, items[:count], consumed


def _split_values(buffer: np.ndarray, count: int) -> list[bytes]:
    """Split `count` NUL-terminated values. `bytes.split` takes several times as long on long values."""
    if len(buffer) == count:
        return [b""] * count
    data = buffer.tobytes()
    ends = (buffer == 0).nonzero()[0].tolist()
    return [data[previous + 1 : end] for previous, end in itertools.pairwise([-1, *ends])]


def _split_batch(batch: SentenceBatch) -> Iterator[SentenceBatch]:
    sizes = sum(np.array(list(map(len, column))) for column in (batch.records, batch.annotations, batch.comments))
    return (batch[part] for part in slice_by_size(np.asarray(sizes), MAX_BATCH_BYTES))


class _ItemFilter:
    """The state that carries over from one kernel call to the next within one input."""

    def __init__(self, name: str, error_log: ErrorLog, may_be_withheld: bool) -> None:
        self.invalid_lines: deque[InvalidLine] = deque()  # not yet reported
        self.columns: tuple[str, ...] = ()  # empty for bracketed trees
        self._name = name
        self._error_log = error_log
        self._may_be_withheld = may_be_withheld
        self._last_invalid_line = 0  # it invalidates every tree that includes it
        self._documents = _DocumentTracker()
        self._detached_comments = bytearray()  # they belong to the next sentence
        self._has_text = False
        self._first_withheld_line = 0

    def filter_batch(self, batch: SentenceBatch, items: np.ndarray, text: bytes) -> Iterator[SentenceBatch]:
        """Yield the valid sentences of `batch`, which has an entry for each item, with their documents."""
        is_plain = not items[:, scan.STATUS].any() and items[:, scan.FOUND].max() <= _SAFE_DEPTH
        is_plain = is_plain and not _has_underscore_sentence(batch.records)
        if is_plain and not (self.invalid_lines or self._last_invalid_line or self._detached_comments):
            self._has_text = True
            for index in sorted({0, *items[:, scan.HAS_DIRECTIVE].nonzero()[0].tolist()}):
                self._read_comments(batch.comments[index], int(items[index, scan.FIRST_LINE]))
                self._mark_document(batch, index)
            yield batch
            return
        valid = SentenceBatch(batch.scheme)
        try:
            for index, item in enumerate(items.tolist()):
                self._read_comments(batch.comments[index], item[scan.FIRST_LINE])
                if self._check_item(item, batch, index, text):
                    comments = (bytes(self._detached_comments) + batch.comments[index]).removesuffix(b"\n")
                    self._detached_comments.clear()
                    valid.append(
                        batch.records[index], batch.lines[index], batch.ids[index], batch.annotations[index], comments
                    )
                    self._mark_document(valid, len(valid) - 1)
        except ParseError:
            if valid:
                yield valid
            raise
        if valid:
            yield valid

    def finish(self) -> None:
        for invalid_line in self.invalid_lines:
            self._error_log.add_error(invalid_line.make_error(self._name))
        if self._first_withheld_line and not self._has_text:
            cause = "the text is withheld: every word is '_'; restore the words as the treebank's README describes"
            raise ParseError(self._name, self._first_withheld_line, cause, "withheld_text")

    def _read_comments(self, comments: bytes, line: int) -> None:
        check_columns_unchanged(comments, self.columns, self._name, line)
        self._documents.read_comments(comments)

    def _mark_document(self, batch: SentenceBatch, index: int) -> None:
        if (metadata := self._documents.pop_document()) is not None:
            batch.documents[index] = metadata

    def _check_item(self, item: list[int], batch: SentenceBatch, index: int, text: bytes) -> bool:
        """Return whether the item is a valid sentence; report it if it is an error."""
        status, first_line, last_line, line, found, expected, _ = item
        while self.invalid_lines and self.invalid_lines[0].line <= last_line:
            self._last_invalid_line = self.invalid_lines[0].line
            self._error_log.add_error(self.invalid_lines.popleft().make_error(self._name))
        if self._last_invalid_line >= first_line:
            return False
        if status == scan.COMMENT_BLOCK:
            if batch.comments[index] and not batch.ids[index] and len(self._detached_comments) < MAX_BATCH_BYTES:
                self._detached_comments += batch.comments[index] + b"\n"
        elif status == scan.NO_WORDS:
            self._error_log.report.wordless += 1
        elif status != scan.SENTENCE:
            atom = _ATOM.match(text, found)[0].decode(errors="ignore")  # type: ignore[index]
            cause = scan.CAUSES[status].format(found=found, expected=expected, text=atom)
            self._error_log.add_error(ParseError(self._name, line, cause))
        elif found > _SAFE_DEPTH and (shape_error := find_shape_error(batch.get_sentence(index).tree.parents)):
            self._error_log.add_error(ParseError(self._name, line, shape_error))
        elif not (self._may_be_withheld and _UNDERSCORE_FORMS.fullmatch(batch.records[index])):
            self._has_text = True
            return True
        else:
            return self._check_underscores(batch.get_sentence(index))
        return False

    def _check_underscores(self, sentence: Sentence) -> bool:
        """Keep a horizontal rule, but not a sentence whose words were removed, which has several word classes."""
        if len(sentence) > 1 or sentence.words == ["_"]:
            self._first_withheld_line = self._first_withheld_line or sentence.line
        is_withheld = len(set(sentence.tags) - _RULE_TAGS) > 1
        self._error_log.report.wordless += is_withheld
        return not is_withheld


def _has_underscore_sentence(records: list[bytes]) -> bool:
    first_bytes = bytes(map(operator.itemgetter(0), records))
    return scan.UNDERSCORE in first_bytes and any(map(_UNDERSCORE_FORMS.fullmatch, records))


class _DocumentTracker:
    """Follows the comments of one input. A document that starts at a skipped sentence starts at the next one kept."""

    def __init__(self) -> None:
        self._current: dict[str, str] = {}
        self._pending: dict[str, str] | None = None
        self._pending_has_newdoc = False

    def read_comments(self, comments: bytes) -> None:
        has_newdoc, metadata = parse_document_comments(comments)
        if has_newdoc:
            is_file_header = self._pending is not None and not self._pending_has_newdoc and not self._current
            self._pending = (self._pending or {}) | metadata if is_file_header else metadata
            self._pending_has_newdoc = True
        elif metadata:
            self._pending = (self._current if self._pending is None else self._pending) | metadata

    def pop_document(self) -> dict[str, str] | None:
        """Return the metadata of the document that starts at the current sentence, if one does."""
        metadata = self._pending
        self._pending = None
        self._pending_has_newdoc = False
        if metadata is not None:
            self._current = metadata
        return metadata
