"""Explains the answers of the method `auto`: the kinds of evidence that raised each one, with sentences."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from hdstore.arrays import sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.query.analogy.model import Model
from hdstore.query.analogy.neighborhood import LinkTransfer
from hdstore.query.analogy.question import GIVEN_COUNT, Candidates, Orientation, QuestionEvidence
from hdstore.query.analogy.searches import make_word_search, search_similar_pairs
from hdstore.query.lines import load_lines
from hdstore.results.answers import Answers, Evidence, Reason
from hdstore.results.concordance import ConcordanceLine

_REASON_COUNT = 3
_LINK_COUNT = 3
_EXAMPLE_COUNT = 2
_MIN_OVERLAP = 0.5  # of two words' tags
_FULL_OVERLAP = 0.9
_MIN_WEIGHT_SHARE = 0.2  # of the strongest reason's weight


class _Support(NamedTuple):
    description: str
    pairs: np.ndarray | None = None  # sampled rows of a token id and its partner's, if sentences can show the claim
    link: int | None = None  # the code of the link between those tokens; None for any two of one sentence

    @property
    def pair_count(self) -> int:
        return 0 if self.pairs is None else len(self.pairs)


def explain_answers(
    candidates: Candidates, model: Model, signals: np.ndarray, indexes: list[int], answers: Answers
) -> None:
    """Set `why` of each answer, whose candidate is the corresponding one of `indexes`, and `answers.links`.

    Those are the links from a to b that support the top answer, or another that is not uncertain.
    """
    question = candidates.question
    links = dict[int, None]()
    kinds = np.array([name.partition(".")[0] for name in model.signal_names])
    medians = np.median(signals, axis=2)
    all_logits = model.compute_logits(signals[:, :, indexes])
    for position, index in enumerate(indexes):
        number = int(all_logits[:, position].argmax())
        explainer = _Explainer(candidates, question.orientations[number], index + GIVEN_COUNT)
        support_by_kind = explainer.collect_support()
        is_replaced = kinds[:, None] == np.array(list(support_by_kind))
        logits = model.compute_logits(np.where(is_replaced, medians[number, :, None], signals[number, :, index, None]))
        weights = dict(zip(support_by_kind, (all_logits[number, position] - logits).tolist(), strict=True))
        ranked = sorted(weights, key=lambda kind: -weights[kind])[:_REASON_COUNT]
        ranked[1:] = [kind for kind in ranked[1:] if weights[kind] > max(_MIN_WEIGHT_SHARE * weights[ranked[0]], 0)]
        reasons = [explainer.make_reason(kind, support_by_kind[kind], weights[kind]) for kind in ranked]
        answers[position] = answers[position]._replace(why=reasons)
        if (
            "relation" in ranked
            and not question.orientations[number].is_exchanged
            and not (position and answers[position].uncertain)
        ):
            links.setdefault(support_by_kind["relation"].link or 0)
    answers.links = [_load_link(question, link) for link in list(links)[:_LINK_COUNT]]


def _load_link(question: QuestionEvidence, link: int) -> Evidence:
    """Return the sentences in which `link` leads from a to b."""
    orientation = question.orientations[0]
    pairs = (
        orientation.distances if link in orientation.distances.links else orientation.relations
    ).find_example_pairs(link)
    return _load_evidence(question, pairs, link, question.word_ids[:2], (0, 1))


def _sort_pairs(question: QuestionEvidence, pairs: np.ndarray, word_ids: np.ndarray) -> np.ndarray:
    """Return `pairs` with the tokens of the two `word_ids` before those of other forms, and the nearest first."""
    found_ids = question.corpus.get_column(question.vocabulary.attribute, pairs.ravel()).reshape(-1, 2)
    return pairs[np.lexsort([np.abs(pairs[:, 0] - pairs[:, 1]), (found_ids != word_ids).sum(axis=1)])]


def _select_typical_pair(corpus: Corpus, pairs: np.ndarray) -> np.ndarray:
    """Return one of the `pairs` whose two lemmas and first part of speech are the most frequent combination."""
    keys = [corpus.get_column("lemma_key", ids) for ids in pairs.T] + [corpus.get_column("pos", pairs[:, 0])]
    combinations = list(zip(*(column.tolist() for column in keys), strict=True))
    return np.asarray(pairs[combinations.index(Counter(combinations).most_common(1)[0][0])])


def _load_evidence(
    question: QuestionEvidence, sample: np.ndarray, link: int | None, word_ids: np.ndarray, rows: tuple[int, int]
) -> Evidence:
    """Return the count and examples, in the whole corpus, of the `link` of which `sample` has some pairs.

    `rows` are those of the two words in `Candidates`. A concordance omits some partners, such as stop words, and
    takes a phrase only as the origin of one relation. The count is otherwise that of `sample`, and has no search.
    """
    corpus = question.corpus
    role = None if link is None else question.vocabulary.link_codes.describe_link(link)
    phrase, partner_phrase = map(question.phrases.get, rows)
    search = None
    found_pairs = sample[:0]
    if not partner_phrase and (not phrase or role in question.vocabulary.link_codes.roles.ids):
        pair = _select_typical_pair(corpus, sample)
        search, found_pairs = search_similar_pairs(corpus, pair, role, phrase.term.text if phrase else None)
    pairs = _sort_pairs(question, found_pairs if len(found_pairs) else sample, word_ids)
    by_text: dict[str, ConcordanceLine] = {}
    for line in load_lines(corpus, *pairs[: _EXAMPLE_COUNT + 1].T):  # a corpus may repeat a sentence
        by_text.setdefault(line.text, line)
    lines = list(by_text.values())[:_EXAMPLE_COUNT]
    tag = corpus.get_strings("tag")[int(corpus.get_column("tag", pairs[:1, 1])[0])]
    path = lines[0].path_code or ""
    return Evidence(role or "same sentence", path, tag, len(pairs), lines, search if len(found_pairs) else None)


class _Explainer:
    """Describes the evidence for the candidate in `row`, in one orientation."""

    def __init__(self, candidates: Candidates, orientation: Orientation, row: int) -> None:
        self._candidates = candidates
        self._question = candidates.question
        self._orientation = orientation
        self._row = row
        self._a, self._b, self._c, self._x = (
            candidates.texts[index] for index in (0, orientation.b, orientation.c, row)
        )
        self._lemma = int(candidates.lemma_ids[row])
        self._neighborhood = candidates.question.neighborhoods[orientation.c]

    def collect_support(self) -> dict[str, _Support]:
        """Return the support from each kind of evidence that the word has."""
        orientation = self._orientation
        descriptions = {
            "inflection": self._describe_inflection(),
            "affix": self._describe_affixes(),
            "similarity": self._describe_similarity(),
            "cooccurrence": self._describe_passages(),
            "tags": self._describe_tags(),
        }
        support_by_kind = {kind: _Support(text) for kind, text in descriptions.items() if text}
        if link := self._find_link(orientation.relations) or self._find_link(orientation.distances):
            support_by_kind = {"relation": link} | support_by_kind  # first among equal weights
        if (cooccurrence := self._find_cooccurrence()) and not (link and link.pair_count >= cooccurrence.pair_count):
            support_by_kind["cooccurrence"] = cooccurrence
        if len(support_by_kind) > 1 and self._candidates.tag_overlaps[orientation.b, self._row] < _MIN_OVERLAP:
            del support_by_kind["tags"]
        return support_by_kind

    def make_reason(self, kind: str, support: _Support, weight: float) -> Reason:
        if support.pairs is None:
            evidence = self._describe_answer(kind)
        else:
            rows = self._orientation.c, self._row
            word_ids = self._candidates.word_ids[list(rows)]
            evidence = _load_evidence(self._question, support.pairs, support.link, word_ids, rows)
        is_exchanged = self._orientation.is_exchanged
        prefix = f"with {self._c} and {self._b} exchanged, " if is_exchanged else ""
        description = prefix + support.description
        return Reason(**evidence._asdict(), kind=kind, description=description, weight=weight, exchanged=is_exchanged)

    def _describe_answer(self, kind: str) -> Evidence:
        """Return the answer's most frequent tag and its frequency, without sentences."""
        corpus = self._question.corpus
        vocabulary = self._question.vocabulary
        word_id = self._candidates.word_ids[self._row]
        type_ids = corpus.lexicon.find_types(vocabulary.attribute, np.array([word_id]))
        tags = sum_by_id(corpus.lexicon.get_type_column("tag")[type_ids], corpus.count_values("type")[type_ids])
        tag = corpus.get_strings("tag")[int(tags.ids[tags.values.argmax()])]
        search = make_word_search(corpus, vocabulary.attribute, self._x)
        return Evidence(kind, "", tag, int(vocabulary.word_counts[word_id]), [], search)

    def _find_link(self, transfer: LinkTransfer) -> _Support | None:
        if self._lemma == self._neighborhood.lemma or not (links := transfer.rank_links(self._lemma)):
            return None
        role = self._question.vocabulary.link_codes.describe_link(links[0])
        pairs = self._neighborhood.find_linked_pairs(links[0], self._lemma)
        text = f'{self._c} and {self._x} are linked as {self._a} and {self._b} are, by "{role}"'
        return _Support(text, pairs, links[0])

    def _find_cooccurrence(self) -> _Support | None:
        if self._lemma == self._neighborhood.lemma:
            return None
        pairs = self._neighborhood.find_sentence_pairs(self._lemma)
        text = f"{self._c} and {self._x} occur in the same sentence"
        return _Support(text, pairs) if len(pairs) else None

    def _describe_passages(self) -> str | None:
        if self._neighborhood.associations["passage"].get_values(np.array([self._lemma])).any():
            return None if self._find_cooccurrence() else f"{self._x} occurs in the sentences around {self._c}"
        return None

    def _describe_inflection(self) -> str | None:
        if (
            self._candidates.shares_lemma[self._orientation.c, self._row]
            and self._candidates.shares_lemma[0, self._orientation.b]
        ):
            return f"{self._c} and {self._x} are forms of one lemma, as {self._a} and {self._b} are"
        return None

    def _describe_affixes(self) -> str | None:
        change = self._orientation.affix_change
        if change and change.apply(self._c) == self._x:
            return f"from {self._c} to {self._x}, as from {self._a} to {self._b}, {change.describe()}"
        if change and self._candidates.stem_shares[self._orientation.c][self._row]:
            return f"{self._c} and {self._x} share a stem, as {self._a} and {self._b} do"
        return None

    def _describe_similarity(self) -> str | None:
        cosines = self._candidates.word_cosines[[0, self._orientation.b, self._orientation.c], self._row]
        if not cosines.any():
            return None
        to_a, to_b, to_c = (f"{cosine:.2f}" for cosine in cosines)
        similarities = f"{to_c} to {self._c}, {to_b} to {self._b} and {to_a} to {self._a}"
        return f"the thesaurus gives {self._x} a similarity of {similarities}"

    def _describe_tags(self) -> str:
        overlap = self._candidates.tag_overlaps[self._orientation.b, self._row]
        extent = "" if overlap > _FULL_OVERLAP else f" in {overlap:.0%} of its uses"
        return f"{self._x} is tagged like {self._b}{extent}"
