"""The data that the analogy weights are fitted on: the fitting half of the questions, asked of the corpus `mixed`.

So that the weights also suit other stores, the same half is asked of a part of `mixed` without its lemmas, and of
excerpts too small for a thesaurus. Some questions are also asked in reverse, or with b and c exchanged. Negative
questions, whose a and b are unrelated, have no right answer.
The weights for plain text are fitted in the same way, on the corpus as prose.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import hdstore
from benchmarks.analogy_questions import (
    GROUPS,
    SEED,
    Groups,
    generate_negative_questions,
    is_fitting_question,
    list_vocabulary,
    load_everyday_questions,
    load_groups,
    load_pair_questions,
    sample_questions,
    select_covered,
)
from benchmarks.bench import TEXT_SUFFIX, Bench, format_prose
from hdstore.query.analogy.methods import open_evidence, resolve_terms
from hdstore.query.analogy.question import GIVEN_COUNT, Candidates, QuestionEvidence
from hdstore.query.analogy.signals import compute_signals
from hdstore.readers.test_sets import Question

CORPUS = "mixed"
_LEMMA_COLUMN = re.compile(r"^(\d+\t[^\t]*\t)[^\t]*", re.MULTILINE)
_FORM_COLUMN = re.compile(r"^\d+\t([^\t]*)", re.MULTILINE)
_MAIN_COUNTS = dict.fromkeys(GROUPS, 500) | {
    "Inflection": 150,
    "Derivation": 150,
    "Google syntactic": 300,
    "Pairs": 1_000,
    "Across classes": 150,
}
_NEGATIVE_COUNT = 300  # of each group
_EXCERPT_COUNT = 4
_MAX_EXCERPT_DISTANCE = 4


class Example(NamedTuple):
    part: str  # "main", or the kind of additional question
    group: str
    question: Question
    signals: np.ndarray  # a row for each candidate in the first orientation, and then in the second
    is_right: np.ndarray  # for each row


def collect_examples(bench: Bench, is_linear: bool) -> tuple[list[str], list[Example]]:
    """Return the signals' names and the examples. None has the words of an everyday question, in any order."""
    held_out = {key for rows in load_everyday_questions().values() for row in rows for key in _list_word_sets(row)}
    examples = []
    names = list[str]()
    for path, parts in _iter_question_sets(bench, is_linear):
        rows = [(question, part, name) for part in parts for name in parts[part] for question in parts[part][name]]
        with hdstore.open(path) as store, open_evidence(store._thesaurus) as thesaurus:
            for question, part, group in sorted(rows):  # consecutive questions then share cached neighborhoods
                if held_out.isdisjoint(_list_word_sets(question)):
                    candidates = Candidates(QuestionEvidence(thesaurus, resolve_terms(thesaurus.corpus, question[:3])))
                    names, signals = compute_signals(candidates)
                    is_right = np.array([text in question.answers for text in candidates.texts[GIVEN_COUNT:]] * 2, bool)
                    matrix = np.ascontiguousarray(np.hstack(list(signals)).T, np.float16)
                    examples.append(Example(part, group, question, matrix, is_right))
    return names, examples


def _list_word_sets(question: Question) -> list[frozenset[str]]:
    return [frozenset([*question[:3], answer]) for answer in question.answers]


