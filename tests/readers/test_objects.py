"""NLTK trees, spaCy documents and raw text."""

import io
from dataclasses import replace

import nltk
import pytest
import spacy
from spacy.tokens import Doc

import hdstore
from hdstore.limits import MAX_BATCH_BYTES, MAX_DEPTH, MAX_TOKENS, MAX_WORD_BYTES
from hdstore.readers.members import ReadOptions, iter_members
from hdstore.readers.objects import read_objects, read_one_sentence
from tests.readers.cases import INPUT_CASES, format_case_id, format_row
from tests.support.helpers import OWLS_CONLLU, OWLS_TREE, get_fingerprint


def test_an_nltk_tree_is_its_brackets(store, tmp_path):
    store.add(
        [nltk.Tree.fromstring(OWLS_TREE), nltk.Tree("S", [nltk.Tree("-LRB-", ["("]), nltk.Tree("NN", ["New York"])])]
    )
    assert [sentence.words for sentence in store.sentences()] == [["Owls", "hunt", "mice"], ["(", "New York"]]
    with hdstore.create(tmp_path / "other", store.dim) as other:
        other.add(store.sentences())
        assert get_fingerprint(other) == get_fingerprint(store)


def test_spacy_docs_and_spans_lose_their_white_space(store, tmp_path):
    annotations = {
        "pos": ["NOUN", "SPACE", "VERB", "VERB"],
        "heads": [1, 2, 2, 3],
        "deps": ["nsubj", "dep", "ROOT", "ROOT"],
    }
    doc = Doc(spacy.blank("en").vocab, ["Owls", "\n", "hunt", "Run"], **annotations)
    store.add([doc, doc[:3]])
    assert [(row.words, row.heads) for row in store.sentences()] == [
        (["Owls", "hunt"], [2, 0]),
        (["Run"], [0]),
        (["Owls", "hunt"], [2, 0]),
    ]
    store.add(OWLS_CONLLU)
    assert store.contexts("owls") == [("hunt", "VERB", "1:nsubj", 3)]


@pytest.mark.parametrize(
    "thing", [5, [None], b"(S (NN a))", "Owls hunt mice.", spacy.blank("en")("Owls hunt")], ids=format_case_id
)
def test_other_things_are_refused(thing, store):
    with pytest.raises(hdstore.HdstoreError):
        store.add(thing)


def test_raw_text_is_parsed_and_its_model_recorded(store, pipeline, tmp_path, cli):
    book = tmp_path / "book.txt"
    book.write_text("Owls   hunt\nmice.\n\n\tBees gather pollen.\n")
    assert "spacy download" in cli("import", store.path, book, "--parse", "no_such_model").stderr
    assert cli("import", store.path, book, "--parse", pipeline).returncode == 0
    assert " ".join(sentence.text for sentence in store.sentences()) == "Owls hunt mice . Bees gather pollen ."
    assert store.sentences("bees")[0].line == 4
    assert store.sources()[0].parser == "en_pipeline 0.0.0"


def test_a_spacy_doc_keeps_its_morphology_and_spacing():
    annotations = {"heads": [1, 1, 1], "deps": ["nsubj", "ROOT", "punct"], "morphs": ["Number=Plur", "", ""]}
    doc = Doc(spacy.blank("en").vocab, ["Owls", "hunt", "."], [True, False, False], **annotations)
    sentence = read_one_sentence(doc, ReadOptions)
    assert (sentence.text, sentence.features) == ("Owls hunt.", [{"Number": "Plur"}, {}, {}])


def test_lines_increase_strictly_over_one_call():
    tree = "(S (NN a))"
    rows = format_row(1, 0) + "\n"
    sentence = read_one_sentence(tree, ReadOptions)
    objects = [rows * 2, rows, f"{tree} {tree}", replace(sentence, line=20), sentence, nltk.Tree.fromstring(tree)]
    assert [line for batch in read_objects(objects, "feed") for line in batch.lines] == [1, 3, 4, 5, 6, 20, 21, 22]


def test_sentences_keep_their_annotations_and_documents():
    sentences = [
        *hdstore.read(INPUT_CASES / "vertical_conllu.vert"),
        *hdstore.read(INPUT_CASES / "multiword_spacing.conllu"),
    ]
    (batch,) = read_objects(sentences, "feed")
    assert batch.documents == {0: {"document": "pond"}, 2: {}}
    assert [batch.get_sentence(index).text for index in range(len(batch))] == [sentence.text for sentence in sentences]


def make_dependency_record(*heads):
    return "\n".join(f"w\t_\tX\t_\tdep\t{head}" for head in heads).encode()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"record": make_dependency_record(2, 1)}, "cycle"),
        ({"record": make_dependency_record(0, 3)}, "beyond"),
        ({"record": make_dependency_record(0, -1)}, "six fields"),
        ({"record": make_dependency_record(*range(MAX_DEPTH + 1))}, "depth limit"),
        ({"record": make_dependency_record(*[0] * (MAX_TOKENS + 1))}, "tokens"),
        ({"record": b"w" * MAX_WORD_BYTES + make_dependency_record(0)}, "length limit"),
        ({"record": b""}, "six fields"),
        ({"record": "w\t_\tX\t_\tdep\t0"}, "UTF-8 bytes"),
        ({"record": b"\xff\t_\tX\t_\tdep\t0"}, "UTF-8 bytes"),
        ({"record": b"w\t_\tX\t_\t(S\t2", "scheme": "constituency"}, "one tree"),
        ({"scheme": "other"}, "scheme"),
        ({"line": None}, "line"),
        ({"id": "a\0"}, "id"),
        ({"annotations": b"_\t_\t_"}, "four fields"),
        ({"annotations": b"_\t\t_\t_"}, "multiword"),
        ({"annotations": b"_\t_\t_\t_\n_\t_\t_\t_"}, "2 lines for 1 tokens"),
        ({"comments": b"# a\n\n# b"}, "empty line"),
        ({"document_metadata": {"year": {1900}}}, "strings"),
    ],
    ids=format_case_id,
)
def test_an_invalid_sentence_object_is_refused(changes, cause):
    sentence = replace(hdstore.Sentence(make_dependency_record(0), "dependency"), **changes)
    with pytest.raises(hdstore.ParseError, match=cause):
        list(read_objects(sentence, "feed"))


@pytest.mark.parametrize("scheme", ["linear", "dependency"])
def test_plain_text_becomes_one_sentence(scheme, pipeline):
    text = "(Quietly) owls hunt. Bees dance."
    sentence = read_one_sentence(text, lambda: ReadOptions(parse=pipeline if scheme == "dependency" else None))
    assert (sentence.text, sentence.scheme) == (text, scheme)


def test_a_batch_of_large_sentences_ends_at_the_size_limit(tmp_path):
    rows = "".join(format_row(word_id, 0, "w" * 9000) for word_id in range(1, 301)) + "\n"
    assert len(rows) > MAX_BATCH_BYTES
    assert list(map(len, read_objects([rows] * 3, "feed"))) == [1, 1, 1]
    member = next(iter_members("a", io.BytesIO(rows.encode() * 5), ReadOptions()))
    assert list(map(len, member.iter_batches())) == [1] * 5
