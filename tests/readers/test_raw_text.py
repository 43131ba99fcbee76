"""Raw text: prose, records and e-books."""

import json

import pytest
import spacy

import hdstore
from tests.readers.cases import INPUT_CASES, read_content


def join_text(sentences):
    """The untrained parser splits sentences anywhere, so tests compare the words or the unspaced text."""
    return " ".join(word for sentence in sentences for word in sentence.words)


def group_by_document(sentences):
    documents = {}
    for sentence in sentences:
        documents.setdefault(tuple(sentence.metadata.items()), []).append(sentence)
    return [(dict(metadata), join_text(group)) for metadata, group in documents.items()]


def test_each_line_can_be_one_sentence(pipeline):
    path = INPUT_CASES / "raw_one_per_line.txt"
    sentences = list(hdstore.read(path, parse=pipeline, sentence_per_line=True))
    assert [(sentence.line, sentence.text) for sentence in sentences] == list(
        enumerate(path.read_text().splitlines(), 1)
    )


def test_records_are_documents_with_their_fields_as_metadata(pipeline):
    assert group_by_document(hdstore.read(INPUT_CASES / "raw_records.jsonl", parse=pipeline)) == [
        ({"id": 1, "document": "1"}, "The café opens early . We like it ."),
        ({"id": 2, "document": "2"}, "The ferry left at noon ."),
    ]
    assert group_by_document(hdstore.read(INPUT_CASES / "raw_records.csv", parse=pipeline)) == [
        ({"id": "1", "document": "1", "date": "2021-03-04"}, "The ferry left at noon ."),
        ({"id": "2", "document": "2", "date": "2021-03-05"}, "Gulls followed it , screaming ."),
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'sep=;\r\nReviews;\r\nid;Body\r\n1;"Yes, it\r\nworks"\r\n;\r\n3;\r\n2;No\r\n'),
        ("a.csv", 'Version,2\n,id,body,note\n0,1,"Yes, it works"\n1,2,No\n'),
        ("a.tsv", "Body\tid\nYes, it works\t1\nNo\t2\n"),
        ("a.txt", 'body,id\n"Yes, it works",1\nNo,2\n'),
        ("a", '{"body": "Yes, it works", "id": 1, "x": null}\n\n{"body": null}\n{"id": "2", "body": "No"}'),
        ("a.json", json.dumps([{"id": 1, "body": "Yes, it works"}, {"id": 2, "body": "No"}], indent=1)),
    ],
)
def test_record_layouts_give_the_same_documents(name, content, pipeline, tmp_path):
    sentences = read_content(tmp_path, content, name, parse=pipeline, text_field="body")
    documents = group_by_document(sentences)
    assert [(metadata["document"], text) for metadata, text in documents] == [("1", "Yes , it works"), ("2", "No")]
    assert all(metadata.keys() == {"id", "document"} for metadata, _ in documents)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,body\n1,Yes\n", "line 2: the record has no field 'text'; its fields are 'id', 'body'"),
        ("a.jsonl", '{"text": "Yes"}\n{"text": \n', "line 2: not valid JSON"),
        ("a.jsonl", '{"text": "Yes"}\n[1]\n', "line 2: the record has no field"),
        ("a.jsonl", '{"text": ["Yes"]}\n', "line 1: 'text' is not a string"),
        ("a.jsonl", '{"text": "Yes \\ud83d"}\n', "line 1: .*surrogate"),
    ],
)
def test_a_malformed_record_is_refused(name, content, message, pipeline, tmp_path):
    with pytest.raises(hdstore.ParseError, match=message):
        read_content(tmp_path, content, name, parse=pipeline)


def test_a_directory_gives_its_prose_and_records_but_no_other_tables(pipeline, tmp_path):
    files = {"a.csv": "id,text\n1,one\n", "b.csv": "file,genre\nc.txt,news\n", "c.txt": "two\n", "README": "three\n"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert join_text(hdstore.read(tmp_path, parse=pipeline)) == "one two"


def test_an_ebook_loses_its_header_and_licence(pipeline):
    text = join_text(hdstore.read(INPUT_CASES / "raw_ebook.txt", parse=pipeline))
    assert text.startswith("The keeper was") and text.endswith("for the boats .")


def test_doc_elements_around_prose_are_documents(pipeline, tmp_path):
    content = '<doc id="1" title="Owl">\nOwls hunt.\n</doc>\n<doc id="2">\nBees dance.\n</doc>\n'
    assert group_by_document(read_content(tmp_path, content, parse=pipeline)) == [
        ({"document": "1", "title": "Owl"}, "Owls hunt ."),
        ({"document": "2"}, "Bees dance ."),
    ]


def test_ligatures_and_soft_hyphens_are_undone(pipeline):
    words = join_text(hdstore.read(INPUT_CASES / "raw_from_pdf.txt", parse=pipeline)).split()
    assert words.count("fish") == words.count("lighthouse") == 2


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("小猫喝牛\n奶，小狗\n  喝水", "小猫喝牛奶，小狗喝水"),
        ("light\xad\nhouse keeper", "lighthouse keeper"),
        ("고양이가\n우유를", "고양이가 우유를"),
        ("\tIt rained.\n\tWe left, in a hurry.", "It rained . We left , in a hurry ."),
    ],
)
def test_wrapped_lines_are_joined_as_the_script_requires(content, expected, pipeline, tmp_path):
    assert join_text(read_content(tmp_path, content, parse=pipeline)) == expected


def test_a_pipeline_that_fails_to_load_gives_spacys_reason(tmp_path):
    (tmp_path / "pipeline").mkdir()
    with pytest.raises(hdstore.ArgumentError, match=r"meta\.json") as caught:
        read_content(tmp_path, "Owls hunt.", parse=tmp_path / "pipeline")
    assert caught.value.code == "pipeline_error"


def test_cached_attribute_rules_give_the_annotations_of_spacy(pipeline, tmp_path):
    language = spacy.load(pipeline)
    ruler = language.add_pipe("attribute_ruler")
    ruler.add([[{"LOWER": {"IN": ["owls", "mice"]}}], [{"ORTH": "hunt"}, {"LOWER": "bees"}]], {"TAG": "A"}, index=-1)
    ruler.add([[{"ORTH": "Owls"}]], {"TAG": "B", "LEMMA": "owl"})
    ruler.add([[{"LOWER": "hunt"}, {"ORTH": "owls"}]], {"TAG": "C"})
    language.to_disk(tmp_path / "ruled")
    content = "Owls hunt mice\nhunt owls hunt bees\nbees hunt Owls\n"
    sentences = read_content(tmp_path, content, parse=tmp_path / "ruled", sentence_per_line=True)
    assert sentences == read_content(tmp_path, content, parse=language, sentence_per_line=True)
    tags = [row.split(b"\t")[3] for sentence in sentences for row in sentence.record.split(b"\n")]
    assert b"".join(tags) == b"B_ACA_A__B"
