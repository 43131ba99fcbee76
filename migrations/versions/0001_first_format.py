"""The first format. A revision's file name starts with its number, which is the format's version."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _key(name: str, kind: type = sa.Integer) -> sa.Column:
    return sa.Column(name, kind, primary_key=True)


def _required(kind: type, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table("settings", _key("name", sa.Text), *_required(sa.Text, "value"))
    op.create_table(
        "state",
        _key("id"),
        *_required(sa.Text, "vector_file"),
        *_required(sa.Integer, "vector_rows", "waiting_rows", "reusable_commit", "next_word", "next_sentence", "words"),
    )
    op.create_table("commits", _key("number"), *_required(sa.Integer, "token", "added", "removed"))
    op.create_table(
        "sources",
        _key("id"),
        *_required(sa.Text, "name", "kind", "scheme"),
        *_required(sa.Integer, "sentences", "tokens"),
        *_required(sa.Text, "digest"),
        sa.Column("stamp", sa.Text),
        sa.Column("parser", sa.Text),
    )
    op.create_index("sources_by_name", "sources", ["name"], unique=True)
    op.create_index("sources_by_digest", "sources", ["digest"])
    op.create_table(
        "passages",
        _key("first"),
        sa.Column("source_id", sa.Integer, sa.ForeignKey("sources.id"), nullable=False),
        *_required(sa.Integer, "sentences", "tokens", "checksum"),
        *_required(sa.LargeBinary, "data"),
    )
    op.create_index("passages_by_source", "passages", ["source_id", "first", "sentences"])
    op.create_table("sentences", _key("id"), *_required(sa.Integer, "checksum"), *_required(sa.LargeBinary, "tokens"))
    op.create_table(
        "words",
        _key("id"),
        *_required(sa.Text, "text"),
        *_required(sa.Integer, "count", "sentence_sum"),
        *_required(sa.LargeBinary, "recent"),
    )
    op.create_index("words_by_text", "words", ["text"], unique=True)
    op.create_table(
        "postings",
        _key("id"),
        sa.Column("word_id", sa.Integer, sa.ForeignKey("words.id"), nullable=False),
        *_required(sa.Integer, "first", "last"),
        *_required(sa.LargeBinary, "sentences"),
    )
    op.create_index("postings_by_word", "postings", ["word_id", "last", "first"])
    op.create_table("tags", _key("id"), *_required(sa.Text, "text"), *_required(sa.Integer, "as_tag", "as_relation"))
    op.create_table(
        "paths",
        _key("ups"),
        _key("downs"),
        _key("relation", sa.Text),
        *_required(sa.Integer, "count"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "vectors",
        sa.Column("word_id", sa.Integer, sa.ForeignKey("words.id"), primary_key=True),
        *_required(sa.Integer, "row", "width", "top", "checksum"),
    )
    op.create_table("gaps", _key("width"), _key("freed"), _key("row"), sqlite_with_rowid=False)
