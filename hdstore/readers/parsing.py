"""Feeds chunks of text to a parser kernel, and converts its items to sentence batches and errors."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from hdstore.arrays import slice_by_size
from hdstore.errors import ParseError
from hdstore.limits import MAX_BATCH_BYTES, MAX_TEXT_BYTES, MAX_TOKENS
from hdstore.readers import scanning as scan
from hdstore.readers.brackets import scan_brackets
from hdstore.readers.columns import scan_columns
from hdstore.readers.decoding import Chunk
from hdstore.readers.error_log import ErrorLog
from hdstore.readers.formats import InputFormat
from hdstore.readers.items import ItemFilter
from hdstore.readers.layouts import find_columns
from hdstore.readers.vertical import TagConverter, is_vertical, mask_tags
from hdstore.sentence import SentenceBatch

_MAX_ITEMS_PER_SCAN = 1 << 15


def parse_chunks(
    chunks: Iterable[Chunk], format: InputFormat, name: str, error_log: ErrorLog, may_be_withheld: bool = False
) -> Iterator[SentenceBatch]:
    """Without `skip_bad`, the sentences before an error are yielded before it is raised.

    With `may_be_withheld`, sentences whose words were all replaced by underscores are dropped.
    """
    parser = _Parser(format, name, ItemFilter(name, error_log, may_be_withheld))
    for chunk in chunks:
        yield from parser.feed_chunk(chunk)
    yield from parser.finish()


class _Parser:
    def __init__(self, format: InputFormat, name: str, item_filter: ItemFilter) -> None:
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
        self._text += mask_tags(chunk.text) if self._tag_converter else chunk.text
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
                self._tag_converter.convert_batch(batch)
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
        batch.annotations, batch.comments = extras or ([b""] * count, [b""] * count)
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
