"""FAISS's fast scan over 4-bit codes with fixed centroids, which needs no training.

Its scores are coarse, so callers take a shortlist and rescore that exactly.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import faiss
import numpy as np

Row = TypeVar("Row")
FAISS_VERSION: str = faiss.__version__  # the packed layout is FAISS's own, and may change with it


@contextmanager
def use_one_thread() -> Iterator[None]:
    """OpenMP hangs in a forked child, and one query gains nothing from it."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


def _make_pq_index(centroids: np.ndarray) -> Any:
    groups, _, width = centroids.shape
    index = faiss.IndexPQ(groups * width, groups, 4, faiss.METRIC_INNER_PRODUCT)
    faiss.copy_array_to_vector(np.ascontiguousarray(centroids, np.float32).ravel(), index.pq.centroids)
    index.is_trained = True
    return index


class FastScanIndex:
    """An immutable index: adding to a FAISS index during a search crashes the process."""

    def __init__(self, index: Any) -> None:
        self._index = index
        self.size: int = index.ntotal

    @classmethod
    def build(cls, centroids: np.ndarray, codes: np.ndarray) -> FastScanIndex:
        """`centroids` has the shape (groups, 16, dimensions in a group); `codes`, two groups to a byte."""
        pq_index = _make_pq_index(centroids)
        with use_one_thread():
            pq_index.add_sa_codes(np.ascontiguousarray(codes))
            index = faiss.IndexPQFastScan(pq_index)
        index.orig_codes = None  # it points into `pq_index`
        return cls(index)

    @classmethod
    def restore(cls, centroids: np.ndarray, packed: np.ndarray, size: int) -> FastScanIndex:
        """Rebuild from `get_packed_codes()`. FAISS's own reader would trust any file's contents."""
        index = faiss.IndexPQFastScan(_make_pq_index(centroids))
        index.ntotal = size
        index.ntotal2 = size + -size % index.bbs
        if packed.shape != (index.ntotal2 * index.M2 // 2,) or packed.dtype != np.uint8:
            raise ValueError("the packed codes do not match the index's shape")
        faiss.copy_array_to_AlignedTable(packed, index.codes)
        return cls(index)

    def get_packed_codes(self) -> np.ndarray:
        return faiss.AlignedTable_to_array(self._index.codes)

    def search(self, query: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the best rows and their coarse inner products, best first."""
        count = min(count, self.size)
        scale = np.abs(query).max()
        if not count or not scale:
            return np.arange(count), np.zeros(count)
        with use_one_thread():
            scores, rows = self._index.search((query / scale).astype(np.float32)[None], count)
        is_valid = rows[0] >= 0
        return rows[0][is_valid], scores[0][is_valid] * scale

    def search_batch(self, queries: np.ndarray, count: int, is_allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return, for each float32 query, the best rows where `is_allowed` (-1 past their end) and their scores."""
        bitmap = np.packbits(np.append(is_allowed, np.zeros(self._index.bbs, bool)), bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        parameters = None if is_allowed.all() else faiss.SearchParameters(sel=selector)
        with use_one_thread():
            scores, rows = self._index.search(queries, count, params=parameters)
        return rows, scores


def search_with_rescoring(
    count: int, index_size: int, shortlist_size: int, rescore: Callable[[int], list[Row]], margin: int
) -> list[Row]:
    """Return the best `count` rows. `rescore(n)` scores a shortlist of n exactly and drops the filtered rows; the
    shortlist grows until at least `margin` more rows remain than are needed."""
    while len(rows := rescore(min(shortlist_size, index_size))) < count + margin and shortlist_size < index_size:
        shortlist_size *= 4
    return rows[:count]
