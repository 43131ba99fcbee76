import json

import numpy as np
import pytest

import hdstore
from hdstore.storage.caches import Cache, CacheDirectory
from hdstore.vectors import word_index
from tests.support.helpers import OWLS_TREE, flip_bits, read_files, run_command


def add_words(store, prefix, count, source="added"):
    store.add([f"(S (NN {prefix}{number}))" for number in range(count)], source)


def is_found(store, word):
    return store.cleanup(store.environment_vector(word), 1)[0].word == word


def read_segments(store):
    return {path: data for path, data in read_files(store.path / "index").items() if path.match("words-*")}


@pytest.mark.parametrize("dim", [64, 1000, 10_240, 100_000, 1_000_000])
def test_cleanup_equals_exact_search(dim, tmp_path):
    count = 1500 if dim <= 10_240 else 400
    with hdstore.create(tmp_path / "s", dim) as store:
        add_words(store, "w", count)
        words = np.array(store.words())
        symbols = np.array([store.environment_vector(word) for word in words])
        for seed in range(3):
            vector = np.random.default_rng(seed).normal(size=dim) * 10.0 ** (8 * seed)
            scores = np.array([symbol @ vector for symbol in symbols]) / dim
            best = np.argsort(-scores)[:10]
            found = hdstore.open(store.path).cleanup(vector)
            assert [row.word for row in found] == words[best].tolist()
            assert [row.score for row in found] == pytest.approx(scores[best])


def test_unbinding_a_bundle(store):
    store.add("(S (JJ yellow) (NN banana) (JJ red) (NN apple))")
    yellow, banana, red, apple = map(store.environment_vector, ["yellow", "banana", "red", "apple"])
    fruit = hdstore.bundle(hdstore.bind(yellow, banana), hdstore.bind(red, apple))
    first, second, *_ = store.cleanup(hdstore.bind(fruit, red))
    assert (first.word, first.uncertain, second.uncertain) == ("apple", False, True)


def test_a_new_word_leaves_segments_alone_and_other_handles_find_it(store):
    add_words(store, "w", 50)
    store.reindex()
    before = read_segments(store)
    with hdstore.open(store.path) as reader:
        assert is_found(reader, "w7")
        assert run_command("import", store.path, "-", "--name", "pipe", input=OWLS_TREE).returncode == 0
        assert is_found(reader, "owls")
    assert (
        json.loads(run_command("probe", store.path, "owls", "VBP", "1100", "--json").stdout)["answers"][0]["word"]
        == "hunt"
    )
    assert read_segments(store) == before
    store.reindex()
    assert before.items() < read_segments(store).items()
    store.reindex(full=True)
    assert len(read_segments(store)) == 1


def test_small_segments_do_not_accumulate(store):
    for number in range(40):
        add_words(store, f"w{number}-", 2)
        store.reindex()
        assert is_found(store, f"w{number}-1") and is_found(store, "w0-0")
    assert len(read_segments(store)) <= 17


def test_removed_words_are_hidden_however_many(store, monkeypatch):
    monkeypatch.setattr(word_index, "_SEGMENT_BYTES", 20_000)
    add_words(store, "gone", 2000, "gone")
    add_words(store, "kept", 12)
    store.reindex()
    vector = store.environment_vector("gone5")
    store.remove("gone")
    assert sorted(row.word for row in store.cleanup(vector, 20)) == sorted(store.words())
    store.add("(S (NN gone5))")
    assert [row.word for row in store.cleanup(vector, 20)].count("gone5") == 1


@pytest.mark.parametrize("damage", ["flip", "truncate", "delete", "foreign"])
def test_a_bad_index_is_rebuilt_automatically(damage, store, tmp_path):
    add_words(store, "w", 50)
    store.reindex()
    ((path, intact),) = read_segments(store).items()
    if damage == "flip":
        flip_bits(path, len(intact) - 100)
    elif damage == "truncate":
        path.write_bytes(intact[:5000])
    elif damage == "delete":
        path.unlink()
    else:
        with hdstore.create(tmp_path / "other", store.dim) as other:
            add_words(other, "x", 50)
            other.reindex()
            path.write_bytes(*read_segments(other).values())
    with hdstore.open(store.path) as fresh:
        assert all(is_found(fresh, word) for word in fresh)
    assert read_segments(store) == {path: intact}


def test_an_index_of_a_copy_that_has_diverged_is_not_used(store, tmp_path):
    add_words(store, "w", 5)
    store.backup(tmp_path / "copy")
    with hdstore.open(tmp_path / "copy") as copy:
        add_words(store, "ours", 200)
        add_words(copy, "theirs", 200)
        store.reindex()
        (store.path / "index").rename(copy.path / "index")
        assert all(is_found(copy, word) for word in copy)


def test_odd_vectors(store):
    assert store.cleanup(np.ones(store.dim)) == []
    store.add(OWLS_TREE)
    assert [row.score for row in store.cleanup(np.zeros(store.dim))] == [0, 0, 0]
    for bad in (np.ones(3), np.full(store.dim, np.nan), "owls"):
        with pytest.raises(hdstore.ArgumentError):
            store.cleanup(bad)


def test_a_query_builds_in_memory_while_the_lock_is_taken(store):
    add_words(store, "w", 50)
    store.reindex()
    before = read_segments(store)
    add_words(store, "new", 1100)
    with CacheDirectory(store._database).lock_kind("words", 0):
        assert is_found(store, "new7")
        assert is_found(store, "w7")
    assert read_segments(store) == before


def test_nothing_is_saved_once_removed_text_has_been_compacted(store):
    add_words(store, "w", 5)
    caches = CacheDirectory(store._database)
    with store._database.read_snapshot() as snapshot:
        cache = Cache(snapshot.commit, {}, {}, snapshot.generation)
    with caches.lock_kind("words", 0) as save_cache:
        add_words(store, "new", 5, "new")
        save_cache("words-after-add", cache)
        store.remove("new")
        save_cache("words-after-removal", cache)
    assert caches.list_names() == ["words-after-add", "words-after-removal"]
    store.compact()
    with caches.lock_kind("words", 0) as save_cache:
        save_cache("words-after-compaction", cache)
    assert caches.list_names() == []
