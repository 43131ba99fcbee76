"""One document's text and metadata never reach another, and assigned metadata is never lost."""

import json
import os
import shutil

import pytest

import hdstore
from tests.support.helpers import OWLS_CONLLU
from tests.support.stored_bytes import find_stored_texts
from tests.support.trees import format_document, write_texts


def list_values(store, key):
    return [sentence.metadata.get(key) for sentence in store.sentences()]


def test_an_id_of_two_files_needs_a_source(store, tmp_path):
    paths = [write_texts(tmp_path / word, format_document(1, word)) for word in ("hunt", "sleep")]
    store.import_files(paths)
    for operation in (
        lambda: store.set_metadata("1", {"genre": "news"}),
        lambda: store.set_metadata(metadata={"genre": "news"}, document="1"),
        lambda: store.get_document("1"),
        lambda: store.delete_documents(["1"]),
        lambda: store.upsert_documents({"id": "1", "trees": OWLS_CONLLU}),
    ):
        with pytest.raises(hdstore.SourceError) as caught:
            operation()
        assert caught.value.code == "ambiguous_document"
    assert store.set_metadata({(paths[1], "1"): {"genre": "news"}}) == 1
    assert list_values(store, "genre") == [None, "news"]


@pytest.mark.parametrize(
    "comment", ["# speaker = {}", "# meta::author = {}", "# newdoc id = {}", "# sent_id = {}", "# {}"]
)
@pytest.mark.parametrize("method", ["import", "merge", "move"])
def test_an_anonymized_copy_keeps_nothing_of_the_original(comment, method, store, tmp_path):
    original, copy = (
        write_texts(tmp_path / name, comment.format(word), "\n", OWLS_CONLLU)
        for name, word in (("a", "Zelda"), ("b", "anon"))
    )
    store.import_files(original)
    if method == "move":
        original.unlink()
    if method == "merge":
        with hdstore.create(tmp_path / "other", store.dim) as other:
            other.import_files(copy)
            store.merge(other)
    else:
        store.import_files(copy)
    store.remove(original)
    store.compact()
    assert store.sentences()[0].comments == next(iter(hdstore.read(copy))).comments
    assert find_stored_texts(store.path, ["Zelda"]) == set()


def test_a_version_with_other_features_keeps_its_own(store, tmp_path):
    for name, features in (("v1", "Number=Sing"), ("v2", "Number=Plur")):
        store.import_files(write_texts(tmp_path / name, format_document("a", "hunt", features)))
    store.remove(tmp_path / "v1")
    assert [sentence.features[0] for sentence in store.sentences()] == [{"Number": "Plur"}]


@pytest.mark.parametrize("ids", [("a", "b"), ("a", "a"), (None, None)])
def test_files_with_one_text_and_other_metadata_stay_apart(ids, store, tmp_path):
    for id, year in zip(ids, (2020, 2021), strict=True):
        store.import_files(write_texts(tmp_path / str(year), format_document(id, "hunt")), metadata={"year": year})
    assert [row.metadata["year"] for row in store.list_documents()] == [2020, 2021]


@pytest.mark.parametrize("target", ["source", "document"])
def test_a_merge_keeps_the_values_that_either_store_assigned_to_a_shared_file(target, store, tmp_path):
    path = write_texts(tmp_path / "file", format_document("a", "hunt"))
    with hdstore.create(tmp_path / "other", store.dim) as other:
        for each, values in ((store, {"genre": "news"}), (other, {"year": 1999})):
            each.import_files(path)
            each.set_metadata(path if target == "source" else "a", values)
        store.merge(other)
        assert store.get_document("a").metadata == {"genre": "news", "year": 1999}
        other.set_metadata("a", {"genre": "fiction"})
        with pytest.raises(hdstore.SourceError, match="assigned metadata"):
            store.merge(other)
        store.merge(other, prefix="other/")
    assert list_values(store, "genre") == ["news", "fiction"]


@pytest.mark.parametrize(
    ("other_values", "expected_years"), [({"genre": "news"}, [1999, None]), ({"year": 2005}, [1999, None, 2005, None])]
)
def test_a_file_that_grows_to_equal_another_keeps_its_values(other_values, expected_years, store, tmp_path):
    texts = format_document("a", "hunt"), format_document("b", "sleep")
    short = write_texts(tmp_path / "short", texts[0])
    long = write_texts(tmp_path / "long", *texts)
    store.import_files(short)
    store.import_files(long)
    store.set_metadata({(short, "a"): {"year": 1999}, (long, "a"): other_values})
    store.import_files(write_texts(short, *texts))
    assert list_values(store, "year") == expected_years
    assert other_values.items() <= store.get_document("a", source=long).metadata.items()


def test_a_file_that_grows_to_equal_an_edited_one_keeps_its_documents(store, tmp_path):
    texts = format_document("a", "hunt"), format_document("b", "sleep")
    store.import_files([write_texts(tmp_path / "short", texts[0]), write_texts(tmp_path / "long", *texts)])
    store.delete_documents("a", source=tmp_path / "long")
    store.import_files(write_texts(tmp_path / "short", *texts))
    assert [row.document for row in store.list_documents(source=tmp_path / "short")] == ["a", "b"]


