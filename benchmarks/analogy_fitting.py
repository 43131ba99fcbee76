"""Fits the weights of the analogy method `auto`, for parsed and for plain text, and writes them into the package.

python -m benchmarks.analogy_fitting CORPORA [--scratch DIRECTORY]
"""

import argparse
import hashlib
import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.analogy_questions import SEED, list_question_files
from benchmarks.analogy_training_data import CORPUS, Example, collect_examples
from benchmarks.bench import Bench
from hdstore.query.analogy.model import Model, get_weights_path

_COMMAND = "python -m benchmarks.analogy_fitting"
_UNIT_COUNT = 32
_ROW_COUNT = 48  # of each question in a round: those with the highest logits, since the others hardly affect the loss
_EPOCH_COUNTS = (1, 3, 8, 12)  # of each round
_BATCH_SIZE = 64
_LEARNING_RATE = 0.015  # it falls linearly to 0
_MOMENT_RATES = (0.1, 0.01)  # Adam's 1 - beta
_WEIGHT_DECAY = 5e-3  # for standardized signals
_MIN_SCALE = 0.1
_MIN_MAGNITUDE = 1e-10  # smaller numbers are set to 0, since subnormal ones are slow
_ADDITIONAL_WEIGHT = 0.002  # of a question outside the main part, in which each group has the total weight 1
_PAIRS_WEIGHT = 2  # in place of 1, for the group that has the most kinds of relation
_DECIMALS = 3


class _Network:
    """`Model` on standardized signals, trained by Adam on the negative log probability of a right answer.

    Where no candidate is right, the right answer is "no answer".
    """

    def __init__(self, sample: np.ndarray, rng: np.random.Generator) -> None:
        self.means = sample.mean(axis=0)
        self.scales = np.maximum(sample.std(axis=0), _MIN_SCALE)
        input_weights = rng.normal(0, 0.5 / len(self.means) ** 0.5, (len(self.means), _UNIT_COUNT))
        initial = input_weights, np.zeros(_UNIT_COUNT), rng.normal(0, 0.1, _UNIT_COUNT), np.full(1, -3)
        self._parameters = [array.astype(np.float32) for array in initial]
        self._moments = [np.zeros((2, *array.shape), np.float32) for array in initial]
        self._step_count = 0

    def make_model(self, names: list[str]) -> Model:
        input_weights, unit_biases, output_weights, output_bias = self._parameters
        weights = input_weights / self.scales[:, None]
        return Model(names, weights, unit_biases - self.means @ weights, output_weights, float(output_bias[0]))

    def train_batch(self, signals: np.ndarray, labels: np.ndarray, shares: np.ndarray, rate: float) -> None:
        """`signals` has the shape (questions, rows, signals). A label is 1 if right, 0 if wrong and -1 for padding."""
        input_weights, unit_biases, output_weights, output_bias = self._parameters
        rows = (signals.reshape(-1, signals.shape[2]) - self.means) / self.scales
        units = np.maximum(rows @ input_weights + unit_biases, 0)
        logits = (units @ output_weights + output_bias).reshape(labels.shape).astype(float)
        exponentials = np.exp(logits) * (labels >= 0)
        right = exponentials * (labels > 0)
        errors = exponentials / (exponentials.sum(axis=1, keepdims=True) + 1)
        errors -= right / (right.sum(axis=1, keepdims=True) + ~right.any(axis=1, keepdims=True))
        errors = (errors * shares[:, None] * (np.abs(errors) > _MIN_MAGNITUDE)).astype(np.float32).ravel()
        unit_errors = errors[:, None] * output_weights * (units > 0)
        gradients = rows.T @ unit_errors, unit_errors.sum(axis=0), errors @ units, errors.sum()

        self._step_count += 1
        for parameter, gradient, moments in zip(self._parameters, gradients, self._moments, strict=True):
            total = gradient + _WEIGHT_DECAY * parameter * (parameter is not output_bias)
            estimates = []
            for moment, value, moment_rate in zip(moments, (total, total**2), _MOMENT_RATES, strict=True):
                moment += moment_rate * (value - moment)
                estimates.append(moment / (1 - (1 - moment_rate) ** self._step_count))
            parameter -= rate * estimates[0] / (np.sqrt(estimates[1]) + 1e-8)
            parameter[np.abs(parameter) < _MIN_MAGNITUDE] = 0


