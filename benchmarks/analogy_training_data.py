"""The data that the analogy weights are fitted on: the fitting half of the questions, asked of the corpus `mixed`.

So that the weights also suit other stores, the same half is asked of a part of `mixed` without its lemmas, and of
excerpts too small for a thesaurus. Some questions are also asked in reverse, or with b and c exchanged.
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
    Groups,
    is_fitting_question,
    list_vocabulary,
    load_everyday_questions,
    load_groups,
    sample_questions,
    select_covered,
)
from benchmarks.bench import TEXT_SUFFIX, Bench, format_prose
from hdstore.query.analogy.methods import open_evidence, resolve_terms
from hdstore.query.analogy.question import GIVEN_COUNT, Candidates, QuestionEvidence
from hdstore.query.analogy.signals import compute_signals, list_conditions
from hdstore.readers.test_sets import Question

CORPUS = "mixed"
_LEMMA_COLUMN = re.compile(r"^(\d+\t[^\t]*\t)[^\t]*", re.MULTILINE)
_FORM_COLUMN = re.compile(r"^\d+\t([^\t]*)", re.MULTILINE)
_EXCERPT_COUNT = 4
_MAX_EXCERPT_DISTANCE = 4


class Example(NamedTuple):
    part: str  # "main", or the kind of additional question
    group: str
    question: Question
    signals: np.ndarray  # of shape (orientations, candidates, signals)
    conditions: np.ndarray  # of shape (orientations, conditions)
    is_right: np.ndarray  # for each candidate


def collect_examples(bench: Bench, is_linear: bool) -> tuple[list[str], list[Example]]:
    """Return the signals' names and the examples."""
    examples = []
    names = list[str]()
    for path, part, groups in _iter_question_sets(bench, is_linear):
        with hdstore.open(path) as store, open_evidence(store._thesaurus) as thesaurus:
            for group, question in ((name, question) for name in groups for question in groups[name]):
                candidates = Candidates(QuestionEvidence(thesaurus, resolve_terms(thesaurus.corpus, question[:3])))
                orientations = candidates.question.orientations
                (names, direct), (_, exchanged) = (
                    compute_signals(candidates, orientation) for orientation in orientations
                )
                conditions = np.array([list_conditions(candidates, orientation) for orientation in orientations])
                is_right = np.array([text in question.answers for text in candidates.texts[GIVEN_COUNT:]], bool)
                signals = np.array([direct.T, exchanged.T], np.float16)
                examples.append(Example(part, group, question, signals, conditions, is_right))
    return names, examples


def _iter_question_sets(bench: Bench, is_linear: bool) -> Iterator[tuple[Path, str, Groups]]:
    path = bench.get_store(CORPUS + TEXT_SUFFIX * is_linear)
    with hdstore.open(path) as store:
        frequent = list_vocabulary(store)
        vocabulary = list_vocabulary(store, 1)
    main = _select_fitting(
        load_groups(bench.test_sets, frequent, 3) | {"Everyday": load_everyday_questions(frequent)}, 500
    )
    main |= {name: main[name][:120] for name in ("Inflection", "Derivation")} | {
        "Google syntactic": main["Google syntactic"][:250]
    }
    yield path, "main", main
    groups = _select_fitting(load_groups(bench.test_sets, vocabulary), 300)
    rare = {name: [row for row in rows if not frequent >= {*row[:3], row.answers[0]}] for name, rows in groups.items()}
    yield path, "rare", _select_fitting(rare, 40)
    reverse = {name: [Question(b, a, d[0], (c,)) for a, b, c, d in rows] for name, rows in main.items()}
    yield path, "reversed", _select_fitting(reverse, 50)
    exchanged = {name: [Question(a, c, b, d) for a, b, c, d in rows] for name, rows in main.items()}
    yield path, "exchanged", _select_fitting(exchanged, 30)

    sentences = _SentenceSource(bench, is_linear)
    path = sentences.get_store("without-lemmas", None, False)
    with hdstore.open(path) as store:
        yield path, "no lemmas", _select_fitting(load_groups(bench.test_sets, list_vocabulary(store, 3)), 70)
    for number in range(_EXCERPT_COUNT):
        groups = {
            name: sample_questions(rows, 70 if name in ("Relational", "Everyday") else 15, number)
            for name, rows in main.items()
        }
        path = sentences.get_store(f"excerpt-{number}", groups, number % 2 == 0)
        with hdstore.open(path) as store:
            vocabulary = list_vocabulary(store, 1)
        yield path, "small", {name: select_covered(rows, vocabulary) for name, rows in groups.items()}


def _select_fitting(groups: Groups, count: int) -> Groups:
    return {name: sample_questions(list(filter(is_fitting_question, rows)), count) for name, rows in groups.items()}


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
