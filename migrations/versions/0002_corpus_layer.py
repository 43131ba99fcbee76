"""The corpus layer: row checksums, source names, documents, and blocks with annotations.

This revision migrates the primary tables and leaves the derived ones empty; hdstore then encodes the sentences again.
"""

import json
import os
import struct
from collections.abc import Iterator
from typing import Any

import zstandard
from alembic import op
from xxhash import xxh3_128_intdigest

from hdstore.errors import DamageError
from hdstore.storage.tables import CHECKSUM_MASK, compute_checksum, compute_row_checksum

revision = "0002"
down_revision = "0001"

_COLUMNS = {
    "properties": "name TEXT, value TEXT, PRIMARY KEY (name)",
    "sources": (
        "id INTEGER, scheme TEXT, sentence_count INTEGER, token_count INTEGER, digest TEXT, first_digest TEXT, "
        "parser TEXT, last_line INTEGER, metadata TEXT, PRIMARY KEY (id)"
    ),
    "source_names": (
        "name TEXT, source_id INTEGER, rank INTEGER, kind TEXT, path TEXT, member TEXT, stamp TEXT, PRIMARY KEY (name)"
    ),
    "documents": (
        "source_id INTEGER, token_offset INTEGER, token_count INTEGER, sentence_count INTEGER, line INTEGER, "
        "metadata TEXT, assigned_metadata TEXT, PRIMARY KEY (source_id, token_offset)"
    ),
    "blocks": (
        "source_id INTEGER, token_offset INTEGER, token_count INTEGER, sentence_count INTEGER, text_size INTEGER, "
        "lines BLOB, ids BLOB, records BLOB, annotations BLOB, comments BLOB, PRIMARY KEY (source_id, token_offset)"
    ),
    "commits": "number INTEGER, nonce INTEGER, added INTEGER, removed INTEGER, PRIMARY KEY (number)",
    "extents": (
        "first_token INTEGER, token_count INTEGER, source_id INTEGER, token_offset INTEGER, PRIMARY KEY (first_token)"
    ),
    "lexicon": "id INTEGER, arrays BLOB, PRIMARY KEY (id)",
    "paths": "ups INTEGER, downs INTEGER, relation TEXT, pair_count INTEGER, PRIMARY KEY (ups, downs, relation)",
    "vectors": "word_id INTEGER, row INTEGER, width INTEGER, top INTEGER, checksum INTEGER, PRIMARY KEY (word_id)",
    "gaps": "width INTEGER, freed_commit INTEGER, row INTEGER, PRIMARY KEY (width, freed_commit, row)",
}
_OLD_TABLES = (
    "settings",
    "state",
    "commits",
    "passages",
    "sentences",
    "postings",
    "words",
    "tags",
    "paths",
    "vectors",
    "gaps",
)


def upgrade() -> None:
    connection = op.get_bind()
    settings = connection.exec_driver_sql("SELECT name, value FROM settings").fetchall()
    sources = connection.exec_driver_sql(
        "SELECT id, name, kind, scheme, sentences, tokens, digest, parser FROM sources ORDER BY id"
    ).fetchall()
    for name in ("sources", *(name for name in _OLD_TABLES if name != "passages")):
        op.execute(f"DROP TABLE {name}")
    for name, columns in _COLUMNS.items():
        op.execute(
            f"CREATE TABLE {name} (row_checksum INTEGER, {columns})" + " WITHOUT ROWID" * (name in ("paths", "gaps"))
        )

    digests = {"sources": 0, "source_names": 0}
    for source in sources:
        for table, row in _convert_source(source):
            digests[table] = (digests.get(table, 0) + _insert_row(table, row)) & CHECKSUM_MASK
    op.execute("DROP TABLE passages")
    try:
        values = {name: json.loads(value) for name, value in settings}
    except (TypeError, ValueError):
        raise DamageError("the settings are damaged; restore a backup", "beyond_repair") from None
    _insert_row("properties", {"name": "settings", "value": json.dumps(values)})
    _insert_row("properties", {"name": "state", "value": json.dumps({"commit": [0] * 4, "table_digests": digests})})


def _insert_row(table: str, row: dict[str, Any]) -> int:
    """`row` has the table's columns in order. Return its checksum."""
    checksum = compute_row_checksum(table, row.values())
    sql = f"INSERT INTO {table} (row_checksum, {', '.join(row)}) VALUES (?{', ?' * len(row)})"
    op.get_bind().exec_driver_sql(sql, (checksum, *row.values()))
    return checksum


def _convert_source(source: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the rows of one source, by table."""
    offset, lines, first_digest = 0, list[int](), "0"
    for token_count, passage_lines, ids, records in _read_passages(source):
        if not offset:
            first_digest = "{:032x}".format(xxh3_128_intdigest(records.partition(b"\n\n")[0]))
        position = {"source_id": source.id, "token_offset": offset, "token_count": token_count}
        blobs = {
            "lines": struct.pack(f"<{len(ids)}q", *passage_lines),
            "ids": zstandard.compress(json.dumps(ids).encode(), 1) if any(ids) else b"",
            "records": zstandard.compress(records, 1),
            "annotations": b"",
            "comments": b"",
        }
        yield "blocks", position | {"sentence_count": len(ids), "text_size": len(records)} | blobs
        offset, lines = offset + token_count, [*(lines or passage_lines)[:1], max(lines + passage_lines)]
    if offset != source.tokens or not offset:
        raise _make_damage_error(source)

    sizes = {"sentence_count": source.sentences, "token_count": offset}
    details = {"digest": source.digest, "first_digest": first_digest, "parser": source.parser, "last_line": lines[-1]}
    yield "sources", {"id": source.id, "scheme": source.scheme} | sizes | details | {"metadata": "{}"}
    path = source.name if os.path.isabs(source.name) else None
    location = {"kind": source.kind, "path": path, "member": "", "stamp": None}
    yield "source_names", {"name": source.name, "source_id": source.id, "rank": 0} | location
    extent = {"token_offset": 0, "token_count": offset, "sentence_count": source.sentences, "line": lines[0]}
    yield "documents", {"source_id": source.id} | extent | {"metadata": "{}", "assigned_metadata": "{}"}


def _read_passages(source: Any) -> Iterator[tuple[int, list[int], list[str], bytes]]:
    """Yield the token count, lines, ids and records of each passage, after verifying its checksum."""
    sql = "SELECT first, sentences, tokens, checksum, data FROM passages WHERE source_id = ? ORDER BY first"
    for first, sentence_count, token_count, checksum, data in op.get_bind().exec_driver_sql(sql, (source.id,)):
        seed = compute_checksum(f"{first} {source.id} {source.scheme} {sentence_count} {token_count}".encode())
        if not isinstance(data, bytes) or compute_checksum(data, seed) != checksum:
            raise _make_damage_error(source)
        header, records = zstandard.decompress(data).split(b"\n", 1)
        lines, ids = json.loads(header)
        yield token_count, lines, ids, records


def _make_damage_error(source: Any) -> DamageError:
    message = (
        f"stored sentences of {source.name} are damaged, so the store cannot be upgraded and is unchanged; "
        "restore a backup, or remove that source with hdstore 0.1.0"
    )
    return DamageError(message, "beyond_repair")
