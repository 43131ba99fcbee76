"""Documents: consecutive sentences of a source, with an id and metadata. Every sentence belongs to exactly one."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from hdstore.corpus.block_table import make_sentence_damage_error
from hdstore.corpus.sources import SourceRow
from hdstore.errors import DamageError
from hdstore.metadata import DOCUMENT_ID_KEY, StoredMetadata, escape_surrogates, format_value
from hdstore.storage.failures import translate_errors
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.tables import Table
from hdstore.storage.transaction import Transaction

REPEAT_SEPARATOR = "~"  # an id that its source already has gets this and a number

_ASSIGNED_ID_LENGTH = 12
_EDIT_MANIFEST = "metadata_edits"


class DocumentRow(NamedTuple):
    source_id: int
    token_offset: int
    token_count: int
    sentence_count: int
    line: int
    id: str  # unique in its source
    metadata: str = "{}"  # JSON: as read, then as assigned to the source, then to the document; null hides a key
    assigned_metadata: str = "{}"  # JSON: the last of those, which a new version of the file keeps
    revision: int = 0  # the number of the commit that wrote the row

    @property
    def token_stop(self) -> int:
        return self.token_offset + self.token_count

    def get_metadata(self) -> StoredMetadata:
        return json.loads(self.metadata)

    def get_declared_id(self) -> str:
        """Return the id that the input or the caller gave, without any number; or "" if the store assigned one."""
        value = self.get_metadata().get(DOCUMENT_ID_KEY)
        return "" if value is None else format_value(value)

    def is_declared(self) -> bool:
        return bool(self.get_declared_id())

    def assign_metadata(self, source_values: StoredMetadata, own_values: StoredMetadata) -> DocumentRow:
        """Apply values that were assigned to the source, which replace the document's own, and then new own ones."""
        if not (source_values or own_values):
            return self
        kept = {key: value for key, value in json.loads(self.assigned_metadata).items() if key not in source_values}
        return self._replace(
            metadata=json.dumps(self.get_metadata() | source_values | own_values),
            assigned_metadata=json.dumps(kept | own_values),
        )


DOCUMENTS = Table("documents", DocumentRow, key_count=2)


def make_document_id(first_record: bytes) -> str:
    """Return the id of a document that declares none. It is a hash, so other documents' changes do not shift it."""
    return xxh3_64_hexdigest(first_record)[:_ASSIGNED_ID_LENGTH]


def number_repeated_ids(rows: Sequence[DocumentRow], used_ids: Iterable[str] = ()) -> list[DocumentRow]:
    """Make the rows' ids distinct, from each other and from `used_ids`. A repeat never takes another row's id."""
    used_ids = set(used_ids)
    given_ids = {row.id for row in rows}
    repeat_counts: dict[str, int] = {}
    numbered = []
    for row in rows:
        id = row.id
        while id in used_ids or (id != row.id and id in given_ids):
            repeat_counts[row.id] = repeat_counts.get(row.id, 1) + 1
            id = f"{row.id}{REPEAT_SEPARATOR}{repeat_counts[row.id]}"
        used_ids.add(id)
        numbered.append(row if id == row.id else row._replace(id=id))
    return numbered


def save_documents(transaction: Transaction, rows: Iterable[DocumentRow], changes_metadata: bool = False) -> None:
    """`changes_metadata` is whether sentences that were stored before get other metadata."""
    revision = transaction.commit.number + 1
    transaction.save_rows(DOCUMENTS, (row._replace(revision=revision) for row in rows))
    if changes_metadata:
        transaction.state.manifests[_EDIT_MANIFEST] = [[revision]]


def get_metadata_revision(snapshot: Snapshot) -> int:
    """Return the number of the last commit that changed the metadata of stored sentences, or 0."""
    return snapshot.state.manifests.get(_EDIT_MANIFEST, [[0]])[0][0]


def list_documents(snapshot: Snapshot, source: SourceRow) -> list[DocumentRow]:
    """Return all of a source's documents, in order."""
    rows = _select_documents(snapshot, source, "ORDER BY token_offset") if source.token_count else []
    starts = [row.token_offset for row in rows] + [source.token_stop]
    is_disjoint = all(row.token_stop <= start for row, start in zip(rows, starts[1:], strict=True))
    if not is_disjoint or sum(row.token_count for row in rows) != source.token_count:
        raise make_sentence_damage_error(snapshot, [source.id])
    return rows


def find_document(snapshot: Snapshot, source: SourceRow, token_offset: int) -> DocumentRow:
    """Return the document that contains a source's live token."""
    (row,) = _select_documents(
        snapshot, source, "AND token_offset <= ? ORDER BY token_offset DESC LIMIT 1", token_offset
    )
    if not row.token_offset <= token_offset < row.token_stop:
        raise make_sentence_damage_error(snapshot, [source.id])
    return row


def find_documents(snapshot: Snapshot, id: str) -> list[DocumentRow]:
    """Return the rows, of any source, that have `id` or that declare it again. They are in the order of the text."""
    rows = _select_numbered_ids(snapshot, id) if escape_surrogates(id) == id else []  # SQLite rejects surrogates
    return sorted(row for row in rows if row.id == id or row.get_declared_id() == id)


def list_used_ids(snapshot: Snapshot, source_id: int, ids: Iterable[str]) -> set[str]:
    """Return those of a source's ids that `number_repeated_ids` could give to `ids`."""
    return {row.id for id in set(ids) for row in _select_numbered_ids(snapshot, id) if row.source_id == source_id}


def _select_numbered_ids(snapshot: Snapshot, id: str) -> list[DocumentRow]:
    """Return the rows whose id is `id`, alone or followed by the separator and a digit."""
    prefix = id + REPEAT_SEPARATOR
    return snapshot.select_rows(DOCUMENTS, "WHERE id = ? OR (id >= ? AND id < ?)", id, f"{prefix}0", f"{prefix}:")


def _select_documents(snapshot: Snapshot, source: SourceRow, clause: str, *parameters: int) -> list[DocumentRow]:
    """Return at least one row."""
    try:
        with translate_errors(snapshot.directory):
            rows = snapshot.select_rows(DOCUMENTS, f"WHERE source_id = ? {clause}", source.id, *parameters)
    except DamageError:
        rows = []
    if {row.source_id for row in rows} != {source.id}:
        raise make_sentence_damage_error(snapshot, [source.id])
    return rows
