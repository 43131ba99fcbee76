"""Backups and scratch copies: integrity, file modes and disk space."""

import base64
import os
import random
import shutil
import subprocess

import pytest
import zstandard

import hdstore
from tests.support.helpers import OWLS_CONLLU, flip_bits, get_fingerprint, run_command, write_treebank
from tests.support.system import fill_disk, get_mode, mount_tmpfs, run_script

VERIFY_AND_TERMINATE_IF_COPIED = """
import contextlib, glob, os, signal, sys
import hdstore

def terminate_if_copied(amount):
    if glob.glob(f"{sys.argv[2]}/**/catalog.sqlite", recursive=True, include_hidden=True):
        os.kill(os.getpid(), signal.SIGTERM)

class TerminatingProgress(hdstore.Progress):
    @contextlib.contextmanager
    def task(self, label, total):
        yield terminate_if_copied

hdstore.open(sys.argv[1], progress=TerminatingProgress()).verify(deep=True)
"""


def make_private(directory):
    subprocess.run(["chmod", "-R", "go=", directory], check=True)


def list_public_paths(directory):
    return [path for path in [directory, *directory.rglob("*")] if get_mode(path) & 0o077]


@pytest.mark.parametrize("command", ["backup", "compact"])
def test_a_damaged_sentence_block_is_not_copied(command, store, tmp_path, cli):
    write_treebank(tmp_path / "a.mrg", 0, 40)
    store.import_files(tmp_path / "a.mrg")
    store.close()
    catalog = store.path / "catalog.sqlite"
    flip_bits(catalog, catalog.read_bytes().index(zstandard.FRAME_HEADER) + 40)
    result = cli(command, store.path, *([tmp_path / "backup"] if command == "backup" else []))
    assert result.returncode == 1 and "a.mrg" in result.stderr
    assert not (tmp_path / "backup").exists()
    assert cli("verify", store.path).returncode == 1


def test_a_deep_verification_makes_no_copy_in_the_temporary_directory(topic_store, tmp_path):
    make_private(topic_store.path)
    (temporary_directory := tmp_path / "temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary_directory)}
    result = run_script(
        VERIFY_AND_TERMINATE_IF_COPIED, topic_store.path, temporary_directory, env=environment, umask=0o022
    )
    assert list(temporary_directory.iterdir()) == []
    assert result.returncode == 0


def test_backup_compact_and_reindex_keep_private_modes(topic_store, tmp_path):
    topic_store.close()
    make_private(topic_store.path)
    for command, *arguments in (["backup", tmp_path / "backup"], ["compact"], ["reindex"]):
        assert run_command(command, topic_store.path, *arguments, umask=0o022).returncode == 0
    assert list_public_paths(tmp_path / "backup") == list_public_paths(topic_store.path) == []


def test_compact_and_backup_need_no_temporary_directory(store, tmp_path):
    rng = random.Random(0)  # the ids make the catalog larger than SQLite's page cache
    store.add(f"# sent_id = {base64.b64encode(rng.randbytes(6000)).decode()}\n{OWLS_CONLLU}" for _ in range(12_000))
    with mount_tmpfs(tmp_path / "small", 16_384) as directory:
        environment = os.environ | dict.fromkeys(["TMPDIR", "SQLITE_TMPDIR"], str(directory))
        for command, *arguments in (["compact"], ["backup", tmp_path / "backup"]):
            result = run_command(command, store.path, *arguments, env=environment)
            assert result.returncode == 0, result.stderr


@pytest.fixture
def full_disk_store(topic_store, tmp_path):
    """The path and the fingerprint of a closed store on a file system with no free block."""
    fingerprint = get_fingerprint(topic_store)
    topic_store.close()
    with mount_tmpfs(tmp_path / "disk", 8_000_000) as directory:
        shutil.copytree(topic_store.path, directory / "store")
        fill_disk(directory)
        yield directory / "store", fingerprint


def test_a_store_on_a_full_disk_can_be_read_and_backed_up(full_disk_store, tmp_path):
    path, fingerprint = full_disk_store
    with hdstore.open(path) as store:
        assert store.sketch("dog") and store.similar("dog")
        assert store.verify(deep=True).fingerprint == fingerprint
        store.backup(tmp_path / "backup")
    with hdstore.open(tmp_path / "backup") as backup:
        assert get_fingerprint(backup) == fingerprint


@pytest.mark.parametrize("command", ["reindex", "compact"])
def test_a_write_to_a_full_disk_fails_and_succeeds_once_there_is_space(command, full_disk_store, cli):
    path, fingerprint = full_disk_store
    filler = path.with_name("filler")
    os.truncate(filler, filler.stat().st_size - 36_864)  # space for SQLite's shared memory file only
    result = cli(command, path)
    assert result.returncode == 1 and "full" in result.stderr.replace(str(path), "")
    filler.unlink()
    assert cli(command, path).returncode == 0
    with hdstore.open(path) as store:
        assert get_fingerprint(store) == fingerprint


def test_a_backup_to_a_full_disk_names_the_destination_and_leaves_nothing(topic_store, tmp_path):
    with mount_tmpfs(tmp_path / "disk", 65_536) as directory:
        with pytest.raises(hdstore.StoreError, match=f"{directory}.*full"):
            topic_store.backup(directory / "backup")
        assert list(directory.iterdir()) == []


def test_a_compaction_that_runs_out_of_space_at_any_point_releases_its_space(topic_store, tmp_path):
    topic_store.close()
    with mount_tmpfs(tmp_path / "disk", 4_000_000) as directory:
        path = shutil.copytree(topic_store.path, directory / "store")
        with hdstore.open(path) as store:
            fingerprint = get_fingerprint(store)
            data_files = sorted(store.path.glob("*.bin"))
            fill_disk(directory)
            for failure_count in range(100):
                os.truncate(directory / "filler", (directory / "filler").stat().st_size - 24_576)
                try:
                    store.compact()
                    break
                except hdstore.StoreError as error:
                    assert "full" in error.message.replace(str(tmp_path), ""), failure_count
                assert sorted(store.path.rglob("*.bin")) == data_files
            assert 3 < failure_count < 99 and get_fingerprint(store) == fingerprint
