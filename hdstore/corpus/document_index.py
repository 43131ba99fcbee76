"""The documents of one commit in memory, by token id, and the value of each metadata key over the token ids.

An index is derived from that of an earlier commit by reading only the rows that were written since. Token ids are
never reused, so a deleted document is one whose tokens are no longer live.
"""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hdstore.arrays import expand_ranges, factorize_ids
from hdstore.corpus.block_table import StoredBlock, iter_span_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import DOCUMENTS, DocumentRow, list_documents
from hdstore.corpus.ranges import TokenRanges
from hdstore.metadata import (
    DOCUMENT_ID_KEY,
    Comparison,
    Key,
    StoredMetadata,
    Value,
    format_value,
    is_ordered,
    list_elements,
    make_key,
)
from hdstore.sentence import SENTENCE_ID_KEY, parse_comment_metadata
from hdstore.storage.state import Commit

_DIGIT = re.compile(r"\d")
_MEMO_KEY = "document_index"
_UNDEFINED = -1  # a value id: the document lacks the key, so its sentences' comments decide
_HIDDEN = -2  # the key was unset
_MIN_REBUILT_ROW_COUNT = 10_000  # an index is read afresh once most of this many rows are superseded


class Spans(NamedTuple):
    """Sorted, disjoint ranges of token ids, each with an id. All are int64."""

    starts: np.ndarray
    stops: np.ndarray
    ids: np.ndarray

    @classmethod
    def from_parts(cls, parts: Iterable[Spans]) -> Spans:
        spans = cls(*map(np.concatenate, zip(cls(*np.zeros((3, 0), np.int64)), *parts, strict=True)))
        is_sorted = (spans.starts[1:] > spans.starts[:-1]).all()
        return spans if is_sorted else spans.select(np.argsort(spans.starts, kind="stable"))

    def select(self, selection: np.ndarray) -> Spans:
        return Spans(self.starts[selection], self.stops[selection], self.ids[selection])

    def to_ranges(self) -> TokenRanges:
        return TokenRanges.from_sorted(self.starts, self.stops)


class ValueTable:
    """The distinct values of one key. It only grows, so it can have values of deleted text."""

    def __init__(self, is_exact: bool = False) -> None:
        """With `is_exact`, equality compares the text, even if that is a number."""
        self.values: list[Value] = []
        self.ordered_keys: list[tuple[int, Key]] = []  # a value's id with each number or date in it
        self.unparsed_ids: list[int] = []  # of the values with digits that are neither numbers nor ISO dates
        self._is_exact = is_exact
        self._has_dates = False
        self._ids: dict[object, int] = {}
        self._ids_by_key: dict[Key, list[int]] = {}

    def intern_value(self, value: Value) -> int:
        identity = value if isinstance(value, str) else (repr(value),)  # 1, 1.0 and True stay distinct
        if (id := self._ids.get(identity)) is None:
            id = len(self.values)
            self._ids[identity] = id
            self.values.append(value)
            for element in value if isinstance(value, list) else [value]:
                key = make_key(element)
                self._ids_by_key.setdefault(format_value(element) if self._is_exact else key, []).append(id)
                if is_ordered(key):
                    self.ordered_keys.append((id, key))
                    self._has_dates |= isinstance(key, tuple)
                elif isinstance(key, str) and _DIGIT.search(key):
                    self.unparsed_ids.append(id)
        return id

    def find_ids(self, comparisons: Sequence[Comparison]) -> list[int]:
        """Return the ids of the values that have an element that meets all of `comparisons`."""
        first = comparisons[0]
        if first.operator == "$exact" or (first.operator == "$eq" and self._is_exact):
            text = format_value(first.value)
            ids = self._ids_by_key.get(text if self._is_exact else first.key, [])
            return [id for id in ids if text in map(format_value, list_elements(self.values[id]))]
        if first.operator == "$eq" and not (self._has_dates and isinstance(first.key, Decimal | tuple)):
            return self._ids_by_key.get(first.key, [])
        return [id for id, key in self.ordered_keys if all(item.matches_key(key) for item in comparisons)]


