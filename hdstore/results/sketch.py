"""Word sketches and their comparisons."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hdstore.results.concordance import ConcordanceLine
from hdstore.results.listing import LexemeCount, Listing


class Collocate(NamedTuple):
    """A row of a sketch. `sentences(headword.word, tag=headword.tag, role=role, partner=word)` has `count` lines."""

    role: str  # the name of a relation's role, or a path code
    tag: str  # the collocate's most frequent part of speech in this role
    word: str
    count: int  # type: ignore[assignment]
    log_dice: float
    phrase: str  # the most frequent text from the headword to the collocate
    role_total: int
    examples: tuple[ConcordanceLine, ...] = ()


class Contrast(NamedTuple):
    """A row of a comparison. A score is None where the count is 0."""

    role: str
    tag: str
    side: str  # "both", or else "a" or "b" for the headword that it is typical of
    word: str
    count_a: int
    count_b: int
    log_dice_a: float | None
    log_dice_b: float | None


class FormCount(NamedTuple):
    form: str
    count: int  # type: ignore[assignment]


class PartFrequency(NamedTuple):
    """A headword's frequency in one part of the corpus."""

    value: str  # of the metadata key; or a source's name or directory, which `source=` accepts
    count: int  # type: ignore[assignment]
    per_million: float


class Spread(NamedTuple):
    key: str  # a metadata key, or "source"
    parts: list[PartFrequency]  # most occurrences first; at most 30
    part_count: int
    matching_part_count: int  # the parts that contain the headword


class Headword(NamedTuple):
    """The subject of a sketch. Frequencies are those of the subcorpus."""

    word: str  # with `tag`, selects this headword in `sketch` and `sentences`
    lemma: str
    tag: str | None  # None for all tags
    frequency: int
    per_million: float
    forms: list[FormCount]
    alternatives: list[LexemeCount]  # the other lexemes of the spelling, and then those of the lemma
    spread: Spread
    exact: bool  # `word` selects it only with `exact=True`, and in `sentences` also `lemma=True`


class SketchTable(NamedTuple):
    role: str
    title: str  # `role`, with the headword beside a preposition, "run into X", or with a path's tag
    total: int  # the pairs in this role, including those of rows that are not shown
    rows: list[Collocate]


class ComparisonTable(NamedTuple):
    role: str
    title: str
    total_a: int
    total_b: int
    rows: list[Contrast]


class Sketch(Listing[Collocate]):
    """The rows of all `tables`, in order."""

    def __init__(self, headword: Headword, tables: Iterable[SketchTable], columns: Sequence[str]) -> None:
        self.headword = headword
        self.tables = list(tables)
        super().__init__((row for table in self.tables for row in table.rows), columns)


class Comparison(Listing[Contrast]):
    """The rows of all `tables`, in order. `a` and `b` are the two headwords."""

    def __init__(self, a: Headword, b: Headword, tables: Iterable[ComparisonTable]) -> None:
        self.a = a
        self.b = b
        self.tables = list(tables)
        super().__init__((row for table in self.tables for row in table.rows), Contrast._fields)
