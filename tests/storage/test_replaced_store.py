"""A handle refers to one store, even if another takes over its path."""

import gc
import os
import shutil
import subprocess

import pytest

import hdstore
from tests.support.helpers import BEES_TREE, COMMAND, OWLS_TREE, get_fingerprint, read_files, run_command
from tests.support.system import list_open_paths, requires_linux, run_child


def restore_copy(path):
    subprocess.run(["cp", "-a", path, path.with_name("saved")], check=True)
    shutil.rmtree(path)
    subprocess.run(["cp", "-a", path.with_name("saved"), path], check=True)


def recreate_store(path):
    shutil.rmtree(path)
    with hdstore.create(path, 512) as store:
        store.add(BEES_TREE)


def rename_store(path):
    path.rename(path.with_name("renamed"))


def list_operations(store, directory):
    return [
        lambda: store.add(OWLS_TREE),
        lambda: store.import_files(directory / "owls.mrg"),
        lambda: store.merge(directory / "other"),
        lambda: store.remove("themes"),
        lambda: store.upsert_documents({"id": "a", "trees": OWLS_TREE}),
        lambda: store.delete_documents(["a"]),
        lambda: store.set_metadata("themes", {"year": 1999}),
        store.compact,
        store.reindex,
        lambda: store.verify(repair=True),
        lambda: store.backup(directory / "backup"),
        lambda: store.export(directory / "vectors.txt"),
        store.info,
        store.words,
        store.sources,
        lambda: list(store.sentences()),
        lambda: len(store),
        lambda: "dog" in store,
        lambda: store.memory_vector("dog"),
        lambda: store.similar("dog"),
        lambda: store.sketch("dog"),
        lambda: store.analogy("dog", "furry", "car"),
        lambda: store.cleanup(store.environment_vector("dog")),
    ]


@pytest.mark.parametrize("has_forked", [False, True], ids=["connected", "after-fork"])
@pytest.mark.parametrize("replace_store", [restore_copy, recreate_store, rename_store, shutil.rmtree])
def test_every_operation_fails_and_changes_no_file(replace_store, has_forked, topic_store, tmp_path):
    (tmp_path / "owls.mrg").write_text(OWLS_TREE)
    hdstore.create(tmp_path / "other", topic_store.dim).close()
    topic_store.similar("dog")
    topic_store.cleanup(topic_store.environment_vector("dog"))
    if has_forked:  # a fork closes the idle connections, so the file system may reuse the catalog's inode
        run_child(lambda: None)
    replace_store(topic_store.path)
    paths = sorted(tmp_path.rglob("*"))
    contents = read_files(tmp_path)
    for operation in list_operations(topic_store, tmp_path):
        with pytest.raises(hdstore.StoreError, match="moved or replaced"):
            operation()
    topic_store.close()
    assert sorted(tmp_path.rglob("*")) == paths
    assert read_files(tmp_path) == contents


def copy_files(origin, destination, option):
    subprocess.run(["cp", option, *sorted(origin.iterdir()), destination], check=True)


@pytest.mark.parametrize("option", ["-r", "-a"])
@pytest.mark.parametrize("was_opened", [False, True], ids=["unopened", "verified"])
def test_a_backup_copied_over_an_open_store_is_detected_and_stays_whole(was_opened, option, topic_store, tmp_path):
    (tmp_path / "owls.mrg").write_text(OWLS_TREE)
    hdstore.create(tmp_path / "other", topic_store.dim).close()
    expected = get_fingerprint(topic_store)
    topic_store.backup(tmp_path / "saved")
    if was_opened:
        assert run_command("verify", tmp_path / "saved").returncode == 0
    topic_store.add(BEES_TREE)
    copy_files(tmp_path / "saved", topic_store.path, option)
    contents = read_files(tmp_path)
    for operation in list_operations(topic_store, tmp_path):
        with pytest.raises(hdstore.StoreError, match="moved or replaced"):
            operation()
    assert read_files(tmp_path) == contents
    topic_store.close()
    with hdstore.open(topic_store.path) as restored:
        assert restored.verify(deep=True).fingerprint == expected
        assert restored.add(BEES_TREE).sentences == 1


