"""Hashes of strings. Unlike corpus ids, they do not depend on the order of import."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from xxhash import xxh32_intdigest

from hdstore.algebra import Kind, hash_symbols, unpack_signs
from hdstore.arrays import factorize_ids
from hdstore.corpus.strings import StringTable
from hdstore.settings import Settings

_MIN_SYMBOL_DIMENSIONS = 64


def hash_symbol_bits(kind: Kind, texts: list[str], dimensions: int, seed: int) -> np.ndarray:
    """Return the first `dimensions` bits of each text's symbol, packed."""
    return hash_symbols(Settings(max(dimensions, _MIN_SYMBOL_DIMENSIONS), seed), kind, texts)[:, : dimensions // 8]


def make_symbols(kind: Kind, texts: list[str], dimensions: int, seed: int) -> np.ndarray:
    """Return the first `dimensions` components of each text's symbol, as float32."""
    return unpack_signs(hash_symbol_bits(kind, texts, dimensions, seed)).astype(np.float32)


def hash_texts(texts: Iterable[str], seed: int) -> np.ndarray:
    return np.array([xxh32_intdigest(text.encode(), seed) for text in texts], np.uint32)


def hash_ids(strings: StringTable, ids: np.ndarray, seed: int) -> np.ndarray:
    """Return the uint32 hash of each id's string."""
    distinct, indexes = factorize_ids(ids)
    return hash_texts(strings.get_texts(distinct), seed)[indexes]


def mix_bits(values: np.ndarray) -> np.ndarray:
    """A bijection of uint32 values in which every output bit depends on every input bit."""
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        values = (values ^ values >> 15) * np.uint32(multiplier)
    return values ^ values >> 15
