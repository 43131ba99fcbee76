"""The method `auto`, on model-written trees."""

import json
import random

import pytest

import hdstore
from hdstore.query.analogy import methods
from hdstore.query.analogy.affixes import find_affix_change
from tests.support.helpers import BEES_TREE, OWLS_TREE, generate_topic_sentences
from tests.support.trees import format_tree, generate_trees


def make_conllu(*tokens):
    """Each token is "form lemma UPOS FEATS head relation"."""
    rows = (token.split() for token in tokens)
    return "".join(
        f"{number}\t{form}\t{lemma}\t{tag}\t_\t{features}\t{head}\t{relation}\t_\t_\n"
        for number, (form, lemma, tag, features, head, relation) in enumerate(rows, 1)
    )


def add_forms(store, tag, *entries):
    """Add a one-word sentence for each "form lemma FEATS"."""
    store.add(
        [make_conllu(f"{form} {lemma} {tag} {features} 0 root") for form, lemma, features in map(str.split, entries)]
    )


def get_top_word(store, question):
    return store.analogy(*question.split())[0].word


VERBS = [
    *("walk walk VerbForm=Inf", "walked walk Tense=Past", "walks walk Tense=Pres"),
    *("go go VerbForm=Inf", "went go Tense=Past", "goes go Tense=Pres"),
]


def test_words_seen_once_are_answered_with_their_sentences(store):
    store.add([OWLS_TREE, BEES_TREE])
    answers = store.analogy("owls", "hunt", "bees", why=True)
    link, *_ = answers.links
    reason, *_ = answers[0].why
    assert (answers.method, answers[0].word, answers[0].count, answers[0].uncertain) == ("auto", "gather", 1, False)
    assert (reason.kind, reason.role, reason.path, reason.tag, reason.times) == (
        "relation",
        "subject of",
        "1100",
        "VBP",
        1,
    )
    assert [(line.word, line.partner) for line in link.sentences + reason.sentences] == [
        ("Owls", "hunt"),
        ("Bees", "gather"),
    ]
    assert [answer.word for answer in answers] == ["gather", "pollen"]
    assert 0 < sum(answer.score for answer in answers) < 1


def test_a_relation_transfers_between_schemes_and_voices(store):
    store.add(["(S (NP (NNS Cooks)) (VP (VBP peel) (NP (NNS onions))))"], source="brackets")
    passive = ["Logs log NOUN _ 3 nsubj:pass", "were be AUX _ 3 aux:pass", "split split VERB _ 0 root"]
    store.add([make_conllu(*passive, "by by ADP _ 5 case", "men man NOUN _ 3 obl:agent")], source="rows", mix=True)
    assert get_top_word(store, "peel onions split") == "logs"
    assert get_top_word(store, "peel cooks split") == "men"


def test_the_preposition_selects_the_answer(store):
    template = "(S (NP (PRP They)) (VP (VBD {}) (PP (IN from) (NP (NNP {}))) (PP (IN to) (NP (NNP {})))))"
    store.add([template.format("sailed", "Oslo", "Hull"), template.format("flew", "Lima", "Quito")])
    assert [get_top_word(store, f"sailed {city} flew") for city in ("oslo", "hull")] == ["lima", "quito"]


@pytest.mark.parametrize("lemmas", [False, True])
@pytest.mark.parametrize(
    ("question", "expected"),
    [("walk walked go", "went"), ("walk walks go", "goes"), ("went go walked", "walk"), ("walk go walked", "went")],
)
def test_irregular_inflection_needs_no_link(tmp_path, lemmas, question, expected):
    with hdstore.create(tmp_path / "s", dim=64, lemmas=lemmas) as store:
        add_forms(store, "VERB", *VERBS)
        assert get_top_word(store, question) == expected


def test_why_omits_links_that_did_not_decide(store):
    add_forms(store, "VERB", *VERBS)
    store.add([make_conllu("walk walk VERB VerbForm=Inf 0 root", "walked walk VERB Tense=Past 1 conj")])
    answers = store.analogy("walk", "walked", "go", k=1, why=True)
    assert (answers[0].word, answers.links) == ("went", [])
    assert "relation" not in {reason.kind for reason in answers[0].why}


def test_features_select_the_form_in_another_language(store):
    add_forms(
        store, "NOUN", "Haus Haus Case=Nom|Gender=Neut|Number=Sing", "Häusern Haus Case=Dat|Gender=Neut|Number=Plur"
    )
    cases = {
        "Baum": "Nom|Number=Sing",
        "Bäume": "Nom|Number=Plur",
        "Bäumen": "Dat|Number=Plur",
        "Baumes": "Gen|Number=Sing",
    }
    add_forms(store, "NOUN", *(f"{form} Baum Gender=Masc|Case={case}" for form, case in cases.items()))
    assert get_top_word(store, "haus häusern baum") == "bäumen"


