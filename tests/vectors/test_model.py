"""The store against the reference model."""

import itertools
import random
import tempfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hdstore
from hdstore.ingest import editor
from hdstore.vectors import encoder
from tests.support.helpers import OWLS_CONLLU, OWLS_TREE, get_fingerprint
from tests.support.model import ReferenceModel, assert_matches_model
from tests.support.trees import WORDS, format_tree, generate_trees, write_trees

SETTINGS = st.fixed_dictionaries(
    {
        "dim": st.sampled_from([64, 72, 1000, 1024, 2056, 10_240]),
        "seed": st.integers(-1, 2**70),
        "keep_case": st.booleans(),
        "lemmas": st.booleans(),
        "max_path": st.sampled_from([None, None, 1, 2, 4]),
        "stop_words": st.sampled_from([(), ("THE", ","), tuple(WORDS)]),
    }
)
SCHEMES = st.sampled_from(["constituency", "dependency"])


@settings(max_examples=20)
@given(SETTINGS, SCHEMES, st.integers(), st.integers(1, 12))
def test_vectors_and_analogies_match_in_any_order_and_batching(jit_mode, options, scheme, seed, batch):
    rng = random.Random(seed)
    trees = generate_trees(rng, rng.randint(1, 12), scheme)
    model = ReferenceModel(trees, **options)
    rng.shuffle(trees)
    with tempfile.TemporaryDirectory() as directory, hdstore.create(directory, **options) as store:
        for start in range(0, len(trees), batch):
            store.add([format_tree(tree, rng) for tree in trees[start : start + batch]], source=f"s{start % 3}")
        assert_matches_model(store, model)
        for _ in range(15):
            question = rng.choices(sorted(model.frequencies), k=3)
            if not model.count_links(*question[:2]):
                with pytest.raises(hdstore.NoLinkError):
                    store.analogy(*question, method="exact")
                continue
            for method_option in ({}, {"method": "exact"}):
                answers = store.analogy(*question, k=4, rank="count", **method_option)
                assert [answer[:2] for answer in answers] == model.analogy(*question)[:4]
            salient = store.analogy(*question, k=99, rank="salience")
            assert sorted((row.word, row.count) for row in salient) == sorted(model.analogy(*question))
            assert salient == store.analogy(*question, k=99, method="exact")


@pytest.mark.parametrize("scheme", ["constituency", "dependency"])
def test_small_batches_and_jobs_give_the_same_store(scheme, tmp_path, monkeypatch):
    trees = generate_trees(random.Random(1), 300, scheme, max_length=30)
    monkeypatch.setattr(encoder, "_TERMS_PER_JOB", 500)
    monkeypatch.setattr(editor, "get_batch_token_count", lambda resources: 1500)
    with hdstore.create(tmp_path / "s", dim=136) as store:
        store.import_files(write_trees(tmp_path / "trees", trees))
        assert_matches_model(store, ReferenceModel(trees, dim=136))
        assert store.verify(deep=True).ok


def test_sums_never_overflow(store):
    store.add("(S (A a) (B b))\n" * 70_000)
    term = hdstore.bind(store.environment_vector("b"), store.tag_vector("B"), store.path_vector("10"))
    assert store.memory_vector("a").tolist() == (70_000 * term).tolist()
    assert store.analogy("a", "b", "a", rank="count") == []


def test_symbols_are_fixed(tmp_path):
    def format_bits(vector):
        return np.packbits(vector < 0, bitorder="little").tobytes().hex()

    with hdstore.create(tmp_path / "a", dim=64) as a, hdstore.create(tmp_path / "b", dim=64, seed=7) as b:
        found = [a.environment_vector("Owls"), a.tag_vector("NNS"), a.path_vector("1100"), b.environment_vector("é")]
    assert all(vector.dtype == np.int8 for vector in found)
    assert list(map(format_bits, found)) == [
        "07cb8bb4024ae654",
        "8140373ddd656f52",
        "bab5e82c6bafcc99",
        "5c0b3496ec4fae30",
    ]


def test_path_codes():
    (herd,) = store_and_read("(NP (NP (DT a) (NN herd)) (PP (IN of) (NP (NNS elephants))))")
    assert [herd.path(0, 1), herd.path(1, 3), herd.path(3, 1)] == ["10", "11000", "11100"]
    (owls,) = store_and_read(OWLS_CONLLU)
    assert [owls.path(0, 1), owls.path(1, 0)] == ["1:nsubj", "0:nsubj"]


def store_and_read(text):
    with tempfile.TemporaryDirectory() as directory, hdstore.create(directory) as store:
        store.add(text)
        return store.sentences()


def test_the_fingerprint_follows_values_and_not_history(tmp_path):
    trees = [format_tree(tree) for tree in generate_trees(random.Random(2), 6, "constituency")]
    fingerprints = []
    for number, (order, options) in enumerate([(trees, {}), (trees[::-1], {}), (trees * 2, {}), (trees, {"seed": 1})]):
        with hdstore.create(tmp_path / str(number), dim=64, **options) as store:
            for tree in order:
                store.add(tree)
            fingerprints.append(get_fingerprint(store))
    assert fingerprints[0] == fingerprints[1]
    assert all(a != b for a, b in itertools.combinations(fingerprints[1:], 2))


def test_a_memory_vector_is_a_copy(store):
    store.add(OWLS_TREE)
    store.memory_vector("owls")[:] = 99
    assert store.memory_vector("OWLS").max() == 2


def test_bundles_do_not_overflow(store):
    owls = store.environment_vector("owls")
    assert hdstore.bundle([owls] * 300).tolist() == (300 * owls.astype(int)).tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"dim": 100},
        {"dim": 56},
        {"dim": 1_000_008},
        {"dim": 64.0},
        {"max_path": 0},
        {"stop_words": "the"},
        {"seed": "x"},
    ],
)
def test_a_bad_setting_is_named_and_leaves_nothing(options, tmp_path):
    with pytest.raises(hdstore.ArgumentError, match=next(iter(options))):
        hdstore.create(tmp_path / "s", **options)
    assert not list(tmp_path.iterdir())


def test_counting_paths_builds_no_symbol_table(store, monkeypatch):
    store.add(OWLS_TREE)
    monkeypatch.setattr(encoder, "_MIN_CONCURRENT_TARGETS", 0)
    monkeypatch.delattr(encoder, "allocate_symbol_table")
    with store._read_corpus() as corpus:
        (word_encoder,) = encoder.iter_word_encoders(corpus, corpus.live_ranges, paths_only=True)
        word_encoder.count_paths(np.arange(len(word_encoder.group_ids)))
        assert word_encoder.get_path_counts().total() == 6
