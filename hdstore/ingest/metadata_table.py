"""Assigns metadata from a table that has a column of targets, and a column for each key."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.document_index import get_document_index
from hdstore.corpus.source_lookup import SourceLookup
from hdstore.errors import FileError, ParseError, SourceError
from hdstore.ingest.metadata import Selection, Target, TargetResolver, apply_assignments
from hdstore.metadata import StoredMetadata
from hdstore.parameters import PathLike
from hdstore.readers.delimited import TableRow
from hdstore.readers.tables import DelimitedTable, TableColumn, read_table
from hdstore.results.document_table import FIXED_COLUMNS, KEY_PREFIX
from hdstore.results.serialization import unescape_csv_cell
from hdstore.storage.database import Database

_DOCUMENT_HEADING = r"doc(ument)?( ?(id|name))?"
_SOURCE_HEADING = r"file( ?name)?|path"
_TARGET_HEADINGS = ("document", _DOCUMENT_HEADING, _SOURCE_HEADING, "id")  # in order of precedence
_ID_HEADING = re.compile(rf"{_DOCUMENT_HEADING}|.*id")
_HEADER_CELLS = ("document", "file", "filename", "doc_id", "id")  # they distinguish the header from titles
_GLOB_CHARACTER = re.compile(r"[*?\[]")


class _Layout(NamedTuple):
    target: TableColumn
    source: TableColumn | None  # the source in which each id is looked up
    values: list[TableColumn]


class _Assignment(NamedTuple):
    line: int
    metadata: StoredMetadata


def assign_table_metadata(
    database: Database, path: PathLike, encoding: str, id_column: str | None, skip_unknown: bool
) -> int:
    """Apply a table in one commit. Return the number of documents that changed."""
    table = read_table(path, encoding, headings=[id_column] if id_column else _HEADER_CELLS)
    table = table._replace(
        header=list(map(unescape_csv_cell, table.header)),
        rows=[TableRow(row.line, list(map(unescape_csv_cell, row.cells))) for row in table.rows],
    )
    with database.acquire_writer() as writer, database.read_snapshot() as snapshot:
        corpus = Corpus(snapshot)
        matcher = _CellMatcher(corpus)
        assignments = _read_assignments(table, _choose_layout(table, matcher, id_column), matcher)
        selections = _resolve_targets(corpus, table.name, assignments, skip_unknown)
        return apply_assignments(writer, corpus, selections, is_text=True)


class _CellMatcher:
    """Finds the sources that a cell names, and those that have it as a document id."""

    def __init__(self, corpus: Corpus) -> None:
        self.source_names = corpus.catalog.names
        self._lookup = SourceLookup(corpus.catalog)
        self._ids_by_name: dict[str, set[int]] = {}
        self._ids_by_document: dict[str, set[int]] = {}
        index = get_document_index(corpus)
        for row in map(index.rows.__getitem__, index.list_indexes()):
            self._ids_by_document.setdefault(row.id, set()).add(row.source_id)

    def match_document(self, cell: str) -> set[int]:
        return self._ids_by_document.get(cell, set())

    def match_source(self, cell: str) -> set[int]:
        """A glob matches nothing here: each would scan every name, and any title may have a question mark."""
        if cell not in self._ids_by_name:
            self._ids_by_name[cell] = set()
            if cell in self.source_names or not _GLOB_CHARACTER.search(cell):
                with suppress(FileError):  # the cell cannot be a path
                    self._ids_by_name[cell] = {row.source_id for row in self._lookup.match_names(cell)}
        return self._ids_by_name[cell]

    def count_matches(self, column: TableColumn) -> int:
        return sum(bool(self.match_document(cell) or self.match_source(cell)) for cell in column.cells)

    def is_source_column(self, column: TableColumn, ids: TableColumn) -> bool:
        """Return whether `column` names the sources of most of the stored documents in `ids`."""
        matches = [
            not self.match_source(name).isdisjoint(source_ids)
            for name, id in zip(column.cells, ids.cells, strict=True)
            if (source_ids := self.match_document(id))
        ]
        return column is not ids and 2 * sum(matches) > len(matches)


def _choose_layout(table: DelimitedTable, matcher: _CellMatcher, id_column: str | None) -> _Layout:
    columns = [column for column in table.list_columns() if not column.is_unheaded_index]
    by_heading = {column.heading: column for column in columns}
    if "source" in by_heading and "document" in by_heading and id_column in (None, "document"):
        source = by_heading["source"]
        if by_heading.keys() >= set(FIXED_COLUMNS) or source.has_majority(matcher.source_names.__contains__):
            values = [column for column in columns if column.heading not in FIXED_COLUMNS]
            return _Layout(by_heading["document"], source, values)

    candidates = {column.index for column in _list_target_columns(columns, matcher)} if id_column is None else ()
    index = table.choose_column(
        "document ids or sources",
        headings=_TARGET_HEADINGS,
        test=lambda column: column.index in candidates,
        override=id_column,
    ).index
    target = next(column for column in columns if column.index == index)
    # An unheaded first column has R's row names.
    values = [column for column in columns if column is not target and (column.heading or column.index)]
    has_shared_id = any(len(matcher.match_document(cell)) > 1 for cell in target.cells)
    sources = (column for column in values if has_shared_id and matcher.is_source_column(column, target))
    return _Layout(target, next(sources, None), values)


def _list_target_columns(columns: Sequence[TableColumn], matcher: _CellMatcher) -> list[TableColumn]:
    """Return the columns that may hold the targets. A number may equal an id by chance, so it is weak evidence."""
    row_names = [column for column in columns if column.index == 0 and not (column.heading or column.is_numeric)]
    columns = [column for column in columns if column.heading]
    headed = [column for column in columns if any(re.fullmatch(pattern, column.key) for pattern in _TARGET_HEADINGS)]
    weak = [column for column in columns if column.is_numeric and not _ID_HEADING.fullmatch(column.key)]
    has_explicit_heading = any(column.key != "id" for column in headed)
    counts = {
        column: matcher.count_matches(column)
        for column in columns
        if column in headed or not (has_explicit_heading and column in weak)
    }
    max_count = max(counts.values(), default=0)
    if not max_count:  # the targets are globs, row names, or unknown
        return headed or row_names or [column for column in columns if column.index == 0]
    candidates = [column for column, count in counts.items() if 2 * count > max_count or (count and column in headed)]
    id_columns = [column for column in candidates if column not in weak]

    def is_container(column: TableColumn) -> bool:
        """Return whether it names only the sources of the documents that another column lists."""
        has_repeats = len(set(column.cells)) < len(column.cells)
        return not column.has_majority(matcher.match_document) and any(
            (has_repeats or counts[ids] >= counts[column]) and matcher.is_source_column(column, ids)
            for ids in id_columns
        )

    return [column for column in candidates if not is_container(column)]


def _read_assignments(table: DelimitedTable, layout: _Layout, matcher: _CellMatcher) -> dict[Target, _Assignment]:
    """An empty cell assigns nothing. Rows with the same target must agree."""
    assignments: dict[Target, _Assignment] = {}
    for line, cells in table.rows:
        name = cells[layout.target.index]
        source = cells[layout.source.index] if layout.source else ""
        if not (name or source):
            raise ParseError(table.name, line, f"the column {layout.target.label!r} is empty", "invalid_table")
        target = Target(source, name or None) if source else _make_target(name, layout.target, matcher)
        first_line, metadata = assignments.setdefault(target, _Assignment(line, {}))
        for column in layout.values:
            if not (cell := cells[column.index]):
                continue
            if not column.heading:
                cause = f"the value {cell!r} is in a column without a heading"
                raise ParseError(table.name, line, cause, "invalid_table")
            if metadata.setdefault(column.heading.removeprefix(KEY_PREFIX) or column.heading, cell) != cell:
                cause = f"{name or source!r} has a different {column.heading} at line {first_line}"
                raise ParseError(table.name, line, cause, "invalid_table")
    is_export = layout.source and layout.source not in layout.values
    if not (is_export or any(assignment.metadata for assignment in assignments.values())):
        message = f"{table.name} has no metadata: expected a header, a column of files or ids, and a column per key"
        raise FileError(message, path=table.name)
    return assignments


def _make_target(name: str, column: TableColumn, matcher: _CellMatcher) -> Target:
    """The heading decides for a name that is both a document's and a source's."""
    if _ID_HEADING.fullmatch(column.key) and matcher.match_document(name):
        return Target(None, name)
    if re.fullmatch(_SOURCE_HEADING, column.key) and matcher.match_source(name):
        return Target(name)
    return Target(name, is_untyped=True)


def _resolve_targets(
    corpus: Corpus, table_name: str, assignments: dict[Target, _Assignment], skip_unknown: bool
) -> Iterator[tuple[Selection, StoredMetadata]]:
    resolver = TargetResolver(corpus)
    skipped: list[str] = []
    for target, (line, metadata) in assignments.items():
        try:
            selection = resolver.match_target(target) if skip_unknown else resolver.find_target(target)
        except SourceError as error:
            code = "unknown_table_row" if error.code.startswith("unknown") else "ambiguous_table_row"
            values = error.values | {"path": table_name, "line": line}
            raise SourceError(f"{table_name}, line {line}: {error.message}", code, **values) from None
        if selection is None:
            skipped.append(f"{target.document or target.source!r} at line {line}")
        elif metadata:
            yield selection, metadata
    if skipped:
        examples = ", ".join(skipped[:3]) + (", …" if len(skipped) > 3 else "")
        corpus.report_notice(
            f"{table_name}: skipped {len(skipped):,} of {len(assignments):,} rows, which the store lacks: {examples}"
        )
