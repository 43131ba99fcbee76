import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

import hdstore
from hdstore.cancellation import CancelScope, check_cancelled
from hdstore.resources import Resources
from hdstore.results.serialization import iter_csv, iter_json

EXPLOSIVE_REQUEST = "pattern { " + "; ".join(f"{name}$ []" for name in "ABCDEFGHIJKLMNOPQRST") + " }"
QUERIES = {
    "concordance": lambda store, word: list(store.sentences(f"{word} *", sort="left")),
    "groups": lambda store, word: list(store.group_occurrences(word, "meta.sent_id")),
    "sketch": lambda store, word: list(store.sketch(word, examples=1)),
    "contexts": lambda store, word: list(store.contexts(word)),
    "request": lambda store, word: list(store.group_matches("pattern { X -> Y }", "X.form")),
    "csv": lambda store, word: list(iter_csv(store.words(counts=True, limit=3))),
    "json": lambda store, word: list(iter_json(store.words(counts=True, limit=3))),
}


class CountingScope(CancelScope):
    """Cancels itself at the check whose number is `check_limit`."""

    def __init__(self, check_limit):
        super().__init__()
        self.remaining_count = check_limit

    def check_running(self):
        self.remaining_count -= 1
        if not self.remaining_count:
            self.cancel()
        super().check_running()


@pytest.mark.parametrize("name", QUERIES)
def test_a_cancellation_at_any_check_leaves_the_handle_correct(topic_store, name):
    word = topic_store.words()[5]
    expected = QUERIES[name](topic_store, word)
    for check_limit in (1, 2, 3, 5, 8, 13, 21, 34):
        with hdstore.open(topic_store.path) as store:
            scope = CountingScope(check_limit)
            try:
                with scope:
                    QUERIES[name](store, word)
                assert scope.remaining_count > 0 and check_limit > 3
            except hdstore.HdstoreError as error:
                assert error.code == "query_cancelled"
            assert QUERIES[name](store, word) == expected


def test_another_thread_stops_a_query_and_its_memory_is_freed(topic_store):
    topic_store.count_matches("pattern { A [] }")
    scope = CountingScope(-1)

    def run_query():
        try:
            with scope:
                topic_store.count_matches(EXPLOSIVE_REQUEST, timeout=None)
        except hdstore.HdstoreError as error:
            return error.code

    gc.disable()
    tracemalloc.start()
    try:
        with ThreadPoolExecutor() as pool:
            future = pool.submit(run_query)
            while scope.remaining_count > -300 and not future.done():
                wait([future], 0.01)
            scope.cancel()
            assert future.result() == "query_cancelled"
        current_bytes, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert current_bytes < peak_bytes / 5


@pytest.mark.parametrize("stops_builds", [False, True])
def test_a_started_build_is_completed_unless_the_scope_stops_builds(topic_store, stops_builds):
    scope = CancelScope(stops_builds=stops_builds)

    class CancellingProgress(hdstore.Progress):
        def task(self, label, total):
            scope.cancel()
            return super().task(label, total)

    with hdstore.open(topic_store.path, progress=CancellingProgress()) as store:
        word = store.words()[5]
        with pytest.raises(hdstore.HdstoreError, match="cancelled"), scope:
            store.similar(word)
            check_cancelled()
        assert bool(store.info().thesaurus) != stops_builds


def test_an_outer_timeout_reaches_the_threads_of_a_pool():
    with pytest.raises(hdstore.HdstoreError) as caught, CancelScope(timeout=0), CancelScope(timeout=1000):
        list(Resources(workers=2).map(str, [1, 2, 3]))
    assert (caught.value.code, caught.value.values) == ("query_timeout", {"timeout": 0})
    check_cancelled()
