"""After compaction, and in a backup or a merge, no file has deleted or replaced text, ids or metadata."""

import pytest

import hdstore
from tests.support.helpers import OWLS_CONLLU, generate_topic_sentences
from tests.support.stored_bytes import find_stored_texts
from tests.support.trees import format_document, write_texts

SECRET = "zqsecret"
SECRET_TEXT = (
    f"# sent_id = {SECRET}1\n# speaker = {SECRET}2\n# text = dog {SECRET}3\n"
    f"1\tdog\t{SECRET}4\tNOUN\t{SECRET}5\tKey={SECRET}6\t2\t{SECRET}7\t_\tNote={SECRET}8\n"
    f"2\t{SECRET}3\t_\tVERB\tVBD\t_\t0\troot\t_\t_\n\n"
) * 12
PLAIN_RECORD = {"id": "a", "trees": OWLS_CONLLU}


def import_document(store, text):
    """Import `text` between two other documents, which share its block."""
    path = write_texts(
        store.path.with_name("file.conllu"), format_document("first", "fly"), text, format_document("last", "dive")
    )
    store.import_files(path, mix=True, replace=True)
    return str(path)


def delete_upserted(store):
    record = {"id": SECRET, "trees": SECRET_TEXT, "metadata": {SECRET: [SECRET]}}
    store.upsert_documents([PLAIN_RECORD, record], mix=True)
    return lambda: store.delete_documents(SECRET)


def delete_imported(store):
    import_document(store, f"# newdoc id = {SECRET}\n# meta::author = {SECRET}\n{SECRET_TEXT}")
    return lambda: store.delete_documents(where={"author": SECRET})


def delete_last_of_feed(store):
    store.add(SECRET_TEXT, SECRET, mix=True, metadata={"year": 1999})
    store.set_metadata(SECRET, {"author": SECRET})
    return lambda: store.delete_documents(where={"year": 1999})


def replace_upserted(store):
    store.upsert_documents({"id": "a", "trees": SECRET_TEXT}, mix=True)
    return lambda: store.upsert_documents(PLAIN_RECORD)


def replace_imported(store):
    source = import_document(store, f"# newdoc id = a\n{SECRET_TEXT}")
    return lambda: store.upsert_documents(PLAIN_RECORD, source)


def replace_file(store):
    import_document(store, f"# newdoc id = {SECRET}\n{SECRET_TEXT}")
    store.set_metadata(SECRET, {"author": SECRET})
    return lambda: import_document(store, "")


def replace_metadata_by_upsert(store):
    store.upsert_documents(PLAIN_RECORD | {"metadata": {"author": SECRET}}, mix=True)
    store.set_metadata("a", {"editor": SECRET})
    return lambda: store.upsert_documents(PLAIN_RECORD)


def rename_document(store):
    store.add(format_document(SECRET, "hunt"), mix=True)
    store.upsert_documents({"id": "a", "trees": store.get_document(SECRET).sentences}, mix=True)
    return lambda: store.delete_documents(SECRET)


def overwrite_assigned(store):
    store.add(OWLS_CONLLU, mix=True, metadata={"author": SECRET})
    store.set_metadata("themes", {"author": SECRET})
    return lambda: store.set_metadata(["added", "themes"], {"author": "anon"})


@pytest.mark.parametrize(
    "prepare",
    [
        delete_upserted,
        delete_imported,
        delete_last_of_feed,
        replace_upserted,
        replace_imported,
        replace_file,
        replace_metadata_by_upsert,
        rename_document,
        overwrite_assigned,
    ],
)
def test_no_file_keeps_what_was_deleted_or_replaced(prepare, store, tmp_path):
    def build_indexes():
        store.reindex()
        assert store.similar("dog") and store.search_sentences(next(generate_topic_sentences(1, 1)))

    store.add(list(generate_topic_sentences(0, 200)), "themes")
    delete_secret = prepare(store)
    build_indexes()
    assert find_stored_texts(store.path, [SECRET])
    delete_secret()
    store.add(next(generate_topic_sentences(2, 1)), "themes")
    build_indexes()
    store.backup(tmp_path / "backup")
    with hdstore.create(tmp_path / "merged", store.dim) as merged:
        merged.merge(store, mix=True)
    store.compact()
    build_indexes()
    for path in (store.path, tmp_path / "backup", tmp_path / "merged"):
        assert not find_stored_texts(path, [SECRET]), path


@pytest.mark.parametrize("value", [None, "anon"])
@pytest.mark.parametrize("method", ["document", "source", "import", "upsert", "copy"])
@pytest.mark.parametrize("comment", ["meta::author", "newdoc author", "author"])
def test_no_file_keeps_a_comment_whose_value_was_unset_or_overwritten(comment, method, value, store):
    text = f"# newdoc id = a\n# {comment} = {SECRET}\n# meta::genre = news\n# note = kept\n{OWLS_CONLLU}"
    source = import_document(store, text)
    values = {"author": value}
    if method == "import":
        store.import_files(source, metadata=values)
    elif method == "upsert":
        store.upsert_documents({"id": "a", "trees": text, "metadata": values}, source)
    else:
        store.set_metadata(source if method == "source" else "a", values)
    if method == "copy":
        store.add(store.get_document("a").sentences)
        store.remove(source)
    assert find_stored_texts(store.path, [SECRET])
    store.compact()
    if method != "copy":
        assert store.import_files(source, encoding="latin-1").added == []
    assert not find_stored_texts(store.path, [SECRET])
    (sentence,) = store.get_document("a").sentences
    assert sentence.metadata.get("author") == value
    assert b"meta::genre = news" in sentence.comments and b"note = kept" in sentence.comments


@pytest.mark.parametrize("key", ["speaker", "sent_id"])
def test_unsetting_a_key_of_sentences_erases_it_in_that_document_alone(key, store):
    texts = (
        format_document(id, "hunt") + f"# {key} = {value}\n{OWLS_CONLLU}"
        for id, value in (("a", SECRET), ("b", "zqkept"))
    )
    import_document(store, "".join(texts))
    store.set_metadata("a", {key: None})
    store.compact()
    assert find_stored_texts(store.path, [SECRET, "zqkept"]) == {"zqkept"}
    assert store.verify(deep=True).ok
