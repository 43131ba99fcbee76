"""An append-only array in a data file. Each page is verified the first time that a handle reads it."""

from __future__ import annotations

import numpy as np

from hdstore.arrays import slice_by_size
from hdstore.cancellation import check_cancelled
from hdstore.storage.mapped_file import FAULT_BYTES
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.tables import compute_checksum

PAGE_SHIFT = 10  # a page is 1,024 elements


class CheckedArray:
    """The contents of the file of `kind`. `checksums` has an int64 for each page, of which the last may be partial."""

    def __init__(self, snapshot: Snapshot, kind: str, dtype: np.dtype, checksums: np.ndarray) -> None:
        self._snapshot = snapshot
        self._file = snapshot.get_file(kind)
        self._dtype = dtype
        self._checksums = checksums
        self._byte_count = snapshot.state.file_sizes[kind]
        verified = self._file.verified_checksums
        if len(verified) < len(checksums):
            verified = np.append(verified, np.full(len(checksums), -1))
            self._file.verified_checksums = verified
        self._verified = verified[: len(checksums)]
        self._is_verified = False

    def __len__(self) -> int:
        return self._byte_count // self._dtype.itemsize

    def read(self, start: int, stop: int, field: str | None = None) -> np.ndarray:
        """Return a copy of the elements from `start` to `stop`, or of one field of them."""
        step = self._file.resident_limit // self._dtype.itemsize
        if stop - start > step:
            return np.concatenate([self.read(low, min(low + step, stop), field) for low in range(start, stop, step)])
        if stop > start:
            self._verify_pages(np.arange(start >> PAGE_SHIFT, ((stop - 1) >> PAGE_SHIFT) + 1))
        values = self._get_view(field)[start:stop].copy()
        self._file.record_access((stop - start) * self._dtype.itemsize)
        return values

    def take(self, indexes: np.ndarray, field: str | None = None) -> np.ndarray:
        """Return the elements at the non-negative, one-dimensional `indexes`, or one field of them."""
        if self._byte_count <= self._file.resident_limit or not len(indexes):
            return self._take_verified(indexes, field)
        strides = np.diff(indexes.astype(np.int64, copy=False), prepend=-FAULT_BYTES) * self._dtype.itemsize
        costs = np.minimum(np.abs(strides), FAULT_BYTES)
        if costs.sum() > self._byte_count + FAULT_BYTES and strides.min() < 0:
            order = np.argsort(indexes)  # scattered reads would map and release each page repeatedly
            values = self.take(indexes[order], field)
            values[order] = values.copy()
            return values
        parts = []
        for part in slice_by_size(costs, self._file.resident_limit):
            parts.append(self._take_verified(indexes[part], field))
            self._file.record_access(int(costs[part].sum()))
        return np.concatenate(parts)

    def search_sorted(self, start: int, stop: int, values: np.ndarray) -> np.ndarray:
        """Return the index, counted from `start`, of each of `values` that the sorted, non-empty slice contains."""
        self._verify_pages(np.arange(start >> PAGE_SHIFT, ((stop - 1) >> PAGE_SHIFT) + 1))
        elements = self._get_view(None)[start:stop]
        indexes = np.minimum(np.searchsorted(elements, values), len(elements) - 1)
        return indexes[elements[indexes] == values]

    def verify_all(self) -> None:
        """Verify every page, including those that were verified before."""
        self._verified[:] = -1
        self._is_verified = False
        self._verify_pages(np.arange(len(self._checksums)))

    def compute_appended_checksums(self, values: np.ndarray) -> np.ndarray:
        """Return (page, checksum) rows for the pages that appending `values` would change or add."""
        first_page = len(self) >> PAGE_SHIFT
        page_size = 1 << PAGE_SHIFT
        old_values = self.read(first_page << PAGE_SHIFT, len(self))
        head_size = page_size - len(old_values)
        pages = [np.concatenate([old_values, values[:head_size]])]
        pages += [values[start : start + page_size] for start in range(head_size, len(values), page_size)]
        rows = [(page, compute_checksum(data.view(np.uint8), page)) for page, data in enumerate(pages, first_page)]
        return np.array(rows, np.int64)

    def _get_view(self, field: str | None) -> np.ndarray:
        check_cancelled()
        values = self._file.get_bytes(self._byte_count).view(self._dtype)
        return values[field] if field else values

    def _take_verified(self, indexes: np.ndarray, field: str | None) -> np.ndarray:
        if not self._is_verified:
            if len(indexes) > len(self._checksums):
                self._is_verified = np.array_equal(self._verified, self._checksums)
            if not self._is_verified:
                self._verify_pages(indexes >> PAGE_SHIFT)
        view = self._get_view(field)
        return view[indexes] if field else view.take(indexes)

    def _verify_pages(self, pages: np.ndarray) -> None:
        if len(pages) > len(self._checksums):
            pages = np.flatnonzero(np.bincount(pages))
        unverified = pages[self._verified[pages] != self._checksums[pages]]
        if not len(unverified):
            return
        data = self._file.get_bytes(self._byte_count).data
        page_bytes = self._dtype.itemsize << PAGE_SHIFT
        with data:
            for page in set(unverified.tolist()):
                checksum = compute_checksum(data[page * page_bytes : (page + 1) * page_bytes], page)
                if checksum != self._checksums[page]:
                    raise self._snapshot.make_damage_error(f"page {page} of {self._file.name} fails its checksum")
                self._verified[page] = checksum
                self._file.record_access(page_bytes)
