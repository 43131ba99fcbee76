"""Samples the trials of an experiment, and reads their true scores from the context counts."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hdstore.arrays import SparseValues, is_in_sorted, sample_evenly, slice_by_size, sum_by_id
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import get_term
from hdstore.corpus.ranges import TokenRanges
from hdstore.query.contexts import ContextCounts, PairScope, count_contexts, split_path_roles
from hdstore.query.evaluation import WordList
from hdstore.query.experiment.theory import TrueScores
from hdstore.readers.test_sets import TestSet
from hdstore.vectors.tree_table import find_stop_word_ids
from hdstore.vectors.variant import Variant

_MAX_TOKENS_PER_BAND = 100_000  # of the sampled words; it bounds the time on a large corpus


class RoleKey(NamedTuple):
    """A weighted bundle of roles."""

    roles: np.ndarray
    weights: np.ndarray


class WordKey(NamedTuple):
    """The poster's estimate of a role: e(b) unbound from m(a)."""

    a_id: int
    b_id: int


class Trial(NamedTuple):
    """Unbind `key` from a word's memory vector. It succeeds if cleanup puts an accepted word before every rival."""

    word_id: int
    key: RoleKey | WordKey
    accepted: np.ndarray  # indexes into the candidates
    excluded: np.ndarray  # likewise; they are neither accepted nor rivals
    true_scores: TrueScores
    powers: tuple[float, float] | None = None  # of a probe of one role, for `predict_probe_noise`


class NumberedQuestion(NamedTuple):
    given_ids: list[int]  # of a, b and c
    accepted_ids: np.ndarray


