"""Compares a file with a stored source: as a file on disk, and sentence by sentence."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from hdstore.corpus.block_table import iter_blocks
from hdstore.corpus.blocks import Block, Digest
from hdstore.corpus.documents import list_documents
from hdstore.corpus.sources import NameRow, SourceRow
from hdstore.ingest.staged_source import StagedSource
from hdstore.storage.snapshot import Snapshot

FileId = tuple[int, int, str]  # device, inode, and the path inside an archive
_RECORDS_PER_DIGEST_STEP = 1024


class Difference(NamedTuple):
    """The most serious way in which a file fails to start with a source's sentences."""

    kind: Literal["is gone", "differs", "has moved or has another id", "has other annotations"]
    line: int

    @property
    def changes_records(self) -> bool:
        return self.kind in ("is gone", "differs")


def has_moved(row: NameRow) -> bool:
    """Return whether a name is the path of a file that no longer exists."""
    if not row.path or not row.name.startswith(row.path):
        return False
    try:
        os.lstat(row.path)
    except OSError as error:  # NotADirectoryError means that the path leads into an archive
        return isinstance(error, FileNotFoundError)
    return False


def get_file_id(file: NameRow | StagedSource) -> FileId | None:
    """Return a value that all links to a file share, or None if there is no such file."""
    with suppress(OSError):
        if file.path and (status := os.stat(file.path)).st_ino:  # some file systems have no inode numbers
            return status.st_dev, status.st_ino, file.member
    return None


def compute_prefix_digests(staged: StagedSource, sentence_counts: Iterable[int]) -> list[str]:
    """Return the digest of each prefix that has one of the `sentence_counts`, shortest first."""
    records = _iter_records(staged.iter_blocks())
    digest = Digest()
    digests = []
    for count in sorted(count for count in sentence_counts if count <= staged.sentence_count):
        while digest.sentence_count < count:
            size = min(count - digest.sentence_count, _RECORDS_PER_DIGEST_STEP)
            digest = digest.extend(list(itertools.islice(records, size)))
        digests.append(digest.to_hex())
    return digests


def shares_most_sentences(snapshot: Snapshot, source: SourceRow, staged: StagedSource) -> bool:
    """Return whether the file has more than half of the source's distinct sentences."""
    missing = set(map(hash, _iter_records(stored.block for stored in iter_blocks(snapshot, source))))
    distinct_count = len(missing)
    missing.difference_update(map(hash, _iter_records(staged.iter_blocks())))
    return 2 * len(missing) < distinct_count


def find_difference(snapshot: Snapshot, source: SourceRow, staged: StagedSource) -> Difference | None:
    staged_sentences = _iter_sentences(staged.iter_blocks())
    difference = None
    for record, line, id, *extras in _iter_sentences(stored.block for stored in iter_blocks(snapshot, source)):
        current = next(staged_sentences, None)
        if current is None or current[0] != record:
            return Difference("is gone" if current is None else "differs", line)
        if current[1:3] != (line, id) and (not difference or difference.kind == "has other annotations"):
            difference = Difference("has moved or has another id", line)
        elif list(current[3:]) != extras and not difference:
            difference = Difference("has other annotations", line)
    stored_documents = [(row.token_offset, row.metadata) for row in list_documents(snapshot, source)]
    staged_documents = [(row.token_offset, row.metadata) for row in staged.list_documents(source.id)]
    if not difference and stored_documents != [row for row in staged_documents if row[0] < source.token_count]:
        return Difference("has other annotations", 1)
    return difference


def _iter_records(blocks: Iterable[Block]) -> Iterator[bytes]:
    for block in blocks:
        yield from block.read_records().split(b"\n\n")[:-1]


def _iter_sentences(blocks: Iterable[Block]) -> Iterator[tuple[bytes, int, str, bytes, bytes]]:
    for batch in map(Block.unpack, blocks):
        yield from zip(batch.records, batch.lines, batch.ids, batch.annotations, batch.comments, strict=True)
