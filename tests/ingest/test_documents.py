"""Upserts and deletions: commits, invalid records, ids, and documents of imported files."""

import pytest

import hdstore
from tests.support.helpers import OWLS_CONLLU, OWLS_TREE, get_fingerprint
from tests.support.trees import format_document, write_texts


def make_record(id, word="hunt", **metadata):
    return {"id": id, "trees": format_document(None, word), "metadata": metadata}


def get_commit_number(store):
    with store._database.read_snapshot() as snapshot:
        return snapshot.commit.number


def list_texts(store):
    return {row.document: store.get_document(row.document).text for row in store.list_documents()}


@pytest.fixture
def path(store, tmp_path):
    """An imported file with the documents a, b and c."""
    path = write_texts(tmp_path / "file.conllu", *(format_document(id, id * 2, genre="news") for id in "abc"))
    store.import_files(path)
    return path


def test_a_call_is_one_commit_whatever_its_size(store, monkeypatch):
    monkeypatch.setattr("hdstore.ingest.editor.get_batch_token_count", lambda resources: 200)
    monkeypatch.setattr("hdstore.ingest.documents._COMPARED_TOKENS", 100)
    first = get_commit_number(store)
    assert store.upsert_documents(make_record(id) for id in range(400)) == (400, 0, 0)
    records = (make_record(id, "sleep" if id % 2 else "hunt") for id in range(200, 600))
    assert store.upsert_documents(records) == (200, 100, 100)
    assert store.delete_documents(range(0, 600, 3)) == 200
    assert get_commit_number(store) == first + 3
    assert store.verify(deep=True).ok and store.info().sentences == 400


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ("text", "expected a mapping"),
        ({"trees": OWLS_CONLLU}, "id must be"),
        (make_record(""), "id must be"),
        (make_record(True), "id must be"),
        (make_record("a"), "also that of record 1"),
        ({"id": "c"}, "either text or trees"),
        ({"id": "c", "trees": []}, "no sentences"),
        ({"id": "c", "trees": "(S (NP"}, "line 1|:1"),
        ({"id": "c", "trees": OWLS_TREE}, "one scheme"),
        ({"id": "c", "trees": format_document("x", "hunt") + format_document("y", "hunt")}, "several documents"),
        (make_record("c") | {"metdata": {}}, "unknown field 'metdata'"),
        (make_record("c", year=object()), "'year' must be"),
        (make_record("c", document="d"), "differs"),
    ],
)
def test_an_invalid_record_rejects_the_call_by_position_and_cause(record, cause, store):
    store.upsert_documents(make_record("a"))
    commit_number = get_commit_number(store)
    with pytest.raises(hdstore.HdstoreError, match=f"record 3.*({cause})") as caught:
        store.upsert_documents([make_record("a", "sleep"), make_record("b"), record])
    assert (caught.value.code, caught.value.values["position"]) == ("invalid_record", 3)
    assert (list_texts(store), get_commit_number(store)) == ({"a": "Owls hunt"}, commit_number)


def test_an_unchanged_document_costs_no_encoding_and_no_commit(store, monkeypatch):
    records = [
        make_record("a", year=1999),
        {"id": "b", "trees": format_document("x", "hunt", author="Ann"), "metadata": {"author": "anon"}},
    ]
    store.upsert_documents(records)
    store.compact()
    commit_number = get_commit_number(store)
    monkeypatch.delattr("hdstore.ingest.editor.ContentEditor.add_contexts")
    assert store.upsert_documents(records) == (0, 0, 2)
    assert store.upsert_documents([]) == (0, 0, 0)
    assert store.delete_documents(["absent"]) == 0
    assert get_commit_number(store) == commit_number
    assert store.upsert_documents(make_record("a", year="1999")) == (0, 1, 0)
    assert store.get_document("a").metadata == {"year": "1999"}


def test_an_upsert_replaces_all_metadata(store):
    store.upsert_documents(make_record("a", year=1999))
    store.set_metadata("a", {"genre": "news"})
    store.upsert_documents(make_record("a", draft=True))
    assert store.get_document("a").metadata == {"draft": True}


def test_a_document_that_is_read_and_upserted_again_is_unchanged(store, path):
    store.set_metadata("a", {"genre": None, "year": 1999, "tags": ["a", 1.5, True]})
    document = store.get_document("a")
    record = {"id": document.id, "trees": document.sentences, "metadata": document.metadata}
    assert store.upsert_documents(record, document.source) == (0, 0, 1)


def test_an_id_is_matched_exactly(store):
    ids = ["user/1", "user/1/post/2", "user/10", "User/1", "user/1~2", "user/%", "user/*", "1", "01", "1.0"]
    store.upsert_documents(map(make_record, ids))
    assert store.delete_documents(["user", "user/"]) == 0
    for index, id in enumerate(ids):
        assert [row.document for row in store.list_documents({"document": id})] == [id]
        assert [store.delete_documents([id]), store.delete_documents([id])] == [1, 0]
        assert list(list_texts(store)) == ids[index + 1 :]
    with pytest.raises(hdstore.UnknownDocumentError):
        store.get_document("1")


