"""Vector lookup, search by vector, and similar words."""

import json

import numpy as np
import pandas as pd
import pytest

import hdstore
from tests.embeddings.helpers import ANIMALS, find_neighbors, forbid_builds
from tests.support.helpers import OWLS_TREE, TOPICS
from tests.support.system import run_script


def test_lookup(built_store):
    vector = built_store["Dog"]
    vectors = built_store.get_vectors(iter(["dog", "cat"]))
    assert vector.dtype == np.float32 and np.linalg.norm(vector) == pytest.approx(1)
    assert np.array_equal(vectors, [built_store.get_vector("dog"), built_store["cat"]])
    assert np.array_equal(vectors, built_store[["dog", "cat"]])
    assert built_store.get_vectors([]).shape == (0, len(vector))
    assert built_store.similarity("dog", "cat") == pytest.approx(vectors[0] @ vectors[1])
    vector[:] = 0
    assert built_store["dog"].any()


def test_an_unknown_word_costs_no_build(topic_store, monkeypatch):
    forbid_builds(monkeypatch)
    with pytest.raises(hdstore.UnknownWordError, match="tractor"):
        topic_store["tracter"]
    with pytest.raises(hdstore.ArgumentError):
        topic_store[3]


def test_search_agrees_with_an_exact_scan(random_store):
    peer = random_store.to_gensim()
    queries = 3 * peer.vectors[::4]
    rankings = random_store.search_words(queries)
    assert len(peer) > 1000 and len(rankings) == len(queries)
    hits = [
        dict(peer.similar_by_vector(query)).keys() & {row.word for row in rows}
        for query, rows in zip(queries, rankings, strict=True)
    ]
    assert np.mean(list(map(len, hits))) >= 9.9
    single = random_store.search_words(queries[5].tolist(), np.int8(10))
    assert single == rankings[5] and single[0][:2] == (peer.index_to_key[20], pytest.approx(1))
    assert len(random_store.search_words(queries[0], 10**9)) == len(peer)
    assert list(pd.DataFrame(single)["word"]) == [row.word for row in single]


def test_a_filter_is_applied_inside_the_index(random_store):
    peer = random_store.to_gensim()
    counts = dict(random_store.words(counts=True))
    expected = [word for word, _ in peer.most_similar("w1", topn=len(peer)) if counts[word] >= 13]
    assert len(expected) > 512
    assert [row.word for row in random_store.similar("w1", forms=True, min_count=13)] == expected[:10]


@pytest.mark.parametrize(
    ("vector", "message"),
    [
        (np.ones(100), "100 dimensions, but the thesaurus has 608"),
        (np.ones(64), "cleanup"),
        (np.zeros(608), "zero"),
        (np.full(608, np.nan), "finite"),
        (np.ones((2, 2, 608)), "shape"),
        ("dog", "not str"),
        ([[1], [1, 2]], "not list"),
    ],
)
def test_invalid_vectors(vector, message, built_store):
    with pytest.raises(hdstore.ArgumentError, match=message):
        built_store.search_words(vector)


def test_similar_lists_lemmas_of_the_same_part_of_speech(inflected_store):
    nouns = {word for topic in TOPICS for word in topic[0]}
    assert sorted(row.word for row in inflected_store.similar("dogs", 99)) == sorted(nouns - {"dog"})
    assert find_neighbors(inflected_store, "dog") == ANIMALS - {"dog"}
    assert {"dogs", "cats", "furry"} < find_neighbors(inflected_store, "dog", 99, forms=True)
    assert find_neighbors(inflected_store, "dog", 99, tag="ADJ") == {word for topic in TOPICS for word in topic[1]}


def test_a_form_resolves_to_its_lemma_in_a_lemma_store(inflected_store, tmp_path):
    with hdstore.create(tmp_path / "lemmas", 64, lemmas=True) as store:
        store.add(inflected_store.sentences())
        assert np.array_equal(store["dogs"], store["dog"])
        assert find_neighbors(store, "dogs") == find_neighbors(store, "dogs", forms=True) == ANIMALS - {"dog"}


