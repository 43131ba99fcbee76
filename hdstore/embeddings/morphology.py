"""Smooths each word's vector with those of words that are spelled or inflected like it. Rare words gain most."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable

import numpy as np
from scipy import sparse

from hdstore.arrays import slice_by_size
from hdstore.embeddings.ngrams import list_ngrams
from hdstore.embeddings.randomized_svd import BlockMatrix, SparseProduct, apply_products
from hdstore.embeddings.table import normalize_rows
from hdstore.resources import Resources

_NGRAM_WEIGHT = 0.7  # the word's own contexts have the weight 1
_INFLECTION_WEIGHT = 1.0
_SUFFIX_WEIGHT = 0.2
_SELF_WEIGHT = 0.5  # of the word among its n-gram groups, so that one incoherent group cannot dominate
_MEMBERSHIP_COSINES = (0.03, 0.2)  # membership of an n-gram group rises from 0 to 1 between these
_CLASS_SIZE_PRIOR = 5
_MEMBERS_PER_JOB = 512


def blend_morphology(
    vectors: np.ndarray,
    lemma_vectors: np.ndarray,
    words: list[str],
    lemmas: list[str],
    tags: list[int],
    resources: Resources,
) -> np.ndarray:
    """Return the smoothed unit vectors, of the shape (words, rank).

    `vectors` and `lemma_vectors` have the unit vectors of each word and of its lemma. Both are overwritten.
    """
    has_vector = vectors.any(axis=1)
    inflections = _compute_inflection_shifts(vectors, lemma_vectors, words, lemmas, tags, resources)
    ngram_groups = _build_membership_matrix(map(list_ngrams, words), len(words))
    _weigh_memberships(ngram_groups, vectors, resources)
    ngram_means = _sum_group_means(ngram_groups, vectors, np.empty_like(vectors), resources)
    ngram_means += _SELF_WEIGHT * vectors
    normalize_rows(ngram_means)
    ngram_means *= _NGRAM_WEIGHT
    vectors += ngram_means
    vectors += inflections
    vectors[~has_vector] = 0
    return normalize_rows(vectors)


def _compute_inflection_shifts(
    vectors: np.ndarray,
    lemma_vectors: np.ndarray,
    words: list[str],
    lemmas: list[str],
    tags: list[int],
    resources: Resources,
) -> np.ndarray:
    """For each inflected word, return the mean offset from their lemmas of the words with its tag and suffix."""
    if words == lemmas:  # without lemmas, every word's tag and last two characters are its class
        shifts = vectors
        weight = _SUFFIX_WEIGHT
        classes = [[(tag, word[-2:])] for word, tag in zip(words, tags, strict=True)]
    else:
        shifts = np.subtract(vectors, lemma_vectors, out=lemma_vectors)
        weight = _INFLECTION_WEIGHT
        classes = [
            [(tag, word.removeprefix(os.path.commonprefix([word, lemma]))[-2:])] if word != lemma else []
            for word, lemma, tag in zip(words, lemmas, tags, strict=True)
        ]
    groups = _build_membership_matrix(classes, len(words))
    sizes = np.diff(groups.indptr) @ groups
    means = normalize_rows(_sum_group_means(groups, shifts, lemma_vectors, resources))
    means *= (weight * sizes / (sizes + _CLASS_SIZE_PRIOR)).astype(np.float32)[:, None]
    return means


def _build_membership_matrix(keys_by_word: Iterable[Iterable[Hashable]], word_count: int) -> sparse.csr_array:
    """Return a row for each key that several words have, and a column for each word."""
    key_indexes: dict[Hashable, int] = {}
    indexes = []
    bounds = [0]
    for keys in keys_by_word:
        indexes += [key_indexes.setdefault(key, len(key_indexes)) for key in keys]
        bounds.append(len(indexes))
    arrays = np.ones(len(indexes), np.float32), np.array(indexes, np.int32), np.array(bounds, np.int32)
    groups = sparse.csr_array(arrays, (word_count, len(key_indexes))).T.tocsr()
    return groups[np.flatnonzero(np.diff(groups.indptr) > 1)]


def _weigh_memberships(groups: sparse.csr_array, vectors: np.ndarray, resources: Resources) -> None:
    """Weight each member by its cosine with the rest of its group, so that "breadth" takes nothing from "bread"."""
    sizes = np.diff(groups.indptr)

    def weigh_block(rows: slice) -> None:
        entries = slice(groups.indptr[rows.start], groups.indptr[rows.stop])
        members = vectors[groups.indices[entries]]
        others = np.repeat(groups[rows] @ vectors, sizes[rows], axis=0) - members
        cosines = np.einsum("wd,wd->w", members, normalize_rows(others))
        groups.data[entries] = np.interp(cosines, _MEMBERSHIP_COSINES, (0, 1))

    list(resources.map(weigh_block, slice_by_size(sizes, _MEMBERS_PER_JOB)))
    groups.eliminate_zeros()


def _sum_group_means(
    groups: sparse.csr_array, vectors: np.ndarray, out: np.ndarray, resources: Resources
) -> np.ndarray:
    """For each word, write the sum of its groups' means to `out`."""
    shares = groups.copy()
    shares.data /= np.repeat(np.maximum(groups.sum(axis=1), 1), np.diff(groups.indptr))
    gather, scatter = (BlockMatrix.from_csr(matrix, np.arange(groups.shape[0])) for matrix in (shares, groups))
    apply_products([SparseProduct(gather, scatter)], vectors, out, resources)
    return out
