"""The table reader for small files that people type or save from a spreadsheet."""

from __future__ import annotations

import csv
import itertools
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from typing import Annotated, NamedTuple

from hdstore.errors import FileError, ParseError
from hdstore.limits import MAX_TABLE_BYTES, MAX_TEXT_BYTES
from hdstore.parameters import Parameter, PathLike, publish
from hdstore.readers.archives import NamedStream, iter_streams
from hdstore.readers.decoding import check_encoding, read_chunks
from hdstore.readers.options import Encoding
from hdstore.readers.paths import check_path, translate_read_errors

WHITESPACE = " "  # as a delimiter, any run of whitespace
_DELIMITERS = "\t;,|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\t;,]*', re.IGNORECASE)  # Excel's
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')
_SPACED_CELL = re.compile(r'"(?:[^"]|"")*+"(?!\S)|\S+')
_SAMPLE_LINE_COUNT = 200
_MAX_TITLE_ROWS = 5

TablePath = Annotated[PathLike, Parameter("A text file, which may be compressed, or - for standard input.")]


class TextFile(NamedTuple):
    name: str
    lines: list[str]  # line n is at index n - 1


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped of surrounding whitespace

    @property
    def values(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]

    def get_cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(NamedTuple):
    name: str
    header: list[str]
    rows: list[Row]  # each has a cell for each heading


@publish()
def read_table(path: TablePath, encoding: Encoding = "utf-8") -> Table:
    """Read a delimited table with a header row. Title rows, empty rows and empty trailing columns are dropped."""
    name, lines = read_text_file(path, encoding)
    header, rows = split_header(name, iter_rows(name, lines, detect_delimiter(lines) or "\t"))
    return Table(name, header, list(rows))


def read_text_file(path: PathLike, encoding: str) -> TextFile:
    files = list(iter_text_files(path, encoding))
    if len(files) != 1:
        raise FileError(f"{os.fspath(path)} contains {len(files)} files, but one was expected", path=os.fspath(path))
    return files[0]


def iter_text_files(path: PathLike, encoding: str) -> Iterator[TextFile]:
    """Yield a file, or each member of an archive. The path - is standard input."""
    expanded_path = check_path(path)
    name = os.fsdecode(path)
    check_encoding(encoding)
    if name == "-" and sys.stdin is None:
        raise FileError("standard input is closed")
    with (
        translate_read_errors(name),
        nullcontext(sys.stdin.buffer) if name == "-" else open(expanded_path, "rb") as raw,
    ):
        size = 0
        for member in iter_streams(name, raw):
            if isinstance(member, NamedStream):
                lines: list[str] = []
                for chunk in read_chunks(member.stream.read, member.name, encoding):
                    chunk.check_decoded(member.name)
                    if (size := size + len(chunk.text)) > MAX_TABLE_BYTES:
                        cause = f"the file exceeds the limit of {MAX_TABLE_BYTES:,} bytes for a list or table"
                        raise ParseError(member.name, chunk.line, cause, "input_limit")
                    lines += chunk.split_lines()
                yield TextFile(member.name, lines)


def detect_delimiter(lines: list[str]) -> str | None:
    """Return the delimiter that a `sep=` line declares, or else the first that divides most of the first rows."""
    sample = list(itertools.islice(filter(str.strip, lines), _SAMPLE_LINE_COUNT))
    if sample and (match := _SEPARATOR_LINE.fullmatch(sample[0].strip(" "))):
        return match[1]
    # Quoted cells are masked, because they may contain delimiters and line breaks.
    rows = re.sub(r'(?<![^\n\t;,| ])"(?:[^"\t]|"")*+"(?![^\n\t;,| ])', "x", "\n".join(sample)).split("\n")
    rows = [row for row in rows if row.strip(_DELIMITERS + " ")]
    shares = {delimiter: sum(delimiter in row.strip() for row in rows) / max(len(rows), 1) for delimiter in _DELIMITERS}
    best = max(shares.values())
    return next(delimiter for delimiter in _DELIMITERS if shares[delimiter] >= 0.9 * best) if best >= 0.5 else None


def split_line(line: str, delimiter: str) -> list[str]:
    """Split one line. A quote has a meaning only around a whole cell, since tab-separated files seldom escape any."""
    cells = _SPACED_CELL.findall(line) if delimiter == WHITESPACE else map(str.strip, line.split(delimiter))
    return [match[1].replace('""', '"').strip() if (match := _QUOTED_CELL.fullmatch(cell)) else cell for cell in cells]


def iter_rows(name: str, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Yield the rows that have a value, without any `sep=` line."""
    lines = ("" if _SEPARATOR_LINE.fullmatch(line.strip(" ")) else line for line in lines)
    if delimiter in ("\t", WHITESPACE):
        return (row for row in _iter_line_rows(lines, delimiter) if any(row.cells))
    return (row for row in _iter_csv_rows(name, lines, delimiter) if any(row.cells))


def _iter_line_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """A quoted cell may contain tabs only where the row would otherwise be wider than the one before it."""
    width = 0
    for number, line in enumerate(lines, 1):
        cells = split_line(line, delimiter)
        if delimiter == "\t" and len(cells) > width > 0 and '"' in line:
            with suppress(csv.Error):
                quoted_cells = next(csv.reader([line], delimiter=delimiter, strict=True))
                cells = [cell.strip() for cell in quoted_cells] if len(quoted_cells) == width else cells
        width = len(cells) if any(cells) else width
        yield Row(number, cells)


def _iter_csv_rows(name: str, lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))
    terminated_lines = (line.rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(terminated_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield Row(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise make_table_error(name, line, f"a quoted cell is malformed or never closed ({error})") from None


def split_header(name: str, rows: Iterator[Row]) -> tuple[list[str], Iterator[Row]]:
    """Return the header and the rows below it. Rows with one value above a wider row are titles."""
    first_rows = list(itertools.islice(rows, _MAX_TITLE_ROWS + 1))
    if not first_rows:
        raise make_table_error(name, 1, "the table is empty")
    start = next((index for index, row in enumerate(first_rows) if len(row.values) > 1), 0)
    header_line, header = first_rows[start]
    while not header[-1]:
        header.pop()
    for heading, count in Counter(filter(None, header)).items():
        if count > 1:
            raise make_table_error(name, header_line, f"the header has {count} columns named {heading!r}")

    def fit_row(row: Row) -> Row:
        if any(row.cells[len(header) :]):
            raise make_table_error(name, row.line, f"the row has more cells than the header's {len(header)}")
        return Row(row.line, list(map(row.get_cell, range(len(header)))))

    return header, map(fit_row, itertools.chain(first_rows[start + 1 :], rows))


def make_table_error(name: str, line: int, cause: str) -> ParseError:
    return ParseError(name, line, cause, "invalid_table")
