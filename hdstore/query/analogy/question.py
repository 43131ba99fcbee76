"""The evidence about the three words of an analogy, and about each of its candidates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hdstore.arrays import SparseValues, is_in_sorted, select_top
from hdstore.corpus.lexemes import TAG_BITS, Term
from hdstore.embeddings.table import normalize_rows
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.embeddings.vocabulary import MIN_COUNT
from hdstore.query.analogy.affixes import AffixChange, find_affix_change, measure_shared_stem
from hdstore.query.analogy.neighborhood import LinkTransfer, Neighborhood, load_neighborhood
from hdstore.query.analogy.phrases import Phrase
from hdstore.query.analogy.vocabulary import Annotations, load_vocabulary
from hdstore.settings import fold_apostrophes

GIVEN_COUNT = 3  # a, b and c
_SIMILAR_LEMMA_COUNT = 80
_CLASS_SIZE = 15
_TOPIC_SIZE = 30
_MIN_LEMMA_OVERLAP = 0.02
_NEIGHBOR_COUNT = 30
_FILLER_COUNT = 24
_PARTNER_COUNT = 18
_SPELLING_COUNT = 15
_MAX_FORM_COUNT = 600


class Orientation(NamedTuple):
    """a : b :: c : x also means a : c :: b : x. `b` and `c` index the words with those roles in one of the two."""

    b: int
    c: int
    relations: LinkTransfer
    distances: LinkTransfer
    affix_change: AffixChange | None

    @property
    def is_exchanged(self) -> bool:
        return self.b > self.c


class QuestionEvidence:
    """The evidence about the given words. Each list and array has an element for a, b and c."""

    def __init__(self, thesaurus: Thesaurus, given: Sequence[Term | Phrase]) -> None:
        terms = [item.term if isinstance(item, Phrase) else item for item in given]
        self.phrases = {row: item for row, item in enumerate(given) if isinstance(item, Phrase)}
        self._phrase_vectors = {row: phrase.estimate_vector(thesaurus) for row, phrase in self.phrases.items()}
        self.thesaurus = thesaurus
        self.corpus = thesaurus.corpus
        self.vocabulary = load_vocabulary(self.corpus, terms[0].attribute)
        self.word_ids = np.array([term.id for term in terms])
        self.texts = [term.text for term in terms]
        lemma_ids = self.vocabulary.lemma_by_word[self.word_ids]
        self.neighborhoods = [
            Neighborhood(self.corpus, self.vocabulary, lemma, self.phrases[row])
            if row in self.phrases
            else load_neighborhood(self.corpus, self.vocabulary, lemma)
            for row, lemma in enumerate(lemma_ids.tolist())
        ]
        self.orientations = [self._make_orientation(1, 2), self._make_orientation(2, 1)]
        word_texts = self.corpus.get_strings(self.vocabulary.attribute).get_texts(self.word_ids)
        lemmas = self.corpus.get_strings("lemma_key").get_texts(lemma_ids)
        self._is_bare_lemma = [
            term.text != text or (term.text == lemma and term.frequency < MIN_COUNT)
            for term, text, lemma in zip(terms, word_texts, lemmas, strict=True)
        ]
        self.given_vectors = self.get_vectors(self.word_ids)
        self.similar_lemmas = [np.zeros(0, np.int64)] * GIVEN_COUNT  # nearest first; those of a are not needed
        if len(rows := 1 + np.flatnonzero(self.given_vectors[1][1:].any(axis=1))):
            neighbors = self.find_similar_lemmas(self.given_vectors[1][rows], _SIMILAR_LEMMA_COUNT)
            for row, ids in zip(rows.tolist(), neighbors, strict=True):
                self.similar_lemmas[row] = ids[(ids != lemma_ids[:, None]).all(axis=0)]

    def get_vectors(self, word_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the vectors of words and of their lemmas. All are zero for "form_key", which the thesaurus lacks.

        `word_ids` start with a, b and c. One of those that is a lemma, but rare or absent as a form, has the lemma's.
        """
        is_word = self.vocabulary.attribute == "word"
        word_vectors = self.thesaurus.words.get_vectors(np.where(is_word, word_ids, -1))
        lemma_ids = np.where(is_word, self.vocabulary.lemma_by_word[word_ids], -1)
        lemma_vectors = self.thesaurus.compute_lemma_vectors(lemma_ids)
        for index in np.flatnonzero(self._is_bare_lemma).tolist():
            word_vectors[index] = lemma_vectors[index]
        for index, vector in self._phrase_vectors.items():
            word_vectors[index] = vector
            lemma_vectors[index] = vector
        return word_vectors, lemma_vectors

    def find_similar_lemmas(self, vectors: np.ndarray, count: int) -> list[np.ndarray]:
        """Return, for each of `vectors`, the distinct lemmas of about the `count` nearest lexemes, nearest first."""
        lemma_ids = self.thesaurus.lexemes.search_approximately(vectors, count)[0] >> TAG_BITS
        return [ids[np.sort(np.unique(ids, return_index=True)[1])] for ids in lemma_ids]

    def compute_centroids(self, row: int) -> np.ndarray:
        """Return two unit vectors for the given word in `row`: its class and its topic.

        The class is the centroid of its nearest lemmas, which keeps what they share and drops what is its own. The
        topic is that of the lemmas that its sentences attract, weighted by their association.
        """
        partners = self.neighborhoods[row].associations["sentence"]
        indexes = select_top(partners.values, _TOPIC_SIZE, keep_ties=False)
        vectors = self.thesaurus.compute_lemma_vectors(
            np.concatenate([partners.ids[indexes], self.similar_lemmas[row][:_CLASS_SIZE]])
        )
        topic = np.einsum("l,ld->d", partners.values[indexes].astype(np.float32), vectors[: len(indexes)])
        return normalize_rows(np.array([vectors[len(indexes) :].sum(axis=0), topic]))

    def _make_orientation(self, b: int, c: int) -> Orientation:
        neighborhoods = self.neighborhoods[0], self.neighborhoods[b], self.neighborhoods[c]
        relations, distances = (LinkTransfer(self.vocabulary, *neighborhoods, flag) for flag in (False, True))
        affix_change = None if self.phrases else find_affix_change(self.texts[0], self.texts[b])
        return Orientation(b, c, relations, distances, affix_change)