def test_positive_and_negative_words(built_store):
    expected = built_store.to_gensim().most_similar(["barn", "car"], ["dog"], topn=5)
    expected = [(word, pytest.approx(score, abs=1e-5)) for word, score in expected]
    answers = built_store.similar(["barn", "car"], 5, negative="dog", forms=True)
    assert [(row.word, row.similarity) for row in answers] == expected
    assert [row[:2] for row in built_store.analogy("dog", "barn", "car", 5, "offset")] == expected
    assert find_neighbors(built_store, ["dog", "cat"], 2) == {"horse", "goat"}
    for word, negative in (([], ()), ("dog", "dog"), ("dog", 3)):
        with pytest.raises(hdstore.ArgumentError):
            built_store.similar(word, negative=negative)


def test_frequency_filters_and_shared_contexts(built_store):
    assert find_neighbors(built_store, "dog", 99, forms=True, min_count=400) == {"the", "in", "a"}
    assert "the" not in find_neighbors(built_store, "dog", 99, forms=True, max_count=399)
    (answer,) = built_store.similar("dog", 1, why=True)
    assert answer.why
    for shared in answer.why:
        for word, count in (("dog", shared.count_a), (answer.word, shared.count_b)):
            assert len(built_store.sentences(word, lemma=True, role=shared.role, partner=shared.word)) == count


def test_rare_words_raise_and_guesses_are_marked(built_store):
    built_store.add([OWLS_TREE, *["(S (UH hello))"] * 5])
    for word in ("owls", "hello"):
        with pytest.raises(hdstore.TooLittleTextError):
            built_store.similar(word)
    for word, guess in (("tractors", False), ("qqqq", True)):
        with pytest.raises(hdstore.UnknownWordError):
            built_store.similar(word, guess=guess)
    answers = built_store.similar("tractors", guess=True)
    assert answers.guessed and answers[0].uncertain and answers[0].word == "tractor"
    assert not built_store.similar("dog", guess=True).guessed


def test_similar_command(inflected_store, cli):
    result = cli("similar", inflected_store.path, "dogs", "car", "--negative", "dog", "--forms", "--json")
    expected = inflected_store.similar(["dogs", "car"], negative=["dog"], forms=True)
    assert [row["word"] for row in json.loads(result.stdout)["answers"]] == [row.word for row in expected]
    assert "thesaurus.dimensions 608" in " ".join(cli("info", inflected_store.path).stdout.split())


def test_a_built_thesaurus_loads_without_the_training_libraries(random_store):
    script = (
        "import sys, hdstore; hdstore.open(sys.argv[1]).similar('w1'); assert not {'numba', 'scipy'} & {*sys.modules}"
    )
    assert run_script(script, random_store.path).returncode == 0


@pytest.mark.parametrize("options", [{}, {"forms": True}, {"tag": "NOUN"}, {"negative": "w7"}])
def test_a_longer_list_extends_a_shorter_one(options, random_store):
    lengths = []
    for word in ("w1", "w2", "w3", "w4", "w5"):
        everything = random_store.similar(word, 10**6, **options)
        lengths.append(len(everything))
        assert len({row.word for row in everything}) == len(everything)
        for count in (1, 3, 10, 50):
            assert random_store.similar(word, count, **options) == everything[:count]
    assert max(lengths) > 10


def test_the_byte_index_bounds_every_cosine(random_store):
    with random_store._thesaurus.open_thesaurus() as thesaurus:
        table = thesaurus.words.tables[0]
        vectors = table.get_vectors(slice(None))
        is_allowed = np.arange(len(table)) % 3 > 0
        for query in (vectors[4], np.eye(table.dimensions, dtype=np.float32)[0]):
            lower, upper = table._byte_index.bound_cosines(query, 50, is_allowed)
            cosines = vectors[is_allowed] @ query
            assert (lower <= cosines).all() and (cosines <= upper).all()
            assert np.sort(upper - lower)[49] < 0.1
