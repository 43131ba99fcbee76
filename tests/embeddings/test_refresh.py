"""How the thesaurus follows writes."""

import threading

import numpy as np
import pytest

import hdstore
from hdstore.embeddings import background, manager, training
from hdstore.storage.caches import CacheDirectory
from tests.embeddings.helpers import (
    ANIMALS,
    find_neighbors,
    forbid_builds,
    generate_sentences_with,
    list_refresh_threads,
    wait_until,
)
from tests.support.helpers import flip_bits, generate_topic_sentences, read_files
from tests.support.system import run_child, run_script

MORE_SENTENCES = list(generate_topic_sentences(5, 100))


@pytest.fixture
def refresh_in_background(monkeypatch):
    """Treat a small store like a large one."""
    monkeypatch.setattr(manager, "_MAX_INLINE_REBUILD_TOKENS", 0)
    monkeypatch.setattr(background, "_START_DELAY_SECONDS", 0)


@pytest.fixture
def endless_build(refresh_in_background, monkeypatch):
    """Replace training by a job that ends only when it is cancelled. The returned event is set when it starts."""
    started = threading.Event()

    def train_forever(corpus):
        started.set()
        list(corpus.resources.map(threading.Event().wait, [0.01] * 10_000))

    monkeypatch.setattr(training, "train_thesaurus", train_forever)
    return started


def test_new_words_are_folded_in(built_store, monkeypatch):
    forbid_builds(monkeypatch)
    before = built_store["dog"]
    built_store.add(generate_sentences_with("wolf"))
    assert find_neighbors(built_store, "wolf") < ANIMALS
    built_store.add(generate_sentences_with("lynx"))
    with hdstore.open(built_store.path) as other:
        assert {"wolf", "lynx"} < find_neighbors(other, "dog", 5)
        assert other.search_words(built_store["lynx"])[0].score == pytest.approx(1)
    assert np.array_equal(before, built_store["dog"])
    assert built_store.info().thesaurus.new_tokens == 12 * 7


def test_a_folded_word_follows_its_later_sentences(built_store):
    built_store.add(generate_sentences_with("jaguar", 5))
    before = built_store.similarity("jaguar", "truck")
    built_store.add(generate_sentences_with("jaguar", 20, replaced="car"))
    assert built_store.similarity("jaguar", "truck") > before + 0.2


def test_a_large_removal_rebuilds_the_thesaurus(built_store, monkeypatch):
    expected = built_store.to_gensim().vectors
    built_store.add(MORE_SENTENCES, "spam")
    built_store.reindex(full=True)
    assert not np.array_equal(built_store.to_gensim().vectors, expected)
    with hdstore.open(built_store.path) as other:
        other.similar("dog")
        built_store.remove("spam")
        forbid_builds(monkeypatch)
        assert np.array_equal(other.to_gensim().vectors, expected)


@pytest.mark.parametrize("is_built", [True, False], ids=["built", "folded"])
@pytest.mark.parametrize("method", ["remove", "delete_documents"])
def test_a_small_deletion_needs_no_build_and_leaves_every_list(built_store, monkeypatch, method, is_built):
    expected = built_store.to_gensim()
    trees = generate_sentences_with("zyxwv")
    built_store.upsert_documents({"id": "spam", "trees": trees}, "spam")
    built_store.reindex(full=is_built)
    vector = built_store["zyxwv"]

    def list_answers(store):
        rankings = [
            store.similar("dog", 1000),
            store.similar("dog", 1000, forms=True),
            store.search_words(vector, 1000),
            store.analogy("car", "truck", "dog", 1000, "offset"),
        ]
        sentences = [word for row in store.search_sentences(trees[0], 20) for word in row.sentence.words]
        return [[row.word for row in rows] for rows in rankings] + [sentences, store.to_gensim().index_to_key]

    assert all("zyxwv" in words for words in list_answers(built_store))
    with monkeypatch.context() as patch, hdstore.open(built_store.path) as other:
        forbid_builds(patch)
        getattr(built_store, method)("spam")
        assert not any("zyxwv" in words for store in (built_store, other) for words in list_answers(store))
        with pytest.raises(hdstore.UnknownWordError):
            built_store.similar("zyxwvs", guess=True)
    built_store.compact()
    forbid_builds(monkeypatch)
    assert np.array_equal(built_store.to_gensim().vectors, expected.vectors)
    assert not any(b"zyxwv" in data for data in read_files(built_store.path / "index").values())


def test_a_deletion_after_compaction_needs_no_build(built_store, monkeypatch):
    built_store.upsert_documents({"id": "d", "trees": generate_sentences_with("wolf")})
    built_store.reindex(full=True)
    forbid_builds(monkeypatch)
    built_store.compact()
    built_store.delete_documents("d")
    assert find_neighbors(built_store, "dog") < ANIMALS


def test_many_small_deletions_refresh_in_the_background(built_store, refresh_in_background, monkeypatch):
    built_store.upsert_documents({"id": index, "trees": tree} for index, tree in enumerate(MORE_SENTENCES))
    built_store.reindex(full=True)
    version = built_store.info().thesaurus.version
    for index in range(len(MORE_SENTENCES)):
        built_store.delete_documents([index])
    wait_until(lambda: not list_refresh_threads())
    forbid_builds(monkeypatch)
    assert built_store.info().thesaurus.version != version


def test_compaction_renumbers_words_without_a_build(topic_store, tmp_path, monkeypatch):
    with hdstore.create(tmp_path / "other", 64) as store:
        store.add("(S (NN first) (NN words))", "removed")
        store.add(topic_store.sentences())
        store.remove("removed")
        expected = store.similar("dog")
        forbid_builds(monkeypatch)
        store.compact()
        assert store.similar("dog") == expected