class Candidates:
    """Lists and arrays have a, b, c, and then the candidates. Each matrix compares them with a, b and c, by row."""

    def __init__(self, question: QuestionEvidence) -> None:
        self.question = question
        texts_by_id = propose_candidates(question)
        self.word_ids = np.array([*question.word_ids.tolist(), *texts_by_id])
        self.texts = [*question.texts, *texts_by_id.values()]
        self.lemma_ids = question.vocabulary.lemma_by_word[self.word_ids]

        word_vectors, lemma_vectors = question.get_vectors(self.word_ids)
        self.has_vector = np.asarray(word_vectors.any(axis=1))
        self.word_cosines = np.einsum("gd,wd->gw", word_vectors[:GIVEN_COUNT], word_vectors)
        self.lemma_cosines = np.einsum("gd,wd->gw", lemma_vectors[:GIVEN_COUNT], lemma_vectors)

        # These compare with b and c only, whose indexes are the keys.
        self.class_cosines = {}
        self.topic_cosines = {}
        self.neighbor_ranks = {}  # the reciprocal square root of the rank among the similar lemmas, or 0
        self.stem_shares = {}
        for row in range(1, GIVEN_COUNT):
            centroids = question.compute_centroids(row)
            self.class_cosines[row], self.topic_cosines[row] = np.einsum("gd,wd->gw", centroids, lemma_vectors)
            order = np.argsort(question.similar_lemmas[row])
            ranks = SparseValues(question.similar_lemmas[row][order], (order + 1.0) ** -0.5)
            self.neighbor_ranks[row] = ranks.get_values(self.lemma_ids)
            self.stem_shares[row] = np.array([measure_shared_stem(self.texts[row], text) for text in self.texts])
            self.stem_shares[row] *= row not in question.phrases

        annotations = Annotations(question.corpus, question.vocabulary, self.word_ids)
        self.shares_lemma = np.asarray(annotations.compute_overlaps(("lemma_key",), GIVEN_COUNT) > _MIN_LEMMA_OVERLAP)
        self.shares_lemma[list(question.phrases)] = False
        self.shares_lemma[:, list(question.phrases)] = False
        self.pos_overlaps = annotations.compute_overlaps(("pos",), GIVEN_COUNT)
        self.tag_overlaps = annotations.compute_overlaps(("tag", "xpos"), GIVEN_COUNT)
        self.feature_shares = annotations.compute_feature_shares()
        self.capital_shares = annotations.compute_capital_shares()


