"""The table of stored blocks, which is the primary copy of every sentence."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hdstore.corpus.blocks import Block, pack_blocks
from hdstore.corpus.extents import SourceSpan
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.sources import SourceCatalog, SourceRow
from hdstore.errors import DamageError
from hdstore.storage.failures import translate_errors
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.tables import Table
from hdstore.storage.transaction import Transaction

_BLOCKS_PER_READ = 32


class BlockRow(NamedTuple):
    source_id: int
    token_offset: int  # of its first token within the source
    token_count: int
    sentence_count: int
    text_size: int
    lines: bytes
    ids: bytes
    records: bytes
    annotations: bytes
    comments: bytes


class StoredBlock(NamedTuple):
    source_id: int
    token_offset: int
    block: Block

    @property
    def span(self) -> SourceSpan:
        return SourceSpan(self.source_id, self.token_offset, self.block.token_count)

    def list_token_offsets(self, records: Iterable[bytes]) -> list[int]:
        """Return the offset in the source of each of the block's `records`, and then that of the block's end."""
        return list(itertools.accumulate((record.count(b"\n") + 1 for record in records), initial=self.token_offset))


BLOCKS = Table("blocks", BlockRow, key_count=2)


def make_sentence_damage_error(snapshot: Snapshot, source_ids: Iterable[int]) -> DamageError:
    catalog = SourceCatalog(snapshot)
    names = [row.name for id in source_ids for row in catalog.list_names(id)]
    message = f"stored sentences of {', '.join(names)} are damaged"
    return DamageError(message, "damaged_sentences", path=str(snapshot.directory), names=names)


def assign_offsets(source_id: int, token_offset: int, blocks: Iterable[Block]) -> Iterator[StoredBlock]:
    for block in blocks:
        yield StoredBlock(source_id, token_offset, block)
        token_offset += block.token_count


def save_blocks(transaction: Transaction, blocks: Iterable[StoredBlock]) -> None:
    rows = (BlockRow(source_id, token_offset, *block[1:]) for source_id, token_offset, block in blocks)
    while group := list(itertools.islice(rows, _BLOCKS_PER_READ)):
        transaction.save_rows(BLOCKS, group)


def iter_blocks(snapshot: Snapshot, source: SourceRow) -> Iterator[StoredBlock]:
    """Yield all of a source's blocks, in order. A lost one shows as a hole that no deletion explains."""
    offset = 0
    token_count = 0
    while token_count < source.token_count:
        clause = f"AND token_offset >= ? ORDER BY token_offset LIMIT {_BLOCKS_PER_READ}"
        for stored in _select_blocks(snapshot, source, clause, offset):
            if stored.token_offset < offset or stored.token_offset - token_count > source.hole_size:
                raise make_sentence_damage_error(snapshot, [source.id])
            yield stored
            offset = stored.token_offset + stored.block.token_count
            token_count += stored.block.token_count


def iter_span_blocks(snapshot: Snapshot, source: SourceRow, spans: TokenRanges) -> Iterator[StoredBlock]:
    """Yield, once each, the blocks that have any of some live offsets of a source."""
    offset = 0
    for start, stop in spans.iter_pairs():
        while (offset := max(offset, start)) < stop:
            stored = find_block(snapshot, source, offset)
            yield stored
            offset = stored.token_offset + stored.block.token_count


def delete_sentences(transaction: Transaction, source: SourceRow, spans: TokenRanges) -> None:
    """Delete the sentences at some live offsets of a source. The others of their blocks keep their offsets."""
    for stored in iter_span_blocks(transaction, source, spans):
        transaction.delete_rows(BLOCKS, [BlockRow(source.id, stored.token_offset, *stored.block[1:])])
        stop = stored.token_offset + stored.block.token_count
        kept = TokenRanges([stored.token_offset], [stop]).subtract(spans.clip(stored.token_offset, stop))
        if len(kept.starts):
            batch = stored.block.unpack()
            offsets = stored.list_token_offsets(batch.records)
            for low, high in kept.iter_pairs():
                blocks = pack_blocks(batch[offsets.index(low) : offsets.index(high)])
                save_blocks(transaction, assign_offsets(source.id, low, blocks))


def find_block(snapshot: Snapshot, source: SourceRow, token_offset: int) -> StoredBlock:
    """Return the block that contains a source's token."""
    (stored,) = _select_blocks(
        snapshot, source, "AND token_offset <= ? ORDER BY token_offset DESC LIMIT 1", token_offset
    )
    if not 0 <= token_offset - stored.token_offset < stored.block.token_count:
        raise make_sentence_damage_error(snapshot, [source.id])
    return stored


def _select_blocks(snapshot: Snapshot, source: SourceRow, clause: str, token_offset: int) -> list[StoredBlock]:
    """Return at least one block."""
    try:
        with translate_errors(snapshot.directory):
            rows = snapshot.select_rows(BLOCKS, f"WHERE source_id = ? {clause}", source.id, token_offset)
    except DamageError:
        rows = []
    if {row.source_id for row in rows} != {source.id}:
        raise make_sentence_damage_error(snapshot, [source.id])
    return [StoredBlock(source.id, row.token_offset, Block(source.scheme, *row[2:])) for row in rows]
