"""Reads stored sentences, with their source names and document metadata."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hdstore.corpus.block_table import StoredBlock, find_block, iter_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import DocumentRow, find_document, list_documents
from hdstore.corpus.ranges import TokenRanges
from hdstore.results.listing import LazyListing, RowRange
from hdstore.sentence import Sentence, SentenceBatch

_SENTENCES_PER_PAGE = 256


def load_sentences(corpus: Corpus, sentence_ids: np.ndarray) -> dict[int, Sentence]:
    """Return the sentences by id. Each block is decompressed once."""
    snapshot = corpus.snapshot
    sentence_ids = np.unique(sentence_ids)
    source_ids, token_offsets = corpus.extents.locate_tokens(sentence_ids)
    sentences = {}
    source = None
    batch = SentenceBatch("dependency")
    for source_id, offset, id in sorted(
        zip(source_ids.tolist(), token_offsets.tolist(), sentence_ids.tolist(), strict=True)
    ):
        if source is None or source.id != source_id:
            source = corpus.catalog.sources[source_id]
            name = corpus.catalog.get_name(source_id)
            offsets = [0]
            document_stop = 0
        if offset >= offsets[-1]:
            stored = find_block(snapshot, source, offset)
            batch = stored.block.unpack()
            offsets = stored.list_token_offsets(batch.records)
        if offset >= document_stop:
            document = find_document(snapshot, source, offset)
            metadata = document.get_metadata()
            document_stop = document.token_stop
        sentences[id] = batch.get_sentence(bisect.bisect_left(offsets, offset), name, metadata, document.id)
    return sentences


def load_document_sentences(corpus: Corpus, documents: Sequence[DocumentRow]) -> list[list[Sentence]]:
    """Return the sentences of each document."""
    token_ids = corpus.extents.list_token_ids(documents)
    sentence_ids = token_ids[corpus.get_column("position", token_ids) == 0]
    sentences = map(load_sentences(corpus, sentence_ids).__getitem__, sentence_ids.tolist())
    return [list(itertools.islice(sentences, document.sentence_count)) for document in documents]


class _SelectedBlock(NamedTuple):
    stored: StoredBlock
    indexes: Sequence[int]  # of the selected sentences
    source_name: str
    documents: list[DocumentRow]  # of the whole source

    def unpack(self) -> list[Sentence]:
        batch = self.stored.block.unpack()
        offsets = self.stored.list_token_offsets(batch.records)
        sentences = []
        document_stop = 0
        for index in self.indexes:
            if offsets[index] >= document_stop:
                document = self.documents[
                    bisect.bisect(self.documents, offsets[index], key=lambda row: row.token_offset) - 1
                ]
                metadata = document.get_metadata()
                document_stop = document.token_stop
            sentences.append(batch.get_sentence(index, self.source_name, metadata, document.id))
        return sentences


def list_sentences(
    corpus: Corpus, source_ids: Sequence[int], within: TokenRanges | None, row_range: RowRange
) -> LazyListing[Sentence]:
    """List the sentences of some sources. They stay compressed in memory until they are read."""
    blocks: list[_SelectedBlock] = []
    starts = [0]
    total = 0
    for block in _iter_selected_blocks(corpus, source_ids, within):
        stop = None if row_range.stop is None else max(row_range.stop - total, 0)
        indexes = block.indexes[max(row_range.offset - total, 0) : stop]
        total += len(block.indexes)
        if indexes:
            blocks.append(block._replace(indexes=indexes))
            starts.append(starts[-1] + len(indexes))
        if stop == 0 and within is None:
            total = sum(corpus.catalog.sources[id].sentence_count for id in source_ids)
            break

    def fetch_rows(part: slice) -> list[Sentence]:
        first = bisect.bisect(starts, part.start) - 1
        sentences = [row for block in blocks[first : bisect.bisect_left(starts, part.stop)] for row in block.unpack()]
        return sentences[part.start - starts[first] : part.stop - starts[first]]

    return LazyListing(fetch_rows, starts[-1], ("source", "line", "id", "text"), total, _SENTENCES_PER_PAGE)


def _iter_selected_blocks(
    corpus: Corpus, source_ids: Sequence[int], within: TokenRanges | None
) -> Iterator[_SelectedBlock]:
    for source in map(corpus.catalog.sources.__getitem__, source_ids):
        documents = list_documents(corpus.snapshot, source)
        name = corpus.catalog.get_name(source.id)
        for stored in iter_blocks(corpus.snapshot, source):
            yield _SelectedBlock(stored, _select_sentences(corpus, stored, within), name, documents)


def _select_sentences(corpus: Corpus, stored: StoredBlock, within: TokenRanges | None) -> Sequence[int]:
    """Return the indexes in a block of the sentences that are in `within`."""
    if within is None:
        return range(stored.block.sentence_count)
    token_ids = corpus.extents.list_token_ids([stored.span])
    return np.flatnonzero(within.contains(token_ids[corpus.get_column("position", token_ids) == 0])).tolist()
