"""Copies sources from another snapshot, with their tokens and vectors or without."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from hdstore.arrays import expand_ranges
from hdstore.corpus.block_table import StoredBlock, iter_blocks, save_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.documents import DOCUMENTS, list_documents
from hdstore.corpus.sources import SOURCES
from hdstore.corpus.tokens import TokenBatch
from hdstore.ingest.editor import ContentEditor, EncodedShard, Owner, batch_blocks, list_owners
from hdstore.progress import Advance
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.transaction import Transaction
from hdstore.vectors.bit_planes import PlaneVectors
from hdstore.vectors.path_counts import add_path_counts, read_path_counts
from hdstore.vectors.vector_table import MIN_STORED_COUNT, group_pointers, read_pointers, read_vectors


def copy_source_rows(transaction: Transaction, origin: Snapshot, new_ids: Mapping[int, int]) -> Iterator[StoredBlock]:
    """Copy the rows of the sources that are keys of `new_ids`, and their documents. Return their blocks, renumbered."""
    sources = [origin.read_table(SOURCES)[id] for id in new_ids]
    transaction.save_rows(SOURCES, [source._replace(id=new_ids[source.id]) for source in sources])
    for source in sources:
        transaction.save_rows(
            DOCUMENTS, [row._replace(source_id=new_ids[source.id]) for row in list_documents(origin, source)]
        )
    return (
        stored._replace(source_id=new_ids[source.id]) for source in sources for stored in iter_blocks(origin, source)
    )


def copy_encoded_sources(editor: ContentEditor, origin: Corpus, new_ids: Mapping[int, int], advance: Advance) -> None:
    """Copy sources without encoding them again. `advance` receives fractions of the work."""
    transaction = editor.transaction
    old_ids = {new_id: id for id, new_id in new_ids.items()}
    blocks = copy_source_rows(transaction, origin.snapshot, new_ids)

    def iter_batches() -> Iterator[tuple[TokenBatch, list[Owner]]]:
        for batch in batch_blocks(blocks, transaction.resources, np.inf):
            save_blocks(transaction, batch)
            owners = list_owners(batch)
            spans = [origin.extents.map_offsets(old_ids[id], offset, offset + count) for id, offset, count in owners]
            starts, stops = np.array([span for items in spans for span in items]).T
            yield TokenBatch(origin.tokens.take(expand_ranges(starts, stops - starts)), origin.lexicon), owners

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
