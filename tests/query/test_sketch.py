"""Sketches of small, model-written treebanks."""

import csv
import json
import pickle
import sys

import pytest

import hdstore
from hdstore.cli.render.cells import measure_text
from hdstore.query.sketch.phrases import join_forms


def format_conllu(text):
    """Convert tokens written as form/lemma/UPOS/head/relation."""
    rows = [token.split("/") for token in text.split()]
    lines = [
        f"{index}\t{form}\t{lemma}\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n"
        for index, (form, lemma, tag, head, relation) in enumerate(rows, 1)
    ]
    return "".join(lines) + "\n"


def format_clause(subject, verb, noun, subject_tag="NOUN"):
    return format_conllu(f"{subject}/{subject}/{subject_tag}/2/nsubj {verb}/VERB/0/root {noun}/{noun}/NOUN/2/obj")


def list_rows(sketch, role):
    return [(row.word, row.count) for row in sketch if row.role == role]


RUN_INTO = "dogs/dog/NOUN/2/nsubj ran/run/VERB/0/root into/into/ADP/4/case trouble/trouble/NOUN/2/obl"
GIVE_UP = "they/they/PRON/2/nsubj gave/give/VERB/0/root hope/hope/NOUN/2/obj up/up/ADP/2/compound:prt"
TAKE_RISK = "firms/firm/NOUN/2/nsubj took/take/VERB/0/root big/big/ADJ/4/amod risks/risk/NOUN/2/obj"


@pytest.fixture
def news_store(store):
    news = [format_clause("she", "runs/run", "shop", "PRON")] * 5 + [format_clause("owner", "ran/run", "firm")] * 2
    store.add([*news, *[format_conllu(TAKE_RISK)] * 2], "news", metadata={"genre": "news"})
    others = ["long/long/ADJ/2/amod run/run/NOUN/0/root", "small/small/ADJ/2/amod risk/risk/NOUN/0/root"]
    fiction = [*map(format_conllu, [RUN_INTO] * 3 + [GIVE_UP] * 2 + others), format_clause("ann", "gave/give", "tea")]
    store.add(fiction, "fiction", metadata={"genre": "fiction"})
    return store


def test_any_form_finds_the_lemma_and_its_commonest_part_of_speech(news_store):
    sketch = news_store.sketch("Ran")
    assert sketch == news_store.sketch("run") == pickle.loads(pickle.dumps(sketch))
    assert sketch.headword[:4] == ("run", "run", "VERB", 10)
    assert sketch.headword.forms == [("ran", 5), ("runs", 5)]
    assert sketch.headword.alternatives == [("run", "NOUN", 1)]
    assert sketch.headword.spread == ("genre", [("news", 7, 7e6 / 29), ("fiction", 3, 3e6 / 27)], 2, 2)
    assert [table[:3] for table in sketch.tables] == [
        ("object", "object", 7),
        ("into X", "run into X", 3),
        ("subject", "subject", 10),
    ]
    assert sketch.tables[1].rows[0].phrase == "ran into trouble"
    assert list_rows(news_store.sketch("run", tag="NOUN"), "adjective modifier") == [("long", 1)]
    assert len(news_store.sentences("run", role="adjective modifier")) == 1


def test_exact_selects_a_lemma_that_is_also_a_form_of_another(store):
    store.add([format_clause("ann", "found/find", "key")] * 3 + [format_clause("bo", "founded/found", "firm")])
    assert store.sketch("found").headword.lemma == "find"
    assert store.sketch("found", tag="VERB") == store.sketch("find")
    assert store.sketch("found", exact=True) == store.sketch("founded")
    assert (store.sketch("founded").headword.word, store.sketch("found", exact=True).headword.exact) == (
        "founded",
        True,
    )


def test_the_objects_of_a_mostly_intransitive_verb_go_last(store):
    store.add([format_conllu(RUN_INTO)] * 30 + [format_clause("dog", "ran/run", "mile")] * 2)
    assert [table.role for table in store.sketch("run").tables] == ["into X", "subject", "object"]


