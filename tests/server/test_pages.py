"""The pages' HTML, read without a browser."""

import html
import itertools
import random
import re

import numpy as np
import pytest

import hdstore
from hdstore.server.figures import lay_out_map, lay_out_tree
from hdstore.server.text import estimate_width, get_direction
from tests.server.corpus import UNSAFE_GENRE, list_links, run_site
from tests.support.trees import generate_trees, write_trees

PAGES = [
    "/",
    "/api",
    "/sources",
    "/documents",
    "/subcorpus?target=/word%3Fword=dog",
    "/word?word=dog",
    "/word?word=dog&where=genre=news&by=genre",
    "/word?word=tame+dog",
    "/word?word=owls",
    "/senses?word=dog&k=3",
    "/changes",
    "/changes?where=genre=news&limit=3",
    "/sentences?text=tame+dogs",
    "/compare",
    "/compare?a=dog&b=cat",
    "/compare?a=dog&where=genre=news",
    "/compare?a=dog&where=genre=news&where_b=genre=fiction",
    "/analogy",
    *(f"/analogy?a=dog&b=tame&c=car&method={name}" for name in ("auto", "exact", "vector", "poster", "offset")),
    "/concordance",
    "/concordance?word=dog&sort=best&limit=3",
    "/concordance?word=dog&lemma=true&by=form,+meta.genre",
    "/concordance?word=dog&role=subject+of&by=form",
    "/grep",
    "/grep?request=pattern{V-[obj]->N}&limit=3",
    "/grep?request=pattern{V-[obj]->N}&by=N.lemma&source=texts",
    "/sentence?id=4&mark=0&mark=2:V&mark=99&mark=x",
    "/words?where=genre=fiction",
    "/words?lemma=true&tag=NOUN",
    "/keywords",
    "/keywords?where=genre=news&limit=5",
    "/keywords?where=genre=news&against=genre=fiction&limit=5",
]


@pytest.mark.parametrize("url", PAGES)
def test_a_page_of_a_store_with_both_schemes_is_served(url, client):
    assert client.get(url).status_code == 200


@pytest.mark.parametrize("word", ["dog", "tame dog", "dog + tame"])
def test_each_form_of_a_headword_leads_to_its_lines(word, client):
    page = client.get("/word", params={"word": word}).text
    chips = re.findall(r'href="(/concordance\?[^"]*form=[^"]*)"><bdi[^>]*>[^<]*</bdi> <small>(\d+)', page)
    assert chips
    for link, count in chips:
        assert f"<h2>{count} line" in client.get(html.unescape(link)).text


@pytest.mark.parametrize("url", ["/compare?a=dog&where=genre=news", "/keywords?where=genre=news"])
def test_counts_in_the_rest_of_the_store_are_links(url, client):
    assert any("outside=true" in link and text.isdecimal() for link, text in list_links(client.get(url)))


def test_a_collocate_of_side_b_leads_to_a_subcorpus_in_which_it_occurs(client):
    response = client.get("/compare", params={"a": "barn", "where": f"genre={UNSAFE_GENRE}"})
    urls = {url for url, _ in list_links(response) if url.startswith("/word?")}
    assert any("where=" not in url for url in urls)
    assert [url for url in urls if "No occurrences" in client.get(url).text] == []


def test_links_keep_the_subcorpus(client):
    response = client.get("/word", params={"word": "barn", "where": f"genre={UNSAFE_GENRE}"})
    links = [url for url, _ in list_links(response) if url.startswith(("/concordance", "/sentence", "/compare"))]
    assert len(links) > 10 and all("where=genre%3D%3Cb%3E" in url for url in links)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" dogs ", "/word?word=dogs"),
        ("*", "/word?word=%2A"),
        ("do*", "/concordance?word=do%2A"),
        ("tame dog", "/concordance?word=tame+dog"),
        ("dog + tame", "/word?word=dog+%2B+tame"),
        ("dog vs cat", "/compare?a=dog&b=cat"),
        ("dog : dogs :: cat : ?", "/analogy?a=dog&b=dogs&c=cat"),
        ("dog:dogs::cat", "/analogy?a=dog&b=dogs&c=cat"),
        ("pattern{}", "/grep?request=pattern%7B%7D"),
        ("", "/"),
    ],
)
def test_the_search_box_selects_a_page(text, expected, client):
    assert client.get("/search", params={"q": text}).headers["location"] == expected


@pytest.mark.parametrize(
    ("url", "status", "expected"),
    [
        ("/concordance?word=tame+dgo", 404, "word=tame+dog"),
        ("/concordance?word=dog+tame", 200, "No lines"),
        ("/word?word=car&where=genre=fiction", 200, "Without the subcorpus"),
        ("/word?word=%00%0A", 404, "does not occur"),
        ("/word", 400, "A value is required"),
        ("/words?offset=9999", 200, "Return to the first page"),
        ("/words?limit=501", 400, "at most 500"),
        ("/grep?request=pattern{V[upos=VREB]}", 200, 'class="notice"'),
        ("/grep?request=pattern{%0D%0AV[upos;}", 400, "V[upos<mark>;</mark>"),
        ("/sentence?id=1", 404, "no such sentence"),
        ("/subcorpus?target=//example.invalid", 200, 'action="/"'),
        ("/missing", 404, "no such page"),
    ],
)
def test_a_failed_or_empty_query_is_explained(url, status, expected, client):
    response = client.get(url)
    assert response.status_code == status and expected in response.text


def test_an_empty_store_has_no_server_error(tmp_path):
    hdstore.create(tmp_path / "empty.hd").close()
    with run_site(tmp_path / "empty.hd") as (_, client):
        assert "The store is empty" in client.get("/").text
        assert [url for url in PAGES if client.get(url).is_server_error] == []


@pytest.mark.parametrize("scheme", ["constituency", "dependency"])
def test_a_tree_figure_has_every_node_and_no_overlapping_tokens(scheme, tmp_path):
    write_trees(tmp_path / "trees", generate_trees(random.Random(0), 40, scheme))
    for sentence in hdstore.read(tmp_path / "trees"):
        last = len(sentence) - 1
        figure = lay_out_tree(sentence, {0: "A", last: "B"})
        assert len(figure.edges) == len(sentence.tree.parents)
        assert sum(edge.is_marked for edge in figure.edges) == sentence.tree.find_path(0, last).moves
        assert all(0 < edge.x < figure.width and 0 < edge.y < figure.height for edge in figure.edges)
        assert all(abs(a.x - b.x) > (a.width + b.width) / 2 for a, b in itertools.pairwise(figure.tokens))


def test_map_labels_do_not_overlap_even_for_equal_vectors():
    points = lay_out_map([f"word{index}" for index in range(13)], np.full((13, 4), 0.5)).points
    for a, b in itertools.combinations(points, 2):
        assert abs(a.label_y - b.label_y) >= 12.8 or abs(a.label_x - b.label_x) >= estimate_width("word0", 13) - 0.2


def test_direction_follows_the_majority_of_letters():
    assert [get_direction(text) for text in ("IBM קנתה חברה", "he said שלום", "123")] == ["rtl", "ltr", "ltr"]
