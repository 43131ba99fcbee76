"""The poster's Table 1, and the accuracy of the methods `vector` and `poster`, on the poster's corpus."""

import random
from collections.abc import Iterator
from typing import Any

import hdstore
from benchmarks.bench import Bench, print_table

TABLE_1 = [
    ("shoes", "socks", "mosses", "ferns"),
    ("canoes", "fleet", "elephants", "herd"),
    ("resonant", "frequency", "magnetic", "field"),
    ("basked", "glow", "luxuriating", "feel"),
]
_AUXILIARIES = "am is are was were be been being 's have has had do does did"
_SAMPLE_SIZE = 200
_MAX_MOVES = 5


def print_poster_table(bench: Bench) -> None:
    columns = ["Method", "`dim`", *(" ".join(question[:3]) for question in TABLE_1), "`c` by type", "`c` by token"]
    print_table("The poster's corpus", columns, _iter_rows(bench))


def measure_agreement(store: hdstore.Store, method: Any, by_token: bool) -> float:
    """Return the share of sampled analogies between content words whose top answer has the best true score.

    a and b are at most `_MAX_MOVES` apart in some sentence; c is any content word that has an answer.
    """
    auxiliaries = _AUXILIARIES.split()
    tokens = [
        (sentence, position, word.lower())
        for sentence in store.sentences()
        for position, (word, tag) in enumerate(zip(sentence.words, sentence.tags, strict=True))
        if tag[:2] in ("NN", "VB", "JJ") and word.lower() not in auxiliaries
    ]
    words = [word for *_, word in tokens]
    words = words if by_token else sorted(set(words))
    rng = random.Random(0)
    outcomes = list[bool]()
    while len(outcomes) < _SAMPLE_SIZE:
        index = rng.randrange(len(tokens))
        sentence, start, a = tokens[index]
        other, end, b = tokens[(index + rng.randint(-4, 4)) % len(tokens)]
        if other is sentence and 0 < len(sentence.path(start, end)) <= _MAX_MOVES:
            c = rng.choice(words)
            if expected := store.analogy(a, b, c, 999, "exact", "count"):
                word = store.analogy(a, b, c, 1, method)[0].word
                outcomes.append(any(row.word == word and row.score == expected[0].score for row in expected))
    return sum(outcomes) / _SAMPLE_SIZE


def _iter_rows(bench: Bench) -> Iterator[list[str]]:
    for dim in (10_240, 100_000):
        with hdstore.create(bench.clear_path(), dim) as store:
            store.import_files(bench.corpora / "bnc1000", skip_bad=True)
            for method in ("auto", "exact", "vector", "poster") if dim == 10_240 else ("vector", "poster"):
                answers = [store.analogy(a, b, c, 1, method)[0] for a, b, c, _ in TABLE_1]
                words = [answer.word + (" (uncertain)" if answer.uncertain else "") for answer in answers]
                shares = [
                    f"{measure_agreement(store, method, by_token):.0%}" if method in ("vector", "poster") else ""
                    for by_token in (False, True)
                ]
                yield [f"`{method}`", f"{dim:,}", *words, *shares]
