"""One writer and many readers, in threads and processes."""

import multiprocessing
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import hdstore
from hdstore.storage import writer
from tests.support.helpers import BEES_TREE, COMMAND, OWLS_TREE, get_fingerprint, run_command
from tests.support.system import mount_read_only

FORK = multiprocessing.get_context("fork")
PAIR = "(S (A a) (B b))"


def read_until(store, stop, reads):
    """Every commit adds the same term to m(a), so each read must be a whole multiple of it."""
    term = hdstore.bind(store.environment_vector("b"), store.tag_vector("B"), store.path_vector("10"))
    seen = 0
    while not stop.is_set():
        times = store.memory_vector("a") * term
        assert times.min() == times.max() >= seen
        seen = times[0]
        with reads.get_lock():
            reads.value += 1


def run_beside_readers(store, count, run_worker):
    stop = FORK.Event()
    reads = FORK.Value("q")
    readers = [FORK.Process(target=read_until, args=(store, stop, reads)) for _ in range(count)]
    for reader in readers:
        reader.start()
    try:
        run_worker(lambda: reads.value if all(reader.is_alive() for reader in readers) else float("inf"))
    finally:
        stop.set()
        for reader in readers:
            reader.join()
    assert [reader.exitcode for reader in readers] == [0] * count
    return reads.value


@pytest.mark.endurance
def test_each_read_beside_a_writer_is_some_commits_value(is_long_run, store, monkeypatch):
    monkeypatch.setattr(writer, "_CHECKPOINT_THRESHOLD_BYTES", 1000)  # freed space is reused as early as possible
    store.add([PAIR] * 10)  # enough for a stored vector

    def run_worker(reads):
        while reads() < (100_000 if is_long_run else 2_000) or store.info().sentences < 100:
            store.add(PAIR)
            if store.info().sentences % 40 == 0:
                store.compact()

    print(f"{run_beside_readers(store, 4, run_worker):,} reads beside {store.info().sentences:,} commits")


@pytest.mark.endurance
def test_a_store_fed_sentence_by_sentence_stays_bounded(is_long_run, tmp_path):
    sizes = []
    with hdstore.create(tmp_path / "s", 10_240 if is_long_run else 204_800) as store:
        store.add([PAIR] * 10)

        def run_worker(reads):
            for number in range(5_000 if is_long_run else 200):
                words = "".join(f"(N w{(number * step) % (97 * step)})" for step in range(1, 13 if is_long_run else 2))
                store.add(f"(S (D the) (P of) (C and) {words})" if number % 2 else PAIR)
                sizes.append(store.info().bytes)

        run_beside_readers(store, 2, run_worker)
        store.compact()
        compacted = store.info().bytes
    print(f"{len(sizes):,} commits: at most {max(sizes) / 1e6:.1f} MB, and {compacted / 1e6:.1f} MB compacted")
    assert max(sizes) < 2 * compacted + (64e6 if is_long_run else 24e6)


def test_threads_share_one_handle(topic_store):
    def run_worker(number):
        topic_store.add(f"(S (NN new{number}) (NN dog))")
        assert topic_store.cleanup(topic_store.environment_vector(f"new{number}"))[0].word == f"new{number}"
        assert topic_store.similar("dog", 1)[0].word in ("cat", "horse", "goat")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run_worker, range(40)))
    assert topic_store.verify(deep=True).ok and topic_store.info().sentences == 440


def test_a_second_writer_reports_its_wait_and_times_out(store, tmp_path):
    with store._database.acquire_writer():
        result = run_command("import", store.path, "-", "--name", "x", "--timeout", 0.2, input=OWLS_TREE)
        assert result.returncode == 1 and "waiting for another writer" in result.stderr and "0.2 s" in result.stderr
        waiting_thread = threading.Thread(target=lambda: hdstore.open(store.path).add(BEES_TREE))
        waiting_thread.start()
        assert run_command("info", store.path).returncode == 0
        store.backup(tmp_path / "copy")
    waiting_thread.join()
    assert "bees" in store


def test_imports_that_race_to_make_a_store_both_commit(tmp_path):
    for name, tree in (("a", OWLS_TREE), ("b", BEES_TREE)):
        (tmp_path / name).write_text(tree)
    children = [subprocess.Popen([*COMMAND, "import", tmp_path / "s", tmp_path / name]) for name in "ab"]
    assert [child.wait() for child in children] == [0, 0]
    assert len(hdstore.open(tmp_path / "s")) == 6


def test_a_handle_works_after_fork(topic_store):
    topic_store.similar("dog")
    topic_store.cleanup(topic_store.environment_vector("dog"))

    def run_worker():
        topic_store.add([OWLS_TREE] * 500)
        assert topic_store.cleanup(topic_store.environment_vector("owls"))[0].word == "owls"
        assert topic_store.similar("dog")

    child = FORK.Process(target=run_worker)
    child.start()
    child.join(120)
    assert child.exitcode == 0 and "owls" in topic_store and get_fingerprint(topic_store)


@pytest.mark.parametrize("log", ["checkpointed", "left by a kill"])
def test_a_read_only_directory_can_be_queried(log, topic_store, tmp_path):
    topic_store.add([OWLS_TREE, BEES_TREE])
    if log == "checkpointed":
        topic_store.close()
    copy = tmp_path / "copy"
    subprocess.run(["cp", "-r", topic_store.path, copy], check=True)
    with mount_read_only(copy):
        assert run_command("analogy", copy, "owls", "hunt", "bees", "--method", "exact").stdout.startswith("gather")
        assert run_command("similar", copy, "dog").returncode == run_command("verify", copy, "--deep").returncode == 0
        assert "read-only" in run_command("compact", copy).stderr
