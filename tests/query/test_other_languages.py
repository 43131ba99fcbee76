"""Separable verbs and case tables, in every query and front end. The sentences are model-written."""

import html
import json
import re

import pytest

import hdstore
from tests.server.corpus import run_site

ALL_ROWS = {"k": None, "roles": None, "min_count": 1}


def format_sentence(*rows):
    """A row is "form lemma UPOS XPOS FEATS head label"."""
    return "".join("\t".join([str(index), *row.split(), "_", "_\n"]) for index, row in enumerate(rows, 1)) + "\n"


def format_separated(form="ruft", lemma="rufen", prefix="an", xpos="PTKVZ", label="compound:prt", noun="Arzt"):
    return format_sentence(
        "Anna Anna PROPN _ _ 2 nsubj",
        f"{form} {lemma} VERB _ _ 0 root",
        f"{noun} {noun} NOUN _ _ 2 obj",
        f"{prefix} {prefix} ADP {xpos} _ 2 {label}",
    )


def format_simple(form, lemma, noun):
    return format_sentence(
        "Anna Anna PROPN _ _ 3 nsubj", f"{noun} {noun} NOUN _ _ 3 obj", f"{form} {lemma} VERB _ _ 0 root"
    )


GERMAN = [
    *[format_separated()] * 3,
    *[format_simple("anruft", "anrufen", "Arzt")] * 3,
    *[format_simple("ruft", "rufen", "Hilfe")] * 7,
    *[format_simple("besucht", "besuchen", "Arzt")] * 7,
]
RUSSIAN = [
    format_sentence(
        "пишет писать VERB _ _ 0 root",
        f"{instrument} {instrument[:-2]} NOUN _ Case=Ins 1 obl",
        "письмо письмо NOUN _ Case=Acc 1 obj",
        "брата брат NOUN _ Case=Gen 3 nmod",
    )
    for instrument in ("карандашом", "карандашом", "мелом")
]


@pytest.fixture(scope="module", params=[False, True], ids=["forms", "lemmas"])
def language_store(request, tmp_path_factory):
    with hdstore.create(tmp_path_factory.mktemp("languages") / "s.hd", 64, lemmas=request.param) as store:
        store.add(GERMAN, "german")
        store.add(RUSSIAN, "russian")
        yield store


def test_a_separable_verb_is_one_lexeme(language_store):
    counts = dict(language_store.words(lemma=True, counts=True))
    for lemma, count, noun in (("anrufen", 6, "arzt"), ("rufen", 7, "hilfe")):
        sketch = language_store.sketch(lemma, role="object")
        assert counts[lemma] == sketch.headword.frequency == len(language_store.sentences(lemma, lemma=True)) == count
        assert [(row.word, row.count) for row in sketch] == [(noun, count)]
        assert len(language_store.sentences(lemma, role="object", partner=noun)) == count
    assert [(row.word, row.count) for row in language_store.sketch("Arzt", role="object of", sort="count")] == [
        ("besuchen", 7),
        ("anrufen", 6),
    ]
    assert language_store.sketch("ruft").headword.alternatives == [("anrufen", "VERB", 6)]


def test_a_separable_verb_has_one_thesaurus_entry(language_store):
    """Neither its attached nor its separated tokens alone are frequent enough for a vector."""
    assert "anrufen" in [row.word for row in language_store.similar("besuchen")]
    assert language_store.similar("anruft").choices[0].lemma == "anrufen"


def test_requests_and_memory_vectors_keep_the_written_lemma(language_store):
    assert language_store.count_matches('pattern { V [lemma="rufen"] }') == 10
    assert len(language_store.sentences("ruft", exact=True)) == 10
    language_store.verify()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"xpos": "_"}, "anrufen"),
        ({"xpos": "_", "label": "compound@prt"}, "anrufen"),
        ({"xpos": "_", "label": "svp", "prefix": "wach"}, "wachrufen"),
        ({"label": "mark"}, "anrufen"),
        ({"lemma": "anrufen"}, "anrufen"),
        ({"lemma": "_"}, "anruft"),
        ({"form": "bürstet", "lemma": "bürsten", "prefix": "Ab"}, "abbürsten"),
        ({"form": "einigt", "lemma": "einigen", "prefix": "ein"}, "eineinigen"),
        ({"xpos": "PTKZU", "prefix": "zu"}, "rufen"),
        ({"form": "opens", "lemma": "open", "prefix": "up", "xpos": "RP"}, "open"),
        ({"form": "går", "lemma": "gå", "prefix": "an", "xpos": "_"}, "gå"),
    ],
)
def test_which_particles_are_joined(store, options, expected):
    store.add(format_separated(**options))
    assert store.words(lemma=True, tag="VERB") == [expected]


def test_joined_verbs_survive_later_commits_merge_and_compaction(store, tmp_path):
    store.add(GERMAN[:2], "first")
    store.add([*GERMAN[2:], format_separated(prefix="aus")], "second")
    store.remove("first")
    store.compact()
    with hdstore.create(tmp_path / "merged.hd", store.settings.dim) as merged:
        merged.add(format_separated(noun="Amt"), "own")
        merged.merge(store.path)
        merged.verify()
        expected = {"anrufen": 5, "ausrufen": 1, "rufen": 7, "besuchen": 7}
        assert dict(merged.words(lemma=True, tag="VERB", counts=True)) == expected


def test_a_stop_word_is_matched_as_written(tmp_path):
    with hdstore.create(tmp_path / "s.hd", 64, lemmas=True, stop_words=["anrufen"]) as store:
        store.add(format_separated())
        assert "rufen" in [row.word for row in store.contexts("Anna")]


def test_each_case_has_a_table_that_counts_its_lines(language_store):
    assert [table.role for table in language_store.sketch("писать").tables] == ["instrumental", "object"]
    assert [table.role for table in language_store.sketch("карандаш").tables] == ["instrumental of"]
    for word in ("писать", "карандаш", "письмо", "anrufen"):
        for row in language_store.sketch(word, **ALL_ROWS):
            assert len(language_store.sentences(word, role=row.role, partner=row.word)) == row.count


def test_frequent_obliques_without_a_case_have_a_table(store):
    store.add([format_sentence("okula okul NOUN _ _ 2 obl", "gitti git VERB _ _ 0 root")] * 3)
    store.add([format_sentence("Ali Ali PROPN _ _ 2 nsubj", "gitti git VERB _ _ 0 root")] * 3)
    assert [table.role for table in store.sketch("git").tables] == ["oblique", "subject"]


@pytest.mark.parametrize(
    ("word", "role", "partner", "count"), [("anrufen", "object", "arzt", 6), ("писать", "instrumental", "карандаш", 2)]
)
def test_the_command_line_and_the_site_give_the_same_counts(language_store, cli, word, role, partner, count):
    path = language_store.path
    rows = json.loads(cli("sketch", path, word, "--role", role, "--json").stdout)
    assert (rows[0]["word"], rows[0]["count"]) == (partner, count)
    assert len(cli("sentences", path, word, "--role", role, "--with", partner).stdout.splitlines()) == count
    with run_site(path) as (_, client):
        page = client.get("/word", params={"word": word}).text
        links = re.findall(r'href="(/concordance[^"]*role=[^"]*)">(\d+)', page)
        assert any(f"role={role}" in url for url, _ in links)
        for url, text in links:
            assert len(client.get(html.unescape(url).replace("/concordance", "/api/sentences")).json()) == int(text)
