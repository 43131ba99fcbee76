"""Turns signals into probabilities, with the weights that `python -m benchmarks.analogy_fitting` writes."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hdstore.query.analogy.question import Candidates
from hdstore.query.analogy.signals import CONDITIONS, compute_signals, list_conditions

WEIGHTS_PATH = Path(__file__).with_name("weights.json")


class Model(NamedTuple):
    threshold: float  # an answer with a lower probability is uncertain
    weights: dict[str, dict[str, float]]  # by condition and signal


class Scores(NamedTuple):
    signal_names: list[str]
    terms: np.ndarray  # weight times signal, of shape (readings, signals, candidates)
    probabilities: np.ndarray  # of shape (readings, candidates)


@cache
def load_model() -> Model:
    return Model(**json.loads(WEIGHTS_PATH.read_bytes()))


@cache
def _sum_weights(names: tuple[str, ...], conditions: tuple[bool, ...]) -> np.ndarray:
    tables = [load_model().weights[name] for name, holds in zip(CONDITIONS, conditions, strict=True) if holds]
    return np.array([sum(table.get(name, 0.0) for table in tables) for name in names])


def score_candidates(words: Candidates) -> Scores:
    """Take a softmax over each candidate in each reading, and over "no answer", whose logit is 0."""
    parts = []
    for reading in words.question.readings:
        names, signals = compute_signals(words, reading)
        parts.append(signals * _sum_weights(tuple(names), tuple(list_conditions(words, reading)))[:, None])
    terms = np.array(parts)
    logits = terms.sum(axis=1)
    shift = logits.max(initial=0)
    exponentials = np.exp(logits - shift)
    return Scores(names, terms, exponentials / (exponentials.sum() + np.exp(-shift)))
