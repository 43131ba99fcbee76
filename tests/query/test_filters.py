"""Typed metadata from each reader, and the conditions on it in every query and interface."""

import datetime
import html
import json
import operator
import random
import re
from collections import Counter
from pathlib import Path

import pytest

import hdstore
from hdstore.metadata import format_condition, parse_conditions
from tests.server.corpus import run_site

CASES = Path(__file__).parents[1] / "data" / "metadata-cases"
VALUES = {
    "year": [1999, "1999", 1999.0, "2005", 2010, "1e3", -350],
    "date": ["1999-04-03", "2005-01-01", "2005-12-31", "2012-11-30"],
    "genre": ["news", "News", "a..b", "1..2", '"quoted"', " padded"],
    "tags": [["food"], ["food", "river"], [], ["river", 7]],
    "is_draft": [True, False, "true"],
    "a<b!=c": ["x", "y"],
}
RANGE_OPERATORS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
TREE = "(S (NP (NN {})) (VP (VBZ eats) (NP (NN hay))))"


def interpret_value(value):
    if str(value).lower() in ("true", "false"):
        return str(value).lower()
    for convert in (float, datetime.date.fromisoformat):
        try:
            return convert(value)
        except ValueError:
            pass
    return value


def meets_condition(metadata, key, test):
    value = metadata.get(key, [])
    elements = list(map(interpret_value, value if isinstance(value, list) else [value]))
    ((name, operand), *_) = test.items()
    if name in RANGE_OPERATORS:
        return any(
            all(RANGE_OPERATORS[name](element, interpret_value(bound)) for name, bound in test.items())
            for element in elements
        )
    is_member = any(interpret_value(item) in elements for item in (operand if name.endswith("in") else [operand]))
    return is_member != (name in ("$ne", "$nin"))


def generate_condition(rng, key):
    operands = ["food", "river", "7"] if key == "tags" else VALUES[key]
    if key in ("year", "date") and rng.random() < 0.6:
        return {name: rng.choice(operands) for name in rng.sample(list(RANGE_OPERATORS), rng.choice([1, 2]))}
    name = rng.choice(["$eq", "$ne", "$in", "$nin"])
    return {name: rng.sample(operands, 2) if name.endswith("in") else rng.choice(operands)}


@pytest.fixture
def metadata_by_word(store):
    """Each document is one sentence with a word of its own."""
    rng = random.Random(0)
    by_word = {
        f"w{index}": {key: rng.choice(values) for key, values in VALUES.items() if rng.random() < 0.8}
        for index in range(60)
    }
    store.upsert_documents({"id": word, "trees": TREE.format(word), "metadata": item} for word, item in by_word.items())
    return by_word


@pytest.fixture
def values_store(store):
    store.import_files(CASES / "docs.conllu")
    store.import_metadata(CASES / "values.csv")
    return store


@pytest.mark.parametrize("seed", range(3))
def test_every_query_selects_the_documents_that_meet_the_conditions(store, metadata_by_word, seed):
    rng = random.Random(seed)
    for _ in range(25):
        where = {key: generate_condition(rng, key) for key in rng.sample(list(VALUES), rng.choice([1, 2]))}
        expected = {
            word
            for word, metadata in metadata_by_word.items()
            if all(meets_condition(metadata, key, test) for key, test in where.items())
        }
        assert {row.document for row in store.list_documents(where=where)} == expected, where
        assert {line.words[0] for line in store.sentences("eats", where=where)} == expected
        assert {line.words[0] for line in store.sentences("eats", where=where, outside=True)} == (
            metadata_by_word.keys() - expected
        )
        assert set(store.words("w*", where=where)) == expected
        assert store.count_matches('pattern { X [form="hay"] }', where=where) == len(expected)
        assert {row.sentence.document for row in store.search_sentences(TREE.format("w1"), 99, where)} == expected
        if 0 < len(expected) < len(metadata_by_word):
            assert {row.word for row in store.sketch("eats", 99, role="subject", where=where)} == expected
            assert {row.word for row in store.find_keywords(where)} == {"eats", "hay", *expected}


def test_the_notation_of_a_value_selects_that_value(store, metadata_by_word):
    for key in ("genre", "a<b!=c", "is_draft", "year"):
        for value in VALUES[key]:
            where = parse_conditions([format_condition(key, value)])
            expected = {word for word, item in metadata_by_word.items() if meets_condition(item, key, {"$eq": value})}
            assert {row.document for row in store.list_documents(where=where)} == expected != set()


def test_groups_by_typed_values_count_their_lines(store, metadata_by_word):
    for key in VALUES:
        groups = store.group_occurrences("eats", by=f"meta.{key}")
        assert sum(group.count for group in groups) == len(metadata_by_word)
        for group in groups:
            assert len(store.sentences("eats", group={f"meta.{key}": group.values[0]})) == group.count
    food_count = sum("food" in metadata.get("tags", ()) for metadata in metadata_by_word.values())
    assert store.count_matches("pattern { meta.tags = food }") == food_count


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("year=1999", "d1"),
        ("year>=2001", "d2 d3"),
        ("year=1945..2005", "d1 d2"),
        ("genre!=river", "d3 d4"),
        ("date<2010", "d1 d2"),
        ("date=2010-02..", "d3 d4"),
        ("shift<0", "d1"),
        ("Author name=Dale", "d4"),
    ],
)
def test_the_command_line_takes_ranges(values_store, cli, condition, expected):
    result = cli("documents", values_store.path, "--where", condition, "--json")
    assert [row["document"] for row in json.loads(result.stdout)] == expected.split()


