"""Text as tools write it: character references, `# text` lines, HTML, vertical files, SUD and `DocBin`."""

import io
import zlib

import pytest
import spacy
from spacy.tokens import Doc, DocBin

import hdstore
from hdstore.readers import doc_bins
from tests.readers.cases import TEXT_CASES, TREE, format_row, make_gzip, make_zip, read_content


def list_texts(sentences):
    return [sentence.text for sentence in sentences]


def test_a_vertical_file_has_its_character_references_decoded():
    sentence = list(hdstore.read(TEXT_CASES / "speakers.vrt"))[1]
    assert (sentence.words[0], sentence.lemmas[0]) == ("R&D", "r&d")


@pytest.mark.parametrize(
    ("form", "expected"),
    [("&lt;", "<"), ("&#39;s", "'s"), ("&amp;lt;", "&lt;"), ("a&#9;b", "a&#9;b"), ("R&D;", "R&D;"), ("&copy", "&copy")],
)
def test_only_complete_references_in_vertical_files_are_decoded(form, expected, tmp_path):
    row = format_row(1, 0, form)
    assert read_content(tmp_path, f"<s>\n{row}</s>\n")[0].words == [expected]
    assert read_content(tmp_path, row)[0].words == [form]


def test_the_text_comment_is_the_text_if_the_tokens_align_with_it(store):
    store.import_files(TEXT_CASES / "offsets.conllu")
    (sentence,) = store.sentences()
    assert sentence.text == "Otters don't bite, really."
    assert [sentence.text[start:end] for start, end in sentence.spans] == sentence.words


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("text=ab", "ab"),
        ("text = a  b ", "a  b"),
        ("text = a x b", "a b"),
        ("text = abc", "a b"),
        ("text_en = ab", "a b"),
    ],
)
def test_a_text_comment_is_used_only_if_it_aligns(comment, expected, tmp_path):
    content = f"# {comment}\n{format_row(1, 0, 'a')}2\tb\t_\tX\t_\t_\t1\tdep\t_\tLang=en\n"
    assert list_texts(read_content(tmp_path, content)) == [expected]


def test_a_multiword_token_aligns_as_written(tmp_path):
    rows = "1-2\tdel" + "\t_" * 8 + "\n" + format_row(1, 0, "de") + format_row(2, 1, "el") + format_row(3, 1, "!")
    (sentence,) = read_content(tmp_path, f"# text = del!\n{rows}")
    assert (sentence.text, sentence.spans) == ("del!", [(0, 3), (0, 3), (3, 4)])


@pytest.mark.parametrize("is_parsed", [False, True])
def test_decomposed_accents_are_normalized(is_parsed, store, pipeline):
    store.import_files(TEXT_CASES / "decomposed.jsonl", parse=pipeline if is_parsed else None)
    assert len(store.sentences("café")) == 2


def test_html_is_reported_and_can_be_stripped(cli, store):
    path = TEXT_CASES / "markup.csv"
    notice = cli("import", store.path, path).stderr
    assert "line 2" in notice and "--strip-html" in notice
    assert cli("import", store.path, path, "--strip-html", "--replace").stderr == ""
    assert list_texts(store.sentences()) == ["Good bread.", "The crust & the crumb are fine.", "It's cheap.", "NA"]


def test_html_in_a_stream_is_reported_and_comparisons_are_not(store, capsys):
    store.import_stream(io.BytesIO(b"If a < b & b > c; then R&D stops.\n"), "feed")
    assert "HTML" not in capsys.readouterr().err
    store.import_stream(io.BytesIO(b"Salt &amp; pepper.\n"), "feed")
    assert "HTML" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "<html><style>p {}</style>\n<p>Owls <b>hunt</b>\n<i\n>\nmice</i></p><p>Bees",
            [(2, "Owls hunt mice"), (5, "Bees")],
        ),
        ("one<br>two<br><br>three", [(1, "one two"), (1, "three")]),
        ("one<br>\ntwo\n\nthree", [(1, "one two"), (4, "three")]),
        ("a < b <![x]> c<!-- d\n --> &eacute;", [(1, "a < b c é")]),
    ],
)
def test_stripping_html_keeps_paragraphs_and_line_numbers(content, expected, tmp_path):
    sentences = read_content(tmp_path, content, "page.html", strip_html=True)
    assert [(sentence.line, sentence.text) for sentence in sentences] == expected


def test_a_vertical_file_with_other_columns_is_skipped_even_if_it_starts_with_a_number(store):
    report = store.import_files(TEXT_CASES / "release")
    ((name, reason),) = report.skipped
    assert name.endswith("sitting.vert") and "vertical" in reason and report.sentences == 2
    with pytest.raises(hdstore.ParseError, match="vertical"):
        store.import_files(TEXT_CASES / "release" / "sitting.vert")


def test_sud_gives_the_relations_of_content_words(store, cli, jit_mode):
    store.import_files(TEXT_CASES / "sud.conllu")
    rows = [line.split("\t") for line in cli("sketch", store.path, "eat", "--min-count", 1).stdout.splitlines()]
    assert {(row[0], row[2]) for row in rows} == {("subject", "otter"), ("object", "fish"), ("in X", "river")}


