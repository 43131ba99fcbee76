"""The metadata of records, of the elements of vertical files, and of the comments beside `# newdoc`."""

import json

import pytest

import hdstore
from tests.readers.cases import format_row, read_content
from tests.support.helpers import DATA_DIRECTORY

METADATA_CASES = DATA_DIRECTORY / "metadata-cases"
ROW = format_row(1, 0)


def list_ids(store, where):
    return [row.document for row in store.list_documents(where)]


def test_imported_records_have_ids_lists_and_dotted_keys(store, pipeline):
    store.import_files(METADATA_CASES / "records.jsonl", parse=pipeline)
    assert store.get_document("r1").metadata == {"id": "r1", "tags": ["river", "food"], "meta.genre": "nature"}
    assert list_ids(store, {"tags": "food"}) == ["r1", "r2"]
    assert list_ids(store, {"meta.genre": "trade"}) == ["r2"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {"year": 1999, "score": 0.5, "ok": True, "zip": "007"},
            {"year": 1999, "score": 0.5, "ok": True, "zip": "007"},
        ),
        ({"count": 0, "ok": False, "note": "", "x": None, "y": float("nan")}, {"count": 0, "ok": False}),
        ({"a": {"b": {"c": 1}, "d": None, "": 2}, "e": {}}, {"a.b.c": 1}),
        ({"tags": ["a", 1, None, {"b": 2}, [3]]}, {"tags": ["a", 1, '{"b": 2}', "[3]"]}),
        ({"score": float("inf"), "note": "a\r\nb"}, {"score": "Infinity", "note": "a\nb"}),
        ({"ID": 7.0, "Unnamed: 0": 3, "__index_level_0__": 3}, {"ID": 7.0, "document": "7"}),
        ({"id": 0}, {"id": 0, "document": "0"}),
        ({"document": 12}, {"document": "12"}),
        ({"id": "c1", "document": "report.pdf"}, {"id": "c1", "record.document": "report.pdf", "document": "c1"}),
        ({"id": {"oid": "x"}}, {"id.oid": "x"}),
    ],
)
def test_json_fields_become_typed_metadata(fields, expected, pipeline, tmp_path):
    (sentence,) = read_content(tmp_path, json.dumps({"text": "Yes"} | fields) + "\n", "a.jsonl", parse=pipeline)
    assert repr(dict(sentence.document_metadata)) == repr(expected)


@pytest.mark.parametrize("fields", [{"a": {"b": "\0"}}, {"a": ["\ud800"]}, {"a": {"b": 1}, "a.b": 2}])
def test_invalid_metadata_is_an_error_at_its_line(fields, pipeline, tmp_path):
    content = '{"text": "Yes"}\n' + json.dumps({"text": "No"} | fields)
    with pytest.raises(hdstore.ParseError) as caught:
        read_content(tmp_path, content, "a.jsonl", parse=pipeline)
    assert caught.value.line == 2


@pytest.mark.parametrize("heading", ["", "Unnamed: 0", "Unnamed: 0.1", "...1"])
def test_an_index_column_is_not_a_key(heading, pipeline, tmp_path):
    (sentence,) = read_content(tmp_path, f"{heading},id,text,zip\n0,007,Yes,01\n", "a.csv", parse=pipeline)
    assert sentence.metadata == {"id": "007", "document": "007", "zip": "01"}


def test_a_paragraph_attribute_selects_its_sentences(store):
    store.import_files(METADATA_CASES / "speakers.vrt")
    assert [line.text for line in store.sentences(".", where={"speaker": "A"})] == ["Otters eat fish."]
    assert store.get_document("t1").metadata == {"title": "River", "year": "1999"}


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ('<p a="1"> | S | S | </p> | S', [{"a": "1"}, {"a": "1"}, {}]),
        ('<p a="1"> | R |  | R | </p> |  | R', [{"a": "1"}, {"a": "1"}, {}]),
        ('<p a="1"> | R |  | </p> | <p a="2"> | R', [{"a": "1"}, {"a": "2"}]),
        ('<p a="1" b="1"> | S | <p a="2"> | S', [{"a": "1", "b": "1"}, {"a": "2"}]),
        ('<div n="1"> | <div n="2"> | S | </div> | S', [{"n": "2", "div_n": "1"}, {"n": "1"}]),
        ('<p id="p1" n="1"> | <s n="2"> | R | </s>', [{"p_id": "p1", "p_n": "1", "n": "2"}]),
        ('<doc a="0"> | <u a="1"> | S | <doc> | S', [{"a": "0", "u_a": "1"}, {}]),
        ('<corpus xmlns="x" a="1"> | <doc> | S | </doc> | <doc> | S', [{"a": "1"}, {"a": "1"}]),
        ('<?xml version="1.0"?> | <pb n="3"/> | <s> | <name a="1"> | R | </name> | </s> | S', [{}, {}]),
    ],
)
def test_enclosing_elements_describe_a_sentence(layout, expected, tmp_path):
    """In `layout`, bars separate lines, R is a token's row, and S is an `<s>` element."""
    replacements = {"R": ROW, "S": f"<s>\n{ROW}</s>\n"}
    content = "".join(replacements.get(line, f"{line}\n") for line in layout.split(" | "))
    assert [sentence.metadata for sentence in read_content(tmp_path, content, "a.vrt")] == expected


def test_a_key_that_occurs_only_beside_newdoc_describes_the_document(store):
    store.import_files(METADATA_CASES / "header-comments.conllu")
    assert store.get_document("b").metadata == {"author": "Birch", "doc_title": "Market notes"}
    assert [line.words[0] for line in store.sentences(".", where={"author": "Ash"})] == ["Otters", "Herons"]


def test_a_key_that_varies_within_a_document_describes_the_sentence(store, tmp_path):
    (tmp_path / "a.conllu").write_text(f"# newdoc id = a\n# speaker = A\n{ROW}\n{ROW}\n# speaker = B\n{ROW}\n")
    store.import_files(tmp_path / "a.conllu")
    assert store.get_document("a").metadata == {}
    assert len(store.sentences("w", where={"speaker": "A"})) == 1
