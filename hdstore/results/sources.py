"""Rows that describe sources and documents."""

from __future__ import annotations

from typing import Literal, NamedTuple

from hdstore.sentence import Scheme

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
    document: str  # its id; empty for a source that declares no documents
    line: int
    sentences: int
    tokens: int
    metadata: dict[str, str]
