"""Proposes the words that are scored as answers: each kind of evidence contributes its best few."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from hdstore.arrays import SparseValues, select_top
from hdstore.embeddings.table import normalize_rows
from hdstore.query.analogy.affixes import AffixChange
from hdstore.settings import fold_apostrophes

if TYPE_CHECKING:
    from hdstore.query.analogy.question import Question, Reading

_NEIGHBOR_COUNT = 30
_FILLER_COUNT = 24
_PARTNER_COUNT = 18
_SPELLING_COUNT = 15
_MAX_FORM_COUNT = 600


def propose_candidates(question: Question) -> dict[int, str]:
    """Return each candidate's text by word id."""
    thesaurus = question.thesaurus
    vocabulary = question.vocabulary
    lexicon = question.corpus.lexicon
    given_types = lexicon.find_types(vocabulary.attribute, question.word_ids)
    form_types = lexicon.find_types("lemma_key", lexicon.get_type_column("lemma_key")[given_types])
    word_ids = [vocabulary.word_by_type[form_types]]
    lemma_ids = list[np.ndarray]()
    for reading in question.readings:
        lemma_ids += _propose_lemmas(question, reading)
        if reading.affix_change:
            word_ids.append(_propose_spellings(question, reading.affix_change, question.texts[reading.c]))
    (a, b, c), (lemma_a, lemma_b, lemma_c) = question.given_vectors
    if b.any() or c.any():
        word_ids += list(thesaurus.words.search_approximately(normalize_rows(b - a + c)[None], _NEIGHBOR_COUNT))
    if lemma_b.any() or lemma_c.any():
        query = normalize_rows(lemma_b + lemma_c - lemma_a / 2)
        lemma_ids += question.find_similar_lemmas(query[None], _NEIGHBOR_COUNT)
    forms = _select_frequent(question, vocabulary.find_forms(np.concatenate(lemma_ids)), _MAX_FORM_COUNT)
    return _filter_candidates(question, np.unique(np.concatenate([*word_ids, forms])))


def _propose_lemmas(question: Question, reading: Reading) -> Iterator[np.ndarray]:
    """The exchanged reading proposes fewer words, and the partners of its c only if its a and b are linked."""
    divisor = 2 if reading.is_exchanged else 1
    neighborhood = question.neighborhoods[reading.c]
    yield _select_ids(reading.relations.lemma_scores, _FILLER_COUNT // divisor)
    yield _select_ids(reading.distances.lemma_scores, _FILLER_COUNT // divisor // 2)
    yield question.similar_lemmas[reading.c][: _NEIGHBOR_COUNT // divisor]
    if reading.is_exchanged and not reading.relations.strength:
        return
    for scope in ("direct", "sentence", "passage"):
        yield _select_ids(neighborhood.associations[scope], _PARTNER_COUNT // divisor)
    ids = np.sort(question.similar_lemmas[reading.b])
    strengths = neighborhood.associations["sentence"].get_values(ids) + neighborhood.associations["passage"].get_values(
        ids
    )
    yield _select_ids(SparseValues(ids[strengths > 0], strengths[strengths > 0]), _PARTNER_COUNT // divisor)


def _propose_spellings(question: Question, change: AffixChange, word: str) -> np.ndarray:
    """Return the changed word, and the most frequent words with its stem, with and without the new ending."""
    strings = question.corpus.get_strings(question.vocabulary.attribute)
    ids = strings.find_prefixed(change.get_stem_prefix(word))
    has_ending = np.array([text.endswith(change.new_suffix[-2:]) for text in strings.get_texts(ids)], bool)
    changed = strings.find_ids(filter(None, [change.apply(word)]))
    parts = (_select_frequent(question, part, _SPELLING_COUNT) for part in (ids, ids[has_ending]))
    return np.concatenate([*parts, changed[changed >= 0]])


def _select_frequent(question: Question, word_ids: np.ndarray, count: int) -> np.ndarray:
    return _select_ids(SparseValues(word_ids, question.vocabulary.word_counts[word_ids]), count)


def _select_ids(scores: SparseValues, count: int) -> np.ndarray:
    return scores.ids[select_top(scores.values, count, keep_ties=False)]


def _filter_candidates(question: Question, ids: np.ndarray) -> dict[int, str]:
    """Drop the given words in any case; and punctuation and stop words, unless b or c is of that kind."""
    ids = ids[question.vocabulary.word_counts[ids] > 0]
    settings = question.corpus.settings
    a, b, c = question.texts
    is_about_case = a != b and a.lower() == b.lower()

    def make_key(text: str) -> str:
        return fold_apostrophes(text if is_about_case else text.lower())

    given_keys = set(map(make_key, (a, b, c)))
    allows_punctuation = not (_has_alphanumeric(b) and _has_alphanumeric(c))
    allows_stop_words = not settings.stop_words or settings.is_stop_word(b) or settings.is_stop_word(c)
    texts = question.corpus.get_strings(question.vocabulary.attribute).get_texts(ids)
    return {
        id: text
        for id, text in zip(ids.tolist(), texts, strict=True)
        if make_key(text) not in given_keys
        and (allows_punctuation or _has_alphanumeric(text))
        and (allows_stop_words or not settings.is_stop_word(text))
    }


def _has_alphanumeric(text: str) -> bool:
    return text.isalnum() or any(map(str.isalnum, text))