def test_a_hyphenated_word_matches_its_linked_parts(store):
    texts = [
        "well/well/ADV/3/advmod -/-/PUNCT/3/punct known/know/VERB/0/root",
        "knows/know/VERB/0/root well/well/ADV/1/advmod",
    ]
    store.add(list(map(format_conllu, texts)))
    assert [store.sketch(word).headword.frequency for word in ("well-known", "well known")] == [1, 2]


def test_pronouns_follow_nouns(news_store):
    assert list_rows(news_store.sketch("run", sort="count"), "subject") == [("dog", 3), ("owner", 2), ("she", 5)]


def test_single_pairs_are_hidden_when_there_is_enough_else(store):
    store.add([format_clause("ann", "buys/buy", noun) for noun in ["tea", "tea", "yak"]])
    assert list_rows(store.sketch("buy"), "object") == [("tea", 2), ("yak", 1)]
    store.add([format_clause("ann", "buys/buy", noun) for noun in ["jam", "ham", "oil"] * 2])
    repeated = [("ham", 2), ("jam", 2), ("oil", 2), ("tea", 2)]
    assert list_rows(store.sketch("buy"), "object") == repeated
    assert store.sketch("buy", 2, role="object").tables[0].total == 9
    assert list_rows(store.sketch("buy", None), "object") == [*repeated, ("yak", 1)]
    assert list_rows(store.sketch("buy", min_count=1), "object") == [*repeated, ("yak", 1)]
    assert [table.role for table in store.sketch("buy", min_count=3).tables] == ["subject"]


def test_sort_by_count(store):
    store.add([format_clause("ann", "buys/buy", noun) for noun in ["tea"] * 3 + ["yak"] * 2])
    store.add([format_clause("bo", "likes/like", "tea")] * 20)
    assert [row.word for row in store.sketch("buy", role="object")] == ["yak", "tea"]
    assert [row.word for row in store.sketch("buy", role="object", sort="count")] == ["tea", "yak"]


def test_log_dice_is_at_most_14(store):
    store.add(format_conllu("very/very/ADV/3/advmod very/very/ADV/3/advmod big/big/ADJ/0/root"))
    assert [(row.count, row.log_dice) for row in store.sketch("big")] == [(2, 14)]
    assert [(row.count, row.log_dice) for row in store.sketch("big", paths=True)] == [(2, 14)]


def test_function_words_are_collocates_only_on_request(news_store):
    assert [table.role for table in news_store.sketch("trouble", roles=None).tables] == ["X into"]
    assert list_rows(news_store.sketch("trouble", role="case marker"), "case marker") == [("into", 3)]
    assert list_rows(news_store.sketch("into"), "case marker of") == [("trouble", 3)]


def test_multiword_headwords(news_store):
    sketch = news_store.sketch("give up")
    assert (sketch.headword.frequency, sketch.headword.forms) == (2, [("gave up", 2)])
    assert [(row.role, row.word) for row in sketch] == [("object", "hope"), ("subject", "they")]
    assert sketch[0].phrase == "gave hope up"
    assert [table.title for table in news_store.sketch("run into").tables] == ["run into X", "subject"]
    sketch = news_store.sketch("risk", partner="take")
    assert [(row.role, row.word) for row in sketch] == [("adjective modifier", "big"), ("take: subject", "firm")]
    assert len(news_store.sentences(sketch.headword.word, role="take: subject", partner="firms")) == 2
    assert list_rows(news_store.sketch("big risk"), "object of") == [("take", 2)]
    for phrase in ("risk big", "give into"):
        assert not news_store.sketch(phrase) and news_store.sketch(phrase).headword.frequency == 0


def test_one_word_in_two_subcorpora(news_store):
    comparison = news_store.compare("run", where={"genre": "news"}, where_b={"genre": "fiction"})
    assert (comparison.a.frequency, comparison.b.frequency) == (7, 3)
    assert {row.word: row.side for row in comparison if row.role == "subject"} == {"owner": "a", "she": "a", "dog": "b"}
    assert news_store.compare("run", source="news") == comparison