def test_a_condition_that_cannot_match_says_why(values_store, cli):
    assert "close values: river" in cli("sentences", values_store.path, "eat", "--where", "genre=River").stderr
    stderr = cli("keywords", values_store.path, "--where", "genre=farm", "--where", "genre=trde").stderr
    assert "genre=trde; close values: trade" in stderr
    assert "such as 'NA'" in cli("documents", values_store.path, "--where", "year>2000").stderr
    assert "in that range" in cli("documents", values_store.path, "--where", "date>2050").stderr
    with pytest.raises(hdstore.ArgumentError, match="neither numbers nor ISO dates"):
        values_store.words(where={"genre": {"$gt": 1}})
    with pytest.raises(hdstore.ArgumentError, match=r"unknown operator '\$like'"):
        values_store.words(where={"genre": {"$like": "r"}})


def test_a_request_compares_metadata_as_a_filter_does(values_store):
    assert values_store.count_matches("pattern { meta.date > 2000 }") == 3
    assert values_store.count_matches('pattern { meta.date <= "2001-01-12" }') == 2
    assert values_store.count_matches("global { year = 1999 }") == 1
    with pytest.raises(hdstore.ArgumentError, match="such as '0,5', are neither numbers"):
        values_store.count_matches("pattern { meta.score > 1 }")
    for key in ("meta.Author name", 'meta."Author name"'):
        groups = values_store.group_matches("pattern { }", by=key)
        assert sorted(group.values[0] for group in groups) == ["Ash", "Birch", "Cedar", "Dale"]


def test_records_keep_their_ids_and_types(store, pipeline, tmp_path):
    path = tmp_path / "more.jsonl"
    path.write_text(json.dumps({"ID": 7, "text": "Owls hunt.", "ok": True, "authors": [{"name": "Ash"}], "x": None}))
    store.import_files([CASES / "records.jsonl", path], parse=pipeline)
    assert store.get_document("r2").metadata == {"id": "r2", "tags": ["food"], "meta.genre": "trade"}
    assert store.get_document(7).metadata == {"ID": 7, "ok": True, "authors": '[{"name": "Ash"}]'}
    for where, expected in (({"tags": "food"}, ["r1", "r2"]), ({"meta.genre": "trade"}, ["r2"]), ({"ok": True}, ["7"])):
        assert [row.document for row in store.list_documents(where=where)] == expected
    assert store.count_matches("pattern { meta.meta.genre = trade }") == len(store.get_document("r2").sentences)
    assert store.import_metadata(CASES / "record-ids.csv") == 2


def test_an_index_column_is_no_metadata(store, pipeline, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text(",Unnamed: 0,id,text\n0,0,a,Owls hunt.\n1,1,b,Mice hide.\n")
    store.import_files(path, parse=pipeline)
    assert store.get_document("b").metadata == {"id": "b"}


def test_the_elements_of_a_vertical_file_describe_their_sentences(store, tmp_path):
    store.import_files(CASES / "speakers.vrt")
    assert [line.text for line in store.sentences(where={"speaker": "A"})] == ["Otters eat fish."]
    assert [line.metadata.get("speaker") for line in store.sentences()] == ["A", "B", None]
    row = "1\tOwls\towl\tNOUN\t_\t_\t0\troot\t_\t_"
    path = tmp_path / "turns.vrt"
    path.write_text(
        f'<doc>\n<u id="4" who="A">\n<s>\n<name type="x">\n{row}\n</name>\n</s>\n<s>\n{row}\n</s>\n</doc>\n'
    )
    assert [sentence.metadata for sentence in hdstore.read(path)] == [{"u_id": "4", "who": "A"}] * 2


def test_a_comment_that_occurs_only_beside_newdoc_describes_the_document(store):
    store.import_files(CASES / "header-comments.conllu")
    assert Counter(line.metadata["author"] for line in store.sentences()) == {"Ash": 2, "Birch": 2}


def test_the_links_of_the_site_select_their_values(store, metadata_by_word):
    store.set_metadata(document="w1", metadata={"file": "caf\udce9.txt"})
    with run_site(store.path) as (_, client):
        page = client.get("/documents").text
        assert "caf\\xe9.txt" in page
        links = set(re.findall(r'href="(/documents\?where=[^"]*)"', page))
        assert len(links) > 20
        for link in map(html.unescape, links):
            response = client.get(link)
            assert response.status_code == 200 and "No documents" not in response.text, link
        assert "close values" in client.get("/documents?where=genre=nws").text
        assert client.get("/documents?where=genre").status_code in (400, 422)
        rows = client.get("/api/documents?where=year>=2005&where=year<2010").json()
        expected = [word for word, item in metadata_by_word.items() if item.get("year") == "2005"]
        assert [row["document"] for row in rows] == expected
        assert client.get("/api/document?id=w2").json()["metadata"] == metadata_by_word["w2"]
        facets = {row["value"]: row["documents"] for row in client.get("/api/metadata?key=tags").json()}
        assert facets["food"] == len(store.list_documents(where={"tags": "food"}))
        for url in (
            "/",
            "/subcorpus",
            "/sentence?id=3",
            "/word?word=hay&by=tags",
            "/concordance?word=hay&by=meta.tags",
        ):
            assert client.get(url).status_code == 200, url
