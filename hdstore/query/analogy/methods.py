"""Resolves an analogy's words, and answers it by the requested method. `auto` combines all the evidence."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Term, find_commonest_term, find_word, match_term, match_word, resolve_spelling
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.errors import ArgumentError
from hdstore.query.analogy.model import MIN_CONFIDENT_PROBABILITY, compute_probabilities, load_model
from hdstore.query.analogy.neighborhood import MIN_LARGE_CORPUS_TOKENS
from hdstore.query.analogy.phrases import Phrase, find_phrase, is_phrase
from hdstore.query.analogy.question import GIVEN_COUNT, Candidates, QuestionEvidence
from hdstore.query.analogy.signals import compute_signals
from hdstore.query.similarity import answer_by_offset
from hdstore.results.answers import Answer, Answers
from hdstore.results.listing import WordChoice
from hdstore.storage.database import Database

if TYPE_CHECKING:
    from hdstore.vectors.word_index import WordIndex

_MAX_CACHED_CHOICES = 10_000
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
        with self.open_method(method, spellings, rank, why) as (corpus, answer_question):
            answers = answer_question(spellings, count)
            if method == "auto":
                answers.choices = [_describe_choice(corpus, spelling) for spelling in spellings]
            return answers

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

        if phrase := next((spelling for spelling in spellings if is_phrase(corpus, spelling)), None):
            raise ArgumentError(
                f"the method {method} takes single words, not the phrase {phrase!r}; use auto or offset"
            )
        question = PathAnalogy(corpus, *(find_given_word(corpus, spelling) for spelling in spellings))
        if method == "exact":
            return question.count_answers(rank or "salience", count, why)
        return question.estimate_answers(self.get_word_index(), method, count, why)


def _describe_choice(corpus: Corpus, spelling: str) -> WordChoice:
    """Return the lemma whose links stand for `spelling`. Recent ones are kept, since questions often share words."""
    choices: dict[str, WordChoice] = corpus.memoize("analogy_choices", dict)
    if not (choice := choices.get(spelling)):
        if len(choices) >= _MAX_CACHED_CHOICES:
            choices.clear()
        if is_phrase(corpus, spelling):
            choice = find_phrase(corpus, spelling).occurrences.describe_choice(spelling)
        else:
            choice = resolve_spelling(corpus, spelling).describe(covers_lemma=True)
        choices[spelling] = choice
    return choice._replace(alternatives=list(choice.alternatives))


@contextmanager
def open_evidence(manager: ThesaurusManager, spellings: Sequence[str] = ()) -> Iterator[Thesaurus]:
    """Open the thesaurus, which is empty for a small corpus. An unknown word raises before any build."""
    with manager.open_thesaurus(
        lambda corpus: [_resolve_term(corpus, spelling) for spelling in spellings], MIN_LARGE_CORPUS_TOKENS
    ) as thesaurus:
        yield thesaurus


def find_given_word(corpus: Corpus, spelling: str) -> Term:
    """Return the word that `spelling` is; or, if it is only a lemma, the commonest form of its first lexeme."""
    word = match_word(corpus, spelling)
    return (
        word
        or find_commonest_term(corpus, "word", resolve_spelling(corpus, spelling).lexeme.type_ids)
        or find_word(corpus, spelling)
    )


def _resolve_term(corpus: Corpus, spelling: str) -> Term | Phrase:
    """A lemma that is not a form has the id of its commonest form, and keeps its text for the comparison of affixes."""
    if is_phrase(corpus, spelling):
        return find_phrase(corpus, spelling)
    return match_word(corpus, spelling) or find_given_word(corpus, spelling)._replace(
        text=corpus.settings.normalize(spelling)
    )


def resolve_terms(corpus: Corpus, spellings: Sequence[str]) -> Sequence[Term | Phrase]:
    """Return words and phrases; but forms where the setting `lemmas` would make a the same word as b or c."""
    words = [_resolve_term(corpus, spelling) for spelling in spellings]
    if corpus.settings.lemmas and words[0] in words[1:]:
        forms = [
            form
            for spelling in spellings
            if (form := match_term(corpus, "form_key", corpus.settings.make_search_key(spelling)))
        ]
        if len(forms) == len(words) and len(set(forms)) > len(set(words)):
            return forms
    return words


def combine_evidence(thesaurus: Thesaurus, spellings: Sequence[str], count: int, why: bool = False) -> Answers:
    question = QuestionEvidence(thesaurus, resolve_terms(thesaurus.corpus, spellings))
    candidates = Candidates(question)
    model = load_model(thesaurus.corpus.catalog.is_linear)
    _, signals = compute_signals(candidates)
    logits = model.compute_logits(signals)
    probabilities = compute_probabilities(logits).sum(axis=0).round(9).tolist()  # so that summation order breaks no tie
    texts = candidates.texts[GIVEN_COUNT:]
    indexes = sorted(range(len(texts)), key=lambda index: (-probabilities[index], texts[index]))[:count]
    counts = question.orientations[0].relations.count_products(candidates.lemma_ids[GIVEN_COUNT:][indexes]).tolist()
    rows = (
        Answer(
            texts[index], probabilities[index], uncertain=probabilities[index] < MIN_CONFIDENT_PROBABILITY, count=total
        )
        for index, total in zip(indexes, counts, strict=True)
    )
    answers = Answers(rows, "auto", ["uncertain"])
    if why and answers:
        from hdstore.query.analogy.explanation import explain_answers

        explain_answers(candidates, model, signals, indexes, answers)
    return answers
