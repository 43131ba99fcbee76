"""Plain searches, and the sorting, sampling, paging and streaming of their lines."""

import csv
import io
import json
import random

import pytest

import hdstore
from hdstore.budget import SHARES
from hdstore.query import paging
from hdstore.results.listing import LazyListing
from tests.support.helpers import DATA_DIRECTORY

INPUT_CASES = DATA_DIRECTORY / "input-cases"


def format_conllu(text):
    """Tokens are separated by "|" if there is one, and otherwise by spaces. Each is a form, or form/lemma."""
    tokens = [token.partition("/") for token in text.split("|" if "|" in text else " ")]
    rows = (
        f"{index + 1}\t{form}\t{lemma or form.lower()}\tX\t_\t_\t{index}\tdep\t_\t_\n"
        for index, (form, _, lemma) in enumerate(tokens)
    )
    return "".join(rows) + "\n"


def list_keywords(store, word, **options):
    return [line.word for line in store.sentences(word, **options)]


@pytest.fixture
def random_store(store):
    rng = random.Random(0)
    for genre in ("news", "fiction"):
        texts = [" ".join(rng.choices(["a", "b", "B", "c", "the"], k=rng.randint(1, 7))) for _ in range(40)]
        store.add(list(map(format_conllu, texts)), genre, metadata={"genre": genre})
    return store


@pytest.mark.parametrize(
    ("word", "options", "expected"),
    [
        ("give up", {}, ["Give up"]),
        (" give  up ", {"lemma": True}, ["Give up", "gave up"]),
        ("gave up", {"lemma": True}, ["Give up", "gave up"]),
        ("give * up", {}, ["give it up"]),
        ("g?ve", {}, ["Give", "gave", "give"]),
        ("z*", {}, []),
        ("New York", {}, ["New York", "New York"]),
        ("well-known", {}, ["well-known", "well - known"]),
        ("well-known", {"exact": True}, ["well-known"]),
        ("*-known", {}, ["well-known", "well - known"]),
        ("into", {}, ["into"]),
        ("?", {}, ["?"]),
        ("\\*", {}, ["*"]),
        ("york?", {}, ["York ?"]),
        ("can’t", {}, ["ca n't"]),
    ],
)
def test_phrase_finds_every_tokenization(store, word, options, expected):
    texts = ["Give up New York ?", "gave/give up well-known *", "give it up into in to ca n't", "New York|well|-|known"]
    store.add(list(map(format_conllu, texts)))
    assert list_keywords(store, word, **options) == expected


def test_phrase_does_not_cross_sentences_and_names_its_unknown_word(store):
    store.add([format_conllu("owls give"), format_conllu("up there")])
    assert store.sentences("give up") == []
    for word, unknown in (("owls Gove up", "Gove"), ("", ""), ("owls-x", "owls-x")):
        with pytest.raises(hdstore.UnknownWordError) as caught:
            store.sentences(word)
        assert caught.value.word == unknown
    with pytest.raises(hdstore.ArgumentError, match="at most 32 words"):
        store.sentences("up " * 33)


@pytest.mark.parametrize(
    ("name", "settings", "word", "expected"),
    [
        ("turkish_case", {}, "inek", ["İnek", "inek"]),
        ("turkish_case", {"language": "tr"}, "ırmak", ["Irmak", "ırmak"]),
        ("apostrophes", {}, "n't", ["n't", "n’t"]),
        ("apostrophes", {}, "don’t", ["don't", "don’t"]),
        ("multiword_spacing", {}, "du", ["du", "du"]),
        ("multiword_spacing", {}, "au bord du lac", ["au bord du lac"]),
        ("multiword_spacing", {}, "l'âne", ["L'âne"]),
        ("multiword_spacing", {}, "喝牛奶", ["喝牛奶"]),
        ("lemma_marks", {"lemmas": True}, "putosi", ["putosi"]),
        ("lemma_marks", {"lemmas": True}, "pudota", ["putosi"]),
        ("lemma_marks", {"lemmas": True}, "kahvikuppi", ["Kahvikuppi"]),
    ],
)
def test_search_finds_the_text_as_written(tmp_path, name, settings, word, expected):
    with hdstore.create(tmp_path / "s", 64, **settings) as store:
        store.import_files(INPUT_CASES / f"{name}.conllu")
        assert list_keywords(store, word) == expected


