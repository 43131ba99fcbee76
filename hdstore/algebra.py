"""Symbols, and the operations that compose them."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from hashlib import shake_128
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike

from hdstore.errors import ArgumentError
from hdstore.parameters import Parameter, publish
from hdstore.settings import Settings

Operands = Annotated[ArrayLike, Parameter("Vectors of one length, given separately or in one sequence.")]
Kind = Literal["word", "tag", "path"]


def hash_symbols(settings: Settings, kind: Kind, texts: Iterable[str]) -> np.ndarray:
    """Return the symbols of `texts` as packed bits, shape (n, dim / 8).

    Stores agree with each other only because this never changes: the bits are the SHAKE-128 output
    for "seed NUL kind NUL text" in UTF-8, lowest bit of each byte first; 0 stands for +1 and 1 for -1.
    """
    prefix = f"{settings.seed}\0{kind}\0"
    size = settings.dim // 8
    digests = [shake_128((prefix + text).encode(errors="surrogatepass")).digest(size) for text in texts]
    return np.frombuffer(b"".join(digests), np.uint8).reshape(-1, size)


def unpack_signs(bits: np.ndarray) -> np.ndarray:
    """Convert packed bits to int8 vectors of +1 and -1."""
    return 1 - 2 * np.unpackbits(bits, axis=-1, bitorder="little").view(np.int8)


def make_symbol(settings: Settings, kind: Kind, text: str) -> np.ndarray:
    return unpack_signs(hash_symbols(settings, kind, [text])[0])


@publish()
def bind(*vectors: Operands) -> np.ndarray:
    """The element-wise product. Binding with a symbol twice undoes it.

    >>> bind([1, -1, 1], [1, 1, -1]).tolist()
    [1, -1, -1]
    """
    return functools.reduce(np.multiply, _stack_operands(vectors))


@publish()
def bundle(*vectors: Operands) -> np.ndarray:
    """The sum, which resembles each of its parts.

    >>> bundle([1, -1, 1], [1, 1, -1]).tolist()
    [2, 0, 0]
    """
    return _stack_operands(vectors).sum(axis=0)


def _stack_operands(vectors: tuple[ArrayLike, ...]) -> np.ndarray:
    """Stack vectors, given separately or in one sequence, in a dtype that does not overflow as int8 would."""
    try:
        rows = np.vstack(vectors)
        return rows.astype(np.result_type(rows, np.int64))
    except (ValueError, TypeError) as error:
        raise ArgumentError("expected one or more numeric vectors of the same length") from error
