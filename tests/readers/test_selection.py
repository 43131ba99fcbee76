"""Which files are read, skipped or refused."""

import pytest

import hdstore
from tests.readers.cases import INPUT_CASES, TREE, format_case_id, format_row, read_content

UNSUPPORTED = [
    ((INPUT_CASES / "tiger_style.xml").read_text(), "TIGER-XML"),
    ((INPUT_CASES / "negra_style.export").read_text(), "NEGRA"),
    ("%% word lemma\n#BOS 1\n1990\t--\tCARD\t--\tNK\t500\n#EOS 1\n", "NEGRA"),
    ('<?xml version="1.0"?>\n<alpino_ds><node word="a"/><sentence>a</sentence></alpino_ds>\n', "Alpino"),
    ("<TEI>\n<p>\nSome prose, in a paragraph.\n</p>\n</TEI>\n", "TEI"),
    ('<corpus><s><w pos="NN">Owls</w></s></corpus>\n', "XML"),
    ('<doc id="a">\n<s>\nOwls\tNNS\towl\nhunt\tVBP\thunt\n</s>\n</doc>\n', "vertical"),
    ('<doc id="a">\n<s>\nOwls\nhunt\n</s>\n</doc>\n', "vertical"),
    ("Owls\tNNS\nhunt\tVBP\n\nBees\tNNS\n", "vertical"),
    ("Owls NNS B-NP\nhunt VBP B-VP\n. . O\n", "vertical"),
    ("-DOCSTART- -X- -X- O\n\nOwls NNS B-NP O\n", "CoNLL-2003"),
    ("\tThe/at owls/nns hunt/vb mice/nns ./.\n", "tagged text"),
    ("nsubj(hunt-2, Owls-1)\nroot(ROOT-0, hunt-2)\n", "Stanford"),
]


@pytest.mark.parametrize(("content", "format"), UNSUPPORTED, ids=[format for _, format in UNSUPPORTED])
@pytest.mark.parametrize("parse", [None, "any_pipeline"])
def test_other_annotated_formats_are_refused_by_name(content, format, parse, tmp_path):
    with pytest.raises(hdstore.ParseError, match=format) as caught:
        read_content(tmp_path, content, parse=parse)
    assert caught.value.code == "unsupported_format"
    (tmp_path / "trees.mrg").write_bytes(TREE)
    assert [sentence.text for sentence in hdstore.read(tmp_path, parse=parse)] == ["owls"]


def test_unreleased_data_is_read_only_if_it_is_named():
    assert len(list(hdstore.read(INPUT_CASES / "ud_repo"))) == 3
    assert len(list(hdstore.read(INPUT_CASES / "ud_repo" / "not-to-release"))) == 3


@pytest.mark.parametrize("name", ["tally.lisp", "tally", "tally.txt", "init.el"])
def test_a_script_beside_a_treebank_is_skipped(name, tmp_path):
    script = INPUT_CASES / "repo_with_script" / "not-to-release" / "scripts" / "tally.lisp"
    (tmp_path / name).write_bytes(script.read_bytes())
    (tmp_path / "lowercase.txt").write_text("(s (np (n owls)) (vp (v hunt)))\n")
    assert [sentence.text for sentence in hdstore.read(tmp_path)] == ["owls hunt"]


def test_a_data_table_beside_a_treebank_is_skipped(tmp_path):
    (tmp_path / "counts.tsv").write_text("1\tthe\t5\t4\t3\t2\n2\tof\t4\t3\t2\t0\n")
    (tmp_path / "trees.tsv").write_text(format_row(1, 0))
    assert [sentence.text for sentence in hdstore.read(tmp_path)] == ["w"]


def test_withheld_text_is_refused(tmp_path):
    withheld = (INPUT_CASES / "withheld_text.conllu").read_text()
    for content in (withheld, withheld + format_row(1, 0, "_"), "(S (DT _) (NN ___))"):
        with pytest.raises(hdstore.ParseError, match="withheld"):
            read_content(tmp_path, content)
    content = f"{withheld}{format_row(1, 0, '____')}\n{format_row(1, 0)}"
    assert [sentence.text for sentence in read_content(tmp_path, content)] == ["____", "w"]


def test_switchboard_disfluency_markers_are_not_words(jit_mode, tmp_path):
    repair = r"(EDITED (RM (-DFL- \[)) (NP (PRP I)) (IP (-DFL- \+))) (NP (PRP I)) (RS (-DFL- \]))"
    content = f"( (CODE (SYM SpeakerA1) (. .)))\n( (S {repair} (VP (VBP see)) (-DFL- E_S)))\n"
    assert [sentence.words for sentence in read_content(tmp_path, content)] == [["I", "I", "see"]]


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("(S (NN café))\n".encode("latin-1"), "undecodable"),
        ("(S (NN café))\n".encode("utf-16-le"), "undecodable"),
        ("(S (NN café))\n".encode() * 3 + b"(S (NN caf\xe9))\n", "parse_error"),
    ],
    ids=format_case_id,
)
def test_another_encoding_is_advised_only_where_it_would_not_corrupt_other_lines(content, code, tmp_path):
    with pytest.raises(hdstore.ParseError) as caught:
        read_content(tmp_path, content)
    assert caught.value.code == code
