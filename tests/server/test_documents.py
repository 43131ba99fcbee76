"""Documents, typed metadata and the filter notation, in the site and the API."""

import html
import os
import re

import httpx
import pytest

import hdstore
from tests.server.corpus import format_clause, list_links, run_site

IDS = ["1..2", "a/b?c#d", "<i>", "007", "7", ' "x" ']
VALUES = {
    "version": ["1.1", "1.10", 1.1, "1..2", "=1", 1e-120],
    "a<b=c!": ["x", "x", " x", "x\ny", '"x"', ""],
    "date, first": [2005, "2005-03-01", "2005-03", "2005-03-01", 2005.0, 1999],
    "tags": [["river", "food"], ["food", "food"], "river, food", [], ["food", 3], "food"],
    "flag": [True, False, "True", True, 1, 0],
    "$file": [os.fsdecode(b"caf\xe9.txt"), "a", "a", "a", "<b>", "a"],
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    path = tmp_path_factory.mktemp("documents") / "store.hd"
    with hdstore.create(path, dim=64) as store:
        trees = format_clause("tame", "dogs", "chase", "cats")
        store.upsert_documents(
            {"id": id, "trees": trees, "metadata": {key: values[index] for key, values in VALUES.items()}}
            for index, id in enumerate(IDS)
        )
        store.upsert_documents({"id": "7", "trees": [format_clause("old", "owls", "hunt", "mice")] * 60}, "other")
        store.search_sentences(trees)
    with run_site(path) as (_, client):
        yield client


def list_ids(client, *conditions):
    return [row["document"] for row in client.get("/api/documents", params={"where": conditions}).json()]


def list_documents_in_page(response):
    assert response.status_code == 200
    return [text for url, text in list_links(response) if url.startswith("/document?")]


def test_the_api_accepts_the_filter_notation(client):
    assert list_ids(client, "tags=food", "version!=1.1") == ["7", ' "x" ']
    assert list_ids(client, "version=1.1") == IDS[:3]
    assert list_ids(client, "version==1.10") == [IDS[1]]
    assert list_ids(client, "date, first=..2004") == [IDS[5]]
    assert list_ids(client, "date, first>2005-02", "flag=true") == IDS[2:4]


def test_list_values_are_counted_by_element(client):
    rows = client.get("/api/metadata?key=tags").json()
    assert {row["value"]: row["documents"] for row in rows} == {"food": 4, "river": 1, "3": 1, "river, food": 1}


def test_the_link_of_a_value_selects_the_documents_that_show_that_link(client):
    rows = re.findall(r"<tr><td>.*?</tr>", client.get("/documents").text, re.DOTALL)
    ids_by_url = {}
    for row in rows:
        (_, id), *links = list_links(httpx.Response(200, text=row))
        for url in (url for url, _ in links if url.startswith("/documents?where")):
            ids_by_url.setdefault(url, []).append(id)
    assert len(ids_by_url) == 27
    for url, expected in ids_by_url.items():
        assert list_documents_in_page(client.get(url)) == expected, url


def test_a_facet_selects_as_many_tokens_as_it_shows(client):
    page = client.get("/subcorpus").text
    facets = re.findall(r'name="where" value="([^"]+)".*?number muted">(\d+)', page)
    assert len(facets) > 15
    for condition, token_count in facets:
        rows = client.get("/api/documents", params={"where": html.unescape(condition)}).json()
        assert sum(row["tokens"] for row in rows) == int(token_count), condition


@pytest.mark.parametrize("key", VALUES)
def test_a_count_in_the_spread_leads_to_that_many_lines(client, key):
    links = list_links(client.get("/word", params={"word": "chase", "by": key}))
    counts = {url: text for url, text in links if "by=meta" in url}
    assert sum(map(int, counts.values())) == len(IDS)
    for url, count in counts.items():
        assert f"<h2>{count} line" in client.get(url).text, url


def test_each_document_has_a_page_whose_links_work(client):
    urls = [url for url, _ in list_links(client.get("/documents?source=documents")) if url.startswith("/document?")]
    assert len(urls) == len(IDS)
    for url in urls:
        response = client.get(url)
        assert "<h2>1 sentence</h2>" in response.text and "<i>" not in response.text
        assert [link for link, _ in list_links(response) if client.get(link).status_code != 200] == []


def test_a_long_document_is_paged(client):
    assert "51–60 of 60" in client.get("/document?id=7&source=other&offset=50").text


def test_an_ambiguous_id_leads_to_its_documents(client):
    assert list_documents_in_page(client.get("/document?id=7", follow_redirects=True)) == ["7", "7"]
    assert client.get("/api/document?id=7").json()["error"]["code"] == "ambiguous_document"


@pytest.mark.parametrize("path", ["/document", "/api/document"])
def test_a_missing_or_invalid_id_is_a_client_error(client, path):
    assert [client.get(path + query).status_code for query in ("?id=8", "", "?id=%00")] == [404, 400, 400]


def test_the_api_returns_a_document_with_typed_metadata(client):
    document = client.get("/api/document", params={"id": IDS[0]}).json()
    assert (document["id"], document["text"]) == (IDS[0], "tame dogs chase cats")
    assert document["metadata"] == {key: values[0] for key, values in VALUES.items()} | {"$file": "caf\\xe9.txt"}


def test_a_concordance_line_shows_its_document(client):
    assert ">007 · documents:" in client.get("/concordance?word=chase").text
    assert client.get("/api/sentence?id=0").json()["document"] == IDS[0]
    assert list_documents_in_page(client.get("/sentence?id=0")) == [IDS[0]]


@pytest.mark.parametrize("url", ["/documents?", "/concordance?word=chase&", "/keywords?where=tags=river&"])
def test_an_unknown_value_is_named_with_the_close_ones(client, url):
    assert "no text has tags=Food; close values: food" in client.get(f"{url}where=tags=Food").text


def test_the_api_names_an_unknown_value_in_a_header(client):
    assert "close values: food" in client.get("/api/words?where=tags=Food").headers["x-notices"]


@pytest.mark.parametrize("path", ["/", "/documents", "/subcorpus", "/keywords", "/sentence?id=0", "/word?word=chase"])
@pytest.mark.parametrize("condition", ["tags", "=x", "flag>x", "$file>1", '"\\ud800"=="\\ud800"', 'tags=="\\u0000"'])
def test_an_invalid_condition_is_not_a_server_error(client, path, condition):
    assert client.get(client.base_url.join(path).copy_add_param("where", condition)).status_code < 500
