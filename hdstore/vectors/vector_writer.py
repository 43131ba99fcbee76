"""Writes memory vectors. Each new version goes to free space, and the commit switches its pointer."""

from __future__ import annotations

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hdstore.progress import Advance
from hdstore.storage.tables import Table
from hdstore.storage.transaction import Transaction
from hdstore.vectors.bit_planes import PlaneVectors
from hdstore.vectors.vector_table import (
    CHECKSUM,
    NO_VECTOR,
    ROW,
    VECTORS,
    WIDTH,
    Pointer,
    compute_vector_checksums,
    get_row_bytes,
    read_pointers,
    read_vectors,
)


class Gap(NamedTuple):
    """Free rows of the vector file. They can be reused once no reader is older than `freed_commit`."""

    width: int
    freed_commit: int
    row: int


GAPS = Table("gaps", Gap, key_count=3)
_NEW_VECTOR_WIDTHS = range(1, 17)


class VectorWriter:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._row_bytes = get_row_bytes(transaction.settings)
        self._new_ids: set[int] = set()
        self._uncommitted_ids: set[int] = set()  # words whose current version no reader has seen
        self._gaps: dict[int, list[Gap]] = {}  # by width
        self._used_gaps: list[Gap] = []
        self._lock = threading.Lock()

    def create_vectors(self, word_ids: np.ndarray) -> None:
        """Start these words at zero. Each must be added to before the commit."""
        self._new_ids.update(word_ids.tolist())

    def add_vectors(
        self,
        word_ids: np.ndarray,
        words: Sequence[str],
        jobs: list[np.ndarray],
        compute_addends: Callable[[np.ndarray], PlaneVectors],
        advance: Advance,
    ) -> None:
        """Add `compute_addends(job)` to the vectors of each job's words, on threads.

        A job is an array of indexes into `word_ids` and `words`. `advance` receives each job's fraction of the whole.
        """
        if not jobs:
            return
        transaction = self._transaction
        indexes = np.concatenate(jobs)
        old, new = np.zeros((2, len(word_ids), 4), np.int64)
        old[indexes] = read_pointers(transaction, word_ids[indexes], self._new_ids)
        self._load_gaps(old[indexes, WIDTH])

        def run_job(job: np.ndarray) -> None:
            job_words = [words[index] for index in job.tolist()]
            vectors = compute_addends(job)
            if (old[job, CHECKSUM] != NO_VECTOR).any():
                vectors = vectors.add(read_vectors(transaction, job_words, old[job]))
            checksums = compute_vector_checksums(transaction.settings, job_words, vectors)
            new[job] = np.column_stack([self._write_planes(vectors), vectors.widths, vectors.tops, checksums])
            advance(1 / len(jobs))

        transaction.resources.run_all(run_job, jobs)
        indexes = indexes[np.argsort(word_ids[indexes])]
        transaction.delete_rows(GAPS, sorted(self._used_gaps))
        self._used_gaps = []
        self._free_rows(word_ids[indexes], old[indexes])
        transaction.save_rows(VECTORS, map(Pointer._make, np.column_stack([word_ids[indexes], new[indexes]]).tolist()))
        self._new_ids.difference_update(written_ids := word_ids[indexes].tolist())
        self._uncommitted_ids.update(written_ids)

    def delete_vectors(self, word_ids: np.ndarray) -> None:
        self._free_rows(word_ids, read_pointers(self._transaction, word_ids))
        self._transaction.delete_by_keys(VECTORS, word_ids.tolist())

    def _load_gaps(self, old_widths: np.ndarray) -> None:
        """Load the reusable gaps that new versions are likely to fit: a vector seldom changes its width."""
        counts = Counter(old_widths.tolist())
        counts.update(dict.fromkeys(_NEW_VECTOR_WIDTHS, counts.pop(0)) if 0 in counts else {})
        clause = "WHERE width = ? AND freed_commit <= ? LIMIT ?"
        commit = self._transaction.state.reusable_commit
        self._gaps = {
            width: self._transaction.select_rows(GAPS, clause, width, commit, n)[::-1] for width, n in counts.items()
        }

    def _write_planes(self, vectors: PlaneVectors) -> np.ndarray:
        """Return the row to which each vector was written."""
        widths = vectors.widths
        rows = np.full(len(vectors.widths), -1)
        offsets = [0, *(np.cumsum(widths) * self._row_bytes).tolist()]
        with self._lock:
            for index, width in enumerate(widths.tolist() if any(self._gaps.values()) else ()):
                if self._gaps.get(width):
                    self._used_gaps.append(self._gaps[width].pop())
                    rows[index] = self._used_gaps[-1].row
            appended = widths * (rows < 0)
            end_row = self._transaction.state.file_sizes["vectors"] // self._row_bytes
            rows = np.where(rows < 0, end_row + np.cumsum(appended) - appended, rows)
            breaks = np.flatnonzero(rows[1:] != rows[:-1] + widths[:-1]) + 1
            for first, stop in itertools.pairwise([0, *breaks.tolist(), len(rows)]):
                data = vectors.data[offsets[first] : offsets[stop]]
                self._transaction.write_file("vectors", data, int(rows[first]) * self._row_bytes)
        return rows * (widths > 0)

    def _free_rows(self, word_ids: np.ndarray, pointers: np.ndarray) -> None:
        commit = self._transaction.commit.number + 1
        spans = np.column_stack([word_ids, pointers[:, [ROW, WIDTH]]])[pointers[:, WIDTH] > 0].tolist()
        gaps = sorted(Gap(width, 0 if id in self._uncommitted_ids else commit, row) for id, row, width in spans)
        self._transaction.state.pending_bytes += sum(gap.width for gap in gaps if gap.freed_commit) * self._row_bytes
        self._transaction.save_rows(GAPS, gaps)
