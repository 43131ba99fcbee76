"""Compares a file with the stored sources: as a file on disk, and by its contents."""

from __future__ import annotations

import itertools
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum

from hdstore.corpus.block_table import iter_blocks
from hdstore.corpus.blocks import Block, Digest
from hdstore.corpus.documents import list_documents
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, NameRow, SourceRow
from hdstore.ingest.staged_source import StagedSource
from hdstore.metadata import format_value
from hdstore.storage.snapshot import Snapshot

FileId = tuple[int, int, str]  # device, inode, and the path inside an archive
_RECORDS_PER_DIGEST_STEP = 1024


class Difference(Enum):
    """A way in which a file fails to start with what a source read. The value completes "the sentence of line N"."""

    MISSING_SENTENCE = "is gone"
    OTHER_TREE = "differs"
    OTHER_ID = "has another id"
    OTHER_LINE = "has moved"
    OTHER_ANNOTATIONS = "has other annotations"
    MORE_ANNOTATIONS = "has further annotations"  # that an earlier format did not keep
    UNKNOWN = "or a later one differs"  # documents were edited, so only the digests can be compared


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


def find_differences(snapshot: Snapshot, source: SourceRow, staged: StagedSource) -> dict[Difference, int]:
    """Return the first line of each kind of difference. There is none if the file starts with what the source read."""
    if source.content_digest is not None:
        digest = _compute_prefix_content_digest(source, staged)
        if digest == source.content_digest:
            return {}
        if source.is_edited:
            return {Difference.UNKNOWN: 1}
    elif source.is_edited:
        is_same = starts_with_records(staged, source) and _has_stored_annotations(snapshot, source, staged)
        return {} if is_same else {Difference.UNKNOWN: 1}

    differences: dict[Difference, int] = {}
    staged_sentences = _iter_sentences(staged.iter_blocks())
    for record, line, id, *extras in _iter_stored_sentences(snapshot, source):
        current = next(staged_sentences, None)
        if current is None or current[0] != record:
            return {Difference.MISSING_SENTENCE if current is None else Difference.OTHER_TREE: line}
        if current[1] != line:
            differences.setdefault(Difference.OTHER_LINE, line)
        if current[2] != id and (id or source.content_digest is None):  # compaction erases an id that was unset
            differences.setdefault(Difference.OTHER_ID, line)
        if list(current[3:]) != extras:
            differences.setdefault(Difference.OTHER_ANNOTATIONS if any(extras) else Difference.MORE_ANNOTATIONS, line)
    if source.content_digest is not None:
        return differences or {Difference.OTHER_ANNOTATIONS: 1}
    return _compare_documents(snapshot, source, staged) | differences


def has_same_contents(snapshot: Snapshot, source: SourceRow, staged: StagedSource) -> bool:
    """Return whether a file with the source's records would store nothing else than the source read."""
    if source.content_digest is not None:
        return source.content_digest == staged.content_digest
    return find_differences(snapshot, source, staged).keys() <= {Difference.MORE_ANNOTATIONS}


def are_same_file(snapshot: Snapshot, source: SourceRow, other_snapshot: Snapshot, other: SourceRow) -> bool:
    """Like `has_same_contents`, for a source of another store that has the same records."""
    if source.content_digest is not None and other.content_digest is not None:
        return source.content_digest == other.content_digest
    if source.is_edited or other.is_edited:
        return False
    pairs = zip(_iter_stored_sentences(snapshot, source), _iter_stored_sentences(other_snapshot, other), strict=True)
    return all(
        ours == theirs or (ours[:3] == theirs[:3] and not (any(ours[3:]) and any(theirs[3:]))) for ours, theirs in pairs
    )


def starts_with_records(staged: StagedSource, source: SourceRow) -> bool:
    return compute_prefix_digests(staged, [source.read_count]) == [source.digest]


@dataclass
class _Candidates:
    """The names of the sources that have one first sentence."""

    by_file_id: dict[FileId | None, list[NameRow]] = field(default_factory=lambda: defaultdict(list))
    moved_by_digest: dict[str, list[NameRow]] = field(default_factory=lambda: defaultdict(list))
    moved_sentence_counts: set[int] = field(default_factory=set)


