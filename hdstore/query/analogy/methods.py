"""Validates an analogy's options, and dispatches to its method."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import find_word
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.errors import ArgumentError
from hdstore.query.analogy.combined import combine_evidence, open_evidence
from hdstore.query.similarity import answer_by_offset
from hdstore.results.answers import Answers
from hdstore.storage.database import Database

if TYPE_CHECKING:
    from hdstore.vectors.word_index import WordIndex


AnswerQuestion = Callable[[Sequence[str], int], Answers]  # takes a, b and c, and the number of answers


class AnalogySolver(NamedTuple):
    database: Database
    manager: ThesaurusManager
    get_word_index: Callable[[], WordIndex]

    def answer_question(
        self, spellings: Sequence[str], count: int, method: str, rank: str | None = None, why: bool = False
    ) -> Answers:
        """`spellings` are a, b and c. A `rank` turns the method `auto` into `exact`."""
        if rank is not None:
            method = "exact" if method == "auto" else method
        if rank == "salience" and method != "exact":
            raise ArgumentError(f"the rank salience needs true counts, which the method {method} does not give")
        if method == "offset":
            a, b, c = spellings
            return answer_by_offset(self.manager, a, b, c, count, why)
        with self.open_method(method, spellings, rank, why) as (_, answer_question):
            return answer_question(spellings, count)

    @contextmanager
    def open_method(
        self, method: str, spellings: Sequence[str] = (), rank: str | None = None, why: bool = False
    ) -> Iterator[tuple[Corpus, AnswerQuestion]]:
        """Yield the latest commit, and a function that answers questions on it by any `method` except `offset`.

        An unknown word among `spellings` raises before the thesaurus is built.
        """
        if method == "auto":
            with open_evidence(self.manager, spellings) as evidence:
                yield evidence.corpus, partial(combine_evidence, evidence, why=why)
        else:
            with self.database.read_snapshot() as snapshot:
                corpus = Corpus(snapshot)
                yield corpus, partial(self._answer_by_paths, corpus, method, rank, why)

    def _answer_by_paths(
        self, corpus: Corpus, method: str, rank: str | None, why: bool, spellings: Sequence[str], count: int
    ) -> Answers:
        from hdstore.query.analogy.paths import PathAnalogy

        question = PathAnalogy(corpus, *(find_word(corpus, spelling) for spelling in spellings))
        if method == "exact":
            return question.count_answers(rank or "salience", count, why)
        return question.estimate_answers(self.get_word_index(), method, count, why)
