"""Rows of the frequency lists, and the summary of a store."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from hdstore.results.listing import Listing
from hdstore.results.similarity import ThesaurusInfo

WORD_COLUMNS = ("word", "count", "per_million")


@dataclass(frozen=True, eq=False)
class WordFrequency:
    """It unpacks and compares as (word, count). `per_million` is relative to the tokens of the subcorpus.

    It has no `__iter__`, because pandas would then read only those two columns.
    """

    word: str
    count: int
    per_million: float

    def __len__(self) -> int:
        return 2

    def __getitem__(self, index: Any) -> Any:
        return (self.word, self.count)[index]

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, tuple | WordFrequency) and self[:] == other[:]

    def __lt__(self, other: Any) -> bool:
        return self[:] < other[:]

    def __hash__(self) -> int:
        return hash(self[:])


class TagCount(NamedTuple):
    tag: str
    count: int  # type: ignore[assignment]


class PathCount(NamedTuple):
    path: str
    count: int  # type: ignore[assignment]


class Context(NamedTuple):
    word: str
    tag: str
    path: str
    count: int  # type: ignore[assignment]


class Info(NamedTuple):
    path: str
    format: str
    sources: int
    sentences: int
    tokens: int
    words: int
    tags: int
    paths: int
    schemes: list[str]
    bytes: int
    dim: int
    seed: int
    keep_case: bool
    lemmas: bool
    max_path: int | None
    stop_words: list[str]
    language: str | None
    thesaurus: ThesaurusInfo | None = None  # None until one is built


class Keyword(NamedTuple):
    word: str
    score: float
    log_likelihood: float  # negative if the word is rarer in the focus
    focus_count: int
    reference_count: int
    focus_per_million: float
    reference_per_million: float
    focus_documents: int
    reference_documents: int


class Keywords(Listing[Keyword]):
    """`smoothing` is the value, per million tokens, that the scores were computed with."""

    smoothing: float
