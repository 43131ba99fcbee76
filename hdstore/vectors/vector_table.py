"""Stored memory vectors: pointers in the catalog, bit planes in the vector file, and the checksum that ties them.

Only words with at least `MIN_STORED_COUNT` occurrences have a stored vector. The others, most of any vocabulary, are
summed from their few sentences on request.

Each new version of a vector is written to free space, and the commit switches its pointer.
"""

from __future__ import annotations

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from hdstore.arrays import slice_by_size
from hdstore.jit.simd import SIMD_BYTES
from hdstore.progress import Advance
from hdstore.settings import Settings
from hdstore.storage.mapped_file import FAULT_BYTES
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.tables import Table, compute_checksum
from hdstore.storage.transaction import Transaction
from hdstore.vectors.bit_planes import PlaneVectors, count_plane_blocks

MIN_STORED_COUNT = 10
ROW, WIDTH, TOP, CHECKSUM = range(4)  # the columns of a pointer array
NO_VECTOR = -1  # the CHECKSUM of a word that has no stored vector yet; it reads as zero
_BYTES_PER_GROUP = 8 << 20


class Pointer(NamedTuple):
    word_id: int
    row: int  # in the vector file, whose rows are planes
    width: int
    top: int
    checksum: int


VECTORS = Table("vectors", Pointer)


def get_row_bytes(settings: Settings) -> int:
    return count_plane_blocks(settings.dim) * SIMD_BYTES


def compute_vector_checksums(settings: Settings, words: Sequence[str], vectors: PlaneVectors) -> list[int]:
    """A checksum also covers the word and the settings, so that no vector can be served for another word."""
    salt = compute_checksum(settings.canonical)
    return [
        compute_checksum(planes, compute_checksum(word.encode(), salt + top))
        for word, top, planes in zip(words, vectors.tops.tolist(), vectors.iter_planes(), strict=True)
    ]


def read_pointers(snapshot: Snapshot, word_ids: np.ndarray, new_ids: Collection[int] = ()) -> np.ndarray:
    """Return an int64 array with a row for each word. Only the words in `new_ids` have no vector yet."""
    ids = word_ids.tolist()
    rows = {row.word_id: row[1:] for row in snapshot.select_by_keys(VECTORS, [id for id in ids if id not in new_ids])}
    try:
        return np.array([(0, 0, 0, NO_VECTOR) if id in new_ids else rows[id] for id in ids], np.int64).reshape(-1, 4)
    except KeyError as error:
        raise snapshot.make_damage_error(f"missing row: table {VECTORS.name}, key {error.args[0]}") from None


def read_vectors(snapshot: Snapshot, words: Sequence[str], pointers: np.ndarray) -> PlaneVectors:
    """Return verified copies of stored vectors. This runs no SQL, so any thread may call it."""
    file = snapshot.get_file("vectors")
    row_bytes = get_row_bytes(snapshot.settings)
    starts = pointers[:, ROW] * row_bytes
    stops = (pointers[:, ROW] + pointers[:, WIDTH]) * row_bytes
    mapped = file.get_bytes(min(int(stops.max(initial=0)), snapshot.state.file_sizes["vectors"]))
    data = np.empty(int((stops - starts).sum()), np.uint8)
    offset = 0
    previous_stop = -FAULT_BYTES
    for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
        data[offset : offset + stop - start] = mapped[start:stop]
        offset = offset + stop - start
        file.record_access(stop - start + min(abs(start - previous_stop), FAULT_BYTES))
        previous_stop = stop
    del mapped
    vectors = PlaneVectors(pointers[:, TOP].copy(), pointers[:, WIDTH].copy(), data, row_bytes // SIMD_BYTES)
    expected = pointers[:, CHECKSUM]
    is_damaged = (compute_vector_checksums(snapshot.settings, words, vectors) != expected) & (expected != NO_VECTOR)
    if is_damaged.any():
        raise snapshot.make_damage_error(f"the vector of {words[is_damaged.argmax()]!r} fails its checksum")
    return vectors


def group_pointers(settings: Settings, pointers: np.ndarray) -> list[np.ndarray]:
    """Split the indexes of `pointers` into groups of a few megabytes, in file order."""
    order = np.argsort(pointers[:, ROW], kind="stable")
    sizes = np.maximum(pointers[order, WIDTH], 1) * get_row_bytes(settings)
    return [order[part] for part in slice_by_size(sizes, _BYTES_PER_GROUP)]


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
        old = np.zeros((len(word_ids), 4), np.int64)
        new = np.zeros_like(old)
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
        written_ids = word_ids[indexes].tolist()
        self._new_ids.difference_update(written_ids)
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
