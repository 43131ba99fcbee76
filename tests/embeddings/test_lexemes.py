"""The vectors of lexemes, and how a spelling selects one."""

import itertools

import numpy as np
import pytest

import hdstore
from tests.embeddings.helpers import find_neighbors, forbid_builds, format_conllu

NOUNS = ["work", "job", "task", "idea", "thought"]
VERBS = ["work", "toil", "labor"]


def format_noun_phrase(form, lemma, adjective):
    return format_conllu("the the DET 3 det", f"{adjective} {adjective} ADJ 3 amod", f"{form} {lemma} NOUN 0 root")


def format_clause(form, lemma, adverb):
    return format_conllu("we we PRON 2 nsubj", f"{form} {lemma} VERB 0 root", f"{adverb} {adverb} ADV 2 advmod")


def list_rare_forms(lemma):
    """Return six sentences of `lemma`, three for each of two forms, neither of which is the lemma."""
    return [
        format_noun_phrase(lemma + ending, lemma, adjective) for ending in "sz" for adjective in ("big", "new", "old")
    ]


@pytest.fixture
def lexeme_store(store):
    nouns = itertools.product(NOUNS, ["big", "new", "old"] * 3)
    verbs = itertools.product([*((verb, verb) for verb in VERBS), ("thought", "think")], ["hard", "late"] * 6)
    store.add([format_noun_phrase(noun, noun, adjective) for noun, adjective in nouns])
    store.add([format_clause(*verb, adverb) for verb, adverb in verbs] + list_rare_forms("chore"))
    return store


def test_a_tag_selects_the_lexeme(lexeme_store):
    noun, job = lexeme_store.get_vectors(["work", "job"], lemma=True, tag="NOUN", exact=True)
    verb, toil = lexeme_store.get_vectors(["work", "toil"], lemma=True, tag="VERB", exact=True)
    assert noun @ job > verb @ job + 0.3 and verb @ toil > noun @ toil + 0.3
    answers = lexeme_store.similar("work", tag="NOUN")
    assert {(row.word, row.tag) for row in answers} == {(noun, "NOUN") for noun in [*NOUNS[1:], "chore"]}
    assert answers.columns == ("word", "score", "similarity", "uncertain")
    assert answers.choices == [("work", "work", "NOUN", [("work", "VERB", 12)])]
    assert find_neighbors(lexeme_store, "work") == {"toil", "labor", "think"}
    assert {row.tag for row in lexeme_store.similar("work", forms=True)} == {None}


def test_exact_takes_the_spelling_as_a_lemma(lexeme_store):
    assert lexeme_store.similar("thought").choices[0][1:3] == ("think", "VERB")
    assert find_neighbors(lexeme_store, "thought", 9, exact=True) == {"work", "job", "task", "idea", "chore"}
    with pytest.raises(hdstore.UnknownWordError):
        lexeme_store.similar("chores", exact=True)
    with pytest.raises(hdstore.ArgumentError, match="require lemma"):
        lexeme_store.get_vectors(["work"], tag="NOUN")


def test_answers_have_one_row_for_each_lemma(lexeme_store):
    words = [row.word for row in lexeme_store.similar(["job", "toil"], 99)]
    assert sorted(words) == ["chore", "idea", "labor", "task", "think", "thought", "work"]


def test_a_lexeme_needs_no_frequent_form(lexeme_store, monkeypatch):
    lexeme_store.reindex()
    forbid_builds(monkeypatch)
    lexeme_store.add(list_rare_forms("duty"))
    for lemma in ("chore", "duty"):
        assert find_neighbors(lexeme_store, lemma, 5) <= {*NOUNS, "chore", "duty"} - {lemma}
        assert np.array_equal(lexeme_store[lemma], lexeme_store.get_vectors([lemma + "s"], lemma=True)[0])
        assert lexeme_store.similarity(lemma, "job") > lexeme_store.similarity(lemma, "toil")
        assert lexeme_store.similar(lemma, 1, forms=True)[0].word in NOUNS
        assert {row.word for row in lexeme_store.similar(lemma, 1, why=True)[0].why} >= {"big", "new", "old"}


def test_a_store_may_have_a_frequent_lexeme_and_no_frequent_word(store):
    forms = ["go", "goes", "went", "gone", "going"]
    store.add([format_conllu(f"{form} go VERB 0 root") for form in forms])
    with pytest.raises(hdstore.TooLittleTextError, match="shares no context"):
        store.similar("go")
    assert store.info().thesaurus.words == 0


def test_a_rare_lexeme_is_refused_with_its_frequency(lexeme_store):
    lexeme_store.add([format_clause("job", "job", "hard")])
    with pytest.raises(hdstore.TooLittleTextError, match="'job' has frequency 1"):
        lexeme_store.similar("job", tag="VERB", exact=True)
    assert lexeme_store.similar("job", tag="VERB").choices[0].tag == "NOUN"


@pytest.mark.parametrize("method", ["auto", "exact", "offset"])
def test_an_analogy_takes_a_lemma_that_is_no_form(method, lexeme_store):
    answers = lexeme_store.analogy("job", "big", "chore", method=method)
    assert answers[0].word in {"new", "old"}
    assert method == "exact" or answers.choices[-1 if method == "auto" else 0].lemma == "chore"


def test_a_universal_tag_works_on_penn_trees(built_store):
    answers = built_store.similar("dog", tag="NOUN")
    assert answers == built_store.similar("dog", tag="NN") and {row.tag for row in answers} == {"NOUN"}


def test_a_query_sentence_gets_the_inferred_lemmas(built_store):
    tree = "(S (NP (NNS dogs)) (VP (VBD chased) (NP (NNS okapis))))"
    built_store.add([tree] * 5, "plural")
    for added in ([], ["(S (NP (NN okapi)))"]):  # its base form changes the lemma of "okapis"
        built_store.add(added)
        assert built_store.search_sentences(tree, 1, source="plural")[0].score == pytest.approx(1, abs=1e-5)
    assert built_store.similar("okapis").choices[0].lemma == "okapi"
    assert "okapis" not in find_neighbors(built_store, "dog", 99)


def test_a_list_is_a_sentence_vector(built_store):
    vector = built_store.encode_sentence("(S (NP (NN dog)))")
    assert built_store.search_sentences(vector.tolist()) == built_store.search_sentences(vector)
