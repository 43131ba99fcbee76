"""Explains the answers of the method `auto`: the kinds of evidence that raised each one, with sentences."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hdstore.query.analogy.neighborhood import LinkTransfer, find_sample_ranges
from hdstore.query.analogy.question import GIVEN_COUNT, Candidates, Orientation, QuestionEvidence
from hdstore.query.analogy.signals import Scores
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
    role: str
    description: str
    times: int
    pairs: np.ndarray  # rows of a token id and its partner's, or of one token id
    link: int = 0  # the code of a relation's link


def explain_answers(candidates: Candidates, scores: Scores, indexes: list[int], answers: Answers) -> None:
    """Set `why` of each answer, whose candidate is the corresponding one of `indexes`, and `answers.links`.

    Those are the links from a to b that support the top answer, or another that is not uncertain.
    """
    question = candidates.question
    links = dict[int, None]()
    kinds = np.array([name.partition(".")[0] for name in scores.signal_names])
    advantages = scores.terms - np.median(scores.terms, axis=2, keepdims=True)
    for position, index in enumerate(indexes):
        number = int(scores.probabilities[:, index].argmax())
        explainer = _Explainer(candidates, question.orientations[number], index + GIVEN_COUNT)
        support_by_kind = explainer.collect_support()
        weights = {kind: float(advantages[number, kinds == kind, index].sum()) for kind in support_by_kind}
        ranked = sorted(weights, key=lambda kind: -weights[kind])[:_REASON_COUNT]
        ranked[1:] = [kind for kind in ranked[1:] if weights[kind] > max(_MIN_WEIGHT_SHARE * weights[ranked[0]], 0)]
        reasons = [
            Reason(
                *_load_evidence(question, support_by_kind[kind]), kind, support_by_kind[kind].description, weights[kind]
            )
            for kind in ranked
        ]
        answers[position] = answers[position]._replace(why=reasons)
        if (
            "relation" in ranked
            and not question.orientations[number].is_exchanged
            and not (position and answers[position].uncertain)
        ):
            links.setdefault(support_by_kind["relation"].link)
    answers.links = [_load_link(question, link) for link in list(links)[:_LINK_COUNT]]


def _load_link(question: QuestionEvidence, link: int) -> Evidence:
    """Return the sentences in which `link` leads from a to b."""
    orientation = question.orientations[0]
    pairs = (
        orientation.distances if link in orientation.distances.links else orientation.relations
    ).find_example_pairs(link)
    role = question.vocabulary.link_codes.describe_link(link)
    return _load_evidence(question, _Support(role, "", len(pairs), _sort_pairs(question, pairs, question.word_ids[:2])))


def _sort_pairs(question: QuestionEvidence, pairs: np.ndarray, word_ids: np.ndarray) -> np.ndarray:
    """Return `pairs` with the tokens of the two `word_ids` before those of other forms of their lemmas."""
    found_ids = question.corpus.get_column(question.vocabulary.attribute, pairs.ravel()).reshape(-1, 2)
    return pairs[np.argsort((found_ids != word_ids).sum(axis=1), kind="stable")]


def _load_evidence(question: QuestionEvidence, support: _Support) -> Evidence:
    by_text: dict[str, ConcordanceLine] = {}
    for line in load_lines(question.corpus, *support.pairs[: _EXAMPLE_COUNT + 1].T):  # a corpus may repeat a sentence
        by_text.setdefault(line.text, line)
    lines = list(by_text.values())[:_EXAMPLE_COUNT]
    first = lines[0]
    tag = first.tags[first.position if first.partner_position is None else first.partner_position]
    return Evidence(support.role, first.path_code or "", tag, support.times, lines)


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
        question = self._question
        orientation = self._orientation
        descriptions = {
            "inflection": self._describe_inflection(),
            "affix": self._describe_affixes(),
            "similarity": self._describe_similarity(),
            "cooccurrence": self._describe_passages(),
            "tags": self._describe_tags(),
        }
        word_id = self._candidates.word_ids[self._row]
        frequency = int(question.vocabulary.word_counts[word_id])
        sample = find_sample_ranges(question.corpus, frequency)
        token_ids = question.corpus.find_tokens(question.vocabulary.attribute, [word_id], sample)[:1, None]
        support_by_kind = {
            kind: _Support(kind, text, frequency, token_ids) for kind, text in descriptions.items() if text
        }
        if link := self._find_link(orientation.relations) or self._find_link(orientation.distances):
            support_by_kind["relation"] = link
        if (cooccurrence := self._find_cooccurrence()) and not (link and link.times >= cooccurrence.times):
            support_by_kind["cooccurrence"] = cooccurrence
        if len(support_by_kind) > 1 and self._candidates.tag_overlaps[orientation.b, self._row] < _MIN_OVERLAP:
            del support_by_kind["tags"]
        return support_by_kind

    def _find_link(self, transfer: LinkTransfer) -> _Support | None:
        if self._lemma == self._neighborhood.lemma or not (links := transfer.rank_links(self._lemma)):
            return None
        role = self._question.vocabulary.link_codes.describe_link(links[0])
        pairs = self._neighborhood.find_linked_pairs(links[0], self._lemma)
        pairs = _sort_pairs(self._question, pairs, self._candidates.word_ids[[self._orientation.c, self._row]])
        text = f'{self._c} and {self._x} are linked as {self._a} and {self._b} are, by "{role}"'
        return _Support(role, text, len(pairs), pairs, links[0])

    def _find_cooccurrence(self) -> _Support | None:
        if self._lemma == self._neighborhood.lemma:
            return None
        pairs = self._neighborhood.find_sentence_pairs(self._lemma)
        text = f"{self._c} and {self._x} occur in the same sentence"
        return _Support("same sentence", text, len(pairs), pairs) if len(pairs) else None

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
        if change and self._candidates.stem_shares[self._orientation.c, self._row]:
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