def format_tree(text):
    rows = (token.split("/") for token in text.split())
    return "".join(
        f"{index}\t{form}\t{form}\t{tag}\t_\t_\t{head}\t{label}\t_\t_\n"
        for index, (form, tag, head, label) in enumerate(rows, 1)
    )


@pytest.mark.parametrize(
    ("surface_tree", "universal_tree"),
    [
        (
            "fish/NOUN/2/subj@pass be/AUX/0/root eat/VERB/2/comp:aux@pass by/ADP/3/comp:obl@agent owl/NOUN/4/comp:obj",
            "fish/NOUN/3/nsubj:pass be/AUX/3/aux:pass eat/VERB/0/root by/ADP/5/case owl/NOUN/3/obl:agent",
        ),
        (
            "two/NUM/3/mod old/ADJ/3/mod otter/NOUN/4/subj be/AUX/0/root very/ADV/6/mod wet/ADJ/4/comp:pred",
            "two/NUM/3/nummod old/ADJ/3/amod otter/NOUN/6/nsubj be/AUX/6/cop very/ADV/6/advmod wet/ADJ/0/root",
        ),
        (
            "say/VERB/0/root that/SCONJ/1/comp:obj otter/NOUN/4/subj swim/VERB/2/comp:obj",
            "say/VERB/0/root that/SCONJ/4/mark otter/NOUN/4/nsubj swim/VERB/1/ccomp",
        ),
        (
            "want/VERB/0/root to/PART/1/comp:obj@x swim/VERB/2/comp:obj if/SCONJ/1/mod rain/VERB/4/comp:obj",
            "want/VERB/0/root to/PART/3/mark swim/VERB/1/xcomp if/SCONJ/5/mark rain/VERB/1/advcl",
        ),
        (
            "give/VERB/0/root her/PRON/1/comp:obl cup/NOUN/1/comp:obj of/ADP/3/udep tea/NOUN/4/comp:obj",
            "give/VERB/0/root her/PRON/1/iobj cup/NOUN/1/obj of/ADP/5/case tea/NOUN/3/nmod",
        ),
        (
            "ann/PROPN/2/comp:obj 's/PART/3/mod@poss cat/NOUN/0/root and/CCONJ/5/cc dog/NOUN/3/conj:coord",
            "ann/PROPN/3/nmod:poss 's/PART/1/case cat/NOUN/0/root and/CCONJ/5/cc dog/NOUN/3/conj",
        ),
    ],
)
def test_sud_and_ud_give_the_same_relations(surface_tree, universal_tree, store):
    store.add([format_tree(surface_tree), format_tree(universal_tree)])
    with store._read_corpus() as corpus:
        governors = corpus.read_column("governor", corpus.live_ranges).reshape(2, -1).tolist()
        relations = corpus.read_column("relation", corpus.live_ranges).reshape(2, -1).tolist()
    assert (governors[0], relations[0]) == (governors[1], relations[1])


def make_doc_bin(is_parsed=True):
    parse = {"heads": [2, 0, 2, 2, 4], "deps": ["nsubj", "dep", "ROOT", "punct", "ROOT"]} if is_parsed else {}
    words = ["Owls", "\n", "hunt", ".", "Yes"]
    doc = Doc(spacy.blank("en").vocab, words, [False, False, False, True, False], lemmas=["owl", *words[1:]], **parse)
    doc.user_data["key"] = "value"
    return DocBin(docs=[doc, Doc(doc.vocab), doc], store_user_data=True).to_bytes()


@pytest.mark.parametrize(
    ("name", "pack"),
    [("a.spacy", bytes), ("a", bytes), ("a.spacy.gz", make_gzip), ("a.zip", lambda data: make_zip([("a.bin", data)]))],
)
def test_a_doc_bin_is_read(name, pack, store, tmp_path):
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus" / name).write_bytes(pack(make_doc_bin()))
    (tmp_path / "corpus" / "notes.txt").write_text("Stray text.")
    store.import_files(tmp_path / "corpus")
    assert list_texts(store.sentences()) == ["Owls hunt.", "Yes"] * 2
    assert len(store.list_documents()) == 2 and store.sentences()[0].lemmas[0] == "owl"


def test_a_doc_bin_without_a_parse_is_refused_or_skipped(tmp_path):
    with pytest.raises(hdstore.FileError, match="without a dependency parse"):
        read_content(tmp_path, make_doc_bin(is_parsed=False), "a.spacy")
    (tmp_path / "b.mrg").write_bytes(TREE)
    assert list_texts(hdstore.read(tmp_path)) == ["owls"]


def test_a_damaged_or_oversized_doc_bin_is_named(tmp_path, monkeypatch):
    data = make_doc_bin()
    for content in (data[:-20], zlib.compress(b"\x81\xa7version\x01"), b"\xff" * 99):
        with pytest.raises(hdstore.FileError, match="DocBin is damaged"):
            read_content(tmp_path, content, "a.spacy")
    monkeypatch.setattr(doc_bins, "MAX_DOC_BIN_BYTES", 100)
    with pytest.raises(hdstore.FileError, match="exceeds the limit"):
        read_content(tmp_path, data, "a.spacy")
