"""Estimates read from memory vectors by unbinding and cleanup. Each comes with its noise."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from hdstore.algebra import hash_symbols, make_symbol, unpack_signs
from hdstore.corpus.corpus import Corpus
from hdstore.errors import ArgumentError
from hdstore.results.answers import ESTIMATE_COLUMNS, Answer, Answers
from hdstore.vectors.memory_vectors import get_memory_vector
from hdstore.vectors.tree_table import find_stop_word_ids

if TYPE_CHECKING:
    from hdstore.vectors.word_index import WordIndex

# The probability that noise alone lifts any word's score past the threshold. On a large corpus few queries have a
# signal above the noise, so this must be far below the acceptable share of wrong unmarked answers.
_FALSE_POSITIVE_RATE = 1e-4
_ROLES_PER_BATCH = 16


@dataclass(frozen=True)
class NoisyVector:
    vector: np.ndarray

    def clean_up(
        self, corpus: Corpus, index: WordIndex, count: int, excluded_ids: Collection[int] = (), method: str = "vector"
    ) -> Answers:
        """Return the best estimates above zero. A stop word is no word's context, so it is never an answer."""
        excluded_ids = {*excluded_ids, *find_stop_word_ids(corpus.lexicon, corpus.settings).tolist()}
        rows = [row for row in index.find_nearest(corpus, self.vector, count, excluded_ids) if row[1] > 0]
        return _make_answers(corpus, rows, self.vector, method)


def check_vectors(vector: ArrayLike, dim: int) -> np.ndarray:
    """Return the argument `vector` as an array of the shape (dim,) or (n, dim)."""
    with suppress(ValueError):
        values = np.asarray(vector)
        if (
            values.ndim <= 2
            and values.shape[-1:] == (dim,)
            and values.dtype.kind in "biuf"
            and np.isfinite(values).all()
        ):
            return values
    actual = getattr(vector, "shape", type(vector).__name__)
    raise ArgumentError(f"vector must be {dim:,} finite numbers, or a matrix of such rows, not {actual}")


def clean_up_vector(corpus: Corpus, index: WordIndex, vector: np.ndarray, count: int) -> Answers:
    """Return the words nearest to any vector."""
    return _make_answers(corpus, index.find_nearest(corpus, vector, count), vector, "vector")


def unbind_roles(corpus: Corpus, word_id: int, roles: Sequence[tuple[str, str]], weights: np.ndarray) -> NoisyVector:
    """Unbind a weighted bundle of (tag, path code) roles from a word's memory vector."""
    settings = corpus.settings
    memory = get_memory_vector(corpus, word_id).astype(np.float64)
    bundle = np.zeros(settings.dim)
    for start in range(0, len(roles), _ROLES_PER_BATCH):
        tags, paths = zip(*roles[start : start + _ROLES_PER_BATCH], strict=True)
        bound = unpack_signs(hash_symbols(settings, "tag", tags) ^ hash_symbols(settings, "path", paths))
        bundle += np.einsum("r,rd->d", weights[start : start + _ROLES_PER_BATCH], bound)
    return NoisyVector(memory * bundle)


def apply_poster_formula(corpus: Corpus, a_id: int, b_id: int, c_id: int) -> NoisyVector:
    """Return m(a) * e(b) * m(c)."""
    settings = corpus.settings
    a_memory = get_memory_vector(corpus, a_id).astype(np.float64)
    c_memory = get_memory_vector(corpus, c_id).astype(np.float64)
    return NoisyVector(a_memory * make_symbol(settings, "word", corpus.get_strings("word")[b_id]) * c_memory)


def compute_threshold(corpus: Corpus, noise: float) -> float:
    """Return the score below which an estimate with the standard deviation `noise` is uncertain."""
    word_count = max(int(np.count_nonzero(corpus.count_values("word"))), 1)
    return noise * NormalDist().inv_cdf(1 - _FALSE_POSITIVE_RATE / word_count)


def _make_answers(corpus: Corpus, rows: list[tuple[str, float]], vector: np.ndarray, method: str) -> Answers:
    """The noise is the standard deviation of the score of a random symbol against `vector`.

    It is computed from `vector` itself. The norms of its factors would omit the terms that they share, which do not
    average out in a product: frequent words have many contexts in common.
    """
    noise = float(np.sqrt(np.square(vector, dtype=np.float64).sum())) / len(vector)
    threshold = compute_threshold(corpus, noise)
    return Answers([Answer(word, score, noise, score < threshold) for word, score in rows], method, ESTIMATE_COLUMNS)