class MetadataColumn:
    """The value of one metadata key over sorted, disjoint ranges of token ids. Elsewhere it is undefined."""

    def __init__(self, spans: Spans, table: ValueTable) -> None:
        self.spans = spans
        self.starts = spans.starts
        self.stops = spans.stops
        self.table = table

    @classmethod
    def from_texts(cls, starts: np.ndarray, stops: np.ndarray, texts: Iterable[str]) -> MetadataColumn:
        table = ValueTable(is_exact=True)
        return cls(Spans(starts, stops, np.array(list(map(table.intern_value, texts)), np.int64)), table)

    def __bool__(self) -> bool:
        return bool(len(self.starts))

    @property
    def values(self) -> list[str]:
        """The distinct texts of the values that occur."""
        return self._labels[0]

    @property
    def value_indexes(self) -> np.ndarray:
        """An index into `values` for each range."""
        return self._labels[1]

    def match_spans(self, value_ids: Sequence[int]) -> np.ndarray:
        """Return whether each range has one of the table's `value_ids`."""
        is_selected = np.zeros(len(self.table.values), bool)
        is_selected[list(value_ids)] = True
        return is_selected[self.spans.ids]

    @cached_property
    def _labels(self) -> tuple[list[str], np.ndarray]:
        value_ids, indexes = factorize_ids(self.spans.ids)
        index_by_text: dict[str, int] = {}
        texts = (format_value(self.table.values[id]) for id in value_ids.tolist())
        text_indexes = np.array([index_by_text.setdefault(text, len(index_by_text)) for text in texts], np.int64)
        return list(index_by_text), text_indexes[indexes]


class _KeyState:
    """What has been read about one key so far."""

    def __init__(self, key: str) -> None:
        self.table = ValueTable(is_exact=key in (DOCUMENT_ID_KEY, SENTENCE_ID_KEY))
        self.value_ids = np.zeros(0, np.int64)  # by row
        self.sentence_spans = Spans.from_parts([])  # from comments
        self.scanned = TokenRanges([], [])  # the tokens whose comments have been read


class _Rows:
    """Every version of every row that the handle has read. It only grows, and successive indexes share it."""

    def __init__(self) -> None:
        self.rows: list[DocumentRow] = []
        self.metadata: list[StoredMetadata] = []
        self.keys: set[str] = set()
        self.states: dict[str, _KeyState] = {}
        self.lock = threading.Lock()

    def append_rows(self, corpus: Corpus, rows: list[DocumentRow]) -> Spans:
        """Return their ranges of token ids, with the index of each one's row."""
        indexes, starts, stops = corpus.extents.map_spans(rows)
        spans = Spans(starts, stops, indexes + len(self.rows))
        metadata = [row.get_metadata() for row in rows]
        self.metadata += metadata
        self.rows += rows
        self.keys = self.keys.union(*metadata)
        return spans


