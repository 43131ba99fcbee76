"""Upserts and deletes documents by id. Each call is one commit."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

from hdstore.annotations import delete_comments
from hdstore.arrays import batch_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.document_index import get_document_index
from hdstore.corpus.documents import DocumentRow, find_documents, save_documents
from hdstore.corpus.sentences import load_document_sentences
from hdstore.corpus.source_lookup import SourceLookup, find_deletion_names, make_ambiguous_id_error, select_documents
from hdstore.corpus.sources import SOURCE_NAMES, SOURCES, NameRow, check_scheme, check_source_name
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.errors import ArgumentError, SourceError
from hdstore.ingest.editor import ContentEditor
from hdstore.ingest.feeds import append_sentences, append_to_feed, make_scheme_error, open_feed
from hdstore.ingest.staged_source import BlockSpool, StagedSource
from hdstore.limits import MAX_BATCH_BYTES
from hdstore.metadata import DOCUMENT_ID_KEY
from hdstore.readers.objects import TextReader
from hdstore.readers.records import DocumentRecord, read_document_records
from hdstore.results.sources import Upserted
from hdstore.sentence import Sentence, SentenceBatch
from hdstore.storage.database import Database
from hdstore.storage.failures import translate_errors
from hdstore.storage.state import Commit

DEFAULT_SOURCE = "documents"

_COMPARED_TOKENS = 1 << 17  # of new documents that are compared with the stored ones at a time


class _NewDocument(NamedTuple):
    row: DocumentRow
    sentences: list[Sentence]


def upsert_documents(
    database: Database, records: Iterable[Any], source_name: str | None, text_reader: TextReader, mix: bool
) -> tuple[Upserted, Commit | None]:
    """Return the counts, and the commit if any sentence changed. Every record is read before anything is written."""
    name = DEFAULT_SOURCE if source_name is None else source_name
    check_source_name(name)
    database.check_writable()
    with translate_errors(database.directory), closing(BlockSpool(database.directory, database.resources)) as spool:
        staged = StagedSource(name)
        for batch in _join_records(read_document_records(records, text_reader), staged):
            staged.add_batch(batch, spool)
        if not staged.token_count:
            return Upserted(0, 0, 0), None
        staged.compute_summary()
        with database.acquire_writer() as writer, writer.begin_transaction() as transaction:
            counts = _Upsert(ContentEditor(transaction), staged, source_name is None, mix, spool).run()
    return counts, transaction.commit if transaction.added_token_count else None


def delete_documents(database: Database, ids: list[str] | None, subcorpus: Subcorpus) -> tuple[int, Commit | None]:
    """Delete the documents that have one of `ids` and are in `subcorpus`. Return their count, and any commit."""
    if ids is None and not subcorpus.conditions:
        raise ArgumentError("a deletion needs ids or a condition on metadata", "nothing_selected")
    with database.acquire_writer() as writer:
        with database.read_snapshot() as snapshot:
            rows = _select_deleted_rows(Corpus(snapshot), ids, subcorpus)
        if not rows:
            return 0, None
        with writer.begin_transaction() as transaction:
            ContentEditor(transaction).remove_documents(rows)
            # An emptied file stays, so that importing it again does not restore its documents.
            sources = transaction.read_table(SOURCES)
            for id in {row.source_id for row in rows if not sources[row.source_id].token_count}:
                names = [row for row in transaction.read_table(SOURCE_NAMES).values() if row.source_id == id]
                if all(row.kind == "feed" for row in names):
                    transaction.delete_rows(SOURCE_NAMES, names)
                    transaction.delete_rows(SOURCES, [sources[id]])
    return len(rows), transaction.commit


class _Upsert:
    def __init__(
        self, editor: ContentEditor, staged: StagedSource, is_default: bool, mix: bool, spool: BlockSpool
    ) -> None:
        """With `is_default`, the caller named no source, so an id that another source has is ambiguous."""
        self._editor = editor
        self._transaction = editor.transaction
        self._staged = staged
        self._is_default = is_default
        self._spool = spool
        self._file = self._find_file()
        if self._file:
            self._source = self._transaction.read_table(SOURCES)[self._file.source_id]
            if self._source.scheme != staged.scheme:
                raise make_scheme_error(self._file.name, self._source.scheme)
            check_scheme(self._file.name, staged.scheme, editor.corpus.catalog.schemes, mix)
        else:
            self._source = open_feed(editor, staged.name, staged.scheme, mix)
        self._ids = {(start.metadata or {}).get(DOCUMENT_ID_KEY) for start in staged.document_starts}
        self._replaced_rows: list[DocumentRow] = []
        self._edited_rows: list[DocumentRow] = []  # with other metadata alone
        self._counts = dict.fromkeys(Upserted._fields, 0)

    def run(self) -> Upserted:
        changed = StagedSource(self._staged.name, parser=self._staged.parser)
        for batch in _join_records(self._iter_changed_records(), changed, keeps_lines=bool(self._file)):
            changed.add_batch(batch, self._spool)
        save_documents(self._transaction, self._edited_rows, changes_metadata=bool(self._edited_rows))
        self._editor.remove_documents(self._replaced_rows)
        source = self._transaction.read_table(SOURCES).get(self._source.id, self._source)._replace(is_edited=1)
        rows = (
            [
                row._replace(token_offset=row.token_offset + source.token_stop)
                for row in changed.list_documents(source.id)
            ]
            if changed.token_count
            else []
        )
        if rows and self._file:
            append_sentences(self._editor, source, changed, rows)
        elif rows:
            rows = [row._replace(line=row.line + source.last_line) for row in rows]
            append_to_feed(self._editor, source, changed, rows)
        elif self._edited_rows:
            self._transaction.save_rows(SOURCES, [source])
        return Upserted(**self._counts)

    def _find_file(self) -> NameRow | None:
        """Return the imported file that the source's name stands for, if it does."""
        catalog = self._editor.corpus.catalog
        name = self._staged.name
        if name in catalog.names or self._is_default:
            return row if (row := catalog.names.get(name)) and row.kind == "file" else None
        rows = SourceLookup(catalog).match_file(name)
        if len({row.source_id for row in rows}) > 1:
            raise SourceError(
                f"{name!r} is the name of several files, such as {rows[0].name} and {rows[-1].name}; give a full path"
            )
        return rows[0] if rows and rows[0].kind == "file" else None

    def _iter_changed_records(self) -> Iterator[DocumentRecord]:
        """Yield the documents whose sentences are not stored, and note what else changes."""
        corpus = self._editor.corpus
        source_values = json.loads(self._source.metadata)
        for documents in batch_by_size(
            _iter_documents(self._staged), lambda item: item.row.token_count, _COMPARED_TOKENS
        ):
            old_rows = [self._find_old_rows(row.id) for row, _ in documents]
            comparable = [
                rows[0]
                for (row, _), rows in zip(documents, old_rows, strict=True)
                if len(rows) == 1 and rows[0].token_count == row.token_count
            ]
            old_sentences = dict(zip(comparable, load_document_sentences(corpus, comparable), strict=True))
            for (row, sentences), rows in zip(documents, old_rows, strict=True):
                metadata = source_values | row.get_metadata()
                if not (rows and _are_same_sentences(old_sentences.get(rows[0], []), sentences, metadata)):
                    self._counts["updated" if rows else "added"] += 1
                    self._replaced_rows += rows
                    yield DocumentRecord(metadata, sentences, line=rows[0].line if rows else 0)
                elif _has_other_metadata(rows[0], metadata):
                    self._counts["updated"] += 1
                    self._edited_rows.append(rows[0]._replace(metadata=json.dumps(metadata), assigned_metadata="{}"))
                else:
                    self._counts["unchanged"] += 1

    def _find_old_rows(self, id: str) -> list[DocumentRow]:
        """A repeat of `id` that has a record of its own, under its numbered id, is left to that record."""
        rows = [row for row in find_documents(self._transaction, id) if row.id == id or row.id not in self._ids]
        if self._is_default and any(row.source_id != self._source.id for row in rows):
            raise make_ambiguous_id_error(self._editor.corpus.catalog, id, rows)
        return [row for row in rows if row.source_id == self._source.id]


