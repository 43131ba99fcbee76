import csv
import io
import json

import numpy as np
import pytest

import hdstore
from hdstore.results.serialization import iter_json, to_json_value
from hdstore.server import api
from tests.server.corpus import OWLS_TREE, UNSAFE_GENRE, format_clause, run_site

OBJECTS = "pattern { V -[obj]-> N }"
GAP_TREE = format_clause("tame", "dog", "___", "barn")
NEWS = {"genre": "news"}
CASES = {
    "info": ({}, lambda store: store.info()),
    "sources": ({"offset": 1, "limit": 2}, lambda store: [*store.sources()][1:3]),
    "documents": ({"where": "genre=news"}, lambda store: store.list_documents(NEWS)),
    "sketch": ({"word": "dog", "source": "texts"}, lambda store: store.sketch("dog", source="texts")),
    "headword": ({"word": "dog", "by": "genre"}, lambda store: store.sketch("dog", by="genre").headword),
    "spread": ({"word": "dog"}, lambda store: store.sketch("dog").headword.spread.parts),
    "compare": ({"a": "dog", "where_b": "genre=news"}, lambda store: store.compare("dog", where_b=NEWS)),
    "sentences": ({"word": "do*", "sort": "left"}, lambda store: store.sentences("do*", sort="left", limit=100)),
    "group-occurrences": ({"word": "do*", "by": "form"}, lambda store: store.group_occurrences("do*", "form")),
    "grep": ({"request": OBJECTS, "sample": 5}, lambda store: store.find_matches(OBJECTS, sample=5)),
    "count": ({"request": OBJECTS, "by": "N.form"}, lambda store: store.group_matches(OBJECTS, "N.form")),
    "words": ({"tag": "VERB"}, lambda store: store.words(tag="VERB", counts=True)),
    "completions": ({"prefix": "*"}, lambda store: store.complete_word("*")),
    "tags": ({"where": "genre=news"}, lambda store: store.tags(where=NEWS)),
    "paths": ({"pattern": "1*"}, lambda store: store.paths("1*")),
    "keywords": ({"where": "genre=news"}, lambda store: store.find_keywords(NEWS)),
    "analogy": ({"a": "dog", "b": "dogs", "c": "cat"}, lambda store: store.analogy("dog", "dogs", "cat")),
    "similar": ({"word": ["dog", "cat"], "why": True}, lambda store: store.similar(["dog", "cat"], why=True)),
    "vectors": ({"word": ["dog", "a/b"]}, lambda store: store[["dog", "a/b"]]),
    "similarity": (
        {"a": "dog", "b": "cat"},
        lambda store: {"a": "dog", "b": "cat", "similarity": store.similarity("dog", "cat")},
    ),
    "model-vector": ({"name": "dog"}, lambda store: store.memory_vector("dog")),
    "probe": ({"word": "dog", "tag": "ADJ", "path": "0:amod"}, lambda store: store.probe("dog", "ADJ", "0:amod")),
    "contexts": ({"word": "dog", "limit": 3}, lambda store: store.contexts("dog", limit=3)),
    "encode": ({"tree": OWLS_TREE}, lambda store: store.encode(OWLS_TREE)),
    "encode-sentence": ({"tree": GAP_TREE}, lambda store: store.encode_sentence(GAP_TREE)),
    "search-sentences": ({"tree": GAP_TREE, "k": 3}, lambda store: store.search_sentences(GAP_TREE, 3)),
    "fill": ({"tree": GAP_TREE}, lambda store: store.fill(GAP_TREE)),
}


def call_api(client, name, parameters):
    if "tree" in parameters or "vector" in parameters:
        return client.post(f"/api/{name}", json=parameters)
    return client.get(f"/api/{name}", params=parameters)


def read_csv(response):
    assert response.headers["content-disposition"].startswith("attachment")
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


@pytest.mark.parametrize("name", CASES)
def test_an_endpoint_returns_the_result_of_the_store(name, client, store):
    parameters, query = CASES[name]
    result = query(store)
    texts = call_api(client, name, parameters).text, "".join(iter_json(result))
    actual, expected = (json.loads(text, parse_float=lambda number: round(float(number), 4)) for text in texts)
    if name == "info":
        actual["bytes"] = expected["bytes"]  # the WAL and the caches may grow between the two calls
    assert actual == expected and expected
    if f"/api/{name}.csv" in client.get("/api/openapi.json").json()["paths"]:
        assert len(read_csv(call_api(client, f"{name}.csv", parameters))) == len(result)


@pytest.mark.parametrize(("name", "arguments"), [("sketch", ["dog"]), ("similar", ["dog"]), ("sentences", ["dog"])])
def test_json_equals_that_of_the_command_line(name, arguments, client, store_path, cli):
    expected = json.loads(cli(name, store_path, *arguments, "--json").stdout)
    assert client.get(f"/api/{name}", params={"word": arguments}).json() == expected


def test_vectors_lead_back_to_their_words_and_sentences(client):
    (vector,) = client.get("/api/vectors", params={"word": "dog"}).json()
    assert call_api(client, "search-words", {"vector": vector}).json()["answers"][0]["word"] == "dog"
    symbol = client.get("/api/model-vector", params={"name": "cat", "kind": "environment"}).json()
    assert call_api(client, "cleanup", {"vector": symbol}).json()["answers"][0]["word"] == "cat"
    vector = call_api(client, "encode-sentence", {"tree": OWLS_TREE}).json()
    (row,) = call_api(client, "search-sentences", {"vector": vector, "k": 1}).json()
    sentence = client.get("/api/sentence", params={"id": row["sentence"]["sentence_id"]}).json()
    assert sentence["words"] == ["Owls", "hunt", "mice"] and sentence["tree"]["labels"][3] == "S"


