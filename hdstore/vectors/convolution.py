"""Sums of circular convolutions, computed as sums of products of spectra.

Each symbol is transformed once for many terms, and each sum is transformed back once. A spectrum is a row of float32 in
which a SIMD block of real parts alternates with a block of imaginary parts; the two are a block pair.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from hdstore.algebra import Kind, make_symbols
from hdstore.arrays import factorize_ids, slice_blocks
from hdstore.corpus.postings import group_indexes
from hdstore.jit import expect_steps, kernel, run_kernel
from hdstore.jit.simd import (
    SIMD_BYTES,
    add_product,
    add_scaled,
    allocate_simd_blocks,
    broadcast_bit,
    load_block,
    store_block,
    to_unsigned,
)
from hdstore.resources import Resources
from hdstore.settings import Settings
from hdstore.vectors.encoder import ContextEncoder
from hdstore.vectors.variant import Variant

_BLOCK_FLOATS = SIMD_BYTES // 4
_BYTES_PER_TERM = 48  # at the peak of tiling a batch
_FLOATS_PER_TRANSFORM = 1 << 20
_CACHE_BYTES = 2 << 20  # for the part of the symbols' spectra that one call of the kernel reads
_MAX_STRIP_WIDTH = 32  # in block pairs
_STEPS_PER_PRODUCT = 300


def count_spectrum_floats(dim: int) -> int:
    """Return the length of the row that holds the spectrum of `dim` real numbers."""
    return 2 * _BLOCK_FLOATS * -(-(dim // 2 + 1) // _BLOCK_FLOATS)


def add_spectra(
    encoder: ContextEncoder,
    rows: np.ndarray,
    sums: np.ndarray,
    settings: Settings,
    variant: Variant,
    resources: Resources,
) -> None:
    """Add the spectrum of the sum of each of the encoder's groups to its row of `sums`.

    The spectra of all symbols may exceed the memory budget, so the terms are tiled by path and then by context.
    """
    transform = _SymbolTransform(settings, variant, resources)
    max_row_count = max(resources.get_budget("convolution_spectra") // sums[0].nbytes, 3)
    for terms in encoder.iter_terms(resources.get_budget("convolution_terms") // _BYTES_PER_TERM):
        for path_ids, path_terms, path_rows in _split_by_frequency(terms.paths, max_row_count // 3):
            paths = transform.transform_paths([terms.path_codes[id] for id in path_ids.tolist()])
            for context_ids, indexes, context_rows in _split_by_frequency(
                terms.contexts[path_terms], max_row_count - len(paths)
            ):
                contexts = transform.transform_contexts(*encoder.get_context_texts(context_ids))
                targets = rows[terms.groups[path_terms[indexes]]]
                _add_tile(contexts, context_rows, paths, path_rows[indexes], sums, targets, resources)
                del contexts  # before the next table is allocated
            del paths


def invert_spectra(spectra: np.ndarray, dim: int, resources: Resources) -> np.ndarray:
    """Transform rows of spectra into a contiguous (rows, dim) array, which overwrites them.

    The true sums are integers, so rounding removes the error of those that float32 can resolve.
    """
    from scipy.fft import irfft

    def invert_rows(part: slice) -> np.ndarray:
        blocks = spectra[part].reshape(len(spectra[part]), -1, 2, _BLOCK_FLOATS)
        values = np.empty((*blocks.shape[:2], _BLOCK_FLOATS), np.complex64)
        values.real = blocks[:, :, 0]
        values.imag = blocks[:, :, 1]
        return irfft(values.reshape(len(blocks), -1)[:, : dim // 2 + 1], dim)

    vectors = spectra.reshape(-1)[: len(spectra) * dim].reshape(-1, dim)  # a row starts no later than its spectrum
    parts = _split_rows(len(spectra), dim)
    for part, values in zip(parts, resources.map(invert_rows, parts), strict=True):
        np.rint(values, out=vectors[part])
    return vectors


class _SymbolTransform:
    """Builds tables of spectra. A symbol that the variant omits has the spectrum 1."""

    def __init__(self, settings: Settings, variant: Variant, resources: Resources) -> None:
        self._settings = settings
        self._variant = variant
        self._resources = resources

    def transform_paths(self, codes: list[str]) -> np.ndarray:
        """Return the spectrum of each r(path)."""
        table = self._allocate_table(len(codes))
        parts = _split_rows(len(codes), self._variant.dim)
        self._resources.run_all(lambda part: _store_spectra(table, part, self._transform("path", codes[part])), parts)
        return table

    def transform_contexts(self, words: list[str], tags: list[str]) -> np.ndarray:
        """Return the spectrum of each e(word) bound to s(tag)."""
        table = self._allocate_table(len(words))
        order = np.array(sorted(range(len(tags)), key=tags.__getitem__))  # so that a part has few distinct tags

        def fill_rows(part: slice) -> None:
            rows = order[part].tolist()
            distinct_tags = list(dict.fromkeys(tags[row] for row in rows))
            tag_spectra = dict(zip(distinct_tags, self._transform("tag", distinct_tags), strict=True))
            spectra = self._transform("word", [words[row] for row in rows])
            for row, spectrum in zip(rows, spectra, strict=True):
                spectrum *= tag_spectra[tags[row]]
            _store_spectra(table, order[part], spectra)

        self._resources.run_all(fill_rows, _split_rows(len(words), self._variant.dim))
        return table

    def _allocate_table(self, row_count: int) -> np.ndarray:
        block_count = row_count * count_spectrum_floats(self._variant.dim) // _BLOCK_FLOATS
        return allocate_simd_blocks(block_count).view(np.float32).reshape(row_count, -1)

    def _transform(self, kind: Kind, texts: list[str]) -> np.ndarray:
        from scipy.fft import rfft

        dim = self._variant.dim
        if kind != "word" and kind not in self._variant.role_kinds:
            return np.ones((len(texts), dim // 2 + 1), np.complex64)
        return rfft(make_symbols(self._settings, kind, texts, dim).astype(np.float32))


def _split_rows(row_count: int, dim: int) -> list[slice]:
    """The FFT vectorizes across rows, four at a time."""
    return slice_blocks(row_count, 4 * max(_FLOATS_PER_TRANSFORM // dim // 4, 1))


def _store_spectra(table: np.ndarray, rows: slice | np.ndarray, spectra: np.ndarray) -> None:
    padded = np.pad(spectra, [(0, 0), (0, table.shape[1] // 2 - spectra.shape[1])])
    values = padded.reshape(len(spectra), -1, _BLOCK_FLOATS)
    blocks = table.reshape(len(table), -1, 2, _BLOCK_FLOATS)
    blocks[rows, :, 0] = values.real
    blocks[rows, :, 1] = values.imag


def _split_by_frequency(ids: np.ndarray, tile_size: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Split the distinct `ids` into tiles, the most frequent first, so that most terms are in the first tile.

    Yield each tile's ids, the ascending indexes of `ids` that have one of them, and which one each of those has.
    """
    distinct_ids, indexes = factorize_ids(ids)
    order = np.argsort(-np.bincount(indexes), kind="stable")
    ranks = np.argsort(order).astype(np.int32)[indexes]
    tiles = slice_blocks(len(order), tile_size)
    bounds, members = group_indexes(ranks // tile_size, len(tiles))
    for tile, start, stop in zip(tiles, bounds[:-1], bounds[1:], strict=True):
        yield distinct_ids[order[tile]], members[start:stop], ranks[members[start:stop]] - tile.start


def _add_tile(
    a_table: np.ndarray,
    a_rows: np.ndarray,
    b_table: np.ndarray,
    b_rows: np.ndarray,
    sums: np.ndarray,
    targets: np.ndarray,
    resources: Resources,
) -> None:
    """For each term, add `a_table[a_row] * b_table[b_row]` to `sums[target]`. Equal targets are adjacent."""
    ends = np.append(np.flatnonzero(np.diff(targets)) + 1, len(targets))
    segment_targets = targets[ends - 1]
    pair_count = sums.shape[1] // (2 * _BLOCK_FLOATS)
    width = int(np.clip(_CACHE_BYTES // (2 * SIMD_BYTES * (len(a_table) + len(b_table))), 1, _MAX_STRIP_WIDTH))
    a_bytes, b_bytes, sum_bytes = (table.reshape(-1).view(np.uint8) for table in (a_table, b_table, sums))
    arrays = a_bytes, a_rows, b_bytes, b_rows, ends, segment_targets, sum_bytes
    expect_steps(_STEPS_PER_PRODUCT * len(targets) * pair_count)

    def add_strip(start: int) -> None:
        stop = min(start + width, pair_count)
        run_kernel(_add_strip, _STEPS_PER_PRODUCT * len(targets) * (stop - start), *arrays, pair_count, start, stop)

    resources.run_all(add_strip, list(range(0, pair_count, width)))


@kernel
def _add_strip(
    a_table: Any,
    a_rows: Any,
    b_table: Any,
    b_rows: Any,
    ends: Any,
    targets: Any,
    sums: Any,
    pair_count: int,
    first_pair: int,
    stop_pair: int,
) -> None:
    """Sum the complex products of each segment of terms, in a range of each row's `pair_count` block pairs."""
    start = 0
    for segment in range(len(ends)):
        for pair in range(first_pair, stop_pair):
            real = broadcast_bit(0)
            negative_real = broadcast_bit(0)
            imaginary = broadcast_bit(0)
            for term in range(start, ends[segment]):
                a_index = 2 * (a_rows[to_unsigned(term)] * pair_count + pair)
                b_index = 2 * (b_rows[to_unsigned(term)] * pair_count + pair)
                a_real = load_block(a_table, a_index)
                a_imaginary = load_block(a_table, a_index + 1)
                b_real = load_block(b_table, b_index)
                b_imaginary = load_block(b_table, b_index + 1)
                real = add_product(real, a_real, b_real)
                negative_real = add_product(negative_real, a_imaginary, b_imaginary)
                imaginary = add_product(add_product(imaginary, a_real, b_imaginary), a_imaginary, b_real)
            index = 2 * (targets[segment] * pair_count + pair)
            store_block(sums, index, add_scaled(load_block(sums, index), 1.0, add_scaled(real, -1.0, negative_real)))
            store_block(sums, index + 1, add_scaled(load_block(sums, index + 1), 1.0, imaginary))
        start = ends[segment]
