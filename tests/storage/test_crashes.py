"""Kills, failed writes, power cuts and full disks: the store is always at a whole commit."""

import errno
import itertools
import os
import random
import resource
import shutil
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest

import hdstore
from hdstore.storage import disk, writer
from hdstore.storage.transaction import Transaction
from tests.support.helpers import OWLS_TREE, get_fingerprint, run_command, write_treebank
from tests.support.model import ReferenceModel, assert_matches_model
from tests.support.system import start_child
from tests.support.trees import format_tree


class Scenario:
    """A store, and operations that each change it in one commit."""

    def __init__(self, directory):
        self.directory = directory
        self.path = directory / "store"
        self.fingerprints = {}
        self.trees = {
            name: write_treebank(directory / name, seed, 30)
            for seed, name in enumerate(["base", "import", "merge", "add"])
        }
        with hdstore.create(self.path, 1024) as store, hdstore.create(directory / "other", 1024) as other:
            store.import_files(directory / "base", name="base")
            other.import_files(directory / "merge", name="merge")

    def run_step(self, store, step):
        if step == "add":
            store.add(map(format_tree, self.trees["add"]), "add")
        elif step == "import":
            store.import_files(self.directory / "import", name="import")
        elif step == "merge":
            store.merge(self.directory / "other")
        elif step.startswith("remove"):
            store.remove(step.split()[1])
        elif step == "reindex":
            store.reindex(full=True)
        else:
            store.compact()

    def assert_contains(self, store, names):
        assert {source.name for source in store.sources()} == names
        if frozenset(names) not in self.fingerprints:
            assert_matches_model(store, ReferenceModel([tree for name in names for tree in self.trees[name]], 1024))
        assert self.fingerprints.setdefault(frozenset(names), get_fingerprint(store)) == get_fingerprint(store)


def apply_step(names, step):
    return names - {step.split()[1]} if step.startswith("remove") else names | ({step} - {"compact", "reindex"})


@pytest.mark.endurance
@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT], ids=["kill", "interrupt"])
def test_a_kill_at_any_moment_loses_no_acknowledged_commit(signal_number, is_long_run, tmp_path):
    scenario = Scenario(tmp_path)
    rng = random.Random(0)
    names = {"base"}
    kill_counts = Counter()
    with hdstore.open(scenario.path) as store:
        store.reindex()  # so that the children have nothing left to load
    for _ in range((500 if signal_number == signal.SIGKILL else 100) if is_long_run else 15):
        steps = []
        states = [names]
        for _ in range(500):
            name = rng.choice(["add", "import", "merge", "compact", "reindex"])
            steps.append(f"remove {name}" if name in states[-1] else name)
            states.append(apply_step(states[-1], steps[-1]))
        receive, send = os.pipe()

        def run_worker(steps=steps, send=send):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            with hdstore.open(scenario.path) as store:
                for step in steps:
                    os.write(send, b".")  # all before this step is acknowledged
                    scenario.run_step(store, step)

        pid = start_child(run_worker)
        os.close(send)
        with open(receive, "rb", buffering=0) as acknowledgements:
            acknowledgements.read(1)
            time.sleep(rng.uniform(0, 0.15))
            os.kill(pid, signal_number)
            os.waitpid(pid, 0)
            done = len(acknowledgements.read())
        with hdstore.open(scenario.path) as store:
            names = {source.name for source in store.sources()}
            assert names in states[done : done + 2]
            scenario.assert_contains(store, names)
            assert store.verify(deep=True).ok
            assert store.cleanup(store.environment_vector("owl"))[0].word == "owl"
        kill_counts[steps[done].split()[0]] += 1
    print(f"{kill_counts.total()} kills during {dict(kill_counts)}")
    assert len(kill_counts) > 2


