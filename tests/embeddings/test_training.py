"""Building the thesaurus."""

import random
from collections import Counter

import numpy as np
import pytest

import hdstore
from hdstore.embeddings import training
from hdstore.embeddings.context_counts import count_context_families
from hdstore.progress import ignore_progress
from hdstore.vectors.tree_table import TreeTable
from tests.embeddings.helpers import find_neighbors
from tests.support.helpers import OWLS_TREE, TOPICS, generate_topic_sentences
from tests.support.trees import format_tree, generate_trees


def test_words_used_alike_are_neighbors(topic_store):
    for words in (words for topic in TOPICS for words in topic):
        assert find_neighbors(topic_store, words[0], len(words) - 1, forms=True) == set(words[1:])
    assert topic_store.similarity("dog", "cat") > topic_store.similarity("dog", "judge") + 0.3


def test_context_counts_match_a_direct_count(store, jit_mode):
    store.add(map(format_tree, generate_trees(random.Random(0), 25, "dependency", 16, words=list("abcdefg"))))
    expected = [Counter(), Counter(), Counter()]
    for sentence in store.sentences():
        lemmas = [(lemma or word).lower() for lemma, word in zip(sentence.lemmas, sentence.words, strict=True)]
        for target, context in np.ndindex(len(sentence), len(sentence)):
            path = sentence.tree.find_path(target, context)
            distance = abs(target - context)
            if sentence.words[target].lower() == "a" and distance:
                tree_weight = 60 // path.moves if path.moves <= 5 else 0
                expected[2][lemmas[context]] += tree_weight + (round(30 / distance**0.5) if distance <= 10 else 0)
                if path.moves <= 2:
                    expected[path.moves - 1][lemmas[context], sentence.tags[context], path.code] += 1
    with store._read_corpus() as corpus:
        table = TreeTable.load_ranges(corpus, corpus.live_ranges)
        word_ids = corpus.get_strings("word").find_ids(["a"])
        rows_by_type = np.where(corpus.lexicon.get_type_column("word") == word_ids[0], 0, -1)
        families = count_context_families(corpus, [table], rows_by_type, np.ones(1), 1 << 20, ignore_progress)
    assert [sorted(family.data) for family in families] == [sorted((+counts).values()) for counts in expected]


@pytest.mark.parametrize("scheme", ["constituency", "dependency"])
def test_a_build_does_not_depend_on_order_history_or_threads(scheme, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_MIN_SAMPLED_CORPUS_TOKENS", 0)
    monkeypatch.setattr(training, "_MAX_OCCURRENCES", 20)
    words = [f"w{number}" for number in range(150)]
    trees = list(map(format_tree, generate_trees(random.Random(0), 900, scheme, words=words)))
    with hdstore.create(tmp_path / "a", 64, workers=1) as a, hdstore.create(tmp_path / "b", 64, workers=3) as b:
        a.add(trees)
        b.add(trees[:50], "removed")
        b.add(trees[:400:-1], "one")
        b.reindex()
        b.add(trees[400::-1], "two")
        b.remove("removed")
        first = a.to_gensim()
        second = b.to_gensim()
        assert a.info().thesaurus.version == b.info().thesaurus.version
        assert a.similar("w1") == b.similar("w1")
    assert first.index_to_key == second.index_to_key and np.array_equal(first.vectors, second.vectors)


def test_coordinates_survive_a_rebuild(built_store):
    words = built_store.words()
    version = built_store.info().thesaurus.version
    before = built_store.get_vectors(words)
    built_store.add(list(generate_topic_sentences(5, 40)))
    built_store.reindex(full=True)
    assert built_store.info().thesaurus.version != version
    assert np.median((before * built_store.get_vectors(words)).sum(axis=1)) > 0.85


def test_dimensions_do_not_depend_on_corpus_size(built_store, random_store):
    assert built_store["dog"].shape == random_store["w1"].shape == (built_store.info().thesaurus.dimensions,)


@pytest.mark.parametrize("count", [0, 1, 5])
def test_tiny_stores(count, store, tmp_path):
    store.add([OWLS_TREE] * count)
    store.reindex()
    assert store.export(tmp_path / "out").words == 3 * (count >= 5)
    assert len(store.search_sentences(OWLS_TREE)) == count
