"""Divides the occurrences of a word into senses.

Spectral clustering first cuts the occurrence vectors into a dozen *uses*. Those alone are no senses, since every word
has them: "income tax" and "after tax" are as far apart as two meanings. So the uses are mapped into the thesaurus, and
those that are alike there and in their topics are merged.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from hdstore.arrays import sample_evenly, slice_blocks
from hdstore.embeddings.context_model import ContextSpace
from hdstore.embeddings.occurrences import OCCURRENCES_PER_JOB, PART_LENGTHS
from hdstore.embeddings.table import normalize_rows

_MAX_SAMPLE_SIZE = 2_000  # the other occurrences go to the nearest use
_MAX_NEIGHBOR_COUNT = 15
_MAX_USE_COUNT = 12
_MIN_USE_SIZE = 20  # on average
_EXTRA_DIRECTIONS = 6
_SMOOTHING_ROUNDS = 5
_STEPS_PER_ROUND = 8
_REFINING_ROUNDS = 8
_LINK_WEIGHT = 0.1  # of two clusters' links in the graph, relative to chance, beside 1 for their similarity
_MIN_SENSE_SIZE = 5
_MIN_SENSE_SHARE = 0.03
_MIN_MERGED_SIMILARITY = 0.046  # clusters that are less alike are different senses
_MAX_MERGED_CONTRAST = 0.45  # in formulaic text, so are those whose mean cosine within exceeds that between by this


class SenseAssignment(NamedTuple):
    """An element for each occurrence."""

    labels: np.ndarray  # from 0, the largest sense first
    typicalities: np.ndarray  # how near it is to the mean of its use
    coordinates: np.ndarray  # of the shape (occurrences, 2), along the directions in which the uses differ most


def assign_senses(space: ContextSpace, members: np.ndarray, sense_count: int | None) -> SenseAssignment:
    """Without `sense_count`, choose it. Occurrences that cannot be told apart give fewer senses than requested."""
    sample = sample_evenly(np.arange(len(members)), _MAX_SAMPLE_SIZE)
    with threadpool_limits(1, "blas"):  # BLAS's own threads would make the sums depend on their number
        vectors = space.encode(members[sample])
        topic_part = slice(space.table.dimensions)
        topics = normalize_rows(vectors[:, topic_part] - space.projection.center[topic_part])
        vectors, meanings = _describe_occurrences(space, vectors)
        vector_mean = vectors.mean(axis=0)
        meaning_mean = meanings.mean(axis=0)

        def join_features(vectors: np.ndarray, meanings: np.ndarray) -> np.ndarray:
            return np.hstack([normalize_rows(vectors - vector_mean), meanings - meaning_mean])

        features = join_features(vectors, meanings)
        products = features @ features.T
        graph = _link_neighbors(products)
        use_count = max(min(len(sample) // _MIN_USE_SIZE, _MAX_USE_COUNT), 2, 2 * (sense_count or 0))
        sample_uses = _refine_clusters(products, _cut_graph(graph, min(use_count, len(sample))), sense_count or 1)
        indicators = _make_indicators(sample_uses)
        senses_by_use = _merge_uses(indicators, normalize_rows(np.hstack([meanings, topics])), graph, sense_count)

        centers = normalize_rows(indicators.T @ features)
        axes = np.zeros((2, features.shape[1]), np.float32)
        axes[: len(centers)] = np.linalg.svd(centers * np.sqrt(indicators.sum(axis=0))[:, None], False)[2][:2]
        targets = np.vstack([centers, axes]).T

        def project_batch(batch: slice) -> np.ndarray:
            return join_features(*_describe_occurrences(space, space.encode(members[batch]))) @ targets

        if len(sample) == len(members):
            projected = features @ targets
        else:
            batches = slice_blocks(len(members), OCCURRENCES_PER_JOB)
            projected = np.concatenate(list(space.resources.map(project_batch, batches)))
    uses = projected[:, :-2].argmax(axis=1)
    uses[sample] = sample_uses
    labels = senses_by_use[uses]
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable")).astype(np.int16)
    return SenseAssignment(ranks[labels], projected[np.arange(len(uses)), uses], projected[:, -2:].copy())


def _describe_occurrences(space: ContextSpace, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `vectors`, with each part scaled in place to its nominal length, and their estimates in the thesaurus."""
    meanings = space.projection.map_means(vectors)
    parts = normalize_rows(vectors.reshape(len(vectors), len(PART_LENGTHS), -1))
    parts *= np.array(list(PART_LENGTHS.values()), np.float32)[:, None]
    return vectors, meanings


