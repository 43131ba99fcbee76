"""Adding one sentence, removing a file and merging stores."""

import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from gensim.models import Word2Vec

import hdstore
from benchmarks.bench import COMPARISON_COLUMNS, WORKERS, Bench, format_comparison, print_table, run_command, time_call

_ADDED_SENTENCES = slice(100, 300)  # of `ewt`
_BASELINE_ADD_SCRIPT = """
result = []
with hdstore.open(data["store"]) as copy:
    for sentence in list(hdstore.read(data["corpus"]))[data["start"] : data["stop"]]:
        start = time.perf_counter()
        copy.add(sentence)
        result.append(time.perf_counter() - start)
"""


def run_benchmark(bench: Bench) -> None:
    print_table("Changes to `mixed`", COMPARISON_COLUMNS, _compare_changes(bench))


def _compare_changes(bench: Bench) -> Iterator[list[str]]:
    files = sorted(bench.get_corpus("mixed").iterdir())
    yield from _compare_adding(bench)

    median_file = sorted(files, key=lambda path: path.stat().st_size)[len(files) // 2]
    ours, fresh, baseline = bench.measure_medians(
        lambda: run_command("remove", _copy_without_indexes(bench, bench.get_store("mixed")), median_file).seconds,
        lambda: run_command("import", bench.clear_path(), *(path for path in files if path != median_file)).seconds,
        lambda: (
            bench.run_baseline_command(
                "remove", bench.copy_store(bench.get_baseline_store("mixed")), median_file
            ).seconds
        ),
    )
    yield format_comparison("Remove the median file", ours, "importing the other four", fresh)
    yield format_comparison("Remove the median file", ours, "hdstore 0.1.0", baseline)

    first, second, old_first, old_second = (bench.clear_path(f"half{index}.hd") for index in range(4))
    for store, old_store, half in ((first, old_first, files[:2]), (second, old_second, files[2:])):
        run_command("import", store, *half)
        bench.run_baseline_command("import", old_store, *half)
    ours, fresh, baseline = bench.measure_medians(
        lambda: run_command("merge", bench.copy_store(second), first).seconds,
        lambda: run_command("import", bench.clear_path(), *files).seconds,
        lambda: bench.run_baseline_command("merge", bench.copy_store(old_second), old_first).seconds,
    )
    yield format_comparison("Merge two halves", ours, "importing all of it", fresh)
    yield format_comparison("Merge two halves", ours, "hdstore 0.1.0", baseline)


def _copy_without_indexes(bench: Bench, store: Path) -> Path:
    """A change to a store that has a thesaurus also rebuilds it, which a fresh import does not."""
    copy = bench.copy_store(store)
    shutil.rmtree(copy / "index", ignore_errors=True)
    return copy


def _compare_adding(bench: Bench) -> Iterator[list[str]]:
    corpus = bench.get_corpus("ewt")
    sentences = list(hdstore.read(corpus))[_ADDED_SENTENCES]
    model = Word2Vec(corpus_file=str(bench.get_token_file("mixed")), workers=WORKERS, epochs=1)

    def update_and_save(words: list[str]) -> None:
        model.build_vocab([words], update=True)
        model.train([words], total_examples=1, epochs=Word2Vec().epochs)
        model.save(str(bench.scratch / "model"))

    with hdstore.open(bench.copy_store(bench.get_store("mixed"))) as store:
        ours = statistics.median(time_call(store.add, sentence) for sentence in sentences)
    gensim = statistics.median(
        time_call(update_and_save, [word.lower() for word in row.words]) for row in sentences[:9]
    )
    data = {"corpus": str(corpus), "start": _ADDED_SENTENCES.start, "stop": _ADDED_SENTENCES.stop}
    data["store"] = str(bench.copy_store(bench.get_baseline_store("mixed")))
    baseline = statistics.median(bench.run_baseline(_BASELINE_ADD_SCRIPT, "mixed", data))
    yield format_comparison("Add one sentence, durably", ours, "gensim `build_vocab`, `train`, `save`", gensim)
    yield format_comparison("Add one sentence, durably", ours, "hdstore 0.1.0", baseline)
