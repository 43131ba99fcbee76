"""Copies sources from another snapshot, with their tokens and vectors or without."""

from __future__ import annotations

import bisect
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from hdstore.annotations import delete_comments
from hdstore.corpus.block_table import StoredBlock, assign_offsets, iter_blocks, save_blocks
from hdstore.corpus.blocks import Block, decompress_frame, pack_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import DocumentRow, list_documents, save_documents
from hdstore.corpus.extents import SourceSpan
from hdstore.corpus.sources import SOURCES, SourceRow
from hdstore.corpus.tokens import TokenBatch
from hdstore.ingest.editor import ContentEditor, EncodedShard, batch_blocks
from hdstore.progress import Advance
from hdstore.sentence import SENTENCE_ID_KEY
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.transaction import Transaction
from hdstore.vectors.bit_planes import PlaneVectors
from hdstore.vectors.path_counts import add_path_counts, read_path_counts
from hdstore.vectors.vector_table import MIN_STORED_COUNT, group_pointers, read_pointers, read_vectors


def copy_source_rows(transaction: Transaction, origin: Snapshot, new_ids: Mapping[int, int]) -> Iterator[StoredBlock]:
    """Copy the rows of the sources that are keys of `new_ids`, and their documents. Return their blocks.

    The copies have no holes in their offsets, and no comment whose value the user has replaced or unset.
    """
    sources = [origin.read_table(SOURCES)[id] for id in new_ids]
    transaction.save_rows(
        SOURCES, [source._replace(id=new_ids[source.id], token_stop=source.token_count) for source in sources]
    )
    erasures = []
    for source in sources:
        rows = list_documents(origin, source)
        offsets = itertools.accumulate((row.token_count for row in rows), initial=0)
        save_documents(
            transaction,
            [
                row._replace(source_id=new_ids[source.id], token_offset=offset)
                for row, offset in zip(rows, offsets, strict=False)
            ],
        )
        erasures.append(_list_erased_keys(source, rows))

    def iter_copied_blocks() -> Iterator[StoredBlock]:
        for source, erased in zip(sources, erasures, strict=True):
            blocks = (block for stored in iter_blocks(origin, source) for block in _erase_comments(stored, erased))
            yield from assign_offsets(new_ids[source.id], 0, blocks)

    return iter_copied_blocks()


def copy_encoded_sources(editor: ContentEditor, origin: Corpus, new_ids: Mapping[int, int], advance: Advance) -> None:
    """Copy sources without encoding them again. `advance` receives fractions of the work."""
    transaction = editor.transaction
    extents = origin.extents.renumber(new_ids)
    blocks = copy_source_rows(transaction, origin.snapshot, new_ids)

    def iter_batches() -> Iterator[tuple[TokenBatch, list[SourceSpan]]]:
        for batch in batch_blocks(blocks, transaction.resources, np.inf):
            save_blocks(transaction, batch)
            spans = [stored.span for stored in batch]
            yield TokenBatch(origin.tokens.take(extents.list_token_ids(spans)), origin.lexicon), spans

    # A stored sum also covers the sources that are not copied, so a word that only they contain is left out,
    # and their contexts are subtracted from the others.
    omitted = origin.extents.get_source_ranges(origin.catalog.sources.keys() - new_ids.keys())
    counts = origin.count_values("word")
    omitted_counts = origin.count_values("word", omitted)
    word_ids = np.flatnonzero((counts >= MIN_STORED_COUNT) & (counts > omitted_counts))
    words = origin.get_strings("word").get_texts(word_ids)
    pointers = read_pointers(origin.snapshot, word_ids)

    def plan_jobs(indexes: np.ndarray) -> list[np.ndarray]:
        return [indexes[group] for group in group_pointers(origin.settings, pointers[indexes])]

    def read_sums(job: np.ndarray) -> PlaneVectors:
        return read_vectors(origin.snapshot, [words[index] for index in job.tolist()], pointers[job])

    editor.add_shard(
        EncodedShard(iter_batches(), words, plan_jobs, read_sums, read_path_counts(origin.snapshot)), advance
    )
    is_summed = np.zeros(len(counts), bool)
    is_summed[word_ids] = True
    add_path_counts(transaction, editor.add_contexts(origin, omitted, -1, is_selected=is_summed), -1)


class _ErasedKeys(NamedTuple):
    """The keys that were assigned to a source's tokens from `token_offset` on."""

    token_offset: int
    keys: frozenset[str]


def _list_erased_keys(source: SourceRow, documents: list[DocumentRow]) -> list[_ErasedKeys]:
    """Return an element for each document whose keys differ from those of the one before it."""
    source_keys = frozenset(json.loads(source.metadata))
    erased = [_ErasedKeys(0, source_keys)]
    for row in documents:
        keys = source_keys if row.assigned_metadata == "{}" else source_keys.union(json.loads(row.assigned_metadata))
        if keys != erased[-1].keys:
            erased.append(_ErasedKeys(row.token_offset, keys))
    return erased


def _erase_comments(stored: StoredBlock, erased: list[_ErasedKeys]) -> Iterable[Block]:
    def find_index(token_offset: int) -> int:
        return bisect.bisect(erased, token_offset, key=lambda item: item.token_offset) - 1

    block = stored.block
    overlapping = erased[find_index(stored.token_offset) : find_index(stored.token_offset + block.token_count - 1) + 1]
    keys = frozenset[str]().union(*(item.keys for item in overlapping))
    comments = decompress_frame(block.comments) if keys else b""
    if SENTENCE_ID_KEY not in keys and not any(key.encode() in comments for key in keys):
        return [block]
    batch = block.unpack()
    for index, offset in enumerate(stored.list_token_offsets(batch.records)[:-1]):
        keys = erased[find_index(offset)].keys
        batch.comments[index] = delete_comments(batch.comments[index], keys)
        if SENTENCE_ID_KEY in keys:
            batch.ids[index] = ""
    return pack_blocks(batch)
