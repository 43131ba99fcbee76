"""Copies sources from another snapshot, with their tokens and vectors or without."""

from __future__ import annotations

import bisect
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from hdstore.annotations import delete_comments, parse_document_comments
from hdstore.corpus.block_table import StoredBlock, assign_offsets, iter_blocks, save_blocks
from hdstore.corpus.blocks import Block, decompress_frame, pack_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import DocumentRow, list_documents, save_documents
from hdstore.corpus.extents import SourceSpan
from hdstore.corpus.sources import SOURCES, SourceRow
from hdstore.corpus.tokens import TokenBatch
from hdstore.ingest.editor import ContentEditor, EncodedShard, batch_blocks
from hdstore.ingest.staged_source import may_describe_document
from hdstore.metadata import format_value
from hdstore.progress import Advance
from hdstore.sentence import SENTENCE_ID_KEY, parse_comment_metadata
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
    erasers = []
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
        erasers.append(_CommentEraser(source, rows))

    def iter_copied_blocks() -> Iterator[StoredBlock]:
        for source, eraser in zip(sources, erasers, strict=True):
            blocks = (block for stored in iter_blocks(origin, source) for block in eraser.erase_block(stored))
            yield from assign_offsets(new_ids[source.id], 0, blocks)

    return iter_copied_blocks()


def copy_encoded_sources(editor: ContentEditor, origin: Corpus, new_ids: Mapping[int, int], advance: Advance) -> None:
    """Copy sources without encoding them again. `advance` receives fractions of the work."""
    transaction = editor.transaction
    extents = origin.extents.renumber_sources(new_ids)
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


class _CommentEraser:
    """Deletes the comments of one source whose values are overridden or unset."""

    def __init__(self, source: SourceRow, documents: list[DocumentRow]) -> None:
        self._documents = documents
        self._offsets = [row.token_offset for row in documents]
        self._source_keys = frozenset(json.loads(source.metadata))
        # An upsert's record, or a `Sentence`, can have metadata that contradicts its comments. A file cannot.
        self._may_contradict = bool(source.is_edited or source.content_digest is None)

    def erase_block(self, stored: StoredBlock) -> Iterable[Block]:
        block = stored.block
        if not (block.comments or block.ids):
            return [block]
        first = self._find_index(stored.token_offset)
        last = self._find_index(stored.token_offset + block.token_count - 1)
        keys_by_index = {index: self._list_keys(self._documents[index]) for index in range(first, last + 1)}
        keys = frozenset[str]().union(*keys_by_index.values())
        patterns = [key.encode() for key in keys] + ([b"newdoc", b"meta::"] if self._may_contradict else [])
        text = decompress_frame(block.comments) if patterns else b""
        if SENTENCE_ID_KEY not in keys and not any(pattern in text for pattern in patterns):
            return [block]
        batch = block.unpack()
        is_changed = False
        for index, offset in enumerate(stored.list_token_offsets(batch.records)[:-1]):
            document_index = self._find_index(offset)
            comments = batch.comments[index]
            keys = keys_by_index[document_index]
            if self._may_contradict:
                keys |= _find_contradicted_keys(comments, self._documents[document_index])
            if keys:
                batch.comments[index] = delete_comments(comments, keys)
                batch.ids[index] = "" if SENTENCE_ID_KEY in keys else batch.ids[index]
                is_changed = True
        return pack_blocks(batch) if is_changed else [block]

    def _find_index(self, token_offset: int) -> int:
        return bisect.bisect(self._offsets, token_offset) - 1

    def _list_keys(self, row: DocumentRow) -> frozenset[str]:
        """Return the keys that were assigned to a document or to its source, and those that it hides."""
        keys = self._source_keys
        if row.assigned_metadata != "{}":
            keys = keys.union(json.loads(row.assigned_metadata))
        if "null" in row.metadata:
            keys = keys.union(key for key, value in row.get_metadata().items() if value is None)
        return keys


def _find_contradicted_keys(comments: bytes, document: DocumentRow) -> set[str]:
    """Return the keys for which a sentence's comments give its document another value than the row has."""
    has_newdoc, values = parse_document_comments(comments)
    if has_newdoc:
        values = {
            key: value for key, value in parse_comment_metadata(comments).items() if may_describe_document(key)
        } | values
    metadata = document.get_metadata() if values else {}
    return {
        key for key, text in values.items() if (value := metadata.get(key)) is not None and format_value(value) != text
    }
