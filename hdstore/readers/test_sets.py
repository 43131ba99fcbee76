"""Reads published test sets.

They are rated word pairs (SimLex-999, WordSim-353, MEN), analogy questions (Google's), or related word pairs (BATS).
"""

from __future__ import annotations

import bisect
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from statistics import fmean
from typing import NamedTuple

import numpy as np

from hdstore.errors import FileError
from hdstore.limits import MAX_QUESTIONS
from hdstore.parameters import PathLike
from hdstore.readers.delimited import WHITESPACE, TableRow, TextFile, iter_text_files, make_table_error, split_loose_row
from hdstore.readers.formats import is_documentation_file
from hdstore.readers.paths import InputFile, check_path, find_input_files
from hdstore.readers.tables import TableColumn, choose_column, parse_numeric_cell
from hdstore.readers.word_tables import WordTable, is_category_column, is_word_column, parse_ordinal, parse_word_table

_RATING_HEADINGS = (r".*(mean|average|\bavg|gold).*", r".*(\bsim|score|rating|related|human|judge?ment).*")
_SPREAD_HEADING = re.compile(r"\b(sd|std|stdev|stddev|dev|deviation|var|variance|error)\b")
_RATER_HEADING = re.compile(r"(r|a|s|rater|annotator|judge|subject|participant|rating|score)? ?\d{1,3}")
_PART_OF_SPEECH_SUFFIX = re.compile(r"-[nvj]$")  # in MEN's lemma form
_MEAN_TOLERANCE = 0.06  # a mean may be rounded to one decimal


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
        if table.rows and _list_rating_candidates(table) and not table.section_lines:
            if len(files) > 1:
                raise make_table_error(file.name, table.rows[0].line, "rated pairs must be given as a separate file")
            test_set.pairs, test_set.rating_column = _parse_rated_pairs(table)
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


def _list_rating_candidates(table: WordTable) -> list[TableColumn]:
    numeric = [column for column in table.columns if column.is_numeric]
    candidates = [column for column in numeric if not column.is_row_index]
    return candidates or [
        column for column in numeric if column.index and not column.key and not column.is_unheaded_index
    ]


def _parse_rated_pairs(table: WordTable) -> tuple[list[tuple[str, str, float]], str]:
    """Return the pairs with their ratings, and a description of the rating column."""
    word_columns = table.choose_word_columns(2)
    rating_columns = _choose_rating_columns(table.name, _list_rating_candidates(table))
    pairs = []
    for row in table.rows:
        words = [row.get_cell(column.index) for column in word_columns]
        cells = [row.get_cell(column.index) for column in rating_columns]
        if not any(words + cells):  # only a row index or a note
            continue
        if len(words) != 2 or not all(words):
            raise make_table_error(table.name, row.line, "expected two words and a rating")
        if table.delimiter == "," and table.header and any(row.cells[len(table.header.cells) :]):
            raise make_table_error(table.name, row.line, "the row has more cells than the header; quote decimal commas")
        pairs.append((words[0], words[1], _parse_rating(table.name, row, cells)))
    if all(_PART_OF_SPEECH_SUFFIX.search(word) for pair in pairs for word in pair[:2]):
        pairs = [(first[:-2], second[:-2], rating) for first, second, rating in pairs]
    names = [column.label for column in rating_columns]
    return pairs, names[0] if len(names) == 1 else f"mean of {', '.join(names)}"


def _parse_rating(name: str, row: TableRow, cells: list[str]) -> float:
    """Return the mean of the cells that are not empty."""
    ratings = []
    for cell in [cell for cell in cells if cell] or [""]:
        if (rating := parse_numeric_cell(cell)) is None or not np.isfinite(rating):
            raise make_table_error(name, row.line, f"the rating {cell!r} is not a number")
        ratings.append(rating)
    return fmean(ratings)


def _choose_rating_columns(name: str, candidates: list[TableColumn]) -> list[TableColumn]:
    """Return the column of the combined rating or, if there is none, the columns of the individual raters."""
    candidates = [column for column in candidates if not _SPREAD_HEADING.search(column.key)] or candidates
    raters = [column for column in candidates if _RATER_HEADING.fullmatch(column.key)]
    headed = [column for column in candidates if re.fullmatch("|".join(_RATING_HEADINGS), column.key)]
    if combined := [column for column in headed if column not in raters]:
        return [choose_column(name, combined, "ratings", headings=_RATING_HEADINGS)]
    if mean_column := _find_mean_column(candidates):
        return [mean_column]
    if len(raters) > 1:
        return raters
    preferences = [_has_fractions, lambda column: column.index > 0 or _has_fractions(column)]
    return [choose_column(name, candidates, "ratings", preferences=preferences)]


def _find_mean_column(columns: list[TableColumn]) -> TableColumn | None:
    """Return the column that is the mean of the others in nearly every row, and thus the mean of them all."""
    if len(columns) <= 2:
        return None
    values = np.array([list(map(parse_numeric_cell, column.cells)) for column in columns], float)
    with np.errstate(all="ignore"):
        errors = np.abs(values - np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0))
    shares = (errors < _MEAN_TOLERANCE).mean(axis=1)
    return columns[shares.argmax()] if shares.max() >= 0.9 else None


def _has_fractions(column: TableColumn) -> bool:
    return any(re.search(r"[.,]\d", cell) for cell in column.cells)