def test_a_comparison_uses_a_shared_part_of_speech(news_store):
    comparison = news_store.compare("run", "risk")
    assert comparison.a.tag == comparison.b.tag == "NOUN"


@pytest.mark.parametrize(
    ("base", "inflected"),
    [
        ("VB hope", "VBD hoped"),
        ("VB hop", "VBG hopping"),
        ("VB sing", "VBG singing"),
        ("VB give", "VBN given"),
        ("VB try", "VBZ tries"),
        ("NN box", "NNS boxes"),
        ("NN mouse", "NNS mice"),
        ("JJ large", "JJR larger"),
    ],
)
def test_lemmas_are_inferred_from_penn_tags(store, base, inflected):
    store.add([f"(S ({leaf}))" for leaf in {base, inflected, "VB hop", "VB hope", "VB singe", "NNS news", "JJ new"}])
    headword = store.sketch(inflected.split()[1]).headword
    assert (headword.lemma, headword.frequency) == (base.split()[1], 2)
    assert store.sketch("news").headword.lemma == "news"


def test_unknown_tags_are_not_separated_and_unknown_labels_are_roles(store):
    store.add([format_conllu(f"Hund/Hund/N1/2/Agens {verb}/0/Top") for verb in ("bellt/bellen/V1", "bellen/bellen/V2")])
    sketch = store.sketch("bellt")
    assert (sketch.headword.tag, list_rows(sketch, "Agens")) == (None, [("hund", 2)])
    assert list_rows(store.sketch("hund"), "Agens of") == [("bellen", 2)]


def format_sentence(text, subject_tag="NOUN"):
    """The third token is the root, and the second its subject."""
    rows = [f"{word}/{word.lower()}/{'NOUN' if word.isalnum() else 'PUNCT'}/3/dep" for word in text.split()]
    rows[1] = rows[1].replace("NOUN/3/dep", f"{subject_tag}/3/nsubj")
    rows[2] = rows[2].replace("NOUN/3/dep", "VERB/0/root")
    return format_conllu(" ".join(rows))


GOOD_EXAMPLE = "The owls hunt small mice in the old barn ."


@pytest.mark.parametrize(
    ("text", "subject_tag"),
    [
        ("The owls hunt .", "NOUN"),
        ("the owls hunt small mice in the old barn", "NOUN"),
        ("The owls hunt small mice " + "in the old barn " * 9 + ".", "NOUN"),
        ("The owls hunt small voles in the derelict granary .", "NOUN"),
        ("The owls hunt old mice in the old barn .", "PROPN"),
        ("The owls hunt old mice in the old barn .", "PRON"),
    ],
)
def test_the_best_example_is_a_plain_whole_sentence(store, text, subject_tag):
    store.add([format_sentence(text, subject_tag), *[format_sentence(GOOD_EXAMPLE)] * 5])
    assert store.sentences("hunt", best=True, limit=1)[0].text == GOOD_EXAMPLE
    assert store.sketch("hunt", role="subject", examples=1)[0].examples[0].text == GOOD_EXAMPLE


def test_an_example_in_the_main_clause_is_preferred(store):
    embedded = "(S (NP (NNS Cats)) (VP (VBP see) (SBAR (S (NP (NNS owls)) (VP (VBP hunt))))) (. .))"
    main = "(S (NP (NNS Owls)) (VP (VBP hunt) (SBAR (S (NP (NNS cats)) (VP (VBP see))))) (. .))"
    store.add([embedded, main])
    assert [line.position for line in store.sentences("hunt", best=True)] == [1, 3]