class TrialSampler:
    """Samples words and questions from a subcorpus. They depend neither on the variant nor on the order of import."""

    def __init__(self, corpus: Corpus, within: TokenRanges | None, sample_size: int) -> None:
        self._corpus = corpus
        self._within = within
        self._sample_size = sample_size
        self._frequencies = corpus.count_values("word", within)
        stop_word_ids = find_stop_word_ids(corpus.lexicon, corpus.settings)
        self.candidate_ids = np.setdiff1d(np.flatnonzero(self._frequencies), stop_word_ids)

    def sample_bands(self) -> dict[str, np.ndarray]:
        """Return a sample of word ids for each range of frequencies that has a word: 1, 2..9, 10..99 and so on."""
        word_ids = np.flatnonzero(self._frequencies)
        word_ids = word_ids[np.argsort(self._corpus.get_strings("word").rank_texts(word_ids))]
        frequencies = self._frequencies[word_ids]
        bounds = [1, 2, *(10**exponent for exponent in range(1, len(str(frequencies.max(initial=0))) + 1))]
        bands = {}
        for low, stop in itertools.pairwise(bounds):
            ids = word_ids[(frequencies >= low) & (frequencies < stop)]
            ids = np.random.default_rng(low).permutation(ids)[: self._sample_size]
            if len(ids):
                part = slice_by_size(self._frequencies[ids], _MAX_TOKENS_PER_BAND)[0]
                bands["1" if low == 1 else f"{low}..{stop - 1}"] = ids[part]
        return bands

    def iter_recovery_trials(self, word_ids: np.ndarray, variant: Variant) -> Iterator[Trial]:
        """Share the sample size among the words, and draw that many of the distinct contexts of each."""
        rng = np.random.default_rng(0)
        for word_id, trial_count in zip(
            word_ids.tolist(), _share_evenly(self._sample_size, len(word_ids)), strict=True
        ):
            contexts = self._count_contexts(variant, word_id)
            squares = np.square(contexts.counts, dtype=np.float64)
            fields = dict(zip(("tag", "path"), split_path_roles(contexts.roles), strict=True))
            for index in rng.choice(len(squares), min(trial_count, len(squares)), replace=False).tolist():
                # A symbol's spectrum is not flat, so correlation doubles the power of a term that shares the symbol.
                weighted_squares = squares.copy()
                for kind in variant.role_kinds if variant.binding == "convolution" else ():
                    weighted_squares[fields[kind] == fields[kind][index]] *= 2
                context = contexts.select(np.array([index]))
                filler_ids = contexts.words[contexts.roles == context.roles]
                trial = self._make_trial(
                    word_id,
                    RoleKey(context.roles, np.ones(1)),
                    SparseValues(context.words, context.counts),
                    context.words,
                    filler_ids[filler_ids != context.words],
                )
                yield trial._replace(powers=(float(squares.sum()), float(weighted_squares.sum())))

    def sample_questions(self, test_set: TestSet) -> list[NumberedQuestion]:
        """Return an even sample of the questions whose three words and at least one answer are in the subcorpus."""
        words = WordList(self._corpus, 1)
        is_candidate = is_in_sorted(words.ids, self.candidate_ids)
        is_answerable = np.zeros(len(words.ids), bool)
        is_answerable[words.canonical_rows[is_candidate].astype(np.intp)] = True
        questions = [question for section in test_set.sections.values() for question in section]
        covered = [
            (given, answers)
            for given, expected in words.select_covered(questions)
            if self._frequencies[words.ids[given]].all()
            and (answers := [row for row in expected if is_answerable[row] and row not in given])
        ]
        if len(covered) < len(questions):
            scope = "store" if self._within is None else "subcorpus"
            share = f"{len(covered):,} of the {len(questions):,} questions of {test_set.name}"
            self._corpus.report_notice(f"the {scope} has the words and an answer of {share}")
        sample = (covered[index] for index in sample_evenly(np.arange(len(covered)), self._sample_size))
        return [
            NumberedQuestion(
                words.ids[given].tolist(), words.ids[np.isin(words.canonical_rows, answers) & is_candidate]
            )
            for given, answers in sample
        ]

    def make_analogy_trial(self, question: NumberedQuestion, variant: Variant, method: str) -> Trial:
        a_id, b_id, c_id = question.given_ids
        links = self._count_contexts(variant, a_id, b_id)
        products = [self._count_products(variant, links, c_id)]
        if method == "poster" and variant.binding == "multiplication":  # m(a) * e(b) * m(c) is symmetric in a and c
            products.append(self._count_products(variant, self._count_contexts(variant, c_id, b_id), a_id))
        scores = sum_by_id(*map(np.concatenate, zip(*products, strict=True)))
        key = WordKey(a_id, b_id) if method == "poster" else RoleKey(links.roles, links.counts)
        return self._make_trial(c_id, key, scores, question.accepted_ids, np.array(question.given_ids))

    def _count_products(self, variant: Variant, links: ContextCounts, word_id: int) -> SparseValues:
        """Return, for each word x, the sum over the roles of `links` of their count times n(word, x, role)."""
        contexts = self._count_contexts(variant, word_id, roles=links.roles) if len(links.roles) else links
        return sum_by_id(contexts.words, links.counts[np.searchsorted(links.roles, contexts.roles)] * contexts.counts)

    def _count_contexts(
        self, variant: Variant, word_id: int, partner_id: int | None = None, roles: np.ndarray | None = None
    ) -> ContextCounts:
        corpus = self._corpus
        partner = None if partner_id is None else get_term(corpus, "word", partner_id)
        scope = PairScope(get_term(corpus, "word", word_id), partner=partner, within=self._within, variant=variant)
        return count_contexts(corpus, scope, roles)

    def _make_trial(
        self,
        word_id: int,
        key: RoleKey | WordKey,
        scores: SparseValues,
        accepted_ids: np.ndarray,
        excluded_ids: np.ndarray,
    ) -> Trial:
        excluded_ids = np.unique(excluded_ids[is_in_sorted(excluded_ids, self.candidate_ids)])
        rival_scores = scores.values[~np.isin(scores.ids, np.append(accepted_ids, excluded_ids))]
        rivals, rival_counts = sum_by_id(rival_scores)
        zero_count = len(self.candidate_ids) - len(accepted_ids) - len(excluded_ids) - len(rival_scores)
        true_scores = TrueScores(
            scores.get_values(accepted_ids), np.append(rivals, 0), np.append(rival_counts, zero_count)
        )
        accepted, excluded = (np.searchsorted(self.candidate_ids, ids) for ids in (accepted_ids, excluded_ids))
        return Trial(word_id, key, accepted, excluded, true_scores)


def _share_evenly(total: int, part_count: int) -> list[int]:
    return np.diff(np.arange(part_count + 1) * total // part_count).tolist()
