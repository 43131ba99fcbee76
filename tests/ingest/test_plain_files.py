"""Importing plain text without a parser, and metadata from file names."""

import io
import random

import pytest

import hdstore
from tests.readers.cases import TREE, format_case_id, make_gzip, make_zip
from tests.support.helpers import OWLS_CONLLU


@pytest.fixture
def write_files(tmp_path):
    def write_contents(contents):
        for name, content in contents.items():
            path = tmp_path / "corpus" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "corpus"

    return write_contents


def list_texts(store, **filters):
    return [sentence.text for sentence in store.sentences(**filters)]


def test_prose_records_and_streams_need_no_parser(store, write_files):
    files = {"a.txt": "One. Two.", "b.csv": "text,n\nThree.,1\n", "c.jsonl": '{"text": "Four."}\n'}
    store.import_files(write_files(files | {"README": "No.", "run.py": "print(1)", "d.xml": "<a><b/></a>"}))
    store.import_stream(io.BytesIO(b"Five.\n"), "feed")
    assert list_texts(store) == ["One.", "Two.", "Three.", "Four.", "Five."]
    assert {source.scheme for source in store.sources()} == {"linear"}


@pytest.mark.parametrize(
    "content", ["(S (NP (NN owl)) (VP (VBZ hunts)\n", "(S (NN a b))\n", OWLS_CONLLU.replace("\t0\t", "\t9\t")]
)
def test_a_malformed_tree_is_not_prose(content, store, write_files):
    directory = write_files({"a.txt": content})
    for path in (directory, directory / "a.txt"):
        with pytest.raises(hdstore.HdstoreError, match=r"line \d|not a treebank"):
            store.import_files(path)


def test_text_beside_trees_is_skipped_and_a_store_of_text_refuses_trees(store, write_files):
    directory = write_files({"a.txt": "Stray text.", "b.mrg": TREE})
    assert [entry.name for entry in store.import_files(directory).skipped] == [str(directory / "a.txt")]
    store.remove(directory)
    store.import_files(directory / "a.txt")
    with pytest.raises(hdstore.SourceError, match="the store has plain text"):
        store.import_files(directory / "b.mrg")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a" * 10**6, "exceeds the length limit"),
        (b"", "no sentences"),
        (random.Random(0).randbytes(10**4), "binary"),
        (b"\x7fELF\2\1\1" + bytes(100), "binary"),
        ("Совы летят.".encode("utf-16"), "utf-16"),
        ("Owls hunt.".encode("utf-16-le"), "utf-16"),
        ("Le café.".encode("latin-1"), "latin-1"),
    ],
    ids=format_case_id,
)
def test_a_file_that_is_not_text_gets_its_cause(content, message, store, write_files):
    with pytest.raises(hdstore.HdstoreError, match=message):
        store.import_files(write_files({"a.txt": content}) / "a.txt")


def test_a_long_line_is_divided(write_files):
    sentences = list(hdstore.read(write_files({"a.txt": "owls hunt mice " * 10**4})))
    assert sum(map(len, sentences)) == 3 * 10**4 and max(map(len, sentences)) <= 250


def test_a_text_file_can_be_unchanged_grow_and_be_replaced(store, write_files):
    directory = write_files({"a.txt": "One.\n"})
    store.import_files(directory)
    assert store.import_files(directory).added == []
    assert store.import_files(write_files({"a.txt": "One.\n\nTwo.\n"})).added[0].how == "grown"
    with pytest.raises(hdstore.SourceError, match="has changed"):
        store.import_files(write_files({"a.txt": "Three.\n"}))
    assert store.import_files(directory, replace=True).added[0].how == "replaced"
    assert list_texts(store) == ["Three."] and store.verify(deep=True).ok


def list_metadata(store):
    return [document.metadata for document in store.list_documents()]


def test_file_names_give_metadata_that_compares_as_numbers(store, write_files, cli):
    files = {"999-Ann.txt": "One.", "1945-de-Gaulle.txt.gz": make_gzip(b"Two."), "README": "No.", "n.csv": "a,b\n1,2\n"}
    arguments = "--metadata-from", "{year}-{speaker}.txt", "--metadata", "genre=speech"
    assert cli("import", store.path, write_files(files), *arguments).returncode == 0
    assert list_metadata(store)[0] == {"genre": "speech", "year": "1945", "speaker": "de-Gaulle"}
    assert list_texts(store, where={"year": {"$lt": 1000}}) == ["One."]
    assert list_texts(store, where={"year": 1945}) == ["Two."]


def test_a_pattern_can_have_directories_and_reaches_treebanks_in_archives(store, write_files):
    directory = write_files({"a.zip": make_zip([("news/2001-.mrg", TREE)]), "poems/1999-x-y.mrg": TREE})
    store.import_files(directory, metadata_from="{genre}/{year:d}-*.mrg")
    assert list_metadata(store) == [{"genre": "news", "year": 2001}, {"genre": "poems", "year": 1999}]


def test_a_pattern_applies_to_stored_files(store, write_files):
    directory = write_files({"1-a.txt": "One."})
    store.import_files(directory)
    store.import_files(directory, metadata_from="{number}-*")
    assert list_metadata(store) == [{"number": "1"}]


@pytest.mark.parametrize(
    "content", [{"z.txt": "Two."}, {"z.zip": make_zip([("2-b.txt", "Two."), ("z.txt", "Three.")])}]
)
def test_an_unmatched_file_is_named_before_anything_is_stored(content, store, write_files):
    with pytest.raises(hdstore.ArgumentError, match=r"/z\.txt does not match"):
        store.import_files(write_files({"1-a.txt": "One."} | content), metadata_from="{year}-{speaker}.txt")
    assert not store.sources()


@pytest.mark.parametrize(
    "pattern", ["", "*.txt", "{year", "{0}", "{a[b]}", "{year:qq}", "{document}.txt", "{genre}.txt"]
)
def test_an_invalid_pattern_is_refused(pattern, store, write_files):
    with pytest.raises(hdstore.ArgumentError) as caught:
        store.import_files(write_files({"a.txt": "One."}), metadata={"genre": "news"}, metadata_from=pattern)
    assert caught.value.code == "invalid_argument"


def test_a_pipe_has_no_file_name(store, cli):
    assert cli("import", store.path, "-", "--name", "feed", "--metadata-from", "{a}").returncode == 2
