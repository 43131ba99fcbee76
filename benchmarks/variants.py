"""The time to build every memory vector of the poster's corpus, beside the same sums written with torchhd."""

import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

import hdstore
from benchmarks.bench import COMPARISON_COLUMNS, WORKERS, Bench, format_comparison, print_table, time_call
from hdstore.algebra import Binding

DIM = 100_000
_MAX_RELATIVE_ERROR = 1e-4


class TorchhdModel:
    """The corpus as tensors of indexes into the store's own symbols. Preparing them is not timed."""

    def __init__(self, store: hdstore.Store, words: list[str]) -> None:
        import torch

        word_indexes = {word: index for index, word in enumerate(words)}
        tag_indexes = defaultdict[str, int](count().__next__)
        path_indexes = defaultdict[str, int](count(1).__next__)  # row 0 is the zero vector, from a token to itself
        self._sentences = []
        for sentence in store.sentences():
            positions = range(len(sentence))
            indexes = (
                [word_indexes[store.settings.normalize(word)] for word in sentence.words],
                [tag_indexes[tag] for tag in sentence.tags],
                [[0 if i == j else path_indexes[sentence.path(i, j)] for j in positions] for i in positions],
            )
            self._sentences.append(tuple(map(torch.tensor, indexes)))
        paths = np.vstack([np.zeros(DIM, np.int8), store.path_vector(list(path_indexes), DIM)])
        self._symbols = store.environment_vector(words, DIM), store.tag_vector(list(tag_indexes), DIM), paths

    def build_vectors(self, binding: Binding) -> tuple[np.ndarray, float]:
        """Return the vectors and the seconds taken. Convolution is a product of spectra, as FHRR tensors.

        A batch is one token's contexts. That is faster than a whole sentence's pairs, which leave the CPU cache.
        """
        import torch
        import torchhd

        tables = [torch.from_numpy(symbols).float() for symbols in self._symbols]
        start = time.perf_counter()
        if binding == "convolution":
            tables = [torchhd.FHRRTensor(torch.fft.rfft(table)) for table in tables]
        else:
            tables = [torchhd.MAPTensor(table) for table in tables]
        words, tags, paths = tables
        sums: Any = torch.zeros_like(words)
        for word_indexes, tag_indexes, path_indexes in self._sentences:
            contexts = torchhd.bind(words.index_select(0, word_indexes), tags.index_select(0, tag_indexes))
            for word_index, indexes in zip(word_indexes.tolist(), path_indexes, strict=True):
                sums[word_index].add_(torchhd.multiset(torchhd.bind(contexts, paths.index_select(0, indexes))))
        del tables, words
        if binding == "convolution":
            sums = torch.fft.irfft(sums, DIM)
        return sums.numpy(), time.perf_counter() - start


def run_benchmark(bench: Bench) -> None:
    print_table(f"Every memory vector of `bnc1000`, at {DIM:,} dimensions", COMPARISON_COLUMNS, _iter_rows(bench))


def _iter_rows(bench: Bench) -> Iterator[list[str]]:
    import torch

    torch.set_num_threads(WORKERS)
    bindings: tuple[Binding, ...] = ("multiplication", "convolution")
    with hdstore.open(bench.get_store("bnc1000"), workers=WORKERS) as store:
        words = list(store.words())
        model = TorchhdModel(store, words)
        for binding in bindings:
            expected, peer_seconds = model.build_vectors(binding)
            for row, expected_row in zip(
                store.build_memory_vectors(words, DIM, binding=binding), expected, strict=True
            ):
                assert np.linalg.norm(row - expected_row) <= _MAX_RELATIVE_ERROR * np.linalg.norm(expected_row)
            del expected, row, expected_row
            times = [time_call(store.build_memory_vectors, words, DIM, binding=binding) for _ in range(bench.repeats)]
            yield format_comparison(f"With {binding}", float(np.median(times)), "torchhd", peer_seconds)
