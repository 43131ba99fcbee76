"""Appends to sources: `add` and streams append to a feed, one commit at a time, and upserts to any source."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

from hdstore.corpus.block_table import assign_offsets, iter_blocks
from hdstore.corpus.blocks import Digest
from hdstore.corpus.documents import (
    DocumentRow,
    find_document,
    list_documents,
    list_used_ids,
    number_repeated_ids,
    save_documents,
)
from hdstore.corpus.extents import SourceSpan, load_extents
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, NameRow, SourceRow, check_scheme, check_source_name
from hdstore.errors import SourceError
from hdstore.ingest.editor import ContentEditor
from hdstore.ingest.staged_source import BlockSpool, StagedSource
from hdstore.metadata import DOCUMENT_ID_KEY, StoredMetadata, parse_document_id
from hdstore.results.report import Added
from hdstore.sentence import Scheme, SentenceBatch, describe_scheme
from hdstore.storage.database import Database
from hdstore.storage.failures import translate_errors
from hdstore.storage.state import Commit
from hdstore.storage.transaction import Transaction


class Feed:
    """Appends one input to the feed `name`. The lines of successive appends continue from the feed's last line."""

    def __init__(self, database: Database, name: str, mix: bool, metadata: StoredMetadata) -> None:
        check_source_name(name)
        self._database = database
        self._name = name
        self._mix = mix
        self._metadata = metadata
        self._document_id = parse_document_id(metadata[DOCUMENT_ID_KEY]) if DOCUMENT_ID_KEY in metadata else None
        self._last_input_line = 0
        self._last_document: DocumentRow | None = None  # of this input, which its next commit continues
        self._header_keys: set[str] = set()  # that document's values from comments that may turn out to vary
        self.added: list[Added] = []  # one row, with the totals so far
        self.last_commit: Commit | None = None

    def append(self, batches: Iterable[SentenceBatch], get_parser: Callable[[], str | None]) -> None:
        """Store the batches in one commit. `get_parser` is called once they have been read."""
        database = self._database
        database.check_writable()
        with translate_errors(database.directory), closing(BlockSpool(database.directory, database.resources)) as spool:
            staged = StagedSource(self._name)
            for batch in batches:
                if staged.token_count and staged.scheme != batch.scheme:
                    raise make_scheme_error(self._name, staged.scheme)
                self._number_lines(batch, staged.last_line)
                staged.add_batch(batch, spool)
            if not staged.token_count:
                return
            staged.parser = get_parser()
            staged.compute_summary()
            with database.acquire_writer() as writer, writer.begin_transaction() as transaction:
                editor = ContentEditor(transaction)
                source = open_feed(editor, self._name, staged.scheme, self._mix)
                append_to_feed(editor, source, staged, self._list_documents(transaction, source, staged))
        self.last_commit = transaction.commit
        total = self.added[0] if self.added else Added(self._name, "grown" if source.token_count else "new", 0, 0)
        self.added = [
            total._replace(sentences=total.sentences + staged.sentence_count, tokens=total.tokens + staged.token_count)
        ]

    def _number_lines(self, batch: SentenceBatch, line: int) -> None:
        """Make the lines count from this commit's start, and strictly increase even for two trees on one line."""
        for index, input_line in enumerate(batch.lines):
            line += max(input_line - self._last_input_line, 1)
            batch.lines[index] = line
            self._last_input_line = input_line

    def _list_documents(self, transaction: Transaction, source: SourceRow, staged: StagedSource) -> list[DocumentRow]:
        """Sentences that declare no document continue this input's last one, or else one without metadata."""
        source_values = json.loads(source.metadata)
        rows = [row._replace(line=row.line + source.last_line) for row in staged.list_documents(source.id)]
        if self._document_id:
            rows = [row._replace(id=self._document_id) for row in rows]
        rows = [row.assign_metadata(source_values, self._metadata) for row in rows]

        continued = None
        if staged.document_starts[0].metadata is None:
            last = find_open_document(transaction, source)
            if own := self._last_document:
                varying_keys = staged.find_sentence_keys(self._header_keys)
                self._header_keys -= varying_keys
                continued = last if last and last.id == own.id else None
                metadata = {
                    key: value for key, value in (continued or own).get_metadata().items() if key not in varying_keys
                }
                rows[0] = rows[0]._replace(id=own.id, metadata=json.dumps(metadata))
                continued = continued and continued._replace(metadata=json.dumps(metadata))
            elif last and not self._metadata and last.get_metadata() == source_values:
                continued = last
        if (start := staged.document_starts[-1]).metadata is not None:
            self._header_keys = (
                staged.header_keys - start.metadata.keys() - source_values.keys() - self._metadata.keys()
            )

        placed = place_documents(transaction, source, rows, continued)
        report_repeated_ids(transaction, self._name, rows[bool(continued) :], placed[bool(continued) :])
        self._last_document = placed[-1]
        return placed


