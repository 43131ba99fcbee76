"""Explains the answers of the method `auto`: the kinds of evidence that raised each one, with sentences."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hdstore.query.analogy.model import Scores
from hdstore.query.analogy.neighborhood import find_sample_ranges
from hdstore.query.analogy.question import GIVEN_COUNT, Candidates, Question, Reading
from hdstore.query.analogy.transfer import LinkTransfer
from hdstore.query.lines import load_lines
from hdstore.results.answers import Answers, Evidence, Reason
from hdstore.results.concordance import ConcordanceLine

_REASON_COUNT = 3
_LINK_COUNT = 3
_EXAMPLE_COUNT = 2
_MIN_OVERLAP = 0.5  # of two words' tags
_FULL_OVERLAP = 0.9
_MIN_WEIGHT_SHARE = 0.2  # of the strongest reason's weight


class _Finding(NamedTuple):
    role: str
    description: str
    times: int
    pairs: np.ndarray  # rows of a token id and its partner's, or of one token id
    link: int = 0  # the code of a relation's link


def explain_answers(words: Candidates, scores: Scores, indexes: list[int], answers: Answers) -> None:
    """Set `why` of each answer, whose candidate is the corresponding one of `indexes`, and `answers.links`.

    Those are the links from a to b that support the top answer, or another that is not uncertain.
    """
    question = words.question
    links = dict[int, None]()
    kinds = np.array([name.partition(".")[0] for name in scores.signal_names])
    advantages = scores.terms - np.median(scores.terms, axis=2, keepdims=True)
    for position, index in enumerate(indexes):
        number = int(scores.probabilities[:, index].argmax())
        explainer = _Explainer(words, question.readings[number], index + GIVEN_COUNT)
        findings = explainer.collect_findings()
        weights = {kind: float(advantages[number, kinds == kind, index].sum()) for kind in findings}
        ranked = sorted(weights, key=lambda kind: -weights[kind])[:_REASON_COUNT]
        ranked[1:] = [kind for kind in ranked[1:] if weights[kind] > max(_MIN_WEIGHT_SHARE * weights[ranked[0]], 0)]
        reasons = [
            Reason(*_load_evidence(question, findings[kind]), kind, findings[kind].description, weights[kind])
            for kind in ranked
        ]
        answers[position] = answers[position]._replace(why=reasons)
        if (
            "relation" in ranked
            and not question.readings[number].is_exchanged
            and not (position and answers[position].uncertain)
        ):
            links.setdefault(findings["relation"].link)
    answers.links = [_load_link(question, link) for link in list(links)[:_LINK_COUNT]]


def _load_link(question: Question, link: int) -> Evidence:
    """Return the sentences in which `link` leads from a to b."""
    reading = question.readings[0]
    pairs = (reading.distances if link in reading.distances.links else reading.relations).find_example_pairs(link)
    role = question.vocabulary.link_codes.describe_link(link)
    return _load_evidence(question, _Finding(role, "", len(pairs), _sort_pairs(question, pairs, question.word_ids[:2])))


def _sort_pairs(question: Question, pairs: np.ndarray, word_ids: np.ndarray) -> np.ndarray:
    """Put first the pairs of tokens that have the two `word_ids`, and not other forms of their lemmas."""
    found_ids = question.corpus.get_column(question.vocabulary.attribute, pairs.ravel()).reshape(-1, 2)
    return pairs[np.argsort((found_ids != word_ids).sum(axis=1), kind="stable")]


def _load_evidence(question: Question, finding: _Finding) -> Evidence:
    by_text: dict[str, ConcordanceLine] = {}
    for line in load_lines(question.corpus, *finding.pairs[: _EXAMPLE_COUNT + 1].T):  # a corpus may repeat a sentence
        by_text.setdefault(line.text, line)
    lines = list(by_text.values())[:_EXAMPLE_COUNT]
    first = lines[0]
    tag = first.tags[first.position if first.partner_position is None else first.partner_position]
    return Evidence(finding.role, first.path_code or "", tag, finding.times, lines)


class _Explainer:
    """States the facts about the word in `row`, in one reading."""

    def __init__(self, words: Candidates, reading: Reading, row: int) -> None:
        self._words = words
        self._question = words.question
        self._reading = reading
        self._row = row
        self._a, self._b, self._c, self._x = (words.texts[index] for index in (0, reading.b, reading.c, row))
        self._lemma = int(words.lemma_ids[row])
        self._neighborhood = words.question.neighborhoods[reading.c]

    def collect_findings(self) -> dict[str, _Finding]:
        """Return a finding for each kind of evidence that the word has."""
        question = self._question
        reading = self._reading
        descriptions = {
            "inflection": self._describe_inflection(),
            "affix": self._describe_affixes(),
            "similarity": self._describe_similarity(),
            "cooccurrence": self._describe_passages(),
            "tags": self._describe_tags(),
        }
        word_id = self._words.word_ids[self._row]
        frequency = int(question.vocabulary.word_counts[word_id])
        sample = find_sample_ranges(question.corpus, frequency)
        token_ids = question.corpus.find_tokens(question.vocabulary.attribute, [word_id], sample)[:1, None]
        findings = {kind: _Finding(kind, text, frequency, token_ids) for kind, text in descriptions.items() if text}
        if link := self._find_link(reading.relations) or self._find_link(reading.distances):
            findings["relation"] = link
        if (cooccurrence := self._find_cooccurrence()) and not (link and link.times >= cooccurrence.times):
            findings["cooccurrence"] = cooccurrence
        if len(findings) > 1 and self._words.tag_overlaps[reading.b, self._row] < _MIN_OVERLAP:
            del findings["tags"]
        return findings

    def _find_link(self, transfer: LinkTransfer) -> _Finding | None:
        if self._lemma == self._neighborhood.lemma or not (links := transfer.rank_links(self._lemma)):
            return None
        role = self._question.vocabulary.link_codes.describe_link(links[0])
        pairs = self._neighborhood.find_linked_pairs(links[0], self._lemma)
        pairs = _sort_pairs(self._question, pairs, self._words.word_ids[[self._reading.c, self._row]])
        text = f'{self._c} and {self._x} are linked as {self._a} and {self._b} are, by "{role}"'
        return _Finding(role, text, len(pairs), pairs, links[0])

    def _find_cooccurrence(self) -> _Finding | None:
        if self._lemma == self._neighborhood.lemma:
            return None
        pairs = self._neighborhood.find_sentence_pairs(self._lemma)
        text = f"{self._c} and {self._x} occur in the same sentence"
        return _Finding("same sentence", text, len(pairs), pairs) if len(pairs) else None

    def _describe_passages(self) -> str | None:
        if self._neighborhood.associations["passage"].get_values(np.array([self._lemma])).any():
            return None if self._find_cooccurrence() else f"{self._x} occurs in the sentences around {self._c}"
        return None

    def _describe_inflection(self) -> str | None:
        if self._words.shares_lemma[self._reading.c, self._row] and self._words.shares_lemma[0, self._reading.b]:
            return f"{self._c} and {self._x} are forms of one lemma, as {self._a} and {self._b} are"
        return None

    def _describe_affixes(self) -> str | None:
        change = self._reading.affix_change
        if change and change.apply(self._c) == self._x:
            return f"from {self._c} to {self._x}, as from {self._a} to {self._b}, {change.describe()}"
        if change and self._words.stem_shares[self._reading.c, self._row]:
            return f"{self._c} and {self._x} share a stem, as {self._a} and {self._b} do"
        return None

    def _describe_similarity(self) -> str | None:
        cosines = self._words.word_cosines[[0, self._reading.b, self._reading.c], self._row]
        if not cosines.any():
            return None
        to_a, to_b, to_c = (f"{cosine:.2f}" for cosine in cosines)
        similarities = f"{to_c} to {self._c}, {to_b} to {self._b} and {to_a} to {self._a}"
        return f"the thesaurus gives {self._x} a similarity of {similarities}"

    def _describe_tags(self) -> str:
        overlap = self._words.tag_overlaps[self._reading.b, self._row]
        extent = "" if overlap > _FULL_OVERLAP else f" in {overlap:.0%} of its uses"
        return f"{self._x} is tagged like {self._b}{extent}"
