"""The web server on `mixed`: a word's page beside its store calls, and concurrent clients beside a writer."""

import http.client
import itertools
import random
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlsplit

import numpy as np
import psutil

import hdstore
from benchmarks.bench import Bench, format_duration, print_table, time_call

PAGE_WORDS = ("say", "run", "bank", "strong", "whale", "harpoon")
CLIENT_COUNT = 16
REQUEST_COUNT = 5000
LOAD_TIMEOUT_SECONDS = 300
COMMIT_INTERVAL_SECONDS = 0.5
URL_TEMPLATES = (
    "/word?word={a}",
    "/concordance?word={a}&sort=right",
    "/sentence?id={id}",
    "/words?pattern={prefix}*",
    "/api/completions?prefix={prefix}",
    "/api/sketch?word={a}",
    "/api/similar?word={a}",
    "/api/vectors?word={a}&word={b}",
    "/api/analogy?a=man&b=men&c={a}",
    "/api/count?request=" + quote('pattern { V -> N; N [form="') + "{a}" + quote('"] }') + "&by=V.lemma",
)


@contextmanager
def start_server(path: Path) -> Iterator[tuple[str, psutil.Process]]:
    """Yield the loopback address and the process of `hdstore serve`."""
    command = [sys.executable, "-m", "hdstore", "serve", str(path), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            assert process.stdout
            yield urlsplit(process.stdout.readline()).netloc, psutil.Process(process.pid)
        finally:
            process.terminate()


def fetch_status(address: str, url: str) -> int:
    """Read the whole response over a new connection."""
    with closing(http.client.HTTPConnection(address, timeout=60)) as connection:
        connection.request("GET", url)
        response = connection.getresponse()
        response.read()
        return response.status


def fetch_page(address: str, url: str) -> None:
    if (status := fetch_status(address, url)) != 200:
        raise RuntimeError(f"{url} returned the status {status}")


def call_store(store: hdstore.Store, word: str) -> None:
    """Make the calls of a word's page."""
    headword = store.sketch(word).headword
    lemma = headword.lemma
    store.sentences(lemma, lemma=True, exact=True, tag=headword.tag, role="headword", best=True, limit=5)
    neighbors = store.similar(lemma, 12, tag=headword.tag, exact=True)
    store.get_vectors([lemma, *(row.word for row in neighbors)], lemma=True, tag=headword.tag, exact=True)


def measure_page(bench: Bench, store: hdstore.Store, address: str, word: str) -> list[str]:
    contenders = (
        partial(time_call, fetch_page, address, f"/word?word={word}"),
        partial(time_call, call_store, store, word),
    )
    page_seconds, store_seconds = bench.measure_medians(*contenders, repeats=15)
    durations = map(format_duration, (page_seconds, store_seconds))
    return [word, f"{store.sketch(word).headword.frequency:,}", *durations, f"{page_seconds / store_seconds:.2f}x"]


def generate_urls(store: hdstore.Store) -> list[str]:
    """The words are drawn uniformly from the 5,000 most frequent."""
    rng = random.Random(0)
    words = [word for word in store.words(limit=5000) if word.isascii() and word.isalpha()]
    ids = [line.sentence_id for line in store.sentences("and", sample=500)]
    pairs = (rng.sample(words, 2) for _ in range(REQUEST_COUNT))
    return [
        template.format(a=a, b=b, prefix=a[:2], id=rng.choice(ids))
        for template, (a, b) in zip(itertools.cycle(URL_TEMPLATES), pairs)
    ]


def write_until(stopped: threading.Event, store: hdstore.Store) -> int:
    """Commit one sentence at a time, and return the number of commits."""
    sentences = itertools.cycle(store.sentences(limit=1000))
    commit_count = 0
    while not stopped.wait(COMMIT_INTERVAL_SECONDS):
        store.add([next(sentences)], "live")
        commit_count += 1
    return commit_count


def measure_load(store: hdstore.Store, address: str, process: psutil.Process) -> list[tuple[str, object]]:
    urls = generate_urls(store)
    stopped = threading.Event()
    start = time.perf_counter()

    def send_request(url: str) -> tuple[int, float, int] | None:
        """Return the status (0 for a failed connection), the latency and the server's unshared memory."""
        if (request_start := time.perf_counter()) - start > LOAD_TIMEOUT_SECONDS:
            return None
        try:
            status = fetch_status(address, url)
        except (OSError, http.client.HTTPException):
            status = 0
        latency = time.perf_counter() - request_start
        memory = process.memory_info()
        return status, latency, memory.rss - getattr(memory, "shared", 0)

    with ThreadPoolExecutor(1) as writer, ThreadPoolExecutor(CLIENT_COUNT) as clients:
        commits = writer.submit(write_until, stopped, store)
        try:
            statuses, latencies, sizes = zip(*filter(None, clients.map(send_request, urls)), strict=True)
        finally:
            stopped.set()
    seconds = time.perf_counter() - start
    failures = Counter(status for status in statuses if status != 200)
    return [
        ("Requests completed", f"{len(statuses):,} of {REQUEST_COUNT:,}"),
        ("Errors, by status", dict(failures) or "none"),
        ("Commits of the writer", commits.result()),
        ("Requests per second", f"{len(statuses) / seconds:.0f}"),
        ("Latency: median; 99th percentile", "; ".join(map(format_duration, np.percentile(latencies, [50, 99])))),
        (
            "Unshared memory in MB: median of each fifth of the run",
            ", ".join(f"{statistics.median(part) / 1e6:.0f}" for part in np.array_split(sizes, 5)),
        ),
    ]


def run_benchmark(bench: Bench) -> None:
    path = bench.copy_store(bench.get_store("mixed"))
    with hdstore.open(path) as store:
        store.search_sentences(store.sentences(limit=1)[0])  # builds the thesaurus and the sentence index
        with start_server(path) as (address, process):
            rows = [measure_page(bench, store, address, word) for word in PAGE_WORDS]
            print_table("A word's page on mixed", ["Word", "Frequency", "Page over HTTP", "Store calls", "Ratio"], rows)
            title = f"{CLIENT_COUNT} clients beside a writer on mixed"
            print_table(title, ["Measure", "Value"], measure_load(store, address, process))
