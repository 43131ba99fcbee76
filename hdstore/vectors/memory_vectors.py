"""Reads any word's memory vector, whether it is stored or summed on request."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike
from xxhash import xxh3_128_digest

from hdstore.arrays import slice_by_size
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.postings import group_indexes
from hdstore.limits import MAX_TOKENS
from hdstore.resources import Resources
from hdstore.vectors.bit_counting import count_planes
from hdstore.vectors.bit_planes import PlaneVectors
from hdstore.vectors.encoder import get_batch_token_count, iter_word_encoders
from hdstore.vectors.vector_table import MIN_STORED_COUNT, get_row_bytes, group_pointers, read_pointers, read_vectors

VectorGroup = tuple[np.ndarray, PlaneVectors]  # word ids, and their vectors
_TYPICAL_SENTENCE_LENGTH = 40
_BYTES_PER_JOB = 4 << 20


def allocate_vectors(resources: Resources, row_count: int, dim: int, dtype: DTypeLike) -> np.ndarray:
    """Return a matrix of zeros, or raise `result_too_large` if it would exceed its share of the memory budget."""
    resources.check_matrix_size(row_count, dim * np.dtype(dtype).itemsize)
    return np.zeros((row_count, dim), dtype)


def choose_integer_dtype(frequencies: np.ndarray) -> np.dtype:
    """Return int32 if it holds any memory vector of words with these `frequencies`, or else int64."""
    return np.dtype(np.int32 if int(frequencies.max(initial=0)) * MAX_TOKENS < 2**31 else np.int64)


def load_memory_vectors(corpus: Corpus, word_ids: np.ndarray) -> np.ndarray:
    """Return the int64 vector of each word, shape (words, dim)."""
    vectors = allocate_vectors(corpus.resources, len(word_ids), corpus.settings.dim, np.int64)
    distinct_ids, indexes = np.unique(word_ids, return_inverse=True)
    bounds, rows = group_indexes(indexes.astype(np.int32), len(distinct_ids))
    for index, vector in enumerate(iter_memory_vectors(corpus, distinct_ids)):
        vectors[rows[bounds[index] : bounds[index + 1]]] = vector
    return vectors


def get_memory_vector(corpus: Corpus, word_id: int) -> np.ndarray:
    ((_, vectors),) = iter_vector_groups(corpus, np.array([word_id]))
    return next(vectors.iter_components(corpus.settings.dim))


def iter_memory_vectors(corpus: Corpus, word_ids: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the int64 vector of each word, in order."""
    for part in _split_words(corpus, word_ids):
        locations = {
            id: (vectors, index, planes)
            for ids, vectors in iter_vector_groups(corpus, word_ids[part])
            for index, (id, planes) in enumerate(zip(ids.tolist(), vectors.iter_planes(), strict=True))
        }
        for vectors, index, planes in map(locations.__getitem__, word_ids[part].tolist()):
            single = vectors._replace(
                tops=vectors.tops[[index]], widths=vectors.widths[[index]], data=np.asarray(planes)
            )
            yield from single.iter_components(corpus.settings.dim)


def iter_vector_groups(corpus: Corpus, word_ids: np.ndarray) -> Iterator[VectorGroup]:
    """Yield each word's vector once, in no particular order."""
    is_stored = corpus.count_values("word")[word_ids] >= MIN_STORED_COUNT
    stored_ids = word_ids[is_stored]
    pointers = read_pointers(corpus.snapshot, stored_ids)
    for group in group_pointers(corpus.settings, pointers):
        words = corpus.get_strings("word").get_texts(stored_ids[group])
        yield stored_ids[group], read_vectors(corpus.snapshot, words, pointers[group])
    yield from iter_summed_groups(corpus, word_ids[~is_stored])


def iter_summed_groups(corpus: Corpus, word_ids: np.ndarray) -> Iterator[VectorGroup]:
    """Like `iter_vector_groups`, but sum every vector from the token columns."""
    for part in _split_words(corpus, word_ids):
        ids = np.sort(word_ids[part])
        totals: dict[int, PlaneVectors] = {}
        jobs = [
            np.arange(part.start, part.stop) for part in slice_by_size(_estimate_sizes(corpus, ids), _BYTES_PER_JOB)
        ]
        for encoder in iter_word_encoders(corpus, corpus.find_tokens("word", ids)):
            for number, vectors in enumerate(encoder.sum_groups([ids[job] for job in jobs])):
                totals[number] = totals[number].add(vectors) if number in totals else vectors
        yield from ((ids[job], totals[number]) for number, job in enumerate(jobs))


def compute_fingerprint(corpus: Corpus) -> str:
    """Hash the settings, and the words with their vectors' values in code-point order."""
    entries: list[tuple[str, int, bytes]] = []
    for ids, vectors in iter_vector_groups(corpus, np.flatnonzero(corpus.count_values("word"))):
        words = corpus.get_strings("word").get_texts(ids)
        entries += zip(words, vectors.tops.tolist(), map(xxh3_128_digest, vectors.iter_planes()), strict=True)
    digest = hashlib.sha256(corpus.settings.canonical)
    for word, top, planes in sorted(entries):
        digest.update(b"%b\0%d\0%b" % (word.encode(), top, planes))
    return digest.hexdigest()


def _estimate_sizes(corpus: Corpus, word_ids: np.ndarray) -> np.ndarray:
    term_counts = corpus.count_values("word")[word_ids] * _TYPICAL_SENTENCE_LENGTH
    return count_planes(term_counts) * get_row_bytes(corpus.settings)


def _split_words(corpus: Corpus, word_ids: np.ndarray) -> list[slice]:
    """Split words into parts whose vectors and token ids fit the memory budget."""
    size_loads = _estimate_sizes(corpus, word_ids) / corpus.resources.get_budget("memory_vectors")
    token_loads = corpus.count_values("word")[word_ids] / get_batch_token_count(corpus.resources)
    return slice_by_size(np.maximum(size_loads, token_loads), 1)
