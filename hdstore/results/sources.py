"""Rows that describe sources and documents."""

from __future__ import annotations

from typing import Literal, NamedTuple

from hdstore.metadata import Value
from hdstore.sentence import Scheme, Sentence

SourceKind = Literal["file", "feed"]


class Source(NamedTuple):
    """A source under one of its names. `aliases` are its other names: files with the same sentences."""

    name: str
    kind: SourceKind
    scheme: Scheme
    sentences: int
    tokens: int
    parser: str | None
    digest: str
    aliases: tuple[str, ...] = ()


class Document(NamedTuple):
    source: str
    document: str  # its id, which the store assigns if the input declares none
    line: int
    sentences: int
    tokens: int
    metadata: dict[str, Value]


class StoredDocument(NamedTuple):
    id: str
    source: str
    text: str  # of its sentences, joined by spaces
    metadata: dict[str, Value]
    sentences: list[Sentence]


class Upserted(NamedTuple):
    """The number of documents with each outcome. `updated` ones have another text or other metadata than before."""

    added: int
    updated: int
    unchanged: int
