"""Features, multiword tokens, the text as written, and document and sentence metadata."""

import pytest

import hdstore
from hdstore.readers import decoding
from hdstore.readers.objects import read_objects
from hdstore.readers.options import ErrorLog
from tests.readers.cases import INPUT_CASES, format_case_id, format_row, read_content

ROW = format_row(1, 0)


def test_text_has_multiword_tokens_and_the_written_spacing(jit_mode):
    sentences = list(hdstore.read(INPUT_CASES / "multiword_spacing.conllu"))
    assert [sentence.text for sentence in sentences] == [
        "L'âne va au bord du lac.",
        "Il mange du foin.",
        "小猫喝牛奶。",
    ]
    written = [sentences[0].text[start:end] for start, end in sentences[0].spans]
    assert written == ["L'", "âne", "va", "au", "au", "bord", "du", "du", "lac", "."]
    assert sentences[0].annotations.split(b"\n")[3:6] == [b"_\tau\t_\t_", b"_\t\t_\t_", b"_\t_\t_\t_"]


def test_annotations_and_comments_are_kept(jit_mode, tmp_path):
    comments = ["# speaker = A = B", "# a remark", "1-2\tdon't" + "\t_" * 7 + "\tSpaceAfter=No", "2.1\tx" + "\t_" * 8]
    words = [
        "1\tdo\tdo\tAUX\t_\tMood=Imp|VerbForm=Fin\t0\troot\t0:root\t_",
        "2\tn't\t_\tX\t_\t\t1\tx\t_\tGloss=a=b|Flag ",
    ]
    content = "\n".join([*comments[:3], *words, comments[3], format_row(3, 1, "!")])
    (sentence,) = read_content(tmp_path, content)
    assert sentence.text == "don't!"
    assert sentence.features == [{"Mood": "Imp", "VerbForm": "Fin"}, {}, {}]
    assert sentence.misc == [{}, {"Gloss": "a=b", "Flag": ""}, {}]
    assert sentence.annotations.startswith(b"Mood=Imp|VerbForm=Fin\tdon't\t0:root\t_\n")
    assert sentence.comments.decode().split("\n") == comments
    assert sentence.metadata == {"speaker": "A = B"}


def test_a_sentence_without_annotations_stores_none(jit_mode, tmp_path):
    (sentence,) = read_content(tmp_path, ROW + format_row(2, 1, "xy"))
    assert (sentence.annotations, sentence.comments, sentence.spans) == (b"", b"", [(0, 1), (2, 4)])
    assert sentence.features == sentence.misc == [{}, {}]


def test_declared_columns_give_annotations_in_any_order(jit_mode, tmp_path):
    rows = [
        "FORM MISC ID FEATS HEAD",
        "du\tSpaceAfter=No\t1-2\t_\t_",
        "de\t_\t1\tA=B\t0",
        "le\t_\t2\t_\t1",
        ".\t_\t3\t_\t1",
    ]
    (sentence,) = read_content(tmp_path, "# global.columns = " + "\n".join(rows))
    assert (sentence.text, sentence.features[0]) == ("du.", {"A": "B"})


@pytest.mark.parametrize("read_bytes", [5, 1 << 20])
@pytest.mark.parametrize(
    ("comments", "expected"),
    [
        (
            ["", "# newdoc id = a\n# meta::genre = news\n", "", "# newdoc\n"],
            [{}, *[{"document": "a", "genre": "news"}] * 2, {}],
        ),
        (["# meta::genre = news\n", ""], [{"genre": "news"}] * 2),
        (["# meta::x = 1\n\n# newdoc id = a\n", "#newdoc id=b\n"], [{"x": "1", "document": "a"}, {"document": "b"}]),
        (["# newdoc id = a\n\n# k = v\n\n", ""], [{"document": "a", "k": "v"}, {"document": "a"}]),
        (["# meta::k = document\n# k = sentence\n# j = 1\n", ""], [{"k": "document", "j": "1"}, {"k": "document"}]),
    ],
    ids=format_case_id,
)
def test_document_metadata_reaches_each_sentence(comments, expected, read_bytes, jit_mode, tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "READ_BYTES", read_bytes)
    sentences = read_content(tmp_path, "\n".join(comment + ROW for comment in comments))
    assert [sentence.metadata for sentence in sentences] == expected


def test_a_document_survives_the_loss_of_its_first_sentence():
    (batch,) = read_objects(f"{ROW}\n# newdoc id = b\n{format_row(1, 7)}\n{ROW}", "feed", error_log=ErrorLog(True))
    assert (len(batch), batch.documents) == (2, {1: {"document": "b"}})


def test_vertical_tags_become_metadata(jit_mode, tmp_path):
    sentences = list(hdstore.read(INPUT_CASES / "vertical_conllu.vert"))
    assert [(s.text, s.id, s.metadata["document"]) for s in sentences] == [
        ("Ducks dive", "1", "pond"),
        ("Geese honk", "2", "pond"),
    ]
    first = f"<doc title=\"A &amp; B\">\n<p>\n<s who='x'>\n{ROW}<g/>\n{format_row(2, 1)}</s>\n</p>\n</doc>\n"
    content = f'<?xml version="1.0"?>\n<text year=1900>\n{first}<doc id="2">\n<s>\n{ROW}</s>\n</doc>\n</text>\n'
    assert [(len(sentence), sentence.line, sentence.metadata) for sentence in read_content(tmp_path, content)] == [
        (2, 6, {"year": "1900", "title": "A & B", "who": "x"}),
        (1, 14, {"year": "1900", "document": "2"}),
    ]


def test_text_equals_the_text_comment_in_real_treebanks(corpora):
    for sentence in hdstore.read(corpora / "ud"):
        assert sentence.text.split() == sentence.metadata["text"].split()


@pytest.mark.parametrize(("start", "end"), [(-1, 0), (0, 2), (0.0, 1), (None, 1)])
def test_path_refuses_an_invalid_index(start, end, tmp_path):
    (sentence,) = read_content(tmp_path, "(S (NN a) (NN b))")
    with pytest.raises(hdstore.ArgumentError):
        sentence.path(start, end)
