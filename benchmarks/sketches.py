"""Word sketches: their recall of published collocations, and their speed."""

import csv
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import hdstore
from benchmarks.bench import COMPARISON_COLUMNS, Bench, format_comparison, print_table, time_call

ROW_COUNT = 8  # the default of both versions
# Lemmas that `mixed` has over 100,000 times, and the form that 0.1.0 sketches. No form of "be" is that frequent.
FREQUENT_WORDS = {"and": "and", "of": "of", "the": "the", "be": "and"}
_BASELINE_ROWS_SCRIPT = """
def list_rows(word, tag):
    try:
        return [[row.path, row.tag, row.word] for row in store.sketch(word, tag=tag)]
    except hdstore.UnknownWordError:
        return []
result = [list_rows(word, tag) for word, tag in data]
"""
_BASELINE_TIME_SCRIPT = """
store.sketch(data)
start = time.perf_counter()
store.sketch(data)
result = time.perf_counter() - start
"""


class Pattern(NamedTuple):
    """A kind of collocation, and the table that lists it in each version."""

    name: str
    headword_column: str
    tag: str
    role: str
    baseline_paths: tuple[str, ...]
    baseline_tag: str


class Query(NamedTuple):
    word: str
    pattern: Pattern


_VERB_AND_ADVERB = "VERB", "adverb modifier", ("0:advmod",), "ADV"
PATTERNS = {
    ("adj", "n"): Pattern("adjective + noun", "word2", "NOUN", "adjective modifier", ("0:amod",), "ADJ"),
    ("v", "n"): Pattern("verb + noun", "word2", "NOUN", "object of", ("1:dobj", "1:obj"), "VERB"),
    ("n", "n"): Pattern("noun + noun", "word2", "NOUN", "noun modifier", ("0:compound",), "NOUN"),
    ("adv", "adj"): Pattern("adverb + adjective", "word2", "ADJ", "adverb modifier", ("0:advmod",), "ADV"),
    ("adv", "v"): Pattern("adverb + verb", "word2", *_VERB_AND_ADVERB),
    ("v", "adv"): Pattern("adverb + verb", "word1", *_VERB_AND_ADVERB),
}


def read_collocations(path: Path) -> dict[Query, set[str]]:
    collocates = defaultdict(set)
    with open(path, encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            if pattern := PATTERNS.get((row["pos1"], row["pos2"])):
                other_column = "word1" if pattern.headword_column == "word2" else "word2"
                query = Query(row[pattern.headword_column].lower(), pattern._replace(headword_column=""))
                collocates[query].add(row[other_column].lower())
    return collocates


def compute_average_precision(ranking: Iterable[str], relevant: set[str]) -> float:
    ranks = [rank for rank, word in enumerate(dict.fromkeys(ranking), 1) if word in relevant]
    return sum(hit_count / rank for hit_count, rank in enumerate(ranks, 1)) / min(len(relevant), ROW_COUNT)


def measure_collocations(bench: Bench, corpus: str) -> Iterator[list[object]]:
    """Score each table for which the corpus has a listed collocate in that role. A table that is not shown scores 0."""
    collocations = read_collocations(bench.test_sets / "academic-collocations.tsv")
    arguments = [(query.word, query.pattern.tag) for query in collocations]
    baseline_sketches = bench.run_baseline(_BASELINE_ROWS_SCRIPT, corpus, arguments)
    scores: dict[str, list[list[float]]] = defaultdict(list)
    with hdstore.open(bench.get_store(corpus)) as store:

        def find_lemma(form: str, tag: str) -> str:
            return store.sketch(form, 1, tag=tag, role="particle").headword.lemma

        for ((word, pattern), listed), baseline_rows in zip(collocations.items(), baseline_sketches, strict=True):
            try:
                rows: list[Any] = store.sketch(word, None, tag=pattern.tag, role=pattern.role, min_count=1)
            except hdstore.UnknownWordError:
                continue
            if relevant := listed & {row.word for row in rows}:
                rankings = [
                    [row.word for row in store.sketch(word, tag=pattern.tag) if row.role == pattern.role],
                    [row.word for row in sorted(rows, key=lambda row: (-row.count, row.word))[:ROW_COUNT]],
                    [
                        find_lemma(form, tag) if tag in ("VERB", "NOUN") else form
                        for path, tag, form in baseline_rows
                        if path in pattern.baseline_paths and tag == pattern.baseline_tag
                    ],
                ]
                for name in ("all", pattern.name):
                    scores[name].append([compute_average_precision(ranking, relevant) for ranking in rankings])
    for name, values in sorted(scores.items(), key=lambda item: -len(item[1])):
        yield [corpus, name, len(values), *(f"{statistics.mean(column):.3f}" for column in zip(*values, strict=True))]


def measure_speed(bench: Bench, word: str) -> list[str]:
    form = FREQUENT_WORDS[word]
    with hdstore.open(bench.get_store("mixed")) as store:
        frequency = store.sketch(word).headword.frequency
        seconds, baseline_seconds = bench.measure_medians(
            lambda: time_call(store.sketch, word), lambda: bench.run_baseline(_BASELINE_TIME_SCRIPT, "mixed", form)
        )
    return format_comparison(f"`sketch {word}` ({frequency:,})", seconds, f"0.1.0, `{form}`", baseline_seconds)


def run_benchmark(bench: Bench) -> None:
    print_table(
        f"Academic collocations: mean average precision of the top {ROW_COUNT} rows",
        ["Corpus", "Collocations", "Tables", "Default", "Raw counts", "0.1.0, lemmatized"],
        (row for corpus in ("mixed", "amalgum") for row in measure_collocations(bench, corpus)),
    )
    print_table(
        "Sketches of frequent words", COMPARISON_COLUMNS, (measure_speed(bench, word) for word in FREQUENT_WORDS)
    )