def test_a_bulk_write_refreshes_an_existing_thesaurus(built_store, store, tmp_path, monkeypatch):
    (tmp_path / "more.mrg").write_text("\n".join(MORE_SENTENCES))
    for target in (built_store, store):
        target.import_files(tmp_path / "more.mrg")
    forbid_builds(monkeypatch)
    assert built_store.info().thesaurus.new_tokens == 0 and find_neighbors(built_store, "dog") < ANIMALS
    assert store.info().thesaurus is None


def test_a_query_rebuilds_a_small_outdated_thesaurus(built_store):
    built_store.add(MORE_SENTENCES)
    vectors = built_store.to_gensim().vectors
    built_store.reindex(full=True)
    assert np.array_equal(vectors, built_store.to_gensim().vectors)


def test_add_refreshes_in_the_background(built_store, refresh_in_background, monkeypatch):
    built_store.search_sentences(MORE_SENTENCES[0])
    built_store.add(MORE_SENTENCES)
    wait_until(lambda: not list_refresh_threads())
    forbid_builds(monkeypatch)
    files = read_files(built_store.path / "index")
    assert built_store.info().thesaurus.new_tokens == 0
    assert built_store.search_sentences(MORE_SENTENCES[0])[0].score == pytest.approx(1)
    assert read_files(built_store.path / "index") == files


def test_queries_do_not_wait_for_the_refresh_and_close_ends_it(built_store, endless_build):
    built_store.add(MORE_SENTENCES + generate_sentences_with("wolf"))
    assert endless_build.wait(60)
    assert find_neighbors(built_store, "wolf") < ANIMALS and built_store.search_sentences(MORE_SENTENCES[0])
    assert list_refresh_threads()
    built_store.close()
    assert not list_refresh_threads()


def test_a_build_that_the_store_has_outgrown_never_answers(built_store, refresh_in_background, monkeypatch):
    monkeypatch.setattr(background, "_START_DELAY_SECONDS", 600)  # so that `close` cancels the refresh
    built_store.add(generate_topic_sentences(6, built_store.info().sentences))
    built_store.close()
    with hdstore.open(built_store.path) as store:
        store.similar("dog")
        assert store.info().thesaurus.new_tokens == 0


def test_a_refresh_that_its_writer_abandoned_is_done_by_the_next_reader(
    built_store, refresh_in_background, monkeypatch
):
    monkeypatch.setattr(background, "_START_DELAY_SECONDS", 600)
    built_store.add(MORE_SENTENCES)
    built_store.close()
    with hdstore.open(built_store.path) as store:
        assert store.info().thesaurus.new_tokens
        with CacheDirectory(store._database).lock_kind("thesaurus", 0, required=True):
            assert find_neighbors(store, "dog") < ANIMALS
        assert store.info().thesaurus.new_tokens
    with hdstore.open(built_store.path) as store:
        store.similar("dog")
        assert store.info().thesaurus.new_tokens == 0


def test_a_fork_inherits_no_refresh(built_store, endless_build):
    built_store.add(MORE_SENTENCES)
    assert endless_build.wait(60)

    def take_build_lock():
        with CacheDirectory(built_store._database).lock_kind("thesaurus", 0, required=True):
            assert find_neighbors(built_store, "dog") < ANIMALS

    assert run_child(take_build_lock) == 0


def test_a_refresh_does_not_block_exit(built_store):
    script = """
import sys, threading, hdstore
from hdstore.embeddings import training
started = threading.Event()
def train_forever(corpus):
    started.set()
    list(corpus.resources.map(threading.Event().wait, [0.01] * 10**6))
training.train_thesaurus = train_forever
store = hdstore.open(sys.argv[1])
store.add(store.sentences(limit=100))
assert started.wait(60)
"""
    assert run_script(script, built_store.path, timeout=120).returncode == 0


def test_waiting_for_another_build_honors_the_timeout(topic_store):
    with (
        CacheDirectory(topic_store._database).lock_kind("thesaurus", 0, required=True),
        hdstore.open(topic_store.path, timeout=0.05) as store,
        pytest.raises(hdstore.BusyError),
    ):
        store.similar("dog")


def test_only_reindex_fails_when_files_cannot_be_saved(topic_store, capsys):
    (topic_store.path / "index" / "thesaurus.cache.new").mkdir(parents=True)
    assert find_neighbors(topic_store, "dog") < ANIMALS
    with pytest.raises(hdstore.StoreError):
        topic_store.reindex()


def test_a_write_succeeds_when_the_refresh_fails(built_store, tmp_path, capsys):
    (built_store.path / "index" / "thesaurus.cache.new").mkdir()
    (tmp_path / "more.mrg").write_text("\n".join(MORE_SENTENCES))
    assert built_store.import_files(tmp_path / "more.mrg").sentences == len(MORE_SENTENCES)
    assert "the thesaurus was not refreshed" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["thesaurus", "contexts"])
def test_a_damaged_file_is_rebuilt(name, built_store):
    built_store.add(generate_sentences_with("van", replaced="car"))
    built_store.reindex()
    built_store.close()
    built_store = hdstore.open(built_store.path)
    path = built_store.path / "index" / f"{name}.cache"
    flip_bits(path, 5000)
    damaged = path.read_bytes()
    built_store.add(generate_sentences_with("wolf"))
    assert find_neighbors(built_store, "wolf") < ANIMALS
    assert path.read_bytes() != damaged
