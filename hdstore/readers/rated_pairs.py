"""Word pairs with similarity ratings, as in SimLex-999, WordSim-353 and MEN."""

from __future__ import annotations

import re
from statistics import fmean

import numpy as np

from hdstore.readers.tables import Row, make_table_error
from hdstore.readers.word_tables import Column, WordTable, parse_number

_RATING_HEADINGS = (re.compile(r"mean|average|\bavg|gold"), re.compile(r"\bsim|score|rating|related|human|judge?ment"))
_SPREAD_HEADING = re.compile(r"\b(sd|std|stdev|stddev|dev|deviation|var|variance|error)\b")
_RATER_HEADING = re.compile(r"(r|a|s|rater|annotator|judge|subject|participant|rating|score)? ?\d{1,3}")
_PART_OF_SPEECH_SUFFIX = re.compile(r"-[nvj]$")  # in MEN's lemma form
_MEAN_TOLERANCE = 0.06  # a mean may be rounded to one decimal


def list_rating_candidates(table: WordTable) -> list[Column]:
    numeric = [column for column in table.columns if column.is_numeric]
    return [column for column in numeric if not column.is_row_index] or [c for c in numeric if c.index and not c.key]


def parse_rated_pairs(table: WordTable) -> tuple[list[tuple[str, str, float]], str]:
    """Return the pairs with their ratings, and a description of the rating column."""
    word_columns = table.select_word_columns(2)
    rating_columns = _select_rating_columns(list_rating_candidates(table))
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
    names = [column.heading or f"column {column.index + 1}" for column in rating_columns]
    return pairs, names[0] if len(names) == 1 else f"mean of {', '.join(names)}"


def _parse_rating(name: str, row: Row, cells: list[str]) -> float:
    """Return the mean of the cells that are not empty."""
    ratings = []
    for cell in [cell for cell in cells if cell] or [""]:
        if (rating := parse_number(cell)) is None or not np.isfinite(rating):
            raise make_table_error(name, row.line, f"the rating {cell!r} is not a number")
        ratings.append(rating)
    return fmean(ratings)


def _select_rating_columns(candidates: list[Column]) -> list[Column]:
    """Return the column of the combined rating or, if there is none, the columns of the individual raters."""
    candidates = [column for column in candidates if not _SPREAD_HEADING.search(column.key)] or candidates
    raters = [column for column in candidates if _RATER_HEADING.fullmatch(column.key)]
    for pattern in _RATING_HEADINGS:
        if named := [column for column in candidates if pattern.search(column.key) and column not in raters]:
            return named[:1]
    if len(candidates) > 2:
        values = np.array([list(map(parse_number, column.cells)) for column in candidates], float)
        with np.errstate(all="ignore"):  # a column is the mean of the others if it is the mean of them all
            errors = np.abs(values - np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0))
        shares = (errors < _MEAN_TOLERANCE).mean(axis=1)
        if shares.max() >= 0.9:
            return [candidates[shares.argmax()]]
    if len(raters) > 1:
        return raters
    has_fraction = [column for column in candidates if any(re.search(r"[.,]\d", cell) for cell in column.cells)]
    return (has_fraction or [column for column in candidates if column.index] or candidates)[:1]
