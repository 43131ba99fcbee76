"""Stored memory vectors: pointers in the catalog, bit planes in the vector file, and the checksum that ties them.

Only words with at least `MIN_STORED_COUNT` occurrences have a stored vector. The others, most of any vocabulary, are
summed from their few sentences on request.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from hdstore.arrays import slice_by_size
from hdstore.jit.simd import SIMD_BYTES
from hdstore.settings import Settings
from hdstore.storage.mapped_file import FAULT_BYTES
from hdstore.storage.snapshot import Snapshot
from hdstore.storage.tables import Table, compute_checksum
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
    except KeyError:
        raise snapshot.make_damage_error("the catalog has lost the pointer to a vector") from None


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
