"""Sources, their names, and where their tokens are.

A source is a sequence of sentences. It has one name or several: files with the same sentences share one source.
"""

from __future__ import annotations

import bisect
import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hdstore.corpus.ranges import TokenRanges
from hdstore.results.sources import Source, SourceKind
from hdstore.sentence import Scheme
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.tables import Table


class SourceRow(NamedTuple):
    id: int
    scheme: Scheme
    sentence_count: int = 0
    token_count: int = 0
    digest: str = "0"  # of the records; see `Digest`
    first_digest: str = "0"  # of the first record alone: it finds the source that a moved, grown file continues
    parser: str | None = None  # the name and version of the spaCy pipeline that parsed raw text
    last_line: int = 0
    metadata: str = "{}"  # JSON, assigned to all of its documents


class NameRow(NamedTuple):
    name: str
    source_id: int
    rank: int  # of a source's names, the one of lowest rank is shown
    kind: SourceKind
    path: str | None = None  # of the file or archive
    member: str = ""  # the path inside an archive
    stamp: str | None = None  # a digest of the file's bytes and the reading options


class Extent(NamedTuple):
    """Consecutive token ids that hold the source's tokens from `token_offset` on."""

    first_token: int
    token_count: int
    source_id: int
    token_offset: int


SOURCES = Table("sources", SourceRow, cached=True, repairable=False)
SOURCE_NAMES = Table("source_names", NameRow, cached=True, repairable=False)
EXTENTS = Table("extents", Extent, cached=True)


def encode_metadata(metadata: Mapping[str, str | None]) -> str:
    return json.dumps(dict(metadata))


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
        return {source.scheme for source in self.sources.values()}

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


class ExtentMap:
    """Converts between token ids and (source id, token offset) pairs."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._extents = sorted(snapshot.read_table(EXTENTS).values())
        columns = np.array(self._extents, np.int64).reshape(-1, len(Extent._fields)).T
        self._first_tokens, token_counts, self._source_ids, self._token_offsets = columns
        self.live_ranges = TokenRanges(self._first_tokens, self._first_tokens + token_counts)

    def list_extents(self, source_id: int) -> list[Extent]:
        """Return a source's extents in its own order, which is also that of their token ids."""
        return self._extents_by_source.get(source_id, [])

    def get_source_ranges(self, source_ids: Iterable[int]) -> TokenRanges:
        extents = (extent for id in set(source_ids) for extent in self.list_extents(id))
        return TokenRanges.from_pairs(
            (extent.first_token, extent.first_token + extent.token_count) for extent in extents
        )

    def locate_tokens(self, token_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the source id of each live token, and its offset in that source."""
        indexes = np.searchsorted(self._first_tokens, token_ids, side="right") - 1
        return self._source_ids[indexes], token_ids - self._first_tokens[indexes] + self._token_offsets[indexes]

    def map_offsets(self, source_id: int, start: int, stop: int) -> list[tuple[int, int]]:
        """Return the (start, stop) ranges of token ids that hold a source's tokens from offset `start` to `stop`."""
        extents = self.list_extents(source_id)
        ranges = []
        index = bisect.bisect(extents, start, key=lambda extent: extent.token_offset) - 1
        while index < len(extents) and extents[index].token_offset < stop:
            first_token, token_count, _, offset = extents[index]
            ranges.append((first_token + max(start - offset, 0), first_token + min(stop - offset, token_count)))
            index += 1
        return ranges

    @cached_property
    def _extents_by_source(self) -> dict[int, list[Extent]]:
        grouped: dict[int, list[Extent]] = {}
        for extent in self._extents:
            grouped.setdefault(extent.source_id, []).append(extent)
        return grouped
