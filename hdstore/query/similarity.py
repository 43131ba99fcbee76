"""Similar words, vector-offset analogies and plots."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from hdstore.arrays import sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import TAG_BITS, TAG_MASK, UNIVERSAL_TAGS, find_commonest_term, get_lexeme_table, match_tag
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.ngrams import estimate_vector
from hdstore.embeddings.table import EmbeddingTable, normalize_rows
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.errors import ArgumentError, TooLittleTextError, UnknownWordError
from hdstore.query.plain_text import check_tag_scheme
from hdstore.query.word_vectors import QueryWord, look_up_vectors, open_for_words, resolve_form, resolve_lexeme
from hdstore.results.answers import Answer, Answers
from hdstore.results.sketch import Contrast
from hdstore.storage.database import Database

_SHARED_CONTEXT_COUNT = 5
_MAX_PLOTTED_WORDS = 400
_RARITY_WEIGHT = 0.05
_ANSWER_TAGS = (*UNIVERSAL_TAGS, None)  # by tag index
_RowCounts = WeakKeyDictionary[EmbeddingTable, dict[str | None, np.ndarray]]  # by table and tag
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

    def filter_counts(self, counts: np.ndarray) -> np.ndarray:
        return (counts >= max(self.min_count, 1)) & (counts <= (self.max_count or counts))


def find_similar_words(manager: ThesaurusManager, query: SimilarityQuery) -> Answers:
    if not query.positive:
        raise ArgumentError("at least one word is required")
    spellings = query.positive + query.negative
    with open_for_words(manager, [] if query.guess else spellings, query.resolve_word) as thesaurus:
        corpus = thesaurus.corpus
        query_words, vector = _compute_query_vector(thesaurus, query)
        if query.forms:
            ids, scores = _rank_forms(thesaurus, query, query_words, vector)
            rows = list(map(Answer, corpus.get_strings("word").get_texts(ids), scores.tolist()))
        else:
            ids, scores = _rank_lexemes(thesaurus, query, query_words, vector)
            lemmas = corpus.get_strings("lemma_key").get_texts(ids >> TAG_BITS)
            tags = [_ANSWER_TAGS[index] for index in (ids & TAG_MASK).tolist()]
            rows = [
                Answer(lemma, score, tag=tag) for lemma, score, tag in zip(lemmas, scores.tolist(), tags, strict=True)
            ]
        is_guessed = _GUESSED in query_words
        if is_guessed:
            rows = [row._replace(uncertain=True) for row in rows]
        elif query.why:
            shared = _find_shared_contexts(corpus, query_words[0], ids, query.forms)
            rows = [row._replace(why=contexts) for row, contexts in zip(rows, shared, strict=True)]
    answers = Answers(rows, "thesaurus", ["uncertain"] if is_guessed else [])
    answers.guessed = is_guessed
    answers.choices = [item.resolution.describe() for item in query_words if item.resolution]
    return answers


def answer_by_offset(manager: ThesaurusManager, a: str, b: str, c: str, count: int, why: bool) -> Answers:
    """Return the words nearest to b - a + c. With `why`, each has the contexts that it shares with `c`."""
    answers = find_similar_words(manager, SimilarityQuery([c, b], [a], count, forms=True, why=why))
    answers.method = "offset"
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
            ids, _ = _rank_lexemes(thesaurus, query, *_compute_query_vector(thesaurus, query))
            lemmas = corpus.get_strings("lemma_key").get_texts(ids >> TAG_BITS)
            for lemma, vector in zip(lemmas, thesaurus.lexemes.get_vectors(ids), strict=True):
                groups.setdefault(lemma, group)
                points.setdefault(lemma, vector)
    return plot_vectors(database, groups, np.array(list(points.values())), output)


def _compute_query_vector(thesaurus: Thesaurus, query: SimilarityQuery) -> tuple[list[QueryWord], np.ndarray]:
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


def _rank_forms(
    thesaurus: Thesaurus, query: SimilarityQuery, query_words: list[QueryWord], vector: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids and cosines of the nearest words, without those of the query."""
    corpus = thesaurus.corpus
    own_ids = corpus.get_strings("word").find_ids(map(corpus.settings.normalize, query.positive + query.negative))
    own_ids = np.array([*own_ids, *(item.word.id for item in query_words if item.word)])
    tag_ids = None if query.tag is None else corpus.lexicon.get_type_column("tag")[match_tag(corpus, query.tag)]

    def filter_rows(table: EmbeddingTable) -> np.ndarray:
        is_allowed = query.filter_counts(corpus.count_values("word")[table.ids])
        if tag_ids is not None:
            is_allowed &= np.isin(table.columns["tag"], tag_ids)
        return is_allowed & (table.ids != own_ids[:, None]).all(axis=0)

    (ids,), (scores,) = thesaurus.words.search(vector[None], query.count, filter_rows)
    return ids, scores


