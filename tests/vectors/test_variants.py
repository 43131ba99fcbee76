"""Variants of the memory vectors against the reference model."""

import itertools
import random

import numpy as np
import pytest

import hdstore
from hdstore import budget
from tests.support.helpers import get_fingerprint
from tests.support.model import ReferenceModel
from tests.support.trees import format_tree, generate_trees

ROLES = ["tag+path", "tag", "path", "none"]
STRUCTURES = ["tree", "linear"]
BINDINGS = ["multiplication", "convolution"]


def generate_mixed_trees(seed, count):
    rng = random.Random(seed)
    return generate_trees(rng, count, "constituency") + generate_trees(rng, count, "dependency")


def add_trees(store, trees, source="trees", **options):
    """Add a source for each scheme."""
    for kind, group in itertools.groupby(trees, type):
        store.add(list(map(format_tree, group)), source=f"{source}/{kind.__name__}", mix=True, **options)


@pytest.mark.parametrize(
    "dim, settings",
    [(1, {}), (37, {"max_path": 3, "stop_words": ["the"], "seed": 4}), (128, {"lemmas": True, "keep_case": True})],
)
def test_each_variant_equals_the_reference(jit_mode, dim, settings, tmp_path):
    trees = generate_mixed_trees(dim, 3)
    with hdstore.create(tmp_path, dim=64, **settings) as store:
        add_trees(store, trees)
        fingerprint = get_fingerprint(store)
        for roles, structure, binding in itertools.product(ROLES, STRUCTURES, BINDINGS):
            model = ReferenceModel(trees, dim, structure=structure, **settings)
            words = [*model.frequencies, *list(model.frequencies)[:2]]
            expected = [model.memory_vector(word, roles, binding).tolist() for word in words]
            assert store.build_memory_vectors(words, dim, roles, structure, binding).tolist() == expected
        assert get_fingerprint(store) == fingerprint


@pytest.mark.parametrize("binding", BINDINGS)
def test_a_small_budget_splits_the_work_without_changing_it(binding, store, monkeypatch):
    add_trees(store, generate_mixed_trees(0, 8))
    words = list(store.words())
    expected = store.build_memory_vectors(words, 300, binding=binding)
    shares = {"convolution_spectra": 5e-6, "convolution_terms": 3e-6, "encoder_batch": 2e-6, "encoder_symbols": 3e-7}
    for use, share in shares.items():
        monkeypatch.setitem(budget.SHARES, use, share)
    assert np.array_equal(store.build_memory_vectors(words, 300, binding=binding), expected)


def test_the_default_equals_the_stored_vectors_of_any_subcorpus(store, tmp_path, capsys):
    trees = generate_mixed_trees(1, 15)
    add_trees(store, trees[::3], source="a", metadata={"year": 1})
    add_trees(store, trees[1::3], source="removed")
    add_trees(store, trees[2::3], source="b", metadata={"year": 2})
    store.add(["The owl hunts okapis."], format="text", source="text", mix=True)
    store.remove("removed/tuple", "removed/list")
    words = list(store.words())
    assert np.array_equal(store.build_memory_vectors(words), store.memory_vector(words))
    with hdstore.create(tmp_path / "part.hd", store.dim) as part:
        add_trees(part, trees[2::3])
        words = list(part.words())
        for selection in ({"source": ["b/tuple", "b/list"]}, {"where": {"year": {"$gt": 1}}}):
            assert np.array_equal(store.build_memory_vectors(words, **selection), part.memory_vector(words))
    for binding in BINDINGS:
        assert store.build_memory_vectors("okapis", source="a/list", binding=binding).tolist() == [0] * store.dim
        assert "'okapis'" in capsys.readouterr().err
        assert store.build_memory_vectors([], binding=binding).shape == (0, store.dim)


def test_a_result_beyond_the_memory_budget_is_refused(topic_store):
    for call in (topic_store.build_memory_vectors, topic_store.environment_vector):
        with pytest.raises(hdstore.HdstoreError, match="5,000 vectors take") as raised:
            call(["dog"] * 5_000, 1_000_000)
        assert raised.value.code == "result_too_large"
    with pytest.raises(hdstore.UnknownWordError):
        topic_store.build_memory_vectors(["dog", "okapi"])
