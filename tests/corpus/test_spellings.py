from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hdstore
from hdstore.corpus.spellings import measure_edit_distances


def add_words(store, text, **options):
    store.add("(S " + " ".join(f"(X {word})" for word in text.split()) + ")", **options)


@cache
def measure_slowly(first, second):
    if not first or not second:
        return len(first + second)
    distances = [
        measure_slowly(first[1:], second) + 1,
        measure_slowly(first, second[1:]) + 1,
        measure_slowly(first[1:], second[1:]) + (first[0] != second[0]),
    ]
    if len(first) > 1 and first[:2] == second[:2][::-1]:
        distances.append(measure_slowly(first[2:], second[2:]) + 1)
    return min(distances)


@given(st.text("ab\U0001f989", max_size=6), st.lists(st.text("ab\U0001f989", max_size=6), max_size=5))
def test_edit_distances_equal_the_recursive_definition(text, words):
    assert measure_edit_distances(text, words).tolist() == [measure_slowly(text, word) for word in words]


def test_a_transposition_precedes_more_frequent_words_and_names_keep_their_case(store):
    add_words(store, "take talk talk tank tank Paris Paris")
    for spelling, expected in [("taek", ["take", "talk", "tank"]), ("prais", ["Paris"]), ("zzzz", [])]:
        with pytest.raises(hdstore.UnknownWordError) as caught:
            store.sentences(spelling)
        assert caught.value.suggestions == store.suggest_words(spelling) == expected


def test_a_misspelling_that_occurs_once_gets_a_notice(store, capsys):
    add_words(store, "receive " * 10 + "recieve deceive deceive")
    assert len(store.sentences("recieve")) == 1
    assert "'recieve' occurs only once; did you mean receive?" in capsys.readouterr().err
    assert store.suggest_words("recieve") == ["receive"]
    assert store.suggest_words("deceive") == store.suggest_words("receive") == []


@pytest.mark.parametrize(("bare", "marked"), [("еще", "ещё"), ("сова", "сова\u0301"), ("שלום", "שָלוֹם"), ("كتب", "كَتَبَ")])
def test_a_spelling_with_optional_marks_gets_a_notice(store, capsys, bare, marked):
    add_words(store, f"{bare} {marked} мой мои")
    for spelling, other in [(bare, marked), (marked, bare)]:
        assert len(store.sentences(spelling)) == 1
        assert f"is also spelled {other} (1)" in capsys.readouterr().err
    assert store.suggest_words("мои") == []


def test_completion_has_the_usual_case_and_takes_a_subcorpus(store):
    add_words(store, "London London Long long l*x", source="a")
    add_words(store, "Lorry LOL", source="b")
    assert [row.word for row in store.complete_word("LO")] == ["London", "long", "LOL", "lorry"]
    assert store.complete_word("lo", source="b") == [("LOL", 1), ("lorry", 1)]
    assert store.complete_word("l*") == [("l*x", 1)]


def test_a_wildcard_word_is_cut_in_an_unspaced_script(store):
    add_words(store, "猫 の 家 は 伝統 的 な 箱")
    assert [[line.word.replace(" ", "") for line in store.sentences(text)] for text in ("*的な", "猫の*")] == [
        ["的な"],
        ["猫の"],
    ]
