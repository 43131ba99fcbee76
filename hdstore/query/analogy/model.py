"""Turns the candidates' signals into probabilities. `benchmarks.analogy_fitting` writes the weights."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

MIN_CONFIDENT_PROBABILITY = 0.5  # an answer that is more likely wrong than right is uncertain


class Model(NamedTuple):
    """A network with one hidden layer of rectified linear units, which gives a candidate's logit."""

    signal_names: list[str]
    input_weights: np.ndarray  # of shape (signals, units)
    unit_biases: np.ndarray
    output_weights: np.ndarray  # for each unit
    output_bias: float

    def compute_logits(self, signals: np.ndarray) -> np.ndarray:
        """`signals` has the shape (..., signals, candidates). Unlike BLAS, `einsum` treats each candidate alike."""
        units = np.einsum("su,...sc->...uc", self.input_weights, signals) + self.unit_biases[:, None]
        logits = np.einsum("u,...uc->...c", self.output_weights, np.maximum(units, 0), dtype=np.float64)
        return np.asarray(logits + self.output_bias)


def get_weights_path(is_linear: bool) -> Path:
    """A store of plain text has weights of its own, since it has neither relations nor parts of speech."""
    return Path(__file__).with_name("linear-weights.json" if is_linear else "weights.json")


@cache
def load_model(is_linear: bool) -> Model:
    document = json.loads(get_weights_path(is_linear).read_bytes())
    weights = document["input_weights"]
    arrays = (list(weights.values()), document["unit_biases"], document["output_weights"])
    input_weights, unit_biases, output_weights = (np.array(values, np.float32) for values in arrays)
    return Model(list(weights), input_weights, unit_biases, output_weights, document["output_bias"])


def compute_probabilities(logits: np.ndarray) -> np.ndarray:
    """Return the softmax over all `logits` and over "no answer", whose logit is 0."""
    shift = logits.max(initial=0)
    exponentials = np.exp(logits - shift)
    return np.asarray(exponentials / (exponentials.sum() + np.exp(-shift)))