@pytest.mark.parametrize("arguments", [{}, {"where": {}}, {"source": "documents"}])
def test_a_deletion_without_a_selection_is_refused(arguments, store):
    store.upsert_documents(make_record("a"))
    with pytest.raises(hdstore.ArgumentError, match="needs ids"):
        store.delete_documents(**arguments)
    assert store.delete_documents([]) == 0 and len(store.list_documents()) == 1


def test_a_condition_on_part_of_a_document_deletes_nothing(store):
    store.add(format_document("a", "hunt") + f"# speaker = Ann\n{OWLS_CONLLU}")
    with pytest.raises(hdstore.ArgumentError, match="only some sentences"):
        store.delete_documents(where={"speaker": "Ann"})
    assert store.info().sentences == 2


def test_an_id_of_another_source_is_upserted_only_with_a_source(store, path):
    with pytest.raises(hdstore.SourceError, match=path.name):
        store.upsert_documents([make_record("new"), make_record("a")])
    assert len(store.sources()) == 1
    assert store.upsert_documents(make_record("a"), "documents") == (1, 0, 0)
    assert [store.get_document("a", source=name).text for name in (path, "documents")] == ["Owls aa", "Owls hunt"]


def test_an_assigned_id_does_not_shift(store):
    for number in range(3):
        store.add(OWLS_CONLLU, metadata={"number": number})
    ids = list(list_texts(store))
    assert store.delete_documents(ids[0]) == 1
    store.compact()
    assert [store.get_document(id).metadata for id in ids[1:]] == [{"number": 1}, {"number": 2}]


@pytest.mark.parametrize("id", ["a", 7])
def test_an_id_covers_its_repeats(id, store):
    for word in ("hunt", "sleep"):
        store.add(format_document(None, word), metadata={"document": id})
    assert store.get_document(id).text == "Owls hunt Owls sleep"
    assert store.upsert_documents(make_record(id, "fly"), "added") == (0, 1, 0)
    assert list_texts(store) == {str(id): "Owls fly"}


@pytest.mark.parametrize("word", ["sleep", "dive"])
def test_an_id_and_its_numbered_repeat_can_be_upserted_together(word, store):
    store.add(format_document("a", "hunt") + format_document(None, "sleep"))
    store.add(format_document(None, "sleep"), metadata={"document": "a"})
    assert store.upsert_documents([make_record("a", "fly"), make_record("a~2", word)], "added") == (0, 2, 0)
    assert list_texts(store) == {"a": "Owls fly", "a~2": f"Owls {word}"}
    assert store.verify(deep=True).ok


def test_a_repeat_does_not_take_a_declared_id(store):
    store.add([format_document("a", "hunt"), format_document("a", "sleep"), format_document("a~2", "fly")])
    assert store.delete_documents("a~2") == 1
    assert store.get_document("a").text == "Owls hunt Owls sleep"


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("is_compacted", [False, True])
def test_edits_of_a_file_survive_an_import_and_replace_undoes_them(is_compacted, is_moved, store, path):
    original = list_texts(store), get_fingerprint(store)
    assert store.delete_documents("a") == 1
    assert store.upsert_documents([make_record("b"), make_record("d")], str(path)) == (1, 1, 0)
    if is_compacted:
        store.compact()
    assert store.import_files(path, encoding="latin-1").added == []  # other options, so the file is read
    assert list_texts(store) == {"c": "Owls cc", "b": "Owls hunt", "d": "Owls hunt"}
    store.import_files(path.rename(path.with_name("moved")) if is_moved else path, replace=True)
    assert (list_texts(store), get_fingerprint(store)) == original
    assert store.get_document("b").metadata == {"genre": "news"}


def test_a_file_whose_documents_are_all_deleted_stays_empty(store, path):
    assert store.delete_documents(where={"genre": "news"}) == 3
    store.compact()
    assert store.import_files(path, encoding="latin-1").added == []
    assert store.verify(deep=True).ok and len(store) == 0
    assert store.import_files(path, replace=True).sentences == 3


def test_an_emptied_file_does_not_mix_schemes_unasked(store, path):
    assert store.delete_documents(list("abc"), source=path.name) == 3
    store.add(OWLS_TREE)
    for operation in (
        lambda: store.upsert_documents(make_record("a"), str(path)),
        lambda: store.import_files(path, replace=True),
        lambda: store.import_files(write_texts(path, path.read_text(), OWLS_CONLLU)),
    ):
        with pytest.raises(hdstore.SourceError, match="dependency trees but the store has constituency trees"):
            operation()


@pytest.mark.parametrize(("id", "expected"), [("a", "Owls cc Owls hunt"), ("c", "Owls hunt")])
def test_an_edited_file_gains_only_its_new_sentences(id, expected, store, path):
    store.delete_documents(id)
    store.import_files(write_texts(path, path.read_text(), OWLS_CONLLU, format_document("d", "dd")))
    assert [store.get_document(id).text for id in "bcd"] == ["Owls bb", expected, "Owls dd"]
    assert store.info().sentences == 4 and store.verify(deep=True).ok


def test_an_edited_file_that_has_changed_is_refused(store, path):
    store.delete_documents("a")
    with pytest.raises(hdstore.SourceError, match="has changed"):
        store.import_files(write_texts(path, path.read_text().replace("news", "poem")))
    assert list(list_texts(store)) == ["b", "c"]
