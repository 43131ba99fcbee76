"""Each group of a concordance or a request opens exactly its lines, also in a sample."""

import pickle
from collections import Counter

import pytest

import hdstore
from tests.support.helpers import generate_topic_sentences

REQUEST = "pattern { H -> D }"


@pytest.fixture
def text_store(store):
    texts = ["The end of the day of rest .", "The ends of the Road of ice .", "A cat-like man of the cat - like sort ."]
    for text in texts:
        rows = (
            f"{index}\t{word}\t{word.lower().removesuffix('s')}\tX\t_\t_\t{index - 1}\tdep\t_\t_\n"
            for index, word in enumerate(text.split(), 1)
        )
        store.add("".join(rows), metadata={"Author, name": text[:7]})
    return store


@pytest.mark.parametrize(
    ("search", "by", "expected"),
    [
        ("the * of", "lemma", {("end",): 2, ("day",): 1, ("road",): 1}),
        ("the end* of", "form", {("end",): 1, ("ends",): 1}),
        ("the end* of the *", "lemma, upos", {("end day", "X X"): 1, ("end road", "X X"): 1}),
        ("c*-l*", "form", {("cat-like",): 1, ("cat like",): 1}),
        ("of the", "form", {("of",): 3}),
        ("the * of", "meta.Author, name", {("The end",): 4, ("A cat-l",): 0}),
    ],
)
def test_a_feature_is_read_from_the_wildcards(text_store, search, by, expected):
    groups = text_store.group_occurrences(search, by)
    assert {group.values: group.count for group in groups} == expected
    for group in groups:
        lines = text_store.sentences(search, group=dict(zip(groups.keys, group.values, strict=True)))
        assert len(lines) == group.count


@pytest.mark.parametrize(
    "keys",
    [
        ["length(H,D)", "H.lemma"],
        ["H.lemma/form", "D.lemma/form"],
        ['{ D [form="a,}", upos=X] }', "{ D [form=/[,(]/] }", "H#D"],
    ],
)
def test_keys_in_one_string_are_split_outside_brackets(text_store, keys):
    groups = text_store.group_matches(REQUEST, ", ".join(keys))
    assert list(groups.keys) == keys
    assert groups == text_store.group_matches(REQUEST, keys)


def test_a_group_needs_a_value_for_each_key(text_store):
    with pytest.raises(hdstore.ArgumentError, match="2 keys but 1 values"):
        text_store.sentences("the", group={"form, lemma": "the"})


@pytest.mark.parametrize(
    ("list_method", "group_method", "query", "by"),
    [
        ("sentences", "group_occurrences", "* *", "form"),
        ("find_matches", "group_matches", REQUEST, "length(H,D), {D -> E}"),
    ],
)
def test_the_groups_of_a_sample_partition_its_lines(store, list_method, group_method, query, by):
    store.add(list(generate_topic_sentences(0, 100)))
    list_lines = getattr(store, list_method)
    total = len(list_lines(query))
    sample = list_lines(query, sample=20, seed=3)
    groups = getattr(store, group_method)(query, by, sample=20, seed=3)
    assert (sample.total, sample.sampled_from, groups.sampled_from) == (20, total, total)
    assert sum(group.per_million for group in groups) == pytest.approx(total * 1e6 / groups[0].tokens)
    assert pickle.loads(pickle.dumps(groups)).keys == groups.keys
    opened = Counter()
    for group in groups:
        values = dict(zip(groups.keys, group.values, strict=True))
        lines = list_lines(query, group=values, sample=20, seed=3, sample_first=True)
        assert len(lines) == group.count
        opened.update(map(str, lines.records()))
        assert len(list_lines(query, group=values, sample=20)) == min(len(list_lines(query, group=values)), 20)
    assert opened == Counter(map(str, sample.records()))
    assert list_lines(query, sample=20, seed=4).records() != sample.records()
    assert list_lines(query, sample=total).sampled_from is None
