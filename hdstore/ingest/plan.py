"""The rules for importing files: new, unchanged, grown, changed, moved, linked and duplicate ones.

docs/sources.md states them. The result is always the store that importing each name's latest contents would build.
"""

from __future__ import annotations

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import attrgetter
from typing import NamedTuple

from hdstore.corpus.block_table import StoredBlock, assign_offsets
from hdstore.corpus.documents import DocumentRow, list_documents, number_repeated_ids, save_documents
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, NameRow, SourceRow, check_scheme
from hdstore.errors import DamageError, SourceError
from hdstore.ingest.editor import ContentEditor
from hdstore.ingest.feeds import find_open_document, place_documents, report_repeated_ids
from hdstore.ingest.file_identity import (
    Difference,
    OriginIndex,
    find_differences,
    get_file_id,
    has_moved,
    has_same_contents,
    starts_with_records,
)
from hdstore.ingest.metadata import adopt_metadata, assign_source_metadata
from hdstore.ingest.staged_source import StagedSource
from hdstore.ingest.staging import UNCHANGED, have_same_bytes
from hdstore.metadata import StoredMetadata
from hdstore.progress import Advance
from hdstore.results.report import Added, AddedKind, Removed, Renamed, Report, Skipped

AddBlocks = Callable[[ContentEditor, Iterable[StoredBlock], int, Advance], None]  # the third is the token count


class _Addition(NamedTuple):
    """The sentences of a file that follow those that the source `stored` has read."""

    stored: SourceRow
    staged: StagedSource
    token_count: int
    documents: list[DocumentRow]