@pytest.mark.parametrize("step", ["add", "import", "merge", "remove base", "compact"])
def test_a_failure_at_every_write_sync_and_statement(step, tmp_path, monkeypatch):
    scenario = Scenario(tmp_path)
    countdown = [0]

    def should_fail():
        countdown[0] -= 1
        return countdown[0] == 0

    def inject_failure(function):
        def call_original(*arguments):
            if should_fail():
                if len(arguments) == 3:  # a write gets half way
                    function(arguments[0], bytes(arguments[1])[: len(arguments[1]) // 2], arguments[2])
                raise OSError(errno.EIO, "Input/output error")
            return function(*arguments)

        return call_original

    def create_failing_writer(self, connection, *arguments, original=writer.Writer.__init__):
        writes = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE, sqlite3.SQLITE_TRANSACTION)
        connection.set_authorizer(lambda action, what, *_: action in writes and what != "ROLLBACK" and should_fail())
        original(self, connection, *arguments)

    monkeypatch.setattr(disk, "write_at", inject_failure(disk.write_at))
    monkeypatch.setattr(disk, "sync_file", inject_failure(disk.sync_file))
    monkeypatch.setattr(writer.Writer, "__init__", create_failing_writer)
    with hdstore.open(scenario.path) as store:
        old = get_fingerprint(store)
    for failure_index in itertools.count(1):
        with hdstore.open(shutil.copytree(scenario.path, tmp_path / f"trial{failure_index}")) as store:
            countdown[0] = failure_index
            try:
                scenario.run_step(store, step)
            except hdstore.StoreError:
                countdown[0] = 0
                assert get_fingerprint(store) == old
                scenario.run_step(store, step)  # the handle stays usable
            is_past_last_step = countdown[0] > 0
            countdown[0] = 0
            scenario.assert_contains(store, apply_step({"base"}, step))
        if is_past_last_step:
            break
    assert failure_index > 8


def survives_power_cuts(scenario, monkeypatch):
    """Cut the power just after each commit and before each sync. Unsynced writes to data files are dropped or torn."""
    unsynced = {}
    images = []
    rng = random.Random(0)
    write_at = disk.write_at
    sync = disk.sync_file

    def save_disk_image():
        image = scenario.directory / f"cut{len(images)}"
        image.mkdir()
        with (
            closing(sqlite3.connect(scenario.path / disk.CATALOG_NAME)) as catalog,
            closing(sqlite3.connect(image / disk.CATALOG_NAME)) as copy,
        ):
            catalog.backup(copy)
        for path in scenario.path.glob("*.bin"):
            data = bytearray(path.read_bytes())
            for offset, size in unsynced.get(path.stat().st_ino, ()):
                kept = rng.choice([0, size // 2])
                data[offset + kept : offset + size] = rng.randbytes(size - kept)
            (image / path.name).write_bytes(data)
        images.append(image)

    def record_write(descriptor, data, offset):
        write_at(descriptor, data, offset)
        unsynced.setdefault(os.fstat(descriptor).st_ino, []).append((offset, len(data)))

    def record_sync(descriptor):
        save_disk_image()
        sync(descriptor)
        unsynced.pop(os.fstat(descriptor).st_ino, None)

    monkeypatch.setattr(disk, "write_at", record_write)
    monkeypatch.setattr(disk, "sync_file", record_sync)
    monkeypatch.setattr(writer, "_CHECKPOINT_THRESHOLD_BYTES", 0)  # so that freed space is reused immediately
    with hdstore.open(scenario.path) as store:
        for step in ["add", "import", "remove add", "merge", "compact", "add", "remove base"]:
            old = get_fingerprint(store)
            first = len(images)
            scenario.run_step(store, step)
            save_disk_image()
            found = []
            for image in images[first:]:
                with hdstore.open(image) as restarted:
                    found.append(restarted.verify().fingerprint)
            if found[-1] != get_fingerprint(store) or not set(found) <= {old, found[-1]}:
                return False
    return True


def test_a_power_cut_leaves_the_old_state_or_the_new(tmp_path, monkeypatch):
    assert survives_power_cuts(Scenario(tmp_path), monkeypatch)


def test_without_the_sync_a_power_cut_causes_damage(tmp_path, monkeypatch):
    monkeypatch.setattr(Transaction, "sync_files", lambda self: None)
    assert not survives_power_cuts(Scenario(tmp_path), monkeypatch)


def test_the_catalog_syncs_each_commit(store):
    with store._database.acquire_writer() as store_writer:
        assert store_writer.connection.execute("PRAGMA synchronous").fetchone() == (2,)


@pytest.mark.parametrize("max_file_size", [40_000, 80_000, 120_000])
def test_a_full_disk_is_a_message_and_a_second_run_finishes(max_file_size, store, tmp_path):
    store.add(OWLS_TREE)
    before = get_fingerprint(store)
    write_treebank(tmp_path / "big", 0, 400, words=[f"w{number}" for number in range(1500)])

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, max_file_size))

    result = run_command("import", store.path, tmp_path / "big", preexec_fn=limit_file_size)
    assert result.returncode == 1 and "full" in result.stderr and "Traceback" not in result.stderr
    assert get_fingerprint(store) == before
    assert store.import_files(tmp_path / "big").sentences == 400
