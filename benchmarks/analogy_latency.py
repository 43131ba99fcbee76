"""The time of the default analogy: beside version 0.1.0 with the store open, and beside gensim as a whole process."""

import random
from collections.abc import Iterator

import numpy as np

import hdstore
from benchmarks.bench import (
    COMPARISON_COLUMNS,
    Bench,
    format_comparison,
    print_table,
    run_command,
    run_python,
    time_call,
)

_QUESTION_COUNT = 500
_WARM_UP_COUNT = 100
_PROCESS_COUNT = 9
_BASELINE_SCRIPT = """
result = []
for question in data:
    start = time.perf_counter()
    store.analogy(*question)
    result.append(time.perf_counter() - start)
"""
_GENSIM_SCRIPT = """
import sys
from gensim.models import KeyedVectors
path, a, b, c = sys.argv[1:]
print(KeyedVectors.load(path).most_similar([b, c], [a]))
"""


def print_latency_table(bench: Bench) -> None:
    print_table("Analogy latency on `mixed`", COMPARISON_COLUMNS, _iter_rows(bench, "mixed"))


def draw_questions(store: hdstore.Store, count: int) -> list[list[str]]:
    """Draw nouns, verbs and adjectives by token frequency; b is from the sentence in which a was drawn."""
    tagged = (zip(sentence.words, sentence.tags, strict=True) for sentence in store.sentences())
    sentences = [[word.lower() for word, tag in pairs if tag in ("NOUN", "VERB", "ADJ")] for pairs in tagged]
    sentences = [words for words in sentences if len(words) > 1]
    rng = random.Random(0)
    drawn = rng.choices(sentences, list(map(len, sentences)), k=2 * count)
    return [
        [*rng.sample(first, 2), rng.choice(second)] for first, second in zip(drawn[:count], drawn[count:], strict=True)
    ]


def _iter_rows(bench: Bench, corpus: str) -> Iterator[list[str]]:
    path = bench.get_store(corpus)
    with hdstore.open(path) as store:
        questions = draw_questions(store, _WARM_UP_COUNT + _QUESTION_COUNT)
        seconds = [time_call(store.analogy, *question) for question in questions]
    baseline_seconds = bench.run_baseline(_BASELINE_SCRIPT, corpus, questions)
    for name, percentile in (("median", 50), ("99th percentile", 99)):
        ours, theirs = (
            float(np.percentile(times[_WARM_UP_COUNT:], percentile)) for times in (seconds, baseline_seconds)
        )
        yield format_comparison(f"Store open, {name}", ours, "0.1.0's default", theirs)

    vectors = bench.get_peer_vectors(corpus, "fasttext")
    vector_path = bench.scratch / "analogy-peer.kv"
    vectors.save(str(vector_path))
    covered = [question for question in questions if all(word in vectors and word.isalpha() for word in question)]
    rounds = [
        (run_command("analogy", path, *words).seconds, run_python("-c", _GENSIM_SCRIPT, vector_path, *words).seconds)
        for words in covered[:_PROCESS_COUNT]
    ]
    ours, theirs = np.median(rounds, axis=0).tolist()
    yield format_comparison("Whole process", ours, "load gensim's vectors and ask", theirs)
