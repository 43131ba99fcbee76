"""Word pairs with similarity ratings, as in SimLex-999, WordSim-353 and MEN."""

from __future__ import annotations

import re
from statistics import fmean

import numpy as np

from hdstore.readers.delimited import TableRow, make_table_error
from hdstore.readers.tables import TableColumn, choose_column, parse_numeric_cell
from hdstore.readers.word_tables import WordTable

_RATING_HEADINGS = (r".*(mean|average|\bavg|gold).*", r".*(\bsim|score|rating|related|human|judge?ment).*")
_SPREAD_HEADING = re.compile(r"\b(sd|std|stdev|stddev|dev|deviation|var|variance|error)\b")
_RATER_HEADING = re.compile(r"(r|a|s|rater|annotator|judge|subject|participant|rating|score)? ?\d{1,3}")
_PART_OF_SPEECH_SUFFIX = re.compile(r"-[nvj]$")  # in MEN's lemma form
_MEAN_TOLERANCE = 0.06  # a mean may be rounded to one decimal


def list_rating_candidates(table: WordTable) -> list[TableColumn]:
    numeric = [column for column in table.columns if column.is_numeric]
    candidates = [column for column in numeric if not column.is_row_index]
    return candidates or [
        column for column in numeric if column.index and not column.key and not column.is_unheaded_index
    ]


def parse_rated_pairs(table: WordTable) -> tuple[list[tuple[str, str, float]], str]:
    """Return the pairs with their ratings, and a description of the rating column."""
    word_columns = table.choose_word_columns(2)
    rating_columns = _choose_rating_columns(table.name, list_rating_candidates(table))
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
