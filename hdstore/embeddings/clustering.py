"""Divides the occurrences of a word into senses.

Spectral clustering first cuts the occurrence vectors into a dozen *uses*. Those alone are no senses, since every word
has them: "income tax" and "after tax" are as far apart as two meanings. So the uses are mapped into the thesaurus, and
those that mean alike there are merged.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from threadpoolctl import threadpool_limits

from hdstore.arrays import sample_evenly, slice_blocks
from hdstore.embeddings.context_model import ContextSpace
from hdstore.embeddings.occurrences import PART_LENGTHS
from hdstore.embeddings.table import normalize_rows

_MAX_SAMPLE_SIZE = 2_000  # the other occurrences go to the nearest use
_MAX_NEIGHBOR_COUNT = 15
_MAX_USE_COUNT = 12
_MIN_USE_SIZE = 20  # on average
_EXTRA_DIRECTIONS = 6
_SMOOTHING_ROUNDS = 5
_STEPS_PER_ROUND = 8
_LINK_WEIGHT = 0.3  # of two clusters' links in the graph, beside 1 for their similarity in the thesaurus
_MIN_RELIABILITY = 0.2
_MIN_SENSE_SIZE = 5
_MIN_SENSE_SHARE = 0.02
_MAX_SENSE_SIMILARITY = 0.18  # merging stops at two clusters that are less alike than this
_OCCURRENCES_PER_BATCH = 1 << 13


class SenseAssignment(NamedTuple):
    """An element for each occurrence."""

    labels: np.ndarray  # from 0, the largest sense first
    typicalities: np.ndarray  # the cosine with the mean of its use
    coordinates: np.ndarray  # of the shape (occurrences, 2), along the directions in which the uses differ most


class Merge(NamedTuple):
    """A step of merging: the cluster of each use before it, and the similarity of the two clusters that it joins."""

    clusters: np.ndarray
    similarity: float


def assign_senses(space: ContextSpace, members: np.ndarray, sense_count: int | None) -> SenseAssignment:
    """Without `sense_count`, choose it. Occurrences that cannot be told apart give fewer senses than requested."""
    sample = sample_evenly(np.arange(len(members)), _MAX_SAMPLE_SIZE)
    with threadpool_limits(1, "blas"):  # BLAS's own threads would make the sums depend on their number
        vectors = space.encode(members[sample])
        meanings = space.projection.map_means(vectors)
        mean = _balance_parts(vectors).mean(axis=0)
        vectors -= mean
        normalize_rows(vectors)
        graph = _link_neighbors(vectors)
        use_count = max(min(len(sample) // _MIN_USE_SIZE, _MAX_USE_COUNT), 2, 2 * (sense_count or 0))
        sample_uses = _cut_graph(graph, min(use_count, len(sample)))
        indicators = np.eye(sample_uses.max() + 1, dtype=np.float32)[sample_uses]
        centers = normalize_rows(indicators.T @ vectors)
        axes = np.linalg.svd(centers * np.sqrt(indicators.sum(axis=0))[:, None], full_matrices=False)[2][:2]
        targets = np.vstack([centers, axes, np.zeros((2 - len(axes), axes.shape[1]), np.float32)]).T

        def project_batch(batch: slice) -> np.ndarray:
            return normalize_rows(_balance_parts(space.encode(members[batch])) - mean) @ targets

        if len(sample) == len(members):
            projected = vectors @ targets
        else:
            projected = np.concatenate(list(map(project_batch, slice_blocks(len(members), _OCCURRENCES_PER_BATCH))))
        merges = list_merges(indicators, meanings, graph)
    uses = projected[:, :-2].argmax(axis=1)
    uses[sample] = sample_uses
    labels = _choose_clusters(merges, len(centers), sense_count)[uses]
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    return SenseAssignment(
        ranks[labels].astype(np.int16), projected[np.arange(len(uses)), uses], projected[:, -2:].copy()
    )


def list_merges(indicators: np.ndarray, meanings: np.ndarray, graph: sparse.csr_array) -> list[Merge]:
    """Join the two most alike clusters until one is left. Those that are too small to be senses are joined first.

    `indicators` has the shape (occurrences, uses), and `meanings` has each occurrence's unit vector in the thesaurus.
    """
    use_sums = (indicators.T @ meanings).astype(np.float64)
    use_links = indicators.T @ (graph @ indicators)
    min_size = max(_MIN_SENSE_SIZE, _MIN_SENSE_SHARE * len(meanings))
    clusters = np.arange(indicators.shape[1])
    merges = []
    while clusters.max():
        pooling = np.eye(clusters.max() + 1)[clusters].T
        sizes = pooling @ indicators.sum(axis=0)
        similarities = _estimate_cosines(pooling @ use_sums, sizes)
        links = pooling @ use_links @ pooling.T
        scores = similarities + _LINK_WEIGHT * links * links.sum() / np.outer(links.sum(axis=0), links.sum(axis=0))
        np.fill_diagonal(scores, -np.inf)
        is_small = sizes.min() < min_size
        first = sizes.argmin() if is_small else scores.max(axis=1).argmax()
        second = scores[first].argmax()
        merges.append(Merge(clusters, np.inf if is_small else similarities[first, second]))
        clusters = np.unique(np.where(clusters == second, first, clusters), return_inverse=True)[1]
    return merges


def _choose_clusters(merges: list[Merge], use_count: int, sense_count: int | None) -> np.ndarray:
    """Return the sense of each use."""
    if sense_count is None:
        candidates = [merge for merge in merges if merge.similarity < _MAX_SENSE_SIMILARITY]
    else:
        candidates = [merge for merge in merges if merge.clusters.max() < sense_count]
    return candidates[0].clusters if candidates else np.zeros(use_count, np.int64)


def _estimate_cosines(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the cosines of the clusters' true means, from sums of unit vectors.

    Each vector's product with itself is left out of a sum's length, or small clusters would differ by their noise.
    """
    products = sums @ sums.T
    squares = np.diag(products)
    squares = np.maximum(squares - sizes, _MIN_RELIABILITY * squares) * sizes / np.maximum(sizes - 1, 1)
    return np.divide(products, np.sqrt(np.outer(squares, squares)), out=np.ones_like(products), where=products != 0)


def _balance_parts(vectors: np.ndarray) -> np.ndarray:
    """Give each part of each occurrence vector exactly its nominal length, in place."""
    parts = normalize_rows(vectors.reshape(len(vectors), len(PART_LENGTHS), -1))
    parts *= np.array(list(PART_LENGTHS.values()), np.float32)[:, None]
    return vectors


def _link_neighbors(vectors: np.ndarray) -> sparse.csr_array:
    """Return the symmetric graph in which each vector is linked to its nearest ones."""
    size = len(vectors)
    count = max(min(size // 6, _MAX_NEIGHBOR_COUNT), 1)
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    columns = np.argpartition(cosines, -count, axis=1)[:, -count:].ravel()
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
    return np.unique(np.abs(eigenvectors @ left @ right).argmax(axis=1), return_inverse=True)[1]
