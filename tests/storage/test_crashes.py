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
from typing import NamedTuple

import pytest

import hdstore
from hdstore.storage import disk, writer
from hdstore.storage.transaction import Transaction
from tests.support.helpers import OWLS_TREE, get_fingerprint, run_command, write_treebank
from tests.support.model import ReferenceModel, assert_matches_model
from tests.support.system import fill_disk, mount_tmpfs, run_child, start_child
from tests.support.trees import format_tree

DOCUMENT_STEPS = ["upsert", "delete", "set_metadata"]


class State(NamedTuple):
    """What a scenario's store contains."""

    names: frozenset[str] = frozenset(["base"])  # of the sources, other than the feed of the documents
    version: str = "first"  # the key in `Scenario.trees` of the documents' trees
    ids: range = range(30)  # of the documents
    year: int = 0  # their metadata


class Scenario:
    """A store, and operations that each change it in one commit."""

    def __init__(self, directory):
        self.directory = directory
        self.path = directory / "store"
        self.fingerprints = {}
        self.trees = {
            name: write_treebank(directory / name, seed, 30)
            for seed, name in enumerate(["base", "import", "merge", "add", "first", "second"])
        }
        with hdstore.create(self.path, 1024) as store, hdstore.create(directory / "other", 1024) as other:
            store.import_files(directory / "base", name="base")
            self.upsert_documents(store, State())
            other.import_files(directory / "merge", name="merge")

    def upsert_documents(self, store, state):
        trees = self.trees[state.version]
        store.upsert_documents(
            {"id": id, "trees": format_tree(trees[id]), "metadata": {"year": state.year}} for id in state.ids
        )

    def run_step(self, store, step, state):
        """`state` is the one before the step."""
        if step == "add":
            store.add(map(format_tree, self.trees["add"]), "add")
        elif step == "import":
            store.import_files(self.directory / "import", name="import")
        elif step == "merge":
            store.merge(self.directory / "other")
        elif step == "upsert":
            self.upsert_documents(store, apply_step(state, step))
        elif step == "delete":
            store.delete_documents(range(1, 30, 2))
        elif step == "set_metadata":
            store.set_metadata("documents", {"year": state.year + 1})
        elif step.startswith("remove"):
            store.remove(step.split()[1])
        elif step == "reindex":
            store.reindex(full=True)
        else:
            store.compact()

    def is_in_state(self, store, state):
        documents = [(row.document, row.metadata["year"]) for row in store.list_documents(source="documents")]
        records = [sentence.record for sentence in store.sentences(source="documents")]
        expected_records = [sentence.record for sentence in hdstore.read(self.directory / state.version)]
        return (
            {source.name for source in store.sources()} == state.names | {"documents"}
            and documents == [(str(id), state.year) for id in state.ids]
            and records == [expected_records[id] for id in state.ids]
        )

    def assert_contains(self, store, state):
        assert self.is_in_state(store, state)
        key = state._replace(year=0)
        if key not in self.fingerprints:
            trees = [tree for name in state.names for tree in self.trees[name]]
            trees += [self.trees[state.version][id] for id in state.ids]
            assert_matches_model(store, ReferenceModel(trees, 1024))
        assert self.fingerprints.setdefault(key, get_fingerprint(store)) == get_fingerprint(store)


def apply_step(state, step):
    if step == "upsert":
        return state._replace(version="second" if state.version == "first" else "first", ids=range(30))
    if step == "delete":
        return state._replace(ids=range(0, 30, 2))
    if step == "set_metadata":
        return state._replace(year=state.year + 1)
    if step.startswith("remove"):
        return state._replace(names=state.names - {step.split()[1]})
    return state._replace(names=state.names | ({step} - {"compact", "reindex"}))


def describe_contents(store):
    """Return the fingerprint, which is None for a damaged store, and the documents."""
    result = store.verify()
    return (result.fingerprint, list(store.list_documents())) if result.ok else (None, [])


