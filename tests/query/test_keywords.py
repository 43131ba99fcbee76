"""Word lists and keywords of subcorpora, against counts over the sentences."""

import json
import math
import random
from collections import Counter

import pytest

import hdstore
from hdstore.corpus.corpus import Corpus
from tests.support.helpers import OWLS_TREE
from tests.support.trees import format_tree, generate_trees


@pytest.fixture
def genre_store(store, monkeypatch):
    monkeypatch.setattr(Corpus.iter_windows, "__defaults__", (None, 25))  # documents then span windows
    rng = random.Random(0)
    words = ["owl", "Owl", "mice", "the", "ran", "far", "a", "in"]
    for index in range(9):
        trees = generate_trees(rng, 8, "dependency", words=rng.sample(words, 5))
        store.add(
            "".join(map(format_tree, trees)), f"feed{index % 2}", metadata={"genre": "abc"[index % 3], "n": index}
        )
    return store


def list_tokens(store, genres, lemma, tag):
    """Return the (word, document) pairs that have `tag`, and the number of all tokens."""
    sentences = [sentence for sentence in store.sentences() if sentence.metadata["genre"] in genres]
    pairs = [
        (((lemma and own_lemma) or form).lower(), sentence.metadata["n"])
        for sentence in sentences
        for form, own_lemma, own_tag in zip(sentence.words, sentence.lemmas, sentence.tags, strict=True)
        if tag in (None, own_tag)
    ]
    return pairs, sum(map(len, sentences))


@pytest.mark.parametrize(("lemma", "tag"), [(False, None), (True, "NN")])
def test_words_are_counted_in_the_subcorpus(genre_store, lemma, tag):
    pairs, size = list_tokens(genre_store, "ab", lemma, tag)
    expected = sorted(Counter(word for word, _ in pairs).items(), key=lambda pair: (-pair[1], pair[0]))
    options = {"lemma": lemma, "tag": tag, "where": {"genre": ["a", "b"]}}
    rows = genre_store.words(counts=True, **options)
    assert rows == expected and [row.per_million for row in rows] == [count * 1e6 / size for _, count in expected]
    page = genre_store.words(offset=1, limit=2, **options)
    assert (page, page.total) == ([word for word, _ in expected[1:3]], len(expected))
    assert [(word, genre_store.sentences(word, exact=True, **options).total) for word, _ in rows] == expected


def test_word_list_takes_either_apostrophe_and_either_tag_set(store):
    store.add([OWLS_TREE, "(S (RB n't) (RB n’t))"])
    assert store.words("n'*") == store.words("n’t") == ["n't"]
    assert store.words(tag="NOUN") == store.words(tag="NNS") == ["mice", "owls"]
    with pytest.raises(hdstore.ArgumentError, match="NNS"):
        store.words(tag="NNZ")


@pytest.mark.parametrize(("against", "lemma", "tag", "smoothing"), [(None, False, None, 1), ("b", True, "NN", 500)])
def test_keywords_follow_the_formulas(genre_store, against, lemma, tag, smoothing):
    (focus, focus_size), (rest, rest_size) = (
        list_tokens(genre_store, item, lemma, tag) for item in ("a", against or "bc")
    )
    options = {"against": against and {"genre": against}, "lemma": lemma, "tag": tag, "smoothing": smoothing}
    rows = genre_store.find_keywords({"genre": "a"}, **options)
    assert {row.word for row in rows} == {word for word, _ in focus}
    for row in rows:
        documents = [[document for word, document in pairs if word == row.word] for pairs in (focus, rest)]
        counts = list(map(len, documents))
        sizes = (focus_size, rest_size)
        rates = [count * 1e6 / size for count, size in zip(counts, sizes, strict=True)]
        mean_rate = sum(counts) * 1e6 / sum(sizes)
        statistic = 2 * sum(
            count * math.log(rate / mean_rate) for count, rate in zip(counts, rates, strict=True) if count
        )
        score = (rates[0] + smoothing) / (rates[1] + smoothing)
        expected = score, math.copysign(statistic, score - 1), *counts, *rates, *(len(set(item)) for item in documents)
        assert row[1:] == pytest.approx(expected)
    assert rows == sorted(rows, key=lambda row: -row.score)
    assert genre_store.find_keywords({"genre": "a"}, offset=1, limit=2, **options) == rows[1:3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a focus"),
        ({"where": {"genre": "z"}}, "focus subcorpus has no"),
        ({"where": {"genre": list("abc")}}, "reference subcorpus has no"),
        ({"where": {"genre": "a"}, "smoothing": 0}, "smoothing"),
    ],
)
def test_keywords_need_two_subcorpora(genre_store, options, message):
    with pytest.raises(hdstore.ArgumentError, match=message):
        genre_store.find_keywords(**options)


def test_commands_pass_their_options(genre_store, cli):
    result = cli("keywords", genre_store.path, "--where", "genre=a", "--against-source", "feed1", "--lemma", "--json")
    assert (
        json.loads(result.stdout)
        == genre_store.find_keywords({"genre": "a"}, against_source="feed1", lemma=True).records()
    )
    rows = genre_store.words(tag="NN", where={"genre": "a"}, counts=True)
    arguments = "words", genre_store.path, "--tag", "NN", "--where", "genre=a"
    assert cli(*arguments).stdout == "".join(f"{word}\t{count}\n" for word, count in rows)
    assert json.loads(cli(*arguments, "--json").stdout) == rows.records()
    result = cli("contexts", genre_store.path, "owl", "--lemma", "--where", "genre=a", "--json")
    assert json.loads(result.stdout) == genre_store.contexts("owl", lemma=True, where={"genre": "a"}).records()


def test_default_smoothing_ranks_a_frequent_difference_above_a_chance_word(store):
    for source, words in [("a", "rare " * 5 + "often " * 60), ("b", "often " * 10)]:
        padded = (words.split() + ["the"] * 500)[:500]
        store.add([f"(S (X {word}))" for word in padded], source=source)
    keywords = store.find_keywords(source="a")
    assert (keywords[0].word, keywords.smoothing) == ("often", 20_000)
    assert store.find_keywords(source="a", smoothing=1)[0].word == "rare"