def test_near_duplicates_are_not_examples(store):
    different = "Those owls hunt alone"
    texts = [GOOD_EXAMPLE, GOOD_EXAMPLE, GOOD_EXAMPLE.replace("old", "red"), different]
    store.add(list(map(format_sentence, texts)))
    examples = store.sketch("hunt", role="subject", examples=3)[0].examples
    assert [line.text for line in examples] == [GOOD_EXAMPLE, different]
    lines = [line.text for line in store.sentences("hunt", best=True)]
    assert lines[:2] == [GOOD_EXAMPLE, different] and sorted(lines) == sorted(texts)


@pytest.mark.parametrize(
    ("forms", "expected"),
    [
        ("bank 's rate", "bank's rate"),
        ("de l' eau", "de l'eau"),
        ("long - term , big", "long-term, big"),
        ("僅 有", "僅有"),
    ],
)
def test_phrases_are_spaced_as_text(forms, expected):
    assert join_forms(forms.split()) == expected


def test_a_path_role_is_shown_by_its_code(news_store):
    assert [row[:3] for row in news_store.sketch("hope", moves=1)] == [("1:obj", "VERB", "gave")]
    assert [row.word for row in news_store.sketch("ran", paths=True, role="0:nsubj", min_count=3)] == ["dogs"]
    news_store.add("(S (NP (NNS Bees)) (VP (VBP gather) (NP (NN pollen))))", "phrases", mix=True)
    assert [row.role for row in news_store.sketch("gather", paths=True)] == ["100", "1100"]


@pytest.mark.parametrize(
    ("word", "options", "message"),
    [
        ("runn", {}, "close spellings: run"),
        ("give upp", {}, "'upp'"),
        ("", {}, "does not hold"),
        (3, {}, "must be a string"),
        ("run " * 9, {}, "at most 8 words"),
        ("run", {"role": "objekt"}, "no role 'objekt'.*object"),
        ("run", {"role": [1]}, "role must be"),
        ("run", {"partner": ""}, "partner must be a word"),
        ("run", {"tag": "V"}, "no stored word has the tag"),
        ("run", {"sort": "size"}, "sort must be"),
        ("run", {"roles": "all"}, "roles must be"),
        ("run", {"by": "genr"}, "document keys: genre"),
        ("run", {"paths": True, "partner": "dog"}, "path roles"),
    ],
)
def test_invalid_arguments(news_store, word, options, message):
    with pytest.raises(hdstore.HdstoreError, match=message):
        news_store.sketch(word, **options)


def test_a_headword_that_a_subcorpus_lacks_has_an_empty_sketch(news_store):
    for options in ({"source": "news"}, {"where": {"genre": "poetry"}}, {"tag": "ADJ"}):
        sketch = news_store.sketch("give", examples=1, **options)
        assert (sketch, sketch.headword.frequency) == ([], 0)


def test_machine_readable_output(news_store, cli):
    arguments = "sketch", news_store.path, "run", "--role", "run into X", "--where", "genre=fiction"
    assert cli(*arguments).stdout == "into X\tNOUN\ttrouble\t3\t14.000\tran into trouble\t3\n"
    [row] = csv.DictReader(cli(*arguments, "--csv", "--examples", 1).stdout.removeprefix("\ufeff").splitlines())
    assert (row["word"], row["example_1"]) == ("trouble", "dogs ran into trouble")
    [row] = json.loads(cli(*arguments, "--json", "--examples", 1).stdout)
    assert (row["log_dice"], row["examples"][0]["text"]) == (14, "dogs ran into trouble")
    assert json.loads(cli(*arguments, "--json", "--summary").stdout)["forms"] == [{"form": "ran", "count": 3}]
    assert "two words" in cli("compare", news_store.path, "run").stderr


@pytest.mark.parametrize("width", [20, 40, 80, 200])
@pytest.mark.parametrize("command", ["sketch run", "sketch run --examples 1", "compare run --source news"])
def test_terminal_output_fits_the_width(news_store, cli, monkeypatch, width, command):
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    name, *arguments = command.split()
    output = cli(name, news_store.path, *arguments).stdout
    assert "VERB" in output and "into X" in output and "dog" in output
    assert max(map(measure_text, output.splitlines())) <= width
