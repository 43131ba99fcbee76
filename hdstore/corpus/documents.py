"""Documents: consecutive sentences of a source that share metadata. A source's documents tile it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from hdstore.corpus.block_table import make_sentence_damage_error
from hdstore.corpus.sources import SourceRow
from hdstore.errors import ArgumentError, DamageError, check_type
from hdstore.storage.failures import translate_errors
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.tables import Table

DOCUMENT_ID_KEY = "document"
Metadata = Mapping[str, Any]


class DocumentRow(NamedTuple):
    source_id: int
    token_offset: int
    token_count: int
    sentence_count: int
    line: int
    metadata: str = "{}"  # JSON, as read
    assigned_metadata: str = "{}"  # JSON, set by the user; null hides a key

    def resolve_metadata(self, source: SourceRow) -> dict[str, str]:
        """Values assigned to the document override those assigned to its source, which override those read."""
        merged = json.loads(self.metadata) | json.loads(source.metadata) | json.loads(self.assigned_metadata)
        return {key: value for key, value in merged.items() if value is not None}


DOCUMENTS = Table("documents", DocumentRow, key_count=2)


def normalize_metadata(metadata: Metadata | None) -> dict[str, str | None]:
    """Validate a metadata argument. Numbers become strings; None stands for the removal of its key."""
    check_type("metadata", metadata, Mapping | None, "a mapping of strings")
    for key, value in (metadata or {}).items():
        if not (isinstance(key, str) and key and (isinstance(value, str | None) or hasattr(value, "__float__"))):
            raise ArgumentError(f"metadata needs non-empty string keys and string values, not {key!r}: {value!r}")
    return {key: None if value is None else str(value) for key, value in (metadata or {}).items()}


def list_documents(snapshot: Snapshot, source: SourceRow) -> list[DocumentRow]:
    """Return all of a source's documents, in order."""
    rows = _select_documents(snapshot, source, "ORDER BY token_offset")
    if [row.token_offset for row in rows] + [source.token_count] != [0] + [_get_stop(row) for row in rows]:
        raise make_sentence_damage_error(snapshot, [source.id])
    return rows


def find_document(snapshot: Snapshot, source: SourceRow, token_offset: int) -> DocumentRow:
    """Return the document that contains a source's token."""
    (row,) = _select_documents(
        snapshot, source, "AND token_offset <= ? ORDER BY token_offset DESC LIMIT 1", token_offset
    )
    if not row.token_offset <= token_offset < _get_stop(row):
        raise make_sentence_damage_error(snapshot, [source.id])
    return row


def _get_stop(row: DocumentRow) -> int:
    return row.token_offset + row.token_count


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
