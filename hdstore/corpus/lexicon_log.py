"""Stores the lexicon's entries as catalog rows, and keeps the decoded lexicon in the handle's memory."""

from __future__ import annotations

import secrets
from typing import NamedTuple

from hdstore.corpus.lexicon import Lexicon, LexiconEntry, merge_entries
from hdstore.storage.array_encoding import decode_arrays, encode_arrays
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.tables import Table
from hdstore.storage.transaction import Transaction

_MAX_ENTRY_COUNT = 24
_MAX_MERGED_BYTES = 1 << 28  # well under SQLite's limit for one value


class LexiconRow(NamedTuple):
    id: int  # random, so that it identifies the contents in any history
    arrays: bytes


LEXICON = Table("lexicon", LexiconRow)


def load_lexicon(snapshot: Snapshot) -> Lexicon:
    """Read only the entries that the handle has not read yet."""
    ids = [id for id, _ in snapshot.state.manifests.get("lexicon", [])]
    cached_ids, cached = snapshot.context.memo.get("lexicon", ([], Lexicon()))
    if ids == cached_ids:
        return cached
    known = dict(zip(cached_ids, cached.entries, strict=True))
    entries = [known.get(id) or read_entry(snapshot, id) for id in ids]
    is_extension = ids[: len(cached_ids)] == cached_ids
    lexicon = cached.extend(entries[len(cached_ids) :]) if is_extension else Lexicon(entries)
    snapshot.context.memo["lexicon"] = ids, lexicon
    return lexicon


def read_entry(snapshot: Snapshot, id: int) -> LexiconEntry:
    rows = snapshot.select_rows(LEXICON, "WHERE id = ?", id)
    if [row.id for row in rows] != [id]:
        raise snapshot.make_damage_error(f"missing row: table lexicon, key {id}")
    return LexiconEntry(decode_arrays(rows[0].arrays)[0])


def append_entry(transaction: Transaction, lexicon: Lexicon, entry: LexiconEntry) -> Lexicon:
    """Store `entry` after those of `lexicon`, the transaction's current one, and return the extended lexicon."""
    manifest = transaction.state.manifests.setdefault("lexicon", [])
    lexicon = lexicon.extend([entry])
    manifest.append(_save_entry(transaction, entry))
    if len(manifest) > _MAX_ENTRY_COUNT:
        # Merge from the first entry that is no larger than its successors together: sizes then fall geometrically.
        sizes = [size for _, size in manifest]
        candidates = (index for index, size in enumerate(sizes) if 2 * size <= sum(sizes[index:]) <= _MAX_MERGED_BYTES)
        first = next(candidates, len(sizes))
        if first < len(sizes):
            merged = merge_entries(lexicon.entries[first:])
            transaction.delete_by_keys(LEXICON, [id for id, _ in manifest[first:]])
            manifest[first:] = [_save_entry(transaction, merged)]
            lexicon = Lexicon([*lexicon.entries[:first], merged])
    transaction.context.memo["lexicon"] = [id for id, _ in manifest], lexicon
    return lexicon


def _save_entry(transaction: Transaction, entry: LexiconEntry) -> list[int]:
    """Return the entry's manifest row: its id and size."""
    row = LexiconRow(secrets.randbits(62), b"".join(encode_arrays(entry.arrays)))
    transaction.save_rows(LEXICON, [row])
    return [row.id, len(row.arrays)]
