"""Interprets the items that a parser kernel lists: keeps the valid sentences, and reports the rest."""

from __future__ import annotations

import math
import operator
import re
from collections import deque
from collections.abc import Iterator

import numpy as np

from hdstore.errors import ParseError
from hdstore.limits import MAX_BATCH_BYTES, MAX_FORK
from hdstore.readers import scanning as scan
from hdstore.readers.decoding import InvalidLine
from hdstore.readers.documents import DocumentTracker
from hdstore.readers.error_log import ErrorLog
from hdstore.readers.layouts import check_columns_unchanged
from hdstore.readers.validation import find_shape_error
from hdstore.sentence import Sentence, SentenceBatch

_ATOM = re.compile(rb"[^\s()]{0,40}")
_SAFE_DEPTH = math.isqrt(MAX_FORK)  # no tree this shallow exceeds MAX_FORK
_UNDERSCORE_FORMS = re.compile(rb"(?:_++\t[^\n]*+\n?)++")
_RULE_TAGS = frozenset(("PUNCT", "SYM", "X", "NFP", "_"))


class ItemFilter:
    """The state that carries over from one kernel call to the next within one input."""

    def __init__(self, name: str, error_log: ErrorLog, may_be_withheld: bool) -> None:
        self.invalid_lines: deque[InvalidLine] = deque()  # not yet reported
        self.columns: tuple[str, ...] = ()  # empty for bracketed trees
        self._name = name
        self._error_log = error_log
        self._may_be_withheld = may_be_withheld
        self._last_invalid_line = 0  # it invalidates every tree that includes it
        self._documents = DocumentTracker()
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
                    record = batch.records[index]
                    line = batch.lines[index]
                    id = batch.ids[index]
                    valid.append(record, line, id, batch.annotations[index], comments)
                    self._mark_document(valid, len(valid) - 1)
        except ParseError:
            yield from [valid] if valid else []
            raise
        yield from [valid] if valid else []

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
