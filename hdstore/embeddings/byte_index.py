"""`ByteIndex`: bounds on cosines, from one byte per dimension. Importing it loads FAISS."""

from __future__ import annotations

import faiss
import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.vectors.fast_scan import use_one_thread

_MAX_LEVEL = 127.5  # the code c stands for the level c - 127.5
_MAX_DEVIATIONS = 5  # a component is clipped at this many standard deviations


class ByteIndex:
    """The rows of `vectors`, each times its inverse norm, rounded to 256 levels."""

    def __init__(self, vectors: np.ndarray, inverse_norms: np.ndarray) -> None:
        dimensions = vectors.shape[1]
        self._step = np.float32(_MAX_DEVIATIONS * dimensions**-0.5 / _MAX_LEVEL)
        codes = np.empty(vectors.shape, np.uint8)
        self._errors = np.empty(len(vectors), np.float32)  # a residual's length bounds its product with a unit vector
        for block in slice_blocks(len(vectors), 256):
            levels = vectors[block] * (inverse_norms[block, None] / self._step) + np.float32(_MAX_LEVEL)
            codes[block] = np.rint(levels).clip(0, 255)
            levels -= codes[block]
            self._errors[block] = self._step * np.sqrt(np.einsum("rd,rd->r", levels, levels))
        quantizer_type = faiss.ScalarQuantizer.QT_8bit_uniform
        self._index = faiss.IndexScalarQuantizer(dimensions, quantizer_type, faiss.METRIC_INNER_PRODUCT)
        faiss.copy_array_to_vector(np.array([-128, 255], np.float32), self._index.sq.trained)  # minimum and range
        self._index.is_trained = True
        self._index.add_sa_codes(codes)

    def bound_cosines(self, query: np.ndarray, count: int, is_allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a lower and an upper bound for each allowed row. They are tight for about the `count` nearest."""
        bitmap = np.packbits(is_allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        with use_one_thread():
            (products,), (rows,) = self._index.search(query[None], count, params=faiss.SearchParameters(sel=selector))
        estimates = products * self._step
        lower = np.full(len(is_allowed), -1, np.float32)
        upper = np.full(len(is_allowed), estimates[-1])
        lower[rows] = estimates
        upper[rows] = estimates
        return (lower - self._errors)[is_allowed], (upper + self._errors)[is_allowed]