@pytest.mark.endurance
@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT], ids=["kill", "interrupt"])
def test_a_kill_at_any_moment_loses_no_acknowledged_commit(signal_number, is_long_run, tmp_path):
    scenario = Scenario(tmp_path)
    rng = random.Random(0)
    state = State()
    kill_counts = Counter()
    with hdstore.open(scenario.path) as store:
        store.reindex()  # so that the children have nothing left to load
    for _ in range((500 if signal_number == signal.SIGKILL else 100) if is_long_run else 15):
        steps = []
        states = [state]
        for _ in range(500):
            name = rng.choice(["add", "import", "merge", "compact", "reindex", *DOCUMENT_STEPS])
            steps.append(f"remove {name}" if name in states[-1].names else name)
            states.append(apply_step(states[-1], steps[-1]))
        receive, send = os.pipe()

        def run_worker(steps=steps, states=states, send=send):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            with hdstore.open(scenario.path) as store:
                for step, state in zip(steps, states, strict=False):
                    os.write(send, b".")  # all before this step is acknowledged
                    scenario.run_step(store, step, state)

        pid = start_child(run_worker)
        os.close(send)
        with open(receive, "rb", buffering=0) as acknowledgements:
            acknowledgements.read(1)
            time.sleep(rng.uniform(0, 0.15))
            os.kill(pid, signal_number)
            os.waitpid(pid, 0)
            done = len(acknowledgements.read())
        with hdstore.open(scenario.path) as store:
            state = states[done] if scenario.is_in_state(store, states[done]) else states[done + 1]
            scenario.assert_contains(store, state)
            assert store.verify(deep=True).ok
            assert store.cleanup(store.environment_vector("owl"))[0].word == "owl"
        kill_counts[steps[done].split()[0]] += 1
    print(f"{kill_counts.total()} kills during {dict(kill_counts)}")
    assert len(kill_counts) > 2


@pytest.mark.parametrize("step", ["add", "import", "merge", "remove base", "compact", *DOCUMENT_STEPS])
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
        old = describe_contents(store)
    for failure_index in itertools.count(1):
        with hdstore.open(shutil.copytree(scenario.path, tmp_path / f"trial{failure_index}")) as store:
            countdown[0] = failure_index
            try:
                scenario.run_step(store, step, State())
            except hdstore.StoreError:
                countdown[0] = 0
                assert describe_contents(store) == old
                scenario.run_step(store, step, State())  # the handle stays usable
            is_past_last_step = countdown[0] > 0
            countdown[0] = 0
            scenario.assert_contains(store, apply_step(State(), step))
        if is_past_last_step:
            break
    assert failure_index > (4 if step == "set_metadata" else 8)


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
        state = State()
        for step in ["add", "import", *DOCUMENT_STEPS, "remove add", "merge", "compact", "add", "remove base"]:
            old = describe_contents(store)
            first = len(images)
            scenario.run_step(store, step, state)
            state = apply_step(state, step)
            save_disk_image()
            found = []
            for image in images[first:]:
                with hdstore.open(image) as restarted:
                    found.append(describe_contents(restarted))
            if found[-1] != describe_contents(store) or any(item not in (old, found[-1]) for item in found):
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


@pytest.mark.parametrize("step", DOCUMENT_STEPS)
def test_a_write_that_reaches_the_file_size_limit_changes_nothing(step, tmp_path):
    scenario = Scenario(tmp_path)
    for failure_count in range(100):

        def run_with_limit(max_file_size=16_384 * (failure_count + 1)):
            with hdstore.open(scenario.path) as store:
                resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, max_file_size))
                try:
                    scenario.run_step(store, step, State())
                except hdstore.StoreError as error:
                    os._exit(3 if error.code in ("disk_full", "io_error") else 1)

        status = run_child(run_with_limit)
        assert status in (0, 3)
        with hdstore.open(scenario.path) as store:
            scenario.assert_contains(store, State() if status else apply_step(State(), step))
        if not status:
            break
    assert 0 < failure_count < 99


@pytest.mark.parametrize("step", DOCUMENT_STEPS)
def test_a_write_that_runs_out_of_space_at_any_point_changes_nothing(step, tmp_path):
    scenario = Scenario(tmp_path)
    with (
        mount_tmpfs(tmp_path / "disk", 4_000_000) as directory,
        hdstore.open(shutil.copytree(scenario.path, directory / "store")) as store,
    ):
        fill_disk(directory)
        for failure_count in range(100):
            try:
                scenario.run_step(store, step, State())
                break
            except hdstore.StoreError as error:
                assert "full" in error.message.replace(str(tmp_path), ""), failure_count
            scenario.assert_contains(store, State())
            os.truncate(directory / "filler", (directory / "filler").stat().st_size - 12_288)
        assert 0 < failure_count < 99
        scenario.assert_contains(store, apply_step(State(), step))
        assert store.verify(deep=True).ok
