"""Tables of words, whose header is optional: identifies each column by its heading, or else by its values."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import multimode

from hdstore.readers.tables import WHITESPACE, Row, TextFile, detect_delimiter, iter_rows, split_line

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?%?")
_WORD_HEADING = re.compile(
    r"(?:word|term|token|lemma|form|sent|sentence|concept|stop ?word|w)s? ?(\d|[a-d]|one|two|three|four)?"
    r"|(first|second|third|fourth)(?: word)?|([a-d])|source|target|answer|expected"
)
_ORDINALS = [
    "1",
    "a",
    "one",
    "first",
    "2",
    "b",
    "two",
    "second",
    "3",
    "c",
    "three",
    "third",
    "4",
    "d",
    "four",
    "fourth",
]
_INDEX_HEADING = re.compile(r"((pair|row|item|question) ?)?(id|index|idx|no|nr|number|rank)|row|item|pair|unnamed 0")
_SECTION_HEADING = re.compile(r"section|(sub)?category|relation|type|group|code")
_OTHER_HEADING = re.compile(r"pos ?\d?|tag|notes?|comments?|count|freq(uency)?|score|rating|sim(ilarity)?|mean")
_TAG = re.compile(r"[A-Z]{1,5}|noun|verb|adj(ective)?|adv(erb)?")
_MAX_HEADER_ROWS = 6
_MAX_CATEGORIES = 50
_MAX_COLUMNS = 1_000  # later ones are not classified
_SAMPLE_ROW_COUNT = 2_000


def parse_number(cell: str) -> float | None:
    return float(cell.replace(",", ".").rstrip("%")) if _NUMBER.fullmatch(cell) else None


def normalize_heading(cell: str) -> str:
    return re.sub(r"[\W_]+", " ", cell.lower()).strip()


def is_header(row: Row) -> bool:
    """Whether every value is a distinct known heading, or two are numbered word headings."""
    patterns = _WORD_HEADING, _INDEX_HEADING, _SECTION_HEADING, _OTHER_HEADING
    headings = list(map(normalize_heading, row.values))
    known = [heading for heading in headings if any(pattern.fullmatch(heading) for pattern in patterns)]
    if len(known) < 2 or len(set(known)) < len(known):
        return False
    return len(known) == len(headings) or sum(bool(re.search(r"(word|w) ?\d", heading)) for heading in known) >= 2


@dataclass
class Column:
    index: int
    heading: str  # as written; empty without a header
    cells: list[str]  # a sample

    @cached_property
    def key(self) -> str:
        return normalize_heading(self.heading)

    @property
    def has_word_heading(self) -> bool:
        return bool(_WORD_HEADING.fullmatch(self.key))

    @cached_property
    def is_numeric(self) -> bool:
        cells = [cell for cell in self.cells if cell]
        return 2 * sum(parse_number(cell) is not None for cell in cells) > len(cells)

    @cached_property
    def is_row_index(self) -> bool:
        """Whether the heading says so, or the values are integers that increase, in a later column by steps of 1."""
        if self.key:
            return bool(_INDEX_HEADING.fullmatch(self.key))
        if not all(re.fullmatch(r"\d{1,9}[.)]?", cell) for cell in self.cells):
            return False
        numbers = [int(cell.rstrip(".)")) for cell in self.cells]
        steps = {second - first for first, second in itertools.pairwise(numbers)}
        return min(steps, default=1) > 0 if self.index == 0 else steps == {1} and numbers[0] <= 1

    @cached_property
    def is_category(self) -> bool:
        if self.key:
            return bool(_SECTION_HEADING.fullmatch(self.key))
        return not self.is_numeric and len(set(self.cells)) <= min(len(self.cells) / 2, _MAX_CATEGORIES)

    @cached_property
    def is_word_like(self) -> bool:
        """False for notes, identifiers, tags and separators."""
        return self._is_mostly(lambda cell: len(cell) > 1 and not re.search(r"[\s\d]|^\W+$", cell))

    @cached_property
    def is_tag(self) -> bool:
        return self._is_mostly(_TAG.fullmatch)

    @cached_property
    def word_rank(self) -> tuple[bool, ...]:
        """A sort key that puts the columns most likely to contain words first."""
        return not self.has_word_heading, not self.is_word_like, self.is_tag, self.is_category

    @cached_property
    def ordinal(self) -> int | None:
        """The position that a heading such as "word2" or "b" states, from 0."""
        match = _WORD_HEADING.fullmatch(self.key)
        name = match[match.lastindex] if match and match.lastindex else None
        return _ORDINALS.index(name) // 4 if name in _ORDINALS else None

    def _is_mostly(self, predicate: Callable[[str], object]) -> bool:
        return 2 * sum(bool(predicate(cell)) for cell in self.cells) > len(self.cells)


@dataclass
class WordTable:
    name: str
    delimiter: str
    rows: list[Row]  # without comments, titles and the header
    header: Row | None
    section_lines: dict[int, str]  # the `: name` lines, by line number

    @cached_property
    def columns(self) -> list[Column]:
        """The columns that most rows have."""
        sample = self.rows[:: len(self.rows) // _SAMPLE_ROW_COUNT + 1]
        width = min(max(multimode(len(row.cells) for row in sample), default=0), _MAX_COLUMNS)
        header = self.header or Row(0, [])
        columns = (Column(i, header.get_cell(i), [row.get_cell(i) for row in sample]) for i in range(width))
        return [column for column in columns if any(column.cells)]

    @property
    def text_columns(self) -> list[Column]:
        return [column for column in self.columns if not column.is_numeric and not column.is_row_index]

    def select_word_columns(self, count: int) -> list[Column]:
        """Return up to `count` columns, in the order that their headings state, or else from left to right."""
        columns = sorted(self.text_columns, key=lambda column: column.word_rank)[:count]
        if len({column.ordinal for column in columns}) == len(columns):
            return sorted(columns, key=lambda column: count if column.ordinal is None else column.ordinal)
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
    table = WordTable(file.name, delimiter, list(iter_rows(file.name, lines, delimiter)), None, section_lines)
    start, header = _find_data_start(table)
    rows = table.rows[start:]
    if rows and not header and (comment := comments.get(rows[0].line - 1)):
        cells = split_line(comment, delimiter)
        cells = cells[1:] if cells[0] == "#" and len(cells) > len(rows[0].cells) else cells
        header = Row(0, cells) if len(cells) == len(rows[0].cells) and is_header(Row(0, cells)) else None
    if rows and header and delimiter == WHITESPACE and len(header.cells) != len(rows[0].cells):
        header = None  # headings with spaces cannot be matched to columns
    return WordTable(file.name, delimiter, rows, header, section_lines)


def _find_data_start(table: WordTable) -> tuple[int, Row | None]:
    """Return the index of the first data row, and the header if there is one."""
    first_rows = table.rows[:_MAX_HEADER_ROWS]
    data = WordTable(table.name, table.delimiter, table.rows[min(len(first_rows), len(table.rows) // 2) :], None, {})
    numeric_columns = [column.index for column in data.columns if column.is_numeric]
    width = len(data.columns)
    first_section_line = min(table.section_lines, default=0)
    start = 0
    header = None
    for index, row in enumerate(first_rows):
        numeric_cells = [row.get_cell(column) for column in numeric_columns]
        if is_header(row) and all(len(title.values) < len(row.values) for title in first_rows[start:index]):
            return index + 1, row
        if index > start or index == len(table.rows) - 1:
            continue
        is_title = len(row.values) == 1 < width and table.delimiter != WHITESPACE and len(row.cells) > 1
        if is_title or (row.line < first_section_line and len(row.values) != width):
            start += 1
        elif numeric_cells and _is_label_row(row, numeric_cells):
            start = start + 1
            header = row if len(row.values) >= width - 1 > 1 else header
        elif len(row.values) == 1 < width and not _is_other_delimiter_row(row, width):
            start += 1
    return start, header


def _is_label_row(row: Row, numeric_cells: list[str]) -> bool:
    """Whether a row at the top is a title or header: a numeric column has a label in it, or the row has one value."""
    labels = [cell for cell in numeric_cells if re.match(r"[^\W\d]", cell)]
    return len(row.values) == 1 or any(normalize_heading(cell) not in ("n a", "na", "nan", "null") for cell in labels)


def _is_other_delimiter_row(row: Row, width: int) -> bool:
    return len(split_loose_row(row)) == width


def split_loose_row(row: Row) -> list[str]:
    """Return the values of a row that may have been typed with another delimiter than the rest of its file."""
    if len(row.values) != 1:
        return row.values
    return [cell for cell in split_line(row.values[0], detect_delimiter(row.values) or WHITESPACE) if cell]
