"""`EmbeddingTable`: unit vectors with corpus ids, and exact and approximate search over them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from hdstore.arrays import SparseValues, slice_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.lexemes import TAG_BITS
from hdstore.corpus.strings import StringSegment, encode_strings
from hdstore.embeddings.quantizer import build_index, encode_vectors, load_index

if TYPE_CHECKING:
    from hdstore.embeddings.byte_index import ByteIndex
    from hdstore.vectors.fast_scan import FastScanIndex

_FIXED_POINT_SCALE = 32767  # int16 is as small as float16, and converts to float32 several times faster
_MAX_SCANNED_ROWS = 512  # so few rows are scored exactly, without FAISS
_SHORTLIST_MARGIN = 20
_TIGHT_BOUND_MARGIN = 100
_SCANS_BEFORE_INDEX = 8  # building a `ByteIndex` costs about as much as this many scans
_MAX_INDEXED_QUERIES = 3  # for more queries, one matrix product is faster than a `ByteIndex`
_ROUNDING_ERROR = 1e-4  # bounds that of a float32 inner product of unit vectors, in any order of summation
_ROWS_PER_PRODUCT = 256
_STATISTICS_PREFIX = "statistics/"

Value = TypeVar("Value")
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
    """An immutable table. `columns` has an id of each of some corpus attributes for each row.

    The first column is the key. With the array "tag_indexes" it holds lemmas, and the keys are lexeme ids.
    """

    def __init__(self, columns: Mapping[str, np.ndarray], arrays: Mapping[str, np.ndarray]) -> None:
        self.columns = columns
        self._arrays = arrays
        self.ids = next(iter(columns.values()))
        self.has_lexemes = "tag_indexes" in arrays
        if self.has_lexemes:
            self.ids = self.ids.astype(np.int64) << TAG_BITS | arrays["tag_indexes"]
        self.counts = arrays["counts"]  # each key's frequency when its vector was computed
        self.has_vector = arrays["norms"] > 0  # false for a word that shares no context with any other
        self.quantized = arrays["vectors"]
        self.statistics = {  # only a build's lexemes have any
            name.removeprefix(_STATISTICS_PREFIX): array
            for name, array in arrays.items()
            if name.startswith(_STATISTICS_PREFIX)
        }
        self._inverse_norms = 1 / np.where(self.has_vector, arrays["norms"], np.float32(np.inf))
        self._scan_count = 0

    @classmethod
    def build(
        cls,
        columns: Mapping[str, np.ndarray],
        counts: np.ndarray,
        quantized: np.ndarray,
        tag_indexes: np.ndarray | None = None,
    ) -> EmbeddingTable:
        """`quantized` is the result of `quantize_unit_vectors`."""
        norms = np.zeros(len(quantized), np.float32)
        codes = []
        for block in slice_blocks(len(quantized)):
            values = quantized[block].astype(np.float32)
            norms[block] = np.sqrt(np.einsum("wd,wd->w", values, values))
            codes.append(encode_vectors(values / _FIXED_POINT_SCALE, 2))
        arrays = {"counts": counts, "vectors": quantized, "norms": norms}
        if tag_indexes is not None:
            arrays["tag_indexes"] = tag_indexes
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

    def with_statistics(self, statistics: Mapping[str, np.ndarray]) -> EmbeddingTable:
        arrays = {_STATISTICS_PREFIX + name: array for name, array in statistics.items()}
        return EmbeddingTable(self.columns, {**self._arrays, **arrays})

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

    def memoize(self, corpus: Corpus, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Keep a value that is derived from this table and `corpus` until the next commit."""
        values_by_table = corpus.memoize("embedding_tables", WeakKeyDictionary[EmbeddingTable, dict[Hashable, Any]])
        values = values_by_table.setdefault(self, {})
        if key not in values:
            values[key] = compute()
        return values[key]

    def find_rows(self, ids: np.ndarray) -> np.ndarray:
        """Return the row of each key, or -1. A key may be -1."""
        return self._row_numbers.get_values(ids) - 1

    def iter_range_rows(self, starts: np.ndarray, stops: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield (indexes of ranges, rows) for the first key within each range of keys, then the second, and so on."""
        ids, row_numbers = self._row_numbers
        firsts = np.searchsorted(ids, starts)
        sizes = np.searchsorted(ids, stops) - firsts
        for offset in range(sizes.max(initial=0)):
            indexes = np.flatnonzero(sizes > offset)
            yield indexes, row_numbers[firsts[indexes] + offset] - 1

    def get_vectors(self, rows: np.ndarray | slice) -> np.ndarray:
        vectors = self.quantized[rows].astype(np.float32)
        vectors *= self._inverse_norms[rows, None]
        return vectors

    def search(
        self, queries: np.ndarray, count: int, is_allowed: np.ndarray, penalties: np.ndarray | None
    ) -> Neighbors:
        """Return the allowed rows with the greatest cosine minus penalty, for each float32 unit vector in `queries`.

        The result is exact: a row is left unscored only if its upper bound is below `count` lower bounds.
        """
        rows = np.flatnonzero(is_allowed)
        offsets = np.zeros(len(rows), np.float32) if penalties is None else penalties[rows]
        count = min(count, len(rows))
        best_rows = np.empty((len(queries), count), np.int64)
        best_scores = np.empty((len(queries), count), np.float32)
        bounds = self._bound_cosines(queries, count, is_allowed) if count else ()
        for index, (lower, upper) in enumerate(bounds):
            query = queries[index]
            threshold = np.partition(lower - offsets, -count)[-count] - 2 * _ROUNDING_ERROR
            shortlist = np.flatnonzero(upper - offsets >= threshold)
            scores = self._compute_cosines(query, rows[shortlist]) - offsets[shortlist]
            best_rows[index], best_scores[index] = select_best(rows[shortlist][None], scores[None], count)
        return best_rows, best_scores

    def search_approximately(self, queries: np.ndarray, count: int, is_allowed: np.ndarray) -> Neighbors:
        """Return the nearest rows of a shortlist from two bits per dimension. It is faster, but depends on `count`."""
        shortlist_size = 2 * count + _SHORTLIST_MARGIN
        if np.count_nonzero(is_allowed) <= max(_MAX_SCANNED_ROWS, 4 * shortlist_size):
            return self.search(queries, count, is_allowed, None)
        shortlists, _ = self._fast_scan_index.search_batch(queries, shortlist_size, is_allowed)
        return select_best(shortlists, np.array(list(map(self._compute_cosines, queries, shortlists))), count)

    def _compute_cosines(self, query: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return a cosine for each of `rows`. Unlike those of BLAS, it does not depend on the other rows."""
        cosines = np.empty(len(rows), np.float32)
        for block in slice_blocks(len(rows)):
            cosines[block] = np.einsum("rd,d->r", self.quantized[rows[block]].astype(np.float32), query)
        return cosines * self._inverse_norms[rows]

    def _bound_cosines(
        self, queries: np.ndarray, count: int, is_allowed: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return, for each query, a lower and an upper bound for each allowed row, within `_ROUNDING_ERROR`."""
        rows = np.flatnonzero(is_allowed)
        tight_count = 4 * count + _TIGHT_BOUND_MARGIN
        if len(rows) > 4 * tight_count and len(queries) <= _MAX_INDEXED_QUERIES:
            self._scan_count += 1
            if self._scan_count > _SCANS_BEFORE_INDEX:
                return [self._byte_index.bound_cosines(query, tight_count, is_allowed) for query in queries]
        cosines = np.empty((len(queries), len(rows)), np.float32)
        for block in slice_blocks(len(rows), _ROWS_PER_PRODUCT):
            cosines[:, block] = queries @ self.quantized[rows[block]].astype(np.float32).T
        cosines *= self._inverse_norms[rows]
        return [(row, row) for row in cosines]

    @cached_property
    def _row_numbers(self) -> SparseValues:
        """Each key's row, counted from 1."""
        order = np.argsort(self.ids)
        order = order[self.ids[order] >= 0]
        return SparseValues(self.ids[order].astype(np.int64), order + 1)

    @cached_property
    def _byte_index(self) -> ByteIndex:
        from hdstore.embeddings.byte_index import ByteIndex

        return ByteIndex(self.quantized, self._inverse_norms)

    @cached_property
    def _fast_scan_index(self) -> FastScanIndex:
        return load_index(self._arrays["codes"], len(self), self.dimensions, 2)
