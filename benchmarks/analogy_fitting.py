"""Fits the weights and the uncertainty threshold of the analogy method `auto`, and writes them into the package.

python -m benchmarks.analogy_fitting CORPORA [--linear] [--scratch DIRECTORY]
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.analogy_questions import GROUPS
from benchmarks.analogy_training_data import Example, collect_examples
from benchmarks.bench import Bench
from hdstore.query.analogy.signals import CONDITIONS, get_weights_path

# In standard deviations of each signal.
_L1_PENALTY = 1e-3
_L2_PENALTY = 5e-4
_MIN_WEIGHT = 0.05
_ROWS_PER_ROUND = 40  # each round adds the candidates with the highest logits; the others hardly affect the loss
_ROUND_COUNT = 4
_ITERATIONS_PER_ROUND = 100
# Of the top answers that are not marked uncertain.
_TARGET_PRECISION = 0.9
_TARGET_RECALL = 0.85
_ADDITIONAL_WEIGHT = 0.002  # of a question outside the main part, in which each group has the total weight 1


def compute_logits(example: Example, weights: np.ndarray) -> np.ndarray:
    return np.einsum(
        "rcs,rs->rc", example.signals.astype(np.float32), (example.conditions @ weights).astype(np.float32)
    )


def predict_answer(example: Example, weights: np.ndarray) -> tuple[float, bool]:
    """Return the top answer's probability, and whether it is right."""
    exponentials = np.exp(compute_logits(example, weights).astype(float)).sum(axis=0)
    if not len(exponentials):
        return 0.0, False
    return exponentials.max() / (exponentials.sum() + 1), bool(example.is_right[exponentials.argmax()])


class _Objective:
    """The negative log probability of a right answer, or of "no answer" where no candidate is right."""

    def __init__(self, examples: list[Example], selections: list[np.ndarray], scales: np.ndarray) -> None:
        parts = []
        for index, (example, is_selected) in enumerate(zip(examples, selections, strict=True)):
            orientations, rows = np.nonzero(is_selected)
            signals = example.signals[orientations, rows]
            conditions = example.conditions[orientations]
            parts.append((signals, conditions, example.is_right[rows], np.full(len(rows), index)))
        signals, self._conditions, self._is_right, self._owners = map(np.concatenate, zip(*parts, strict=True))
        self._signals = signals / scales
        self._conditions = self._conditions.astype(np.float32)
        self._is_unanswerable = np.array([not example.is_right.any() for example in examples])
        sizes = Counter(example[:2] for example in examples)
        shares = [1 / sizes[example[:2]] if example.part == "main" else _ADDITIONAL_WEIGHT for example in examples]
        self._shares = np.array(shares) / sum(shares)

    def __call__(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(len(CONDITIONS), -1)
        owners = self._owners
        count = len(self._shares)
        logits = np.einsum("rc,rc->r", self._signals @ weights.T.astype(np.float32), self._conditions)
        exponentials = np.exp(np.clip(logits.astype(float), -200, 200))
        totals = np.bincount(owners, exponentials, count) + 1
        right_totals = np.bincount(owners, exponentials * self._is_right, count) + self._is_unanswerable
        errors = exponentials * (
            (self._shares / totals)[owners] - self._is_right * (self._shares / right_totals)[owners]
        )
        gradient = ((self._conditions * errors.astype(np.float32)[:, None]).T @ self._signals).ravel()
        magnitudes = np.sqrt(flat**2 + 1e-4)
        penalty = _L1_PENALTY * magnitudes.sum() + _L2_PENALTY * flat @ flat
        loss = self._shares @ np.log(totals / right_totals) + penalty
        return loss, gradient + _L1_PENALTY * flat / magnitudes + 2 * _L2_PENALTY * flat


def fit_weights(examples: list[Example]) -> np.ndarray:
    """Return a weight for each condition and signal. The last round holds negligible weights at 0."""
    sample = np.concatenate([example.signals.reshape(-1, example.signals.shape[2])[::7] for example in examples])
    scales = np.maximum(sample.astype(np.float32).std(axis=0), np.float32(0.15))
    weights = np.zeros((len(CONDITIONS), len(scales)))
    selections = [np.tile(example.is_right, (2, 1)) for example in examples]
    rng = np.random.default_rng(0)
    for number in range(_ROUND_COUNT):
        for example, is_selected in zip(examples, selections, strict=True):
            logits = compute_logits(example, weights) if number else rng.random(is_selected.shape)
            is_selected.flat[np.argsort(-logits, axis=None)[:_ROWS_PER_ROUND]] = True
        start = (weights * scales).ravel()
        is_fixed = (np.abs(start) < _MIN_WEIGHT) & (number == _ROUND_COUNT - 1)
        result = minimize(
            _Objective(examples, selections, scales),
            start * ~is_fixed,
            jac=True,
            method="L-BFGS-B",
            bounds=[(0, 0) if fixed else (None, None) for fixed in is_fixed],
            options={"maxiter": _ITERATIONS_PER_ROUND, "maxcor": 30},
        )
        weights = result.x.reshape(weights.shape) / scales
    return weights.round(2)


def choose_threshold(examples: list[Example], weights: np.ndarray) -> float:
    """Return the threshold with the best margin over both targets, on the main questions with equal groups."""
    examples = [example for example in examples if example.part == "main" and example.group in GROUPS]
    probabilities, is_right = np.array([predict_answer(example, weights) for example in examples]).T
    sizes = Counter(example.group for example in examples)
    shares = np.array([1 / sizes[example.group] for example in examples])

    def compute_margin(threshold: float) -> float:
        kept = shares * (probabilities >= threshold)
        precision = kept @ is_right / kept.sum()
        recall = kept @ is_right / (shares @ is_right)
        return min(precision - _TARGET_PRECISION, recall - _TARGET_RECALL)

    return max((percent / 100 for percent in range(5, 96)), key=compute_margin)


def write_model(path: Path, names: list[str], weights: np.ndarray, threshold: float) -> None:
    tables = {
        condition: {name: weight for name, weight in zip(names, row, strict=True) if weight}
        for condition, row in zip(CONDITIONS, weights.tolist(), strict=True)
    }
    path.write_text(json.dumps({"threshold": threshold, "weights": tables}, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.analogy_fitting", description=__doc__)
    parser.add_argument("corpora", type=Path, help="the directory of the corpora; test-sets/ must be beside it")
    parser.add_argument("--scratch", type=Path, help="a directory that keeps stores between runs")
    parser.add_argument("--linear", action="store_true", help="fit the weights for plain text")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(options.scratch or temporary).resolve()
        scratch.mkdir(exist_ok=True)
        names, examples = collect_examples(Bench(options.corpora.resolve(), scratch, 1), options.linear)
    weights = fit_weights(examples)
    path = get_weights_path(options.linear)
    write_model(path, names, weights, choose_threshold(examples, weights))
    print(f"Wrote {np.count_nonzero(weights)} weights, fitted on {len(examples):,} questions, to {path}")


if __name__ == "__main__":
    main()
