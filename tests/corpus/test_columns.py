"""Token columns, postings and subcorpora, against scans of the sentences themselves."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hdstore
from hdstore.budget import SHARES
from hdstore.corpus import lexicon, lexicon_log, postings
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.corpus.sentences import load_sentences
from hdstore.corpus.subcorpus import Subcorpus
from tests.support.trees import WORDS, format_tree, generate_trees

VOCABULARY = [*WORDS, *(f"w{number}" for number in range(200))]


@pytest.fixture(params=["resident", "released"])
def fragmented_store(request, tmp_path, monkeypatch):
    """Many small commits to interleaved feeds, one of them removed: merged runs, merged entries and holes."""
    monkeypatch.setattr(postings, "MIN_RUN_TOKENS", 40)
    monkeypatch.setattr(postings, "_MERGE_FACTOR", 3)
    monkeypatch.setattr(lexicon_log, "_MAX_ENTRY_COUNT", 4)
    if request.param == "released":  # mapped pages and the lexicon's caches
        monkeypatch.setitem(SHARES, "mapped_file", 1e-6)
        monkeypatch.setattr(lexicon, "_MIN_LARGE_BATCH_TOKENS", 0)
        monkeypatch.setattr(lexicon, "_CACHED_BYTES_PER_TYPE", 10**9)
    rng = random.Random(0)
    with hdstore.create(tmp_path / "store", 64) as store:
        for number in range(45):
            trees = generate_trees(rng, rng.choice([1, 5, 40]), "dependency", words=VOCABULARY)
            texts = [f"# parity = {index % 2}\n{format_tree(tree)}" for index, tree in enumerate(trees)]
            store.add(texts, rng.choice(["first", "second", "removed"]), metadata={"round": number % 3})
        store.remove("removed")
        yield store


def list_tokens(corpus):
    """Return (token id, sentence, position) for each live token."""
    token_ids = corpus.live_ranges.expand()
    sentence_ids = corpus.get_sentence_ids(token_ids)
    sentences = load_sentences(corpus, sentence_ids)
    return [
        (id, sentences[start], id - start) for id, start in zip(token_ids.tolist(), sentence_ids.tolist(), strict=True)
    ]


@pytest.mark.parametrize(
    ("source", "where"),
    [(None, {}), ("second", {}), (None, {"round": [1]}), ("first", {"round": [0, 2], "parity": "1"})],
)
def test_postings_and_counts_equal_a_scan(source, where, fragmented_store):
    getters = {"form": lambda row: row.words, "tag": lambda row: row.tags, "deprel": lambda row: row.tree.labels}
    with hdstore.open(fragmented_store.path) as store, store._database.read_snapshot() as snapshot:
        corpus = Corpus(snapshot)
        assert 1 < len(postings.list_runs(snapshot)) < 15
        within = Subcorpus.from_arguments(source, where).compile(corpus)
        tokens = [
            (id, sentence, position)
            for id, sentence, position in list_tokens(corpus)
            if source in (None, sentence.source) and all(sentence.metadata[key] in where[key] for key in where)
        ]
        assert tokens
        for attribute, get_values in getters.items():
            strings = corpus.get_strings(attribute)
            values = {id: get_values(row)[index] for id, row, index in tokens}
            counts = corpus.count_values(attribute, within)
            assert {strings[id]: counts[id] for id in np.flatnonzero(counts)} == Counter(values.values())
            distinct = sorted(set(values.values()))
            for selected in [distinct, distinct[::3], *([value] for value in distinct[:30])]:
                expected = [id for id, value in values.items() if value in selected]
                assert corpus.find_tokens(attribute, strings.find_ids(selected), within).tolist() == expected


def test_heads_and_windows_follow_the_sentences(fragmented_store):
    with fragmented_store._database.read_snapshot() as snapshot:
        corpus = Corpus(snapshot)
        tokens = list_tokens(corpus)
        token_ids = corpus.live_ranges.expand()
        expected = [row.heads[index] and row.heads[index] - 1 - index for _, row, index in tokens]
        assert corpus.get_column("head", token_ids).tolist() == expected
        assert corpus.get_column("head", token_ids[::-1]).tolist() == expected[::-1]
        for size in (1, 7, 500):
            windows = list(corpus.iter_windows(size=size))
            assert np.concatenate([window.expand() for window in windows]).tolist() == token_ids.tolist()
            assert not any(corpus.get_column("position", window.starts).any() for window in windows)
        assert Counter(row for _, row, index in tokens if not index) == Counter(fragmented_store.sentences())
    assert fragmented_store.verify(deep=True).ok


@given(st.sets(st.integers(0, 30)), st.sets(st.integers(0, 30)), st.integers(0, 30), st.integers(0, 30))
def test_token_ranges_are_sets(first, second, start, stop):
    a, b = (TokenRanges.from_pairs((id, id + 1) for id in ids) for ids in (first, second))
    assert a.intersect(b).expand().tolist() == sorted(first & second)
    assert a.subtract(b).expand().tolist() == sorted(first - second)
    assert a.clip(start, stop).expand().tolist() == sorted(first & set(range(start, stop)))
    assert np.flatnonzero(a.contains(np.arange(32))).tolist() == sorted(first)


def test_an_unknown_metadata_key_names_the_known_ones(fragmented_store):
    with pytest.raises(hdstore.ArgumentError, match="document keys: round"):
        fragmented_store.list_documents({"rond": "1"})


def test_a_token_type_is_the_same_in_sentences_with_and_without_annotations(store, jit_mode):
    row = "1\towls\towl\tNOUN\t_\t_\t0\troot\t_\t{}\n\n".format
    store.add(row("_") + row("Gloss=bird"))
    with store._read_corpus() as corpus:
        assert corpus.lexicon.type_count == 1
    assert store.verify(deep=True).ok


def test_concurrent_readers_compute_a_memoized_value_once(store):
    calls = []
    barrier = threading.Barrier(4)

    def compute_value():
        calls.append(None)
        time.sleep(0.05)
        return len(calls)

    def read_value(_):
        with store._read_corpus() as corpus:
            barrier.wait(60)
            return corpus.memoize("value", compute_value)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read_value, range(4))) == [1] * 4
        store.add("(S (NN owls))")
        assert list(pool.map(read_value, range(4))) == [2] * 4