def _merge_uses(
    indicators: np.ndarray, meanings: np.ndarray, graph: sparse.csr_array, sense_count: int | None
) -> np.ndarray:
    """Return the sense of each use, by average linkage. A cluster that is too small to be a sense is joined first."""
    use_sizes = indicators.sum(axis=0)
    use_means = indicators.T @ meanings / use_sizes[:, None]
    # A fixed phrase lengthens a mean, so that its cosines would be too low. Without any scaling, the threshold would
    # depend on how alike the corpus's contexts are. The square root lies between the two.
    scaled_means = use_means / np.sqrt(np.maximum(np.linalg.norm(use_means, axis=1, keepdims=True), 1e-6))
    use_links = indicators.T @ (graph @ indicators)
    min_size = max(_MIN_SENSE_SIZE, _MIN_SENSE_SHARE * len(meanings))
    clusters = np.arange(len(use_sizes))
    while clusters.max() >= (sense_count or 1):
        pooling = _make_indicators(clusters).T
        sizes = pooling @ use_sizes
        shares = pooling * use_sizes / sizes[:, None]
        similarities = shares @ scaled_means @ (shares @ scaled_means).T
        cosines = shares @ use_means @ (shares @ use_means).T
        contrasts = np.sqrt(np.outer(np.diag(cosines), np.diag(cosines))) - cosines
        links = pooling @ use_links @ pooling.T
        scores = similarities + _LINK_WEIGHT * links * links.sum() / np.outer(links.sum(axis=0), links.sum(axis=0))
        np.fill_diagonal(scores, -np.inf)
        if sizes.min() < min_size:
            first = sizes.argmin()
        else:
            if sense_count is None:
                scores[(similarities < _MIN_MERGED_SIMILARITY) | (contrasts > _MAX_MERGED_CONTRAST)] = -np.inf
            if scores.max() == -np.inf:
                break
            first = scores.max(axis=1).argmax()
        clusters = _renumber_labels(np.where(clusters == scores[first].argmax(), first, clusters))
    return clusters


def _link_neighbors(products: np.ndarray) -> sparse.csr_array:
    """Return the symmetric graph in which each vector is linked to those with which its product is greatest."""
    size = len(products)
    count = max(min(size // 6, _MAX_NEIGHBOR_COUNT), 1)
    others = products.copy()
    np.fill_diagonal(others, -np.inf)
    columns = np.argpartition(others, -count, axis=1)[:, -count:].ravel()
    graph = sparse.csr_array((np.ones(len(columns)), columns, count * np.arange(size + 1)), (size, size))
    return graph + graph.T


def _cut_graph(graph: sparse.csr_array, count: int) -> np.ndarray:
    """Return labels from 0 for at most `count` clusters of the nodes.

    Subspace iteration approximates the leading eigenvectors, also of a disconnected graph. A pivoted QR decomposition
    turns them into clusters without a random start (Damle, Minden and Ying 2019).
    """
    size = graph.shape[0]
    scaling = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    transitions = scaling @ graph @ scaling + 0.5 * sparse.eye_array(size)  # so that negative eigenvalues fade
    basis = np.random.default_rng(0).standard_normal((size, min(count + _EXTRA_DIRECTIONS, size)))
    for _ in range(_SMOOTHING_ROUNDS):
        for _ in range(_STEPS_PER_ROUND):
            basis = transitions @ basis
        basis = np.linalg.qr(basis)[0]
    eigenvectors = basis @ np.linalg.eigh(basis.T @ (transitions @ basis))[1][:, -count:]
    pivots = linalg.qr(eigenvectors.T, mode="r", pivoting=True)[1][:count]
    left, _, right = np.linalg.svd(eigenvectors[pivots].T)
    return _renumber_labels(np.abs(eigenvectors @ left @ right).argmax(axis=1))


def _refine_clusters(products: np.ndarray, labels: np.ndarray, min_count: int) -> np.ndarray:
    """Spherical k-means that keeps `min_count` clusters. A vector is compared with its own cluster's other members."""
    for _ in range(_REFINING_ROUNDS):
        indicators = _make_indicators(labels)
        totals = products @ indicators
        own = np.diag(products)[:, None] * indicators
        squares = (indicators * totals).sum(axis=0) - indicators * (2 * totals - own)
        refined = _renumber_labels(((totals - own) / np.sqrt(np.maximum(squares, 1e-3))).argmax(axis=1))
        if refined.max() + 1 < min_count:
            break
        labels = refined
    return labels


def _make_indicators(labels: np.ndarray) -> np.ndarray:
    """Return a float32 matrix with a row for each label, which is 1 in that label's column."""
    return np.eye(labels.max() + 1, dtype=np.float32)[labels]


def _renumber_labels(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]
