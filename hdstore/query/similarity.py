"""Similar words, vector-offset analogies and plots."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import TAG_BITS, Lexeme, get_lexeme_table, match_word
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.table import normalize_rows
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.errors import ArgumentError, TooLittleTextError
from hdstore.query.neighbors import MIN_SUBCORPUS_COUNT, CountRange, Ranking, rank_forms, rank_neighbors
from hdstore.query.plain_text import check_tag_scheme
from hdstore.query.word_vectors import (
    QueryWord,
    VectorOptions,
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


@dataclass(frozen=True)
class SimilarityQuery:
    positive: list[str]
    negative: list[str]
    count: int
    forms: bool = False
    min_count: int = 1
    max_count: int | None = None
    why: bool = False
    options: VectorOptions = field(default_factory=VectorOptions)

    def resolve_word(self, corpus: Corpus, spelling: str) -> QueryWord:
        """The tag is that of the answers, so a spelling need not have it."""
        options = self.options
        try:
            return options.resolve_text(corpus, spelling, self._resolve_stored)
        except TooLittleTextError:
            if options.tag is None:
                raise
            return options._replace(tag=None).resolve_text(corpus, spelling, self._resolve_stored)

    def _resolve_stored(self, corpus: Corpus, spelling: str) -> QueryWord:
        if self.forms and not self.options.exact:
            check_tag_scheme(corpus, self.options.tag)
            return resolve_form(corpus, spelling)
        return resolve_lexeme(corpus, spelling, self.options.tag, self.options.exact)


def find_similar_words(manager: ThesaurusManager, query: SimilarityQuery) -> Answers:
    if not query.positive:
        raise ArgumentError("at least one word is required")
    spellings = query.positive + query.negative
    with open_for_words(manager, spellings, query.resolve_word) as thesaurus:
        corpus = thesaurus.corpus
        query_words, vector = compute_query_vector(thesaurus, query)
        ranking = rank_words(thesaurus, query, query_words, vector)
        similarities = _compute_similarities(thesaurus, query, query_words, vector, ranking)
        rows = [row._replace(similarity=value) for row, value in zip(ranking.answers, similarities, strict=True)]
        is_guessed = any(item.guessed_spelling for item in query_words)
        if is_guessed:
            rows = [row._replace(uncertain=True) for row in rows]
        elif query.why:
            shared = _find_shared_contexts(corpus, query_words[0], ranking.ids, query.forms)
            rows = [row._replace(why=contexts) for row, contexts in zip(rows, shared, strict=True)]
    answers = Answers(rows, "thesaurus", ["similarity", "uncertain"])
    answers.guessed = is_guessed
    choices = map(QueryWord.describe_choice, query_words, spellings)
    answers.choices = [choice for choice in choices if choice]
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
    query_words = [query.resolve_word(thesaurus.corpus, spelling) for spelling in query.positive + query.negative]
    positive, negative = np.split(look_up_vectors(thesaurus, query_words), [len(query.positive)])
    total = positive.sum(axis=0) - negative.sum(axis=0)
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
    within = query.options.subcorpus.compile(corpus)
    min_count = query.min_count if within is None else max(query.min_count, MIN_SUBCORPUS_COUNT)
    options: dict[str, Any] = {"tag": query.options.tag, "count_range": CountRange(min_count, query.max_count, within)}
    spellings += [lemma for item in query_words if item.occurrences for lemma in item.occurrences.lemmas]
    options["frequency"] = min(_count_occurrences(corpus, item, query.forms) for item in positive)
    if query.forms:
        ids = corpus.get_strings("word").find_ids(map(corpus.settings.normalize, spellings)).tolist()
        ids += [item.word.id for item in query_words if item.word]
        return rank_forms(thesaurus, vector, query.count, excluded_ids=ids, **options)
    ids = corpus.get_strings("lemma_key").find_ids(map(corpus.settings.make_search_key, spellings)).tolist()
    ids += [item.resolution.lexeme.lemma_id for item in query_words if item.resolution]
    found = [_find_lexeme(corpus, item) for item in positive]
    lexemes = [lexeme for lexeme in found if lexeme and all(found)]
    return rank_neighbors(thesaurus, vector, query.count, lexemes=lexemes, excluded_lemma_ids=ids, **options)


def _find_lexeme(corpus: Corpus, query_word: QueryWord) -> Lexeme | None:
    if query_word.occurrences:
        from hdstore.query.usage import find_head_lexeme

        return find_head_lexeme(corpus, query_word.occurrences)
    return query_word.resolution.lexeme if query_word.resolution else None


def _count_occurrences(corpus: Corpus, query_word: QueryWord, forms: bool) -> int:
    word, resolution, occurrences, _ = query_word
    if occurrences:
        return len(occurrences.members)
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
    is_one_word = len(query_words) == 1 and not query_words[0].is_estimated
    if is_one_word and (word := query_words[0].word or match_word(corpus, query.positive[0])):
        form_vector = thesaurus.words.get_vectors([word.id])[0]
        vector = form_vector if form_vector.any() else vector
    return (vectors * vector).sum(axis=1).tolist()


def _find_shared_contexts(corpus: Corpus, first: QueryWord, ids: np.ndarray, forms: bool) -> list[list[Contrast]]:
    """Return the collocates that `first` shares with each of `ids`, which are words with `forms` and else lexemes."""
    from hdstore.query.sketch.headwords import Occurrences
    from hdstore.query.sketch.tables import find_shared_collocates

    def select_types(type_ids: np.ndarray) -> Occurrences:
        return Occurrences.from_tokens("", None, corpus.find_tokens("type", type_ids), None)

    words_by_type = corpus.lexicon.get_type_column("word")
    lexemes_by_type = get_lexeme_table(corpus).ids
    if first.occurrences:
        own = first.occurrences
    elif first.resolution:
        own = select_types(np.flatnonzero(lexemes_by_type == first.resolution.lexeme.id))
    else:
        own = select_types(np.flatnonzero(words_by_type == (first.word and first.word.id)))
    keys_by_type = words_by_type if forms else lexemes_by_type
    others = (select_types(np.flatnonzero(keys_by_type == id)) for id in ids.tolist())
    return find_shared_collocates(corpus, own, others, _SHARED_CONTEXT_COUNT)
