"""The pages on ambiguous spellings, multiword tokens, and lemmas that are no form."""

import html
import re

import pytest

import hdstore
from hdstore.server.endpoints import Endpoint
from hdstore.server.urls import format_url
from tests.query.test_other_languages import GERMAN
from tests.server.corpus import list_links, run_site


def format_sentence(subject, verb, noun):
    """Each argument is "form/lemma"."""
    rows = [(subject, "NOUN", 2, "nsubj"), (verb, "VERB", 0, "root"), (noun, "NOUN", 2, "obj")]
    return "".join(
        "\t".join([str(index), *word.split("/"), tag, "_", "_", str(head), relation, "_", "_\n"])
        for index, (word, tag, head, relation) in enumerate(rows, 1)
    )


MULTIWORD_SENTENCE = """1-2 gonna _ _ _ _ _ _ _ _
1 gon go VERB _ _ 0 root _ _
2 na to PART _ _ 3 mark _ _
3 hurt hurt VERB _ _ 1 xcomp _ _
""".replace(" ", "\t")
SENTENCES = [
    *[format_sentence("men/man", "wound/wind", "clocks/clock")] * 20,
    *[format_sentence("men/man", "turned/turn", "clocks/clock")] * 20,
    *[format_sentence("arrows/arrow", "wounded/wound", "deer/deer")] * 10,
    *[format_sentence("arrows/arrow", "hurt/hurt", "deer/deer")] * 10,
    *[format_sentence("nurses/nurse", "cleaned/clean", "wound/wound")] * 7,
    *[format_sentence("nurses/nurse", "cleaned/clean", "cuts/cut")] * 7,
    format_sentence("men/man", "turned/turned", "clocks/clock"),  # a lemmatizer's error
    MULTIWORD_SENTENCE,
]


@pytest.fixture(scope="module")
def lexeme_store_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("lexemes") / "site.hd"
    with hdstore.create(path, dim=512) as store:
        store.add(SENTENCES)
        store.reindex()
    return path


@pytest.fixture(scope="module")
def client(lexeme_store_path):
    with run_site(lexeme_store_path) as (_, client):
        yield client


def list_lexeme_chips(page):
    """Return (URL, lemma, tag, count) for each alternative."""
    chips = re.findall(r'href="([^"]*)"><bdi class="word">([^<]*)</bdi> ([A-Z]+) <small>(\d+)', page)
    return [(html.unescape(url), lemma, tag, int(count)) for url, lemma, tag, count in chips]


def test_each_alternative_leads_to_exactly_that_lexeme(client):
    chips = list_lexeme_chips(client.get("/word?word=wound").text)
    assert [chip[1:] for chip in chips] == [("wound", "VERB", 10), ("wound", "NOUN", 7)]
    for url, lemma, tag, count in chips:
        page = client.get(url).text
        assert f"<h1><bdi>{lemma}</bdi> <small>{tag}</small>" in page
        assert f">{count} occurrences<" in page


@pytest.mark.parametrize(
    "url", ["/word?word=wounded", "/compare?a=wounded&b=hurt", "/word?word=deer", "/words?lemma=true"]
)
def test_a_count_of_an_ambiguous_lemma_leads_to_its_lines(url, client):
    counts = re.findall(r'href="(/concordance[^"]*)">(\d+)', client.get(url).text)
    assert counts
    for link, count in counts:
        assert f"<h2>{count} line" in client.get(html.unescape(link)).text, link


def test_similar_words_are_those_of_the_lexeme_shown(client, monkeypatch):
    queries = {}
    run_query = Endpoint.run_query

    def record_query(endpoint, backend, query, **options):
        queries[endpoint.name] = query.model_dump(include={"word", "tag", "exact"})
        return run_query(endpoint, backend, query, **options)

    monkeypatch.setattr(Endpoint, "run_query", record_query)
    page = client.get("/word?word=wounded").text
    assert queries["similar"] == {"word": ("wound",), "tag": "VERB", "exact": True}
    answers = client.get("/api/similar?word=wound&tag=VERB&exact=true&k=12").json()["answers"]
    expected = [format_url("/word", {"word": row["word"], "tag": row.get("tag"), "exact": True}) for row in answers]
    urls = re.findall(r'<li[^>]*><a class="word" dir="auto" href="([^"]*)"', page)
    assert list(map(html.unescape, urls)) == expected != []


def test_a_lemma_concordance_names_its_lemma_and_links_to_the_alternatives(client):
    page = client.get("/concordance?word=turned&lemma=true").text
    assert 'is taken as the lemma</small><span><bdi class="word">turn</bdi>' in page
    assert "<h2>20 lines" in page
    ((url, *lexeme),) = list_lexeme_chips(page)
    assert lexeme == ["turned", "VERB", 1]
    assert "<h2>1 line<" in client.get(url).text


@pytest.mark.parametrize(("text", "expected"), [("gonna", "1 occurrence<"), ("arrow", "20 occurrences<")])
def test_the_search_box_finds_a_multiword_token_and_a_lemma_that_is_no_form(text, expected, client):
    assert expected in client.get("/search", params={"q": text}, follow_redirects=True).text


def test_a_token_leads_to_its_own_lexeme(tmp_path):
    with hdstore.create(tmp_path / "german.hd", dim=64) as store:
        store.add(GERMAN)
    with run_site(tmp_path / "german.hd") as (_, client):
        url = next(url for url, text in list_links(client.get("/sentence?id=0")) if text == "ruft")
        assert "<h1><bdi>anrufen</bdi> <small>VERB" in client.get(url).text


def test_the_group_of_a_separable_verb_opens_its_counted_lines(tmp_path):
    with hdstore.create(tmp_path / "german.hd", dim=64) as store:
        store.add(GERMAN)
    with run_site(tmp_path / "german.hd") as (_, client):
        links = list_links(client.get("/concordance?word=anrufen&lemma=true&by=lemma"))
        pages = [client.get(url).text for url, text in links if text == "3"]
    assert [page.count("<mark>") for page in pages] == [3, 3]
    assert sorted(page.count("<mark>ruft<") for page in pages) == [0, 3]
