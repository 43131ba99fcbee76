"""The rules for importing files: new, unchanged, grown, changed, moved, linked and duplicate ones.

docs/sources.md states them. The result is always the store that importing each name's latest contents would build.
"""

from __future__ import annotations

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

from hdstore.corpus.block_table import StoredBlock, assign_offsets
from hdstore.corpus.documents import DOCUMENT_ID_KEY, DOCUMENTS, DocumentRow, list_documents
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, NameRow, SourceRow, encode_metadata
from hdstore.errors import DamageError, SourceError
from hdstore.ingest.checks import check_scheme
from hdstore.ingest.editor import ContentEditor
from hdstore.ingest.file_identity import Difference, compute_prefix_digests, find_difference, get_file_id, has_moved
from hdstore.ingest.origins import OriginIndex
from hdstore.ingest.staged_source import StagedSource
from hdstore.ingest.staging import UNCHANGED
from hdstore.progress import Advance
from hdstore.results.report import Added, Removed, Renamed, Report, Skipped

AddBlocks = Callable[[ContentEditor, Iterable[StoredBlock], int, Advance], None]  # the third is the token count


class ImportPlan:
    """Updates the rows of sources and names file by file, and defers the changes of contents to `flush`."""

    def __init__(
        self, editor: ContentEditor, add_blocks: AddBlocks, replace: bool, mix: bool, metadata: Mapping[str, str | None]
    ) -> None:
        self._editor = editor
        self._transaction = editor.transaction
        self._add_blocks = add_blocks
        self._replace = replace
        self._mix = mix
        self._metadata = metadata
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
        self._scheme_counts = Counter(source.scheme for source in self._sources.values())
        self._removals: list[SourceRow] = []
        # By source id: the part that is stored already, the file, and the documents.
        self._additions: dict[int, tuple[SourceRow, StagedSource, list[DocumentRow]]] = {}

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
        is_primary = bool(names) and names[0] in linked

        if previous and previous.digest == staged.digest.to_hex():
            target = self._refresh_source(previous, staged, is_primary, bool(entry), is_moved)
        else:
            others = [row for row in names if row not in linked]
            if previous and others and all(map(has_moved, others)) and _starts_with_source(staged, previous):
                moved = moved + others  # copies that were deleted later do not keep a prefix apart
                others = []
            target = self._change_source(previous, staged, bool(others), is_primary and bool(entry))
        for row in moved:
            self._delete_name(row)
            self.report.renamed.append(Renamed(row.name, staged.name))
        linked = [row for row in linked if row not in moved]
        for row in linked if previous and target.id != previous.id else ():
            self._save_name(row._replace(source_id=target.id, rank=self._get_next_rank(target.id), stamp=None))
        keeps_rank = origin and origin.source_id == target.id and (entry or is_moved)
        rank = origin.rank if origin and keeps_rank else self._get_next_rank(target.id)
        self._save_name(NameRow(staged.name, target.id, rank, "file", staged.path, staged.member, staged.stamp))
        if self._metadata:
            self._save_source(
                target._replace(metadata=encode_metadata(json.loads(target.metadata) | {**self._metadata}))
            )

    def flush(self) -> None:
        """Apply the deferred removals and additions."""
        progress = self._transaction.resources.progress
        additions = list(self._additions.values())
        self.is_consistent = False
        if self._removals:
            with progress.task("Subtracting", sum(source.token_count for source in self._removals)) as advance:
                self._editor.remove_contents([source.id for source in self._removals], advance)
        if additions:
            self._transaction.save_rows(DOCUMENTS, (row for *_, documents in additions for row in documents))
            blocks = itertools.chain.from_iterable(
                assign_offsets(stored.id, stored.token_count, staged.iter_blocks(stored.sentence_count))
                for stored, staged, _ in additions
            )
            token_count = sum(staged.token_count - stored.token_count for stored, staged, _ in additions)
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

    def _refresh_source(
        self, source: SourceRow, staged: StagedSource, is_primary: bool, has_entry: bool, is_moved: bool
    ) -> SourceRow:
        """Handle a file that has the same records as its source. Only the primary name's file updates annotations."""
        if self._replace and has_entry:
            return self._rewrite_source(source, staged, Added(staged.name, "replaced", *_get_sizes(staged)))
        if is_primary and self._compare_source(source, staged, has_entry):
            return self._rewrite_source(source, staged, Added(staged.name, "annotated", 0, 0))
        if not is_moved:
            reason = UNCHANGED if has_entry else f"twin of {self._get_primary_name(source.id)}"
            self.report.skipped.append(Skipped(staged.name, reason))
        return source

    def _change_source(
        self, previous: SourceRow | None, staged: StagedSource, is_shared: bool, is_strict: bool
    ) -> SourceRow:
        """Handle a file that is new, or whose records differ from those of its source. Return its new source."""
        difference = self._compare_source(previous, staged, is_strict) if previous and not self._replace else None
        duplicate = self._find_duplicate_source(staged)
        is_exclusive = previous is not None and not is_shared
        if duplicate:
            if previous and is_exclusive:
                self._remove_source(previous, staged.name)
            self.report.skipped.append(Skipped(staged.name, f"twin of {self._get_primary_name(duplicate.id)}"))
            return duplicate
        other_schemes = self._scheme_counts - Counter([previous.scheme] if previous and is_exclusive else [])
        check_scheme(
            staged.name, staged.scheme, other_schemes, self._mix or bool(previous and previous.scheme == staged.scheme)
        )
        added = Added(staged.name, "replaced" if self._replace else "grown", *_get_sizes(staged))
        if not previous or is_shared:
            self.report.added.append(added if previous else added._replace(how="new"))
            source = SourceRow(self._next_source_id, staged.scheme, metadata=previous.metadata if previous else "{}")
            self._next_source_id += 1
            return self._extend_source(source, staged, previous)
        if not self._replace:
            sizes = staged.sentence_count - previous.sentence_count, staged.token_count - previous.token_count
            added = Added(staged.name, "grown", *sizes)
        if self._replace or difference:
            return self._rewrite_source(previous, staged, added)
        self.report.added.append(added)
        return self._extend_source(previous, staged, previous)

    def _compare_source(self, source: SourceRow, staged: StagedSource, is_strict: bool) -> Difference | None:
        """Raise unless the file starts with the source's records and, if `is_strict`, has them on the same lines."""
        self._flush_source(source)
        difference = find_difference(self._transaction, source, staged)
        if difference and (difference.changes_records or (is_strict and difference.kind != "has other annotations")):
            message = f"{staged.name} has changed since it was imported: "
            message += f"the sentence of line {difference.line} {difference.kind}"
            raise SourceError(message, "source_changed", name=staged.name)
        return difference

    def _find_duplicate_source(self, staged: StagedSource) -> SourceRow | None:
        sources = filter(None, map(self._sources.get, self._ids_by_digest[staged.digest.to_hex()]))
        return next((source for source in sources if source.digest == staged.digest.to_hex()), None)

    def _rewrite_source(self, source: SourceRow, staged: StagedSource, added: Added) -> SourceRow:
        self._flush_source(source)
        self._removals.append(source)
        self.report.added.append(added)
        if added.how == "replaced":
            self.report.removed.append(Removed(staged.name, source.sentence_count, source.token_count))
        return self._extend_source(source._replace(sentence_count=0, token_count=0), staged, source)

    def _remove_source(self, source: SourceRow, name: str) -> None:
        self._flush_source(source)
        self._removals.append(source)
        self._transaction.delete_rows(SOURCES, [self._sources.pop(source.id)])
        self._scheme_counts -= Counter([source.scheme])
        self.report.removed.append(Removed(name, source.sentence_count, source.token_count))

    def _extend_source(self, stored: SourceRow, staged: StagedSource, previous: SourceRow | None) -> SourceRow:
        """Queue the sentences that follow those of `stored`. Documents keep what was assigned to them in `previous`."""
        assigned = self._read_assigned_metadata(previous) if previous else {}
        documents = [
            row._replace(assigned_metadata=assigned.get(_get_document_key(row), "{}")) if assigned else row
            for row in staged.list_documents(stored.id)
        ]
        self._additions[stored.id] = stored, staged, documents
        digests = staged.digest.to_hex(), staged.first_digest
        row = SourceRow(
            stored.id, staged.scheme, *_get_sizes(staged), *digests, staged.parser, staged.last_line, stored.metadata
        )
        self._ids_by_digest[row.digest].append(row.id)
        return self._save_source(row)

    def _read_assigned_metadata(self, source: SourceRow) -> dict[str | int, str]:
        self._flush_source(source)
        try:
            documents = list_documents(self._transaction, source)
        except DamageError:  # replacing the file is the remedy for this
            return {}
        return {_get_document_key(row): row.assigned_metadata for row in documents if row.assigned_metadata != "{}"}

    def _flush_source(self, source: SourceRow) -> None:
        if source.id in self._additions:
            self.flush()

    def _save_source(self, source: SourceRow) -> SourceRow:
        if old := self._sources.get(source.id):
            self._scheme_counts -= Counter([old.scheme])
        self._scheme_counts[source.scheme] += 1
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


def _starts_with_source(staged: StagedSource, source: SourceRow) -> bool:
    return compute_prefix_digests(staged, [source.sentence_count]) == [source.digest]


def _get_sizes(staged: StagedSource) -> tuple[int, int]:
    return staged.sentence_count, staged.token_count


def _get_document_key(row: DocumentRow) -> str | int:
    """A document is identified by its id or, if it has none, by its offset."""
    return json.loads(row.metadata).get(DOCUMENT_ID_KEY, row.token_offset)
