"""Scores the thesaurus on rated word pairs, and an analogy method on questions, by the rules of gensim's evaluator."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.embeddings.export import list_frequent_words
from hdstore.embeddings.vocabulary import MIN_COUNT
from hdstore.errors import NoLinkError
from hdstore.query.analogy.methods import AnalogySolver
from hdstore.readers.test_sets import Question, TestSet
from hdstore.results.listing import Listing
from hdstore.results.similarity import Score

_MAX_VECTOR_COUNT = 300_000  # the vectors of the most frequent words are evaluated
_SCORES_PER_BLOCK = 1 << 24
# Sections are also summed by group where their names follow Google's set or BATS.
_GOOGLE_GROUPS = {"semantic": "(?!gram)", "syntactic": "gram"}
_BATS_GROUPS = {"inflection": r"I\d\d", "derivation": r"D\d\d", "encyclopedic": r"E\d\d", "lexicographic": r"L\d\d"}

_NumberedQuestion = tuple[list[int], set[int]]  # the rows of a, b and c, and those of the accepted answers


class WordList:
    """Words by descending frequency. Case is ignored: a word stands for its most frequent spelling."""

    def __init__(self, corpus: Corpus, min_count: int, max_length: int | None = None) -> None:
        ids, words, _ = list_frequent_words(corpus, min_count)
        self.ids = ids[:max_length]
        self.words = words[:max_length]
        self._rows = dict[str, int]()
        self.canonical_rows = np.array(
            [self._rows.setdefault(word.upper(), row) for row, word in enumerate(self.words)]
        )

    def find_row(self, word: str) -> int:
        return self._rows.get(word.upper(), -1)

    def select_covered(self, questions: list[Question]) -> list[_NumberedQuestion]:
        numbered = (([*map(self.find_row, row[:3])], {*map(self.find_row, row.answers)} - {-1}) for row in questions)
        return [(given, expected) for given, expected in numbered if min(given) >= 0 and expected]


class _Evaluator:
    def __init__(self, solver: AnalogySolver, method: str, min_count: int) -> None:
        self._solver = solver
        self._method = method
        self._min_count = min_count

    @cached_property
    def _vector_table(self) -> tuple[WordList, np.ndarray]:
        with self._solver.manager.open_thesaurus() as thesaurus:
            words = WordList(thesaurus.corpus, max(self._min_count, MIN_COUNT), _MAX_VECTOR_COUNT)
            return words, thesaurus.words.get_vectors(words.ids)

    def score_pairs(self, test_set: TestSet) -> Score:
        from scipy.stats import spearmanr

        words, vectors = self._vector_table
        pairs = [(words.find_row(a), words.find_row(b), rating) for a, b, rating in test_set.pairs]
        covered = [(float(vectors[a] @ vectors[b]), rating) for a, b, rating in pairs if min(a, b) >= 0]
        cosines = [cosine for cosine, _ in covered]
        ratings = [rating for _, rating in covered]
        is_defined = min(len(set(cosines)), len(set(ratings))) > 1
        score = float(spearmanr(cosines, ratings).statistic) if is_defined else None
        sizes = len(covered), len(pairs), len(covered) / len(pairs)
        return Score(test_set.name, "all", "spearman", score, *sizes, test_set.rating_column)

    def score_sections(self, test_set: TestSet) -> Iterator[Score]:
        answer_sections = self._answer_by_offset if self._method == "offset" else self._answer_by_queries
        results = {
            section: (sum(outcomes), len(outcomes), len(questions))
            for (section, questions), outcomes in zip(test_set.sections.items(), answer_sections(test_set), strict=True)
        }
        for name, sections in _group_sections(list(results)).items():
            correct, covered, total = map(sum, zip(*(results[section] for section in sections), strict=True))
            accuracy = correct / covered if covered else None
            yield Score(test_set.name, name, "accuracy", accuracy, covered, total, covered / total)

    def _answer_by_offset(self, test_set: TestSet) -> Iterator[list[bool]]:
        """Yield, for each section, whether each covered question is answered correctly."""
        words, vectors = self._vector_table
        for questions in test_set.sections.values():
            yield list(_check_offsets(words.select_covered(questions), words.canonical_rows, vectors))

    def _answer_by_queries(self, test_set: TestSet) -> Iterator[list[bool]]:
        """Like `_answer_by_offset`. A question without an answer counts as wrong."""
        with self._solver.open_method(self._method) as (corpus, answer_question):
            words = WordList(corpus, self._min_count)
            sections = list(map(words.select_covered, test_set.sections.values()))
            with corpus.resources.progress.task("Answering questions", sum(map(len, sections))) as advance:
                for questions in sections:
                    outcomes = [False] * len(questions)
                    for index, (given, expected) in enumerate(questions):
                        with suppress(NoLinkError):
                            answers = answer_question([words.words[row] for row in given], 1)
                            outcomes[index] = any(words.find_row(answer.word) in expected for answer in answers)
                        advance(1)
                    yield outcomes


def evaluate_test_sets(solver: AnalogySolver, test_sets: list[TestSet], method: str, min_count: int) -> Listing[Score]:
    evaluator = _Evaluator(solver, method, min_count)
    scores = list[Score]()
    for test_set in test_sets:
        scores += [evaluator.score_pairs(test_set)] if test_set.pairs else evaluator.score_sections(test_set)
    return Listing(scores, Score._fields)


def _group_sections(sections: list[str]) -> dict[str, list[str]]:
    patterns = _GOOGLE_GROUPS if any(section.startswith("gram") for section in sections) else _BATS_GROUPS
    groups = {name: [section for section in sections if re.match(patterns[name], section)] for name in patterns}
    named = {section: [section] for section in sections if section}
    return named | {name: members for name, members in groups.items() if members} | {"all": sections}


def _check_offsets(covered: list[_NumberedQuestion], canonical_rows: np.ndarray, vectors: np.ndarray) -> Iterator[bool]:
    """Yield whether b - a + c is nearest to an accepted answer. A word's cosines are computed once for a block."""
    variants = np.flatnonzero(canonical_rows != np.arange(len(canonical_rows)))
    for block in slice_blocks(len(covered), max(_SCORES_PER_BLOCK // max(len(vectors), 1), 1)):
        distinct, indexes = np.unique([given for given, _ in covered[block]], return_inverse=True)
        cosines = vectors[distinct] @ vectors.T
        for (given, expected), (a, b, c) in zip(covered[block], indexes.reshape(-1, 3), strict=True):
            scores = cosines[b] - cosines[a] + cosines[c]
            scores[given] = -np.inf
            scores[variants[np.isin(canonical_rows[variants], given)]] = -np.inf
            yield int(canonical_rows[scores.argmax()]) in expected
