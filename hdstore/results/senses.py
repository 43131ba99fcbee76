"""A word's senses, and the vectors of its occurrences."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from hdstore.results.answers import Answer
from hdstore.results.concordance import ConcordanceLine
from hdstore.results.listing import BaseListing, Listing
from hdstore.results.sketch import Collocate, Headword


class OccurrenceVectors(NamedTuple):
    lines: BaseListing[ConcordanceLine]
    vectors: np.ndarray  # float32, with a row for each line


class Sense(NamedTuple):
    """`sentences` and `sketch` select it with `sense=sense`, the same word and subcorpus, and `k` as `sense_count`."""

    sense: int  # from 1, the most frequent first
    count: int  # type: ignore[assignment]
    share: float
    collocates: list[Collocate]  # the most typical rows of its sketch
    similar: list[Answer]  # the nearest lexemes
    examples: list[ConcordanceLine]
    lines: BaseListing[ConcordanceLine]  # all `count` of them, in text order


class OccurrencePoint(NamedTuple):
    """An occurrence on a map whose axes are the two directions in which the word's uses differ most."""

    sense: int
    x: float
    y: float
    line: ConcordanceLine


class Senses(Listing[Sense]):
    def __init__(self, headword: Headword, rows: Iterable[Sense], points: Iterable[OccurrencePoint]) -> None:
        super().__init__(rows, Sense._fields[:-1])
        self.headword = headword
        self.points = list(points)

    def flatten_rows(self) -> Listing[list[object]]:
        """Return a table with only the words of each list, and with each example in its own column."""
        example_count = max((len(row.examples) for row in self), default=0)
        rows = list[list[object]]()
        for row in self:
            words = [[item.word for item in items] for items in (row.collocates, row.similar)]
            padding = [None] * (example_count - len(row.examples))
            rows.append([row.sense, row.count, row.share, *words, *row.examples, *padding])
        return Listing(rows, [*self.columns[:-1], *(f"example_{index + 1}" for index in range(example_count))])

    def _repr_html_(self) -> str:
        return self.flatten_rows()._repr_html_()

    def to_json(self) -> dict[str, Any]:
        return {"headword": self.headword, "senses": self.records(), "points": self.points, "choices": self.choices}
