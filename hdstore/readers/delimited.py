"""Splits small text files, typed or exported from a spreadsheet, into rows of cells."""

from __future__ import annotations

import csv
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from typing import Annotated, NamedTuple

from hdstore.errors import FileError, ParseError
from hdstore.limits import MAX_TABLE_BYTES, MAX_TEXT_BYTES
from hdstore.parameters import Parameter, PathLike
from hdstore.readers.archives import NamedStream, iter_streams
from hdstore.readers.decoding import check_encoding, read_chunks
from hdstore.readers.paths import check_path, translate_read_errors

WHITESPACE = " "  # as a delimiter, any run of whitespace
_DELIMITERS = "\t;,|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\t;,]*', re.IGNORECASE)  # Excel's
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')
_SPACED_CELL = re.compile(r'"(?:[^"]|"")*+"(?!\S)|\S+')
_SAMPLE_LINE_COUNT = 200
_HEADING_LINE_COUNT = 10

TablePath = Annotated[PathLike, Parameter("A text file, which may be compressed, or - for standard input.")]


class TextFile(NamedTuple):
    name: str
    lines: list[str]  # line n is at index n - 1


class TableRow(NamedTuple):
    line: int
    cells: list[str]  # stripped of surrounding whitespace

    @property
    def values(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]

    def get_cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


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


def find_heading_delimiter(lines: list[str], heading: str) -> str | None:
    """Return the delimiter beside `heading` in the first lines. It suits tables of prose, whose cells have commas."""
    for line in lines[:_HEADING_LINE_COUNT]:
        for delimiter in _DELIMITERS:
            if delimiter in line and heading.lower() in split_line(line.lower(), delimiter):
                return delimiter
    return None


def split_line(line: str, delimiter: str) -> list[str]:
    """Split one line. A quote has a meaning only around a whole cell, since tab-separated files seldom escape any."""
    cells = _SPACED_CELL.findall(line) if delimiter == WHITESPACE else map(str.strip, line.split(delimiter))
    return [match[1].replace('""', '"').strip() if (match := _QUOTED_CELL.fullmatch(cell)) else cell for cell in cells]


def split_loose_row(row: TableRow) -> list[str]:
    """Return the values of a row that may have been typed with another delimiter than the rest of its file."""
    if len(row.values) != 1:
        return row.values
    return [cell for cell in split_line(row.values[0], detect_delimiter(row.values) or WHITESPACE) if cell]


def iter_rows(name: str, lines: Iterable[str], delimiter: str) -> Iterator[TableRow]:
    """Yield the rows that have a value, without any `sep=` line."""
    lines = ("" if _SEPARATOR_LINE.fullmatch(line.strip(" ")) else line for line in lines)
    if delimiter in ("\t", WHITESPACE):
        return (row for row in _iter_line_rows(lines, delimiter) if any(row.cells))
    return (row for row in _iter_csv_rows(name, lines, delimiter) if any(row.cells))


def _iter_line_rows(lines: Iterable[str], delimiter: str) -> Iterator[TableRow]:
    """A quoted cell may contain tabs only where the row would otherwise be wider than the one before it."""
    width = 0
    for number, line in enumerate(lines, 1):
        cells = split_line(line, delimiter)
        if delimiter == "\t" and len(cells) > width > 0 and '"' in line:
            with suppress(csv.Error):
                quoted_cells = next(csv.reader([line], delimiter=delimiter, strict=True))
                cells = [cell.strip() for cell in quoted_cells] if len(quoted_cells) == width else cells
        width = len(cells) if any(cells) else width
        yield TableRow(number, cells)


def _iter_csv_rows(name: str, lines: Iterable[str], delimiter: str) -> Iterator[TableRow]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_BYTES))
    terminated_lines = (line.rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(terminated_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield TableRow(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error as error:
        raise make_table_error(name, line, f"a quoted cell is malformed or never closed ({error})") from None


def make_table_error(name: str, line: int, cause: str) -> ParseError:
    return ParseError(name, line, cause, "invalid_table")