def _iter_question_sets(bench: Bench, is_linear: bool) -> Iterator[tuple[Path, dict[str, Groups]]]:
    """Yield the path of each store, with its questions by part."""
    path = bench.get_store(CORPUS + TEXT_SUFFIX * is_linear)
    with hdstore.open(path) as store:
        frequent = list_vocabulary(store)
        vocabulary = list_vocabulary(store, 1)
        negative = generate_negative_questions(store, _NEGATIVE_COUNT, for_fitting=True)
    covered = load_groups(bench.test_sets, frequent, 3) | load_pair_questions(frequent)
    main = {name: _sample_fitting(rows, _MAIN_COUNTS[name]) for name, rows in covered.items()}
    rare = {
        name: [row for row in rows if not frequent >= {*row[:3], row.answers[0]}]
        for name, rows in load_groups(bench.test_sets, vocabulary).items()
    }
    reverse = {name: [Question(b, a, d[0], (c,)) for a, b, c, d in rows] for name, rows in main.items()}
    exchanged = {name: [Question(a, c, b, d) for a, b, c, d in rows] for name, rows in main.items()}
    parts = {"rare": (rare, 40), "reversed": (reverse, 50), "exchanged": (exchanged, 40)}
    yield path, {"main": main, "negative": negative} | {name: _select_fitting(*parts[name]) for name in parts}

    sentences = _SentenceSource(bench, is_linear)
    path = sentences.get_store("without-lemmas", None, False)
    with hdstore.open(path) as store:
        groups = _select_fitting(load_groups(bench.test_sets, list_vocabulary(store, 3)), 70)
        negative = generate_negative_questions(store, _NEGATIVE_COUNT // 8, for_fitting=True)
    yield path, {"no lemmas": groups, "negative": negative}
    for number in range(_EXCERPT_COUNT):
        groups = {
            name: sample_questions(rows, 70 if name in ("Relational", "Pairs") else 15, SEED + number)
            for name, rows in main.items()
        }
        path = sentences.get_store(f"excerpt-{number}", groups, number % 2 == 0)
        with hdstore.open(path) as store:
            vocabulary = list_vocabulary(store, 1)
            negative = generate_negative_questions(store, _NEGATIVE_COUNT // 16, for_fitting=True, min_count=1)
        small = {name: select_covered(rows, vocabulary) for name, rows in groups.items()}
        yield path, {"small": small, "negative": negative}


def _sample_fitting(questions: list[Question], count: int) -> list[Question]:
    return sample_questions(list(filter(is_fitting_question, questions)), count)


def _select_fitting(groups: Groups, count: int) -> Groups:
    return {name: _sample_fitting(rows, count) for name, rows in groups.items()}


class _SentenceSource:
    """Builds stores from the CoNLL-U sentences of the corpus."""

    def __init__(self, bench: Bench, is_linear: bool) -> None:
        self._bench = bench
        self._is_linear = is_linear
        self._blocks = list[str]()
        self._positions: dict[str, dict[int, int]] = defaultdict(dict)  # by word and sentence

    def get_store(self, name: str, groups: Groups | None, has_lemmas: bool) -> Path:
        """Return a store of an excerpt for the questions of `groups`, or else of every fourth sentence."""
        path = self._bench.scratch / f"{CORPUS}{TEXT_SUFFIX * self._is_linear}-{name}.hd"
        if not path.exists():
            self._read_corpus()
            indexes = self._select_sentences(groups, random.Random(name)) if groups else range(0, len(self._blocks), 4)
            blocks = [self._blocks[index] for index in indexes]
            if self._is_linear:
                text = "\n".join(format_prose([_FORM_COLUMN.findall(block)]) for block in blocks)
            else:
                text = "".join(f"{block}\n\n" for block in blocks)
                text = text if has_lemmas else _LEMMA_COLUMN.sub(r"\1_", text)
            file = path.with_suffix(".txt" if self._is_linear else ".conllu")
            file.write_text(text, "utf-8")
            with hdstore.create(path, dim=64, language="en" if has_lemmas else None) as store:
                store.import_files(file)
        return path

    def _read_corpus(self) -> None:
        if not self._blocks:
            for file in sorted(self._bench.get_corpus(CORPUS).glob("*.conllu")):
                self._blocks += file.read_text("utf-8").strip().split("\n\n")
            for index, block in enumerate(self._blocks):
                for position, word in enumerate(_FORM_COLUMN.findall(block.lower())):
                    self._positions[word][index] = position

    def _select_sentences(self, groups: Groups, rng: random.Random) -> list[int]:
        """For each pair of a question, draw one or two sentences in which its words are near, or else one for each."""
        selected = set()
        for a, b, c, answers in (question for questions in groups.values() for question in questions):
            for first, second in (
                (self._positions[a], self._positions[b]),
                (self._positions[c], self._positions[answers[0]]),
            ):
                near = sorted(
                    i for i in first.keys() & second.keys() if abs(first[i] - second[i]) <= _MAX_EXCERPT_DISTANCE
                )
                if near:
                    selected.update(rng.choices(near, k=rng.choice([1, 1, 2])))
                else:
                    selected.update(rng.choice(list(positions)) for positions in (first, second))
        return sorted(selected)