def _join_records(
    records: Iterable[DocumentRecord], staged: StagedSource, keeps_lines: bool = False
) -> Iterator[SentenceBatch]:
    """Pack the sentences into large batches. They get successive lines, or with `keeps_lines` their record's."""
    batch: SentenceBatch | None = None
    byte_count = 0
    line = 0
    for record in records:
        staged.parser = record.parser or staged.parser
        for index, sentence in enumerate(record.sentences):
            if batch is None:
                batch = SentenceBatch(sentence.scheme)
            elif byte_count >= MAX_BATCH_BYTES:
                yield batch
                batch = SentenceBatch(batch.scheme)
                byte_count = 0
            if not index:
                batch.documents[len(batch)] = record.metadata
            line = record.line if keeps_lines else line + 1
            batch.append(sentence.record, line, sentence.id, sentence.annotations, sentence.comments)
            byte_count += len(sentence.record) + len(sentence.annotations) + len(sentence.comments)
    if batch:
        yield batch


def _iter_documents(staged: StagedSource) -> Iterator[_NewDocument]:
    batches = (block.unpack() for block in staged.iter_blocks())
    sentences = (batch.get_sentence(index) for batch in batches for index in range(len(batch)))
    for row in staged.list_documents(0):
        yield _NewDocument(row, list(itertools.islice(sentences, row.sentence_count)))


