"""Phrases as the words of an analogy."""

import pytest

import hdstore
from hdstore.query.analogy import methods
from tests.support.helpers import generate_topic_sentences

CLAUSES = ["barn owls hunt", "honey bees gather", "honey bees gather", *["worker bees hum"] * 5]


@pytest.fixture
def phrase_store(store):
    store.add("(S (NP (NN {}) (NNS {})) (VP (VBP {})))".format(*clause.split()) for clause in CLAUSES)
    return store


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (("owls", "hunt", "bees"), "hum"),
        (("owls", "hunt", "honey bees"), "gather"),
        (("Barn Owls", "hunt", "honey bees"), "gather"),
        (("hum", "worker bees", "hunt"), "owls"),
    ],
)
def test_a_phrase_has_the_links_of_its_own_occurrences(phrase_store, question, expected):
    answers = phrase_store.analogy(*question, why=True)
    assert answers[0].word == expected
    assert not {answer.word for answer in answers} & set(" ".join(question).lower().split())
    assert [choice.spelling for choice in answers.choices] == list(question)


def test_the_search_of_a_phrase_lists_its_lines(phrase_store):
    answer = phrase_store.analogy("owls", "hunt", "honey bees", why=True)[0]
    (reason,) = (reason for reason in answer.why if reason.kind == "relation")
    assert len(phrase_store.sentences(**reason.search)) == reason.times == 2


def test_a_link_of_the_head_alone_does_not_relate_a_phrase(phrase_store):
    assert all(answer.uncertain for answer in phrase_store.analogy("worker bees", "gather", "owls"))


def test_a_phrase_has_a_vector(store, monkeypatch):
    monkeypatch.setattr(methods, "MIN_LARGE_CORPUS_TOKENS", 1000)
    store.add(generate_topic_sentences(0, 400))
    answers = store.analogy("dog", "cat", "rusty truck", why=True)
    descriptions = [reason.description for answer in answers for reason in answer.why if reason.kind == "similarity"]
    assert descriptions and not any("0.00 to rusty truck" in text for text in descriptions)


def test_a_phrase_that_does_not_occur_is_an_error(phrase_store):
    with pytest.raises(hdstore.TooLittleTextError, match="'barn bees' has frequency 0"):
        phrase_store.analogy("owls", "hunt", "barn bees")


@pytest.mark.parametrize("method", ["exact", "vector", "poster"])
def test_a_path_method_refuses_a_phrase(phrase_store, method):
    with pytest.raises(hdstore.ArgumentError, match="not the phrase 'honey bees'"):
        phrase_store.analogy("owls", "hunt", "honey bees", method=method)