@pytest.mark.parametrize(
    ("question", "expected"),
    [("kind unkind fair", "unfair"), ("kind kindness happy", "happiness"), ("kindness kind fairness", "fair")],
)
def test_affixes_need_no_lemmas(store, question, expected):
    store.add(f"(ADJP (JJ {word}))" for word in ("kind", "unkind", "fair", "unfair", "happy", "unhappy"))
    store.add(f"(NP (NN {word}))" for word in ("kindness", "fairness", "happiness", "happening"))
    (answer,) = store.analogy(*question.split(), k=1, why=True)
    assert (answer.word, answer.why[0].kind, answer.why[0].sentences) == (expected, "affix", [])


@pytest.mark.parametrize(
    ("source", "target", "word", "expected"),
    [
        ("city", "cities", "army", "armies"),
        ("city", "cities", "dog", None),
        ("sagen", "gesagt", "fragen", "gefragt"),
        ("redo", "do", "reopen", "open"),
        ("我", "我们", "他", "他们"),
    ],
)
def test_affix_change(source, target, word, expected):
    assert find_affix_change(source, target).apply(word) == expected


@pytest.mark.parametrize(
    "words", [("dog", "cat"), ("dog", "dog"), ("a", "cat"), ("north", "shorten"), ("x" * 99, "x" * 100)]
)
def test_unrelated_spellings_have_no_affix_change(words):
    assert find_affix_change(*words) is None


def test_unrelated_words_are_uncertain_in_every_output(store, cli):
    store.add([OWLS_TREE, BEES_TREE, "(S (NP (NNS Rivers)) (VP (VBP carry) (NP (NN silt))))"])
    question = "owls", "pollen", "rivers"
    answers = store.analogy(*question)
    assert answers
    assert all(answer.uncertain for answer in answers)
    assert json.loads(cli("analogy", store.path, *question, "--json").stdout)["answers"][0]["uncertain"] is True
    result = cli("analogy", store.path, *question, "--why")
    assert "(uncertain)" in result.stdout
    assert "uncertain" in result.stderr


def test_no_candidate_gives_an_empty_result(store):
    store.add([OWLS_TREE])
    assert store.analogy("owls", "hunt", "mice", why=True) == []


def test_given_words_stop_words_and_punctuation_are_no_answers(tmp_path):
    with hdstore.create(tmp_path / "s", dim=64, keep_case=True, stop_words=["the"]) as store:
        store.add([OWLS_TREE, "(S (NP (NNS Bees)) (VP (VBP Hunt) (NP (DT the) (NNS bees) (NN pollen))) (. .))"])
        assert [answer.word for answer in store.analogy("Owls", "hunt", "Bees")] == ["pollen"]


def test_removed_sentences_give_no_answers(store):
    store.add([OWLS_TREE, "(S (NP (NNS Bees)) (VP (VBP hum)))"], source="kept")
    store.add([BEES_TREE] * 3, source="removed")
    assert get_top_word(store, "owls hunt bees") == "gather"
    store.remove("removed")
    assert [answer.word for answer in store.analogy("owls", "hunt", "bees")] == ["hum"]


def test_the_thesaurus_answers_where_no_sentence_links_the_words(store, monkeypatch):
    monkeypatch.setattr(methods, "MIN_LARGE_CORPUS_TOKENS", 1000)
    store.add(generate_topic_sentences(0, 400))
    (answer,) = store.analogy("dog", "cat", "truck", k=1, why=True)
    assert (answer.word in ("car", "wagon", "tractor"), answer.why[0].kind) == (True, "similarity")


def test_an_unknown_word_fails_before_the_thesaurus_is_built(topic_store, monkeypatch):
    monkeypatch.setattr(methods, "MIN_LARGE_CORPUS_TOKENS", 1000)
    with pytest.raises(hdstore.UnknownWordError):
        topic_store.analogy("dog", "cat", "truk")
    assert topic_store.info().thesaurus is None


def test_answers_do_not_depend_on_the_order_of_import(tmp_path):
    trees = list(generate_topic_sentences(1, 30))
    results = []
    for seed in range(2):
        with hdstore.create(tmp_path / str(seed), dim=64) as store:
            store.add(random.Random(seed).sample(trees, len(trees)))
            results.append(store.analogy("dog", "slept", "judge"))
    assert results[0] == results[1]


def test_table_1_of_the_poster(store, corpora):
    store.import_files(corpora / "bnc1000", skip_bad=True)
    questions = "shoes socks mosses", "canoes fleet elephants", "resonant frequency magnetic", "basked glow luxuriating"
    assert [get_top_word(store, question) for question in questions] == ["ferns", "herd", "field", "feel"]


@pytest.mark.parametrize("settings", [{}, {"lemmas": True, "keep_case": True}])
def test_any_stored_words_give_ranked_explained_answers(tmp_path, settings):
    rng = random.Random(2)
    with hdstore.create(tmp_path / "s", dim=64, **settings) as store:
        for scheme in ("dependency", "constituency"):
            store.add(map(format_tree, generate_trees(rng, 15, scheme)), source=scheme, mix=True)
        words = list(store.words())
        for question in (rng.choices(words, k=3) for _ in range(60)):
            answers = store.analogy(*question, why=True)
            scores = [answer.score for answer in answers]
            assert scores == sorted(scores, reverse=True)
            assert sum(scores) <= 1 + 1e-6
            assert not {answer.word for answer in answers} & set(question)
            assert all(answer.why for answer in answers)
