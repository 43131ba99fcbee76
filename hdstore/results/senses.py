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

    def to_json(self) -> dict[str, Any]:
        return {"headword": self.headword, "senses": self.records(), "points": self.points, "choices": self.choices}