class ImportPlan:
    """Updates the rows of sources and names file by file, and defers the changes of contents to `flush`."""

    def __init__(
        self, editor: ContentEditor, add_blocks: AddBlocks, replace: bool, mix: bool, replaces_plain_text: bool
    ) -> None:
        """With `replaces_plain_text`, the store's linear sources do not conflict with trees, since all will go."""
        self._editor = editor
        self._transaction = editor.transaction
        self._add_blocks = add_blocks
        self._replace = replace
        self._mix = mix
        self._replaces_plain_text = replaces_plain_text
        self.report = Report()
        self.is_consistent = True  # False after a failed `flush`, when the transaction must be rolled back
        self._sources = dict(self._transaction.read_table(SOURCES))
        self._next_source_id = max(self._sources, default=0) + 1
        self._names: dict[int, dict[str, NameRow]] = defaultdict(dict)  # by source id
        for row in sorted(self._transaction.read_table(SOURCE_NAMES).values(), key=lambda row: row.rank):
            self._names[row.source_id][row.name] = row
        self._origins = OriginIndex(self._transaction)
        self._ids_by_digest: dict[str, list[int]] = defaultdict(list)
        for source in sorted(self._sources.values()):
            self._ids_by_digest[source.digest].append(source.id)
        self._scheme_counts = Counter(source.scheme for source in self._sources.values() if source.token_count)
        self._removals: list[SourceRow] = []
        self._additions: dict[int, _Addition] = {}  # by source id

    def add_file(self, staged: StagedSource) -> None:
        """Decide one file. If it is refused, the plan stays as it was."""
        entry = self._transaction.read_table(SOURCE_NAMES).get(staged.name)
        self._check_importable(staged, entry)
        if not staged.token_count:
            self.report.skipped.append(Skipped(staged.name, "holds no sentences"))
            return
        origin = entry or self._origins.find_origin(staged)
        origin = origin or (self._origins.find_edited_origin(staged) if self._replace else None)
        previous = self._sources[origin.source_id] if origin else None
        names = list(self._names[previous.id].values()) if previous else []
        file_id = get_file_id(staged)
        linked = [row for row in names if row == origin or (file_id and get_file_id(row) == file_id)]
        is_moved = origin is not None and not entry and has_moved(origin)
        moved = [origin] if origin and is_moved else []
        is_strict = bool(entry) and names[0] in linked
        others = [row for row in names if row not in linked]
        if previous and previous.digest == staged.digest.to_hex() and self._can_refresh(previous, staged, others):
            target = self._refresh_source(previous, staged, bool(entry), is_strict, is_moved)
        else:
            if previous and others and all(map(has_moved, others)) and starts_with_records(staged, previous):
                moved = moved + others  # copies that were deleted later do not keep a prefix apart
                others = []
            target = self._change_source(previous, staged, bool(others), is_strict)

        for row in moved:
            self._delete_name(row)
            self.report.renamed.append(Renamed(row.name, staged.name))
        linked = [row for row in linked if row not in moved]
        for row in linked if previous and target.id != previous.id else ():
            self._save_name(row._replace(source_id=target.id, rank=self._get_next_rank(target.id), stamp=None))
        keeps_rank = origin and origin.source_id == target.id and (entry or is_moved)
        rank = origin.rank if origin and keeps_rank else self._get_next_rank(target.id)
        self._save_name(NameRow(staged.name, target.id, rank, "file", staged.path, staged.member, staged.stamp))
        if _merge_metadata(target, staged) != json.loads(target.metadata):
            self._flush_source(target)
            self._save_source(assign_source_metadata(self._transaction, target, staged.metadata))

    def flush(self) -> None:
        """Apply the deferred removals and additions."""
        progress = self._transaction.resources.progress
        additions = list(self._additions.values())
        self.is_consistent = False
        if self._removals:
            with progress.task("Subtracting", sum(source.token_count for source in self._removals)) as advance:
                self._editor.remove_contents([source.id for source in self._removals], advance)
        if additions:
            save_documents(self._transaction, (row for addition in additions for row in addition.documents))
            blocks = itertools.chain.from_iterable(
                assign_offsets(stored.id, stored.token_stop, staged.iter_blocks(stored.read_count))
                for stored, staged, *_ in additions
            )
            token_count = sum(addition.token_count for addition in additions)
            with progress.task("Encoding", token_count) as advance:
                self._add_blocks(self._editor, blocks, token_count, advance)
        self._removals = []
        self._additions = {}
        self.is_consistent = True

    def _check_importable(self, staged: StagedSource, entry: NameRow | None) -> None:
        if entry and entry.kind == "feed":
            message = f"{staged.name!r} is the name of a feed; import the file under another name"
            raise SourceError(message, "name_is_feed", name=staged.name)
        if entry and not staged.token_count:
            message = f"{staged.name} is stored, but the file now holds no sentences; restore it, or remove the source"
            raise SourceError(message, "source_emptied", name=staged.name)

    def _can_refresh(self, source: SourceRow, staged: StagedSource, others: list[NameRow]) -> bool:
        """Return whether a file with its source's records can stay with the source's `others` names."""
        if all(have_same_bytes(row.stamp, staged.stamp) and row.member == staged.member for row in others):
            return True
        return has_same_contents(self._transaction, source, staged)

    def _refresh_source(
        self, source: SourceRow, staged: StagedSource, has_entry: bool, is_strict: bool, is_moved: bool
    ) -> SourceRow:
        """Handle a file that has the same records as its source."""
        if self._replace and (has_entry or source.is_edited):
            check_scheme(staged.name, staged.scheme, self._scheme_counts, self._mix)  # the source may be empty
            return self._rewrite_source(source, staged, Added(staged.name, "replaced", *_get_sizes(staged)))
        if self._compare_source(source, staged, is_strict):
            return self._rewrite_source(source, staged, Added(staged.name, "annotated", 0, 0))
        if not is_moved:
            reason = UNCHANGED if has_entry else f"duplicate of {self._get_primary_name(source.id)}"
            self.report.skipped.append(Skipped(staged.name, reason))
        return (
            source
            if source.content_digest
            else self._save_source(source._replace(content_digest=staged.content_digest))
        )

    def _change_source(
        self, previous: SourceRow | None, staged: StagedSource, is_shared: bool, is_strict: bool
    ) -> SourceRow:
        """Handle a file that is new, or whose contents differ from those of its source. Return its new source."""
        is_different = bool(previous and not self._replace and self._compare_source(previous, staged, is_strict))
        keeps_edits = bool(previous and previous.is_edited and not self._replace)
        is_exclusive = previous is not None and not is_shared
        if keeps_edits and is_shared:
            message = f"{staged.name} has grown, but documents were deleted or upserted while it had copies"
            raise SourceError(message, "source_changed", name=staged.name)
        if not keeps_edits and (duplicate := self._join_duplicate_source(previous, staged)):
            if previous and is_exclusive:
                self._remove_source(previous, staged.name)
            self.report.skipped.append(Skipped(staged.name, f"duplicate of {self._get_primary_name(duplicate.id)}"))
            return duplicate

        other_schemes = self._scheme_counts - Counter(
            [previous.scheme] if previous and previous.token_count and is_exclusive else []
        )
        if self._replaces_plain_text and staged.scheme == "dependency":
            del other_schemes["linear"]
        may_mix = self._mix or bool(previous and previous.token_count and previous.scheme == staged.scheme)
        check_scheme(staged.name, staged.scheme, other_schemes, may_mix)
        if not previous or is_shared:
            has_grown = previous and previous.read_count < staged.sentence_count
            how: AddedKind = "replaced" if previous and self._replace else "grown" if has_grown else "new"
            self.report.added.append(Added(staged.name, how, *_get_sizes(staged)))
            source = SourceRow(self._next_source_id, staged.scheme, metadata=previous.metadata if previous else "{}")
            self._next_source_id += 1
            return self._extend_source(source, staged, previous)
        if self._replace:
            return self._rewrite_source(previous, staged, Added(staged.name, "replaced", *_get_sizes(staged)))
        token_count = sum(block.token_count for block in staged.iter_blocks(previous.read_count))
        added = Added(staged.name, "grown", staged.sentence_count - previous.read_count, token_count)
        if is_different:
            return self._rewrite_source(previous, staged, added)
        self.report.added.append(added)
        return self._extend_source(previous, staged, previous)

    def _compare_source(self, source: SourceRow, staged: StagedSource, is_strict: bool) -> bool:
        """Return whether the part of the file that the source has read now has other annotations, ids or lines.

        Raise if it has other trees or, with `is_strict`, other ids or lines.
        """
        self._flush_source(source)
        differences = find_differences(self._transaction, source, staged)
        refused = [Difference.MISSING_SENTENCE, Difference.OTHER_TREE, Difference.UNKNOWN]
        refused += [Difference.OTHER_ID, Difference.OTHER_LINE] if is_strict else []
        if kind := next((kind for kind in refused if kind in differences), None):
            message = f"{staged.name} has changed since it was imported: "
            message += f"the sentence of line {differences[kind]} {kind.value}"
            raise SourceError(message, "source_changed", name=staged.name)
        return bool(differences)

    def _join_duplicate_source(self, previous: SourceRow | None, staged: StagedSource) -> SourceRow | None:
        """Return a source of an equal file, after giving it the metadata that was assigned in `previous`.

        A new file joins only a source that already has the metadata of this import.
        """
        digest = staged.digest.to_hex()
        for source in filter(None, map(self._sources.get, self._ids_by_digest[digest])):
            is_file = any(row.kind == "file" for row in self._names[source.id].values())
            if source.digest != digest or source == previous or not is_file:
                continue
            # Edits would reach the documents of `previous`, and without a content digest they prevent a comparison.
            if source.is_edited and (self._replace or previous or source.content_digest is None):
                continue
            if not has_same_contents(self._transaction, source, staged):
                continue
            if previous is None:
                if _merge_metadata(source, staged) == json.loads(source.metadata):
                    return source
                continue
            self._flush_source(source)
            documents = self._list_new_documents(source._replace(metadata="{}"), staged, previous)
            if joined := adopt_metadata(self._transaction, source, _merge_metadata(previous, staged), documents):
                return self._save_source(joined)
        return None

    def _rewrite_source(self, source: SourceRow, staged: StagedSource, added: Added) -> SourceRow:
        self._flush_source(source)
        self._removals.append(source)
        self.report.added.append(added)
        if added.how == "replaced":
            self.report.removed.append(Removed(staged.name, source.sentence_count, source.token_count))
        return self._extend_source(SourceRow(source.id, source.scheme, metadata=source.metadata), staged, source)

    def _remove_source(self, source: SourceRow, name: str) -> None:
        self._flush_source(source)
        self._removals.append(source)
        self._transaction.delete_rows(SOURCES, [self._sources.pop(source.id)])
        self._scheme_counts -= Counter([source.scheme] if source.token_count else [])
        self.report.removed.append(Removed(name, source.sentence_count, source.token_count))

    def _extend_source(self, stored: SourceRow, staged: StagedSource, previous: SourceRow | None) -> SourceRow:
        """Queue the sentences that follow those that `stored` has read."""
        token_count = staged.token_count
        if stored.read_count:  # the metadata of this import then reaches the stored documents through `add_file`
            token_count = sum(block.token_count for block in staged.iter_blocks(stored.read_count))
        else:
            stored = stored._replace(metadata=json.dumps(_merge_metadata(stored, staged)))
        documents = self._list_new_documents(stored, staged, previous)
        if stored.is_edited:
            documents = self._list_appended_documents(stored, documents, staged, token_count)
        self._additions[stored.id] = _Addition(stored, staged, token_count, documents)
        row = stored._replace(
            scheme=staged.scheme,
            sentence_count=stored.sentence_count + staged.sentence_count - stored.read_count,
            token_count=stored.token_count + token_count,
            digest=staged.digest.to_hex(),
            first_digest=staged.first_digest,
            parser=staged.parser,
            last_line=staged.last_line,
            content_digest=staged.content_digest,
            read_count=staged.sentence_count,
            token_stop=stored.token_stop + token_count,
        )
        self._ids_by_digest[row.digest].append(row.id)
        return self._save_source(row)

    def _list_new_documents(
        self, source: SourceRow, staged: StagedSource, previous: SourceRow | None
    ) -> list[DocumentRow]:
        """Return the file's documents with the source's metadata, and with what they had in `previous`."""
        read_rows = staged.list_documents(source.id)
        rows = number_repeated_ids(read_rows)
        report_repeated_ids(self._transaction, staged.name, read_rows, rows)
        old_rows = []
        if previous:
            self._flush_source(previous)
            with suppress(DamageError):  # replacing the file is the remedy for that
                old_rows = list_documents(self._transaction, previous)
        source_values = json.loads(source.metadata)
        return [
            row._replace(id=row.id if row.is_declared() else old.id).assign_metadata(
                source_values, json.loads(old.assigned_metadata)
            )
            if old
            else row.assign_metadata(source_values, {})
            for row, old in zip(rows, _match_documents(rows, old_rows), strict=True)
        ]

    def _list_appended_documents(
        self, source: SourceRow, documents: list[DocumentRow], staged: StagedSource, token_count: int
    ) -> list[DocumentRow]:
        """Return the rows for the last `token_count` tokens of a file that grew after its documents were edited."""
        first_offset = staged.token_count - token_count
        first, *later = (row for row in documents if row.token_stop > first_offset)
        sentence_count = staged.sentence_count - source.read_count - sum(row.sentence_count for row in later)
        rest = first._replace(
            token_offset=first_offset, token_count=first.token_stop - first_offset, sentence_count=sentence_count
        )
        rows = [row._replace(token_offset=row.token_offset - first_offset) for row in (rest, *later)]
        last = find_open_document(self._transaction, source)
        is_continued = last and last.id == first.id and first.token_offset < first_offset
        return place_documents(self._transaction, source, rows, last if is_continued else None)

    def _flush_source(self, source: SourceRow) -> None:
        if source.id in self._additions:
            self.flush()

    def _save_source(self, source: SourceRow) -> SourceRow:
        if (old := self._sources.get(source.id)) and old.token_count:
            self._scheme_counts -= Counter([old.scheme])
        self._scheme_counts += Counter([source.scheme] if source.token_count else [])
        self._sources[source.id] = source
        self._transaction.save_rows(SOURCES, [source])
        return source

    def _save_name(self, row: NameRow) -> None:
        if old := self._transaction.read_table(SOURCE_NAMES).get(row.name):
            del self._names[old.source_id][old.name]
        rows = sorted([*self._names[row.source_id].values(), row], key=lambda item: item.rank)
        self._names[row.source_id] = {item.name: item for item in rows}
        self._transaction.save_rows(SOURCE_NAMES, [row])

    def _delete_name(self, row: NameRow) -> None:
        del self._names[row.source_id][row.name]
        self._transaction.delete_rows(SOURCE_NAMES, [row])

    def _get_primary_name(self, source_id: int) -> str:
        return next(iter(self._names[source_id]))

    def _get_next_rank(self, source_id: int) -> int:
        return max((row.rank + 1 for row in self._names[source_id].values()), default=0)


def _merge_metadata(source: SourceRow, staged: StagedSource) -> StoredMetadata:
    """Return the metadata of a source after the import of `staged`."""
    return json.loads(source.metadata) | staged.metadata


def _get_sizes(staged: StagedSource) -> tuple[int, int]:
    return staged.sentence_count, staged.token_count


def _match_documents(rows: list[DocumentRow], old_rows: list[DocumentRow]) -> list[DocumentRow | None]:
    """Return the earlier version of each row: by id or, if the store assigned its id, by line or token offset."""
    if not old_rows:
        return [None] * len(rows)
    old_by_id = {row.id: row for row in old_rows}
    matches = [old_by_id.pop(row.id, None) for row in rows]
    for get_position in (attrgetter("line"), attrgetter("token_offset")):
        old_by_position = {get_position(row): row for row in old_by_id.values() if not row.is_declared()}
        for index, row in enumerate(rows):
            if not matches[index] and (old := old_by_position.pop(get_position(row), None)):
                matches[index] = old_by_id.pop(old.id)
    return matches
