"""The stored format: its revisions, and a store of each released version."""

import json
import sqlite3
import tarfile
from contextlib import closing

import pytest

import hdstore
from hdstore.storage import formats, schema
from tests.support.create_0002_store import describe_annotated_store
from tests.support.helpers import DATA_DIRECTORY, OWLS_TREE


def read_tables(catalog):
    names = [name for (name,) in catalog.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()]
    return {name: catalog.execute(f"PRAGMA table_info({name})").fetchall() for name in names if "sqlite" not in name}


def test_a_new_store_has_the_schema_that_the_revisions_produce(store):
    assert formats.list_formats()[-1] == schema.FORMAT
    with (
        closing(sqlite3.connect(":memory:")) as migrated,
        closing(sqlite3.connect(store.path / "catalog.sqlite")) as new,
    ):
        formats.run_revisions(migrated)
        formats.check_schema(migrated, store.path)
        assert read_tables(migrated) == read_tables(new)


def test_a_newer_format_is_refused(store):
    with closing(sqlite3.connect(store.path / "catalog.sqlite")) as catalog, catalog:
        catalog.execute("UPDATE alembic_version SET version_num = '9999'")
    for operation in (lambda: hdstore.open(store.path), lambda: store.add(OWLS_TREE), store.compact):
        with pytest.raises(hdstore.StoreError, match="format 9999"):
            operation()


def test_a_store_of_format_0001_opens_whole(tmp_path):
    with tarfile.open(DATA_DIRECTORY / "format-0001.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    with hdstore.open(tmp_path / "tiny.hd") as store:
        assert store.verify(deep=True).fingerprint == "7e81596fb1d54b77ae5aa43a6aa75c7bdff938bec57e9c5f66cca7de0b3a27f9"
        assert store.settings == hdstore.Settings(dim=520, seed=5, lemmas=True, max_path=6, stop_words=["the"])
        assert [(source.name, source.kind, source.sentences) for source in store.sources()] == [
            ("sample.mrg", "file", 24),
            ("feed", "feed", 200),
        ]
        assert store.analogy("shoes", "socks", "mosses", method="vector")[0].word == "ferns"
        assert store.sentences("owl")[0].id == "s1"
        store.remove("feed")
        assert store.verify(deep=True).ok


def test_a_store_of_format_0002_opens_whole(tmp_path):
    with tarfile.open(DATA_DIRECTORY / "format-0002.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    with hdstore.open(tmp_path / "tiny.hd") as store:
        assert describe_annotated_store(store) == json.loads((tmp_path / "expected.json").read_text("utf-8"))
        assert store.sentences("au")[0].text == "Les hiboux chassent au lac."
        assert store.count_matches("pattern { X [Gender=Masc, Number=Plur] }", where={"genre": "fiction"}) == 20
        store.remove("feed")
        assert store.verify(deep=True).ok


@pytest.mark.parametrize("content", [None, b"", b"not a database, but long enough to have a header" * 9])
def test_a_directory_that_is_not_a_store(content, tmp_path):
    (tmp_path / ("notes" if content is None else "catalog.sqlite")).write_bytes(content or b"")
    for attempt in (hdstore.open, hdstore.create):
        with pytest.raises(hdstore.StoreError, match=str(tmp_path)):
            attempt(tmp_path)
