"""The header rule and the column chooser, which every reader of a table uses."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import multimode
from typing import Annotated, NamedTuple

from hdstore.errors import FileError
from hdstore.parameters import Encoding, Parameter, Strings, list_strings, publish
from hdstore.readers.delimited import (
    WHITESPACE,
    TablePath,
    TableRow,
    detect_delimiter,
    iter_rows,
    make_table_error,
    read_text_file,
    split_loose_row,
)

INDEX_HEADING = re.compile(r"((pair|row|item|question) ?)?(id|index|idx|no|nr|number|rank)|row|item|pair|unnamed 0")
# An empty heading, or a name that pandas, Arrow or readr gives to an unheaded index column.
PLACEHOLDER_HEADING = re.compile(r"|Unnamed: 0(\.\d+)*|__index_level_\d+__|\.\.\.1")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?%?")
_ROW_NUMBER = re.compile(r"\d{1,9}[.)]?")
_MISSING_VALUES = ("n a", "na", "nan", "null")  # normalized like headings
_MAX_HEADER_ROWS = 6  # the titles and the header
_MAX_COLUMNS = 1_000  # later ones are not classified
_SAMPLE_ROW_COUNT = 2_000


def parse_numeric_cell(cell: str) -> float | None:
    return float(cell.replace(",", ".").rstrip("%")) if _NUMBER.fullmatch(cell) else None


def normalize_heading(cell: str) -> str:
    return re.sub(r"[\W_]+", " ", cell.lower()).strip()


@dataclass(eq=False)
class TableColumn:
    index: int
    heading: str | None  # as written; None if the table has no header
    cells: list[str]

    @property
    def label(self) -> str:
        """The name of the column in messages and reports."""
        return self.heading or f"column {self.index + 1}"

    @cached_property
    def key(self) -> str:
        return normalize_heading(self.heading or "")

    @cached_property
    def is_numeric(self) -> bool:
        cells = [cell for cell in self.cells if cell]
        return 2 * sum(parse_numeric_cell(cell) is not None for cell in cells) > len(cells)

    @cached_property
    def is_unheaded_index(self) -> bool:
        """Whether it has the row numbers that R and pandas write: integers in any order, under an empty heading."""
        if self.heading is None or not PLACEHOLDER_HEADING.fullmatch(self.heading):
            return False
        return (self.index == 0 or bool(self.heading)) and all(map(_ROW_NUMBER.fullmatch, self.cells))

    @cached_property
    def is_row_index(self) -> bool:
        """Whether the heading says so, or the values are integers that increase, in a later column by steps of 1."""
        if self.is_unheaded_index:
            return True
        if self.key:
            return bool(INDEX_HEADING.fullmatch(self.key))
        if not all(map(_ROW_NUMBER.fullmatch, self.cells)):
            return False
        numbers = [int(cell.rstrip(".)")) for cell in self.cells]
        steps = {second - first for first, second in itertools.pairwise(numbers)}
        return min(steps, default=1) > 0 if self.index == 0 else steps == {1} and numbers[0] <= 1

    def has_majority(self, predicate: Callable[[str], object]) -> bool:
        """Return whether `predicate` is true of more than half of the cells."""
        return 2 * sum(bool(predicate(cell)) for cell in self.cells) > len(self.cells)


ColumnTest = Callable[[TableColumn], bool]


class DelimitedTable(NamedTuple):
    """The result of `read_table`."""

    name: str
    header: list[str]
    rows: list[TableRow]  # each has a cell for each heading

    def list_columns(self) -> list[TableColumn]:
        """Return the columns that have a heading or a value, with all their cells."""
        columns = (
            TableColumn(index, heading, [row.cells[index] for row in self.rows])
            for index, heading in enumerate(self.header)
        )
        return [column for column in columns if column.heading or any(column.cells)]

    def choose_column(
        self, purpose: str, *, headings: Sequence[str] = (), test: ColumnTest | None = None, override: str | None = None
    ) -> TableColumn:
        """Return one column, as `choose_column` does."""
        return choose_column(self.name, self.list_columns(), purpose, headings=headings, test=test, override=override)


@publish()
def read_table(
    path: TablePath,
    encoding: Encoding = "utf-8",
    *,
    headings: Annotated[Strings, Parameter("Headings that distinguish the header from narrower rows above it.")] = (),
) -> DelimitedTable:
    """Read a delimited table with a header row. Title rows, empty rows and empty trailing columns are dropped."""
    name, lines = read_text_file(path, encoding)
    header, rows = split_header(name, lines, detect_delimiter(lines) or "\t", list_strings("headings", headings))
    return DelimitedTable(name, header, list(rows))


def sample_columns(rows: Sequence[TableRow], header: TableRow | None = None) -> list[TableColumn]:
    """Return the non-empty columns that most rows have, each with a sample of its cells."""
    sample = rows[:: len(rows) // _SAMPLE_ROW_COUNT + 1]
    width = min(max(multimode(len(row.cells) for row in sample), default=0), _MAX_COLUMNS)
    columns = (
        TableColumn(index, header.get_cell(index) if header else None, [row.get_cell(index) for row in sample])
        for index in range(width)
    )
    return [column for column in columns if any(column.cells)]


def find_header(
    rows: Sequence[TableRow],
    delimiter: str,
    has_headings: Callable[[TableRow], bool],
    *,
    is_required: bool = False,
    title_end_line: int = 0,
) -> tuple[int, TableRow | None]:
    """Return the index of the first data row, and the header if there is one.

    Leading rows with one value are titles, as are rows of another width than the data before `title_end_line`.
    The header is the first row that `has_headings` accepts, if it has more values than each other row above it.
    Otherwise it is the row after the titles, if `is_required` is set, or that row has a label above a numeric column
    or an empty cell above row numbers.
    """
    first_rows = rows[:_MAX_HEADER_ROWS]
    columns = sample_columns(rows[min(len(first_rows), len(rows) // 2) :])
    numeric_indexes = [column.index for column in columns if column.is_numeric] if len(columns) > 1 else []
    has_wide_row = any(len(row.values) > 1 for row in first_rows)

    def has_unheaded_first_column(row: TableRow) -> bool:
        if len(columns) < 2 or columns[0].index or row.cells[0]:
            return False
        return (is_required or columns[0].is_row_index) and all(row.get_cell(column.index) for column in columns[1:])

    def is_title(row: TableRow) -> bool:
        if row.line < title_end_line and len(row.values) != len(columns):
            return True
        if len(row.values) > 1 or is_required:
            return len(row.values) == 1 and has_wide_row
        is_padded = len(row.cells) > 1 and delimiter != WHITESPACE
        is_data = not (is_padded or numeric_indexes) and len(split_loose_row(row)) == len(columns)
        return len(columns) > 1 and not is_data

    start = 0
    header = None
    for index, row in enumerate(first_rows):
        is_candidate = index == start < len(rows) - 1
        if is_candidate and not header and has_unheaded_first_column(row):
            return index + 1, row
        if is_candidate and is_title(row):
            start += 1
        elif has_headings(row) and all(len(above.values) < len(row.values) for above in first_rows[start:index]):
            return index + 1, row
        elif is_candidate and not is_required and any(_is_label(row.get_cell(column)) for column in numeric_indexes):
            start += 1
            if len(row.values) >= len(columns) - 1 > 1:
                header = row
    return (start + 1, rows[start]) if is_required else (start, header)


def _is_label(cell: str) -> bool:
    return bool(re.match(r"[^\W\d]", cell)) and normalize_heading(cell) not in _MISSING_VALUES


def split_header(
    name: str, lines: Iterable[str], delimiter: str, headings: Sequence[str]
) -> tuple[list[str], Iterator[TableRow]]:
    """Return the header of a table that must have one, and the rows below it, each with a cell for each heading."""
    rows = iter_rows(name, lines, delimiter)
    first_rows = list(itertools.islice(rows, 2 * _MAX_HEADER_ROWS))
    if not first_rows:
        raise make_table_error(name, 1, "the table is empty")

    def has_headings(row: TableRow) -> bool:
        return any(match_heading(row.cells, heading) for heading in headings)

    start, header_row = find_header(first_rows, delimiter, has_headings, is_required=True)
    assert header_row
    header = header_row.cells
    while not header[-1]:
        header.pop()
    for heading, count in Counter(filter(None, header)).items():
        if count > 1:
            raise make_table_error(name, header_row.line, f"the header has {count} columns named {heading!r}")

    def pad_row(row: TableRow) -> TableRow:
        if any(row.cells[len(header) :]):
            raise make_table_error(name, row.line, f"the row has more cells than the header's {len(header)}")
        return TableRow(row.line, list(map(row.get_cell, range(len(header)))))

    return header, map(pad_row, itertools.chain(first_rows[start:], rows))


def match_heading(headings: Iterable[str], expected: str) -> str | None:
    """Return the heading that equals `expected`, or else the first that differs from it only in case."""
    matches = [heading for heading in headings if heading.lower() == expected.lower()]
    return expected if expected in matches else next(iter(matches), None)


def rank_columns(
    columns: Iterable[TableColumn], headings: Sequence[str] = (), preferences: Sequence[ColumnTest] = ()
) -> list[TableColumn]:
    """Return `columns` without any unheaded index, best first.

    The order is by the first of the regular expressions `headings` that matches a column's whole `key`, then by each
    of `preferences` in turn, then from left to right.
    """

    def get_sort_key(column: TableColumn) -> list[int]:
        return [_get_heading_rank(column, headings), *(not prefers(column) for prefers in preferences), column.index]

    return sorted((column for column in columns if not column.is_unheaded_index), key=get_sort_key)


def _get_heading_rank(column: TableColumn, headings: Sequence[str]) -> int:
    return next((rank for rank, pattern in enumerate(headings) if re.fullmatch(pattern, column.key)), len(headings))


def choose_column(
    name: str,
    columns: Sequence[TableColumn],
    purpose: str,
    *,
    headings: Sequence[str] = (),
    preferences: Sequence[ColumnTest] = (),
    test: ColumnTest | None = None,
    override: str | None = None,
) -> TableColumn:
    """Return the column whose heading is `override`, or else the first of `rank_columns`.

    With `test`, the column must pass it, and only `headings` may decide among several that do. `name` is the file's,
    and `purpose` is a noun phrase for the column's content; both are for errors, whose `candidates` are labels.
    """
    ranked = rank_columns(columns, headings, preferences)
    labels = [column.label for column in ranked]
    if override is None:
        candidates = list(filter(test, ranked))
    else:
        label = match_heading(labels, override)
        candidates = [column for column in ranked if column.label == label]
    if not candidates:
        subject = f"of {purpose}" if override is None else repr(override)
        message = f"{name} has no column {subject}; its columns are {_format_labels(labels)}"
        raise FileError(message, "missing_column", path=name, candidates=labels)
    best_rank = _get_heading_rank(candidates[0], headings)
    tied = [column.label for column in candidates if _get_heading_rank(column, headings) == best_rank]
    if test and len(tied) > 1:
        message = f"{name} has {len(tied)} columns of {purpose}: {_format_labels(tied)}"
        raise FileError(message, "ambiguous_column", path=name, candidates=tied)
    return candidates[0]


def _format_labels(labels: Sequence[str]) -> str:
    return ", ".join(map(repr, labels[:20]))
