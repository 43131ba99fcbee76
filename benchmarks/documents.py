"""Upserts, deletions and filters in a store of 100,000 one-sentence documents, beside Chroma."""

import itertools
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import hdstore
from benchmarks.bench import COMPARISON_COLUMNS, Bench, format_comparison, print_table, time_call

_DOCUMENT_COUNT = 100_000
_BATCH_SIZE = 1_000
_BATCH_COUNT = 7
_EDIT_COUNT = 60
_CHROMA_BATCH_SIZE = 5_000
_GENRES = ("news", "fiction", "speech", "science")

Record = dict[str, Any]


def run_benchmark(bench: Bench) -> None:
    print_table(f"{_DOCUMENT_COUNT:,} documents of `mixed`", COMPARISON_COLUMNS, _compare_operations(bench))


def _compare_operations(bench: Bench) -> Iterator[list[str]]:
    records = iter(_generate_records(bench))
    stored = list(itertools.islice(records, _DOCUMENT_COUNT))
    with hdstore.create(bench.clear_path()) as store:
        store.upsert_documents(stored)
        store.search_sentences(stored[0]["trees"])
        yield _compare_upserts(bench, store, stored, records)
        yield from _compare_edits(store, stored, records)
        yield from _compare_first_queries(store, records)


def _generate_records(bench: Bench) -> list[Record]:
    """Return the sentences in random order, each with two metadata values."""
    sentences = list(hdstore.read(bench.get_corpus("mixed")))
    order = np.random.default_rng(0).permutation(len(sentences)).tolist()
    return [
        {
            "id": f"d{index}",
            "trees": sentences[index],
            "metadata": {"year": 1900 + index % 120, "genre": _GENRES[index % 4]},
        }
        for index in order
    ]


def _compare_upserts(bench: Bench, store: hdstore.Store, stored: list[Record], records: Iterator[Record]) -> list[str]:
    """Chroma gets hdstore's sentence vectors, and the time to compute them is not counted."""
    import chromadb

    settings = chromadb.Settings(anonymized_telemetry=False)
    client = chromadb.PersistentClient(bench.clear_path("chroma"), settings)
    collection = client.create_collection("documents", embedding_function=None, metadata={"hnsw:space": "cosine"})

    def convert_records(batch: list[Record]) -> dict[str, Any]:
        return {
            "ids": [record["id"] for record in batch],
            "embeddings": np.array([store.encode_sentence(record["trees"]) for record in batch]),
            "documents": [record["trees"].text for record in batch],
            "metadatas": [record["metadata"] for record in batch],
        }

    def upsert_into_store(batch: list[Record]) -> None:
        store.upsert_documents(batch)
        store.search_sentences(batch[0]["trees"])

    def upsert_into_chroma(columns: dict[str, Any]) -> None:
        collection.upsert(**columns)
        collection.query(columns["embeddings"][:1], n_results=10)

    for start in range(0, len(stored), _CHROMA_BATCH_SIZE):
        collection.add(**convert_records(stored[start : start + _CHROMA_BATCH_SIZE]))
    ours = []
    theirs = []
    for _ in range(_BATCH_COUNT):
        batch = list(itertools.islice(records, _BATCH_SIZE))
        ours.append(time_call(upsert_into_store, batch))
        theirs.append(time_call(upsert_into_chroma, convert_records(batch)))
    work = f"Upsert {_BATCH_SIZE:,} documents, and search for one"
    return format_comparison(work, statistics.median(ours), f"Chroma {chromadb.__version__}", statistics.median(theirs))


def _compare_edits(store: hdstore.Store, stored: list[Record], records: Iterator[Record]) -> Iterator[list[str]]:
    rounds = []
    for record in stored[:: len(stored) // _EDIT_COUNT]:
        add_seconds = time_call(store.add, next(records)["trees"])
        replace_seconds = time_call(store.upsert_documents, next(records) | {"id": record["id"]})
        rounds.append((add_seconds, replace_seconds, time_call(store.delete_documents, record["id"])))
    add_seconds, replace_seconds, delete_seconds = np.median(rounds, axis=0)
    yield format_comparison("Replace one document", replace_seconds, "one `add`", add_seconds)
    yield format_comparison("Delete one document", delete_seconds, "one `add`", add_seconds)


def _compare_first_queries(store: hdstore.Store, records: Iterator[Record]) -> Iterator[list[str]]:
    where = {"year": {"$gte": 1990}, "genre": "news"}
    sentence = next(records)["trees"]
    queries: dict[str, Callable[[], object]] = {
        "A filtered concordance": lambda: store.sentences("water", where=where, limit=20),
        "A filtered sentence search": lambda: store.search_sentences(sentence, where=where),
        "A sketch": lambda: store.sketch("water"),
        "A filtered sketch": lambda: store.sketch("water", where=where),
    }
    for name, run_query in queries.items():
        rounds = []
        for record in itertools.islice(records, _EDIT_COUNT // 2):
            store.upsert_documents(record)
            rounds.append((time_call(run_query), time_call(run_query)))
        first_seconds, warm_seconds = np.median(rounds, axis=0)
        yield format_comparison(f"{name}, right after a commit", first_seconds, "the same again", warm_seconds)
