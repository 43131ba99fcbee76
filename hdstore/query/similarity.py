"""Similar words, vector-offset analogies and plots."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import TAG_BITS, get_lexeme_table, match_word
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.ngrams import estimate_vector
from hdstore.embeddings.table import normalize_rows
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.errors import ArgumentError, TooLittleTextError, UnknownWordError
from hdstore.query.neighbors import CountRange, Ranking, rank_forms, rank_neighbors
from hdstore.query.plain_text import check_tag_scheme
from hdstore.query.word_vectors import (
    QueryWord,
    count_lexeme,
    look_up_vectors,
    open_for_words,
    resolve_form,
    resolve_lexeme,
)
from hdstore.results.answers import Answer, Answers
from hdstore.results.sketch import Contrast
from hdstore.storage.database import Database

_SHARED_CONTEXT_COUNT = 5
_MAX_PLOTTED_WORDS = 400
_GUESSED = QueryWord(None, None)  # a spelling whose vector is estimated from its n-grams


@dataclass(frozen=True)
class SimilarityQuery:
    positive: list[str]
    negative: list[str]
    count: int
    forms: bool = False
    tag: str | None = None
    min_count: int = 1
    max_count: int | None = None
    why: bool = False
    guess: bool = False
    exact: bool = False

    def resolve_word(self, corpus: Corpus, spelling: str) -> QueryWord:
        if self.forms and not self.exact:
            check_tag_scheme(corpus, self.tag)
            return resolve_form(corpus, spelling)
        return resolve_lexeme(corpus, spelling, self.tag, self.exact)


def find_similar_words(manager: ThesaurusManager, query: SimilarityQuery) -> Answers:
    if not query.positive:
        raise ArgumentError("at least one word is required")
    spellings = query.positive + query.negative
    with open_for_words(manager, [] if query.guess else spellings, query.resolve_word) as thesaurus:
        corpus = thesaurus.corpus
        query_words, vector = compute_query_vector(thesaurus, query)
        ranking = rank_words(thesaurus, query, query_words, vector)
        similarities = _compute_similarities(thesaurus, query, query_words, vector, ranking)
        rows = [row._replace(similarity=value) for row, value in zip(ranking.answers, similarities, strict=True)]
        is_guessed = _GUESSED in query_words
        if is_guessed:
            rows = [row._replace(uncertain=True) for row in rows]
        elif query.why:
            shared = _find_shared_contexts(corpus, query_words[0], ranking.ids, query.forms)
            rows = [row._replace(why=contexts) for row, contexts in zip(rows, shared, strict=True)]
    answers = Answers(rows, "thesaurus", ["similarity", "uncertain"])
    answers.guessed = is_guessed
    answers.choices = [item.resolution.describe() for item in query_words if item.resolution]
    return answers


def answer_by_offset(manager: ThesaurusManager, a: str, b: str, c: str, count: int, why: bool) -> Answers:
    """Return the words nearest to b - a + c, scored by cosine. With `why`, each has the contexts shared with `c`."""
    similar = find_similar_words(manager, SimilarityQuery([c, b], [a], count, forms=True, why=why))
    answers = Answers((Answer(row.word, row.similarity or 0.0, why=row.why) for row in similar), "offset")
    answers.choices = similar.choices
    return answers


def plot_neighbors(
    database: Database, manager: ThesaurusManager, spellings: list[str], output: str | None, count: int
) -> Any:
    from hdstore.embeddings.plot import plot_vectors
    from hdstore.plotting import check_plot_output

    check_plot_output(output)
    if not 0 < len(spellings) * (count + 1) <= _MAX_PLOTTED_WORDS:
        raise ArgumentError(f"a plot takes from 1 to {_MAX_PLOTTED_WORDS} words, neighbors included")
    with open_for_words(manager, spellings, resolve_lexeme) as thesaurus:
        corpus = thesaurus.corpus
        texts = list(dict.fromkeys(map(corpus.settings.normalize, spellings)))
        vectors = look_up_vectors(thesaurus, [resolve_form(corpus, text) for text in texts])
        points = dict(zip(texts, vectors, strict=True))
        groups = {text: group for group, text in enumerate(texts)}
        for group, text in enumerate(texts if count else ()):
            query = SimilarityQuery([text], [], count)
            ids = rank_words(thesaurus, query, *compute_query_vector(thesaurus, query)).ids
            lemmas = corpus.get_strings("lemma_key").get_texts(ids >> TAG_BITS)
            for lemma, vector in zip(lemmas, thesaurus.lexemes.get_vectors(ids), strict=True):
                groups.setdefault(lemma, group)
                points.setdefault(lemma, vector)
    return plot_vectors(database, groups, np.array(list(points.values())), output)


def compute_query_vector(thesaurus: Thesaurus, query: SimilarityQuery) -> tuple[list[QueryWord], np.ndarray]:
    """Return what each positive and then each negative spelling stands for, and the unit vector of their sum."""
    corpus = thesaurus.corpus
    query_words = []
    total = np.zeros(thesaurus.dimensions, np.float32)
    for index, spelling in enumerate(query.positive + query.negative):
        try:
            query_word = query.resolve_word(corpus, spelling)
            vector = look_up_vectors(thesaurus, [query_word])[0]
        except (UnknownWordError, TooLittleTextError):
            estimate = estimate_vector(thesaurus, corpus.settings.normalize(spelling)) if query.guess else None
            if estimate is None:
                raise
            query_word = _GUESSED
            vector = estimate
        query_words.append(query_word)
        total += vector if index < len(query.positive) else -vector
    if not normalize_rows(total).any():
        raise ArgumentError("the negative words cancel the positive ones")
    return query_words, total


def rank_words(
    thesaurus: Thesaurus, query: SimilarityQuery, query_words: list[QueryWord], vector: np.ndarray
) -> Ranking:
    """Return the nearest lexemes, or with `query.forms` the nearest words, without those of the query."""
    corpus = thesaurus.corpus
    spellings = query.positive + query.negative
    positive = query_words[: len(query.positive)]
    options: dict[str, Any] = {"tag": query.tag, "count_range": CountRange(query.min_count, query.max_count)}
    options["frequency"] = min(_count_occurrences(corpus, item, query.forms) for item in positive)
    if query.forms:
        ids = corpus.get_strings("word").find_ids(map(corpus.settings.normalize, spellings)).tolist()
        ids += [item.word.id for item in query_words if item.word]
        return rank_forms(thesaurus, vector, query.count, excluded_ids=ids, **options)
    ids = corpus.get_strings("lemma_key").find_ids(map(corpus.settings.make_search_key, spellings)).tolist()
    ids += [item.resolution.lexeme.lemma_id for item in query_words if item.resolution]
    lexemes = [item.resolution.lexeme for item in positive if item.resolution and _GUESSED not in positive]
    return rank_neighbors(thesaurus, vector, query.count, lexemes=lexemes, excluded_lemma_ids=ids, **options)


def _count_occurrences(corpus: Corpus, query_word: QueryWord, forms: bool) -> int:
    word, resolution = query_word
    if word and (forms or not resolution):
        return word.frequency
    return count_lexeme(corpus, resolution.lexeme) if resolution else 0


def _compute_similarities(
    thesaurus: Thesaurus, query: SimilarityQuery, query_words: list[QueryWord], vector: np.ndarray, ranking: Ranking
) -> list[float]:
    """Return the cosine of each answer with the query. For one word, it is what `Store.similarity` returns.

    That takes the vector of a spelling's word form if it has one, and otherwise that of its lexeme.
    """
    if query.forms:
        return ranking.features[:, 0].tolist()
    corpus = thesaurus.corpus
    vectors = thesaurus.words.get_vectors(corpus.get_strings("word").find_ids(row.word for row in ranking.answers))
    is_missing = ~vectors.any(axis=1)
    vectors[is_missing] = thesaurus.lexemes.get_vectors(ranking.ids[is_missing])
    if len(query_words) == 1 and (word := query_words[0].word or match_word(corpus, query.positive[0])):
        form_vector = thesaurus.words.get_vectors([word.id])[0]
        vector = form_vector if form_vector.any() else vector
    return (vectors * vector).sum(axis=1).tolist()


def _find_shared_contexts(corpus: Corpus, first: QueryWord, ids: np.ndarray, forms: bool) -> list[list[Contrast]]:
    """Return the collocates that `first` shares with each of `ids`, which are words with `forms` and else lexemes."""
    from hdstore.query.sketch.tables import find_shared_collocates

    words_by_type = corpus.lexicon.get_type_column("word")
    lexemes_by_type = get_lexeme_table(corpus).ids
    if first.resolution:
        own_types = np.flatnonzero(lexemes_by_type == first.resolution.lexeme.id)
    else:
        own_types = np.flatnonzero(words_by_type == (first.word and first.word.id))
    other_types = [np.flatnonzero((words_by_type if forms else lexemes_by_type) == id) for id in ids.tolist()]
    return find_shared_collocates(corpus, own_types, other_types, _SHARED_CONTEXT_COUNT)
