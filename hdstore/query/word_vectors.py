"""Thesaurus vectors by spelling, and the nearest words to a vector."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Term, find_word, get_term, resolve_spelling
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.table import normalize_rows
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.embeddings.vocabulary import MIN_COUNT
from hdstore.errors import ArgumentError, TooLittleTextError
from hdstore.results.answers import Answer, Answers
from hdstore.results.similarity import ThesaurusInfo

_QUERIES_PER_JOB = 256


def find_frequent_word(corpus: Corpus, spelling: str) -> Term:
    word = find_word(corpus, spelling)
    if word.frequency < MIN_COUNT:
        times = "once" if word.frequency == 1 else f"{word.frequency} times"
        message = f"too little text for {word.text!r}: it occurs {times}, and needs {MIN_COUNT}"
        raise TooLittleTextError(message, word=word.text)
    return word


@contextmanager
def open_for_words(manager: ThesaurusManager, spellings: Sequence[str]) -> Iterator[Thesaurus]:
    """Open the thesaurus; a word that cannot have a vector raises before any build."""
    with manager.open_thesaurus(lambda corpus: [find_frequent_word(corpus, word) for word in spellings]) as thesaurus:
        yield thesaurus


def look_up_vectors(thesaurus: Thesaurus, spellings: Sequence[str]) -> tuple[list[Term], np.ndarray]:
    words = [find_frequent_word(thesaurus.corpus, spelling) for spelling in spellings]
    vectors = thesaurus.words.get_vectors([word.id for word in words])
    for index in np.flatnonzero(~vectors.any(axis=1)).tolist():
        message = f"too little text for {words[index].text!r}: it shares no context with another word"
        raise TooLittleTextError(message, word=words[index].text)
    return words, vectors


def get_word_vectors(manager: ThesaurusManager, spellings: Sequence[str]) -> np.ndarray:
    with open_for_words(manager, spellings) as thesaurus:
        return look_up_vectors(thesaurus, spellings)[1]


def get_lemma_vectors(manager: ThesaurusManager, spellings: Sequence[str], tag: str | None, exact: bool) -> np.ndarray:
    def find_lemmas(corpus: Corpus) -> list[Term]:
        return [
            get_term(corpus, "lemma_key", resolve_spelling(corpus, spelling, tag, exact).lexeme.lemma_id)
            for spelling in spellings
        ]

    with manager.open_thesaurus(find_lemmas) as thesaurus:
        lemmas = find_lemmas(thesaurus.corpus)
        vectors = thesaurus.lemmas.get_vectors([lemma.id for lemma in lemmas])
    for index in np.flatnonzero(~vectors.any(axis=1)).tolist():
        text = lemmas[index].text
        raise TooLittleTextError(f"too little text for the lemma {text!r}: none of its forms has a vector", word=text)
    return vectors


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


def make_answers(texts: Iterable[str], scores: Iterable[float]) -> Answers:
    return Answers(map(Answer, texts, scores), "thesaurus")


def search_words(manager: ThesaurusManager, vector: Any, count: int) -> Answers | list[Answers]:
    queries = convert_vectors(vector)
    results = list[Answers]()
    with manager.open_thesaurus() as thesaurus:
        check_dimensions(thesaurus, queries)
        corpus = thesaurus.corpus
        matrix = np.atleast_2d(queries)
        jobs = [matrix[block] for block in slice_blocks(len(matrix), _QUERIES_PER_JOB)]
        for ids, scores in corpus.resources.map(lambda job: thesaurus.words.search(job, count), jobs):
            results += map(make_answers, map(corpus.get_strings("word").get_texts, ids), scores.tolist())
    return results if queries.ndim == 2 else results[0]


def describe_thesaurus(manager: ThesaurusManager, corpus: Corpus) -> ThesaurusInfo | None:
    if not (header := manager.read_header(corpus)):
        return None
    built = datetime.fromtimestamp(header.timestamp, UTC).isoformat(timespec="seconds")
    new_tokens = header.count_new_tokens(corpus.snapshot.commit)
    return ThesaurusInfo(header.dimensions, header.version, built, header.word_count, new_tokens)
