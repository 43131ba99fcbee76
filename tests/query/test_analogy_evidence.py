"""Each piece of an analogy's evidence shows its claim, and its search lists the lines that it counted."""

import random

import pytest

import hdstore
from hdstore.query.analogy import methods, neighborhood
from tests.support.helpers import BEES_TREE, OWLS_TREE, generate_topic_sentences
from tests.support.trees import format_tree, generate_trees

WORDS = [f"{initial}{number}" for number in range(12) for initial in "wW"]


def list_evidence(answers):
    return [*answers.links, *(item for answer in answers for item in answer.why)]


def list_marks(lines):
    return {(line.sentence_id, line.position, line.partner_position) for line in lines}


@pytest.mark.parametrize("method", ["auto", "exact"])
@pytest.mark.parametrize(
    ("scheme", "settings"),
    [
        ("dependency", {}),
        ("constituency", {}),
        ("linear", {}),
        ("dependency", {"lemmas": True}),
        ("dependency", {"keep_case": True, "max_path": 3, "stop_words": ["w0"]}),
    ],
)
def test_a_search_lists_the_lines_that_were_counted(tmp_path, method, scheme, settings):
    rng = random.Random(4)
    with hdstore.create(tmp_path / "s", dim=64, **settings) as store:
        if scheme == "linear":
            store.add([" ".join(rng.choices(WORDS, k=8)) for _ in range(40)], format="text")
        else:
            store.add(map(format_tree, generate_trees(rng, 40, scheme, words=WORDS)))
        words = list(store.words())
        evidence = []
        for a, c in (rng.sample(words, 2) for _ in range(10)):
            evidence += list_evidence(store.analogy(a, store.contexts(a)[0].word, c, 3, method, why=True))
        searched = [item for item in evidence if item.search]
        assert len(searched) > max(0.8 * len(evidence), 15)
        for item in searched:
            lines = store.sentences(**item.search)
            assert len(lines) == item.times
            assert list_marks(item.sentences) <= list_marks(lines)


def test_a_count_covers_more_than_the_sample(store, monkeypatch):
    monkeypatch.setattr(neighborhood, "MAX_SAMPLE_SIZE", 20)
    monkeypatch.setattr(neighborhood, "_MAX_POSTINGS", 100)
    store.add([OWLS_TREE] + [BEES_TREE] * 900)
    (answer,) = store.analogy("owls", "hunt", "bees", k=1, why=True)
    assert (answer.word, answer.why[0].times) == ("gather", 900)


@pytest.mark.parametrize(
    ("word", "role", "partners"),
    [
        ("owls", "subject of > object", ["mice"]),
        ("owls", "next word", ["hunt"]),
        ("mice", "second word before", ["Owls"]),
        ("owls", "object of > subject", []),
    ],
)
def test_a_concordance_takes_the_name_of_a_link(store, word, role, partners):
    store.add([OWLS_TREE, BEES_TREE])
    assert [line.partner for line in store.sentences(word, role=role)] == partners


def test_only_a_claim_about_two_words_of_a_sentence_has_sentences(store, monkeypatch):
    monkeypatch.setattr(methods, "MIN_LARGE_CORPUS_TOKENS", 1000)
    store.add(generate_topic_sentences(0, 400))
    kinds = set()
    for a, b, c in (("dog", "cat", "truck"), ("dog", "slept", "judge")):
        for answer in store.analogy(a, b, c, why=True):
            for reason in answer.why:
                kinds.add(reason.kind)
                assert bool(reason.sentences) == (reason.kind == "relation" or reason.role == "same sentence")
                marked = {(line.word.lower(), line.partner.lower()) for line in reason.sentences}
                assert marked <= {(b if reason.exchanged else c, answer.word)}
    assert {"similarity", "relation"} <= kinds


def test_evidence_says_when_it_exchanged_the_words(store, cli):
    store.add([OWLS_TREE, BEES_TREE])
    direct, exchanged = (store.analogy("owls", *words, why=True)[0] for words in (("hunt", "bees"), ("bees", "hunt")))
    assert direct.word == exchanged.word == "gather"
    assert {reason.exchanged for reason in direct.why} == {False}
    assert {reason.exchanged for reason in exchanged.why} == {True}
    assert "with bees and hunt exchanged" in cli("analogy", store.path, "owls", "bees", "hunt", "--why").stdout
    assert "exchanged" not in cli("analogy", store.path, "owls", "hunt", "bees", "--why").stdout