class OriginIndex:
    """Finds the name under which a file with a new name is stored already: a link to it, or its path before a move.

    It indexes the names that `snapshot` has now. A name that is changed afterwards is never returned.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._sources = dict(snapshot.read_table(SOURCES))
        self._names_by_first_digest: dict[str, list[NameRow]] = defaultdict(list)
        self._names_by_file_name: dict[str, list[NameRow]] = defaultdict(list)
        for row in sorted(snapshot.read_table(SOURCE_NAMES).values(), key=lambda row: (row.source_id, row.rank)):
            self._names_by_first_digest[self._sources[row.source_id].first_digest].append(row)
            self._names_by_file_name[os.path.basename(row.name)].append(row)
        self._candidates: dict[str, _Candidates] = {}

    def find_origin(self, staged: StagedSource) -> NameRow | None:
        """Return a name of a linked source, preferably a moved one; or else the moved file with the longest prefix."""
        candidates = self._get_candidates(staged.first_digest)
        if link := self._select_closest(candidates.by_file_id.get(get_file_id(staged), []), staged):
            moved_rows = candidates.moved_by_digest.get(self._sources[link.source_id].digest, [])
            return self._select_closest((row for row in moved_rows if row.source_id == link.source_id), staged) or link
        for digest in reversed(compute_prefix_digests(staged, candidates.moved_sentence_counts)):
            rows = (row for row in candidates.moved_by_digest.get(digest, []) if self._is_continued(row, staged))
            if moved := self._select_closest(rows, staged):
                return moved
        return None

    def find_edited_origin(self, staged: StagedSource) -> NameRow | None:
        """Return a moved file that has the same file name, if `staged` still has most of its sentences."""
        row = self._select_closest(self._names_by_file_name.get(os.path.basename(staged.name), []), staged)
        if not (row and has_moved(row)):
            return None
        source = self._sources[row.source_id]
        is_unchanged = self._snapshot.read_table(SOURCES).get(source.id) == source
        return row if is_unchanged and shares_most_sentences(self._snapshot, source, staged) else None

    def _is_continued(self, row: NameRow, staged: StagedSource) -> bool:
        """Return whether the file starts with all that the name's source read, on whatever lines."""
        source = self._sources[row.source_id]
        if source.content_digest is not None:
            return _compute_prefix_content_digest(source, staged).split("-")[0] == source.content_digest.split("-")[0]
        if self._snapshot.read_table(SOURCES).get(source.id) != source:  # this import has changed it
            return False
        differences = find_differences(self._snapshot, source, staged)
        return differences.keys() <= {Difference.OTHER_LINE, Difference.MORE_ANNOTATIONS}

    def _get_candidates(self, first_digest: str) -> _Candidates:
        """Examine each stored path once, however many files start with the same sentence."""
        if first_digest not in self._candidates:
            candidates = _Candidates()
            self._candidates[first_digest] = candidates
            for row in self._names_by_first_digest.get(first_digest, []):
                if file_id := get_file_id(row):
                    candidates.by_file_id[file_id].append(row)
                elif has_moved(row):
                    candidates.moved_by_digest[self._sources[row.source_id].digest].append(row)
                    candidates.moved_sentence_counts.add(self._sources[row.source_id].read_count)
        return self._candidates[first_digest]

    def _select_closest(self, rows: Iterable[NameRow], staged: StagedSource) -> NameRow | None:
        """Return the unchanged row whose name has the longest suffix in common with that of `staged`."""
        names = self._snapshot.read_table(SOURCE_NAMES)
        reversed_name = staged.name[::-1]
        unchanged = (row for row in rows if names.get(row.name) == row)
        return max(unchanged, key=lambda row: len(os.path.commonprefix([row.name[::-1], reversed_name])), default=None)


def _compute_prefix_content_digest(source: SourceRow, staged: StagedSource) -> str:
    is_whole = source.read_count == staged.sentence_count
    return (is_whole and staged.content_digest) or staged.compute_content_digest(source.read_count)


def _has_stored_annotations(snapshot: Snapshot, source: SourceRow, staged: StagedSource) -> bool:
    """Return whether the file has the id, annotations and comments of each stored sentence whose tree it has."""

    def hash_extras(id: str, columns: bytes, comments: bytes) -> frozenset[int]:
        return frozenset(map(hash, filter(None, [id, columns, *comments.splitlines()])))

    versions: dict[int, set[frozenset[int]]] = defaultdict(set)  # by the hash of a record
    for record, _, id, columns, comments in _iter_sentences(staged.iter_blocks()):
        versions[hash(record)].add(hash_extras(id, columns, comments))
    for record, _, id, columns, comments in _iter_stored_sentences(snapshot, source):
        extras = hash_extras(id, columns, comments)
        candidates = versions.get(hash(record))
        if candidates and extras not in candidates and not any(map(extras.issubset, candidates)):
            return False
    return True


def _compare_documents(snapshot: Snapshot, source: SourceRow, staged: StagedSource) -> dict[Difference, int]:
    """Compare the metadata that was read. A value that the user has assigned hides the one that was read."""
    staged_rows = {
        row.token_offset: row for row in staged.list_documents(source.id) if row.token_offset < source.token_count
    }
    differences = {}
    for row in list_documents(snapshot, source):
        if not (staged_row := staged_rows.pop(row.token_offset, None)):
            return {Difference.OTHER_ANNOTATIONS: row.line}
        assigned_keys = json.loads(source.metadata).keys() | json.loads(row.assigned_metadata).keys()
        stored, current = (
            {
                (key, format_value(value))
                for key, value in item.get_metadata().items()
                if value is not None and key not in assigned_keys
            }
            for item in (row, staged_row)
        )
        if not stored <= current:
            return {Difference.OTHER_ANNOTATIONS: row.line}
        if stored != current:
            differences[Difference.MORE_ANNOTATIONS] = row.line
    return {Difference.MORE_ANNOTATIONS: 1} if staged_rows else differences


def _iter_stored_sentences(snapshot: Snapshot, source: SourceRow) -> Iterator[tuple[bytes, int, str, bytes, bytes]]:
    return _iter_sentences(stored.block for stored in iter_blocks(snapshot, source))


def _iter_records(blocks: Iterable[Block]) -> Iterator[bytes]:
    for block in blocks:
        yield from block.read_records().split(b"\n\n")[:-1]


def _iter_sentences(blocks: Iterable[Block]) -> Iterator[tuple[bytes, int, str, bytes, bytes]]:
    for batch in map(Block.unpack, blocks):
        yield from zip(batch.records, batch.lines, batch.ids, batch.annotations, batch.comments, strict=True)
