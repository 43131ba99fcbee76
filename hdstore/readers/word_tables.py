"""Tables of words, whose header is optional: identifies each column by its heading, or else by its values."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from hdstore.readers.delimited import WHITESPACE, TableRow, TextFile, detect_delimiter, iter_rows, split_line
from hdstore.readers.tables import (
    INDEX_HEADING,
    TableColumn,
    find_header,
    normalize_heading,
    rank_columns,
    sample_columns,
)

_WORD_HEADING = re.compile(
    r"(?:word|term|token|lemma|form|sent|sentence|concept|stop ?word|w)s? ?(\d|[a-d]|one|two|three|four)?"
    r"|(first|second|third|fourth)(?: word)?|([a-d])|source|target|answer|expected"
)
_ORDINALS = ("1|a|one|first", "2|b|two|second", "3|c|three|third", "4|d|four|fourth")
_SECTION_HEADING = re.compile(r"section|(sub)?category|relation|type|group|code")
_OTHER_HEADING = re.compile(r"pos ?\d?|tag|notes?|comments?|count|freq(uency)?|score|rating|sim(ilarity)?|mean")
_TAG = re.compile(r"[A-Z]{1,5}|noun|verb|adj(ective)?|adv(erb)?")
_MAX_CATEGORIES = 50


def has_known_headings(row: TableRow) -> bool:
    """Whether every value is a distinct known heading, or the row has a, b and c, or two numbered word headings."""
    patterns = (_WORD_HEADING, INDEX_HEADING, _SECTION_HEADING, _OTHER_HEADING)
    headings = list(map(normalize_heading, row.values))
    known = [heading for heading in headings if any(pattern.fullmatch(heading) for pattern in patterns)]
    if len(known) < 2 or len(set(known)) < len(known):
        return False
    numbered_count = sum(bool(re.search(r"(word|w) ?\d", heading)) for heading in known)
    return len(known) == len(headings) or numbered_count >= 2 or {"a", "b", "c"} <= set(known)


def has_word_heading(column: TableColumn) -> bool:
    return bool(_WORD_HEADING.fullmatch(column.key))


def is_category_column(column: TableColumn) -> bool:
    if column.key:
        return bool(_SECTION_HEADING.fullmatch(column.key))
    return not column.is_numeric and len(set(column.cells)) <= min(len(column.cells) / 2, _MAX_CATEGORIES)


def is_word_column(column: TableColumn) -> bool:
    """False for notes, identifiers, tags and separators."""
    return column.has_majority(lambda cell: len(cell) > 1 and not re.search(r"[\s\d]|^\W+$", cell))


def is_tag_column(column: TableColumn) -> bool:
    return column.has_majority(_TAG.fullmatch)


def parse_ordinal(column: TableColumn) -> int | None:
    """Return the position that a heading such as "word2" or "b" states, from 0."""
    match = _WORD_HEADING.fullmatch(column.key)
    name = match[match.lastindex] if match and match.lastindex else ""
    return next((index for index, pattern in enumerate(_ORDINALS) if re.fullmatch(pattern, name)), None)


@dataclass
class WordTable:
    name: str
    delimiter: str
    rows: list[TableRow]  # without comments, titles and the header
    header: TableRow | None
    section_lines: dict[int, str]  # the `: name` lines, by line number

    @cached_property
    def columns(self) -> list[TableColumn]:
        return sample_columns(self.rows, self.header)

    @property
    def text_columns(self) -> list[TableColumn]:
        return [column for column in self.columns if not column.is_numeric and not column.is_row_index]

    def choose_word_columns(self, count: int) -> list[TableColumn]:
        """Return up to `count` columns, in the order that their headings state, or else from left to right."""
        preferences = [
            is_word_column,
            lambda column: not is_tag_column(column),
            lambda column: not is_category_column(column),
        ]
        columns = rank_columns(self.text_columns, [_WORD_HEADING.pattern], preferences)[:count]
        ordinals = {column: count if (ordinal := parse_ordinal(column)) is None else ordinal for column in columns}
        if len(set(ordinals.values())) == len(columns):
            return sorted(columns, key=ordinals.__getitem__)
        return sorted(columns, key=lambda column: column.index)


def parse_word_table(file: TextFile, delimiter: str | None = None, has_markup: bool = True) -> WordTable:
    """Separate the data rows from titles, the header and, with `has_markup`, `#` comments and `: section` lines."""
    lines = list(file.lines)
    comments = {}
    section_lines = {}
    for index, line in enumerate(lines if has_markup else []):
        content = line.lstrip('\t;, "')
        if re.match(r":[\t;, ]", content):
            section_lines[index + 1] = " ".join(re.findall(r'[^\t;," ]+', content[1:]))
            lines[index] = ""
        elif content.startswith("#"):
            comments[index + 1] = line
            lines[index] = ""
    delimiter = delimiter or detect_delimiter(lines) or WHITESPACE
    rows = list(iter_rows(file.name, lines, delimiter))
    start, header = find_header(rows, delimiter, has_known_headings, title_end_line=min(section_lines, default=0))
    rows = rows[start:]
    if rows and not header and (comment := comments.get(rows[0].line - 1)):
        cells = split_line(comment, delimiter)
        cells = cells[1:] if cells[0] == "#" and len(cells) > len(rows[0].cells) else cells
        commented_row = TableRow(rows[0].line - 1, cells)
        if len(cells) == len(rows[0].cells) and has_known_headings(commented_row):
            header = commented_row
    if rows and header and delimiter == WHITESPACE and len(header.cells) != len(rows[0].cells):
        header = None  # headings with spaces cannot be matched to columns
    return WordTable(file.name, delimiter, rows, header, section_lines)