class DocumentIndex:
    """`spans.ids` index `rows` and `metadata`, which also have superseded rows."""

    def __init__(self, commit: Commit, generation: str, shared: _Rows, spans: Spans) -> None:
        self.commit = commit
        self.generation = generation
        self.spans = spans
        self.rows = shared.rows
        self.metadata = shared.metadata
        self._shared = shared
        self._columns: dict[tuple[str, bool], MetadataColumn] = {}

    def list_indexes(self, within: TokenRanges | None = None) -> list[int]:
        """Return the indexes of the documents that have a token in `within`, source by source in text order."""
        ids = self.spans.ids
        if within is not None:
            ids = ids[within.overlaps(self.spans.starts, self.spans.stops)]
        return sorted(set(ids.tolist()), key=lambda index: self.rows[index][:2])

    def list_keys(self) -> list[str]:
        """Return the keys that some document has."""
        metadata = (self.metadata[index] for index in set(self.spans.ids.tolist()))
        return sorted({key for values in metadata for key, value in values.items() if value is not None})

    def get_column(self, corpus: Corpus, key: str, with_sentences: bool = True) -> MetadataColumn:
        """A document's value takes precedence. With `with_sentences`, comments are read where a document lacks it."""
        if (column := self._columns.get((key, with_sentences))) is not None:
            return column
        if not (with_sentences or key in self._shared.keys or key == DOCUMENT_ID_KEY):
            return MetadataColumn(Spans.from_parts([]), ValueTable())
        with self._shared.lock:
            state = self._shared.states.get(key) or _KeyState(key)
            self._read_document_values(key, state)
            spans = self.spans._replace(ids=state.value_ids[self.spans.ids])
            if spans.ids.min(initial=0) < 0:
                parts = [spans.select(spans.ids >= 0)]
                if with_sentences:
                    parts.append(_read_sentence_values(corpus, key, state, spans.select(spans.ids == _UNDEFINED)))
                spans = Spans.from_parts(parts)
            column = MetadataColumn(spans, state.table)
            if column:  # a mistyped key is not kept
                self._shared.states[key] = state
                self._columns[key, with_sentences] = column
        return column

    def derive_index(self, corpus: Corpus) -> DocumentIndex | None:
        """Return the index of a later commit of the same history, or None if it must be read afresh."""
        snapshot = corpus.snapshot
        is_later = snapshot.generation == self.generation and snapshot.descends_from(self.commit)
        if not is_later or len(self.rows) > max(2 * len(self.spans.ids), _MIN_REBUILT_ROW_COUNT):
            return None
        added = Spans.from_parts(
            [
                self._shared.append_rows(
                    corpus, snapshot.select_rows(DOCUMENTS, "WHERE revision > ?", self.commit.number)
                )
            ]
        )
        replaced = added.to_ranges()
        is_kept = np.ones(len(self.spans.ids), bool)
        if snapshot.commit.removed != self.commit.removed:
            _clear_ranges(
                is_kept, self.spans.starts, TokenRanges([0], [len(corpus.tokens)]).subtract(corpus.live_ranges)
            )
        _clear_ranges(is_kept, self.spans.starts, replaced)
        spans = Spans.from_parts([self.spans if is_kept.all() else self.spans.select(is_kept), added])
        if (spans.stops - spans.starts).sum() != corpus.live_ranges.token_count:
            return None
        return DocumentIndex(snapshot.commit, self.generation, self._shared, spans)

    def _read_document_values(self, key: str, state: _KeyState) -> None:
        value_ids = []
        for index in range(len(state.value_ids), len(self.rows)):
            value = self.metadata[index].get(key, ...)
            if key == DOCUMENT_ID_KEY:  # a repeated id matches as it was declared, and as it is listed
                id = self.rows[index].id
                value = id if value in (..., None, id) else [value, id]  # type: ignore[list-item]
            value_ids.append(
                _UNDEFINED if value is ... else _HIDDEN if value is None else state.table.intern_value(value)
            )
        if value_ids:
            state.value_ids = np.append(state.value_ids, value_ids)


def get_document_index(corpus: Corpus) -> DocumentIndex:
    snapshot = corpus.snapshot
    with snapshot.context.get_lock(_MEMO_KEY):
        cached: DocumentIndex | None = snapshot.context.memo.get(_MEMO_KEY)
        if cached and cached.commit == snapshot.commit:
            return cached
        if not (index := cached and cached.derive_index(corpus)):
            shared = _Rows()
            rows = [row for source in corpus.catalog.list_sources() for row in list_documents(snapshot, source)]
            index = DocumentIndex(
                snapshot.commit, snapshot.generation, shared, Spans.from_parts([shared.append_rows(corpus, rows)])
            )
        if not cached or cached.generation != index.generation or cached.commit.number <= index.commit.number:
            snapshot.context.memo[_MEMO_KEY] = index  # a slow reader evicts nothing
        return index