def open_feed(editor: ContentEditor, name: str, scheme: Scheme, mix: bool) -> SourceRow:
    """Return the source of a feed, which no other name shares. A new one is saved by `append_to_feed`."""
    transaction = editor.transaction
    sources = transaction.read_table(SOURCES)
    names = transaction.read_table(SOURCE_NAMES)
    entry = names.get(name)
    if entry and entry.kind != "feed":
        message = f"{name!r} is the name of an imported file; append to the file, or use another name"
        raise SourceError(message, "name_is_file", name=name)
    if entry and sources[entry.source_id].scheme != scheme:
        raise make_scheme_error(name, sources[entry.source_id].scheme)
    if entry and sum(row.source_id == entry.source_id for row in names.values()) == 1:
        return sources[entry.source_id]

    source = SourceRow(max(sources, default=0) + 1, scheme)
    if entry:  # in format 0002, a file could share a feed's sentences. It keeps them, so the feed continues in a copy
        shared = sources[entry.source_id]
        source = shared._replace(id=source.id, content_digest=None)
        transaction.save_rows(SOURCES, [source])
        save_documents(transaction, [row._replace(source_id=source.id) for row in list_documents(transaction, shared)])
        editor.add_blocks(stored._replace(source_id=source.id) for stored in iter_blocks(transaction, shared))
    else:
        check_scheme(name, scheme, {row.scheme for row in sources.values() if row.token_count}, mix)
    transaction.save_rows(SOURCE_NAMES, [NameRow(name, source.id, 0, "feed")])
    return source


def append_to_feed(
    editor: ContentEditor, source: SourceRow, staged: StagedSource, documents: list[DocumentRow]
) -> None:
    """Like `append_sentences`, but the sentences also count as read, and their lines follow the feed's."""
    digest = staged.extend_digest(Digest(source.read_count, int(source.digest, 16)))
    extended = source._replace(
        digest=digest.to_hex(),
        first_digest=source.first_digest if source.read_count else staged.first_digest,
        read_count=digest.sentence_count,
        last_line=source.last_line + staged.last_line,
    )
    append_sentences(editor, extended, staged, documents, source.last_line)


def append_sentences(
    editor: ContentEditor, source: SourceRow, staged: StagedSource, documents: list[DocumentRow], line_offset: int = 0
) -> None:
    """Store sentences at the end of a source, with the rows that `place_documents` gave, and save the source."""
    extended = source._replace(
        sentence_count=source.sentence_count + staged.sentence_count,
        token_count=source.token_count + staged.token_count,
        token_stop=source.token_stop + staged.token_count,
        parser=staged.parser or source.parser,
    )
    editor.transaction.save_rows(SOURCES, [extended])
    save_documents(editor.transaction, documents)
    blocks = (block.shift_lines(line_offset) for block in staged.iter_blocks())
    editor.add_blocks(assign_offsets(source.id, source.token_stop, blocks))


def find_open_document(transaction: Transaction, source: SourceRow) -> DocumentRow | None:
    """Return the document that ends where the source's next token goes, unless it has been deleted."""
    last_token = SourceSpan(source.id, source.token_stop - 1, 1)
    if not source.token_count or (source.hole_size and not len(load_extents(transaction).list_token_ids([last_token]))):
        return None
    return find_document(transaction, source, last_token.token_offset)


def place_documents(
    transaction: Transaction, source: SourceRow, rows: list[DocumentRow], continued: DocumentRow | None = None
) -> list[DocumentRow]:
    """Move rows, whose offsets count from 0, to the end of a source, and give them ids that it lacks.

    With `continued`, the first row is joined to that document.
    """
    placed = []
    if continued:
        token_count = continued.token_count + rows[0].token_count
        placed.append(
            continued._replace(
                token_count=token_count, sentence_count=continued.sentence_count + rows[0].sentence_count
            )
        )
    rows = [row._replace(token_offset=row.token_offset + source.token_stop) for row in rows[len(placed) :]]
    used_ids = list_used_ids(transaction, source.id, (row.id for row in rows)) if source.token_count else ()
    return placed + number_repeated_ids(rows, used_ids)


def report_repeated_ids(
    transaction: Transaction, name: str, rows: Sequence[DocumentRow], numbered_rows: Sequence[DocumentRow]
) -> None:
    """Send a notice if `number_repeated_ids` changed a declared id."""
    repeats = [
        (row.id, new.id) for row, new in zip(rows, numbered_rows, strict=True) if row.id != new.id and row.is_declared()
    ]
    if repeats:
        id, new_id = repeats[0]
        others = f", and likewise {len(repeats) - 1:,} more" if len(repeats) > 1 else ""
        transaction.resources.progress.notice(
            f"{name} repeats the document id {id!r}, which is listed as {new_id!r}{others}"
        )


def make_scheme_error(name: str, scheme: Scheme) -> SourceError:
    return SourceError(
        f"the source {name!r} has {describe_scheme(scheme)}, and a source has one scheme", "feed_scheme", name=name
    )
