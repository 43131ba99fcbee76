"""How far the absence of the mark `uncertain` can be trusted: on negative questions, everyday ones, and `poster`."""

import random
from collections.abc import Iterator, Sequence
from statistics import mean
from typing import NamedTuple

import hdstore
from benchmarks.analogy_questions import (
    SEED,
    generate_negative_questions,
    list_vocabulary,
    load_everyday_questions,
    select_covered,
)
from benchmarks.bench import Bench, print_table
from hdstore.readers.test_sets import Question

_NEGATIVE_COUNT = 300  # of each group
_POSTER_QUESTION_COUNT = 500
_CONTEXT_COUNT = 30
_WORD_FORM_KINDS = ("inflection", "derivation")


class MarkScores(NamedTuple):
    accuracy: float
    precision: float  # the share of the unmarked answers that are right
    recall: float  # the share of the right answers that are unmarked


def check_top_answers(store: hdstore.Store, questions: Sequence[Question]) -> list[tuple[bool, bool]]:
    """Return whether each question's top answer is right, and whether it is unmarked."""
    results = ((store.analogy(*question[:3], 1), question.answers) for question in questions)
    return [(rows[0].word in answers, not rows[0].uncertain) if rows else (False, False) for rows, answers in results]


def score_marks(outcomes: Sequence[tuple[bool, bool]]) -> MarkScores:
    return MarkScores(
        mean(is_right for is_right, _ in outcomes),
        mean(is_right for is_right, is_unmarked in outcomes if is_unmarked),
        mean(is_unmarked for is_right, is_unmarked in outcomes if is_right),
    )


def count_poster_marks(store: hdstore.Store, question_count: int, exponent: float = 0.5) -> tuple[int, int]:
    """Return the number of unmarked answers of the method `poster`, and how many of them have the true count 0.

    a and c are drawn by their frequency to the power `exponent`, and b from the most frequent contexts of a.
    """
    words, counts = zip(*((row.word, row.count) for row in store.words(counts=True)), strict=True)
    rng = random.Random(SEED)
    drawn = rng.choices(words, [count**exponent for count in counts], k=2 * question_count)
    unmarked_count = 0
    false_count = 0
    for a, c in zip(drawn[::2], drawn[1::2], strict=True):
        if contexts := store.contexts(a, limit=_CONTEXT_COUNT):
            b = rng.choice(contexts).word
            if unmarked := {row.word for row in store.analogy(a, b, c, method="poster") if not row.uncertain}:
                unmarked_count += len(unmarked)
                false_count += len(unmarked - {row.word for row in store.analogy(a, b, c, len(words), rank="count")})
    return unmarked_count, false_count


def print_mark_table(bench: Bench, corpora: Sequence[str], with_poster: bool) -> None:
    columns = []
    for corpus in corpora:
        with hdstore.open(bench.get_store(corpus)) as store:
            columns.append(dict(_iter_measures(store, with_poster)))
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    print_table("Negative and everyday questions", ["Measure", *(f"`{corpus}`" for corpus in corpora)], rows)


def _iter_measures(store: hdstore.Store, with_poster: bool) -> Iterator[tuple[str, object]]:
    for name, questions in generate_negative_questions(store, _NEGATIVE_COUNT, for_fitting=False).items():
        share = mean(is_unmarked for _, is_unmarked in check_top_answers(store, questions))
        yield f"Negative questions with an unmarked answer: {name}", f"{share:.1%}"
    vocabulary = list_vocabulary(store, 1)
    outcomes = {
        kind: check_top_answers(store, select_covered(questions, vocabulary))
        for kind, questions in load_everyday_questions().items()
    }
    for name, skipped_kinds in (("Everyday questions", ()), ("Those not about word forms", _WORD_FORM_KINDS)):
        selected = [row for kind, rows in outcomes.items() if kind not in skipped_kinds for row in rows]
        yield name, len(selected)
        yield from ((f"{name}: {key}", f"{share:.1%}") for key, share in score_marks(selected)._asdict().items())
    if with_poster:
        names = "Unmarked answers of `poster`", "Those with a true count of 0"
        yield from zip(names, count_poster_marks(store, _POSTER_QUESTION_COUNT), strict=True)