def _rank_lexemes(
    thesaurus: Thesaurus, query: SimilarityQuery, query_words: list[QueryWord], vector: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids and scores of the best lexemes: one for each lemma, without the lemmas of the query.

    Rare lexemes are many and their vectors noisy, so by chance some are nearer a frequent word than its synonyms. The
    score is therefore the cosine minus a penalty for being rarer than the query.
    """
    corpus = thesaurus.corpus
    own_ids = np.array([item.resolution.lexeme.id if item.resolution else -1 for item in query_words])
    positive_ids = own_ids[: len(query.positive)]
    keys = map(corpus.settings.make_search_key, query.positive + query.negative)
    own_lemmas = np.append(own_ids >> TAG_BITS, corpus.get_strings("lemma_key").find_ids(keys))
    query_count = np.float32(get_lexeme_table(corpus).counts.get_values(positive_ids).min())
    # Without lemmas, a fine-grained tag is all that separates a word from its other forms.
    attribute = "pos" if thesaurus.has_lemmas else "tag"
    classes = _find_classes(thesaurus, attribute, query_words[: len(query.positive)])

    def filter_rows(table: EmbeddingTable) -> np.ndarray:
        is_allowed = query.filter_counts(_count_rows(corpus, table, None))
        if query.tag is not None:
            is_allowed &= _count_rows(corpus, table, query.tag) > 0
        elif classes:
            is_allowed &= (table.columns[attribute] == np.array(classes)[:, None]).any(axis=0)
        return is_allowed & (table.columns["lemma_key"] != own_lemmas[:, None]).all(axis=0)

    def compute_penalties(table: EmbeddingTable) -> np.ndarray:
        ratios = query_count / np.maximum(_count_rows(corpus, table, None), 1).astype(np.float32)
        return np.float32(_RARITY_WEIGHT) * np.log(np.maximum(ratios, 1))

    count = int(query.count)
    while True:
        (ids,), (scores,) = thesaurus.lexemes.search(vector[None], count, filter_rows, compute_penalties)
        indexes = np.sort(np.unique(ids >> TAG_BITS, return_index=True)[1])[: query.count]
        if len(indexes) == query.count or len(ids) < count:
            return ids[indexes], scores[indexes]
        count *= 2


def _find_classes(thesaurus: Thesaurus, attribute: str, query_words: list[QueryWord]) -> list[int]:
    """Return the commonest "pos" or "tag" id of each word's lexeme, or no ids if any word is guessed."""
    classes = []
    for _, resolution in query_words:
        term = resolution and find_commonest_term(thesaurus.corpus, attribute, resolution.lexeme.type_ids)
        if not term:
            return []
        classes.append(term.id)
    return classes


def _count_rows(corpus: Corpus, table: EmbeddingTable, tag: str | None) -> np.ndarray:
    """Return the current frequency of each lexeme of `table`; with `tag`, that of its tokens with the tag."""
    counts_by_tag = corpus.memoize("lexeme_row_counts", _RowCounts).setdefault(table, {})
    if tag not in counts_by_tag:
        lexemes = get_lexeme_table(corpus)
        counts = lexemes.counts
        if tag is not None:
            has_tag = match_tag(corpus, tag)
            counts = sum_by_id(lexemes.ids[has_tag], corpus.count_values("type")[has_tag])
        counts_by_tag[tag] = counts.get_values(table.ids)
    return counts_by_tag[tag]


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
