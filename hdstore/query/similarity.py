"""Similar words, vector-offset analogies and plots."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Term, get_term, match_tag
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.ngrams import estimate_vector
from hdstore.embeddings.table import EmbeddingTable, normalize_rows
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.errors import ArgumentError, TooLittleTextError, UnknownWordError, import_optional
from hdstore.query.word_vectors import look_up_vectors, make_answers, open_for_words
from hdstore.results.answers import Answers
from hdstore.storage.database import Database

_SHARED_CONTEXT_COUNT = 5
_MAX_PLOTTED_WORDS = 400
_EXTRA_CANDIDATE_COUNT = 90
_RARITY_WEIGHT = 0.05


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


def find_similar_words(manager: ThesaurusManager, query: SimilarityQuery) -> Answers:
    if not query.positive:
        raise ArgumentError("at least one word is required")
    with open_for_words(manager, [] if query.guess else query.positive + query.negative) as thesaurus:
        return rank_similar_words(thesaurus, query)


def rank_similar_words(thesaurus: Thesaurus, query: SimilarityQuery) -> Answers:
    corpus = thesaurus.corpus
    spellings = query.positive + query.negative
    space = thesaurus.words if query.forms else thesaurus.lemmas
    words, rows = zip(*(_resolve_word(thesaurus, spelling, query.guess) for spelling in spellings), strict=True)
    vectors = np.array(rows)
    own_ids = np.array([word.id if word else -1 for word in words])
    required = (
        {}
        if query.tag is None
        else {"tag": np.unique(corpus.lexicon.get_type_column("tag")[match_tag(corpus, query.tag)])}
    )
    if not query.forms:
        # Without lemmas, a fine-grained tag such as NNS is all that separates a word from its other forms.
        attribute = "pos" if thesaurus.has_lemmas else "tag"
        classes = thesaurus.words.get_column(attribute, own_ids[: len(query.positive)])
        required = required or ({attribute: classes} if (classes >= 0).all() else {})
        own_ids = thesaurus.words.get_column("lemma_key", own_ids)
        lemma_vectors = thesaurus.lemmas.get_vectors(own_ids)
        vectors = np.where(lemma_vectors.any(axis=1, keepdims=True), lemma_vectors, vectors)
    key_texts = map(corpus.settings.normalize if query.forms else corpus.settings.make_search_key, spellings)
    excluded_ids = np.append(own_ids, corpus.get_strings(space.attribute).find_ids(key_texts))

    def filter_rows(table: EmbeddingTable) -> np.ndarray:
        counts = corpus.count_values(space.attribute)[table.ids]
        excluded_rows = table.find_rows(excluded_ids)
        is_allowed = (counts >= query.min_count) & (counts <= (query.max_count or counts))
        for name, values in required.items():
            is_allowed &= (table.columns[name] == values[:, None]).any(axis=0)
        is_allowed[excluded_rows[excluded_rows >= 0]] = False
        return is_allowed

    vector = normalize_rows(vectors[: len(query.positive)].sum(axis=0) - vectors[len(query.positive) :].sum(axis=0))
    if not vector.any():
        raise ArgumentError("the negative words cancel the positive ones")
    if query.forms:
        (ids,), (scores,) = space.search(vector[None], query.count, filter_rows)
    else:
        (ids,), (cosines,) = space.search(vector[None], query.count + _EXTRA_CANDIDATE_COUNT, filter_rows)
        scores = cosines - _compute_rarity_penalties(corpus, own_ids[: len(query.positive)], ids)
        order = np.argsort(-scores, kind="stable")[: query.count]
        ids = ids[order]
        scores = scores[order]
    answers = make_answers(corpus.get_strings(space.attribute).get_texts(ids), scores.tolist())
    if not all(words):
        answers = Answers([answer._replace(uncertain=True) for answer in answers], answers.method, ["uncertain"])
        answers.guessed = True
    elif query.why:
        _add_shared_contexts(
            corpus, answers, [get_term(corpus, space.attribute, id) for id in (int(own_ids[0]), *ids.tolist())]
        )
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

    import_optional("matplotlib", "plot")
    path = None if output is None else Path(os.path.expanduser(output))
    if path and path.suffix.lower() not in (".png", ".svg"):
        raise ArgumentError(f"a plot's file must end in .png or .svg, not {path.name!r}")
    if not 0 < len(spellings) * (count + 1) <= _MAX_PLOTTED_WORDS:
        raise ArgumentError(f"a plot takes from 1 to {_MAX_PLOTTED_WORDS} words, neighbours included")
    with open_for_words(manager, spellings) as thesaurus:
        words, vectors = look_up_vectors(thesaurus, spellings)
        points = {word.text: vector for word, vector in zip(words, vectors, strict=True)}
        groups = {text: group for group, text in enumerate(points)}
        for group, text in enumerate(list(groups) if count else ()):
            lemmas = [row.word for row in rank_similar_words(thesaurus, SimilarityQuery([text], [], count))]
            lemma_ids = thesaurus.corpus.get_strings("lemma_key").find_ids(lemmas)
            for lemma, vector in zip(lemmas, thesaurus.lemmas.get_vectors(lemma_ids), strict=True):
                groups.setdefault(lemma, group)
                points.setdefault(lemma, vector)
    return plot_vectors(database, groups, np.array(list(points.values())), path)


def _compute_rarity_penalties(corpus: Corpus, query_ids: np.ndarray, lemma_ids: np.ndarray) -> np.ndarray:
    """Rare lemmas are many and their vectors noisy, so by chance some are nearer a frequent word than its synonyms."""
    counts = corpus.count_values("lemma_key")
    query_count = np.where(query_ids >= 0, counts[query_ids], 0).min()
    return _RARITY_WEIGHT * np.log(np.maximum(query_count / counts[lemma_ids], 1))


def _resolve_word(thesaurus: Thesaurus, spelling: str, guess: bool) -> tuple[Term | None, np.ndarray]:
    """Return a word and its vector, or None and a vector that is estimated from the spelling."""
    try:
        (word,), (vector,) = look_up_vectors(thesaurus, [spelling])
    except (UnknownWordError, TooLittleTextError):
        estimate = estimate_vector(thesaurus, thesaurus.corpus.settings.normalize(spelling)) if guess else None
        if estimate is None:
            raise
        return None, estimate
    return word, vector


def _add_shared_contexts(corpus: Corpus, answers: Answers, terms: list[Term]) -> None:
    """`terms` has the query word, followed by the answers."""
    from hdstore.query.sketch.tables import find_shared_collocates

    type_ids = [corpus.lexicon.find_types(term.attribute, np.array([term.id])) for term in terms]
    shared = find_shared_collocates(corpus, type_ids[0], type_ids[1:], _SHARED_CONTEXT_COUNT)
    answers[:] = [answer._replace(why=rows) for answer, rows in zip(answers, shared, strict=True)]
