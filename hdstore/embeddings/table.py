"""`EmbeddingTable`: unit vectors with corpus ids, and a FAISS index over them at two bits per dimension."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hdstore.arrays import slice_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.strings import StringSegment, encode_strings
from hdstore.embeddings.quantizer import build_index, encode_vectors, load_index

if TYPE_CHECKING:
    from hdstore.vectors.fast_scan import FastScanIndex

_FIXED_POINT_SCALE = 32767  # int16 is as small as float16, and converts to float32 several times faster
_MAX_SCANNED_ROWS = 512  # so few rows are scored exactly, without FAISS
_SHORTLIST_MARGIN = 20

Neighbors = tuple[np.ndarray, np.ndarray]  # indexes and cosines, of shape (queries, count), best first


def normalize_rows(vectors: np.ndarray, min_length: float = 1e-5) -> np.ndarray:
    """Scale to unit length, in place. A vector no longer than `min_length` is rounding error, and becomes zero."""
    lengths = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None]
    vectors /= np.where(lengths > min_length, lengths, np.inf)
    return vectors


def quantize_unit_vectors(vectors: np.ndarray) -> np.ndarray:
    return np.rint(vectors * np.float32(_FIXED_POINT_SCALE)).astype(np.int16)


def select_best(indexes: np.ndarray, scores: np.ndarray, count: int) -> Neighbors:
    """Keep the `count` highest scores of each row. Of equal scores, the lower index comes first."""
    order = np.lexsort((indexes, -scores))[:, :count]
    rows = np.arange(len(order))[:, None]
    return indexes[rows, order], scores[rows, order]


class EmbeddingTable:
    """An immutable table. `columns` has an id of each of some corpus attributes for each row; the first is the key."""

    def __init__(self, columns: Mapping[str, np.ndarray], arrays: Mapping[str, np.ndarray]) -> None:
        self.columns = columns
        self._arrays = arrays
        self.ids = next(iter(columns.values()))
        self.counts = arrays["counts"]  # each key's frequency when its vector was computed
        self.has_vector = arrays["norms"] > 0  # false for a word that shares no context with any other
        self.quantized = arrays["vectors"]
        self._inverse_norms = 1 / np.where(self.has_vector, arrays["norms"], np.float32(np.inf))

    @classmethod
    def build(cls, columns: Mapping[str, np.ndarray], counts: np.ndarray, quantized: np.ndarray) -> EmbeddingTable:
        """`quantized` is the result of `quantize_unit_vectors`."""
        norms = np.zeros(len(quantized), np.float32)
        codes = []
        for block in slice_blocks(len(quantized)):
            values = quantized[block].astype(np.float32)
            norms[block] = np.sqrt(np.einsum("wd,wd->w", values, values))
            codes.append(encode_vectors(values / _FIXED_POINT_SCALE, 2))
        arrays = {"counts": counts, "vectors": quantized, "norms": norms}
        if len(quantized) > _MAX_SCANNED_ROWS:
            arrays["codes"] = build_index(np.concatenate(codes), 2).get_packed_codes()
        return cls(columns, arrays)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], corpus: Corpus, has_current_ids: bool) -> EmbeddingTable:
        """The inverse of `to_arrays`. Compaction renumbers ids, which are then looked up from their strings."""
        columns = {name.removesuffix(".ids"): ids for name, ids in arrays.items() if name.endswith(".ids")}
        for attribute in () if has_current_ids else columns:
            texts = StringSegment(arrays[f"{attribute}.texts"]).texts
            columns[attribute] = corpus.get_strings(attribute).find_ids(texts)
        return cls(columns, {name: array for name, array in arrays.items() if "." not in name})

    def to_arrays(self, corpus: Corpus) -> dict[str, np.ndarray]:
        arrays = dict(self._arrays)
        for attribute, ids in self.columns.items():
            arrays[f"{attribute}.ids"] = ids
            arrays[f"{attribute}.texts"] = encode_strings(corpus.get_strings(attribute).get_texts(ids))
        return arrays

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def dimensions(self) -> int:
        return self.quantized.shape[1]

    def find_rows(self, ids: np.ndarray) -> np.ndarray:
        """Return the row of each key, or -1. A key may be -1."""
        return self._rows_by_id[np.minimum(ids, len(self._rows_by_id) - 1)]

    def get_vectors(self, rows: np.ndarray | slice) -> np.ndarray:
        vectors = self.quantized[rows].astype(np.float32)
        vectors *= self._inverse_norms[rows, None]
        return vectors

    def search(self, queries: np.ndarray, count: int, is_allowed: np.ndarray) -> Neighbors:
        """Return the nearest of the rows where `is_allowed`, for each float32 unit vector in `queries`."""
        allowed_count = int(np.count_nonzero(is_allowed))
        shortlist_size = 2 * count + _SHORTLIST_MARGIN
        if allowed_count <= max(_MAX_SCANNED_ROWS, 4 * shortlist_size):
            return self._search_exactly(queries, count, np.flatnonzero(is_allowed))
        shortlists, _ = self._index.search_batch(queries, shortlist_size, is_allowed)
        scores = np.empty(shortlists.shape, np.float32)
        for index, rows in enumerate(shortlists):
            scores[index] = np.einsum("rd,d->r", self.quantized[rows].astype(np.float32), queries[index])
        return select_best(shortlists, scores * self._inverse_norms[shortlists], count)

    def _search_exactly(self, queries: np.ndarray, count: int, rows: np.ndarray) -> Neighbors:
        scores = np.empty((len(queries), len(rows)), np.float32)
        for block in slice_blocks(len(rows)):
            scores[:, block] = np.einsum("qd,rd->qr", queries, self.get_vectors(rows[block]))
        return select_best(np.broadcast_to(rows, scores.shape), scores, count)

    @cached_property
    def _rows_by_id(self) -> np.ndarray:
        rows = np.full(int(self.ids.max(initial=-1)) + 2, -1, np.int32)
        rows[self.ids] = np.arange(len(self))
        return rows

    @cached_property
    def _index(self) -> FastScanIndex:
        return load_index(self._arrays["codes"], len(self), self.dimensions, 2)