def test_a_file_that_starts_with_the_sentence_of_a_deleted_one_is_another_source(store, tmp_path):
    first = write_texts(tmp_path / "first", format_document("a", "hunt", author="Ann"))
    store.import_files(first, metadata={"year": 1999})
    first.unlink()
    store.import_files(write_texts(tmp_path / "second", format_document("b", "hunt"), OWLS_CONLLU))
    assert [store.get_document(id).metadata for id in "ab"] == [{"author": "Ann", "year": 1999}, {}]


@pytest.mark.parametrize("id", ["a", None])
def test_a_plain_sentence_does_not_join_a_document_with_metadata(id, store):
    store.add(format_document(id, "hunt", author="Ann"))
    store.add(OWLS_CONLLU)
    store.set_metadata(store.list_documents()[1].document, {"author": "Bob"})
    store.add(OWLS_CONLLU)
    assert list_values(store, "author") == ["Ann", "Bob", None]


@pytest.mark.parametrize("kind", ["feed", "named file"])
def test_removing_a_name_again_leaves_the_names_that_it_prefixes(kind, store, tmp_path):
    store.add(OWLS_CONLLU, "user/1")
    if kind == "feed":
        store.add(OWLS_CONLLU, "user/1/post/2")
    else:
        store.import_files(write_texts(tmp_path / "file", OWLS_CONLLU), name="user/1/post/2")
    store.remove("user/1")
    with pytest.raises(hdstore.SourceError):
        store.remove("user/1")
    assert [source.name for source in store.sources()] == ["user/1/post/2"]


@pytest.mark.parametrize("other_name", ["user/1/post/2", "old/user/1"])
@pytest.mark.parametrize("selection", [{"ids": "a"}, {"where": {"genre": "news"}}])
def test_deleting_from_an_emptied_feed_leaves_feeds_with_similar_names(selection, other_name, store):
    for name in ("user/1", other_name):
        store.add(format_document("a", "hunt", genre="news"), name)
    assert store.delete_documents(**selection, source="user/1") == 1
    with pytest.raises(hdstore.SourceError, match="user/1"):
        store.delete_documents(**selection, source="user/1")
    assert store.delete_documents(**selection, source="*user/*") == 1


def test_metadata_is_assigned_to_a_file_whose_name_is_not_utf8(store, tmp_path):
    path = write_texts(tmp_path / os.fsdecode(b"caf\xe9"), OWLS_CONLLU)
    store.import_files(path)
    assert store.set_metadata(path, {"genre": "news"}) == 1


def test_a_name_of_both_a_directory_and_a_document_is_ambiguous(store, tmp_path, monkeypatch):
    store.import_files(write_texts(tmp_path / "2020/file", format_document("a", "hunt")))
    store.add(format_document("2020", "sleep"))
    for directory in (tmp_path, store.path):
        monkeypatch.chdir(directory)
        with pytest.raises(hdstore.SourceError, match="ambiguous"):
            store.set_metadata("2020", {"genre": "news"})
    assert list_values(store, "genre") == [None, None]
    store.set_metadata(metadata={"genre": "news"}, document="2020")
    assert list_values(store, "genre") == [None, "news"]


def test_unsetting_a_key_of_a_sentence_hides_it(store, tmp_path):
    texts = [format_document(id, "hunt") + f"# speaker = Ann\n{OWLS_CONLLU}" for id in "ab"]
    store.import_files(write_texts(tmp_path / "file", *texts))
    assert len(store.sentences(where={"speaker": "Ann"})) == 2
    store.set_metadata("a", {"speaker": None})
    assert list_values(store, "speaker") == [None, None, None, "Ann"]
    assert [sentence.document for sentence in store.sentences(where={"speaker": "Ann"})] == ["b"]


def test_a_json_boolean_matches_a_python_boolean(store, pipeline, tmp_path):
    records = [{"text": "Owls hunt", "draft": draft} for draft in (True, False, 1)]
    path = write_texts(tmp_path / "records.jsonl", *(json.dumps(record) + "\n" for record in records))
    store.import_files(path, parse=pipeline)
    for value, expected_line in ((True, 1), (False, 2), ("true", 1), (1, 3)):
        assert [row.line for row in store.list_documents({"draft": value})] == [expected_line]


def test_a_value_from_a_file_name_that_is_not_utf8_is_valid_text(store):
    store.add(OWLS_CONLLU, metadata={"file": os.fsdecode(b"caf\xe9")})
    assert store.list_documents({"file": os.fsdecode(b"caf\xe9")})[0].metadata == {"file": "caf\\xe9"}


def test_a_corrected_value_in_a_file_replaces_the_one_that_was_read(store, tmp_path):
    path = write_texts(tmp_path / "file", format_document("a", "hunt", genre="nwes"))
    store.import_files(path)
    store.set_metadata("a", {"year": 1999})
    store.import_files(write_texts(path, format_document("a", "hunt", genre="news")))
    assert store.get_document("a").metadata == {"genre": "news", "year": 1999}


def test_an_equal_copy_is_an_alias(store, tmp_path):
    path = write_texts(tmp_path / "file", format_document("a", "hunt", genre="news"))
    store.import_files([path, shutil.copy(path, tmp_path / "copy")])
    assert [len(source.aliases) for source in store.sources()] == [1]
