"""The public operations against their definitions."""

import numpy as np
import pytest

import hdstore
from hdstore import bind, bundle, permute, unbind
from tests.support.model import convolve

BINDINGS = ["multiplication", "convolution"]


@pytest.mark.parametrize("dim", [1, 2, 7, 64])
def test_convolution_and_correlation_match_their_sums(dim):
    a, b, c = np.random.default_rng(dim).integers(1, 100, (3, dim), np.int8)
    assert bind(a, b, c, binding="convolution").tolist() == convolve(convolve(a, b), c).tolist()
    key = b.astype(int)
    expected = [sum(key[j] * int(a[(i + j) % dim]) for j in range(dim)) / (key @ key) for i in range(dim)]
    assert unbind(a, b, binding="convolution") == pytest.approx(expected)


@pytest.mark.parametrize("binding", BINDINGS)
def test_matrices_are_taken_row_by_row(binding):
    first, second = np.random.default_rng(0).normal(size=(2, 3, 10))
    for operation in (lambda a, b: bind(a, b, binding=binding), lambda a, b: unbind(a, b, binding=binding), bundle):
        assert np.allclose(operation(first, second), list(map(operation, first, second)))
        assert np.allclose(operation(first, second[0]), [operation(row, second[0]) for row in first])
        assert np.allclose(operation(first[0], second), [operation(first[0], row) for row in second])
    assert np.allclose(bind(first, binding=binding), bind(*first, binding=binding))
    assert np.allclose(bundle(first), first.sum(axis=0))


@pytest.mark.parametrize("binding", BINDINGS)
def test_unbinding_a_bundle_estimates_each_count(binding, topic_store):
    words = ["dog", "cat", "car"]
    keys = topic_store.tag_vector(["A", "B", "C"])
    fillers = topic_store.environment_vector(words)
    trace = bundle(bind(keys, fillers, binding=binding))
    best = [answers[0] for answers in topic_store.cleanup(unbind(trace, keys, binding=binding))]
    assert [answer.word for answer in best] == words
    assert [answer.score for answer in best] == pytest.approx([1, 1, 1], abs=0.25)


def test_permute_rotates_each_row():
    rows = np.arange(8).reshape(2, 4)
    assert permute(rows).tolist() == [[3, 0, 1, 2], [7, 4, 5, 6]]
    assert permute(permute(rows, 4 * 10**30 + 3), -3).tolist() == rows.tolist()


def test_results_are_new_arrays_that_do_not_overflow():
    vector = np.full(4, 100, np.int8)
    assert bind(vector, vector).tolist() == unbind(vector, vector).tolist() == [10_000] * 4
    wide = vector.astype(np.int64)
    assert not any(np.shares_memory(result, wide) for result in (bind(wide), bundle(wide), permute(wide, 0)))
    assert not unbind(vector, np.zeros(4), binding="convolution").any()


@pytest.mark.parametrize(
    "call",
    [
        bind,
        lambda: bind([1, 2], [1]),
        lambda: bind([[1, 2], [1]]),
        lambda: bundle(np.ones((2, 4)), np.ones((3, 4))),
        lambda: bundle(np.ones((0, 4))),
        lambda: bind("ab", "cd"),
        lambda: bind([1], [1], binding="xor"),
        lambda: bind([1j], [1], binding="convolution"),
        lambda: unbind([1, 2], 3),
        lambda: permute([]),
        lambda: permute([1, 2], 0.5),
    ],
)
def test_invalid_operands_raise_argument_error(call):
    with pytest.raises(hdstore.ArgumentError):
        call()


def test_a_batch_equals_its_single_calls(topic_store):
    topic_store.add("(S (NN okapi) (VB hid))")  # its vector is not stored
    words = ["dog", "Okapi", "cat", "dog"]
    for method, texts in [
        (topic_store.memory_vector, words),
        (topic_store.environment_vector, words),
        (topic_store.tag_vector, ["NN", "_"]),
        (topic_store.path_vector, ["10", "-1", "0:amod"]),
    ]:
        assert method(iter(texts)).tolist() == [method(text).tolist() for text in texts]
        assert method([]).shape == (0, topic_store.dim)
    vectors = topic_store.memory_vector(words)
    assert topic_store.cleanup(vectors, 3) == [topic_store.cleanup(vector, 3) for vector in vectors]
    assert topic_store.environment_vector(words, 13).tolist() == topic_store.environment_vector(words)[:, :13].tolist()
    with pytest.raises(hdstore.ArgumentError, match="path"):
        topic_store.path_vector(["10", "up"])
