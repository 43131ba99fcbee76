"""The exported thesaurus beside version 0.1.0's and three gensim models, all scored by gensim's evaluator."""

from collections.abc import Iterator
from pathlib import Path

from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from benchmarks.bench import PEER_MODELS, Bench, format_duration, print_table, run_command

_PAIR_FILES = {"SimLex-999": "simlex999.txt", "WordSim-353": "wordsim353.tsv"}


def run_benchmark(bench: Bench) -> None:
    for name in ("mixed", "amalgum"):
        store = bench.get_store(name)
        path = bench.scratch / "vectors.bin"
        baseline_path = bench.scratch / f"old-{name}.bin"
        seconds = run_command("reindex", store, "--full").seconds
        run_command("export", store, path)
        if not baseline_path.exists():
            bench.run_baseline_command("export", bench.get_baseline_store(name), baseline_path)
        models = [KeyedVectors.load_word2vec_format(file, binary=True) for file in (path, baseline_path)]
        models += [bench.get_peer_vectors(name, model) for model in PEER_MODELS]
        scores = [dict(score_vectors(model, bench.scratch)) for model in models]
        rows = [
            [
                measure,
                *(f"{row[measure]:.3f}" for row in scores),
                f"{ours / max(row[measure] for row in scores[2:]):.2f}x",
            ]
            for measure, ours in scores[0].items()
        ]
        title = f"The thesaurus of `{name}` (`reindex --full` takes {format_duration(seconds)})"
        print_table(title, ["Measure", "hdstore", "0.1.0", *PEER_MODELS, "To the best peer"], rows)


def score_pairs(vectors: KeyedVectors, scratch: Path) -> Iterator[tuple[str, float]]:
    """The recipe was chosen on the even rows of each set, counted from 0; the odd rows are held out."""
    for name, file_name in _PAIR_FILES.items():
        rows = [line for line in Path(datapath(file_name)).read_text("utf-8").splitlines() if line[0] != "#"]
        for label, selected in (("", rows), (", held-out half", rows[1::2])):
            (scratch / "pairs").write_text("\n".join(selected), "utf-8")
            yield name + label, vectors.evaluate_word_pairs(scratch / "pairs")[1].statistic


def score_vectors(vectors: KeyedVectors, scratch: Path) -> Iterator[tuple[str, float]]:
    yield from score_pairs(vectors, scratch)
    path = Path(datapath("questions-words.txt"))
    accuracy, (*sections, _) = vectors.evaluate_word_analogies(path)
    questions = [tuple(line.upper().split()) for line in path.read_text("utf-8").splitlines() if line[0] != ":"]
    tuning_questions = set(questions[::2])
    outcomes = dict[str, list[bool]]()
    for section in sections:
        group = "syntactic" if section["section"].startswith("gram") else "semantic"
        for outcome in ("correct", "incorrect"):
            for question in section[outcome]:
                for label in [group] if question in tuning_questions else [group, "held-out half"]:
                    outcomes.setdefault(label, []).append(outcome == "correct")
    yield "Google analogies", accuracy
    for label, values in sorted(outcomes.items()):
        yield f"Google analogies, {label}", sum(values) / len(values)
