"""The catalog's tables in the current format. docs/storage.md describes them.

A new store is created from these statements, which avoids importing Alembic; a test checks that the revisions in
migrations/ produce the same schema.
"""

FORMAT = "0003"

_COLUMNS = {
    # Primary data, which a revision must migrate.
    "properties": "name TEXT, value TEXT, PRIMARY KEY (name)",
    "sources": (
        "id INTEGER, scheme TEXT, sentence_count INTEGER, token_count INTEGER, digest TEXT, first_digest TEXT, "
        "parser TEXT, last_line INTEGER, metadata TEXT, content_digest TEXT, read_count INTEGER, "
        "token_stop INTEGER, is_edited INTEGER, PRIMARY KEY (id)"
    ),
    "source_names": (
        "name TEXT, source_id INTEGER, rank INTEGER, kind TEXT, path TEXT, member TEXT, stamp TEXT, PRIMARY KEY (name)"
    ),
    "documents": (
        "source_id INTEGER, token_offset INTEGER, token_count INTEGER, sentence_count INTEGER, line INTEGER, "
        "id TEXT, metadata TEXT, assigned_metadata TEXT, revision INTEGER, PRIMARY KEY (source_id, token_offset)"
    ),
    "blocks": (
        "source_id INTEGER, token_offset INTEGER, token_count INTEGER, sentence_count INTEGER, text_size INTEGER, "
        "lines BLOB, ids BLOB, records BLOB, annotations BLOB, comments BLOB, PRIMARY KEY (source_id, token_offset)"
    ),
    # Derived data, which is rebuilt after a revision.
    "commits": "number INTEGER, nonce INTEGER, added INTEGER, removed INTEGER, PRIMARY KEY (number)",
    "extents": (
        "first_token INTEGER, token_count INTEGER, source_id INTEGER, token_offset INTEGER, PRIMARY KEY (first_token)"
    ),
    "lexicon": "id INTEGER, arrays BLOB, PRIMARY KEY (id)",
    "paths": "ups INTEGER, downs INTEGER, relation TEXT, pair_count INTEGER, PRIMARY KEY (ups, downs, relation)",
    "vectors": "word_id INTEGER, row INTEGER, width INTEGER, top INTEGER, checksum INTEGER, PRIMARY KEY (word_id)",
    "gaps": "width INTEGER, freed_commit INTEGER, row INTEGER, PRIMARY KEY (width, freed_commit, row)",
}
_WITHOUT_ROWID = ("paths", "gaps")

STATEMENTS = {
    name: f"CREATE TABLE {name} (row_checksum INTEGER, {columns})" + " WITHOUT ROWID" * (name in _WITHOUT_ROWID)
    for name, columns in _COLUMNS.items()
}
INDEX_STATEMENTS = {
    f"documents_by_{column}": f"CREATE INDEX documents_by_{column} ON documents ({column})"
    for column in ("id", "revision")
}
VERSION_STATEMENT = "CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL, PRIMARY KEY (version_num))"
