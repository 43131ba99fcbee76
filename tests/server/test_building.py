"""`Backend.call_store` during index builds."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import pytest

import hdstore
from hdstore.errors import HdstoreError
from hdstore.server import backend as backend_module
from hdstore.server.backend import Backend
from hdstore.server.progress import ProgressMonitor
from hdstore.storage.caches import CacheDirectory
from tests.server.corpus import OWLS_TREE, create_store

QUERIES = {
    "words": lambda store: store.cleanup(np.ones(store.dim)),
    "thesaurus": lambda store: store.similar("dog"),
    "sentences": lambda store: store.search_sentences(OWLS_TREE),
}
INDEX_NAMES = {"words": "words", "thesaurus": "words", "sentences": "sentences"}


class PausingMonitor(ProgressMonitor):
    """Blocks each task while `resumed` is clear."""

    def __init__(self):
        super().__init__()
        self.resumed = threading.Event()
        self.resumed.set()
        self.task_count = 0

    @contextmanager
    def task(self, label, total):
        with super().task(label, total) as advance:
            self.task_count += 1
            assert self.resumed.wait(120)
            yield advance


@pytest.fixture
def backend(tmp_path):
    monitor = PausingMonitor()
    with (
        hdstore.open(create_store(tmp_path / "new.hd"), progress=monitor) as store,
        closing(Backend(store, monitor, 600)) as backend,
    ):
        yield backend
        monitor.resumed.set()


@pytest.fixture
def no_build_wait(monkeypatch):
    monkeypatch.setattr(backend_module, "_MAX_BUILD_WAIT_SECONDS", 0)


def run_query(backend, kind):
    return backend.call_store(lambda: QUERIES[kind](backend.store))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_call_without_a_build_runs_once_on_the_calling_thread(backend):
    thread_ids = []

    def run_queries():
        thread_ids.append(threading.get_ident())
        return [backend.store.sketch("dog"), *(query(backend.store) for query in QUERIES.values())]

    run_queries()
    assert len(backend.call_store(run_queries)) == 4
    assert thread_ids == [threading.get_ident()] * 2


def test_a_short_build_only_delays_the_result(backend, monkeypatch):
    monkeypatch.setattr(backend_module, "_MAX_BUILD_WAIT_SECONDS", 600)
    for kind, query in QUERIES.items():
        assert run_query(backend, kind) == query(backend.store)
    with pytest.raises(hdstore.ArgumentError):
        backend.call_store(lambda: backend.store.cleanup(np.ones(3)))
    assert backend.get_status() == {"building": [], "tasks": []}


@pytest.mark.parametrize("kind", QUERIES)
def test_a_long_build_fails_only_the_calls_that_need_it(kind, backend, no_build_wait):
    other_kind = "words" if kind == "thesaurus" else "thesaurus"
    expected = QUERIES[other_kind](backend.store)
    backend.monitor.resumed.clear()
    backend.monitor.task_count = 0
    for _ in range(2):
        with pytest.raises(HdstoreError) as caught:
            run_query(backend, kind)
        assert caught.value.code == "index_building"
        assert caught.value.values["index"] == INDEX_NAMES[kind]
        wait_until(backend.monitor.list_tasks)
    assert len(caught.value.values["tasks"]) == backend.monitor.task_count == 1
    assert backend.get_status()["building"] == [INDEX_NAMES[kind]]
    assert run_query(backend, other_kind) == expected
    backend.monitor.resumed.set()
    wait_until(lambda: not backend.get_status()["building"])
    assert len(run_query(backend, kind)) > 0


def test_waiting_for_the_build_of_another_handle_counts_as_building(backend, no_build_wait):
    with hdstore.open(backend.store.path) as other, CacheDirectory(other._database).lock_kind("thesaurus", 0):
        with pytest.raises(HdstoreError, match="index of words is being built"):
            run_query(backend, "thesaurus")
        assert backend.get_status() == {"building": ["words"], "tasks": []}
    wait_until(lambda: not backend.get_status()["building"])
    assert len(run_query(backend, "thesaurus")) > 0


def test_an_update_gets_half_the_timeout(backend, no_build_wait, monkeypatch):
    QUERIES["words"](backend.store)
    backend.store.add([f"(S (NN word{number}))" for number in range(1100)], "added")
    backend.monitor.resumed.clear()
    polled = threading.Event()
    is_overdue = backend._is_overdue

    def record_poll(build):
        polled.set()
        return is_overdue(build)

    monkeypatch.setattr(backend, "_is_overdue", record_poll)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(run_query, backend, "words")
        assert polled.wait(120)
        backend.monitor.resumed.set()
        assert len(future.result()) == 10
