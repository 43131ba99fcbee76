"""Removal, merging, compaction and backup."""

import os
import pty
import sqlite3
import subprocess

import pytest
import zstandard

import hdstore
from tests.support.helpers import BEES_TREE, COMMAND, OWLS_TREE, get_fingerprint, read_files, write_treebank
from tests.support.model import ReferenceModel, assert_matches_model

COUNT_FRAMES = "SELECT sum((ids != x'') + (records != x'') + (annotations != x'') + (comments != x'')) FROM blocks"


def test_remove_takes_a_name_any_path_or_a_directory(store, tmp_path, monkeypatch):
    for directory in ("bank", "bank2"):
        (tmp_path / directory).mkdir()
    names = ["bank/a", "bank/b", "bank2/c", "bank2/d"]
    trees = {name: write_treebank(tmp_path / name, seed) for seed, name in enumerate(names)}
    store.import_files([tmp_path / name for name in names])
    store.add(OWLS_TREE, "feed")
    monkeypatch.chdir(tmp_path / "bank")
    for name in ("", "nothing", "../ban"):
        with pytest.raises(hdstore.SourceError):
            store.remove("feed", name)
    (tmp_path / "bank2/c").unlink()
    assert [len(store.remove(name)) for name in ("feed", "../bank2/./c", ".")] == [1, 1, 2]
    assert_matches_model(store, ReferenceModel(trees["bank2/d"], store.dim))
    with pytest.raises(hdstore.UnknownWordError):
        store.memory_vector("owls")


@pytest.mark.parametrize(("answer", "source_count"), [(b"n\n", 1), (b"y\n", 0)])
def test_remove_asks_on_a_terminal(answer, source_count, store):
    store.add(OWLS_TREE, "feed")
    controller, terminal = pty.openpty()
    os.write(controller, answer)
    subprocess.run(
        [*COMMAND, "remove", store.path, "feed"], stdin=terminal, stdout=terminal, stderr=terminal, timeout=60
    )
    os.close(terminal)
    assert b"feed (1 sentence)" in os.read(controller, 4096)
    os.close(controller)
    assert len(store.sources()) == source_count


def test_merge_adds_without_encoding_and_counts_a_shared_file_once(store, tmp_path, monkeypatch):
    trees = [write_treebank(tmp_path / name, seed, 100) for seed, name in enumerate("abc")]
    store.import_files(tmp_path / "a")
    with hdstore.create(tmp_path / "other", store.dim) as other:
        other.import_files(tmp_path / "b")
        with monkeypatch.context() as patch:
            patch.delattr("hdstore.vectors.encoder.ContextEncoder.sum_job")
            store.merge(other.path)
        other.import_files(tmp_path / "a", name="renamed")
        other.import_files(tmp_path / "c")
        assert len(store.merge(other).skipped) == 2
    assert_matches_model(store, ReferenceModel([tree for some in trees for tree in some], store.dim))
    assert {sentence.source for sentence in store.sentences()} == {str(tmp_path / name) for name in "abc"}
    assert store.verify(deep=True).ok


def test_merge_refuses_by_name(store, tmp_path):
    store.add(OWLS_TREE, "feed")
    with hdstore.create(tmp_path / "a", store.dim) as same, hdstore.create(tmp_path / "b", store.dim, seed=3) as unlike:
        same.add(OWLS_TREE, "feed")
        for other, cause in ((same, "prefix="), (unlike, "seed is 3"), (store, "itself")):
            with pytest.raises(hdstore.HdstoreError, match=cause):
                store.merge(other)
        store.merge(same, prefix="x/")
    assert [source.name for source in store.sources()] == ["feed", "x/feed"]


def test_compact_leaves_no_removed_text_and_keeps_foreign_files(topic_store):
    before = get_fingerprint(topic_store)
    topic_store.add(["(S (JJ furry) (ZQTAG xylophagous))"] * 6, "confidential")
    topic_store.reindex(full=True)
    topic_store.remove("confidential")
    topic_store.similar("dog")
    (topic_store.path / "notes.txt").write_text("mine")
    assert any(b"xylophagous" in data for data in read_files(topic_store.path).values())
    size = topic_store.info().bytes
    topic_store.compact()
    assert topic_store.info().bytes < size
    topic_store.close()
    stored = b"".join(read_files(topic_store.path).values())
    assert not any(text in stored for text in (b"xylophagous", b"ZQTAG", b"confidential"))
    with sqlite3.connect(topic_store.path / "catalog.sqlite") as catalog:
        assert stored.count(zstandard.FRAME_HEADER) == catalog.execute(COUNT_FRAMES).fetchone()[0]
    with hdstore.open(topic_store.path) as store:
        assert (get_fingerprint(store), (store.path / "notes.txt").read_text()) == (before, "mine")


def test_backup_is_a_whole_copy_and_overwrites_nothing(store, tmp_path):
    store.add(OWLS_TREE)
    store.backup(tmp_path / "copy")
    before = get_fingerprint(store)
    store.add(BEES_TREE)
    (tmp_path / "file").write_text("mine")
    for destination in (tmp_path / "copy", tmp_path / "file", tmp_path, store.path / "inside"):
        with pytest.raises(hdstore.StoreError):
            store.backup(destination)
    with hdstore.open(tmp_path / "copy") as copy:
        assert get_fingerprint(copy) == before
