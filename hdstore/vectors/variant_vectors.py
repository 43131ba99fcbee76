"""Sums the memory vectors of any variant of the model from the token columns, in memory."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.progress import Advance
from hdstore.resources import Resources
from hdstore.vectors import convolution
from hdstore.vectors.encoder import ContextEncoder, get_batch_token_count, iter_word_encoders
from hdstore.vectors.memory_vectors import allocate_vectors, choose_integer_dtype
from hdstore.vectors.variant import Variant


def build_variant_vectors(
    corpus: Corpus, word_ids: np.ndarray, variant: Variant, within: TokenRanges | None, advance: Advance
) -> np.ndarray:
    """Return a row for each of `word_ids`, which may repeat: integers, or float32 for convolution.

    `advance` receives shares of the work, which sum to 1.
    """
    resources = corpus.resources
    distinct_ids, first_rows, indexes = np.unique(word_ids, return_index=True, return_inverse=True)
    counts = corpus.count_values("word", within)[distinct_ids]
    is_convolution = variant.binding == "convolution"
    if is_convolution:
        sums = allocate_vectors(resources, len(word_ids), convolution.count_spectrum_floats(variant.dim), np.float32)
    else:
        sums = allocate_vectors(resources, len(word_ids), variant.dim, choose_integer_dtype(counts))
    resources = replace(resources, memory=resources.memory - sums.nbytes)  # the work shares what the result leaves
    is_filled = np.zeros(len(sums), bool)
    for encoder in _iter_encoders(corpus, resources, distinct_ids, variant, within):
        rows = first_rows[np.searchsorted(distinct_ids, encoder.group_ids)]
        if is_convolution:
            convolution.add_spectra(encoder, rows, sums, corpus.settings, variant, resources)
        else:
            _add_products(encoder, rows, sums, is_filled, resources)
        is_filled[rows] = True
        advance(encoder.target_count / counts.sum())
        del encoder  # before the next one is allocated
    vectors = convolution.invert_spectra(sums, variant.dim, resources) if is_convolution else sums
    for row, first_row in enumerate(first_rows[indexes].tolist()):
        if row != first_row:
            vectors[row] = vectors[first_row]
    return vectors


def _iter_encoders(
    corpus: Corpus, resources: Resources, word_ids: np.ndarray, variant: Variant, within: TokenRanges | None
) -> Iterator[ContextEncoder]:
    corpus = copy.copy(corpus)
    corpus.resources = resources
    for window in corpus.iter_windows(within, get_batch_token_count(resources)):
        token_ids = corpus.find_tokens("word", word_ids, window)
        yield from iter_word_encoders(corpus, token_ids, paths_only=variant.binding == "convolution", variant=variant)


def _add_products(
    encoder: ContextEncoder, rows: np.ndarray, sums: np.ndarray, is_filled: np.ndarray, resources: Resources
) -> None:
    """Add the sum of each of the encoder's groups to its row of `sums`. No two jobs share a row."""

    def add_job(job: np.ndarray) -> None:
        vectors = encoder.sum_job(job).iter_components(sums.shape[1], sums.dtype)
        for row, vector in zip(rows[job], vectors, strict=True):
            if is_filled[row]:
                vector += sums[row]
            sums[row] = vector  # reading a page of zeros before writing it would fault twice

    resources.run_all(add_job, encoder.plan_jobs(np.arange(len(rows))))