def _are_same_sentences(stored: list[Sentence], given: list[Sentence], metadata: Mapping[str, Any]) -> bool:
    """The stored sentences may lack comments for the keys of `metadata`, since compaction erases overridden ones."""

    def is_same(old: Sentence, new: Sentence) -> bool:
        if (old.record, old.annotations, old.id) != (new.record, new.annotations, new.id):
            return False
        return old.comments == new.comments or (
            delete_comments(old.comments, metadata) == delete_comments(new.comments, metadata)
            and set(old.comments.splitlines()) <= set(new.comments.splitlines())
        )

    return len(stored) == len(given) and all(map(is_same, stored, given))


def _has_other_metadata(row: DocumentRow, metadata: Mapping[str, Any]) -> bool:
    """A repeat that is upserted under its numbered id stops being a repeat, which changes its declared id."""
    is_repeat = row.get_declared_id() not in ("", metadata[DOCUMENT_ID_KEY])
    return is_repeat or _encode_typed_values(row.get_metadata()) != _encode_typed_values(metadata)


def _encode_typed_values(metadata: Mapping[str, Any]) -> str:
    """Return a text that distinguishes 1, 1.0 and true, but ignores the id and the order of the keys."""
    return json.dumps({**metadata, DOCUMENT_ID_KEY: None}, sort_keys=True)


def _select_deleted_rows(corpus: Corpus, ids: list[str] | None, subcorpus: Subcorpus) -> list[DocumentRow]:
    if subcorpus.sources is not None:
        subcorpus = replace(subcorpus, sources=tuple(find_deletion_names(corpus.catalog, subcorpus.sources)))
    try:
        within = subcorpus.compile(corpus)
    except ArgumentError as error:
        if error.code != "unknown_metadata_key":
            raise
        corpus.report_notice(error.message)  # as after the same deletion
        return []
    if ids is None:
        index = get_document_index(corpus)
        rows = [index.rows[number] for number in index.list_indexes(within)]
    else:
        source_ids = None if subcorpus.sources is None else set(subcorpus.find_source_ids(corpus))
        rows = sorted({row for id in ids for row in select_documents(corpus, id, source_ids)})
    if within is None:
        return rows
    outside = corpus.live_ranges.subtract(within)
    indexes, starts, stops = corpus.extents.map_spans(rows)
    inside_indexes, outside_indexes = (
        set(indexes[ranges.overlaps(starts, stops)].tolist()) for ranges in (within, outside)
    )
    if partial := inside_indexes & outside_indexes:
        id = rows[min(partial)].id
        message = f"the condition selects only some sentences of the document {id!r}, and a document is deleted whole"
        raise ArgumentError(message, "partial_document", id=id)
    return [rows[number] for number in sorted(inside_indexes)]