def _weigh_examples(examples: list[Example]) -> np.ndarray:
    """Return each question's weight in the loss. The mean is 1."""
    sizes = Counter(example[:2] for example in examples)
    weights = [
        (_PAIRS_WEIGHT if group == "Pairs" else 1) / max(sizes[part, group], 100)
        if part == "main"
        else _ADDITIONAL_WEIGHT
        for part, group, *_ in examples
    ]
    return np.array(weights) / np.mean(weights)


def _select_rows(
    examples: list[Example], model: Model | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the signals and labels of the rows with the highest logits; without `model`, of right and random rows.

    Adding the right rows to the highest would teach that a row with a low logit is right.
    """
    signals = np.zeros((len(examples), _ROW_COUNT, examples[0].signals.shape[1]), np.float32)
    labels = np.full((len(examples), _ROW_COUNT), -1)
    for index, example in enumerate(examples):
        if model:
            units = example.signals.astype(np.float32) @ model.input_weights + model.unit_biases
            logits = np.maximum(units, 0) @ model.output_weights
        else:
            logits = rng.random(len(example.is_right)) + example.is_right
        rows = np.argsort(-logits, kind="stable")[:_ROW_COUNT]
        signals[index, : len(rows)] = example.signals[rows]
        labels[index, : len(rows)] = example.is_right[rows]
    return signals, labels


@threadpool_limits.wrap(1)  # the order of BLAS's sums depends on the number of threads
def fit_model(names: list[str], examples: list[Example]) -> Model:
    rng = np.random.default_rng(SEED)
    shares = _weigh_examples(examples)
    signals, labels = _select_rows(examples, None, rng)
    network = _Network(signals[labels >= 0], rng)
    batch_count = max(len(examples) // _BATCH_SIZE, 1)
    rates = iter(np.linspace(_LEARNING_RATE, 0, sum(_EPOCH_COUNTS) * batch_count, endpoint=False).tolist())
    for number, epoch_count in enumerate(_EPOCH_COUNTS):
        if number:
            signals, labels = _select_rows(examples, network.make_model(names), rng)
        for _ in range(epoch_count):
            for batch in np.array_split(rng.permutation(len(examples)), batch_count):
                network.train_batch(signals[batch], labels[batch], shares[batch] / len(batch), next(rates))
    return network.make_model(names)


def compute_digests(paths: Iterable[Path]) -> dict[str, str]:
    """Return each file's SHA-256 by name, with Unix line endings."""
    return {path.name: hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() for path in paths}


def format_model(model: Model, inputs: dict[str, Any]) -> str:
    """Return the JSON that `load_model` reads, with one line for each list."""

    def round_values(values: np.ndarray) -> list[float]:
        return (values.astype(float).round(_DECIMALS) + 0.0).tolist()  # the sum turns -0.0 into 0.0

    document = {
        "inputs": inputs,
        "input_weights": dict(zip(model.signal_names, round_values(model.input_weights), strict=True)),
        "unit_biases": round_values(model.unit_biases),
        "output_weights": round_values(model.output_weights),
        "output_bias": round(model.output_bias, _DECIMALS),
    }
    return re.sub(r"\[[^]]*]", lambda match: json.dumps(json.loads(match[0])), json.dumps(document, indent=2)) + "\n"


def _write_weights(bench: Bench, is_linear: bool) -> None:
    names, examples = collect_examples(bench, is_linear)
    inputs = {
        "command": f"{_COMMAND} CORPORA",
        "seed": SEED,
        "corpus": CORPUS,
        "corpus_sha256": compute_digests(sorted(bench.get_corpus(CORPUS).glob("*.conllu"))),
        "questions_sha256": compute_digests(list_question_files(bench.test_sets)),
        "question_counts": dict(sorted(Counter(example.part for example in examples).items())),
    }
    path = get_weights_path(is_linear)
    path.write_text(format_model(fit_model(names, examples), inputs), "utf-8", newline="\n")
    print(f"Wrote the weights of {len(names)} signals, fitted on {len(examples):,} questions, to {path}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(_COMMAND, description=__doc__)
    parser.add_argument("corpora", type=Path, help="the directory of the corpora; test-sets/ must be beside it")
    parser.add_argument("--scratch", type=Path, help="a directory that keeps stores between runs of one version")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(options.scratch or temporary).resolve()
        scratch.mkdir(exist_ok=True)
        bench = Bench(options.corpora.resolve(), scratch, 1)
        bench.get_corpus(CORPUS)  # both processes read it
        with ProcessPoolExecutor(2, get_context("spawn")) as executor:
            list(executor.map(_write_weights, [bench, bench], [False, True]))


if __name__ == "__main__":
    main()