@pytest.mark.parametrize("option", ["-r", "-a"])
@pytest.mark.parametrize("is_compacted", [False, True])
def test_an_earlier_copy_of_the_same_files_is_not_written(is_compacted, option, topic_store, tmp_path):
    subprocess.run(["cp", "-a", topic_store.path, tmp_path / "saved"], check=True)
    topic_store.add(BEES_TREE)
    if is_compacted:
        topic_store.compact()
    copy_files(tmp_path / "saved", topic_store.path, option)
    for operation in (lambda: topic_store.add(OWLS_TREE), topic_store.compact):
        with pytest.raises(hdstore.StoreError, match="moved or replaced"):
            operation()


def test_a_change_of_permissions_or_a_repair_by_another_handle_is_not_a_replacement(topic_store):
    subprocess.run(["chmod", "-R", "g+w", topic_store.path], check=True)
    topic_store.add(OWLS_TREE)
    with hdstore.open(topic_store.path) as other:
        other.compact()
        topic_store.add(OWLS_TREE)
        os.truncate(next(other.path.glob("tokens-*")), 0)
        assert other.verify(repair=True).repaired
    assert topic_store.add(BEES_TREE).sentences == 1


def test_closing_a_stale_handle_keeps_the_commits_of_the_new_store(topic_store):
    restore_copy(topic_store.path)
    with hdstore.open(topic_store.path) as restored:
        restored.add(BEES_TREE)
        with pytest.raises(hdstore.StoreError, match="moved or replaced"):
            topic_store.add(OWLS_TREE)
        topic_store.close()
        assert run_command("words", restored.path, "bees").stdout == "bees\t1\n"
        assert restored.verify(deep=True).ok


def test_a_renamed_store_keeps_its_commits(topic_store):
    expected = get_fingerprint(topic_store)
    rename_store(topic_store.path)
    with pytest.raises(hdstore.StoreError, match="moved or replaced"):
        topic_store.add(OWLS_TREE)
    topic_store.close()
    with hdstore.open(topic_store.path.with_name("renamed")) as renamed:
        assert get_fingerprint(renamed) == expected


def test_a_store_replaced_during_a_write_is_not_written(store):
    def generate_trees():
        yield OWLS_TREE
        recreate_store(store.path)
        yield OWLS_TREE

    with pytest.raises(hdstore.StoreError, match="moved or replaced"):
        store.add(generate_trees())
    with hdstore.open(store.path) as recreated:
        assert recreated.verify(deep=True).ok and "owls" not in recreated


def test_the_shell_reports_a_replaced_store(topic_store):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "shell", topic_store.path], text=True, **pipes) as shell:
        print("words dog", file=shell.stdin, flush=True)
        assert shell.stdout.readline().startswith("dog")
        recreate_store(topic_store.path)
        _, errors = shell.communicate("compact\n", timeout=120)
    with hdstore.open(topic_store.path) as recreated:
        assert recreated.verify(deep=True).ok
    assert "moved or replaced" in errors


@requires_linux
def test_close_releases_every_descriptor_without_garbage_collection(topic_store):
    gc.disable()
    try:
        topic_store.add(OWLS_TREE)
        topic_store.reindex()
        results = [topic_store.memory_vector("dog"), topic_store.similar("dog"), topic_store.sentences("dog")]
        results += [topic_store.sketch("dog"), topic_store.analogy("dog", "furry", "car", why=True)]
        assert list_open_paths(topic_store.path)
        topic_store.close()
        assert list_open_paths(topic_store.path) == []
    finally:
        gc.enable()
    assert all(map(len, results))


@requires_linux
def test_no_descriptor_is_open_in_a_directory_that_is_renamed(tmp_path, monkeypatch):
    open_paths = {}

    def record_rename(source, destination, original=os.rename):
        open_paths[os.fspath(destination)] = list_open_paths(source) if os.path.isdir(source) else []
        original(source, destination)

    monkeypatch.setattr(os, "rename", record_rename)
    monkeypatch.setattr(os, "replace", record_rename)
    with hdstore.create(tmp_path / "store", 64) as store:
        store.add(OWLS_TREE)
        store.compact()
        store.backup(tmp_path / "backup")
    assert open_paths and not any(open_paths.values())
