"""Rows of the frequency lists, and the summary of a store."""

from __future__ import annotations

from typing import NamedTuple

from hdstore.results.listing import declare_columns
from hdstore.results.similarity import ThesaurusInfo


class WordCount(NamedTuple):
    word: str
    count: int  # type: ignore[assignment]


WORD_COLUMNS = (*WordCount._fields, "per_million")


@declare_columns(*WORD_COLUMNS)
class WordFrequency(WordCount):
    """It unpacks and compares as (word, count). `per_million` is relative to the tokens of the subcorpus."""

    per_million: float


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