def test_line_quotes_the_text_as_written(store, cli):
    store.import_files(INPUT_CASES / "multiword_spacing.conllu")
    (line,) = store.sentences("au")
    assert (line.left, line.word, line.right, line.lemma, line.tag) == (
        "L'âne va",
        "au",
        "bord du lac.",
        "à le",
        "ADP DET",
    )
    assert "L'âne va «au» bord du lac.\n" in cli("sentences", store.path, "au", "--tree").stdout


def test_store_of_lemmas_searches_by_form_unless_asked(tmp_path):
    with hdstore.create(tmp_path / "s", 64, lemmas=True) as store:
        store.add([format_conllu("went/go home"), format_conllu("go homes/home")])
        assert (list_keywords(store, "went"), list_keywords(store, "go")) == (["went"], ["go"])
        assert list_keywords(store, "went", lemma=True) == list_keywords(store, "go", partner="home") == ["went", "go"]


@pytest.mark.parametrize("sort", ["left", "word", "right"])
def test_sort_orders_by_the_context(random_store, sort):
    def get_key(line):
        words = [word.lower() for word in line.words]
        return {
            "left": words[: line.position][::-1],
            "word": words[line.position :],
            "right": words[line.position + 2 :],
        }[sort]

    expected = sorted(random_store.sentences("* b"), key=get_key)
    assert len(expected) > 20 and random_store.sentences("* b", sort=sort) == expected
    page = random_store.sentences("* b", sort=sort, offset=5, limit=4)
    assert (page, page.total) == (expected[5:9], len(expected))


def test_sample_depends_only_on_its_seed(random_store):
    lines = random_store.sentences("the")
    sample = random_store.sentences("the", sample=10, seed=1)
    assert len(sample) == sample.total == 10 and sample == [line for line in lines if line in sample]
    assert sample == random_store.sentences("the", sample=10, seed=1) != random_store.sentences("the", sample=10)
    assert random_store.sentences("the", sample=10**6) == lines
    matches = random_store.find_matches("pattern { X [form=the] }", sample=10, seed=1)
    assert [(match.sentence_id, match.position) for match in matches] == [
        (line.sentence_id, line.position) for line in sample
    ]


def test_best_examples_are_paged_in_one_order(random_store):
    ranked = random_store.sentences("the", best=True)
    assert ranked != random_store.sentences("the") and set(ranked) == set(random_store.sentences("the"))
    assert random_store.sentences("the", best=True, offset=3, limit=4) == ranked[3:7]


def test_neighbors_stay_in_their_document(store):
    for text, source in (("a", "feed"), ("x", "other"), ("b " * 300 + "b", "feed"), ("c", "feed"), ("d", "feed")):
        store.add(format_conllu(text), source)
    store.add(format_conllu("e"), "feed", metadata={"genre": "news"})
    (line,) = store.sentences("c", context=2)
    assert ([sentence.words[0] for sentence in line.before], line.text_after) == (["a", "b"], "d")
    sentence = store.get_sentence(line.before[0].sentence_id, context=1)
    assert (sentence.text, sentence.before, len(sentence.after[0])) == ("a", (), 301)
    for id in (line.before[1].sentence_id + 1, 10**6):
        with pytest.raises(hdstore.ArgumentError, match="no sentence"):
            store.get_sentence(id)


