"""`Question`: the evidence about the three words of an analogy. `Candidates`: that about its possible answers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hdstore.corpus.lexemes import TAG_BITS, Term
from hdstore.embeddings.table import normalize_rows
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.query.analogy.affixes import AffixChange, find_affix_change, measure_shared_stem
from hdstore.query.analogy.candidates import propose_candidates
from hdstore.query.analogy.neighborhood import load_neighborhood
from hdstore.query.analogy.transfer import LinkTransfer
from hdstore.query.analogy.vocabulary import Annotations, load_vocabulary

GIVEN_COUNT = 3  # a, b and c
_SIMILAR_LEMMA_COUNT = 80
_CLASS_SIZE = 15
_MIN_LEMMA_OVERLAP = 0.02


class Reading(NamedTuple):
    """a : b :: c : x also means a : c :: b : x. `b` and `c` index the words with those roles in one of the two."""

    b: int
    c: int
    relations: LinkTransfer
    distances: LinkTransfer
    affix_change: AffixChange | None

    @property
    def is_exchanged(self) -> bool:
        return self.b > self.c


class Question:
    """Each list and array has an element for a, b and c."""

    def __init__(self, thesaurus: Thesaurus, terms: Sequence[Term]) -> None:
        self.thesaurus = thesaurus
        self.corpus = thesaurus.corpus
        self.vocabulary = load_vocabulary(self.corpus, terms[0].attribute)
        self.word_ids = np.array([term.id for term in terms])
        self.texts = [term.text for term in terms]
        lemma_ids = self.vocabulary.lemma_by_word[self.word_ids]
        self.neighborhoods = [load_neighborhood(self.corpus, self.vocabulary, lemma) for lemma in lemma_ids.tolist()]
        self.readings = [self._make_reading(1, 2), self._make_reading(2, 1)]
        self.given_vectors = self.get_vectors(self.word_ids)
        self.similar_lemmas = [np.zeros(0, np.int64)] * GIVEN_COUNT  # nearest first
        if len(rows := np.flatnonzero(self.given_vectors[1].any(axis=1))):
            neighbors = self.find_similar_lemmas(self.given_vectors[1][rows], _SIMILAR_LEMMA_COUNT)
            for row, ids in zip(rows.tolist(), neighbors, strict=True):
                self.similar_lemmas[row] = ids[(ids != lemma_ids[:, None]).all(axis=0)]

    def get_vectors(self, word_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the vectors of words and of their lemmas. All are zero for "form_key", which the thesaurus lacks."""
        is_word = self.vocabulary.attribute == "word"
        word_vectors = self.thesaurus.words.get_vectors(np.where(is_word, word_ids, -1))
        lemma_ids = np.where(is_word, self.vocabulary.lemma_by_word[word_ids], -1)
        return word_vectors, self.thesaurus.compute_lemma_vectors(lemma_ids)

    def find_similar_lemmas(self, vectors: np.ndarray, count: int) -> list[np.ndarray]:
        """Return, for each of `vectors`, the distinct lemmas of about the `count` nearest lexemes, nearest first."""
        lemma_ids = self.thesaurus.lexemes.search_approximately(vectors, count) >> TAG_BITS
        return [ids[np.sort(np.unique(ids, return_index=True)[1])] for ids in lemma_ids]

    def _make_reading(self, b: int, c: int) -> Reading:
        neighborhoods = self.neighborhoods[0], self.neighborhoods[b], self.neighborhoods[c]
        relations, distances = (LinkTransfer(self.vocabulary, *neighborhoods, flag) for flag in (False, True))
        return Reading(b, c, relations, distances, find_affix_change(self.texts[0], self.texts[b]))


class Candidates:
    """Lists and arrays have a, b, c, and then the candidates. Each matrix compares them with a, b and c, by row."""

    def __init__(self, question: Question) -> None:
        self.question = question
        candidates = propose_candidates(question)
        self.word_ids = np.array([*question.word_ids.tolist(), *candidates])
        self.texts = [*question.texts, *candidates.values()]
        self.lemma_ids = question.vocabulary.lemma_by_word[self.word_ids]

        word_vectors, lemma_vectors = question.get_vectors(self.word_ids)
        self.has_vector = np.asarray(word_vectors.any(axis=1))
        # A word's class is the centroid of its nearest lemmas, which keeps what they share and drops what is its own.
        classes = [
            question.thesaurus.compute_lemma_vectors(ids[:_CLASS_SIZE]).sum(axis=0) for ids in question.similar_lemmas
        ]
        self.word_cosines = np.einsum("gd,wd->gw", word_vectors[:GIVEN_COUNT], word_vectors)
        self.lemma_cosines = np.einsum("gd,wd->gw", lemma_vectors[:GIVEN_COUNT], lemma_vectors)
        self.class_cosines = np.einsum("gd,wd->gw", normalize_rows(np.array(classes)), lemma_vectors)

        self.stem_shares = np.array(
            [[measure_shared_stem(word, text) for text in self.texts] for word in question.texts]
        )
        annotations = Annotations(question.corpus, question.vocabulary, self.word_ids)
        self.shares_lemma = np.asarray(annotations.compute_overlaps(("lemma_key",), GIVEN_COUNT) > _MIN_LEMMA_OVERLAP)
        self.pos_overlaps = annotations.compute_overlaps(("pos",), GIVEN_COUNT)
        self.tag_overlaps = annotations.compute_overlaps(("tag", "xpos"), GIVEN_COUNT)
        self.tag_shares = annotations.compute_tag_shares()
        self.feature_shares = annotations.compute_feature_shares()
