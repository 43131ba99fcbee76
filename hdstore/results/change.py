"""How the use of words differs between two subcorpora, and between periods."""

from __future__ import annotations

from typing import Any, NamedTuple

from hdstore.results.concordance import ConcordanceLine
from hdstore.results.listing import Listing


class Change(NamedTuple):
    """`sentences(word, lemma=True, exact=True, tag=tag)` lists the lines that a count stands for, in its subcorpus."""

    word: str  # a lemma
    tag: str  # "_" if the text has no parts of speech
    score: float  # a lower confidence bound of `distance`; 0 if the row is uncertain
    uncertain: bool
    distance: float  # the squared distance between the two mean occurrence vectors
    p_value: float
    focus_count: int
    reference_count: int
    focus_neighbors: list[str]
    reference_neighbors: list[str]
    focus_example: ConcordanceLine | None
    reference_example: ConcordanceLine | None


class Changes(Listing[Change]):
    certain_count: int = 0  # of the rows that are not uncertain, without `limit` and `offset`
    passage_tokens: int | None = None  # the length of the passages that were compared in place of documents


class Period(NamedTuple):
    """A period without text has no tokens, and None for its rates."""

    period: str  # a label, such as "1950..1959" or "2005-03"
    count: int  # type: ignore[assignment]
    tokens: int
    per_million: float | None
    low: float | None  # the bounds of a 95% confidence interval of `per_million`
    high: float | None
    drift: float | None  # `Change.distance` from all earlier periods together; None if there are too few occurrences
    uncertain: bool
    neighbors: list[str]
    where: dict[str, Any]  # the query's conditions, with "$gte" and "$lt" for the period's bounds


class Trend(Listing[Period]):
    """`sentences(word, lemma=True, exact=exact, tag=tag, role="headword", where=period.where)` lists a row's lines."""

    word: str
    tag: str | None
    exact: bool
    by: str
    step: int | float | str  # a number, "month" or "day"