def propose_candidates(question: QuestionEvidence) -> dict[int, str]:
    """Return each candidate's text by word id."""
    thesaurus = question.thesaurus
    vocabulary = question.vocabulary
    lexicon = question.corpus.lexicon
    given_types = lexicon.find_types(vocabulary.attribute, question.word_ids)
    form_types = lexicon.find_types("lemma_key", lexicon.get_type_column("lemma_key")[given_types])
    word_ids = [vocabulary.word_by_type[form_types]]
    lemma_ids = list[np.ndarray]()
    for orientation in question.orientations:
        lemma_ids += _propose_lemmas(question, orientation)
        if orientation.affix_change:
            word_ids.append(_propose_spellings(question, orientation.affix_change, question.texts[orientation.c]))
    (a, b, c), (lemma_a, lemma_b, lemma_c) = question.given_vectors
    if b.any() or c.any():
        word_ids += list(thesaurus.words.search_approximately(normalize_rows(b - a + c)[None], _NEIGHBOR_COUNT)[0])
    if lemma_b.any() or lemma_c.any():
        query = normalize_rows(lemma_b + lemma_c - lemma_a / 2)
        lemma_ids += question.find_similar_lemmas(query[None], _NEIGHBOR_COUNT)
    forms = _select_frequent(question, vocabulary.find_forms(np.concatenate(lemma_ids)), _MAX_FORM_COUNT)
    return _filter_candidates(question, np.unique(np.concatenate([*word_ids, forms])))


def _propose_lemmas(question: QuestionEvidence, orientation: Orientation) -> Iterator[np.ndarray]:
    """Yield an array of lemma ids for each kind of evidence.

    The exchanged orientation yields half as many ids, and the partners of its c only if its a and b are linked.
    """
    divisor = 2 if orientation.is_exchanged else 1
    neighborhood = question.neighborhoods[orientation.c]
    yield _select_ids(orientation.relations.lemma_scores, _FILLER_COUNT // divisor)
    yield _select_ids(orientation.distances.lemma_scores, _FILLER_COUNT // divisor // 2)
    yield question.similar_lemmas[orientation.c][: _NEIGHBOR_COUNT // divisor]
    if orientation.is_exchanged and not orientation.relations.strength:
        return
    for scope in ("direct", "sentence", "passage"):
        yield _select_ids(neighborhood.associations[scope], _PARTNER_COUNT // divisor)
    ids = np.sort(question.similar_lemmas[orientation.b])
    strengths = neighborhood.associations["sentence"].get_values(ids) + neighborhood.associations["passage"].get_values(
        ids
    )
    yield _select_ids(SparseValues(ids[strengths > 0], strengths[strengths > 0]), _PARTNER_COUNT // divisor)


def _propose_spellings(question: QuestionEvidence, change: AffixChange, word: str) -> np.ndarray:
    """Return the changed word, and the most frequent words with its stem, with and without the new ending."""
    strings = question.corpus.get_strings(question.vocabulary.attribute)
    ids = strings.find_prefixed(change.get_stem_prefix(word))
    has_ending = np.array([text.endswith(change.new_suffix[-2:]) for text in strings.get_texts(ids)], bool)
    changed = strings.find_ids(filter(None, [change.apply(word)]))
    parts = (_select_frequent(question, part, _SPELLING_COUNT) for part in (ids, ids[has_ending]))
    return np.concatenate([*parts, changed[changed >= 0]])


def _select_frequent(question: QuestionEvidence, word_ids: np.ndarray, count: int) -> np.ndarray:
    return _select_ids(SparseValues(word_ids, question.vocabulary.word_counts[word_ids]), count)


def _select_ids(scores: SparseValues, count: int) -> np.ndarray:
    return scores.ids[select_top(scores.values, count, keep_ties=False)]


def _filter_candidates(question: QuestionEvidence, ids: np.ndarray) -> dict[int, str]:
    """Return texts by id, without the given words and those of a given phrase.

    Punctuation and stop words are omitted unless b or c is of that kind.
    """
    ids = ids[question.vocabulary.word_counts[ids] > 0]
    for row in question.phrases:
        ids = ids[~is_in_sorted(question.vocabulary.lemma_by_word[ids], question.neighborhoods[row].own_lemmas)]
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
