"""Reads stored sentences, with their source names and document metadata."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from hdstore.corpus.block_table import StoredBlock, find_block, iter_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import DocumentRow, find_document, list_documents
from hdstore.corpus.ranges import TokenRanges
from hdstore.sentence import Sentence, SentenceBatch


def list_token_offsets(stored: StoredBlock, records: Iterable[bytes]) -> list[int]:
    """Return the offset in the source of each sentence of a block, then that of the block's end."""
    return list(itertools.accumulate((record.count(b"\n") + 1 for record in records), initial=stored.token_offset))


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
            offsets = list_token_offsets(stored, batch.records)
        if offset >= document_stop:
            document = find_document(snapshot, source, offset)
            metadata = document.resolve_metadata(source)
            document_stop = document.token_offset + document.token_count
        sentences[id] = batch.get_sentence(bisect.bisect_left(offsets, offset), name, metadata)
    return sentences


class _SourceContext(NamedTuple):
    name: str
    document_offsets: list[int]
    document_metadata: list[dict[str, str]]


class SentenceSequence(Sequence[Sentence]):
    """The sentences of some sources at one commit. They stay compressed in memory until they are read."""

    def __init__(
        self,
        corpus: Corpus,
        source_ids: Iterable[int],
        within: TokenRanges | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> None:
        self._blocks: list[tuple[StoredBlock, Sequence[int], _SourceContext]] = []  # with the selected indexes
        self._starts = [0]
        for source in map(corpus.catalog.sources.__getitem__, source_ids):
            documents: list[DocumentRow] = list_documents(corpus.snapshot, source)
            metadata = [document.resolve_metadata(source) for document in documents]
            context = _SourceContext(
                corpus.catalog.get_name(source.id), [row.token_offset for row in documents], metadata
            )
            for stored in iter_blocks(corpus.snapshot, source):
                if limit is not None and self._starts[-1] >= limit:
                    break
                indexes = _select_sentences(corpus, stored, within)
                indexes, offset = indexes[offset:], max(offset - len(indexes), 0)
                if indexes:
                    self._blocks.append((stored, indexes, context))
                    self._starts.append(self._starts[-1] + len(indexes))
        self._length = len(range(self._starts[-1])[:limit])

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Sentence]:
        sentences = itertools.chain.from_iterable(map(self._unpack_block, range(len(self._blocks))))
        return itertools.islice(sentences, self._length)

    def __getitem__(self, index: Any) -> Any:
        selected = range(len(self))[index]
        if isinstance(selected, range):
            return [self[number] for number in selected]
        number = bisect.bisect(self._starts, selected) - 1
        return self._unpack_block(number)[selected - self._starts[number]]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{len(self):,} sentences>"

    def _unpack_block(self, number: int) -> list[Sentence]:
        stored, indexes, (name, document_offsets, metadata) = self._blocks[number]
        batch = stored.block.unpack()
        offsets = list_token_offsets(stored, batch.records)
        return [
            batch.get_sentence(index, name, metadata[bisect.bisect(document_offsets, offsets[index]) - 1])
            for index in indexes
        ]


def _select_sentences(corpus: Corpus, stored: StoredBlock, within: TokenRanges | None) -> Sequence[int]:
    """Return the indexes in a block of the sentences that are in `within`."""
    if within is None:
        return range(stored.block.sentence_count)
    offsets = stored.token_offset, stored.token_offset + stored.block.token_count
    token_ids = TokenRanges.from_pairs(corpus.extents.map_offsets(stored.source_id, *offsets)).expand()
    return np.flatnonzero(within.contains(token_ids[corpus.get_column("position", token_ids) == 0])).tolist()
