"""Reads word lists, such as stop words, and batches of analogy questions."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from hdstore.parameters import Encoding, publish
from hdstore.readers.delimited import (
    WHITESPACE,
    TablePath,
    TableRow,
    TextFile,
    detect_delimiter,
    iter_rows,
    make_table_error,
    read_text_file,
    split_loose_row,
)
from hdstore.readers.tables import find_header, normalize_heading, parse_numeric_cell
from hdstore.readers.word_tables import WordTable, has_known_headings, has_word_heading, is_tag_column, parse_word_table

_HASH_COMMENT = re.compile(r'(?:^"?|[\s;,])#(?:[# ].*|\S+ .*)')
_LIST_HEADING = re.compile(r"stop ?words?")
_MIN_WRAPPED_WORDS_PER_LINE = 2.5  # below this mean, a line is one entry, which may be a phrase
_FULLWIDTH_SEPARATOR = re.compile(r"(?<=\w)[，、；]")
_ATTACHED_COUNT = re.compile(r"(?<=[^\W\d])( ?[:=] ?\d+| \(\d+\))\s*$")
_BAR_COMMENT = re.compile(r"\|.*")  # Snowball's


@publish()
def read_questions(path: TablePath, encoding: Encoding = "utf-8") -> list[tuple[int, list[str]]]:
    """Return each question's line number and three words. A fourth word, as in published sets, is ignored."""
    name, lines = read_text_file(path, encoding)
    lines = [re.sub(r"(\S)\s*:\s*([^\s:]+)\s*::\s*([^\s:]+)(\s*:.*)?", r"\1 \2 \3", line) for line in lines]
    table = parse_word_table(TextFile(name, lines))
    columns = table.choose_word_columns(4)[:3]
    has_other_columns = len(columns) >= 2 and (table.header or len(table.columns) > min(len(table.text_columns), 4))
    has_other_columns = has_other_columns and (
        len(columns) == 3 or (len(table.rows) > 1 and table.columns[0].is_row_index)
    )
    questions = []
    for row in table.rows:
        if has_other_columns and (table.delimiter != WHITESPACE or len(row.cells) >= len(table.columns) - 1):
            words = [cell for cell in (row.get_cell(column.index) for column in columns) if cell]
        else:
            words = split_loose_row(row)
        if len(words) not in (0, 3, 4):
            raise make_table_error(name, row.line, f"expected three words, found {len(words)}")
        if words:
            questions.append((row.line, words[:3]))
    return questions


@publish()
def read_word_list(path: TablePath, encoding: Encoding = "utf-8") -> list[str]:
    """Read one word a line, several words a line, a JSON array, or the word column of a table."""
    name, lines = read_text_file(path, encoding)
    with suppress(ValueError, RecursionError):
        if isinstance(array := json.loads("\n".join(lines)), list) and all(isinstance(word, str) for word in array):
            return array
    lines = [_FULLWIDTH_SEPARATOR.sub(",", _ATTACHED_COUNT.sub("", line)) for line in _remove_comments(lines)]
    words = []
    for line, entries in _list_entries(TextFile(name, lines)):
        for entry in entries:
            if re.search(r"\s|\w[;|]\w|^[\[{]\W*\w", entry) and f'"{entry}"' not in lines[line - 1]:
                cause = f"{entry!r} is not one word; remove it, or put it in double quotes if it is one token"
                raise make_table_error(name, line, cause)
            words.append(entry)
    return words


def _remove_comments(lines: list[str]) -> list[str]:
    """A line with only # or | is a word, unless the file uses that character for comments."""
    if any(map(_HASH_COMMENT.search, lines)):
        lines = ["" if line.strip() == "#" else _HASH_COMMENT.sub("", line) for line in lines]
    heads = [line.partition("|")[0].strip() for line in lines if "|" in line and line.strip() != "|"]
    is_one_row = sum(bool(line.strip()) for line in lines) == 1 and "".join(lines).count("|") > 1
    if not is_one_row and 2 * sum(parse_numeric_cell(head) is None for head in heads) > len(heads):
        lines = [_BAR_COMMENT.sub("", line) for line in lines]
    return lines


def _list_entries(file: TextFile) -> list[TableRow]:
    whole_lines = [
        TableRow(number, [_unquote_entry(line.strip())]) for number, line in enumerate(file.lines, 1) if line.strip()
    ]
    word_counts = [len(line.split()) for line in file.lines if line.strip()]
    delimiter = detect_delimiter(file.lines)
    if not delimiter and 2 * word_counts.count(1) >= len(word_counts):
        return _remove_header(whole_lines)
    table = parse_word_table(file, delimiter or WHITESPACE, has_markup=False)
    if len(whole_lines) > 1 and _has_one_word_column(table):
        for row in table.rows:
            if not delimiter and len(row.cells) > len(table.columns):
                raise make_table_error(file.name, row.line, f"{' '.join(row.cells)!r} is not one word and its count")
        column = table.choose_word_columns(1)[0].index
        return _remove_header([TableRow(row.line, [row.cells[column]]) for row in table.rows if row.get_cell(column)])
    if not delimiter and len(whole_lines) > 1 and sum(word_counts) < _MIN_WRAPPED_WORDS_PER_LINE * len(word_counts):
        return whole_lines
    rows = iter_rows(file.name, file.lines, delimiter or WHITESPACE)
    return _remove_header([TableRow(row.line, list(map(_unquote_entry, row.values))) for row in rows])


def _has_one_word_column(table: WordTable) -> bool:
    """Whether the other columns have counts, tags or notes, as opposed to more words."""
    columns = table.text_columns
    if table.header and has_known_headings(table.header):
        return sum(has_word_heading(column) for column in columns) == 1
    if len(columns) not in (1, 2):
        return False
    if len(columns) < len(table.columns):
        return True
    has_notes = table.delimiter == "\t" or is_tag_column(columns[-1]) or any(" " in cell for cell in columns[-1].cells)
    return table.delimiter != WHITESPACE and has_notes


def _unquote_entry(entry: str) -> str:
    match = re.fullmatch(r""""(.+)"|'(.+)'""", entry)
    return (match[2] or match[1].replace('""', '"')) if match else entry


def _remove_header(rows: list[TableRow]) -> list[TableRow]:
    """Only a heading such as "stop words" is recognized, since any other may be an entry."""

    def has_list_heading(row: TableRow) -> bool:
        return bool(_LIST_HEADING.fullmatch(normalize_heading(row.cells[0])))

    first_column = [TableRow(row.line, row.cells[:1]) for row in rows[:1]]
    start, _ = find_header(first_column, WHITESPACE, has_list_heading)
    return rows[start:]
