"""The experiment's trials, predictions and outputs."""

import csv
import io
import itertools
import random
from xml.etree import ElementTree

import numpy as np
import pytest

import hdstore
from hdstore.query.experiment.theory import TrueScores
from tests.support.model import ReferenceModel, convolve
from tests.support.trees import format_tree, generate_trees

BINDINGS = ["multiplication", "convolution"]
PAIRS = [("shoes", "socks"), ("mosses", "ferns"), ("knives", "forks")]


@pytest.fixture
def questions_path(store, tmp_path):
    """Each pair is two sisters in the tree, at a different distance in the sentence."""
    store.add([f"(NP (N {a}) {'(X (Y filler))' * gap} (N {b}))" for gap, (a, b) in enumerate(PAIRS)], source="pairs")
    lines = [" ".join(first + second) for first, second in itertools.permutations(PAIRS, 2)]
    path = tmp_path / "$a^b$.txt"
    path.write_text("\n".join([*lines, "shoes socks okapi giraffe"]))
    return path


@pytest.mark.parametrize("binding", BINDINGS)
@pytest.mark.parametrize(
    "roles, structure", [("tag+path", "tree"), ("path", "linear"), ("tag", "tree"), ("none", "tree")]
)
def test_recovery_of_every_context_equals_a_slow_count(roles, structure, binding, store):
    rng = random.Random(0)
    trees = generate_trees(rng, 6, "constituency", words=[f"w{number}" for number in range(40)])
    store.add(list(map(format_tree, trees)))
    model = ReferenceModel(trees, 50, structure=structure)
    symbols = {word: model.make_symbol("word", word) for word in model.frequencies}
    outcomes = {"1": [], "2..9": []}
    for word, frequency in model.frequencies.items():
        memory = model.memory_vector(word, roles, binding)
        contexts = {
            (other, tuple(model.make_role(tag, path, roles, binding))) for other, tag, path in model.contexts[word]
        }
        for other, role in contexts:
            bound = {
                x: convolve(symbol, role) if binding == "convolution" else symbol * role
                for x, symbol in symbols.items()
            }
            margin = memory @ bound[other] - max(memory @ bound[x] for x in symbols if (x, role) not in contexts)
            outcomes["1" if frequency == 1 else "2..9"].append(margin)
    rows = store.run_experiment(dim=50, roles=roles, structure=structure, binding=binding, sample=10_000)
    assert [(row.group, row.trials) for row in rows] == [(group, len(margins)) for group, margins in outcomes.items()]
    for row, margins in zip(rows, map(np.array, outcomes.values()), strict=True):
        assert np.mean(margins > 0) <= row.accuracy <= np.mean(margins >= 0)  # rounding may break a tie


def test_the_prediction_follows_the_measurement(store):
    trees = generate_trees(random.Random(1), 60, "dependency", 20, [f"w{number}" for number in range(300)])
    store.add(list(map(format_tree, trees)))
    rows = store.run_experiment(dim=[150, 600], binding=BINDINGS, corruption=[0, 0.2], sample=300)
    assert max(abs(row.accuracy - row.predicted) for row in rows) < 0.1
    assert min(row.accuracy for row in rows) < 0.2 < 0.8 < max(row.accuracy for row in rows)


def test_the_prediction_equals_a_simulation():
    scores = TrueScores(np.array([3, 1]), np.array([3, 2, 0]), np.array([1, 4, 50]))
    samples = np.random.default_rng(0).normal(0.5 * np.array([3, 1, 3, *[2] * 4, *[0] * 50]), 0.6, (20_000, 57))
    assert scores.predict_accuracy(0.5, 0.6) == pytest.approx(np.mean(samples.argmax(axis=1) < 2), abs=0.01)
    assert scores.compute_limit(0.5) == pytest.approx(scores.predict_accuracy(0.5, 1e-3)) == 0.5


@pytest.mark.parametrize("method", ["poster", "vector"])
def test_analogies_need_the_structure_that_their_pairs_share(method, store, questions_path, capsys):
    rows = store.run_experiment(
        questions_path, dim=4_000, structure=["tree", "linear"], binding=BINDINGS, method=method
    )
    assert "6 of the 7 questions" in capsys.readouterr().err
    for row in (row for row in rows if row.measure == "analogy"):
        assert (row.trials, row.limit) == (6, row.structure == "tree")
        assert min(row.accuracy, row.predicted) > 0.99 if row.structure == "tree" else row.accuracy < 0.7


def test_a_subcorpus_gives_the_rows_of_a_store_of_its_own(store, questions_path):
    expected = store.run_experiment(questions_path, dim=16)
    store.add("(NP (N shoes) (N okapi) (N giraffe) (N forks))", source="other")
    assert (
        store.run_experiment(questions_path, dim=16, source="pairs")
        == expected
        != store.run_experiment(questions_path, dim=16)
    )


def test_the_command_writes_csv_and_a_plot(cli, store, questions_path, tmp_path):
    pytest.importorskip("matplotlib")
    options = "--dim", 64, "--dim", 256, "--roles", "tag", "--corruption", 0.1, "--csv", "--plot", tmp_path / "a.svg"
    records = list(csv.DictReader(io.StringIO(cli("experiment", store.path, questions_path, *options).stdout)))
    expected = store.run_experiment(questions_path, dim=[64, 256], roles="tag", corruption=0.1)
    assert [float(record["accuracy"]) for record in records] == [row.accuracy for row in expected]
    assert {questions_path.name, "frequency 1", "predicted"} <= set(
        ElementTree.parse(tmp_path / "a.svg").getroot().itertext()
    )
    assert cli("experiment", store.path, "--roles", "word").returncode == 2


@pytest.mark.parametrize(
    "options, message",
    [
        ({"dim": [64, 0]}, "dim must be an integer of at least 1"),
        ({"dim": []}, "dim must have at least one value"),
        ({"dim": "64"}, "dim must be an integer"),
        ({"corruption": [0.6]}, "corruption must be at most 0.5"),
        ({"corruption": float("nan")}, "corruption must be a number"),
        ({"binding": ["xor"]}, "binding must be one of"),
        ({"plot": "a.gif"}, "must end in .png or .svg"),
        ({"plot": "no-such-directory/a.png"}, "cannot write"),
        ({"recovery": False}, "needs a file of questions"),
        ({}, "no word of the store has a context"),
    ],
)
def test_invalid_experiments_name_the_cause(options, message, store):
    with pytest.raises(hdstore.HdstoreError, match=message):
        store.run_experiment(**options)
