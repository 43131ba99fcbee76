"""The fit is deterministic, and the committed weights match the code and the question files."""

import json
from pathlib import Path

import numpy as np
import pytest

import benchmarks
from benchmarks.analogy_fitting import compute_digests, fit_model, format_model
from benchmarks.analogy_training_data import Example
from hdstore.query.analogy import methods
from hdstore.query.analogy.model import compute_probabilities, get_weights_path, load_model
from hdstore.query.analogy.question import Candidates, QuestionEvidence
from hdstore.query.analogy.signals import compute_signals
from tests.support.helpers import BEES_TREE, OWLS_TREE


def generate_examples(seed, count):
    """A candidate is right if its first signal is high, unless the second, which all of them share, is 0."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        signals = np.column_stack([rng.random(60), np.full(60, index % 2)]).astype(np.float32)
        signals[0, 0] = 2
        yield Example("main", "group", None, signals, (signals[:, 0] == 2) & bool(index % 2))


def test_a_fit_is_repeatable_and_learns_when_there_is_no_answer():
    first, second = (fit_model(["evidence", "related"], list(generate_examples(0, 640))) for _ in range(2))
    assert format_model(first, {}) == format_model(second, {})
    negative, positive = (compute_probabilities(first.compute_logits(row.signals.T)) for row in generate_examples(1, 2))
    assert negative.sum() < 0.1 and positive[0] > 0.9


@pytest.mark.parametrize("is_linear", [False, True])
def test_the_weights_are_those_of_the_signals(store, is_linear):
    store.add([OWLS_TREE, BEES_TREE])
    with methods.open_evidence(store._thesaurus) as thesaurus:
        question = QuestionEvidence(thesaurus, methods.resolve_terms(thesaurus.corpus, ["owls", "hunt", "bees"]))
        assert compute_signals(Candidates(question))[0] == load_model(is_linear).signal_names


@pytest.mark.parametrize("is_linear", [False, True])
def test_the_weights_were_fitted_with_the_committed_questions(is_linear):
    recorded = json.loads(get_weights_path(is_linear).read_bytes())["inputs"]["questions_sha256"]
    directory = Path(benchmarks.__file__).with_name("data")
    digests = compute_digests(path for path in directory.iterdir() if path.name in recorded)
    assert len(digests) == 4 and digests.items() <= recorded.items()
