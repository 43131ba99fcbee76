"""The methods `exact`, `vector` and `poster`: what stands to c in the path roles in which b stands to a."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from hdstore.arrays import intersect_sorted, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Term
from hdstore.errors import NoLinkError
from hdstore.query.analogy.searches import make_word_search
from hdstore.query.contexts import ContextCounts, PairScope, count_contexts, decode_path_role, find_path_examples
from hdstore.results.answers import Answer, Answers, Evidence
from hdstore.vectors.unbinding import apply_poster_formula, compute_threshold, unbind_roles

if TYPE_CHECKING:
    from hdstore.vectors.word_index import WordIndex

_EXPLAINED_ROLE_COUNT = 3
_EXAMPLE_COUNT = 2
# Fitted on the tuning part of benchmarks/data/relational-analogies.tsv.
_DECAY_PER_MOVE = 0.25
_FREQUENCY_RATIO = 10
_COOCCURRENCE_EXPONENT = 0.2
_RERANK_COUNT = 12
_MAX_EXTRA_MOVES = 100  # beyond this, a weight would underflow


class PathAnalogy:
    """One question, asked of one commit."""

    def __init__(self, corpus: Corpus, a: Term, b: Term, c: Term) -> None:
        self._corpus = corpus
        self._a = a
        self._b = b
        self._c = c
        self._question_ids = [a.id, b.id, c.id]
        self._links = count_contexts(corpus, PairScope(a, partner=b))
        self._roles = [decode_path_role(corpus, role) for role in self._links.roles.tolist()]

    def count_answers(self, rank: str, count: int, why: bool) -> Answers:
        self._check_linked()
        contexts = self._count_answer_contexts()
        corpus = self._corpus
        word_ids, indexes = np.unique(contexts.words, return_inverse=True)
        words = corpus.get_strings("word").get_texts(word_ids)
        counts = np.zeros(len(word_ids), np.int64)
        np.add.at(counts, indexes, self._weigh_contexts(contexts, "count"))
        scores = counts
        if rank == "salience":
            weighted = np.bincount(indexes, self._weigh_contexts(contexts, rank), len(word_ids))
            scores = compute_salience(corpus, weighted, word_ids, words, self._a, self._b, self._c)
        ranked = sorted(zip((-scores).tolist(), words, counts.tolist(), strict=True))[:count]
        rows = [Answer(word, -score, count=total) for score, word, total in ranked]
        return self._finish_answers(Answers(rows, "exact", ["count"] if rank == "salience" else []), rank, why)

    def estimate_answers(self, index: WordIndex, method: str, count: int, why: bool) -> Answers:
        if method == "poster":
            query = apply_poster_formula(self._corpus, *self._question_ids)
        else:
            self._check_linked()
            roles = [(role.tag, role.path.code) for role in self._roles]
            query = unbind_roles(self._corpus, self._c.id, roles, self._links.counts)
        answers = query.clean_up(self._corpus, index, count, self._question_ids, method)
        if method == "poster" and answers and not answers[0].uncertain:
            self._mark_mirrored_answers(answers)
        return self._finish_answers(answers, "count", why)

    def _mark_mirrored_answers(self, answers: Answers) -> None:
        """Mark each estimate that its mirror term, the sum of n(c, b, role) * n(a, x, role), and noise could explain.

        The poster's formula is symmetric in a and c, so it also answers c : b :: a : ?.
        """
        mirror = PathAnalogy(self._corpus, self._c, self._b, self._a)
        if not mirror._roles:
            return
        contexts = mirror._count_answer_contexts()
        word_ids = self._corpus.get_strings("word").find_ids(row.word for row in answers)
        mirror_counts = sum_by_id(contexts.words, mirror._weigh_contexts(contexts, "count")).get_values(word_ids)
        threshold = compute_threshold(self._corpus, answers[0].noise)
        answers[:] = [
            row._replace(uncertain=row.score - mirror_count < threshold)
            for row, mirror_count in zip(answers, mirror_counts.tolist(), strict=True)
        ]

    def _count_answer_contexts(self) -> ContextCounts:
        """Return n(c, x, role) for the roles that link a to b."""
        scope = PairScope(self._c, max_path_length=max(role.path.moves for role in self._roles))
        contexts = count_contexts(self._corpus, scope, self._links.roles)
        return contexts.select(~np.isin(contexts.words, self._question_ids))

    def _weigh_contexts(self, contexts: ContextCounts, rank: str) -> np.ndarray:
        """Return what each (role, word) adds to that word's score."""
        weights = self._links.counts
        if rank == "salience":
            weights = weigh_roles(weights, np.array([role.path.moves for role in self._roles]))
        return weights[np.searchsorted(self._links.roles, contexts.roles)] * contexts.counts

    def _finish_answers(self, answers: Answers, rank: str, why: bool) -> Answers:
        answers.rank = rank
        if not (why and self._roles):
            return answers
        contexts = self._count_answer_contexts()
        links = self._links
        weights = self._weigh_contexts(contexts, rank)
        word_ids = self._corpus.get_strings("word").find_ids(row.word for row in answers)
        groups = [np.flatnonzero(contexts.words == id) for id in word_ids]
        groups = [group[np.argsort(-weights[group], kind="stable")[:_EXPLAINED_ROLE_COUNT]] for group in groups]
        shown = contexts.select(np.concatenate([np.zeros(0, np.int64), *groups]))
        evidence = iter(self._find_evidence(PairScope(self._c), shown))
        answers[:] = [
            row._replace(why=[next(evidence) for _ in group]) for row, group in zip(answers, groups, strict=True)
        ]
        order = np.argsort(-links.counts, kind="stable")
        is_shown = np.isin(links.roles[order], shown.roles) | (np.arange(len(order)) < _EXPLAINED_ROLE_COUNT)
        answers.links = self._find_evidence(PairScope(self._a, partner=self._b), links.select(order[is_shown]))
        return answers

    def _find_evidence(self, scope: PairScope, contexts: ContextCounts) -> list[Evidence]:
        requests = list(zip(contexts.roles.tolist(), contexts.words.tolist(), strict=True))
        examples = find_path_examples(self._corpus, scope, requests, _EXAMPLE_COUNT)
        partners = self._corpus.get_strings("word").get_texts(contexts.words)
        roles = [decode_path_role(self._corpus, id) for id, _ in requests]
        search = make_word_search(self._corpus, scope.word.attribute, scope.word.text)
        return [
            Evidence(code, code, tag, count, lines, search | {"role": code, "partner": partner, "partner_tag": tag})
            for (tag, path, _), partner, count, lines in zip(
                roles, partners, contexts.counts.tolist(), examples, strict=True
            )
            for code in [path.code]
        ]

    def _check_linked(self) -> None:
        if not self._roles:
            a = self._a.text
            b = self._b.text
            c = self._c.text
            cause = f" ({b!r} is a stop word)" if self._corpus.settings.is_stop_word(b) else ""
            message = f"no role links {a!r} to {b!r} in any stored sentence{cause}"
            raise NoLinkError(message, words=[a, b, c])