def get_metadata_column(corpus: Corpus, key: str) -> MetadataColumn:
    return get_document_index(corpus).get_column(corpus, key)


def build_source_column(corpus: Corpus, by_directory: bool = False) -> MetadataColumn:
    """Return a column of each token's source name, or of the directory in that name."""
    extents = corpus.extents
    names = {id: corpus.catalog.get_name(id) for id in corpus.catalog.sources}
    texts = {id: (by_directory and os.path.dirname(name)) or name for id, name in names.items()}
    return MetadataColumn.from_texts(extents.starts, extents.stops, map(texts.__getitem__, extents.source_ids.tolist()))


def _clear_ranges(mask: np.ndarray, sorted_token_ids: np.ndarray, ranges: TokenRanges) -> None:
    """Clear the elements of `mask` whose token ids are in `ranges`."""
    firsts = np.searchsorted(sorted_token_ids, ranges.starts)
    mask[expand_ranges(firsts, np.searchsorted(sorted_token_ids, ranges.stops) - firsts)] = False


def _read_sentence_values(corpus: Corpus, key: str, state: _KeyState, documents: Spans) -> Spans:
    """Return the sentences of `documents` whose comments define `key`. Each block is read at most once."""
    needed = documents.to_ranges()
    unread = needed.subtract(state.scanned)
    if len(unread.starts):
        parts = [state.sentence_spans]
        for stored in _iter_token_blocks(corpus, documents, unread):
            spans = _read_block_values(corpus, key, state.table, stored)
            parts.append(spans.select(unread.contains(spans.starts)))
        state.sentence_spans = Spans.from_parts(parts)
        state.scanned = TokenRanges(
            np.append(state.scanned.starts, unread.starts), np.append(state.scanned.stops, unread.stops)
        )
    return state.sentence_spans.select(needed.contains(state.sentence_spans.starts))


def _iter_token_blocks(corpus: Corpus, documents: Spans, ranges: TokenRanges) -> Iterator[StoredBlock]:
    """Yield the blocks that have any token of `ranges`. No span of `documents` crosses the end of an extent."""
    starts = np.union1d(ranges.starts, documents.starts[ranges.contains(documents.starts)])
    stops = np.union1d(ranges.stops, documents.stops[ranges.contains(documents.stops - 1)])
    source_ids, offsets = corpus.extents.locate_tokens(starts)
    order = np.argsort(source_ids, kind="stable")
    for indexes in np.split(order, np.flatnonzero(np.diff(source_ids[order])) + 1):
        spans = TokenRanges(offsets[indexes], offsets[indexes] + stops[indexes] - starts[indexes])
        yield from iter_span_blocks(corpus.snapshot, corpus.catalog.sources[int(source_ids[indexes[0]])], spans)


def _read_block_values(corpus: Corpus, key: str, table: ValueTable, stored: StoredBlock) -> Spans:
    block = stored.block
    values: list[str | None] = []
    if key == SENTENCE_ID_KEY:
        values = [id or None for id in block.read_ids()]
    elif block.comments:
        key_pattern = re.compile(rb"#\W*" + re.escape(key.encode(errors="surrogatepass")))  # spares most of the parsing
        comments = block.read_comments()
        values = [parse_comment_metadata(text).get(key) if key_pattern.search(text) else None for text in comments]
    indexes = [index for index, value in enumerate(values) if value is not None]
    if not indexes:
        return Spans(*np.zeros((3, 0), np.int64))
    token_ids = corpus.extents.list_token_ids([stored.span])
    starts = token_ids[corpus.get_column("position", token_ids) == 0][indexes]
    value_ids = [table.intern_value(value) for value in values if value is not None]
    return Spans(starts, starts + corpus.get_column("length", starts), np.array(value_ids, np.int64))
