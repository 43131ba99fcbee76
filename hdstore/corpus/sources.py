"""Sources and their names.

A source is a sequence of sentences. It has one name or several: files with the same contents share one source.
Its tokens have offsets. Deleting a document leaves a hole in them, and an updated one moves to the end.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

from hdstore.errors import ArgumentError, SourceError
from hdstore.results.sources import Source, SourceKind
from hdstore.sentence import Scheme, describe_scheme
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.tables import Table


class SourceRow(NamedTuple):
    """The digests describe what was read, whatever has been deleted or updated since."""

    id: int
    scheme: Scheme
    sentence_count: int = 0
    token_count: int = 0
    digest: str = "0"  # of the records; see `Digest`
    first_digest: str = "0"  # of the first record alone: it finds the source that a moved, grown file continues
    parser: str | None = None  # the name and version of the spaCy pipeline that parsed raw text
    last_line: int = 0
    metadata: str = "{}"  # JSON, assigned to all of its documents, and to those that it gains
    content_digest: str | None = None  # of all that a file gave; None for a feed, or a file read before format 0003
    read_count: int = 0  # the sentences that the digests cover
    token_stop: int = 0  # the offset of the next token
    is_edited: int = 0  # 1 once a document has been deleted or upserted

    @property
    def hole_size(self) -> int:
        return self.token_stop - self.token_count


class NameRow(NamedTuple):
    name: str
    source_id: int
    rank: int  # of a source's names, the one of lowest rank is shown
    kind: SourceKind
    path: str | None = None  # of the file or archive
    member: str = ""  # the path inside an archive
    stamp: str | None = None  # a digest of the file's bytes and the reading options


SOURCES = Table("sources", SourceRow, cached=True, repairable=False)
SOURCE_NAMES = Table("source_names", NameRow, cached=True, repairable=False)


class SourceCatalog:
    """An index of the source tables, computed on demand. It does not follow later writes."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.sources: Mapping[int, SourceRow] = snapshot.read_table(SOURCES)
        self.names: Mapping[str, NameRow] = snapshot.read_table(SOURCE_NAMES)

    def list_sources(self) -> list[SourceRow]:
        """Return the sources in the order in which they were added."""
        return sorted(self.sources.values())

    def list_names(self, source_id: int) -> list[NameRow]:
        return self._names_by_source[source_id]

    def get_name(self, source_id: int) -> str:
        return self._names_by_source[source_id][0].name

    def describe_name(self, row: NameRow) -> Source:
        source = self.sources[row.source_id]
        aliases = tuple(other.name for other in self.list_names(source.id) if other.name != row.name)
        sizes = source.sentence_count, source.token_count
        return Source(row.name, row.kind, source.scheme, *sizes, source.parser, source.digest, aliases)

    @cached_property
    def schemes(self) -> set[Scheme]:
        return {source.scheme for source in self.sources.values() if source.token_count}

    @property
    def is_linear(self) -> bool:
        """Whether the store has plain text, and no trees."""
        return self.schemes == {"linear"}

    @cached_property
    def sentence_count(self) -> int:
        return sum(source.sentence_count for source in self.sources.values())

    @cached_property
    def token_count(self) -> int:
        return sum(source.token_count for source in self.sources.values())

    @cached_property
    def _names_by_source(self) -> dict[int, list[NameRow]]:
        grouped: dict[int, list[NameRow]] = {}
        for row in sorted(self.names.values(), key=lambda row: row.rank):
            grouped.setdefault(row.source_id, []).append(row)
        return grouped


def check_source_name(name: object) -> None:
    if not isinstance(name, str) or not name or "\0" in name or name.encode(errors="replace").decode() != name:
        raise ArgumentError(f"a source's name must be a non-empty string of valid text, not {name!r}")


def check_scheme(name: str, scheme: Scheme, stored_schemes: Collection[Scheme], mix: bool) -> None:
    if stored_schemes and scheme not in stored_schemes and not mix:
        stored = describe_scheme(next(iter(stored_schemes)))
        message = f"{name} has {describe_scheme(scheme)} but the store has {stored}, and their roles never match"
        raise SourceError(message, "mixed_schemes", name=name, scheme=scheme, stored_schemes=sorted(stored_schemes))
