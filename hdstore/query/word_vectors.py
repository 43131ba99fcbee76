"""Thesaurus vectors by spelling, and the nearest words to a vector."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import (
    Lexeme,
    Resolution,
    Term,
    get_lexeme_table,
    make_unknown_word_error,
    match_word,
    resolve_spelling,
)
from hdstore.corpus.subcorpus import Subcorpus
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.ngrams import estimate_from_spelling
from hdstore.embeddings.table import normalize_rows
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.embeddings.vocabulary import MIN_COUNT
from hdstore.errors import ArgumentError, TooLittleTextError, UnknownWordError
from hdstore.query.plain_text import check_tag_scheme
from hdstore.results.answers import Answer, Answers
from hdstore.results.listing import WordChoice
from hdstore.results.similarity import ThesaurusInfo

if TYPE_CHECKING:
    from hdstore.query.sketch.headwords import Occurrences

_QUERIES_PER_JOB = 128  # each has a cosine for every word


class QueryWord(NamedTuple):
    """What a spelling stands for: a frequent word, a lexeme, or both; or else what its vector is estimated from."""

    word: Term | None
    resolution: Resolution | None  # its lexeme may be rare if `word` is set
    occurrences: Occurrences | None = None  # of a phrase, a rare word, or a word in a subcorpus
    guessed_spelling: str | None = None  # of a word with too few occurrences, or none

    @property
    def is_estimated(self) -> bool:
        return not (self.word or self.resolution)

    def describe_choice(self, spelling: str) -> WordChoice | None:
        if self.occurrences:
            return self.occurrences.describe_choice(spelling)
        return self.resolution.describe() if self.resolution else None


Resolve = Callable[[Corpus, str], QueryWord]


class VectorOptions(NamedTuple):
    """The arguments that `Store.get_vector`, `Store.similarity` and `Store.similar` share."""

    tag: str | None = None
    exact: bool = False
    subcorpus: Subcorpus = Subcorpus()
    guess: bool = False

    def resolve_tagged(self, corpus: Corpus, spelling: str) -> QueryWord:
        """Without `tag` a spelling is a form, and with it a lexeme, which must have that tag."""

        def resolve_stored(corpus: Corpus, spelling: str) -> QueryWord:
            if self.tag is None:
                return resolve_form(corpus, spelling)
            check_tag_scheme(corpus, self.tag)
            resolution = resolve_spelling(corpus, spelling, self.tag)
            if resolution.lexeme.frequency and _is_frequent(corpus, resolution.lexeme):
                return QueryWord(None, resolution)
            return self._resolve_occurrences(corpus, spelling)

        return self.resolve_text(corpus, spelling, resolve_stored)

    def resolve_text(self, corpus: Corpus, spelling: str, resolve_stored: Resolve) -> QueryWord:
        """Take the result of `resolve_stored` where the thesaurus has the vector, and otherwise the occurrences."""
        try:
            if self.subcorpus != Subcorpus():
                return self._resolve_occurrences(corpus, spelling)
            try:
                return resolve_stored(corpus, spelling)
            except TooLittleTextError:
                if not self.guess:
                    raise
            except UnknownWordError:
                if " " not in spelling.strip() and not self._has_tokens(corpus, spelling):
                    raise
            return self._resolve_occurrences(corpus, spelling)
        except UnknownWordError:
            if self.guess:
                return QueryWord(None, None, None, spelling)
            raise

    def _resolve_occurrences(self, corpus: Corpus, spelling: str) -> QueryWord:
        from hdstore.query.usage import UsageQuery, require_occurrences

        query = UsageQuery(spelling, self.tag, self.exact, self.subcorpus)
        occurrences = require_occurrences(corpus, query, 1 if self.guess else MIN_COUNT, "a vector")
        return QueryWord(None, None, occurrences, spelling if len(occurrences.members) < MIN_COUNT else None)

    def _has_tokens(self, corpus: Corpus, spelling: str) -> bool:
        """Return whether one word, such as "well-known", is stored as several tokens."""
        from hdstore.query.sketch.headwords import find_occurrences

        return bool(len(find_occurrences(corpus, spelling, None, self.exact, None).members))


_DEFAULT_OPTIONS = VectorOptions()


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
    """Return, for each of `query_words`, the vector of its lexeme, or else that of its word, or else an estimate."""
    vectors = thesaurus.lexemes.get_vectors(
        [item.resolution.lexeme.id if item.resolution else -1 for item in query_words]
    )
    indexes = np.flatnonzero(~vectors.any(axis=1))
    words = [query_words[index].word for index in indexes.tolist()]
    vectors[indexes] = thesaurus.words.get_vectors([word.id if word else -1 for word in words])
    for index in np.flatnonzero(~vectors.any(axis=1)).tolist():
        word, resolution, occurrences, _ = query_words[index]
        if query_words[index].is_estimated:
            vectors[index] = _estimate_vector(thesaurus, query_words[index])
            if vectors[index].any():
                continue
        text = word.text if word else resolution.lexeme.lemma if resolution else occurrences and occurrences.word
        raise TooLittleTextError(f"{text!r} has no vector: it shares no context with another word", word=text)
    return vectors


def _estimate_vector(thesaurus: Thesaurus, query_word: QueryWord) -> np.ndarray:
    """Combine the estimates from the contexts and from the spelling. The first weighs more with each occurrence."""
    from hdstore.query.usage import estimate_vectors

    corpus = thesaurus.corpus
    _, _, occurrences, spelling = query_word
    vector = np.zeros(thesaurus.dimensions, np.float32)
    if occurrences:
        vector += len(occurrences.members) ** 0.5 * estimate_vectors(thesaurus, [occurrences.members])[0]
    if spelling and (estimate := estimate_from_spelling(thesaurus, corpus.settings.normalize(spelling))) is not None:
        vector += estimate
    elif not occurrences:
        raise make_unknown_word_error(corpus, spelling or "", "form_key")
    return normalize_rows(vector)


def load_vectors(
    manager: ThesaurusManager, spellings: Sequence[str], resolve: Resolve = _DEFAULT_OPTIONS.resolve_tagged
) -> np.ndarray:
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
