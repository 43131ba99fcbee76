"""Imports on real Dask worker processes, on loopback."""

import os
import signal
import socket

import pytest
from distributed import Client, LocalCluster

import hdstore
from hdstore.ingest import cluster, shards
from tests.support.helpers import get_fingerprint, write_treebank

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as local, Client(local, set_as_default=False) as client:
        yield client


@pytest.fixture
def corpus_directory(tmp_path):
    (tmp_path / "bank").mkdir()
    for seed in range(5):
        write_treebank(tmp_path / "bank" / f"{seed}.mrg", seed % 4, 80)
    return tmp_path / "bank"


def assert_equals_local_import(store, path, **options):
    with hdstore.create(store.path.with_name("local"), store.dim) as local:
        local.import_files(path, **options)
        assert get_fingerprint(store) == get_fingerprint(local)
        assert store.sources() == local.sources() and store.sentences() == local.sentences()
    assert store.verify(deep=True).ok


def test_the_work_is_distributed_and_equals_a_local_import(client, store, corpus_directory, cli):
    def count_executed_tasks():
        return client.run(lambda dask_worker: dask_worker.state.executed_count)

    before = count_executed_tasks()
    result = cli("import", store.path, corpus_directory, "--scheduler", client.scheduler.address)
    assert result.returncode == 0 and "duplicate of" in result.stdout
    assert all(count > before[worker] + 1 for worker, count in count_executed_tasks().items())
    assert not store.import_files(corpus_directory, scheduler=client).added
    assert_equals_local_import(store, corpus_directory)


def test_raw_text_is_parsed_on_the_workers(client, store, pipeline, tmp_path, monkeypatch):
    (tmp_path / "book.txt").write_text("Owls hunt mice at night.\n\n" * 1500)
    with monkeypatch.context() as patch:
        patch.delattr("hdstore.readers.pipelines._load_pipeline")
        store.import_files(tmp_path / "book.txt", parse=pipeline, scheduler=client)
    assert_equals_local_import(store, tmp_path / "book.txt", parse=pipeline)


def test_a_worker_killed_in_mid_task_changes_nothing(client, store, corpus_directory, tmp_path):
    def install_fault(marker=tmp_path / "killed"):
        original = shards.build_token_batch

        def die_once(*arguments):
            shards.build_token_batch = original
            try:
                marker.touch(exist_ok=False)
            except FileExistsError:
                return original(*arguments)
            return os.kill(os.getpid(), signal.SIGKILL)

        shards.build_token_batch = die_once

    client.run(install_fault)
    store.import_files(corpus_directory, scheduler=client)
    assert (tmp_path / "killed").exists()
    assert_equals_local_import(store, corpus_directory)
    client.wait_for_workers(2)


def test_a_bad_file_is_reported_with_its_line(client, store, tmp_path):
    (tmp_path / "bad.mrg").write_text("(S (NN a))\n(S (NN b)\n")
    with pytest.raises(hdstore.ParseError, match=r"bad\.mrg, line 2"):
        store.import_files(tmp_path / "bad.mrg", scheduler=client)


def test_a_path_that_workers_cannot_see(client, store, corpus_directory, monkeypatch):
    def delete_file(map_function, groups, *rest, original=cluster.stage_remotely):
        groups[0][0].path.unlink()
        return original(map_function, groups, *rest)

    monkeypatch.setattr(cluster, "stage_remotely", delete_file)
    with pytest.raises(hdstore.ClusterError, match="cannot see"):
        store.import_files(corpus_directory, scheduler=client)


def test_another_version_on_a_worker(client, store, corpus_directory):
    def fake_version(release):
        import importlib.metadata

        original = importlib.metadata.version
        importlib.metadata.version = lambda name: release
        cluster.get_version.cache_clear()
        cluster.get_version()
        importlib.metadata.version = original

    client.run(fake_version, "0.0.1")
    try:
        with pytest.raises(hdstore.ClusterError, match=r"has hdstore version 0\.0\.1"):
            store.import_files(corpus_directory, scheduler=client)
    finally:
        client.run(lambda: cluster.get_version.cache_clear())


def test_an_unreachable_scheduler(store, corpus_directory, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_TIMEOUT_SECONDS", 0.5)
    with socket.socket() as listener, pytest.raises(hdstore.ClusterError, match="cannot reach"):
        listener.bind(("127.0.0.1", 0))  # held, but not listening
        store.import_files(corpus_directory, scheduler=f"tcp://127.0.0.1:{listener.getsockname()[1]}")
