"""The experiments of docs/experiments.md. Their plots are written to the scratch directory, under the same names."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_args

import hdstore
from benchmarks.bench import WORKERS, Bench, print_table
from hdstore.results.experiment import Measurement
from hdstore.vectors.variant import Roles

_POSTER_DIM = 100_000
_QUESTIONS_PATH = Path(__file__).parent / "data" / "everyday-pairs.tsv"


def run_benchmark(bench: Bench) -> None:
    with hdstore.open(bench.get_store("bnc1000"), workers=WORKERS) as store:
        print_dimension_table(store, bench.scratch / "experiment-dimensions.png")
        print_corruption_table(store, bench.scratch / "experiment-corruption.png")
        print_structure_tables(store, bench.scratch / "experiment-structure.png")
    print_table("Analogies without noise", ["Corpus", "Roles", "Questions", "Tree", "Linear"], _iter_limit_rows(bench))


def print_dimension_table(store: hdstore.Store, plot: Path) -> None:
    dims = [100, 300, 1_000, 3_000, 10_000, 30_000, _POSTER_DIM]
    rows = store.run_experiment(dim=dims, binding=["multiplication", "convolution"], plot=plot)
    shown = [row for row in rows if row.dim in (1_000, 10_000, _POSTER_DIM)]
    _print_recovery("Recovery by dimension", shown, lambda row: f"{row.binding}, {row.dim:,}")
    errors = [abs(row.accuracy - row.predicted) for row in rows]
    print(f"\nPrediction error: mean {sum(errors) / len(errors):.1%}, maximum {max(errors):.1%}")


def print_corruption_table(store: hdstore.Store, plot: Path) -> None:
    corruptions = [0, 0.1, 0.2, 0.3, 0.4, 0.45, 0.5]
    rows = store.run_experiment(dim=_POSTER_DIM, corruption=corruptions, sample=100, plot=plot)
    _print_recovery("Recovery by corruption", rows, lambda row: f"{row.corruption:.0%} flipped")


def print_structure_tables(store: hdstore.Store, plot: Path) -> None:
    rows = store.run_experiment(dim=10_000, structure=["tree", "linear"])
    _print_recovery("Recovery by structure", rows, lambda row: f"{row.structure}, {row.dim:,}")
    dims = [1_000, 3_000, 10_000, 30_000, _POSTER_DIM]
    rows = store.run_experiment(
        _QUESTIONS_PATH, dim=dims, structure=["tree", "linear"], recovery=False, sample=1_000, plot=plot
    )
    cells = (_format_analogy_row(row) for row in rows if row.dim in (10_000, _POSTER_DIM))
    print_table("Analogies by structure", ["Structure", "`dim`", "Right", "Predicted", "Limit"], cells)


def _print_recovery(title: str, rows: list[Measurement], format_setting: Callable[[Measurement], str]) -> None:
    columns = ["Setting", *dict.fromkeys(f"Frequency {row.group}" for row in rows)]
    groups = itertools.groupby(rows, format_setting)
    print_table(title, columns, ([setting, *(f"{row.accuracy:.1%}" for row in group)] for setting, group in groups))


def _format_analogy_row(row: Measurement) -> list[str]:
    return [row.structure, f"{row.dim:,}", *(f"{value:.1%}" for value in (row.accuracy, row.predicted, row.limit))]


def _iter_limit_rows(bench: Bench) -> Iterator[list[str]]:
    """The limit does not depend on `dim`, so a small one saves time."""
    runs: list[tuple[str, int, list[Roles]]] = [
        ("bnc1000", 3_000, list(get_args(Roles))),
        ("mixed", 1_000, ["tag+path"]),
    ]
    for corpus, sample, roles in runs:
        with hdstore.open(bench.get_store(corpus), workers=WORKERS) as store:
            rows = store.run_experiment(
                _QUESTIONS_PATH, dim=8, roles=roles, structure=["tree", "linear"], recovery=False, sample=sample
            )
        for tree, linear in zip(rows[::2], rows[1::2], strict=True):
            yield [f"`{corpus}`", f"`{tree.roles}`", f"{tree.trials:,}", f"{tree.limit:.1%}", f"{linear.limit:.1%}"]
