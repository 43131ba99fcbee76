"""Results of the thesaurus and of sentence search."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from hdstore.results.concordance import StoredSentence


class ThesaurusInfo(NamedTuple):
    dimensions: int
    version: str  # a hash of the last build's vectors
    built: str  # the time of that build, in ISO 8601
    words: int  # in that build
    new_tokens: int  # added since that build


class SentenceMatch(NamedTuple):
    sentence: StoredSentence
    score: float  # two thirds coverage and one third cosine; for a query vector, the cosine


class Score(NamedTuple):
    file: str
    section: str
    measure: str  # "spearman" or "accuracy"
    score: float | None  # None if too few items are covered
    covered: int
    total: int
    coverage: float
    rating_column: str | None = None  # of a word-pair file with a header


class Exported(NamedTuple):
    files: list[Path]
    words: int
    dim: int
    renamed: dict[str, str]  # each word whose white space the format does not allow, and its name in the file