def test_vectors_give_the_similarity_of_similar(client, store):
    answer = client.get("/api/similar", params={"word": "dog"}).json()["answers"][0]
    words = ["dog", answer["word"]]
    vectors = client.get("/api/vectors", params={"word": words}).json()
    assert np.dot(*vectors) == pytest.approx(answer["similarity"], abs=2e-3)
    lemma_vectors = client.get("/api/vectors", params={"word": words, "lemma": True}).json()
    assert np.allclose(lemma_vectors, store.get_vectors(words, lemma=True))


def test_link_headers_visit_every_row_once(client, store):
    url = "/api/sentences?word=%2A%3F&where=genre%3Dfiction&limit=150"
    rows = []
    while url:
        response = client.get(url)
        rows = rows + response.json()
        url = response.links.get("next", {}).get("url")
    assert rows == to_json_value(store.sentences("*?", where={"genre": "fiction"}))
    assert int(response.headers["x-total-count"]) == len(rows) == 400


def test_by_and_value_select_the_lines_of_one_group(client):
    group = client.get("/api/group-occurrences?word=do*&by=form").json()[0]
    response = client.get("/api/sentences", params={"word": "do*", "by": "form", "value": group["values"]})
    assert int(response.headers["x-total-count"]) == group["count"]
    assert {row["word"] for row in response.json()} == set(group["values"])


def test_metadata_has_the_size_of_each_part(client):
    rows = client.get("/api/metadata").json()
    tokens = {(row["key"], row["value"]): row["tokens"] for row in rows}
    assert tokens["genre", "news"] == 800 and tokens["source", "texts"] == 1200 and tokens["source", "phrases"] == 3


def test_csv_has_no_formula_and_a_column_for_each_metadata_key(client):
    row = read_csv(client.get("/api/sentences.csv", params={"word": "=1+1"}))[0]
    assert row["word"] == "'=1+1" and row["genre"] == UNSAFE_GENRE


@pytest.mark.parametrize(
    ("url", "status", "expected"),
    [
        ("sketch?word=dgo", 404, {"code": "unknown_word", "word": "dgo"}),
        ("sketch", 400, {"code": "invalid_argument", "parameter": "word"}),
        ("words?wehre=genre=news", 400, {"message": "wehre: unknown parameter"}),
        ("words?where=news", 400, {"code": "invalid_argument"}),
        ("words?where=gnere=news", 400, {"code": "unknown_metadata_key"}),
        ("words?limit=50001", 400, {"parameter": "limit"}),
        ("words?offset=-1", 400, {"parameter": "offset"}),
        ("similar?word=dog&k=1001", 400, {"parameter": "k"}),
        ("similar?word=dog&k=51&why=true", 400, {"message": "with why, k must be at most 50, not 51"}),
        ("sketch?word=dog&k=21&examples=1", 400, {"message": "with examples, k must be at most 20, not 21"}),
        ("compare?a=dog&b=cat&k=334", 400, {"parameter": "k"}),
        ("grep?request=pattern{}&timeout=999", 400, {"message": "timeout: unknown parameter"}),
        ("similar?word=mice", 422, {"code": "too_little_text"}),
        ("grep?request=pattern{V[upos;}", 400, {"code": "request_syntax", "line": 1, "column": 15}),
        ("sentences?word=dog&by=form", 400, {"code": "invalid_argument"}),
        ("sentences?word=dog&limit=50000&context=1", 400, {"code": "invalid_argument"}),
        ("sentence?id=1", 404, {"code": "unknown_sentence"}),
        ("sentence?id=0&line=999", 404, {"code": "unknown_sentence"}),
        ("fill", 405, {"code": "method_not_allowed"}),
        ("import", 404, {"code": "not_found"}),
    ],
)
def test_an_error_has_a_code_and_a_status(url, status, expected, client):
    response = client.get(f"/api/{url}")
    assert response.status_code == status and response.json()["error"].items() >= expected.items()


@pytest.mark.parametrize("body", [b"{", b"[]", b"\xff", b'{"vector": [NaN]}', b'{"vector": [1]}', b'{"vector": []}'])
def test_a_malformed_body_is_a_client_error(body, client):
    response = client.post("/api/search-words", content=body, headers={"content-type": "application/json"})
    assert response.status_code == 400 and response.json()["error"]["code"] in ("invalid_argument", "wrong_dimensions")


def test_a_notice_is_an_ascii_header(client):
    response = client.get("/api/count", params={"request": 'pattern { V [upos="VERBé"] }'})
    assert response.headers["x-notices"].isascii() and "VERBé" in json.loads(response.headers["x-notices"])[0]


def test_a_response_past_the_size_limit_is_refused(client, monkeypatch):
    monkeypatch.setattr(api, "MAX_RESPONSE_BYTES", 1000)
    assert client.get("/api/sentences?word=dog").json()["error"]["code"] == "result_too_large"


def test_the_server_sees_new_commits(copied_path):
    with run_site(copied_path) as (_, client), hdstore.open(copied_path) as writer:
        assert client.get("/word?word=zebra").status_code == 404
        writer.add([format_clause("tame", "zebra", "grazed", "field")], "more", mix=True)
        assert client.get("/word?word=zebra&source=more").status_code == 200
        writer.remove("more")
        assert client.get("/word?word=zebra").status_code == 404