def test_subcorpus_narrows_sentences_and_lines(random_store):
    fiction = [sentence for sentence in random_store.sentences() if sentence.source == "fiction"]
    assert random_store.sentences(where={"genre": "fiction"}) == fiction
    assert random_store.sentences(where={"genre": "fiction"}, offset=3, limit=2) == fiction[3:5]
    count = sum(sentence.words.count("the") for sentence in fiction)
    size = sum(map(len, fiction))
    assert len(random_store.sentences("the", where={"genre": "fiction"})) == count
    assert (("fiction",), count, count * 1e6 / size, size) in random_store.group_occurrences("the", "meta.genre")
    assert {row.values for row in random_store.group_occurrences("b", "form")} == {("b",), ("B",)}
    assert random_store.sentences("b", group={"form": "B"}) == [
        line for line in random_store.sentences("b") if line.word == "B"
    ]


def test_outside_searches_the_rest_of_the_store(random_store, cli):
    expected = random_store.sentences("the", source="news")
    assert random_store.sentences("the", where={"genre": "fiction"}, outside=True) == expected
    assert random_store.group_occurrences("the", "form", source="fiction", outside=True)[0].count == len(expected)
    result = cli("sentences", random_store.path, "the", "--source", "fiction", "--outside")
    assert len(result.stdout.splitlines()) == len(expected)
    with pytest.raises(hdstore.ArgumentError, match="outside needs a subcorpus"):
        random_store.sentences("the", outside=True)


def test_form_keeps_one_form_of_a_lemma(store):
    store.add([format_conllu(text) for text in ("saw/see", "Saw/see", "saw/saw", "sees/see")])
    assert [line.word for line in store.sentences("see", form="saw")] == ["saw", "Saw"]


def test_windows_do_not_change_the_lines(random_store, monkeypatch):
    expected = random_store.sentences("the *")
    monkeypatch.setitem(SHARES, "phrase_window", 1e-7)
    page = random_store.sentences("the *", offset=9, limit=9)
    assert (random_store.sentences("the *"), page, page.total) == (expected, expected[9:18], len(expected))


def test_default_result_is_a_list_that_outlives_the_store(random_store, monkeypatch):
    monkeypatch.setattr(paging, "_MAX_PAGE_ROWS", 5)
    lines = random_store.sentences("the")
    random_store.close()
    assert isinstance(lines, list) and len(lines) > 5 and {line.word for line in lines} == {"the"}


@pytest.mark.parametrize(
    "change",
    [lambda store: store.remove("news"), lambda store: store.set_metadata("news", {"genre": "x"}), hdstore.Store.close],
)
def test_lazy_result_survives_appends_and_refuses_other_changes(random_store, monkeypatch, change):
    expected = random_store.sentences("the", offset=2)
    monkeypatch.setattr(paging, "_MAX_PAGE_ROWS", 5)
    monkeypatch.setitem(SHARES, "eager_rows", 0)
    lines = random_store.sentences("the", offset=2)
    random_store.add(format_conllu("the"), "news")
    assert isinstance(lines, LazyListing) and (list(lines), lines.total) == (expected, expected.total)
    change(random_store)
    with pytest.raises(hdstore.StoreError):
        list(lines)


def test_command_streams_the_same_rows_in_each_format(random_store, cli, monkeypatch):
    monkeypatch.setattr(paging, "_MAX_PAGE_ROWS", 5)
    random_store.add("# source = web\n" + format_conllu("the end"), "last")
    lines = random_store.sentences("the")
    arguments = ("sentences", random_store.path, "the")
    expected = [f"{line.source}\t{line.line}\t{line.left}\tthe\t{line.right}" for line in lines]
    assert cli(*arguments).stdout.splitlines() == expected
    assert json.loads(cli(*arguments, "--json").stdout) == lines.records()
    rows = csv.DictReader(io.StringIO(cli(*arguments, "--csv").stdout.removeprefix("\ufeff")))
    assert [
        [row[key] for key in ("sentence_id", "position", "lemma", "tag", "genre", "meta_source")] for row in rows
    ] == [
        [
            str(line.sentence_id),
            str(line.position),
            "the",
            "X",
            *(line.metadata.get(key, "") for key in ("genre", "source")),
        ]
        for line in lines
    ]
