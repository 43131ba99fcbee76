"""Thesaurus vectors by spelling, and the nearest words to a vector."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Lexeme, Resolution, Term, get_lexeme_table, match_word, resolve_spelling
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.table import normalize_rows
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.embeddings.vocabulary import MIN_COUNT
from hdstore.errors import ArgumentError, TooLittleTextError
from hdstore.query.plain_text import check_tag_scheme
from hdstore.results.answers import Answer, Answers
from hdstore.results.similarity import ThesaurusInfo

_QUERIES_PER_JOB = 128  # each has a cosine for every word


class QueryWord(NamedTuple):
    """What a spelling stands for: a frequent word, a lexeme, or both."""

    word: Term | None
    resolution: Resolution | None  # its lexeme may be rare if `word` is set


Resolve = Callable[[Corpus, str], QueryWord]


def resolve_form(corpus: Corpus, spelling: str) -> QueryWord:
    """Return the word that `spelling` is; or, if that is rare or absent, its first lexeme."""
    word = match_word(corpus, spelling)
    if word and word.frequency >= MIN_COUNT:
        return QueryWord(word, None)
    return resolve_lexeme(corpus, spelling)


def resolve_lexeme(corpus: Corpus, spelling: str, tag: str | None = None, exact: bool = False) -> QueryWord:
    """Return the first lexeme of `spelling`, or the first with `tag`, and without `exact` also the word.

    The first lexeme replaces one with `tag` that is absent, or without `exact` one that is rare.
    """
    check_tag_scheme(corpus, tag)
    resolution = resolve_spelling(corpus, spelling, tag, exact)
    if tag is not None and not (resolution.lexeme.frequency and (exact or _is_frequent(corpus, resolution.lexeme))):
        resolution = resolve_spelling(corpus, spelling, None, exact)
    word = None if exact else match_word(corpus, spelling)
    if word and word.frequency >= MIN_COUNT:
        return QueryWord(word, resolution)
    if _is_frequent(corpus, resolution.lexeme):
        return QueryWord(None, resolution)
    text = word.text if word else resolution.lexeme.lemma
    count = word.frequency if word else count_lexeme(corpus, resolution.lexeme)
    raise TooLittleTextError(f"{text!r} has frequency {count}; a vector requires at least {MIN_COUNT}", word=text)


def count_lexeme(corpus: Corpus, lexeme: Lexeme) -> int:
    """Return the frequency of the whole lexeme, even if a tag such as NNS selected only some of its types."""
    return int(get_lexeme_table(corpus).counts.get_values(np.array([lexeme.id]))[0])


def _is_frequent(corpus: Corpus, lexeme: Lexeme) -> bool:
    return lexeme.frequency >= MIN_COUNT or count_lexeme(corpus, lexeme) >= MIN_COUNT


@contextmanager
def open_for_words(manager: ThesaurusManager, spellings: Sequence[str], resolve: Resolve) -> Iterator[Thesaurus]:
    """Open the thesaurus; a spelling that cannot have a vector raises before any build."""
    with manager.open_thesaurus(lambda corpus: [resolve(corpus, spelling) for spelling in spellings]) as thesaurus:
        yield thesaurus


def look_up_vectors(thesaurus: Thesaurus, query_words: Sequence[QueryWord]) -> np.ndarray:
    """Return, for each of `query_words`, the vector of its lexeme if that has one, and otherwise that of its word."""
    vectors = thesaurus.lexemes.get_vectors(
        [item.resolution.lexeme.id if item.resolution else -1 for item in query_words]
    )
    indexes = np.flatnonzero(~vectors.any(axis=1))
    words = [query_words[index].word for index in indexes.tolist()]
    vectors[indexes] = thesaurus.words.get_vectors([word.id if word else -1 for word in words])
    for index in np.flatnonzero(~vectors.any(axis=1)).tolist():
        word, resolution = query_words[index]
        text = word.text if word else resolution and resolution.lexeme.lemma
        raise TooLittleTextError(f"{text!r} has no vector: it shares no context with another word", word=text)
    return vectors


def load_vectors(manager: ThesaurusManager, spellings: Sequence[str], resolve: Resolve = resolve_form) -> np.ndarray:
    """Return unit vectors of the shape (spellings, dimensions)."""
    with open_for_words(manager, spellings, resolve) as thesaurus:
        return look_up_vectors(thesaurus, [resolve(thesaurus.corpus, spelling) for spelling in spellings])


def convert_vectors(vectors: Any) -> np.ndarray:
    """Return the argument `vector` as float32 unit vectors, with the same shape."""
    values = np.array(None)
    with suppress(ValueError, TypeError):
        values = np.asarray(vectors)
    if values.ndim not in (1, 2) or values.dtype.kind not in "biuf":
        found = f"an array of shape {values.shape} and type {values.dtype}" if values.ndim else type(vectors).__name__
        raise ArgumentError(f"vector must be a numeric vector or matrix, not {found}")
    values = values.astype(np.float64)
    scales = np.abs(values).max(axis=-1, keepdims=True, initial=0)
    if not (np.isfinite(scales) & (scales > 0)).all():
        raise ArgumentError("vector must be finite, and not empty or zero")
    return normalize_rows((values / scales).astype(np.float32))


def check_dimensions(thesaurus: Thesaurus, vectors: np.ndarray) -> None:
    length = vectors.shape[-1]
    expected = thesaurus.dimensions
    if length != expected:
        is_memory_vector = length == thesaurus.corpus.settings.dim
        message = f"the vector has {length:,} dimensions, but the thesaurus has {expected:,}"
        raise ArgumentError(
            message, "wrong_dimensions", length=length, expected=expected, is_memory_vector=is_memory_vector
        )


def search_words(manager: ThesaurusManager, vector: Any, count: int) -> Answers | list[Answers]:
    queries = convert_vectors(vector)
    results = list[Answers]()
    with manager.open_thesaurus() as thesaurus:
        check_dimensions(thesaurus, queries)
        corpus = thesaurus.corpus
        matrix = np.atleast_2d(queries)
        jobs = [matrix[block] for block in slice_blocks(len(matrix), _QUERIES_PER_JOB)]
        for ids, scores in corpus.resources.map(lambda job: thesaurus.words.search_approximately(job, count), jobs):
            for texts, row_scores in zip(map(corpus.get_strings("word").get_texts, ids), scores.tolist(), strict=True):
                results.append(Answers(map(Answer, texts, row_scores), "thesaurus"))
    return results if queries.ndim == 2 else results[0]


def describe_thesaurus(manager: ThesaurusManager, corpus: Corpus) -> ThesaurusInfo | None:
    if not (header := manager.read_header(corpus)):
        return None
    built = datetime.fromtimestamp(header.timestamp, UTC).isoformat(timespec="seconds")
    new_tokens = header.count_new_tokens(corpus.snapshot.commit)
    return ThesaurusInfo(header.dimensions, header.version, built, header.word_count, new_tokens)
