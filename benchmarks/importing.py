"""Imports, and the time from files to a first analogy, beside gensim and version 0.1.0."""

from collections.abc import Iterator

import hdstore
from benchmarks.bench import (
    COMPARISON_COLUMNS,
    Bench,
    Cost,
    format_comparison,
    format_duration,
    print_table,
    run_command,
)

_AVX2_ONLY = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+popcnt,+f16c"}
_QUESTION = ("man", "king", "woman")


def run_benchmark(bench: Bench) -> None:
    costs: dict[str, Cost] = {}
    print_table("Import, whole process", COMPARISON_COLUMNS, _compare_imports(bench, costs))
    print_table("From files to the first analogy", COMPARISON_COLUMNS, _compare_first_analogies(bench))
    rows = []
    for name, cost in costs.items():
        with hdstore.create(bench.clear_path()) as store:
            store.import_files(bench.get_corpus(name))
            info = store.info()
        density = f"{info.bytes / info.words / info.dim:.2f}"
        rows.append([f"`{name}`", f"{cost.peak_bytes / 1e9:.2f} GB", f"{info.bytes / 1e6:.0f} MB", density])
    print_table("Size after import", ["Corpus", "Peak memory", "All files", "Bytes per dimension per word"], rows)


def _compare_imports(bench: Bench, costs: dict[str, Cost]) -> Iterator[list[str]]:
    def import_corpus(name: str, **environment: str) -> float:
        costs[name] = run_command("import", bench.clear_path(), bench.get_corpus(name), **environment)
        return costs[name].seconds

    def import_with_baseline(name: str) -> float:
        return bench.run_baseline_command("import", bench.clear_path(), bench.get_corpus(name)).seconds

    warm_up = bench.get_corpus("gum-ud")  # compiles the kernels
    for environment in ({}, _AVX2_ONLY):
        run_command("import", bench.clear_path(), warm_up, **environment)
    bench.run_baseline_command("import", bench.clear_path(), warm_up)

    ours, avx2, gensim, baseline = bench.measure_medians(
        lambda: import_corpus("mixed"),
        lambda: import_corpus("mixed", **_AVX2_ONLY),
        lambda: bench.train_peer("mixed", "word2vec"),
        lambda: import_with_baseline("mixed"),
    )
    yield format_comparison("`mixed`", ours, "gensim Word2Vec", gensim)
    yield format_comparison("`mixed`, kernels for AVX2 only", avx2, "gensim Word2Vec", gensim)
    yield format_comparison("`mixed`", ours, "hdstore 0.1.0", baseline)
    ours, gensim, baseline = bench.measure_medians(
        lambda: import_corpus("amalgum"),
        lambda: bench.train_peer("amalgum", "word2vec"),
        lambda: import_with_baseline("amalgum"),
    )
    yield format_comparison("`amalgum`", ours, "gensim Word2Vec", gensim)
    yield format_comparison("`amalgum`", ours, "hdstore 0.1.0", baseline)


def _compare_first_analogies(bench: Bench) -> Iterator[list[str]]:
    def import_and_ask(**environment: str) -> float:
        store = bench.clear_path()
        commands = ("import", store, bench.get_corpus("mixed")), ("analogy", store, *_QUESTION)
        return sum(run_command(*arguments, **environment).seconds for arguments in commands)

    run_command("analogy", bench.get_store("mixed"), *_QUESTION)  # compiles the kernels
    peer = "gensim skip-gram FastText", bench.get_training_seconds("mixed", "fasttext")
    yield format_comparison("`mixed`", import_and_ask(), *peer)
    first_seconds = import_and_ask(NUMBA_CACHE_DIR=str(bench.clear_path("kernels")))
    yield format_comparison("`mixed`, the first time after installing", first_seconds, *peer)
    demo_seconds = run_command("demo", NUMBA_CACHE_DIR=str(bench.clear_path("kernels"))).seconds
    yield ["`demo`, the first time after installing", format_duration(demo_seconds), "", "", ""]