def weigh_roles(counts: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Return a weight for each role that links a to b. Short paths are the intended relation; long ones are chance."""
    weights = counts * _DECAY_PER_MOVE ** np.minimum(moves - moves.min(), _MAX_EXTRA_MOVES)
    return weights / weights.max()


def compute_salience(
    corpus: Corpus, weighted_counts: np.ndarray, word_ids: np.ndarray, words: list[str], a: Term, b: Term, c: Term
) -> np.ndarray:
    """Return the salience of each of `word_ids`. docs/analogies.md has the formula.

    Words far more frequent than b are discounted, and so are rare ones that a frequent c meets by chance. The top
    `_RERANK_COUNT` scores are multiplied by their sentence co-occurrence ratios with a and b.
    """
    frequencies = corpus.count_values("word")[word_ids].astype(float)
    attestation = frequencies / (frequencies + c.frequency**0.5)
    scores = weighted_counts * attestation / (1 + frequencies / (_FREQUENCY_RATIO * b.frequency))
    question_sentences = [corpus.find_sentences("word", [term.id]) for term in (a, b)]
    for *_, index in sorted(zip((-scores).tolist(), words, range(len(words)), strict=True))[:_RERANK_COUNT]:
        sentences = corpus.find_sentences("word", [word_ids[index]])
        for others in question_sentences:
            expected = len(sentences) * len(others) / corpus.catalog.sentence_count
            scores[index] *= (
                max((len(intersect_sorted(sentences, others)) + 0.5) / (expected + 0.5), 1) ** _COOCCURRENCE_EXPONENT
            )
    return scores
