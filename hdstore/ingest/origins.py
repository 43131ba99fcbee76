"""Finds the name under which a file with a new name is stored already: a link to it, or its path before a move."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, NameRow
from hdstore.ingest.file_identity import FileId, compute_prefix_digests, get_file_id, has_moved, shares_most_sentences
from hdstore.ingest.staged_source import StagedSource
from hdstore.storage.snapshot import Snapshot


@dataclass
class _Candidates:
    """The names of the sources that have one first sentence."""

    by_file_id: dict[FileId | None, list[NameRow]] = field(default_factory=lambda: defaultdict(list))
    moved_by_digest: dict[str, list[NameRow]] = field(default_factory=lambda: defaultdict(list))
    moved_sentence_counts: set[int] = field(default_factory=set)


class OriginIndex:
    """Indexes the names that `snapshot` has now. A name that is changed afterwards is never returned."""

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
        if moved := self._select_closest(candidates.moved_by_digest.get(staged.digest.to_hex(), []), staged):
            return moved
        for digest in reversed(compute_prefix_digests(staged, candidates.moved_sentence_counts)):
            if moved := self._select_closest(candidates.moved_by_digest.get(digest, []), staged):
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

    def _get_candidates(self, first_digest: str) -> _Candidates:
        """Examine each stored path once, however many files start with the same sentence."""
        if first_digest not in self._candidates:
            candidates = self._candidates[first_digest] = _Candidates()
            for row in self._names_by_first_digest.get(first_digest, []):
                if file_id := get_file_id(row):
                    candidates.by_file_id[file_id].append(row)
                elif has_moved(row):
                    candidates.moved_by_digest[self._sources[row.source_id].digest].append(row)
                    candidates.moved_sentence_counts.add(self._sources[row.source_id].sentence_count)
        return self._candidates[first_digest]

    def _select_closest(self, rows: Iterable[NameRow], staged: StagedSource) -> NameRow | None:
        """Return the unchanged row whose name has the longest suffix in common with that of `staged`."""
        names = self._snapshot.read_table(SOURCE_NAMES)
        reversed_name = staged.name[::-1]
        unchanged = (row for row in rows if names.get(row.name) == row)
        return max(unchanged, key=lambda row: len(os.path.commonprefix([row.name[::-1], reversed_name])), default=None)
