"""The table of stored blocks, which is the primary copy of every sentence."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hdstore.corpus.blocks import Block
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
    """Yield all of a source's blocks, in order."""
    offset = 0
    while offset < source.token_count:
        clause = f"AND token_offset >= ? ORDER BY token_offset LIMIT {_BLOCKS_PER_READ}"
        for stored in _select_blocks(snapshot, source, clause, offset):
            if stored.token_offset != offset:
                raise make_sentence_damage_error(snapshot, [source.id])
            yield stored
            offset += stored.block.token_count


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
