"""Feeds: sources that `add` and streams append to, one commit at a time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import closing

from hdstore.corpus.block_table import assign_offsets, iter_blocks
from hdstore.corpus.blocks import Digest
from hdstore.corpus.documents import DOCUMENTS, DocumentRow, find_document, list_documents
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, NameRow, SourceRow, encode_metadata
from hdstore.errors import SourceError
from hdstore.ingest.checks import check_scheme, check_source_name
from hdstore.ingest.editor import ContentEditor
from hdstore.ingest.staged_source import BlockSpool, StagedSource
from hdstore.results.report import Added
from hdstore.sentence import Scheme, SentenceBatch
from hdstore.storage.database import Database
from hdstore.storage.failures import translate_errors
from hdstore.storage.state import Commit
from hdstore.storage.transaction import Transaction


class Feed:
    """Appends to the feed `name`. The lines of successive appends continue from the feed's last line."""

    def __init__(self, database: Database, name: str, mix: bool, metadata: Mapping[str, str | None]) -> None:
        check_source_name(name)
        self._database = database
        self._name = name
        self._mix = mix
        self._metadata = encode_metadata(metadata)
        self._last_input_line = 0
        self.added: list[Added] = []  # one row, with the totals so far
        self.last_commit: Commit | None = None

    def append(self, batches: Iterable[SentenceBatch], parser: str | None = None) -> None:
        """Store the batches in one commit."""
        database = self._database
        database.check_writable()
        with translate_errors(database.directory), closing(BlockSpool(database.directory, database.resources)) as spool:
            staged = StagedSource(self._name, parser=parser)
            for batch in batches:
                if staged.token_count and staged.scheme != batch.scheme:
                    raise self._make_scheme_error(staged.scheme)
                self._number_lines(batch, staged.last_line)
                staged.add_batch(batch, spool)
            if not staged.token_count:
                return
            with database.acquire_writer() as writer, writer.begin_transaction() as transaction:
                is_new = self._store_sentences(ContentEditor(transaction), staged)
        self.last_commit = transaction.commit
        total = self.added[0] if self.added else Added(self._name, "new" if is_new else "grown", 0, 0)
        self.added = [Added(*total[:2], total.sentences + staged.sentence_count, total.tokens + staged.token_count)]

    def _number_lines(self, batch: SentenceBatch, line: int) -> None:
        """Make the lines count from this commit's start, and strictly increase even for two trees on one line."""
        for index, input_line in enumerate(batch.lines):
            line += max(input_line - self._last_input_line, 1)
            batch.lines[index] = line
            self._last_input_line = input_line

    def _store_sentences(self, editor: ContentEditor, staged: StagedSource) -> bool:
        """Return whether the feed is new."""
        transaction = editor.transaction
        source = self._open_source(editor, staged)
        transaction.save_rows(DOCUMENTS, self._list_documents(transaction, source, staged))
        digest = staged.extend_digest(Digest(source.sentence_count, int(source.digest, 16)), staged.sentence_count)
        grown = source._replace(
            sentence_count=digest.sentence_count,
            token_count=source.token_count + staged.token_count,
            digest=digest.to_hex(),
            parser=staged.parser or source.parser,
            last_line=source.last_line + staged.last_line,
        )
        transaction.save_rows(SOURCES, [grown])
        blocks = (block.shift_lines(source.last_line) for block in staged.iter_blocks())
        editor.add_blocks(assign_offsets(source.id, source.token_count, blocks))
        return not source.token_count

    def _open_source(self, editor: ContentEditor, staged: StagedSource) -> SourceRow:
        """Return the feed's source, which no other name shares."""
        transaction = editor.transaction
        sources = transaction.read_table(SOURCES)
        names = transaction.read_table(SOURCE_NAMES)
        entry = names.get(self._name)
        if entry and entry.kind != "feed":
            message = f"{self._name!r} is the name of an imported file; append to the file, or use another name"
            raise SourceError(message, "name_is_file", name=self._name)
        if entry and sources[entry.source_id].scheme != staged.scheme:
            raise self._make_scheme_error(sources[entry.source_id].scheme)
        if entry and sum(row.source_id == entry.source_id for row in names.values()) == 1:
            return sources[entry.source_id]
        new_id = max(sources, default=0) + 1
        if entry:  # a file has the same sentences and keeps them, so the feed continues in a copy
            shared = sources[entry.source_id]
            source = sources[entry.source_id]._replace(id=new_id)
            transaction.save_rows(
                DOCUMENTS, [row._replace(source_id=new_id) for row in list_documents(transaction, shared)]
            )
            editor.add_blocks(stored._replace(source_id=new_id) for stored in iter_blocks(transaction, shared))
        else:
            check_scheme(self._name, staged.scheme, {row.scheme for row in sources.values()}, self._mix)
            source = SourceRow(new_id, staged.scheme, first_digest=staged.first_digest)
        transaction.save_rows(SOURCE_NAMES, [NameRow(self._name, new_id, 0, "feed")])
        return source

    def _list_documents(self, transaction: Transaction, source: SourceRow, staged: StagedSource) -> list[DocumentRow]:
        """Sentences that declare no document continue the feed's last one, unless their metadata differs."""
        rows = [
            row._replace(
                token_offset=row.token_offset + source.token_count,
                line=row.line + source.last_line,
                assigned_metadata=self._metadata,
            )
            for row in staged.list_documents(source.id)
        ]
        if source.token_count and staged.document_starts[0][-1] is None:
            last = find_document(transaction, source, source.token_count - 1)
            if last.assigned_metadata == self._metadata:
                token_count, sentence_count = (a + b for a, b in zip(last[2:4], rows[0][2:4], strict=True))
                rows[0] = last._replace(token_count=token_count, sentence_count=sentence_count)
        return rows

    def _make_scheme_error(self, scheme: Scheme) -> SourceError:
        message = f"the source {self._name!r} has {scheme} trees, and a source has one scheme"
        return SourceError(message, "feed_scheme", name=self._name)
