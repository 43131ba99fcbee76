"""`ByteIndex`: cosines from one byte per dimension, with a bound on their error. Importing it loads FAISS."""

from __future__ import annotations

import faiss
import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.vectors.fast_scan import _use_one_thread

_MAX_LEVEL = 127.5  # the code c stands for the level c - 127.5


class ByteIndex:
    """Each row of `vectors` is scaled so that its largest component is the largest level."""

    def __init__(self, vectors: np.ndarray, inverse_norms: np.ndarray) -> None:
        dimensions = vectors.shape[1]
        codes = np.empty(vectors.shape, np.uint8)
        steps = np.maximum(np.abs(vectors).max(axis=1), 1).astype(np.float32) / np.float32(_MAX_LEVEL)
        errors = np.empty(len(vectors), np.float32)
        for block in slice_blocks(len(vectors), 256):
            levels = vectors[block] / steps[block, None] + np.float32(_MAX_LEVEL)
            codes[block] = np.rint(levels)
            levels -= codes[block]
            errors[block] = np.sqrt(np.einsum("rd,rd->r", levels, levels))
        self._steps = steps * inverse_norms
        self._errors = errors * self._steps  # the length of the residual, which bounds its product with a unit vector
        quantizer_type = faiss.ScalarQuantizer.QT_8bit_uniform
        self._index = faiss.IndexScalarQuantizer(dimensions, quantizer_type, faiss.METRIC_INNER_PRODUCT)
        faiss.copy_array_to_vector(np.array([-128, 255], np.float32), self._index.sq.trained)  # minimum and range
        self._index.is_trained = True
        self._index.add_sa_codes(codes)

    def estimate_cosines(self, queries: np.ndarray, is_allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return cosines of the shape (queries, allowed rows), and a bound on the error of each of those rows."""
        bitmap = np.packbits(is_allowed, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        with _use_one_thread():
            _, products, rows = self._index.range_search(queries, -np.inf, params=faiss.SearchParameters(sel=selector))
        rows = rows[: len(rows) // len(queries)]
        return products.reshape(len(queries), -1) * self._steps[rows], self._errors[rows]
