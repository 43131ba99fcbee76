"""Documents as rows with ids and resolved metadata, and sources from which single documents can be deleted.

This revision migrates the primary tables and empties the derived ones; hdstore then encodes the sentences again.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import zstandard
from alembic import op
from xxhash import xxh3_64_hexdigest

from hdstore.errors import DamageError
from hdstore.storage.tables import CHECKSUM_MASK, compute_row_checksum

revision = "0003"
down_revision = "0002"

_COLUMNS = {
    "sources": (
        "id INTEGER, scheme TEXT, sentence_count INTEGER, token_count INTEGER, digest TEXT, first_digest TEXT, "
        "parser TEXT, last_line INTEGER, metadata TEXT, content_digest TEXT, read_count INTEGER, "
        "token_stop INTEGER, is_edited INTEGER, PRIMARY KEY (id)"
    ),
    "documents": (
        "source_id INTEGER, token_offset INTEGER, token_count INTEGER, sentence_count INTEGER, line INTEGER, "
        "id TEXT, metadata TEXT, assigned_metadata TEXT, revision INTEGER, PRIMARY KEY (source_id, token_offset)"
    ),
}
_DERIVED_TABLES = ("commits", "extents", "lexicon", "paths", "vectors", "gaps")
_ASSIGNED_ID_LENGTH = 12

Row = dict[str, Any]


def upgrade() -> None:
    state_row = next(iter(_read_rows("properties", "WHERE name = 'state'")), None)
    if state_row is None:
        raise _make_damage_error("properties")
    digests = json.loads(state_row["value"])["table_digests"]
    sources = _read_rows("sources", "ORDER BY id")
    if sum(compute_row_checksum("sources", row.values()) for row in sources) & CHECKSUM_MASK != digests.get(
        "sources", 0
    ):
        raise _make_damage_error("sources")

    op.execute("DROP TABLE sources")
    op.execute("ALTER TABLE documents RENAME TO old_documents")
    for name, columns in _COLUMNS.items():
        op.execute(f"CREATE TABLE {name} (row_checksum INTEGER, {columns})")
    for column in ("id", "revision"):
        op.execute(f"CREATE INDEX documents_by_{column} ON documents ({column})")
    source_digest = 0
    for source in sources:
        for document in _convert_documents(source):
            _insert_row("documents", document)
        added = {"content_digest": None, "read_count": source["sentence_count"], "token_stop": source["token_count"]}
        source["metadata"] = json.dumps(_load_metadata(source["metadata"]))
        source_digest += _insert_row("sources", source | added | {"is_edited": 0})
    op.execute("DROP TABLE old_documents")

    for name in _DERIVED_TABLES:
        op.execute(f"DELETE FROM {name}")
    digests = {"sources": source_digest & CHECKSUM_MASK, "source_names": digests.get("source_names", 0)}
    _insert_row("properties", {"name": "state", "value": json.dumps({"commit": [0] * 4, "table_digests": digests})})


def _convert_documents(source: Row) -> Iterator[Row]:
    """An id is the declared one, a record's, or a hash of the first sentence; a repeated one gets a number."""
    rows = _read_rows("documents", "WHERE source_id = ? ORDER BY token_offset", source["id"], stored_as="old_documents")
    source_metadata = _load_metadata(source["metadata"])
    documents: list[Row] = []
    for row in rows:
        read = _load_metadata(row.pop("metadata"))
        assigned = _load_metadata(row.pop("assigned_metadata"))
        if source["parser"] and read.get("id") and "document" not in read:
            read["document"] = read["id"]
        metadata = read | source_metadata | assigned
        documents.append(
            row
            | {
                "id": metadata.get("document") or _hash_first_sentence(row),
                "metadata": json.dumps(metadata),
                "assigned_metadata": json.dumps(assigned),
                "revision": 0,
            }
        )
    given_ids = {document["id"] for document in documents}
    repeat_counts: dict[str, int] = {}
    used_ids = set()
    for document in documents:
        base_id = document["id"]
        id = base_id
        while id in used_ids or (id != base_id and id in given_ids):
            repeat_counts[base_id] = repeat_counts.get(base_id, 1) + 1
            id = f"{base_id}~{repeat_counts[base_id]}"
        used_ids.add(id)
        yield document | {"id": id}


def _hash_first_sentence(document: Row) -> str:
    clause = "WHERE source_id = ? AND token_offset <= ? ORDER BY token_offset DESC LIMIT 1"
    for block in _read_rows("blocks", clause, document["source_id"], document["token_offset"]):
        offset = block["token_offset"]
        for record in zstandard.decompress(block["records"]).split(b"\n\n")[:-1]:
            if offset == document["token_offset"]:
                return xxh3_64_hexdigest(record)[:_ASSIGNED_ID_LENGTH]
            offset += record.count(b"\n") + 1
    raise _make_damage_error("blocks")


def _load_metadata(text: str) -> dict[str, str | None]:
    """Format 0002 kept the lone surrogates of a file name that is not UTF-8."""

    def escape_surrogates(value: str) -> str:
        value = re.sub("[\udc80-\udcff]", lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", value)
        return value.encode(errors="backslashreplace").decode()

    return {escape_surrogates(key): value and escape_surrogates(value) for key, value in json.loads(text).items()}


def _read_rows(table: str, clause: str, *parameters: Any, stored_as: str | None = None) -> list[Row]:
    """Return the rows without their checksums, after verifying those."""
    result = op.get_bind().exec_driver_sql(f"SELECT * FROM {stored_as or table} {clause}", parameters)
    rows = [dict(row) for row in result.mappings()]
    for row in rows:
        checksum = row.pop("row_checksum")
        if checksum != compute_row_checksum(table, row.values()):
            raise _make_damage_error(table)
    return rows


def _insert_row(table: str, row: Row) -> int:
    """`row` has the table's columns in order. Return its checksum."""
    checksum = compute_row_checksum(table, row.values())
    sql = f"INSERT OR REPLACE INTO {table} (row_checksum, {', '.join(row)}) VALUES (?{', ?' * len(row)})"
    op.get_bind().exec_driver_sql(sql, (checksum, *row.values()))
    return checksum


def _make_damage_error(table: str) -> DamageError:
    message = (
        f"the table {table} is damaged, so the store cannot be upgraded and is unchanged; "
        "restore a backup, or repair it with the version that wrote it"
    )
    return DamageError(message, "beyond_repair")
