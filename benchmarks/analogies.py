"""The accuracy of analogies beside FastText and version 0.1.0, the reliability of `uncertain`, and latency."""

from collections.abc import Iterator, Sequence
from statistics import mean
from typing import Any, NamedTuple

import hdstore
from benchmarks.analogy_latency import print_latency_table
from benchmarks.analogy_marks import print_mark_table
from benchmarks.analogy_poster import print_poster_table
from benchmarks.analogy_questions import (
    GROUPS,
    Groups,
    generate_inflection_questions,
    is_fitting_question,
    list_vocabulary,
    load_groups,
)
from benchmarks.analogy_training_data import CORPUS as FITTING_CORPUS
from benchmarks.bench import Bench, print_table
from hdstore.readers.test_sets import Question

_CORPORA = ("mixed", "amalgum", "gum", "craft")
_TREEBANKS = {"German GSD": "de_gsd-ud-dev.conllu", "French Sequoia": "fr_sequoia-ud-dev.conllu"}
_INFLECTION_QUESTION_COUNT = 500
_BASELINE_SCRIPT = """
def get_top_word(question, method):
    try:
        return store.analogy(*question[:3], 1, method)[0].word
    except (hdstore.NoLinkError, hdstore.TooLittleTextError, IndexError):
        return None
result = [[get_top_word(question, method) for question in data] for method in ("auto", "offset")]
"""


class Outcomes(NamedTuple):
    """For each question, whether each contender's top answer is right, and whether ours is marked uncertain."""

    is_right: dict[str, list[bool]]
    is_uncertain: list[bool]


def run_benchmark(bench: Bench) -> None:
    print_accuracy_tables(bench, _CORPORA, with_baseline=True)
    print_mark_table(bench, _CORPORA[:2], with_poster=True)
    columns = ["Treebank", "Questions", "hdstore", "FastText"]
    print_table("Generated inflection questions: top answer", columns, _iter_inflection_rows(bench))
    print_poster_table(bench)
    print_latency_table(bench)


def print_accuracy_tables(bench: Bench, corpora: Sequence[str], with_baseline: bool) -> None:
    confidence_rows = []
    for corpus in corpora:
        with hdstore.open(bench.get_store(corpus)) as store:
            groups = _load_reported_groups(bench, store, corpus)
            questions = [row for rows in groups.values() for row in rows]
            outcomes = _answer_questions(bench, store, corpus, questions, with_baseline)
        title = f"Analogies on `{corpus}`{', held-out half' if corpus.startswith(FITTING_CORPUS) else ''}: top answer"
        print_table(title, ["Method", *GROUPS, "Mean", "Ratio to FastText"], _iter_accuracy_rows(groups, outcomes))
        confidence_rows.append([f"`{corpus}`", *_summarize_confidence(outcomes)])
    columns = ["Corpus", "Not `uncertain`", "Right among those", "Share of all right answers", "Right if `uncertain`"]
    print_table("Uncertain answers", columns, confidence_rows)


def _load_reported_groups(bench: Bench, store: hdstore.Store, corpus: str) -> Groups:
    groups = load_groups(bench.test_sets, list_vocabulary(store))
    if corpus.startswith(FITTING_CORPUS):
        return {name: [row for row in rows if not is_fitting_question(row)] for name, rows in groups.items()}
    return groups


def _answer_questions(
    bench: Bench, store: hdstore.Store, corpus: str, questions: list[Question], with_baseline: bool
) -> Outcomes:
    answers = [store.analogy(*question[:3], 1) for question in questions]
    words = {
        "hdstore": [rows[0].word if rows else None for rows in answers],
        "FastText": _answer_by_peer(bench.get_peer_vectors(corpus, "fasttext"), questions),
    }
    if with_baseline:
        words["0.1.0 default"], words["0.1.0 `offset`"] = bench.run_baseline(_BASELINE_SCRIPT, corpus, questions)
    is_right = {name: _check_answers(questions, top_words) for name, top_words in words.items()}
    return Outcomes(is_right, [not rows or rows[0].uncertain for rows in answers])


def _answer_by_peer(vectors: Any, questions: list[Question]) -> list[str | None]:
    return [
        vectors.most_similar([b, c], [a], topn=1)[0][0] if all(word in vectors for word in (a, b, c)) else None
        for a, b, c, _ in questions
    ]


def _check_answers(questions: list[Question], words: list[str | None]) -> list[bool]:
    return [word in question.answers for question, word in zip(questions, words, strict=True)]


def _iter_accuracy_rows(groups: Groups, outcomes: Outcomes) -> Iterator[list[object]]:
    """The mean is over the groups that have questions."""
    names = [name for name, questions in groups.items() for _ in questions]
    accuracies = {
        method: {
            group: mean(right for name, right in zip(names, is_right, strict=True) if name == group)
            for group in dict.fromkeys(names)
        }
        for method, is_right in outcomes.is_right.items()
    }
    yield ["Questions", *(len(groups[group]) for group in GROUPS), "", ""]
    for method, by_group in accuracies.items():
        average = mean(by_group.values())
        peer_average = mean(accuracies["FastText"].values())
        cells = [f"{by_group[group]:.1%}" if group in by_group else "" for group in GROUPS]
        yield [method, *cells, f"{average:.1%}", f"{average / peer_average:.2f}x"]


def _summarize_confidence(outcomes: Outcomes) -> list[str]:
    pairs = list(zip(outcomes.is_right["hdstore"], outcomes.is_uncertain, strict=True))
    certain, uncertain = ([right for right, marked in pairs if marked == value] for value in (False, True))
    shares = len(certain) / len(pairs), mean(certain), sum(certain) / sum(certain + uncertain), mean(uncertain)
    return [f"{share:.1%}" for share in shares]


def _iter_inflection_rows(bench: Bench) -> Iterator[list[object]]:
    """Most of these words occur once or twice, so FastText is trained with `min_count=1`."""
    from gensim.models import FastText

    for name, file_name in _TREEBANKS.items():
        with hdstore.create(bench.clear_path()) as store:
            store.import_files(bench.get_corpus("ud") / file_name)
            questions = generate_inflection_questions(store, _INFLECTION_QUESTION_COUNT)
            ours = [next((row.word for row in store.analogy(*question[:3], 1)), None) for question in questions]
            tokens = [[word.lower() for word in sentence.words] for sentence in store.sentences()]
        theirs = _answer_by_peer(FastText(tokens, sg=1, min_count=1, workers=1).wv, questions)
        yield [name, len(questions), *(f"{mean(_check_answers(questions, words)):.1%}" for words in (ours, theirs))]
