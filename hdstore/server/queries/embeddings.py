"""Queries on the thesaurus and the sentence vectors, and analogies."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from hdstore.errors import ArgumentError
from hdstore.results.answers import Answers
from hdstore.results.listing import Listing
from hdstore.sentence import Sentence
from hdstore.server.backend import Backend
from hdstore.server.limits import MAX_SENTENCE_LENGTH, MAX_SENTENCE_TOKENS
from hdstore.server.queries.base import Query, RankCount, SubcorpusQuery, Tag, Word, Words
from hdstore.store import Store

Tree = Annotated[
    str,
    Field(
        max_length=MAX_SENTENCE_LENGTH,
        description="One sentence: brackets, CoNLL-U, or plain text if the store records an installed parser.",
    ),
]
Why = Annotated[bool, Field(description="Add the evidence for each answer.")]
_MAX_EXPLAINED_ROWS = 50


class AnalogyQuery(Query):
    """The answers to a : b :: c : ?"""

    endpoint = "analogy"
    a: Word
    b: Word
    c: Word
    k: RankCount = 10
    method: Literal["auto", "exact", "vector", "poster", "offset"] = "auto"
    rank: Literal["salience", "count"] | None = None
    why: Why = False

    def run(self, backend: Backend) -> Answers:
        _check_explained_count(self.k, self.why)
        if self.method == "exact" or (self.method == "auto" and self.rank):
            return backend.store.analogy(**self.model_dump())
        return backend.call_store(lambda: backend.store.analogy(**self.model_dump()))


class SimilarQuery(Query):
    """The words that are most alike in use. Several words are summed, and negative ones subtracted."""

    endpoint = "similar"
    word: Words
    k: RankCount = 10
    negative: Words = ()
    forms: Annotated[bool, Field(description="List word forms instead of lemmas.")] = False
    tag: Tag = None
    min_count: Annotated[int, Field(ge=0)] = 1
    max_count: Annotated[int | None, Field(ge=1)] = None
    why: Why = False
    guess: Annotated[bool, Field(description="Estimate an unknown word from its spelling.")] = False

    def run(self, backend: Backend) -> Answers:
        _check_explained_count(self.k, self.why)
        return backend.call_store(lambda: backend.store.similar(**self.model_dump()))


class SimilarityQuery(Query):
    """The cosine of two words' thesaurus vectors."""

    endpoint = "similarity"
    has_rows = False
    a: Word
    b: Word

    def run(self, backend: Backend) -> dict[str, Any]:
        similarity = backend.call_store(lambda: backend.store.similarity(self.a, self.b))
        return {"a": self.a, "b": self.b, "similarity": similarity}


class VectorsQuery(Query):
    """The thesaurus vector of each word."""

    endpoint = "vectors"
    has_rows = False
    word: Words
    lemma: Annotated[bool, Field(description="Return the vectors of lemmas.")] = False

    def run(self, backend: Backend) -> np.ndarray:
        return backend.call_store(lambda: backend.store.get_vectors(self.word, lemma=self.lemma))


class WordSearchQuery(Query):
    """The words nearest to a thesaurus vector."""

    endpoint = "search-words"
    http_method = "POST"
    vector: list[float]
    k: RankCount = 10

    def run(self, backend: Backend) -> Answers:
        return backend.call_store(lambda: backend.store.search_words(self.vector, self.k))


class SentenceVectorQuery(Query):
    """A sentence's vector."""

    endpoint = "encode-sentence"
    http_method = "POST"
    has_rows = False
    tree: Tree

    def run(self, backend: Backend) -> np.ndarray:
        return encode_sentence(backend, parse_tree(backend.store, self.tree))


class SentenceSearchQuery(SubcorpusQuery):
    """The stored sentences nearest in meaning to a sentence, or to a sentence vector."""

    endpoint = "search-sentences"
    http_method = "POST"
    tree: Tree | None = None
    vector: list[float] | None = None
    k: RankCount = 10

    def run(self, backend: Backend) -> Listing:
        if (self.tree is None) == (self.vector is None):
            raise ArgumentError("exactly one of tree and vector is required")
        store = backend.store
        vector = np.array(self.vector) if self.tree is None else encode_sentence(backend, parse_tree(store, self.tree))
        return search_sentences(backend, vector, self.k, self.get_subcorpus(store))


def parse_tree(store: Store, tree: str) -> Sentence:
    sentence = store.parse_sentence(tree)
    if len(sentence) > MAX_SENTENCE_TOKENS:
        raise ArgumentError(f"the sentence has {len(sentence):,} tokens; the limit is {MAX_SENTENCE_TOKENS}")
    return sentence


def encode_sentence(backend: Backend, sentence: Sentence) -> np.ndarray:
    return backend.call_store(lambda: backend.store.encode_sentence(sentence))


def search_sentences(backend: Backend, vector: np.ndarray, count: int, subcorpus: dict[str, Any]) -> Listing:
    return backend.call_store(lambda: backend.store.search_sentences(vector, count, **subcorpus))


def _check_explained_count(count: int, why: bool) -> None:
    if why and count > _MAX_EXPLAINED_ROWS:
        raise ArgumentError(f"with why, k must be at most {_MAX_EXPLAINED_ROWS}, not {count}")
