"""The method `auto`: one score from grammatical relations, the thesaurus, inflection and affixes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import Term, find_word, match_term
from hdstore.embeddings.manager import ThesaurusManager
from hdstore.embeddings.thesaurus import Thesaurus
from hdstore.query.analogy.model import load_model, score_candidates
from hdstore.query.analogy.neighborhood import MIN_LARGE_CORPUS_TOKENS
from hdstore.query.analogy.question import GIVEN_COUNT, Candidates, Question
from hdstore.results.answers import Answer, Answers


@contextmanager
def open_evidence(manager: ThesaurusManager, spellings: Sequence[str] = ()) -> Iterator[Thesaurus]:
    """Open the thesaurus, which is empty for a small corpus. An unknown word raises before any build."""
    with manager.open_thesaurus(
        lambda corpus: [find_word(corpus, spelling) for spelling in spellings], MIN_LARGE_CORPUS_TOKENS
    ) as thesaurus:
        yield thesaurus


def resolve_terms(corpus: Corpus, spellings: Sequence[str]) -> list[Term]:
    """Return words; but forms where the setting `lemmas` would turn a and b, or a and c, into the same word."""
    words = [find_word(corpus, spelling) for spelling in spellings]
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
    question = Question(thesaurus, resolve_terms(thesaurus.corpus, spellings))
    words = Candidates(question)
    scores = score_candidates(words)
    threshold = load_model().threshold
    probabilities = scores.probabilities.sum(axis=0).round(9).tolist()  # so that summation order breaks no tie
    texts = words.texts[GIVEN_COUNT:]
    indexes = sorted(range(len(texts)), key=lambda index: (-probabilities[index], texts[index]))[:count]
    counts = question.readings[0].relations.count_products(words.lemma_ids[GIVEN_COUNT:][indexes]).tolist()
    rows = (
        Answer(texts[index], probabilities[index], uncertain=probabilities[index] < threshold, count=total)
        for index, total in zip(indexes, counts, strict=True)
    )
    answers = Answers(rows, "auto", ["uncertain"])
    if why and answers:
        from hdstore.query.analogy.explanation import explain_answers

        explain_answers(words, scores, indexes, answers)
    return answers
