"""Reads published test sets: rated word pairs, analogy questions (Google's), and related word pairs (BATS)."""

from __future__ import annotations

import bisect
import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from hdstore.errors import FileError
from hdstore.limits import MAX_QUESTIONS
from hdstore.parameters import PathLike
from hdstore.readers.delimited import WHITESPACE, TextFile, iter_text_files, make_table_error, split_loose_row
from hdstore.readers.formats import is_documentation_file
from hdstore.readers.paths import InputFile, check_path, find_input_files
from hdstore.readers.rated_pairs import list_rating_candidates, parse_rated_pairs
from hdstore.readers.word_tables import WordTable, is_category_column, is_word_column, parse_ordinal, parse_word_table


class Question(NamedTuple):
    """`a` is to `b` as `c` is to any of `answers`."""

    a: str
    b: str
    c: str
    answers: tuple[str, ...]


@dataclass
class TestSet:
    """Either rated `pairs`, or `sections` of questions. Questions outside any section are under the name ""."""

    __test__ = False  # not a pytest class

    name: str
    pairs: list[tuple[str, str, float]] = field(default_factory=list)
    rating_column: str | None = None
    sections: dict[str, list[Question]] = field(default_factory=dict)


def read_test_set(path: PathLike, encoding: str = "utf-8") -> TestSet:
    """Read one file, or a directory or archive in which each file is a section of questions."""
    files = _list_files(path, encoding)
    test_set = TestSet(os.fsdecode(path))
    for file in files:
        table = _parse_table(file)
        if table.rows and list_rating_candidates(table) and not table.section_lines:
            if len(files) > 1:
                raise make_table_error(file.name, table.rows[0].line, "rated pairs must be given as a separate file")
            test_set.pairs, test_set.rating_column = parse_rated_pairs(table)
        elif table.rows:
            default_section = PurePath(file.name).name.split(".")[0] if len(files) > 1 else ""
            _add_questions(test_set, table, default_section)
    if not test_set.pairs and not test_set.sections:
        raise FileError(f"{test_set.name} contains no word pairs and no questions", "invalid_table")
    return test_set


def _list_files(path: PathLike, encoding: str) -> list[TextFile]:
    paths = [path]
    if os.path.isdir(check_path(path)):
        inputs = (file for file in find_input_files(path) if isinstance(file, InputFile))
        paths = [file.path for file in inputs if not is_documentation_file(file.name)]
    files = [file for each_path in paths for file in iter_text_files(each_path, encoding)]
    return files if len(files) == 1 else [file for file in files if not is_documentation_file(file.name)]


def _parse_table(file: TextFile) -> WordTable:
    """Two words that share a cell, as in "dog cat<TAB>3.9" or "dog cat 3,9", show that spaces separate cells too."""
    table = parse_word_table(file)
    if len(table.text_columns) == 1 and not is_word_column(table.text_columns[0]):
        return parse_word_table(file, WHITESPACE)
    return table


def _add_questions(test_set: TestSet, table: WordTable, default_section: str) -> None:
    word_columns = [
        column for column in table.text_columns if is_word_column(column) and not is_category_column(column)
    ]
    named_count = sum(parse_ordinal(column) is not None for column in table.text_columns)
    if named_count >= 2:
        has_pairs = named_count == 2
    else:
        has_pairs = len(table.text_columns) == 2 or len(word_columns) == 2 == len(table.text_columns) - 1
    sections: dict[str, list[list[str]]] = {}
    for section, words in _iter_entries(table, 2 if has_pairs else 4):
        sections.setdefault(section or default_section, []).append(words)
    question_count = sum(map(len, test_set.sections.values()))
    for section, entries in sections.items():
        question_count += len(entries) * (len(entries) - 1 if has_pairs else 1)
        if question_count > MAX_QUESTIONS:
            cause = f"the test set exceeds the limit of {MAX_QUESTIONS:,} questions; n word pairs make n * (n - 1)"
            raise make_table_error(table.name, table.rows[0].line, cause)
        if questions := _expand_pairs(entries) if has_pairs else [Question(a, b, c, (d,)) for a, b, c, d in entries]:
            test_set.sections.setdefault(section, []).extend(questions)


def _iter_entries(table: WordTable, word_count: int) -> Iterator[tuple[str, list[str]]]:
    """Yield each row's section and words."""
    columns = table.choose_word_columns(word_count)
    section_columns = [column for column in table.text_columns if is_category_column(column) and column not in columns]
    section_lines = [0, *table.section_lines]
    section_names = ["", *table.section_lines.values()]
    for row in table.rows:
        words = [row.get_cell(column.index) for column in columns]
        if not any(words) and len(table.columns) > len(columns):  # only a row index or a note
            continue
        is_misaligned = table.delimiter == WHITESPACE and len(row.cells) != len(table.columns)
        if is_misaligned or len(words) != word_count or not all(words):
            words = split_loose_row(row) if len(table.columns) <= word_count else []
        if len(words) != word_count:
            expected = "two related words" if word_count == 2 else "four words (an analogy), or two words and a rating"
            raise make_table_error(table.name, row.line, f"expected {expected}")
        section = " ".join(filter(None, (row.get_cell(column.index) for column in section_columns)))
        yield section or section_names[bisect.bisect(section_lines, row.line) - 1], words


def _expand_pairs(entries: list[list[str]]) -> list[Question]:
    """Make a question of each ordered pair of pairs. "/" separates a pair's accepted second words."""
    pairs = [(word, tuple(filter(None, map(str.strip, cell.split("/")))) or (cell,)) for word, cell in entries]
    return [Question(a, second[0], c, answers) for (a, second), (c, answers) in itertools.permutations(pairs, 2)]
