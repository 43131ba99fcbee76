"""Plain text on equal terms: hdstore and gensim start from the same untokenized files, and tokenizing is timed."""

from collections.abc import Iterator

from gensim.models import KeyedVectors

import hdstore
from benchmarks.analogies import print_accuracy_tables
from benchmarks.analogy_marks import print_mark_table
from benchmarks.bench import (
    COMPARISON_COLUMNS,
    PEER_MODELS,
    TEXT_SUFFIX,
    Bench,
    format_comparison,
    list_import_options,
    print_table,
    run_command,
)
from benchmarks.thesaurus import score_pairs

_CORPORA = ("mixed" + TEXT_SUFFIX, "amalgum" + TEXT_SUFFIX)


def run_benchmark(bench: Bench) -> None:
    rows = (row for corpus in _CORPORA for row in _compare_times(bench, corpus))
    print_table("Plain text, whole processes", COMPARISON_COLUMNS, rows)
    rows = (row for corpus in _CORPORA for row in _compare_similarity(bench, corpus))
    print_table("Word similarity", ["Corpus", "Measure", "hdstore", *PEER_MODELS, "To the best peer"], rows)
    print_accuracy_tables(bench, _CORPORA, with_baseline=False)
    print_mark_table(bench, _CORPORA, with_poster=False)


def _compare_times(bench: Bench, corpus: str) -> Iterator[list[str]]:
    def import_corpus() -> float:
        return run_command("import", bench.clear_path(), bench.get_corpus(corpus), *list_import_options(corpus)).seconds

    def ask_question() -> float:
        return run_command("analogy", bench.scratch / "trial.hd", "man", "king", "woman").seconds

    run_command("reindex", bench.get_store(corpus))  # compiles the kernels
    import_seconds, analogy_seconds, word2vec_seconds = bench.measure_medians(
        import_corpus, ask_question, lambda: bench.train_peer(corpus, "word2vec")
    )
    yield format_comparison(f"Import `{corpus}`", import_seconds, "gensim Word2Vec", word2vec_seconds)
    peer = "gensim skip-gram FastText", bench.get_training_seconds(corpus, "fasttext")
    yield format_comparison(f"From `{corpus}` to the first analogy", import_seconds + analogy_seconds, *peer)


def _compare_similarity(bench: Bench, corpus: str) -> Iterator[list[str]]:
    with hdstore.open(bench.get_store(corpus)) as store:
        models: list[KeyedVectors] = [store.to_gensim()]
    models += [bench.get_peer_vectors(corpus, model) for model in PEER_MODELS]
    scores = [dict(score_pairs(model, bench.scratch)) for model in models]
    for measure, ours in scores[0].items():
        best = max(row[measure] for row in scores[1:])
        yield [f"`{corpus}`", measure, *(f"{row[measure]:.3f}" for row in scores), f"{ours / best:.2f}x"]
