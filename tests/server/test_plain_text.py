"""The site of a store of plain text."""

import html
import re

import pytest

import hdstore
from tests.query.test_plain_text import EDGE_REQUEST, SENTENCES
from tests.server.corpus import run_site


@pytest.fixture(scope="module", params=["en", None])
def client(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "site.hd"
    with hdstore.create(path, dim=64, language=request.param) as store:
        store.add(SENTENCES * 5, format="text")
        store.search_sentences("Owls hunt.")
    with run_site(path) as (_, client):
        yield client


@pytest.mark.parametrize(
    "url",
    [
        "/word?word=hunt",
        "/word?word=mice&window=1",
        "/word?word=give+up",
        "/word?word=hunt&partner=mice",
        "/compare?a=owls&b=foxes&window=5",
    ],
)
def test_every_count_leads_to_its_lines(url, client):
    counts = re.findall(r'href="(/concordance[^"]*)">(\d+)', client.get(url).text)
    assert any("role=right" in link for link, _ in counts)
    for link, count in counts:
        assert f"<h2>{count} line" in client.get(html.unescape(link)).text, link


@pytest.mark.parametrize("url", ["/", "/grep", "/compare", "/concordance"])
def test_the_examples_need_no_parse(url, client):
    links = re.findall(r'href="(/(?:search|grep|word|compare|concordance)\?[^"]*)"', client.get(url).text)
    assert links
    for link in links:
        assert client.get(html.unescape(link), follow_redirects=True).status_code == 200, link


def test_a_sentence_has_no_tree_and_no_heads(client):
    page = client.get("/sentence?id=0").text
    assert "plain text, so it has no tree" in page
    assert "<svg" not in page
    assert "<th>head</th>" not in page


def test_an_edge_gives_the_command_that_parses(client):
    response = client.get("/grep", params={"request": EDGE_REQUEST})
    assert response.status_code == 422
    assert "hdstore import STORE FILES --parse PIPELINE --replace" in response.text
    assert client.get("/api/count", params={"request": EDGE_REQUEST}).json()["error"]["code"] == "needs_parse"
