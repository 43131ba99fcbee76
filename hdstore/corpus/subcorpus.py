"""Subcorpora: a filter on sources and metadata, which compiles to token ranges."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hdstore.arrays import expand_ranges
from hdstore.corpus.block_table import iter_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import DocumentRow, list_documents
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.source_lookup import find_names
from hdstore.corpus.sources import SourceRow
from hdstore.errors import ArgumentError
from hdstore.parameters import Conditions, Paths, list_strings
from hdstore.sentence import parse_comment_metadata

SENTENCE_ID_KEY = "sent_id"


@dataclass(frozen=True)
class Subcorpus:
    """The sentences that are in any of `sources` and that meet every one of `conditions`, or else all the others."""

    sources: tuple[str, ...] | None = None
    conditions: tuple[tuple[str, frozenset[str]], ...] = ()
    is_complement: bool = False

    @classmethod
    def from_arguments(
        cls, source: Paths | None = None, where: Conditions | None = None, outside: bool = False
    ) -> Subcorpus:
        """Validate these arguments of a query. An iterator in `source` or `where` is read once, here."""
        if outside and source is None and not where:
            raise ArgumentError("outside needs a subcorpus: source or where")
        conditions = []
        for key, value in (where or {}).items():
            values = list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]
            if not isinstance(key, str) or not all(
                isinstance(item, str) or hasattr(item, "__float__") for item in values
            ):
                raise ArgumentError(f"where needs string keys and string values, not {key!r}: {value!r}")
            conditions.append((key, frozenset(map(str, values))))
        return cls(None if source is None else tuple(list_strings("source", source)), tuple(conditions), bool(outside))

    def find_source_ids(self, corpus: Corpus) -> list[int]:
        if self.sources is None:
            return sorted(corpus.catalog.sources)
        return list(dict.fromkeys(row.source_id for row in find_names(corpus.catalog, self.sources)))

    def compile(self, corpus: Corpus) -> TokenRanges | None:
        """Return None for the whole corpus. An unknown source or metadata key raises an error."""
        ranges = None if self.sources is None else corpus.extents.get_source_ranges(self.find_source_ids(corpus))
        for key, values in self.conditions:
            column = get_metadata_column(corpus, key)
            if not column.values:
                raise make_unknown_key_error(corpus, key)
            matching = column.select_ranges(np.array([value in values for value in column.values]))
            ranges = matching if ranges is None else ranges.intersect(matching)
        return corpus.live_ranges.subtract(ranges) if ranges is not None and self.is_complement else ranges


class MetadataColumn:
    """The value of one metadata key over sorted, disjoint ranges of token ids. Elsewhere it is undefined."""

    def __init__(self, spans: list[tuple[int, int, str]]) -> None:
        spans.sort()
        indexes: dict[str, int] = {}
        rows = [(start, stop, indexes.setdefault(value, len(indexes))) for start, stop, value in spans]
        self.starts, self.stops, self.value_indexes = np.array(rows, np.int64).reshape(-1, 3).T
        self.values = list(indexes)

    def select_ranges(self, is_selected: np.ndarray) -> TokenRanges:
        """`is_selected` has a bool for each of `values`."""
        mask = is_selected[self.value_indexes]
        return TokenRanges(self.starts[mask], self.stops[mask])


def list_all_documents(corpus: Corpus) -> list[tuple[DocumentRow, dict[str, str]]]:
    """Return every document with its resolved metadata, source by source."""

    def read_documents() -> list[tuple[DocumentRow, dict[str, str]]]:
        sources = corpus.catalog.list_sources()
        return [(row, row.resolve_metadata(item)) for item in sources for row in list_documents(corpus.snapshot, item)]

    return corpus.memoize("documents", read_documents)


def get_metadata_column(corpus: Corpus, key: str) -> MetadataColumn:
    """A document's value takes precedence; sentence comments are read only in sources where a document lacks it."""
    columns: dict[str, MetadataColumn] = corpus.memoize("metadata_columns", dict)
    if key not in columns:
        spans = []
        undefined = dict[int, list[tuple[int, int]]]()
        for row, metadata in list_all_documents(corpus):
            offsets = row.token_offset, row.token_offset + row.token_count
            if key in metadata:
                spans += [(*span, metadata[key]) for span in corpus.extents.map_offsets(row.source_id, *offsets)]
            else:
                undefined.setdefault(row.source_id, []).append(offsets)
        for source_id, pairs in undefined.items():
            spans += _iter_sentence_spans(corpus, corpus.catalog.sources[source_id], key, TokenRanges.from_pairs(pairs))
        column = MetadataColumn(spans)
        return columns.setdefault(key, column) if column.values else column
    return columns[key]


def make_unknown_key_error(corpus: Corpus, key: str) -> ArgumentError:
    keys = sorted({name for _, metadata in list_all_documents(corpus) for name in metadata})
    shown = difflib.get_close_matches(key, keys) or keys[:20]
    message = f"no document or sentence has the metadata key {key!r}"
    if shown:
        message += f"; {'the' if len(shown) == len(keys) else 'some'} document keys: {', '.join(shown)}"
    return ArgumentError(message, "unknown_metadata_key", key=key, keys=shown)


def _iter_sentence_spans(
    corpus: Corpus, source: SourceRow, key: str, offsets: TokenRanges
) -> Iterator[tuple[int, int, str]]:
    """Yield (start, stop, value) for each sentence within `offsets` whose comments define `key`."""
    key_pattern = re.compile(rb"#\W*" + re.escape(key.encode(errors="surrogatepass")))  # avoids parsing most comments
    for _, token_offset, block in iter_blocks(corpus.snapshot, source):
        if key == SENTENCE_ID_KEY:
            values: list[str | None] = [id or None for id in block.read_ids()]
        elif block.comments:
            values = [
                parse_comment_metadata(text).get(key) if key_pattern.search(text) else None
                for text in block.read_comments()
            ]
        else:
            continue
        if values.count(None) < len(values):
            starts, stops = np.array(
                corpus.extents.map_offsets(source.id, token_offset, token_offset + block.token_count)
            ).T
            token_ids = expand_ranges(starts, stops - starts)
            firsts = np.flatnonzero(corpus.get_column("position", token_ids) == 0)
            lengths = np.diff(firsts, append=len(token_ids))
            is_undefined = offsets.contains(firsts + token_offset)
            rows = zip(token_ids[firsts].tolist(), lengths.tolist(), values, is_undefined.tolist(), strict=True)
            yield from (
                (start, start + length, value) for start, length, value, keep in rows if keep and value is not None
            )
