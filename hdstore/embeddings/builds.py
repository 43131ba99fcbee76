"""`Build` and `FoldedWords`: the thesaurus's tables with their provenance, and their cache files."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from xxhash import xxh3_64

from hdstore.corpus.corpus import Corpus
from hdstore.embeddings.table import EmbeddingTable
from hdstore.embeddings.vocabulary import TablePair
from hdstore.storage.caches import Cache
from hdstore.storage.state import Commit

BUILD_FILE = "thesaurus"
CONTEXTS_FILE = "contexts"
FOLDED_FILE = "thesaurus-new"
SENTENCES_KIND = "sentences"  # the prefix of the sentence index's files
_FORMAT_VERSION = 6  # a file of another version is ignored

# Fractions of the tokens that a build read.
_MAX_CURRENT_CHANGE = 0.1  # added, or removed; beyond it, the build is replaced
_MAX_USABLE_REMOVAL = 0.2  # beyond either of these, queries wait for the replacement
_MAX_USABLE_GROWTH = 0.5


class BuildHeader(NamedTuple):
    """The header of a build's file."""

    commit: Commit  # whose tokens the build read
    format_version: int
    version: str  # a hash of the vectors
    timestamp: float
    word_count: int
    dimensions: int
    token_count: int

    @classmethod
    def describe(cls, corpus: Corpus, tables: TablePair) -> BuildHeader:
        digest = xxh3_64()
        for table in tables:
            digest.update(table.quantized.ravel().data)
        snapshot = corpus.snapshot
        return cls(
            commit=snapshot.commit,
            format_version=_FORMAT_VERSION,
            version=digest.hexdigest(),
            timestamp=time.time(),
            word_count=len(tables.words),
            dimensions=tables.words.dimensions,
            token_count=corpus.live_ranges.token_count,
        )

    @classmethod
    def from_cache(cls, cache: Cache | None) -> BuildHeader | None:
        if (
            cache
            and cache.metadata.get("format_version") == _FORMAT_VERSION
            and cache.metadata.keys() >= set(cls._fields[1:])
        ):
            return cls(cache.commit, *(cache.metadata[name] for name in cls._fields[1:]))
        return None

    def is_usable(self, corpus: Corpus) -> bool:
        """Return whether queries may use the build, if only until its replacement is ready."""
        snapshot = corpus.snapshot
        return (
            self.count_removed_tokens(snapshot.commit) <= _MAX_USABLE_REMOVAL * self.token_count
            and self.count_new_tokens(snapshot.commit) <= _MAX_USABLE_GROWTH * self.token_count
            and snapshot.descends_from(self.commit)
        )

    def count_new_tokens(self, commit: Commit) -> int:
        return commit.added - self.commit.added

    def count_removed_tokens(self, commit: Commit) -> int:
        return commit.removed - self.commit.removed

    def is_outdated(self, commit: Commit) -> bool:
        change = max(self.count_new_tokens(commit), self.count_removed_tokens(commit))
        return change > _MAX_CURRENT_CHANGE * self.token_count


class Build(NamedTuple):
    header: BuildHeader
    tables: TablePair
    generation: str  # of the ids in `tables`

    @classmethod
    def from_cache(cls, cache: Cache | None, corpus: Corpus) -> Build | None:
        header = BuildHeader.from_cache(cache)
        if not cache or not header or not header.is_usable(corpus):
            return None
        return cls(header, _decode_tables(cache, corpus), corpus.snapshot.generation)

    def to_cache(self, corpus: Corpus) -> Cache:
        metadata = self.header._asdict()
        del metadata["commit"]
        return _encode_tables(self.tables, corpus, metadata)


class FoldedWords(NamedTuple):
    """The words and lexemes that a build lacks, at `commit`; None stands for the tokens that the build read."""

    commit: Commit | None
    tables: TablePair

    @classmethod
    def make_empty(cls, build: Build) -> FoldedWords:
        return cls(None, TablePair.make_empty(build.header.dimensions))

    @classmethod
    def from_cache(cls, cache: Cache | None, corpus: Corpus, build: Build) -> FoldedWords:
        if not cache or cache.metadata.get("version") != build.header.version:
            return cls.make_empty(build)
        return cls(cache.commit, _decode_tables(cache, corpus))

    def to_cache(self, corpus: Corpus, build: Build) -> Cache:
        return _encode_tables(self.tables, corpus, {"version": build.header.version})


def _encode_tables(tables: TablePair, corpus: Corpus, metadata: Mapping[str, Any]) -> Cache:
    arrays: dict[str, np.ndarray] = {}
    for prefix, table in tables._asdict().items():
        arrays |= {f"{prefix}/{name}": array for name, array in table.to_arrays(corpus).items()}
    return Cache(corpus.snapshot.commit, dict(metadata), arrays, corpus.snapshot.generation, is_portable=True)


def _decode_tables(cache: Cache, corpus: Corpus) -> TablePair:
    groups: dict[str, dict[str, np.ndarray]] = {}
    for path, array in cache.arrays.items():
        prefix, _, name = path.partition("/")
        groups.setdefault(prefix, {})[name] = array
    has_current_ids = cache.generation == corpus.snapshot.generation
    return TablePair(*(EmbeddingTable.from_arrays(groups[name], corpus, has_current_ids) for name in TablePair._fields))
