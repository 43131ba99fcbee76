"""Assigned metadata, and its survival through changes of the store."""

import pytest

import hdstore
from tests.support.helpers import OWLS_CONLLU


def write_documents(path, ids):
    documents = (f"# newdoc id = {id}\n# meta::genre = news\n{OWLS_CONLLU.replace('hunt', id)}" for id in ids)
    path.write_text("".join(documents))
    return path


def list_values(store, key):
    return [document.metadata.get(key) for document in store.list_documents()]


@pytest.fixture
def path(store, tmp_path):
    """An imported file with the documents a and b, for which `year` is assigned, and `genre` for b alone."""
    path = write_documents(tmp_path / "documents.conllu", "ab")
    store.import_files(path, metadata={"year": 1999})
    assert store.set_metadata("b", {"genre": "fiction"}) == 1
    return path


def test_a_document_overrides_its_source_and_none_removes_a_key(store, path):
    assert (list_values(store, "genre"), list_values(store, "year")) == (["news", "fiction"], [1999] * 2)
    assert [sentence.metadata["genre"] for sentence in store.sentences()] == ["news", "fiction"]
    assert [row.document for row in store.list_documents({"genre": "fiction"})] == ["b"]
    store.set_metadata({"a": {"year": None}})
    assert list_values(store, "year") == [None, 1999]
    assert store.set_metadata(path, {"genre": "poetry"}) == 2
    assert list_values(store, "genre") == ["poetry"] * 2


def test_a_bulk_assignment_with_an_unknown_target_changes_nothing(store, path):
    with pytest.raises(hdstore.SourceError, match="missing"):
        store.set_metadata({"a": {"genre": "poetry"}, "missing": {"genre": "poetry"}})
    assert list_values(store, "genre") == ["news", "fiction"]


def test_metadata_survives_growth_replacement_and_a_move(store, path):
    store.import_files(write_documents(path, "abc"))
    assert list_values(store, "genre") == ["news", "fiction", "news"]
    store.import_files(write_documents(path, "bcd"), replace=True)
    assert list_values(store, "genre") == ["fiction", "news", "news"]
    store.import_files(path.rename(path.with_name("moved.conllu")))
    assert (list_values(store, "genre"), list_values(store, "year")) == (["fiction", "news", "news"], [1999] * 3)


def test_metadata_survives_compaction_backup_and_merge(store, path, tmp_path):
    expected = store.list_documents()
    store.compact()
    store.backup(tmp_path / "backup")
    with hdstore.open(tmp_path / "backup") as backup, hdstore.create(tmp_path / "merged", store.dim) as merged:
        merged.merge(store)
        assert store.list_documents() == backup.list_documents() == merged.list_documents() == expected


def test_importing_with_metadata_again_overrides_earlier_values(store, path):
    assert store.import_files(path, metadata={"year": 2001}).sentences == 0
    assert list_values(store, "year") == [2001] * 2
    store.set_metadata(path, {"year": 2005})
    store.import_files(path, metadata={"year": 2001})
    assert list_values(store, "year") == [2001] * 2


def test_each_add_with_metadata_is_a_document(store):
    for metadata in ({"speaker": "A"}, {"speaker": "A"}, {"speaker": "B"}, None, None):
        store.add(OWLS_CONLLU, metadata=metadata)
    assert [(row.metadata.get("speaker"), row.sentences) for row in store.list_documents()] == [
        ("A", 1),
        ("A", 1),
        ("B", 1),
        (None, 2),
    ]
